"""The worker's side of the confined child: start it, ask it, and end it if it overstays."""

import json
import logging
import math
import os
import subprocess
import sys
import threading
import time
import weakref
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from tpet.errors import PolicyError, TpetError
from tpet.policy import allowed
from tpet.policy.check import Policy
from tpet.policy.confinement import system_call_filter
from tpet.policy.cores import bring_alongside
from tpet.policy.wire import CONFINE, DONE, FAILED, HEADER, LOAD, MAX_REASON_BYTES, SCORE, message

# A policy starts an episode with the first allowance, and each score adds the second, up to it.
SECONDS_IN_HAND = 3.0
SECONDS_PER_SCORE = 2e-4
START_SECONDS = 60.0
WATCH_SECONDS = 0.1
KEPT_VARIABLES = ("SYSTEMROOT", "LD_LIBRARY_PATH")  # what Python itself may need to start
OUT_OF_TIME = "it ran out of time; remove any long loop or huge power."
LAUNCH = "import sys; sys.path.append(sys.argv[1]); from tpet.policy.child import serve; serve()"


class Child:
    """One process, and the thread that started it and watches its deadline."""

    def __init__(self) -> None:
        self.deadline, self.timed_out = math.inf, False
        started: Future[Any] = Future()
        threading.Thread(target=self._watch, args=(started,), daemon=True).start()
        self.process = started.result()

    def _watch(self, started: Future[Any]) -> None:
        # Linux ends the child when the thread that started it ends, so this one does both jobs.
        try:
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-c", LAUNCH, str(Path(__file__).parents[2])],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ},
                start_new_session=True,  # so that Ctrl-C is not taken for the policy's failure
            )
        except OSError as error:
            started.set_exception(TpetError(f"Could not start the policy's process: {error}"))
            return
        started.set_result(process)
        while process.poll() is None:
            time.sleep(WATCH_SECONDS)
            if time.monotonic() > self.deadline:
                self.timed_out = True
                process.kill()

    def ask(self, kind: int, body: bytes, size: int, seconds: float) -> bytes:
        """Return an answer of exactly `size` bytes. Nothing that the child sends is trusted."""
        requests, replies = self.process.stdin, self.process.stdout
        self.deadline = time.monotonic() + seconds
        try:
            requests.write(message(kind, body))
            requests.flush()
            outcome, length = HEADER.unpack(replies.read(HEADER.size).ljust(HEADER.size))
            if outcome == FAILED and length <= MAX_REASON_BYTES:
                raise PolicyError(replies.read(length).decode(errors="replace"))
            if (outcome, length) == (DONE, size) and len(answer := replies.read(size)) == size:
                return bytes(answer)
        except OSError:
            pass
        finally:
            self.deadline = math.inf
        if self.timed_out:
            raise PolicyError(OUT_OF_TIME)
        raise PolicyError("its process died or stopped answering properly.")

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


class Sandbox:
    """Runs one policy at a time. The child is kept between policies, and replaced if one fails."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._seconds = SECONDS_IN_HAND
        self.filtered = False

    def _start(self) -> Child:
        child = Child()
        self._end_child = weakref.finalize(self, child.close)
        try:
            self.filtered = child.ask(CONFINE, system_call_filter(), 1, START_SECONDS) == b"\1"
        except PolicyError as error:
            raise TpetError(f"Could not start the policy's process: {error}") from None
        if sys.platform == "linux" and not self.filtered:
            logging.getLogger(__name__).warning(
                "Policies run without a system-call filter. Install libseccomp to add it."
            )
        return child

    def load(self, policy: Policy, builtins: frozenset[str] = allowed.BUILTINS) -> None:
        if self._child is None or self._child.process.poll() is not None:
            self._child = self._start()
        bring_alongside(self._child.process.pid)
        self._seconds = SECONDS_IN_HAND
        self._ask(LOAD, json.dumps([policy.source, *policy.labels(), list(builtins)]).encode(), 0)

    def score(self, facts: bytes, phases: int) -> bytes:
        """Send the facts of one decision, and return a float64 for each phase."""
        self._seconds = min(self._seconds, SECONDS_IN_HAND) + phases * SECONDS_PER_SCORE
        started = time.monotonic()
        scores = self._ask(SCORE, facts, 8 * phases)
        self._seconds -= time.monotonic() - started
        if self._seconds < 0:
            raise PolicyError(OUT_OF_TIME)
        return scores

    def _ask(self, kind: int, body: bytes, size: int) -> bytes:
        assert self._child is not None, "load a policy first"
        try:
            return self._child.ask(kind, body, size, self._seconds)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._child is not None:
            self._child = None
            self._end_child()


_of_thread = threading.local()


def thread_sandbox() -> Sandbox:
    if not hasattr(_of_thread, "sandbox"):
        _of_thread.sandbox = Sandbox()
    sandbox: Sandbox = _of_thread.sandbox
    return sandbox
