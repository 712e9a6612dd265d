"""The view that a policy reads, as arrays that compiled code fills."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tpet.control import view
from tpet.control.entities import ROWS
from tpet.control.records import Guard, Reading, Senses
from tpet.control.view import GROUPS, Described, Filled, View, Wanted
from tpet.control.wiring import Wiring
from tpet.sim.chain import NOW, Call, make_call
from tpet.sim.compiled_control import Control, as_matrix, lengthened
from tpet.sim.jit import as_array, compiled, inline_module, zeros

inline_module(view)


@compiled
def _add_junctions(
    guard: Guard,
    senses: Senses,
    wiring: Wiring,
    tables: View,
    readings: Sequence[Reading],
    first: int,
    end: int,
    afresh: bool,
    now: int,
) -> None:
    if afresh:
        filled = tables.filled[0]
        filled.indexes = filled.vehicles = filled.lanes = filled.services = 0
        filled.changes = filled.phases = filled.neighbours = filled.junctions = 0
    view.add_junctions(guard, senses, wiring, tables, readings, now, first, end)


class CompiledTables:
    """`matrices` has a row for each row of each entity, of which `counts` are in use."""

    def __init__(self, wanted: Wanted) -> None:
        self._wanted = wanted
        self._readings = -1  # how many there is room for
        self._arrays = [zeros(row, 0) for row in ROWS.values()]
        self._filled = zeros(Filled, 1)
        self.counts = self._filled.view(np.int32)

    def describing(self, control: Control, readings: Any) -> Call:
        """Hold the signals that are deciding, and nothing else. Every call has one layout."""
        if len(readings) > self._readings:
            self.counts[:] = 0
            self._make_room(control, len(readings))
        return self._adding(control, readings, 0, len(control.deciding), True)

    def add(self, control: Control, readings: Any, now: int, signal: int) -> dict[str, Any]:
        """Hold one more deciding signal, of any layout. Return each entity's new rows."""
        self._make_room(control, len(readings))
        before = self.counts.tolist()
        make_call(self._adding(control, readings, signal, signal + 1, False), now)
        spans = map(slice, before, self.counts.tolist())
        return {entity: rows[new] for entity, rows, new in zip(ROWS, self._arrays, spans)}

    def _adding(self, control: Control, readings: Any, first: int, end: int, afresh: bool) -> Call:
        state = control.guard, control.senses, self._wiring, self._view
        return _add_junctions, *state, readings, first, end, afresh, NOW

    def _make_room(self, control: Control, readings: int) -> None:
        self._wiring, capacity = control.wiring(self._wanted)
        self._readings = 2 * readings
        needed = self.counts + list(capacity.rows(self._readings).values())
        for number, old in enumerate(self._arrays):
            if len(old) < needed[number]:
                self._arrays[number] = lengthened(old, needed[number] + self.counts[number])
        described = as_array(Described, [Described()]).repeat(len(control.deciding))
        groups: Any = np.zeros(2 * GROUPS)
        self._view = View._make([*self._arrays, self._filled, described, groups, self._wanted])
        self.matrices = tuple(map(as_matrix, self._arrays))
