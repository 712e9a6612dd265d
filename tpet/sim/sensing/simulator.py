"""A simulator as a controller with imperfect detectors knows it."""

from typing import Any, Self, cast

import numpy as np

from tpet.scenario.settings import Faults
from tpet.sim.compiled_control import Control
from tpet.sim.sensing.loops import LoopSensors
from tpet.sim.sensing.vehicles import FaultyVehicles
from tpet.sim.simulator import Forkable, Simulator


class SensedSimulator:
    """`control` and `read` know only what the detectors report. All else is the `truth`'s.

    The truth has a guard of its own. It is given this one's state before each second, so it
    shows the same lights, and nothing is ever copied back.
    """

    def __init__(self, truth: Simulator, faults: Faults, random: np.random.Generator) -> None:
        kind = LoopSensors if truth.control.layout.loops else FaultyVehicles
        self.sensors = kind(truth.control, faults, random)
        self._join(truth, truth.control.copy())

    def _join(self, truth: Simulator, control: Control) -> None:
        self.truth, self.control = truth, control
        own, true = control.guard, truth.control.guard
        self._copies = [
            (target.view(np.uint8).data, source.view(np.uint8).data)
            for target, source in zip(true, own)
            if target is not source
        ]
        # With these the truth times the real reds.
        self._kept = true.links["green"], true.links["waited"], true.signals["worst_red"]

    @property
    def time(self) -> int:
        return self.truth.time

    def advance(self, seconds: int) -> None:
        for _ in range(seconds):
            kept = [column.copy() for column in self._kept]
            for target, source in self._copies:
                target[:] = source
            for column, values in zip(self._kept, kept):
                column[:] = values
            self.sensors.step(self.truth, self.control)

    def read(self) -> Any:
        return self.sensors.read(self.control)

    def fork(self) -> Self:
        twin = object.__new__(type(self))
        twin.sensors = self.sensors.fork()
        twin._join(cast(Forkable, self.truth).fork(), self.control.copy())
        return twin

    def __getattr__(self, name: str) -> Any:
        return getattr(self.truth, name)


def truth_of(simulator: Simulator) -> Simulator:
    return simulator.truth if isinstance(simulator, SensedSimulator) else simulator
