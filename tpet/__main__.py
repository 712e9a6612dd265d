from tpet.cli.app import main

main()
