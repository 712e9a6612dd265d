"""SUMO as a Simulator. Each call is answered by the episode's own process."""

import copy
import os
import pickle
import shutil
import socket
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any, Self, cast

import cloudpickle
import numpy as np

from tpet.control.records import Reading
from tpet.errors import InputError, SimulatorCrashError, TpetError
from tpet.scenario.base import Scenario
from tpet.scenario.sumo.scenario import SumoScenario, in_users_names
from tpet.scenario.sumo.tools import unused_folder
from tpet.sim.compiled_control import Control
from tpet.sim.jit import dtype_of
from tpet.sim.simulator import Positions, Sighting, Stops, Trips
from tpet.sim.sumo.launching import start_episode_process
from tpet.sim.sumo.wire import ControlState, EpisodeSetup, Pipes, pipes_on, send
from tpet.sim.traces import Traces

if TYPE_CHECKING:
    from tpet.sim.sumo.server import Served


class SumoSimulator:
    def __init__(self, scenario: Scenario, control: Control, sample: int | None) -> None:
        assert isinstance(scenario, SumoScenario)
        self.control, self.time = control, 0
        self._scenario, self._state = scenario, ControlState(control)
        self._stops = Stops(0, 0.0)
        self._readings: bytes | None = None
        folder = unused_folder()
        self._connect(start_episode_process(folder, control), folder)
        setup = EpisodeSetup(
            files=scenario.episode_files(control.layout, sample),
            network=scenario.network,
            weather=scenario.weather,
            type_mixes=scenario.type_mixes,
            control=control,
        )
        self._exchange(setup)

    def _connect(self, pipes: Pipes, folder: str) -> None:
        self._requests, self._replies = pipes
        self._end = weakref.finalize(self, _end, *pipes, folder, os.getpid())

    def ask(self, question: Callable[["Served"], Any]) -> Any:
        """Call a function in the episode's process, where it can use libsumo."""
        return self._call("answer", cloudpickle.dumps(question))

    def _call(self, method: str, *arguments: object) -> Any:
        return self._exchange((method, arguments, self._state.dump()))

    def _exchange(self, request: object) -> Any:
        with self._talking():
            send(request, self._requests)
            return self._receive()

    @contextmanager
    def _talking(self) -> Iterator[None]:
        if not self._end.alive:
            raise TpetError("This SUMO episode was closed.")
        try:
            yield
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            crash = f"{self._scenario.name}: SUMO crashed after {self.time} s."
            raise SimulatorCrashError(crash) from None
        except BaseException:
            self.close()  # or the next call would get this one's answer
            raise

    def _receive(self) -> Any:
        answer, complaint, self.time, state = pickle.load(self._replies)
        if complaint:  # some faults in the files show only now
            cause = in_users_names(complaint, self._scenario.origins)
            raise InputError(f"{self._scenario.name}: SUMO stopped after {self.time} s: {cause}")
        self._state.load(state)
        return answer

    def advance(self, seconds: int) -> None:
        # Changing process is slow, so what a decision will ask for comes with this answer.
        is_decision_due = (self.time + seconds) % self.control.layout.interval == 0
        stops, self._readings = self._call("advance", seconds, is_decision_due)
        self._stops = Stops(*stops)

    def advance_and_sight(self) -> Any:
        stops, sightings = self._call("advance_and_sight")
        self._stops, self._readings = Stops(*stops), None
        return np.frombuffer(bytearray(sightings), dtype_of(Sighting))

    def read(self) -> Any:
        readings = self._call("read") if self._readings is None else self._readings
        return np.frombuffer(bytearray(readings), dtype_of(Reading))

    def lights(self) -> list[str]:
        return cast(list[str], self._call("lights"))

    def keep_journal(self, seconds: int) -> None:
        self._call("keep_journal")

    def take_journal(self) -> Any:
        return self._call("take_journal")

    def keep_traces(self) -> None:
        self._call("keep_traces")

    def traces(self) -> Traces:
        return cast(Traces, self._call("traces"))

    def stops(self) -> Stops:
        return self._stops

    def halted(self) -> Any:
        return self._call("halted")

    def trips(self) -> Trips:
        return cast(Trips, self._call("trips"))

    def trip_names(self) -> list[str]:
        return cast(list[str], self._call("trip_names"))

    def positions(self) -> Positions:
        return cast(Positions, self._call("positions"))

    def lost_time(self) -> float:
        return cast(float, self._call("lost_time"))

    def fork(self) -> Self:
        twin, folder = copy.copy(self), unused_folder()
        twin.control = self.control.copy()
        twin._state = ControlState(twin.control)
        with self._talking():
            send(("fork", (folder,), self._state.dump()), self._requests)
            with socket.socket(fileno=os.dup(self._replies.fileno())) as episode:
                if not (received := socket.recv_fds(episode, 1, 1)[1]):
                    raise EOFError
            with socket.socket(fileno=received[0]) as channel:
                twin._connect(pipes_on(channel), folder)
            self._receive()
        with twin._talking():
            twin._receive()  # it now has files of its own, so either may move on
        return twin

    def close(self) -> None:
        self._end()


def _end(requests: IO[bytes], replies: IO[bytes], folder: str, owner: int) -> None:
    if os.getpid() != owner:
        return
    replies.close()
    with suppress(OSError), requests:
        send(None, requests)  # closing is not enough: a fork of this process may hold the pipe
    shutil.rmtree(folder, ignore_errors=True)
