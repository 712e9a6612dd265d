"""What an exported controller costs, in plain Python."""

import math
import time
from typing import Any

import tpet
from benchmarks.timing import REPEATS
from tpet.episode.baselines import controller_named
from tpet.episode.episode import Observer
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.policy.export import export_source
from tpet.report.tables import Table
from tpet.scenario.settings import Rules

SECONDS = 1200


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


def _row(name: str) -> list[str]:
    policy: Any = controller_named("weighted-facts")
    evaluator = Evaluator([tpet.load_scenario(name, duration=SECONDS)], Rules(), "builtin")
    layout, module = evaluator.control(0).layout, {}
    exec(export_source(policy.policy, layout, []), module)
    readings = _readings(evaluator, policy)
    times = [math.inf] * len(readings)
    for _ in range(REPEATS):
        controller = module["Controller"]()
        for second, lanes in enumerate(readings):
            started = time.perf_counter()
            controller.step(lanes)
            times[second] = min(times[second], time.perf_counter() - started)
    deciding = times[:: layout.interval]
    means = (sum(each) / len(each) / len(layout.signals) for each in (deciding, times))
    return [name, *(f"{1e6 * mean:.0f}" for mean in means)]


def decision_time() -> Table:
    rows = [_row(name) for name in ("jinan-1", "hangzhou", "new-york")]
    header = "", "a second with a decision", "the mean second"
    return Table("An exported controller's step, in µs for each signal", header, rows)
