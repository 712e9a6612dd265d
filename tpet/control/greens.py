"""What follows from a signal's greens: their order, and the links and lanes that they serve."""

from collections.abc import Iterable, Sequence
from typing import Any

from tpet.control.layout import Green, Pause, Signal, Stage, gives_way, has_priority, right_of_way


def change_seconds(stages: Iterable[Stage]) -> int:
    return round(sum(stage.seconds for stage in stages))


def hold_after(greens: Sequence[Green], old: int, new: int) -> int:
    """Return the least time that a green lasts after the change from another."""
    return greens[old].holds[new] if greens[old].holds else greens[new].min_green


def following_green(greens: Sequence[Green], old: int) -> int:
    pairing = greens[old].pairing
    return pairing.following if pairing else (old + 1) % len(greens)


def passed_over(greens: Sequence[Green], old: int, new: int) -> tuple[int, ...]:
    """Return the ring phases that a change skips, or on a single ring the greens."""
    pairing, count = greens[old].pairing, len(greens)
    if pairing:
        return pairing.passed[new]
    return tuple((old + step) % count for step in range(1, (new - old) % count))


def timers_of(greens: Sequence[Green], place: int) -> tuple[int, ...]:
    pairing = greens[place].pairing
    return pairing.phases if pairing else (place,)


def calling_phases(signal: Signal, link: int) -> list[int]:
    """Return the ring phases that give a link the most right of way, or else the greens that do."""
    offered: Any = signal.ring_phases or signal.greens
    rights = [right_of_way(each.lights[link]) for each in offered]
    return [place for place, right in enumerate(rights) if right == max(rights) > 0]


def pauses_of(signal: Signal) -> list[Pause]:
    return [pause for green in signal.greens for pause in green.pauses if pause]


def possible_lights(signal: Signal) -> tuple[str, ...]:
    """Return all that the guard can show at a signal, transitions included."""
    changes = [stage for green in signal.greens for change in green.changes for stage in change]
    opening = signal.opening.stages if signal.opening else ()
    shown: Any = [*signal.greens, *changes, *pauses_of(signal), *opening] or signal.plan
    return tuple(sorted({each.lights for each in shown}))


def switched_links(signal: Signal) -> list[int]:
    """Return the links that are green at times, but not alike in every phase."""
    shown = [green.lights for green in signal.greens] or [stage.lights for stage in signal.plan]
    if not shown:
        return list(range(len(signal.links)))
    return [n for n, letters in enumerate(zip(*shown)) if len(set(map(right_of_way, letters))) > 1]


def lanes_of(signal: Signal, links: Iterable[int]) -> list[int]:
    return sorted({lane for link in links for lane in signal.links[link].lanes})


def serving_phases(signal: Signal) -> dict[int, list[int]]:
    """Return, for each switched link, the phases that give it the most right of way."""
    found = {}
    for link in switched_links(signal) if signal.greens else ():
        rights = [right_of_way(green.lights[link]) for green in signal.greens]
        found[link] = [phase for phase, right in enumerate(rights) if right == max(rights)]
    return found


def gap_lanes(signal: Signal, link: int) -> tuple[int, ...]:
    """Return the lanes inside the junction on which a turn may be waiting for its own phase."""
    letters = {green.lights[link] for green in signal.greens}
    is_both = any(map(gives_way, letters)) and any(map(has_priority, letters))
    return signal.links[link].inside if is_both else ()
