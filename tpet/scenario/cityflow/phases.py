"""Tell a CityFlow junction's greens from its clearances, and give it the papers' phases."""

import math
from collections.abc import Iterable
from itertools import permutations
from typing import NamedTuple

from tpet.control.layout import UNLIMITED, Green, Signal, Stage
from tpet.errors import InputError
from tpet.scenario.cityflow.network import Junction, LightPhase
from tpet.scenario.plans.plan import LONGEST_INTERGREEN, CycleRow, PlanCycle
from tpet.scenario.plans.signals import about_signal, planned_cycle, with_stated_rules
from tpet.scenario.settings import DEFAULT_CLEARANCE, Rules

PAPER_TURNS = ("straight", "straight", "left", "left")


class Choice(NamedTuple):
    file_index: int
    links: frozenset[int]
    clearance: int


def lights_text(junction: Junction, green: Iterable[int]) -> str:
    links = set(green)
    return "".join("G" if n in links else "r" for n in range(len(junction.road_links)))


def _harmless_links(junction: Junction) -> set[int]:
    """Return the right turns that a long phase serves. A clearance may let them go early."""
    served = {n for p in junction.phases if p.seconds > LONGEST_INTERGREEN for n in p.links}
    return {link for link in served if junction.road_links[link].turn == "right"}


def find_clearances(junction: Junction) -> set[int]:
    """Return the phases that only empty the junction: short ones that start nothing new."""
    phases, harmless, count = junction.phases, _harmless_links(junction), len(junction.phases)
    longest = max(range(count), key=lambda n: phases[n].seconds)
    clearances: set[int] = set()
    green = phases[longest]
    for number in (n % count for n in range(longest + 1, longest + count)):
        before, phase, after = phases[number - 1], phases[number], phases[(number + 1) % count]
        short = phase.seconds <= LONGEST_INTERGREEN and phase.seconds < green.seconds
        starts_nothing = phase.links - before.links <= harmless
        if (number - 1) % count in clearances:
            # A protected turn can have the same links as the clearance that leads into it.
            is_turn = phase.seconds >= before.seconds and not phase.links <= after.links
            # So can an empty green, which is longer than the clearances on both sides of it.
            beside = max(before.seconds, after.seconds, DEFAULT_CLEARANCE)
            is_between = phase.seconds > beside and after.links <= phase.links
            clears = short and starts_nothing and not is_turn and not is_between
        else:
            as_short = phase.seconds <= min(DEFAULT_CLEARANCE, green.seconds)
            only_shuts = as_short and phase.links < before.links and phase.links <= after.links
            clears = only_shuts or (short and starts_nothing)
        if clears:
            clearances.add(number)
        else:
            green = phase
    return clearances


def find_choices(junction: Junction) -> list[Choice]:
    """Return the distinct greens that let something go, each with its clearance time."""
    phases, clearances, count = junction.phases, find_clearances(junction), len(junction.phases)
    after: dict[int, float] = {}
    for number in sorted(set(range(count)) - clearances):
        after[number], later = 0.0, (number + 1) % count
        while later in clearances:
            after[number] += phases[later].seconds
            later = (later + 1) % count
    usual = max(after.values()) or DEFAULT_CLEARANCE
    always = frozenset.intersection(*(phase.links for phase in phases))
    choices: dict[frozenset[int], Choice] = {}
    for number, seconds in after.items():
        links = phases[number].links
        if links != always:
            first = choices.get(links, Choice(number, links, 0))
            choices[links] = first._replace(
                clearance=max(first.clearance, math.ceil(seconds or usual))
            )
    return list(choices.values())


def _prepares(phase: LightPhase, following: LightPhase) -> bool:
    """Whether a short phase only gives some links of the next green a head start."""
    return phase.seconds <= LONGEST_INTERGREEN < following.seconds and phase.links < following.links


def junction_plan(junction: Junction) -> PlanCycle:
    phases, clearances = junction.phases, find_clearances(junction)
    times = {choice.links: choice.clearance for choice in find_choices(junction)}
    rows: list[CycleRow] = []
    greens = []
    last_green = max(set(range(len(phases))) - clearances)
    open_links = frozenset.intersection(*(phase.links for phase in phases[last_green:]))
    for place, phase in enumerate(phases):
        links = phase.links
        if place in clearances:  # the right turns that a clearance opens are no head start
            links &= open_links
        open_links = links
        in_change = place in clearances or _prepares(phase, phases[(place + 1) % len(phases)])
        rows.append(
            CycleRow(place, lights_text(junction, links), phase.seconds, in_change=in_change)
        )
        if not in_change and links in times:
            greens.append((place, rows[-1].lights))
    roads = [link.start for link in junction.road_links]
    return PlanCycle(
        rows=tuple(rows),
        greens=tuple(greens),
        # The file has no table of conflicts. Links from different roads are taken to be foes.
        foes=frozenset(
            (a, b) for a, b in permutations(range(len(roads)), 2) if roads[a] != roads[b]
        ),
        clearances=tuple(times[phases[place].links] for place, _ in greens),
    )


def paper_misfit(junction: Junction) -> str | None:
    """Return why a junction does not have the papers' four phases, if it does not."""
    if len(junction.phases) < 5:
        return f"it has {len(junction.phases)} light phases, not a clearance and four greens"
    clearance = junction.phases[0].links
    if any(junction.road_links[link].turn != "right" for link in clearance):
        return "its light phase 0 is not a clearance: it lets more than right turns go"
    for number, turn in enumerate(PAPER_TURNS, start=1):
        links = junction.phases[number].links
        turns = {junction.road_links[link].turn for link in links - clearance} - {"right"}
        if turns != {turn} or not clearance <= links:
            return f"its light phase {number} is not the clearance plus {turn} movements alone"
    served = frozenset.union(*(phase.links for phase in junction.phases[1:5]))
    if any(not phase.links <= served for phase in junction.phases):
        return "its light phases 1 to 4 leave some movements without a green"
    return None


def paper_signal(signal: Signal, junction: Junction, rules: Rules, every_green: bool) -> Signal:
    if reason := paper_misfit(junction):
        raise InputError(
            f"The paper protocol does not fit signal {junction.id!r}: {reason}. "
            "Use the responsive protocol."
        )
    clearance = Stage(
        lights_text(junction, junction.phases[0].links), rules.clearance or DEFAULT_CLEARANCE
    )
    if clearance.seconds >= rules.decision_interval:
        raise InputError("The paper protocol needs an interval longer than the clearance.")
    numbers = [1, 2, 3, 4]
    if every_green and not (rules.follows_order or rules.max_red or junction.id in rules.signals):
        further = enumerate(junction.phases[5:9], start=5)
        numbers += [number for number, phase in further if junction.phases[0].links <= phase.links]
    greens = []
    for old in numbers:
        least, most = rules.green_limits(junction.id, old)
        greens.append(
            Green(
                file_index=old,
                lights=lights_text(junction, junction.phases[old].links),
                min_green=least or rules.decision_interval - int(clearance.seconds),
                max_green=most or UNLIMITED,
                changes=tuple(() if new == old else (clearance,) for new in numbers),
            )
        )
    cycle = planned_cycle(enumerate(junction.phases[number].seconds for number in numbers))
    with about_signal(junction.id):
        if rules.of_signal(junction.id).intergreens:
            raise InputError("the paper protocol has one clearance, and takes no intergreens.")
        return with_stated_rules(signal._replace(cycle=cycle), greens, rules)
