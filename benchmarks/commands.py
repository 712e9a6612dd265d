"""Each command as a whole process."""

import os
import tempfile
from functools import partial

from benchmarks.timing import best, run_tpet, seconds
from tpet.report.tables import Table

SMALL_RUN = "evolve jinan-1 --protocol paper --generations 2 --population 4 --episodes 80 --out run"
COMMANDS = (
    "--help",
    "evaluate jinan-1",
    "evaluate jinan-1 --policy weighted-facts --trips trips.csv --changes changes.csv",
    "evaluate shenzhen",
    "compare jinan-1 --baseline-episodes 0",
    "datasets check new-york",
    "inspect run",
    "inspect run --signal intersection_1_1 --second 1800",
    "export run",
    "report run",
)


def whole_processes() -> Table:
    with tempfile.TemporaryDirectory() as folder:
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": folder}
        first = seconds(lambda: run_tpet("evaluate", "jinan-1", env=empty_cache))
        run_tpet(*SMALL_RUN.split(), cwd=folder)
        rows = [
            [f"tpet {command}", f"{best(partial(run_tpet, *command.split(), cwd=folder)):.2f}"]
            for command in COMMANDS
        ]
    rows.append(["tpet evaluate jinan-1, with nothing compiled yet (once)", f"{first:.1f}"])
    return Table("Commands", ("", "s"), rows)
