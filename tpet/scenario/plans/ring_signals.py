"""A controlled signal, from a dual ring's plan and the user's rules."""

import math
from collections.abc import Iterator, Mapping, Sequence

from tpet.control.greens import change_seconds
from tpet.control.layout import (
    GREEN_LETTERS,
    UNLIMITED,
    Green,
    Opening,
    Pairing,
    RingPhase,
    Signal,
    Split,
    Stage,
    gives_way,
    going,
    has_priority,
    right_of_way,
)
from tpet.errors import InputError
from tpet.scenario.plans.changes import stages_of, yellow_letter
from tpet.scenario.plans.plan import Pair, whole_seconds
from tpet.scenario.plans.rings import RingPlan, pair_name
from tpet.scenario.plans.stated import check_maximum, check_phases, stated_intergreens
from tpet.scenario.settings import DEFAULT_CLEARANCE, DEFAULT_MIN_GREEN, Rules

LONGEST_PLANNED = 120  # for a phase that has no maximum green


class RingChanges:
    """What shows between two pairs. `clearance` and `stated`, a matrix, are the user's."""

    def __init__(self, plan: RingPlan, clearance: int | None, stated: Mapping[Pair, int]) -> None:
        self._plan, self._stated = plan, stated
        usual = max(each.yellow for each in plan.phases.values()) or DEFAULT_CLEARANCE
        self._yellow, self._clear = {}, {}
        for number, phase in plan.phases.items():
            planned = whole_seconds(phase.yellow or usual)
            self._yellow[number] = clearance or planned
            self._clear[number] = max(planned, self._yellow[number]) + whole_seconds(phase.red)

    def kept(self, old: Pair, new: Pair) -> list[int]:
        """Return the phase that stays green. One that would make a yellow trap starts again."""
        plan, kept = self._plan, sorted({*old} & {*new})
        if not kept:
            return []
        before, staying = plan.lights(old), going(plan.lights(kept)) - plan.crossings
        turns = [n for n in going(before) - staying - plan.crossings if gives_way(before[n])]
        return [] if any((turn, foe) in plan.foes for turn in turns for foe in staying) else kept

    def settling(self, old: Pair, new: Pair, least: Mapping[int, int]) -> int:
        """Return the least time that the new pair shows, given each phase's minimum green.

        A turn that loses its arrow, and then gives way in the phase that stays, needs some time.
        """
        plan = self._plan
        kept = self.kept(old, new)
        lights = zip(plan.lights(old), plan.lights(kept) if kept else "")
        resumes = any(has_priority(before) and gives_way(staying) for before, staying in lights)
        return min(DEFAULT_MIN_GREEN, *(least[number] for number in new)) if resumes else 1

    def between(self, old: Pair, new: Pair) -> tuple[Stage, ...]:
        plan, kept = self._plan, self.kept(old, new)
        before, after = plan.lights(old), plan.lights(new)
        staying = plan.lights(kept) if kept else "r" * len(before)
        ending = {*old} - {*kept}
        ends = {
            n for n, (a, b) in enumerate(zip(before, staying)) if right_of_way(b) < right_of_way(a)
        }
        stated = (
            time - (after[start] not in GREEN_LETTERS)  # the new pair shows for a second
            for (link, start), time in self._stated.items()
            if link in ends
        )
        seconds = max([0, *(self._clear[number] for number in ending), *stated])
        timetable = []
        for link, (a, b) in enumerate(zip(before, after)):
            if link not in ends:
                timetable.append([(0, a if a == b or a in GREEN_LETTERS else "r")])
                continue
            owners = [n for n in ending if plan.phases[n].lights[link] == a]
            yellow = 0 if link in plan.crossings else max(self._yellow[n] for n in owners)
            timetable.append([(0, yellow_letter(before, link, ends, plan.foes)), (yellow, "r")])
        return stages_of(timetable, seconds) if seconds else ()


def controlled_rings(signal: Signal, plan: RingPlan, rules: Rules) -> Signal:
    """Give a signal a green for each compatible pair, and a change from each to every other."""
    own, numbers, pairs = rules.of_signal(signal.id), sorted(plan.phases), plan.pairs()
    check_phases(own, numbers)
    timed = {number: _ring_phase(plan, number, signal.id, rules) for number in numbers}
    stated = stated_intergreens(own, {pair_name(pair): plan.lights(pair) for pair in pairs})
    changes = RingChanges(plan, rules.clearance, stated)
    least = {number: phase.min_green for number, phase in timed.items()}

    def places(phases: Sequence[int] | set[int]) -> tuple[int, ...]:
        return tuple(sorted({numbers.index(number) for number in phases}))

    def hold(old: Pair, new: Pair) -> int:
        starting = {*new} - {*changes.kept(old, new)}
        return max([changes.settling(old, new, least), *(timed[n].walk for n in starting)])

    def is_forbidden(old: Pair, new: Pair) -> bool:
        found = [(a, b) for a, b in own.forbidden if a in {*old} - {*new} and b in {*new} - {*old}]
        if found and new == plan.following(old):
            raise InputError(
                f"the change from phase {found[0][0]} to phase {found[0][1]} is forbidden, but "
                "the order of its rings needs it."
            )
        return bool(found)

    greens = [
        Green(
            file_index=place,
            lights=plan.lights(old),
            min_green=min(least[number] for number in old),
            max_green=min(timed[number].max_green for number in old),
            changes=tuple(changes.between(old, new) for new in pairs),
            holds=tuple(hold(old, new) for new in pairs),
            forbidden=tuple(n for n, new in enumerate(pairs) if is_forbidden(old, new)),
            pairing=Pairing(
                name=pair_name(old),
                phases=places(old),
                following=pairs.index(plan.following(old)),
                kept=tuple(places(changes.kept(old, new)) for new in pairs),
                passed=tuple(places(plan.passed(old, new)) for new in pairs),
                settling=tuple(changes.settling(old, new, least) for new in pairs),
            ),
        )
        for place, old in enumerate(pairs)
    ]
    return signal._replace(
        greens=tuple(greens),
        cycle=tuple(_planned_cycle(plan, greens)),
        opening=Opening((), max(least[number] for number in pairs[0])),
        ring_phases=tuple(timed.values()),
    )


def _ring_phase(plan: RingPlan, number: int, signal: str, rules: Rules) -> RingPhase:
    phase, (least, most) = plan.phases[number], rules.green_limits(signal, number)
    least = least or max(1, whole_seconds(phase.shortest))
    check_maximum(number, least=least, most=most)
    has_crossing = bool(going(phase.lights) & plan.crossings)
    return RingPhase(
        number=number,
        lights=phase.lights,
        side=plan.side_of(number),
        min_green=least,
        max_green=most or max(least, math.floor(round(min(phase.longest, UNLIMITED), 3))),
        walk=max(least, whole_seconds(phase.walk) if has_crossing else 0),
        recall=phase.recall or number in rules.of_signal(signal).never_skip,
        leads=plan.leads(number),
    )


def _planned_cycle(plan: RingPlan, greens: Sequence[Green]) -> Iterator[Split]:
    """Run each phase to the file's maximum, or as near as the other ring allows."""
    pairs = plan.pairs()
    longest = {n: min(phase.longest, LONGEST_PLANNED) for n, phase in plan.phases.items()}
    pair, left = pairs[0], {number: longest[number] for number in pairs[0]}
    while True:
        green, following = greens[pairs.index(pair)], plan.following(pair)
        assert green.pairing
        seconds = max(*green.pairing.settling, int(min(left.values())))
        spent = {new: seconds + change_seconds(way) for new, way in zip(pairs, green.changes)}
        # One ring goes ahead alone if the other has time left after the change.
        alone = (
            new
            for new, kept in zip(pairs, green.pairing.kept)
            if len(kept) == 1 and new != pair and {*new} <= {*pair, *following}
            if all(left[number] >= spent[new] + DEFAULT_MIN_GREEN for number in {*new} & {*pair})
        )
        new = next(alone, following)
        owed = (plan.phases[n].shortest - longest[n] + left[n] for n in {*pair} - {*new})
        yield Split(pairs.index(pair), max([seconds, *map(whole_seconds, owed)]))
        if new == pairs[0]:
            return
        pair, left = new, {n: left[n] - spent[new] if n in pair else longest[n] for n in new}
