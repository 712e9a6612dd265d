"""What the experiments measure."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tpet.episode.episode import Episode, Observer
from tpet.episode.metrics import Metrics
from tpet.experiments.grid import Measurement
from tpet.sim.simulator import NEVER


class Waiting(Observer):
    """Waiting time per vehicle, which unlike the papers' `awt` is counted every second."""

    stopped = 0

    def each_second(self, episode: Episode) -> None:
        self.stopped += episode.simulator.stops().on_approaches

    def ended(self, episode: Episode) -> None:
        trips, now = episode.simulator.trips(), episode.simulator.time
        kept_out = int((np.where(trips.entered == NEVER, now, trips.entered) - trips.due).sum())
        self.per_vehicle = (self.stopped + kept_out) / max(1, len(trips.due))


def figure_of(measured: Measurement, name: str) -> float:
    value: float = getattr(measured if name == "waiting" else measured.metrics, name)
    return value


class Bar(NamedTuple):
    """One controller in one setting, with a measurement for each seed."""

    series: str
    x: str
    seeds: tuple[Measurement, ...]

    @property
    def episodes(self) -> list[Metrics]:
        return [each.metrics for each in self.seeds if each.metrics]

    def values(self, name: str) -> list[float]:
        return [figure_of(measured, name) for measured in self.seeds]


@dataclass(frozen=True)
class BarChart:
    name: str  # of its file
    title: str
    x_label: str
    bars: Sequence[Bar]
    notes: Sequence[str]
    against_baselines: bool = False  # then the first series is the method that is compared

    def grouped(self, by: str) -> dict[str, list[Bar]]:
        groups = defaultdict(list)
        for bar in self.bars:
            groups[getattr(bar, by)].append(bar)
        return groups
