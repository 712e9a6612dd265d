"""What results by movement need of a simulator: each trip's progress, and each of its stops."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


@dataclass(slots=True)
class Mark:
    """A vehicle was first seen on a later road of its route. It may have skipped a short one."""

    trip: int
    place: int  # that road's, in the route
    time: int
    delay: float  # of the trip so far


@dataclass(slots=True)
class Halt:
    """A vehicle stood still. One that still stands is given the present as its end."""

    trip: int
    began: int
    ended: int


class KerbWait(NamedTuple):
    """A pedestrian came to a crossing."""

    crossing: str
    stood: list[int]  # each second in which they did
    has_crossed: bool


class Traces(NamedTuple):
    """Trips are numbered by their places in the simulator's `trips`."""

    routes: list[tuple[str, ...]]  # road ids
    types: list[str]
    marks: NDArray[np.void]  # for each trip, in order of time
    halts: NDArray[np.void]
    kerb_waits: tuple[KerbWait, ...] = ()
    fuel: float | None = None  # kilograms in all, where the simulator has a model of it
    co2: float | None = None
