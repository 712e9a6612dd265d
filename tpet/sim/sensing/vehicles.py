"""Detectors that track each vehicle, but miss some, misplace them, or report late."""

import copy
from collections import deque
from collections.abc import MutableSequence, Sequence
from typing import Any, Self

import numpy as np

from tpet.control.records import STOPPED_SPEED, LaneState, Reading
from tpet.scenario.settings import Faults
from tpet.sim.compiled_control import Control
from tpet.sim.jit import compiled, zeros
from tpet.sim.sensing.chance import chance, normal
from tpet.sim.simulator import Simulator
from tpet.sim.tracker import mark_slices


@compiled
def _spoil(
    lanes: Sequence[LaneState],
    true: Sequence[Reading],
    faults: tuple[float, float],
    moment: tuple[int, int],
    spoilt: Sequence[Reading],
    ends: MutableSequence[int],
    halted: MutableSequence[int],
) -> None:
    (misses, error), (seed, now), count = faults, moment, 0
    for number in range(len(lanes)):
        lane, first = lanes[number], count
        for each in range(lane.first_reading, lane.end_reading):
            if chance(seed, now, each) < misses:
                continue
            distance, place = true[each].distance + error * normal(seed, now, each), count
            distance = min(max(0.0, distance), lane.length)
            while place > first and spoilt[place - 1].distance > distance:
                spoilt[place] = spoilt[place - 1]  # type: ignore[index]
                place -= 1
            spoilt[place] = true[each]  # type: ignore[index]
            spoilt[place].distance = distance
            halted[number] += true[each].speed < STOPPED_SPEED
            count += 1
        ends[number + 1] = count


class FaultyVehicles:
    def __init__(self, control: Control, faults: Faults, random: np.random.Generator) -> None:
        self._faults = float(faults.misses), float(faults.position_error)
        self._seed, self._lanes = int(random.integers(2**62)), len(control.layout.lanes)
        self._seconds = deque([self._blank(0)] * (faults.latency + 1), maxlen=faults.latency + 1)

    def _blank(self, readings: int) -> Any:
        ends, halted = np.zeros(self._lanes + 1, np.int32), np.zeros(self._lanes, np.int32)
        return zeros(Reading, readings), ends, halted

    def step(self, truth: Simulator, control: Control) -> None:
        truth.advance(1)
        true: Any = truth.read()
        second = self._blank(len(true))
        _spoil(truth.control.senses.lanes, true, self._faults, (self._seed, truth.time), *second)
        self._seconds.append(second)
        control.show_lights(truth.time - 1)
        control.watch_reds(self._seconds[0][2])

    def read(self, control: Control) -> Any:
        readings, ends, _ = self._seconds[0]
        mark_slices(control, ends)
        return readings

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin._seconds = self._seconds.copy()
        return twin
