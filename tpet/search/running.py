"""Take an evolution from wherever it stands to its end. A new run and a resumed one go alike."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from tpet.archive.folder import writing
from tpet.archive.records import Verdict
from tpet.archive.run import PLAN
from tpet.archive.session import Terms, open_session
from tpet.episode.evaluator import Evaluator
from tpet.errors import InputError
from tpet.llm.roster import Roster, check_priced
from tpet.llm.settings import Limits
from tpet.pool.jobs import open_pool
from tpet.pool.settings import Workers
from tpet.search.accounts import accounts_of
from tpet.search.briefing import Briefing
from tpet.search.composer.composer import Composer
from tpet.search.context import Context, Progress
from tpet.search.evolution import evolve
from tpet.search.plan import BUILT_IN, VERDICT, proposer_name
from tpet.search.planning import with_generations
from tpet.search.proposer import ModelProposer, Proposer
from tpet.search.run import Run

MAX_THREADS = 256


def finish_evolution(
    run: Run,
    terms: Terms,
    workers: Workers,
    *,
    generations: int | None = None,
    evaluator: Evaluator | None = None,
    proposer: Proposer | None = None,
    progress: Progress | None = None,
) -> Run:
    """`generations` sets a new total. `evaluator` saves loading the run's scenarios again."""
    with writing(run.folder) as store, ExitStack() as cleanup:
        plan = with_generations(run.plan, generations)
        prices = plan.prices | Roster.of(terms.access).prices(plan.model_names)
        plan = replace(plan, prices=prices)
        if isinstance(terms.limits, Limits):
            check_priced(terms.limits, plan.model_names, prices)
        stored = len(store.generations())
        if plan.settings.generations < stored - 1:
            raise InputError(f"--generations is the total, and the run has finished {stored - 1}.")
        verdict_key = f"{VERDICT}/{plan.settings.generations}"
        if store.note(verdict_key, Verdict):
            if plan != run.plan:
                store.put_note(PLAN, plan)
            return Run(run.folder)
        offered = proposer.name if proposer else proposer_name(plan.model_names)
        if offered != plan.proposer:
            raise InputError(f"Resume this run with its own proposer, {plan.proposer!r}.")
        cleanup.enter_context(store.timing())
        evaluator = evaluator or run.evaluator()
        threads = ThreadPoolExecutor(min(MAX_THREADS, max(8, plan.settings.population)))
        cleanup.callback(threads.shutdown, wait=False, cancel_futures=True)
        pool = cleanup.enter_context(open_pool(evaluator, workers.workers, workers.scheduler))
        paid = plan.proposer != BUILT_IN
        models = () if proposer else plan.models
        cost = sum(
            each.cost or 0.0 for each in accounts_of(plan, store.exchanges() if prices else ())
        )
        session = cleanup.enter_context(
            open_session(run.folder, store, models, terms, paid=paid, prices=prices, cost=cost)
        )
        store.put_note(PLAN, plan)
        if progress:
            progress.began(plan, str(run.folder), stored)
        context = Context(
            plan=plan,
            store=store,
            evaluator=evaluator,
            pool=pool,
            proposer=proposer or (ModelProposer(session.models) if models else Composer()),
            session=session,
            briefing=Briefing(plan, evaluator),
            spawn=threads.submit,
            progress=progress,
        )
        store.put_note(verdict_key, evolve(context))
    return Run(run.folder)
