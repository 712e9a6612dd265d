"""The agents of a `tpet reproduce` on flows that they never trained on, beside the champions.

python -m benchmarks.learners FOLDER [OPTIONS]
"""

import argparse
from pathlib import Path
from statistics import fmean

import tpet
from tpet.cli.terminal import show_table
from tpet.episode.metrics import spread_of
from tpet.experiments.settings import ROWS
from tpet.report.tables import Table, with_spread

POLICIES = ("max-pressure", "evolved-fair", "evolved-paper")

parser = argparse.ArgumentParser(prog="python -m benchmarks.learners")
parser.add_argument("folder", type=Path)
parser.add_argument("--trained-on", default="jinan-1")
parser.add_argument("--flows", nargs="+", default=["jinan-1", "jinan-2", "hangzhou", "new-york"])
parser.add_argument("--cityflow", action="store_true", help="test there, with lane changing on")
options = parser.parse_args()
backend = "cityflow" if options.cityflow else "builtin"
flows = [tpet.load_scenario(name, lane_change=options.cityflow) for name in options.flows]


def figures(policies: list) -> list[str]:
    """Travel time also counts those who are kept off the map, which `att` leaves out."""
    cells = []
    for flow in flows:
        played = [tpet.evaluate(flow, each, protocol="paper", backend=backend) for each in policies]
        for metric in "att", "travel_time":
            values = [getattr(each, metric) for each in played]
            cells.append(with_spread(metric, fmean(values), spread_of(values)))
    return cells


rows = []
for name, row in ROWS.items():
    runs = sorted(options.folder.glob(f"*-{options.trained_on}/{name}-[0-9]*"))
    if row.kind == "learned" and runs:
        summaries = list(map(tpet.inspect, runs))
        seconds = fmean(each["cpu_seconds"] for each in summaries)
        rows.append(
            [row.title, f"{summaries[0]['parameters']:,}", f"{seconds:.0f}", *figures(runs)]
        )
rows += [[name, "", "", *figures([name])] for name in POLICIES]
header = ["", "parameters", "CPU s", *(x for name in options.flows for x in (name, "travel_time"))]
show_table(Table(f"att after training on {options.trained_on}, on {backend}", header, rows))
