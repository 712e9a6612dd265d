"""From a route's anchors to its roads, and from a first lane to every lane and link on the way."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property, reduce
from itertools import chain, pairwise
from operator import add
from typing import Any, NamedTuple

import numpy as np

from tpet.scenario.cityflow.network import Network

Route = tuple[int, ...]  # roads
ARRIVED, STRANDED = -2, -1  # in place of a lane link, after a path's last lane
NO_ROAD = -1


class LanePaths(NamedTuple):
    """A path for each route and each lane on which it can start, all laid end to end."""

    choices: Any  # how many paths each route has
    lengths: Any  # how many lanes each path has
    lanes: Any
    links: Any  # the lane link after each of those lanes


class _Reached(float):
    """The cost of reaching a road. It compares by that alone, so that the heap orders equal
    costs as CityFlow's does, and the same one of two equally short paths is taken.
    """

    __slots__ = ("road",)
    road: int


def _reached(road: int, cost: float) -> _Reached:
    reached = _Reached(cost)
    reached.road = road
    return reached


class Router:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._links: dict[tuple[int, int], list[int]] = defaultdict(list)
        for number, link in enumerate(network.lane_links):
            self._links[link.start, network.lanes[link.end].road].append(number)
        joined = {(network.lanes[lane].road, onward) for lane, onward in self._links}
        self._next_roads = [
            [onward for onward in network.junctions[road.end].exits if (number, onward) in joined]
            for number, road in enumerate(network.roads)
        ]
        # Not sum(), which compensates for rounding from Python 3.12: the last bit breaks ties.
        self._costs = [
            reduce(add, (network.lanes[lane].length for lane in road.lanes)) / len(road.lanes)
            for road in network.roads
        ]
        self.step = cache(self._nearest_link)

    def complete(self, anchored: Sequence[Route]) -> list[Route]:
        """Return every road of each route, or nothing for one that is invalid."""
        adjacent = {(a, b) for a, ahead in enumerate(self._next_roads) for b in ahead if a != b}
        routes = list(anchored)
        gapped = [n for n, route in enumerate(routes) if not adjacent.issuperset(pairwise(route))]
        wanted = defaultdict(set)
        for number in gapped:
            for start, end in pairwise(routes[number]):
                wanted[start].add(end)
        ways = {start: self._shortest_ways(start, ends) for start, ends in wanted.items()}
        for number in gapped:
            legs = [ways[start].get(end) for start, end in pairwise(routes[number])]
            roads = [road for leg in legs for road in leg or ()]
            routes[number] = () if None in legs else (routes[number][0], *roads)
        return [route if len(route) > 1 else () for route in routes]

    def _shortest_ways(self, start: int, ends: set[int]) -> dict[int, list[int]]:
        """Return the roads after `start` on the way to each end that can be reached."""
        before, frontier, missing = {start: start}, [_reached(start, 0.0)], ends - {start}
        while frontier and missing:
            cost = heapq.heappop(frontier)
            road = cost.road
            for onward in self._next_roads[road]:
                # A road costs the same from every side, so its first finder is the best.
                if onward not in before:
                    before[onward] = road
                    missing.discard(onward)
                    heapq.heappush(frontier, _reached(onward, cost + self._costs[onward]))
        ways = {}
        for end in ends - missing:
            way, road = [], end
            while road != start:
                way.append(road)
                road = before[road]
            ways[end] = way[::-1]
        return ways

    def first_lanes(self, roads: Route) -> list[int]:
        lanes = self._network.roads[roads[0]].lanes
        return [lane for lane in lanes if (lane, roads[1]) in self._links]

    def paths(self, routes: Sequence[Route]) -> LanePaths:
        """Follow all the routes at once, a road at a time."""
        first_lanes = cache(self.first_lanes)
        options = [first_lanes(route[:2]) if route else [] for route in routes]
        choices = np.fromiter(map(len, options), int)
        taken = [route for route, lanes in zip(routes, options) for _ in lanes]
        lengths = np.fromiter(map(len, taken), int)
        ends = lengths.cumsum()
        roads = np.fromiter(chain(*taken, [NO_ROAD]), np.int32)
        lanes, links = np.full((2, len(roads) - 1), ARRIVED, np.int32)
        keys, next_links, next_lanes = self._steps
        going, place = np.arange(len(taken)), ends - lengths
        lanes[place] = np.fromiter(chain.from_iterable(options), int)
        while len(going):
            left = ends[going] - place
            going, place, left = going[left > 1], place[left > 1], left[left > 1]
            after = np.where(left > 2, roads[place + 2], NO_ROAD)
            step = keys.searchsorted(self._key(lanes[place].astype(int), roads[place + 1], after))
            links[place], lanes[place + 1] = next_links[step], next_lanes[step]
            is_stuck = links[place] == STRANDED
            lengths[going[is_stuck]] -= ends[going[is_stuck]] - place[is_stuck] - 1
            going, place = going[~is_stuck], place[~is_stuck] + 1
        return LanePaths(choices, lengths, lanes[lanes >= 0], links[lanes >= 0])

    def can_strand(self, routes: Sequence[Route]) -> Any:
        """For each route, whether some first lane leads to a lane from which it cannot go on."""
        found = np.zeros(len(routes), np.bool_)
        if STRANDED in self._steps[1]:
            choices, lengths, _, links = self.paths(routes)
            is_stuck = links[lengths.cumsum() - 1] == STRANDED
            found[np.arange(len(routes)).repeat(choices)[is_stuck]] = True
        return found

    def _key(self, lane: Any, onward: Any, after: Any) -> Any:
        roads = len(self._network.roads) + 1
        return (lane * roads + onward) * roads + after

    @cached_property
    def _steps(self) -> Any:
        """The key of each step that a route can ask for, in order, with its link and its lane."""
        steps = sorted(
            (self._key(lane, onward, after), *(self.step(lane, onward, after) or (STRANDED,) * 2))
            for lane, onward in self._links
            for after in (NO_ROAD, *self._next_roads[onward])
        )
        return np.array(steps, int).reshape(-1, 3).T.copy()

    def _nearest_link(self, lane: int, onward: int, after: int = NO_ROAD) -> tuple[int, int] | None:
        """Return the link to take to the next road, and the lane where it ends."""
        network = self._network
        index = lane - network.roads[network.lanes[lane].road].lanes.start
        alongside = network.roads[onward].lanes.start + index
        steps = [(n, network.lane_links[n].end) for n in self._links.get((lane, onward), ())]
        usable = [step for step in steps if after == NO_ROAD or (step[1], after) in self._links]
        return min(usable, key=lambda step: abs(step[1] - alongside), default=None)
