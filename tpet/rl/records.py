"""What a training keeps in its archive. Reading it needs none of the `rl` extra."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from tpet.archive.scenarios import KeptScenario
from tpet.archive.store import Store
from tpet.episode.metrics import Metrics
from tpet.llm.settings import ModelSettings
from tpet.rl.methods import Recipe
from tpet.rl.reward import Costs
from tpet.rl.settings import Learning
from tpet.scenario.settings import Rules

HISTORY = "history"  # the archive's note


@dataclass(frozen=True, kw_only=True)
class TrainingPlan:
    learning: Learning
    recipe: Recipe
    rules: Rules
    backend: str
    model: ModelSettings | None
    scenarios: tuple[KeptScenario, ...]  # one network, with one or more draws of its arrivals
    episodes: int  # starts as the learning's own; raising it leaves the ramps as they were
    prompts: Mapping[str, str]  # the user's own templates, by file name
    identity: str  # which its checkpoint repeats, so that another run's cannot pass for it

    @property
    def label(self) -> str:
        learning, method = self.learning, self.learning.traits
        if learning.is_steered or method.is_reviewed:
            return method.advised_by(self.model.model if self.model else None)
        if method.has_alpha:
            return f"{method.title.removesuffix('-LLM')} (fixed alpha {learning.alpha:g})"
        return method.title


@dataclass(frozen=True)
class Direction:
    """One road into a junction, averaged over an episode's steps."""

    name: str
    waiting: float  # vehicle-seconds: the sum of its vehicles' current stops
    queue: float


@dataclass(frozen=True)
class TrafficSummary:
    """The traffic of one episode."""

    costs: Costs | None  # the mean over its steps and signals, where the reward is made of them
    directions: tuple[Direction, ...]
    delay: float
    travel_time: float
    vehicles: float
    finished: float
    signals: int = 1

    @classmethod
    def of(cls, metrics: Metrics, **own: Any) -> Self:
        fields: dict[str, Any] = {"costs": None, "directions": ()}
        for name in "delay", "travel_time", "vehicles", "finished":
            fields[name] = getattr(metrics, name)
        return cls(**fields | own)

    @property
    def stopped(self) -> float:
        """How many vehicles stood at a signal, on average."""
        return sum(road.queue for road in self.directions) / self.signals


@dataclass(frozen=True)
class Advice:
    """What became of alpha after an episode."""

    verdict: Literal["kept", "adjusted", "invalid"]
    alpha: float  # for the next episode
    reason: str


@dataclass(frozen=True)
class EpisodeRecord:
    number: int  # from 1
    alpha: float
    epsilon: float | None  # PPO has none
    reward: float  # per step
    outcome: TrafficSummary
    advice: Advice | None = None  # None if the schedule asked nothing

    @property
    def next_alpha(self) -> float:
        return self.advice.alpha if self.advice else self.alpha


@dataclass(frozen=True)
class History:
    episodes: tuple[EpisodeRecord, ...] = ()
    cpu_seconds: float | None = None  # of the training's own process. Old runs have neither.
    parameters: int | None = None  # that the trained agent acts on


def read_history(store: Store) -> History:
    return store.note(HISTORY, History) or History()
