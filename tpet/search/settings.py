"""Everything that shapes a run. The same names serve Python, TOML files and the archive."""

import math
from collections.abc import Iterable
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

from tpet.episode.metrics import COSTS
from tpet.errors import nearest

Count = Annotated[int, Field(ge=1, le=1_000_000)]
Workers = Annotated[int, Field(ge=1, le=1024)]

# A generation's episodes, by default. The other simulators are tens of times slower.
EPISODES_PER_GENERATION = {"builtin": 500, "cityflow": 50, "sumo": 100}


class SearchSettings(BaseModel):
    """What decides a run's result. These are fixed when it begins."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    generations: Count = 20
    population: Annotated[int, Field(ge=1, le=10_000)] = 20
    survivors: Count = 3
    description_interval: Count = 5
    seed: Annotated[int, Field(ge=0)] = 0
    episodes: Annotated[int, Field(ge=1)] | None = None
    samples: Annotated[int, Field(ge=1, le=1000)] | None = None
    objective: dict[str, Annotated[float, Field(gt=0)]] = Field({"delay": 1.0}, min_length=1)
    tuning: bool = True
    ssa: bool = True
    caf: bool = True
    counterfactual: bool = True

    @field_validator("objective")
    @classmethod
    def _known_costs(cls, objective: dict[str, float]) -> dict[str, float]:
        for name in objective:
            if name not in COSTS:
                raise ValueError(f"unknown metric {name!r}. {nearest(name, COSTS)}")
        return objective

    def episodes_per_generation(self, backends: Iterable[str]) -> int:
        if self.episodes:
            return math.ceil(self.episodes / self.generations)
        return min(EPISODES_PER_GENERATION[backend] for backend in backends)


class Resources(BaseModel):
    """What a run may use. These do not change its result, and can differ on each resume."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    workers: Workers | None = None
    scheduler: str | None = None
    concurrency: Annotated[int, Field(ge=1, le=256)] = 8
    request_limit: Annotated[int, Field(ge=0)] | None = None
    token_limit: Annotated[int, Field(ge=0)] | None = None
    time_limit: Annotated[float, Field(gt=0)] | None = None
