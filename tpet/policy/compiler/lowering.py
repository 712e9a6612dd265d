"""Turn one function's statements into instructions."""

import ast
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

from tpet.control.entities import COLUMNS
from tpet.policy.compiler import calls, expressions, fields, loops, sequences
from tpet.policy.compiler.code import Code, Value, literal
from tpet.policy.compiler.comparing import truth
from tpet.policy.compiler.flow import Edge, Flow, Learnt, Variable
from tpet.policy.compiler.kinds import Fields, Record, Static, TupleOf, Unsupported, form_of
from tpet.policy.compiler.numbers import present
from tpet.policy.compiler.scopes import (
    Definition,
    Function,
    Jumps,
    Lazy,
    Scope,
    body_of,
    outline,
    read_in_loops,
)

if TYPE_CHECKING:
    from tpet.policy.compiler.program import Translation

Branches = tuple[list[Edge], list[Edge]]  # where a condition holds, and where it does not


class Lowering:
    """Writes one function, with all that is inlined in it, for one pass."""

    def __init__(self, program: "Translation", learnt: Learnt) -> None:
        self.program, self.inference = program, program.inference
        self.code = Code(program.inference, program.declarations)
        self.flow = Flow(self.code, learnt)
        self.facts_read: dict[tuple[Variable | None, str], Value] = {}

    def read_early(self, scope: Scope, node: Definition, given: Mapping[Variable, Value]) -> None:
        """Read once the facts that a function's loops use. LLVM cannot tell that this is safe."""
        for name, fact in read_in_loops(node):
            owner = given.get(variable := scope.variable(name))
            if owner and isinstance(owner.kind, Record) and (owner.kind.entity, fact) in COLUMNS:
                self.facts_read[variable, fact] = expressions.attribute(self, owner, fact)

    def value(self, node: ast.expr, scope: Scope) -> Value:
        return expressions.evaluate(self, node, scope)

    def inline(self, name: str, place: Hashable, *arguments: Value) -> Value:
        """Inline a function of the prelude."""
        return calls.inline(self, self.program.prelude(name), place, arguments, {})

    def run_body(self, function: Function, scope: Scope) -> Value:
        """Write a function's statements, and return its result."""
        flow, result = self.flow, (scope.place, "return")
        ends = flow.follow(flow.leave(), lambda: self.block(body_of(function.node), scope))
        flow.merge(scope.returned + flow.follow(ends, lambda: flow.set(result, literal(None))))
        for name in scope.names:
            flow.bindings.pop((scope.place, name), None)
        return flow.take(result)

    def one_of(self, *choices: tuple[list[Edge], Callable[[], Value]]) -> Value:
        """Work out a value on each of some paths, and bring them together."""
        flow, chosen = self.flow, object()
        ends = []
        for paths, find in choices:
            ends += flow.follow(paths, lambda find=find: flow.set(chosen, find()))  # type: ignore[misc]
        flow.merge(ends)
        return flow.take(chosen)

    def condition(self, paths: list[Edge], node: ast.expr, scope: Scope) -> Branches:
        yes: list[Edge] = []
        no: list[Edge] = []
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                no, yes = self.condition(paths, operand, scope)
            case ast.BoolOp(operator, operands):
                is_and = isinstance(operator, ast.And)
                for operand in operands:
                    holds, fails = self.condition(paths, operand, scope)
                    paths = holds if is_and else fails
                    (no if is_and else yes).extend(fails if is_and else holds)
                (yes if is_and else no).extend(paths)
            case _:

                def fork() -> None:
                    yes[:], no[:] = self.flow.fork(truth(self.code, self.value(node, scope)))

                self.flow.follow(paths, fork)
        return yes, no

    def block(self, statements: Sequence[ast.stmt], scope: Scope) -> None:
        for statement in statements:
            if not self.flow.alive:
                return
            if not scope.in_prelude:
                self.flow.line = statement.lineno
            self.statement(statement, scope)

    def statement(self, node: ast.stmt, scope: Scope) -> None:
        flow = self.flow
        match node:
            case ast.Assign(targets, source):
                value = self.value(source, scope)
                for target in targets:
                    self.assign(target, value, scope)
            case ast.AnnAssign(target, value=ast.expr() as source):
                self.assign(target, self.value(source, scope), scope)
            case ast.AugAssign():
                self._update(node, scope)
            case ast.Return(source):
                value = self.value(source, scope) if source else literal(None)
                flow.set((scope.place, "return"), value)
                scope.returned += flow.leave()
            case ast.If(test, body, otherwise):
                yes, no = self.condition(flow.leave(), test, scope)
                ends = flow.follow(yes, lambda: self.block(body, scope))
                flow.merge(ends + flow.follow(no, lambda: self.block(otherwise, scope)))
            case ast.For() | ast.While():
                self._loop(node, scope)
            case ast.Assert(test):
                flow.merge(self.condition(flow.leave(), test, scope)[0])  # the other paths give up
            case ast.Break():
                scope.loops[-1].broken.extend(flow.leave())
            case ast.Continue():
                scope.loops[-1].continued.extend(flow.leave())
            case ast.FunctionDef(name):
                flow.set(scope.variable(name), calls.closure(node, scope))
            case ast.Import(aliases) | ast.ImportFrom(_, aliases):
                for alias in aliases:
                    value = expressions.from_math(alias.name)
                    flow.set(scope.variable(alias.asname or alias.name), value)
            case ast.Expr(ast.Constant()) | ast.Pass() | ast.AnnAssign(ast.Name()):
                pass
            case ast.Expr(source):
                self.value(source, scope)
            case _:
                raise Unsupported("this statement is not compiled; write plain assignments")

    def _loop(self, node: ast.For | ast.While, scope: Scope) -> None:
        flow, jumps, place = self.flow, Jumps([], []), (scope.place, node)

        def run_body(paths: list[Edge]) -> list[Edge]:
            scope.loops.append(jumps)
            ends = flow.follow(paths, lambda: self.block(node.body, scope))
            scope.loops.pop()
            return ends + jumps.continued

        def visit(item: Value) -> None:
            assert isinstance(node, ast.For)
            self.assign(node.target, item, scope)
            flow.merge(run_body(flow.leave()))

        def turn() -> Branches:
            assert isinstance(node, ast.While)
            self.code.spend(outline(node).steps)
            yes, no = self.condition(flow.leave(), node.test, scope)
            return run_body(yes), no

        if isinstance(node, ast.For):
            loops.iterate(self, self.value(node.iter, scope), visit, place, outline(node).steps)
        else:
            flow.loop(place, turn)
        flow.merge(flow.follow(flow.leave(), lambda: self.block(node.orelse, scope)) + jumps.broken)

    def assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        match target:
            case ast.Name(name):
                if isinstance(value.kind, Static) and isinstance(value.kind.thing, Lazy):
                    raise Unsupported("this keeps a generator for later; wrap it in list(...)")
                self.flow.set(scope.variable(name), value)
            case ast.Tuple(targets) | ast.List(targets):
                parts = self._unpacked(present(self.code, value), targets, (scope.place, target))
                for each, part in zip(targets, parts):
                    self.assign(each.value if isinstance(each, ast.Starred) else each, part, scope)
            case ast.Subscript(holder, index):
                items = self.value(holder, scope)
                self._store(items, self.value(index, scope), value, (scope.place, target))
            case _:
                raise Unsupported("this assigns to a fact, and facts are read-only")

    def _unpacked(self, value: Value, targets: list[ast.expr], place: Hashable) -> list[Value]:
        code, count = self.code, len(targets)
        if (lazy := loops.lazy_in(value)) and lazy.how == "columns":
            (value,) = lazy.over  # which may each hold another kind of thing
        for star in (n for n, each in enumerate(targets) if isinstance(each, ast.Starred)):
            rest = self.inline("builtin_list", place, value)
            ends = [*[0] * star, *[-1] * (count - star - 1)]
            taken = [
                self.inline("list_pop", (place, n), rest, literal(e)) for n, e in enumerate(ends)
            ]
            return [*taken[:star], rest, *reversed(taken[star:])]
        if isinstance(value.kind, TupleOf):
            code.require(literal(len(value.kind.parts) == count))
            return [*code.parts(value), *[literal(None)] * count][:count]
        if form_of(value.kind) in (None, "dict"):
            value = self.inline("builtin_list", place, value)
        code.require(code.test(f"icmp eq {sequences.length(code, value)}, {count}"))
        return [sequences.item(code, value, literal(index)) for index in range(count)]

    def _store(self, items: Value, index: Value, value: Value, place: Hashable) -> None:
        items = present(self.code, items)
        if form_of(items.kind) == "dict":
            self.inline("dict_store", (place, "store"), items, index, value)
        elif isinstance(items.kind, Fields):
            fields.write(self.code, items, index, value)
        elif form_of(items.kind) == "list":
            index = sequences.checked_index(self.code, items, index)
            sequences.store(self.code, items, index, value)
        else:
            raise Unsupported("this assigns to an item of what may not be a list; use list(...)")

    def _update(self, node: ast.AugAssign, scope: Scope) -> None:
        place, target = (scope.place, node), node.target
        if isinstance(target, ast.Subscript):
            items, index = self.value(target.value, scope), self.value(target.slice, scope)
            old = expressions.subscript(self, items, index, (place, "read"))
        else:
            old = self.value(target, scope)
        old, change = present(self.code, old), self.value(node.value, scope)
        if form_of(old.kind) == "list" and isinstance(node.op, ast.Add):
            self.inline("list_extend", (place, "extend"), old, change)
            new = old
        elif form_of(old.kind) == "set" and isinstance(node.op, ast.BitOr):
            self.inline("set_update", (place, "update"), old, change)
            new = old
        elif form_of(old.kind) in ("list", "sequence", "set"):
            raise Unsupported("this changes a list in place; write `items = items ...`")
        else:
            new = expressions.operate(self, node.op, old, change, (place, "operate"))
        if isinstance(target, ast.Subscript):
            self._store(items, index, new, place)
        else:
            self.assign(target, new, scope)
