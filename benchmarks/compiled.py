"""What `look-ahead` costs: to compile, against CPython, and against the engine alone."""

import math
from typing import Any

import tpet
from benchmarks.episodes import SCENARIOS, engine_alone
from benchmarks.timing import REPEATS, best, in_new_process, seconds
from tpet.episode.baselines import controller_named
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.recording import play_and_record
from tpet.episode.scorer import ConfinedScorer
from tpet.policy.library import LOOK_AHEAD
from tpet.policy.sandbox.parent import thread_sandbox
from tpet.report.tables import Table
from tpet.scenario.settings import Rules
from tpet.search.states import recorded_states


def _decision_times(evaluator: Evaluator, policy: Any) -> tuple[float, float]:
    """Score the same recorded decisions as machine code and as plain Python."""
    states, times = recorded_states(evaluator, policy, 1, False), []
    scorer = ConfinedScorer(policy, states.signals)
    for compiling in True, False:
        thread_sandbox().load(policy, compiling=compiling)
        times.append(best(lambda: scorer.scores(states.seen)) / len(states.sizes))
    return times[0], times[1]


def _row(name: str) -> list[str]:
    scenario, controller = tpet.load_scenario(name), controller_named(LOOK_AHEAD)
    evaluator = Evaluator([scenario], Rules(), "builtin")
    compiling = seconds(lambda: thread_sandbox().load(controller.policy))
    run_engine = engine_alone(evaluator, play_and_record(evaluator, controller, Traffic()).changes)
    engine = episode = math.inf
    for _ in range(REPEATS):
        engine = min(engine, run_engine())
        episode = min(episode, seconds(lambda: play(evaluator, controller, Traffic())))
    native, plain = _decision_times(evaluator, controller.policy)
    return [
        name,
        f"{compiling:.2f}",
        *(f"{1e6 * native:.1f}", f"{plain / native:.0f}"),
        *(f"{1000 * episode:.0f}", f"{episode / engine:.1f}"),
    ]


def look_ahead() -> Table:
    header = "", "compiling, s", "a decision, µs", "times CPython's speed", "an hour, ms"
    rows = [in_new_process(_row, name) for name in SCENARIOS]
    return Table("look-ahead", (*header, "times the engine's time"), rows)
