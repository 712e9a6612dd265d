"""Choosing every vehicle's next speed.

Each pass lowers the speeds of the vehicles on one list, and makes lists for the passes after it.
It writes every vehicle to the end of such a list, and counts only those that belong there.
So there are few jumps for the processor to guess.
"""

import math

from tpet.control.records import NONE
from tpet.sim.builtin.branchless import either, lesser
from tpet.sim.builtin.claims import is_contested
from tpet.sim.builtin.following import (
    braking_distance,
    following_speed,
    leader_beyond,
    safe_speed,
    stopping_speed,
)
from tpet.sim.builtin.junction import crossing_speed, is_shut
from tpet.sim.builtin.state import (
    DEAD_END,
    NOBODY,
    TURN_SPEED,
    Kind,
    Vehicle,
    World,
)
from tpet.sim.jit import inlined


@inlined
def slow_to(vehicle: Vehicle, limit: float) -> None:
    vehicle.next_speed = lesser(vehicle.next_speed, limit)


@inlined
def nears_link(vehicle: Vehicle, kind: Kind) -> bool:
    is_near = vehicle.segment_length - vehicle.position <= kind.horizon
    return is_near & (vehicle.link != vehicle.segment)


@inlined
def speed_up(world: World) -> tuple[int, int, int]:
    """List those that follow a leader, that near the end of their segment, and that stand."""
    following = nearing = standing = 0
    for index in range(world.tally[0].awake):
        slot = world.awake[index]
        vehicle = world.vehicles[slot]
        kind, leader = world.kinds[vehicle.kind], world.vehicles[vehicle.ahead]
        gap = leader.position - leader.length - vehicle.position
        vehicle.next_speed = lesser(vehicle.top_speed, vehicle.speed + kind.max_acceleration)
        row = world.work[following]
        row.following, row.leader, row.gap = slot, vehicle.ahead, gap
        world.work[nearing].nearing = world.work[standing].standing = slot
        following += gap <= kind.free_gap
        nearing += vehicle.position > vehicle.open_road
        standing += vehicle.speed <= 0
    return following, nearing, standing


@inlined
def approach_junctions(world: World, count: int) -> tuple[int, int, int]:
    """List those that look beyond their segment, that stop at the line, and that may have foes."""
    looking = stopping = crossing = 0
    for index in range(count):
        slot = world.work[index].nearing
        vehicle = world.vehicles[slot]
        kind, link = world.kinds[vehicle.kind], world.segments[vehicle.link]
        rest = vehicle.segment_length - vehicle.position
        if vehicle.next_segment == DEAD_END:
            slow_to(
                vehicle, safe_speed(vehicle.speed, 0.0, 1.0, kind.max_braking, rest, kind.min_gap)
            )
        is_near, can_stop = nears_link(vehicle, kind), braking_distance(vehicle.speed, kind) <= rest
        stops = is_near & is_shut(world, link, kind) & can_stop
        drives_on = is_near & (not stops)
        slow_to(vehicle, either(drives_on & link.is_turn, TURN_SPEED, math.inf))
        world.work[looking].looking = slot
        world.work[stopping].stopping = world.work[crossing].crossing = slot
        looking += (vehicle.ahead == NOBODY) & (rest <= kind.lookout)
        stopping += stops
        crossing += (drives_on | vehicle.on_link) & is_contested(link)
    return looking, stopping, crossing


@inlined
def look_for_leaders(world: World, count: int, following: int, now: int) -> int:
    """Add to the list of those that follow one."""
    for index in range(count):
        row, slot = world.work[following], world.work[index].looking
        vehicle = world.vehicles[slot]
        kind = world.kinds[vehicle.kind]
        row.following = slot
        row.leader, row.gap = leader_beyond(world, vehicle, kind, now)
        following += row.gap <= kind.free_gap
    return following


@inlined
def follow_leaders(world: World, count: int) -> None:
    for index in range(count):
        row = world.work[index]
        vehicle, leader = world.vehicles[row.following], world.vehicles[row.leader]
        kind, lead = world.kinds[vehicle.kind], world.kinds[leader.kind]
        slow_to(vehicle, following_speed(vehicle.speed, kind, leader.speed, lead, row.gap))


@inlined
def stop_at_lines(world: World, count: int) -> None:
    for index in range(count):
        vehicle = world.vehicles[world.work[index].stopping]
        rest = vehicle.segment_length - vehicle.position
        slow_to(vehicle, stopping_speed(vehicle.speed, world.kinds[vehicle.kind], rest))


@inlined
def give_way(world: World, count: int) -> None:
    for index in range(count):
        vehicle = world.vehicles[world.work[index].crossing]
        slow_to(vehicle, crossing_speed(world, vehicle, world.kinds[vehicle.kind]))


@inlined
def can_sleep(world: World, vehicle: Vehicle, kind: Kind) -> bool:
    """Whether a standing vehicle stays so until its leader starts or its light turns green."""
    is_near, is_green = nears_link(vehicle, kind), world.green[world.segments[vehicle.link].light]
    is_at_line = stopping_speed(0.0, kind, vehicle.segment_length - vehicle.position) <= 0
    is_queued = (vehicle.ahead != NOBODY) & (world.vehicles[vehicle.ahead].speed == 0)
    may_change = vehicle.on_link | (vehicle.blocker != NOBODY) | (is_near & is_green)
    return (vehicle.next_speed <= 0) & (not may_change) & (is_queued | (is_near & is_at_line))


@inlined
def fall_asleep(world: World, count: int) -> None:
    for index in range(count):
        vehicle = world.vehicles[world.work[index].standing]
        sleeps = can_sleep(world, vehicle, world.kinds[vehicle.kind])
        vehicle.awake = (vehicle.segment != NONE) & (not sleeps)


@inlined
def choose_speeds(world: World, now: int) -> None:
    following, nearing, standing = speed_up(world)
    looking, stopping, crossing = approach_junctions(world, nearing)
    follow_leaders(world, look_for_leaders(world, looking, following, now))
    stop_at_lines(world, stopping)
    give_way(world, crossing)
    fall_asleep(world, standing)
