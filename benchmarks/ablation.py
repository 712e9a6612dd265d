"""What each part of the search is worth: python -m benchmarks.ablation FOLDER

The runs are kept in the folder, and the same command carries on after a stop.
"""

import argparse
import statistics
from pathlib import Path
from typing import Any

import tpet
from benchmarks.runs import evolved_from_scratch
from tpet.cli.terminal import show_table
from tpet.report.tables import Table

SEEDS, SAMPLES = range(5), 20
SCENARIO = tpet.load_scenario("jinan-1", duration=1800)
BUDGET = {"generations": 6, "population": 10, "episodes": 900, "samples": 2, "protocol": "paper"}
ARMS: dict[str, dict[str, Any]] = {
    "everything": {},
    "no-tuning": {"tuning": False},
    # More candidates take up the episodes that tuning would have used.
    "no-tuning-more-candidates": {"tuning": False, "population": 65},
    "no-ssa": {"ssa": False},
    "no-caf": {"caf": False},
    "no-counterfactual": {"counterfactual": False},
}


def with_error(values: list[float]) -> str:
    return f"{statistics.fmean(values):.2f} ± {statistics.stdev(values) / len(values) ** 0.5:.2f}"


def main(root: Path) -> None:
    rows, delays = [], {}
    for arm, own in ARMS.items():
        runs = [
            evolved_from_scratch(SCENARIO, root / f"{arm}-{seed}", seed=seed, **BUDGET | own)
            for seed in SEEDS
        ]
        scored = tpet.compare([SCENARIO], runs, protocol="paper", samples=SAMPLES)
        delays[arm] = [row.mean("delay") for row in scored]
        changes = [own - whole for own, whole in zip(delays[arm], delays["everything"])]
        episodes = statistics.fmean(sum(g.episodes for g in run.generations()) for run in runs)
        rows.append([arm, with_error(delays[arm]), with_error(changes), f"{episodes:.0f}"])
    classics = tpet.compare([SCENARIO], protocol="paper", samples=SAMPLES, baseline_episodes=0)
    best = min(classics, key=lambda row: row.mean("delay"))
    rows.append([best.policy, f"{best.mean('delay'):.2f}", "", ""])
    note = f"Mean ± standard error over {len(SEEDS)} seeds, with the built-in proposer."
    header = "", "delay, s", "against everything", "episodes"
    show_table(Table("The first half hour of jinan-1, paper protocol", header, rows, [note]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
