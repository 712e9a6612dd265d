"""The trips that a flow file emits, and samples of them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tpet.errors import InputError
from tpet.scenario.network import Network
from tpet.scenario.routing import Router
from tpet.scenario.schema import FlowEntry, VehicleEntry

MAX_TRIPS = 5_000_000
MAX_SHIFT = 30
VOLUME_SPREAD = 0.05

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
    routes: list[tuple[int, ...]]  # every road of each route; none if it is invalid
    kinds: list[VehicleKind]
    seed: int
    duration: int
    late_entries: int  # flow entries that are still to emit when the episode ends

    def is_valid(self) -> NDArray[np.bool_]:
        valid = np.array([bool(route) for route in self.routes], dtype=np.bool_)
        return valid[self.trips["route"]]

    def invalid_trips(self) -> int:
        return len(self.trips) - int(self.is_valid().sum())

    @cached_property
    def valid_names(self) -> list[str]:
        numbers = self.trips[self.is_valid()][["entry", "serial"]].tolist()
        return [f"flow_{entry}_{serial}" for entry, serial in numbers]

    def sample(self, number: int) -> "Demand":
        """Return the same trips with departures shifted, and a few dropped or doubled."""
        random = np.random.default_rng([self.seed, number])
        trips = self.trips[self.is_valid()]
        volume = random.uniform(1 - VOLUME_SPREAD, 1 + VOLUME_SPREAD)
        trips = np.repeat(trips, (volume + random.random(len(trips))).astype(np.int64))
        shifted = trips["depart"] + random.integers(-MAX_SHIFT, MAX_SHIFT + 1, len(trips))
        last = self.duration - 1
        # Reflecting at the ends keeps the rate there, where clipping would bunch trips up.
        trips["depart"] = np.clip(last - np.abs(last - np.abs(shifted)), 0, last)
        trips = trips[np.argsort(trips["depart"], kind="stable")]
        trips["entry"], trips["serial"] = np.arange(len(trips)), 0
        return replace(self, trips=trips, seed=int(random.integers(2**31)))


def emission_steps(interval: float, first: int, last: int) -> list[int]:
    steps, counter = [], interval
    for step in range(first, last + 1):
        while counter >= interval:
            steps.append(step)
            counter -= interval
        counter += 1
    return steps


def build_demand(
    flows: list[FlowEntry], network: Network, *, seed: int, duration: int, origin: object
) -> Demand:
    router, road_numbers = Router(network), {road.id: n for n, road in enumerate(network.roads)}
    route_numbers: dict[tuple[str, ...], int] = {}
    kind_numbers: dict[tuple[object, ...], int] = {}
    routes: list[tuple[int, ...]] = []
    trips: list[tuple[int, ...]] = []
    late = 0
    for entry, flow in enumerate(flows):
        route = route_numbers.setdefault(tuple(flow["route"]), len(routes))
        if route == len(routes):
            for name in flow["route"]:
                if name not in road_numbers:
                    raise InputError(f"{origin}: [{entry}].route: unknown road {name!r}.")
            routes.append(router.roads([road_numbers[name] for name in flow["route"]]))
        values = tuple(map(flow["vehicle"].get, VEHICLE_KEYS))
        kind = kind_numbers.setdefault(values, len(kind_numbers))
        first, end = max(0, math.ceil(flow.get("startTime", 0))), flow.get("endTime", -1)
        if end != -1 and end < flow.get("startTime", 0):
            raise InputError(f"{origin}: [{entry}].endTime: {end:g} is before its startTime.")
        late += max(first, end) >= duration
        last = duration - 1 if end == -1 else min(max(first, math.floor(end)), duration - 1)
        if not routes[route]:
            last = min(last, first)
        if len(trips) + (last - first) / flow["interval"] > MAX_TRIPS:
            raise InputError(f"{origin}: [{entry}]: more than the limit of {MAX_TRIPS:,} trips.")
        steps = emission_steps(flow["interval"], first, last)
        trips.extend((step, entry, serial, route, kind) for serial, step in enumerate(steps))
    table = np.array(trips, dtype=TRIP)
    kinds = [VehicleKind._make(values) for values in kind_numbers]
    order = np.argsort(table["depart"], kind="stable")
    return Demand(table[order], routes, kinds, seed, duration, late)
