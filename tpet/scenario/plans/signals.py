"""A controlled signal, from its plan and the user's rules."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter

from tpet.control.layout import UNLIMITED, Green, Opening, Signal, Split, going
from tpet.errors import InputError
from tpet.scenario.plans.changes import Changes, events
from tpet.scenario.plans.holds import Holds
from tpet.scenario.plans.pauses import with_pauses
from tpet.scenario.plans.plan import CycleRow, PlanCycle, whole_seconds
from tpet.scenario.plans.stated import (
    check_maximum,
    check_phases,
    forbidden_changes,
    rerouted,
    stated_intergreens,
)
from tpet.scenario.settings import DEFAULT_MIN_GREEN, Rules


@contextmanager
def about_signal(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Signal {name!r}: {error}") from None


def planned_cycle(rows: Iterable[tuple[int, float]]) -> tuple[Split, ...]:
    """Return a plan's (green, seconds) rows, with those of one green in a row added up."""
    runs = groupby(rows, key=itemgetter(0))
    splits = [(green, sum(seconds for _, seconds in run)) for green, run in runs]
    if len(splits) > 1 and splits[0][0] == splits[-1][0]:
        splits[0] = splits[0][0], splits[0][1] + splits.pop()[1]
    return tuple(Split(green, max(1, round(seconds))) for green, seconds in splits)


def green_limits(row: CycleRow, least: int | None, most: int | None) -> tuple[int, int]:
    """Return a green's minimum and maximum. `least` and `most` are the user's."""
    longest = max(1, math.floor(round(row.longest or UNLIMITED, 3)))
    given = min(DEFAULT_MIN_GREEN, longest) if row.shortest is None else row.shortest
    least = least or max(1, whole_seconds(given))
    return least, most or max(least, longest)


def controlled(signal: Signal, plan: PlanCycle, rules: Rules) -> Signal:
    """Give a signal its plan's greens, and a change from each to every other."""
    places, own = plan.places(), rules.of_signal(signal.id)
    numbered = {plan.rows[found[0]].file_index: lights for lights, found in places.items()}
    changes = Changes(plan, rules.clearance, stated_intergreens(own, numbered))
    stages = {old: {new: changes.between(old, new) for new in places} for old in places}
    limits, holds = {}, {}
    for number, lights in numbered.items():
        least, most = rules.green_limits(signal.id, number)
        # A green that occurs twice keeps the longer of each time.
        found = [green_limits(plan.rows[place], least, most) for place in places[lights]]
        limits[lights] = tuple(map(max, zip(*found)))
        exits = {new: change for new, change in stages[lights].items() if new != lights}
        usual = 0 if least else min(DEFAULT_MIN_GREEN, limits[lights][1])
        holds[lights] = Holds(lights, exits, changes, _least_link_greens(plan, changes, usual))
    needed = {
        (old, new): max(limits[new][0], holds[new].after(old, stages[old][new]))
        for old in places
        for new in places
        if old != new
    }
    greens = []
    for number, lights in numbered.items():
        least = min(hold for (_, new), hold in needed.items() if new == lights)
        greens.append(
            Green(
                file_index=number,
                lights=lights,
                min_green=least,
                max_green=max(least, limits[lights][1]),
                changes=tuple(stages[lights].values()),
                holds=tuple(needed.get((lights, new), least) for new in places),
            )
        )
    order = list(places)
    cycle = planned_cycle((order.index(x), plan.rows[place].seconds) for place, x in plan.greens)
    opening = _opening(greens[0], plan, changes, holds[order[0]])
    signal = with_stated_rules(signal._replace(cycle=cycle, opening=opening), greens, rules)
    return signal if rules.sensing == "loops" else with_pauses(signal)  # none is inside a junction


def with_stated_rules(signal: Signal, greens: Sequence[Green], rules: Rules) -> Signal:
    """Give a signal its greens, once the user's limits and forbidden changes fit them."""
    own, numbers = rules.of_signal(signal.id), [green.file_index for green in greens]
    check_phases(own, numbers)
    for place, green in enumerate(greens):
        most = rules.green_limits(signal.id, green.file_index)[1]
        least = max([green.min_green, *(each.holds[place] for each in greens if each.holds)])
        check_maximum(green.file_index, least=least, most=most)
    forbidden = forbidden_changes(own, numbers, rules.follows_order)
    return signal._replace(greens=rerouted(greens, forbidden) if forbidden else tuple(greens))


def _least_link_greens(plan: PlanCycle, changes: Changes, usual: int) -> list[int]:
    """A WALK lasts as long as in the plan. Any other link gets that, or the usual minimum."""
    return [
        whole_seconds(time if link in plan.crossings and time < math.inf else min(time, usual))
        for link, time in enumerate(changes.times.shortest_green)
    ]


def _opening(first: Green, plan: PlanCycle, changes: Changes, holds: Holds) -> Opening | None:
    """Return how an episode begins, unless the first green may be left before it has shown."""
    stages, lights = changes.opening(first.lights), first.lights
    # A change that lets some links run on would show them for those few seconds alone.
    runs_on = any(
        time > 0
        for new, change in zip(plan.places(), first.changes)
        for time, _ in events(lights, change, new).ends
    )
    leads = any(going(stage.lights) - plan.never_stopped() for stage in stages)
    if not (leads or runs_on or going(lights) & plan.crossings):
        return None
    return Opening(stages, max(first.min_green, holds.after("r" * len(lights), stages)))
