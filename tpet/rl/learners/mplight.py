"""MPLight: each phase's value is how it fares against every other, by the pressure on its lanes."""

import numpy as np
import torch
from torch import Tensor, nn

from tpet.episode.observation import Observation
from tpet.rl.design import Design, dense, fixed, green_lanes, layers, switched
from tpet.rl.network import REWARDS
from tpet.rl.signals import Array, SignalMap


def observe(observation: Observation, signals: SignalMap) -> Array:
    pressure = signals.pressure(observation.lanes.vehicles)
    return np.stack([pressure, green_lanes(observation, signals)], axis=-1)


def _embedding() -> nn.Parameter:
    return nn.Parameter(torch.empty(2, 4).uniform_(-0.05, 0.05))


class MPLight(nn.Module):
    def __init__(self, signals: SignalMap) -> None:
        super().__init__()
        serves = signals.serves & switched(signals)[:, None]
        self.read = torch.tensor(np.flatnonzero(serves.any(axis=(0, 1))))
        self.serves = fixed(serves)[..., self.read]
        phases = signals.has_phase.shape[1]
        own, rival = np.nonzero(~np.eye(phases, dtype=bool))  # the ordered pairs
        self.pairs = fixed(np.hstack([np.eye(phases)[own], np.eye(phases)[rival]]))
        self.overlaps = torch.tensor((serves[:, own] & serves[:, rival]).any(axis=-1)).long()
        self.has_rival = fixed(signals.has_phase[:, rival])

        self.pressure, self.green = dense(1, 4), _embedding()
        self.movement = layers([8, 16], ends_in_relu=True)
        self.pair = dense(32, 20)
        self.relation, self.gate = _embedding(), layers([4, 20], ends_in_relu=True)
        self.contest = layers([20, 20, 1])

    def forward(self, states: Tensor) -> Tensor:
        pressure, is_green = states.index_select(-2, self.read).chunk(2, dim=-1)
        lights = torch.lerp(self.green[0], self.green[1], is_green)
        movements = self.movement(torch.cat([self.pressure(pressure), lights], dim=-1).sigmoid())
        phases = self.serves @ movements
        # The layer over a pair is the sum of one over each of its phases, which is less work.
        halves = torch.cat([phases @ half.T for half in self.pair.weight.chunk(2, dim=1)], dim=-2)
        pairs = (self.pairs @ halves + self.pair.bias).relu()
        contests: Tensor = self.contest(pairs * self.gate(self.relation)[self.overlaps])[..., 0]
        return (contests * self.has_rival).reshape(*phases.shape[:-1], -1).sum(dim=-1)


DESIGN = Design(observe=observe, reward=REWARDS["mean-pressure"], network=MPLight)
