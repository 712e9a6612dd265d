"""Read a stored run. This loads no simulator, and works while the run is being written."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from tpet.archive.folder import KIND, reading
from tpet.archive.records import Candidate, Description, Exchange, Generation, Verdict
from tpet.archive.store import Store
from tpet.errors import InputError
from tpet.search.plan import PLAN, VERDICT, Plan

Found = TypeVar("Found")


def run_kind(folder: Path) -> str | None:
    with reading(folder) as store:
        return store.note(KIND, str)


@dataclass(frozen=True)
class Run:
    """An evolution's folder. Everything that it returns is plain data."""

    folder: Path

    def __fspath__(self) -> str:
        return str(self.folder)

    def _read(self, question: Callable[[Store], Found]) -> Found:
        with reading(self.folder) as store:
            return question(store)

    @cached_property
    def plan(self) -> Plan:
        plan = self._read(lambda store: store.note(PLAN, Plan))
        assert plan is not None, "a run is created with its plan"
        return plan

    @property
    def verdict(self) -> Verdict | None:
        """The winner against the baselines, once the run has finished."""
        key = f"{VERDICT}/{self.plan.settings.generations}"
        return self._read(lambda store: store.note(key, Verdict))

    @property
    def winner(self) -> Candidate:
        verdict = self.verdict
        if verdict is None:
            raise InputError(f"{self.folder} has not finished. Resume it, or name a candidate.")
        if verdict.winner is None:
            raise InputError(f"{self.folder} has no winner: no valid policy was written in it.")
        return self.candidate(verdict.winner)

    def generations(self) -> list[Generation]:
        return self._read(Store.generations)

    def descriptions(self) -> list[Description]:
        return self._read(Store.descriptions)

    def candidates(self, generation: int | None = None) -> list[Candidate]:
        found = self._read(lambda store: store.candidates(generation))
        if generation is not None and not found:
            raise InputError(f"{self.folder} has no generation {generation}.")
        return found

    def candidate(self, number: int) -> Candidate:
        return self._read(lambda store: store.candidate(number))

    def exchanges(self, candidate: Candidate | None = None) -> list[Exchange]:
        """Return the prompts and replies behind one candidate, or all of the run's."""
        if candidate is None:
            return self._read(Store.exchanges)
        return self._read(
            lambda store: list(filter(None, map(store.exchange, candidate.exchanges)))
        )

    def usage(self) -> dict[str, int]:
        names = "requests", "prompt_tokens", "completion_tokens"
        return dict(zip(names, self._read(Store.usage)))

    def ancestors(self, candidate: Candidate) -> list[Candidate]:
        """Return the line of first parents, from a seed down to the candidate."""
        line = [candidate]
        while line[-1].parents and line[-1].parents[0] < line[-1].id:
            line.append(self.candidate(line[-1].parents[0]))
        return line[::-1]

    def diff(self, candidate: Candidate) -> str:
        """Return how a candidate differs from its first parent."""
        if not candidate.parents:
            return ""
        pair = self.candidate(candidate.parents[0]), candidate
        texts, names = [c.source.splitlines() for c in pair], [f"candidate {c.id}" for c in pair]
        return "\n".join(difflib.unified_diff(texts[0], texts[1], names[0], names[1], lineterm=""))


def open_run(folder: str | Path | Run) -> Run:
    if (kind := run_kind(Path(folder))) != "evolution":
        held = "a trained agent's run" if kind == "rl" else f"a run of {kind}"
        raise InputError(f"{folder} is {held}, not an evolution.")
    return Run(Path(folder))
