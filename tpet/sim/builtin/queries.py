"""Compiled questions about the engine's state."""

from collections.abc import Sequence
from typing import Any

from tpet.control.records import NONE, LaneState, Reading
from tpet.sim.builtin.branchless import as_index, either
from tpet.sim.builtin.state import ROUNDING, World
from tpet.sim.jit import compiled, inlined
from tpet.sim.simulator import Sighting


@inlined
def sort_last(readings: Sequence[Reading], first: int, last: int) -> None:
    """Move a reading to its place. In this model, a vehicle can now and then pass through one."""
    for place in range(last, first, -1):
        a, b = readings[place - 1], readings[place]
        is_nearer = a.distance < b.distance
        if is_nearer or (a.distance, a.speed, a.wait) <= (b.distance, b.speed, b.wait):
            return
        a.distance, b.distance = b.distance, a.distance
        a.speed, b.speed = b.speed, a.speed
        a.wait, b.wait = b.wait, a.wait


@compiled
def read_lanes(world: World, lanes: Sequence[LaneState], readings: Sequence[Reading]) -> None:
    """Those that are on no lane are read into the row after the last, which must exist."""
    count, tally = as_index(0), world.tally[0]
    for number in range(len(lanes)):
        lane, segment = lanes[number], world.segments[number]
        lane.first_reading = count
        lane.end_reading = count = as_index(count + segment.end_place - segment.first_place)
    in_order = True
    for slot in range(tally.slots):
        vehicle = world.vehicles[slot]
        is_on_lane = vehicle.segment < len(lanes)
        number = either(is_on_lane, vehicle.segment, 0)
        place = lanes[number].first_reading + vehicle.place - world.segments[number].first_place
        reading = readings[either(is_on_lane, place, count)]
        reading.distance, reading.speed = vehicle.segment_length - vehicle.position, vehicle.speed
        reading.wait, reading.share = max(0, tally.time - vehicle.stopped_since), 1.0
        is_behind = vehicle.position + ROUNDING < world.vehicles[vehicle.ahead].position
        in_order &= is_behind | (not is_on_lane)
    if not in_order:
        for lane in lanes:
            for last in range(lane.first_reading, lane.end_reading):
                sort_last(readings, lane.first_reading, last)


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
def count_stops(world: World, samples: Any, every: int) -> None:
    """At a multiple of some seconds, write Stops to that one's row. The rows wrap around."""
    tally = world.tally[0]
    if tally.time % every == 0:
        sample = samples[tally.time // every % len(samples)]
        sample[0] = tally.queued
        sample[1] = (tally.stopped * tally.time - tally.stopped_at) / max(1, tally.stopped)


@compiled
def survey(world: World) -> tuple[int, float]:
    """Return the longest wait on the map, and the free-flow time that the vehicles there have
    earned. Also bring their outcomes up to date.
    """
    longest_wait, free_flow, tally = 0, 0.0, world.tally[0]
    for slot in range(tally.slots):
        vehicle = world.vehicles[slot]
        if vehicle.segment == NONE:
            continue
        earned = vehicle.free_flow + vehicle.position / vehicle.top_speed
        free_flow += earned
        if len(world.outcomes):
            world.outcomes[vehicle.trip].free_flow = earned
        longest_wait = max(longest_wait, tally.time - vehicle.stopped_since)
    return longest_wait, free_flow
