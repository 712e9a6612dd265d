"""Putting vehicles on the map, moving them along it, and taking them off."""

import math

from tpet.control.records import NONE, STOPPED_SPEED
from tpet.sim.builtin import ledger
from tpet.sim.builtin.following import braking_distance, lesser
from tpet.sim.builtin.state import ON_A_LANE, TRIP_END, Departure, Segment, Vehicle, World
from tpet.sim.jit import inlined


@inlined
def wake(world: World, slot: int) -> None:
    vehicle, tally = world.vehicles[slot], world.tally[0]
    if not vehicle.awake:
        vehicle.awake = True
        world.awake[tally.awake] = slot
        tally.awake += 1


@inlined
def claim_link(world: World, first: int, wanted: bool) -> None:
    if first != NONE and world.vehicles[first].next_segment < TRIP_END:
        world.segments[world.vehicles[first].next_segment].wanted = wanted


@inlined
def clear_link(world: World, vehicle: Vehicle) -> None:
    if vehicle.trailing:
        world.segments[vehicle.came_from].users -= 1
    vehicle.trailing, vehicle.milestone = False, vehicle.segment_length


@inlined
def chain(world: World, segment: Segment, ahead: int, behind: int) -> None:
    if ahead == NONE:
        claim_link(world, segment.first, False)
        claim_link(world, behind, True)
        segment.first = behind
    else:
        world.vehicles[ahead].behind = behind
    if behind == NONE:
        segment.last = ahead
    else:
        world.vehicles[behind].ahead = ahead


@inlined
def take_leg(world: World, vehicle: Vehicle, leg: int) -> None:
    vehicle.leg, vehicle.segment, vehicle.next_segment = leg, world.paths[leg], world.paths[leg + 1]
    segment = world.segments[vehicle.segment]
    vehicle.segment_length, vehicle.on_link = segment.length, segment.is_link
    vehicle.top_speed = lesser(world.kinds[vehicle.kind].max_speed, segment.speed_limit)


@inlined
def join(world: World, slot: int, now: int) -> None:
    """Put a vehicle at the back of its segment. Those that arrive together go furthest first."""
    vehicle = world.vehicles[slot]
    segment = world.segments[vehicle.segment]
    ahead, behind = segment.last, NONE
    while ahead != NONE:
        other = world.vehicles[ahead]
        if other.joined != now or other.position >= vehicle.position:
            break
        ahead, behind = other.ahead, ahead
    chain(world, segment, ahead, slot)
    chain(world, segment, slot, behind)
    vehicle.joined, vehicle.entry_step = now, now if segment.is_link else ON_A_LANE
    vehicle.milestone = lesser(vehicle.length if vehicle.trailing else math.inf, segment.length)
    segment.users += segment.is_link
    ledger.begin_visit(world, vehicle, now)


@inlined
def enter(world: World, departure: Departure, now: int) -> None:
    tally = world.tally[0]
    slot = tally.free_slot
    if slot == NONE:
        slot = tally.slots
        tally.slots += 1
    else:
        tally.free_slot = world.vehicles[slot].behind
    vehicle = world.vehicles[slot]
    vehicle.position = vehicle.speed = vehicle.free_flow = 0.0
    vehicle.blocker = vehicle.next_blocker = vehicle.came_from = NONE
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
        departure, slot = world.departures[gate.next_departure], world.segments[gate.lane].last
        if slot != NONE:
            last = world.vehicles[slot]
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
    chain(world, world.segments[vehicle.segment], vehicle.ahead, vehicle.behind)
    ledger.end_visit(world, vehicle, now)
    vehicle.came_from, vehicle.trailing = vehicle.segment, vehicle.on_link
    road = vehicle.leg // 2
    while vehicle.position > vehicle.segment_length:
        vehicle.position -= vehicle.segment_length
        vehicle.free_flow += vehicle.segment_length / vehicle.top_speed
        if vehicle.next_segment >= TRIP_END:
            clear_link(world, vehicle)
            ledger.end_trip(world, vehicle, now)
            vehicle.segment = vehicle.blocker = NONE
            vehicle.behind, world.tally[0].free_slot = world.tally[0].free_slot, slot
            return
        take_leg(world, vehicle, vehicle.leg + 1)
    if len(world.marks) and vehicle.leg // 2 != road:
        ledger.mark_road(world, vehicle, now)
    join(world, slot, now)


@inlined
def note_events(world: World, slot: int, before: float, now: int) -> None:
    """Deal with a vehicle that has started, stopped or passed its milestone."""
    vehicle = world.vehicles[slot]
    speed, leaves = vehicle.speed, vehicle.position > vehicle.segment_length
    if vehicle.position > vehicle.milestone:
        clear_link(world, vehicle)
    if before == 0 < speed and vehicle.behind != NONE:
        wake(world, vehicle.behind)
    if before < STOPPED_SPEED and (leaves or speed >= STOPPED_SPEED):
        ledger.end_stop(world, vehicle, now)
    if leaves:
        pass_on(world, slot, now)
    if speed < STOPPED_SPEED and vehicle.stopped_since == NONE and vehicle.segment != NONE:
        ledger.begin_stop(world, vehicle, now)


@inlined
def move(world: World, slot: int, now: int) -> None:
    vehicle = world.vehicles[slot]
    before, speed = vehicle.speed, vehicle.next_speed
    if speed < 0:
        vehicle.position += braking_distance(before, world.kinds[vehicle.kind])
        speed = 0.0
    else:
        vehicle.position += (before + speed) / 2
    vehicle.speed, vehicle.blocker = speed, vehicle.next_blocker
    if (vehicle.position > vehicle.milestone) | (lesser(before, speed) < STOPPED_SPEED):
        note_events(world, slot, before, now)
