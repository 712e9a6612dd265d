"""What a decision cost: fork the simulation, decide otherwise, run on, and compare."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, cast

from tpet.caf.log import Log
from tpet.episode.episode import Episode, Observer
from tpet.sim.simulator import Forkable

HORIZON_SECONDS = 120


class Trial(NamedTuple):
    cost: float  # vehicle-seconds that the other phase would have saved; negative if it was worse
    contrast: Any  # each fact of the other phase, less the chosen one's


class Counterfactuals(Observer):
    """As a logged episode is played again, forks it at each (row, other phase) to take that one."""

    def __init__(self, log: Log, decisions: Iterable[tuple[int, int]]) -> None:
        self._log = log
        self._rows = math.ceil(HORIZON_SECONDS / log.interval)
        self._others: dict[int, set[int]] = defaultdict(set)
        for row, other in decisions:
            self._others[row].add(other)
        self._lost: list[float] = []  # by the episode itself, up to each row
        self._forks: dict[tuple[int, int], Trial] = {}

    def deciding(self, episode: Episode, scores: Any) -> None:
        row = len(self._lost)
        log = self._log
        facts = episode.control.phase_facts
        self._lost.append(_lost_time(episode))
        for other in sorted(self._others.get(row, ())):
            otherwise = log.scores_for(row)
            otherwise[other] = 2.0
            with episode.rollout(otherwise, self._rows * log.interval) as fork:
                lost = _lost_time(fork)
            self._forks[row, other] = Trial(lost, facts[other] - facts[log.chosen_at(row, other)])

    def ended(self, episode: Episode) -> None:
        self._lost.append(_lost_time(episode))

    def trials(self) -> dict[tuple[int, int], Trial]:
        lost = self._lost
        last = len(self._lost) - 1
        return {
            (row, other): fork._replace(cost=lost[min(row + self._rows, last)] - fork.cost)
            for (row, other), fork in self._forks.items()
        }


def _lost_time(episode: Episode) -> float:
    return cast(Forkable, episode.simulator).lost_time()
