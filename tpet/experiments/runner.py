"""Run what a folder lacks of a grid. Each measurement is stored as soon as it is made."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from tpet.archive.folder import ARCHIVE, KIND, check_unused, create_run, is_run, reading, writing
from tpet.archive.outputs import write_output
from tpet.archive.session import Session, Terms, check_model, open_session
from tpet.archive.store import Store
from tpet.errors import InputError, PolicyError, TpetError
from tpet.experiments.grid import Cell, Estimate, Grid, Measurement, Reproduction, RowType, Say
from tpet.experiments.settings import GridSettings
from tpet.llm.budget import Budget
from tpet.pool.jobs import Pool, open_pool
from tpet.pool.local import WorkerDiedError
from tpet.pool.settings import usable_cores
from tpet.report.text import plain, roughly
from tpet.settings import declared

MEASUREMENTS = "measurements"  # the folder's archive
SETTINGS = "settings"  # a note in it
SECONDS_PER_REPLY = 10  # a guess: nothing is known of a model before it is asked
Kept = TypeVar("Kept")


def kept_in(folder: Path, key: str, usual: Kept) -> Kept:
    """Return what a folder stored when it was begun, or what a new one will."""
    if not is_run(folder / MEASUREMENTS):
        return usual
    with reading(folder / MEASUREMENTS) as store:
        return store.note(key, type(usual)) or usual


def run_grid(grid: Grid[RowType], settings: GridSettings, say: Say) -> Reproduction[RowType]:
    done = _stored(grid, settings)
    left = list({c.key: c for c in grid.cells if c.is_wanted and c.key not in done}.values())
    model = settings.llm.if_named()
    if not any(cell.runs_alone for cell in left):
        model = None
    if not settings.dry_run:
        check_model(model)
    with ExitStack() as cleanup:
        workers = settings.pool.workers, settings.pool.scheduler
        pool = cleanup.enter_context(open_pool(grid.shared, *workers))
        estimate = _estimate(left, len(done), settings, pool)
        for sentence in _in_words(estimate, settings):
            say(sentence)
        if settings.dry_run:
            return Reproduction(grid.folder, estimate, grid.rows(done))
        if not is_run(archive := grid.folder / MEASUREMENTS):
            create_run(archive, grid.kind, lambda store: _fill(grid, store))
        store = cleanup.enter_context(writing(archive))  # which keeps a second command out
        _check_settings(grid, settings, store)
        terms = _shared_terms(grid.folder, settings)
        session = cleanup.enter_context(open_session(archive, store, model, terms))
        try:
            for number, (cell, found) in enumerate(_measure(left, session, pool, say), 1):
                store.put_note(cell.key, found)
                # Read back, so that a fresh measurement and a reused one print alike.
                done[cell.key] = store.note(cell.key, Measurement) or found
                say(f"[{number}/{len(left)}] {cell.title}")
        except BaseException:
            message = "What was done is kept in %s. Repeat the command to carry on."
            logging.getLogger(__name__).info(message, grid.folder)
            raise
    rows = grid.rows(done)
    files = [write_output(grid.folder / name, content) for name, content in grid.files(rows)]
    return Reproduction(grid.folder, estimate, rows, files)


def _measure(
    cells: Sequence[Cell], session: Session, pool: Pool[Any], say: Say
) -> Iterator[tuple[Cell, Measurement]]:
    session.budget.check_time()
    started = {pool.submit(cell.measure): cell for cell in cells if not cell.runs_alone}
    for future in as_completed(started):
        cell = started.pop(future)
        try:
            found = future.result()
        except WorkerDiedError as error:
            raise TpetError(f"{cell.title} is not done: {error} Try fewer --workers.") from None
        except PolicyError as error:
            raise PolicyError(f"{cell.title}: {error}") from None
        yield cell, found
        if started:
            session.budget.check_time()
    pool.close()
    for cell in (cell for cell in cells if cell.runs_alone):
        session.budget.check_time()
        say(f"Running {cell.title}")
        yield cell, cell.measure(session)


def _shared_terms(folder: Path, settings: GridSettings) -> Terms:
    """One budget covers the folder and every run in it. Only a model's replies count."""
    limits = settings.limits
    usages = []
    if settings.llm.model is None:
        limits = replace(limits, request_limit=None, token_limit=None)
    else:
        for archive in (folder / MEASUREMENTS / ARCHIVE, *folder.glob(f"*/*/{ARCHIVE}")):
            with reading(archive.parent) as store:
                usages.append(store.usage())
    return Terms(access=settings.llm, limits=Budget(limits, *usages))


def _fill(grid: Grid[Any], store: Store) -> None:
    for key, value in {SETTINGS: plain(dict(grid.fixed)), **grid.kept}.items():
        store.put_note(key, value)


def _stored(grid: Grid[Any], settings: GridSettings) -> dict[str, Measurement]:
    archive = grid.folder / MEASUREMENTS
    if not is_run(archive):
        check_unused(archive if archive.exists() else grid.folder)
        return {}
    with reading(archive) as store:
        _check_settings(grid, settings, store)
        found = {cell.key: store.note(cell.key, Measurement) for cell in grid.cells}
    return {key: each for key, each in found.items() if each}


def _check_settings(grid: Grid[Any], settings: GridSettings, store: Store) -> None:
    """A setting that was declared after the folder was begun had its default then."""
    if store.note(KIND, str) != grid.kind:
        raise InputError(f"{grid.folder} holds other experiments. Choose another --out.")
    usual = {name: each.default for name, each in declared(type(settings)).items()}
    before = plain(usual) | (store.note(SETTINGS, dict) or {})
    changes = [
        f"{name} was {_shown(before.get(name))} and is now {_shown(value)}"
        for name, value in plain(dict(grid.fixed)).items()
        if before.get(name) != value
    ]
    if changes:
        raise InputError(
            f"{grid.folder} was begun with other settings: {'; '.join(changes)}. "
            "Repeat them, or choose another --out."
        )


def _shown(value: object) -> str:
    return "not set" if value is None else str(value)


def _estimate(
    cells: Sequence[Cell], done: int, settings: GridSettings, pool: Pool[Any]
) -> Estimate:
    works = [cell.work(pool) for cell in cells]
    asking = works if settings.llm.model else []
    concurrency = settings.limits.concurrency
    rounds = sum(w.requests / w.at_once * math.ceil(w.at_once / concurrency) for w in asking)
    return Estimate(
        runs=len(cells),
        runs_done=done,
        episodes=sum(work.episodes for work in works),
        requests=sum(work.requests for work in asking),
        simulation_seconds=sum(w.seconds for w in works)
        / (settings.pool.workers or usable_cores()),
        model_seconds=rounds * SECONDS_PER_REPLY,
    )


def _in_words(estimate: Estimate, settings: GridSettings) -> Iterable[str]:
    done = f" ({estimate.runs_done} are done already)" if estimate.runs_done else ""
    yield (
        f"Planned: {estimate.runs} run(s){done}, in about {estimate.episodes:,} episode(s). "
        f"They take roughly {roughly(estimate.simulation_seconds)} to run here."
    )
    if model := settings.llm.model:
        yield (
            f"{model}: up to {estimate.requests:,} requests planned, plus one for each repair. "
            f"At {SECONDS_PER_REPLY} s a reply they add {roughly(estimate.model_seconds)}."
        )
    elif "model" in declared(type(settings)):
        yield "No --model was given, so 0 requests are planned. Each row says what stood in."
