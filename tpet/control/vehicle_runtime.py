"""A deployed controller whose detectors track each vehicle."""

from collections.abc import Mapping
from itertools import starmap
from typing import Any

from tpet.control.detector import CHECK_SECONDS, Detector, Vehicles
from tpet.control.greens import gap_lanes, pauses_of
from tpet.control.health import SignalHealth
from tpet.control.layout import Layout, Signal
from tpet.control.records import Reading
from tpet.control.runtime import Runtime
from tpet.control.scoring import Scorer

USUAL_QUIET_LIMIT = 900


class VehicleRuntime(Runtime):
    def __init__(self, layout: Layout, scorer: Scorer, quiet_limits: Mapping[str, int]) -> None:
        super().__init__(layout, scorer)
        needs = [lanes_needed(layout, signal) for signal in layout.signals]
        links = [link for signal in layout.signals for link in signal.links]
        crossings = {lane for link in links if link.turn == "crossing" for lane in link.lanes}
        self._detectors = {
            lane: Detector(
                layout.lanes[lane],
                is_crossing=lane in crossings,
                quiet_limit=quiet_limits.get(layout.lanes[lane].id, USUAL_QUIET_LIMIT),
            )
            for lane in sorted(set().union(*needs))
        }
        self._needs = [[self._detectors[lane] for lane in sorted(lanes)] for lanes in needs]
        self._health = {
            number: SignalHealth(signal, state.first_link, layout, self._detectors)
            for number, (signal, state) in enumerate(zip(layout.signals, self._guard.signals))
            if signal.greens
        }

    @property
    def lanes(self) -> dict[str, float]:
        """The lanes that `step` needs, even when they are empty, with their lengths."""
        return {detector.name: detector.length for detector in self._detectors.values()}

    def step(self, lanes: Mapping[str, Vehicles] | None) -> dict[str, str]:
        """Take this second's readings, and return the lights to show until the next."""
        now, lights = self.time, self._step(lanes)
        for number, health in self._health.items():
            health.show(lights[self.layout.signals[number].id], now)
        return lights

    def _sense(self, lanes: Any, deciding: bool) -> None:
        now, detectors = self.time, self._detectors
        checking = now % CHECK_SECONDS == 0
        in_full = deciding or checking
        for detector in detectors.values():
            try:
                detector.read(lanes[detector.name], now, in_full)
            except Exception:  # noqa: BLE001 - no detector's failure may stop the lights
                detector.fail(now)
        for health in self._health.values():
            health.count(now)
        if checking:
            for health in self._health.values():
                health.check(now)
            for detector in detectors.values():
                detector.check(now)
        for health in self._health.values():
            health.stand_in()
        for lane, detector in detectors.items():
            self._halted[lane] = detector.halted

    def _readings(self) -> list[Reading]:
        readings: list[Reading] = []
        for lane, detector in self._detectors.items():
            state = self._senses.lanes[lane]
            state.first_reading = len(readings)
            if detector.rows:
                readings += starmap(Reading, detector.rows)
            state.end_reading = len(readings)
        return readings

    def _blindness(self, number: int) -> str | None:
        for detector in self._needs[number]:
            if detector.unread:
                return f"missing or impossible readings on {detector.name}"
        is_blind = self._health[number].is_blind(self.time)
        return "no approach reports any traffic" if is_blind else None

    def _failed_detectors(self, number: int) -> list[str]:
        stuck = [f"stuck detector on {each.name}" for each in self._needs[number] if each.stuck]
        silent = [f"silent detector on {name}" for name in self._health[number].silent_lanes()]
        return stuck + silent

    def _holds_green(self, number: int) -> bool:
        return self._health[number].holds_green(self.time)


def lanes_needed(layout: Layout, signal: Signal) -> set[int]:
    near = {lane for link in signal.links for lane in (*link.lanes, *link.exits)}
    inside = {lane for link in range(len(signal.links)) for lane in gap_lanes(signal, link)}
    inside |= {lane for pause in pauses_of(signal) for lane in pause.turning + pause.others}
    return near | inside | {feeder.lane for lane in near for feeder in layout.lanes[lane].feeders}
