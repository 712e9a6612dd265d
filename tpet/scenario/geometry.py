"""The shapes of lanes and lane links. The order of operations decides the last bit: keep it."""

import math
from itertools import pairwise

Vector = tuple[float, float]
Line = list[Vector]

CURVE_LEGS = 10
MIN_HANDLE = 5.0


def distance(a: Vector, b: Vector) -> float:
    x, y = b[0] - a[0], b[1] - a[1]
    return math.sqrt(x * x + y * y)


def line_length(line: Line) -> float:
    total = 0.0
    for a, b in pairwise(line):  # not sum(), which compensates for rounding from Python 3.12
        total += distance(a, b)
    return total


def direction(a: Vector, b: Vector) -> Vector:
    length = distance(a, b)
    return (b[0] - a[0]) / length, (b[1] - a[1]) / length


def moved(point: Vector, way: Vector, amount: float) -> Vector:
    return point[0] + way[0] * amount, point[1] + way[1] * amount


def shortened(line: Line, at_start: float, at_end: float) -> Line:
    line = [moved(line[0], direction(line[0], line[1]), at_start), *line[1:]]
    return [*line[:-1], moved(line[-1], direction(line[-2], line[-1]), -at_end)]


def shifted_right(line: Line, offset: float) -> Line:
    legs = [direction(a, b) for a, b in pairwise(line)]
    bends = [direction((0.0, 0.0), (a[0] + b[0], a[1] + b[1])) for a, b in pairwise(legs)]
    ways = [legs[0], *bends, legs[-1]]
    return [moved(point, (way[1], -way[0]), offset) for point, way in zip(line, ways)]


def point_and_way(line: Line, along: float) -> tuple[Vector, Vector]:
    """Return the point at a distance along a line, and the line's direction there."""
    along, covered = min(max(along, 0.0), line_length(line)), 0.0
    for a, b in pairwise(line):
        leg = distance(a, b)
        if along <= covered + leg:
            return between(a, b, (along - covered) / leg), direction(a, b)
        covered += leg
    return line[-1], direction(line[-2], line[-1])


def between(a: Vector, b: Vector, part: float) -> Vector:
    return (b[0] - a[0]) * part + a[0], (b[1] - a[1]) * part + a[1]


def default_curve(start_lane: Line, end_lane: Line, width: float) -> Line:
    """Return the shape of a lane link that has no points, given the unshortened lanes."""
    start, start_way = point_and_way(start_lane, line_length(start_lane) - width)
    end, end_way = point_and_way(end_lane, width)
    handle = distance(start, end) * 0.5
    handles = handle, -handle
    if handle < MIN_HANDLE <= width:
        handles = MIN_HANDLE, MIN_HANDLE
    controls = [start, moved(start, start_way, handles[0]), moved(end, end_way, handles[1]), end]
    xs, ys = zip(*controls)
    return list(zip(_cubic(*xs), _cubic(*ys)))


def _cubic(a: float, b: float, c: float, d: float) -> list[float]:
    """Return one coordinate of a Bézier curve, by repeated interpolation."""
    values = []
    for step in range(CURVE_LEGS + 1):
        part = step / CURVE_LEGS
        ab, bc, cd = (b - a) * part + a, (c - b) * part + b, (d - c) * part + c
        first, second = (bc - ab) * part + ab, (cd - bc) * part + bc
        values.append((second - first) * part + first)
    return values
