"""Each vehicle's trip, from SUMO's own accounts."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import libsumo

from tpet.sim.simulator import NEVER

# A trip ends at its destination, or where the user's own files take vehicles off the road.
PLANNED_ENDS = ("", "calibrator", "vaporizer")
# SUMO writes these in this order, and allows nothing in an id that XML would have to escape.
TRIP_FIELDS = "id depart departDelay duration waitingCount timeLoss vType vaporized"
TRIP_INFO = re.compile("<tripinfo" + ".*?".join(f' {n}="([^"]*)"' for n in TRIP_FIELDS.split()))
COUNTERS = {
    "teleports": "stats.teleports.total",
    "collisions": "stats.safety.collisions",
    "emergency_stops": "stats.safety.emergencyStops",
}


class Trip(NamedTuple):
    due: float
    entered: float
    finished: float
    free_flow: float
    stops: int
    type: str
    arrived: bool = False  # at the end of its route

    def forfeited(self) -> "Trip":
        """Being lifted out of a jam must not pay, so all its time to the end counts as delay."""
        return self._replace(finished=NEVER, free_flow=0.0)


class Numbering(dict[str, int]):
    """Numbers names in the order that they are first looked up."""

    def __missing__(self, name: str) -> int:
        self[name] = len(self)
        return self[name]


class SumoLedger:
    def __init__(self, trip_output: Path, begin: float) -> None:
        self._trip_output = trip_output.open("rb")  # it stays readable once its folder has gone
        self._ended: dict[str, Trip] = {}
        self._begin = begin
        self._teleported: set[str] = set()
        self.numbers = Numbering()

    def close(self) -> None:
        self._trip_output.close()

    def note_teleports(self) -> None:
        self._teleported.update(libsumo._libsumo.simulation_getStartingTeleportIDList())

    def trips(self) -> dict[str, Trip]:
        """Return every trip that was due before now, in the order of their numbers."""
        self._ended.update(self._newly_ended())
        trips = dict(self._under_way()) | self._ended
        for name in self._teleported & trips.keys():
            trips[name] = trips[name].forfeited()
        return {name: trips[name] for name in [*self.numbers, *trips] if name in trips}

    def _newly_ended(self) -> Iterator[tuple[str, Trip]]:
        """Parse each trip once, since the delay so far may be asked for at every decision."""
        for found in TRIP_INFO.findall(self._trip_output.read().decode()):
            name, depart, late, duration, stops, lost, kind, removal = found
            depart, duration = float(depart), float(duration)
            entered = depart - self._begin
            trip = Trip(
                entered - float(late),
                max(0.0, entered),
                depart + duration - self._begin,
                duration - float(lost),
                int(stops),
                kind.removesuffix(f"@{name}"),
                not removal,
            )
            yield name, trip if removal in PLANNED_ENDS else trip.forfeited()

    def _under_way(self) -> Iterator[tuple[str, Trip]]:
        now, vehicles = libsumo.simulation.getTime(), libsumo.vehicle
        for name in vehicles.getLoadedIDList():
            depart, late = vehicles.getDeparture(name), vehicles.getDepartDelay(name)
            # SUMO gives a vehicle whose type was changed a type of its own, as TYPE@VEHICLE.
            kind = vehicles.getTypeID(name).removesuffix(f"@{name}")
            if depart >= 0:
                # SUMO reports no time loss for a vehicle that is in the middle of a teleport.
                lost = max(0.0, vehicles.getTimeLoss(name))
                entered = depart - self._begin
                trip = Trip(
                    due=entered - late,
                    entered=max(0.0, entered),
                    finished=NEVER,
                    free_flow=now - depart - lost,
                    stops=int(vehicles.getParameter(name, "device.tripinfo.waitingCount")),
                    type=kind,
                )
                yield name, trip
            elif late > 0:
                yield name, Trip(now - late - self._begin, NEVER, NEVER, 0.0, stops=0, type=kind)


def incidents() -> dict[str, int]:
    return {name: int(libsumo.simulation.getParameter("", key)) for name, key in COUNTERS.items()}
