"""Stops and visits, followed second by second, for simulators that only report vehicles.

Arrays with an element for each vehicle on the map follow the order of the last update.
"""

from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tpet.control.guard import watch_reds
from tpet.control.records import NONE, STOPPED_SPEED, Guard, Reading
from tpet.sim.compiled_control import Control, lengthened
from tpet.sim.jit import compiled, inlined, zeros
from tpet.sim.simulator import NEVER, Sighting, Stops, Visit


@dataclass(slots=True)
class Tracked:
    is_on_map: bool
    seen_at: int
    lane: int  # NONE on anything that is not one of the layout's lanes
    speed: float
    wait: int
    visit: int


@dataclass(slots=True)
class StopTally:
    visits: int
    longest_stop: int
    halts: int
    # Of those who stand now:
    standing: int
    on_approaches: int
    waited: float


class Books(NamedTuple):
    junctions: Sequence[int]
    lengths: Sequence[float]
    vehicles: Sequence[Tracked]  # see `place_of`
    visits: Sequence[Visit]
    halted: MutableSequence[int]
    tally: Sequence[StopTally]  # only one


@inlined
def place_of(trip: Any) -> Any:
    """Vehicles take the even places, and pedestrians, whose numbers are negative, the odd ones."""
    return 2 * abs(trip) - (trip < 0)


@inlined
def change_lane(books: Books, trip: int, lane: int, now: int) -> None:
    vehicle, tally = books.vehicles[place_of(trip)], books.tally[0]
    vehicle.lane, vehicle.wait = lane, 0
    junction = NONE if lane == NONE else books.junctions[lane]
    if vehicle.visit != NONE and books.visits[vehicle.visit].junction != junction:
        books.visits[vehicle.visit].left, vehicle.visit = now, NONE
    if junction != NONE and vehicle.visit == NONE:
        vehicle.visit, visit = tally.visits, books.visits[tally.visits]
        visit.trip, visit.junction, visit.arrived, visit.left = trip, junction, now, NEVER
        tally.visits += 1


@compiled
def _update(
    books: Books,
    guard: Guard,
    now: int,
    before: Sequence[int],
    trips: Sequence[int],
    lanes: Sequence[int],
    speeds: Sequence[float],
) -> int:
    """Return 0, or else do nothing and return how many vehicles and visits it needs room for."""
    tally, places = books.tally[0], 0
    for trip in trips:
        places = max(places, place_of(trip) + 1)
    needed = max(places, tally.visits + len(trips))
    if needed > len(books.vehicles):
        return needed
    tally.standing, tally.on_approaches, tally.waited = 0, 0, 0.0
    for lane in range(len(books.halted)):
        books.halted[lane] = 0
    for number in range(len(trips)):
        vehicle, lane = books.vehicles[place_of(trips[number])], lanes[number]
        if not vehicle.is_on_map:
            vehicle.is_on_map, vehicle.lane, vehicle.wait, vehicle.visit = True, NONE, 0, NONE
        vehicle.seen_at, vehicle.speed = now, speeds[number]
        if vehicle.lane != lane:
            change_lane(books, trips[number], lane, now)
        vehicle.wait = vehicle.wait + 1 if vehicle.speed < STOPPED_SPEED else 0
        if vehicle.wait:
            tally.halts += vehicle.wait == 1
            tally.longest_stop = max(tally.longest_stop, vehicle.wait)
            tally.standing += 1
            tally.on_approaches += vehicle.visit != NONE
            tally.waited += vehicle.wait
            if lane != NONE:
                books.halted[lane] += 1
    for trip in before:
        vehicle = books.vehicles[place_of(trip)]
        if vehicle.seen_at != now:
            change_lane(books, trip, NONE, now)
            vehicle.is_on_map = False
    watch_reds(guard, books.halted)
    return 0


@inlined
def distance_left(books: Books, trip: int, position: float) -> float:
    """A pedestrian counts as being at the end of the crossing's lane."""
    lane = books.vehicles[place_of(trip)].lane
    return 0.0 if trip < 0 or lane == NONE else books.lengths[lane] - position


@compiled
def _sight(
    books: Books,
    trips: Sequence[int],
    positions: Sequence[float],
    lengths: Sequence[float],
    sightings: Sequence[Sighting],
) -> None:
    for number in range(len(trips)):
        vehicle, seen = books.vehicles[place_of(trips[number])], sightings[number]
        seen.vehicle, seen.lane, seen.speed = trips[number], vehicle.lane, vehicle.speed
        seen.distance = distance_left(books, trips[number], positions[number])
        seen.length = lengths[number]


@compiled
def _read(
    books: Books,
    trips: Sequence[int],
    positions: Sequence[float],
    kinds: Sequence[int],
    readings: Sequence[Reading],
    bounds: MutableSequence[int],
) -> int:
    """Sort by lane, and then by the fields of a Reading. Return how many there are."""
    for lane in range(len(bounds)):
        bounds[lane] = 0
    for trip in trips:
        lane = books.vehicles[place_of(trip)].lane
        if lane != NONE:
            bounds[lane] += 1
    for lane in range(1, len(bounds)):
        bounds[lane] += bounds[lane - 1]
    for number in range(len(trips)):
        vehicle = books.vehicles[place_of(trips[number])]
        if vehicle.lane != NONE:
            bounds[vehicle.lane] -= 1
            reading = readings[bounds[vehicle.lane]]
            reading.distance = distance_left(books, trips[number], positions[number])
            reading.speed, reading.wait = vehicle.speed, vehicle.wait
            reading.kind, reading.share = kinds[number], 1.0
    spare = len(trips)
    for lane in range(len(bounds) - 1):
        for place in range(bounds[lane] + 1, bounds[lane + 1]):
            readings[spare] = readings[place]  # type: ignore[index]
            while place > bounds[lane] and comes_before(readings[spare], readings[place - 1]):
                readings[place] = readings[place - 1]  # type: ignore[index]
                place -= 1
            readings[place] = readings[spare]  # type: ignore[index]
    return bounds[-1]


@inlined
def comes_before(one: Reading, other: Reading) -> bool:
    if one.distance != other.distance:
        return one.distance < other.distance
    if one.speed != other.speed:
        return one.speed < other.speed
    return one.wait < other.wait or (one.wait == other.wait and one.kind < other.kind)


def mark_slices(control: Control, bounds: Any) -> None:
    """`bounds` has the place of each lane's first reading, and then the number of readings."""
    lanes = control.senses.lanes
    lanes["first_reading"], lanes["end_reading"] = bounds[:-1], bounds[1:]


class Tracker:
    """For each of the layout's lanes, it takes its length and the junction it approaches, or NONE.

    A position is in metres from the start of the lane.
    """

    def __init__(self, guard: Guard, junctions: Sequence[int], lengths: Sequence[float]) -> None:
        self._guard, self._tally = guard, zeros(StopTally, 1)
        self.halted: Any = np.zeros(len(junctions), np.int32)
        lanes: Any = np.array(junctions, np.int32), np.array(lengths, np.float64)
        self._books: Any = Books._make(
            (*lanes, zeros(Tracked, 0), zeros(Visit, 0), self.halted, self._tally)
        )
        self.trips: Any = np.zeros(0, np.int64)
        self._readings = zeros(Reading, 0)
        self._bounds: Any = np.zeros(len(junctions) + 1, np.int32)

    def update(self, now: int, trips: Any, lanes: Any, speeds: Any) -> None:
        """Take everyone on the map after a step, and let the guard see who stands."""
        trips, lanes = np.asarray(trips, np.int64), np.asarray(lanes, np.int64)
        speeds = np.asarray(speeds, np.float64)
        while needed := _update(self._books, self._guard, now, self.trips, trips, lanes, speeds):
            self._books = self._books._replace(
                vehicles=lengthened(self._books.vehicles, 2 * needed),
                visits=lengthened(self._books.visits, 2 * needed),
            )
        self.trips = trips

    def read(self, positions: Any, kinds: Any) -> tuple[Any, Any]:
        """Return the Readings and their bounds for `mark_slices`, good until the next call."""
        if len(self._readings) <= len(self.trips):  # it needs one more, to sort with
            self._readings = zeros(Reading, 2 * len(self.trips) + 1)
        positions, kinds = np.asarray(positions, np.float64), np.asarray(kinds, np.int64)
        count = _read(self._books, self.trips, positions, kinds, self._readings, self._bounds)
        return self._readings[:count], self._bounds

    def sightings(self, positions: Any, lengths: Any) -> Any:
        positions, lengths = np.asarray(positions, np.float64), np.asarray(lengths, np.float64)
        sightings = zeros(Sighting, len(self.trips))
        _sight(self._books, self.trips, positions, lengths, sightings)
        return sightings

    def waits(self, trips: Any) -> Any:
        """Return for how long each has stood on its lane."""
        return self._books.vehicles["wait"][place_of(trips)]

    def standing_lanes(self) -> list[int]:
        return list(self.halted.nonzero()[0].tolist())

    def stops(self) -> Stops:
        *_, standing, on_approaches, waited = self._tally.item()
        return Stops(on_approaches, waited / max(1, standing))

    @property
    def longest_stop(self) -> int:
        return int(self._tally["longest_stop"][0])

    @property
    def halts(self) -> int:
        return int(self._tally["halts"][0])

    def visits(self) -> Any:
        visits = self._books.visits[: self._tally["visits"][0]]
        return visits[visits["trip"].argsort(kind="stable")]
