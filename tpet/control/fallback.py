"""The network's own cycle, for a signal whose policy cannot be followed."""

from tpet.control.guard import is_free, is_legal, start_change
from tpet.control.layout import Split
from tpet.control.records import Guard, SignalState


class Fallback:
    """Asks for the plan's greens, in its order and for its times. The guard has the last word."""

    def __init__(self, guard: Guard, signal: SignalState, cycle: tuple[Split, ...]) -> None:
        self._guard, self._signal, self._cycle = guard, signal, cycle
        self._place = 0

    def tick(self, now: int) -> None:
        """Call it every second, since a planned green need not end at a decision."""
        guard, signal = self._guard, self._signal
        if not is_free(signal, now):
            return
        current = signal.current - signal.first_phase
        self._place = next((p for p, green in self._round() if green == current), self._place)
        planned = self._cycle[self._place]
        if planned.green == current and signal.time_green < planned.seconds:
            return
        for place, green in self._round():
            if green != current and is_legal(guard, signal, signal.first_phase + green):
                start_change(guard, signal, signal.first_phase + green)
                self._place = place
                return

    def _round(self) -> list[tuple[int, int]]:
        """Return each place in the cycle with its green, from the present one on."""
        places = [(place, split.green) for place, split in enumerate(self._cycle)]
        return places[self._place :] + places[: self._place]
