"""A run's definition, and how it shares out its budget of episodes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from tpet.archive.scenarios import KeptScenario
from tpet.llm.prices import Price
from tpet.llm.settings import ModelSettings
from tpet.scenario.settings import Rules
from tpet.search.settings import SearchSettings

VERDICT = "verdict"  # the archive's note
EVOLVED, UNCHANGED = "evolved", "winner"  # the names of the winner's row
OWN_PLAN = "file-plan"  # and of the network's own plan
BUILT_IN = "built-in"


def proposer_name(model_names: Sequence[str]) -> str:
    return " + ".join(model_names) or BUILT_IN


def start_label(name: str) -> str:
    """Name a policy that a run was given to start from, as a row of its verdict."""
    return f"start: {name}"


@dataclass(frozen=True, kw_only=True)
class Plan:
    """All that a run needs in order to resume, apart from keys and its scenarios' files."""

    settings: SearchSettings
    rules: Rules
    backends: tuple[str, ...]  # one for each scenario, then for each test
    scenarios: tuple[KeptScenario, ...]
    tests: tuple[KeptScenario, ...]
    proposer: str
    model: ModelSettings | None  # the first
    episodes_per_generation: int
    baselines: dict[str, str]  # the classic rules' sources, by name
    seeds: dict[str, str]  # the policies that generation 0 holds
    descriptions: tuple[str, ...]
    prompts: dict[str, str]
    patterns: dict[str, str]
    command: str  # one that would start the same run
    shipped: tuple[str, ...] = ()  # the seeds that are TPET's own best, and so no baselines
    facts: dict[str, str] = field(default_factory=dict)  # the user's files of facts, by name
    other_models: tuple[ModelSettings, ...] = ()
    prices: dict[str, Price] = field(default_factory=dict)  # by model

    @property
    def models(self) -> tuple[ModelSettings, ...]:
        return (self.model, *self.other_models) if self.model else ()

    @property
    def model_names(self) -> list[str]:
        return [str(each.model) for each in self.models]

    @property
    def labels(self) -> list[str]:
        """Tell the scenarios and then the tests apart, even if two share a name."""
        names = [each.name for each in self.scenarios] + [f"{t.name} (test)" for t in self.tests]
        return [
            f"{name} #{names[:place].count(name)}" if names.count(name) > 1 else name
            for place, name in enumerate(names, 1)
        ]

    def close_ups_key(self, scenario: int) -> str:
        return f"close-ups/{self.settings.generations}/{scenario}"

    @property
    def training_samples(self) -> int:
        """How many samples of each scenario rank a generation."""
        return self.settings.sample_counts(self.episodes_per_generation, len(self.scenarios))[0]

    @property
    def final_samples(self) -> int:
        """How many choose the winner, and how many others give its spread."""
        return self.settings.sample_counts(self.episodes_per_generation, len(self.scenarios))[1]
