"""Finding the leader, and the speeds at which it is safe to follow or to stop."""

import math

from tpet.control.records import NONE
from tpet.sim.builtin.state import TRIP_END, Kind, Segment, Vehicle, World
from tpet.sim.jit import inlined

CLEARLY = 1e-6  # far beyond any rounding error


@inlined
def lesser(a: float, b: float) -> float:
    return a if a < b else b


@inlined
def braking_distance(speed: float, kind: Kind) -> float:
    return 0.5 * speed * speed / kind.max_braking


@inlined
def safe_speed(
    limit: float,
    speed: float,
    lead_speed: float,
    lead_braking: float,
    braking: float,
    gap: float,
    margin: float,
) -> float:
    """Lower a speed limit, if need be, to what can still stop behind a braking leader."""
    c = speed / 2 + margin - 0.5 * lead_speed * lead_speed / lead_braking - gap
    limit = lesser(limit, 2 * lead_speed - lead_braking + 2 * (gap - margin))
    if limit * limit + braking * (limit + 2 * c) < -CLEARLY:
        return limit  # it lies below the root, which need not be found
    a = 0.5 / braking
    if 4 * a * c > 0.25:
        return -100.0
    return lesser(limit, 0.5 / a * (math.sqrt(0.25 - 4 * a * c) - 0.5))


@inlined
def following_speed(
    limit: float, speed: float, kind: Kind, lead_speed: float, lead: Kind, gap: float
) -> float:
    closing = speed - lead_speed if speed > lead_speed else 0.0
    headway = (gap + (lead_speed + closing / 2) - speed / 2) / (kind.headway + 0.5)
    limit = lesser(limit, headway)
    limit = safe_speed(limit, speed, lead_speed, lead.braking, kind.braking, gap, kind.min_gap)
    return safe_speed(limit, speed, lead_speed, lead.max_braking, kind.max_braking, gap, 0.0)


@inlined
def stopping_speed(speed: float, kind: Kind, distance: float) -> float:
    faster = speed + kind.acceleration
    if (speed + faster) / 2 + faster * faster / kind.braking / 2 < distance:
        return faster
    if distance == 0:
        return -100.0
    steps = 2 * distance / (speed + 1e-8)
    if steps >= 1:
        steps = float(int(steps))
    return speed - speed / steps


@inlined
def last_on(world: World, segment: Segment, now: int) -> int:
    """Return a segment's last vehicle, unless it was only inserted in this step."""
    last = segment.last
    if last != NONE and world.vehicles[last].inserted == now:
        return world.vehicles[last].ahead
    return last


@inlined
def leader_beyond(world: World, vehicle: Vehicle, kind: Kind, now: int) -> tuple[int, float]:
    """Look along the path of a segment's first vehicle. Return its leader and the gap."""
    distance = vehicle.segment_length - vehicle.position
    leader, gap, leg = NONE, math.inf, vehicle.leg + 1
    if distance - kind.longest > kind.free_gap:
        return leader, gap
    while world.paths[leg] < TRIP_END:
        segment = world.segments[world.paths[leg]]
        for number in range(segment.first_sibling, segment.end_sibling):
            slot = last_on(world, world.segments[number], now)
            if slot != NONE:
                other = world.vehicles[slot]
                other_gap = distance + other.position - other.length
                if other_gap < gap:
                    leader, gap = slot, other_gap
        distance += segment.length
        if leader != NONE or distance > kind.horizon:
            break
        leg += 1
    return leader, gap
