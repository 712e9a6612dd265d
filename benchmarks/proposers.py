"""A model against the built-in proposer: python -m benchmarks.proposers FOLDER [MODEL_RUN ...]

The built-in proposer's runs are kept in the folder, and the same command carries on after a stop.
Make the model's runs with the command in docs/results.md.
"""

import argparse
from functools import cache
from pathlib import Path
from statistics import fmean

import tpet
from benchmarks.runs import evolved_from_scratch
from tpet.cli.terminal import show_table
from tpet.episode.controllers import PolicyController
from tpet.policy.check import check_policy
from tpet.report.tables import Table

OTHER_TRAFFIC, SAMPLES = ("jinan-2", "hangzhou"), 5
BUDGET = {"episodes": 800, "samples": 2}
SHAPES = {"generations": 4, "population": 20}, {"generations": 8, "population": 12}


def built_in(root: Path, seed: int) -> tpet.Run:
    shape = SHAPES[seed % len(SHAPES)]
    return evolved_from_scratch("jinan-1", root / f"built-in-{seed}", seed=seed, **BUDGET | shape)


@cache
def delay(source: str) -> float:
    policy = PolicyController("policy", check_policy(source))
    rows = tpet.compare(OTHER_TRAFFIC, [policy], samples=SAMPLES)
    return fmean(row.mean("delay") for row in rows)


def row_of(run: tpet.Run) -> list[str]:
    generations = run.generations()[1:]
    leaders = [run.candidate(each.survivors[0]) for each in generations if run.plan.model]
    return [
        f"{run.plan.proposer}{'' if run.plan.settings.caf else ', no CAF'}",
        str(run.plan.settings.seed),
        str(sum(each.episodes for each in generations)),
        str(run.usage()["requests"]),
        f"{delay(run.winner.source):.2f}",
        ", ".join(f"{delay(each.source):.2f}" for each in leaders),
    ]


def main(root: Path, *model_runs: Path) -> None:
    runs = [*(built_in(root, seed) for seed in range(10)), *map(tpet.open_run, model_runs)]
    header = "proposer", "seed", "episodes", "requests", "winner", "each generation's best"
    note = f"Delay in seconds: the mean of {SAMPLES} samples each of {' and '.join(OTHER_TRAFFIC)}."
    show_table(Table("From scratch on jinan-1", header, list(map(row_of, runs)), [note]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("model_runs", type=Path, nargs="*")
    given = parser.parse_args()
    main(given.folder, *given.model_runs)
