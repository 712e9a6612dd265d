"""The plans of a SUMO scenario, read from its files: programs, and the junctions' foes."""

import cmath
import math
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from string import digits
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring

from tpet.audit.plan import PlanRow, RingRow, SignalPlan
from tpet.audit.ring_rules import paired_rows
from tpet.scenario.sumo.config import TRUE
from tpet.scenario.sumo.documents import seconds
from tpet.scenario.sumo.scenario import SumoScenario

ONCOMING = math.radians(120)  # between two approaches' headings


class Way(NamedTuple):
    """A connection that a signal governs."""

    link: int
    junction: str
    request: int  # its number in the junction's table of foes
    foes: str  # its row of that table, with request 0 first
    heading: complex  # of its approach, at the stop line
    is_crossing: bool
    turns_across: bool
    inner_lane: str | None


def sumo_plans(scenario: SumoScenario) -> dict[str, SignalPlan]:
    """Leave out the signals that follow no one program: those that a WAUT switches, or are off."""
    if scenario.options.get("tls.all-off", "").lower() in TRUE:
        return {}
    names = (scenario.options.get(option, "") for option in ("net-file", "additional-files"))
    files = filter(None, ",".join(names).split(","))
    documents = [fromstring(zlib.decompress(scenario.packed_files[name])) for name in files]
    logics = {
        logic.attrib["id"]: logic
        for document in documents
        for logic in document.iter("tlLogic")
        if logic.find("phase") is not None or logic.get("programID") == "off"
    }
    switched = {each.get("junctionID") for root in documents for each in root.iter("wautJunction")}
    ways = defaultdict(list)
    for signal, way in _governed_ways(documents[0]):
        ways[signal].append(way)
    return {
        name: _plan(logic, ways[name])
        for name, logic in logics.items()
        if logic.find("phase") is not None and name not in switched
    }


def _plan(logic: Element, ways: list[Way]) -> SignalPlan:
    meeting = [
        (way, foe)
        for way, foe in product(ways, ways)
        if way.junction == foe.junction
        and way.link != foe.link
        and "1" in (way.foes[foe.request], foe.foes[way.request])
    ]
    driven = {way.link for way in ways if not way.is_crossing}
    rings = tuple(_ring_rows(logic)) if logic.get("type") == "NEMA" else ()
    return SignalPlan(
        rows=paired_rows(rings) if rings else tuple(_rows(logic)),
        rings=rings,
        foes=frozenset((way.link, foe.link) for way, foe in meeting),
        oncoming=frozenset(
            (way.link, foe.link)
            for way, foe in meeting
            if way.turns_across
            and abs(cmath.phase(way.heading * foe.heading.conjugate())) > ONCOMING
            if not (foe.is_crossing or foe.turns_across)
        ),
        crossings=frozenset(way.link for way in ways) - driven,
        waiting_places=frozenset((way.link, way.inner_lane) for way in ways if way.inner_lane),
    )


def _rows(logic: Element) -> Iterator[PlanRow]:
    phases = logic.findall("phase")
    for place, phase in enumerate(phases):
        named = [int(each) for each in phase.get("next", "").split() if int(each) >= 0]
        if logic.get("type", "static") == "static":
            named = named[:1]  # only an actuated program chooses among several
        shortest = seconds(phase.get("minDur", "-1"))
        yield PlanRow(
            lights=phase.attrib["state"],
            seconds=seconds(phase.attrib["duration"]),
            shortest=shortest if shortest >= 0 else None,
            successors=tuple(each % len(phases) for each in named or [place + 1]),
        )


def _ring_rows(logic: Element) -> Iterator[RingRow]:
    given = {each.get("key"): each.get("value", "") for each in logic.findall("param")}

    def listed(key: str) -> list[int]:
        return [int(letter) for letter in given.get(key, "") if letter in digits]

    rings, coordinated = [listed("ring1"), listed("ring2")], []
    if given.get("coordinate-mode", "").lower() in TRUE:
        coordinated = listed("coordinatePhases") or listed("barrier2Phases")
    for number in sorted({*rings[0], *rings[1]} - {0}):
        named = (
            p
            for p in logic.findall("phase")
            if re.match(rf"\s*0*{number}(?!\d)", p.get("name", ""))
        )
        phase = next(named).attrib
        times = {
            key: seconds(phase.get(key, "-1")) for key in ("minDur", "maxDur", "yellow", "red")
        }
        stated = {key: time for key, time in times.items() if time >= 0}
        duration = seconds(phase["duration"])
        longest = stated.get("maxDur", math.inf if "minDur" in stated else duration)
        first, second = (ring.index(number) if number in ring else -1 for ring in rings)
        yield RingRow(
            number=number,
            lights=phase["state"],
            places=(first, second),
            shortest=stated.get("minDur", duration),
            longest=longest,
            yellow=stated.get("yellow", 0.0),
            red=stated.get("red", 0.0),
            walk=sum(
                seconds(given.get(f"{key}:{number}", "0")) for key in ("walk", "pedClearance")
            ),
            recall=number in listed("minRecall") + listed("maxRecall"),
            runs_to_maximum=number in {*listed("maxRecall")} - {*coordinated}
            and longest < math.inf,
        )


def _governed_ways(net: Element) -> Iterator[tuple[str, Way]]:
    """A junction numbers its connections by incoming lane, and then in the file's order."""
    functions = {edge.attrib["id"]: edge.get("function") for edge in net.iterfind("edge")}
    shapes = {lane.attrib["id"]: lane.attrib["shape"] for lane in net.iterfind("edge/lane")}
    across = "rRT" if net.get("lefthand") in ("true", "1") else "lLt"
    leaving: dict[str, list[Element]] = defaultdict(list)
    for connection in net.iterfind("connection"):
        start, end = (functions[connection.attrib[key]] for key in ("from", "to"))
        if end == "crossing" or start == "crossing" or "walkingarea" not in (start, end):
            leaving[_lane(connection, "from")].append(connection)
    for junction in net.iterfind("junction"):
        table = {int(row.attrib["index"]): row.attrib["foes"] for row in junction.iter("request")}
        lanes = junction.get("incLanes", "").split() if table else []
        for request, connection in enumerate(each for lane in lanes for each in leaving[lane]):
            # A crossing's far end, and a stop line inside the junction, can have their own link.
            onward = connection.get("via") or _lane(connection, "to")
            for part in connection, *(leaving[onward] if onward.startswith(":") else ()):
                if "tl" in part.attrib and (link := int(part.get("linkIndex", -1))) >= 0:
                    way = Way(
                        link=link,
                        junction=junction.attrib["id"],
                        request=request,
                        foes=table[request][::-1],
                        heading=_heading(shapes[_lane(connection, "from")]),
                        is_crossing=functions[connection.attrib["to"]] == "crossing",
                        turns_across=connection.attrib["dir"] in across,
                        inner_lane=part.get("via"),
                    )
                    yield part.attrib["tl"], way


def _lane(connection: Element, end: str) -> str:
    return f"{connection.attrib[end]}_{connection.attrib[end + 'Lane']}"


def _heading(shape: str) -> complex:
    before, last = (complex(*map(float, point.split(",")[:2])) for point in shape.split()[-2:])
    return last - before
