"""Fitness: a weighted mix of costs, each as a share of a reference rule's on the same traffic."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from tpet.episode.metrics import COSTS, METRICS, Metrics, measured
from tpet.errors import InputError

SMALLEST_REFERENCE = 0.1  # keeps a share finite where the reference has no cost at all


def mean_metrics(episodes: Sequence[Metrics]) -> Metrics:
    """Average the figures. The time taken is left out, so that equal runs store equal records."""
    found = {n: [v for e in episodes if not math.isnan(v := getattr(e, n))] for n in METRICS}
    means = {name: fmean(values) for name, values in found.items() if values}
    kinds = sorted({kind for each in episodes for kind in each.incidents})
    incidents = {kind: fmean(each.incidents.get(kind, 0) for each in episodes) for kind in kinds}
    return Metrics(**means, incidents=incidents, audit=None)


def check_measured(objective: Mapping[str, float], episodes: Sequence[Metrics]) -> None:
    for name in objective:
        if not any(name in measured(each) for each in episodes):
            raise InputError(
                f"The objective cannot lower {name}, the {METRICS[name].meaning}: this traffic has "
                "none. Only SUMO's files give vehicles a class, or have pedestrians."
            )


def cost_shares(episodes: Sequence[Metrics], references: Sequence[Metrics]) -> dict[str, float]:
    """A cost that a scenario lacks, such as the delay of buses, counts there as the reference's."""

    def share(name: str, own: Metrics, reference: Metrics) -> float:
        base: float = getattr(reference, name)
        excess = float((getattr(own, name) - base) / max(base, SMALLEST_REFERENCE))
        return 1.0 if math.isnan(excess) else 1 + excess

    return {name: fmean(share(name, *pair) for pair in zip(episodes, references)) for name in COSTS}


def weighted(objective: Mapping[str, float], shares: Mapping[str, float]) -> float:
    return fmean([shares[name] for name in objective], list(objective.values()))


def fitness(
    objective: Mapping[str, float], episodes: Sequence[Metrics], references: Sequence[Metrics]
) -> float:
    return weighted(objective, cost_shares(episodes, references))


def best_of(objective: Mapping[str, float], rivals: Mapping[str, Sequence[Metrics]]) -> str:
    """Return the name of the best rival, where none of them is yet the reference."""
    scale = min(rivals.values(), key=lambda episodes: fmean(each.delay for each in episodes))
    return min(rivals, key=lambda name: fitness(objective, rivals[name], scale))
