"""Gap-based and delay-based control under the guard, which any backend can run.

A green runs from its least to its most time, for as long as its detectors extend it. It then goes
to the next phase of the cycle that someone has called, or to a busier one. With no call, it rests.
On a dual ring each NEMA phase is timed and extended by itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tpet.baselines.cycles import Cycle
from tpet.control.layout import Signal
from tpet.control.measures import would_stop
from tpet.control.records import (
    STOPPED_SPEED,
    Guard,
    LaneState,
    LinkState,
    Reading,
    Senses,
    SignalState,
)
from tpet.episode.observation import Observation, live_control, readings_of
from tpet.scenario.retiming import Retiming, SignalTiming
from tpet.sim.jit import as_array, compiled, inlined

HOLD, CALLED, NEXT, LEAVE, UNWANTED = 1e9, 1e3, 1.0, 0.0, -1.0
CALLING_SHARE = 0.4  # with loops, a vehicle that is less likely neither calls nor extends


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
    timers: Any  # one more of them for each phase of a dual ring
    scores: Any


@dataclass(frozen=True)
class Actuation:
    name: str
    mode: Retiming
    by_delay: bool

    def start(self, observation: Observation, seed: int) -> Actuator:
        phases, timers = [], []
        for signal, timing in zip(observation.layout.signals, self.mode.signals):
            limits = {green: (True, least, most) for green, least, most in timing.greens}
            detection = timing.threshold, timing.reach, timing.priority
            phases += [
                ActuatedPhase(*limits.get(green, (False, 0, 0)), *detection)
                for green in range(len(signal.greens))
            ]
            limits = _ring_limits(signal, timing)
            timers += [
                ActuatedPhase(*limits.get(timer, (False, 0, 0)), *detection)
                for timer in range(len(signal.ring_phases))
            ]
        packed = (as_array(ActuatedPhase, each) for each in (phases, timers))
        return Actuator(next(packed), next(packed), np.zeros(len(phases)))

    def decide(self, observation: Observation, memory: Actuator) -> ArrayLike:
        control, readings = live_control(observation), readings_of(observation)
        _score(control.guard, control.senses, readings, *memory, self.by_delay, observation.time)
        return np.asarray(memory.scores)


def _ring_limits(signal: Signal, timing: SignalTiming) -> dict[int, tuple[bool, int, int]]:
    """Return each ring phase's least and most time, from those of the greens that it runs in."""
    if not signal.ring_phases:
        return {}
    kept, least, most = zip(*timing.greens)
    cycle, found = Cycle(signal, kept), {}
    for span in cycle.spans:
        phase = signal.ring_phases[span.timer]
        extra = span.seconds(least) - span.seconds(cycle.least)
        found[span.timer] = True, phase.min_green + extra, span.seconds(most)
    return found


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
    than the limit by the threshold, in m/s, and the green waits for it to get there. As with
    detectors that are set back from the line, one that is too near to stop asks for nothing.
    """
    seconds = 0.0
    for number in range(lane.first_source, lane.end_source):
        source = guard.sources[number]
        seen = senses.lanes[source.lane]
        for place in range(seen.first_reading, seen.end_reading):
            distance, speed = readings[place].distance + source.offset, readings[place].speed
            if distance > senses.detector_range or lane.stalled > 0:
                break
            is_faint = readings[place].share < CALLING_SHARE
            if is_faint or not would_stop(senses.thresholds, distance, speed):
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
        if readings[place].share >= CALLING_SHARE:
            return readings[place].distance <= reach
    return False


@inlined
def _has_call(
    senses: Senses, readings: Sequence[Reading], link: LinkState, protects: bool, reach: float
) -> bool:
    """Whether someone is near a red light, or finds no gap for a turn that could be protected."""
    called = not link.green and link.call > 0
    for listed in range(link.first_lane, link.end_lane):
        lane = senses.lanes[senses.lane_lists[listed]]
        if link.green:
            called |= link.yielding and protects and lane.stalled > 0
        else:
            called |= _is_anyone_within(readings, lane, reach)
    return called


@inlined
def _is_called(
    guard: Guard, senses: Senses, readings: Sequence[Reading], phase: int, reach: float
) -> bool:
    called = False
    for place in range(guard.phases[phase].first_movement, guard.phases[phase].end_movement):
        movement = senses.movements[place]
        link = guard.links[movement.link]
        called |= _has_call(senses, readings, link, not movement.gives_way, reach)
    return called


@inlined
def _time_rings(
    guard: Guard,
    senses: Senses,
    readings: Sequence[Reading],
    timers: Sequence[ActuatedPhase],
    signal: SignalState,
    by_delay: bool,
    now: int,
) -> tuple[int, int, int]:
    """Return three sets of timers: those that are used, those called, and those that are done."""
    used = called = done = 0
    green = guard.phases[signal.current].timers
    for number in range(signal.first_timer, signal.end_timer):
        used |= timers[number].in_cycle << (number - signal.first_timer)
    for number in range(signal.first_timer, signal.end_timer):
        own, bit = timers[number], 1 << (number - signal.first_timer)
        for link in guard.links[signal.first_link : signal.end_link]:
            # A turn whose own phase is not used belongs to the one in which it gives way.
            owners = link.callers if link.callers & used else link.openers
            if link.watched and owners & bit & green:
                for listed in range(link.first_lane, link.end_lane):
                    lane = senses.lanes[senses.lane_lists[listed]]
                    asked = _extension(guard, senses, readings, lane, own, by_delay)
                    own.extended_to = max(own.extended_to, now + asked)
            elif owners & bit and _has_call(senses, readings, link, True, own.reach):
                called |= bit
        done |= bit * (
            guard.timers[number].age >= (own.most if now < own.extended_to else own.least)
        )
    return used, called & used, done


@inlined
def _score_rings(
    guard: Guard,
    senses: Senses,
    signal: SignalState,
    sets: tuple[int, int, int],
    priority: float,
    scores: Any,
) -> None:
    """A ring that is done moves to its next called phase. At the barrier both must be done."""
    (used, called, done), current = sets, guard.phases[signal.current]
    is_over = current.timers & ~done == 0 and called != 0
    has_calls = is_over
    for other in range(signal.first_phase, signal.end_phase):
        phase = guard.phases[other]
        change = guard.changes[current.first_change + other - signal.first_phase]
        starting, passes = phase.timers & ~current.timers, change.passed & called != 0
        scores[other] = NEXT if is_over and other == current.following else UNWANTED
        unwanted = (phase.timers & ~used) | (phase.leading & starting & ~called)
        may_end = is_over if passes else current.timers & ~change.kept & ~done == 0
        if starting & called and may_end and not unwanted:
            facts, has_calls = senses.phase_facts[other], True
            serves_two = starting & called & ((starting & called) - 1) != 0
            scores[other] = CALLED - 4 * passes + serves_two + 0.5 * (change.kept & done == 0)
            scores[other] += priority * (facts.queue + facts.servable)
    scores[signal.current] = LEAVE if has_calls else HOLD


@compiled
def _score(
    guard: Guard,
    senses: Senses,
    readings: Sequence[Reading],
    phases: Sequence[ActuatedPhase],
    timers: Sequence[ActuatedPhase],
    scores: Any,
    by_delay: bool,
    now: int,
) -> None:
    for signal in guard.signals:
        if not signal.deciding:
            continue
        if signal.first_timer < signal.end_timer:
            sets = _time_rings(guard, senses, readings, timers, signal, by_delay, now)
            _score_rings(guard, senses, signal, sets, phases[signal.current].priority, scores)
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
