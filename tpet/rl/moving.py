"""The moving vehicles near the end of each lane, which some published states count."""

from collections.abc import MutableSequence, Sequence
from typing import Any, NamedTuple

import numpy as np

from tpet.control.records import STOPPED_SPEED, Guard, Reading, Senses
from tpet.episode.observation import Column, Observation, live_control, readings_of
from tpet.sim.jit import compiled


class Moving(NamedTuple):
    vehicles: Column
    speeds: Column  # their sum


def moving_within(observation: Observation, metres: float) -> Moving:
    """Count as `observation.within(metres)` does, without working out every fact again."""
    control = live_control(observation)
    totals: Any = np.zeros((2, len(control.layout.lanes)))
    reach = float(min(metres, control.layout.detector_range))
    _add_up(control.guard, control.senses, readings_of(observation), reach, totals)
    return Moving(*totals)


@compiled
def _add_up(
    guard: Guard,
    senses: Senses,
    readings: Sequence[Reading],
    reach: float,
    totals: Sequence[MutableSequence[float]],
) -> None:
    for number in range(len(senses.lanes)):
        lane = senses.lanes[number]
        for source in guard.sources[lane.first_source : lane.end_source]:
            seen = senses.lanes[source.lane]
            for reading in readings[seen.first_reading : seen.end_reading]:
                if reading.distance + source.offset <= reach and reading.speed >= STOPPED_SPEED:
                    totals[0][number] += source.share * reading.share
                    totals[1][number] += source.share * reading.share * reading.speed
