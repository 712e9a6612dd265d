"""The user's limits on requests, tokens, cost and time."""

import math
import threading
import time
from collections.abc import Mapping

from tpet.errors import LimitReachedError
from tpet.llm.prices import Price, money
from tpet.llm.replies import Reply
from tpet.llm.settings import Limits


class Budget:
    """Counts what a run spends. Threads can share it.

    A usage is an archive's requests, prompt tokens and reply tokens so far. The clock starts anew.
    Tokens are known only afterwards, so the requests in flight can overshoot two limits:
    theirs and the cost's. `cost` is what has been paid so far.
    """

    def __init__(
        self,
        limits: Limits,
        *usages: tuple[int, int, int],
        prices: Mapping[str, Price] | None = None,
        cost: float = 0.0,
    ) -> None:
        self.limits = limits
        self._prices = prices or {}
        self.cost = cost
        self.requests = sum(requests for requests, _, _ in usages)
        self.tokens = sum(prompt + reply for _, prompt, reply in usages)
        self._deadline = time.monotonic() + (limits.time_limit or math.inf)
        self._lock = threading.Lock()

    def reserve(self) -> None:
        """Count a request that is about to be made, unless a limit forbids it."""
        self.check_time()
        with self._lock:
            if (most := self.limits.request_limit) is not None and self.requests >= most:
                raise LimitReachedError(f"Reached the limit of {most} requests.")
            if (most := self.limits.token_limit) is not None and self.tokens >= most:
                raise LimitReachedError(
                    f"Reached the limit of {most} tokens, with {self.tokens} used."
                )
            if (dearest := self.limits.cost_limit) is not None and self.cost >= dearest:
                raise LimitReachedError(
                    f"Reached the cost limit of {money(dearest)}, with {money(self.cost)} spent."
                )
            self.requests += 1

    def record(self, reply: Reply, model: str = "") -> None:
        """Count a reply's tokens. This never raises, so that a paid reply is never dropped."""
        with self._lock:
            self.tokens += reply.prompt_tokens + reply.completion_tokens
            if price := self._prices.get(model):
                self.cost += price.of(reply.prompt_tokens, reply.completion_tokens)

    def check_time(self) -> None:
        """Raise LimitReachedError if the time is up."""
        if self.seconds_left() <= 0:
            raise self.out_of_time()

    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def out_of_time(self) -> LimitReachedError:
        return LimitReachedError(f"Reached the time limit of {self.limits.time_limit:g} seconds.")
