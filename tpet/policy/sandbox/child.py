"""The process in which policy code is compiled and run. It has the standard library and LLVM."""

import json
import signal
import sys
from array import array
from functools import lru_cache
from typing import Any

from tpet.policy.compiler.kinds import Unsupported
from tpet.policy.compiler.native import Machine, address_of
from tpet.policy.sandbox import wire
from tpet.policy.sandbox.allowance import STEPS_PER_CALL, TRIAL_MEAN_STEPS, TRIAL_STEPS_PER_CALL
from tpet.policy.sandbox.confinement import confine
from tpet.policy.sandbox.loaded import LoadedPolicy, describe

ORPHAN_SECONDS = 60
COMPILATIONS = 300  # LLVM keeps a little memory from each, so the process is then replaced
HEADER_BYTES, RUNS, UNLIMITED = wire.HEADER.size, (wire.RUN, wire.RUN_ON_TRIAL), 1 << 62


class Box:
    """Room for one message. `whole` and `floats` are both its body, whose address is `body`."""

    def __init__(self, length: int) -> None:
        self.bytes = memoryview(array("d", bytes(8 * (wire.BODY + length // 8 + 1)))).cast("B")
        self.words, self.body = self.bytes.cast("q"), address_of(self.bytes) + HEADER_BYTES
        self.whole, self.floats = self.words[wire.BODY :], self.bytes.cast("d")[wire.BODY :]

    def text(self) -> Any:
        return self.bytes[HEADER_BYTES:][: self.words[wire.LENGTH]].tobytes()


class Server:
    def __init__(self) -> None:
        self._machine = Machine()
        self._loaded = lru_cache(maxsize=16)(lambda text: LoadedPolicy(*json.loads(text)))
        self._policy: LoadedPolicy
        self._read = sys.stdin.buffer.raw.readinto  # type: ignore[union-attr]
        self._inbox, self._outbox = Box(1 << 16), Box(1 << 16)

    def receive(self) -> bool:
        """Wait for a whole request. Return False if the worker has gone."""
        inbox = self._inbox
        have = more = self._read(inbox.bytes)
        while more and (have < HEADER_BYTES or have < HEADER_BYTES + inbox.words[wire.LENGTH]):
            if have == len(inbox.bytes):
                self._inbox = Box(2 * inbox.words[wire.LENGTH])
                self._inbox.bytes[:have], inbox = inbox.bytes, self._inbox
            have += (more := self._read(inbox.bytes[have:]))
        return bool(more)

    def reply(self) -> bytes | memoryview:
        inbox, outbox = self._inbox, self._outbox
        kind, whole = inbox.words[wire.KIND], inbox.whole
        if kind not in RUNS:
            return wire.message(wire.DONE, self._answer(kind, inbox))
        scores = whole[wire.SCORES]
        length = 8 * (1 + scores + whole[wire.MEMORY_LENGTH])
        if HEADER_BYTES + length > len(outbox.bytes):
            self._outbox = outbox = Box(2 * length)
        outbox.words[wire.KIND], outbox.words[wire.LENGTH] = wire.DONE, length
        if kind == wire.RUN:
            self._machine.run(inbox.body, outbox.body, STEPS_PER_CALL, UNLIMITED)
        else:
            steps = TRIAL_MEAN_STEPS * scores
            self._machine.run(inbox.body, outbox.body, TRIAL_STEPS_PER_CALL, steps)
        return outbox.bytes[: HEADER_BYTES + length]

    def _answer(self, kind: int, inbox: Box) -> bytes:
        if kind == wire.INTERPRET:
            return self._policy.interpret(inbox.whole, inbox.floats)
        if kind == wire.EXPLAIN:
            return json.dumps(self._policy.explain(inbox.whole, inbox.floats)).encode()
        if kind == wire.LOAD:
            self._policy = self._loaded(inbox.text())
            return b""
        if kind == wire.COMPILE:
            return self._compile()
        return bytes([confine(inbox.text())])

    def _compile(self) -> bytes:
        """Return a byte for whether this process is worn, then why it failed, if it did."""
        obstacle = ""
        try:
            self._policy.compile(self._machine)
        except Unsupported as error:
            obstacle = f"at line {error.line} {error}" if error.line else str(error)
        return bytes([self._machine.compilations > COMPILATIONS]) + obstacle.encode(
            errors="replace"
        )


def serve() -> None:
    server, write = Server(), sys.stdout.buffer.raw.write  # type: ignore[union-attr]
    # The worker enforces the limits. If it dies, Linux ends the child, and on macOS this does.
    alarm: Any = signal.alarm if sys.platform == "darwin" else int
    while server.receive():
        alarm(ORPHAN_SECONDS)
        try:
            reply = server.reply()
        except BaseException as error:  # noqa: BLE001 - whatever a policy raises is its result
            reply = wire.message(wire.FAILED, describe(error))
        alarm(0)
        while (sent := write(reply)) < len(reply):
            reply = reply[sent:]
