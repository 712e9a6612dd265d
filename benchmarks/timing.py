"""Ways to time a call, a command or a job that needs a process to itself."""

import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tpet.pool.jobs import open_pool

REPEATS = 5
# Like weighted-facts, it costs little itself, so a time with it is that of the evaluator.
WEIGHTED_PAPER = str(Path(__file__).with_name("policies") / "weighted-paper.py")


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def best(call: Callable[[], object], repeats: int = REPEATS) -> float:
    return min(seconds(call) for _ in range(repeats))


def run_tpet(*arguments: object, **options: Any) -> None:
    command = [sys.executable, "-m", "tpet", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, **options)


def in_new_process(job: Callable[..., Any], *arguments: object) -> Any:
    with open_pool(None, workers=1) as pool:
        return pool.submit(lambda _: job(*arguments)).result()
