"""The deployed controller: lane readings in, lights out."""

import math
from collections.abc import Hashable, Iterable, Mapping
from operator import attrgetter, itemgetter
from typing import Any

from tpet.control.facts import observe
from tpet.control.flatten import FlatLayout
from tpet.control.guard import choose_phases, next_phase, show_lights, watch_reds
from tpet.control.layout import Layout
from tpet.control.records import STOPPED_SPEED, Reading
from tpet.control.scoring import Scorer
from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS, Fact

# For each lane id, its vehicles as (id, metres to the lane's end, speed in m/s).
Lanes = Mapping[str, Iterable[tuple[Hashable, float, float]]]

FALLBACK_GREEN = 30
TOP_SPEED = 100.0
POSITION_SLACK = 10.0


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
        self._decided_at: dict[str, int] = {}
        self._needs = [self._lanes_needed(number) for number in range(len(layout.signals))]
        self._watched = sorted(set().union(*self._needs))
        self._stops: list[dict[Hashable, int]] = [{} for _ in layout.lanes]
        self._halted = [0] * len(layout.lanes)

    @property
    def lanes(self) -> list[str]:
        """The ids of the lanes that `step` needs. A lane with no vehicles is an empty list."""
        return [self.layout.lanes[number].id for number in self._watched]

    def all_lights(self) -> dict[str, list[str]]:
        """Return every set of lights that each signal can be told to show."""
        found = {}
        for signal in self.layout.signals:
            changes = [stage for g in signal.greens for change in g.changes for stage in change]
            shown: Any = [*signal.greens, *changes] or signal.plan
            found[signal.id] = sorted({each.lights for each in shown})
        return {name: lights for name, lights in found.items() if lights}

    def step(self, lanes: Lanes | None) -> dict[str, str]:
        """Take this second's readings, and return the lights to show until the next."""
        deciding = self.time % self.layout.interval == 0
        readings: list[Reading] = []
        broken = {}
        for number in self._watched:
            try:
                self._read_lane(number, lanes, readings if deciding else None)
            except (LookupError, TypeError, ValueError):
                broken[number] = f"missing or impossible readings on {self.layout.lanes[number].id}"
                self._halted[number] = 1  # someone may be waiting there
        if self.time:
            watch_reds(self._guard, self._halted)
        if deciding:
            self._decide(readings, broken)
        show_lights(self._guard, self.time)
        self.time += 1
        shown = zip(self.layout.signals, self._guard.signals)
        return {s.id: self._texts[state.lights] for s, state in shown if s.greens or s.plan}

    def explain(self) -> dict[str, dict[str, Any]]:
        """Return, for each signal, the facts and each phase's score at its last decision."""
        found = {}
        for number, signal in enumerate(self.layout.signals):
            if signal.id in self._decided_at:
                state = self._guard.signals[number]
                phases = [
                    {"lights": green.lights, "score": self._scores[phase]}
                    | {"facts": in_words(self._senses.phase_facts[phase], PHASE_FACTS)}
                    for phase, green in enumerate(signal.greens, state.first_phase)
                ]
                found[signal.id] = {
                    "time": self._decided_at[signal.id],
                    "fault": self.faults.get(signal.id),
                    "phase": state.current - state.first_phase,
                    "junction": in_words(self._senses.junction_facts[number], JUNCTION_FACTS),
                    "phases": phases,
                }
        return found

    def _lanes_needed(self, number: int) -> set[int]:
        signal, lanes = self.layout.signals[number], self.layout.lanes
        near = {lane for link in signal.links for lane in (*link.lanes, *link.exits)}
        return near | {feeder.lane for lane in near for feeder in lanes[lane].feeders}

    def _read_lane(self, number: int, lanes: Any, readings: list[Reading] | None) -> None:
        lane, state = self.layout.lanes[number], self._senses.lanes[number]
        state.first_reading = state.end_reading = len(readings or ())
        vehicles = sorted(lanes[lane.id], key=itemgetter(1))
        before, stops, farthest = self._stops[number], {}, lane.length + POSITION_SLACK
        for vehicle, distance, speed in vehicles:
            if not (-POSITION_SLACK <= distance <= farthest and 0 <= speed <= TOP_SPEED):
                raise ValueError
            if speed < STOPPED_SPEED:
                stops[vehicle] = before.get(vehicle, 0) + 1
        self._stops[number], self._halted[number] = stops, len(stops)
        if readings is not None and vehicles:
            readings += [Reading(d, speed, stops.get(name, 0)) for name, d, speed in vehicles]
            state.end_reading = len(readings)

    def _decide(self, readings: list[Reading], broken: dict[int, str]) -> None:
        observe(self._guard, self._senses, readings, self.time)
        for number, state in enumerate(self._guard.signals):
            if not state.deciding:
                continue
            name = self.layout.signals[number].id
            self._decided_at[name] = self.time
            unread = broken.keys() & self._needs[number] if broken else ()
            if fault := broken[min(unread)] if unread else self._ask_policy(number):
                self.faults[name] = fault
                self._score_fixed_cycle(number)
            else:
                self.faults.pop(name, None)
        choose_phases(self._guard, self._scores)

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
