"""Follow every vehicle and pedestrian in SUMO. It is slow, so ordinary episodes go without."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

import libsumo

from tpet.control.records import STOPPED_SPEED
from tpet.sim.jit import as_array
from tpet.sim.sumo.ledger import Trip
from tpet.sim.traces import Halt, KerbWait, Mark, Traces

MILLIGRAMS = 1e6  # in a kilogram
raw = libsumo._libsumo  # for the calls that are made for every vehicle every second


@dataclass(slots=True)
class Followed:
    route: tuple[str, ...]
    first_place: int  # above 0 if it starts part of the way along its route
    place: int
    marks: list[tuple[int, int, float]] = field(default_factory=list)
    halts: list[list[int]] = field(default_factory=list)

    @classmethod
    def of(cls, name: str) -> "Followed":
        place = max(0, libsumo.vehicle.getRouteIndex(name))
        return cls(libsumo.vehicle.getRoute(name), place, place)


class Tracer:
    def __init__(self, crossings: Container[str]) -> None:
        self._crossings = crossings
        self._vehicles: dict[str, Followed] = {}
        self._at_kerb: dict[tuple[str, str], list[int]] = {}
        self._crossed: list[KerbWait] = []
        self._fuel = self._co2 = 0.0

    def note_vehicles(self, now: int, names: Sequence[str]) -> None:
        self._fuel += sum(map(raw.vehicle_getFuelConsumption, names))
        self._co2 += sum(map(raw.vehicle_getCO2Emission, names))
        places, waits = (
            map(raw.vehicle_getRouteIndex, names),
            map(raw.vehicle_getWaitingTime, names),
        )
        for name, place, wait in zip(names, places, waits):
            if not (vehicle := self._vehicles.get(name)):
                vehicle = self._vehicles[name] = Followed.of(name)
            if place != vehicle.place:
                vehicle.place, vehicle.route = place, libsumo.vehicle.getRoute(name)
                delay = libsumo.vehicle.getTimeLoss(name) + libsumo.vehicle.getDepartDelay(name)
                vehicle.marks.append((place - vehicle.first_place, now, delay))
            if not wait:  # as at a bus stop, which SUMO does not count as waiting
                continue
            if vehicle.halts and vehicle.halts[-1][1] == now - 1:
                vehicle.halts[-1][1] = now
            else:
                vehicle.halts.append([now - 1, now])

    def note_pedestrians(self, now: int) -> None:
        before, self._at_kerb = self._at_kerb, {}
        for name in libsumo.person.getIDList():
            if (crossing := libsumo.person.getNextEdge(name)) in self._crossings:
                stood = self._at_kerb[name, crossing] = before.pop((name, crossing), [])
                if libsumo.person.getSpeed(name) < STOPPED_SPEED:
                    stood.append(now - 1)
        self._crossed += [KerbWait(key[1], stood, True) for key, stood in before.items()]

    def traces(self, trips: Mapping[str, Trip]) -> Traces:
        routes, marks, halts = [], [], []
        loaded = set(libsumo.vehicle.getLoadedIDList())
        for number, (name, trip) in enumerate(trips.items()):
            vehicle = self._vehicles.get(name)
            if name in loaded:
                vehicle = vehicle or Followed.of(name)
                route = libsumo.vehicle.getRoute(name)
            elif vehicle:
                route = vehicle.route if trip.arrived else vehicle.route[: vehicle.place + 1]
            else:  # it came and went within one second
                vehicle, route = Followed((), 0, 0), ()
            routes.append(route[vehicle.first_place :])
            marks += [Mark(number, *mark) for mark in vehicle.marks]
            halts += [Halt(number, *halt) for halt in vehicle.halts]
        waiting = (KerbWait(key[1], stood, False) for key, stood in self._at_kerb.items())
        return Traces(
            routes=routes,
            types=[trip.type for trip in trips.values()],
            marks=as_array(Mark, marks),
            halts=as_array(Halt, halts),
            kerb_waits=(*self._crossed, *waiting),
            fuel=self._fuel / MILLIGRAMS,
            co2=self._co2 / MILLIGRAMS,
        )
