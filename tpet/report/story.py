"""A run's records, and what the report says about them. Every list here has a longest length."""

import difflib
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from tpet.archive.records import Candidate, Description
from tpet.caf.critique import Critique
from tpet.llm.cut_prompts import seems_cut
from tpet.llm.replies import extract_idea
from tpet.report.spending import models_table
from tpet.report.tables import Table
from tpet.search.accounts import accounts_of
from tpet.search.finals import trade_off_costs
from tpet.search.gains import with_todays_answers
from tpet.search.prompt_loop import fitness_of
from tpet.search.run import Run
from tpet.search.selection import trade_off_front

MAX_STEPS = 40
MAX_DESCRIPTIONS = 40
MAX_ROWS = 10
MAX_NOTE = 600

Item = TypeVar("Item")


class Step(NamedTuple):
    """One of the leader's ancestors."""

    candidate: Candidate
    diff: str


class TradeOffPoint(NamedTuple):
    candidate: Candidate
    shares: list[float]  # of the costs that are traded
    is_on_front: bool


class Wording(NamedTuple):
    description: Description
    words: list[tuple[str, bool]]  # stretches of its text, and whether its first parent lacks them
    fitness: float | None  # of the best code written under it


def thinned(items: Sequence[Item], most: int) -> list[Item]:
    """Return at most that many items, evenly spread, with the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[number * (len(items) - 1) // (most - 1)] for number in range(most)]


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _new_words(before: str, after: str) -> list[tuple[str, bool]]:
    old, new = before.split(), after.split()
    spans = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [(" ".join(new[a:b]), kind != "equal") for kind, _, _, a, b in spans if a < b]


class Story:
    def __init__(self, run: Run) -> None:
        self.plan = run.plan
        self.costs = trade_off_costs(self.plan.settings.objective)
        # In this order, each record names only those read after it, even while the run goes on.
        self.verdict = with_todays_answers(recorded) if (recorded := run.verdict) else None
        self.generations = run.generations()
        self.candidates = run.candidates()  # by id
        self.descriptions = run.descriptions()
        self.exchanges = {each.key: each for each in run.exchanges()}
        best_so_far = self.generations[-1].survivors[0] if self.generations else None
        leader = self.verdict.winner if self.verdict else best_so_far
        self.leader = None if leader is None else self.candidates[leader]
        self.best_seed = self.candidates[self.generations[0].survivors[0]] if self.leader else None
        self.lineage = run.ancestors(self.leader) if self.leader else []
        self.steps = [Step(each, run.diff(each)) for each in self.lineage[-MAX_STEPS:]]
        self.descents = (
            {each.candidate: each for each in self.verdict.descents} if self.verdict else {}
        )
        self.has_common_samples = bool(self.verdict and self.verdict.standings)

    def warnings(self) -> list[str]:
        left_out = [c for c in self.candidates if c.status == "failed" and not c.is_evolved]
        found = [f"{each.name} is left out: {each.reason}" for each in left_out]
        asked = self.exchanges.values() if self.plan.model else ()
        if cut := sum(seems_cut(each.prompt, each.reply.prompt_tokens) for each in asked):
            found.append(
                f"The model's server may have cut {cut:,} prompt(s): it counted too few tokens."
            )
        return [*found, *(self.verdict.notes if self.verdict else ())]

    @cached_property
    def points(self) -> list[TradeOffPoint]:
        """Those of the trade-off. Without common samples, only the front and the leader."""
        if self.verdict and self.has_common_samples:
            shares = {each.candidate: each.shares for each in self.verdict.standings}
            front = self.verdict.front
        else:
            front = tuple(trade_off_front(self.candidates, self.costs))
            numbers = [*thinned(front, MAX_ROWS), *([self.leader.id] if self.leader else [])]
            shares = {n: self.candidates[n].shares for n in numbers if self.candidates[n].shares}
        found = [
            TradeOffPoint(self.candidates[n], [each[c] for c in self.costs], n in front)
            for n, each in shares.items()
        ]
        return sorted(found, key=lambda point: point.shares)

    def best_critiques(self) -> dict[str, dict[int, Critique]]:
        """Return the best survivors' critiques by scenario and generation: the costed, if any."""
        best = {g.number: self.candidates[g.survivors[0]].critique for g in self.generations}
        found = {number: critique for number, critique in best.items() if critique}
        grouped: dict[str, dict[int, Critique]] = defaultdict(dict)
        for number, critique in ({n: c for n, c in found.items() if c.costed} or found).items():
            grouped[critique.scenario][number] = critique
        return grouped

    def remark(self, candidate: Candidate) -> str:
        """Return what the proposer said of it. The first release kept that only in the reply."""
        exchange = self.exchanges.get(candidate.exchanges[0]) if candidate.exchanges else None
        return candidate.idea or (extract_idea(exchange.reply) if exchange else "")

    def wordings(self) -> list[Wording]:
        texts = {each.id: each.text for each in self.descriptions}
        return [
            Wording(
                each,
                _new_words(texts[each.parents[0] if each.parents else each.id], each.text),
                best if math.isfinite(best := fitness_of(each, self.generations)) else None,
            )
            for each in thinned(self.descriptions, MAX_DESCRIPTIONS)
        ]

    def front_table(self) -> Table:
        rows = [
            [
                f"{each.id} ({each.name})" if each.name else str(each.id),
                *(f"{share:.3f}" for share in shares),
                "yes" if is_on_front else "",
            ]
            for each, shares, is_on_front in self.points
        ]
        return Table("The points", ["candidate", *self.costs, "on the front"], rows)

    def requests_table(self) -> Table:
        kinds = defaultdict(list)
        for exchange in self.exchanges.values():
            kinds[exchange.kind.replace("_", " ")].append(exchange.reply)
        everything = [each.reply for each in self.exchanges.values()]
        rows = [
            [
                kind,
                f"{len(replies):,}",
                f"{sum(each.prompt_tokens for each in replies):,}",
                f"{sum(each.completion_tokens for each in replies):,}",
                f"{sum(each.finish != 'stop' for each in replies):,}",
            ]
            for kind, replies in (*sorted(kinds.items()), ("all", everything))
        ]
        header = "kind", "requests", "tokens in", "tokens out", "cut short"
        return Table("Requests and tokens", header, rows)

    def models_table(self) -> Table:
        return models_table(accounts_of(self.plan, list(self.exchanges.values()), self.candidates))

    def failures_table(self) -> Table:
        broken = [each for each in self.candidates if each.status in ("invalid", "failed")]
        counts = Counter(c.reason for c in broken)
        examples = {c.reason: c.id for c in broken}
        rows = [
            [shortened(reason, MAX_NOTE), f"{count:,}", str(examples[reason])]
            for reason, count in counts.most_common(MAX_ROWS)
        ]
        notes = [f"{len(broken):,} of {len(self.candidates):,} candidates were invalid or failed."]
        return Table("Commonest failures", ["reason", "times", "such as"], rows, notes)
