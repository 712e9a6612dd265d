"""Correct a track's likely vehicles by what one sound loop reports."""

from tpet.control.driving import (
    BODY,
    CREEP,
    FAINT,
    FOLLOWING,
    STOP_GAP,
    add_car,
    first_beyond,
    safe_speed,
    stray_flow,
)
from tpet.control.tracks import (
    CAUGHT,
    COUNTED,
    NO_TRIAL,
    NOWHERE,
    QUEUED,
    UNCAUGHT,
    Estimator,
    Likely,
    LoopState,
    Track,
)

STANDS_AFTER = 3  # seconds on a loop longer than expected
EARLY_SECONDS = 3.0  # how much sooner than expected a vehicle may reach a loop
CHANGING_WAIT = 3  # seconds; one that has stood for longer has not just changed lane
SURE = 0.95  # that a counted vehicle reaches the next loop
LATENESS = 1.5  # how much each second overdue tells against it
CHANCE_DOUBT = 0.4  # how much less a mere chance that fails tells against the loop
LONGEST = 15.0  # metres: a bus
QUEUED_SPEED = 6.0  # m/s, of a vehicle that leaves a queue unexpected
PACE_STEP, CAUGHT_STEP = 0.02, 0.1  # for each second by which a vehicle is late
LEAST_PACE, LEAST_CAUGHT_PACE = 0.6, 0.15
TIGHT = 0.75  # the least spacing in a queue, as a share of the usual

QUEUE_GAP = 3  # seconds overdue, after which a queue has ended
PLATOON_GAP = 4  # and seconds between counts
PLATOON_SHARE = 0.7  # the chance that a moving queue has one more vehicle
PLATOON_GROWTH = 0.3  # and the vehicles to expect for each that was not expected
MOST_UNSEEN = 15.0
CUT_SECONDS = 6  # into a red, by when the rest of a queue stands on the loop again
CUT_STRAYS = 2.0  # counts understate a flow that its greens do not clear


def is_near(car: Likely, loop: LoopState, spacing: float) -> bool:
    return car.distance < loop.far + 2 * spacing + EARLY_SECONDS * car.speed


def take_expected(estimate: Estimator, track: Track, loop: LoopState, first: int) -> float:
    """Use up one vehicle's worth of chances, and learn which feeds were right. Return its speed."""
    cars, spacing = estimate.cars, estimate.model.spacing
    end, total, learns = first, 0.0, loop.is_outermost
    while end < track.end_car and total < 1 and is_near(cars[end], loop, spacing):
        total += cars[end].share
        end += 1
    if not learns or total < FAINT or cars[first].feed == QUEUED:
        loop.surplus += 1
    if learns and total < FAINT:
        track.strays += 1
    wanted, speed = 1.0, cars[first].speed if end > first else track.speed * track.pace
    for place in range(first, end):
        car = cars[place]
        taken = min(wanted, car.share)
        wanted -= taken
        car.share -= taken
        if learns and total >= FAINT and car.feed >= 0:
            estimate.feeds[car.feed].arrived += taken / min(1.0, total)
        elif learns and total >= FAINT:
            track.strays += taken / min(1.0, total)
    track.last_flow = stray_flow(track)
    return speed


def take_from_beside(estimate: Estimator, number: int, loop: LoopState) -> bool:
    """A vehicle that no loop of its lane announced may have changed lane."""
    if number == NOWHERE:
        return False
    track = estimate.tracks[number]
    place = first_beyond(estimate.cars, track, loop.far)
    while place < track.end_car and estimate.cars[place].wait > CHANGING_WAIT:
        place += 1
    if place == track.end_car:
        return False
    car = estimate.cars[place]
    if car.feed == COUNTED and is_near(car, loop, 2 * estimate.model.spacing):
        car.share, car.feed = 0.0, NOWHERE
        return True
    return False


def take_from_queue(estimate: Estimator, number: int, loop: LoopState) -> bool:
    """Or it changed lane earlier, and is still thought to be in the queue there."""
    if number == NOWHERE:
        return False
    track, cars = estimate.tracks[number], estimate.cars
    for place in range(track.end_car - 1, first_beyond(cars, track, loop.far) - 1, -1):
        if cars[place].feed == COUNTED and cars[place].queued:
            cars[place].share, cars[place].feed = 0.0, NOWHERE
            return True
    return False


def short_of_loops(estimate: Estimator, track: Track, number: int, distance: float) -> float:
    """Keep a distance behind every sound loop that is nearer than one."""
    for nearer in range(track.first_loop, number):
        if estimate.loops[nearer].sound:
            distance = max(distance, estimate.loops[nearer].far)
    return distance


def push_on(estimate: Estimator, track: Track, number: int, end: int, distance: float) -> None:
    """Move the vehicles before `end` up to a distance."""
    distance = short_of_loops(estimate, track, number, distance)
    while end > track.first_car and estimate.cars[end - 1].distance > distance:
        end -= 1
        estimate.cars[end].distance = distance


def learn_pace(track: Track, loop: LoopState, car: Likely) -> None:
    """Traffic may be slower than the limit. Only a vehicle with a clear way can tell."""
    if car.trial == NO_TRIAL:
        return
    late = (
        car.late - 1.0 if car.late > 0 else -0.5 - (car.distance - loop.far) / max(CREEP, car.speed)
    )
    if car.trial == CAUGHT:
        track.caught_pace = min(max(LEAST_CAUGHT_PACE, track.caught_pace - CAUGHT_STEP * late), 1.0)
    if car.trial == UNCAUGHT or track.caught_pace == 1:
        track.pace = min(max(LEAST_PACE, track.pace - PACE_STEP * late), 1.0)


def count_vehicle(estimate: Estimator, track: Track, number: int, may_go: bool) -> None:
    """Put a vehicle on a loop that has counted one: the one that was expected, if there is one."""
    cars, loop, spacing = estimate.cars, estimate.loops[number], estimate.model.spacing
    first = place = first_beyond(cars, track, loop.far)
    while place < track.end_car and cars[place].feed != COUNTED:
        place += 1
    speed = track.speed * track.pace
    if place < track.end_car and is_near(cars[place], loop, spacing):
        learn_pace(track, loop, cars[place])
        speed, cars[place].share, cars[place].feed = cars[place].speed, 0.0, NOWHERE
    elif loop.is_outermost:
        speed = take_expected(estimate, track, loop, first)
        speed = min(speed, track.speed * track.pace * (track.caught_pace if loop.present else 1.0))
    elif not (
        take_from_beside(estimate, track.left, loop)
        or take_from_beside(estimate, track.right, loop)
        or take_from_queue(estimate, track.left, loop)
        or take_from_queue(estimate, track.right, loop)
    ):
        take_expected(estimate, track, loop, first)
        speed = min(speed, QUEUED_SPEED) if loop.platoon > 0 else speed
        for further in range(number + 1, track.end_loop):
            estimate.loops[further].doubt += not estimate.loops[further].present
    elif loop.platoon > 0:
        speed = QUEUED_SPEED
    if loop.held >= STANDS_AFTER:
        speed = estimate.model.acceleration
    elif loop.present and not may_go:
        speed = min(speed, safe_speed(estimate.model, loop.far, 0.0, 0.0))
    speed = max(CREEP, speed)
    if loop.present:
        distance = max(loop.far - speed / 2, (loop.far + max(0.0, loop.near - BODY)) / 2)
    else:
        distance = min(loop.near - BODY, (loop.near - BODY + loop.far - speed) / 2)
    push_on(estimate, track, number, first, distance - BODY - STOP_GAP)
    distance = short_of_loops(estimate, track, number, distance)
    place = add_car(cars, track, distance, speed, 1.0, COUNTED)
    if loop.is_outermost and loop.platoon == 0:
        cars[place].trial = CAUGHT if loop.present else UNCAUGHT
    loop.held = loop.overdue = 0
    if loop.platoon > 0:
        loop.platoon, loop.run = PLATOON_GAP, loop.run + 1


def keep_on_loop(estimate: Estimator, track: Track, number: int, may_go: bool) -> None:
    """The last vehicle that a covered loop counted is still on it."""
    cars, loop = estimate.cars, estimate.loops[number]
    place, least = first_beyond(cars, track, loop.far) - 1, max(0.0, loop.near - BODY)
    if place < track.first_car or cars[place].distance < least - max(track.speed, LONGEST):
        if loop.quiet >= 1:  # it is more than the tail of one that has left
            add_car(cars, track, min(loop.near + STOP_GAP, loop.far - 0.5), 0.0, 1.0, COUNTED)
        return
    car = cars[place]
    car.share, car.feed = 1.0, COUNTED
    if not may_go and loop.near < BODY and loop.count == 0:  # it waits at the line
        loop.held, car.distance = 0, max(car.distance, min(STOP_GAP, loop.far / 2))
        car.speed = min(car.speed, CREEP) if loop.quiet < STANDS_AFTER else 0.0
    elif (
        car.distance < least
        and short_of_loops(estimate, track, number, car.distance) == car.distance
    ):
        loop.held += 1
        car.distance = least
        crossing = (loop.far - loop.near + BODY) / (loop.held + 1)
        car.speed = 0.0 if loop.held >= STANDS_AFTER else max(CREEP, min(car.speed, crossing))
    if car.speed == 0:
        loop.platoon = PLATOON_GAP


def fade_late(estimate: Estimator, track: Track, loop: LoopState) -> None:
    """The longer that a free loop waits for a vehicle, the less likely that it will come.

    A gap also ends a queue, so whoever else was thought to be in it fades too.
    """
    cars = estimate.cars
    first = first_beyond(cars, track, loop.far)
    is_late = first < track.end_car and cars[first].late > 0 and cars[first].distance == loop.far
    loop.overdue = min(loop.overdue + 1, 8) if is_late else max(0, loop.overdue - 1)
    for place in range(first, track.end_car if is_late else first):
        car = cars[place]
        if car.distance == loop.far or (car.queued and loop.overdue >= QUEUE_GAP):
            chance = min(car.share, SURE)
            coming = chance / (1 + LATENESS * loop.overdue)
            is_timed = car.feed != NOWHERE or car.queued  # a stray is no likelier for being late
            share = coming / (coming + 1 - chance) if is_timed else 0.0
            if car.distance == loop.far:
                loop.doubt += (car.share - share) * (1.0 if car.feed == COUNTED else CHANCE_DOUBT)
            car.share = share


def expect_platoon(estimate: Estimator, track: Track, loop: LoopState) -> None:
    """A queue is taken to go on until a gap. The more it has outrun the estimate, the longer."""
    cars, expected = estimate.cars, 0.0
    place = first_beyond(cars, track, loop.far)
    while place < track.end_car and (
        cars[place].queued or is_near(cars[place], loop, estimate.model.spacing)
    ):
        if cars[place].feed == COUNTED:
            cars[place].share = 1.0  # whatever a slow starter made of it
        expected += cars[place].share
        place += 1
    left_over = max(0, loop.cuts - 1) if track.red > 0 else 0
    wanted = min(PLATOON_SHARE + PLATOON_GROWTH * loop.surplus + left_over, MOST_UNSEEN) - expected
    while wanted > FAINT and place > track.first_car and (loop.surplus > 0 or loop.is_outermost):
        last = cars[place - 1]
        distance = last.distance + estimate.model.spacing + last.speed * FOLLOWING
        place = add_car(cars, track, max(loop.far, distance), last.speed, min(1.0, wanted), QUEUED)
        cars[place].queued = True
        place, wanted = place + 1, wanted - 1


def trim_queue(estimate: Estimator, track: Track, loop: LoopState, end: int) -> None:
    """A queue that does not reach a loop is no longer than the road before it."""
    cars, room = estimate.cars, loop.near / (TIGHT * estimate.model.spacing) + 1
    for place in range(track.first_car, end):
        if cars[place].speed == 0:
            room -= cars[place].share
            if room < 0:
                cars[place].share = 0.0


def correct(estimate: Estimator, track: Track, number: int, may_go: bool) -> None:
    loop = estimate.loops[number]
    for _ in range(loop.count):
        count_vehicle(estimate, track, number, may_go)
    is_cut = loop.is_outermost and loop.platoon > 0 and track.red == CUT_SECONDS and loop.present
    if is_cut and loop.run > 1:
        loop.cuts += 1
        track.strays += CUT_STRAYS * (loop.cuts > 1)
    if (loop.count > 0 or is_cut) and loop.platoon > 0:
        expect_platoon(estimate, track, loop)
    loop.platoon = max(0, loop.platoon - 1)
    if not loop.present:
        loop.held = 0
        if loop.platoon == 0:
            loop.surplus = loop.cuts = loop.run = 0
        end = first_beyond(estimate.cars, track, loop.far)
        push_on(estimate, track, number, end, loop.near - BODY)
        trim_queue(estimate, track, loop, end)
        if loop.count == 0:
            fade_late(estimate, track, loop)
    elif not loop.overlaps:
        keep_on_loop(estimate, track, number, may_go)
