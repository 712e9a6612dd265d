"""The reward, as weights on four costs. Keeping the costs lets any alpha score them again."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tpet.rl.settings import Method

# With these units, a queue whose vehicles have stood for 20 s costs the same by both measures.
WAITING_UNIT = 200.0  # vehicle-seconds
QUEUE_UNIT = 10.0  # vehicles


class Costs(NamedTuple):
    """Means and standard deviations across the directions, or a weight for each."""

    waiting: float
    waiting_spread: float
    queue: float
    queue_spread: float


def costs_of(waiting: Sequence[float], queues: Sequence[float]) -> Costs:
    return Costs(*_mean_and_spread(waiting, WAITING_UNIT), *_mean_and_spread(queues, QUEUE_UNIT))


def _mean_and_spread(values: Sequence[float], unit: float) -> tuple[float, float]:
    mean = sum(values) / len(values)
    spread = math.dist(values, [mean] * len(values)) / math.sqrt(len(values))
    return mean / unit, spread / unit


def reward_weights(method: Method, alpha: float) -> Costs:
    if method == "lit-tsc":
        return Costs(0.0, 0.0, -1.0, 0.0)
    if method == "illm-tsc":
        return Costs(-1.0, 0.0, 0.0, 0.0)
    return Costs(-alpha, -alpha, alpha - 1, alpha - 1)


def reward_of(costs: Costs, weights: Costs) -> float:
    return sum(cost * weight for cost, weight in zip(costs, weights))
