"""The settings of `evolve` and `resume`."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from annotated_types import Ge, Interval, MinLen

from tpet.backends import BACKENDS
from tpet.episode.metrics import COSTS
from tpet.episode.settings import EpisodeSettings, PolicyFileSettings
from tpet.llm.roster import Roster
from tpet.llm.settings import ACCESS, Limits
from tpet.pool.settings import Workers
from tpet.settings import (
    CommandSettings,
    Count,
    Natural,
    PolicyArgument,
    Positive,
    ScenarioArgument,
    group,
    setting,
    settings_group,
)

# The built-in proposer has little to add to the policies that ship, so it is brief with them.
BRIEF_GENERATIONS, BRIEF_EPISODES_EACH = 2, 300
EPISODES_PER_SAMPLE = 150  # a generation earns one sample of each scenario for this many


@settings_group("Search")
class SearchSettings:
    """What decides a run's result. These are fixed when it begins."""

    generations: Count = setting(
        20,
        f"How many generations in all. The built-in proposer stops after {BRIEF_GENERATIONS} "
        "unless you give a number of episodes or it starts from scratch.",
    )
    population: Annotated[int, Interval(ge=1, le=10_000)] = setting(
        20, "Candidates written in each generation."
    )
    survivors: Count = setting(3, "How many are kept as parents.")
    description_interval: Count = setting(5, "Generations between new task descriptions.")
    seed: Natural = setting(0, "The seed of the search and its samples.")
    episodes: Annotated[int, Ge(1)] | None = setting(
        None, "An evolution's budget of episodes.", unset="500 a generation; fewer on slow backends"
    )
    samples: Annotated[int, Interval(ge=1, le=1000)] | None = setting(
        None, "Samples of each scenario that rank a generation.", unset="to suit the budget"
    )
    objective: Annotated[dict[str, Positive], MinLen(1)] = setting(
        {"delay": 1.0}, "What to lower.", choices=COSTS, noun="metric", metavar="METRIC=WEIGHT,..."
    )
    baseline_episodes: Annotated[int, Interval(ge=0, le=1_000_000)] | None = setting(
        None,
        "Episodes for tuning each tuned baseline on each scenario. 0 leaves them out.",
        unset="to suit the backend, and an evolution's budget",
    )
    max_lines: Annotated[int, Ge(5)] | None = setting(
        None, "Send back a written policy that is longer.", unset="95 are asked for, and any taken"
    )
    tuning: bool = setting(True, "Fit constants with CMA-ES.")
    ssa: bool = setting(True, "Offer all the facts, and not just raw readings.")
    caf: bool = setting(True, "Criticise each policy.")
    counterfactual: bool = setting(True, "Measure what defects cost.")

    def episodes_per_generation(self, backends: Iterable[str]) -> int:
        if self.episodes:
            return math.ceil(self.episodes / self.generations)
        return min(BACKENDS[backend].episodes_per_generation for backend in backends)

    def sample_counts(self, episodes_per_generation: int, scenarios: int) -> tuple[int, int]:
        """Return how many samples of each scenario rank a generation, and the finalists."""
        earned = episodes_per_generation // (EPISODES_PER_SAMPLE * scenarios)
        training = self.samples or min(12, max(1, earned))
        return training, 3 * training

    @property
    def requests(self) -> int:
        """How many requests a run makes if no reply needs repair."""
        renewals = (self.generations - 1) // self.description_interval
        return self.generations * self.population + 3 * renewals


@settings_group("Run")
class EvolveSettings(PolicyFileSettings):
    scenarios: tuple[ScenarioArgument, ...] = setting((), "Those to train on.", flags=())
    out: Path | None = setting(None, "The run's folder.", unset="runs/SCENARIO-N", metavar="RUN")
    test: tuple[ScenarioArgument, ...] = setting((), "Also report on this other traffic.")
    start: tuple[PolicyArgument, ...] = setting((), "Also start from this policy.")
    from_scratch: bool = setting(
        False, "Start from the classic rules alone, without look-ahead and the champions."
    )
    from_run: Path | None = setting(
        None, "Carry over its survivors and descriptions.", flags=("--from",), metavar="RUN"
    )
    seeds: Path | None = setting(None, "A folder of more starting policies.")
    prompts: Path | None = setting(None, "A folder of templates to lay over the shipped ones.")
    patterns: Path | None = setting(None, "A folder of defect patterns to lay over ours.")
    search: SearchSettings = group(SearchSettings())
    llm: Roster = group(Roster())
    episode: EpisodeSettings = group(EpisodeSettings())
    pool: Workers = group(Workers())
    limits: Limits = group(Limits())


@settings_group("Length")
class ResumeSettings(CommandSettings):
    generations: Count | None = setting(None, "A new total, no fewer than are finished.")
    llm: Roster = group(Roster(), only=(*ACCESS, "price"))
    pool: Workers = group(Workers())
    limits: Limits = group(Limits())
