"""The estimator's state: a track of likely vehicles for each approach, and the loops along it."""

from collections import defaultdict
from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tpet.control.flatten import append_span
from tpet.control.layout import Layout, Loop, Thresholds
from tpet.control.wiring import arriving, senders_by_exit

NOWHERE = -1  # in place of a feed, a loop or a track
COUNTED = -2  # in place of a feed: a loop on the lane itself has seen the vehicle
QUEUED = -3  # and it is the next of a queue that no loop has reached
# A report is likelier to catch a slow vehicle on a loop, so those have a pace of their own.
NO_TRIAL, CAUGHT, UNCAUGHT = range(3)
USUAL_SIGHT = 300.0  # metres, on a road with no signal or loop upstream
ROW_METRES = 4.0  # a track has room for a vehicle in every so many


@dataclass(slots=True)
class LoopState:
    near: float
    far: float
    overlaps: bool  # a nearer loop, whose vehicles it therefore reports too
    present: bool = False  # these three are this second's report
    count: int = 0
    unread: bool = False
    was_present: bool = False
    quiet: int = 0  # seconds since its report last changed
    green_covered: int = 0  # how many of those it was covered at a green
    doubt: float = 0.0  # vehicles that it should have reported in that time
    sound: bool = True
    is_outermost: bool = False  # no sound loop lies behind it
    run: int = 0  # vehicles that it has counted in the present queue
    surplus: int = 0  # those of them that were not expected
    cuts: int = 0  # greens that have ended before that queue cleared
    held: int = 0  # seconds that it has kept back a vehicle that was expected to leave it
    overdue: int = 0  # seconds that it has waited for one that was expected to reach it
    platoon: int = 0  # seconds for which another vehicle of a moving queue is still likely


@dataclass(slots=True)
class Likely:
    """A vehicle, or the chance of one."""

    distance: float = 0.0
    speed: float = 0.0
    share: float = 0.0
    wait: int = 0
    feed: int = NOWHERE  # what announced it
    late: int = 0  # seconds since it should have reached a loop
    trial: int = NO_TRIAL  # what its time to the next loop can teach
    queued: bool = False  # it has all but stopped


@dataclass(slots=True)
class Feed:
    """Traffic that may come to a track: from a loop upstream, or from another signal's track."""

    loop: int
    track: int
    distance: float
    usual_share: float
    sent: float = 0.0  # these two fade
    arrived: float = 0.0


@dataclass(slots=True)
class Track:
    signal: int
    lane: int
    speed: float
    reach: float
    is_crossing: bool
    first_link: int  # in `links`
    end_link: int
    first_loop: int  # from the stop line backwards
    end_loop: int
    first_feed: int
    end_feed: int
    first_car: int  # the same
    end_car: int
    last_car: int  # the end of its room
    left: int = NOWHERE  # the tracks beside it
    right: int = NOWHERE
    pace: float = 1.0  # of its traffic, as a share of the speed limit
    caught_pace: float = 1.0  # the same as it passes the outermost loop, if that catches it
    red: int = 0  # seconds since its traffic could go
    departed: float = 0.0  # in this second
    strays: float = 0.0  # vehicles that no feed announced, over the last `watched` seconds
    watched: float = 0.0
    last_flow: float = 0.0  # theirs, when a loop last counted one
    due: float = 0.0  # those expected since the last was put on the track


class Estimator(NamedTuple):
    model: Thresholds
    tracks: Sequence[Track]
    loops: Sequence[LoopState]
    feeds: Sequence[Feed]
    cars: Sequence[Likely]
    links: Sequence[int]
    heard: MutableSequence[int]  # when any of each signal's loops last reported a change


def _feeds(layout: Layout, tracks: dict[int, int], loops: dict[int, list[int]]) -> Any:
    """Return each track's feeds: the loops upstream of its lane, or else the signals there."""
    by_exit, found = senders_by_exit(layout), {}
    for lane in tracks:
        found[lane] = [
            Feed(number, NOWHERE, feeder.offset + layout.loops[number].far, feeder.share)
            for feeder in layout.lanes[lane].feeders
            for number in loops.get(feeder.lane, ())[-1:]
            if feeder.lane not in tracks
        ]
        if not found[lane]:
            senders: dict[int, Feed] = {}
            for each in arriving(layout, lane, by_exit):
                if each.lane in tracks:
                    feed = Feed(NOWHERE, tracks[each.lane], each.distance, 0.0)
                    senders.setdefault(each.lane, feed).usual_share += each.share
            found[lane] = list(senders.values())
    return found


def _loop_states(loops: Sequence[Loop]) -> list[LoopState]:
    states: list[LoopState] = []
    for before, loop in zip((None, *loops), loops):
        taken = before.far if before and before.lane == loop.lane else 0.0
        states.append(LoopState(max(loop.near, taken), loop.far, overlaps=loop.near < taken))
    return states


def new_estimate(layout: Layout) -> Estimator:
    """Every controlled approach must have a loop, and the loops must be in order."""
    states, heard = _loop_states(layout.loops), [0] * len(layout.signals)
    estimate: Any = Estimator(layout.thresholds, [], states, [], [], [], heard)
    loops, links = defaultdict(list), defaultdict(list)
    for number, loop in enumerate(layout.loops):
        loops[loop.lane].append(number)
    first, crossings, signals = 0, set[int](), {}
    for number, signal in enumerate(layout.signals):
        for place, link in enumerate(signal.links if signal.greens else ()):
            for lane in link.lanes:
                links[lane].append(first + place)
                signals[lane] = number
            if link.turn == "crossing":
                crossings.update(link.lanes)
        first += len(signal.links)
    tracks = {lane: number for number, lane in enumerate(sorted(links))}
    named = {layout.lanes[lane].id: number for lane, number in tracks.items()}
    for lane, feeds in _feeds(layout, tracks, loops).items():
        own = layout.lanes[lane]
        length = max([own.length, *(f.offset + layout.lanes[f.lane].length for f in own.feeders)])
        reach = max((feed.distance for feed in feeds), default=min(length, USUAL_SIGHT))
        reach = max(reach, layout.loops[loops[lane][-1]].far + layout.thresholds.spacing)
        rows = [Likely() for _ in range(int(reach / ROW_METRES) + 24)]
        first_car, last_car = append_span(estimate.cars, rows)
        first_link, end_link = append_span(estimate.links, links[lane])
        first_feed, end_feed = append_span(estimate.feeds, feeds)
        road, _, index = own.id.rpartition("_")  # as both SUMO and CityFlow name their lanes
        track = Track(
            signal=signals[lane],
            lane=lane,
            speed=own.speed,
            reach=reach,
            is_crossing=lane in crossings,
            first_link=first_link,
            end_link=end_link,
            first_loop=loops[lane][0],
            end_loop=loops[lane][-1] + 1,
            first_feed=first_feed,
            end_feed=end_feed,
            first_car=first_car,
            end_car=first_car,
            last_car=last_car,
        )
        if index.isdecimal():
            track.left, track.right = (
                named.get(f"{road}_{int(index) + n}", NOWHERE) for n in (1, -1)
            )
        estimate.tracks.append(track)
    found: Estimator = estimate
    return found
