"""A trained `Design` as a Controller. It travels as plain arrays, and runs on PyTorch."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from torch import nn

from tpet.episode.observation import Observation
from tpet.episode.settings import EpisodeSettings
from tpet.rl.design import on_one_thread
from tpet.rl.fitting import check_fit, shapes_for
from tpet.rl.junction import AgentShape
from tpet.rl.methods import METHODS
from tpet.rl.q_learning import design_of, new_network, phase_values
from tpet.rl.signals import Array, SignalMap
from tpet.rl.states import Observe
from tpet.rl.tensors import load_weights
from tpet.scenario.settings import Mode

Wired = tuple[SignalMap, Observe, nn.Module]


@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkAgent:
    name: str
    method: str
    shape: AgentShape
    weights: Mapping[str, Array]
    mode: Mode = "guarded"
    made_under: EpisodeSettings | None = None

    def start(self, observation: Observation, seed: int) -> Wired:
        method, signals = METHODS[self.method], SignalMap(observation.layout)
        check_fit(self.name, self.shape, shapes_for(method, signals))
        design = design_of(method)
        network = new_network(design, signals)
        load_weights(network, self.weights)
        return signals, design.observe, network

    def decide(self, observation: Observation, memory: Wired) -> Array:
        signals, observe, network = memory
        state = np.array(observe(observation, signals), np.float32)
        with on_one_thread():
            return signals.scores(phase_values(network, state[None])[0], observation)
