"""A network as the engine's segments and crossings."""

import math
from itertools import groupby
from typing import Any

import numpy as np

from tpet.control.records import NONE
from tpet.scenario.cityflow.network import Network
from tpet.sim.builtin.crossings import Hit, find_hits
from tpet.sim.builtin.state import LAST_BIT, NOBODY, Crossing, Segment
from tpet.sim.jit import as_array, zeros

RANKS = {"straight": 3, "left": 2, "right": 1}


class Roads:
    """Lanes keep their numbers. Links follow, grouped by start lane so that siblings adjoin."""

    def __init__(self, network: Network) -> None:
        self.network = network
        links, lanes = network.lane_links, len(network.lanes)
        self.link_order = sorted(range(len(links)), key=lambda number: links[number].start)
        self.link_segments = lanes + np.argsort(self.link_order)
        self.segments = zeros(Segment, lanes + len(links))
        self.segments["first"] = self.segments["last"] = NOBODY
        self.segments["junction"], self.segments["contested"] = NONE, -1 << LAST_BIT
        self._add_lanes(self.segments[:lanes])
        self.green = self._add_links(self.segments[lanes:])
        self.crossings = self._add_crossings()

    def _add_lanes(self, segments: Any) -> None:
        network = self.network
        ends = [network.roads[lane.road].end for lane in network.lanes]
        segments["length"] = [lane.length for lane in network.lanes]
        segments["speed_limit"] = [lane.speed for lane in network.lanes]
        segments["junction"] = [NONE if network.junctions[end].virtual else end for end in ends]
        segments["first_sibling"] = np.arange(len(segments))
        segments["end_sibling"] = segments["first_sibling"] + 1

    def _add_links(self, segments: Any) -> Any:
        """Fill in the links, and return whether each light is green before any signal runs."""
        network, first_light = self.network, {}
        green: list[bool] = []
        # The signals' lights come first, in the guard's order.
        for number in dict.fromkeys([*network.signals(), *range(len(network.junctions))]):
            junction, first_light[number] = network.junctions[number], len(green)
            green += [n in junction.phases[0].links for n in range(len(junction.road_links))]
        links = [network.lane_links[number] for number in self.link_order]
        turns = [network.junctions[k.junction].road_links[k.road_link].turn for k in links]
        starts = np.array([link.start for link in links])
        segments["is_link"], segments["speed_limit"] = True, math.inf
        segments["length"] = [link.length for link in links]
        segments["light"] = [first_light[link.junction] + link.road_link for link in links]
        segments["start_lane"], segments["end_lane"] = starts, [link.end for link in links]
        segments["first_sibling"] = len(network.lanes) + np.searchsorted(starts, starts, "left")
        segments["end_sibling"] = len(network.lanes) + np.searchsorted(starts, starts, "right")
        segments["rank"] = [RANKS[turn] for turn in turns]
        segments["is_turn"] = [turn != "straight" for turn in turns]
        return as_array(bool, green or [False])  # a lane's `light` is looked up too, and ignored

    def _add_crossings(self) -> Any:
        found, first = [zeros(Hit, 0)], 0
        for _, links in groupby(self.network.lane_links, lambda link: link.junction):
            shapes = [link.shape for link in links]
            hits = find_hits(shapes)
            hits["link"] += first
            hits["later_link"] += first
            found.append(hits)
            first += len(shapes)
        hits = np.concatenate(found)
        pairs = self.link_segments[np.column_stack([hits["link"], hits["later_link"]])]
        distances = np.column_stack([hits["distance"], hits["later_distance"]])
        order = np.lexsort((distances.ravel(), pairs.ravel()))
        crossings = zeros(Crossing, len(order))
        crossings["distance"] = distances.ravel()[order]
        crossings["foe_distance"] = distances[:, ::-1].ravel()[order]
        crossings["foe_link"] = pairs[:, ::-1].ravel()[order]
        owners, numbers = pairs.ravel()[order], np.arange(len(self.segments))
        self.segments["first_crossing"] = np.searchsorted(owners, numbers, "left")
        self.segments["end_crossing"] = np.searchsorted(owners, numbers, "right")
        np.maximum.at(self.segments["last_crossing"], owners, crossings["distance"])
        # Each hit gave two crossings, one after the other.
        twins = np.argsort(order)[order ^ 1]
        places = twins - self.segments["first_crossing"][crossings["foe_link"]]
        crossings["foe_bit"] = np.where(places < LAST_BIT, 1 << places, 0)
        return crossings
