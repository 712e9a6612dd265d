"""Work out an episode's metrics from the simulator's truth."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from tpet.control.entities import KIND_NUMBERS
from tpet.episode.metrics import Metrics
from tpet.sim.jit import compiled
from tpet.sim.simulator import NEVER, Simulator, Trips, Visit


def measure(simulator: Simulator, stops: Sequence[Sequence[float]]) -> Metrics:
    """The Stops were counted at intervals through the episode."""
    trips, now = simulator.trips(), simulator.time
    seconds, vehicles = trip_seconds(trips, now), len(trips.due)
    entered = int((trips.entered != NEVER).sum())
    delays = seconds - trips.free_flow
    on_approaches, mean_waits = zip(*stops)

    def delay_of(kind: str) -> float:
        own = [] if trips.kinds is None else delays[trips.kinds == KIND_NUMBERS[kind]]
        return float(np.mean(own)) if len(own) else math.nan

    return Metrics(
        travel_time=float(seconds.sum() / max(1, vehicles)),
        delay=float(delays.sum() / max(1, vehicles)),
        att=_time_on_approaches(trips.visits, now) / max(1, entered),  # type: ignore[arg-type]
        aql=fmean(on_approaches),
        awt=fmean(mean_waits),
        max_wait=trips.longest_stop,
        max_red=int(simulator.control.guard.signals["worst_red"].max(initial=0)),
        stops=trips.stops / max(1, vehicles),
        bus_delay=delay_of("bus"),
        bicycle_delay=delay_of("bicycle"),
        pedestrian_delay=trips.kerb_seconds / trips.pedestrians if trips.pedestrians else math.nan,
        vehicles=vehicles,
        finished=int((trips.finished != NEVER).sum()),
        incidents=trips.incidents,
    )


def trip_seconds(trips: Trips, now: int) -> Any:
    return np.where(trips.finished == NEVER, now, trips.finished) - trips.due


@compiled
def _time_on_approaches(visits: Sequence[Visit], now: int) -> int:
    """Sum, over trips and junctions, the time from the first arrival to the last departure."""
    total = 0
    for number in range(len(visits)):
        visit, earlier = visits[number], number - 1
        while earlier >= 0 and visits[earlier].trip == visit.trip:
            if visits[earlier].junction == visit.junction:
                # A return extends the first visit, but only once the vehicle has left again.
                total += 0 if visit.left == NEVER else visit.left - visits[earlier].left
                break
            earlier -= 1
        else:
            total += (now if visit.left == NEVER else visit.left) - visit.arrived
    return total
