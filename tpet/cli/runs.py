from pathlib import Path
from typing import Any

import click

import tpet
from tpet.api.settings import InspectSettings
from tpet.cli.options import Command, json_option, run_argument, with_settings
from tpet.cli.terminal import say, show_json


@with_settings(InspectSettings)
@click.command(cls=Command)
@run_argument
@json_option
def inspect(run: Path, json: bool, **settings: Any) -> None:
    """Show a run, a generation, a candidate or a decision."""
    from tpet.api.runs import open_stored
    from tpet.cli import views

    chosen = InspectSettings(**settings)
    if json:
        show_json(tpet.inspect(run, **settings))
    elif chosen.signal is not None:
        from tpet.cli.decision import show_decision

        show_decision(tpet.explain(run, **settings))
    elif chosen.candidate is not None:
        views.show_candidate(tpet.open_run(run), chosen.candidate)
    elif chosen.generation is not None:
        views.show_generation(tpet.open_run(run), chosen.generation)
    elif isinstance(stored := open_stored(run), tpet.Run):
        views.show_run(stored)
    else:
        views.show_summary(stored.summary())


@click.command(cls=Command)
@run_argument
@click.option("--output", default="report.html", show_default=True, help="The file to write.")
def report(run: Path, output: str) -> None:
    """Write a run's report as one HTML file that works offline."""
    say(f"Wrote {tpet.write_report(run, output)}.")
