"""Choosing every vehicle's next speed.

Each pass lowers the speeds of the vehicles on one list, and makes lists for the passes after it.
It writes every vehicle to the end of such a list, and counts only those that belong there.
So there are few jumps for the processor to guess.
"""

import math

from tpet.sim.builtin.branchless import either, lesser
from tpet.sim.builtin.claims import is_contested
from tpet.sim.builtin.following import (
    braking_distance,
    dead_end_speed,
    following_speed,
    leader_beyond,
    stopping_speed,
)
from tpet.sim.builtin.junction import along_link, can_stop_short, find_blocker, is_shut, nears_link
from tpet.sim.builtin.resting import start_resting
from tpet.sim.builtin.state import (
    BUSY,
    CROSSING,
    DEAD_END,
    ENDING_LANE,
    ENDING_LINK,
    FOLLOWING,
    NEARING,
    NOBODY,
    STANDING,
    STOPPING,
    TURN_SPEED,
    YIELD_DISTANCE,
    Vehicle,
    World,
)
from tpet.sim.jit import inlined


@inlined
def slow_to(vehicle: Vehicle, limit: float) -> None:
    vehicle.next_speed = lesser(vehicle.next_speed, limit)


@inlined
def speed_up(world: World, count: int) -> tuple[int, int, int]:
    """List those that follow a leader, that near the end of their segment, and that stand."""
    lists, following, nearing, standing = world.lists, 0, 0, 0
    for index in range(count):
        slot = lists[BUSY, index]
        vehicle = world.vehicles[slot]
        position, speed, ahead = vehicle.position, vehicle.speed, vehicle.ahead
        kind, leader = world.kinds[vehicle.kind], world.vehicles[ahead]
        gap = leader.position - leader.length - position
        vehicle.leader, vehicle.gap = ahead, gap
        vehicle.next_speed = lesser(vehicle.top_speed, speed + kind.max_acceleration)
        lists[FOLLOWING, following] = lists[NEARING, nearing] = lists[STANDING, standing] = slot
        following += gap <= kind.free_gap
        nearing += position >= vehicle.open_road
        standing += speed <= 0
    return following, nearing, standing


@inlined
def approach_junctions(world: World, count: int) -> tuple[int, int, int, int]:
    """List those that look beyond a lane or a link, that stop at the line, and that may yield."""
    lists, ending_lane, ending_link, stopping, crossing = world.lists, 0, 0, 0, 0
    for index in range(count):
        slot = lists[NEARING, index]
        vehicle = world.vehicles[slot]
        kind, link = world.kinds[vehicle.kind], world.segments[vehicle.link]
        rest, on_link = vehicle.segment_length - vehicle.position, vehicle.on_link
        if vehicle.next_segment == DEAD_END:
            slow_to(vehicle, dead_end_speed(vehicle.speed, kind, rest))
        is_near, braking = nears_link(vehicle, kind), braking_distance(vehicle.speed, kind)
        stops = is_near & is_shut(world, link, kind) & (braking <= rest)
        drives_on = is_near & (not stops)
        looks = (vehicle.ahead == NOBODY) & (rest <= kind.lookout)
        may_yield = is_contested(link) & can_stop_short(
            braking, link.last_crossing - along_link(vehicle)
        )
        slow_to(vehicle, either(drives_on & link.is_turn, TURN_SPEED, math.inf))
        lists[ENDING_LANE, ending_lane] = lists[ENDING_LINK, ending_link] = slot
        lists[STOPPING, stopping] = lists[CROSSING, crossing] = slot
        ending_lane += looks & (not on_link)
        ending_link += looks & on_link
        stopping += stops
        crossing += (drives_on | on_link) & may_yield
    return ending_lane, ending_link, stopping, crossing


@inlined
def look_for_leaders(world: World, row: int, count: int, following: int, now: int) -> int:
    """Add to the list of those that follow one."""
    for index in range(count):
        slot = world.lists[row, index]
        vehicle = world.vehicles[slot]
        kind = world.kinds[vehicle.kind]
        vehicle.leader, vehicle.gap = leader_beyond(world, vehicle, kind, now)
        world.lists[FOLLOWING, following] = slot
        following += vehicle.gap <= kind.free_gap
    return following


@inlined
def follow_leaders(world: World, count: int) -> None:
    for index in range(count):
        vehicle = world.vehicles[world.lists[FOLLOWING, index]]
        leader = world.vehicles[vehicle.leader]
        kind, lead = world.kinds[vehicle.kind], world.kinds[leader.kind]
        slow_to(vehicle, following_speed(vehicle.speed, kind, leader.speed, lead, vehicle.gap))


@inlined
def stop_at_lines(world: World, count: int) -> None:
    for index in range(count):
        vehicle = world.vehicles[world.lists[STOPPING, index]]
        rest = vehicle.segment_length - vehicle.position
        slow_to(vehicle, stopping_speed(vehicle.speed, world.kinds[vehicle.kind], rest))


@inlined
def give_way(world: World, count: int, now: int) -> int:
    """Keep on the list only those that do."""
    blocked = 0
    for index in range(count):
        slot = world.lists[CROSSING, index]
        vehicle = world.vehicles[slot]
        kind = world.kinds[vehicle.kind]
        vehicle.next_blocker, distance = find_blocker(world, vehicle, kind, now)
        if vehicle.next_blocker != NOBODY:
            slow_to(vehicle, stopping_speed(vehicle.speed, kind, distance - YIELD_DISTANCE))
            world.lists[CROSSING, blocked] = slot
            blocked += 1
    return blocked


@inlined
def choose_speeds(world: World, busy: int, now: int) -> None:
    following, nearing, standing = speed_up(world, busy)
    ending_lane, ending_link, stopping, crossing = approach_junctions(world, nearing)
    # Apart, each kind takes much the same jumps every time.
    following = look_for_leaders(world, ENDING_LANE, ending_lane, following, now)
    following = look_for_leaders(world, ENDING_LINK, ending_link, following, now)
    follow_leaders(world, following)
    stop_at_lines(world, stopping)
    blocked = give_way(world, crossing, now)
    start_resting(world, standing, now)
    for index in range(blocked):  # only now, since the passes above read the last step's blockers
        vehicle = world.vehicles[world.lists[CROSSING, index]]
        vehicle.blocker, vehicle.blocked_at = vehicle.next_blocker, now
