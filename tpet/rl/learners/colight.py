"""CoLight: each signal attends to the counts at the five that are nearest, itself among them."""

import torch
from torch import Tensor, nn

from tpet.episode.observation import Observation
from tpet.rl.design import SHUT, Design, fixed, layers, phase_code, phase_codes
from tpet.rl.network import REWARDS
from tpet.rl.signals import PADDING, Array, SignalMap
from tpet.rl.states import side_by_side

NEIGHBOURS, HEADS, WIDTH = 5, 5, 32


def observe(observation: Observation, signals: SignalMap) -> Array:
    counts = signals.entering(observation.lanes.vehicles)
    return side_by_side(phase_code(observation, signals), counts)


class CoLight(nn.Module):
    def __init__(self, signals: SignalMap, readings_per_lane: int = 1) -> None:
        super().__init__()
        nearest = signals.nearest(NEIGHBOURS)
        self.nearest = torch.tensor(nearest.clip(0))
        self.mask = fixed(SHUT * (nearest == PADDING))[:, :, None]
        phases, bits = phase_codes(signals).shape
        inputs = bits + readings_per_lane * signals.lanes.shape[1]
        self.embed = layers([inputs, WIDTH, WIDTH], ends_in_relu=True)
        self.query, self.key, self.value = (
            layers([WIDTH, HEADS * WIDTH], ends_in_relu=True) for _ in range(3)
        )
        self.output = layers([WIDTH, WIDTH, phases])

    def forward(self, states: Tensor) -> Tensor:
        embedded = self.embed(states)
        by_neighbour = (len(states), len(self.nearest), -1, HEADS, WIDTH)
        query = self.query(embedded).view(by_neighbour)
        # Each signal's key and value are worked out once, however many neighbours ask.
        keys, values = (
            layer(embedded).index_select(1, self.nearest.flatten()).view(by_neighbour)
            for layer in (self.key, self.value)
        )
        weights = ((query * keys).sum(dim=-1) + self.mask).softmax(dim=2)
        mixed = weights.flatten(2)[:, :, None] @ values.flatten(2, 3) / HEADS
        output: Tensor = self.output(mixed[:, :, 0])
        return output


DESIGN = Design(observe=observe, reward=REWARDS["mean-queue"], network=CoLight)
