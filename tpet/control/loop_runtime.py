"""A deployed controller that has only loops and push buttons."""

from collections.abc import Mapping
from typing import Any

from tpet.control.layout import Layout
from tpet.control.records import Reading
from tpet.control.runtime import Runtime
from tpet.control.scoring import Scorer
from tpet.control.tracking import SILENT_SIGNAL, follow_loops, read_tracks
from tpet.control.tracks import new_estimate

MOST_COUNTED = 20  # vehicles on one loop in one second
NAMED_AFTER = 180  # seconds; until then a loop that is not believed may just be in a lull or a jam


class LoopRuntime(Runtime):
    def __init__(self, layout: Layout, scorer: Scorer) -> None:
        super().__init__(layout, scorer)
        self._estimate = new_estimate(layout)
        self._rows = [Reading(0.0, 0.0, 0.0) for _ in self._estimate.cars]
        self._states = {loop.id: state for loop, state in zip(layout.loops, self._estimate.loops)}
        self._needs = []
        for signal in layout.signals:
            own = {lane for link in signal.links for lane in link.lanes}
            near = own | {feeder.lane for lane in own for feeder in layout.lanes[lane].feeders}
            self._needs.append({k.id: self._states[k.id] for k in layout.loops if k.lane in near})

    @property
    def loops(self) -> dict[str, tuple[str, float, float]]:
        """The loops that `step` needs, each with its lane and its edges' metres from the end."""
        lanes = self.layout.lanes
        return {loop.id: (lanes[loop.lane].id, loop.near, loop.far) for loop in self.layout.loops}

    def step(self, loops: Mapping[str, tuple[bool, int] | bool] | None) -> dict[str, str]:
        """Take this second's reports, and return the lights to show until the next."""
        return self._step(loops)

    def _sense(self, loops: Any, deciding: bool) -> None:
        for name, state in self._states.items():
            try:
                state.present, state.count = parse_report(loops[name], state.present)
                state.unread = False
            except Exception:  # noqa: BLE001 - no detector's failure may stop the lights
                state.present, state.count, state.unread = False, 0, True
        if self.time:
            follow_loops(self._estimate, self._guard, self._halted, self.time)

    def _readings(self) -> list[Reading]:
        return self._rows[: read_tracks(self._estimate, self._senses.lanes, self._rows)]

    def _blindness(self, number: int) -> str | None:
        is_blind = all(state.unread for state in self._needs[number].values())
        return "no loop can be read" if is_blind else None

    def _failed_detectors(self, number: int) -> list[str]:
        if self._blindness(number):
            return []
        is_silent = self.time - self._estimate.heard[number] > SILENT_SIGNAL
        found = ["no loop reports any traffic"] if is_silent else []
        for name, state in self._needs[number].items():
            if state.unread:
                found.append(f"missing or impossible report from {name}")
            elif not (state.sound or is_silent) and state.quiet >= NAMED_AFTER:
                found.append(f"{'stuck' if state.present else 'silent'} loop {name}")
        return found


def parse_report(report: Any, was_present: bool) -> tuple[bool, int]:
    """A loop that gives presence alone counts a vehicle each time that it turns on."""
    is_pair = hasattr(report, "__len__")
    present, count = report if is_pair else (report, report and not was_present)
    if present not in (0, 1) or count not in range(MOST_COUNTED + 1):
        raise ValueError
    return bool(present), int(count)
