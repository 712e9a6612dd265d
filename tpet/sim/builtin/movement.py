"""Putting vehicles on the map, moving them along it, and taking them off."""

import math

from tpet.control.records import NONE, STOPPED_SPEED
from tpet.sim.builtin import ledger
from tpet.sim.builtin.branchless import as_index, either, greater, lesser
from tpet.sim.builtin.claims import review_claim, review_front
from tpet.sim.builtin.following import braking_distance
from tpet.sim.builtin.resting import coast, release, rouse, start_coasting, wake
from tpet.sim.builtin.state import (
    BUSY,
    DEAD_END,
    FREE,
    NOBODY,
    NOTABLE,
    ON_A_LANE,
    ROUNDING,
    TRIP_END,
    Departure,
    Segment,
    Vehicle,
    World,
)
from tpet.sim.jit import inlined


@inlined
def clear_link(world: World, vehicle: Vehicle) -> None:
    if vehicle.trailing:
        world.segments[vehicle.came_from].users -= 1
        review_claim(world, vehicle.came_from)
    vehicle.trailing, vehicle.milestone = False, vehicle.segment_length


@inlined
def chain(world: World, segment: Segment, ahead: int, behind: int) -> None:
    """NOBODY's own neighbours mean nothing."""
    world.vehicles[ahead].behind, world.vehicles[behind].ahead = behind, ahead
    segment.first = either(ahead == NOBODY, behind, segment.first)
    segment.last = either(behind == NOBODY, ahead, segment.last)


@inlined
def take_leg(world: World, vehicle: Vehicle, leg: int) -> None:
    vehicle.leg, vehicle.segment, vehicle.next_segment = leg, world.paths[leg], world.paths[leg + 1]
    segment, kind = world.segments[vehicle.segment], world.kinds[vehicle.kind]
    vehicle.segment_length, vehicle.on_link = segment.length, segment.is_link
    vehicle.top_speed = lesser(kind.max_speed, segment.speed_limit)
    has_link_next = (not segment.is_link) & (vehicle.next_segment < TRIP_END)
    vehicle.link = either(has_link_next, vehicle.next_segment, vehicle.segment)
    near = segment.length - greater(kind.horizon, kind.lookout) - ROUNDING
    is_never_open = segment.is_link | (vehicle.next_segment == DEAD_END)
    vehicle.open_road = either(has_link_next, near, either(is_never_open, -math.inf, math.inf))


@inlined
def join(world: World, slot: int, now: int) -> None:
    """Put a vehicle at the back of its segment. Those that arrive together go furthest first."""
    vehicle = world.vehicles[slot]
    segment = world.segments[vehicle.segment]
    ahead, behind, vehicle.place = segment.last, as_index(NOBODY), segment.end_place
    while True:
        other = world.vehicles[ahead]
        if other.joined != now or other.position >= vehicle.position:
            break
        other.place, vehicle.place = vehicle.place, other.place
        ahead, behind = other.ahead, ahead
    chain(world, segment, ahead, slot)
    chain(world, segment, slot, behind)
    segment.end_place += 1
    vehicle.joined, vehicle.entry_step = now, either(segment.is_link, now, ON_A_LANE)
    vehicle.milestone = lesser(either(vehicle.trailing, vehicle.length, math.inf), segment.length)
    segment.users += segment.is_link
    review_front(world, segment)
    release(world, segment)
    ledger.begin_visit(world, vehicle, now)


@inlined
def leave(world: World, vehicle: Vehicle, segment: Segment) -> None:
    ahead = vehicle.ahead
    chain(world, segment, ahead, vehicle.behind)
    segment.first_place += 1
    rouse(vehicle)
    if ahead != NOBODY:  # it has passed through them, so they are nearer than those behind knew
        slot, place = segment.first, segment.first_place
        while slot != NOBODY:
            other = world.vehicles[slot]
            other.place, place, slot = place, place + 1, other.behind
            rouse(other)


@inlined
def free_slot(world: World, slot: int) -> None:
    """Leave in it a vehicle that stands alone, and so falls asleep."""
    vehicle, tally = world.vehicles[slot], world.tally[0]
    vehicle.segment, vehicle.ahead, vehicle.blocked_at = NONE, NOBODY, NONE
    vehicle.position, vehicle.speed, vehicle.top_speed, vehicle.open_road = 0.0, 0.0, 0.0, math.inf
    vehicle.behind, tally.free_slot = tally.free_slot, slot


@inlined
def enter(world: World, departure: Departure, now: int) -> None:
    tally = world.tally[0]
    slot = tally.free_slot
    if slot == NONE:
        slot = tally.slots
        tally.slots += 1
        world.vehicles[slot].held_by = NONE
    else:
        tally.free_slot = world.vehicles[slot].behind
    vehicle = world.vehicles[slot]
    vehicle.position = vehicle.speed = vehicle.free_flow = 0.0
    vehicle.blocked_at = vehicle.came_from = NONE
    vehicle.trip, vehicle.priority, vehicle.inserted = departure.trip, departure.priority, now
    vehicle.kind, vehicle.length = departure.kind, world.kinds[departure.kind].length
    vehicle.visit = departure.first_visit
    take_leg(world, vehicle, departure.first_leg)
    join(world, slot, now)
    vehicle.joined = NONE  # it stays ahead of any that drive onto the lane in this step
    wake(world, slot)
    ledger.begin_stop(world, vehicle, now)
    if len(world.outcomes):
        world.outcomes[vehicle.trip].entered = now


@inlined
def insert_vehicles(world: World, now: int) -> None:
    for number in range(len(world.gates)):
        gate = world.gates[number]
        if gate.next_due > now:
            continue
        departure = world.departures[gate.next_departure]
        last = world.vehicles[world.segments[gate.lane].last]
        if last.position <= last.length + world.kinds[departure.kind].min_gap:
            continue
        enter(world, departure, now)
        gate.next_departure += 1
        more = gate.next_departure < gate.end_departure
        gate.next_due = world.departures[gate.next_departure].due if more else NONE


@inlined
def pass_on(world: World, slot: int, now: int) -> None:
    """Take a vehicle that is past its segment's end to the next that holds it, or off the map."""
    vehicle = world.vehicles[slot]
    left = world.segments[vehicle.segment]
    leave(world, vehicle, left)
    ledger.end_visit(world, vehicle, now)
    vehicle.came_from, vehicle.trailing = vehicle.segment, vehicle.on_link
    road = vehicle.leg // 2
    while vehicle.position > vehicle.segment_length:
        vehicle.position -= vehicle.segment_length
        vehicle.free_flow += vehicle.segment_length / vehicle.top_speed
        if vehicle.next_segment >= TRIP_END:
            clear_link(world, vehicle)
            ledger.end_trip(world, vehicle, now)
            free_slot(world, slot)
            break
        take_leg(world, vehicle, vehicle.leg + 1)
    else:
        if len(world.marks) and vehicle.leg // 2 != road:
            ledger.mark_road(world, vehicle, now)
        join(world, slot, now)
    review_front(world, left)  # last, so that a link that it wanted and now uses stays claimed


@inlined
def note_events(world: World, slot: int, now: int) -> None:
    """Deal with a vehicle that has started, stopped or passed its milestone."""
    vehicle = world.vehicles[slot]
    before, speed = vehicle.next_speed, vehicle.speed
    leaves = vehicle.position > vehicle.segment_length
    if vehicle.position > vehicle.milestone:
        clear_link(world, vehicle)
    if before == 0 < speed:
        wake(world, vehicle.behind)
        release(world, world.segments[vehicle.segment])
    if before < STOPPED_SPEED and (leaves or speed >= STOPPED_SPEED):
        ledger.end_stop(world, vehicle, now)
    if leaves:
        pass_on(world, slot, now)
    if speed < STOPPED_SPEED and vehicle.stopped_since == NONE and vehicle.segment != NONE:
        ledger.begin_stop(world, vehicle, now)


@inlined
def drive(world: World, count: int) -> tuple[int, int]:
    """Move the busy, unless their speed is negative.

    List those that are slow or past their milestone, and those that may now coast.
    """
    notable = free = 0
    for index in range(count):
        slot = world.lists[BUSY, index]
        vehicle = world.vehicles[slot]
        before = vehicle.speed
        speed = greater(vehicle.next_speed, before - world.kinds[vehicle.kind].max_braking)
        position = vehicle.position + either(speed < 0, 0.0, (before + speed) / 2)
        vehicle.position, vehicle.speed, vehicle.next_speed = position, speed, before
        is_slow = lesser(before, speed) < STOPPED_SPEED
        world.lists[NOTABLE, notable] = world.lists[FREE, free] = slot
        notable += is_slow | (position > vehicle.milestone)
        free += (speed == vehicle.top_speed) & (position < vehicle.open_road)
    return notable, free


@inlined
def brake(world: World, count: int) -> int:
    """Stop those with a negative speed, and keep on the list only those with an event."""
    notable = 0
    for index in range(count):
        slot = world.lists[NOTABLE, index]
        vehicle = world.vehicles[slot]
        before, speed = vehicle.next_speed, vehicle.speed
        metres = braking_distance(before, world.kinds[vehicle.kind])
        position = vehicle.position + either(speed < 0, metres, 0.0)
        vehicle.position, vehicle.speed = position, greater(speed, 0.0)
        stops_or_goes = (before < STOPPED_SPEED) != (speed < STOPPED_SPEED)
        world.lists[NOTABLE, notable] = slot
        notable += stops_or_goes | ((before <= 0) & (speed > 0)) | (position > vehicle.milestone)
    return notable


@inlined
def move_vehicles(world: World, busy: int, now: int) -> None:
    coast(world)
    notable, free = drive(world, busy)
    events = brake(world, notable)
    start_coasting(world, free)
    for index in range(events):
        note_events(world, world.lists[NOTABLE, index], now)
