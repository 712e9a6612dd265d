"""The guard and the facts, compiled, for one episode on any simulator."""

import copy
import math
import typing
from collections.abc import Callable, MutableSequence, Sequence
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from tpet.control import facts, guard, measures, timers
from tpet.control.flatten import FlatLayout
from tpet.control.layout import Layout
from tpet.control.records import Guard, Needs, Reading, Senses
from tpet.control.view import Wanted
from tpet.control.viewing import Capacity, needs_detail
from tpet.control.wiring import wire_up
from tpet.sim.chain import NOW, Call
from tpet.sim.jit import as_array, compiled, inline_module

for _module in timers, guard, measures, facts:
    inline_module(_module, apart=(guard.next_called, timers.passes_maximum, timers.start_timers))


@compiled
def _observe(state: Guard, senses: Senses, readings: Sequence[Reading], now: int) -> None:
    facts.observe(state, senses, readings, now)


@compiled
def _restate(state: Guard, senses: Senses, readings: Sequence[Reading], now: int) -> None:
    for lane in senses.lanes:
        measures.measure_traffic(state, senses, readings, lane, 0.0)
    for number in range(len(state.signals)):
        signal = state.signals[number]
        if signal.first_phase < signal.end_phase:
            facts.state_facts(state, senses, signal, senses.junction_facts[number], now)


@compiled
def _choose(state: Guard, scores: Sequence[float]) -> bool:
    """Return whether the score of a legal phase was NaN."""
    guard.choose_phases(state, scores)
    unusable = False
    for phase in range(len(scores)):
        unusable |= state.phases[phase].legal and math.isnan(scores[phase])
    return unusable


@compiled
def show_lights(state: Guard, now: int) -> None:
    guard.show_lights(state, now)


@compiled
def _watch_reds(state: Guard, halted: Sequence[int]) -> None:
    guard.watch_reds(state, halted)


def packed(state: Any) -> Any:
    """Return a tuple of lists of records as the same tuple of arrays."""
    arrays = {
        name: as_array(typing.get_args(kind)[0], getattr(state, name))
        for name, kind in type(state).__annotations__.items()
        if getattr(kind, "__origin__", None) in (Sequence, MutableSequence)
    }
    return state._replace(**arrays)


def copied(state: Any, *names: str) -> Any:
    # Copying as bytes is many times faster than NumPy's field-by-field copy of records.
    return state._replace(**{name: copy_records(getattr(state, name)) for name in names})


def copy_records(array: NDArray[Any]) -> Any:
    return np.frombuffer(array.view(np.uint8).copy(), array.dtype)


def lengthened(records: NDArray[Any], count: int) -> Any:
    """Return a copy with so many records, of which the new ones are zeros."""
    longer = np.zeros(count, records.dtype)
    longer.view(np.uint8)[: records.nbytes] = records.view(np.uint8)
    return longer


def as_matrix(records: NDArray[Any]) -> NDArray[np.float64]:
    """Return records whose fields are all floats, with a column for each."""
    return records.view(np.float64).reshape(-1, records.itemsize // 8)


class Control:
    """Holds `guard` and `senses` as arrays, whose columns have the records' field names."""

    def __init__(self, layout: Layout) -> None:
        flat = FlatLayout(layout)
        self.layout, self.lights_text = layout, flat.lights_text
        self.guard: Any = packed(flat.guard)
        self.senses: Any = packed(flat.senses)
        self.phase_counts = np.array([len(s.greens) for s in layout.signals], dtype=np.int64)
        self.phase_signals = np.repeat(np.arange(len(layout.signals)), self.phase_counts)
        self.first_phases = np.cumsum(self.phase_counts) - self.phase_counts
        self._shared: dict[object, Any] = {}
        self._name_columns()

    def _name_columns(self) -> None:
        """These follow the episode. The facts have a row for each phase, or for each signal."""
        self.phase_facts = as_matrix(self.senses.phase_facts)
        self.junction_facts = as_matrix(self.senses.junction_facts)
        self.legal: NDArray[np.bool_] = self.guard.phases["legal"]
        self.deciding: NDArray[np.bool_] = self.guard.signals["deciding"]
        self.current: NDArray[np.uint32] = self.guard.signals["current"]  # among all the phases

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.guard = copied(self.guard, "signals", "phases", "links", "timers")
        twin.senses = copied(self.senses, "lanes", "phase_facts", "junction_facts")
        twin._name_columns()
        return twin

    def shared(self, key: object, make: Callable[[], Any]) -> Any:
        """Work something out from the layout once, for this and all its copies."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def wiring(self, wanted: Wanted) -> tuple[Any, Capacity]:
        def wired() -> tuple[Any, Capacity]:
            wiring = wire_up(self.layout, in_detail=needs_detail(wanted))
            return packed(wiring), Capacity(self.layout, wiring)

        return cast(tuple[Any, Capacity], self.shared(("wiring", needs_detail(wanted)), wired))

    def phases_of(self, signal: int) -> slice:
        first = int(self.first_phases[signal])
        return slice(first, first + int(self.phase_counts[signal]))

    def observe(self, readings: Any, now: int) -> None:
        _observe(self.guard, self.senses, readings, now)

    def observing(self, readings: Any) -> Call:
        return _observe, self.guard, self.senses, readings, NOW

    def narrow(self, needs: Needs) -> None:
        """Spare the work on the facts that nobody will read. It cannot be taken up again."""
        self.senses = self.senses._replace(needs=needs)

    def restated(self, readings: Any, now: int, approach_range: float) -> Any:
        """Return a copy of the senses just observed, with the facts of every signal up to date."""
        senses = copied(self.senses, "lanes", "phase_facts", "junction_facts")
        thresholds = senses.thresholds._replace(approach_range=float(approach_range))
        senses = senses._replace(thresholds=thresholds)
        _restate(self.guard, senses, readings, now)
        return senses

    def choose(self, scores: Any) -> bool:
        """Let the guard choose. Return whether there was a number for each phase that it could."""
        scores = np.ascontiguousarray(scores, np.float64)
        return scores.shape == self.legal.shape and not _choose(self.guard, scores)

    def choosing(self, scores: NDArray[np.float64]) -> Call:
        return _choose, self.guard, scores

    def show_lights(self, now: int) -> None:
        show_lights(self.guard, now)

    def watch_reds(self, halted: Any) -> None:
        _watch_reds(self.guard, cast(Any, np.ascontiguousarray(halted, np.int32)))

    def lights(self) -> list[str | None]:
        """Return what each signal should show, or None if it is left to the simulator."""
        return [self.lights_text.get(start) for start in self.guard.signals["lights"].tolist()]
