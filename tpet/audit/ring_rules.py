"""What a dual ring may show, worked out from the phases of its program and the user's rules."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from tpet.audit.plan import PlanRow, RingRow, SignalPlan
from tpet.audit.records import AuditedRingPhase, AuditedRings, LinkAspect
from tpet.audit.timings import USUAL_MIN_GREEN
from tpet.control.layout import UNLIMITED
from tpet.scenario.settings import Rules
from tpet.sim.journal import GIVE_WAY, PRIORITY, aspects_of

LETTERS = "rrsgG"  # by aspect


def are_compatible(one: RingRow, other: RingRow) -> bool:
    """Whether two phases can be green together: on one side of the barrier, in different rings."""
    (one_first, one_second), (first, second) = (
        [place >= 0 for place in each.places] for each in (one, other)
    )
    either_way = one_first and second, one_second and first
    return one.side == other.side and any(either_way) and (one == other or not all(either_way))


def paired_rows(phases: tuple[RingRow, ...]) -> tuple[PlanRow, ...]:
    """Return each phase, alone and beside every other that it may run with, in no real order."""
    shown = {
        "".join(LETTERS[x] for x in np.maximum(aspects_of(a.lights), aspects_of(b.lights)))
        for a in phases
        for b in phases
        if are_compatible(a, b)
    }
    return tuple(
        PlanRow(lights, USUAL_MIN_GREEN, None, ((place + 1) % len(shown),))
        for place, lights in enumerate(sorted(shown))
    )


def own_links(phases: tuple[RingRow, ...]) -> Any:
    """For each phase, mark the links that show it: no other gives them so much right of way."""
    aspects = np.array([aspects_of(phase.lights) for phase in phases])
    best = (aspects == aspects.max(axis=0)) & (aspects >= GIVE_WAY)
    return best & (best.sum(axis=0) == 1)


def least_of_phases(phases: Iterable[RingRow], seconds: Callable[[RingRow], float]) -> Any:
    """For each right, return the least of a time over the phases that give it, or infinity."""
    times = []
    for phase in phases:
        aspects = aspects_of(phase.lights)
        held = np.concatenate([aspects >= GIVE_WAY, aspects == PRIORITY])
        times.append(np.where(held, round(seconds(phase), 3), np.inf))
    return np.min(times, axis=0)


class RingRules:
    """The records for one signal. Only the phases that the lights can tell apart have one."""

    def __init__(
        self, plan: SignalPlan, name: str, rules: Rules, *, is_guarded: bool, max_red: int
    ) -> None:
        self._plan, self._name, self._rules = plan, name, rules
        self._is_guarded, self._max_red = is_guarded, max_red
        self._own = dict(zip(plan.rings, own_links(plan.rings)))
        self.phases = [phase for phase in plan.rings if self._own[phase].any()]

    def signal(self, first_phase: int) -> AuditedRings:
        rules, unseen = self._rules, [p for p in self._plan.rings if p not in self.phases]
        stated = [
            t for row in rules.of_signal(self._name).intergreens.values() for t in row.values()
        ]
        turns = [max(self._least(p), p.walk) + sum(self._clearance(p)) + 1 for p in unseen]
        return AuditedRings(
            first_phase=first_phase,
            end_phase=first_phase + len(self.phases),
            is_guarded=self._is_guarded,
            keeps_order=self._is_guarded and rules.keep_order,
            in_sequence=self._is_guarded and rules.skip_uncalled,
            max_red=self._max_red,
            unseen=math.ceil(sum(turns) + max(stated, default=0)),
        )

    def phase(self, phase: RingRow, first_link: int, marks: list[LinkAspect]) -> AuditedRingPhase:
        """It adds the phase's own links, and then those that it keeps waiting, to `marks`."""
        rules, plan, own = self._rules, self._plan, self._rules.of_signal(self._name)
        aspects, first_mark = aspects_of(phase.lights), len(marks)
        links = np.flatnonzero(self._own[phase]).tolist()
        marks += [LinkAspect(first_link + link, aspects[link]) for link in links]
        end_own = len(marks)
        beside = [aspects_of(p.lights) for p in plan.rings if are_compatible(phase, p)]
        shut = np.flatnonzero(np.max([aspects, *beside], axis=0) < GIVE_WAY).tolist()
        marks += [LinkAspect(first_link + link, GIVE_WAY) for link in shut]
        yellow, red = self._clearance(phase)
        whole = math.ceil if self._is_guarded else math.floor
        least, most = self._least(phase), rules.green_limits(self._name, phase.number)[1]
        has_crossing = any(aspects[link] >= GIVE_WAY for link in plan.crossings)
        barred = [a for a, b in own.forbidden if b == phase.number and self._is_guarded]
        return AuditedRingPhase(
            first_mark=first_mark,
            end_own=end_own,
            end_mark=len(marks),
            first_place=phase.places[0],
            second_place=phase.places[1],
            side=phase.side,
            rivals=self._bits(
                p for p in self.phases if not are_compatible(phase, p) and p != phase
            ),
            forbidden=self._bits(p for p in self.phases if p.number in barred)
            * (len(self.phases) == len(plan.rings)),
            min_green=whole(least),
            walk=whole(phase.walk) if self._is_guarded and has_crossing else 0,
            max_green=most or int(min(phase.longest, UNLIMITED)),
            yellow=0 if plan.crossings.issuperset(links) else whole(yellow),
            red=whole(red) if self._is_guarded else 0,
            clearance=whole(round(max(yellow, phase.yellow) + red, 3)),
            recall=phase.recall or phase.number in own.never_skip,
        )

    def _least(self, phase: RingRow) -> float:
        """A program that SUMO runs may be the file's own, or have the user's minimum greens."""
        asked = self._rules.green_limits(self._name, phase.number)[0]
        if self._is_guarded:
            return asked or (int(phase.longest) if phase.runs_to_maximum else phase.shortest)
        return min(phase.shortest, asked or math.inf)

    def _clearance(self, phase: RingRow) -> tuple[float, float]:
        return (self._is_guarded and self._rules.clearance) or phase.yellow, phase.red

    def _bits(self, phases: Iterable[RingRow]) -> int:
        return sum(1 << self.phases.index(phase) for phase in phases)
