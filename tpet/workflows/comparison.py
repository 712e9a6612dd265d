"""Compare any policies on any scenarios."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from tpet.episode.baselines import baseline_controllers
from tpet.episode.bench import Bench
from tpet.episode.comparing import compare_controllers
from tpet.episode.comparison import Row
from tpet.episode.pool import open_pool
from tpet.episode.samples import sample_numbers
from tpet.policy.library import classic_sources
from tpet.scenario.base import Conditions
from tpet.scenario.rules import Rules
from tpet.workflows.inputs import PolicySource, ScenarioSource, as_controller, as_scenario
from tpet.workflows.settings import EpisodeSettings, part, read_settings


class CompareSettings(EpisodeSettings):
    samples: Annotated[int, Field(ge=0, le=10_000)] = 5
    workers: Annotated[int, Field(ge=1, le=1024)] | None = None
    scheduler: str | None = None


def compare(
    scenarios: Sequence[ScenarioSource], policies: Sequence[PolicySource] = (), **settings: Any
) -> list[Row]:
    """Return a row for each scenario and policy; with no policies, for each baseline.

    Each runs on the untouched demand, and on the same `samples` resamplings of it.
    """
    chosen = read_settings(CompareSettings, settings)
    controllers = list(map(as_controller, [policies] if isinstance(policies, str) else policies))
    sources = [scenarios] if isinstance(scenarios, str) else scenarios
    loaded = [as_scenario(source, part(Conditions, chosen)) for source in sources]
    bench = Bench(loaded, part(Rules, chosen), chosen.backend)
    entries = [
        (number, controller)
        for number, backend in enumerate(bench.backends)
        for controller in controllers or baseline_controllers(backend, classic_sources())
    ]
    for number, controller in entries:
        bench.control(number, controller.mode)
    samples = sample_numbers("reporting", chosen.samples, "comparison")
    with open_pool(bench, chosen.workers, chosen.scheduler) as pool:
        return compare_controllers(bench, pool, entries, samples)
