"""Run a controller on the untouched demand and on its samples."""

from collections.abc import Callable, Iterable, Sequence

from tpet.episode.comparison import Row
from tpet.episode.controllers import Controller, is_guarded
from tpet.episode.evaluator import Evaluator, Traffic, play_audited
from tpet.episode.metrics import Metrics
from tpet.errors import PolicyError
from tpet.pool.jobs import Pool
from tpet.scenario.retiming import Retiming


def start_row(
    evaluator: Evaluator,
    pool: Pool[Evaluator],
    controller: Controller,
    *,
    scenario: int,
    samples: Sequence[int],
) -> Callable[[], Row]:
    """Start the episodes, and return a function that waits for their row."""
    futures = [
        pool.submit(play_audited, controller, Traffic(scenario, each)) for each in (None, *samples)
    ]
    return lambda: row_of(evaluator, controller, scenario, (each.result() for each in futures))


def row_of(
    evaluator: Evaluator, controller: Controller, scenario: int, episodes: Iterable[Metrics]
) -> Row:
    """Wait for the episodes: first the one on the untouched demand, and then the samples."""
    name = evaluator.scenarios[scenario].name
    try:
        untouched, *resampled = episodes
    except PolicyError as error:
        raise PolicyError(f"{controller.name} failed on {name}: {error}") from None
    return Row(
        policy=controller.name,
        scenario=name,
        protocol=evaluator.rules.describe(),
        backend=evaluator.backends[scenario],
        guarded=is_guarded(controller),
        untouched=untouched,
        resampled=tuple(resampled),
        retiming=controller.mode if isinstance(controller.mode, Retiming) else None,
    )
