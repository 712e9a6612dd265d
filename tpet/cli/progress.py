"""What `evolve` and `resume` show while they run."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from tpet.archive.records import Candidate, Generation
from tpet.cli.terminal import console, say
from tpet.errors import TpetError
from tpet.report.spending import Spending, requests_and_tokens
from tpet.report.text import roughly
from tpet.search.plan import BUILT_IN, Plan
from tpet.search.run import Run


class LiveProgress:
    def __init__(self) -> None:
        self._bar = Progress(
            BarColumn(20),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=console(),
            transient=True,
            disable=not console().is_terminal,
            refresh_per_second=4,
        )
        self._task = self._bar.add_task("loading", total=None)
        self._total = self._timed = 0  # generations: in all, and since the clock was started
        self._since = time.monotonic()
        self._spending: Spending | None = None

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.stop()
        if self._spending:
            with suppress(TpetError):  # whatever stopped the run is the error to show
                seconds = roughly(self._spending.run.elapsed_seconds() or 0)
                say(f"The run has used {self._spending.in_words()}, in {seconds}.")

    def began(self, plan: Plan, folder: str, generations_done: int) -> None:
        names = ", ".join(s.name for s in plan.scenarios)
        self._total = plan.settings.generations
        say(f"Evolving on {names} ({plan.rules.describe()} protocol) in {folder}", "bold")
        if plan.proposer == BUILT_IN:
            say("No --model was given, so the built-in proposer writes the candidates.")
        else:
            self._spending = Spending(Run(Path(folder)))
            planned = plan.settings.requests
            say(f"{plan.proposer}: {planned:,} requests planned, plus one for each repair.")
            if made := self._spending.run.usage()["requests"]:
                say(f"{made:,} replies are already stored, and are not asked for again.")
        episodes = plan.episodes_per_generation * self._total
        size = f"{self._total} generation{'s' * (self._total > 1)} of {plan.settings.population}"
        say(f"{size}, with a budget of {episodes:,} episodes.")
        self._bar.update(self._task, total=self._total, completed=max(0, generations_done - 1))
        self._since = time.monotonic()

    def working(self, activity: str, requests: int, tokens: int) -> None:
        spent = f", {requests_and_tokens(requests, tokens)}" if self._spending else ""
        self._bar.update(self._task, description=activity + spent)

    def finished(self, generation: Generation, best: Candidate) -> None:
        number = generation.number
        self._bar.update(self._task, completed=number)
        if number == 0:
            say(
                f"The best seed is {best.name}. "
                "Fitness is the objective as a share of the best classic rule's."
            )
            self._since = time.monotonic()
            return
        self._timed += 1
        left = (time.monotonic() - self._since) / self._timed * (self._total - number)
        leader = f"candidate {best.id}" if best.is_evolved else f"still the seed {best.name}"
        broken = sum(generation.statuses.get(status, 0) for status in ("invalid", "failed"))
        say(
            f"Generation {number:>2}: fitness {generation.fitness[0]:.3f} ({leader})"
            + (f", {broken} unusable" if broken else "")
            + (f", {self._spending.in_words()}" if self._spending else "")
            + (f", about {roughly(left)} left" if number < self._total else "")
        )
