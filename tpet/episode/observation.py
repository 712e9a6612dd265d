"""What a controller sees at a decision."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tpet.control.layout import Layout
from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS, JunctionFactsOf, PhaseFactsOf
from tpet.errors import TpetError
from tpet.sim.compiled_control import Control, copy_records
from tpet.sim.simulator import Simulator

Column = NDArray[np.float64]


class LaneFacts(NamedTuple):
    """For each of `layout.lanes`, with the lanes that feed it. They mean what a phase's do."""

    queue: Column
    vehicles: Column
    approaching: Column
    arrival_rate: Column
    total_wait: Column
    longest_wait: Column


def _read_only(array: Any) -> Any:
    array.flags.writeable = False
    return array


class Observation:
    """The whole network at one decision. Each array is a read-only copy, which is safe to keep.

    The phases of all the signals are numbered in one sequence, which the scores follow too.
    """

    def __init__(
        self, simulator: Simulator, readings: Any, approach_range: float | None = None
    ) -> None:
        self._simulator, self._readings, self._range = simulator, readings, approach_range
        self._time = simulator.time

    @property
    def time(self) -> int:
        """Seconds since the episode began."""
        return self._time

    @property
    def layout(self) -> Layout:
        """The lanes, the signals and the timing, which never change."""
        return self._simulator.control.layout

    @property
    def phases(self) -> PhaseFactsOf[Column]:
        """Each `phase` fact, for every phase. A fact with labels gives its label's place."""
        return PhaseFactsOf(*self._columns(self._senses.phase_facts, len(PHASE_FACTS)))

    @property
    def junctions(self) -> JunctionFactsOf[Column]:
        """Each `junction` fact, for every signal."""
        return JunctionFactsOf(*self._columns(self._senses.junction_facts, len(JUNCTION_FACTS)))

    @property
    def lanes(self) -> LaneFacts:
        """`queue`, `vehicles`, `approaching`, `arrival_rate`, `total_wait` and `longest_wait`."""
        return self._lanes

    @property
    def legal(self) -> NDArray[np.bool_]:
        """For each phase, whether the guard would grant it now."""
        return self._copy(live_control(self).legal)

    @property
    def deciding(self) -> NDArray[np.bool_]:
        """For each signal, whether it chooses now. The others' scores are not read."""
        return self._copy(live_control(self).deciding)

    @property
    def current(self) -> NDArray[np.int64]:
        """For each signal, the place among its own phases of the one that has the green."""
        control = live_control(self)
        return self._copy(control.current - control.first_phases)

    def phases_of(self, signal: int) -> slice:
        """Return where the phases of one of `layout.signals` lie among all the phases."""
        return self._simulator.control.phases_of(signal)

    def within(self, metres: float) -> Self:
        """Return the same decision, with `approaching` counted this near to the stop line."""
        live_control(self)
        return type(self)(self._simulator, self._readings, metres)

    @cached_property
    def _senses(self) -> Any:
        metres = self.layout.thresholds.approach_range if self._range is None else self._range
        return live_control(self).restated(self._readings, self._time, metres)

    @cached_property
    def _lanes(self) -> LaneFacts:
        """At the usual range they are already measured, which spares working out the facts."""
        is_usual = self._range is None
        lanes = copy_records(live_control(self).senses.lanes) if is_usual else self._senses.lanes
        return LaneFacts(*map(_read_only(lanes).__getitem__, LaneFacts._fields))

    @staticmethod
    def _columns(records: Any, count: int) -> Any:
        return _read_only(records).view(np.float64).reshape(-1, count).T

    @staticmethod
    def _copy(array: NDArray[Any]) -> NDArray[Any]:
        copied: NDArray[Any] = _read_only(array.copy())
        return copied

    def __deepcopy__(self, _: object) -> Self:
        return self


def live_control(observation: Observation) -> Control:
    """Return the state behind an observation, for TPET's own use. A policy reads it uncopied."""
    if observation._simulator.time != observation._time:
        raise TpetError("This observation's decision is over. Keep its arrays, and not itself.")
    return observation._simulator.control


def readings_of(observation: Observation) -> Any:
    """Return each lane's vehicles, for TPET's own use, before the decision is over."""
    return observation._readings
