"""The worker's end of the child's pipes, as compiled code uses it in an ordinary decision."""

import ctypes
from typing import Any

import numpy as np

from tpet.policy.sandbox.c_library import READ, WRITE
from tpet.policy.sandbox.wire import (
    BODY,
    DONE,
    KIND,
    LENGTH,
    MEMORY_LENGTH,
    MOST_STEPS,
    RUN,
    SCORES,
)
from tpet.sim.chain import Call, call_c
from tpet.sim.jit import compiled


class Line(ctypes.Structure):
    """Compiled code, the asking thread and the watching thread all see these fields."""

    sent: int
    received: int
    _fields_ = (
        ("read", ctypes.c_int64),  # the addresses of the C library's functions
        ("write", ctypes.c_int64),
        ("requests", ctypes.c_int64),  # the pipes' descriptors
        ("replies", ctypes.c_int64),
        ("sent", ctypes.c_int64),  # the bytes of an exchange that was left unfinished
        ("received", ctypes.c_int64),
        ("waiting", ctypes.c_int64),  # whether a question is open
        ("earned", ctypes.c_double),  # seconds, since the allowance was renewed
        ("seconds_per_score", ctypes.c_double),
        ("steps", ctypes.c_double),  # that the policy's compiled code has taken
        ("pause_at", ctypes.c_double),  # the steps from which Python is to ask the next question
    )

    def __init__(self) -> None:
        super().__init__(READ, WRITE)
        self._record, self._reply = np.frombuffer(memoryview(self), np.dtype(Line)), np.zeros(0)

    def exchanging(self, request: Any, reply: Any) -> Call:
        """Both hold a header and a body. If the call stops, ask the same again from Python."""
        self._reply = reply
        return _exchange, self._record, request.view(np.int64), reply.view(np.int64), reply

    def take_unfinished(self) -> tuple[int, bytes]:
        """Return how much of the next request has gone already, and what has come of its reply."""
        unfinished = self.sent, self._reply.data.cast("B")[: self.received].tobytes()
        self.sent = self.received = 0
        return unfinished


@compiled
def _exchange(lines: Any, request: Any, reply: Any, numbers: Any) -> bool:
    """Write once and read once. Stop unless that brings a whole answer, and a plain one."""
    line, scores = lines[0], request[BODY + SCORES]
    if not scores:
        return False
    if line.steps >= line.pause_at:
        return True
    line.waiting = True
    line.earned += scores * line.seconds_per_score
    request[KIND], size = RUN, 8 * BODY + request[LENGTH]
    line.sent = max(0, call_c(line.write, line.requests, request.ctypes.data, size))
    if line.sent < size:
        return True
    length = 8 * (1 + scores + request[BODY + MEMORY_LENGTH])
    size = min(8 * BODY + length, reply.nbytes)
    line.received = max(0, call_c(line.read, line.replies, reply.ctypes.data, size))
    is_whole = line.received == 8 * BODY + length and reply[LENGTH] == length
    if not (is_whole and reply[KIND] == DONE and 0 <= numbers[BODY] < MOST_STEPS):
        return True
    line.steps += numbers[BODY]
    line.sent = line.received = line.waiting = 0
    return False
