"""PressLight: queue pressure into a shared layer, and a head for each current phase."""

import torch
from torch import Tensor, nn

from tpet.episode.observation import Observation
from tpet.errors import InputError
from tpet.rl.design import Design, dense, fixed, layers, phase_code, phase_codes
from tpet.rl.network import REWARDS
from tpet.rl.signals import Array, SignalMap
from tpet.rl.states import side_by_side

WIDTH = 20


def observe(observation: Observation, signals: SignalMap) -> Array:
    return side_by_side(phase_code(observation, signals), signals.pressure(observation.lanes.queue))


class PressLight(nn.Module):
    def __init__(self, signals: SignalMap) -> None:
        super().__init__()
        self.codes = fixed(phase_codes(signals))
        phases, bits = self.codes.shape
        if len(set(map(tuple, self.codes.tolist()))) < phases:
            raise InputError(
                f"PressLight knows a phase by the lanes that it lets go, and two phases of signal "
                f"{signals.ids[0]!r} let the same lanes go. Use --method idqn."
            )
        self.shared = dense(bits + signals.lanes.shape[1], WIDTH)
        self.heads = nn.ModuleList(layers([WIDTH, WIDTH, phases]) for _ in range(phases))

    def forward(self, states: Tensor) -> Tensor:
        shared = self.shared(states).sigmoid()
        agreement = states[..., : self.codes.shape[1]] @ (2 * self.codes.T - 1)
        is_current = agreement == self.codes.sum(dim=1)
        values = torch.stack([head(shared) for head in self.heads], dim=-1)
        return (values * is_current[..., None, :]).sum(dim=-1)


DESIGN = Design(observe=observe, reward=REWARDS["mean-pressure"], network=PressLight)
