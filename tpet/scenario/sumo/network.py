"""The lanes of a SUMO network, how they feed each other, and what each signal letter governs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import permutations
from statistics import fmean
from typing import NamedTuple
from xml.etree.ElementTree import Element

from tpet.control.layout import Lane, Link, gives_way, has_priority
from tpet.scenario.geometry import Line, Vector
from tpet.scenario.streets import SignalMovement, Streets, direction_of
from tpet.scenario.sumo.documents import shape_of
from tpet.scenario.sumo.requests import JunctionRequest, read_requests

TURNS = {"s": "straight", "r": "right", "R": "right", "T": "right"}  # the others cross to the left
U_TURNS = ("t", "T")


class Connection(NamedTuple):
    """A way through a signal. On a crossing, `lane` stands for the people who wait for it."""

    roads: tuple[str, str]
    lane: int
    turn: str
    via: str  # its first lane inside the junction, if it has one
    end: int  # the lane that it leads to
    turns_back: bool = False


class SumoNetwork:
    """Lanes inside junctions are kept: the queue for a very short approach stands on them."""

    def __init__(self, net: Element) -> None:
        self.lanes: list[Lane] = []
        self.shapes: list[Line] = []
        self.crossings: dict[str, int] = {}  # the lane of each crossing's edge
        self.upstream: dict[int, list[tuple[int, float]]] = defaultdict(list)
        self._roads: dict[str, dict[str, int]] = defaultdict(dict)
        self._governed: dict[str, dict[int, list[Connection]]] = {}
        self._ends: dict[str, str] = {}
        self._requests: dict[tuple[str, int], set[JunctionRequest]] = defaultdict(set)
        for edge in net.iterfind("edge"):
            self._add_edge(edge)
        self._numbers = {lane.id: number for number, lane in enumerate(self.lanes)}
        for connection, request in zip(net.iterfind("connection"), read_requests(net)):
            self._connect(connection.attrib, request)

    def _add_edge(self, edge: Element) -> None:
        name, function = edge.attrib["id"], edge.get("function")
        self._ends[name] = edge.get("to", "")
        for index, lane in enumerate(edge.iterfind("lane")):
            if function == "crossing":
                self.crossings[name] = len(self.lanes)
            elif function == "walkingarea" or lane.get("allow") == "pedestrian":
                continue
            given = lane.attrib
            self._roads[name][str(index)] = len(self.lanes)
            self.lanes.append(Lane(given["id"], float(given["length"]), float(given["speed"])))
            self.shapes.append(shape_of(lane))

    def _connect(self, given: dict[str, str], request: JunctionRequest | None) -> None:
        roads = given["from"], given["to"]
        start = self._roads[roads[0]].get(given["fromLane"])
        end = self._roads[roads[1]].get(given["toLane"])
        if crossing := next((road for road in roads if road in self.crossings), None):
            lane = self.crossings[crossing]
            connection = Connection((crossing, ""), lane, "crossing", via="", end=lane)
        elif start is None or end is None:
            return
        else:
            turn, via = TURNS.get(given["dir"], "left"), given.get("via", "")
            connection = Connection(roads, start, turn, via, end, given["dir"] in U_TURNS)
            if "tl" not in given and not connection.turns_back:
                self.upstream[self._numbers.get(connection.via, end)].append((start, 0.0))
        if "tl" in given:
            letters = self._governed.setdefault(given["tl"], {})
            for key in given.keys() & {"linkIndex", "linkIndex2"}:
                letters.setdefault(int(given[key]), []).append(connection)
                if request:
                    self._requests[given["tl"], int(given[key])].add(request)

    def governs(self, signal: str) -> bool:
        return signal in self._governed

    def foes(self, signal: str, letters: int) -> frozenset[tuple[int, int]]:
        """Return the pairs of a signal's letters whose paths cross or merge, both ways round."""
        requests = [self._requests.get((signal, letter), set()) for letter in range(letters)]
        return frozenset(
            (a, b)
            for a, b in permutations(range(letters), 2)
            if any(one.conflicts_with(other) for one in requests[a] for other in requests[b])
        )

    def links(self, signal: str, states: Sequence[str]) -> tuple[Link, ...]:
        """Return a link for each letter. Letters that join the same roads and always show the
        same light are one movement, and share its lanes.
        """
        columns = list(zip(*states))
        governed = [self._governed[signal].get(letter, []) for letter in range(len(columns))]
        movements = [
            (frozenset(each.roads for each in connections), column)
            for connections, column in zip(governed, columns)
        ]
        joined: dict[object, list[Connection]] = defaultdict(list)
        letters = Counter(movements)
        for movement, connections in zip(movements, governed):
            joined[movement] += connections
        links = [self._link(joined[movement], 1 / letters[movement]) for movement in movements]
        for letter, foe in sorted(self.foes(signal, len(columns))):
            if any(gives_way(state[letter]) and has_priority(state[foe]) for state in states):
                links[letter] = links[letter]._replace(yields_to=(*links[letter].yields_to, foe))
        return tuple(links)

    def _link(self, connections: list[Connection], share: float) -> Link:
        if not connections:
            return Link((), (), "straight", False, share)
        lanes = sorted({each.lane for each in connections})
        exits = {lane for each in connections for lane in self._roads[each.roads[1]].values()}
        # A letter that also governs vehicles needs their yellow.
        turns = {each.turn for each in connections}
        turn = next(t for t in ("straight", "left", "right", "crossing") if t in turns)
        (x, y), (end_x, end_y) = self.shapes[lanes[0]][-2:]
        east_west = abs(end_x - x) >= abs(end_y - y)
        inside = sorted({self._numbers[c.via] for c in connections if c.via in self._numbers})
        return Link(tuple(lanes), tuple(sorted(exits)), turn, east_west, share, tuple(inside))

    def streets(self, signals: Mapping[str, Collection[int]]) -> Streets:
        """`signals` has the letters that serve each one's main street."""
        ways: dict[tuple[str, str, str], list[tuple[int, Connection]]] = defaultdict(list)
        for signal in signals:
            for letter, connections in sorted(self._governed[signal].items()):
                for each in connections:
                    is_inside_junction = not self._ends[each.roads[0]]
                    if each.turn == "crossing" or not is_inside_junction:
                        ways[signal, *each.roads].append((letter, each))
        first_lanes = {road: min(lanes.values()) for road, lanes in self._roads.items() if lanes}
        movements = [
            SignalMovement(
                *key,
                turn="u-turn" if found[0][1].turns_back else found[0][1].turn,
                direction=direction_of(self.shapes[first_lanes[key[1]]]),
                links=tuple(sorted({letter for letter, _ in found})),
                lanes=tuple(sorted({each.lane for _, each in found})),
                exit_lane=found[0][1].end,
                main_street=any(n in signals[key[0]] and c.turn == "straight" for n, c in found),
            )
            for key, found in ways.items()
        ]
        lengths = {road: self.lanes[lane].length for road, lane in first_lanes.items()}
        return Streets(dict.fromkeys(self._ends, 0.0) | lengths, movements)

    def place(self, signal: str) -> Vector:
        """Return the middle of a signal's stop lines."""
        ends = [self.shapes[c.lane][-1] for cs in self._governed[signal].values() for c in cs]
        return fmean(x for x, _ in ends), fmean(y for _, y in ends)

    def approached_junctions(self) -> dict[int, str]:
        """Return the junction at the end of each lane on which vehicles meet a signal."""
        return {
            each.lane: self._ends[each.roads[0]]
            for letters in self._governed.values()
            for connections in letters.values()
            for each in connections
            if self._ends[each.roads[0]]
        }
