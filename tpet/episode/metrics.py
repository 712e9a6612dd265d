"""The figures of one episode. Objectives, tables, prompts and the manual derive from these."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from statistics import stdev
from typing import Any, NamedTuple

from tpet.audit.findings import Audit


class Metric(NamedTuple):
    meaning: str  # a few words, for a prompt
    definition: str
    is_cost: bool = True  # lower is better, so an objective may weigh it
    is_whole: bool = False
    is_shown: bool = True  # in the tables that compare policies
    is_optional: bool = False  # NaN where a scenario has none of those whom it is about


def metric(meaning: str, definition: str, **traits: bool) -> Any:
    """Declare a metric. It is NaN in an episode that was stored before it was declared."""
    declared = Metric(meaning, definition, **traits)
    return field(default=math.nan, compare=not declared.is_optional, metadata={"metric": declared})


@dataclass(frozen=True, kw_only=True)
class Metrics:
    delay: float = metric(
        "time lost per vehicle, against free flow",
        "A vehicle's time since it was due to leave, less the free-flow time for the distance "
        "that it covered. The mean over every vehicle that was due.",
    )
    travel_time: float = metric(
        "mean trip time",
        "CityFlow's own average: from when a vehicle was due until it finished or the episode "
        "ended, over every vehicle that was due.",
    )
    att: float = metric(
        "mean time on the approaches to signals",
        "The papers' average travel time: for each junction, from a vehicle's first arrival on its "
        "approaches to its last departure from them. Summed over junctions, and averaged over the "
        "vehicles that got onto the map.",
    )
    aql: float = metric(
        "mean number of stopped vehicles",
        "The papers' average queue length: stopped vehicles on all approaches, averaged over "
        "every 30th second.",
    )
    awt: float = metric(
        "mean current wait of the vehicles that are stopped",
        "The papers' average waiting time: the mean current stop of the stopped vehicles, "
        "averaged over every 30th second.",
    )
    max_wait: float = metric("the longest single stop", "The longest unbroken stop.", is_whole=True)
    max_red: float = metric(
        "the longest red with a vehicle waiting",
        "The longest red with a vehicle waiting throughout, at any signal. A turn that gives way "
        "and finds no gap counts as waiting, if its plan has a protected green for it.",
        is_whole=True,
        is_shown=False,
    )
    stops: float = metric(
        "stops per vehicle",
        "How often a vehicle came to a stand, apart from a bus at its stop. The mean over every "
        "vehicle that was due.",
        is_shown=False,
    )
    bus_delay: float = metric(
        "time lost per bus or tram",
        "The `delay` of buses, coaches and trams alone. Time at their stops is not delay.",
        is_shown=False,
        is_optional=True,
    )
    bicycle_delay: float = metric(
        "time lost per bicycle", "The `delay` of bicycles alone.", is_shown=False, is_optional=True
    )
    pedestrian_delay: float = metric(
        "time that a pedestrian waits at crossings",
        "The time that a pedestrian stood waiting for crossings. The mean over every pedestrian "
        "who came to one.",
        is_shown=False,
        is_optional=True,
    )
    vehicles: float = metric(
        "vehicles", "Vehicles that were due to leave.", is_cost=False, is_whole=True, is_shown=False
    )
    finished: float = metric(
        "trips finished", "Vehicles that ended their trips.", is_cost=False, is_whole=True
    )
    wall_seconds: float = field(default=0.0, compare=False)
    incidents: Mapping[str, float] = field(default_factory=dict)
    audit: Audit | None = None  # None if the episode was not audited


METRICS: dict[str, Metric] = {f.name: f.metadata["metric"] for f in fields(Metrics) if f.metadata}
COSTS = tuple(name for name, each in METRICS.items() if each.is_cost)


def measured(metrics: Metrics) -> list[str]:
    """Return the names of the metrics that apply to an episode."""
    return [name for name in METRICS if not math.isnan(getattr(metrics, name))]


def spread_of(values: Sequence[float]) -> float | None:
    """Return the standard deviation, if there are two or more values and all were measured."""
    return stdev(values) if len(values) > 1 and not math.isnan(sum(values)) else None
