"""An episode written down in full: its trips, its lights, and its results by movement and phase."""

from collections import defaultdict
from itertools import zip_longest
from sys import intern
from typing import NamedTuple

from tpet.control.layout import Layout
from tpet.episode.controllers import Controller
from tpet.episode.episode import Episode, Observer
from tpet.episode.evaluator import Evaluator, Traffic
from tpet.episode.measuring import trip_seconds
from tpet.episode.metrics import Metrics
from tpet.episode.phase_times import PhaseResult, phase_results
from tpet.episode.progress import play_with_progress
from tpet.episode.study import MovementResult, MovementStudy
from tpet.scenario.streets import Streets
from tpet.sim.simulator import NEVER, Simulator
from tpet.sim.traces import Traces


class TripRow(NamedTuple):
    vehicle: str
    due: float
    entered: float | None
    finished: float | None
    travel_time: float
    delay: float
    type: str
    route: str  # its roads, with spaces between


class SignalChange(NamedTuple):
    time: int  # the first second in which the lights showed
    signal: str
    lights: str


class Recording(NamedTuple):
    metrics: Metrics
    trips: list[TripRow]
    changes: list[SignalChange]
    movements: list[MovementResult]
    fuel: float | None
    co2: float | None


class LightsRecorder(Observer):
    """The changes are those of the lights that the simulator really showed."""

    def __init__(self) -> None:
        self.changes: list[SignalChange] = []
        self._shown: list[str] = []
        self.reads = {}

    def each_second(self, episode: Episode) -> None:
        before, self._shown = self._shown, episode.simulator.lights()
        if self._shown != before:
            began, signals = episode.simulator.time - 1, episode.control.layout.signals
            self.changes += [
                SignalChange(began, signal.id, intern(lights))
                for signal, lights, old in zip_longest(signals, self._shown, before)
                if lights != old
            ]


class TripsRecorder(MovementStudy):
    def ended(self, episode: Episode) -> None:
        super().ended(episode)
        self.trips = _trip_rows(episode.simulator, self.traces)


def _trip_rows(simulator: Simulator, traces: Traces) -> list[TripRow]:
    trips, names = simulator.trips(), simulator.trip_names()
    seconds = trip_seconds(trips, simulator.time)
    moments = trips.entered, trips.finished
    steps = ([None if t == NEVER else t for t in each.tolist()] for each in moments)
    delays, routes = (seconds - trips.free_flow).round(3).tolist(), map(" ".join, traces.routes)
    rows = zip(names, trips.due.tolist(), *steps, seconds.tolist(), delays, traces.types, routes)
    return list(map(TripRow._make, rows))


def phase_layout(evaluator: Evaluator, controller: Controller) -> Layout:
    """Return a layout that lists the phases, which that of a network's own program does not."""
    return evaluator.control(0, "guarded" if controller.mode == "guarded" else "every-green").layout


def phases_of(
    layout: Layout, streets: Streets, changes: list[SignalChange], end: int
) -> list[PhaseResult]:
    """The layout names the phases. It need not be the one that set the lights."""
    shown, movements = defaultdict(list), streets.by_signal()
    for time, signal, lights in changes:
        shown[signal].append((time, lights))
    return [
        result
        for signal in layout.signals
        for result in phase_results(signal, movements[signal.id], shown[signal.id], end)
    ]


def play_and_record(
    evaluator: Evaluator, controller: Controller, traffic: Traffic, with_lights: bool = True
) -> Recording:
    """A job."""
    study, lights = TripsRecorder(evaluator.scenarios[traffic.scenario]), LightsRecorder()
    observers = [study, lights] if with_lights else [study]
    metrics = play_with_progress(evaluator, controller, traffic, *observers, audited=True)
    fuel, co2 = study.traces.fuel, study.traces.co2
    return Recording(metrics, study.trips, lights.changes, study.results, fuel, co2)
