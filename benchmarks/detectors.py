"""What a failed detector costs an exported controller, in closed loop with SUMO."""

import multiprocessing
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

import tpet
from tpet.episode.samples import sample_numbers
from tpet.report.tables import Table
from tpet.scenario.sumo.tools import CONFIG_FILE, write_files

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import closed_loop
from support.closed_loop import Spoilt, freeze, noise, phantom, silence
from support.exported import module_from

SCENARIO, POLICY = "sumo-cologne1", "weighted-facts"
SAMPLES = sample_numbers("reporting", 3, "comparison")  # those of `tpet compare --samples 3`


class Case(NamedTuple):
    """A fault, and the places where it is tried. Each place is a group of lanes."""

    name: str
    fault: Callable[..., Any]
    places: list[tuple[str, ...]]
    samples: int = 1  # how many each place is tried on
    start: int = 0  # the second at which the detector fails


def _cases(lanes: list[str], all_lanes: tuple[str, ...]) -> list[Case]:
    each = [(lane,) for lane in lanes]
    roads = [tuple(group) for _, group in groupby(lanes, lambda lane: lane.rpartition("_")[0])]
    return [
        Case("none", silence, [()], 3),
        Case("noise", lambda: noise(speed=0.03, distance=0.3), [()], 3),
        Case("phantom", lambda lane: phantom(lane, 1.0), each, 2),
        Case("phantom with new ids", lambda lane: phantom(lane, 30.0, new_ids=True), each),
        Case("phantom and nothing else", lambda lane: phantom(lane, 1.0, alone=True), each),
        Case("frozen lane", freeze, each, start=600),
        Case("silent road", silence, roads, 3),
        Case("no readings", lambda *_: lambda second, lanes: lanes.clear(), [all_lanes], 3),
    ]


def _drive(
    scenario: Any, text: str, fault: Any, start: int, sample: int
) -> tuple[float, list[str]]:
    controller = module_from(text).Controller()
    step = Spoilt(controller, fault, start=start)
    with tempfile.TemporaryDirectory() as folder:
        write_files(scenario.episode_files(None, sample), Path(folder))
        config = Path(folder, CONFIG_FILE)
        return _in_a_fork(
            lambda: (
                closed_loop.sumo_delay(config, scenario.duration, controller, step),
                step.named,
            )
        )


def _in_a_fork(call: Callable[[], Any]) -> Any:
    """SUMO's result depends on its memory, so it gets a new process, and a new thread's heap."""

    def answer() -> None:
        with ThreadPoolExecutor(1) as thread:
            theirs.send(thread.submit(call).result())

    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    with theirs:
        context.Process(target=answer).start()
    with ours:
        return ours.recv()


def _row(scenario: Any, text: str, case: Case, healthy: list[float]) -> list[str]:
    delays, ratios, waits, wrong = [], [], [], 0
    for number, place in enumerate(case.places):
        for which in range(number, number + case.samples):
            which %= len(SAMPLES)
            delay, named = _drive(scenario, text, case.fault(*place), case.start, SAMPLES[which])
            delays.append(delay)
            ratios.append(delay / healthy[which])
            lanes = [{each.split()[-1] for each in now.split("; ") if each} for now in named]
            waits += [t - case.start for t, now in enumerate(lanes) if now.intersection(place)][:1]
            wrong += sum(bool(now.difference(place)) for now in lanes)
    found = f"{len(waits)}, after {median(waits):.0f} s" if waits else "0"
    figures = f"{fmean(delays):.1f}", f"{max(delays):.1f}", f"{max(ratios):.2f}"
    share = f"{wrong / len(delays) / scenario.duration:.1%}"
    return [case.name, str(len(delays)), *figures, found, share]


def failed_detectors() -> Table:
    scenario = tpet.load_scenario(SCENARIO)
    with tempfile.TemporaryDirectory() as folder:
        path = tpet.export(POLICY, Path(folder, "controller.py"), scenario=scenario)
        text = path.read_text(encoding="utf-8")
    controller = module_from(text).Controller()
    layout = controller.layout
    lanes = sorted({layout.lanes[n].id for link in layout.signals[0].links for n in link.lanes})
    evaluated = tpet.compare(scenario, [POLICY, "file-plan"], samples=len(SAMPLES), workers=1)
    cases, healthy = _cases(lanes, tuple(controller.lanes)), evaluated[0].values("delay")
    rows = [_row(scenario, text, case, healthy) for case in cases]
    header = "fault", "episodes", "delay", "worst", "worst ratio", "named", "others named"
    notes = [f"{row.policy}: {[round(d, 1) for d in row.values('delay')]}" for row in evaluated]
    return Table(f"{SCENARIO}: delay with a failed detector, in seconds", header, rows, notes)
