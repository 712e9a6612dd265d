import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import tpet
from tpet.cli.options import SCENARIO_HELP, Group, with_settings
from tpet.cli.terminal import say
from tpet.rl.settings import TrainSettings

if TYPE_CHECKING:
    from tpet.rl.records import EpisodeRecord, TrainingPlan

PROGRESS_EPISODES = 10
rl = Group("rl", help="Train an agent by reinforcement learning.")


def show_episode(plan: "TrainingPlan", record: "EpisodeRecord") -> None:
    number, advice = record.number, record.advice
    if number % PROGRESS_EPISODES == 0 or number in (1, plan.episodes):
        epsilon = "" if record.epsilon is None else f", epsilon {record.epsilon:.2f}"
        figures = f"reward {record.reward:.3f}, delay {record.outcome.delay:.1f} s{epsilon}"
        say(f"Episode {number}/{plan.episodes}: {figures}")
    if advice and advice.verdict != "kept":
        change = "goes to" if advice.verdict == "adjusted" else "stays at"
        say(f"  After episode {number}, alpha {change} {advice.alpha:g}. {advice.reason}", "dim")


def show_next_steps(folder: Path) -> None:
    run = shlex.quote(str(folder))
    say(f"The agent is in {folder}. Next:", "bold")
    say(f"  tpet evaluate SCENARIO --policy {run}\n  tpet report {run} --output report.html")


@with_settings(TrainSettings)
@rl.command(epilog=SCENARIO_HELP)
@click.argument("scenario", required=False)
def train(scenario: str | None, **settings: Any) -> None:
    """Train an agent on every signal. With no scenario, it uses a generated junction."""
    show_next_steps(tpet.train_agent(scenario, progress=show_episode, **settings))
