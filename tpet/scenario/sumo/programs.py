"""Signal programs: which of their phases are greens, and which belong to a change."""

import copy
import math
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from xml.etree.ElementTree import Element, SubElement

from tpet.control.greens import hold_after
from tpet.control.layout import Link, Signal, gives_way, going, has_priority, right_of_way
from tpet.scenario.plans.plan import (
    RED_YELLOW,
    YELLOW_LETTERS,
    CycleRow,
    PlanCycle,
    always_going,
    join_repeats,
    long_clearances,
    why_never_served,
)
from tpet.scenario.plans.signals import controlled, green_limits
from tpet.scenario.settings import Rules
from tpet.scenario.sumo.documents import seconds
from tpet.scenario.sumo.nema import NemaProgram
from tpet.scenario.sumo.network import SumoNetwork

CHANGING_LETTERS = YELLOW_LETTERS + RED_YELLOW
DARK_LETTERS = "Oo"
SHORTEST_GREEN = 4.0
WALKING_SPEED = 1.2  # metres a second, as signal timing manuals assume
ACTUATED_MAX_GREEN = 50  # what netconvert gives the actuated programs that it builds
# Without it SUMO ignores the loop on a lane whose links are not all green, or that must give way.
JAM_DETECTION = {"jam-threshold": 5.0}


class Program:
    main_links: Collection[int] = ()  # it does not say which street is the main one

    def __init__(self, logic: Element, network: SumoNetwork, fixed_because: str | None) -> None:
        self.id, self._logic = logic.attrib["id"], logic
        elements = logic.findall("phase")
        self._rows = _read_rows(elements, _cycle(elements, logic.get("type") == "actuated"))
        self.unreached = sorted(set(range(len(elements))) - {r.file_index for r in self._rows})
        self.links: tuple[Link, ...] = network.links(self.id, [row.lights for row in self._rows])
        crossings = frozenset(n for n, link in enumerate(self.links) if link.turn == "crossing")
        rows = join_repeats(self._rows)
        greens = _find_greens(rows, crossings)
        self.plan = PlanCycle(
            rows=tuple(row._replace(in_change=n not in greens) for n, row in enumerate(rows)),
            greens=tuple(sorted(greens.items())),
            foes=network.foes(self.id, len(self.links)),
            crossings=crossings,
            crossing_times=tuple((n, _walking_time(self.links[n], network)) for n in crossings),
        )
        self.fixed_because = fixed_because or _why_uncontrollable(self.plan)

    def controlled(self, signal: Signal, rules: Rules) -> Signal:
        return controlled(signal, self.plan, rules)

    def warnings(self) -> Iterator[str]:
        for phase, time in long_clearances(self.plan):
            yield (
                f"the clearance after phase {phase} takes {time:g} s, which is suspiciously "
                "long. No policy can shorten it."
            )

    def actuated(self, rules: Rules, guarded: Signal) -> Element:
        """Return the program under SUMO's gap-based control, with every green free to vary.

        The guard's minimum greens keep each WALK and intergreen whole here too.
        """
        greens = guarded.greens
        order = [green.lights for green in greens]
        logic = copy.deepcopy(self._logic)
        logic.attrib |= {"type": "actuated", "programID": "tpet-actuated"}
        for key, value in JAM_DETECTION.items():
            if logic.find(f"param[@key='{key}']") is None:
                SubElement(logic, "param", key=key, value=str(value))
        elements, rows = logic.findall("phase"), {row.file_index: row for row in self._rows}
        for (_, before), (place, lights) in pairwise([self.plan.greens[-1], *self.plan.greens]):
            green = self.plan.rows[place]
            row = rows[green.file_index]
            if green.lights != lights or (row.seconds < green.seconds and green.least < green.most):
                continue  # it shows a yellow, or it has several rows that state how they vary
            if green.longest is None:
                green = green._replace(longest=max(ACTUATED_MAX_GREEN, math.ceil(green.seconds)))
            least, most = green_limits(green, *rules.green_limits(self.id, green.file_index))
            least = max(least, hold_after(greens, order.index(before), order.index(lights)))
            limits = least, max(least, most)
            # Where a green has several rows, the first varies and the others keep their time.
            least, most = (max(1, time - round(green.seconds - row.seconds)) for time in limits)
            elements[row.file_index].attrib |= {"minDur": str(least), "maxDur": str(most)}
        return logic


AnyProgram = Program | NemaProgram


def _why_uncontrollable(plan: PlanCycle) -> str | None:
    if dark := [row for row in plan.rows if set(row.lights) <= set(DARK_LETTERS)]:
        return f"phase {dark[0].file_index} of its cycle switches every light off"
    if len(plan.places()) < 2:
        return "it has fewer than two green phases"
    return why_never_served([row.lights for row in plan.rows], list(plan.places()))


def _walking_time(crossing: Link, network: SumoNetwork) -> int:
    return math.ceil(max(network.lanes[lane].length for lane in crossing.lanes) / WALKING_SPEED)


def _cycle(elements: Sequence[Element], branches: bool) -> list[int]:
    """Return the phases that the program keeps coming back to, in its order.

    Only an actuated program chooses among several `next` phases. Its cycle takes each of them.
    """
    successors = []
    for place, element in enumerate(elements):
        named = [n for n in map(int, element.get("next", "").split()) if n >= 0]
        others = [n for n in named if n != place] if branches else named[:1]
        successors.append([n % len(elements) for n in others or [place + 1]])
    first, seen = 0, set()
    while first not in seen:
        seen.add(first)
        first = successors[first][0]
    ways = [_ways_from(place, successors) for place in range(len(elements))]
    kept = {place for place in ways[first] if first in ways[place]}
    steps = [(old, new) for old in sorted(kept) for new in successors[old] if new in kept]
    tour = [min(kept)]
    while untaken := [step for step in steps if step not in pairwise(tour)]:
        old, new = min(untaken, key=lambda step: len(ways[tour[-1]][step[0]]))
        tour += *ways[tour[-1]][old], new
    return [*tour, *ways[tour[-1]][tour[0]]][:-1]


def _ways_from(start: int, successors: list[list[int]]) -> dict[int, list[int]]:
    """Return the shortest way to each phase that can be reached."""
    ways: dict[int, list[int]] = {start: []}
    frontier = deque([start])
    while frontier:
        place = frontier.popleft()
        for later in successors[place]:
            if later not in ways:
                ways[later] = [*ways[place], later]
                frontier.append(later)
    return ways


def _read_rows(elements: Sequence[Element], cycle: list[int]) -> list[CycleRow]:
    def limit(place: int, name: str) -> float | None:
        value = seconds(elements[place].get(name, "-1"))
        return value if value >= 0 else None

    return [
        CycleRow(
            file_index=place,
            lights=elements[place].attrib["state"],
            seconds=seconds(elements[place].attrib["duration"]),
            shortest=limit(place, "minDur"),
            longest=limit(place, "maxDur"),
        )
        for place in cycle
    ]


def _find_greens(rows: list[CycleRow], crossings: frozenset[int]) -> dict[int, str]:
    """Return the place of each row that a policy may choose, with its lights."""
    always = always_going(rows)
    steady = [
        place
        for place, row in enumerate(rows)
        if going(row.lights)
        and not set(row.lights) & set(CHANGING_LETTERS)
        and not _prepares(rows, place, crossings)
    ]
    found = [
        place
        for before, place in zip([*steady[-1:], *steady], steady)
        if _starts_something(rows, before, place) or _outlasts(rows, place, always, crossings)
    ]
    for place in sorted(found, key=lambda place: rows[place].seconds):
        if _only_links_two_greens(rows, place, found):
            found.remove(place)
    greens = {place: rows[place].lights for place in found}
    to_red = str.maketrans(dict.fromkeys(CHANGING_LETTERS, "r"))
    for place in [*steady, *range(len(rows))]:
        # A link that goes only while others show yellow must still get its turn.
        if going(rows[place].lights).difference(*map(going, greens.values())):
            greens[place] = rows[place].lights.translate(to_red)
    return greens


def _prepares(rows: list[CycleRow], place: int, crossings: frozenset[int]) -> bool:
    """Whether a row gives some links of the next green a head start, as a leading WALK does."""
    row, following = rows[place], rows[(place + 1) % len(rows)]
    links = going(row.lights)
    joined = going(following.lights) > links or RED_YELLOW in following.lights
    leads = row.is_short or links <= crossings
    protects = any(has_priority(a) and gives_way(b) for a, b in zip(row.lights, following.lights))
    if protects and row.seconds >= SHORTEST_GREEN:
        return False  # a turn that finds no gap must be able to ask for it
    return leads and joined and links <= going(following.lights)


def _starts_something(rows: list[CycleRow], before: int, place: int) -> bool:
    """Whether a link has gained right of way since the row `before`, and still has it."""
    since = [rows[place - step].lights for step in range(1, (place - before - 1) % len(rows) + 2)]
    return any(
        right_of_way(lights[link]) < right_of_way(letter)
        for link, letter in enumerate(rows[place].lights)
        for lights in since
    )


def _outlasts(
    rows: list[CycleRow], place: int, always: set[int], crossings: frozenset[int]
) -> bool:
    """Whether a row that starts nothing is a green of its own, and not the end of another."""
    row, before = rows[place], rows[place - 1]
    differing = {n for n, (a, b) in enumerate(zip(before.lights, row.lights)) if a != b}
    if differing <= crossings or going(row.lights) <= always:
        return False  # a pedestrian clearance, or an all-red
    return not row.is_short or row.most > row.seconds


def _only_links_two_greens(rows: list[CycleRow], place: int, greens: list[int]) -> bool:
    """Whether a row is a moment in a staggered change, with no link of its own."""
    at = greens.index(place)
    before, after = rows[greens[at - 1]], rows[greens[(at + 1) % len(greens)]]
    return (
        max(rows[place].seconds, rows[place].most) < SHORTEST_GREEN
        and all(
            right_of_way(letter) <= max(right_of_way(old), right_of_way(new))
            for letter, old, new in zip(rows[place].lights, before.lights, after.lights)
        )
        and len(greens) > 2
    )


def read_programs(
    documents: Iterable[Element], network: SumoNetwork, *, all_off: bool
) -> list[AnyProgram]:
    """Return the program that SUMO starts each signal on, which is the last that it loads."""
    logics, active, fixed = {}, {}, {}
    for document in documents:
        for logic in document.iter("tlLogic"):
            name = logic.attrib["id"]
            if logic.find("phase") is not None and network.governs(name):
                logics[name] = active[name] = logic
            elif logic.get("programID") == "off":  # SUMO's own program, which has no rows
                active[name] = logic
        for switched in document.iter("wautJunction"):
            fixed[switched.get("junctionID")] = "a timetable (WAUT) switches its programs"
    for name, logic in logics.items():
        if all_off or active[name] is not logic:
            fixed[name] = "it is switched off"
    return [
        (NemaProgram if logic.get("type") == "NEMA" else Program)(logic, network, fixed.get(name))
        for name, logic in logics.items()
    ]
