import argparse
import os
import platform

from benchmarks import (
    commands,
    compiled,
    detectors,
    environment,
    episodes,
    exported,
    flaws,
    growth,
    search,
    sumo,
)
from tpet.cli.terminal import say, show_table

BENCHMARKS = {
    "episodes": episodes.against_cityflow,
    "sumo": sumo.against_sumo_alone,
    "replays": episodes.replays,
    "environment": environment.steps_per_second,
    "compiled": compiled.look_ahead,
    "exported": exported.decision_time,
    "detectors": detectors.failed_detectors,
    "flaws": flaws.planted_flaws,
    "workers": search.two_workers,
    "loop": search.loop_cost,
    "evolve": search.paper_sized_run,
    "commands": commands.whole_processes,
    "growth": growth.growth,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("names", nargs="*", help=f"any of {', '.join(BENCHMARKS)}; all by default")
names = parser.parse_args().names or BENCHMARKS
if unknown := set(names) - BENCHMARKS.keys():
    parser.error(f"unknown benchmark {unknown.pop()!r}")
say(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
for name in names:
    say()
    show_table(BENCHMARKS[name]())
