"""AttendLight: each phase attends to its lanes, and then to the other phases."""

import numpy as np
from torch import Tensor, nn

from tpet.episode.observation import Observation
from tpet.errors import InputError
from tpet.rl.design import SHUT, Design, dense, fixed, layers, switched
from tpet.rl.moving import moving_within
from tpet.rl.network import REWARDS
from tpet.rl.signals import Array, SignalMap

BANDS = (100, 200, 300)  # metres from a lane's end
WIDTH, HEADS = 32, 4
OWN_COLUMNS = fixed(np.eye(HEADS).repeat(WIDTH // HEADS, axis=1))  # of each head
SCALED_HEADS = OWN_COLUMNS / (WIDTH // HEADS) ** 0.5


def observe(observation: Observation, signals: SignalMap) -> Array:
    near, middle, far = (moving_within(observation, metres).vehicles for metres in BANDS)
    lanes = np.array([near, middle - near, far - middle, observation.lanes.queue])
    both = np.concatenate([signals.entering(lanes), signals.leaving(lanes)], axis=-1)
    return both.transpose(1, 2, 0)


class Attention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.output = (dense(WIDTH, WIDTH) for _ in range(4))

    def forward(self, asking: Tensor, asked: Tensor, mask: Tensor) -> Tensor:
        """Each head is a query with zeros outside its own columns. So small, that is quickest."""
        queries = (self.query(asking)[..., None, :] * SCALED_HEADS).flatten(-3, -2)
        scores = self.key(asked) @ queries.mT + mask
        mixed = scores.softmax(dim=-2).mT @ self.value(asked)
        output: Tensor = self.output((mixed.unflatten(-2, (-1, HEADS)) * OWN_COLUMNS).sum(dim=-2))
        return output


class AttendLight(nn.Module):
    def __init__(self, signals: SignalMap) -> None:
        super().__init__()
        entering = signals.serves & switched(signals)[:, None]
        for row, phase in np.argwhere(signals.has_phase & ~entering.any(axis=-1)):
            raise InputError(
                f"AttendLight values a phase by the lanes that it opens, and phase {phase} of "
                f"signal {signals.ids[row]!r} opens none that the others shut. Use --method idqn."
            )
        watches = np.concatenate([entering, entering @ signals.exit_shares[0] > 0], axis=-1)
        is_read = watches.any(axis=(0, 1))
        self.read = fixed(np.flatnonzero(is_read)).long()
        watches = watches[..., is_read]
        self.means = fixed(watches / np.maximum(1, watches.sum(axis=-1, keepdims=True)))
        self.lane_mask = fixed(SHUT * ~watches.repeat(HEADS, axis=1).mT)
        self.phase_mask = fixed(SHUT * ~signals.has_phase[..., None])

        self.lane = layers([4, WIDTH], ends_in_relu=True)
        self.over_lanes, self.over_phases = Attention(), Attention()
        self.value = layers([WIDTH, 20, 20, 1])

    def forward(self, states: Tensor) -> Tensor:
        lanes = self.lane(states.index_select(-2, self.read))
        phases = self.over_lanes(self.means @ lanes, lanes, self.lane_mask)
        values: Tensor = self.value(self.over_phases(phases, phases, self.phase_mask))
        return values[..., 0]


DESIGN = Design(observe=observe, reward=REWARDS["mean-pressure"], network=AttendLight)
