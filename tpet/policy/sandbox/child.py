"""The process in which policy code is compiled and run. It has the standard library and LLVM."""

import json
import signal
import sys
from array import array
from functools import lru_cache
from typing import Any

from tpet.policy.compiler.kinds import Unsupported
from tpet.policy.compiler.native import Machine
from tpet.policy.sandbox import wire
from tpet.policy.sandbox.allowance import ORPHAN_SECONDS
from tpet.policy.sandbox.confinement import confine
from tpet.policy.sandbox.loaded import LoadedPolicy, describe

COMPILATIONS = 300  # LLVM keeps a little memory from each, so the process is then replaced
HEADER_BYTES = wire.HEADER.size


def _box(length: int) -> memoryview:
    return memoryview(array("d", bytes(8 * (wire.BODY + length // 8 + 1)))).cast("B")


class Server:
    def __init__(self) -> None:
        self._machine = Machine()
        self._loaded = lru_cache(maxsize=16)(lambda text: LoadedPolicy(*json.loads(text)))
        self._policy: LoadedPolicy
        self._inbox, self._outbox = _box(1 << 16), _box(1 << 16)

    def next_request(self) -> tuple[int, memoryview]:
        """Let compiled code answer all that it can, and return the kind and body of any other."""
        had = 0
        while True:
            had = self._machine.serve(self._inbox, self._outbox, had)
            had = self._read(had, HEADER_BYTES)
            kind, length = wire.HEADER.unpack_from(self._inbox)
            had = self._read(had, HEADER_BYTES + length)
            body = self._inbox[HEADER_BYTES:had]
            if kind not in (wire.RUN, wire.RUN_ON_TRIAL):
                return kind, body
            numbers = 1 + body.cast("q")[wire.SCORES] + body.cast("q")[wire.MEMORY_LENGTH]
            if HEADER_BYTES + 8 * numbers > len(self._outbox):
                self._outbox = _box(16 * numbers)

    def _read(self, had: int, needed: int) -> int:
        """Return how many bytes the inbox has, once it has enough."""
        if needed > len(self._inbox):
            old, self._inbox = self._inbox, _box(2 * needed)
            self._inbox[:had] = old[:had]
        while had < needed:
            more = sys.stdin.buffer.raw.readinto(self._inbox[had:])  # type: ignore[union-attr]
            if not more:
                sys.exit()  # the worker has gone
            had += more
        return had

    def answer(self, kind: int, body: memoryview) -> bytes:
        if kind == wire.INTERPRET:
            return self._policy.interpret(body.cast("q"), body.cast("d"))
        if kind == wire.EXPLAIN:
            return json.dumps(self._policy.explain(body.cast("q"), body.cast("d"))).encode()
        if kind == wire.LOAD:
            self._policy = self._loaded(bytes(body))
            return b""
        if kind == wire.COMPILE:
            return self._compile()
        return bytes([confine(bytes(body))])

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
    replies, server = sys.stdout.buffer, Server()
    # The worker enforces the limits. If it dies, Linux ends the child, and on macOS this does.
    alarm: Any = signal.alarm if sys.platform == "darwin" else lambda _: 0
    while True:
        request = server.next_request()
        alarm(ORPHAN_SECONDS)
        try:
            reply = wire.message(wire.DONE, server.answer(*request))
        except BaseException as error:  # noqa: BLE001 - whatever a policy raises is its result
            reply = wire.message(wire.FAILED, describe(error))
        alarm(0)
        replies.write(reply)
        replies.flush()
