"""What a method for whole networks declares, and the parts that several of them share."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from tpet.episode.observation import Observation
from tpet.rl.network import Reward
from tpet.rl.signals import Array, SignalMap
from tpet.rl.states import Observe

HARNESS_UNIT = 80.0  # vehicles: the published rewards count a quarter each, and are divided by 20
SHUT = -1e9  # added to a score, it takes no share of a softmax


@dataclass(frozen=True, kw_only=True)
class Design:
    observe: Observe
    reward: Reward
    # It turns states, by batch and signal, into the value of each phase.
    network: Callable[[SignalMap], nn.Module]
    reward_unit: float = HARNESS_UNIT
    # An error in a value counts as its square up to this. Otherwise one jam would swamp the fit.
    small_error: float = 0.05


@contextmanager
def on_one_thread() -> Iterator[None]:
    """More threads only slow so small a network, and change its rounding."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def dense(inputs: int, outputs: int) -> nn.Linear:
    """A layer that starts as Keras's do."""
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def layers(sizes: Sequence[int], *, ends_in_relu: bool = False) -> nn.Sequential:
    """Dense layers with ReLU between them."""
    stack = [part for pair in pairwise(sizes) for part in (dense(*pair), nn.ReLU(inplace=True))]
    return nn.Sequential(*(stack if ends_in_relu else stack[:-1]))


def fixed(array: Array) -> Tensor:
    """A constant of the layout. It is no buffer, so the weights fit other networks too."""
    return torch.tensor(array, dtype=torch.float32)


def switched(signals: SignalMap) -> Array:
    """By signal and entering lane: whether some phase lets it go, and some does not."""
    serving = signals.serves.sum(axis=1)
    return np.asarray((serving > 0) & (serving < signals.phase_counts[:, None]))


def green_lanes(observation: Observation, signals: SignalMap) -> Array:
    """By signal and entering lane: whether the current phase lets it go."""
    return np.asarray(signals.serves[signals.current(observation)])


def phase_codes(signals: SignalMap) -> Array:
    """For like signals, by phase: a bit for each lane that is switched."""
    return np.asarray(signals.serves[0][:, switched(signals)[0]])


def phase_code(observation: Observation, signals: SignalMap) -> Array:
    return np.asarray(phase_codes(signals)[observation.current[signals.numbers]])
