"""The search's throughput: its workers, its own overhead, and a whole run."""

import tempfile
import time
from pathlib import Path
from typing import Any

import tpet
from benchmarks.episodes import SCENARIOS
from benchmarks.runs import evolved_from_scratch
from benchmarks.timing import REPEATS, WEIGHTED_PAPER, best, run_tpet, seconds
from tpet.episode.baselines import controller_named
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.pool.jobs import Pool, open_pool
from tpet.report.tables import Table
from tpet.scenario.settings import Rules
from tpet.search.context import results

EPISODES = 60
GENERATIONS, POPULATION, WINDOW = 500, 20, 50


def two_workers() -> Table:
    controller, rows = controller_named(WEIGHTED_PAPER), []

    def batch(pool: Pool[Evaluator]) -> float:
        jobs = (pool.submit(play, controller, Traffic(0, n % 4)) for n in range(EPISODES))
        return seconds(lambda: results(list(jobs)))

    for name in SCENARIOS:
        evaluator = Evaluator([tpet.load_scenario(name)], Rules(protocol="paper"), "builtin")
        with open_pool(evaluator, 1) as one, open_pool(evaluator, 2) as two:
            times = [(batch(one), batch(two)) for _ in range(1 + REPEATS)]
        alone, together = map(min, zip(*times))
        rates = (f"{EPISODES / each:.1f}" for each in (alone, together))
        rows.append([name, *rates, f"{alone / together:.2f}"])
    return Table("Paper episodes a second", ("", "one worker", "two workers", "ratio"), rows)


class Instant:
    """Answers at once with a small policy that is new each time, so that all else is the loop's."""

    name = "instant"

    def propose(self, request: tpet.Request) -> str:
        a, b = divmod(hash(request.seed) % 10**6, 1000)
        return (
            f"```python\nWAIT = {a / 5000}\nNEAR = {b / 300}\n\n\ndef score(phase, junction):\n"
            "    return phase.queue + WAIT * phase.total_wait + NEAR * phase.approaching\n```"
        )


class Clock:
    """Notes the processor time of this process, which runs no episode, at each generation."""

    def __init__(self) -> None:
        self.times: list[float] = []

    def began(self, *_: Any) -> None: ...

    def working(self, *_: Any) -> None: ...

    def finished(self, *_: Any) -> None:
        self.times.append(time.process_time())


def loop_cost() -> Table:
    clock = Clock()
    with tempfile.TemporaryDirectory() as temporary:
        run = Path(temporary, "run")
        size = {"generations": GENERATIONS, "population": POPULATION, "duration": 300}
        lean = {"tuning": False, "counterfactual": False, "samples": 1}
        evolved_from_scratch("single", run, proposer=Instant(), progress=clock, **size, **lean)
        inspecting = best(lambda: run_tpet("inspect", run))
    rows = []
    for first in 0, (GENERATIONS - WINDOW) // 2, GENERATIONS - WINDOW:
        each = (clock.times[first + WINDOW] - clock.times[first]) / (WINDOW * POPULATION)
        span = f"{first * POPULATION + 1:,} to {(first + WINDOW) * POPULATION:,}"
        rows.append([f"the loop's own cost, candidates {span}", f"{1000 * each:.2f}"])
    rows.append(["tpet inspect on that run", f"{1000 * inspecting:.0f}"])
    return Table("A run of 10,000 candidates", ("", "ms"), rows)


def paper_sized_run() -> Table:
    with tempfile.TemporaryDirectory() as temporary:
        rows = []
        for number, arguments in enumerate(([], ["jinan-1", "--protocol", "paper"])):
            run = Path(temporary, str(number))
            taken = seconds(lambda: run_tpet("evolve", *arguments, "--out", run))  # noqa: B023
            verdict, report = tpet.open_run(run).verdict, (run / "report.html").stat().st_size
            figures = f"{taken:.0f}", f"{verdict.episodes:,}", f"{report / 1e6:.1f}"
            rows.append([" ".join(["tpet evolve", *arguments]), *figures])
    return Table("Whole runs, once each", ("", "s", "episodes", "report, MB"), rows)
