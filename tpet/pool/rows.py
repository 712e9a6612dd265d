"""Run a controller on the untouched demand and on its samples."""

from collections.abc import Callable, Sequence

from tpet.episode.comparison import Row
from tpet.episode.controllers import Controller, is_guarded
from tpet.episode.evaluator import Evaluator, Traffic, play_audited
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

    def row() -> Row:
        name = evaluator.scenarios[scenario].name
        try:
            untouched, *resampled = (future.result() for future in futures)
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

    return row
