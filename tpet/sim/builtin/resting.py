"""Leaving out the vehicles whose next speed is known.

One that stands in a queue or at a red light *sleeps*: it is not on the `awake` list. One that is
awake *coasts* while it is sure to keep its speed: at its top speed on an open road, or standing
at a green light with no room beyond. The rest are *busy*. The order of the `awake` list is that
of a step's events, and so of every sum over them.
"""

import math

from tpet.control.records import NONE
from tpet.sim.builtin.branchless import either, greater, lesser
from tpet.sim.builtin.junction import blocker_of, is_full, nears_link
from tpet.sim.builtin.state import BUSY, FREE, NOBODY, ROUNDING, STANDING, Segment, Vehicle, World
from tpet.sim.jit import inlined


@inlined
def rouse(vehicle: Vehicle) -> None:
    vehicle.coasts_to = -math.inf


@inlined
def wake(world: World, slot: int) -> None:
    vehicle, tally = world.vehicles[slot], world.tally[0]
    world.awake[tally.awake] = slot
    tally.awake += not vehicle.awake
    vehicle.awake = True
    rouse(vehicle)


@inlined
def list_busy(world: World) -> int:
    busy = 0
    for index in range(world.tally[0].awake):
        slot = world.awake[index]
        vehicle = world.vehicles[slot]
        world.lists[BUSY, busy] = slot
        busy += vehicle.position >= vehicle.coasts_to
    return busy


@inlined
def coast(world: World) -> None:
    """Move those that coast, and take those that have fallen asleep off the `awake` list."""
    tally, kept = world.tally[0], 0
    for index in range(tally.awake):
        slot = world.awake[index]
        vehicle = world.vehicles[slot]
        vehicle.position += either(vehicle.position < vehicle.coasts_to, vehicle.speed, 0.0)
        world.awake[kept] = slot
        kept += vehicle.awake
    tally.awake = kept


@inlined
def start_coasting(world: World, count: int) -> None:
    """Find how far each vehicle at its top speed can go before anything could slow it."""
    for index in range(count):
        vehicle = world.vehicles[world.lists[FREE, index]]
        leader = world.vehicles[vehicle.ahead]
        room = world.kinds[vehicle.kind].free_gap + leader.length
        keeps_ahead = (leader.speed >= vehicle.speed) & (leader.position - vehicle.position > room)
        lead = greater(leader.position, either(keeps_ahead, leader.coasts_to, 0.0))
        uneventful = lesser(vehicle.open_road, vehicle.milestone - vehicle.speed - ROUNDING)
        vehicle.coasts_to = lesser(uneventful, lead - room)


@inlined
def hold(world: World, slot: int, number: int) -> None:
    """Let a vehicle stand until a lane is released. It can be in only one lane's chain."""
    vehicle, lane = world.vehicles[slot], world.segments[number]
    if vehicle.held_by == NONE:
        vehicle.held_by, vehicle.next_held, lane.first_held = number, lane.first_held, slot
    if vehicle.held_by == number:
        vehicle.coasts_to = math.inf


@inlined
def release(world: World, segment: Segment) -> None:
    """Call this when a vehicle joins a segment, or starts on it."""
    while segment.first_held != NOBODY:
        vehicle = world.vehicles[segment.first_held]
        segment.first_held, vehicle.held_by = vehicle.next_held, NONE
        rouse(vehicle)


@inlined
def settle(world: World, slot: int, now: int) -> None:
    """Let a vehicle that stands on a lane rest, until its leader starts or its way opens."""
    vehicle = world.vehicles[slot]
    kind, link = world.kinds[vehicle.kind], world.segments[vehicle.link]
    is_near = nears_link(vehicle, kind)
    is_at_line = is_near & (vehicle.segment_length - vehicle.position <= kind.room_to_start)
    is_queued = (vehicle.ahead != NOBODY) & (world.vehicles[vehicle.ahead].speed <= 0)
    if is_near & world.green[link.light]:
        last = world.vehicles[world.segments[link.end_lane].last]
        if (is_at_line | is_queued) & is_full(last, kind) & (last.speed <= 0):
            hold(world, slot, link.end_lane)
    else:
        vehicle.awake = (not (is_at_line | is_queued)) | (blocker_of(world, slot, now) != NOBODY)


@inlined
def start_resting(world: World, count: int, now: int) -> None:
    staying = 0
    for index in range(count):
        slot = world.lists[STANDING, staying] = world.lists[STANDING, index]
        vehicle = world.vehicles[slot]
        vehicle.awake = vehicle.segment != NONE
        staying += vehicle.awake & (vehicle.next_speed <= 0) & (not vehicle.on_link)
    for index in range(staying):
        settle(world, world.lists[STANDING, index], now)
