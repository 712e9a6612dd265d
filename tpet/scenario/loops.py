"""Give each controlled approach its loops: the files' own, or else the usual two."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from tpet.control.layout import Lane, Loop, Signal

STOP_LINE_LOOP = 6.0  # metres long
ADVANCE_LOOP = 2.0
ADVANCE_SECONDS = 8.0  # before the line, at the speed limit
ADVANCE_RANGE = 60.0, 150.0
ENTRY = 8.0  # metres at a lane's start, where a trip may begin beyond a loop
NEAREST_ADVANCE = 15.0
LEAST_SHARE = 0.3  # of a road's traffic that must be expected here, for it to get a loop
SAME_LOOP = 2.0  # a loop that ends within this of another says nothing more


def place_loops(
    lanes: Sequence[Lane],
    signals: Sequence[Signal],
    upstream: Mapping[int, Sequence[tuple[int, float]]],
    *,
    own: Sequence[Loop],
    sight: float,
) -> tuple[Loop, ...]:
    """Return them by lane, and from each lane's end backwards."""
    given: dict[int, list[Loop]] = defaultdict(list)
    for loop in sorted(own, key=lambda each: (each.lane, each.far, -each.near)):
        if not given[loop.lane] or loop.far >= given[loop.lane][-1].far + SAME_LOOP:
            given[loop.lane].append(loop)
    links = [link for signal in signals if signal.greens for link in signal.links]
    approaches = {lane: link.turn == "crossing" for link in links for lane in link.lanes}
    found: dict[int, list[Loop]] = {}
    for number, is_crossing in approaches.items():
        lane = lanes[number]
        if is_crossing:
            found[number] = [Loop(f"{lane.id}/button", number, 0.0, 0.0)]
            continue
        wanted = min(max(ADVANCE_RANGE[0], ADVANCE_SECONDS * lane.speed), ADVANCE_RANGE[1], sight)
        found[number] = given[number] or [
            Loop(f"{lane.id}/stop", number, 0.0, STOP_LINE_LOOP),
            *_advance_loop(lanes, number, wanted, offset=0.0),
        ]
        is_short = not given[number] and lane.length < wanted / 2
        offsets = {each.lane: each.offset for each in lane.feeders}
        usable = {each.lane for each in lane.feeders if each.share >= LEAST_SHARE}
        waiting = [number]
        while waiting:  # each way upstream, as far as its first loop
            for feeder, _ in upstream.get(waiting.pop(), ()):
                if (offset := offsets.pop(feeder, None)) is None or feeder in approaches:
                    continue
                placed = []
                is_far = offset + lanes[feeder].length >= wanted / 2 or feeder not in upstream
                if is_short and feeder in usable and is_far and offset < wanted:
                    placed = list(_advance_loop(lanes, feeder, wanted, offset=offset))
                if loops := given[feeder][-1:] or placed:
                    found.setdefault(feeder, loops)
                else:
                    waiting.append(feeder)
    return tuple(loop for lane in sorted(found) for loop in found[lane])


def _advance_loop(
    lanes: Sequence[Lane], number: int, wanted: float, *, offset: float
) -> Iterator[Loop]:
    """Yield a loop as near to `wanted` metres from the line as the lane allows, if it has room."""
    lane = lanes[number]
    far = round(min(wanted - offset, lane.length - ENTRY), 1)
    is_inside_junction = lane.id.startswith(":")
    if far >= max(ADVANCE_LOOP, NEAREST_ADVANCE - offset) and not is_inside_junction:
        yield Loop(f"{lane.id}/advance", number, round(far - ADVANCE_LOOP, 1), far)
