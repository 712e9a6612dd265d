"""A dual ring's plan: its phases, the pairs that may be green together, and their order."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from tpet.scenario.plans.plan import STOP_THEN_GO, Pair

STRONGEST_FIRST = f"GOgo{STOP_THEN_GO}r"


class NemaPhase(NamedTuple):
    """Times are in seconds, as the file has them."""

    lights: str
    shortest: float
    longest: float
    yellow: float
    red: float
    walk: float = 0.0  # the green that a pedestrian is owed: the walk, and the time to cross
    recall: bool = False


class RingPlan(NamedTuple):
    phases: Mapping[int, NemaPhase]  # by number
    sides: Sequence[Sequence[Sequence[int]]]  # for each side of the barrier, each ring's phases
    foes: frozenset[Pair]
    crossings: frozenset[int]

    def pairs(self) -> list[Pair]:
        """Return each ring's phase in every green, in the plan's order."""
        return [
            (a, b)
            for first, second in self.sides
            for a, b in product(first, second)
            if a == b or not (a in second and b in first)  # split phasing has both in both rings
        ]

    def side_of(self, number: int) -> int:
        return next(n for n, side in enumerate(self.sides) if any(number in ring for ring in side))

    def following(self, pair: Pair) -> Pair:
        """Move each ring on by one phase. At the barrier, a ring waits for the other."""
        side = self.side_of(pair[0])
        a, b = (
            ring[min(ring.index(n) + 1, len(ring) - 1)] for ring, n in zip(self.sides[side], pair)
        )
        if (a, b) == pair:
            a, b = (ring[0] for ring in self.sides[1 - side])
        return a, b

    def leads(self, number: int) -> bool:
        return any(number in ring[:-1] for ring in self.sides[self.side_of(number)])

    def passed(self, old: Pair, new: Pair) -> set[int]:
        """Return the phases that a change skips. To go back in a ring skips the whole far side."""
        side = self.side_of(old[0])
        far = {number for ring in self.sides[1 - side] for number in ring}
        found: set[int] = set()
        for ring, (a, b) in enumerate(zip(old, new)):
            order = [*self.sides[side][ring], *self.sides[1 - side][ring]] * 2
            onward = order[order.index(a) :]
            found.update(between := onward[1 : onward.index(b)])
            if b not in far and far.intersection(between):
                found |= far
        return found - {*old, *new}

    def lights(self, numbers: Sequence[int]) -> str:
        """Return what some phases show together."""
        columns = zip(*(self.phases[number].lights for number in numbers))
        return "".join(next((x for x in STRONGEST_FIRST if x in each), "r") for each in columns)

    def sequence(self) -> Iterator[Pair]:
        """Go once round the plan, with both rings moving together where they can."""
        pair = first = self.sides[0][0][0], self.sides[0][1][0]
        yield pair
        while (pair := self.following(pair)) != first:
            yield pair


def pair_name(pair: Pair) -> str:
    return "+".join(map(str, dict.fromkeys(pair)))
