"""The cycles that a signal's rules allow: which greens may be skipped, and how long each lasts."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from tpet.control.flatten import change_seconds, hold_after
from tpet.control.layout import Layout, Signal
from tpet.scenario.plans.plan import going

LONGEST_CYCLE = 240


def _changes(kept: Sequence[int]) -> Iterable[tuple[int, int]]:
    """Yield the change that leads to each green."""
    return pairwise([kept[-1], *kept])


def without(layout: Layout, signal: Signal, unwanted: Iterable[int]) -> list[int]:
    """Return the greens that are left when those are dropped in turn, each if it may be.

    Every movement keeps a green, if only one in which it gives way.
    """
    greens = signal.greens
    kept = list(range(len(greens)))
    for green in () if layout.keep_order else unwanted:
        rest = [each for each in kept if each != green]
        lost = going(greens[green].lights).difference(*(going(greens[n].lights) for n in rest))
        is_allowed = all(new not in greens[old].forbidden for old, new in _changes(rest))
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
    return every, without(layout, signal, late), without(layout, signal, early)


class Cycle:
    """Some of a signal's greens, in the plan's order."""

    def __init__(self, signal: Signal, kept: Sequence[int]) -> None:
        greens, self.kept = signal.greens, kept
        self.lost = sum(change_seconds(greens[old].changes[new]) for old, new in _changes(kept))
        self.least = [hold_after(greens, old, new) for old, new in _changes(kept)]
        self.most = [max(least, greens[n].max_green) for n, least in zip(kept, self.least)]
        self.shortest = self.lost + sum(self.least)
        self.longest = min(LONGEST_CYCLE, signal.max_red or LONGEST_CYCLE)

    def shared_out(self, cycle: float, weights: Sequence[float]) -> list[int]:
        """Return greens in these proportions that fill a cycle, as nearly as their limits allow."""
        seconds = list(self.least)
        for _ in range(round(min(cycle, self.longest)) - self.shortest):
            if room := [n for n, most in enumerate(self.most) if seconds[n] < most]:
                seconds[min(room, key=lambda n: (seconds[n] + 0.5) / weights[n])] += 1
        return seconds
