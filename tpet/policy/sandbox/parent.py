"""The worker's side of the sandbox: load a policy into the confined child, and have it score."""

import json
import logging
import os
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from tpet.errors import PolicyError, TpetError
from tpet.policy import allowed
from tpet.policy.check import Policy
from tpet.policy.sandbox import allowance, wire
from tpet.policy.sandbox.allowance import Allowance
from tpet.policy.sandbox.confinement import system_call_filter
from tpet.policy.sandbox.cores import bring_alongside
from tpet.policy.sandbox.line import Line
from tpet.policy.sandbox.process import Child
from tpet.policy.sandbox.usage import Usage

STEPS_BETWEEN_PAUSES = 1e9  # under a second's worth, after which Python can heed Ctrl-C


@cache
def _warn_of_no_filter() -> None:
    logging.getLogger(__name__).warning(
        "Policies run without a system-call filter. Install libseccomp to add it."
    )


class Sandbox:
    """Runs one policy at a time. The child is kept between policies, and replaced if one fails."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self.filtered = False
        self.policy: Policy | None = None  # the one that is loaded
        self._loaded: object = None  # all that the child was told of it
        self.is_compiled = self._is_worn = False
        self.obstacle = ""  # why it is not compiled
        self.retries = 0  # the times that its compiled code gave up
        self.line = Line()
        self.line.seconds_per_score = allowance.STEPS_PER_CALL * allowance.SECONDS_PER_STEP
        _sandboxes.add(self)

    def _start(self) -> Child:
        self.close()
        child = Child(self.line)
        self.line.earned += allowance.SECONDS_TO_COMPILE
        self._end_child = weakref.finalize(self, child.process.close)
        try:
            self.filtered = child.ask(wire.CONFINE, system_call_filter(), 1) == b"\1"
        except PolicyError as error:
            raise TpetError(f"Could not start the policy's process: {error}") from None
        if sys.platform == "linux" and not self.filtered:
            _warn_of_no_filter()
        child.renew()
        return child

    def load(self, policy: Policy, *, compiling: bool = True) -> None:
        if self._child is None or self._is_worn or not self._child.renew():
            self._child = self._start()
        bring_alongside(self._child.process.pid)
        loaded = policy.source, policy.reads, policy.own_facts
        if not (compiling and self.is_compiled and loaded == self._loaded):
            self.obstacle, self._is_worn, self.is_compiled = "", False, False
            self._ask(wire.LOAD, json.dumps([*loaded, sorted(allowed.BUILTINS)]).encode(), size=0)
            if compiling:
                answer = self._ask(wire.COMPILE, b"", earns=allowance.SECONDS_TO_COMPILE)
                self._is_worn = answer[:1] != b"\0"
                self.obstacle = answer[1 : wire.MAX_REASON_BYTES].decode(errors="replace")
                self._child.renew()
        self.policy, self._loaded = policy, loaded
        self.is_compiled = compiling and not self.obstacle
        self.line.steps = self.retries = 0
        self._retrying, self._retry_seconds = Allowance(), 0.0

    def score(self, view: bytes, scores: int, numbers: int, on_trial: bool = False) -> bytes:
        """Send a view, and return its scores and then its memories: so many floats in all.

        A policy that is `on_trial` is refused if it might not last through a long episode.
        """
        size = wire.STATUS.size + 8 * numbers
        if self.is_compiled:
            kind = wire.RUN_ON_TRIAL if on_trial else wire.RUN
            steps = allowance.TRIAL_MEAN_STEPS if on_trial else allowance.STEPS_PER_CALL
            answer = self._ask(kind, view, size, scores * steps * allowance.SECONDS_PER_STEP)
            (status,) = wire.STATUS.unpack_from(answer)
            if status == wire.OUT_OF_STEPS:
                spent = allowance.TOO_MANY_ON_TRIAL if on_trial else allowance.TOO_MANY_STEPS
                raise PolicyError(spent)
            if 0 <= status < wire.MOST_STEPS:
                self.line.steps += status
            else:
                answer = self._retry(view, scores, size, on_trial)
        else:
            answer = self._interpret(view, scores, size, on_trial)
        return answer[wire.STATUS.size :]

    @contextmanager
    def lending(self) -> Iterator[None]:
        """Let compiled code use the `line`. Before leaving, `score` what that leaves undone."""
        assert self._child is not None and self.is_compiled
        self.line.pause_at = self.line.steps + STEPS_BETWEEN_PAUSES
        try:
            yield
        except BaseException:  # which may have left half an answer in the pipe
            self.close()
            raise

    def _retry(self, view: bytes, scores: int, size: int, on_trial: bool) -> bytes:
        """Run as plain Python what the compiled code gave up on, within plain Python's limits."""
        child = self._child
        assert child is not None
        child.renew()
        self.retries += 1
        before = child.seconds_used()
        answer = self._interpret(view, scores, size, on_trial)
        self._retry_seconds += child.seconds_used() - before
        self._retrying.earned += scores * allowance.SECONDS_PER_SCORE
        if cause := self._retrying.overdrawn(Usage(self._retry_seconds, 0)):
            raise PolicyError(cause)
        return answer

    def _interpret(self, view: bytes, scores: int, size: int, on_trial: bool) -> bytes:
        try:
            if on_trial:
                return self._interpret_on_trial(view, scores, size)
            return self._ask(wire.INTERPRET, view, size, scores * allowance.SECONDS_PER_SCORE)
        except PolicyError as error:
            if self.obstacle and str(error) in (allowance.OUT_OF_TIME, allowance.TOO_SLOW):
                hint = f"It would run far faster if it could be compiled, but {self.obstacle}."
                raise PolicyError(f"{error} {hint}") from None
            raise

    def _interpret_on_trial(self, view: bytes, scores: int, size: int) -> bytes:
        child, share = self._child, scores * allowance.TRIAL_SECONDS_PER_SCORE
        assert child is not None, "load a policy first"
        deadline = child.seconds_used()
        while True:  # it is asked again while the clock leaves the matter in doubt
            answer = self._ask(wire.INTERPRET, view, size, share)
            deadline += share
            excess = child.seconds_used() - deadline
            if excess <= 0:
                return answer
            if excess > allowance.CLOCK_NOISE_SECONDS:
                raise PolicyError(allowance.TOO_SLOW)

    def explain(self, view: bytes, signal: int) -> bytes:
        """Return what lay behind one signal's scores, as JSON that is still to be checked."""
        asked = bytearray(view)
        memoryview(asked).cast("q")[wire.EXPLAINED] = signal
        return self._ask(wire.EXPLAIN, bytes(asked), earns=allowance.SECONDS_TO_EXPLAIN)

    def _ask(self, kind: int, body: bytes, size: int | None = None, earns: float = 0.0) -> bytes:
        assert self._child is not None, "load a policy first"
        if not self.line.sent:  # or else it has been earned already
            self.line.earned += earns
        try:
            return self._child.ask(kind, body, size)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._child is not None:
            self._child = self.policy = self._loaded = None
            self._end_child()


_sandboxes: weakref.WeakSet[Sandbox] = weakref.WeakSet()
_of_thread = threading.local()


def thread_sandbox() -> Sandbox:
    if not hasattr(_of_thread, "sandbox"):
        _of_thread.sandbox = Sandbox()
    sandbox: Sandbox = _of_thread.sandbox
    return sandbox


def why_not_compiled(policy: Policy) -> str:
    """Return what keeps a policy from being compiled, or "". It is free for the one last run."""
    sandbox = thread_sandbox()
    if sandbox.policy != policy or not (sandbox.is_compiled or sandbox.obstacle):
        sandbox.load(policy)
    return sandbox.obstacle


def _start_afresh() -> None:
    """A forked process starts children of its own, when it first needs them."""
    for sandbox in list(_sandboxes):
        sandbox.close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_start_afresh)
