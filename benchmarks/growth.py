"""How time and memory grow with the size of the network and the length of the day."""

import math
import re
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import tpet
from benchmarks.timing import best, in_new_process, seconds
from tpet.caf.analysis import play_and_criticise
from tpet.caf.patterns import read_patterns
from tpet.episode.baselines import controller_named
from tpet.episode.episode import Observer
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.errors import LimitReachedError
from tpet.pool.jobs import open_pool
from tpet.report.tables import Table
from tpet.scenario.settings import Rules

# Rows, columns, hours, and vehicles an hour on each road in.
SIZES = (3, 4, 1, 400), (3, 4, 6, 400), (3, 4, 24, 400), (15, 15, 4, 420), (30, 30, 4, 420)
HEADER = "", "trips", "load, s", "episode, s", "CAF, s", "fork, ms", "worker, MB"
REPORT_HEADER = "report, s", "report, MB"


class ForkTimer(Observer):
    def ended(self, episode: Any) -> None:
        self.seconds = best(episode.simulator.fork)


def _in_worker(evaluator: Evaluator) -> list[str]:
    """Return the trips, and the costs of an episode, its critique, a fork and the worker."""
    controller, played = controller_named("advanced-pressure"), []
    play(evaluator, controller, Traffic(), until=1800, observers=[forking := ForkTimer()])
    whole = seconds(
        lambda: played.extend(play_and_criticise(evaluator, controller, Traffic(), read_patterns()))
    )
    metrics = played[0]
    times = metrics.wall_seconds, whole - metrics.wall_seconds, 1000 * forking.seconds
    return [f"{metrics.vehicles:,}", *(f"{each:.2f}" for each in times), f"{_peak_megabytes():.0f}"]


def _peak_megabytes(process: Path = Path("/proc/self")) -> float:
    """Only Linux tells a process's own peak apart from the one that it inherited."""
    status = process / "status"
    found = re.search(r"VmHWM:\s*(\d+)", status.read_text()) if status.exists() else None
    return int(found[1]) / 1024 if found else math.nan


def _report(run: Path) -> list[str]:
    """Return its time, and the sum of the peaks of this process and the policy's child."""
    taken = seconds(lambda: tpet.write_report(run, run / "report.html"))
    children = " ".join(each.read_text() for each in Path("/proc/self/task").glob("*/children"))
    peak = _peak_megabytes() + sum(_peak_megabytes(Path("/proc", n)) for n in children.split())
    return [f"{taken:.1f}", f"{peak:.0f}"]


def _report_costs(scenario: Any, run: Path) -> list[str]:
    """The run stops once the classic rules are scored, and so it has kept nothing for a report."""
    with suppress(LimitReachedError):
        tpet.evolve(scenario, out=run, request_limit=0, samples=1, caf=False, from_scratch=True)
    return list(in_new_process(_report, run))


def _row(rows: int, columns: int, hours: int, rate: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        spec, loaded = Path(folder, "grid.toml"), []
        rates = ", ".join(f"{side} = {rate}" for side in ("west", "east", "south", "north"))
        size = f"rows = {rows}\ncolumns = {columns}\nduration = {3600 * hours}"
        spec.write_text(f"{size}\nspacing = 400\nrates = {{ {rates} }}\n")
        loading = seconds(lambda: loaded.append(tpet.load_scenario(spec)))
        with open_pool(Evaluator(loaded, Rules(), None), 1) as pool:
            trips, *costs = pool.submit(_in_worker).result()
        reporting = _report_costs(loaded[0], Path(folder, "run"))
    return [f"{rows} by {columns}, {hours} h", trips, f"{loading:.2f}", *costs, *reporting]


def growth() -> Table:
    rows = [_row(*size) for size in SIZES]
    return Table(
        "Generated grids under the responsive protocol, once each", HEADER + REPORT_HEADER, rows
    )
