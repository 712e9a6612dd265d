"""One sitting of an evolution, a training or an experiment: its models, limits and end."""

import logging
import shlex
import threading
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tpet.archive.records import Exchange
from tpet.archive.store import Store
from tpet.errors import InputError, LimitReachedError, TpetError
from tpet.llm.budget import Budget
from tpet.llm.model import ChatModel
from tpet.llm.prices import Price
from tpet.llm.replies import Reply, encodable
from tpet.llm.retry import RetryPolicy
from tpet.llm.roster import Roster
from tpet.llm.settings import Limits, ModelSettings
from tpet.settings import with_values
from tpet.settings.reading import listed


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What the user grants a sitting. None of it changes a result."""

    access: ModelSettings | Roster  # only how the models are reached, and what they cost
    limits: Limits | Budget  # a budget is one that it shares with other runs


def resumed_terms(
    stored: ModelSettings | None,
    access: ModelSettings | Roster,
    limits: Limits,
    given: Container[str],
) -> Terms:
    if stored and "timeout" not in given:
        access = with_values(access, {"timeout": stored.timeout})
    return Terms(access=access, limits=limits)


class Session:
    """Asks each question once: a reply is on disk before it is used, and is reused on resume.

    `paid` says whether a reply is worth forcing to the disk itself.
    """

    def __init__(
        self, store: Store, models: Sequence[ChatModel], budget: Budget, *, paid: bool = True
    ) -> None:
        self.store = store
        self.models = {each.name: each for each in models}
        self.model = next(iter(models), None)  # the only one, except in an evolution
        self.budget = budget
        self._paid = paid
        self._turns = threading.Semaphore(budget.limits.concurrency)
        self._failure: Exception | None = None

    def ask_model(self, key: str, kind: str, prompt: str) -> Reply:
        model = self.model
        assert model is not None, "without a model, a rule stands in or the row is left out"
        return self.ask(key, kind, prompt, lambda: model.complete(prompt), model.name)

    def ask(
        self, key: str, kind: str, prompt: str, answer: Callable[[], Reply], model: str = ""
    ) -> Reply:
        known = self.store.exchange(key)
        # The first release stored a server's non-answers so: with no text, and nothing paid.
        if known and not (self.model and known.reply == Reply("")):
            return known.reply
        with self._turns:
            if self._failure:
                raise self._failure
            try:
                self.budget.reserve()
                reply = answer()
                reply = replace(reply, text=encodable(reply.text))
                self.budget.record(reply, model)
                exchange = Exchange(key, kind, encodable(prompt), reply, model)
                self.store.put_exchange(exchange, durable=self._paid)
            except LimitReachedError as limit:
                self._failure = self._failure or limit  # those already counted may still be sent
                raise
            except Exception as error:
                self.stop(error)
                if self._failure and self._failure is not error:
                    raise self._failure from None  # the cause, and not its consequence
                raise
        return reply

    def stop(self, cause: Exception | None = None) -> None:
        """Send no more requests, and wake those that are waiting to be tried again."""
        self._failure = self._failure or cause or TpetError("The run has stopped.")
        for model in self.models.values():
            model.close()

    def time_out(self) -> None:
        """Stop without waiting for the requests in flight, which a server can keep up for ever."""
        self.stop(self.budget.out_of_time())
        for model in self.models.values():
            model.hang_up()

    def drain(self) -> None:
        """Stop, and wait until the replies to the requests in flight are stored."""
        self.stop()
        for _ in range(turns := self.budget.limits.concurrency):
            self._turns.acquire()
        self._turns.release(turns)


def check_model(settings: ModelSettings | None) -> None:
    """Refuse a missing key or a bad address before a folder is tied to it."""
    if settings:
        ChatModel(settings)


def _reopen_models(stored: Sequence[ModelSettings], access: Roster) -> list[ChatModel]:
    """An address and a key are paired only if the user gives both now."""
    if access.address_options() and not stored:
        raise InputError("This run asks no model, so it takes no --base-url or --api-key-env.")
    models = []
    servers: dict[str, RetryPolicy] = {}  # one that takes a request at a time does so for all
    for before, now in zip(stored, access.paired(stored)):
        is_given = now.base_url is not None or now.api_key_env is not None
        if is_given and before.base_url and now.base_url is None:
            raise InputError("Give --base-url as well: a key is never sent to a stored address.")
        settings = now if is_given else replace(before, timeout=now.timeout)
        retries = servers.setdefault(settings.base_url or str(settings.model), RetryPolicy())
        models.append(ChatModel(settings, retries, from_run=not is_given))
    return models


@contextmanager
def open_session(
    folder: Path,
    store: Store,
    stored: Sequence[ModelSettings] | ModelSettings | None,
    terms: Terms,
    *,
    paid: bool = True,
    prices: Mapping[str, Price] | None = None,
    cost: float = 0.0,
) -> Iterator[Session]:
    """However it ends, no more is sent. Replies in flight are kept, until Ctrl-C or time is up."""
    limits, access = terms.limits, Roster.of(terms.access)
    if isinstance(limits, Budget):
        budget = limits
    else:
        budget = Budget(limits, store.usage(), prices=prices, cost=cost)
    session = Session(store, _reopen_models(listed(stored), access), budget, paid=paid)
    with ExitStack() as cleanup:
        cleanup.callback(session.stop)
        if (seconds := budget.seconds_left()) < threading.TIMEOUT_MAX:
            # The work checks the time at each stage, but not while it waits for a model.
            timer = threading.Timer(seconds, session.time_out)
            cleanup.callback(timer.cancel)
            timer.start()
        try:
            yield session
        except BaseException as error:
            if budget is not limits:  # otherwise it is the whole experiment that carries on
                words = ["tpet", "resume", str(folder), *access.address_options()]
                logging.getLogger(__name__).info("Stopping. To carry on: %s", shlex.join(words))
            if not isinstance(error, KeyboardInterrupt):
                session.drain()
            raise
