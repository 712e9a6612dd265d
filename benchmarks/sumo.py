"""Whole evaluations on SUMO, against SUMO alone with the same traffic and the same lights.

SUMO alone is libsumo in a process that has already imported it. It loads the episode's files and
runs from one change of lights to the next. Nothing is read from it, and it writes no output.
An evaluation pays for all the rest: its episode's process, the trip output, the readings, the
facts, the confined policy and the critique. What a worker does only once is left out.
"""

import math
import multiprocessing
import tempfile
import time
from collections import defaultdict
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
from tpet.scenario.sumo.scenario import SumoScenario
from tpet.scenario.sumo.tools import CONFIG_FILE, write_files

SCENARIOS = "sumo-cologne1", "sumo-cologne8", "sumo-ingolstadt7"
INTERVALS = 5, 1  # the responsive protocol's, and that of an evolution on SUMO
HEADER = "", "interval", "SUMO, ms", "its load", "evaluation", "our start-up"
HEADER_ON_TOP = "on top", "elapsed", "the calls alone"
STARTS = 10
ENDING_SECONDS = 0.1  # an episode's process ends after the episode has returned


def _alone(
    folder: Path, changes: list[SignalChange], end: int, interval: int | None
) -> tuple[float, float, float, int]:
    """Return its CPU time to load and in all, its elapsed time, and the vehicles that finished.

    With an interval, it also writes its trips, and answers the calls that an evaluation makes.
    """
    import libsumo

    raw, due = libsumo._libsumo, defaultdict(list)
    for second, *lights in changes:
        due[second].append(lights)
    output = [f"--tripinfo-output={folder / 'trips.xml'}", "--precision=4"] if interval else []
    began, started = time.perf_counter(), time.process_time()
    libsumo.start(["sumo", "-c", str(folder / CONFIG_FILE), "--no-warnings", *output])
    loaded, begin = time.process_time(), libsumo.simulation.getTime()
    for second in range(end + 1) if interval else [*due, end]:
        if second:
            raw.simulation_step(begin + second)
        for lights in due[second]:
            raw.trafficlight_setRedYellowGreenState(*lights)
        if interval:
            names = raw.vehicle_getIDList()
            positions = [] if second % interval else [raw.vehicle_getLanePosition]
            for call in raw.vehicle_getLaneID, raw.vehicle_getSpeed, *positions:
                list(map(call, names))
    times = loaded - started, time.process_time() - started, time.perf_counter() - began
    inserted, running = (
        int(libsumo.simulation.getParameter("", f"stats.vehicles.{each}"))
        for each in ("inserted", "running")
    )
    return *times, inserted - running


def _cpu_seconds() -> float:
    """Of this process and all below it, living or dead."""
    time.sleep(ENDING_SECONDS)
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return float(sum(sum(each.cpu_times()[:4]) for each in family))


def _row(name: str, interval: int) -> list[str]:
    import libsumo  # noqa: F401 - so that SUMO alone does not pay for it

    scenario, controller = tpet.load_scenario(name), controller_named("weighted-facts")
    assert isinstance(scenario, SumoScenario)
    evaluator, patterns = Evaluator([scenario], Rules(interval=interval), "sumo"), read_patterns()
    lights, best = LightsRecorder(), defaultdict[str, float](lambda: math.inf)
    finished = play(evaluator, controller, Traffic(), observers=[lights]).finished

    def note(**times: float) -> None:
        best.update({key: min(best[key], taken) for key, taken in times.items()})

    def alone(reading: int | None) -> list[float]:
        with multiprocessing.get_context("fork").Pool(1) as pool:
            *times, count = pool.apply(_alone, (folder, lights.changes, scenario.duration, reading))
        if count != finished:
            raise AssertionError(f"{name}: SUMO alone did not run the same episode")
        return times

    with tempfile.TemporaryDirectory() as temporary:
        write_files(scenario.episode_files(None, None), folder := Path(temporary))
        for _ in range(REPEATS):
            started, began = _cpu_seconds(), time.perf_counter()
            play_and_criticise(evaluator, controller, Traffic(), patterns)
            note(elapsed=time.perf_counter() - began, ours=_cpu_seconds() - started)
            note(**dict(zip(("load", "sumo", "sumo_elapsed"), alone(None))))
            note(calls=alone(interval)[1])
    started = _cpu_seconds()
    for _ in range(STARTS):
        evaluator.simulator(Traffic()).close()
    note(start=(_cpu_seconds() - started) / STARTS - best["load"])
    ratios = ("ours", "sumo"), ("elapsed", "sumo_elapsed"), ("calls", "sumo")
    return [
        name,
        str(interval),
        *(f"{1000 * best[each]:.0f}" for each in ("sumo", "load", "ours", "start")),
        *(f"{best[more] / best[less] - 1:.0%}" for more, less in ratios),
    ]


def against_sumo_alone() -> Table:
    rows = [in_new_process(_row, name, each) for each in INTERVALS for name in SCENARIOS]
    notes = [
        f"CPU time of all processes, the best of {REPEATS} turns. SUMO's includes its load.",
        "An evaluation includes our start-up: a new process, its files, and its end.",
        "The calls alone: the trip output, and each vehicle's calls, whose answers go unused.",
    ]
    return Table("An hour of weighted-facts on SUMO", (*HEADER, *HEADER_ON_TOP), rows, notes)
