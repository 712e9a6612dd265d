from pathlib import Path
from typing import Annotated

import typer

from tpet.cli.options import Json
from tpet.errors import InputError


def inspect(
    run: Annotated[Path, typer.Argument(help="The run's folder.")],
    generation: Annotated[int | None, typer.Option(help="List its candidates.")] = None,
    candidate: Annotated[int | None, typer.Option(help="Show all that is known of it.")] = None,
    signal: Annotated[str | None, typer.Option(help="Explain this signal's decision...")] = None,
    second: Annotated[int | None, typer.Option(help="...at this second.")] = None,
    scenario: Annotated[str | None, typer.Option(help="...on this of the run's scenarios.")] = None,
    json: Json = False,
) -> None:
    """Show a run's generations, one generation, one candidate or one decision."""
    from tpet.cli import views
    from tpet.workflows.runs import open_run, run_kind

    if (signal is None) != (second is None) or (scenario is not None and signal is None):
        raise InputError("To explain a decision, give both --signal and --second.")
    if generation is not None and (candidate, signal) != (None, None):
        raise InputError("--generation goes with neither --candidate nor --signal.")
    if run_kind(run) == "rl" and (generation, candidate, signal) == (None, None, None):
        views.show_training(run, json)
    elif signal is not None and second is not None:
        from tpet.workflows.explaining import explain

        views.show_decision(explain(open_run(run), signal, second, candidate, scenario), json)
    elif candidate is not None:
        views.show_candidate(open_run(run), candidate, json)
    elif generation is not None:
        views.show_generation(open_run(run), generation, json)
    else:
        views.show_run(open_run(run), json)
