"""A fixed plan as a timing sheet."""

from collections.abc import Iterator
from typing import NamedTuple

from tpet.control.greens import change_seconds
from tpet.control.layout import Layout
from tpet.episode.movements import phase_in_words
from tpet.scenario.retiming import Retiming
from tpet.scenario.streets import Streets


class SheetRow(NamedTuple):
    """One green. Times are in seconds."""

    signal: str
    cycle: int
    offset: int  # from the start of the episode to the start of the signal's first row
    phase: int | str
    movements: str
    start: int  # within the cycle
    green: int
    change: int
    lights: str
    change_lights: str


def timing_sheet(layout: Layout, streets: Streets, retiming: Retiming) -> Iterator[SheetRow]:
    movements = streets.by_signal()
    for signal, timing in zip(layout.signals, retiming.signals):
        start = 0
        for timed, change in timing.turns(signal):
            green = signal.greens[timed.green]
            yield SheetRow(
                signal=signal.id,
                cycle=timing.cycle(signal),
                offset=timing.offset,
                phase=green.label,
                movements=phase_in_words(signal, green, movements[signal.id]),
                start=start,
                green=timed.least,
                change=change_seconds(change),
                lights=green.lights,
                change_lights="; ".join(f"{each.lights} {each.seconds:g} s" for each in change),
            )
            start += timed.least + change_seconds(change)
