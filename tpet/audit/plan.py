"""The raw facts about one signal: its program's rows, and which of its links meet."""

from typing import NamedTuple

Pairs = frozenset[tuple[int, int]]


class PlanRow(NamedTuple):
    lights: str
    seconds: float
    shortest: float | None  # the least that it may last, if the file says
    successors: tuple[int, ...]


class RingRow(NamedTuple):
    """A phase of a dual ring."""

    number: int
    lights: str
    places: tuple[int, int]  # in each ring, from 0 to 3, or -1 if it is not in that ring
    shortest: float
    longest: float
    yellow: float
    red: float
    walk: float = 0.0  # the green that a pedestrian who waits for it is owed
    recall: bool = False
    runs_to_maximum: bool = False

    @property
    def side(self) -> int:
        return max(self.places) // 2


class SignalPlan(NamedTuple):
    rows: tuple[PlanRow, ...]
    foes: Pairs  # links whose paths cross or merge, in both orders
    oncoming: Pairs = frozenset()  # a turn across the road, and a link of the traffic that it meets
    crossings: frozenset[int] = frozenset()
    has_yellow: bool = True  # whether the format can show one
    # The lanes inside the junction where a link's vehicles wait for a gap, as (link, lane id).
    waiting_places: frozenset[tuple[int, str]] = frozenset()
    rings: tuple[RingRow, ...] = ()  # with these, the rows say only what may be green together
