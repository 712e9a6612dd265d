"""The difference between two policies on the same samples, with its standard error."""

import math
from collections.abc import Iterable
from statistics import fmean, median, variance

from tpet.archive.records import Gap, Scores

BORROWED = 4  # how many samples the usual noise counts as, beside a pair's own few
SMALLEST_FITNESS = 0.01


def _differences(own: Scores, other: Scores) -> list[float]:
    shared = [sample for sample in own if sample in other]
    scale = max(SMALLEST_FITNESS, fmean(other[sample] for sample in shared))
    return [(own[sample] - other[sample]) / scale for sample in shared]


def usual_noise(pairs: Iterable[tuple[Scores, Scores]]) -> float | None:
    """Return the standard deviation of a typical pair's difference on one sample."""
    # A median ignores policies that jam now and then. The divisor undoes its bias for few samples.
    variances = [
        variance(gaps) / (1 - 2 / (9 * (len(gaps) - 1))) ** 3
        for own, other in pairs
        if min(len(own), len(other)) > 1 and any(gaps := _differences(own, other))
    ]
    return math.sqrt(median(variances)) if variances else None


def gap_between(own: Scores, other: Scores, noise: float | None) -> Gap:
    gaps = _differences(own, other)
    if noise is None:
        return Gap(round(fmean(gaps), 4), None)
    squares = sum((each - fmean(gaps)) ** 2 for each in gaps) + BORROWED * noise**2
    error = math.sqrt(squares / (len(gaps) - 1 + BORROWED) / len(gaps))
    return Gap(round(fmean(gaps), 4), round(error, 4))
