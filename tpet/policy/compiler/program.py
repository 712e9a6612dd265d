"""Write a whole program, pass after pass, until the kinds of its values have settled."""

import ast
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tpet.control.entities import MEMORY_SIZE
from tpet.policy.compiler import machine
from tpet.policy.compiler.calls import check_portable
from tpet.policy.compiler.code import Value, literal
from tpet.policy.compiler.flow import Learnt, Variable
from tpet.policy.compiler.kinds import (
    Inference,
    ListOf,
    Static,
    Unreachable,
    Unsupported,
    ValueKind,
)
from tpet.policy.compiler.lowering import Lowering
from tpet.policy.compiler.module import Defined, Module
from tpet.policy.compiler.scopes import Builtin, Function, Scope, outline, parameters
from tpet.policy.compiler.sequences import convert

MAX_PASSES = 40
MAX_INSTRUCTIONS = 40_000
ENTRY = "@f0"

_PRELUDE = {
    node.name: node
    for node in ast.parse(Path(__file__).with_name("prelude.py").read_bytes()).body
    if isinstance(node, ast.FunctionDef)
}


class Target(NamedTuple):
    name: str  # how a call refers to it
    result: ValueKind


def _parameter(value: Value) -> str:
    return f"{machine.A_LIST} {value.code}" if isinstance(value.kind, ListOf) else str(value)


class Translation:
    """`find_separate` offers a function that is compiled apart, so that policies can share it."""

    def __init__(
        self, module: Module, find_separate: Callable[[Defined], Target | None] = lambda _: None
    ) -> None:
        self.module, self.inference = module, Inference()
        self.declarations: set[str] = set()
        self._find_separate = find_separate
        self._learnt: dict[Hashable, Learnt] = {}

    def write(
        self, function: Function, kinds: tuple[ValueKind, ...]
    ) -> tuple[str, ValueKind | None]:
        """Return a module whose ENTRY is this function, and the kind of its result, if any."""
        for _ in range(MAX_PASSES):
            self.inference.changed, self._size = False, 0
            self._names: dict[Hashable, str] = {}
            self._texts: list[str] = []
            self._open: dict[Hashable, bool] = {}  # being written, and whether it called itself
            self._problems: list[Unsupported] = []
            result = self._written(function, kinds, {}).result
            if self._size > MAX_INSTRUCTIONS:
                raise Unsupported("it is too long to compile; shorten it")
            if not self.inference.changed:
                if self._problems:
                    raise self._problems[0]
                parts = [*self._texts, *sorted(self.declarations), machine.SUPPORT]
                return "\n".join([*parts, machine.METADATA]), result
        raise Unsupported("the kinds of its values never settle; give each name one kind of value")

    def has_prelude(self, name: str) -> bool:
        return name in _PRELUDE

    def prelude(self, name: str) -> Function:
        return Function(_PRELUDE[name], in_prelude=True)

    def prelude_name(self, name: str) -> Value:
        if name not in _PRELUDE:
            return literal(MEMORY_SIZE) if name == "MEMORY_SIZE" else Value(Static(Builtin(name)))
        match _PRELUDE[name].body:
            case [ast.Expr(ast.Constant())]:
                return Value(Static(Builtin(f"prelude.{name}")))
        return Value(Static(self.prelude(name)))

    def separate(self, function: Defined) -> Target | None:
        """Only what `score` itself calls is worth it: the built-in proposer wraps a policy so."""
        return self._find_separate(function) if len(self._open) == 2 else None

    def function(
        self,
        function: Function,
        kinds: tuple[ValueKind, ...],
        captured: Mapping[Variable, ValueKind],
    ) -> Target:
        """Return the form of a function for these kinds of argument."""
        result = self._written(function, kinds, captured).result
        if result is None:
            raise Unreachable
        return Target(self._names[function, kinds, *captured.items()], result)

    def _written(
        self,
        function: Function,
        kinds: tuple[ValueKind, ...],
        captured: Mapping[Variable, ValueKind],
    ) -> Learnt:
        key = function, kinds, *captured.items()
        learnt = self._learnt.setdefault(key, Learnt())
        if key in self._open:
            self._open[key] = True
        elif key not in self._names:
            if self._size > MAX_INSTRUCTIONS:
                raise Unreachable
            self._names[key] = name = f"@f{len(self._names)}"
            self._open[key], before = False, learnt.result
            variables = [*((function.node, each) for each in parameters(function.node)), *captured]
            self._write_one(
                function, name, list(zip(variables, (*kinds, *captured.values()))), learnt
            )
            self.inference.changed |= self._open.popitem()[1] and learnt.result != before
        return learnt

    def _write_one(
        self,
        function: Function,
        name: str,
        inputs: Sequence[tuple[Variable, ValueKind]],
        learnt: Learnt,
    ) -> None:
        writer, node = Lowering(self, learnt), function.node
        code, flow = writer.code, writer.flow
        scope = Scope(node, outline(node).own, function.scope, function.in_prelude)
        values = [Value(kind, f"%a{number}") for number, (_, kind) in enumerate(inputs)]
        given = {variable: value for (variable, _), value in zip(inputs, values)}
        for variable, value in given.items():
            flow.set(variable, value)
        writer.read_early(scope, node, given)
        code.spend(outline(node).steps)

        def run() -> None:
            check_portable(value := writer.run_body(function, scope))
            learnt.result = self.inference.join(learnt.result, value.kind)
            code.give_back(convert(code, value, learnt.result))

        flow.follow(flow.leave(), run)
        result = learnt.result or literal(0.0).kind
        linkage = "" if name == ENTRY else "internal "
        takes = ", ".join([machine.COMMON, *map(_parameter, values)])
        self._texts.append(code.text(f"define {linkage}{result.llvm} {name}({takes})", result))
        self._size += code.size
        self._problems += filter(None, [flow.problem])
