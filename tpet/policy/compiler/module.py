"""A policy's top-level names, with its numbers taken out as data."""

import ast
import math
import re
import unicodedata
from collections.abc import Hashable, Mapping, Sequence
from types import BuiltinFunctionType, FunctionType
from typing import Any, NamedTuple

from tpet.control.scoring import FILE_NAME, OrderedSet, OwnFact
from tpet.policy.compiler.kinds import LARGEST_WHOLE, Form, Unsupported
from tpet.policy.compiler.machine import MAX_CONSTANTS
from tpet.policy.compiler.scopes import Builtin, parameters


class Slot(NamedTuple):
    place: int
    is_whole: bool


class Literal(NamedTuple):
    value: str | bool | None


class Several(NamedTuple):
    items: tuple[Hashable, ...]
    form: Form  # each item of a dict is a pair


class Defined(NamedTuple):
    name: str
    source: str
    defaults: tuple[tuple[str, Hashable], ...]


class Module:
    """`shapes` has each name's value, with a Slot for each of `numbers`."""

    def __init__(
        self, source: str, tree: ast.Module, names: Mapping[str, Any], facts: Sequence[OwnFact]
    ) -> None:
        self.numbers: list[float] = []
        self.nodes: dict[str, ast.FunctionDef] = {}  # by their source
        self.facts = {(fact.entity, fact.name): fact for fact in facts}
        self._lines, self._parts = source.split("\n"), 0
        self._definitions = {n.lineno: n for n in tree.body if isinstance(n, ast.FunctionDef)}
        self.shapes = {
            name: self._defined(value) if isinstance(value, FunctionType) else self._shape(value)
            for name, value in names.items()
            if not name.startswith("__")
        }

    def _shape(self, value: Any) -> Hashable:
        self._parts += 1
        if self._parts > MAX_CONSTANTS:
            raise Unsupported(f"its constants have over {MAX_CONSTANTS:,} parts; write fewer")
        match value:
            case None | bool() | str():
                return Literal(value)
            case float() | int() if isinstance(value, float) or abs(value) < LARGEST_WHOLE:
                self.numbers.append(value)
                return Slot(len(self.numbers) - 1, isinstance(value, int))
            case tuple() | list() | OrderedSet():
                forms: dict[type, Form] = {tuple: "tuple", list: "list", OrderedSet: "set"}
                return Several(tuple(map(self._shape, value)), forms[type(value)])
            case dict():
                return Several(tuple(map(self._shape, value.items())), "dict")
            case BuiltinFunctionType() if value.__self__ is math:
                return Builtin(f"math.{value.__name__}")
        if value is math:
            return Builtin("math")
        raise Unsupported("a constant is not a float, a small int, text, a tuple or a dict")

    def _defined(self, function: FunctionType) -> Defined:
        if function.__code__.co_filename != FILE_NAME:
            raise Unsupported("a constant is a built-in function; call that by its own name")
        node = self._definitions[function.__code__.co_firstlineno]
        source = "\n".join(self._lines[node.lineno - 1 : node.end_lineno])
        self.nodes[source] = node
        in_order = parameters(node)[: function.__code__.co_argcount]
        given = dict(zip(reversed(in_order), reversed(function.__defaults__ or ())))
        given |= function.__kwdefaults__ or {}
        return Defined(node.name, source, tuple((n, self._shape(v)) for n, v in given.items()))

    def signature(self, name: str) -> Hashable:
        """Return all that decides the code of a top-level function, and nothing else."""
        found: dict[str, Hashable] = {}
        waiting = [name]
        while waiting:
            if (word := waiting.pop()) in self.shapes and word not in found:
                found[word] = self.shapes[word]
                if isinstance(shape := found[word], Defined):
                    # Python reads names in this normal form.
                    waiting += re.findall(r"\w+", unicodedata.normalize("NFKC", shape.source))
        return tuple(found.items()), tuple(f for f in self.facts.values() if f.name in found)
