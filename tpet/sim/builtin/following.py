"""Finding the leader, and the speeds at which it is safe to follow or to stop."""

import math

import numpy as np

from tpet.sim.builtin.branchless import as_index, either, greater, lesser
from tpet.sim.builtin.state import NOBODY, TRIP_END, Kind, Vehicle, World
from tpet.sim.jit import inlined


@inlined
def braking_distance(speed: float, kind: Kind) -> float:
    return 0.5 * speed * speed / kind.max_braking


@inlined
def safe_speed(
    speed: float,
    lead_speed: float,
    lead_braking: float,
    a: float,
    scale: float,
    gap: float,
    margin: float,
) -> float:
    """Return the most from which it can still stop behind a braking leader."""
    c = speed / 2 + margin - 0.5 * lead_speed * lead_speed / lead_braking - gap
    root = scale * (math.sqrt(0.25 - 4 * a * c) - 0.5)
    limit = lesser(2 * lead_speed - lead_braking + 2 * (gap - margin), root)
    return either(4 * a * c > 0.25, -100.0, limit)


@inlined
def following_speed(speed: float, kind: Kind, lead_speed: float, lead: Kind, gap: float) -> float:
    closing = greater(speed - lead_speed, 0.0)
    headway = (gap + (lead_speed + closing / 2) - speed / 2) / (kind.headway + 0.5)
    a, scale = kind.usual_a, kind.usual_scale
    limit = lesser(
        headway, safe_speed(speed, lead_speed, lead.braking, a, scale, gap, kind.min_gap)
    )
    if not (lead.brakes_two_ways | kind.brakes_two_ways):
        return limit  # the last limit is then the same but for its margin, and so is no lower
    a, scale = kind.hard_a, kind.hard_scale
    return lesser(limit, safe_speed(speed, lead_speed, lead.max_braking, a, scale, gap, 0.0))


@inlined
def dead_end_speed(speed: float, kind: Kind, distance: float) -> float:
    return safe_speed(speed, 0.0, 1.0, kind.hard_a, kind.hard_scale, distance, kind.min_gap)


@inlined
def room_to_speed_up(speed: float, kind: Kind) -> float:
    """With more than this before a stop, a vehicle can speed up for one more step."""
    faster = speed + kind.acceleration
    return (speed + faster) / 2 + faster * faster / kind.braking / 2


@inlined
def stopping_speed(speed: float, kind: Kind, distance: float) -> float:
    steps = 2 * distance / (speed + 1e-8)
    slower = speed - speed / either(steps >= 1, np.trunc(steps), steps)
    slower = either(distance == 0, -100.0, slower)
    return either(room_to_speed_up(speed, kind) < distance, speed + kind.acceleration, slower)


@inlined
def leader_beyond(world: World, vehicle: Vehicle, kind: Kind, now: int) -> tuple[int, float]:
    """Look along the path of a segment's first vehicle. Return its leader and the gap."""
    distance = vehicle.segment_length - vehicle.position
    leader, gap, leg = vehicle.ahead, math.inf, vehicle.leg + 1
    while world.paths[leg] < TRIP_END:
        segment = world.segments[world.paths[leg]]
        number = segment.first_sibling
        while number != segment.end_sibling:  # LLVM would unroll a `for`, which is short
            slot, number = world.segments[number].last, as_index(number + 1)
            if world.vehicles[slot].inserted == now:
                slot = world.vehicles[slot].ahead
            other = world.vehicles[slot]
            other_gap = distance + other.position - other.length
            leader, gap = either(other_gap < gap, slot, leader), lesser(other_gap, gap)
        distance += segment.length
        is_over = (leader != NOBODY) | (distance > kind.horizon)
        # To look at the lane after a link costs less than a jump.
        if is_over & (not segment.is_link):
            break
        distance = either(is_over, math.inf, distance)
        leg += 1
    return leader, gap
