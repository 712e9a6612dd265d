"""A UTDF file's nodes, links and turns, in metres, with the lanes that each turn may use."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tpet.errors import InputError
from tpet.scenario.geometry import Vector
from tpet.scenario.importing.remarks import ImportNotes
from tpet.scenario.importing.roads import (
    HEADINGS,
    MOVEMENT_NAMES,
    TURN_ANGLES,
    angle_between,
    heading,
)
from tpet.scenario.importing.synchro.records import NodeRecords, UtdfFile

SIGNAL, EXTERNAL, BEND, UNSIGNALISED, ROUNDABOUT = range(5)
WITH_LEFT, WITH_RIGHT = 1, 2  # the flags of `Shared`
USUAL_SPEED, USUAL_WIDTH = 13.4, 3.66
MOST_LANES = 16


@dataclass
class UtdfTurn:
    node: int
    name: str  # its column, such as NBL
    start: int  # the nodes before and after
    end: int
    records: NodeRecords
    lanes: list[int] = field(default_factory=list)  # of its approach, counted from the left
    host: "UtdfTurn | None" = None  # whose lane it uses, if it has none of its own

    @property
    def kind(self) -> str:
        """U, L, T or R."""
        return self.name[2]

    @property
    def label(self) -> str:
        return f"{self.node} {self.name}"

    def value(self, record: str, usual: float = 0.0) -> float:
        return self.records.amount(record, self.name, usual)


@dataclass
class UtdfLink:
    start: int
    end: int
    lanes: int
    speed: float = USUAL_SPEED
    width: float = USUAL_WIDTH
    street: str = ""
    distance: float = 0.0  # as the file states it
    curve_point: Vector | None = None
    turns: list[UtdfTurn] = field(default_factory=list)  # from left to right
    bays: dict[int, float] = field(default_factory=dict)  # the length of each lane that is one


class UtdfNode(NamedTuple):
    kind: int
    place: Vector


class UtdfMap:
    def __init__(self, file: UtdfFile, notes: ImportNotes) -> None:
        self._file, self._notes = file, notes
        self.nodes: dict[int, UtdfNode] = {}
        self.links: dict[tuple[int, int], UtdfLink] = {}
        for node in file.nodes_in("nodes"):
            records = file.records("nodes", node)
            if (place := self._point(records.given("x"), records.given("y"))) is None:
                notes.left_out.add("Nodes with no coordinates", str(node))
            else:
                self.nodes[node] = UtdfNode(records.whole("type"), place)
        for node in self.nodes:
            self._add_links(node)
        for node in self.nodes:
            self._add_turns(node)
        for link in list(self.links.values()):
            self._add_exits(link)
        self.links = {key: link for key, link in self.links.items() if link.lanes}

    def turns(self) -> list[UtdfTurn]:
        return [turn for link in self.links.values() for turn in link.turns]

    def signals(self) -> list[int]:
        reached = {end for _, end in self.links}
        return [n for n, node in self.nodes.items() if node.kind == SIGNAL and n in reached]

    def keep_only(self, signals: Collection[int]) -> None:
        """Cut the map at the nearest of the other signals, which become its edge."""
        others, inside = set(self.signals()) - set(signals), set(signals)
        while (
            more := {n for ends in self.links if inside & {*ends} for n in ends} - inside - others
        ):
            inside |= more
        self.links = {ends: link for ends, link in self.links.items() if inside & {*ends}}
        for node in others:
            self.nodes[node] = self.nodes[node]._replace(kind=EXTERNAL)
        for link in self.links.values():
            if link.end in others:
                link.lanes, link.turns, link.bays = link.lanes - len(link.bays), [], {}

    def _point(self, x: float | None, y: float | None) -> Vector | None:
        return None if x is None or y is None else (x * self._file.metres, y * self._file.metres)

    def _is_apart(self, start: int, end: int) -> bool:
        return {start, end} <= self.nodes.keys() and self.nodes[start][1] != self.nodes[end][1]

    def _add_links(self, node: int) -> None:
        records = self._file.records("links", node)
        for column in records.columns("upid"):
            if not (start := records.whole("upid", column)):
                continue
            if not self._is_apart(start, node):
                remark = "Links from a node that is missing or lies in the same place"
                self._notes.left_out.add(remark, f"{start} to {node}")
                continue
            self.links[start, node] = UtdfLink(
                start=start,
                end=node,
                lanes=_lane_count(records, column, usual=1),
                speed=records.amount("speed", column) * self._file.speed_unit or USUAL_SPEED,
                street=records.text("name", column),
                distance=records.amount("distance", column) * self._file.metres,
                curve_point=self._point(*(records.given(f"curvept{c}", column) for c in "xy")),
            )

    def _add_turns(self, node: int) -> None:
        records, approaches = self._file.records("lanes", node), dict[int, list[UtdfTurn]]()
        for turn in self._listed_turns(node, records):
            others = approaches.setdefault(turn.start, [])
            if all(other.end != turn.end for other in others):
                others.append(turn)
            elif turn.value("volume"):
                self._notes.left_out.add("Turns that lead where another does", turn.label)
        for start, turns in approaches.items():
            link = self.links.setdefault((start, node), UtdfLink(start, node, lanes=0))
            self._lay_lanes(link, turns)

    def _add_exits(self, link: UtdfLink) -> None:
        """A file may list no link into a node at its edge."""
        for turn in list(link.turns):
            way_out = UtdfLink(turn.node, turn.end, lanes=0, speed=link.speed)
            way_out = self.links.setdefault((turn.node, turn.end), way_out)
            if turn.host and not (way_out.lanes or turn.value("volume")):
                link.turns.remove(turn)  # it would go the wrong way along a one-way street
            else:
                way_out.lanes = way_out.lanes or len(turn.lanes)

    def _listed_turns(self, node: int, records: NodeRecords) -> Iterator[UtdfTurn]:
        links = self._file.records("links", node)
        for column in map(str.upper, records.columns("volume")):
            if column not in (*MOVEMENT_NAMES, "PED", "HOLD"):
                self._notes.left_out.add("Columns that name no turn", column)
        for name in MOVEMENT_NAMES:
            if not (records.text("lanes", name) or records.text("volume", name)):
                continue
            start = records.whole("upnode", name) or links.whole("upid", name[:2])
            end = records.whole("destnode", name)
            if not records.columns("destnode") and self._is_apart(start, node):
                end = self._exit_by_angle(start, node, name)
            if self._is_apart(start, node) and self._is_apart(node, end):
                yield UtdfTurn(node, name, start, end, records)
            elif records.amount("volume", name):
                self._notes.left_out.add("Turns with no road before or after", f"{node} {name}")

    def _exit_by_angle(self, start: int, node: int, name: str) -> int:
        self._notes.assumed.add(
            "The file names no exits, so turns go by their angles at", str(node)
        )
        place = self.nodes[node].place
        wanted = heading(self.nodes[start].place, place) + TURN_ANGLES[name[2:]]
        links = self._file.records("links", node)
        ends = {links.whole("upid", column) for column in HEADINGS}
        ends |= {end for begin, end in self.links if begin == node}
        misses = {
            end: abs(angle_between(wanted, heading(place, self.nodes[end].place)))
            for end in sorted(ends & self.nodes.keys())
            if (end == start) == name.endswith("U")
        }
        return min((end for end in misses if misses[end] < 60), key=misses.__getitem__, default=0)

    def _lay_lanes(self, link: UtdfLink, turns: list[UtdfTurn]) -> None:
        link.lanes = 0
        for turn in turns:
            turn.lanes = list(range(link.lanes, link.lanes + _lane_count(turn.records, turn.name)))
            link.lanes += len(turn.lanes)
            count = min(len(turn.lanes), round(turn.value("stlanes", usual=len(turn.lanes))))
            outermost = turn.lanes[::-1] if turn.kind == "R" else turn.lanes
            # A vehicle fits beside the through lane from about the middle of the taper.
            length = (turn.value("storage") + turn.value("taper") / 2) * self._file.metres
            if turn.value("storage") and turn.kind != "T":
                link.bays |= dict.fromkeys(outermost[:count], length)
        if link.bays and len(link.bays) == link.lanes:
            del link.bays[max(link.bays, key=link.bays.__getitem__)]
        owners = {place: list(turn.lanes) for place, turn in enumerate(turns) if turn.lanes}
        for place, lanes in owners.items():
            shared = round(turns[place].value("shared"))
            if shared & WITH_LEFT:
                _share(turns[place], lanes[0], turns[:place][::-1])
            if shared & WITH_RIGHT:
                _share(turns[place], lanes[-1], turns[place + 1 :])
            link.width = turns[place].value("width") * self._file.metres or link.width
        for place, turn in enumerate(turns):
            if not turn.lanes and turn.value("volume") and not owners:
                self._notes.left_out.add("Turns from an approach with no lane", turn.label)
            elif not turn.lanes and turn.value("volume"):
                nearest = min(owners, key=lambda other: abs(other - place))
                _share(turns[nearest], owners[nearest][0 if place < nearest else -1], [turn])
                if turn.kind != "U":  # which usually has only a volume
                    self._notes.assumed.add("Turns with no lane use the nearest", turn.label)
        link.turns = [turn for turn in turns if turn.lanes]


def _share(owner: UtdfTurn, lane: int, neighbours: list[UtdfTurn]) -> None:
    """Open a lane to the turn beside it, and to those beyond that have traffic but no lane."""
    for step, turn in enumerate(neighbours):
        is_laneless = not _lane_count(turn.records, turn.name)
        if not step or (is_laneless and not turn.lanes and turn.value("volume")):
            turn.lanes = sorted({*turn.lanes, lane})
            turn.host = owner if is_laneless else None
        if not is_laneless:
            return


def _lane_count(records: NodeRecords, column: str, usual: int = 0) -> int:
    if (count := round(records.amount("lanes", column, usual))) > MOST_LANES:
        raise records.error("lanes", f"{count} lanes under {column.upper()} are too many.")
    return count


def chosen_signals(known: Collection[int], names: Collection[str]) -> set[int]:
    if unknown := [name for name in names if name not in map(str, known)]:
        listed = ", ".join(map(str, known))
        raise InputError(f"--only: there is no signal {unknown[0]!r}. The signals are {listed}.")
    return set(map(int, names))
