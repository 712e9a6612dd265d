"""Where names live, and the things that are known while compiling."""

import ast
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tpet.policy.compiler.code import Value
from tpet.policy.compiler.flow import Edge, Variable

Definition = ast.FunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.GeneratorExp | ast.DictComp


class Jumps(NamedTuple):
    broken: list[Edge]
    continued: list[Edge]


@dataclass(unsafe_hash=True)
class Scope:
    """A function, one inlined call of it, or a comprehension."""

    place: Hashable  # the same in every pass
    names: frozenset[str] = field(compare=False)
    parent: "Scope | None" = field(compare=False)
    in_prelude: bool = field(compare=False)
    returned: list[Edge] = field(default_factory=list, compare=False)
    loops: list[Jumps] = field(default_factory=list, compare=False)

    def variable(self, name: str) -> Variable | None:
        """Return None for a name of the module, or a built-in."""
        scope: Scope | None = self
        while scope and name not in scope.names:
            scope = scope.parent
        return (scope.place, name) if scope else None


@dataclass(frozen=True)
class Function:
    node: Definition
    scope: Scope | None = None  # the one that it is written in, unless that is the module
    in_prelude: bool = False


@dataclass(frozen=True)
class Builtin:
    name: str  # such as "len", "math.sqrt", or "math" itself


@dataclass(eq=False)
class Lazy:
    """Something to loop over once, where it stands: `zip`, a dict's `items` and the like."""

    how: str
    over: list[Value]


@dataclass(eq=False)
class Generator(Lazy):
    node: Comprehension
    scope: Scope


class BoundMethod(Lazy):
    """A method that is not called where it is named, as in `key=costs.get`."""


def parameters(node: Definition) -> list[str]:
    given = node.args
    return [each.arg for each in (*given.posonlyargs, *given.args, *given.kwonlyargs)]


def body_of(node: Definition) -> list[ast.stmt]:
    if isinstance(node, ast.Lambda):
        return [ast.Return(node.body, lineno=node.lineno)]
    return node.body


def _bound_in(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Name(name, ast.Store()) | ast.FunctionDef(name):
            yield name
        case ast.alias():
            yield node.asname or node.name
        case ast.comprehension():
            for child in node.iter, *node.ifs:
                yield from _bound_in(child)
        case ast.Lambda():
            pass
        case _:
            for part in ast.iter_child_nodes(node):
                yield from _bound_in(part)


def _steps(node: ast.AST) -> int:
    """Count its parts, less the loops and functions in it, which are charged as they run."""
    charged = Definition | Comprehension | ast.For | ast.While
    parts = (each for each in ast.iter_child_nodes(node) if not isinstance(each, charged))
    return isinstance(node, ast.expr | ast.stmt) + sum(map(_steps, parts))


def read_in_loops(node: Definition) -> list[tuple[str, str]]:
    """Return each `name.attribute` in a function's loops whose name it never assigns to."""
    assigned = {name for each in body_of(node) for name in _bound_in(each)}
    loops = (each for each in ast.walk(node) if isinstance(each, ast.For | ast.While))
    return sorted({
        (each.value.id, each.attr)
        for loop in loops
        for each in ast.walk(loop)
        if isinstance(each, ast.Attribute) and isinstance(each.value, ast.Name)
        and each.value.id not in assigned
    })  # fmt: skip


class Outline(NamedTuple):
    own: frozenset[str]
    used: tuple[str, ...]  # here or in what it holds, and not its own
    steps: int  # what one run through it is charged


def outline(node: ast.AST) -> Outline:
    """It is kept on the node, which is asked in every pass."""
    if "outline" not in vars(node):
        own: set[str] = set()
        if isinstance(node, Definition):
            own = {*parameters(node), *(n for each in body_of(node) for n in _bound_in(each))}
        elif isinstance(node, Comprehension):
            own = {name for each in node.generators for name in _bound_in(each.target)}
        used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
        vars(node)["outline"] = Outline(frozenset(own), tuple(sorted(used - own)), _steps(node))
    found: Outline = vars(node)["outline"]
    return found
