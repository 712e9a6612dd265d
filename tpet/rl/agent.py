"""Load a trained agent. D3QN and its like run on NumPy, so a worker is spared PyTorch."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tpet.episode.controllers import Controller
from tpet.episode.observation import Observation
from tpet.episode.settings import EpisodeSettings
from tpet.errors import InputError, require_extra
from tpet.rl.fitting import check_fit
from tpet.rl.junction import COUNT_RANGE, AgentShape, LikeJunctions, junctions_of, network_inputs
from tpet.rl.records import TrainingPlan
from tpet.rl.review import Reviewer, review_by_rule
from tpet.scenario.settings import Mode

Layer = tuple[NDArray[Any], NDArray[Any]]  # weights and biases


@dataclass(frozen=True, eq=False)
class Agent:
    """Runs each controlled signal on its own, with the same network."""

    name: str
    shape: AgentShape
    layers: tuple[Layer, ...]
    reviewer: Reviewer | None = None
    mode: Mode = "guarded"
    made_under: EpisodeSettings | None = None

    @classmethod
    def from_arrays(cls, name: str, shape: AgentShape, arrays: Mapping[str, NDArray[Any]]) -> Self:
        numbers = range(len(arrays) // 2)
        layers = tuple((arrays[f"{n}.weight"], arrays[f"{n}.bias"]) for n in numbers)
        return cls(name, shape, layers)

    def preferences(self, state: NDArray[Any]) -> NDArray[Any]:
        values: NDArray[Any] = network_inputs(state, len(self.shape.lanes))
        for weights, biases in self.layers[:-1]:
            values = np.maximum(weights @ values + biases, 0)
        weights, biases = self.layers[-1]
        return np.asarray(weights @ values + biases)

    def start(self, observation: Observation, seed: int) -> LikeJunctions:
        views = junctions_of(observation.layout)
        check_fit(self.name, self.shape, {f"signal {view.name!r}": view.shape for view in views})
        return LikeJunctions(views)

    def decide(self, observation: Observation, memory: LikeJunctions) -> NDArray[np.float64]:
        near = observation.within(COUNT_RANGE)
        deciding = observation.deciding
        scores = np.zeros(len(observation.legal))
        for junction, state in zip(memory.views, memory.states(near)):
            if deciding[junction.number]:
                own = scores[near.phases_of(junction.number)]
                own[:] = self.preferences(state)
                if self.reviewer:
                    own[self.reviewer(near, junction.number, int(own.argmax()))] = own.max() + 1
        return scores


def load_agent(folder: Path, plan: TrainingPlan) -> Controller:
    """Load a run's latest checkpoint. It asks no model: ILLM-TSC gets the stand-in reviewer."""
    require_extra("safetensors", "rl")
    from tpet.rl.checkpoint import read_checkpoint

    checkpoint = read_checkpoint(folder, plan.identity)
    if checkpoint is None:
        raise InputError(f"{folder} has no checkpoint yet. Run: tpet resume {folder}")
    if checkpoint.episodes < plan.episodes:
        logging.getLogger(__name__).warning(
            "%s has trained for only %d of its %d episodes.",
            *(folder, checkpoint.episodes, plan.episodes),
        )
    name = f"{folder.resolve().name}: {plan.label}"
    method, shape, weights = plan.learning.traits, checkpoint.shape, checkpoint.groups["agent"]
    made_under = EpisodeSettings(rules=plan.rules, backend=plan.backend)
    if not method.has_design:
        reviewer = review_by_rule if method.is_reviewed else None
        agent = Agent.from_arrays(name, shape, weights)
        return replace(agent, made_under=made_under, reviewer=reviewer)
    require_extra("torch", "rl")
    from tpet.rl.q_agent import NetworkAgent

    return NetworkAgent(
        name=name, method=plan.learning.method, shape=shape, weights=weights, made_under=made_under
    )
