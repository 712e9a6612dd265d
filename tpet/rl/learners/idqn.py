"""IDQN, from the RESCO benchmark: a network for each signal, on a table of its lanes."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from tpet.episode.observation import Observation
from tpet.errors import InputError
from tpet.rl.design import Design, green_lanes
from tpet.rl.moving import moving_within
from tpet.rl.signals import Array, SignalMap

READINGS, WIDTH = 5, 64
# Each reading is divided by about as much as a busy lane gives.
UNITS = np.array([1, 28, 224, 28, 280])
WAITING_UNIT, WORST_REWARD = 224, -4


def observe(observation: Observation, signals: SignalMap) -> Array:
    lanes, moving = observation.lanes, moving_within(observation, math.inf)
    traffic = np.array([moving.vehicles, lanes.total_wait, lanes.queue, moving.speeds])
    table = np.stack([green_lanes(observation, signals), *signals.entering(traffic)], axis=-1)
    return np.asarray(table / UNITS)


def reward(observation: Observation, signals: SignalMap) -> Array:
    waiting = signals.entering(observation.lanes.total_wait).sum(axis=-1)
    return np.asarray(np.maximum(-waiting / WAITING_UNIT, WORST_REWARD))


def _own_network(lanes: int, phases: int) -> nn.Sequential:
    """Its first layer is a 2 by 2 convolution, on patches that are already cut out."""
    return nn.Sequential(
        *(nn.Linear(4, WIDTH), nn.ReLU(), nn.Flatten()),
        *(nn.Linear((lanes - 1) * (READINGS - 1) * WIDTH, WIDTH), nn.ReLU()),
        *(nn.Linear(WIDTH, WIDTH), nn.ReLU()),
        nn.Linear(WIDTH, phases),
    )


class IndependentNetworks(nn.Module):
    def __init__(self, signals: SignalMap) -> None:
        super().__init__()
        self.lanes, self.phases = list(map(len, signals.roles)), signals.has_phase.shape[1]
        if min(self.lanes) < 2:
            raise InputError(
                "IDQN's convolution needs two lanes, and signal "
                f"{signals.ids[np.argmin(self.lanes)]!r} has one. Leave it out with --only."
            )
        self.own = nn.ModuleList(map(_own_network, self.lanes, signals.phase_counts.tolist()))

    def forward(self, states: Tensor) -> Tensor:
        patches = states.unfold(2, 2, 1).unfold(3, 2, 1).flatten(-2)
        values = torch.zeros(*states.shape[:2], self.phases)
        for row, (network, lanes) in enumerate(zip(self.own, self.lanes)):
            own = network(patches[:, row, : lanes - 1])
            values[:, row, : own.shape[1]] = own
        return values


DESIGN = Design(
    observe=observe, reward=reward, network=IndependentNetworks, reward_unit=1, small_error=1
)
