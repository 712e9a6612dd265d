"""Whole evaluations and the critique's replays, against the engine alone and against CityFlow."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import tpet
from benchmarks import peer
from benchmarks.timing import REPEATS, WEIGHTED_PAPER, in_new_process, seconds
from tpet.caf.analysis import play_and_criticise
from tpet.caf.counterfactual import horizon
from tpet.caf.patterns import read_patterns
from tpet.control.layout import Stage
from tpet.episode.baselines import controller_named
from tpet.episode.episode import Observer
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.recording import SignalChange, play_and_record
from tpet.report.tables import Table
from tpet.scenario.settings import Rules
from tpet.sim.backends import open_simulator
from tpet.sim.compiled_control import Control

SCENARIOS = ("jinan-1", "hangzhou", "new-york")
POLICIES = {"paper": WEIGHTED_PAPER, "responsive": "weighted-facts"}
FORK_EVERY = 120


def engine_alone(evaluator: Evaluator, changes: list[SignalChange]) -> Callable[[], float]:
    """Return a timer of the engine under an episode's lights, which are now a fixed plan."""
    scenario, layout = evaluator.scenarios[0], evaluator.control(0, "file-plan").layout
    plans: dict[str, list[Stage]] = defaultdict(list)
    ends: dict[str, int] = {}
    for time, signal, lights in reversed(changes):
        plans[signal].insert(0, Stage(lights, ends.get(signal, scenario.duration) - time))
        ends[signal] = time
    signals = tuple(each._replace(plan=tuple(plans[each.id])) for each in layout.signals)
    control = Control(layout._replace(signals=signals))

    def run() -> float:
        simulator = open_simulator(scenario, "builtin", control.copy(), None)
        return seconds(lambda: simulator.advance(scenario.duration))

    return run


def _row(name: str, protocol: str) -> list[str]:
    scenario, controller = tpet.load_scenario(name), controller_named(POLICIES[protocol])
    evaluator = Evaluator([scenario], Rules(protocol=protocol), "builtin")
    recording, patterns = play_and_record(evaluator, controller, Traffic()), read_patterns()
    run_engine, engine, whole = engine_alone(evaluator, recording.changes), math.inf, math.inf
    theirs = dict.fromkeys(peer.THREAD_COUNTS * peer.INSTALLED, math.inf)

    def evaluate() -> None:
        play_and_criticise(evaluator, controller, Traffic(), patterns)

    with tempfile.TemporaryDirectory() as temporary:
        peer.write_with_plan(scenario, recording.changes, folder := Path(temporary))
        for _ in range(REPEATS):
            engine, whole = min(engine, run_engine()), min(whole, seconds(evaluate))
            for threads in theirs:
                taken, travel_time = peer.bare_stepping(folder, scenario.duration, threads)
                theirs[threads] = min(theirs[threads], taken)
                if threads == 1 and not math.isclose(travel_time, recording.metrics.travel_time):
                    raise AssertionError(f"{name}: CityFlow did not run the same episode")
    row = [f"{protocol}, {name}", f"{1000 * engine:.1f}", f"{1000 * whole:.1f}"]
    row.append(f"{whole / engine:.2f}")
    if theirs:
        fastest = min(theirs.values())
        row += f"{1000 * theirs[1]:.0f}", f"{1000 * fastest:.0f}"
        row += f"{fastest / engine:.1f}", f"{fastest / whole:.1f}"
    return row


def against_cityflow() -> Table:
    rows = [in_new_process(_row, name, protocol) for protocol in POLICIES for name in SCENARIOS]
    ours = "engine alone, ms", "evaluation, ms", "times the engine's time"
    theirs = "CityFlow on 1 thread, ms", "at its fastest, ms"
    header = "", *ours, *theirs, "engine, times as fast", "evaluation, times as fast"
    return Table("One hour of traffic", header[: len(rows[0])], rows)


class ReplayTimer(Observer):
    """Times replays at even intervals through an episode, each with the scores reversed.

    Each is timed once in an episode: repeated at once, it would find the processor trained on it.
    """

    def __init__(self) -> None:
        self.times: list[float] = []

    def deciding(self, episode: Any, scores: Any) -> None:
        def replay() -> None:
            with episode.rollout(-scores, horizon(episode.control.layout.interval)) as fork:
                fork.simulator.lost_time()

        if episode.simulator.time % FORK_EVERY == 0:
            self.times.append(seconds(replay))


def _replay_row(name: str, protocol: str) -> list[str]:
    scenario, controller = tpet.load_scenario(name), controller_named(POLICIES[protocol])
    evaluator = Evaluator([scenario], Rules(protocol=protocol), "builtin")
    run_engine = engine_alone(evaluator, play_and_record(evaluator, controller, Traffic()).changes)
    timers, length = (
        [ReplayTimer() for _ in range(REPEATS)],
        horizon(evaluator.rules.decision_interval),
    )
    engine = math.inf
    for timer in timers:
        engine = min(engine, run_engine() * length / scenario.duration)
        play(evaluator, controller, Traffic(), observers=[timer])
    replay = fmean(map(min, zip(*(timer.times for timer in timers))))
    return [f"{protocol}, {name}", str(length), f"{1000 * replay:.2f}", f"{replay / engine:.2f}"]


def replays() -> Table:
    rows = [in_new_process(_replay_row, name, each) for each in POLICIES for name in SCENARIOS]
    header = "", "seconds replayed", "a replay, ms", "times the engine's time"
    return Table("A replay for the critique", header, rows)
