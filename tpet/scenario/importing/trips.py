"""Chain counted turns into trips, so that every count is met exactly.

Each vehicle that leaves one counted junction takes one of the next one's counted turns. Where the
two do not balance, the difference starts or ends between them, as it would at driveways.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple
from xml.etree.ElementTree import Element

from tpet.errors import InputError
from tpet.scenario.importing.roads import NamedMovement, RoadMap, add
from tpet.scenario.settings import MAX_TRIPS

HOUR = 3600
MOST_A_LANE = 2000  # vehicles an hour: a little over the usual saturation flow of 1,900
USUAL_HEAVY_SHARE = 0.02
USUAL_DELAY = 15.0  # seconds at a signal, only to place the vehicles that are under way at first
STANDING_GAP = 2.5  # SUMO's
UNDER_WAY = "under-way."  # begins the id of a vehicle that is part of the way along at first


class TurnCounts(NamedTuple):
    volumes: Mapping[NamedMovement, Sequence[float]]  # vehicles in each interval
    interval: int = HOUR
    heavy_shares: Mapping[NamedMovement, float] = {}
    spacings: tuple[float, float] = 7.5, 13.5  # the metres of a queue for a car, and for a truck

    @property
    def duration(self) -> int:
        return self.interval * max(map(len, self.volumes.values()))


class _TripEnd(NamedTuple):
    """The roads that a trip takes before its first counted turn, or after its last."""

    roads: list[str]
    position: float | None  # on the road where it starts or ends, if that is between junctions


class _Chains:
    """How the exits of the counted turns lead to the approaches of others."""

    def __init__(self, roads: RoadMap, counts: TurnCounts) -> None:
        self._map, movements = roads, counts.volumes
        most = MOST_A_LANE * counts.duration / HOUR
        doubtful = {
            signal
            for (signal, _, (approach, way, *_)), volumes in movements.items()
            if sum(volumes) > most * len(roads.turns[approach][way])
        }
        self._cut_off = {each.roads[0] for each in movements if each.signal in doubtful}
        self.approaches = dict.fromkeys(each.roads[0] for each in movements)
        exits = dict.fromkeys(each.roads[-1] for each in movements)
        self._next = {
            road: roads.straight_on(road) for road in roads.roads if road not in self.approaches
        }
        # Of several roads that run into one, the straightest is the one before it.
        joins = sorted((-abs(roads.angle(a, b)), b, a) for a, b in self._next.items() if b)
        self._previous = {end: start for _, end, start in joins if end not in exits}
        self.onward = {road: _followed(road, self._next) for road in exits}
        self.ends = {road: self._end(chain) for road, chain in self.onward.items()}
        self.starts = {road: self._start(road, exits) for road in self.approaches}

    def _start(self, approach: str, exits: Mapping[str, None]) -> _TripEnd:
        chain = _followed(approach, self._previous)[::-1]
        if chain[0] not in exits:
            return _TripEnd(chain[:-1], None)
        place, position = self._middle(chain)
        return _TripEnd(chain[place:-1], position)

    def _end(self, chain: list[str]) -> _TripEnd:
        if chain[-1] not in self.approaches:
            return _TripEnd(chain[1:], None)
        place, position = self._middle(chain)
        return _TripEnd(chain[1 : place + 1], position)

    def _middle(self, chain: list[str]) -> tuple[int, float]:
        ends = list(accumulate(self._map.roads[road].length for road in chain))
        place = next(place for place, end in enumerate(ends) if end >= ends[-1] / 2)
        return place, ends[-1] / 2 - (ends[place - 1] if place else 0)

    def after(self, movement: NamedMovement) -> str:
        """Return the road on which a turn's traffic is next counted, or else leaves the map.

        A junction with an impossible count is cut off, so that it spoils no other.
        """
        road = self.onward[movement.roads[-1]][-1]
        return "" if self._cut_off & {movement.roads[0], road} else road

    def route(self, turns: list[NamedMovement]) -> list[str]:
        route = [*self.starts[turns[0].roads[0]].roads, *turns[0].roads]
        for before, turn in pairwise(turns):
            route += *self.onward[before.roads[-1]][1:], *turn.roads[1:]
        return route + self.ends[route[-1]].roads


def _followed(road: str, following: Mapping[str, str | None]) -> list[str]:
    chain = {road: None}
    while (later := following.get(road)) and later not in chain:
        chain[road := later] = None
    return list(chain)


def _chained(
    counts: Counter[NamedMovement], chains: _Chains, chance: random.Random
) -> Iterator[list[NamedMovement]]:
    """Deal out one interval's turns. Each approach has a pack of them, with None for an end."""
    packs: dict[str, list[NamedMovement | None]] = {road: [] for road in chains.approaches}
    arriving = Counter[str]()
    for movement, count in counts.items():
        packs[movement.roads[0]] += [movement] * count
        arriving[chains.after(movement)] += count
    sources = []
    for road, pack in packs.items():
        sources += [road] * (len(pack) - arriving[road])
        pack += [None] * (arriving[road] - len(pack))
        chance.shuffle(pack)
    chance.shuffle(sources)

    def trip_from(road: str) -> list[NamedMovement]:
        turns: dict[str, NamedMovement] = {}
        # A trip ends rather than come back to a junction.
        while (pack := packs.get(road)) and not (pack[-1] and pack[-1].signal in turns):
            if (turn := pack.pop()) is None:
                break
            turns[turn.signal], road = turn, chains.after(turn)
        return list(turns.values())

    yield from filter(None, map(trip_from, sources))
    for road, pack in packs.items():
        while pack:
            yield from filter(None, [trip_from(road)])


class _CountedTrip(NamedTuple):
    depart: float
    roads: list[str]
    start: float | None  # metres along the first road, and along the last
    end: float | None
    kind: str
    prefix: str = ""


def _counted_trips(counts: TurnCounts, roads: RoadMap) -> Iterator[_CountedTrip]:
    chains, chance = _Chains(roads, counts), random.Random(0)
    duration = counts.duration
    # Rounding the running totals keeps each movement's sum.
    totals = {m: [0, *map(round, accumulate(each))] for m, each in counts.volumes.items()}
    seconds = {
        name: road.length / road.speed + USUAL_DELAY * (road.end in roads.signal_at)
        for name, road in roads.roads.items()
    }
    for number, begin in enumerate(range(0, duration, counts.interval)):
        due = Counter({m: each[number + 1] - each[number] for m, each in totals.items()})
        for turns in _chained(due, chains, chance):
            heavy = fmean([counts.heavy_shares.get(turn, USUAL_HEAVY_SHARE) for turn in turns])
            route = chains.route(turns)
            is_truck = chance.random() < heavy and roads.without_trucks.isdisjoint(route)
            trip = _CountedTrip(
                depart=begin + chance.randrange(counts.interval),
                roads=route,
                start=chains.starts[turns[0].roads[0]].position,
                end=chains.ends[turns[-1].roads[-1]].position,
                kind="truck" if is_truck else "car",
            )
            yield trip
            rest = _rest_of(trip, duration, seconds, roads)
            if rest and turns[-1].roads[0] in rest.roads[:-1]:
                yield rest


def _rest_of(
    trip: _CountedTrip, end: int, seconds: Mapping[str, float], roads: RoadMap
) -> _CountedTrip | None:
    """Move what is left of a trip at the end to the start, so that the streets begin filled."""
    first = trip.roads[0]
    left = end - trip.depart + seconds[first] * (trip.start or 0) / roads.roads[first].length
    for place, road in enumerate(trip.roads):
        if left < seconds[road]:
            position = roads.roads[road].length * left / seconds[road]
            return trip._replace(
                depart=0, roads=trip.roads[place:], start=position, prefix=UNDER_WAY
            )
        left -= seconds[road]
    return None


def route_file(counts: TurnCounts, roads: RoadMap) -> Element:
    if (total := sum(map(sum, counts.volumes.values()))) > MAX_TRIPS:
        largest = max(counts.volumes, key=lambda movement: sum(counts.volumes[movement]))
        raise InputError(
            f"The counts add up to {total:,.0f}, which is over the limit of {MAX_TRIPS:,}. The "
            f"largest is {largest.name} at {largest.signal}."
        )
    trips = sorted(_counted_trips(counts, roads), key=lambda trip: trip.depart)
    root = Element("routes")
    for name, kind, spacing in zip(("car", "truck"), ("passenger", "truck"), counts.spacings):
        add(root, "vType", {"id": name, "vClass": kind, "length": spacing - STANDING_GAP})
    routes: dict[str, int] = defaultdict(lambda: len(routes))
    numbers = [routes[" ".join(trip.roads)] for trip in trips]
    for edges, number in routes.items():
        add(root, "route", {"id": f"r{number}", "edges": edges})
    for serial, (trip, number) in enumerate(zip(trips, numbers)):
        given = {"id": f"{trip.prefix}{serial}", "depart": trip.depart, "type": trip.kind}
        given |= {"route": f"r{number}", "departLane": "best", "departSpeed": "max"}
        places = {"departPos": trip.start, "arrivalPos": trip.end}
        add(root, "vehicle", given | {key: int(at) for key, at in places.items() if at})
    return root
