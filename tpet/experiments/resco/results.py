"""What was measured under RESCO's protocol and what RESCO published, in separate tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean, median
from typing import Any, Literal

from tpet.episode.metrics import spread_of
from tpet.experiments.grid import Measurement
from tpet.files import read_toml
from tpet.report.tables import Table, with_spread
from tpet.resources import DATASETS
from tpet.scenario.base import Scenario

LAST = 10  # episodes of a training


@dataclass(frozen=True, kw_only=True)
class RescoRow:
    """A controller's delay on a network, in seconds."""

    scenario: str
    controller: str
    status: Literal["measured", "published"]
    tests: int | None = None  # episodes behind `delay`
    delay: float | None = None  # their mean, without exploring
    delay_sd: float | None = None
    median: float | None = None  # which one jam does not move
    best: float | None = None  # a learner's best episode of training, or another's best test
    last_ten: float | None = None  # of a training
    parameters: int | None = None
    cpu_seconds: float | None = None  # of a training, without SUMO's own process


def measured_row(scenario: str, controller: str, runs: Sequence[Measurement]) -> RescoRow:
    tests = [delay for run in runs for delay in run.tests]
    curve = list(map(fmean, zip(*(run.curve for run in runs))))  # averaged first, as RESCO does
    return RescoRow(
        scenario=scenario,
        controller=controller,
        status="measured",
        tests=len(tests),
        delay=fmean(tests),
        delay_sd=spread_of(tests),
        median=median(tests),
        best=min(curve or tests),
        last_ten=fmean(curve[-LAST:]) if curve else None,
        parameters=runs[0].parameters,
        cpu_seconds=fmean(run.cpu_seconds or 0 for run in runs) if curve else None,
    )


@cache
def _published() -> dict[str, Any]:
    return read_toml(DATASETS / "resco.toml")


def published_rows(scenarios: Mapping[str, Scenario]) -> Iterator[RescoRow]:
    for label, scenario in scenarios.items():
        for network in _published()["networks"]:
            if network["fingerprint"] == scenario.fingerprint:
                for name, delays in network["delays"].items():
                    yield RescoRow(scenario=label, controller=name, status="published", **delays)


def resco_tables(rows: Sequence[RescoRow]) -> Iterator[Table]:
    def seconds(value: float | None, spread: float | None = None) -> str:
        return "-" if value is None else with_spread("delay", value, spread, 2)

    def cells(status: str) -> list[list[str]]:
        return [
            [
                *(each.scenario, each.controller, seconds(each.delay, each.delay_sd)),
                *map(seconds, (each.median, each.best, each.last_ten)),
            ]
            for each in rows
            if each.status == status
        ]

    header = ("scenario", "controller", "delay", "median", "best", "last ten")
    notes = [
        "delay: mean ± SD over the tests. best: a learner's best episode of training, which is "
        "RESCO's figure, or another's best test. last ten: the end of a training.",
        "These lights are not audited: RESCO's 3 s of yellow may be less than the plan's.",
        *(
            f"{each.controller} on {each.scenario}: {each.parameters:,} parameters, trained in "
            f"{each.cpu_seconds:.0f} s of CPU time besides SUMO's."
            for each in rows
            if each.parameters
        ),
    ]
    yield Table(
        "Measured under RESCO's protocol: delay in seconds", header, cells("measured"), notes
    )
    if quoted := cells("published"):
        source = f"From {_published()['source']}. Another SUMO gives other delays: do not compare."
        yield Table("Published, on SUMO 1.9 and for a whole hour", header, quoted, [source])
