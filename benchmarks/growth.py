"""How time and memory grow with the size of the network and the length of the day."""

import resource
import sys
import tempfile
from pathlib import Path
from typing import Any

import tpet
from benchmarks.timing import best, in_new_process, seconds
from tpet.caf.analysis import play_and_criticise
from tpet.caf.patterns import read_patterns
from tpet.episode.baselines import controller_named
from tpet.episode.bench import Bench, Traffic, play
from tpet.report.tables import Table
from tpet.scenario.rules import Rules

# Rows, columns, hours, and vehicles an hour on each road in.
SIZES = (3, 4, 1, 400), (3, 4, 6, 400), (3, 4, 24, 400), (15, 15, 4, 420), (30, 30, 4, 420)
HEADER = "", "trips", "load, s", "episode, s", "with CAF, s", "fork, ms", "worker, MB", "report, s"


def _worker_figures(spec: Path) -> list[str]:
    controller, patterns, loaded = controller_named("advanced-pressure"), read_patterns(), []
    play_and_criticise(
        Bench([tpet.load_scenario("single")], Rules(), None), controller, Traffic(), patterns
    )
    loading = seconds(lambda: loaded.append(tpet.load_scenario(spec)))
    bench, metrics = Bench(loaded, Rules(), None), []
    playing = seconds(lambda: metrics.append(play(bench, controller, Traffic())))
    criticising = seconds(lambda: play_and_criticise(bench, controller, Traffic(), patterns))
    with bench.episode(Traffic()) as episode:
        episode.duration = 1800
        episode.run(controller.start(episode.control, 0))
        simulator: Any = episode.simulator
        forking = best(simulator.fork)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    times = (f"{each:.2f}" for each in (loading, playing, criticising, 1000 * forking))
    return [f"{metrics[0].vehicles:,}", *times, f"{megabytes:.0f}"]


def growth() -> Table:
    rows = []
    for grid_rows, columns, hours, rate in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            spec = Path(folder, "grid.toml")
            rates = ", ".join(f"{side} = {rate}" for side in ("west", "east", "south", "north"))
            size = f"rows = {grid_rows}\ncolumns = {columns}\nduration = {3600 * hours}"
            spec.write_text(f"{size}\nspacing = 400\nrates = {{ {rates} }}\n")
            figures = in_new_process(_worker_figures, spec)
            reporting = _report_seconds(spec, Path(folder, "run"))
        rows.append([f"{grid_rows} by {columns}, {hours} h", *figures, f"{reporting:.1f}"])
    return Table("Generated grids under the responsive protocol, once each", HEADER, rows)


def _report_seconds(spec: Path, run: Path) -> float:
    """Time the report of the shortest run that has a winner."""
    small = {"generations": 1, "population": 2, "episodes": 1, "counterfactual": False}
    tpet.evolve(spec, out=run, report=False, **small)
    return seconds(lambda: tpet.write_report(run, run / "report.html"))
