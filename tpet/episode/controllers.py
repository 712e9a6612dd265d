"""The Controller protocol, and the controllers that need no model."""

from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from tpet.episode.observation import Observation, live_control, readings_of
from tpet.episode.scorer import ConfinedScorer
from tpet.episode.settings import EpisodeSettings
from tpet.policy.check import Policy
from tpet.scenario.retiming import Retiming
from tpet.scenario.settings import Faults, Mode, Rules


class Controller(Protocol):
    """Anything that can run the signals. A subclass needs only a `name` and `decide`.

    It is pickled on its way to a worker, and may play many episodes. So what it learns in an
    episode belongs in the memory that `start` returns, and not in the controller itself.
    """

    @property
    def name(self) -> str:
        """What tables call it."""

    @property
    def mode(self) -> Mode | Retiming:
        """Who sets the lights. By default the guard does, from the scores."""
        return "guarded"

    def start(self, observation: Observation, seed: int) -> Any:
        """Return the memory for a new episode. A fork of the episode gets a deep copy of it."""
        return None

    def decide(self, observation: Observation, memory: Any) -> ArrayLike:
        """Return a score for every phase. A deciding signal gets its best legal one."""


def is_guarded(controller: Controller) -> bool:
    if isinstance(controller.mode, Retiming):
        return controller.mode.runner == "guard"
    return controller.mode not in ("file-plan", "actuated")


def own_rules(controller: Controller) -> Rules | None:
    """Return the rules that it was evolved or trained under, if it knows them.

    It needs its kind of sensing, but the faults were part of its trial.
    """
    made_under = getattr(controller, "made_under", None)
    if not isinstance(made_under, EpisodeSettings):
        return None
    return replace(made_under.rules, faults=Faults())


@dataclass(frozen=True)
class OwnProgram:
    """Leaves every signal to a plan, or to the simulator's actuated control."""

    name: str
    mode: Mode | Retiming

    def start(self, observation: Observation, seed: int) -> None:
        return None

    def decide(self, observation: Observation, memory: None) -> ArrayLike:
        return ()


@dataclass(frozen=True)
class RandomChoice:
    name: str = "random"
    mode: Mode = "every-green"

    def start(self, observation: Observation, seed: int) -> np.random.Generator:
        return np.random.default_rng(seed)

    def decide(self, observation: Observation, memory: np.random.Generator) -> ArrayLike:
        return memory.random(len(observation.legal))


@dataclass(frozen=True)
class PolicyController:
    name: str
    policy: Policy
    mode: Mode | Retiming = "guarded"
    made_under: EpisodeSettings | None = field(default=None, compare=False)

    def start(self, observation: Observation, seed: int) -> ConfinedScorer:
        return ConfinedScorer(self.policy, len(observation.layout.signals))

    def decide(self, observation: Observation, memory: ConfinedScorer) -> ArrayLike:
        return memory.decide(live_control(observation), readings_of(observation), observation.time)
