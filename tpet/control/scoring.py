"""Run a policy as plain Python: show it the view as read-only objects, and collect its scores."""

import builtins
import math
import sys
from collections import namedtuple
from collections.abc import (
    Callable,
    Iterable,
    Iterator,
    Mapping,
    MutableSequence,
    MutableSet,
    Sequence,
)
from contextlib import suppress
from functools import reduce
from itertools import repeat
from operator import add
from typing import Any, NamedTuple

from tpet.control.entities import ENTITIES, INDEX, MEMORY_SIZE, SPAN_BITS
from tpet.control.vocabulary import Fact
from tpet.control.workings import as_read, workings_of

FILE_NAME = "<policy>"
Column = Callable[[str, str], Sequence[float]]  # given an entity and a name


class OwnFact(NamedTuple):
    """A top-level function that the policy reads as a fact."""

    entity: str
    name: str
    takes_junction: bool


class OrderedSet(MutableSet[Any]):
    """A policy's `set`. Python's own could give its items in another order in each process."""

    def __init__(self, items: Iterable[Any] = (), /) -> None:
        self._items = dict.fromkeys(items)

    def __contains__(self, item: object) -> bool:
        return item in self._items

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def add(self, item: Any, /) -> None:
        self._items[item] = None

    def discard(self, item: Any, /) -> None:
        self._items.pop(item, None)

    def update(self, items: Iterable[Any], /) -> None:
        for item in items:
            self.add(item)

    def copy(self) -> "OrderedSet":
        return OrderedSet(self)


def policy_globals(names: Iterable[str]) -> dict[str, Any]:
    """Return a namespace with only these built-ins, and `math` to import."""
    available = {name: getattr(builtins, name) for name in names}
    if sys.version_info >= (3, 12):  # where `sum` rounds otherwise, which could change a choice
        available["sum"] = lambda items, /, start=0: reduce(add, items, start)
    return {"__builtins__": available | {"set": OrderedSet, "__import__": lambda *_: math}}


def decoded(fact: Fact, column: Iterable[float], tables: Mapping[str, Any]) -> Iterable[Any]:
    if fact.labels:
        return map(dict(enumerate(fact.labels)).__getitem__, column)  # type: ignore[arg-type]
    if fact.form == "several":
        rows, spans = tables[fact.entity], (divmod(int(each), 1 << SPAN_BITS) for each in column)
        return [rows[first : first + count] for first, count in spans]
    if fact.form == "one":
        return map(tables[fact.entity].__getitem__, map(int, column))
    return map(int, column) if fact.form == "whole" else column


class Scorer:
    """Calls a policy, given its top-level names and what it reads of each entity."""

    def __init__(
        self, names: Mapping[str, Any], reads: Mapping[str, Sequence[str]], own: Iterable[OwnFact]
    ) -> None:
        self.reads, self._score = reads, names["score"]
        self._remember = names["remember"] if "memory" in reads["junction"] else None
        self.deciding: Any = None  # the junction that was last scored
        identity = {name: vars(object)[name] for name in ("__eq__", "__ne__", "__hash__")}
        self._types: dict[str, Any] = {}
        for entity, facts in reads.items():
            extras = {f.name: self._property(names[f.name], f) for f in own if f.entity == entity}
            members = {"__slots__": (), "__bool__": lambda _: True, **identity, **extras}
            self._types[entity] = type(entity, (namedtuple(entity, facts),), members)

    def _property(self, function: Callable[..., Any], fact: OwnFact) -> property:
        if fact.takes_junction:
            return property(lambda subject: function(subject, self.deciding))
        return property(function)

    def junctions(self, column: Column, counts: Mapping[str, int]) -> Any:
        """Return the deciding signals as the policy sees them, with no memory yet."""
        tables: dict[str, Any] = {}
        for entity, names in self.reads.items():
            columns = [
                repeat(())
                if name == "memory"
                else decoded(ENTITIES[entity][name], column(entity, name), tables)
                for name in names
            ]
            rows = zip(*columns) if columns else repeat((), counts[entity])
            made = map(tuple.__new__, repeat(self._types[entity]), rows)
            tables[entity] = tuple(columns[0] if entity == INDEX else made)
        return tables["junction"]

    def scores(self, junction: Any, memory: MutableSequence[float]) -> list[float]:
        """Bring a signal's memory up to date, and score its phases."""
        if self._remember:
            self.deciding = junction._replace(memory=tuple(memory))
            memory[:] = checked_memory(self._remember(self.deciding))
            junction = junction._replace(memory=tuple(memory))
        self.deciding = junction
        # Not `map`, which would take a policy's StopIteration for the end of the phases.
        scores = [self._score(phase, junction) for phase in junction.phases]
        check_scores(scores)
        return scores

    def reasons(self, junction: Any) -> dict[str, Any]:
        """Score again a junction that was once `deciding`, and return what lay behind that."""
        self.deciding = junction
        return {
            "workings": [workings_of(self._score, phase, junction) for phase in junction.phases],
            "lanes": as_read(getattr(junction, "lanes", ())),
            "memory": list(getattr(junction, "memory", ())),
        }


def checked_memory(values: Any) -> list[float]:
    is_short = isinstance(values, tuple | list) and len(values) <= MEMORY_SIZE
    if not (is_short and all(isinstance(value, float | int) for value in values)):
        raise TypeError(f"remember must return a tuple of at most {MEMORY_SIZE} numbers")
    return [*map(float, values), *repeat(0.0, MEMORY_SIZE - len(values))]


def check_scores(scores: list[float]) -> None:
    """Allow infinities, which order well enough, but nothing else that is not a number."""
    with suppress(TypeError):
        if math.isfinite(sum(scores)):
            return
    for score in scores:
        if not isinstance(score, float | int):
            raise TypeError(f"score must return a number, not {type(score).__name__}")
        if math.isnan(score):
            raise ValueError("score must return a number, not NaN")
