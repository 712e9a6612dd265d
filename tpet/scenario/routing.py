"""From a route's anchors to its roads, and from a first lane to every lane and link on the way."""

import heapq
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from tpet.scenario.network import Network


class Path(NamedTuple):
    lanes: list[int]
    lane_links: list[int]  # between the lanes
    stranded: bool  # no link leads on from the last lane


class Router:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._next_roads: dict[int, list[int]] = defaultdict(list)
        self._links: dict[tuple[int, int], list[int]] = defaultdict(list)
        for number, link in enumerate(network.lane_links):
            road, onward = network.lanes[link.start].road, network.lanes[link.end].road
            self._links[link.start, onward].append(number)
            if onward not in self._next_roads[road]:
                self._next_roads[road].append(onward)
        self._costs = [
            sum(network.lanes[lane].length for lane in road.lanes) / len(road.lanes)
            for road in network.roads
        ]
        self._trees: dict[int, dict[int, int]] = {}
        self._choices: dict[tuple[int, int, int | None], int | None] = {}

    def roads(self, anchors: list[int]) -> tuple[int, ...]:
        """Return every road of a route, or nothing if the route is invalid."""
        roads = anchors[:1]
        for start, end in pairwise(anchors):
            if end in self._next_roads[start] and end != start:
                roads.append(end)
            elif end != start:
                before = self._shortest_paths(start)
                if end not in before:
                    return ()
                way = [end]
                while before[way[-1]] != start:
                    way.append(before[way[-1]])
                roads.extend(reversed(way))
        return tuple(roads) if len(roads) > 1 else ()

    def _shortest_paths(self, start: int) -> dict[int, int]:
        """Return the road before each road that can be reached from `start`."""
        if start not in self._trees:
            before, frontier = {start: start}, [(0.0, start)]
            while frontier:
                cost, road = heapq.heappop(frontier)
                for onward in self._next_roads[road]:
                    # A road costs the same from every side, so its first finder is the best.
                    if onward not in before:
                        before[onward] = road
                        heapq.heappush(frontier, (cost + self._costs[onward], onward))
            self._trees[start] = before
        return self._trees[start]

    def first_lanes(self, roads: tuple[int, ...]) -> list[int]:
        lanes = self._network.roads[roads[0]].lanes
        return [lane for lane in lanes if (lane, roads[1]) in self._links]

    def path(self, roads: tuple[int, ...], lane: int) -> Path:
        lanes, links = [lane], []
        for onward, after in zip(roads[1:], [*roads[2:], None]):
            key = lanes[-1], onward, after
            if key not in self._choices:
                self._choices[key] = self._nearest_link(*key)
            link = self._choices[key]
            if link is None:
                return Path(lanes, links, stranded=True)
            links.append(link)
            lanes.append(self._network.lane_links[link].end)
        return Path(lanes, links, stranded=False)

    def _nearest_link(self, lane: int, onward: int, after: int | None) -> int | None:
        network = self._network
        index = lane - network.roads[network.lanes[lane].road].lanes.start
        alongside = network.roads[onward].lanes.start + index
        usable = [
            link
            for link in self._links.get((lane, onward), ())
            if after is None or (network.lane_links[link].end, after) in self._links
        ]
        return min(usable, key=lambda n: abs(network.lane_links[n].end - alongside), default=None)
