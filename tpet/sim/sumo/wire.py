"""What passes between a SUMO episode's process and the process that drives it."""

import os
import pickle
import socket
from typing import IO, Any, NamedTuple

import numpy as np

from tpet.scenario.weather import Weather

Pipes = tuple[IO[bytes], IO[bytes]]  # for requests, and for replies
BUFFER_BYTES = 1 << 16  # so that most messages take one read


class NetworkDigest(NamedTuple):
    """All that an episode's process needs of the network and the layout, which are slow to send."""

    lanes: list[str]
    lengths: list[float]
    approached: list[int]  # for each lane, a junction or NONE
    crossings: dict[str, int]  # the lane of each crossing's edge
    signals: list[str]
    lights_text: dict[int, str]


class EpisodeSetup(NamedTuple):
    files: dict[str, bytes]
    digest: NetworkDigest
    weather: Weather
    type_mixes: frozenset[str]
    guard: Any
    cores: set[int] | None  # those that the driver runs on, where a process can choose


class GuardState:
    """The arrays of a guard that change in an episode. Each side has a copy of them."""

    def __init__(self, guard: Any) -> None:
        arrays = guard.signals, guard.phases, guard.links, guard.timers
        self._views = [array.view(np.uint8).data for array in arrays]

    def dump(self) -> list[bytes]:
        return list(map(bytes, self._views))

    def load(self, state: list[bytes]) -> None:
        for view, content in zip(self._views, state):
            view[:] = content


def pipes_on(channel: socket.socket) -> Pipes:
    """Return the driver's two pipes, which outlast the socket."""
    return open(os.dup(channel.fileno()), "wb"), open(os.dup(channel.fileno()), "rb", BUFFER_BYTES)


def send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
