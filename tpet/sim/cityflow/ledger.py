"""How far each trip has come, from the segments on which CityFlow shows its vehicle."""

import math
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from tpet.control.records import NONE
from tpet.scenario.cityflow.demand import Demand
from tpet.scenario.cityflow.network import Network
from tpet.scenario.cityflow.routing import Route, Router
from tpet.scenario.cityflow.scenario import CityFlowScenario
from tpet.sim.shapes import Shapes
from tpet.sim.simulator import NEVER
from tpet.sim.traces import Halt, Mark


class Segments:
    """The lanes, and then the lane links. A route's legs are its roads and the links between."""

    def __init__(self, network: Network) -> None:
        self.network, self.router = network, Router(network)
        lanes, links = network.lanes, network.lane_links
        self.lengths = np.array([lane.length for lane in lanes] + [link.length for link in links])
        self.limits = np.array([lane.speed for lane in lanes] + [math.inf] * len(links))
        self.roads: list[Route] = [(lane.road,) for lane in lanes]
        self.roads += [(lanes[link.start].road, lanes[link.end].road) for link in links]
        ends = [network.roads[lane.road].end for lane in lanes]
        self.approached = [NONE if network.junctions[end].virtual else end for end in ends]

    @cached_property
    def shapes(self) -> Shapes:
        lanes, links = self.network.lanes, self.network.lane_links
        return Shapes([lane.shape for lane in lanes] + [link.shape for link in links])

    def is_leg(self, segment: int, route: Route, leg: int) -> bool:
        return self.roads[segment] == route[leg // 2 : (leg + 1) // 2 + 1]

    def after(self, segment: int, route: Route, leg: int) -> int | None:
        """Return the next segment for a vehicle that keeps its lane, unless none leads on."""
        lanes = len(self.network.lanes)
        if leg % 2:
            return self.network.lane_links[segment - lanes].end
        ahead = route[leg // 2 + 1 : leg // 2 + 3]
        step = self.router.step(segment, *ahead) if ahead else None
        return lanes + step[0] if step else None


@lru_cache(maxsize=16)
def segments_of(scenario: CityFlowScenario) -> Segments:
    return Segments(scenario.network)


class CityFlowLedger:
    def __init__(self, segments: Segments, demand: Demand) -> None:
        trips = demand.trips[demand.is_valid()]
        self._segments, self.due = segments, trips["depart"].astype(np.int64)
        self._routes = [demand.routes[route] for route in trips["route"].tolist()]
        self._top_speeds = np.array([kind.max_speed for kind in demand.kinds])[trips["kind"]]
        self.entered, self.finished = np.full((2, len(trips)), NEVER)
        self._segment, self._leg = np.full(len(trips), NONE), [0] * len(trips)
        self._earned = np.zeros(len(trips))  # on the legs behind it
        self.marks: list[Mark] = []
        self.halts: list[Halt] = []
        self._last_halts: dict[int, Halt] = {}

    def note_halts(self, step: int, standing: Iterable[tuple[int, int]]) -> None:
        """Take each standing trip, with the seconds for which it has stood."""
        for trip, wait in standing:
            if wait == 1:
                self._last_halts[trip] = Halt(trip, step, step)
                self.halts.append(self._last_halts[trip])
            self._last_halts[trip].ended = step + 1

    def update(self, step: int, trips: Any, segments: Any, positions: Any, gone: list[int]) -> None:
        moved = self._segment[trips] != segments
        columns = (column[moved].tolist() for column in (trips, segments, positions))
        for trip, segment, position in zip(*columns):
            road = self._leg[trip] // 2
            if self.entered[trip] == NEVER:
                self.entered[trip] = step
                self._segment[trip] = self._segments.router.first_lanes(self._routes[trip])[0]
            # It may have jumped short segments, or only changed lane.
            while not self._segments.is_leg(segment, self._routes[trip], self._leg[trip]):
                self._pass_leg(trip)
            self._segment[trip] = segment
            if self._leg[trip] // 2 != road:
                top_speed = min(self._top_speeds[trip], self._segments.limits[segment])
                delay = step + 1 - self.due[trip] - self._earned[trip] - position / top_speed
                self.marks.append(Mark(trip, self._leg[trip] // 2, step + 1, delay))
        for trip in gone:
            self.finished[trip] = step
            while self._leg[trip] < 2 * len(self._routes[trip]) - 1:
                self._pass_leg(trip)

    def _pass_leg(self, trip: int) -> None:
        segments, segment = self._segments, int(self._segment[trip])
        route, leg = self._routes[trip], self._leg[trip]
        top_speed = min(self._top_speeds[trip], segments.limits[segment])
        self._earned[trip] += segments.lengths[segment] / top_speed
        self._leg[trip] += 1
        if leg < 2 * len(route) - 2:
            onward = segments.after(segment, route, leg)
            if onward is None:  # it changed lane at the last moment
                onward = segments.roads.index(route[leg // 2 : leg // 2 + 2])
            self._segment[trip] = onward

    def free_flow(self, trips: Any, positions: Any) -> Any:
        """Return every trip's free-flow time, given where those on the map are."""
        earned, limits = self._earned.copy(), self._segments.limits[self._segment[trips]]
        earned[trips] += positions / np.minimum(self._top_speeds[trips], limits)
        return earned

    def is_stranded(self, trip: int) -> bool:
        route, leg = self._routes[trip], self._leg[trip]
        if leg == 2 * len(route) - 2:
            return False
        return self._segments.after(int(self._segment[trip]), route, leg) is None
