"""A network as an engineer's study sees it: roads, and the movements that signals govern."""

import math
from collections import defaultdict
from typing import NamedTuple

from tpet.scenario.geometry import Line

DIRECTIONS = ("eastbound", "northbound", "westbound", "southbound")
TURN_ORDER = ("u-turn", "left", "straight", "right", "crossing")


class SignalMovement(NamedTuple):
    """A way through a signal. A pedestrian crossing is its own approach, and leads to no road."""

    signal: str
    approach: str  # the road that it comes from
    to: str
    turn: str  # one of TURN_ORDER
    direction: str  # of travel, at the stop line
    links: tuple[int, ...]  # the letters of the signal's lights that govern it
    lanes: tuple[int, ...]  # places in the layout
    exit_lane: int  # one of the lanes that it leads to
    main_street: bool = False  # it goes straight on, in a dual ring's coordinated phase


class Streets(NamedTuple):
    lengths: dict[str, float]  # of each road
    movements: list[SignalMovement]

    def by_signal(self) -> dict[str, list[SignalMovement]]:
        found = defaultdict(list)
        for movement in self.movements:
            found[movement.signal].append(movement)
        return found


def direction_of(lane: Line) -> str:
    (x, y), (end_x, end_y) = lane[-2:]
    return DIRECTIONS[round(math.atan2(end_y - y, end_x - x) / (math.pi / 2)) % 4]
