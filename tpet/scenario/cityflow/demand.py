"""The trips that a flow file emits, and samples of them."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tpet.errors import InputError
from tpet.scenario.cityflow.network import Network
from tpet.scenario.cityflow.routing import Route, Router
from tpet.scenario.cityflow.schema import FlowEntry, VehicleEntry
from tpet.scenario.sampling import draw_departures, draw_volume
from tpet.scenario.settings import MAX_TRIPS

MAX_ROAD_VISITS = 100_000_000  # the roads of every trip's route, added up

TRIP = np.dtype([(name, np.int32) for name in ("depart", "entry", "serial", "route", "kind")])


class VehicleKind(NamedTuple):
    length: float
    max_acceleration: float
    max_braking: float
    acceleration: float
    braking: float
    min_gap: float
    max_speed: float
    headway: float


# The file's names for the fields of a VehicleKind.
VEHICLE_KEYS = tuple(VehicleEntry.__annotations__)


@dataclass(frozen=True)
class Demand:
    trips: NDArray[np.void]  # in order of emission
    routes: list[Route]  # every road of each route; none if it is invalid
    kinds: list[VehicleKind]
    seed: int
    duration: int
    late_trips: int  # due after the episode ends; a flow with no end counts only if it starts late

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"routes": [array("I", route) for route in self.routes]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Share one number for each road. Pickle alone would make one for every mention."""
        numbers = list(range(1 + max(max(route, default=0) for route in state["routes"])))
        routes = [tuple(map(numbers.__getitem__, route)) for route in state["routes"]]
        vars(self).update(state, routes=routes)

    def is_valid(self) -> NDArray[np.bool_]:
        valid = np.array([bool(route) for route in self.routes], dtype=np.bool_)
        of_trips: NDArray[np.bool_] = valid[self.trips["route"]]
        return of_trips

    @cached_property
    def saturation_headway(self) -> float:
        """Return the mean seconds from front to front of vehicles that follow at top speed."""
        each = np.array([kind.headway + kind.length / kind.max_speed for kind in self.kinds])
        return round(float(each[self.trips["kind"]].mean()), 2)

    def invalid_trips(self) -> int:
        return len(self.trips) - int(self.is_valid().sum())

    @cached_property
    def valid_names(self) -> list[str]:
        numbers = self.trips[self.is_valid()][["entry", "serial"]].tolist()
        return [f"flow_{entry}_{serial}" for entry, serial in numbers]

    def routes_and_types(
        self, network: Network, count: int
    ) -> tuple[list[tuple[str, ...]], list[str]]:
        """Name those of the first valid trips. The format has no types, so kinds are numbered."""
        trips, road_id = self.trips[self.is_valid()][:count], [r.id for r in network.roads]

        @cache
        def roads_of(route: int) -> tuple[str, ...]:
            return tuple(map(road_id.__getitem__, self.routes[route]))

        types = [f"type_{number}" for number in range(len(self.kinds))]
        routes = list(map(roads_of, trips["route"].tolist()))
        return routes, [types[number] for number in trips["kind"].tolist()]

    def sample(self, number: int) -> "Demand":
        """Return the same trips with departures shifted, and a few dropped or doubled."""
        random = np.random.default_rng([self.seed, number])
        valid = self.trips[self.is_valid()]
        chosen, times = draw_departures(valid["depart"], draw_volume(random), self.duration, random)
        trips = valid[chosen]
        trips["depart"] = times
        trips = trips[np.argsort(trips["depart"], kind="stable")]
        trips["entry"], trips["serial"] = np.arange(len(trips)), 0
        return replace(self, trips=trips, seed=int(random.integers(2**31)))


def emission_steps(interval: float, last: int) -> list[int]:
    """Return the steps, from 0 to `last`, in which CityFlow's counter emits a vehicle."""
    steps, counter, step = [], interval, 0
    while step <= last:
        while counter >= interval:
            steps.append(step)
            counter -= interval
        # A stride that at most doubles the counter rounds just as single steps would.
        stride = max(1, int(min(counter, interval - counter)))
        counter += stride
        step += stride
    return steps


class Entries:
    """A flow file in columns, with each route and each kind of vehicle held once."""

    def __init__(self, flows: Iterable[FlowEntry], network: Network, origin: object) -> None:
        road_number = {road.id: n for n, road in enumerate(network.roads)}.__getitem__
        kind_of = itemgetter(*VEHICLE_KEYS)
        self.routes: dict[Route, int] = {}
        self.kinds: dict[tuple[float, ...], int] = {}
        numbers, times = array("q"), array("d")
        for entry, flow in enumerate(flows):
            try:
                route = tuple(map(road_number, flow["route"]))
            except KeyError as error:
                raise InputError(f"{origin}: [{entry}].route: unknown road {error}.") from None
            numbers.append(self.routes.setdefault(route, len(self.routes)))
            numbers.append(self.kinds.setdefault(kind_of(flow["vehicle"]), len(self.kinds)))
            times.extend((flow["interval"], flow.get("startTime", 0), flow.get("endTime", -1)))
        self.route, self.kind = np.reshape(numbers, (-1, 2)).T
        self.interval, self.start, self.end = np.reshape(times, (-1, 3)).T


def _refuse_first(wrong: NDArray[np.bool_], origin: object, cause: str) -> None:
    if wrong.any():
        raise InputError(f"{origin}: [{wrong.argmax()}]{cause}.")


def _emissions(
    flows: Entries, route_lengths: Any, duration: int, origin: object
) -> tuple[Any, list[list[int]], int]:
    """Return each entry's first step, its steps counted from there, and the late trips."""
    interval, start, end = flows.interval, flows.start, flows.end
    endless, valid, first = end == -1, route_lengths > 0, np.maximum(0, np.ceil(start))
    backwards = ~endless & (end < np.maximum(0, start))
    _refuse_first(backwards, origin, ".endTime: it is negative, or before its startTime")
    last = np.maximum(first, np.where(endless, duration - 1, np.floor(end)))
    last = np.where(valid, last, first)  # an invalid entry emits in one step only
    span = np.clip(np.minimum(last, duration - 1) - first, -1, None)
    with np.errstate(over="ignore"):
        due = np.where(span < 0, 0, 1 + np.floor(span / interval))
        ever = 1 + np.floor(np.minimum((last - first) / interval, 1e18))
        too_many = due.cumsum() > MAX_TRIPS
    _refuse_first(too_many, origin, f": more than the limit of {MAX_TRIPS:,} trips")
    too_long = (due * route_lengths).cumsum() > MAX_ROAD_VISITS
    _refuse_first(
        too_long, origin, f": the trips drive over the limit of {MAX_ROAD_VISITS:,} roads"
    )
    steps = map(cache(emission_steps), interval.tolist(), span.astype(np.int64).tolist())
    return np.minimum(first, duration), list(steps), int((ever - due)[valid].sum())


def build_demand(
    flows: Iterable[FlowEntry], network: Network, *, seed: int, duration: int, origin: object
) -> Demand:
    columns = Entries(flows, network, origin)
    routes = Router(network).complete(list(columns.routes))
    lengths = np.array([len(route) for route in routes], np.int64)[columns.route]
    first, steps, late = _emissions(columns, lengths, duration, origin)
    counts = np.array([len(each) for each in steps], np.int64)
    entries = np.repeat(np.arange(len(counts)), counts)
    trips = np.zeros(len(entries), TRIP)
    trips["depart"] = first[entries] + np.fromiter(chain.from_iterable(steps), np.int64)
    trips["serial"] = np.arange(len(entries)) - (counts.cumsum() - counts)[entries]
    trips["entry"], trips["route"] = entries, columns.route[entries]
    trips["kind"] = columns.kind[entries]
    order = np.argsort(trips["depart"], kind="stable")
    kinds = list(map(VehicleKind._make, columns.kinds))
    return Demand(trips[order], routes, kinds, seed, duration, late)
