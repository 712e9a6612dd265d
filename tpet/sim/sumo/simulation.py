"""One episode in libsumo. It runs in a process of its own, which ends with it."""

import math
from collections.abc import Callable, Sequence
from itertools import chain, compress, repeat
from pathlib import Path
from typing import Any

import libsumo
import numpy as np

from tpet.control.entities import KIND_NUMBERS
from tpet.control.records import NONE, STOPPED_SPEED
from tpet.scenario.sumo.tools import CONFIG_FILE
from tpet.scenario.weather import Weather
from tpet.sim.polling import PolledJournal
from tpet.sim.simulator import NEVER, Positions, Stops, Trips
from tpet.sim.sumo.ledger import Numbering, SumoLedger, Trip, incidents
from tpet.sim.sumo.lights import Lights
from tpet.sim.sumo.tracing import Tracer
from tpet.sim.sumo.weather import WeatherEffect
from tpet.sim.sumo.wire import EpisodeSetup
from tpet.sim.traces import Traces
from tpet.sim.tracker import Tracker

TRIP_OUTPUT = "trips.xml"
# A fork has none of its parent's threads, and would wait for them for ever.
ONE_THREAD = ["--threads=1", "--device.rerouting.threads=0"]

# These run every second, so they skip libsumo's Python wrappers. Subscriptions cost more.
step_to = libsumo._libsumo.simulation_step
vehicle_names = libsumo._libsumo.vehicle_getIDList
lane_of = libsumo._libsumo.vehicle_getLaneID
speed_of = libsumo._libsumo.vehicle_getSpeed
position_of = libsumo._libsumo.vehicle_getLanePosition
vehicles_on = libsumo._libsumo.lane_getLastStepVehicleIDs
NO_LANES = repeat(NONE)


class VehicleKinds(dict[str, int]):
    """Asks SUMO once for each vehicle's class."""

    def __missing__(self, name: str) -> int:
        self[name] = KIND_NUMBERS.get(libsumo.vehicle.getVehicleClass(name), 0)
        return self[name]


class VehicleLengths(dict[str, float]):
    def __missing__(self, name: str) -> float:
        self[name] = libsumo.vehicle.getLength(name)
        return self[name]


class Simulation:
    """Loads the episode's files from the current folder."""

    def __init__(self, setup: EpisodeSetup) -> None:
        outputs = ["--no-warnings", "--precision=4", f"--tripinfo-output={TRIP_OUTPUT}"]
        libsumo.start(["sumo", "-c", CONFIG_FILE, *outputs, *ONE_THREAD])
        self._digest = digest = setup.digest
        self.time, self._begin = 0, libsumo.simulation.getTime()
        self._ledger = SumoLedger(Path(TRIP_OUTPUT), self._begin)
        self._lights = Lights(setup.guard, digest)
        is_fair = setup.weather == Weather()
        self._weather = None if is_fair else WeatherEffect(setup.weather, setup.type_mixes)
        self._lanes = {lane: number for number, lane in enumerate(digest.lanes)}
        self._tracker = Tracker(setup.guard, digest.approached, digest.lengths)
        self._people = Numbering()
        self._kinds, self._lengths = VehicleKinds(), VehicleLengths()
        self._on_road: Sequence[str] = ()
        self._journal: PolledJournal | None = None
        self._tracer: Tracer | None = None
        self._kerb_seconds = 0

    def advance(self, seconds: int) -> None:
        for _ in range(seconds):
            if self._weather:
                self._weather.follow_speed_signs()
            self._lights.show(self.time)
            step_to(self._begin + self.time + 1)
            self.time += 1
            self._lights.follow_unguarded()
            self._ledger.note_teleports()
            seen = self._vehicles()
            if self._digest.crossings and (people := self._pedestrians()):
                seen = tuple(map(np.append, seen, zip(*people)))
            self._tracker.update(self.time, *seen)
            if self._tracer:
                self._tracer.note_vehicles(self.time, self._on_road)
                self._tracer.note_pedestrians(self.time)
            if self._journal:
                self._journal.note_second(self.time - 1, self.lights(), self._queues())

    def _queues(self) -> dict[int, int]:
        """For each lane where anyone stands, return how long its first vehicle has stood."""
        queues = dict.fromkeys(self._tracker.standing_lanes(), 0)
        # They are listed from the back, and a crossing has none.
        listed = zip(queues, map(vehicles_on, map(self._digest.lanes.__getitem__, queues)))
        firsts = {lane: self._ledger.numbers[names[-1]] for lane, names in listed if names}
        waits = self._tracker.waits(np.fromiter(firsts.values(), np.int64))
        return queues | dict(zip(firsts, waits.tolist()))

    def _vehicles(self) -> tuple[Any, ...]:
        """Return every vehicle's trip, lane and speed. Only a reading needs its position."""
        names = vehicle_names()
        lanes = list(map(lane_of, names))
        if not all(lanes):  # a parked vehicle has none
            names, lanes = list(compress(names, lanes)), list(filter(None, lanes))
        self._on_road, count = names, len(names)
        return (
            np.fromiter(map(self._ledger.numbers.__getitem__, names), np.int64, count),
            np.fromiter(map(self._lanes.get, lanes, NO_LANES), np.int64, count),
            np.fromiter(map(speed_of, names), np.float64, count),
        )

    def _pedestrians(self) -> list[tuple[int, int, float]]:
        """The same, for those about to step onto a crossing."""
        people = []
        for name in libsumo.person.getIDList():
            lane = self._digest.crossings.get(libsumo.person.getNextEdge(name))
            if lane is not None:
                speed = libsumo.person.getSpeed(name)
                self._kerb_seconds += speed < STOPPED_SPEED
                people.append((-1 - self._people[name], lane, speed))
        return people

    def _column(self, of: Callable[[str], Any], kind: Any, of_people: float) -> Any:
        """Return something of each vehicle, then of each pedestrian, in the tracker's order."""
        values = chain(map(of, self._on_road), repeat(of_people))
        return np.fromiter(values, kind, len(self._tracker.trips))

    def sightings(self) -> Any:
        lengths = self._column(self._lengths.__getitem__, np.float64, 0.0)
        return self._tracker.sightings(self._column(position_of, np.float64, 0.0), lengths)

    def read(self) -> tuple[Any, Any]:
        self._lights.hide_unguarded()
        kinds = self._column(self._kinds.__getitem__, np.int64, KIND_NUMBERS["pedestrian"])
        return self._tracker.read(self._column(position_of, np.float64, 0.0), kinds)

    def lights(self) -> list[str]:
        return self._lights.shown()

    def keep_journal(self, journal: PolledJournal) -> None:
        self._journal = journal

    def drop_records(self) -> None:
        self._journal = self._tracer = None

    def take_journal(self) -> Any:
        assert self._journal
        return self._journal.take_entries()

    def keep_traces(self) -> None:
        self._tracer = Tracer(self._digest.crossings)

    def traces(self) -> Traces:
        assert self._tracer
        return self._tracer.traces(self._ledger.trips())

    def stops(self) -> Stops:
        return self._tracker.stops()

    def halted(self) -> Any:
        return self._tracker.halted

    def lost_time(self) -> float:
        return math.fsum(
            (self.time if trip.finished == NEVER else trip.finished) - trip.due - trip.free_flow
            for trip in self._ledger.trips().values()
        )

    def trips(self) -> Trips:
        trips = self._ledger.trips().values()
        *times, stops, types, _ = zip(*trips) if trips else [()] * len(Trip._fields)
        due, entered, finished, free_flow = np.array(times, np.float64)
        class_of = libsumo.vehicletype.getVehicleClass
        kinds = {name: KIND_NUMBERS.get(class_of(name), 0) for name in set(types)}
        return Trips(
            due=due,
            entered=entered,
            finished=finished,
            free_flow=free_flow,
            visits=self._tracker.visits(),
            longest_stop=self._tracker.longest_stop,
            stops=sum(stops),
            incidents=incidents(),
            kinds=np.fromiter(map(kinds.__getitem__, types), int),
            pedestrians=len(self._people),
            kerb_seconds=self._kerb_seconds,
        )

    def trip_names(self) -> list[str]:
        return list(self._ledger.trips())

    def positions(self) -> Positions:
        names = self._on_road
        x, y = np.array(list(map(libsumo.vehicle.getPosition, names))).reshape(-1, 2).T
        numbers = np.array([self._ledger.numbers[name] for name in names], np.int64)
        return Positions(numbers, x, y, np.array(list(map(speed_of, names))))

    def close(self) -> None:
        libsumo.close()
        self._ledger.close()
