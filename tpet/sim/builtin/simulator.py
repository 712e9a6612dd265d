"""The built-in engine as a Simulator."""

import copy
import math
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np

from tpet.control.records import NONE, Index, Reading
from tpet.scenario.cityflow.demand import Demand
from tpet.scenario.cityflow.scenario import CityFlowScenario
from tpet.sim.builtin import queries, step
from tpet.sim.builtin.roads import Roads
from tpet.sim.builtin.schedule import Paths, Schedule, build_kinds, build_schedule
from tpet.sim.builtin.state import DEAD_END, LISTS, Outcome, Tally, Vehicle, World
from tpet.sim.builtin.watching import plan_watching
from tpet.sim.chain import Call
from tpet.sim.compiled_control import Control, copy_records
from tpet.sim.jit import as_array, dtype_of, zeros
from tpet.sim.journal import UNSEEN, JournalEntry
from tpet.sim.shapes import Shapes
from tpet.sim.simulator import NEVER, Positions, Sighting, Stops, Trips, Visit
from tpet.sim.traces import Halt, Mark, Traces

CACHE_LINE = 64


class Prepared:
    """What all episodes of a scenario share."""

    def __init__(self, scenario: CityFlowScenario) -> None:
        self.roads = Roads(scenario.network)
        self.paths = Paths(self.roads, scenario.demand.routes)
        self.kinds = build_kinds(scenario.demand.kinds)
        self._demand = scenario.demand
        self.schedule = lru_cache(maxsize=8)(self._schedule)

    def _schedule(self, sample: int | None) -> tuple[Demand, Schedule]:
        demand = self._demand if sample is None else self._demand.sample(sample)
        return demand, build_schedule(demand, self.paths)

    @cached_property
    def shapes(self) -> Shapes:
        network = self.roads.network
        links = [network.lane_links[number] for number in self.roads.link_order]
        return Shapes([lane.shape for lane in network.lanes] + [link.shape for link in links])


@lru_cache(maxsize=16)
def prepare(scenario: CityFlowScenario) -> Prepared:
    return Prepared(scenario)


def in_slots(vehicles: Any, slots: int) -> Any:
    """Copy vehicles into the first of some empty slots, each of which starts on a cache line."""
    memory = np.zeros(slots * vehicles.itemsize + CACHE_LINE, np.uint8)
    memory = memory[-memory.ctypes.data % CACHE_LINE :]
    memory[: vehicles.nbytes] = np.frombuffer(vehicles, np.uint8)
    return np.frombuffer(memory, vehicles.dtype, slots)


def only_nobody() -> Any:
    vehicles = zeros(Vehicle, 1)
    vehicles["position"], vehicles["awake"] = math.inf, True  # so it is never woken
    vehicles["segment"] = vehicles["came_from"] = vehicles["joined"] = vehicles["inserted"] = NONE
    return vehicles


class BuiltinSimulator:
    def __init__(self, scenario: CityFlowScenario, control: Control, sample: int | None) -> None:
        self.control, self.time = control, 0
        self._model = model = prepare(scenario)
        self._demand, self._schedule = model.schedule(sample)
        schedule, roads = self._schedule, model.roads
        outcomes = zeros(Outcome, len(schedule.due))
        outcomes["entered"] = outcomes["finished"] = NEVER
        watches, watchers, segments = control.shared(
            roads, lambda: plan_watching(control.guard, roads.segments)
        )
        self.world: Any = World(
            tally=as_array(Tally, [Tally()]),
            vehicles=only_nobody(),
            segments=copy_records(segments),
            gates=copy_records(schedule.gates),
            green=roads.green.copy(),
            halted=np.zeros(len(roads.segments), np.int32),  # type: ignore[arg-type]
            awake=as_array(Index, []),
            watches=copy_records(watches),
            shown=np.full(len(control.guard.signals), NONE, np.uint32),  # type: ignore[arg-type]
            lists=np.empty((LISTS, 0), np.uint32),
            crossings=roads.crossings,
            kinds=model.kinds,
            watchers=watchers,
            paths=model.paths.segments,
            departures=schedule.departures,
            outcomes=outcomes,
            visits=zeros(Visit, schedule.visits),
            marks=zeros(Mark, 0),
            halts=zeros(Halt, 0),
            journal=zeros(JournalEntry, 0),
            noted=as_array(int, []),
        )
        self._readings = zeros(Reading, 1)
        self._roomy_until, self._chained = 0, None
        self._journal_seconds = self._journal_full_at = NONE

    def _due_before(self, time: int) -> int:
        return int(self._schedule.due.searchsorted(time))

    def _make_room(self, until: int) -> None:
        """Give the kernel, which cannot allocate, a slot for all that may be on the map by then."""
        tally = self.world.tally[0]
        by_demand = self._due_before(until) - int(tally["finished"]) + 1  # for NOBODY
        by_gates = int(tally["slots"]) + (until - self.time) * len(self.world.gates)
        needed = min(by_demand, by_gates)
        if needed > len(self.world.vehicles):
            self._resize(2 * needed)
        self._roomy_until = until

    def _resize(self, slots: int) -> None:
        vehicles = in_slots(self.world.vehicles[: self.world.tally["slots"][0]], slots)
        awake = np.zeros(slots, np.uint32)
        awake[: len(self.world.awake)] = self.world.awake
        self.world = self.world._replace(
            vehicles=vehicles, awake=awake, lists=np.empty((LISTS, slots), np.uint32)
        )
        self._readings = zeros(Reading, slots)

    def _make_room_for_halts(self, seconds: int) -> None:
        used = int(self.world.tally["halts"][0])
        needed = used + seconds * len(self.world.vehicles)
        if needed > len(self.world.halts):
            halts = np.empty(2 * needed, dtype_of(Halt))
            halts[:used] = self.world.halts[:used]
            self.world = self.world._replace(halts=halts)

    def make_room(self, seconds: int) -> bool:
        assert self.time + seconds <= self._journal_full_at  # the kernel checks no bounds
        if self.time + seconds > self._roomy_until:
            self._make_room(self.time + max(seconds, 150))
        if len(self.world.halts):
            self._make_room_for_halts(seconds)
        return self.world is not self._chained

    def advance(self, seconds: int) -> None:
        self.make_room(seconds)
        step.advance(self.world, self.control.guard, seconds)
        self.time += seconds

    def calls(self, seconds: int) -> tuple[Call, Any, Call]:
        self._chained = world = self.world
        reading = queries.read_lanes, world, self.control.senses.lanes, self._readings
        return reading, self._readings, (step.advance, world, self.control.guard, seconds)

    def sampling(self, samples: Any, every: int) -> Call:
        return queries.count_stops, self.world, samples, every

    def count_time(self, seconds: int) -> None:
        self.time += seconds

    def advance_and_sight(self) -> Any:
        self.advance(1)
        sightings: Any = np.empty(len(self.world.vehicles), dtype_of(Sighting))
        return sightings[: queries.sight(self.world, sightings)]

    def read(self) -> Any:
        queries.read_lanes(self.world, self.control.senses.lanes, self._readings)
        return self._readings

    def lights(self) -> list[str]:
        letters = np.where(self.world.green, b"G", b"r").tobytes().decode()
        return list(map(letters.__getitem__, self._spans))

    @cached_property
    def _spans(self) -> list[slice]:
        return [
            slice(*span) for span in self.control.guard.signals[["first_link", "end_link"]].tolist()
        ]

    def keep_journal(self, seconds: int) -> None:
        subjects = len(self.control.guard.links) + len(self.control.layout.lanes)
        self.world = self.world._replace(
            journal=np.empty(seconds * subjects, dtype_of(JournalEntry)),
            noted=np.full(subjects, UNSEEN, np.int32),
        )
        self._journal_seconds = self._journal_full_at = seconds

    def take_journal(self) -> Any:
        entries = self.world.journal[: self.world.tally["entries"][0]]
        self.world.tally["entries"] = 0
        self._journal_full_at = self.time + self._journal_seconds
        return entries

    def keep_traces(self) -> None:
        self.world = self.world._replace(
            marks=zeros(Mark, self._schedule.visits), halts=zeros(Halt, 1)
        )

    def traces(self) -> Traces:
        world, departures, due = self.world, self._schedule.departures, self._schedule.due
        marks = world.marks[: world.tally["marks"][0]].copy()
        marks["place"] -= departures["first_leg"][departures["trip"].argsort()][marks["trip"]] // 2
        marks["delay"] -= due[marks["trip"]]
        on_map = self._on_map()[["trip", "stopped_since"]].tolist()
        standing = [Halt(trip, since, self.time) for trip, since in on_map if since != NONE]
        halts = np.append(world.halts[: world.tally["halts"][0]], as_array(Halt, standing))
        named = self._demand.routes_and_types(
            self._model.roads.network, self._due_before(self.time)
        )
        return Traces(*named, marks=marks, halts=halts)

    def stops(self) -> Stops:
        queries.count_stops(self.world, samples := np.empty((1, 2)), 1)
        return Stops(int(samples[0, 0]), float(samples[0, 1]))

    def halted(self) -> Any:
        return self.world.halted[: len(self.control.layout.lanes)]

    def lost_time(self) -> float:
        _, earned_on_map = queries.survey(self.world)
        tally, due = self.world.tally[0], self._due_before(self.time)
        ends = tally["finished_at"] + (due - int(tally["finished"])) * self.time
        return float(ends - self._schedule.due_total[due] - tally["free_flow"] - earned_on_map)

    def trips(self) -> Trips:
        longest_wait, _ = queries.survey(self.world)
        world, count = self.world, self._due_before(self.time)
        outcomes, on_map = world.outcomes[:count], self._on_map()
        stranded = int((on_map["next_segment"] == DEAD_END).sum())
        return Trips(
            due=self._schedule.due[:count],
            entered=outcomes["entered"],
            finished=outcomes["finished"],
            free_flow=outcomes["free_flow"],
            visits=world.visits.take(np.flatnonzero(world.visits["arrived"] != 0)),
            longest_stop=max(longest_wait, int(world.tally["longest_stop"][0])),
            stops=int(world.tally["halts"][0]) + int(world.tally["stopped"][0]),
            incidents={"stranded": stranded, "invalid_routes": self._demand.invalid_trips()},
        )

    def trip_names(self) -> list[str]:
        return self._demand.valid_names[: self._due_before(self.time)]

    def _on_map(self) -> Any:
        vehicles = self.world.vehicles[: self.world.tally["slots"][0]]
        return vehicles.take(np.flatnonzero(vehicles["segment"] != NONE))

    def vehicles(self) -> dict[str, tuple[str, float, float]]:
        """Return each vehicle's segment, position and speed, by CityFlow's ids."""
        roads, names = self._model.roads, self._demand.valid_names
        ids = [lane.id for lane in roads.network.lanes]
        links = (roads.network.lane_links[number] for number in roads.link_order)
        ids += [f"{ids[link.start]}_TO_{ids[link.end]}" for link in links]
        rows = self._on_map()[["trip", "segment", "position", "speed"]].tolist()
        return {names[trip]: (ids[segment], at, speed) for trip, segment, at, speed in rows}

    def positions(self) -> Positions:
        on_map = self._on_map()
        x, y = self._model.shapes.locate(on_map["segment"], on_map["position"])
        return Positions(on_map["trip"].astype(np.int64), x, y, on_map["speed"])

    def fork(self) -> Self:
        twin, world = copy.copy(self), self.world
        changing = ("tally", "segments", "gates", "green", "halted", "watches", "shown")
        twin._journal_full_at = NONE
        twin.control = self.control.copy()
        twin.world = world._replace(
            outcomes=world.outcomes[:0],
            visits=world.visits[:0],
            marks=world.marks[:0],
            halts=world.halts[:0],
            journal=world.journal[:0],
            **{name: copy_records(getattr(world, name)) for name in changing},
        )
        twin._resize(len(world.vehicles))
        return twin

    def close(self) -> None:
        pass
