"""Cut each trip into its passages through signals, and give each its delay and its stops."""

from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from tpet.episode.measuring import trip_seconds
from tpet.scenario.streets import Streets
from tpet.sim.jit import compiled, zeros
from tpet.sim.simulator import NEVER, Trips
from tpet.sim.traces import Traces

REACH = 250.0  # metres before a stop line, or before a stop in its queue, that a signal answers for
NO_MOVEMENT = -1
TRIPS_AT_ONCE, MOST_BATCHES = 5000, 16


@dataclass(slots=True)
class Leg:
    """One road of a trip's route, with the junction at its end."""

    trip: int
    length: float
    movement: int  # the one that it ends in, or NO_MOVEMENT
    delay: float
    halts: int
    is_reached: bool
    is_left: bool


class Passages(NamedTuple):
    """One element for each vehicle that a movement served, or that it still holds up."""

    movement: Any
    trip: Any
    delay: Any
    stops: Any
    is_served: Any


class Queueing(NamedTuple):
    """One element for each time that a vehicle stood in a movement's queue."""

    movement: Any
    began: Any
    ended: Any


def passages_of(
    streets: Streets, trips: Trips, traces: Traces, now: int
) -> tuple[Passages, Queueing]:
    """Take the trips in batches, since their legs need several times the memory of the result."""
    count = len(traces.routes)
    size = max(TRIPS_AT_ONCE, -(-count // MOST_BATCHES))
    passages, queueing = [], []
    for first in range(0, max(1, count), size):
        found, queued = _of_batch(streets, *_batch(trips, traces, slice(first, first + size)), now)
        passages.append(found._replace(trip=found.trip + first))
        queueing.append(queued)
    return (
        Passages(*map(np.concatenate, zip(*passages))),
        Queueing(*map(np.concatenate, zip(*queueing))),
    )


def _batch(trips: Trips, traces: Traces, some: slice) -> tuple[Trips, Traces]:
    """Return some of the trips and their traces, numbered from 0."""

    def own(events: Any) -> Any:
        trip = events["trip"]
        events = events.take(np.flatnonzero((some.start <= trip) & (trip < some.stop)))
        events["trip"] -= some.start
        return events

    times = {
        name: getattr(trips, name)[some] for name in ("due", "entered", "finished", "free_flow")
    }
    return trips._replace(**times), traces._replace(
        routes=traces.routes[some], marks=own(traces.marks), halts=own(traces.halts)
    )


def _of_batch(
    streets: Streets, trips: Trips, traces: Traces, now: int
) -> tuple[Passages, Queueing]:
    legs, firsts = _legs(streets, traces.routes)
    _add_progress(legs, firsts, trips, traces.marks, now)
    halts = traces.halts
    stopped_on = _legs_at(firsts, traces.marks, halts["trip"], halts["began"] + 1)
    # A vehicle that cannot get onto the map is in the queue too, though it has made no stop.
    entered = np.where(trips.entered == NEVER, now, trips.entered)
    held = np.flatnonzero((entered - trips.due.clip(0) >= 1) & (np.diff(firsts) > 0))
    stood_on = np.append(stopped_on, firsts[held])
    legs["halts"] = np.bincount(stood_on, minlength=len(legs))
    owners = np.full(len(legs), NO_MOVEMENT)  # for each leg, the last leg of its passage
    _find_owners(legs, owners)  # type: ignore[arg-type]

    def totals(of_legs: Any) -> Any:
        return np.bincount(owners + 1, of_legs, len(legs) + 1)[1:]

    ends = np.flatnonzero(
        (legs["movement"] != NO_MOVEMENT) & (legs["is_left"] | (totals(legs["halts"]) > 0))
    )
    passages = Passages(
        movement=legs["movement"][ends],
        trip=legs["trip"][ends],
        delay=totals(legs["delay"])[ends],
        stops=totals(np.bincount(stopped_on, minlength=len(legs)))[ends].astype(np.int32),
        is_served=legs["is_left"][ends],
    )
    queued = owners[stood_on] != NO_MOVEMENT
    return passages, Queueing(
        movement=legs["movement"][owners[stood_on][queued]],
        began=np.append(halts["began"], np.ceil(trips.due[held]).clip(0)).astype(np.int32)[queued],
        ended=np.append(halts["ended"], np.ceil(entered[held])).astype(np.int32)[queued],
    )


def _legs(streets: Streets, routes: Sequence[tuple[str, ...]]) -> tuple[Any, Any]:
    """Return every trip's legs in a row, and where each trip's begin, with the end."""
    roads = {road: number for number, road in enumerate(streets.lengths)}
    numbers = {route: number for number, route in enumerate(dict.fromkeys(routes))}
    sizes, taken = np.fromiter(map(len, numbers), int), np.fromiter(map(numbers.get, routes), int)
    driven = np.fromiter(map(roads.__getitem__, chain.from_iterable(numbers)), int, sizes.sum())
    lengths = np.fromiter(streets.lengths.values(), float)[driven]
    ends_in = _movements_between(streets, roads, driven, np.roll(driven, -1))
    ends_in[sizes.cumsum()[sizes > 0] - 1] = NO_MOVEMENT
    firsts = np.append(0, sizes[taken].cumsum())
    legs = zeros(Leg, firsts[-1])
    legs["trip"] = trip = np.repeat(np.arange(len(routes)), sizes[taken])
    source = np.arange(len(legs)) + ((sizes.cumsum() - sizes)[taken] - firsts[:-1])[trip]
    legs["length"], legs["movement"] = lengths[source], ends_in[source]
    return legs, firsts


def _movements_between(streets: Streets, roads: dict[str, int], before: Any, after: Any) -> Any:
    """Return the movement that leads from each road to the next, or NO_MOVEMENT."""
    known = {len(roads) ** 2: NO_MOVEMENT} | {
        roads[each.approach] * len(roads) + roads[each.to]: number
        for number, each in enumerate(streets.movements)
        if each.approach in roads and each.to in roads
    }
    (keys, movements), wanted = np.array(sorted(known.items())).T, before * len(roads) + after
    places = keys.searchsorted(wanted)
    return np.where(keys[places] == wanted, movements[places], NO_MOVEMENT)


def _add_progress(legs: Any, firsts: Any, trips: Trips, marks: Any, now: int) -> None:
    """Share each trip's delay among its legs. A skipped leg's share goes to the one before."""
    trip, marked = legs["trip"], firsts[marks["trip"]] + marks["place"]
    furthest = np.where(trips.finished == NEVER, firsts[:-1], firsts[1:])
    np.maximum.at(furthest, marks["trip"], marked)
    numbers = np.arange(len(legs))
    legs["is_reached"], legs["is_left"] = numbers <= furthest[trip], numbers < furthest[trip]
    # On leaving a leg, the delay is that of the trip's next mark, or else of the whole trip.
    by_end = np.full(len(legs), np.nan)
    has_legs = np.diff(firsts) > 0
    by_end[firsts[1:][has_legs] - 1] = (trip_seconds(trips, now) - trips.free_flow)[has_legs]
    by_end[marked - 1] = marks["delay"]
    known = np.flatnonzero(~np.isnan(by_end))
    by_end = by_end[known[known.searchsorted(numbers)]]
    legs["delay"] = by_end - np.where(numbers == firsts[trip], 0, np.roll(by_end, 1))


def _legs_at(firsts: Any, marks: Any, trips: Any, times: Any) -> Any:
    """Return the leg on which each of these trips was, at these times."""

    def key(trip: Any, time: Any) -> Any:
        return trip.astype(np.int64) << 32 | time

    keys = key(marks["trip"], marks["time"])
    order = keys.argsort()
    marked = np.append(0, (firsts[marks["trip"]] + marks["place"])[order])
    return np.maximum(firsts[trips], marked[keys[order].searchsorted(key(trips, times), "right")])


@compiled
def _find_owners(legs: Sequence[Leg], owners: MutableSequence[int]) -> None:
    """Walk back from each stop line, as far as the signal before or the end of the REACH."""
    trip, owner, gap = NO_MOVEMENT, NO_MOVEMENT, 0.0
    for number in range(len(legs) - 1, -1, -1):
        leg = legs[number]
        if leg.movement != NO_MOVEMENT:
            owner, gap = number, 0.0
        elif leg.trip != trip or gap > REACH:
            owner = NO_MOVEMENT
        trip, owners[number] = leg.trip, owner
        gap = gap + leg.length if leg.is_reached and not leg.halts else 0.0
