"""The command line. Modules here import the heavy ones only when a command runs."""
