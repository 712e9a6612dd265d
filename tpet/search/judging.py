"""Screen and score one generation's candidates, all on the same samples of the demand."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from tpet.archive.records import Candidate, Scores, Status
from tpet.caf.analysis import play_and_criticise
from tpet.caf.critique import Critique
from tpet.episode.controllers import PolicyController
from tpet.episode.metrics import Metrics
from tpet.errors import PolicyError
from tpet.policy.check import Policy, check_policy
from tpet.policy.constants import size_of
from tpet.policy.own_facts import linked
from tpet.search.behaviour import probe
from tpet.search.context import Context, failed, results
from tpet.search.kinds import same_kind
from tpet.search.objective import cost_shares, fitness, mean_metrics, weighted

FAR_BEHIND = 1.1  # times the worst survivor's fitness on the first sample
UNTUNED_BEHIND = 1.3  # for a new kind of program, whose constants are all guesses
unjudged = partial(Candidate, id=0, status="invalid")  # it is numbered once it has been judged


class Judged(NamedTuple):
    candidate: Candidate
    episodes: int


class Known(NamedTuple):
    id: int
    size: int


def failure_key(generation: int, source: str) -> str:
    return f"failure/{generation}/{hashlib.sha256(source.encode()).hexdigest()}"


class Judge:
    """`known` holds, for each behaviour of earlier generations, its shortest candidate."""

    def __init__(
        self,
        context: Context,
        generation: int,
        reference: Policy,
        survivors: Sequence[Candidate],
        known: Mapping[str, Known],
    ) -> None:
        self._context, self._generation, self._reference = context, generation, reference
        self._survivors, self._known = survivors, known
        self._objective = context.plan.settings.objective
        self.traffic = context.traffic("training", context.plan.training_samples, generation)
        # Each generation leads with another scenario, which screens and is criticised.
        turn = generation % len(context.plan.scenarios)
        self.traffic = self.traffic[turn:] + self.traffic[:turn]
        self._references = context.start_episodes(reference, self.traffic)
        self._rivals = [context.start_episodes(each.source, self.traffic) for each in survivors]
        self.standing_episodes = (1 + len(survivors)) * len(self.traffic)

    @cached_property
    def references(self) -> list[Metrics]:
        return results(self._references)

    @cached_property
    def survivors(self) -> list[Candidate]:
        """The survivors as they score on this generation's samples, less any that fail on them."""
        return [
            self._scored(survivor, results(episodes))
            for survivor, episodes in zip(self._survivors, self._rivals)
            if not failed(episodes)
        ]

    @cached_property
    def _worst_first(self) -> float:
        firsts = [results(episodes[:1]) for episodes in self._rivals if not failed(episodes)]
        scores = [fitness(self._objective, first, self.references) for first in firsts]
        return max(scores, default=float("inf"))

    def is_new_kind(self, candidate: Candidate) -> bool:
        return not any(same_kind(candidate.source, each.source) for each in self._survivors)

    def scores(self, episodes: Sequence[Metrics]) -> Scores:
        """Return the fitness of each episode, which were played on `traffic` in its order."""
        return {
            f"{traffic.scenario}/{traffic.sample}": fitness(self._objective, [own], [reference])
            for traffic, own, reference in zip(self.traffic, episodes, self.references)
        }

    def labelled(self, critique: Critique) -> Critique:
        """Name its scenario by its label in the run, since two scenarios can share a name."""
        return replace(critique, scenario=self._context.plan.labels[self.traffic[0].scenario])

    def _scored(self, candidate: Candidate, episodes: list[Metrics]) -> Candidate:
        shares = cost_shares(episodes, self.references)
        return replace(
            candidate,
            status="scored" if len(episodes) == len(self.traffic) else "behind",
            fitness=weighted(self._objective, shares),
            metrics=mean_metrics(episodes),
            shares=shares,
            scores=self.scores(episodes),
        )

    def judge(self, candidate: Candidate) -> Judged:
        def refused(status: Status, reason: str) -> Judged:
            return Judged(replace(candidate, status=status, reason=reason), 0)

        plan = self._context.plan
        try:
            candidate = replace(candidate, source=linked(candidate.source, plan.facts))
            policy = check_policy(candidate.source, not plan.settings.ssa)
        except PolicyError as error:
            return refused("invalid", str(error))
        store, key = self._context.store, failure_key(self._generation, candidate.source)
        # A time-out may not repeat, so a resumed run takes the archive's word for a failure.
        if reason := store.note(key, str):
            return refused("failed", reason)
        try:
            return self._run(replace(candidate, size=size_of(policy.source)), policy)
        except PolicyError as error:
            store.put_note(key, str(error))
            return refused("failed", str(error))

    def _run(self, candidate: Candidate, policy: Policy) -> Judged:
        context, plan = self._context, self._context.plan
        choices, spread, obstacle = context.pool.submit(
            probe, policy, self._reference, len(plan.scenarios)
        ).result()
        candidate = replace(candidate, behaviour=choices, score_spread=spread, obstacle=obstacle)
        twin = self._known.get(choices)
        if twin and twin.size <= candidate.size:
            return Judged(as_duplicate(candidate, twin.id), 0)
        if plan.settings.caf:
            job = context.pool.submit(
                play_and_criticise, PolicyController("", policy), self.traffic[0], plan.patterns
            )
            first, critique = job.result()
            candidate = replace(candidate, critique=self.labelled(critique))
        else:
            (first,) = results(context.start_episodes(policy, self.traffic[:1]))
        episodes = [first]
        allowed = UNTUNED_BEHIND if self.is_new_kind(candidate) else FAR_BEHIND
        if fitness(self._objective, episodes, self.references) <= allowed * self._worst_first:
            episodes += results(context.start_episodes(policy, self.traffic[1:]))
        scored = self._scored(candidate, episodes)
        if scored.status == "behind":
            scored = replace(scored, reason="It was far behind the survivors on the first sample.")
        return Judged(scored, len(episodes))


def as_duplicate(candidate: Candidate, twin: int) -> Candidate:
    reason = f"It chooses as candidate {twin} does in every recorded state."
    return replace(candidate, status="duplicate", reason=reason)
