"""Compiled questions about the engine's state."""

from collections.abc import Sequence

from tpet.control.records import NONE, LaneState, Reading
from tpet.sim.builtin.state import World
from tpet.sim.jit import compiled, inlined
from tpet.sim.simulator import Sighting


@inlined
def sort_last(readings: Sequence[Reading], first: int, last: int) -> None:
    """Move a reading to its place. In this model, a vehicle can now and then pass through one."""
    for place in range(last, first, -1):
        a, b = readings[place - 1], readings[place]
        if a.distance < b.distance or (a.distance, a.speed, a.wait) <= (
            b.distance,
            b.speed,
            b.wait,
        ):
            return
        a.distance, b.distance = b.distance, a.distance
        a.speed, b.speed = b.speed, a.speed
        a.wait, b.wait = b.wait, a.wait


@compiled
def read_lanes(world: World, lanes: Sequence[LaneState], readings: Sequence[Reading]) -> None:
    count, now = 0, world.tally[0].time
    for number in range(len(lanes)):
        lane, slot = lanes[number], world.segments[number].first
        lane.first_reading = count
        while slot != NONE:
            vehicle, reading = world.vehicles[slot], readings[count]
            reading.distance, reading.speed = lane.length - vehicle.position, vehicle.speed
            reading.wait = 0 if vehicle.stopped_since == NONE else now - vehicle.stopped_since
            reading.share = 1.0
            sort_last(readings, lane.first_reading, count)
            count, slot = count + 1, vehicle.behind
        lane.end_reading = count


@compiled
def sight(world: World, sightings: Sequence[Sighting]) -> int:
    count = 0
    for slot in range(world.tally[0].slots):
        vehicle, seen = world.vehicles[slot], sightings[count]
        if vehicle.segment != NONE:
            seen.vehicle, seen.lane = vehicle.trip, NONE if vehicle.on_link else vehicle.segment
            seen.distance = vehicle.segment_length - vehicle.position
            seen.speed, seen.length = vehicle.speed, vehicle.length
            count += 1
    return count


@compiled
def survey(world: World) -> tuple[int, int, int, int, float]:
    """Return, for the vehicles on the map: how many are stopped on approaches and anywhere,
    their total and longest wait, and the free-flow time earned. Also bring outcomes up to date.
    """
    queued = stopped = total_wait = longest_wait = 0
    free_flow, tally = 0.0, world.tally[0]
    for slot in range(tally.slots):
        vehicle = world.vehicles[slot]
        if vehicle.segment == NONE:
            continue
        earned = vehicle.free_flow + vehicle.position / vehicle.top_speed
        free_flow += earned
        if len(world.outcomes):
            world.outcomes[vehicle.trip].free_flow = earned
        if vehicle.stopped_since != NONE:
            stopped += 1
            queued += world.segments[vehicle.segment].junction != NONE
            total_wait += tally.time - vehicle.stopped_since
            longest_wait = max(longest_wait, tally.time - vehicle.stopped_since)
    return queued, stopped, total_wait, longest_wait, free_flow
