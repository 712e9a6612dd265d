"""Estimate each approach's vehicles from its loops and its lights.

Likely vehicles drive along a track by a simple model, and the loops correct it. None passes a
loop that has not counted it, or leaves one that is still covered. One that fails to arrive fades
away. A loop that has failed corrects nothing, so the model carries on alone.
"""

from collections.abc import MutableSequence, Sequence

from tpet.control.driving import BODY, add_arrivals, add_car, drive, tidy
from tpet.control.entities import KIND_NUMBERS
from tpet.control.matching import correct
from tpet.control.records import LIKELY, Guard, LaneState, Reading
from tpet.control.tracks import COUNTED, Estimator, LoopState, Track

ON_FOOT = KIND_NUMBERS["pedestrian"]
MOST_DOUBT = 4.0  # vehicles
STUCK_GREEN = 60  # seconds, as are the rest
SILENT_LOOP = 900
SILENT_SIGNAL = 180
LAG = 5  # by which a report may be late


def judge_loop(loop: LoopState, is_clear: bool, signal_quiet: int) -> None:
    if loop.count > 0 or loop.present != loop.was_present:
        loop.quiet = loop.green_covered = 0
        loop.doubt = 0.0
    else:
        loop.quiet += 1
        loop.green_covered += loop.present and is_clear
    loop.was_present = loop.present
    is_stuck = loop.green_covered >= STUCK_GREEN
    is_dead = loop.doubt >= MOST_DOUBT or loop.quiet >= SILENT_LOOP
    is_dead |= min(loop.quiet, signal_quiet) >= SILENT_SIGNAL
    loop.sound = not (loop.unread or is_stuck or is_dead)


def follow_crossing(estimate: Estimator, track: Track, is_green: bool) -> None:
    """A press of the button stands for one person, who waits until the WALK."""
    button, cars = estimate.loops[track.first_loop], estimate.cars
    if is_green:
        track.end_car = track.first_car
    elif track.end_car > track.first_car:
        cars[track.first_car].wait += 1
    elif button.present or button.count > 0 or button.unread:
        add_car(cars, track, 0.0, 0.0, 1.0, COUNTED)


def follow_track(estimate: Estimator, guard: Guard, track: Track, now: int) -> None:
    greens, gives_way = 0, False
    for place in range(track.first_link, track.end_link):
        greens += guard.links[estimate.links[place]].green
        gives_way |= guard.links[estimate.links[place]].yielding
    is_green = 2 * greens > track.end_link - track.first_link
    is_outermost = True
    for number in range(track.end_loop - 1, track.first_loop - 1, -1):
        loop = estimate.loops[number]
        judge_loop(loop, is_green and not gives_way, now - estimate.heard[track.signal])
        loop.is_outermost, is_outermost = is_outermost, is_outermost and not loop.sound
        if loop.quiet == 0:
            estimate.heard[track.signal] = now
    if track.is_crossing:
        follow_crossing(estimate, track, is_green)
        return
    # On a shared lane, only a loop at the line can tell whether the first vehicle has its green.
    first = estimate.loops[track.first_loop]
    may_go = is_green or (greens > 0 and first.sound and first.near < BODY)
    track.red = 0 if may_go else track.red + 1
    drive(estimate, track, may_go)
    for number in range(track.end_loop - 1, track.first_loop - 1, -1):  # as the traffic goes
        if estimate.loops[number].sound:
            correct(estimate, track, number, may_go)


def is_calling(estimate: Estimator, track: Track) -> bool:
    """Whether the guard is to take it that someone stands on the lane."""
    for number in range(track.first_loop, track.end_loop):
        loop = estimate.loops[number]
        if loop.unread or (loop.present and (loop.quiet > 0 or loop.near < BODY)):
            return True
    standing = 0.0
    for place in range(track.first_car, track.end_car):
        if estimate.cars[place].speed == 0:
            standing += estimate.cars[place].share
    return standing >= LIKELY


def recall_reds(estimate: Estimator, guard: Guard, track: Track, now: int) -> None:
    """A quiet loop may be dead. So before the longest red, assume a call since it last spoke."""
    signal, loop = guard.signals[track.signal], estimate.loops[track.first_loop]
    for place in range(track.first_link, track.end_link):
        link = guard.links[estimate.links[place]]
        unseen = now - link.changed_at
        if loop.near < BODY and not loop.unread:
            unseen = min(unseen, loop.quiet + LAG)
        is_due = unseen + signal.longest_round + signal.horizon >= signal.max_red
        if is_due and link.watched and not link.green:
            link.call = max(link.call, unseen - 1)


def follow_loops(estimate: Estimator, guard: Guard, halted: MutableSequence[int], now: int) -> None:
    """Take in the reports on the second before `now`, and fill `halted` for the guard."""
    for track in estimate.tracks:
        follow_track(estimate, guard, track, now)
    for track in estimate.tracks:
        if not track.is_crossing:
            tidy(estimate.cars, track)
    for track in estimate.tracks:
        if not track.is_crossing:
            add_arrivals(estimate, track, now - estimate.heard[track.signal] >= SILENT_SIGNAL)
        halted[track.lane] = is_calling(estimate, track)
        recall_reds(estimate, guard, track, now)


def read_tracks(
    estimate: Estimator, lanes: Sequence[LaneState], readings: Sequence[Reading]
) -> int:
    """Give a track's vehicles to its lane, even those still upstream. Return how many in all."""
    count = 0
    for track in estimate.tracks:
        lane = lanes[track.lane]
        lane.first_reading, lane.reach, standing = count, track.reach, 0.0
        for place in range(track.first_car, track.end_car):
            car, reading = estimate.cars[place], readings[count]
            reading.distance, reading.speed, reading.share = car.distance, car.speed, car.share
            standing += car.share if car.speed == 0 else 0.0
            reading.wait = float(car.wait) if standing >= LIKELY else 0.0
            reading.kind = ON_FOOT if track.is_crossing else 0
            count += 1
        lane.end_reading = count
    return count
