"""What a plan really does, measured from its rows: gaps, leads, greens, yellows and traps.

Each link has two *rights*. Right `link` is held while it is green, and right `links + link` while
it is green with priority. Matrices are indexed by the earlier right, then by the later.
"""

from itertools import groupby
from typing import Any

import numpy as np

from tpet.audit.plan import Pairs, PlanRow, SignalPlan
from tpet.sim.journal import GIVE_WAY, PRIORITY, YELLOW, aspects_of

LONGEST_INTERGREEN = 10.0
LONGEST_WALK_LEAD = 10.0
SHORTEST_STAGE = 4.0  # anything shorter is a step between stages
USUAL_MIN_GREEN = 5.0


class Timings:
    """Times are the least that the plan allows, and infinite for what it never does."""

    def __init__(self, plan: SignalPlan) -> None:
        self._rows = rows = _reached(plan.rows)
        self._aspects = aspects = np.array([aspects_of(row.lights) for row in rows])
        self.links = links = aspects.shape[1]
        self._green = green = aspects >= GIVE_WAY
        self._held = np.hstack([green, aspects == PRIORITY])
        self._steps = [(place, to) for place, row in enumerate(rows) for to in row.successors]
        self._planned = np.array([[row.seconds] for row in rows])
        self._least = np.array([[_least(row)] for row in rows])
        self.is_crossing = np.isin(np.arange(links), list(plan.crossings))
        self.foes = as_matrix(plan.foes, links)
        self.together = self._held.T @ self._held
        self.served = green.any(axis=0)
        self.shortest_green = self._least_at(self._since(~green, self._least), green, ~green)
        not_yellow = aspects != YELLOW
        ending = green | ~not_yellow
        self.yellow = self._least_at(self._since(not_yellow, self._least), ending, ~ending)
        self.stage_minimum, protected = self._stages()
        self.protected = protected & (aspects == GIVE_WAY).any(axis=0)
        self.traps = as_matrix(plan.oncoming, links) & ~self._own_traps()
        self.gap = self._gaps(self._least)
        self.in_succession = self._gaps(self._planned) <= LONGEST_INTERGREEN
        # In CityFlow, a long phase that lets nothing go is an empty green, and clears nothing.
        clearing = np.isfinite(self._gaps(self._clearing_times())) & plan.has_yellow
        self.long_clearance = clearing & ~self.in_succession

    def _since(self, marked: Any, seconds: Any) -> Any:
        """Return, for the end of each row and each column, the least time since a marked row."""
        since = np.where(marked, 0.0, np.inf)
        while True:
            before = since.copy()
            for old, new in self._steps:
                since[new] = np.minimum(since[new], since[old] + seconds[new])
            if (since == before).all():
                return since.round(3)

    def _least_at(self, times: Any, before: Any, after: Any) -> Any:
        """Return the least of some times, over the steps from a `before` row to an `after` row."""
        at_steps = [np.where(before[a] & after[b], times[a], np.inf) for a, b in self._steps]
        return np.min(at_steps, axis=0)

    def _gaps(self, seconds: Any) -> Any:
        """Return the least time from holding one right to gaining another."""
        held, since = self._held, self._since(self._held, seconds)
        gaps = np.full(self.together.shape, np.inf)
        for old, new in self._steps:
            gained = held[new] & ~held[old]
            gaps[:, gained] = np.minimum(gaps[:, gained], since[old][:, None])
            gaps[np.ix_(held[new], gained)] = 0.0
        return gaps

    def _clearing_times(self) -> Any:
        """Return each row's time for each right, or infinity if it does more than clear that right.

        Vehicles clear while all is red. Pedestrians clear until more vehicles are let go.
        """
        walks = np.tile(self.is_crossing, 2)
        all_red: Any = ~(self._green & ~self._green.all(axis=0)).any(axis=1)
        starts_none = np.ones(len(self._rows), bool)
        for old, new in self._steps:
            starts_none[new] &= not (self._held[new] & ~self._held[old] & ~walks).any()
        clears = np.where(walks, starts_none[:, None], all_red[:, None])
        return np.where(clears, self._least, np.inf)

    def _stages(self) -> tuple[Any, Any]:
        """Return each link's least minimum green, and whether some stage gives it priority."""
        minimum, protected = np.full(self.links, np.inf), np.zeros(self.links, bool)
        stages = [list(rows) for _, rows in groupby(self._rows, lambda row: row.lights)]
        if len(stages) > 1 and stages[0][0].lights == stages[-1][0].lights:
            stages[0] += stages.pop()
        for rows in stages:
            aspects, planned = aspects_of(rows[0].lights), sum(row.seconds for row in rows)
            if planned < SHORTEST_STAGE or set(rows[0].lights) & set("yYu"):
                continue
            stated = any(row.shortest is not None for row in rows)
            least = round(sum(map(_least, rows)), 3) if stated else min(planned, USUAL_MIN_GREEN)
            minimum = np.where(aspects >= GIVE_WAY, np.minimum(minimum, least), minimum)
            protected |= aspects == PRIORITY
        return minimum, protected

    def _own_traps(self) -> Any:
        green, traps = self._green, np.zeros_like(self.foes)
        for old, new in self._steps:
            stopped = (self._aspects[old] == GIVE_WAY) & ~green[new]
            traps |= np.outer(stopped, green[old] & green[new])
        return traps

    def head_starts(self) -> Any:
        """Return the short lead that a link with priority always has over a foe, or else 0."""
        green = self._green
        least, planned = (self._since(~green, seconds) for seconds in (self._least, self._planned))
        lead, usual = np.full((2, self.links, self.links), np.inf)
        for old, new in self._steps:
            gained = green[new] & ~green[old]
            leading = np.outer(green[new], gained)
            has_priority = (self._aspects[new] == PRIORITY) | self.is_crossing
            seconds = np.where(has_priority, least[old], 0.0)
            lead = np.where(leading, np.minimum(lead, seconds[:, None]), lead)
            usual = np.where(leading, np.minimum(usual, planned[old][:, None]), usual)
            lead[np.outer(gained, green[new])] = 0.0
        longest = np.where(self.is_crossing, LONGEST_WALK_LEAD, SHORTEST_STAGE)
        return np.where(self.foes & ~self.is_crossing & (usual <= longest[:, None]), lead, 0.0)


def _least(row: PlanRow) -> float:
    return row.seconds if row.shortest is None else min(row.seconds, row.shortest)


def as_matrix(pairs: Pairs, links: int) -> Any:
    matrix = np.zeros((links, links), bool)
    for pair in pairs:
        matrix[pair] = True
    return matrix


def _reached(rows: tuple[PlanRow, ...]) -> list[PlanRow]:
    """Return the rows that can follow the first, in the order that they come."""
    places: dict[int, int] = {}
    waiting = [0]
    while waiting:
        if (place := waiting.pop()) not in places:
            places[place] = len(places)
            waiting += reversed(rows[place].successors)
    return [
        rows[place]._replace(successors=tuple(places[to] for to in rows[place].successors))
        for place in places
    ]
