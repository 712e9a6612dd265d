"""The paper's rows as a grid, and its results as files."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tpet.archive.folder import is_run
from tpet.archive.records import Candidate, Generation
from tpet.archive.session import Session, Terms
from tpet.episode.baselines import controller_named
from tpet.episode.evaluator import Evaluator, Traffic, play, play_audited
from tpet.episode.samples import sample_numbers
from tpet.errors import InputError
from tpet.experiments.grid import Cell, Grid, Measurement, Reproduction, Say, Work
from tpet.experiments.runner import kept_in, run_grid
from tpet.experiments.settings import ROWS, GridSettings, ReproduceSettings
from tpet.experiments.tpet_paper import learners, tables
from tpet.experiments.tpet_paper.llmlight import TEMPLATE, LLMLight
from tpet.experiments.tpet_paper.results import Result, measured_result, published_results
from tpet.llm.roster import Roster
from tpet.llm.templates import Prompts, shipped_templates
from tpet.policy.library import classic_sources
from tpet.pool.jobs import Pool
from tpet.report.tables import records_csv
from tpet.rl.settings import Learning
from tpet.scenario.base import Scenario
from tpet.scenario.settings import Conditions
from tpet.search.plan import Plan
from tpet.search.planning import create_evolution
from tpet.search.run import REPORT, Run
from tpet.search.running import finish_evolution
from tpet.search.settings import EvolveSettings
from tpet.settings import declared, declared_in, with_values

SCENARIOS = ("jinan-1", "jinan-2", "hangzhou")
PROMPT = "prompt"  # the note that keeps LLMLight's template: a new one would be paid for again
# These may differ between one command and the next. All others decide the results.
FREE = {"out", "rows", *declared(GridSettings)} - {"model", "temperature", "max_tokens"}
PROGRESS_SECONDS = 300  # of simulated time, between LLMLight's lines of progress
START_UP_SECONDS = 4  # for an evolution to start its workers and write its report


class TpetPaper:
    def __init__(self, scenarios: Mapping[str, Scenario], settings: ReproduceSettings, say: Say):
        self._labels = list(scenarios)
        self._settings = settings
        self._say = say
        self._folder = settings.out or Path("runs/reproduction")
        episode = settings.episode
        self._evaluator = Evaluator(list(scenarios.values()), episode.rules, episode.backend)
        for number in range(len(scenarios)):
            self._evaluator.check(number)
        self._prompt = kept_in(self._folder, PROMPT, shipped_templates()[f"{TEMPLATE}.j2"])
        self._paces: dict[int, float] = {}
        self._obstacles = {
            (scenario, row): reason
            for scenario in range(len(scenarios))
            for row in settings.rows or ROWS
            if ROWS[row].kind == "learned"
            and (reason := learners.obstacle(self._evaluator, scenario, Learning(method=row)))
        }
        if settings.rows and self._obstacles:
            raise InputError(next(iter(self._obstacles.values())))

    def reproduce(self) -> Reproduction[Result]:
        cells = [  # each run in turn, so that a table fills out early
            self._cell(scenario, row, run)
            for run in range(1, self._settings.runs + 1)
            for scenario in range(len(self._labels))
            for row in ROWS
            if self._settings.llm.model or ROWS[row].kind != "online"
        ]
        grid = Grid(
            kind="reproduction",
            folder=self._folder,
            cells=cells,
            shared=self._evaluator,
            fixed=self._fixed_settings(),
            kept={PROMPT: self._prompt},
            rows=lambda done: list(self._results(cells, done)),
            files=self._files,
        )
        return run_grid(grid, self._settings, self._say)

    def _fixed_settings(self) -> dict[str, Any]:
        """A server may move, so its address is not among them."""

        def shared(values: list[Any]) -> Any:
            return values[0] if len(set(values)) == 1 else values

        scenarios = self._evaluator.scenarios
        given = declared_in(self._settings)
        return {name: each.default for name, each in given.items() if name not in FREE} | {
            "scenarios": [f"{each.name} {each.fingerprint[:12]}" for each in scenarios],
            "backend": shared(self._evaluator.backends),
            "base_url": "given" if self._settings.llm.base_url else None,
            **{
                name: shared([getattr(each.conditions, name) or None for each in scenarios])
                for name in declared(Conditions)
            },
        }

    def _cell(self, scenario: int, row: str, run: int) -> Cell:
        seed = self._settings.search.seed + run - 1
        kind = ROWS[row].kind
        name = re.sub(r"[^\w-]+", "-", self._evaluator.scenarios[scenario].name)
        folder = self._folder / f"{scenario + 1}-{name}" / f"{row}-{run}"
        learning = Learning(method=row, episodes=self._settings.rounds, seed=seed % 2**31)
        learned = partial(
            learners.train_and_test, scenario=scenario, learning=learning, folder=folder.absolute()
        )
        # A cluster's workers could not write a training to this disk.
        trains_here = kind == "learned" and self._settings.pool.scheduler is not None
        measures: dict[str, Callable[[Any], Measurement]] = {
            "classic": partial(_classic, scenario, row, seed),
            "learned": (lambda _: learned(self._evaluator)) if trains_here else learned,
            "online": partial(self._online, scenario, f"{scenario}/{row}/{run}"),
            "evolved": partial(self._evolved, scenario=scenario, row=row, seed=seed, folder=folder),
        }
        return Cell(
            method=row,
            scenario=str(scenario),
            seed=run,
            title=f"{ROWS[row].title} on {self._labels[scenario]}, run {run}",
            runs_alone=trains_here or kind in ("online", "evolved"),
            measure=measures[kind],
            work=partial(self._work, scenario, kind, folder),
            is_wanted=row in (self._settings.rows or ROWS)
            and (scenario, row) not in self._obstacles,
        )

    def _online(self, scenario: int, key: str, session: Session) -> Measurement:
        def report(second: int) -> None:
            if second and second % PROGRESS_SECONDS == 0:
                self._say(f"  {second:,} s simulated, {session.budget.requests:,} requests in all")

        threads = ThreadPoolExecutor(self._settings.limits.concurrency)
        prompts = Prompts({f"{TEMPLATE}.j2": self._prompt})
        asker = LLMLight(
            session=session, prompts=prompts, threads=threads, episode=key, on_decision=report
        )
        try:
            metrics = play_audited(self._evaluator, asker, Traffic(scenario))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return Measurement(metrics, replies=asker.replies, invalid_replies=asker.invalid_replies)

    def _evolved(
        self, session: Session, *, scenario: int, row: str, seed: int, folder: Path
    ) -> Measurement:
        from tpet.report.writing import write_page  # which a worker is spared, with Matplotlib

        settings, episode = self._settings, self._settings.episode
        evaluator = Evaluator([self._evaluator.scenarios[scenario]], episode.rules, episode.backend)
        if not is_run(folder):
            own = {"seed": seed, "ssa": ROWS[row].ssa, "caf": ROWS[row].caf}
            search = with_values(settings.search, own)
            chosen = EvolveSettings(
                out=folder,
                from_scratch=True,
                search=search,
                llm=Roster.of(settings.llm),
                episode=episode,
            )
            create_evolution(chosen, evaluator)
        run = finish_evolution(
            Run.open(folder),
            Terms(access=settings.llm, limits=session.budget),
            settings.pool,
            generations=settings.search.generations,
            evaluator=evaluator,
            progress=_GenerationLines(self._say),
        )
        write_page(run, folder / REPORT)
        rows = run.verdict.rows if run.verdict else ()
        fitness = tuple(each.fitness[0] for each in run.generations())
        tuned = sum(each.operator == "tuning" for each in run.candidates())
        return Measurement(rows[0].untouched if rows else None, fitness=fitness, tuned=tuned)

    def _work(self, scenario: int, kind: str, folder: Path, pool: Pool[Evaluator]) -> Work:
        if scenario not in self._paces:
            self._paces[scenario] = pool.submit(_episode_seconds, scenario).result()
        pace = self._paces[scenario]
        search, evaluator = self._settings.search, self._evaluator
        if kind == "classic":
            return Work(1, pace)
        decisions = evaluator.scenarios[scenario].duration / evaluator.rules.decision_interval
        if kind == "learned":
            rounds = self._settings.rounds
            return Work(rounds + 1, rounds * (pace + decisions * learners.SECONDS_PER_STEP))
        if kind == "online":
            signals = int((evaluator.control(scenario).phase_counts > 0).sum())
            return Work(1, pace, requests=signals * math.ceil(decisions), at_once=signals)
        left = search.generations - (len(Run(folder).generations()[1:]) if is_run(folder) else 0)
        budget = search.episodes_per_generation([evaluator.backends[scenario]])
        training, final = search.sample_counts(budget, scenarios=1)
        judged = (search.population + search.survivors + 1) * training
        seeds_and_verdict = (len(classic_sources()) + 3) * (2 * training + final + 1)
        episodes = max(judged, budget if search.tuning else 0) * left + seeds_and_verdict
        requests = math.ceil(search.requests * left / search.generations)
        return Work(
            episodes, START_UP_SECONDS + episodes * pace, requests, at_once=search.population
        )

    def _results(self, cells: list[Cell], done: Mapping[str, Measurement]) -> Iterator[Result]:
        for number, (label, scenario) in enumerate(zip(self._labels, self._evaluator.scenarios)):
            place = {"backend": self._evaluator.backends[number], "duration": scenario.duration}
            for name, row in ROWS.items():
                own = (c for c in cells if (c.scenario, c.method) == (str(number), name))
                runs = {cell.seed: done[cell.key] for cell in own if cell.key in done}
                obstacle = "" if runs else self._obstacles.get((number, name), "")
                yield measured_result(
                    row, runs, self._settings, scenario=label, obstacle=obstacle, **place
                )
            yield from published_results(label, scenario.fingerprint)

    def _files(self, rows: Sequence[Result]) -> Iterator[tuple[str, str | bytes]]:
        from tpet.experiments.tpet_paper.figure import curves_png  # Matplotlib is slow to import

        files = {
            "results.csv": tables.result_records(rows),
            "runs.csv": tables.run_records(rows),
            "figure-4.csv": tables.curve_records(rows),
        }
        for name, records in files.items():
            if records:
                yield name, records_csv(records)
        if image := curves_png(rows, self._settings.search.objective):
            yield "figure-4.png", image


def _classic(scenario: int, row: str, seed: int, evaluator: Evaluator) -> Measurement:
    """The traffic is the same in every run, so the seed is the controller's alone."""
    return Measurement(play_audited(evaluator, controller_named(row), Traffic(scenario), seed=seed))


def _episode_seconds(evaluator: Evaluator, scenario: int) -> float:
    """A job. The first episode also loads the compiled code."""
    policy = controller_named("max-pressure")
    samples = sample_numbers("training", 2)
    return min(play(evaluator, policy, Traffic(scenario, each)).wall_seconds for each in samples)


@dataclass(frozen=True)
class _GenerationLines:
    say: Say

    def began(self, plan: Plan, folder: str, generations_done: int) -> None:
        if generations_done:
            self.say(f"  carrying on after generation {generations_done - 1}")

    def working(self, activity: str, requests: int, tokens: int) -> None:
        """One line a generation is enough over so many evolutions."""

    def finished(self, generation: Generation, best: Candidate) -> None:
        if generation.number:
            self.say(f"  generation {generation.number}: fitness {generation.fitness[0]:.3f}")
