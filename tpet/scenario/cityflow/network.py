"""A road network with its references resolved and its geometry worked out."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tpet.errors import InputError
from tpet.scenario import geometry
from tpet.scenario.cityflow.schema import (
    IntersectionEntry,
    Point,
    RoadEntry,
    RoadLinkEntry,
    Roadnet,
)
from tpet.scenario.geometry import Line, Vector

MAX_ROADS = 200_000
MAX_JUNCTION_LINKS = 2_000  # the engine compares every pair for crossings
MAX_JUNCTION_POINTS = 50_000
TURNS = {"go_straight": "straight", "turn_left": "left", "turn_right": "right"}


class Road(NamedTuple):
    id: str
    lanes: range
    start: int  # junctions
    end: int
    heading: Vector  # at its end


class RoadLane(NamedTuple):
    id: str
    road: int
    speed: float
    length: float
    shape: Line


class LaneLink(NamedTuple):
    start: int  # lanes
    end: int
    junction: int
    road_link: int  # its place in the junction
    length: float
    shape: Line


class RoadLink(NamedTuple):
    turn: str
    start: int  # roads
    end: int
    lane_links: range

    def yields_to(self, other: "RoadLink") -> bool:
        """A left turn crosses straight traffic from other roads. A right turn only merges."""
        if self.turn == "left":
            return other.turn == "straight" and other.start != self.start
        return self.turn == "right" and other.turn != "right" and other.end == self.end


class LightPhase(NamedTuple):
    seconds: float
    links: frozenset[int]


class Junction(NamedTuple):
    id: str
    point: Vector
    virtual: bool
    road_links: list[RoadLink]
    phases: list[LightPhase]
    exits: list[int]  # the roads out of it that a route may take, in the order they are tried


@dataclass
class Network:
    roads: list[Road] = field(default_factory=list)
    lanes: list[RoadLane] = field(default_factory=list)
    lane_links: list[LaneLink] = field(default_factory=list)
    junctions: list[Junction] = field(default_factory=list)

    def signals(self) -> list[int]:
        """Return the junctions whose lights change."""
        return [n for n, j in enumerate(self.junctions) if len(j.phases) > 1 and j.road_links]


def build_network(roadnet: Roadnet, origin: object) -> Network:
    return _Builder(roadnet, origin).network


def _line(points: list[Point]) -> Line:
    return [(point["x"], point["y"]) for point in points]


class _Builder:
    def __init__(self, roadnet: Roadnet, origin: object) -> None:
        self.network, self._origin = Network(), origin
        self._entries = roadnet["intersections"]
        if len(roadnet["roads"]) > MAX_ROADS:
            raise self._error("roads", f"there are more than the limit of {MAX_ROADS:,}")
        self._junctions = self._numbered("intersections", [e["id"] for e in self._entries])
        self._roads = self._numbered("roads", [road["id"] for road in roadnet["roads"]])
        self._full_lanes: list[Line] = []
        for number, road in enumerate(roadnet["roads"]):
            self._add_road(road, f"roads[{number}] ({road['id']!r})")
        for number, entry in enumerate(self._entries):
            self._add_junction(entry, f"intersections[{number}] ({entry['id']!r})")

    def _error(self, place: str, cause: str) -> InputError:
        return InputError(f"{self._origin}: {place}: {cause}.")

    def _numbered(self, place: str, ids: list[str]) -> dict[str, int]:
        numbers: dict[str, int] = {}
        for number, name in enumerate(ids):
            if numbers.setdefault(name, number) != number:
                raise self._error(f"{place}[{number}]", f"the id {name!r} is used twice")
        return numbers

    def _find(self, known: dict[str, int], name: str, kind: str, place: str) -> int:
        if name not in known:
            raise self._error(place, f"unknown {kind} {name!r}")
        return known[name]

    def _add_road(self, road: RoadEntry, place: str) -> None:
        start = self._find(self._junctions, road["startIntersection"], "intersection", place)
        end = self._find(self._junctions, road["endIntersection"], "intersection", place)
        lanes, points, inside = self.network.lanes, _line(road["points"]), 0.0
        first = len(lanes)
        # Converted maps repeat points, and a leg of no length has no direction.
        centre = [p for p, before in zip(points, [None, *points]) if p != before]
        try:
            heading = geometry.direction(centre[-2], centre[-1])
            widths = self._entries[start]["width"], self._entries[end]["width"]
            short = geometry.shortened(centre, *widths)
            for index, lane in enumerate(road["lanes"]):
                offset = (inside + (inside + lane["width"])) / 2
                inside += lane["width"]
                shape = geometry.shifted_right(short, offset)
                name, length = f"{road['id']}_{index}", geometry.line_length(shape)
                lanes.append(
                    RoadLane(name, len(self.network.roads), lane["maxSpeed"], length, shape)
                )
                self._full_lanes.append(geometry.shifted_right(centre, offset))
        except (ZeroDivisionError, IndexError):
            cause = "its points give it no length outside its junctions, or double back exactly"
            raise self._error(place, cause) from None
        self.network.roads.append(Road(road["id"], range(first, len(lanes)), start, end, heading))

    def _add_junction(self, entry: IntersectionEntry, place: str) -> None:
        shapes = [lane for link in entry["roadLinks"] for lane in link["laneLinks"]]
        if len(shapes) > MAX_JUNCTION_LINKS:
            raise self._error(place, f"it has over the limit of {MAX_JUNCTION_LINKS:,} lane links")
        points = sum(len(each.get("points", ())) or geometry.CURVE_LEGS + 1 for each in shapes)
        if points > MAX_JUNCTION_POINTS:
            raise self._error(
                place, f"its lane links have over the limit of {MAX_JUNCTION_POINTS:,} points"
            )
        links = [
            self._road_link(link, number, entry["width"], f"{place}.roadLinks[{number}]")
            for number, link in enumerate(entry["roadLinks"])
        ]
        phases = []
        for number, phase in enumerate(entry["trafficLight"]["lightphases"]):
            green = frozenset(phase["availableRoadLinks"])
            if green and max(green) >= len(links):
                cause = f"road link {max(green)} does not exist; there are {len(links)}"
                raise self._error(f"{place}.trafficLight.lightphases[{number}]", cause)
            phases.append(LightPhase(phase["time"], green))
        if links and not phases:
            raise self._error(place, "it has road links but no light phase")
        if len(phases) > 1 and sum(phase.seconds for phase in phases) < 1:
            raise self._error(place, "its light phases last under a second in all")
        point = entry["point"]["x"], entry["point"]["y"]
        self.network.junctions.append(
            Junction(entry["id"], point, entry["virtual"], links, phases, self._exits(entry, links))
        )

    def _exits(self, entry: IntersectionEntry, links: list[RoadLink]) -> list[int]:
        """CityFlow finds its routes along each junction's list of roads."""
        ends = {link.end for link in links}
        listed = [self._roads.get(name, -1) for name in entry.get("roads", ())] or sorted(ends)
        return [road for road in dict.fromkeys(listed) if road in ends]

    def _road_link(self, link: RoadLinkEntry, number: int, width: float, place: str) -> RoadLink:
        network, junction = self.network, len(self.network.junctions)
        start = self._find(self._roads, link["startRoad"], "road", place)
        end = self._find(self._roads, link["endRoad"], "road", place)
        if network.roads[start].end != junction or network.roads[end].start != junction:
            cause = f"{link['startRoad']!r} must end here and {link['endRoad']!r} must start here"
            raise self._error(place, cause)
        first = len(network.lane_links)
        for index, entry in enumerate(link["laneLinks"]):
            here = f"{place}.laneLinks[{index}]"
            a = self._lane(start, entry["startLaneIndex"], f"{here}.startLaneIndex")
            b = self._lane(end, entry["endLaneIndex"], f"{here}.endLaneIndex")
            shape = _line(entry.get("points", [])) or self._curve(a, b, width, here)
            length = geometry.line_length(shape)
            network.lane_links.append(LaneLink(a, b, junction, number, length, shape))
        return RoadLink(TURNS[link["type"]], start, end, range(first, len(network.lane_links)))

    def _curve(self, start: int, end: int, width: float, place: str) -> Line:
        try:
            return geometry.default_curve(self._full_lanes[start], self._full_lanes[end], width)
        except ZeroDivisionError:
            raise self._error(place, "it has no points, and its lanes give it no shape") from None

    def _lane(self, road: int, index: int, place: str) -> int:
        name, lanes = self.network.roads[road].id, self.network.roads[road].lanes
        if index >= len(lanes):
            raise self._error(place, f"lane {index} does not exist; {name!r} has {len(lanes)}")
        return lanes[index]
