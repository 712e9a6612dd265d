"""Run several controllers on the same traffic."""

from collections.abc import Sequence
from concurrent.futures import Future

from tpet.episode.bench import Bench, Traffic, play
from tpet.episode.comparison import Row
from tpet.episode.controllers import Controller, is_guarded
from tpet.episode.metrics import Metrics
from tpet.episode.pool import Pool
from tpet.errors import PolicyError


def compare_controllers(
    bench: Bench,
    pool: Pool,
    entries: Sequence[tuple[int, Controller]],
    samples: Sequence[int],
) -> list[Row]:
    """Return a row for each (scenario number, controller)."""

    def row(scenario: int, controller: Controller, futures: list[Future[Metrics]]) -> Row:
        name = bench.scenarios[scenario].name
        try:
            untouched, *resampled = (future.result() for future in futures)
        except PolicyError as error:
            raise PolicyError(f"{controller.name} failed on {name}: {error}") from None
        setting = name, bench.rules.describe(), bench.backends[scenario]
        return Row(controller.name, *setting, is_guarded(controller), untouched, tuple(resampled))

    started = [
        [pool.submit(play, controller, Traffic(scenario, sample)) for sample in (None, *samples)]
        for scenario, controller in entries
    ]
    return [row(*entry, futures) for entry, futures in zip(entries, started)]
