"""A SUMO network's roads and turns, and `netconvert`, which builds one."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

from tpet.errors import InputError
from tpet.scenario.geometry import Vector
from tpet.scenario.sumo.documents import read_xml, shape_of
from tpet.scenario.sumo.tools import run_tool, write_files

# Degrees anticlockwise: of each direction of travel from the east, and of each turn from ahead.
HEADINGS = {"NB": 90, "SB": -90, "EB": 0, "WB": 180, "NE": 45, "NW": 135, "SE": -45, "SW": -135}
TURN_ANGLES = {"U": 180, "L2": 135, "L": 90, "T": 0, "R": -90, "R2": -135}
MOVEMENT_NAMES = [direction + turn for direction in HEADINGS for turn in TURN_ANGLES]


def heading(start: Vector, end: Vector) -> float:
    return math.degrees(math.atan2(end[1] - start[1], end[0] - start[0]))


def angle_between(before: float, after: float) -> float:
    """Return the degrees of a turn, which are positive to the left."""
    return (after - before + 180) % 360 - 180


def add(parent: Element, tag: str, attributes: Mapping[str, object]) -> Element:
    texts = {
        name: f"{value:.2f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)
        for name, value in attributes.items()
    }
    return SubElement(parent, tag, texts)


def netconvert(inputs: Mapping[str, bytes], *options: str) -> Element:
    """Return the network that it builds. Each input is keyed by the option that takes it."""
    with tempfile.TemporaryDirectory(prefix="tpet-import-") as temporary:
        folder = Path(temporary)
        write_files(inputs, folder)
        run_tool(
            "netconvert",
            *(f"--{option}={option}" for option in inputs),
            *options,
            "--xml-validation=never",  # a schema that is not installed would be fetched
            "--xml-validation.net=never",
            "--output.street-names",
            "--output-file=built.xml",
            folder=folder,
        )
        net = read_xml(folder / "built.xml")
    net.attrib = {key: value for key, value in net.items() if not key.startswith("{")}
    return net


class MapRoad(NamedTuple):
    start: str  # junctions
    end: str
    length: float
    speed: float
    street: str
    first_heading: float
    last_heading: float
    stop_line: Vector


class NamedMovement(NamedTuple):
    signal: str  # or a junction without one
    name: str  # such as NBL
    roads: tuple[str, ...]  # from the approach to the exit


class RoadMap:
    """The part of a network that cars may use."""

    def __init__(self, net: Element) -> None:
        self.roads: dict[str, MapRoad] = {}
        # For each road and each that it leads to, the lanes that do so.
        self.turns: dict[str, dict[str, set[str]]] = defaultdict(dict)
        self.signal_at: dict[str, str] = {}  # by junction
        self.turning_back: set[tuple[str, str]] = set()
        self.without_trucks: set[str] = set()
        try:
            self._read(net)
        except (KeyError, ValueError, IndexError) as error:
            raise InputError(f"not a network that netconvert built: {error!r}.") from None

    def _read(self, net: Element) -> None:
        usable = set()
        for edge in net.iterfind("edge"):
            lanes = list(filter(_takes, edge.iterfind("lane")))
            if lanes and edge.get("function", "normal") == "normal":
                self.roads[edge.attrib["id"]] = _road(edge, lanes[0])
                if not all(_takes(lane, "truck") for lane in lanes):
                    self.without_trucks.add(edge.attrib["id"])
                usable |= {(edge.attrib["id"], lane.attrib["index"]) for lane in lanes}
        for way in (each.attrib for each in net.iterfind("connection")):
            start, end = way["from"], way["to"]
            if usable >= {(start, way["fromLane"]), (end, way["toLane"])} and _takes(way):
                if not _takes(way, "truck"):
                    self.without_trucks.add(start)
                self.turns[start].setdefault(end, set()).add(way["fromLane"])
                if way["dir"] in "tT":
                    self.turning_back.add((start, end))
                if "tl" in way:
                    self.signal_at[self.roads[start].end] = way["tl"]

    def angle(self, start: str, end: str) -> float:
        return angle_between(self.roads[start].last_heading, self.roads[end].first_heading)

    def straight_on(self, road: str) -> str | None:
        """Return the only way on from a road, or else the one that lies ahead."""
        ways = [end for end in self.turns[road] if (road, end) not in self.turning_back]
        ahead = [end for end in ways if len(ways) == 1 or abs(self.angle(road, end)) < 45]
        return min(ahead, key=lambda end: abs(self.angle(road, end)), default=None)


def _takes(lane: Element | Mapping[str, str], kind: str = "passenger") -> bool:
    allowed, barred = lane.get("allow", "all").split(), lane.get("disallow", "").split()
    return bool({"all", kind} & {*allowed}) and not {"all", kind} & {*barred}


def _road(edge: Element, lane: Element) -> MapRoad:
    shape = shape_of(lane)
    return MapRoad(
        start=edge.attrib["from"],
        end=edge.attrib["to"],
        length=float(lane.attrib["length"]),
        speed=max(0.1, float(lane.attrib["speed"])),
        street=edge.get("name", ""),
        first_heading=heading(shape[0], shape[1]),
        last_heading=heading(shape[-2], shape[-1]),
        stop_line=shape[-1],
    )
