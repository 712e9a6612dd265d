"""A signal's plan: one cycle of rows, and which of its links conflict."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, takewhile
from operator import attrgetter
from typing import NamedTuple

from tpet.control.layout import going

YELLOW_LETTERS = "yY"
RED_YELLOW = "u"
STOP_THEN_GO = "s"
LONGEST_INTERGREEN = 10.0  # a gap or a stage of up to this length belongs to a change
LONGEST_USUAL_CHANGE = 30.0  # with a pedestrian clearance in it

Pair = tuple[int, int]


class CycleRow(NamedTuple):
    file_index: int
    lights: str
    seconds: float
    shortest: float | None = None  # the limits that the file states, if any
    longest: float | None = None
    in_change: bool = False  # it only ends one green or prepares the next

    @property
    def least(self) -> float:
        """The shortest time for which the plan shows it."""
        return self.seconds if self.shortest is None else self.shortest

    @property
    def most(self) -> float:
        if self.longest is None:
            return self.seconds if self.shortest is None else math.inf
        return self.longest

    @property
    def is_short(self) -> bool:
        return max(self.seconds, self.most) <= LONGEST_INTERGREEN


class PlanCycle(NamedTuple):
    rows: tuple[CycleRow, ...]
    greens: tuple[tuple[int, str], ...]  # the place and the lights of each row that is offered
    foes: frozenset[Pair]  # links whose paths cross or merge, both ways round
    crossings: frozenset[int] = frozenset()
    crossing_times: tuple[tuple[int, int], ...] = ()  # each crossing, and the seconds to walk it
    # Only in a format without yellow: for each of `greens`, the seconds of red after it.
    clearances: tuple[int, ...] = ()

    def after(self, place: int) -> Iterator[tuple[int, CycleRow]]:
        """Go once round the cycle, from the row that follows this one."""
        for step in range(1, len(self.rows) + 1):
            later = (place + step) % len(self.rows)
            yield later, self.rows[later]

    def change_after(self, place: int) -> tuple[list[CycleRow], int]:
        """Return the rows between a green and the next, and the place of that one."""
        rows = list(takewhile(attrgetter("in_change"), (row for _, row in self.after(place))))
        return rows, (place + len(rows) + 1) % len(self.rows)

    def never_stopped(self) -> set[int]:
        return always_going(self.rows)

    def places(self) -> Mapping[str, list[int]]:
        """Return where each distinct green occurs, in the plan's order."""
        found: dict[str, list[int]] = {}
        for place, lights in self.greens:
            found.setdefault(lights, []).append(place)
        return found


def always_going(rows: Iterable[CycleRow]) -> set[int]:
    return set.intersection(*(going(row.lights) for row in rows))


def why_never_served(shown: Sequence[str], greens: Sequence[str]) -> str | None:
    for link, letters in enumerate(zip(*shown)):
        is_shut_at_times = any(lights[link] != STOP_THEN_GO for lights in greens)
        if STOP_THEN_GO in letters and not going("".join(letters)) and is_shut_at_times:
            return f"link {link} has only a stop-then-go arrow, and could wait for ever"
    return None


def whole_seconds(seconds: float) -> int:
    """Round up, but not for the error in a sum such as 0.1 + 2.7 + 0.2."""
    return math.ceil(round(seconds, 3))


def join_repeats(rows: Iterable[CycleRow]) -> list[CycleRow]:
    """Make one row of those that follow each other with the same lights, round the cycle too."""
    runs = [list(run) for _, run in groupby(rows, key=attrgetter("lights"))]
    if len(runs) > 1 and runs[0][0].lights == runs[-1][0].lights:
        runs[0] += runs.pop()
    return [run[0] if len(run) == 1 else _joined(run) for run in runs]


def _joined(run: list[CycleRow]) -> CycleRow:
    row = run[0]._replace(seconds=sum(row.seconds for row in run))
    if all(each.shortest is None and each.longest is None for each in run):
        return row
    most = sum(each.most for each in run)
    return row._replace(
        shortest=sum(each.least for each in run), longest=None if math.isinf(most) else most
    )


def long_clearances(plan: PlanCycle) -> Iterator[tuple[int, float]]:
    """Yield each green whose change is long, or long idle, with the change's seconds."""
    always = plan.never_stopped()
    for place, lights in plan.greens:
        rows, _ = plan.change_after(place)
        seconds = sum(row.seconds for row in rows)
        idle = sum(row.seconds for row in rows if going(row.lights) <= always)
        has_walk = bool(going(lights) & plan.crossings)
        if seconds > LONGEST_USUAL_CHANGE or (idle > LONGEST_INTERGREEN and not has_walk):
            yield plan.rows[place].file_index, seconds
