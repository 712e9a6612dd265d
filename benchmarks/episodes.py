"""The engine alone, and whole evaluations, against CityFlow under the same lights."""

import math
import tempfile
from collections.abc import Callable
from pathlib import Path

import tpet
from benchmarks import peer
from benchmarks.timing import REPEATS, WEIGHTED_PAPER, in_new_process, seconds
from tpet.caf.analysis import play_and_criticise
from tpet.caf.patterns import read_patterns
from tpet.episode.baselines import controller_named
from tpet.episode.evaluator import Evaluator, Traffic
from tpet.episode.recording import play_and_record
from tpet.report.tables import Table
from tpet.scenario.settings import Rules

SCENARIOS = ("jinan-1", "hangzhou", "new-york")
CASES = (
    ("engine alone", "paper", "max-pressure"),
    ("paper evaluation", "paper", WEIGHTED_PAPER),
    ("responsive evaluation", "responsive", "weighted-facts"),
)


def engine_alone(folder: Path) -> Callable[[], float]:
    evaluator = Evaluator([tpet.load_scenario(folder / "config.json")], Rules(), "builtin")

    def run() -> float:
        simulator = evaluator.simulator(Traffic(), "file-plan")
        return seconds(lambda: simulator.advance(evaluator.scenarios[0].duration))

    return run


def _row(name: str, case: str, protocol: str, policy: str) -> list[str]:
    scenario, controller = tpet.load_scenario(name), controller_named(policy)
    evaluator, patterns = (
        Evaluator([scenario], Rules(protocol=protocol), "builtin"),
        read_patterns(),
    )
    recording = play_and_record(evaluator, controller, Traffic())

    def evaluation() -> float:
        return seconds(lambda: play_and_criticise(evaluator, controller, Traffic(), patterns))

    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        peer.write_with_plan(scenario, recording.changes, folder)
        measure = engine_alone(folder) if case == "engine alone" else evaluation
        ours, theirs = math.inf, dict.fromkeys(peer.THREAD_COUNTS * peer.INSTALLED, math.inf)
        measure()
        for _ in range(REPEATS):
            ours = min(ours, measure())
            for threads in theirs:
                taken, travel_time = peer.bare_stepping(folder, scenario.duration, threads)
                theirs[threads] = min(theirs[threads], taken)
                if threads == 1 and not math.isclose(travel_time, recording.metrics.travel_time):
                    raise AssertionError(f"{name}: CityFlow did not run the same episode")
    row = [f"{case}, {name}", f"{1000 * ours:.1f}"]
    if theirs:
        fastest = min(theirs.values())
        row += f"{1000 * theirs[1]:.0f}", f"{1000 * fastest:.0f}", f"{fastest / ours:.1f}"
    return row


def against_cityflow() -> Table:
    rows = [in_new_process(_row, name, *case) for case in CASES for name in SCENARIOS]
    header = "", "ours, ms", "CityFlow on 1 thread, ms", "at its fastest, ms", "times as fast"
    return Table("One hour of traffic", header[: len(rows[0])], rows)
