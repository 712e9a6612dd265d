"""Describe a UTDF map for `netconvert`. A link is cut into several roads where its lanes change."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from tpet.scenario.geometry import Line, distance, line_length, point_and_way
from tpet.scenario.importing.remarks import ImportNotes
from tpet.scenario.importing.roads import add
from tpet.scenario.importing.synchro.junctions import (
    EXTERNAL,
    ROUNDABOUT,
    SIGNAL,
    UtdfLink,
    UtdfMap,
    UtdfTurn,
)
from tpet.scenario.sumo.documents import xml_bytes

SHORTEST_ROAD = 15.0
SHORTEST_STUB = 100.0  # a link at the edge of the map, which must hold a queue
MERGING_LENGTH = 100.0  # of a lane that only takes a wide turn's traffic, and then ends
CORNER = 6.0
FREE, STOP = 0, 1  # values of `SignControl`
CURVE_POINTS = 13


class _Piece(NamedTuple):
    id: str
    lanes: list[int]  # numbered as at the stop line, from the left

    def place(self, lane: int) -> int:
        """Return SUMO's number, from the kerb, for a lane or the nearest to it."""
        return self.lanes[::-1].index(min(self.lanes, key=lambda each: abs(each - lane)))


class PlainNetwork:
    def __init__(self, streets: UtdfMap, controllers: Mapping[int, int], notes: ImportNotes):
        """`controllers` has the signal that runs each node, where that is another's."""
        self._map, self._notes = streets, notes
        self._nodes, self._edges, self._ways = map(Element, ("nodes", "edges", "connections"))
        self._places = {number: node.place for number, node in streets.nodes.items()}
        self._into: dict[int, list[UtdfLink]] = defaultdict(list)
        self._neighbours: dict[int, set[int]] = defaultdict(set)
        self._fed = Counter[tuple[int, int]]()  # the lanes of the widest turn into each link
        for link in streets.links.values():
            self._into[link.end].append(link)
            self._neighbours[link.start].add(link.end)
            self._neighbours[link.end].add(link.start)
        for turn in streets.turns():
            self._fed |= {(turn.node, turn.end): len(turn.lanes)}
        self._stubs = set(filter(self._lengthen_stub, self._neighbours))
        for node in sorted(self._neighbours):
            self._add_node(node, controllers.get(node, node))
        self._pieces = {ends: self._add_link(link) for ends, link in streets.links.items()}
        for link in streets.links.values():
            self._connect(link)

    def inputs(self) -> dict[str, bytes]:
        roots = {"node": self._nodes, "edge": self._edges, "connection": self._ways}
        return {f"{kind}-files": xml_bytes(root) for kind, root in roots.items()}

    def roads_of(self, turn: UtdfTurn) -> tuple[str, str]:
        return self._pieces[turn.start, turn.node][-1].id, self._pieces[turn.node, turn.end][0].id

    def lane_of(self, turn: UtdfTurn, lane: int, back: int) -> str | None:
        """Return the id of a lane, so many roads back from its stop line, if it begins so soon."""
        pieces = self._pieces[turn.start, turn.node][::-1][back : back + 1]
        return next((f"{p.id}_{p.place(lane)}" for p in pieces if lane in p.lanes), None)

    def _lengthen_stub(self, node: int) -> bool:
        (other, *more), kinds = self._neighbours[node], self._map.nodes
        if more or kinds[node].kind != EXTERNAL or kinds[other].kind == EXTERNAL:
            return False
        (x, y), (end_x, end_y) = self._places[other], self._places[node]
        if (stretch := SHORTEST_STUB / distance((x, y), (end_x, end_y))) > 1:
            self._places[node] = x + (end_x - x) * stretch, y + (end_y - y) * stretch
            self._notes.assumed.add(
                f"Links at the map's edge are at least {SHORTEST_STUB:g} m long"
            )
        return stretch > 1

    def _add_node(self, node: int, signal: int) -> None:
        kind, (x, y) = self._map.nodes[node].kind, self._places[node]
        signs = [_sign(link) for link in self._into[node] if link.turns]
        given: dict[str, object] = {"type": "priority_stop" if STOP in signs else "priority"}
        if kind == SIGNAL:
            given = {"type": "traffic_light", "tl": signal, "tlType": "actuated"}
        elif kind == ROUNDABOUT:
            self._notes.assumed.add("Roundabouts are plain junctions with priority", str(node))
        elif set(signs) == {STOP}:
            given = {"type": "allway_stop"}
        add(self._nodes, "node", {"id": node, "x": x, "y": y, "radius": CORNER} | given)

    def _setback(self, node: int) -> float:
        """Guess how far a junction reaches from its centre."""
        widest = max((link.lanes * link.width for link in self._into[node]), default=0.0)
        return widest + CORNER if len(self._neighbours[node]) > 2 else 0.0

    def _shape(self, link: UtdfLink) -> Line:
        """The link and its reverse each have one control point of a Bézier curve."""
        start, end = self._places[link.start], self._places[link.end]
        both = link, self._map.links.get((link.end, link.start), link)
        controls = [each.curve_point for each in both if each.curve_point]
        if not controls or self._stubs & {link.start, link.end}:
            return [start, end]
        controls.sort(key=lambda point: distance(start, point) - distance(point, end))
        t = np.linspace(0, 1, CURVE_POINTS)[:, None]
        weights = (1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3
        points = start, controls[0], controls[-1], end
        return [(x, y) for x, y in np.sum([w * p for w, p in zip(weights, points)], 0).tolist()]

    def _cuts(self, link: UtdfLink, length: float) -> dict[float, list[int]]:
        """Return the metres along a link at which its lanes change, and those from there on."""
        first, stop_line = self._setback(link.start), length - self._setback(link.end)
        starts, cut = dict.fromkeys(range(link.lanes), 0.0), stop_line
        for lane in sorted(link.bays, key=link.bays.__getitem__, reverse=True):
            begins = stop_line - max(link.bays[lane], SHORTEST_ROAD)
            if begins > first + SHORTEST_ROAD:
                # Bays of nearly one length begin together.
                starts[lane] = cut = cut if 0 <= begins - cut < SHORTEST_ROAD else begins
        cuts = {at: [n for n in starts if starts[n] <= at] for at in sorted({*starts.values()})}
        room = min([stop_line, *list(cuts)[1:]]) - first
        if (lacking := self._fed[link.start, link.end] - len(cuts[0])) > 0:
            if room > 3 * SHORTEST_ROAD:
                cuts[first + min(MERGING_LENGTH, room * 2 / 3)] = cuts[0]
                cuts[0] = [*cuts[0], *range(link.lanes, link.lanes + lacking)]
            else:
                cuts = {at: n for at, n in cuts.items() if len(n) >= len(cuts[0]) + lacking}
                cuts = {0: cuts.pop(min(cuts)), **cuts} if cuts else {0: list(starts)}
        return dict(sorted(cuts.items()))

    def _add_link(self, link: UtdfLink) -> list[_Piece]:
        shape, name = self._shape(link), f"{link.start}to{link.end}"
        drawn = length = line_length(shape)
        ends = {self._map.nodes[node].kind for node in (link.start, link.end)}
        if link.distance and abs(link.distance / drawn - 1) > 0.05 and EXTERNAL not in ends:
            length = link.distance  # its user overrode the length on the map
        cuts = self._cuts(link, length)
        marks, pieces = [*cuts, length], list[_Piece]()
        nodes = [link.start, *(f"{name}.{n}" for n in range(1, len(cuts))), link.end]
        along = [line_length(shape[: n + 1]) * length / drawn for n in range(len(shape))]
        limits = self._setback(link.start), length - self._setback(link.end)
        for number, (begin, end) in enumerate(pairwise(marks)):
            first, last = (point_and_way(shape, at * drawn / length)[0] for at in (begin, end))
            points = first, *(p for p, at in zip(shape, along) if begin + 1 < at < end - 1), last
            if number:
                place = {"x": first[0], "y": first[1], "radius": 0, "keepClear": "false"}
                add(self._nodes, "node", {"id": nodes[number], "type": "priority"} | place)
            pieces.append(_Piece(name if end == length else f"{name}.{number}", cuts[begin]))
            given = {
                "id": pieces[-1].id,
                "from": nodes[number],
                "to": nodes[number + 1],
                "numLanes": len(cuts[begin]),
                "speed": link.speed,
                "width": link.width,
                "priority": 2 if _sign(link) == FREE else 1,
                "name": "".join(filter(str.isprintable, link.street)),
                "shape": " ".join(f"{x:.2f},{y:.2f}" for x, y in points),
            }
            if length != drawn:
                given["length"] = max(5.0, min(end, limits[1]) - max(begin, limits[0]))
            add(self._edges, "edge", given)
        return pieces

    def _connect(self, link: UtdfLink) -> None:
        """Where the file lists no turns for a node, `netconvert` guesses them."""
        pieces = self._pieces[link.start, link.end]
        for before, after in pairwise(pieces):
            for lane in after.lanes:
                self._add_way(before, after, before.place(lane), after.place(lane))
        for turn in link.turns:
            way_out = self._pieces[turn.node, turn.end][0]
            spare = len(way_out.lanes) - len(turn.lanes)
            first = max(0, spare) if turn.kind in "UL" else 0
            if turn.kind == "T":  # it keeps out of any lane that is only for the next left turn
                onward = self._map.links[turn.node, turn.end].turns
                ahead = [n for each in onward if each.kind == "T" for n in each.lanes]
                first = max(0, min(spare, way_out.place(max(ahead)))) if ahead else 0
            for step, lane in enumerate(reversed(turn.lanes)):
                end = min(first + step, len(way_out.lanes) - 1)
                self._add_way(pieces[-1], way_out, pieces[-1].place(lane), end)
        is_described = any(each.turns for each in self._into[link.end])
        if not link.turns and (is_described or self._map.nodes[link.end].kind == EXTERNAL):
            add(self._ways, "connection", {"from": pieces[-1].id})

    def _add_way(self, start: _Piece, end: _Piece, from_lane: int, to_lane: int) -> None:
        lanes = {"fromLane": from_lane, "toLane": to_lane}
        add(self._ways, "connection", {"from": start.id, "to": end.id} | lanes)


def _sign(link: UtdfLink) -> int:
    """The sign stands in the column of an approach's through movement, even if it has none."""
    columns = [link.turns[0].name[:2] + "T", *(t.name for t in link.turns)] if link.turns else []
    return max((link.turns[0].records.whole("signcontrol", c) for c in columns), default=FREE)
