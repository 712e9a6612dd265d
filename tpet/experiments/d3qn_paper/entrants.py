"""How each of the paper's controllers is trained and tested. Seed N of each meets one traffic."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from tpet.archive.folder import is_run
from tpet.archive.session import Session, Terms
from tpet.episode.controllers import Controller, PolicyController
from tpet.episode.evaluator import Evaluator, Traffic, play_audited
from tpet.episode.samples import Purpose, sample_numbers
from tpet.experiments.d3qn_paper.fixed_plan import FIRST_GREEN, FixedPlan, fit_fixed_plan
from tpet.experiments.d3qn_paper.results import Waiting
from tpet.experiments.grid import Cell, Measurement, Work, method_of
from tpet.llm.budget import Budget
from tpet.llm.settings import Limits, ModelSettings
from tpet.llm.templates import Prompts
from tpet.pool.jobs import Pool
from tpet.rl.agent import Agent
from tpet.rl.asking import Asker
from tpet.rl.environment import SignalEnv
from tpet.rl.methods import Recipe
from tpet.rl.review import ModelReviewer
from tpet.rl.run import Training
from tpet.rl.settings import Learning, TrainSettings
from tpet.rl.traffic import JUNCTION, generated_draws, with_arrival_rate
from tpet.rl.training import create_training, finish_training
from tpet.scenario.generator import generated_specs
from tpet.scenario.settings import Conditions, Rules
from tpet.settings import with_values

TUNING_DRAWS = 4


class RoadState(NamedTuple):
    weather: str
    rate: float  # vehicles an hour

    def __str__(self) -> str:
        return f"{self.weather}-{self.rate:g}"


@dataclass(frozen=True, kw_only=True)
class Size:
    episodes: int = 200
    episode_seconds: int = 1800
    test_seconds: int = 3600
    test_backend: str = "sumo"
    seeds: int = 3
    arrival_rates: tuple[float, ...] = (900, 1200, 1500)
    intervals: tuple[int, ...] = (1, 10, 50, 100)
    starts: tuple[int, ...] = (30, 50, 70, 100)
    usual_start: int = 70


@dataclass(frozen=True)
class Regime:
    """How a folder's agents train. It keeps this, so that no table mixes two kinds of them."""

    episode_seconds: int
    recipe: Recipe


@cache
def _evaluator(
    road: RoadState, seconds: int, purpose: Purpose, *, backend: str = "builtin", seed: int = 0
) -> Evaluator:
    """No two purposes share a seed of the arrivals, so a test never sees a training's."""
    seeds = sample_numbers(purpose, TUNING_DRAWS if purpose == "tuning" else 1, "arrivals", seed)
    conditions = Conditions(weather=road.weather, duration=seconds)
    spec = with_arrival_rate(generated_specs()[JUNCTION], road.rate)
    draws = generated_draws(JUNCTION, spec, seeds, conditions=conditions, backend=backend)
    return Evaluator(draws, Rules(), backend)


@cache
def _fixed_plan(road: RoadState, seconds: int) -> FixedPlan:
    return fit_fixed_plan(_evaluator(road, seconds, "tuning"))


@dataclass(frozen=True, kw_only=True)
class Entrants:
    """`agent`, `fixed_plan` and `policy` each return a cell for every seed."""

    agents: Path
    size: Size
    regime: Regime
    llm: ModelSettings

    def agent(self, road: RoadState, **chosen: Any) -> list[Cell]:
        name = "-".join(map(str, chosen.values()))
        learning = Learning(episodes=self.size.episodes, **chosen)
        requests = 0
        if learning.traits.is_reviewed:
            requests = math.ceil(self.size.test_seconds / Rules().decision_interval)
        elif learning.is_steered and learning.schedule == "periodic":
            requests = learning.episodes // learning.every
        elif learning.is_steered:
            requests = 2 * max(0, learning.episodes - learning.start_episode + 1)
        measure = partial(self._train_and_test, name, learning)
        return self._cells(road, name, measure, episodes=learning.episodes, requests=requests)

    def fixed_plan(self, road: RoadState) -> list[Cell]:
        return self._cells(road, "fixed-tsc", self._fit_and_test)

    def policy(self, road: RoadState, policy: PolicyController) -> list[Cell]:
        cells = self._cells(road, policy.name, partial(self._test, policy))
        return [replace(cell, method=method_of(policy)) for cell in cells]

    def _cells(
        self,
        road: RoadState,
        method: str,
        measure: Callable[[RoadState, int, Session | None], Measurement],
        *,
        episodes: int = 0,
        requests: int = 0,
    ) -> list[Cell]:
        def work(pool: Any) -> Work:
            learning, testing = _paces(self, pool)
            return Work(episodes + 1, seconds=episodes * learning + testing, requests=requests)

        return [
            Cell(
                method=method,
                scenario=f"{self.size.test_backend}/{road}",
                seed=seed,
                title=f"{method} in {road.weather} weather at {road.rate:g} an hour, seed {seed}",
                runs_alone=bool(requests and self.llm.model),
                measure=partial(measure, road, seed),
                work=work,
            )
            for seed in range(self.size.seeds)
        ]

    def _train_and_test(
        self, name: str, learning: Learning, road: RoadState, seed: int, session: Session | None
    ) -> Measurement:
        folder = self.agents / f"{road}-{name}-seed{seed}"
        llm = self.llm if learning.is_steered else ModelSettings()
        if not is_run(folder):
            settings = TrainSettings(out=folder, learning=replace(learning, seed=seed), llm=llm)
            traffic = {"weather": road.weather, "arrival_rate": road.rate}
            settings = with_values(settings, traffic | {"duration": self.regime.episode_seconds})
            create_training(JUNCTION, settings, self.regime.recipe)
        terms = Terms(access=llm, limits=session.budget if session else Budget(Limits()))
        run = finish_training(Training.open(folder), terms)
        agent = run.controller()
        assert isinstance(agent, Agent)
        reviewer = None
        if agent.reviewer and session and session.model:
            reviewer = ModelReviewer(Asker(session, Prompts()))
            agent = replace(agent, reviewer=reviewer)
        measured = self._test(agent, road, seed)
        invalid = reviewer.invalid_replies if reviewer else run.summary()["invalid_replies"]
        note = f"{invalid} invalid replies with seed {seed}" if invalid else ""
        return replace(measured, note=note)

    def _fit_and_test(self, road: RoadState, seed: int, _: object) -> Measurement:
        plan = _fixed_plan(road, self.size.test_seconds)
        note = f"greens of {', '.join(map(str, plan.greens))} s"
        return replace(self._test(plan, road, seed), note=note)

    def _test(
        self, controller: Controller, road: RoadState, seed: int, _: object = None
    ) -> Measurement:
        evaluator = _evaluator(
            road, self.size.test_seconds, "reporting", backend=self.size.test_backend, seed=seed
        )
        waiting = Waiting()
        metrics = play_audited(evaluator, controller, Traffic(), observers=[waiting])
        return Measurement(metrics, waiting=waiting.per_vehicle)

    def time_episodes(self, _: None) -> tuple[float, float]:
        """A job: the seconds that one episode of learning takes, and one test."""
        from tpet.rl.learner import Learner

        road = RoadState("sunny", 1200)
        evaluator = _evaluator(road, self.regime.episode_seconds, "training")
        with closing(SignalEnv(evaluator)) as env:
            learner = Learner(env, Learning(), self.regime.recipe)
            learner.learn_episode(0.5)  # which also loads the compiled code
            began = time.perf_counter()
            learner.learn_episode(0.5)
        learnt = time.perf_counter()
        self._test(FixedPlan((FIRST_GREEN,) * env.junction.shape.phases), road, 0)
        return learnt - began, time.perf_counter() - learnt


@cache
def _paces(entrants: Entrants, pool: Pool[None]) -> tuple[float, float]:
    return pool.submit(entrants.time_episodes).result()
