from pathlib import Path
from typing import Annotated, Any

import typer

from tpet.cli.options import ADDRESS, LIMITS, WORKERS, option, with_options

LENGTH = {
    "generations": option(int, "A new total of generations, no fewer than are finished."),
    "episodes": option(int, "For a trained agent: a new, larger total of episodes."),
}


@with_options(LENGTH, ADDRESS, WORKERS, LIMITS)
def resume(run: Annotated[Path, typer.Argument(help="The run's folder.")], **settings: Any) -> None:
    """Finish a run that stopped, or make it longer."""
    import tpet
    from tpet.cli.outcome import show_outcome
    from tpet.cli.progress import LiveProgress
    from tpet.workflows.runs import run_kind

    if run_kind(run) == "rl":
        from tpet.cli.rl import resume_agent

        resume_agent(run, **settings)
        return
    with LiveProgress() as progress:
        finished = tpet.resume(run, progress=progress, **settings)
    show_outcome(finished)
