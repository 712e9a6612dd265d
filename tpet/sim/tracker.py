"""Stops and visits, followed second by second, for simulators that only report vehicles."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tpet.control.records import NONE, STOPPED_SPEED, Reading
from tpet.sim.compiled_control import Control
from tpet.sim.jit import as_array, dtype_of
from tpet.sim.simulator import NEVER, Sighting, Stops, Visit


@dataclass(slots=True)
class Tracked:
    lane: int  # NONE on anything that is not one of the layout's lanes
    distance: float  # to the lane's end
    speed: float
    wait: int
    visit: Visit | None
    kind: int = 0


class Tracker:
    """`junctions` gives, for each of the layout's lanes, the junction it approaches, or NONE."""

    def __init__(self, control: Control, junctions: Sequence[int]) -> None:
        self._control, self._junctions = control, junctions
        self._visits: list[Visit] = []
        self.vehicles: dict[int, Tracked] = {}
        self.longest_stop = self.halts = 0
        self.halted = np.zeros(len(junctions), np.int32)

    def update(self, now: int, sightings: Iterable[tuple[int, int, float, float]]) -> list[int]:
        """Take each (trip, lane, distance, speed) after a step. Return the trips that have gone."""
        before, self.vehicles = self.vehicles, {}
        self.halted = halted = np.zeros(len(self._junctions), np.int32)
        for trip, lane, distance, speed in sightings:
            vehicle = before.pop(trip, None) or Tracked(NONE, 0.0, 0.0, 0, None)
            if vehicle.lane != lane:
                self._change_lane(trip, vehicle, lane, now)
            vehicle.distance, vehicle.speed = distance, speed
            if speed < STOPPED_SPEED:
                if not vehicle.wait:
                    self.halts += 1
                vehicle.wait += 1
                if vehicle.wait > self.longest_stop:
                    self.longest_stop = vehicle.wait
                if lane != NONE:
                    halted[lane] += 1
            else:
                vehicle.wait = 0
            self.vehicles[trip] = vehicle
        for trip, vehicle in before.items():
            self._change_lane(trip, vehicle, NONE, now)
        self._control.watch_reds(halted)
        return list(before)

    def _change_lane(self, trip: int, vehicle: Tracked, lane: int, now: int) -> None:
        vehicle.lane, vehicle.wait = lane, 0
        junction = NONE if lane == NONE else self._junctions[lane]
        if vehicle.visit and vehicle.visit.junction != junction:
            vehicle.visit.left, vehicle.visit = now, None
        if junction != NONE and not vehicle.visit:
            vehicle.visit = Visit(trip, junction, now, NEVER)
            self._visits.append(vehicle.visit)

    def read(self) -> Any:
        rows = [(v.lane, v.distance, v.speed, v.wait, v.kind, 1.0) for v in self.vehicles.values()]
        rows = sorted(row for row in rows if row[0] != NONE)
        lanes, states = [row[0] for row in rows], self._control.senses.lanes
        states["first_reading"] = np.searchsorted(lanes, np.arange(len(states)), "left")
        states["end_reading"] = np.searchsorted(lanes, np.arange(len(states)), "right")
        return np.array([row[1:] for row in rows], dtype_of(Reading))

    def sightings(self, lengths: Iterable[float]) -> Any:
        """`lengths` follows the order of the last update."""
        seen = zip(self.vehicles.items(), lengths)
        rows = [(trip, v.lane, v.distance, v.speed, length) for (trip, v), length in seen]
        return np.array(rows, dtype_of(Sighting))

    def standing_lanes(self) -> set[int]:
        return {vehicle.lane for vehicle in self.vehicles.values() if vehicle.wait} - {NONE}

    def stops(self) -> Stops:
        stopped = [vehicle for vehicle in self.vehicles.values() if vehicle.wait]
        mean_wait = sum(vehicle.wait for vehicle in stopped) / max(1, len(stopped))
        return Stops(sum(vehicle.visit is not None for vehicle in stopped), mean_wait)

    def visits(self) -> Any:
        return as_array(Visit, sorted(self._visits, key=lambda visit: visit.trip))
