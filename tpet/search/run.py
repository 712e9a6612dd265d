"""Read a stored evolution."""

import difflib
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tpet.archive.records import Candidate, Description, Exchange, Generation, Verdict
from tpet.archive.run import StoredRun
from tpet.archive.scenarios import reopen_scenario
from tpet.archive.store import Store
from tpet.episode.settings import EpisodeSettings
from tpet.errors import InputError
from tpet.search.accounts import ModelAccount, accounts_of, total_cost
from tpet.search.plan import VERDICT, Plan

if TYPE_CHECKING:
    from tpet.episode.close_up import CloseUp
    from tpet.episode.controllers import PolicyController
    from tpet.episode.evaluator import Evaluator

REPORT = "report.html"  # in the run's folder


class Run(StoredRun):
    """An evolution's folder, which also works wherever the folder's path does."""

    kind = "evolution"
    made_by = "tpet evolve"

    @cached_property
    def plan(self) -> Plan:
        """Its settings, rules, scenarios and proposer."""
        return self._read_plan(Plan)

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

    def close_ups(self, scenario: int) -> "dict[str, CloseUp]":
        """Return what the verdict kept for the report, by the names of its rows."""
        from tpet.episode.close_up import CloseUp

        key = self.plan.close_ups_key(scenario)
        return self._read(lambda store: store.note(key, dict[str, CloseUp])) or {}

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

    def ancestors(self, candidate: Candidate) -> list[Candidate]:
        """Return the line of first parents, from a seed down to the candidate."""
        return candidate.line_of_descent(self.candidate)

    def author(self, candidate: Candidate) -> str | None:
        """Return the model or other proposer that wrote it, or the policy that it was tuned from.

        It is None for a starting policy, tuned or not.
        """
        written = [each for each in self.ancestors(candidate) if each.exchanges]
        return written[-1].model or self.plan.proposer if written else None

    def models(self) -> list[ModelAccount]:
        """Return each model's requests, tokens, cost and gain."""
        if not self.plan.models:
            return []
        return accounts_of(self.plan, self.exchanges(), self.candidates())

    def elapsed_seconds(self) -> float | None:
        """Return the time of all its sittings, if that was recorded."""
        return self._read(Store.elapsed_seconds)

    def diff(self, candidate: Candidate) -> str:
        """Return how a candidate differs from its first parent."""
        if not candidate.parents:
            return ""
        parent = self.candidate(candidate.parents[0])
        old, new = parent.source.splitlines(), candidate.source.splitlines()
        names = f"candidate {parent.id}", f"candidate {candidate.id}"
        return "\n".join(difflib.unified_diff(old, new, *names, lineterm=""))

    def summary(self) -> dict[str, Any]:
        """Return its settings, its spending, its generations and its verdict."""
        models, verdict = self.models(), self.verdict
        has_winner = verdict is not None and verdict.winner is not None
        return {
            "command": self.plan.command,
            "scenarios": [each.name for each in self.plan.scenarios],
            "protocol": self.plan.rules.describe(),
            "backends": self.plan.backends,
            "proposer": self.plan.proposer,
            "settings": self.plan.settings,
            **self.usage(),
            "cost": total_cost(models),
            "elapsed_seconds": self.elapsed_seconds(),
            "models": models,
            "winner_author": self.author(self.winner) if has_winner else None,
            "generations": self.generations(),
            "descriptions": self.descriptions(),
            "verdict": verdict,
        }

    def controller(self, candidate: Candidate | None = None) -> "PolicyController":
        """Return the winner, or another candidate, ready to run."""
        from tpet.episode.controllers import PolicyController
        from tpet.policy.check import check_policy

        return PolicyController(
            self.folder.resolve().name,
            check_policy((candidate or self.winner).source),
            made_under=EpisodeSettings(rules=self.plan.rules, backend=self.plan.backends[0]),
        )

    def evaluator(self, scenario: int | None = None) -> "Evaluator":
        """Load the run's scenarios and then its tests, or only one of them, by its place."""
        from tpet.episode.evaluator import Evaluator

        some = slice(None) if scenario is None else slice(scenario, scenario + 1)
        kept = [*self.plan.scenarios, *self.plan.tests][some]
        loaded = [reopen_scenario(self.folder, each) for each in kept]
        return Evaluator(loaded, self.plan.rules, self.plan.backends[some])
