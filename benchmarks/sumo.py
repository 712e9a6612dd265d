"""Whole evaluations on SUMO, against SUMO alone with the same traffic and the same lights.

SUMO alone is libsumo in a process that has already imported it. It loads the episode's files and
runs from one change of lights to the next. Nothing is read from it, and it writes no output.
An evaluation pays for all the rest: its episode's process, the trip output, the readings, the
facts, the confined policy and the critique. What a worker does only once is left out.
"""

import multiprocessing
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

import tpet
from benchmarks.timing import REPEATS, in_new_process
from tpet.caf.analysis import play_and_criticise
from tpet.caf.patterns import read_patterns
from tpet.episode.baselines import controller_named
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.recording import LightsRecorder, SignalChange
from tpet.report.tables import Table
from tpet.scenario.settings import Rules
from tpet.scenario.sumo.tools import CONFIG_FILE, write_files

SCENARIOS = "sumo-cologne1", "sumo-cologne8", "sumo-ingolstadt7"
INTERVALS = 5, 1  # the responsive protocol's, and that of an evolution on SUMO
HEADER = (
    "",
    "interval",
    "SUMO loads, ms",
    "and steps",
    "our start-up",
    "evaluation",
    "on top",
    "elapsed, on top",
)


def _alone(config: Path, changes: list[SignalChange], end: int) -> tuple[dict[str, float], int]:
    """Return its times, and how many vehicles finished."""
    import libsumo

    began, started = time.perf_counter(), time.process_time()
    libsumo.start(["sumo", "-c", str(config), "--no-warnings"])
    loaded, begin = time.process_time(), libsumo.simulation.getTime()
    for second, signal, lights in changes:
        if second:  # to step to the present takes one step
            libsumo.simulation.step(begin + second)
        libsumo.trafficlight.setRedYellowGreenState(signal, lights)
    libsumo.simulation.step(begin + end)
    times = {"load": loaded - started, "steps": time.process_time() - loaded}
    times["elapsed alone"] = time.perf_counter() - began
    inserted, running = (
        int(libsumo.simulation.getParameter("", f"stats.vehicles.{each}"))
        for each in ("inserted", "running")
    )
    return times, inserted - running


def _cpu_seconds() -> float:
    """Of this process and all below it, living or dead."""
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return float(sum(sum(each.cpu_times()[:4]) for each in family))


def _row(name: str, interval: int) -> list[str]:
    import libsumo  # noqa: F401 - so that SUMO alone does not pay for it

    scenario, controller = tpet.load_scenario(name), controller_named("weighted-facts")
    evaluator, patterns = Evaluator([scenario], Rules(interval=interval), "sumo"), read_patterns()
    finished = play(
        evaluator, controller, Traffic(), observers=[lights := LightsRecorder()]
    ).finished
    totals = Counter[str]()
    with tempfile.TemporaryDirectory() as folder:
        write_files(scenario.episode_files(None, None), Path(folder))  # type: ignore[attr-defined]
        for _ in range(REPEATS):
            started, began = _cpu_seconds(), time.perf_counter()
            play_and_criticise(evaluator, controller, Traffic(), patterns)
            totals.update(elapsed=time.perf_counter() - began, ours=_cpu_seconds() - started)
            with multiprocessing.get_context("fork").Pool(1) as pool:
                job = Path(folder, CONFIG_FILE), lights.changes, scenario.duration
                times, count = pool.apply(_alone, job)
            if count != finished:
                raise AssertionError(f"{name}: SUMO alone did not run the same episode")
            totals.update(times)
    started = _cpu_seconds()
    for _ in range(2 * REPEATS):
        evaluator.simulator(Traffic()).close()
    totals.update(start=(_cpu_seconds() - started) / 2 - totals["load"])
    return [
        name,
        str(interval),
        *(f"{1000 * totals[each] / REPEATS:.0f}" for each in ("load", "steps", "start", "ours")),
        f"{totals['ours'] / (totals['load'] + totals['steps']) - 1:.0%}",
        f"{totals['elapsed'] / totals['elapsed alone'] - 1:.0%}",
    ]


def against_sumo_alone() -> Table:
    rows = [in_new_process(_row, name, each) for each in INTERVALS for name in SCENARIOS]
    notes = [
        f"CPU time of all processes, as the mean of {REPEATS} turns each.",
        "Our start-up is part of the evaluation: a new process, its files, and its end.",
    ]
    return Table("An hour of weighted-facts on SUMO", HEADER, rows, notes)
