"""One episode: a simulator stepped from decision to decision, and its figures at the end."""

import time
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from tpet.episode.controllers import Decide
from tpet.episode.metrics import Metrics
from tpet.sim.jit import compiled
from tpet.sim.simulator import NEVER, Simulator, Stops, Trips, Visit

SAMPLE_SECONDS = 30

# Called at each decision, with the scores, once the guard has chosen and before time moves on.
Observer = Callable[[Simulator, Any], None]


class Episode:
    """Call `observe`, then `act`, until `done`. `each_second` is called after each step."""

    def __init__(
        self,
        simulator: Simulator,
        duration: int,
        each_second: Callable[[Simulator], None] | None = None,
    ) -> None:
        self.simulator, self.control, self.duration = simulator, simulator.control, duration
        self._each_second = each_second
        self._stops: list[Stops] = []
        self._started = time.perf_counter()

    @property
    def done(self) -> bool:
        return self.simulator.time >= self.duration

    def observe(self) -> None:
        self.control.observe(self.simulator.read(), self.simulator.time)

    def act(self, scores: Any, observer: Observer | None = None) -> None:
        """Give the guard a score for each phase, and run on to the next decision."""
        simulator = self.simulator
        self.control.choose(scores)
        if observer:
            observer(simulator, scores)
        end = min(simulator.time + self.control.layout.interval, self.duration)
        while (now := simulator.time) < end:
            if self._each_second:
                simulator.advance(1)
                self._each_second(simulator)
            else:
                simulator.advance(min(end - now, SAMPLE_SECONDS - now % SAMPLE_SECONDS))
            if simulator.time % SAMPLE_SECONDS == 0:
                self._stops.append(simulator.stops())

    def run(self, decide: Decide, observer: Observer | None = None) -> None:
        while not self.done:
            self.observe()
            self.act(decide(self.control, self.simulator.time), observer)

    def metrics(self) -> Metrics:
        trips, now = self.simulator.trips(), self.simulator.time
        stops = self._stops or [self.simulator.stops()]
        seconds, vehicles = trip_seconds(trips, now), len(trips.due)
        entered = int((trips.entered != NEVER).sum())
        return Metrics(
            travel_time=float(seconds.sum() / max(1, vehicles)),
            delay=float((seconds - trips.free_flow).sum() / max(1, vehicles)),
            att=_time_on_approaches(trips.visits, now) / max(1, entered),  # type: ignore[arg-type]
            aql=fmean(sample.on_approaches for sample in stops),
            awt=fmean(sample.mean_wait for sample in stops),
            max_wait=trips.longest_stop,
            max_red=int(self.control.guard.signals["worst_red"].max(initial=0)),
            vehicles=vehicles,
            finished=int((trips.finished != NEVER).sum()),
            wall_seconds=time.perf_counter() - self._started,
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
