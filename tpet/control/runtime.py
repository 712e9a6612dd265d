"""The deployed controller: what the detectors report in, lights out."""

from abc import ABC, abstractmethod
from copy import deepcopy
from typing import Any, NamedTuple

from tpet.control.entities import MEMORY_SIZE
from tpet.control.facts import observe
from tpet.control.fallback import Fallback
from tpet.control.flatten import FlatLayout
from tpet.control.greens import possible_lights
from tpet.control.guard import choose_phases, show_lights, watch_reds
from tpet.control.layout import Layout
from tpet.control.plain_view import PlainTables
from tpet.control.records import Reading
from tpet.control.scoring import Scorer
from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS, Fact
from tpet.control.wiring import named_lanes


class Decision(NamedTuple):
    time: int
    chosen: int
    legal: list[bool]
    facts: Any  # the junction's and the phases', if a neighbour's look could renew them
    seen: Any  # the junction as the policy saw it, if the policy was asked


class Runtime(ABC):
    """Controls every signal of a layout, and carries on when a detector or the policy fails.

    `faults` says which signals have something wrong, and what.
    """

    def __init__(self, layout: Layout, scorer: Scorer) -> None:
        flat = FlatLayout(layout)
        self.layout, self.time = layout, 0
        self.faults: dict[str, str] = {}
        self._guard, self._senses, self._texts = flat.guard, flat.senses, flat.lights_text
        self._scorer, self._tables = scorer, PlainTables(layout, scorer.reads)
        self._memories = [[0.0] * MEMORY_SIZE for _ in layout.signals]
        self._seen: dict[int, Any] = {}
        self._scores = [0.0] * len(self._guard.phases)
        self._decisions: dict[int, Decision] = {}
        self._lights: dict[str, str] = {}
        self._controlled = [n for n, signal in enumerate(layout.signals) if signal.greens]
        self._halted = [0] * len(layout.lanes)
        self._policy_errors: dict[int, str | None] = {}
        self._fallbacks: dict[int, Fallback] = {}

    def all_lights(self) -> dict[str, list[str]]:
        """Return every set of lights that each signal can be told to show."""
        found = {signal.id: list(possible_lights(signal)) for signal in self.layout.signals}
        return {name: lights for name, lights in found.items() if lights}

    @abstractmethod
    def _sense(self, given: Any, deciding: bool) -> None:
        """Take in this second's reports, and fill `_halted`."""

    @abstractmethod
    def _readings(self) -> list[Reading]:
        """Return every lane's vehicles, and mark each lane's slice in the senses."""

    @abstractmethod
    def _blindness(self, number: int) -> str | None:
        """Return why a signal sees too little to follow its policy, if it does."""

    @abstractmethod
    def _failed_detectors(self, number: int) -> list[str]: ...

    def _holds_green(self, number: int) -> bool:
        return False

    def _step(self, given: Any) -> dict[str, str]:
        deciding = self.time % self.layout.interval == 0
        self._sense(given, deciding)
        if self.time:
            watch_reds(self._guard, self._halted)
        if deciding:
            self._decide()
        else:
            for fallback in self._fallbacks.values():
                fallback.tick(self.time)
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
        junction, phases = decision.facts or self._facts_of(number)
        reasons = self._scorer.reasons(decision.seen) if decision.seen else {}
        return {
            "time": decision.time,
            "fault": fault,
            "chosen": decision.chosen,
            "junction": in_words(junction, JUNCTION_FACTS),
            "lanes": named_lanes(self.layout, signal, reasons.get("lanes", ())),
            "memory": reasons.get("memory", []),
            "phases": [
                {
                    "lights": green.lights,
                    "legal": legal,
                    "score": float(self._scores[first + phase]) if decision.seen else None,
                    "workings": reasons["workings"][phase] if decision.seen else {},
                    "facts": in_words(phases[phase], PHASE_FACTS),
                }
                for phase, (green, legal) in enumerate(zip(signal.greens, decision.legal))
            ],
        }

    def _facts_of(self, number: int) -> tuple[Any, Any]:
        state, senses = self._guard.signals[number], self._senses
        phases = senses.phase_facts[state.first_phase : state.end_phase]
        return senses.junction_facts[number], phases

    def _decide(self) -> None:
        guard = self._guard
        readings = self._readings()
        observe(guard, self._senses, readings, self.time)
        deciding = [(n, state) for n, state in enumerate(guard.signals) if state.deciding]
        for number in self._controlled:
            self._score_or_fall_back(number, readings)
        choose_phases(guard, self._scores)
        for fallback in self._fallbacks.values():
            fallback.tick(self.time)
        for number, state in deciding:
            self._decisions[number] = Decision(
                time=self.time,
                chosen=state.current - state.first_phase,
                legal=[phase.legal for phase in guard.phases[state.first_phase : state.end_phase]],
                facts=deepcopy(self._facts_of(number))
                if "neighbour" in self._scorer.reads
                else None,
                seen=None if number in self._fallbacks else self._seen[number],
            )

    def _score_or_fall_back(self, number: int, readings: list[Reading]) -> None:
        """Have a signal's phases scored, or put it on its own plan. Either way, name its faults."""
        signal, state = self.layout.signals[number], self._guard.signals[number]
        if not (reason := self._blindness(number)):
            if state.deciding:
                self._policy_errors[number] = self._ask_policy(number, readings)
            reason = self._policy_errors.get(number)
        if reason is None:
            self._fallbacks.pop(number, None)
            if self._holds_green(number) and self._guard.phases[state.current].legal:
                for phase in range(state.first_phase, state.end_phase):
                    self._guard.phases[phase].legal = phase == state.current
        else:
            state.deciding = False
            if number not in self._fallbacks:
                self._fallbacks[number] = Fallback(self._guard, state, signal.cycle)
        faults = ([reason] if reason else []) + self._failed_detectors(number)
        if faults:
            self.faults[signal.id] = "; ".join(faults)
        else:
            self.faults.pop(signal.id, None)

    def _ask_policy(self, number: int, readings: list[Reading]) -> str | None:
        """Score a signal's phases, or return what went wrong."""
        state, scorer = self._guard.signals[number], self._scorer
        tables = self._tables
        tables.describe(self._guard, self._senses, readings, self.time, number)
        (junction,) = scorer.junctions(tables.column, tables.counts)
        try:
            scores = scorer.scores(junction, self._memories[number])
            self._scores[state.first_phase : state.end_phase] = scores
            self._seen[number] = scorer.deciding
        except Exception as error:  # noqa: BLE001 - no error in a policy may stop the lights
            return f"the policy failed: {error!r}"
        return None


def in_words(record: object, declared: dict[str, Fact]) -> dict[str, float | str | bool]:
    """Return a record of facts as a policy sees it. It may be a compiled one's row."""
    values = {name: float(getattr(record, name)) for name in declared}
    return {n: f.labels[int(values[n])] if f.labels else values[n] for n, f in declared.items()}
