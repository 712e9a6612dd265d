"""The figures of one episode. They are plain data, so reading them needs no simulator."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# Those that an objective may weigh. Lower is better for each.
COSTS = ("delay", "travel_time", "att", "aql", "awt", "max_wait", "max_red")


@dataclass(frozen=True)
class Metrics:
    travel_time: float
    delay: float
    att: float
    aql: float
    awt: float
    max_wait: float
    max_red: float
    vehicles: float
    finished: float
    wall_seconds: float = field(compare=False)
    incidents: Mapping[str, float] = field(default_factory=dict)
