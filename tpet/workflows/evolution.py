"""Start an evolution, or carry one on."""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from tpet.archive.conversation import Conversation
from tpet.archive.folder import check_unused, unused_folder, writing
from tpet.archive.scenarios import reopen_scenario
from tpet.archive.store import Store
from tpet.episode.bench import Bench
from tpet.episode.pool import open_pool
from tpet.errors import InputError, TpetError
from tpet.llm.budget import Budget
from tpet.llm.model import ModelSettings
from tpet.llm.providers import open_model
from tpet.search import evolution
from tpet.search.briefing import Briefing
from tpet.search.composer.composer import Composer
from tpet.search.context import Context, Progress
from tpet.search.plan import BUILT_IN, PLAN, VERDICT, Plan
from tpet.search.proposer import ModelProposer, Proposer
from tpet.search.settings import Resources
from tpet.workflows.inputs import ScenarioSource
from tpet.workflows.planning import create_evolution, load_bench
from tpet.workflows.runs import Run, open_run
from tpet.workflows.settings import EvolveSettings, model_settings, part, read_settings

REPORT = "report.html"
MAX_THREADS = 256


class ResumeSettings(Resources):
    generations: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
    base_url: str | None = None
    api_key_env: str | None = None


def evolve(
    *scenarios: ScenarioSource,
    out: str | Path | None = None,
    config: str | Path | None = None,
    proposer: Proposer | None = None,
    progress: Progress | None = None,
    report: bool = True,
    **settings: Any,
) -> Run:
    """Evolve one policy for the scenarios, and return the finished run.

    The settings have the names of the command's options, and `config` is a TOML file of them.
    With neither `model` nor `proposer`, the built-in proposer writes the candidates.
    """
    given = settings | ({"scenarios": scenarios} if scenarios else {})
    chosen = read_settings(EvolveSettings, given, None if config is None else Path(config))
    model = model_settings(chosen)
    if model and proposer:
        raise InputError("Give a model or a proposer, not both.")
    if out is not None:
        check_unused(Path(out))
    with _proposing(proposer, model) as writer:
        bench = load_bench(chosen)
        folder = unused_folder(bench.scenarios[0].name) if out is None else Path(out)
        create_evolution(folder, chosen, bench, writer.name)
        with writing(folder) as store:
            _search(open_run(folder), store, bench, writer, part(Resources, chosen), progress)
    return _finished(folder, report)


def resume(
    folder: str | Path,
    *,
    proposer: Proposer | None = None,
    progress: Progress | None = None,
    report: bool = True,
    **settings: Any,
) -> Run:
    """Finish a run as if it had never stopped. `generations` sets a new, larger total."""
    chosen, folder = read_settings(ResumeSettings, settings), Path(folder)
    plan = open_run(folder).plan
    generations = chosen.generations or plan.settings.generations
    if generations < plan.settings.generations:
        raise InputError(f"--generations is the total, and is already {plan.settings.generations}.")
    with writing(folder) as store:
        if generations == plan.settings.generations and open_run(folder).verdict:
            return _finished(folder, report and not (folder / REPORT).exists())
        kept = [*plan.scenarios, *plan.tests]
        bench = Bench([reopen_scenario(folder, each) for each in kept], plan.rules, plan.backends)
        model = _model_to_resume(plan, chosen, proposer)
        stored = not (chosen.base_url or chosen.api_key_env)
        with _proposing(proposer, model, from_run=stored) as writer:
            longer = plan.settings.model_copy(update={"generations": generations})
            store.put_note(PLAN, replace(plan, settings=longer))
            _search(open_run(folder), store, bench, writer, part(Resources, chosen), progress)
    return _finished(folder, report)


def _model_to_resume(
    plan: Plan, chosen: ResumeSettings, proposer: Proposer | None
) -> ModelSettings | None:
    """An address and a key are paired only if the user gives both now."""
    if (proposer.name if proposer else BUILT_IN) != plan.proposer and (proposer or not plan.model):
        raise InputError(f"Resume this run with its own proposer, {plan.proposer!r}.")
    if plan.model is None or not (chosen.base_url or chosen.api_key_env):
        return plan.model
    if plan.model.base_url and not chosen.base_url:
        raise InputError("Give --base-url as well: a key is never sent to a stored address.")
    return plan.model.model_copy(update=chosen.model_dump(include={"base_url", "api_key_env"}))


@contextmanager
def _proposing(
    proposer: Proposer | None, model: ModelSettings | None, from_run: bool = False
) -> Iterator[Proposer]:
    if proposer or model is None:
        yield proposer or Composer()
    else:
        with closing(open_model(model, from_run=from_run)) as opened:
            yield ModelProposer(opened)


def _search(
    run: Run,
    store: Store,
    bench: Bench,
    proposer: Proposer,
    resources: Resources,
    progress: Progress | None,
) -> None:
    plan, (requests, *tokens) = run.plan, store.usage()
    limits = resources.request_limit, resources.token_limit, resources.time_limit
    budget = Budget(*limits, requests=requests, tokens=sum(tokens))
    conversation = Conversation(store, budget, resources.concurrency, plan.proposer != BUILT_IN)
    threads = ThreadPoolExecutor(min(MAX_THREADS, max(8, plan.settings.population)))
    if progress:
        progress.began(plan, str(run.folder), len(store.generations()))
    with ExitStack() as cleanup:
        cleanup.callback(threads.shutdown, wait=False, cancel_futures=True)
        pool = cleanup.enter_context(open_pool(bench, resources.workers, resources.scheduler))
        cleanup.callback(conversation.stop, TpetError("The run has stopped."))
        helpers = conversation, budget, Briefing(plan, bench), threads.submit
        try:
            verdict = evolution.evolve(
                Context(plan, store, bench, pool, proposer, *helpers, progress)
            )
        except Exception:
            conversation.drain()  # the requests in flight are paid for
            logging.getLogger(__name__).info("To carry on: tpet resume %s", run.folder)
            raise
    store.put_note(f"{VERDICT}/{plan.settings.generations}", verdict)


def _finished(folder: Path, report: bool) -> Run:
    if report:
        from tpet.workflows.reporting import write_report

        write_report(folder, folder / REPORT)
    return open_run(folder)
