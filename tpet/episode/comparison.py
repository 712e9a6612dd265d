"""Figures of several controllers on the same traffic."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from tpet.episode.metrics import Metrics, spread_of
from tpet.scenario.retiming import Retiming


@dataclass(frozen=True)
class Row:
    """One controller on one scenario."""

    policy: str
    scenario: str
    protocol: str
    backend: str
    guarded: bool
    untouched: Metrics  # on the demand as the files give it
    resampled: tuple[Metrics, ...] = ()  # on samples of the same trips
    retiming: Retiming | None = None  # of a tuned baseline

    @property
    def episodes(self) -> tuple[Metrics, ...]:
        return self.untouched, *self.resampled

    def values(self, metric: str) -> list[float]:
        return [getattr(metrics, metric) for metrics in self.resampled or (self.untouched,)]

    def mean(self, metric: str) -> float:
        return statistics.fmean(self.values(metric))

    def spread(self, metric: str) -> float | None:
        """Return the standard deviation over the samples, if there are two or more."""
        return spread_of(self.values(metric))


def by_scenario(rows: Sequence[Row]) -> list[list[Row]]:
    """Split rows by scenario and protocol. Two scenarios can share a name, but not a policy."""
    groups: list[list[Row]] = []
    for row in rows:
        if (
            not groups
            or row.scenario != groups[-1][0].scenario
            or row.protocol != groups[-1][0].protocol
            or row.policy == groups[-1][0].policy
        ):
            groups.append([])
        groups[-1].append(row)
    return groups
