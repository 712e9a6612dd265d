"""The times that a plan gives each link and each pair of links, measured from its rows."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product, takewhile
from typing import NamedTuple

from tpet.control.layout import GREEN_LETTERS, gives_way, going, right_of_way
from tpet.scenario.plans.plan import (
    LONGEST_INTERGREEN,
    RED_YELLOW,
    YELLOW_LETTERS,
    CycleRow,
    Pair,
    PlanCycle,
    whole_seconds,
)
from tpet.scenario.settings import DEFAULT_CLEARANCE


class Start(NamedTuple):
    """A link turns green, or one that gave way gains priority."""

    link: int
    from_red: bool


def starts(before: str, after: str) -> list[Start]:
    return [
        Start(link, from_red=old not in GREEN_LETTERS)
        for link, (old, new) in enumerate(zip(before, after))
        if right_of_way(new) > right_of_way(old)
    ]


def _total(rows: Iterable[CycleRow]) -> int:
    return whole_seconds(sum(row.seconds for row in rows))


class PlanTimes:
    """Where a plan gives a link or a pair several times, these keep the safest."""

    def __init__(self, plan: PlanCycle) -> None:
        self._plan, rows = plan, plan.rows
        self._going = [going(row.lights) for row in rows]
        self._starts = [starts(rows[n - 1].lights, row.lights) for n, row in enumerate(rows)]
        links = range(len(rows[0].lights))
        self.yellow = [0 for _ in links]
        self.red_yellow = [0 for _ in links]
        self.clearance = [0 for _ in links]  # from the end of its green until anything starts
        self.shortest_green = [math.inf for _ in links]
        self.together = {pair for green in self._going for pair in product(green, green)}
        self.traps: set[Pair] = set()  # a turn that gives way ends while this foe goes on
        self.least_gap: dict[Pair, int] = {}
        self._gaps: dict[tuple[int, Start], list[int]] = defaultdict(list)
        for place in range(len(rows)):
            for link in self._going[place - 1] - self._going[place]:
                self._measure_end(place, link)
        self._fill_in()
        self._longest_after, self._longest_before = self._longest_intergreens()
        self.head_starts = self._head_starts()

    def intergreen(self, ending: int, start: Start) -> int:
        """Return the least time from the end of a link's green to the start of a foe's."""
        gaps = self._gaps.get((ending, start)) or self._gaps.get((ending, Start(start.link, True)))
        if gaps:
            return max(gaps)
        return max(self._longest_after[ending], self._longest_before[start.link])

    def _from(self, place: int) -> Iterator[tuple[int, CycleRow]]:
        return self._plan.after(place - 1)

    def _back_from(self, place: int) -> Iterator[CycleRow]:
        """Go once round the cycle backwards, from the row before this one."""
        rows = self._plan.rows
        return (rows[place - step] for step in range(1, len(rows) + 1))

    def _green_until(self, place: int, link: int) -> list[CycleRow]:
        return list(takewhile(lambda r: r.lights[link] in GREEN_LETTERS, self._back_from(place)))

    def _measure_end(self, place: int, link: int) -> None:
        plan = self._plan
        green = sum(row.least for row in self._green_until(place, link))
        self.shortest_green[link] = min(self.shortest_green[link], green)
        later = (row for _, row in self._from(place))
        yellow = _total(takewhile(lambda row: row.lights[link] in YELLOW_LETTERS, later))
        self.yellow[link] = max(self.yellow[link], yellow)
        if gives_way(plan.rows[place - 1].lights[link]):
            self.traps.update((link, other) for other in self._going[place])
        self._measure_gaps(place, link, yellow)

    def _measure_gaps(self, place: int, link: int, yellow: int) -> None:
        """A long gap is an intergreen only if no other traffic has its turn in it."""
        plan, is_walk = self._plan, link in self._plan.crossings
        seconds, cleared, clearing = 0.0, False, True
        seen: set[Start] = set()
        lost, is_back = right_of_way(plan.rows[place - 1].lights[link]), False
        for at, row in self._from(place):
            if is_back and link not in self._going[at]:
                break
            gap = whole_seconds(seconds)
            if not cleared and gap >= yellow and self._starts_anything(at):
                self.clearance[link], cleared = max(self.clearance[link], gap), True
            for start in set(self._starts[at]) - seen:
                seen.add(start)
                pair = link, start.link
                self.least_gap[pair] = min(gap, self.least_gap.get(pair, gap))
                if pair in plan.foes and (clearing or gap <= LONGEST_INTERGREEN):
                    self._gaps[link, start].append(gap)
            if right_of_way(row.lights[link]) >= lost:
                break
            is_back = link in self._going[at]  # giving way, so its priority may still be clearing
            # The vehicles beside a crossing may keep their green while it clears.
            clearing &= row.in_change or (is_walk and not self._starts[at])
            clearing &= all(start.link in plan.crossings for start in self._starts[at])
            seconds += row.seconds

    def _starts_anything(self, place: int) -> bool:
        row = self._plan.rows[place]
        return bool(self._starts[place]) or not row.in_change or RED_YELLOW in row.lights

    def _fill_in(self) -> None:
        """Measure the red-yellows, and time the links that the plan ends abruptly, or never."""
        plan = self._plan
        for place, starting in enumerate(self._starts):
            for link, _ in starting:
                rows = takewhile(lambda r: r.lights[link] == RED_YELLOW, self._back_from(place))  # noqa: B023
                self.red_yellow[link] = max(self.red_yellow[link], _total(rows))
        if plan.clearances:
            return
        usual = max(self.yellow) or DEFAULT_CLEARANCE
        for link, yellow in enumerate(self.yellow):
            if link in plan.crossings:
                self.clearance[link] = self.clearance[link] or DEFAULT_CLEARANCE
            else:
                self.yellow[link] = yellow or usual
                self.clearance[link] = max(self.clearance[link], self.yellow[link])

    def _longest_intergreens(self) -> tuple[list[int], list[int]]:
        """Return the longest that the plan uses after each link, and before each."""
        after, before = list(self.clearance), [0 for _ in self.clearance]
        for (ending, start), gaps in self._gaps.items():
            after[ending] = max(after[ending], *gaps)
            # A longer gap is owed to the link that ends, such as a crossing.
            short = [gap for gap in gaps if gap <= LONGEST_INTERGREEN]
            before[start.link] = max([before[start.link], *short])
        # Other traffic may start while a crossing clears. Keep as much of that as the walk takes.
        for link, walk in self._plan.crossing_times:
            foes = (foe for crossing, foe in self._plan.foes if crossing == link)
            planned = min((self.least_gap.get((link, foe), walk) for foe in foes), default=0)
            after[link] = max(after[link], min(planned, walk))
        return after, before

    def _head_starts(self) -> dict[Pair, int]:
        """Return the foes of which the first always turns green shortly before the second."""
        leads: dict[Pair, float] = {}
        for place, starting in enumerate(self._starts):
            followers = {start.link for start in starting if start.from_red}
            for pair in self._plan.foes:
                if pair[1] in followers:
                    both = pair[0] in self._going[place]
                    lead = _total(self._green_until(place, pair[0])) if both else 0
                    leads[pair] = min(lead, leads.get(pair, lead))
        return {pair: int(lead) for pair, lead in leads.items() if 0 < lead <= LONGEST_INTERGREEN}
