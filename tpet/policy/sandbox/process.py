"""The confined child's process: start it, ask it, and end it if it overstays."""

import importlib.util
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from tpet.errors import PolicyError, TpetError
from tpet.policy.sandbox.allowance import CHECK_SECONDS, Allowance
from tpet.policy.sandbox.line import Line
from tpet.policy.sandbox.usage import usage_of
from tpet.policy.sandbox.wire import DONE, FAILED, HEADER, MAX_REASON_BYTES, MAX_TEXT_BYTES, message
from tpet.processes import OwnedProcess

KEPT_VARIABLES = ("SYSTEMROOT", "LD_LIBRARY_PATH")  # what Python itself may need to start
LAUNCH = (
    "import sys; sys.path += sys.argv[1:]; from tpet.policy.sandbox.child import serve; serve()"
)


def _launch() -> OwnedProcess:
    python = sys.executable
    if sys.platform == "win32":
        python = sys._base_executable  # a virtual environment's own is only a launcher
    kept = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    llvmlite: Any = importlib.util.find_spec("llvmlite")
    folders = Path(__file__).parents[3], Path(llvmlite.origin).parents[1]
    return OwnedProcess(
        [python, "-P", "-S", "-c", LAUNCH, *map(str, folders)],
        stderr=subprocess.DEVNULL,
        env=kept | {"PYTHONHASHSEED": "0"},  # so that sets have one order in every worker
    )


class Child:
    """One process, and the thread that started it and holds it to its allowance."""

    def __init__(self, line: Line) -> None:
        self._line = line
        line.earned = line.sent = line.received = line.waiting = 0
        self._allowance, self._ended_because, self._judging = Allowance(), "", threading.Lock()
        started: Future[Any] = Future()
        threading.Thread(target=self._watch, args=(started,), daemon=True).start()
        self.process = started.result()
        line.requests, line.replies = self.process.stdin.fileno(), self.process.stdout.fileno()

    def _watch(self, started: Future[Any]) -> None:
        # Linux ends the child when the thread that started it ends, so this one does both jobs.
        try:
            process = _launch()
        except OSError as error:
            started.set_exception(TpetError(f"Could not start the policy's process: {error}"))
            return
        started.set_result(process)
        while process.poll() is None:
            time.sleep(CHECK_SECONDS)
            with self._judging:
                usage, left = usage_of(process.pid), self._allowance
                left.earned, left.waiting = self._line.earned, bool(self._line.waiting)
                if usage and (cause := left.overdrawn(usage)):
                    self._ended_because = cause
                    process.kill()
                    return

    def renew(self) -> bool:
        """Give the next policy its own allowance. Return whether the process can still serve."""
        with self._judging:
            self._allowance, self._line.earned = Allowance(), 0.0
            return not self._ended_because and self.process.poll() is None

    def ask(self, kind: int, body: bytes, size: int | None) -> bytes:
        """Return an answer of exactly `size` bytes, or some text. Nothing in it is trusted.

        It goes on from where compiled code left the same question, if that did.
        """
        requests, replies = self.process.stdin, self.process.stdout
        sent, early = self._line.take_unfinished()

        def read(start: int, count: int) -> bytes:
            part = early[start : start + count]
            return part + bytes(replies.read(count - len(part)))

        self._line.waiting = True
        try:
            requests.write(message(kind, body)[sent:])
            requests.flush()
            outcome, length = HEADER.unpack(read(0, HEADER.size).ljust(HEADER.size))
            if outcome == FAILED and length <= MAX_REASON_BYTES:
                raise PolicyError(read(HEADER.size, length).decode(errors="replace"))
            fits = length <= MAX_TEXT_BYTES if size is None else length == size
            if outcome == DONE and fits and len(answer := read(HEADER.size, length)) == length:
                return answer
        except OSError:
            pass
        finally:
            self._line.waiting = False
        raise PolicyError(self._ended_because or "its process died or stopped answering properly.")

    def seconds_used(self) -> float:
        usage = usage_of(self.process.pid)
        return usage.seconds if usage else 0.0
