"""The contract that every simulator keeps."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from tpet.sim.chain import Call
from tpet.sim.compiled_control import Control
from tpet.sim.traces import Traces

NEVER = -1


@dataclass(slots=True)
class Visit:
    """A vehicle's stay on the approaches of one junction. Times are read after each step."""

    trip: int
    junction: int
    arrived: int
    left: int  # NEVER while it is still there


@dataclass(slots=True)
class Sighting:
    """A vehicle on the map, or with a negative number someone at a crossing."""

    vehicle: int
    lane: int  # NONE on anything that is not one of the layout's lanes
    distance: float  # from its front to the lane's end
    speed: float
    length: float


class Trips(NamedTuple):
    """One element for each vehicle that was due to leave before now."""

    due: NDArray[Any]
    entered: NDArray[Any]  # NEVER if it is still waiting to enter
    finished: NDArray[Any]  # NEVER if it has not
    free_flow: NDArray[Any]  # seconds that the distance it covered takes at its top speed
    visits: NDArray[np.void]  # of Visit, by trip and then by time
    longest_stop: int
    stops: int  # how often any vehicle came to a stand
    incidents: dict[str, int]  # such as stranded vehicles, teleports and collisions
    kinds: NDArray[Any] | None = None  # places in KINDS, if the files give vehicles a class
    pedestrians: int = 0  # who came to a crossing
    kerb_seconds: int = 0  # that they stood there, in all


class Stops(NamedTuple):
    on_approaches: int
    mean_wait: float  # over every stopped vehicle on the map


class Positions(NamedTuple):
    vehicle: NDArray[np.int64]  # the same number for as long as it is on the map
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    speed: NDArray[np.float64]


class Simulator(Protocol):
    @property
    def control(self) -> Control: ...

    @property
    def time(self) -> int:
        """Seconds since the episode began."""

    def advance(self, seconds: int) -> None:
        """Each second: show the guard's lights, move the traffic, and let the guard see stops."""

    def advance_and_sight(self) -> NDArray[np.void]:
        """Advance by one second, and return the Sightings that loops work from."""

    def read(self) -> NDArray[np.void]:
        """Return the Readings of every lane, and mark each lane's slice in `control.senses`."""

    def lights(self) -> list[str]:
        """Return the lights that each signal really showed in the last second."""

    def keep_journal(self, seconds: int) -> None:
        """Start a journal, before the first second. Take it at least once in every `seconds`."""

    def take_journal(self) -> NDArray[np.void]:
        """Return the JournalEntries since the last call. They hold until the next `advance`."""

    def keep_traces(self) -> None:
        """Start to follow each trip, before the first second."""

    def traces(self) -> Traces: ...

    def stops(self) -> Stops: ...

    def halted(self) -> NDArray[np.int32]:
        """Return how many stand on each of the layout's lanes, until the next `advance`."""

    def trips(self) -> Trips: ...

    def trip_names(self) -> list[str]:
        """Return the vehicles' ids, in the order of `trips`."""

    def positions(self) -> Positions: ...

    def close(self) -> None: ...


class Chainable(Simulator, Protocol):
    """A simulator whose `read` and `advance` are compiled, so that they can be calls."""

    def make_room(self, seconds: int) -> bool:
        """Prepare to advance so far. Return whether that outdates the last `calls`."""

    def calls(self, seconds: int) -> tuple[Call, NDArray[np.void], Call]:
        """Return a call that reads, the Readings that it fills, and a call that advances."""

    def sampling(self, samples: NDArray[np.float64], every: int) -> Call:
        """Return a call that, at each nth multiple of some seconds, writes `stops` to row n."""

    def count_time(self, seconds: int) -> None:
        """Take note that its calls have advanced so far."""


class Forkable(Simulator, Protocol):
    """A simulator that can try another decision without disturbing itself."""

    def fork(self) -> Self:
        """Return a copy, which the caller must close. It need keep no trips, and no journal."""

    def lost_time(self) -> float:
        """Return the total delay so far, in vehicle-seconds."""
