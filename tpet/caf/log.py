"""The log of an episode's facts and actions, and the matching of patterns against it."""

import math
from collections.abc import Container, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tpet.caf.noting import keep_best, note_currents, note_facts
from tpet.caf.patterns import Pattern
from tpet.caf.rules import IS_CHOSEN
from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS
from tpet.episode.episode import Episode, Observer
from tpet.sim.chain import NOW, Call, make_call
from tpet.sim.compiled_control import Control

MAX_CELLS = 2_000_000  # decisions times phases, which keeps a worker under 1 GB

Decision = tuple[int, int]  # a row of the log, and the other phase


class Decisions(NamedTuple):
    """Some decisions, each as its row in the log and another phase that was open to it."""

    rows: Any
    others: Any

    def listed(self) -> list[Decision]:
        return list(zip(self.rows.tolist(), self.others.tolist()))

    def take(self, places: Any) -> "Decisions":
        return Decisions(self.rows[places], self.others[places])

    def without(self, unwanted: Container[Decision]) -> "Decisions":
        return self.take(np.array([each not in unwanted for each in self.listed()], np.bool_))

    def spread_out(self, count: int) -> "Decisions":
        """Return at most that many, one from each equal stretch, so that no rhythm biases them."""
        total = len(self.rows)
        if total <= count:
            return self
        edges = np.arange(count + 1) * total // count
        return self.take(np.random.default_rng(total).integers(edges[:-1], edges[1:]))


class Log(Observer):
    """Keeps only the facts that the patterns read, for its first `seconds`."""

    def __init__(self, control: Control, duration: int, reads: Iterable[tuple[str, str]]) -> None:
        self.interval, self.layout = control.layout.interval, control.layout
        self.signals = control.phase_signals
        self._controlled = np.flatnonzero(control.phase_counts)
        self._starts = np.searchsorted(self.signals, self._controlled)
        self._groups = np.searchsorted(self._controlled, self.signals)
        self.first_phases = self._starts[self._groups]
        reads = set(reads)
        self.phase_names = [n for n in PHASE_FACTS if {("chosen", n), ("other", n)} & reads]
        self._junction_names = [n for n in JUNCTION_FACTS if ("junction", n) in reads]
        self.reads = {"phase": self.phase_names, "junction": self._junction_names}
        self._columns = [
            np.array(list(map(list(facts).index, names)), np.uint32)
            for facts, names in zip((PHASE_FACTS, JUNCTION_FACTS), self.reads.values())
        ]
        phases = len(self.signals)
        rows = min(math.ceil(duration / self.interval), math.ceil(MAX_CELLS / phases))
        self.seconds = min(duration, rows * self.interval)
        self._phases = np.empty((len(self.phase_names), rows, phases), np.float32)
        self._junctions = np.zeros((len(self._junction_names), rows, len(self.layout.signals)))
        self._currents = np.zeros((rows, len(self.layout.signals)), np.int32)
        self._before = self._currents.copy()
        self.legal = np.zeros((rows, phases), np.bool_)
        self._scores = np.zeros((rows, phases), np.float32)

    def next_needed(self, now: int) -> float:
        return math.inf

    def calls(self, episode: Episode, scores: Any) -> tuple[list[Call], list[Call]]:
        control, scores = episode.control, np.ascontiguousarray(scores, np.float64)
        assert scores.shape == self.legal.shape[1:]  # compiled code checks no bounds
        facts = control.phase_facts, control.junction_facts, *self._columns
        kept = self._phases, self._junctions, self.legal, self._scores
        noting = note_facts, control.guard.phases, scores, *facts, *kept, self.interval, NOW
        before, after = self._noting(control, self._before), self._noting(control, self._currents)
        return [before], [after, noting]

    def _noting(self, control: Control, currents: Any) -> Call:
        assert control.current.shape == currents.shape[1:]
        return note_currents, control.guard.signals, currents, self.interval, NOW

    def deciding(self, episode: Episode, scores: Any) -> None:
        make_call(self._noting(episode.control, self._before), episode.simulator.time)

    def decided(self, episode: Episode, scores: Any) -> None:
        for call in self.calls(episode, scores)[1]:
            make_call(call, episode.simulator.time)

    @cached_property
    def _chosen(self) -> Any:
        """For each row and controlled signal of a finished log, the cell of the phase it kept."""
        rows, phases = self.legal.shape
        return self._currents.take(self._controlled, 1) + np.arange(rows)[:, None] * phases

    @cached_property
    def _is_chosen(self) -> Any:
        table = np.zeros_like(self.legal)
        table.ravel()[self._chosen] = True
        return table

    @cached_property
    def _passed_over(self) -> Any:
        return self.legal & ~self._is_chosen

    def _decisions_at(self, cells: Any) -> Decisions:
        rows = cells // len(self.signals)
        return Decisions(rows, cells - rows * len(self.signals))

    def decisions(self) -> int:
        return int(np.count_nonzero(self.legal & self._is_chosen))

    def table(self, role: str, fact: str, cells: Any = None) -> Any:
        if role == "junction":
            table = self._junctions[self._junction_names.index(fact)]
            if cells is None:
                return table[:, self.signals]
            rows, others = self._decisions_at(cells)
            return table[rows, self.signals[others]]
        is_logged = fact != IS_CHOSEN.name
        table = self._phases[self.phase_names.index(fact)] if is_logged else self._is_chosen
        if role == "other":
            return table if cells is None else table.take(cells)
        if cells is None:
            return table.take(self._chosen).take(self._groups, axis=1)
        return table.take(self._chosen_in(self._decisions_at(cells)))

    def _chosen_in(self, decisions: Decisions) -> Any:
        rows, others = decisions
        return self._chosen.take(rows * len(self._starts) + self._groups[others])

    def _best(self, cells: Any, merits: Any) -> Decisions:
        """Return each decision that has any of some cells, with the one of most merit."""
        found = self._decisions_at(cells)
        return found.take(slice(keep_best(*found, np.array(merits, np.float64), self.signals)))

    def match(self, pattern: Pattern) -> Decisions:
        """A decision that left no other choice was forced, so it is never the policy's fault."""
        cells = pattern.when.cells(self, self._passed_over)
        return self._best(cells, pattern.instead.at(self, cells))

    def onsets(self, decisions: Decisions, seconds: int) -> Decisions:
        """Keep the first of each unbroken run of one choice, and then one in every `seconds`."""
        chosen = self._currents[decisions.rows, self.signals[decisions.others]]
        order = np.lexsort((decisions.rows, chosen))
        begins = (np.diff(chosen[order], prepend=-1) != 0) | (
            np.diff(decisions.rows[order], prepend=-2) != 1
        )
        places = np.arange(len(order))
        into_run = places - np.maximum.accumulate(places * begins)
        return decisions.take(np.sort(order[into_run % (seconds // self.interval) == 0]))

    def disputed(self, scores: Any) -> Decisions:
        """Return the decisions that these scores would have given to another phase."""
        best = self._best(np.flatnonzero(self.legal), scores[self.legal])
        return best.take(~self._is_chosen[best])

    def changes(self) -> tuple[int, Any]:
        """Return how many changes of phase there were, and the new phase of each forced one."""
        phases = np.arange(len(self.signals))
        was_green, is_green = (
            each[:, self.signals] == phases for each in (self._before, self._currents)
        )
        could_hold = np.logical_or.reduceat(was_green & self.legal, self._starts, axis=1)
        decided, between_decisions = is_green & ~was_green, was_green[1:] & ~is_green[:-1]
        forced = np.vstack([decided & ~could_hold[:, self._groups], between_decisions])
        return int(decided.sum() + between_decisions.sum()), np.nonzero(forced)[1]

    def leads(self, decisions: Decisions) -> Any:
        """Return by how much the chosen phase outscored the other."""
        return self._scores.take(self._chosen_in(decisions)).astype(float) - self._scores[decisions]

    @cached_property
    def alternatives(self) -> Decisions:
        """Every legal phase that was passed over, unless it was red and had nobody."""
        useful = sum(self.table("other", name) for name in ("servable", "queue", "is_current")) > 0
        return self._decisions_at(np.flatnonzero(useful & self._passed_over))

    def facts_at(self, row: int, phase: int) -> dict[str, float]:
        return dict(zip(self.phase_names, self._phases[:, row, phase].tolist()))

    def scores_for(self, row: int) -> Any:
        """Return scores that repeat a row's choices: 1 for each phase chosen, and otherwise 0."""
        return 1.0 * (self._currents[row, self.signals] == np.arange(len(self.signals)))

    def chosen_at(self, row: int, phase: int) -> int:
        return int(self._currents[row, self.signals[phase]])
