"""The other side of `launching`: fork episodes, and answer the calls of one."""

import gc
import os
import pickle
import shutil
import signal
import socket
import sys
import threading
import traceback
from contextlib import chdir, suppress
from pathlib import Path
from typing import IO, Any, NoReturn

import libsumo

from tpet.scenario.sumo.tools import write_files
from tpet.sim.compiled_control import show_lights
from tpet.sim.sumo.simulation import Simulation
from tpet.sim.sumo.wire import BUFFER_BYTES, EpisodeSetup, GuardState, Pipes, send
from tpet.sim.tracker import Tracker

LONGEST_PATH = 4096


def fork_episodes() -> None:
    """Fork for each socket that arrives. When the driver has gone, end whatever it left."""
    driver = socket.socket(fileno=0)
    folders: dict[int, str] = {}
    with suppress(OSError, EOFError):
        with driver.makefile("rwb") as stream:
            guard, lanes = pickle.load(stream)
            # Load the compiled code once, and keep the collector off the pages that forks share.
            show_lights(guard, 0)
            (tracker := Tracker(guard, [0] * lanes, [0] * lanes)).update(1, [], [], [])
            tracker.read([], [])
            tracker.sightings([], [])
            gc.freeze()
            send(None, stream)  # type: ignore[arg-type]
        while (message := socket.recv_fds(driver, LONGEST_PATH, 2))[1]:
            folder, (channel, printed) = os.fsdecode(message[0]), message[1]
            if not (episode := os.fork()):
                driver.close()
                os.dup2(printed, 2)
                os.close(printed)
                signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so its forks need no waiting for
                _serve(folder, requests=channel, replies=os.dup(channel))
            os.close(channel)
            os.close(printed)
            folders[episode] = folder
            for ended in [each for each in folders if os.waitpid(each, os.WNOHANG)[0]]:
                shutil.rmtree(folders.pop(ended), ignore_errors=True)
    for episode, folder in folders.items():
        os.kill(episode, signal.SIGKILL)
        os.waitpid(episode, 0)
        shutil.rmtree(folder, ignore_errors=True)
    os.killpg(os.getpid(), signal.SIGTERM)  # its group: itself, and its episodes' forks
    os._exit(0)


def serve_alone() -> None:
    _serve(sys.argv[1], requests=os.dup(0), replies=os.dup(1))


def _serve(folder: str, *, requests: int, replies: int) -> NoReturn:
    try:
        os.dup2(2, 1)  # SUMO prints
        with open(requests, "rb", BUFFER_BYTES) as incoming, open(replies, "wb") as outgoing:
            if setup := pickle.load(incoming):
                if setup.cores and sys.platform == "linux":
                    # They take turns, and waking a process on another core is slow.
                    with suppress(OSError):
                        os.sched_setaffinity(0, setup.cores)
                os.mkdir(folder, 0o700)
                write_files(setup.files, Path(folder))
                # A new thread is given memory that nothing has used.
                thread = threading.Thread(target=_answer, args=(setup, folder, incoming, outgoing))
                thread.start()
                thread.join()
    except (EOFError, ConnectionError, pickle.UnpicklingError):
        pass  # the driver has gone
    except Exception:  # noqa: BLE001
        traceback.print_exc()
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)


class Served:
    """The calls that a SumoSimulator makes. The frequent ones return what is quick to pickle."""

    def __init__(self, simulation: Simulation, pipes: Pipes) -> None:
        self.simulation, self._pipes = simulation, pipes

    def answer(self, question: bytes) -> Any:
        return pickle.loads(question)(self)

    def advance(self, seconds: int, then_read: bool) -> tuple[tuple[float, ...], Any]:
        self.simulation.advance(seconds)
        return tuple(self.simulation.stops()), self.read() if then_read else None

    def advance_and_sight(self) -> tuple[tuple[float, ...], bytes]:
        self.simulation.advance(1)
        return tuple(self.simulation.stops()), self.simulation.sightings().tobytes()

    def read(self) -> tuple[bytes, bytes]:
        readings, bounds = self.simulation.read()
        return readings.tobytes(), bounds.tobytes()

    def fork(self, folder: str) -> None:
        """Hand the driver a socket. Both processes then answer this call, the new one on that."""
        from tpet.sim.sumo.open_files import copy_open_files  # which Windows cannot import

        self.simulation.lost_time()  # which parses the trips so far, or each fork would have to
        ours, theirs = socket.socketpair()
        with ours, theirs:
            if os.fork():
                with socket.socket(fileno=os.dup(self._pipes[1].fileno())) as driver:
                    socket.send_fds(driver, [b"\0"], [theirs.fileno()])
                return
            for pipe in self._pipes:
                os.dup2(ours.fileno(), pipe.fileno())
        self.simulation.drop_records()
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # to leave no folder
        copy_open_files(Path(folder))
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.simulation, name)


def _answer(setup: EpisodeSetup, folder: str, requests: IO[bytes], replies: IO[bytes]) -> None:
    served, episode = None, os.getpid()
    try:
        with chdir(folder):
            served = Served(Simulation(setup), (requests, replies))
        shutil.rmtree(folder, ignore_errors=True)  # SUMO has opened all that it needs
        state, answer = GuardState(setup.guard), None
        while True:
            send((answer, "", served.time, state.dump()), replies)
            if not (request := pickle.load(requests)):
                return
            method, arguments, given = request
            state.load(given)
            answer = getattr(served, method)(*arguments)
    except (libsumo.TraCIException, libsumo.FatalTraCIError) as error:
        with suppress(ConnectionError):
            send((None, str(error) or repr(error), served.time if served else 0, []), replies)
    except (EOFError, ConnectionError):
        pass  # the driver has gone
    except Exception:  # noqa: BLE001
        traceback.print_exc()
    finally:
        if os.getpid() != episode:  # a fork has no main thread to go back to
            os._exit(0)
        if served and sys.platform == "win32":  # which cannot remove a file that is open
            served.close()
