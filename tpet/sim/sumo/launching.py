"""Start a process for each SUMO episode.

SUMO's result can depend on where in memory its network lands, so an episode must not load into
a process that has done other work. Episodes are forked from a server that does nothing else.
Where there is no fork, each is a new interpreter, which is slower to start.
"""

import atexit
import os
import pickle
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

from tpet.backends import BACKENDS
from tpet.sim.compiled_control import Control
from tpet.sim.sumo.wire import Pipes, pipes_on, send

CAN_FORK = BACKENDS["sumo"].can_fork
LAUNCH = "import sys; sys.path[:] = sys.argv[2:]; from tpet.sim.sumo import server; server.{}"
STEADY_MEMORY = {
    "PYTHONHASHSEED": "0",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),  # otherwise it adapts to what was freed before
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
    "MALLOC_ARENA_MAX": "8",
    "OPENBLAS_NUM_THREADS": "1",
}


def _python(call: str, argument: str = "", **pipes: Any) -> Any:
    return subprocess.Popen(
        [
            sys.executable,
            "-P",
            "-c",
            LAUNCH.format(call),
            argument,
            *map(os.path.abspath, sys.path),
        ],
        env=os.environ | STEADY_MEMORY,
        # Either way, Ctrl-C does not reach it, and it stays to remove its files.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        **pipes,
    )


class ForkServer:
    """It lives until this process closes its socket, or dies."""

    def __init__(self, control: Control) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            self.process = _python("fork_episodes()", stdin=theirs, stdout=subprocess.DEVNULL)
        with self.socket.makefile("rwb") as stream:
            send((control.guard, len(control.layout.lanes)), stream)  # type: ignore[arg-type]
            pickle.load(stream)

    def start(self, folder: str, printed: IO[bytes]) -> Pipes:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            socket.send_fds(self.socket, [os.fsencode(folder)], [theirs.fileno(), printed.fileno()])
            return pipes_on(ours)

    def close(self) -> None:
        with self.socket, suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        self.process.wait()


_servers: list[ForkServer] = []
_lock = threading.Lock()


def start_episode_process(folder: str, control: Control, printed: IO[bytes]) -> Pipes:
    """It keeps its files in `folder`, and whatever it prints goes to the file `printed`."""
    if CAN_FORK:
        with _lock:
            if _servers and _servers[0].process.poll() is not None:
                _servers.pop().close()
            # If the server cannot start, a new interpreter will show why.
            with suppress(OSError, EOFError):
                if not _servers:
                    _servers.append(ForkServer(control))
                return _servers[0].start(folder, printed)
    process = _python(
        "serve_alone()", folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=printed
    )
    threading.Thread(target=process.wait, daemon=True).start()
    return process.stdin, process.stdout


@atexit.register
def _stop_server() -> None:
    while _servers:
        _servers.pop().close()


def _forget_server() -> None:
    """A fork of this process starts a server of its own."""
    global _lock
    _lock = threading.Lock()
    for server in _servers:
        server.socket.close()
        server.process.returncode = 0  # it is not the fork's to wait for
    _servers.clear()


if CAN_FORK:
    os.register_at_fork(after_in_child=_forget_server)
