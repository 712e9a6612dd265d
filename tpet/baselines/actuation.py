"""Gap-based and delay-based control under the guard, which any backend can run.

A green runs from its least to its most time, for as long as its detectors extend it. It then goes
to the next phase of the cycle that someone has called, or to a busier one. With no call, it rests.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tpet.control.records import STOPPED_SPEED, Guard, LaneState, Reading, Senses
from tpet.episode.observation import Observation, live_control, readings_of
from tpet.scenario.retiming import Retiming
from tpet.sim.jit import as_array, compiled, inlined

HOLD, CALLED, NEXT, LEAVE, UNWANTED = 1e9, 1e3, 1.0, 0.0, -1.0
LIKELY = 0.4  # with loops, a vehicle that is less likely than this neither calls nor extends


@dataclass(slots=True)
class ActuatedPhase:
    in_cycle: bool = False
    least: int = 0
    most: int = 0
    threshold: float = 0.0
    reach: float = 0.0
    priority: float = 0.0
    extended_to: float = 0.0


class Actuator(NamedTuple):
    phases: Any
    scores: Any


@dataclass(frozen=True)
class Actuation:
    name: str
    mode: Retiming
    by_delay: bool

    def start(self, observation: Observation, seed: int) -> Actuator:
        phases = []
        for signal, timing in zip(observation.layout.signals, self.mode.signals):
            limits = {green: (True, least, most) for green, least, most in timing.greens}
            detection = timing.threshold, timing.reach, timing.priority
            phases += [
                ActuatedPhase(*limits.get(green, (False, 0, 0)), *detection)
                for green in range(len(signal.greens))
            ]
        return Actuator(as_array(ActuatedPhase, phases), np.zeros(len(phases)))

    def decide(self, observation: Observation, memory: Actuator) -> ArrayLike:
        control, readings = live_control(observation), readings_of(observation)
        _score(control.guard, control.senses, readings, *memory, self.by_delay, observation.time)
        return np.asarray(memory.scores)


@inlined
def _extension(
    guard: Guard,
    senses: Senses,
    readings: Sequence[Reading],
    lane: LaneState,
    phase: ActuatedPhase,
    by_delay: bool,
) -> float:
    """Return the seconds of green that a lane asks for. A queue that does not move gets none.

    By gaps, a vehicle is due at the line within the threshold. By delay, one in reach is slower
    than the limit by the threshold, in m/s, and the green waits for it to get there.
    """
    seconds = 0.0
    for number in range(lane.first_source, lane.end_source):
        source = guard.sources[number]
        seen = senses.lanes[source.lane]
        for place in range(seen.first_reading, seen.end_reading):
            distance, speed = readings[place].distance + source.offset, readings[place].speed
            if distance > senses.detector_range or lane.stalled > 0:
                break
            if readings[place].share < LIKELY:
                continue
            if by_delay:
                if distance <= phase.reach and speed < lane.speed - phase.threshold:
                    seconds = max(seconds, distance / lane.speed)
            elif speed > STOPPED_SPEED and distance <= phase.threshold * lane.speed:
                seconds = 1.0
    return seconds


@inlined
def _is_anyone_within(readings: Sequence[Reading], lane: LaneState, reach: float) -> bool:
    for place in range(lane.first_reading, lane.end_reading):
        if readings[place].share >= LIKELY:
            return readings[place].distance <= reach
    return False


@inlined
def _is_called(
    guard: Guard, senses: Senses, readings: Sequence[Reading], phase: int, reach: float
) -> bool:
    """Whether someone is near one of its red lights, or finds no gap for a turn it protects."""
    called = False
    for place in range(guard.phases[phase].first_movement, guard.phases[phase].end_movement):
        movement = senses.movements[place]
        link = guard.links[movement.link]
        for listed in range(link.first_lane, link.end_lane):
            lane = senses.lanes[senses.lane_lists[listed]]
            if link.green:
                called |= link.yielding and not movement.gives_way and lane.stalled > 0
            else:
                called |= _is_anyone_within(readings, lane, reach)
        called |= not link.green and link.call > 0
    return called


@compiled
def _score(
    guard: Guard,
    senses: Senses,
    readings: Sequence[Reading],
    phases: Sequence[ActuatedPhase],
    scores: Any,
    by_delay: bool,
    now: int,
) -> None:
    for signal in guard.signals:
        if not signal.deciding:
            continue
        first, current = int(signal.first_phase), int(signal.current)
        count, own = int(signal.end_phase) - first, phases[current]
        for place in range(guard.phases[current].first_service, guard.phases[current].end_service):
            if senses.services[place].share > 0:
                lane = senses.lanes[senses.services[place].lane]
                asked = _extension(guard, senses, readings, lane, own, by_delay)
                own.extended_to = max(own.extended_to, now + asked)
        has_calls = False
        for step in range(1, count):
            other = first + (current - first + step) % count
            scores[other] = NEXT if step == 1 else UNWANTED  # for when the order is kept
            if phases[other].in_cycle and _is_called(guard, senses, readings, other, own.reach):
                facts = senses.phase_facts[other]
                scores[other] = CALLED - step + own.priority * (facts.queue + facts.servable)
                has_calls = True
        limit = own.most if now < own.extended_to else own.least
        scores[current] = LEAVE if has_calls and signal.time_green >= limit else HOLD
