"""What every part of the search works with."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from tpet.archive.records import Candidate, Generation
from tpet.archive.session import Session
from tpet.archive.store import Store
from tpet.caf.counterfactual import horizon
from tpet.episode.controllers import PolicyController
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.metrics import Metrics
from tpet.episode.samples import Purpose, sample_numbers
from tpet.errors import PolicyError
from tpet.llm.prices import money
from tpet.llm.replies import Reply
from tpet.policy.check import Policy, check_policy
from tpet.pool.jobs import Pool
from tpet.search.behaviour import FactScale
from tpet.search.briefing import Briefing
from tpet.search.lessons import Lessons
from tpet.search.plan import Plan
from tpet.search.proposer import Proposer, Request
from tpet.search.sharing import merits

REPLAY_SHARE = 0.04  # of a generation's episodes, for one critique
FEWEST_REPLAYS, MOST_REPLAYS = 36, 1200


class ReplayBudget(NamedTuple):
    decisions: int
    episodes: int  # what they cost, in whole episodes


class Progress(Protocol):
    """Hears how a run is going. `working` is called from several threads."""

    def began(self, plan: Plan, folder: str, generations_done: int) -> None: ...

    def working(self, activity: str, requests: int, tokens: int) -> None: ...

    def finished(self, generation: Generation, best: Candidate) -> None: ...


@dataclass(kw_only=True)
class Context:
    plan: Plan
    store: Store
    evaluator: Evaluator
    pool: Pool[Evaluator]
    proposer: Proposer
    session: Session
    briefing: Briefing
    spawn: Callable[..., Future[Any]]  # runs a function on a thread
    progress: Progress | None
    scales: dict[str, FactScale] = field(default_factory=dict)

    def say(self, activity: str) -> None:
        """Report progress. Every stage does, so this is also where the time limit takes effect."""
        budget = self.session.budget
        budget.check_time()
        if self.progress:
            if self.plan.prices and len(self.plan.prices) == len(self.plan.models):
                activity += f", cost {money(budget.cost)}"
            self.progress.working(activity, budget.requests, budget.tokens)

    def traffic(self, purpose: Purpose, samples: int, *parts: object) -> list[Traffic]:
        """Return that many samples of every training scenario."""
        numbers = sample_numbers(purpose, samples, self.plan.settings.seed, *parts)
        scenarios = range(len(self.plan.scenarios))
        return [Traffic(scenario, number) for number in numbers for scenario in scenarios]

    def replays(self, traffic: Traffic) -> ReplayBudget:
        """Return how many decisions of an episode may be tried otherwise, for one study of it."""
        plan, evaluator = self.plan, self.evaluator
        wanted = plan.settings.caf and plan.settings.counterfactual
        if not (wanted and evaluator.traits(traffic.scenario).can_fork):
            return ReplayBudget(0, 0)
        seconds = horizon(plan.rules.decision_interval)
        each = min(1, seconds / evaluator.scenarios[traffic.scenario].duration)
        affordable = int(REPLAY_SHARE * plan.episodes_per_generation / each)
        count = min(MOST_REPLAYS, max(FEWEST_REPLAYS, affordable))
        return ReplayBudget(count, round(count * each))

    def start_episodes(
        self, policy: Policy | str, traffic: Sequence[Traffic]
    ) -> list[Future[Metrics]]:
        checked = check_policy(policy) if isinstance(policy, str) else policy
        return [self.pool.submit(play, PolicyController("", checked), each) for each in traffic]

    def merits(self) -> dict[str, float]:
        """Rate the models by the stored generations alone. Any other proposer is the model ""."""
        names = list(self.session.models) or [""]
        return merits(names, self.store.candidates() if len(names) > 1 else ())

    def ask(
        self,
        key: str,
        kind: str,
        parents: Sequence[Candidate] = (),
        descriptions: Sequence[str] = (),
        *,
        lessons: Lessons | None = None,
        model: str | None = None,
        **values: object,
    ) -> Reply:
        """Unless a model is named, the request goes to the one that has done best."""
        if model is None:
            merit = self.merits()
            model = max(merit, key=merit.__getitem__)
        lessons = lessons or Lessons()
        prompt = self.briefing.render(kind, parents, descriptions, self.scales, lessons, **values)
        seed = f"{self.plan.settings.seed}/{key}"
        request = Request(
            kind,
            prompt,
            seed,
            parents=tuple(parents),
            descriptions=tuple(descriptions),
            scales=self.scales,
            model=model,
        )

        def answer() -> Reply:
            reply = self.proposer.propose(request)
            return Reply(reply) if isinstance(reply, str) else reply

        return self.session.ask(key, kind, prompt, answer, model)


def results(futures: Sequence[Future[Any]]) -> list[Any]:
    return [future.result() for future in futures]


def failed(futures: Sequence[Future[Any]]) -> bool:
    """Whether the policy itself failed in any of these jobs."""
    return any(isinstance(future.exception(), PolicyError) for future in futures)
