"""One episode in libsumo. It runs in a process of its own, which ends with it."""

import math
from collections.abc import Iterator
from itertools import chain, compress, islice, repeat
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
from tpet.sim.sumo.ledger import Numbering, SumoLedger, incidents
from tpet.sim.sumo.lights import Lights
from tpet.sim.sumo.tracing import Tracer
from tpet.sim.sumo.weather import WeatherEffect
from tpet.sim.sumo.wire import EpisodeSetup
from tpet.sim.traces import Traces
from tpet.sim.tracker import Tracker

TRIP_OUTPUT = "trips.xml"
# A fork has none of its parent's threads, and would wait for them for ever.
ONE_THREAD = ["--threads=1", "--device.rerouting.threads=0"]

# These run for every vehicle every second, so they skip libsumo's Python wrappers.
lane_of = libsumo._libsumo.vehicle_getLaneID
speed_of = libsumo._libsumo.vehicle_getSpeed
position_of = libsumo._libsumo.vehicle_getLanePosition
vehicles_on = libsumo._libsumo.lane_getLastStepVehicleIDs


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
        control, network = setup.control, setup.network
        self.control, self.time = control, 0
        self._begin = libsumo.simulation.getTime()
        self._ledger, self._lights = SumoLedger(Path(TRIP_OUTPUT), self._begin), Lights(control)
        is_fair = setup.weather == Weather()
        self._weather = None if is_fair else WeatherEffect(setup.weather, setup.type_mixes)
        numbers = Numbering()
        approached = {lane: numbers[end] for lane, end in network.approached_junctions().items()}
        self._lanes = {lane.id: number for number, lane in enumerate(network.lanes)}
        self._tracker = Tracker(control, [approached.get(n, NONE) for n in self._lanes.values()])
        self._crossings, self._people = network.crossings, Numbering()
        self._kinds, self._lengths = VehicleKinds(), VehicleLengths()
        self._on_road: list[str] = []
        self._journal: PolledJournal | None = None
        self._tracer: Tracer | None = None
        self._kerb_seconds = 0

    def advance(self, seconds: int) -> None:
        for _ in range(seconds):
            if self._weather:
                self._weather.follow_speed_signs()
            self._lights.show(self.time)
            libsumo._libsumo.simulation_step(self._begin + self.time + 1)
            self.time += 1
            self._lights.follow_unguarded()
            self._ledger.note_teleports()
            self._tracker.update(self.time, chain(self._vehicles(), self._pedestrians()))
            if self._tracer:
                self._tracer.note_vehicles(self.time, self._on_road)
                self._tracer.note_pedestrians(self.time)
            if self._journal:
                queues = {lane: self._first_wait(lane) for lane in self._tracker.standing_lanes()}
                self._journal.note_second(self.time - 1, self.lights(), queues)

    def _first_wait(self, lane: int) -> int:
        names = vehicles_on(self.control.layout.lanes[lane].id)  # from the back, none on a crossing
        first = self._tracker.vehicles.get(self._ledger.numbers[names[-1]]) if names else None
        return first.wait if first else 0

    def _vehicles(self) -> Iterator[tuple[int, int, float, float]]:
        """Sight every vehicle. Its distance is left for `read`, which alone needs it."""
        names = libsumo.vehicle.getIDList()
        lanes = list(map(lane_of, names))
        self._on_road = names = list(compress(names, lanes))  # a parked vehicle has no lane
        return zip(
            map(self._ledger.numbers.__getitem__, names),
            map(self._lanes.get, filter(None, lanes), repeat(NONE)),
            repeat(0.0),
            map(speed_of, names),
        )

    def _pedestrians(self) -> Iterator[tuple[int, int, float, float]]:
        """Sight those about to step onto a crossing, as at the end of its lane."""
        for name in libsumo.person.getIDList() if self._crossings else ():
            lane = self._crossings.get(libsumo.person.getNextEdge(name))
            if lane is not None:
                speed = libsumo.person.getSpeed(name)
                self._kerb_seconds += speed < STOPPED_SPEED
                yield -1 - self._people[name], lane, 0.0, speed

    def _locate(self) -> None:
        lanes = self.control.layout.lanes
        # The tracker keeps its vehicles in the order of their sightings.
        for name, vehicle in zip(self._on_road, self._tracker.vehicles.values()):
            if vehicle.lane != NONE:
                vehicle.distance = lanes[vehicle.lane].length - position_of(name)
                vehicle.kind = self._kinds[name]

    def sightings(self) -> Any:
        self._locate()
        lengths = map(self._lengths.__getitem__, self._on_road)
        return self._tracker.sightings(chain(lengths, repeat(0.0)))

    def read(self) -> Any:
        self._locate()
        for person in islice(self._tracker.vehicles.values(), len(self._on_road), None):
            person.kind = KIND_NUMBERS["pedestrian"]
        self._lights.hide_unguarded()
        return self._tracker.read()

    def lights(self) -> list[str]:
        return self._lights.shown()

    def keep_journal(self) -> None:
        self._journal = PolledJournal(self.control.layout)

    def drop_records(self) -> None:
        self._journal = self._tracer = None

    def take_journal(self) -> Any:
        assert self._journal
        return self._journal.take_entries()

    def keep_traces(self) -> None:
        self._tracer = Tracer(self._crossings)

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
        due, entered, finished, free_flow = np.array([each[:4] for each in trips]).reshape(-1, 4).T
        classes = {
            name: libsumo.vehicletype.getVehicleClass(name) for name in {t.type for t in trips}
        }
        return Trips(
            due=due,
            entered=entered,
            finished=finished,
            free_flow=free_flow,
            visits=self._tracker.visits(),
            longest_stop=self._tracker.longest_stop,
            stops=sum(each.stops for each in trips),
            incidents=incidents(),
            kinds=np.array([KIND_NUMBERS.get(classes[each.type], 0) for each in trips], int),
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
