"""RESCO's controllers as a grid. Every one is tested on the same seeds of SUMO."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from tpet.episode.baselines import controller_named
from tpet.episode.controllers import Controller, PolicyController
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.samples import sample_numbers
from tpet.experiments.grid import Cell, Grid, Measurement, Reproduction, Say, Work, method_of
from tpet.experiments.resco.protocol import INTERVAL, SIGHT, under_resco
from tpet.experiments.resco.results import RescoRow, measured_row, published_rows
from tpet.experiments.runner import run_grid
from tpet.experiments.settings import RESCO_ROWS, RescoSettings
from tpet.policy.check import check_policy
from tpet.pool.jobs import Pool
from tpet.report.tables import records_csv
from tpet.rl.settings import Learning
from tpet.scenario.base import Scenario

SCENARIOS = ("sumo-cologne1", "sumo-cologne3", "sumo-cologne8", "sumo-ingolstadt7")
GREEDY = "def score(phase, junction):\n    return phase.vehicles\n"
GREEDY_SIGHT = 50
LEARNING_SECONDS = 0.0006  # for each decision at each signal

Scenarios = Mapping[str, Scenario]


def reproduce_benchmark(
    scenarios: Scenarios, policies: Sequence[PolicyController], settings: RescoSettings, say: Say
) -> Reproduction[RescoRow]:
    for scenario in scenarios.values():
        under_resco(scenario).check(0)
    if "idqn" in (settings.rows or RESCO_ROWS):
        from tpet.rl.training import check_learnable

        for scenario in scenarios.values():
            check_learnable(under_resco(scenario), Learning(method="idqn"))
    cells = {
        (label, title): own
        for label in scenarios
        for title, own in _cells(label, scenarios[label], policies, settings)
    }

    def rows(done: Mapping[str, Measurement]) -> list[RescoRow]:
        found = {place: [done[c.key] for c in own if c.key in done] for place, own in cells.items()}
        measured = [measured_row(*place, runs) for place, runs in found.items() if runs]
        return measured + list(published_rows(scenarios))

    grid = Grid(
        kind="resco",
        folder=settings.out or Path("runs/resco"),
        cells=[cell for own in cells.values() for cell in own],
        shared=scenarios,
        fixed={name: getattr(settings, name) for name in ("episodes", "tests")}
        | {"duration": settings.conditions.duration},
        kept={},
        rows=rows,
        files=lambda found: [("results.csv", records_csv(list(map(vars, found))))],
    )
    return run_grid(grid, settings, say)


def _cells(
    label: str, scenario: Scenario, policies: Sequence[PolicyController], settings: RescoSettings
) -> Iterator[tuple[str, list[Cell]]]:
    def cell(row: str, title: str, **own: Any) -> Cell:
        return Cell(
            method=row,
            scenario=scenario.fingerprint,
            title=f"{title} on {label}",
            runs_alone=False,
            is_wanted=row not in RESCO_ROWS or row in (settings.rows or RESCO_ROWS),
            **own,
        )

    def static(row: str, title: str, controller: Controller, sight: float = SIGHT) -> list[Cell]:
        measure = partial(_static, label, controller, sight, settings.tests)
        return [cell(row, title, seed=0, measure=measure, work=work_of_tests)]

    def training(seed: int) -> Cell:
        learning = Learning(method="idqn", episodes=settings.episodes, seed=seed)
        measure = partial(_learnt, label, learning, settings.tests)
        title = f"IDQN with seed {seed}"
        return cell("idqn", title, seed=seed, measure=measure, work=work_of_learning)

    def work_of_tests(pool: Any) -> Work:
        return Work(settings.tests, seconds=settings.tests * _pace(label, pool))

    def work_of_learning(pool: Any) -> Work:
        decisions = scenario.duration / INTERVAL * len(scenario.drawing().signals)
        episodes = settings.episodes + settings.tests
        return Work(episodes, episodes * (_pace(label, pool) + decisions * LEARNING_SECONDS))

    for row, controller, sight in (
        ("fixed-time", controller_named("file-plan"), SIGHT),
        ("greedy", PolicyController("greedy", check_policy(GREEDY)), GREEDY_SIGHT),
        ("max-pressure", controller_named("max-pressure"), SIGHT),
    ):
        yield RESCO_ROWS[row], static(row, RESCO_ROWS[row], controller, sight)
    yield RESCO_ROWS["idqn"], list(map(training, range(settings.seeds)))
    for policy in policies:
        yield policy.name, static(method_of(policy), policy.name, policy)


def _tested(evaluator: Evaluator, controller: Controller, tests: int) -> Measurement:
    seeds = sample_numbers("reporting", tests, "resco")
    episodes = [play(evaluator, controller, Traffic(0, seed)) for seed in seeds]
    return Measurement(episodes[0], tests=tuple(each.delay for each in episodes))


def _static(
    label: str, controller: Controller, sight: float, tests: int, scenarios: Scenarios
) -> Measurement:
    return _tested(under_resco(scenarios[label], sight), controller, tests)


def _learnt(label: str, learning: Learning, tests: int, scenarios: Scenarios) -> Measurement:
    """It keeps no run, since that would resume and be evaluated under other rules."""
    from tpet.rl.design import on_one_thread
    from tpet.rl.q_agent import NetworkAgent
    from tpet.rl.q_learning import QLearner

    evaluator = under_resco(scenarios[label])
    with on_one_thread(), closing(QLearner(evaluator, learning, learning.traits.recipe)) as learner:
        began = time.process_time()
        curve = tuple(learner.learn_episode(0).outcome.delay for _ in range(learning.episodes))
        seconds, learnt = round(time.process_time() - began, 1), learner.checkpoint()
    weights = learnt.groups["agent"]
    agent = NetworkAgent(name="IDQN", method="idqn", shape=learnt.shape, weights=weights)
    tested = _tested(evaluator, agent, tests)
    return replace(tested, curve=curve, cpu_seconds=seconds, parameters=learnt.size)


@cache
def _pace(label: str, pool: Pool[Scenarios]) -> float:
    return pool.submit(_episode_seconds, label).result()


def _episode_seconds(scenarios: Scenarios, label: str) -> float:
    evaluator = under_resco(scenarios[label])
    return play(evaluator, controller_named("file-plan"), Traffic()).wall_seconds
