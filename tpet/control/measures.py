"""The first stage of SSA: readings become measures of each lane and each link."""

from collections.abc import Sequence

from tpet.control.layout import Thresholds
from tpet.control.records import NONE, STOPPED_SPEED, Guard, LaneState, LinkState, Reading, Senses

RATE_MEMORY = 300.0
STALL_TIME = 5.0
CRAWL_SPEED = 2.0


def measure_lights(guard: Guard, senses: Senses, lane: LaneState, now: int) -> int:
    """Note how much of a lane is green, and return for how long."""
    green = longest = 0
    for place in range(lane.first_link, lane.end_link):
        number = senses.link_lists[place]
        link = guard.links[number]
        green += link.green
        longest = max(longest, link.green * (now - link.changed_at))
    links = lane.end_link - lane.first_link
    lane.green_share = green / links if links else 1.0
    return longest


def measure_traffic(
    guard: Guard, senses: Senses, readings: Sequence[Reading], lane: LaneState, fading: float
) -> None:
    vehicles = queue = approaching = speeds = total_wait = longest_wait = 0.0
    sight, near = senses.detector_range, senses.thresholds.approach_range
    for number in range(lane.first_source, lane.end_source):
        source = guard.sources[number]
        seen, offset, part = senses.lanes[source.lane], source.offset, source.share
        for place in range(seen.first_reading, seen.end_reading):
            reading = readings[place]
            distance, share = reading.distance + offset, part * reading.share
            if distance > sight:
                break
            # Products take the place of tests here, which the processor would often guess wrong.
            is_stopped = reading.speed < STOPPED_SPEED
            stopped, wait = share * is_stopped, reading.wait * is_stopped
            vehicles += share
            queue += stopped
            total_wait += share * wait
            longest_wait = wait if wait > longest_wait else longest_wait
            speeds += (share - stopped) * reading.speed
            approaching += (share - stopped) * (distance <= near)
    lane.vehicles, lane.queue, lane.approaching = vehicles, queue, approaching
    lane.total_wait, lane.longest_wait = total_wait, longest_wait
    # Flow is density times speed, so it needs no counting loop in the road.
    if senses.needs.empty_lanes:
        lane.arrival_rate += fading * (60.0 * speeds / lane.reach - lane.arrival_rate)


def measure_ends(
    senses: Senses, readings: Sequence[Reading], lane: LaneState, time_green: int
) -> None:
    """Note whether the front of a lane is stuck at a green, and whether its back is full."""
    spacing = senses.thresholds.spacing
    room = lane.length / spacing - lane.vehicles
    lane.room = room if room > 0 else 0.0
    lane.stalled, lane.backed_up = 0.0, False
    if lane.first_reading < lane.end_reading:
        front, back = readings[lane.first_reading], readings[lane.end_reading - 1]
        lane.stalled = lane.queue * ((time_green >= STALL_TIME) & (front.speed < STOPPED_SPEED))
        at_entry = (lane.length - 2 * spacing < back.distance) & (back.speed < CRAWL_SPEED)
        lane.backed_up = at_entry & (lane.length <= senses.detector_range)


def free_arrival(model: Thresholds, lane: LaneState, distance: float, speed: float) -> float:
    slow = lane.speed - speed if speed < lane.speed else 0.0
    return (distance + slow * slow / (2 * model.acceleration)) / lane.speed


def can_stop(model: Thresholds, distance: float, speed: float) -> bool:
    return speed * speed <= 2 * model.braking * distance


def would_stop(model: Thresholds, distance: float, speed: float) -> bool:
    """Whether a vehicle would stop for a yellow now, as this scenario's drivers brake."""
    return can_stop(model, distance + model.braking_lead * speed, speed)


def predict_crossings(
    guard: Guard, senses: Senses, readings: Sequence[Reading], lane: LaneState
) -> None:
    """Count a lane's vehicles by when they would cross if it had, or kept, the green."""
    model, signal, interval = senses.thresholds, guard.signals[lane.signal], guard.interval
    horizon = signal.horizon
    soon = horizon + (horizon / 3 if horizon > 15 else 5.0)
    later = soon + horizon
    headway, sight = model.headway, senses.detector_range
    # The earliest that the next vehicle could cross, with the green now and one horizon later.
    line_free = 0.0 if lane.green_share > 0 else signal.longest_change + headway
    line_free_late = signal.longest_change + horizon + headway
    servable = servable_soon = servable_later = left_behind = saved = 0.0
    flowing = flowing_soon = flowing_later = 0.0
    for number in range(lane.first_source, lane.end_source):
        source = guard.sources[number]
        seen, part = senses.lanes[source.lane], source.share
        for place in range(seen.first_reading, seen.end_reading):
            reading = readings[place]
            distance, speed = reading.distance + source.offset, reading.speed
            arrival = free_arrival(model, lane, distance, speed)
            if distance > sight or arrival > later:
                break
            if not can_stop(model, distance, speed):
                continue  # no decision changes its fate
            share = part * reading.share
            crossing = arrival if arrival > line_free else line_free
            crossing_late = arrival if arrival > line_free_late else line_free_late
            line_free, line_free_late = crossing + share * headway, crossing_late + share * headway
            in_horizon, in_soon = share * (crossing <= horizon), share * (crossing <= soon)
            in_later = share * (crossing <= later)
            servable += in_horizon
            servable_soon += in_soon - in_horizon
            servable_later += in_later - in_soon
            left_behind += (share - in_horizon) * (arrival <= horizon)
            saved += in_later * (crossing_late - crossing)
            in_interval = share * (crossing <= interval)
            just_after = share * (crossing <= interval + 5)
            flowing += in_interval
            flowing_soon += just_after - in_interval
            flowing_later += share * (crossing <= interval + 15) - just_after
    lane.servable, lane.servable_soon, lane.servable_later = servable, servable_soon, servable_later
    lane.left_behind, lane.delay_saved = left_behind, saved
    lane.flowing, lane.flowing_soon, lane.flowing_later = flowing, flowing_soon, flowing_later


def measure_link(senses: Senses, link: LinkState) -> None:
    queue = exit_queue = 0.0
    for place in range(link.first_lane, link.end_lane):
        number = senses.lane_lists[place]
        queue += senses.lanes[number].queue
    room, backed_up = -1.0, 0
    for place in range(link.first_exit, link.end_exit):
        number = senses.lane_lists[place]
        lane = senses.lanes[number]
        exit_queue += lane.queue
        backed_up += lane.backed_up
        room = lane.room if place == link.first_exit or lane.room < room else room
    link.queue, link.room = link.share * queue, room
    link.blocked = link.backed_up = 0.0
    exits = link.end_exit - link.first_exit if link.end_exit > link.first_exit else 1
    if backed_up:
        link.blocked, link.backed_up = link.queue * backed_up / exits, backed_up / exits
    if senses.needs.pressures:
        lanes = link.end_lane - link.first_lane if link.end_lane > link.first_lane else 1
        link.exit_queue = link.share * exit_queue
        link.pressure = link.queue - link.exit_queue
        link.efficient_pressure = link.queue / lanes - link.exit_queue / exits


def measure_onward(senses: Senses, link: LinkState) -> None:
    """Note what a link is about to send to its exits, and how green they are at their far end."""
    sending = exit_green = 0.0
    for place in range(link.first_lane, link.end_lane):
        number = senses.lane_lists[place]
        lane = senses.lanes[number]
        if link.green and lane.servable > 0:
            sending += lane.servable / max(1, lane.end_link - lane.first_link)
    exits = link.end_exit - link.first_exit if link.end_exit > link.first_exit else 1
    sending = link.share * sending / exits
    for place in range(link.first_exit, link.end_exit):
        number = senses.lane_lists[place]
        lane = senses.lanes[number]
        lane.incoming += sending
        exit_green += lane.green_share
    link.exit_green = exit_green / exits


def is_decided_on(guard: Guard, lane: LaneState) -> bool:
    """Whether a lane may count toward the facts or the calls of a signal that is deciding."""
    if lane.signal == NONE:
        return False
    signal, is_switched = guard.signals[lane.signal], lane.first_link < lane.end_link
    return signal.deciding & (is_switched | signal.in_sequence) | lane.is_shared


def measure(guard: Guard, senses: Senses, readings: Sequence[Reading], now: int) -> None:
    needs = senses.needs
    fading = guard.interval / (min(now, RATE_MEMORY) + guard.interval)
    for lane in senses.lanes:
        is_empty = lane.was_empty & (lane.first_reading == lane.end_reading)
        if is_empty and not needs.empty_lanes:
            continue
        is_read = needs.everywhere | is_decided_on(guard, lane)
        if not (is_read or needs.links or needs.empty_lanes):
            continue
        time_green = measure_lights(guard, senses, lane, now)
        lane.incoming = 0.0
        if is_empty:
            lane.arrival_rate -= fading * lane.arrival_rate
            continue
        measure_traffic(guard, senses, readings, lane, fading)
        measure_ends(senses, readings, lane, time_green)
        is_alone = lane.first_source + 1 == lane.end_source
        lane.was_empty = is_alone & (lane.first_reading == lane.end_reading)
        # A lane that has just emptied is passed over from now on, so it needs its zeros.
        if needs.crossings and lane.signal != NONE and is_read | lane.was_empty:
            predict_crossings(guard, senses, readings, lane)
    for signal in guard.signals:
        if needs.links and (signal.deciding or needs.everywhere):
            for number in range(signal.first_link, signal.end_link):
                if guard.links[number].watched or needs.everywhere:
                    measure_link(senses, guard.links[number])
    if needs.everywhere:
        for link in guard.links:
            measure_onward(senses, link)
