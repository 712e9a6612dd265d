"""Shapes for the page's diagrams: an arrow for each turn, and a map that places the signals."""

import cmath
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tpet.scenario.base import Drawing
from tpet.scenario.geometry import Line
from tpet.scenario.streets import TURN_ORDER, SignalMovement

WIDEST, TALLEST, NARROWEST = 1000, 700, 400  # of the map, in its own units
RADIUS = 100  # of a signal's diagram, which the map scales
SMALLEST_DIAGRAM, LARGEST_DIAGRAM = 34, 125  # on the map. Smaller ones become dots.
LANE, HEAD = 15, 12

Way = tuple[str, str, str]  # a movement's signal, approach and exit road


class Arrow(NamedTuple):
    """SVG paths around a signal at the origin, with north up."""

    shaft: str
    head: str


class NetworkMap(NamedTuple):
    width: int
    height: int
    roads: str  # an SVG path
    places: dict[str, tuple[int, int]]
    radius: float  # that each signal has room for

    @property
    def has_room_for_turns(self) -> bool:
        return self.radius >= SMALLEST_DIAGRAM


def _heading(lane: Line, end: int) -> complex:
    """Return a lane's direction at its start (0) or its end (-1), as a unit with y downwards."""
    (x, y), (next_x, next_y) = lane[-2:] if end else lane[:2]
    return cmath.rect(1, cmath.phase(complex(next_x - x, y - next_y)))


def _points(*points: complex) -> str:
    return " ".join(f"{point.real:z.0f} {point.imag:z.0f}" for point in points)


def _arrow(corners: Sequence[complex], way: complex) -> Arrow:
    """The shaft is a straight line and then a curve, which ends in the given direction."""
    start, bend, control, tip = corners
    wing = way * 1j * HEAD * 0.62
    return Arrow(
        shaft=f"M{_points(start)}L{_points(bend)}Q{_points(control, tip)}",
        head=f"M{_points(tip + wing, tip + way * HEAD, tip - wing)}Z",
    )


def arrows_of(drawing: Drawing, movements: Sequence[SignalMovement]) -> dict[Way, Arrow]:
    """Draw each approach's turns side by side, like the markings on its lanes."""
    approaches, arrows = defaultdict(list), {}
    for each in movements:
        if each.turn != "crossing":
            approaches[each.signal, each.approach].append(each)
    for turns in approaches.values():
        way = _heading(drawing.lanes[turns[0].lanes[0]], -1)

        def bend(turn: SignalMovement, way: complex = way) -> float:
            angle = cmath.phase(_heading(drawing.lanes[turn.exit_lane], 0) / way)
            side = {"left": -1, "right": 1}.get(turn.turn, 0)
            return -3.0 if turn.turn == "u-turn" else side * min(max(abs(angle), 0.7), 1.7)

        turns.sort(key=lambda turn: (TURN_ORDER.index(turn.turn), bend(turn)))
        for place, turn in enumerate(turns):
            # Here the traffic runs along x, with y to its right.
            aside, onward = (place - (len(turns) - 1) / 2) * LANE * 1j, cmath.rect(1, bend(turn))
            control = aside - (52 if turn.turn == "straight" else 66)
            corners = aside - RADIUS, control - 10, control, control + 10 * onward
            if turn.turn == "u-turn":
                corners = aside - RADIUS, aside - 86, aside - 68 - 7j, aside - 82 - 14j
            arrows[turn.signal, turn.approach, turn.to] = _arrow(
                [c * way for c in corners], onward * way
            )
    return arrows


def network_map(drawing: Drawing) -> NetworkMap:
    """Frame the signals, with enough around them to show their approaches."""
    signals = np.array(list(drawing.signals.values())) * (1, -1)
    apart = np.hypot(*(signals[:, None] - signals[:500]).T)
    nearest = np.where(apart > 0, apart, np.inf).min(axis=1)
    room = 0.48 * min(
        float(np.quantile(nearest.clip(max=1e4), 0.2)), 1e4 if len(signals) > 1 else 200
    )
    low, high = signals.min(axis=0) - 1.25 * room, signals.max(axis=0) + 1.25 * room
    scale = min(*(WIDEST, TALLEST) / (high - low), LARGEST_DIAGRAM / room)
    width, height = (round(size) for size in (high - low) * scale)
    width = max(width, min(height, NARROWEST))
    shift = (width / 2, height / 2) - (low + high) / 2 * scale

    def path(lane: Line) -> str:
        points = [(round(x * scale + shift[0]), round(shift[1] - y * scale)) for x, y in lane]
        (left, right), (top, bottom) = ((min(each), max(each)) for each in zip(*points))
        is_seen = right >= 0 and left <= width and bottom >= 0 and top <= height
        corners = dict.fromkeys(f"{x} {y}" for x, y in points)
        return f"M{' '.join(corners)}" if is_seen and len(corners) > 1 else ""

    places = np.rint(signals * scale + shift).astype(int).tolist()
    return NetworkMap(
        width=width,
        height=height,
        roads="".join(dict.fromkeys(map(path, drawing.lanes))),
        places=dict(zip(drawing.signals, map(tuple, places))),
        radius=room * scale,
    )
