"""Apply what a user states of one signal, and refuse what cannot be."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations
from typing import Any

from tpet.control.greens import change_seconds, hold_after
from tpet.control.layout import Green, Stage, has_priority
from tpet.errors import InputError
from tpet.scenario.plans.plan import Pair, whole_seconds
from tpet.scenario.settings import SignalRules


def check_phases(own: SignalRules, numbers: Sequence[int]) -> None:
    named: dict[str, Iterable[int]] = {
        "min_green": own.min_green if isinstance(own.min_green, dict) else (),
        "max_green": own.max_green if isinstance(own.max_green, dict) else (),
        "forbidden": [phase for change in own.forbidden for phase in change],
        "never_skip": own.never_skip,
    }
    for setting, phases in named.items():
        if unknown := set(phases) - set(numbers):
            raise InputError(
                f"{setting} names phase {min(unknown)}, but its greens are phases "
                f"{', '.join(map(str, numbers))}. `tpet datasets check` shows them."
            )
    for old, new in own.forbidden:
        if old == new:
            raise InputError(f"forbidden names a change from phase {old} to itself.")


def check_maximum(phase: int, *, least: int, most: int | None) -> None:
    if most and most < least:
        raise InputError(
            f"the maximum green of {most} s is under the minimum green of {least} s that "
            f"phase {phase} needs."
        )


def stated_intergreens(own: SignalRules, greens: Mapping[Any, str]) -> dict[Pair, int]:
    """`greens` has the lights of each phase, by its number or its name."""
    stated = {(a, b): time for a, row in own.intergreens.items() for b, time in row.items()}
    for a, b in stated:
        for number, lights in greens.items():
            if max(a, b) >= len(lights):
                raise InputError(
                    f"intergreens names link {max(a, b)}, but its links are 0 to {len(lights) - 1}."
                )
            if a == b:
                raise InputError(f"intergreens gives a time from link {a} to itself.")
            if has_priority(lights[a]) and has_priority(lights[b]):
                raise InputError(
                    f"intergreens keeps links {a} and {b} apart, but phase {number} lets both go."
                )
    return {pair: whole_seconds(time) for pair, time in stated.items() if time}


def forbidden_changes(own: SignalRules, numbers: Sequence[int], follows_order: bool) -> set[Pair]:
    """Return the changes that are ruled out, by the places of their greens."""
    found = {(numbers.index(old), numbers.index(new)) for old, new in own.forbidden}
    count = len(numbers)
    for old, new in found:
        if follows_order and new == (old + 1) % count:
            raise InputError(
                f"the change from phase {numbers[old]} to phase {numbers[new]} is forbidden, but "
                "--keep-order needs it, and so does --skip-uncalled."
            )
    for old, new in permutations(range(count), 2):
        skipped = {numbers[(old + step) % count] for step in range(1, (new - old) % count)}
        if skipped.intersection(own.never_skip):
            found.add((old, new))
    return found


def rerouted(greens: Sequence[Green], forbidden: set[Pair]) -> tuple[Green, ...]:
    """Lead each forbidden change through other greens, by the quickest way."""
    places = range(len(greens))
    ways = {
        (old, new): (greens[old].changes[new], hold_after(greens, old, new))
        for old, new in permutations(places, 2)
        if (old, new) not in forbidden
    }

    def seconds(way: tuple[tuple[Stage, ...], int]) -> int:
        return change_seconds(way[0]) + way[1]

    for between in places:
        for old, new in forbidden:
            if (old, between) in ways and (between, new) in ways:
                (there, stay), (onward, hold) = ways[old, between], ways[between, new]
                way = (*there, Stage(greens[between].lights, stay), *onward), hold
                ways[old, new] = min(ways.get((old, new), way), way, key=seconds)
    if missing := forbidden - ways.keys():
        old, new = (greens[place].file_index for place in min(missing))
        raise InputError(
            f"the forbidden changes leave no way from phase {old} to phase {new}, so its traffic "
            "could wait for ever."
        )
    ways |= {(place, place): ((), greens[place].min_green) for place in places}
    return tuple(
        green._replace(
            changes=tuple(ways[old, new][0] for new in places),
            holds=tuple(ways[old, new][1] for new in places),
            forbidden=tuple(new for new in places if (old, new) in forbidden),
        )
        for old, green in enumerate(greens)
    )
