"""One step of the traffic: insert, choose every speed, move."""

from tpet.control.guard import show_lights, watch_reds
from tpet.control.records import NONE, STOPPED_SPEED, Guard
from tpet.sim.builtin import ledger
from tpet.sim.builtin.following import (
    braking_distance,
    following_speed,
    leader_beyond,
    lesser,
    safe_speed,
)
from tpet.sim.builtin.junction import junction_speed
from tpet.sim.builtin.state import (
    DEAD_END,
    ON_A_LANE,
    TRIP_END,
    Departure,
    Segment,
    Vehicle,
    World,
)
from tpet.sim.jit import compiled, inlined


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
    vehicle.next_segment, vehicle.joined = world.paths[vehicle.leg + 1], now
    vehicle.entry_step = now if segment.is_link else ON_A_LANE
    ledger.begin_visit(world, vehicle, now)


@inlined
def chain(world: World, segment: Segment, ahead: int, behind: int) -> None:
    if ahead == NONE:
        segment.first = behind
    else:
        world.vehicles[ahead].behind = behind
    if behind == NONE:
        segment.last = ahead
    else:
        world.vehicles[behind].ahead = ahead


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
    vehicle.trip, vehicle.kind, vehicle.priority = (
        departure.trip,
        departure.kind,
        departure.priority,
    )
    vehicle.leg, vehicle.visit, vehicle.inserted = departure.first_leg, departure.first_visit, now
    vehicle.segment = world.paths[vehicle.leg]
    join(world, slot, now)
    vehicle.joined = NONE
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
            if last.position <= world.kinds[last.kind].length + world.kinds[departure.kind].min_gap:
                continue
        enter(world, departure, now)
        gate.next_departure += 1
        more = gate.next_departure < gate.end_departure
        gate.next_due = world.departures[gate.next_departure].due if more else ON_A_LANE


@inlined
def choose_speed(world: World, vehicle: Vehicle, now: int) -> float:
    kind, segment, speed = world.kinds[vehicle.kind], world.segments[vehicle.segment], vehicle.speed
    limit = lesser(lesser(kind.max_speed, speed + kind.max_acceleration), segment.speed_limit)
    slot = vehicle.ahead
    if slot == NONE:
        slot, gap = leader_beyond(world, vehicle, kind, now)
    else:
        leader = world.vehicles[slot]
        gap = leader.position - world.kinds[leader.kind].length - vehicle.position
    if gap <= kind.free_gap:
        leader = world.vehicles[slot]
        if speed == 0 and leader.speed == 0 and gap <= kind.min_gap:
            limit = 0.0  # what the following limits come to in a standing queue
        else:
            lead = world.kinds[leader.kind]
            limit = lesser(limit, following_speed(speed, kind, leader.speed, lead, gap))
    rest = segment.length - vehicle.position
    vehicle.next_blocker = NONE
    if segment.is_link or (rest <= kind.horizon and vehicle.next_segment >= 0):
        limit = lesser(limit, junction_speed(world, vehicle, kind, segment))
    elif vehicle.next_segment == DEAD_END:
        limit = lesser(limit, safe_speed(speed, 0.0, 1.0, kind.max_braking, rest, kind.min_gap))
    slowest = speed - kind.max_braking
    return limit if limit > slowest else slowest


@inlined
def choose_speeds(world: World, now: int) -> int:
    """List the vehicles for which anything changes, and return how many there are."""
    count = 0
    for slot in range(world.tally[0].slots):
        vehicle = world.vehicles[slot]
        if vehicle.segment != NONE:
            vehicle.next_speed = speed = choose_speed(world, vehicle, now)
            world.active[count] = slot
            count += (speed > 0) | (vehicle.speed > 0) | (vehicle.blocker != vehicle.next_blocker)
    return count


@inlined
def pass_on(world: World, slot: int, now: int) -> None:
    """Take a vehicle that is past its segment's end to the next that holds it, or off the map."""
    vehicle = world.vehicles[slot]
    segment = world.segments[vehicle.segment]
    chain(world, segment, vehicle.ahead, vehicle.behind)
    ledger.end_visit(world, vehicle, now)
    vehicle.came_from = vehicle.segment
    while vehicle.position > segment.length:
        vehicle.position -= segment.length
        vehicle.free_flow += ledger.free_flow_time(world, vehicle, segment.length)
        vehicle.leg += 1
        if world.paths[vehicle.leg] <= TRIP_END:
            ledger.end_trip(world, vehicle, now)
            vehicle.segment = vehicle.blocker = NONE
            vehicle.behind, world.tally[0].free_slot = world.tally[0].free_slot, slot
            return
        vehicle.segment = world.paths[vehicle.leg]
        segment = world.segments[vehicle.segment]
    join(world, slot, now)


@inlined
def move(world: World, slot: int, now: int) -> None:
    vehicle = world.vehicles[slot]
    speed = vehicle.next_speed
    if speed < 0:
        vehicle.position += braking_distance(vehicle.speed, world.kinds[vehicle.kind])
        speed = 0.0
    else:
        vehicle.position += (vehicle.speed + speed) / 2
    vehicle.speed, vehicle.blocker = speed, vehicle.next_blocker
    leaves = vehicle.position > world.segments[vehicle.segment].length
    if vehicle.stopped_since != NONE and (leaves or speed >= STOPPED_SPEED):
        ledger.end_stop(world, vehicle, now)
    if leaves:
        pass_on(world, slot, now)
    if speed < STOPPED_SPEED and vehicle.stopped_since == NONE and vehicle.segment != NONE:
        ledger.begin_stop(world, vehicle, now)


@compiled
def advance(world: World, guard: Guard, seconds: int) -> None:
    start = world.tally[0].time
    for now in range(start, start + seconds):
        if show_lights(guard, now):
            for link in range(len(guard.links)):
                world.green[link] = guard.links[link].green
        insert_vehicles(world, now)
        for index in range(choose_speeds(world, now)):
            move(world, world.active[index], now)
        watch_reds(guard, world.halted)
    world.tally[0].time = start + seconds
