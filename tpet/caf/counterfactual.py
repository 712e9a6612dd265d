"""What a decision cost: fork the simulation, decide otherwise, run on, and compare."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, cast

from tpet.caf.critique import LaneSketch
from tpet.caf.log import Decision, Log
from tpet.caf.sketches import SKETCHED, Sketcher
from tpet.episode.controllers import Controller
from tpet.episode.episode import Episode, Observer
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.sim.simulator import Forkable

HORIZON_SECONDS = 60  # a longer replay adds more chaos than consequence
FEWEST_DECISIONS = 4


def horizon(interval: int) -> int:
    """Return how many seconds a replay lasts."""
    return interval * max(FEWEST_DECISIONS, math.ceil(HORIZON_SECONDS / interval))


class Trial(NamedTuple):
    cost: float  # vehicle-seconds that the other phase would have saved; negative if it was worse
    chosen_lanes: tuple[LaneSketch, ...]
    other_lanes: tuple[LaneSketch, ...]


class Replays:
    """Tries decisions of a logged episode otherwise, and keeps what came of each."""

    def __init__(
        self, evaluator: Evaluator, controller: Controller, traffic: Traffic, log: Log
    ) -> None:
        self._episode, self._log = (evaluator, controller, traffic), log
        self.trials: dict[Decision, Trial] = {}

    def costs(self, *groups: Iterable[Decision]) -> list[list[float]]:
        """Return the costs of each group. Each call plays the episode once more."""
        wanted = list(map(list, groups))
        if fresh := {each for group in wanted for each in group} - self.trials.keys():
            forking = _Forking(self._log, fresh)
            play(*self._episode, until=self._log.seconds, observers=[forking])
            self.trials |= forking.trials()
        return [[self.trials[each].cost for each in group] for group in wanted]


class _Forking(Observer):
    def __init__(self, log: Log, decisions: Iterable[Decision]) -> None:
        self._log, self._seconds, self._sketcher = log, horizon(log.interval), Sketcher()
        self._others: dict[int, list[int]] = defaultdict(list)
        for row, other in sorted(decisions):
            self._others[row].append(other)
        self._lost: dict[int, float] = {}  # by the episode itself, up to each second that counts
        starts = {row * log.interval for row in self._others}
        self._needed = sorted(starts | {start + self._seconds for start in starts})
        self.reads = SKETCHED
        self._forks: dict[Decision, Trial] = {}

    def next_needed(self, now: int) -> float:
        place = bisect_left(self._needed, now)
        return self._needed[place] if place < len(self._needed) else math.inf

    def deciding(self, episode: Episode, scores: Any) -> None:
        now, log = episode.simulator.time, self._log
        if self.next_needed(now) > now:
            return
        row, self._lost[now] = now // log.interval, _lost_time(episode)
        for other in self._others.get(row, ()):
            lanes = self._sketcher.sketch(episode, log.chosen_at(row, other), other)
            otherwise = log.scores_for(row)
            otherwise[other] = 2.0
            with episode.rollout(otherwise, self._seconds) as fork:
                self._forks[row, other] = Trial(_lost_time(fork), *lanes)

    def ended(self, episode: Episode) -> None:
        self._lost_in_all = _lost_time(episode)

    def trials(self) -> dict[Decision, Trial]:
        def lost(row: int) -> float:
            return self._lost.get(row * self._log.interval + self._seconds, self._lost_in_all)

        return {
            (row, other): fork._replace(cost=round(lost(row) - fork.cost, 1))
            for (row, other), fork in self._forks.items()
        }


def _lost_time(episode: Episode) -> float:
    return cast(Forkable, episode.simulator).lost_time()
