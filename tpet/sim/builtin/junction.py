"""Red lights, turns, and who gives way where two lane links cross."""

import math

from tpet.sim.builtin.branchless import either, lowest_bit
from tpet.sim.builtin.claims import is_wanted
from tpet.sim.builtin.following import braking_distance
from tpet.sim.builtin.state import (
    NOBODY,
    TURN_SPEED,
    YIELD_DISTANCE,
    Crossing,
    Kind,
    Segment,
    Vehicle,
    World,
)
from tpet.sim.jit import inlined


@inlined
def nears_link(vehicle: Vehicle, kind: Kind) -> bool:
    is_near = vehicle.segment_length - vehicle.position <= kind.horizon
    return is_near & (vehicle.link != vehicle.segment)


@inlined
def is_full(last: Vehicle, kind: Kind) -> bool:
    """Whether a lane's last vehicle leaves no room for one of a kind."""
    return (last.speed < 2) & (last.position <= last.length + kind.length)


@inlined
def is_shut(world: World, link: Segment, kind: Kind) -> bool:
    last = world.vehicles[world.segments[link.end_lane].last]
    return is_full(last, kind) | (not world.green[link.light])


@inlined
def find_foe(world: World, crossing: Crossing) -> tuple[int, float]:
    """Return the vehicle that has a claim on a crossing, and its distance from it."""
    link, at = world.segments[crossing.foe_link], crossing.foe_distance
    if link.users:
        slot = world.segments[link.end_lane].last
        foe, rest = world.vehicles[slot], link.length - at
        if (foe.came_from == crossing.foe_link) & (rest + (foe.position - foe.length) < 0):
            return slot, -(foe.position + rest)
        slot = link.first
        while slot != NOBODY:
            foe = world.vehicles[slot]
            if foe.position - at - foe.length <= 0:
                return slot, at - foe.position
            slot = foe.behind
    if is_wanted(world, crossing.foe_link):
        lane = world.segments[link.start_lane]
        return lane.first, lane.length - world.vehicles[lane.first].position + at
    return NOBODY, 0.0


@inlined
def can_stop_short(braking: float, distance: float) -> bool:
    return braking < distance - YIELD_DISTANCE


@inlined
def can_yield(braking: float, kind: Kind, distance: float) -> bool:
    return can_stop_short(braking, distance) | (distance + kind.length < 0)


@inlined
def steps_to_cover(speed: float, kind: Kind, link: Segment, distance: float) -> int:
    target, rate = TURN_SPEED if link.is_turn else kind.max_speed, kind.acceleration
    if speed > target:
        return math.ceil(distance / speed)
    whole_steps = math.floor((target - speed) / rate)
    reached = speed + whole_steps * rate
    run_up = (speed + reached) * whole_steps / 2
    if reached < target:
        run_up += (reached + target) / 2
    if run_up > distance:
        return math.ceil((math.sqrt(speed * speed + 2 * rate * distance) - speed) / rate)
    return math.ceil((target - speed) / rate) + math.ceil((distance - run_up) / target)


@inlined
def must_yield(
    world: World,
    vehicle: Vehicle,
    link: Segment,
    distance: float,
    foe: Vehicle,
    foe_link: Segment,
    foe_distance: float,
) -> bool:
    foe_kind = world.kinds[foe.kind]
    if not can_yield(braking_distance(foe.speed, foe_kind), foe_kind, foe_distance):
        return True
    if link.rank > foe_link.rank or foe_distance <= 0:
        return False
    steps = steps_to_cover(vehicle.speed, world.kinds[vehicle.kind], link, distance)
    foe_steps = steps_to_cover(foe.speed, foe_kind, foe_link, foe_distance)
    if foe_steps > steps:
        return False
    if foe_link.rank > link.rank or foe_steps < steps:
        return True
    if vehicle.entry_step != foe.entry_step:
        return vehicle.entry_step > foe.entry_step
    if distance != foe_distance:
        return distance > foe_distance
    return vehicle.priority <= foe.priority


@inlined
def blocker_of(world: World, slot: int, now: int) -> int:
    vehicle = world.vehicles[slot]
    return either(vehicle.blocked_at == now - 1, vehicle.blocker, NOBODY)


@inlined
def is_deadlocked(world: World, slot: int, now: int) -> bool:
    """Whether the chain of blockers from a vehicle runs into a cycle."""
    slow = fast = slot
    while blocker_of(world, fast, now) != NOBODY:
        slow = blocker_of(world, slow, now)
        fast = blocker_of(world, blocker_of(world, fast, now), now)
        if slow == fast:
            return True
    return False


@inlined
def along_link(vehicle: Vehicle) -> float:
    return vehicle.position - either(vehicle.on_link, 0.0, vehicle.segment_length)


@inlined
def find_blocker(world: World, vehicle: Vehicle, kind: Kind, now: int) -> tuple[int, float]:
    """Return the foe at the first crossing where it must yield, and its own distance from there."""
    link, braking = world.segments[vehicle.link], braking_distance(vehicle.speed, kind)
    along = along_link(vehicle)
    contested, number = link.contested, link.first_crossing - 1
    while True:
        skipped = lowest_bit(contested)
        contested, number = contested >> skipped >> 1, number + skipped + 1
        if number >= link.end_crossing:
            return NOBODY, math.inf
        crossing = world.crossings[number]
        distance = crossing.distance - along
        if not can_stop_short(braking, distance):
            continue
        slot, foe_distance = find_foe(world, crossing)
        if slot == NOBODY:
            continue
        foe, foe_link = world.vehicles[slot], world.segments[crossing.foe_link]
        yields = must_yield(world, vehicle, link, distance, foe, foe_link, foe_distance)
        if yields and not is_deadlocked(world, slot, now):
            return slot, distance
