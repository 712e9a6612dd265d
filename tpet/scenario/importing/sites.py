"""A network that awaits its demand, and the names by which an engineer counts its turns."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import combinations
from typing import NamedTuple
from xml.etree.ElementTree import Element

from tpet.scenario.geometry import distance
from tpet.scenario.importing.roads import (
    HEADINGS,
    MOVEMENT_NAMES,
    NamedMovement,
    RoadMap,
    angle_between,
)
from tpet.scenario.importing.trips import TurnCounts

WIDEST_JUNCTION = 100.0  # metres between the stop lines of junctions that are counted as one
DIAGONAL_HANDICAP = 25  # degrees, so that a road is northbound up to 35 degrees from north
STRAIGHT, U_TURN = 45, 160


class ImportedSite(NamedTuple):
    net: Element
    roads: RoadMap
    movements: list[NamedMovement]  # every one that can be counted
    counts: TurnCounts = TurnCounts({})
    detectors: Element | None = None


def signal_junctions(roads: RoadMap) -> dict[str, set[str]]:
    """Return the junctions of each signal. Those that lie far apart go by their own ids."""
    junctions, stop_lines = defaultdict(set), defaultdict(list)
    for road in roads.roads.values():
        if signal := roads.signal_at.get(road.end):
            junctions[signal].add(road.end)
            stop_lines[signal].append(road.stop_line)
    found: dict[str, set[str]] = {}
    for signal, own in sorted(junctions.items()):
        gaps = (distance(*pair) for pair in combinations(stop_lines[signal], 2))
        is_one = len(own) == 1 or max(gaps) <= WIDEST_JUNCTION
        found |= {signal: own} if is_one else {junction: {junction} for junction in sorted(own)}
    return found


def named_movements(
    roads: RoadMap, junctions: Mapping[str, Collection[str]]
) -> list[NamedMovement]:
    arriving, found = defaultdict(list), []
    for name, road in roads.roads.items():
        arriving[road.end].append(name)
    for signal, inside in junctions.items():
        approaches = [
            name
            for junction in sorted(inside)
            for name in arriving[junction]
            if roads.roads[name].start not in inside and roads.turns[name]
        ]
        movements = [
            NamedMovement(signal, direction + turn, way)
            for approach, direction in _directions(roads, approaches).items()
            for turn, way in _turns(roads, list(_ways_through(roads, approach, inside))).items()
        ]
        found += sorted(movements, key=lambda each: MOVEMENT_NAMES.index(each.name))
    return found


def _directions(roads: RoadMap, approaches: list[str]) -> dict[str, str]:
    """Give each approach its own direction. The closest fits choose first."""
    fits = sorted(
        (
            abs(angle_between(angle, roads.roads[road].last_heading))
            + DIAGONAL_HANDICAP * bool(angle % 90),
            road,
            direction,
        )
        for road in approaches
        for direction, angle in HEADINGS.items()
    )
    chosen: dict[str, str] = {}
    for _, road, direction in fits:
        if road not in chosen and direction not in chosen.values():
            chosen[road] = direction
    return chosen


def _ways_through(
    roads: RoadMap, approach: str, inside: Collection[str]
) -> Iterator[tuple[str, ...]]:
    ways: list[tuple[str, ...]] = [(approach,)]
    seen = {approach}
    for way in ways:
        for road in roads.turns[way[-1]]:
            if road in seen:
                continue
            seen.add(road)
            if roads.roads[road].end in inside:
                ways.append((*way, road))
            else:
                yield (*way, road)


def _turns(roads: RoadMap, ways: list[tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    angles = {way: roads.angle(way[0], way[-1]) for way in ways}
    named: dict[str, tuple[str, ...]] = {}
    for way in sorted(ways, key=lambda way: abs(angles[way])):
        names = ["L", "L2"] if angles[way] > 0 else ["R", "R2"]
        if way in roads.turning_back or abs(angles[way]) > U_TURN:
            names = ["U"]
        elif abs(angles[way]) < STRAIGHT:
            names = ["T", *names]
        if free := [name for name in names if name not in named]:
            named[free[0]] = way
    return named
