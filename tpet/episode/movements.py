"""What a phase lets go, for people to read."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from tpet.control.layout import GREEN_LETTERS, Green, Link, Signal, has_priority
from tpet.scenario.streets import DIRECTIONS, TURN_ORDER, SignalMovement

NO_PHASE = -1


def own_links(signal: Signal, green: Green) -> list[Link]:
    """Return the links that a phase lets go, less any that every phase lets go."""
    return [signal.links[number] for number in _own_letters(signal, green)]


def _own_letters(signal: Signal, green: Green) -> list[int]:
    others = [each.lights for each in signal.greens if each is not green]
    return [
        number
        for number in range(len(signal.links))
        if green.lights[number] in GREEN_LETTERS
        and not (others and all(lights[number] in GREEN_LETTERS for lights in others))
    ]


def phase_in_words(signal: Signal, green: Green, movements: Sequence[SignalMovement]) -> str:
    """Name a phase by the signal's movements, as in "EB+WB left (gives way), straight"."""
    own = set(_own_letters(signal, green))
    # A turn that gives way in the other phases, and is protected in this one, is its own too.
    own |= {
        number
        for number in range(len(signal.links))
        if has_priority(green.lights[number])
        and not all(has_priority(each.lights[number]) for each in signal.greens)
    }
    going = [each for each in movements if own.intersection(each.links)]
    alike = defaultdict(list)
    for direction in DIRECTIONS:
        turns = {
            each.turn
            + ("" if any(has_priority(green.lights[n]) for n in each.links) else " (gives way)")
            for each in going
            if each.direction == direction and each.turn not in ("crossing", "u-turn")
        }
        if turns:
            ordered = sorted(turns, key=lambda turn: TURN_ORDER.index(turn.split()[0]))
            alike[", ".join(ordered)].append(f"{direction[0].upper()}B")
    parts = [f"{'+'.join(directions)} {turns}" for turns, directions in alike.items()]
    if crossings := sum(each.turn == "crossing" for each in going):
        parts.append(f"{crossings} crossing{'s' * (crossings > 1)}")
    return "; ".join(parts) or ("u-turn" if going else "no movement of its own")


def phase_reader(signal: Signal) -> Callable[[str], int]:
    """Return a function from lights to their place among the signal's greens, or NO_PHASE."""

    def plainly(lights: str) -> str:
        """Some simulators do not report which greens give way."""
        return "".join("G" if c in GREEN_LETTERS else c for c in lights[: len(signal.links)])

    alike = {plainly(green.lights): number for number, green in enumerate(signal.greens)}
    same = {green.lights: number for number, green in enumerate(signal.greens)}
    return cache(lambda lights: same.get(lights, alike.get(plainly(lights), NO_PHASE)))
