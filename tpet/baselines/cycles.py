"""The cycles that a signal's rules allow: which greens may be skipped, and how long each lasts."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tpet.control.greens import change_seconds, hold_after, passed_over, timers_of
from tpet.control.layout import Layout, Signal, going

LONGEST_CYCLE = 240


def _changes(kept: Sequence[int]) -> Iterable[tuple[int, int]]:
    """Yield the change that leads to each green."""
    return pairwise([kept[-1], *kept])


def _forward_greens(signal: Signal, unwanted: Sequence[int]) -> list[int]:
    """Return the greens that fit one cycle. Of 1+6 and 2+5, only one can: either ring may lead."""
    greens, rings = signal.greens, signal.ring_phases
    kept = list(range(len(greens)))
    for old, new in pairwise(range(len(greens))) if rings else ():
        side = {rings[timer].side for n in (old, new) for timer in timers_of(greens, n)}
        if len(side) == 1 and passed_over(greens, old, new):
            kept.remove(next((n for n in unwanted if n in (old, new)), new))
    return kept


def without(layout: Layout, signal: Signal, unwanted: Iterable[int]) -> list[int]:
    """Return the greens that are left when those are dropped in turn, each if it may be.

    Every movement keeps a green, if only one in which it gives way.
    """
    greens, unwanted = signal.greens, list(unwanted)
    kept = _forward_greens(signal, unwanted)
    if layout.follows_order:
        needed = set(range(len(signal.ring_phases or greens)))
    else:
        needed = {place for place, phase in enumerate(signal.ring_phases) if phase.recall}
    for green in unwanted:
        rest = [each for each in kept if each != green]
        lost = going(greens[green].lights).difference(*(going(greens[n].lights) for n in rest))
        is_allowed = all(new not in greens[old].forbidden for old, new in _changes(rest))
        is_allowed &= needed <= {timer for n in rest for timer in timers_of(greens, n)}
        if len(rest) > 1 and is_allowed and not lost:
            kept = rest
    return kept


def planned_seconds(signal: Signal) -> list[int]:
    return [
        max(1, sum(split.seconds for split in signal.cycle if split.green == green))
        for green in range(len(signal.greens))
    ]


def usual_choices(layout: Layout, signal: Signal) -> tuple[list[int], list[int], list[int]]:
    """Return every green, and two ways to keep the fewest. Both drop the plan's shortest first."""
    every, seconds = list(range(len(signal.greens))), planned_seconds(signal)
    late, early = (sorted(order, key=seconds.__getitem__) for order in (every[::-1], every))
    if signal.ring_phases:
        every = [split.green for split in signal.cycle]
    return every, without(layout, signal, late), without(layout, signal, early)


class Span(NamedTuple):
    """One green of a ring phase, which may run on through several of a cycle's."""

    timer: int
    places: list[int]  # in the cycle
    changes: int  # the seconds of the changes between them

    def seconds(self, greens: Sequence[int]) -> int:
        return self.changes + sum(greens[place] for place in self.places)


def _spans(signal: Signal, kept: Sequence[int]) -> Iterator[Span]:
    running: dict[int, Span] = {}
    for place, (old, new) in enumerate(_changes(kept)):
        if pairing := signal.greens[old].pairing:
            yield from (span for n, span in running.items() if n not in pairing.kept[new])
            lost = change_seconds(signal.greens[old].changes[new])
            running = {
                n: Span(n, [*running[n].places, place], running[n].changes + lost)
                if n in running and n in pairing.kept[new]
                else Span(n, [place], 0)
                for n in timers_of(signal.greens, new)
            }
    yield from running.values()


class Cycle:
    """Some of a signal's greens, in the plan's order."""

    def __init__(self, signal: Signal, kept: Sequence[int]) -> None:
        greens, self.kept = signal.greens, kept
        self.lost = sum(change_seconds(greens[old].changes[new]) for old, new in _changes(kept))
        self.least = [hold_after(greens, old, new) for old, new in _changes(kept)]
        self._rings = signal.ring_phases
        self.spans = list(_spans(signal, kept))
        if self._rings:
            self._time_rings(signal)
        self.most = [max(least, greens[n].max_green) for n, least in zip(kept, self.least)]
        self.shortest = self.lost + sum(self.least)
        self.longest = min(LONGEST_CYCLE, signal.max_red or LONGEST_CYCLE)

    def _time_rings(self, signal: Signal) -> None:
        """A phase that runs through several greens has the rest of its minimum in the last."""
        ways = ((signal.greens[old].pairing, new) for old, new in _changes(self.kept))
        self.least = [pairing.settling[new] for pairing, new in ways if pairing]
        for span in sorted(self.spans, key=lambda span: span.places[-1]):
            short = self._rings[span.timer].walk - span.seconds(self.least)
            self.least[span.places[-1]] += max(0, short)

    def shared_out(self, cycle: float, weights: Sequence[float]) -> list[int]:
        """Return greens in these proportions that fill a cycle, as nearly as their limits allow."""
        seconds = list(self.least)
        for _ in range(round(min(cycle, self.longest)) - self.shortest):
            at_most = (
                s for s in self.spans if s.seconds(seconds) >= self._rings[s.timer].max_green
            )
            full = {place for span in at_most for place in span.places}
            if room := [
                n for n, most in enumerate(self.most) if seconds[n] < most and n not in full
            ]:
                seconds[min(room, key=lambda n: (seconds[n] + 0.5) / weights[n])] += 1
        return seconds
