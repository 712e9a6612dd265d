"""The episodes of tuning, and what is noted in them."""

from typing import Any, NamedTuple

import numpy as np

from tpet.episode.baselines import SOURCELESS
from tpet.episode.controllers import Controller
from tpet.episode.episode import Episode, Observer
from tpet.episode.evaluator import Evaluator, Traffic, play, play_audited
from tpet.episode.metrics import Metrics
from tpet.sim.sensing.simulator import truth_of

WATCHED_SECONDS = 300  # long enough for a cycle of any plan


class TrafficCount(NamedTuple):
    """The traffic under the network's own plan."""

    flows: Any  # vehicles an hour on each lane
    offsets: list[int]  # the second at which each signal's first green begins


class TryOut(NamedTuple):
    metrics: Metrics
    loads: Any  # the mean number of vehicles on each signal's approaches


class _LaneMeans(Observer):
    def __init__(self, fact: str) -> None:
        self._fact, self._decisions = fact, 0
        self._total: Any = 0.0

    def decided(self, episode: Episode, scores: Any) -> None:
        truth = truth_of(episode.simulator)
        if truth is not episode.simulator:
            truth.control.observe(truth.read(), truth.time)
        self._total = self._total + truth.control.senses.lanes[self._fact]
        self._decisions += 1

    def means(self) -> Any:
        return self._total / self._decisions


class _Offsets(Observer):
    def __init__(self, first_greens: list[str]) -> None:
        self._first_greens = self._before = first_greens
        self.found = [0] * len(first_greens)

    def each_second(self, episode: Episode) -> None:
        if (now := episode.simulator.time) <= WATCHED_SECONDS:
            lights = episode.simulator.lights()
            for signal, first in enumerate(self._first_greens):
                if lights[signal] == first != self._before[signal] and not self.found[signal]:
                    self.found[signal] = now - 1
            self._before = lights


def survey(evaluator: Evaluator, traffic: Traffic) -> TrafficCount:
    signals = evaluator.control(traffic.scenario).layout.signals
    rates = _LaneMeans("arrival_rate")
    offsets = _Offsets([signal.greens[0].lights if signal.greens else "" for signal in signals])
    play(evaluator, SOURCELESS["file-plan"], traffic, observers=[rates, offsets])
    return TrafficCount(60 * rates.means(), offsets.found)


def try_out(evaluator: Evaluator, controller: Controller, traffic: Traffic) -> TryOut:
    vehicles = _LaneMeans("vehicles")
    metrics = play_audited(evaluator, controller, traffic, observers=[vehicles])
    means, signals = vehicles.means(), evaluator.control(traffic.scenario).layout.signals
    approaches = [list({lane for link in each.links for lane in link.lanes}) for each in signals]
    return TryOut(metrics, np.array([means[lanes].sum() for lanes in approaches]))
