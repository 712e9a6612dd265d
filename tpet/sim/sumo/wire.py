"""What passes between a SUMO episode's process and the process that drives it."""

import os
import pickle
import socket
from typing import IO, NamedTuple

import numpy as np

from tpet.scenario.sumo.network import SumoNetwork
from tpet.scenario.weather import Weather
from tpet.sim.compiled_control import Control

Pipes = tuple[IO[bytes], IO[bytes]]  # for requests, and for replies


class EpisodeSetup(NamedTuple):
    files: dict[str, bytes]
    network: SumoNetwork
    weather: Weather
    type_mixes: frozenset[str]
    control: Control


class ControlState:
    """The arrays of a Control that change in an episode. Each side has a copy of them."""

    def __init__(self, control: Control) -> None:
        twin = control.copy()  # which shares whatever cannot change
        pairs = zip((*control.guard, *control.senses), (*twin.guard, *twin.senses))
        self._views = [array.view(np.uint8).data for array, copy in pairs if array is not copy]

    def dump(self) -> list[bytes]:
        return [view.tobytes() for view in self._views]

    def load(self, state: list[bytes]) -> None:
        for view, content in zip(self._views, state):
            view[:] = content


def pipes_on(channel: socket.socket) -> Pipes:
    """Return the driver's two pipes, which outlast the socket."""
    return open(os.dup(channel.fileno()), "wb"), open(os.dup(channel.fileno()), "rb")


def send(message: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(message))
    pipe.flush()
