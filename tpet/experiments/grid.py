"""An experiment as a grid of method, scenario and seed, and what comes of running it."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from tpet.episode.controllers import PolicyController
from tpet.episode.metrics import Metrics

RowType = TypeVar("RowType")
Say = Callable[[str], None]


@dataclass(frozen=True)
class Measurement:
    """What one cell gave."""

    metrics: Metrics | None  # None if an evolution wrote no valid policy
    fitness: tuple[float, ...] = ()  # of the best survivor of each generation, from 0
    tuned: int | None = None  # candidates whose constants were fitted
    replies: int | None = None
    invalid_replies: int | None = None
    waiting: float | None = None  # seconds stopped on an approach or kept off the map, per vehicle
    note: str = ""
    cpu_seconds: float | None = None  # that an agent took to train
    parameters: int | None = None
    curve: tuple[float, ...] = ()  # the delay in each episode of its training
    tests: tuple[float, ...] = ()  # the delay in each of several tests


class Work(NamedTuple):
    """What is left of one cell."""

    episodes: int
    seconds: float  # on one core
    requests: int = 0  # if there is a model
    at_once: int = 1  # how many of those can be sent together


@dataclass(frozen=True, kw_only=True)
class Cell:
    method: str
    scenario: str
    seed: int
    title: str
    # A cell that asks a model, or uses every core itself, runs alone and is given the Session.
    # The others run side by side in workers, and are given the grid's `shared`.
    runs_alone: bool
    measure: Callable[[Any], Measurement]
    work: Callable[[Any], Work]  # it is given the pool, to time an episode with
    is_wanted: bool = True  # otherwise it is only shown, if the folder has it

    @property
    def key(self) -> str:
        return f"{self.scenario}/{self.method}/{self.seed}"


def method_of(policy: PolicyController) -> str:
    """Name a policy's cells by its source, since a file can be edited between two commands."""
    return hashlib.sha256(policy.policy.source.encode()).hexdigest()


@dataclass(frozen=True, kw_only=True)
class Grid(Generic[RowType]):
    kind: str
    folder: Path
    cells: Sequence[Cell]
    shared: object = None
    fixed: Mapping[str, object]  # the settings that decide the results
    kept: Mapping[str, object]  # notes that a new folder stores, and goes on using
    rows: Callable[[Mapping[str, Measurement]], Sequence[RowType]]  # given those made, by cell
    files: Callable[[Sequence[RowType]], Iterable[tuple[str, str | bytes]]]  # names and contents


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """The work that is left."""

    runs: int
    runs_done: int
    episodes: int
    requests: int  # if no reply needs repair, and no junction is ever empty
    simulation_seconds: float
    model_seconds: float


@dataclass(frozen=True)
class Reproduction(Generic[RowType]):
    folder: Path
    estimate: Estimate  # as it was when the call began
    rows: Sequence[RowType]
    files: Sequence[Path] = ()
