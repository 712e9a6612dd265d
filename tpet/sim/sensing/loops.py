"""What loops report of the true traffic, and the estimate that a controller makes of it."""

import copy
import math
from collections import deque
from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from tpet.control import driving, matching, tracking
from tpet.control.guard import show_lights, watch_reds
from tpet.control.layout import Layout, Loop
from tpet.control.records import NONE, STOPPED_SPEED, Guard, LaneState, Reading
from tpet.control.tracks import Estimator, LoopState, new_estimate
from tpet.scenario.settings import Faults
from tpet.sim.compiled_control import Control, copied, packed
from tpet.sim.jit import as_array, compiled, inline_module, inlined, zeros
from tpet.sim.sensing.chance import chance
from tpet.sim.simulator import Sighting, Simulator

for _module in driving, matching, tracking:
    inline_module(_module)

FAILING_SECONDS = 300  # a loop that is to fail does so within this time
LONGEST_TAIL = 60.0  # metres past a lane's end, from which no vehicle reaches back


@dataclass(slots=True)
class Zone:
    """Where a loop truly lies, in metres from the end of one lane."""

    loop: int
    near: float
    far: float


@dataclass(slots=True)
class Hardware:
    fails_at: int
    sticks: bool
    first_touch: int
    end_touch: int
    last_touch: int  # the end of its room


@dataclass(slots=True)
class Touch:
    vehicle: int
    time: int


@dataclass(slots=True)
class Trail:
    """Where a vehicle last was, and how far it is past the end of the last lane with a loop."""

    distance: float = 0.0
    speed: float = 0.0
    tail: float = 0.0
    lane: int = NONE
    tail_lane: int = NONE


@dataclass(slots=True)
class LoopReport:
    present: bool
    count: int


class Field(NamedTuple):
    seed: int
    misses: float
    zones: Sequence[Zone]
    first_zones: Sequence[int]  # for each lane, and one more
    loops: Sequence[Hardware]
    touches: Sequence[Touch]
    trails: Sequence[Trail]  # by vehicle


@inlined
def is_new_touch(field: Field, loop: Hardware, vehicle: int, now: int) -> bool:
    for place in range(loop.first_touch, loop.end_touch):
        if field.touches[place].vehicle == vehicle:
            field.touches[place].time = now
            return False
    if loop.end_touch == loop.last_touch:
        return False
    field.touches[loop.end_touch].vehicle, field.touches[loop.end_touch].time = vehicle, now
    loop.end_touch += 1
    return True


@inlined
def sweep(
    field: Field,
    reports: Sequence[LoopReport],
    seen: Sighting,
    place: tuple[int, float, float],
    now: int,
) -> None:
    """Report a vehicle to the loops of a lane, given its distance there and how far it has come."""
    lane, distance, moved = place
    for number in range(field.first_zones[lane], field.first_zones[lane + 1]):
        zone = field.zones[number]
        if distance < zone.far and distance + seen.length + moved > zone.near:
            report = reports[zone.loop]
            is_missed = (
                field.misses > 0 and chance(field.seed, zone.loop, seen.vehicle) < field.misses
            )
            if is_new_touch(field, field.loops[zone.loop], seen.vehicle, now) and not is_missed:
                report.count += 1
            if distance + seen.length > zone.near and (seen.speed < STOPPED_SPEED or not is_missed):
                report.present = True


@compiled
def _detect(
    field: Field, sightings: Sequence[Sighting], reports: Sequence[LoopReport], now: int
) -> int:
    """Return 0, or else do nothing and return how many trails are needed."""
    most = 0
    for seen in sightings:
        most = max(most, seen.vehicle + 1)
    if most > len(field.trails):
        return most
    for report in reports:
        report.present, report.count = False, 0
    for seen in sightings:
        if seen.vehicle < 0:  # someone at a crossing, whose button counts nobody
            for number in range(field.first_zones[seen.lane], field.first_zones[seen.lane + 1]):
                reports[field.zones[number].loop].present = True
            continue
        trail = field.trails[seen.vehicle]
        moved = max(seen.speed, trail.speed)
        has_left = trail.lane != seen.lane and trail.lane != NONE and trail.distance < moved + 1
        if has_left and field.first_zones[trail.lane] < field.first_zones[trail.lane + 1]:
            trail.tail_lane, trail.tail = trail.lane, trail.distance
        if trail.tail_lane != NONE:
            trail.tail = min(0.0, trail.tail - seen.speed)
            sweep(field, reports, seen, (trail.tail_lane, trail.tail, moved), now)
            if trail.tail < -LONGEST_TAIL:
                trail.tail_lane = NONE
        if seen.lane != NONE:
            sweep(field, reports, seen, (seen.lane, seen.distance, moved), now)
        trail.lane, trail.distance, trail.speed = seen.lane, seen.distance, seen.speed
    for number in range(len(reports)):
        loop, kept = field.loops[number], field.loops[number].first_touch
        for place in range(loop.first_touch, loop.end_touch):
            if field.touches[place].time == now:
                field.touches[kept].vehicle = field.touches[place].vehicle
                field.touches[kept].time = now
                kept += 1
        loop.end_touch = kept
        if now > loop.fails_at:
            reports[number].present, reports[number].count = loop.sticks, 0
    return 0


@compiled
def _follow(
    estimate: Estimator,
    guard: Guard,
    reports: Sequence[LoopReport],
    halted: MutableSequence[int],
    now: int,
) -> None:
    show_lights(guard, now - 1)
    for number in range(len(reports)):
        loop: LoopState = estimate.loops[number]
        loop.present, loop.count = reports[number].present, reports[number].count
    tracking.follow_loops(estimate, guard, halted, now)
    watch_reds(guard, halted)


@compiled
def _read(estimate: Estimator, lanes: Sequence[LaneState], readings: Sequence[Reading]) -> None:
    tracking.read_tracks(estimate, lanes, readings)


def _zones(layout: Layout, loop: Loop, number: int, shift: float) -> list[tuple[int, Zone]]:
    """A loop may reach back onto the lanes before its own, and a vehicle may skip a short lane."""
    lane, near, far = layout.lanes[loop.lane], loop.near + shift, loop.far + shift
    stride = 1.5 * lane.speed
    return [(loop.lane, Zone(number, near, far))] + [
        (each.lane, Zone(number, near - each.offset, far - each.offset))
        for each in lane.feeders
        if each.offset < far or (each.share == 1 and each.offset < stride)
    ]


def _field(layout: Layout, faults: Faults, random: np.random.Generator) -> Any:
    count = len(layout.loops)
    shifts = random.normal(0, faults.position_error, count)
    times, order = random.integers(FAILING_SECONDS, size=count), random.permutation(count)
    stuck, dead = (math.ceil(round(share * count, 6)) for share in (faults.stuck, faults.dead))
    rooms = [int(loop.far - loop.near) + 32 for loop in layout.loops]
    loops = zeros(Hardware, count)
    loops["fails_at"] = np.where(order < stuck + dead, times, NONE)
    loops["sticks"], loops["last_touch"] = order < stuck, np.cumsum(rooms)
    loops["first_touch"] = loops["end_touch"] = loops["last_touch"] - rooms
    placed = [z for n, loop in enumerate(layout.loops) for z in _zones(layout, loop, n, shifts[n])]
    placed.sort(key=lambda each: each[0])
    firsts: Any = np.searchsorted([lane for lane, _ in placed], np.arange(len(layout.lanes) + 1))
    return Field(
        seed=int(random.integers(2**62)),
        misses=float(faults.misses),
        zones=as_array(Zone, [zone for _, zone in placed]),
        first_zones=firsts,
        loops=loops,
        touches=zeros(Touch, sum(rooms)),
        trails=zeros(Trail, 0),
    )


class LoopSensors:
    """`reports` is all that passes from the traffic to the estimate and the guard."""

    def __init__(self, control: Control, faults: Faults, random: np.random.Generator) -> None:
        layout = control.layout
        self._field = _field(layout, faults, random)
        self.estimate = control.shared("estimate", lambda: packed(new_estimate(layout)))
        self._on_the_way = deque(
            zeros(LoopReport, len(layout.loops)) for _ in range(faults.latency)
        )
        self.reports = zeros(LoopReport, len(layout.loops))
        self._halted: Any = np.zeros(len(layout.lanes), np.int32)
        self._own_estimate()

    def _own_estimate(self) -> None:
        self.estimate = copied(self.estimate, "tracks", "loops", "feeds", "cars", "heard")
        self._readings = zeros(Reading, len(self.estimate.cars))

    def step(self, truth: Simulator, control: Control) -> None:
        sightings: Any = truth.advance_and_sight()
        while needed := _detect(self._field, sightings, self.reports, truth.time):
            trails = as_array(Trail, [Trail()]).repeat(2 * needed + 256)
            trails[: len(self._field.trails)] = self._field.trails
            self._field = self._field._replace(trails=trails)
        self._on_the_way.append(self.reports)
        self.reports = self._on_the_way.popleft()
        _follow(self.estimate, control.guard, self.reports, self._halted, truth.time)

    def read(self, control: Control) -> Any:
        _read(self.estimate, control.senses.lanes, self._readings)
        return self._readings

    def fork(self) -> Self:
        twin = copy.copy(self)
        twin._field = copied(self._field, "loops", "touches", "trails")
        twin.reports, twin._on_the_way = copy.deepcopy((self.reports, self._on_the_way))
        twin._own_estimate()
        return twin
