"""The deployed controller: lane readings in, lights out."""

import math
from collections.abc import Hashable, Iterable, Mapping
from itertools import starmap
from operator import attrgetter
from typing import Any, NamedTuple

from tpet.control.facts import observe
from tpet.control.flatten import FlatLayout, possible_lights
from tpet.control.guard import choose_phases, next_phase, show_lights, watch_reds
from tpet.control.layout import Layout
from tpet.control.records import STOPPED_SPEED, Reading
from tpet.control.scoring import Scorer
from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS, Fact

# For each lane id, its vehicles as (id, metres to the lane's end, speed in m/s).
Lanes = Mapping[str, Iterable[tuple[Hashable, float, float]]]

FALLBACK_GREEN = 25  # with 5 s of clearance it fits decisions every 5 s, and every 30 s
TOP_SPEED = 100.0
POSITION_SLACK = 10.0  # metres that a detector may place a vehicle off either end of its lane
NEAREST = -POSITION_SLACK


class Decision(NamedTuple):
    time: int
    chosen: int
    legal: list[bool]


class Runtime:
    """Controls every signal of a layout. A signal that cannot trust its lanes, or whose policy
    fails, runs a fixed cycle until that ends. `faults` says which, and why.
    """

    def __init__(self, layout: Layout, scorer: Scorer) -> None:
        flat = FlatLayout(layout)
        self.layout, self.time = layout, 0
        self.faults: dict[str, str] = {}
        self._guard, self._senses, self._texts = flat.guard, flat.senses, flat.lights_text
        self._scorer = scorer
        self._scores = [0.0] * len(self._guard.phases)
        self._decisions: dict[int, Decision] = {}
        self._lights: dict[str, str] = {}
        self._needs = [self._lanes_needed(number) for number in range(len(layout.signals))]
        needed = set().union(*self._needs)
        self._watched = [
            (number, lane.id, lane.length + POSITION_SLACK, self._senses.lanes[number])
            for number, lane in enumerate(layout.lanes)
            if number in needed
        ]
        self._stops: list[dict[Hashable, int]] = [{} for _ in layout.lanes]
        self._halted = [0] * len(layout.lanes)

    @property
    def lanes(self) -> dict[str, float]:
        """The lanes that `step` needs, even when they are empty, with their lengths."""
        return {name: state.length for _, name, _, state in self._watched}

    def all_lights(self) -> dict[str, list[str]]:
        """Return every set of lights that each signal can be told to show."""
        found = {signal.id: list(possible_lights(signal)) for signal in self.layout.signals}
        return {name: lights for name, lights in found.items() if lights}

    def step(self, lanes: Lanes | None) -> dict[str, str]:
        """Take this second's readings, and return the lights to show until the next."""
        deciding = self.time % self.layout.interval == 0
        readings: list[Reading] | None = [] if deciding else None
        unread = self._read_lanes(lanes, readings)
        if self.time:
            watch_reds(self._guard, self._halted)
        if readings is not None:
            self._decide(readings, unread)
        if show_lights(self._guard, self.time):
            shown = zip(self.layout.signals, self._guard.signals)
            self._lights = {s.id: self._texts[at.lights] for s, at in shown if s.greens or s.plan}
        self.time += 1
        return self._lights.copy()

    def explain(self) -> dict[str, dict[str, Any]]:
        """Return, for each signal, the facts and each phase's score at its last decision."""
        return {self.layout.signals[n].id: self._explained(n) for n in sorted(self._decisions)}

    def _explained(self, number: int) -> dict[str, Any]:
        signal, decision = self.layout.signals[number], self._decisions[number]
        first, fault = self._guard.signals[number].first_phase, self.faults.get(signal.id)
        return {
            "time": decision.time,
            "fault": fault,
            "chosen": decision.chosen,
            "junction": in_words(self._senses.junction_facts[number], JUNCTION_FACTS),
            "phases": [
                {
                    "lights": green.lights,
                    "legal": legal,
                    "score": None if fault else float(self._scores[phase]),
                    "facts": in_words(self._senses.phase_facts[phase], PHASE_FACTS),
                }
                for phase, (green, legal) in enumerate(zip(signal.greens, decision.legal), first)
            ],
        }

    def _lanes_needed(self, number: int) -> set[int]:
        signal, lanes = self.layout.signals[number], self.layout.lanes
        near = {lane for link in signal.links for lane in (*link.lanes, *link.exits)}
        return near | {feeder.lane for lane in near for feeder in lanes[lane].feeders}

    def _read_lanes(self, lanes: Any, readings: list[Reading] | None) -> set[int]:
        """Time each stop, and add to the readings of a decision. Return the lanes that failed."""
        unread, all_stops, halted = set(), self._stops, self._halted
        for number, name, farthest, state in self._watched:
            before, stops, rows = all_stops[number], {}, []
            try:
                for vehicle, distance, speed in lanes[name]:
                    if not (NEAREST <= distance <= farthest and 0.0 <= speed <= TOP_SPEED):
                        raise ValueError
                    wait = 0
                    if speed < STOPPED_SPEED:
                        wait = stops[vehicle] = before.get(vehicle, 0) + 1
                    if readings is not None:
                        rows.append((float(distance), float(speed), wait))
                all_stops[number], halted[number] = stops, len(stops)
            except Exception:  # noqa: BLE001 - no detector's failure may stop the lights
                unread.add(number)
                rows, halted[number] = [], 1  # someone may be waiting there
            if readings is not None:
                state.first_reading = len(readings)
                if rows:
                    rows.sort()
                    readings += starmap(Reading, rows)
                state.end_reading = len(readings)
        return unread

    def _decide(self, readings: list[Reading], unread: set[int]) -> None:
        guard = self._guard
        observe(guard, self._senses, readings, self.time)
        deciding = [(n, state) for n, state in enumerate(guard.signals) if state.deciding]
        for number, _ in deciding:
            name = self.layout.signals[number].id
            if fault := self._sensing_fault(number, unread) or self._ask_policy(number):
                self.faults[name] = fault
                self._score_fixed_cycle(number)
            else:
                self.faults.pop(name, None)
        choose_phases(guard, self._scores)
        for number, state in deciding:
            legal = [phase.legal for phase in guard.phases[state.first_phase : state.end_phase]]
            self._decisions[number] = Decision(self.time, state.current - state.first_phase, legal)

    def _sensing_fault(self, number: int, unread: set[int]) -> str | None:
        if missed := unread & self._needs[number]:
            return f"missing or impossible readings on {self.layout.lanes[min(missed)].id}"
        return None

    def _ask_policy(self, number: int) -> str | None:
        """Score a signal's phases, or return what went wrong."""
        state, scorer = self._guard.signals[number], self._scorer
        span = slice(state.first_phase, state.end_phase)
        phases, junction = self._senses.phase_facts[span], self._senses.junction_facts[number]
        try:
            self._scores[span] = scorer(
                [len(phases)],
                [list(map(attrgetter(name), phases)) for name in scorer.phase_labels],
                [[getattr(junction, name)] for name in scorer.junction_labels],
            )
        except Exception as error:  # noqa: BLE001 - no error in a policy may stop the lights
            return f"the policy failed: {error!r}"
        return None

    def _score_fixed_cycle(self, number: int) -> None:
        state = self._guard.signals[number]
        for phase in range(state.first_phase, state.end_phase):
            self._scores[phase] = -math.inf
        self._scores[next_phase(state, state.current)] = 0.0
        if state.time_green < FALLBACK_GREEN:
            self._scores[state.current] = 1.0


def in_words(record: object, declared: dict[str, Fact]) -> dict[str, float | str | bool]:
    """Return a record of facts as a policy sees it. It may be a compiled one's row."""
    values = {name: float(getattr(record, name)) for name in declared}
    return {n: f.labels[int(values[n])] if f.labels else values[n] for n, f in declared.items()}
