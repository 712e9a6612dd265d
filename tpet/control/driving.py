"""The estimator's model of traffic: who is likely to come, and how they drive between loops."""

import math
from collections.abc import Sequence

from tpet.control.layout import Thresholds
from tpet.control.measures import can_stop
from tpet.control.tracks import COUNTED, NO_TRIAL, NOWHERE, Estimator, Feed, Likely, Track

BODY = 4.0  # metres: a short car
STOP_GAP = 1.0  # from the first vehicle of a queue to the line
FOLLOWING = 1.0  # seconds that a vehicle keeps behind the one in front
CREEP = 0.5  # m/s; anything slower is taken to stand
QUEUE_SPEED = 2.0
HINDERED = 0.75  # of its free speed
LATE_SLOWING = 0.7  # each second
FAINT = 0.06  # a smaller share is forgotten
STRAY_SHARE = 0.2  # traffic that nothing announced is put on the track in such parts

FORGETTING = 1 - 1 / 900  # each second, of what has been learnt of the traffic
USUAL_FLOW, USUAL_SECONDS = 1 / 60, 60.0  # vehicles a second, and how much that guess weighs
USUAL_VEHICLES = 5.0  # and the same for a feed's usual share
# The least flow that is assumed where no loop works: on one lane, and at a whole signal.
BLIND_FLOW, BLIND_SIGNAL_FLOW = 0.004, 0.08
BLIND_MARGIN = 1.5  # too little green costs far more than too much


def copy_car(target: Likely, source: Likely) -> None:
    target.distance, target.speed, target.share = source.distance, source.speed, source.share
    target.wait, target.feed = source.wait, source.feed
    target.late, target.trial, target.queued = source.late, source.trial, source.queued


def first_beyond(cars: Sequence[Likely], track: Track, distance: float) -> int:
    place = track.first_car
    while place < track.end_car and cars[place].distance < distance:
        place += 1
    return place


def add_car(
    cars: Sequence[Likely], track: Track, distance: float, speed: float, share: float, feed: int
) -> int:
    """Return its place. On a full track, the furthest makes way."""
    track.end_car = min(track.end_car + 1, track.last_car)
    place = track.end_car - 1
    while place > track.first_car and cars[place - 1].distance > distance:
        copy_car(cars[place], cars[place - 1])
        place -= 1
    car = cars[place]
    car.distance, car.speed, car.share = distance, speed, share
    car.wait, car.feed, car.late, car.trial, car.queued = 0, feed, 0, NO_TRIAL, False
    return place


def safe_speed(model: Thresholds, gap: float, ahead: float, lag: float) -> float:
    """Krauss's rule: return the speed at which to follow a vehicle that may brake."""
    lost = model.braking * lag
    return math.sqrt(max(0.0, lost * lost + ahead * ahead + 2 * model.braking * gap)) - lost


def drive(estimate: Estimator, track: Track, may_go: bool) -> None:
    """Move each vehicle on by a second, but not onto a sound loop."""
    model, cars, loops = estimate.model, estimate.cars, estimate.loops
    ahead, ahead_speed, ahead_share = -math.inf, 0.0, 0.0
    cruise = track.speed * track.pace
    following, edge, nearest = track.first_loop, -math.inf, -math.inf
    for place in range(track.first_car, track.end_car):
        car = cars[place]
        while following < track.end_loop and loops[following].far <= car.distance:
            if loops[following].sound:
                edge = loops[following].far
                if not loops[following].present:  # so no queue reaches back over it
                    ahead = -math.inf
            following += 1
        speed = free = min(car.speed + model.acceleration, cruise)
        room = ahead_share * model.spacing
        if car.distance - ahead < room + 4 * speed:
            gap, lag = car.distance - ahead - room, ahead_share * FOLLOWING
            speed = min(speed, safe_speed(model, gap, ahead_speed, lag))
        slowed = max(0.0, car.speed - model.braking / 2)  # it brakes in whole seconds
        if not may_go and can_stop(model, car.distance, slowed):
            speed = min(speed, safe_speed(model, car.distance - STOP_GAP, 0.0, 1.0))
        if speed < CREEP:
            speed = 0.0
        ahead, ahead_speed, ahead_share = car.distance, car.speed, car.share
        if speed < HINDERED * free:
            car.trial = NO_TRIAL
        car.late = car.late + 1 if car.distance - speed < edge else 0
        if car.late > 1:  # so it is slower than was thought
            speed = max(min(speed, QUEUE_SPEED), min(speed, car.speed) * LATE_SLOWING)
        car.distance, car.speed = max(edge, nearest, car.distance - speed), speed
        nearest = car.distance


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
            car.queued |= car.speed < QUEUE_SPEED
            if kept < place:
                copy_car(cars[kept], car)
            kept += 1
    track.end_car = kept


def stray_flow(track: Track) -> float:
    return (track.strays + USUAL_FLOW * USUAL_SECONDS) / (track.watched + USUAL_SECONDS)


def feed_share(feed: Feed) -> float:
    arrived = feed.arrived + USUAL_VEHICLES * feed.usual_share
    return min(1.0, arrived / (feed.sent + USUAL_VEHICLES))


def add_arrivals(estimate: Estimator, track: Track, is_lost: bool) -> None:
    """Add what the feeds have announced, and what usually comes unannounced.

    A signal `is_lost` if none of its loops reports anything.
    """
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
        least = BLIND_SIGNAL_FLOW if is_lost else BLIND_FLOW
        track.due += max(least, BLIND_MARGIN * track.last_flow)
    else:
        track.strays, track.watched = track.strays * FORGETTING, track.watched * FORGETTING + 1
        track.due += stray_flow(track)
    if track.due >= STRAY_SHARE:
        add_car(estimate.cars, track, track.reach, track.speed, min(1.0, track.due), NOWHERE)
        track.due = 0.0
