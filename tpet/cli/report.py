from pathlib import Path
from typing import Annotated

import typer

from tpet.cli.terminal import say


def report(
    run: Annotated[Path, typer.Argument(help="The run's folder.")],
    output: Annotated[Path, typer.Option(help="The file to write.")] = Path("report.html"),
) -> None:
    """Write a run's report as one HTML file that works offline."""
    import tpet

    say(f"Wrote {tpet.write_report(run, output)}.")
