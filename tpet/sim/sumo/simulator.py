"""SUMO as a Simulator. Each call is answered by the episode's own process."""

import copy
import os
import pickle
import shutil
import socket
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any, Self, cast

import cloudpickle
import numpy as np

from tpet.control.records import NONE, Reading
from tpet.errors import InputError, SimulatorCrashError, TpetError
from tpet.scenario.base import Scenario
from tpet.scenario.sumo.scenario import SumoScenario, in_users_names
from tpet.scenario.sumo.tools import DISCARD, SHOWN_ERRORS, unused_folder
from tpet.sim.compiled_control import Control
from tpet.sim.jit import dtype_of
from tpet.sim.polling import PolledJournal
from tpet.sim.simulator import Positions, Sighting, Stops, Trips
from tpet.sim.sumo.launching import start_episode_process
from tpet.sim.sumo.printout import Printout
from tpet.sim.sumo.wire import EpisodeSetup, GuardState, NetworkDigest, Pipes, pipes_on, send
from tpet.sim.traces import Traces
from tpet.sim.tracker import mark_slices

if TYPE_CHECKING:
    from tpet.sim.sumo.server import Served


class SumoSimulator:
    def __init__(self, scenario: Scenario, control: Control, sample: int | None) -> None:
        assert isinstance(scenario, SumoScenario)
        self.control, self.time = control, 0
        self._scenario, self._state = scenario, GuardState(control.guard)
        self._stops = Stops(0, 0.0)
        self._readings: tuple[bytes, bytes] | None = None
        self._reads_every = control.layout.interval
        folder = unused_folder()
        self._printout = Printout(scenario)
        printed = self._printout.file
        self._connect(start_episode_process(folder, control, printed), folder, printed)
        setup = EpisodeSetup(
            files=scenario.episode_files(control.layout, sample),
            digest=control.shared("sumo", lambda: _digest(scenario, control)),
            weather=scenario.weather,
            type_mixes=scenario.type_mixes,
            guard=control.guard,
            cores=os.sched_getaffinity(0) if sys.platform == "linux" else None,
        )
        self._talk(self._exchange, setup)

    def _connect(self, pipes: Pipes, folder: str, *own_files: IO[bytes]) -> None:
        self._requests, self._replies = pipes
        self._end = weakref.finalize(self, _end, *pipes, folder, os.getpid(), *own_files)

    def ask(self, question: Callable[["Served"], Any]) -> Any:
        """Call a function in the episode's process, where it can use libsumo."""
        return self._call("answer", cloudpickle.dumps(question))

    def _call(self, method: str, *arguments: object) -> Any:
        return self._talk(self._exchange, (method, arguments, self._state.dump()))

    def _exchange(self, request: object) -> Any:
        send(request, self._requests)
        return self._receive()

    def _talk(self, talk: Callable[..., Any], *arguments: object) -> Any:
        if not self._end.alive:
            raise TpetError("This SUMO episode was closed.")
        try:
            return talk(*arguments)
        except (OSError, EOFError, pickle.UnpicklingError):
            self._printout.tell_last_words()
            self.close()
            crash = f"{self._scenario.name}: SUMO crashed after {self.time} s."
            raise SimulatorCrashError(crash) from None
        except BaseException:
            self.close()  # or the next call would get this one's answer
            raise

    def _receive(self) -> Any:
        answer, complaint, self.time, state = pickle.load(self._replies)
        if complaint:  # some faults in the files show only now
            errors = [each for each in self._printout.errors() if not DISCARD.match(each)]
            complaint = " ".join(dict.fromkeys([*errors[-SHOWN_ERRORS:], complaint]))
            cause = in_users_names(complaint, self._scenario.origins)
            raise InputError(f"{self._scenario.name}: SUMO stopped after {self.time} s: {cause}")
        self._state.load(state)
        return answer

    def advance(self, seconds: int) -> None:
        # Changing process is slow, so the readings that will be asked for come with this answer.
        is_read_due = (self.time + seconds) % self._reads_every == 0
        stops, self._readings = self._call("advance", seconds, is_read_due)
        self._stops = Stops(*stops)

    def advance_and_sight(self) -> Any:
        stops, sightings = self._call("advance_and_sight")
        self._stops, self._readings = Stops(*stops), None
        return np.frombuffer(bytearray(sightings), dtype_of(Sighting))

    def read(self) -> Any:
        if self.time % self._reads_every:  # as faulty detectors do
            self._reads_every = 1
        readings, bounds = self._readings or self._call("read")
        mark_slices(self.control, np.frombuffer(bounds, np.int32))
        return np.frombuffer(bytearray(readings), dtype_of(Reading))

    def lights(self) -> list[str]:
        return cast(list[str], self._call("lights"))

    def keep_journal(self, seconds: int) -> None:
        self._call("keep_journal", PolledJournal(self.control.layout))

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
        trips: Trips = self._call("trips")
        self._printout.tell_errors()
        trips.incidents["discarded"] = self._printout.discarded(self.trip_names)
        return trips

    def trip_names(self) -> list[str]:
        return cast(list[str], self._call("trip_names"))

    def positions(self) -> Positions:
        return cast(Positions, self._call("positions"))

    def lost_time(self) -> float:
        return cast(float, self._call("lost_time"))

    def fork(self) -> Self:
        twin, folder = copy.copy(self), unused_folder()
        twin.control = self.control.copy()
        twin._state = GuardState(twin.control.guard)
        self._talk(self._connect_fork, twin, folder)
        twin._talk(twin._receive)  # it now has files of its own, so either may move on
        return twin

    def _connect_fork(self, twin: Self, folder: str) -> None:
        send(("fork", (folder,), self._state.dump()), self._requests)
        with socket.socket(fileno=os.dup(self._replies.fileno())) as episode:
            if not (received := socket.recv_fds(episode, 1, 1)[1]):
                raise EOFError
        with socket.socket(fileno=received[0]) as channel:
            twin._connect(pipes_on(channel), folder)
        self._receive()

    def close(self) -> None:
        self._end()


def _digest(scenario: SumoScenario, control: Control) -> NetworkDigest:
    layout, ends = control.layout, scenario.network.approached_junctions()
    numbers = {end: number for number, end in enumerate(dict.fromkeys(ends.values()))}
    return NetworkDigest(
        lanes=[lane.id for lane in layout.lanes],
        lengths=[lane.length for lane in layout.lanes],
        approached=[numbers[ends[n]] if n in ends else NONE for n in range(len(layout.lanes))],
        crossings=scenario.network.crossings,
        signals=[signal.id for signal in layout.signals],
        lights_text=control.lights_text,
    )


def _end(
    requests: IO[bytes], replies: IO[bytes], folder: str, owner: int, *files: IO[bytes]
) -> None:
    if os.getpid() != owner:
        return
    for file in replies, *files:
        file.close()
    with suppress(OSError), requests:
        send(None, requests)  # closing is not enough: a fork of this process may hold the pipe
    shutil.rmtree(folder, ignore_errors=True)
