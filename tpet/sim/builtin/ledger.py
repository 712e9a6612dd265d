"""The record of stops, visits and trips that the metrics are made from."""

from tpet.control.records import NONE
from tpet.sim.builtin.state import Vehicle, World
from tpet.sim.builtin.watching import start_watching
from tpet.sim.jit import inlined
from tpet.sim.simulator import NEVER


@inlined
def count_stop(world: World, vehicle: Vehicle, change: int) -> None:
    tally = world.tally[0]
    world.halted[vehicle.segment] += change
    tally.stopped += change
    tally.queued += change * (world.segments[vehicle.segment].junction != NONE)
    tally.stopped_at += change * vehicle.stopped_since


@inlined
def begin_stop(world: World, vehicle: Vehicle, now: int) -> None:
    vehicle.stopped_since = now
    count_stop(world, vehicle, 1)
    segment = world.segments[vehicle.segment]
    for place in range(segment.first_watcher, segment.end_watcher):
        start_watching(world, world.watchers[place])


@inlined
def end_stop(world: World, vehicle: Vehicle, now: int) -> None:
    tally = world.tally[0]
    tally.longest_stop = max(tally.longest_stop, now - vehicle.stopped_since)
    if now > vehicle.stopped_since:  # one that drives off as it enters has not stood
        if len(world.halts):
            halt = world.halts[tally.halts]
            halt.trip, halt.began, halt.ended = vehicle.trip, vehicle.stopped_since, now
        tally.halts += 1
    count_stop(world, vehicle, -1)
    vehicle.stopped_since = NONE


@inlined
def begin_visit(world: World, vehicle: Vehicle, now: int) -> None:
    junction = world.segments[vehicle.segment].junction
    if junction != NONE and len(world.visits):
        visit = world.visits[vehicle.visit]
        visit.trip, visit.junction = vehicle.trip, junction
        visit.arrived, visit.left = now + 1, NEVER


@inlined
def end_visit(world: World, vehicle: Vehicle, now: int) -> None:
    if world.segments[vehicle.segment].junction != NONE and len(world.visits):
        world.visits[vehicle.visit].left = now + 1
        vehicle.visit += 1


@inlined
def mark_road(world: World, vehicle: Vehicle, now: int) -> None:
    """The simulator later takes off the trip's first place, and the time that it was due."""
    tally = world.tally[0]
    mark = world.marks[tally.marks]
    mark.trip, mark.place, mark.time = vehicle.trip, vehicle.leg // 2, now + 1
    mark.delay = now + 1 - vehicle.free_flow - vehicle.position / vehicle.top_speed
    tally.marks += 1


@inlined
def end_trip(world: World, vehicle: Vehicle, now: int) -> None:
    tally = world.tally[0]
    tally.finished += 1
    tally.finished_at += now
    tally.free_flow += vehicle.free_flow
    if len(world.outcomes):
        outcome = world.outcomes[vehicle.trip]
        outcome.finished, outcome.free_flow = now, vehicle.free_flow
