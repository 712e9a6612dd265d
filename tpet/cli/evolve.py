from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import tpet
from tpet.cli.options import SCENARIO_HELP, Command, run_argument, with_settings
from tpet.cli.rl import show_episode, show_next_steps
from tpet.rl.settings import ResumeTrainingSettings
from tpet.search.settings import EvolveSettings, ResumeSettings


@with_settings(EvolveSettings)
@click.command(cls=Command, epilog=SCENARIO_HELP)
@click.argument("scenarios", nargs=-1, metavar="[SCENARIO]...")
def evolve(scenarios: tuple[str, ...], **settings: Any) -> None:
    """Evolve a policy. With no scenario, it uses a generated grid."""
    _follow(tpet.evolve, *scenarios, **settings)


@with_settings(ResumeTrainingSettings, ResumeSettings)
@click.command(cls=Command)
@run_argument
def resume(run: Path, **settings: Any) -> None:
    """Finish a run that stopped, or make it longer."""
    from tpet.api.runs import open_stored

    if isinstance(open_stored(run), tpet.Run):
        _follow(tpet.resume, run, **settings)
    else:
        show_next_steps(tpet.resume_training(run, progress=show_episode, **settings))


def _follow(evolution: "Callable[..., tpet.Run]", *arguments: object, **settings: Any) -> None:
    from tpet.cli.progress import LiveProgress
    from tpet.cli.views import show_outcome

    with LiveProgress() as progress:
        run = evolution(*arguments, progress=progress, **settings)
    show_outcome(run)
