"""Fill the tables that a policy reads at one decision, with only the parts that it reads."""

import math
from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tpet.control.entities import (
    SPAN_BITS,
    ChangeRow,
    IndexRow,
    JunctionRow,
    LaneRow,
    NeighbourRow,
    PhaseRow,
    ServiceRow,
    VehicleRow,
)
from tpet.control.facts import state_facts
from tpet.control.guard import change_number, is_legal, passes_call, serves
from tpet.control.measures import free_arrival, would_stop
from tpet.control.records import NONE, Guard, LaneState, Reading, Senses, SignalState
from tpet.control.timers import keeps_recalls
from tpet.control.wiring import Sender, SwitchedLane, Wiring

SENDING_SECONDS = 15.0  # how much of another signal's green is counted on
GROUP_SECONDS, GROUPS = 5.0, 24  # expected arrivals are gathered into these


@dataclass(slots=True)
class Filled:
    """How many rows of each table are in use, in the order of the entities."""

    indexes: int = 0
    vehicles: int = 0
    lanes: int = 0
    services: int = 0
    changes: int = 0
    phases: int = 0
    neighbours: int = 0
    junctions: int = 0


@dataclass(slots=True)
class Described:
    """Where a signal's rows are, once they have been filled for itself or for a neighbour."""

    phases: float = -1.0
    lanes: float = 0.0


class Wanted(NamedTuple):
    lanes: bool
    vehicles: bool
    expected: bool
    services: bool
    changes: bool
    neighbours: bool


class View(NamedTuple):
    indexes: Sequence[IndexRow]
    vehicles: Sequence[VehicleRow]
    lanes: Sequence[LaneRow]
    services: Sequence[ServiceRow]
    changes: Sequence[ChangeRow]
    phases: Sequence[PhaseRow]
    neighbours: Sequence[NeighbourRow]
    junctions: Sequence[JunctionRow]
    filled: Sequence[Filled]  # just one
    described: Sequence[Described]
    groups: MutableSequence[float]  # the size of each, and its size times its arrival
    wanted: Wanted


def span(first: int, end: int) -> float:
    return float((first << SPAN_BITS) + end - first)


def add_indexes(view: View, wiring: Wiring, first: int, end: int) -> float:
    filled = view.filled[0]
    start = filled.indexes
    for place in range(first, end):
        view.indexes[filled.indexes].value = float(wiring.places[place])
        filled.indexes += 1
    return span(start, filled.indexes)


def move_vehicle(target: VehicleRow, source: VehicleRow) -> None:
    target.distance, target.speed, target.wait = source.distance, source.speed, source.wait
    target.arrival, target.share = source.arrival, source.share
    target.kind, target.can_stop = source.kind, source.can_stop


def add_vehicles(
    guard: Guard, senses: Senses, view: View, readings: Sequence[Reading], lane: LaneState
) -> float:
    first = end = view.filled[0].vehicles
    for number in range(lane.first_source, lane.end_source):
        source = guard.sources[number]
        seen = senses.lanes[source.lane]
        for each in range(seen.first_reading, seen.end_reading):
            reading = readings[each]
            distance, place = reading.distance + source.offset, end
            if distance > senses.detector_range:
                break
            while place > first and view.vehicles[place - 1].distance > distance:
                move_vehicle(view.vehicles[place], view.vehicles[place - 1])
                place -= 1
            row = view.vehicles[place]
            row.distance, row.speed, row.wait = distance, reading.speed, float(reading.wait)
            row.arrival = free_arrival(senses.thresholds, lane, distance, reading.speed)
            row.share, row.kind = source.share * reading.share, float(reading.kind)
            row.can_stop = would_stop(senses.thresholds, distance, reading.speed)
            end += 1
    view.filled[0].vehicles = end
    return span(first, end)


def green_from(guard: Guard, sender: Sender) -> float:
    """Return when a link at another signal turns green, if it is green or about to be."""
    signal = guard.signals[sender.signal]
    if guard.links[sender.link].green:
        return 0.0
    is_changing = signal.stage != NONE and signal.first_phase < signal.end_phase
    if not (is_changing and serves(guard, signal, signal.current, sender.link)):
        return math.inf
    seconds = float(signal.stage_left)
    for stage in range(signal.stage + 1, signal.end_change):
        seconds += guard.stages[stage].seconds
    return seconds


def gather_sent(
    guard: Guard,
    senses: Senses,
    view: View,
    readings: Sequence[Reading],
    sender: Sender,
    speed: float,
) -> None:
    model, lane = senses.thresholds, senses.lanes[sender.lane]
    if lane.first_reading == lane.end_reading:
        return
    start = green_from(guard, sender)
    line_free = start + model.headway if start else 0.0
    for place in range(lane.first_reading, lane.end_reading):
        reading = readings[place]
        crossing = max(line_free, free_arrival(model, lane, reading.distance, reading.speed))
        arrival = crossing + sender.distance / speed
        is_seen = reading.distance <= senses.detector_range
        if not (
            is_seen and arrival < GROUPS * GROUP_SECONDS and crossing <= start + SENDING_SECONDS
        ):
            break
        group = 2 * int(arrival / GROUP_SECONDS)
        view.groups[group] += sender.share * reading.share
        view.groups[group + 1] += sender.share * reading.share * arrival
        line_free = crossing + model.headway * reading.share


def add_expected(view: View, speed: float) -> float:
    first = end = view.filled[0].vehicles
    for group in range(0, 2 * GROUPS, 2):
        if view.groups[group] > 0:
            row = view.vehicles[end]
            row.share, row.arrival = view.groups[group], view.groups[group + 1] / view.groups[group]
            row.distance, row.speed, row.wait = row.arrival * speed, speed, 0.0
            row.kind, row.can_stop = 0.0, 1.0
            view.groups[group] = view.groups[group + 1] = 0.0
            end += 1
    view.filled[0].vehicles = end
    return span(first, end)


def describe_exits(guard: Guard, senses: Senses, lane: LaneState, row: LaneRow) -> None:
    room, blocked = -1.0, 0.0
    for place in range(lane.first_link, lane.end_link):
        link = guard.links[senses.link_lists[place]]
        blocked += link.backed_up
        if room < 0 or 0 <= link.room < room:
            room = link.room
    row.room, row.blocked = max(0.0, room), blocked / max(1, lane.end_link - lane.first_link)


def add_lane(
    guard: Guard,
    senses: Senses,
    wiring: Wiring,
    view: View,
    readings: Sequence[Reading],
    approach: SwitchedLane,
    row: LaneRow,
) -> None:
    lane = senses.lanes[approach.lane]
    row.turn, row.length, row.speed_limit = float(approach.turn), lane.reach, lane.speed
    row.queue, row.arrival_rate = lane.queue, lane.arrival_rate
    row.green, row.stalled = lane.green_share, lane.stalled
    describe_exits(guard, senses, lane, row)
    row.phases = add_indexes(view, wiring, approach.first_phase, approach.end_phase)
    if view.wanted.vehicles:
        row.vehicles = add_vehicles(guard, senses, view, readings, lane)
    if view.wanted.expected:
        for number in range(approach.first_sender, approach.end_sender):
            gather_sent(guard, senses, view, readings, wiring.senders[number], lane.speed)
        row.expected = add_expected(view, lane.speed)


def add_services(wiring: Wiring, view: View, phase: int, first_lane: int) -> float:
    filled, own = view.filled[0], wiring.phases[phase]
    first = filled.services
    for number in range(own.first_outlet, own.end_outlet):
        outlet, row = wiring.outlets[number], view.services[filled.services]
        row.lane = float(first_lane + outlet.approach)
        row.share, row.gives_way = outlet.share, outlet.gives_way
        row.yields_to = add_indexes(view, wiring, outlet.first_foe, outlet.end_foe)
        filled.services += 1
    return span(first, filled.services)


def add_changes(guard: Guard, view: View, signal: SignalState, old: int) -> float:
    filled, interval = view.filled[0], guard.interval
    first = filled.changes
    for new in range(signal.first_phase, signal.end_phase):
        change, row = (
            guard.changes[change_number(guard, signal, old, new)],
            view.changes[filled.changes],
        )
        if new == old:
            row.seconds, row.duration, row.allowed = 0.0, float(interval), 1.0
        else:
            row.seconds = float(change.seconds)
            if signal.deciding and old == signal.current:
                row.allowed = is_legal(guard, signal, new)
            else:
                skips = signal.in_sequence and passes_call(guard, signal, change, new)
                row.allowed = change.allowed and keeps_recalls(guard, signal, change) and not skips
            row.duration = float(
                max(1, math.ceil((change.seconds + change.hold) / interval)) * interval
            )
        filled.changes += 1
    return span(first, filled.changes)


def describe(
    guard: Guard,
    senses: Senses,
    wiring: Wiring,
    view: View,
    readings: Sequence[Reading],
    number: int,
) -> None:
    """Add a signal's lanes and phases."""
    filled, signal, own = view.filled[0], guard.signals[number], wiring.signals[number]
    first_lane, first_phase = filled.lanes, filled.phases
    if view.wanted.lanes:
        for place in range(own.first_approach, own.end_approach):
            lane = view.lanes[filled.lanes]
            lane.index = float(filled.lanes - first_lane)
            add_lane(guard, senses, wiring, view, readings, wiring.approaches[place], lane)
            filled.lanes += 1
    for phase in range(signal.first_phase, signal.end_phase):
        row = view.phases[filled.phases]
        row.source, row.is_legal = float(phase), guard.phases[phase].legal
        row.min_green = float(wiring.phases[phase].min_green)
        row.max_green = float(guard.phases[phase].max_green)
        if view.wanted.services:
            row.services = add_services(wiring, view, phase, first_lane)
        if view.wanted.changes:
            row.changes = add_changes(guard, view, signal, phase)
        filled.phases += 1
    described = view.described[number]
    described.phases = span(first_phase, filled.phases)
    described.lanes = span(first_lane, filled.lanes)


def add_neighbours(guard: Guard, wiring: Wiring, view: View, number: int) -> float:
    filled, own = view.filled[0], wiring.signals[number]
    first = filled.neighbours
    for place in range(own.first_adjacent, own.end_adjacent):
        adjacent, row = wiring.adjacent[place], view.neighbours[filled.neighbours]
        signal, described = guard.signals[adjacent.signal], view.described[adjacent.signal]
        row.source, row.distance = float(adjacent.signal), adjacent.distance
        row.is_upstream, row.is_downstream = adjacent.is_upstream, adjacent.is_downstream
        row.current = float(signal.current - signal.first_phase)
        row.phases, row.lanes = described.phases, described.lanes
        filled.neighbours += 1
    return span(first, filled.neighbours)


def add_junctions(
    guard: Guard,
    senses: Senses,
    wiring: Wiring,
    view: View,
    readings: Sequence[Reading],
    now: int,
    first: int,
    end: int,
) -> None:
    """Add those of some signals that are deciding, after the rows that the view has already."""
    filled = view.filled[0]
    for number in range(first, end):
        signal, own = guard.signals[number], wiring.signals[number]
        if not signal.deciding:
            continue
        neighbours = own.end_adjacent - own.first_adjacent if view.wanted.neighbours else 0
        for place in range(neighbours + 1):  # and then the signal itself
            other = (
                wiring.adjacent[own.first_adjacent + place].signal if place < neighbours else number
            )
            if view.described[other].phases < 0:
                if not guard.signals[other].deciding:
                    state_facts(
                        guard, senses, guard.signals[other], senses.junction_facts[other], now
                    )
                describe(guard, senses, wiring, view, readings, other)
        row, described = view.junctions[filled.junctions], view.described[number]
        row.source = row.signal = float(number)
        row.time = float(now)
        row.interval = float(guard.interval)
        row.headway = senses.thresholds.saturation_headway
        row.current = float(signal.current - signal.first_phase)
        row.phases, row.lanes = described.phases, described.lanes
        if view.wanted.neighbours:
            row.neighbours = add_neighbours(guard, wiring, view, number)
        filled.junctions += 1
    for number in range(first, end):
        own = wiring.signals[number]
        view.described[number].phases = -1.0
        for place in range(own.first_adjacent, own.end_adjacent):
            view.described[wiring.adjacent[place].signal].phases = -1.0
