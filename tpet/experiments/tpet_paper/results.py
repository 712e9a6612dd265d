"""What was measured, or published, for each of the paper's methods."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from statistics import fmean
from typing import Any, Literal

from tpet.episode.metrics import Metrics, spread_of
from tpet.experiments.grid import Measurement
from tpet.experiments.settings import PaperRow, ReproduceSettings
from tpet.files import read_toml
from tpet.report.tables import FIGURES
from tpet.resources import DATASETS
from tpet.search.plan import BUILT_IN

NO_PROPOSER = "none"
Status = Literal["measured", "published", "needs a model", "no valid policy", "not run"]


@dataclass(frozen=True, kw_only=True)
class Result:
    """One row of a table: a method on a scenario, over its runs."""

    scenario: str
    method: str
    status: Status
    proposer: str
    tuning: bool
    backend: str
    duration: int
    obstacle: str = ""  # why it could not be run
    runs: int = 0  # those behind the figures
    mean: Mapping[str, float] = field(default_factory=dict)
    sd: Mapping[str, float] = field(default_factory=dict)
    measurements: Mapping[int, Measurement] = field(default_factory=dict)  # by run, from 1

    @property
    def episodes(self) -> list[Metrics]:
        return [each.metrics for each in self.measurements.values() if each.metrics]

    @property
    def training(self) -> dict[str, float | None]:
        """For a row that learns: its size, and the mean time that a run took."""
        trained = [each for each in self.measurements.values() if each.parameters]
        return {
            "parameters": trained[0].parameters if trained else None,
            "cpu_seconds": fmean(each.cpu_seconds or 0 for each in trained) if trained else None,
        }


def measured_result(
    row: PaperRow, runs: Mapping[int, Measurement], settings: ReproduceSettings, **place: Any
) -> Result:
    """`place` gives the scenario, the backend, the duration and any obstacle."""
    model = settings.llm.model
    episodes = [each.metrics for each in runs.values() if each.metrics]
    status: Status = "measured" if episodes else "no valid policy" if runs else "not run"
    values = {name: [getattr(each, name) for each in episodes] for name in FIGURES}
    return Result(
        method=row.title,
        status="needs a model" if row.kind == "online" and not model else status,
        proposer={"evolved": model or BUILT_IN, "online": model}.get(row.kind) or NO_PROPOSER,
        tuning=row.kind == "evolved" and settings.search.tuning,
        runs=len(episodes),
        mean={name: fmean(each) for name, each in values.items() if each},
        sd={name: sd for name, each in values.items() if (sd := spread_of(each)) is not None},
        measurements=runs,
        **place,
    )


@cache
def published() -> dict[str, Any]:
    return read_toml(DATASETS / "published.toml")


def published_results(label: str, fingerprint: str) -> list[Result]:
    """Return the paper's rows for a scenario, if it is one of the paper's."""
    paper = published()
    return [
        Result(
            scenario=label,
            method=row["method"],
            status="published",
            proposer=row.get("proposer", NO_PROPOSER),
            tuning=False,
            backend="cityflow",
            duration=paper["duration"],
            runs=paper["runs"],
            mean={metric: mean for metric, (mean, _) in row[name].items()},
            sd={metric: sd for metric, (_, sd) in row[name].items()},
        )
        for name, known in paper["scenarios"].items()
        if known == fingerprint
        for row in paper["rows"]
    ]
