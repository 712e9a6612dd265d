"""What an exported controller costs, in plain Python."""

import time
from typing import Any

import numpy as np

import tpet
from benchmarks.episodes import SCENARIOS
from tpet.episode.baselines import controller_named
from tpet.episode.episode import Observer
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.policy.export import export_source
from tpet.report.tables import Table
from tpet.scenario.settings import Rules

SECONDS = 1200
REPEATS = 3


def _readings(evaluator: Evaluator, policy: Any) -> list[dict[str, list[tuple[str, float, float]]]]:
    """Return what the lanes held before each second of an episode."""
    lengths = {lane.id: lane.length for lane in evaluator.control(0).layout.lanes}
    seconds: list[Any] = [{lane: [] for lane in lengths}]

    class Note(Observer):
        def each_second(self, episode: Any) -> None:
            seconds.append({lane: [] for lane in lengths})
            for name, (lane, position, speed) in episode.simulator.vehicles().items():
                if lane in lengths:
                    seconds[-1][lane].append((name, lengths[lane] - position, speed))

    play(evaluator, policy, Traffic(), observers=[Note()])
    return seconds


def _timed(module: dict[str, Any], readings: list[Any]) -> tuple[list[float], list[float]]:
    """Return the time of each step, and of each signal's scoring within those steps."""
    steps, scorings, scorer = [], [], module["Scorer"]

    class Timed(scorer):  # type: ignore[misc, valid-type]
        def scores(self, *arguments: Any) -> Any:
            started = time.perf_counter()
            found = super().scores(*arguments)
            scorings.append(time.perf_counter() - started)
            return found

    module["Scorer"] = Timed
    controller, module["Scorer"] = module["Controller"](), scorer
    for lanes in readings:
        started = time.perf_counter()
        controller.step(lanes)
        steps.append(time.perf_counter() - started)
    return steps, scorings


def _row(policy_name: str, name: str) -> list[str]:
    policy: Any = controller_named(policy_name)
    evaluator = Evaluator([tpet.load_scenario(name, duration=SECONDS)], Rules(), "builtin")
    layout, module = evaluator.control(0).layout, {}
    exec(export_source(policy.policy, layout, []), module)
    readings = _readings(evaluator, policy)
    repeats = [_timed(module, readings) for _ in range(REPEATS)]
    steps, scorings = (np.min(each, axis=0) for each in zip(*repeats))
    shares = steps / len(layout.signals)
    times = shares.mean(), shares[:: layout.interval].mean(), shares.max()
    times += scorings.mean(), scorings.max()
    return [f"{policy_name}, {name}", *(f"{1e6 * each:,.0f}" for each in times)]


def decision_time() -> Table:
    rows = [_row(policy, name) for policy in ("weighted-facts", "look-ahead") for name in SCENARIOS]
    seconds = "the mean second", "one with a decision", "the worst"
    header = "", *seconds, "the mean scoring", "the worst"
    notes = ["A scoring is the policy's own part, at one signal that is deciding."]
    return Table("An exported controller's step, in µs for each signal", header, rows, notes)
