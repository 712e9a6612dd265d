"""Estimate each approach's vehicles from its loops and its lights.

Likely vehicles drive along a track by a simple model, and the loops correct it. None passes a
loop that has not counted it, or leaves one that is still covered. One that fails to arrive fades
away. A loop that has failed corrects nothing, so the model carries on alone.
"""

import math
from collections.abc import MutableSequence, Sequence

from tpet.control.entities import KIND_NUMBERS
from tpet.control.measures import can_stop
from tpet.control.records import Guard, LaneState, Reading
from tpet.control.tracks import COUNTED, NOWHERE, Estimator, Feed, Likely, LoopState, Track

ON_FOOT = KIND_NUMBERS["pedestrian"]
BODY = 4.0  # metres: a short car
STOP_GAP = 1.0  # from the first vehicle of a queue to the line
FOLLOWING = 1.1  # seconds that a vehicle keeps behind the one in front
CREEP = 1.0  # m/s; anything slower is taken to stand
STANDS_AFTER = 3  # seconds on a loop longer than expected
EARLY_SECONDS = 3.0  # how much sooner than expected a vehicle may reach a loop
SURE = 0.95  # that a counted vehicle reaches the next loop
FADING_SPEED = 0.5
LIKELY = 0.5  # the share from which someone is taken to be waiting
FAINT = 0.06  # a smaller share is forgotten
STRAY_SHARE = 0.2  # traffic that nothing announced is put on the track in such parts
PLATOON_GAP = 4
PLATOON_SHARE = 0.7

FORGETTING = 1 - 1 / 900  # each second, of what has been learnt of the traffic
USUAL_FLOW, USUAL_SECONDS = 1 / 60, 60.0  # vehicles a second, and how much that guess weighs
USUAL_VEHICLES = 5.0  # and the same for a feed's usual share

MOST_DOUBT = 4.0
STUCK_GREEN = 45
SILENT_SECONDS = 900
SILENT_SIGNAL = 180
BLIND_FLOW, BLIND_SIGNAL_FLOW = 0.02, 0.08  # the least that is assumed where no loop works
BLIND_MARGIN = 1.5  # too little green costs far more than too much


def copy_car(target: Likely, source: Likely) -> None:
    target.distance, target.speed, target.share = source.distance, source.speed, source.share
    target.wait, target.feed, target.late = source.wait, source.feed, source.late


def first_beyond(cars: Sequence[Likely], track: Track, distance: float) -> int:
    place = track.first_car
    while place < track.end_car and cars[place].distance < distance:
        place += 1
    return place


def add_car(
    cars: Sequence[Likely], track: Track, distance: float, speed: float, share: float, feed: int
) -> None:
    """On a full track, the furthest makes way."""
    track.end_car = min(track.end_car + 1, track.last_car)
    place = track.end_car - 1
    while place > track.first_car and cars[place - 1].distance > distance:
        copy_car(cars[place], cars[place - 1])
        place -= 1
    car = cars[place]
    car.distance, car.speed, car.share = distance, speed, share
    car.wait, car.feed, car.late = 0, feed, False


def judge_loop(loop: LoopState, is_green: bool, signal_quiet: int) -> None:
    if loop.count > 0 or loop.present != loop.was_present:
        loop.quiet = loop.green_covered = 0
        loop.doubt = 0.0
    else:
        loop.quiet += 1
        loop.green_covered += loop.present and is_green
    loop.was_present = loop.present
    is_stuck = loop.green_covered >= STUCK_GREEN
    is_dead = loop.doubt >= MOST_DOUBT or loop.quiet >= SILENT_SECONDS
    is_dead |= min(loop.quiet, signal_quiet) >= SILENT_SIGNAL
    loop.sound = not (loop.unread or is_stuck or is_dead)


def drive(estimate: Estimator, track: Track, may_go: bool) -> None:
    """Move each vehicle on by a second, but not onto a sound loop."""
    model, cars, loops = estimate.model, estimate.cars, estimate.loops
    ahead, ahead_speed, ahead_share = -math.inf, 0.0, 0.0
    following, edge = track.first_loop, -math.inf
    for place in range(track.first_car, track.end_car):
        car = cars[place]
        while following < track.end_loop and loops[following].far <= car.distance:
            if loops[following].sound:
                edge = loops[following].far
                if not loops[following].present:  # so no queue reaches back over it
                    ahead = -math.inf
            following += 1
        speed = min(car.speed + model.acceleration, track.speed)
        gap = car.distance - ahead - ahead_share * model.spacing
        if gap < 5 * speed:
            safe = math.sqrt(ahead_speed * ahead_speed + model.braking * max(0.0, gap))
            speed = min(speed, safe, gap / (1 + ahead_share * FOLLOWING))
        slowed = max(0.0, car.speed - model.braking / 2)  # it brakes in whole seconds
        if not may_go and can_stop(model, car.distance, slowed):
            gap = max(0.0, car.distance - STOP_GAP)
            speed = min(speed, gap, math.sqrt(model.braking * gap))
        if speed < CREEP:
            speed = 0.0
        car.late = car.distance - speed < edge
        car.distance, car.speed = max(edge, car.distance - speed), speed
        ahead, ahead_speed, ahead_share = car.distance, speed, car.share


def stray_flow(track: Track) -> float:
    return (track.strays + USUAL_FLOW * USUAL_SECONDS) / (track.watched + USUAL_SECONDS)


def feed_share(feed: Feed) -> float:
    arrived = feed.arrived + USUAL_VEHICLES * feed.usual_share
    return min(1.0, arrived / (feed.sent + USUAL_VEHICLES))


def is_near(car: Likely, loop: LoopState, spacing: float) -> bool:
    return car.distance < loop.far + 2 * spacing + EARLY_SECONDS * car.speed


def take_expected(estimate: Estimator, track: Track, loop: LoopState, first: int) -> float:
    """Use up one vehicle's worth of chances, and learn which feeds were right. Return its speed."""
    cars, spacing = estimate.cars, estimate.model.spacing
    end, total = first, 0.0
    while end < track.end_car and total < 1 and is_near(cars[end], loop, spacing):
        total += cars[end].share
        end += 1
    if total < FAINT:
        track.strays += 1
    wanted, speed = 1.0, cars[first].speed if end > first else track.speed
    for place in range(first, end):
        car = cars[place]
        taken = min(wanted, car.share)
        wanted -= taken
        car.share -= taken
        if total >= FAINT and car.feed >= 0:
            estimate.feeds[car.feed].arrived += taken / min(1.0, total)
        elif total >= FAINT:
            track.strays += taken / min(1.0, total)
    track.last_flow = stray_flow(track)
    return speed


def take_from_beside(estimate: Estimator, number: int, loop: LoopState) -> bool:
    """A vehicle that no loop of its lane announced may have changed lane."""
    if number == NOWHERE:
        return False
    track = estimate.tracks[number]
    place = first_beyond(estimate.cars, track, loop.far)
    if place == track.end_car:
        return False
    car = estimate.cars[place]
    if car.feed == COUNTED and car.speed > 0 and is_near(car, loop, 0.0):
        car.share, car.feed = 0.0, NOWHERE
        return True
    return False


def push_on(estimate: Estimator, track: Track, number: int, end: int, distance: float) -> None:
    """Move the vehicles before `end` up to a distance, but not onto a nearer sound loop."""
    for nearer in range(track.first_loop, number):
        if estimate.loops[nearer].sound:
            distance = max(distance, estimate.loops[nearer].far)
    while end > track.first_car and estimate.cars[end - 1].distance > distance:
        end -= 1
        estimate.cars[end].distance = distance


def count_vehicle(estimate: Estimator, track: Track, number: int) -> None:
    """Put a vehicle on a loop that has counted one: the one that was expected, if there is one."""
    cars, loop, spacing = estimate.cars, estimate.loops[number], estimate.model.spacing
    first = place = first_beyond(cars, track, loop.far)
    while place < track.end_car and cars[place].feed != COUNTED:
        place += 1
    is_outermost = True
    for further in range(number + 1, track.end_loop):
        is_outermost &= not estimate.loops[further].sound
    speed = track.speed
    if place < track.end_car and is_near(cars[place], loop, spacing):
        speed, cars[place].share, cars[place].feed = cars[place].speed, 0.0, NOWHERE
    elif is_outermost:
        speed = take_expected(estimate, track, loop, first)
    elif not (
        take_from_beside(estimate, track.left, loop)
        or take_from_beside(estimate, track.right, loop)
    ):
        for further in range(number + 1, track.end_loop):
            estimate.loops[further].doubt += not estimate.loops[further].present
    if loop.held >= STANDS_AFTER:
        speed = estimate.model.acceleration
    speed = max(CREEP, speed)
    distance = max(loop.far - speed / 2, min(loop.near + STOP_GAP, loop.far - 0.5))
    push_on(estimate, track, number, first, distance - BODY - STOP_GAP)
    add_car(cars, track, distance, speed, 1.0, COUNTED)
    loop.held = loop.overdue = 0
    if loop.platoon > 0:
        loop.platoon = PLATOON_GAP


def keep_on_loop(estimate: Estimator, track: Track, number: int, may_go: bool) -> None:
    """The last vehicle that a covered loop counted is still on it."""
    cars, loop = estimate.cars, estimate.loops[number]
    place, least = first_beyond(cars, track, loop.far) - 1, max(0.0, loop.near - BODY)
    if place < track.first_car or cars[place].distance < least - track.speed:
        if loop.quiet >= 1:  # it is more than the tail of one that has left
            add_car(cars, track, min(loop.near + STOP_GAP, loop.far - 0.5), 0.0, 1.0, COUNTED)
        return
    car = cars[place]
    car.share, car.feed = 1.0, COUNTED
    if car.distance < least:
        loop.held += 1
        car.distance = least
        car.speed = 0.0 if loop.held >= STANDS_AFTER else max(CREEP, car.speed / 2)
    if car.speed == 0:
        loop.platoon = PLATOON_GAP
    if loop.held > STANDS_AFTER and not may_go and place > track.first_car:
        before = cars[place - 1]  # the queue is longer than was thought
        if before.speed == 0 and car.distance - before.distance > 3 * estimate.model.spacing:
            add_car(cars, track, before.distance + estimate.model.spacing, 0.0, 1.0, COUNTED)


def fade_late(estimate: Estimator, track: Track, number: int) -> None:
    """The longer that a free loop waits for a vehicle, the less likely that it will come."""
    cars, loop = estimate.cars, estimate.loops[number]
    place = first_beyond(cars, track, loop.far)
    is_late = place < track.end_car and cars[place].late and cars[place].distance == loop.far
    loop.overdue = min(loop.overdue + 1, 8) if is_late else max(0, loop.overdue - 1)
    while place < track.end_car and cars[place].late and cars[place].distance == loop.far:
        car = cars[place]
        chance = min(car.share, SURE)
        coming = chance / (1 + FADING_SPEED * loop.overdue)
        share = coming / (coming + 1 - chance)
        loop.doubt += (car.share - share) * (1.0 if car.feed == COUNTED else 0.4)
        car.share = share
        place += 1


def expect_platoon(estimate: Estimator, track: Track, loop: LoopState) -> None:
    """Nobody has counted the queue behind the last loop, so it is taken to go on until a gap."""
    cars, expected = estimate.cars, 0.0
    place = first = first_beyond(cars, track, loop.far)
    while place < track.end_car and is_near(cars[place], loop, estimate.model.spacing):
        expected += cars[place].share
        place += 1
    if expected < PLATOON_SHARE - FAINT and first > track.first_car:
        last = cars[first - 1]
        distance = max(loop.far, last.distance + estimate.model.spacing + last.speed * FOLLOWING)
        add_car(cars, track, distance, last.speed, PLATOON_SHARE - expected, NOWHERE)


def correct(estimate: Estimator, track: Track, number: int, may_go: bool) -> None:
    loop = estimate.loops[number]
    for _ in range(loop.count):
        count_vehicle(estimate, track, number)
    if loop.count > 0 and loop.platoon > 0 and number + 1 == track.end_loop:
        expect_platoon(estimate, track, loop)
    loop.platoon = max(0, loop.platoon - 1)
    if not loop.present:
        loop.held = 0
        end = first_beyond(estimate.cars, track, loop.far)
        push_on(estimate, track, number, end, loop.near - BODY)
        if loop.count == 0:
            fade_late(estimate, track, number)
    elif not loop.overlaps:
        keep_on_loop(estimate, track, number, may_go)


def can_merge(ahead: Likely, car: Likely) -> bool:
    """Chances that stand together in a queue need only one row."""
    is_alike = car.feed == ahead.feed != COUNTED and car.speed == ahead.speed == 0
    return is_alike and car.share + ahead.share <= 1 and car.distance - ahead.distance < 2 * BODY


def tidy(cars: Sequence[Likely], track: Track) -> None:
    """Drop the vehicles that have left or faded, and time the stops of the others."""
    kept, track.departed = track.first_car, 0.0
    for place in range(track.first_car, track.end_car):
        car = cars[place]
        if car.distance < 0:
            track.departed += car.share
        elif kept > track.first_car and can_merge(cars[kept - 1], car):
            cars[kept - 1].share += car.share
        elif car.share >= FAINT:
            car.wait = car.wait + 1 if car.speed == 0 else 0
            if kept < place:
                copy_car(cars[kept], car)
            kept += 1
    track.end_car = kept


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
    greens = 0
    for place in range(track.first_link, track.end_link):
        greens += guard.links[estimate.links[place]].green
    is_green = 2 * greens > track.end_link - track.first_link
    for number in range(track.first_loop, track.end_loop):
        judge_loop(estimate.loops[number], is_green, now - estimate.heard[track.signal])
        if estimate.loops[number].quiet == 0:
            estimate.heard[track.signal] = now
    if track.is_crossing:
        follow_crossing(estimate, track, is_green)
        return
    # On a shared lane, only a loop at the line can tell whether the first vehicle has its green.
    first = estimate.loops[track.first_loop]
    may_go = is_green or (greens > 0 and first.sound and first.near < BODY)
    drive(estimate, track, may_go)
    for number in range(track.first_loop, track.end_loop):
        if estimate.loops[number].sound:
            correct(estimate, track, number, may_go)


def add_arrivals(estimate: Estimator, track: Track, now: int) -> None:
    """Add what the feeds have announced, and what usually comes unannounced."""
    is_blind = True
    for number in range(track.first_loop, track.end_loop):
        is_blind &= not estimate.loops[number].sound
    for number in range(track.first_feed, track.end_feed):
        feed = estimate.feeds[number]
        if feed.loop == NOWHERE:
            sent, speed = estimate.tracks[feed.track].departed, track.speed / 2
        else:
            sent, speed = float(estimate.loops[feed.loop].count), track.speed
        if sent > 0 and sent * feed_share(feed) >= FAINT:
            share = min(1.0, sent * feed_share(feed))
            add_car(estimate.cars, track, feed.distance, speed, share, number)
        if not is_blind:
            feed.sent, feed.arrived = feed.sent * FORGETTING + sent, feed.arrived * FORGETTING
    if is_blind:
        is_lost = now - estimate.heard[track.signal] >= SILENT_SIGNAL
        track.due += max(
            BLIND_MARGIN * track.last_flow, BLIND_SIGNAL_FLOW if is_lost else BLIND_FLOW
        )
    else:
        track.strays, track.watched = track.strays * FORGETTING, track.watched * FORGETTING + 1
        track.due += stray_flow(track)
    if track.due >= STRAY_SHARE:
        add_car(estimate.cars, track, track.reach, track.speed, min(1.0, track.due), NOWHERE)
        track.due = 0.0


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


def recall_reds(estimate: Estimator, guard: Guard, now: int) -> None:
    """A loop may be dead, so a link that nears its longest red has had a call all along."""
    number = 0
    for link in estimate.recalled:
        while link >= guard.signals[number].end_link:
            number += 1
        signal, state = guard.signals[number], guard.links[link]
        red = now - state.changed_at
        if not state.green and red + signal.longest_round + signal.horizon >= signal.max_red:
            state.call = max(state.call, red - 1)


def follow_loops(estimate: Estimator, guard: Guard, halted: MutableSequence[int], now: int) -> None:
    """Take in the reports on the second before `now`, and fill `halted` for the guard."""
    for track in estimate.tracks:
        follow_track(estimate, guard, track, now)
    for track in estimate.tracks:
        if not track.is_crossing:
            tidy(estimate.cars, track)
    for track in estimate.tracks:
        if not track.is_crossing:
            add_arrivals(estimate, track, now)
        halted[track.lane] = is_calling(estimate, track)
    recall_reds(estimate, guard, now)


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
