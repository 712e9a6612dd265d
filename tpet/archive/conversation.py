"""Ask each question once: a reply is on disk before it is used, and is reused on resume."""

import threading
from collections.abc import Callable
from dataclasses import replace

from tpet.archive.records import Exchange
from tpet.archive.store import Store
from tpet.errors import TpetError
from tpet.llm.budget import Budget
from tpet.llm.model import Reply, encodable


class Conversation:
    """`paid` says whether a reply is worth forcing to the disk itself."""

    def __init__(
        self, store: Store, budget: Budget, concurrency: int = 1, paid: bool = True
    ) -> None:
        self._store, self._budget, self._paid = store, budget, paid
        self._concurrency, self._turns = concurrency, threading.Semaphore(concurrency)
        self._failure: TpetError | None = None

    def ask(self, key: str, kind: str, prompt: str, answer: Callable[[], Reply]) -> Reply:
        if known := self._store.exchange(key):
            return known.reply
        with self._turns:
            if self._failure:
                raise self._failure
            try:
                self._budget.reserve()
                reply = answer()
                reply = replace(reply, text=encodable(reply.text))
                self._budget.record(reply)
                self._store.put_exchange(Exchange(key, kind, prompt, reply), durable=self._paid)
            except TpetError as error:
                self.stop(error)
                raise
        return reply

    def stop(self, cause: TpetError) -> None:
        """Send no more requests."""
        self._failure = self._failure or cause

    def drain(self) -> None:
        """Send no more requests, and wait until the replies to those in flight are stored."""
        self.stop(TpetError("The run has stopped."))
        for _ in range(self._concurrency):
            self._turns.acquire()
        self._turns.release(self._concurrency)
