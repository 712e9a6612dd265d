"""Ask each question once: a reply is on disk before it is used, and is reused on resume."""

import threading
from collections.abc import Callable
from dataclasses import replace

from tpet.archive.records import Exchange
from tpet.archive.store import Store
from tpet.errors import LimitReachedError, TpetError
from tpet.llm.budget import Budget
from tpet.llm.model import Reply, encodable


class Conversation:
    """`paid` says whether a reply is worth forcing to the disk itself.

    `stop_retrying` wakes the requests that are waiting to be tried again, so that they fail.
    """

    def __init__(
        self,
        store: Store,
        budget: Budget,
        concurrency: int = 1,
        paid: bool = True,
        stop_retrying: Callable[[], None] = lambda: None,
    ) -> None:
        self._store, self._budget, self._paid = store, budget, paid
        self._concurrency, self._turns = concurrency, threading.Semaphore(concurrency)
        self._stop_retrying = stop_retrying
        self._failure: Exception | None = None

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
                exchange = Exchange(key, kind, encodable(prompt), reply)
                self._store.put_exchange(exchange, durable=self._paid)
            except LimitReachedError as limit:
                self._failure = self._failure or limit  # those already counted may still be sent
                raise
            except Exception as error:
                self.stop(error)
                if self._failure and self._failure is not error:
                    raise self._failure from None  # the cause, and not its consequence
                raise
        return reply

    def stop(self, cause: Exception) -> None:
        """Send no more requests, and repeat none."""
        self._failure = self._failure or cause
        self._stop_retrying()

    def drain(self) -> None:
        """Stop, and wait until the replies to the requests in flight are stored."""
        self.stop(TpetError("The run has stopped."))
        for _ in range(self._concurrency):
            self._turns.acquire()
        self._turns.release(self._concurrency)
