"""Turn expressions into instructions."""

import ast
import math
from collections.abc import Hashable
from typing import TYPE_CHECKING

from tpet.control.entities import ENTITIES, MEMORY_SIZE, SPAN_BITS
from tpet.policy.compiler import calls, comparing, fields, machine, numbers, sequences
from tpet.policy.compiler.code import FALSE, TRUE, Code, Value, literal
from tpet.policy.compiler.kinds import (
    FLOAT,
    INT,
    NUMBERS,
    SEQUENCES,
    Fields,
    Form,
    ListOf,
    Record,
    Rows,
    Static,
    TupleOf,
    Unreachable,
    Unsupported,
    form_of,
    noun,
)
from tpet.policy.compiler.module import Defined, Literal, Several, Slot
from tpet.policy.compiler.numbers import present
from tpet.policy.compiler.scopes import (
    BoundMethod,
    Builtin,
    Comprehension,
    Generator,
    Scope,
    outline,
)
from tpet.policy.compiler.sequences import tuple_of

if TYPE_CHECKING:
    from tpet.policy.compiler.lowering import Lowering

SET_OPERATORS = {ast.BitOr: "united", ast.BitAnd: "intersected", ast.Sub: "subtracted"}
NAMED_METHODS = {"get": ("dict",), "count": SEQUENCES, "index": SEQUENCES}


def evaluate(writer: "Lowering", node: ast.expr, scope: Scope) -> Value:
    code, flow, place = writer.code, writer.flow, (scope.place, node)
    match node:
        case ast.Name(name):
            variable = scope.variable(name)
            return flow.get(variable) if variable else _global(writer, name, scope)
        case ast.Constant(constant):
            return literal(constant)
        case ast.Attribute(ast.Name(of), name) if (scope.variable(of), name) in writer.facts_read:
            return writer.facts_read[scope.variable(of), name]
        case ast.Attribute(owner, name):
            return attribute(writer, evaluate(writer, owner, scope), name)
        case ast.BinOp(left, operator, right):
            a = evaluate(writer, left, scope)
            return operate(writer, operator, a, evaluate(writer, right, scope), place)
        case ast.Call():
            return calls.call(writer, node, scope)
        case ast.Compare(left):
            return _comparison(writer, evaluate(writer, left, scope), node, 0, scope)
        case ast.Subscript(holder, ast.Slice(start, stop, step)):
            items = present(code, evaluate(writer, holder, scope))
            bounds = [
                evaluate(writer, n, scope) if n else literal(None) for n in (start, stop, step)
            ]
            if form_of(items.kind) not in SEQUENCES:
                raise Unsupported(f"this takes a slice of {noun(items.kind)}")
            how = "sliced_rows" if isinstance(items.kind, Rows) and not step else "sliced"
            return writer.inline(how, place, sequences.indexable(code, items), *bounds)
        case ast.Subscript(holder, index):
            items = evaluate(writer, holder, scope)
            return subscript(writer, items, evaluate(writer, index, scope), place)
        case ast.IfExp(test, body, otherwise):
            yes, no = writer.condition(flow.leave(), test, scope)
            return writer.one_of(
                (yes, lambda: evaluate(writer, body, scope)),
                (no, lambda: evaluate(writer, otherwise, scope)),
            )
        case ast.UnaryOp(ast.Not()):
            yes, no = writer.condition(flow.leave(), node, scope)
            return writer.one_of((yes, lambda: TRUE), (no, lambda: FALSE))
        case ast.UnaryOp(ast.Invert(), operand):
            whole = numbers.as_int(code, evaluate(writer, operand, scope))
            return numbers.binary(code, ast.Sub(), literal(-1), whole)
        case ast.UnaryOp(operator, operand):
            sign = numbers.negative if isinstance(operator, ast.USub) else numbers.number
            return sign(code, evaluate(writer, operand, scope))
        case ast.BoolOp():
            return _short_circuit(writer, node, 0, scope)
        case ast.Tuple(items) | ast.List(items) if any(isinstance(n, ast.Starred) for n in items):
            return _spliced(
                writer, items, "list" if isinstance(node, ast.List) else "tuple", place, scope
            )
        case ast.Tuple(items) | ast.Set(items):  # a set only ever follows `in`
            return tuple_of(code, [evaluate(writer, each, scope) for each in items])
        case ast.List(items):
            values = [evaluate(writer, each, scope) for each in items]
            return sequences.list_of(code, writer.inference.list_at(place, "list"), values)
        case ast.Dict([], []):
            return sequences.list_of(code, writer.inference.list_at(place, "dict"), [])
        case ast.Dict(keys, entries) if all(keys):
            parts = [evaluate(writer, n, scope) for pair in zip(keys, entries) for n in pair if n]
            return _dict(writer, parts[::2], parts[1::2], place)
        case ast.GeneratorExp():
            return _generator(writer, node, scope)
        case ast.ListComp() | ast.DictComp():
            how = "builtin_list" if isinstance(node, ast.ListComp) else "dict_of"
            return writer.inline(how, (place, how), _generator(writer, node, scope))
        case ast.Lambda():
            return calls.closure(node, scope)
        case ast.NamedExpr(target, source):
            writer.assign(target, value := evaluate(writer, source, scope), scope)
            return value
    raise Unsupported("this expression is not compiled; write it with numbers and lists")


def _spliced(
    writer: "Lowering", nodes: list[ast.expr], form: Form, place: Hashable, scope: Scope
) -> Value:
    kind = writer.inference.list_at(place, "list")
    made = sequences.new_list(writer.code, kind, literal(2 * len(nodes)))
    for node in nodes:
        if isinstance(node, ast.Starred):
            writer.inline("list_extend", (place, node), made, evaluate(writer, node.value, scope))
        else:
            sequences.append(writer.code, made, evaluate(writer, node, scope))
    return Value(ListOf(kind.items, form), made.code)


def _dict(writer: "Lowering", keys: list[Value], values: list[Value], place: Hashable) -> Value:
    code = writer.code
    if fields.are_mixed(keys, values):
        return fields.new(code, tuple(key.code for key in keys), tuple_of(code, values), place)
    pairs = [tuple_of(code, list(pair)) for pair in zip(keys, values)]
    return writer.inline("dict_of", place, tuple_of(code, pairs))


def _global(writer: "Lowering", name: str, scope: Scope) -> Value:
    program = writer.program
    if scope.in_prelude and name not in ("score", "remember"):
        return program.prelude_name(name)
    shape = program.module.shapes.get(name, Builtin(name))
    return constant(writer, shape, name)


def constant(writer: "Lowering", shape: Hashable, place: Hashable) -> Value:
    code = writer.code
    match shape:
        case Slot(number, is_whole):
            table = code.name(machine.field("constants"))
            at = code.name(f"getelementptr double, ptr {table}, i64 {number}")
            value = code.let(FLOAT, f"load double, ptr {at}, {machine.UNCHANGING}")
            return _whole(code, value) if is_whole else value
        case Literal(fixed):
            return literal(fixed)
        case Several(shapes, form):
            items = [constant(writer, each, (place, number)) for number, each in enumerate(shapes)]
            if form != "tuple":  # the source check lets nothing change it, so a new copy will do
                return sequences.list_of(code, writer.inference.list_at(place, form), items)
            return tuple_of(code, items)
    assert isinstance(shape, Defined | Builtin)
    return Value(Static(shape))


def from_math(name: str) -> Value:
    if isinstance(number := getattr(math, name, None), float):
        return literal(number)
    return Value(Static(Builtin(name if name == "math" else f"math.{name}")))


def _whole(code: Code, value: Value) -> Value:
    return code.let(INT, f"fptosi {value} to i64")


def attribute(writer: "Lowering", owner: Value, name: str) -> Value:
    code, module = writer.code, writer.program.module
    owner = present(code, owner)
    if owner.kind == Static(Builtin("math")):
        return from_math(name)
    if form_of(owner.kind) in NAMED_METHODS.get(name, ()):
        return Value(Static(BoundMethod(name, [owner])))
    entity = owner.kind.entity if isinstance(owner.kind, Record) else ""
    if own := module.facts.get((entity, name)):
        junction = [code.state("junction", Record("junction"))] if own.takes_junction else []
        return calls.call_function(writer, module.shapes[name], [owner, *junction], {})
    if (entity, name) == ("junction", "memory"):
        places = (memory_place(code, literal(number)) for number in range(MEMORY_SIZE))
        return tuple_of(code, [code.let(FLOAT, f"load double, ptr {at}") for at in places])
    if name not in ENTITIES.get(entity, ()):
        raise Unsupported(f"{noun(owner.kind)} has no {name}")
    fact, value = ENTITIES[entity][name], sequences.column(code, entity, name, owner)
    if fact.labels:
        label = literal(fact.labels[0])
        for number, other in enumerate(fact.labels[1:], start=1):
            label = code.select(code.test(f"fcmp oeq {value}, {number}.0"), literal(other), label)
        return label
    if fact.form == "several":
        span = _whole(code, value)
        first = code.let(INT, f"lshr {span}, {SPAN_BITS}")
        count = code.let(INT, f"and {span}, {(1 << SPAN_BITS) - 1}")
        return code.pack(Rows(fact.entity), [first, count])
    if fact.form == "one":
        return Value(Record(fact.entity), _whole(code, value).code)
    return _whole(code, value) if fact.form == "whole" else value


def memory_place(code: Code, number: Value) -> str:
    memory = code.name(f"load ptr, ptr {code.name(machine.field('memory'))}")
    return code.name(f"getelementptr double, ptr {memory}, {number}")


def operate(
    writer: "Lowering", operator: ast.operator, a: Value, b: Value, place: Hashable
) -> Value:
    a, b = present(writer.code, a), present(writer.code, b)
    forms = form_of(a.kind), form_of(b.kind)
    if isinstance(operator, ast.Add) and forms in (("list", "list"), ("tuple", "tuple")):
        return writer.inline("concatenated", place, a, b)
    if forms == ("set", "set") and type(operator) in SET_OPERATORS:
        return writer.inline(SET_OPERATORS[type(operator)], place, a, b)
    if isinstance(operator, ast.Mult) and {"list", "tuple"} & set(forms):
        items, times = (b, a) if a.kind in NUMBERS else (a, b)
        return writer.inline("repeated", place, items, times)
    return numbers.binary(writer.code, operator, a, b)


def subscript(writer: "Lowering", items: Value, index: Value, place: Hashable) -> Value:
    code = writer.code
    items = present(code, items)
    if form_of(items.kind) == "dict":
        return writer.inline("dict_item", place, items, index)
    if isinstance(items.kind, Fields):
        return fields.read(code, items, index)
    if form_of(items.kind) == "set":
        raise Unreachable
    if isinstance(items.kind, TupleOf) and index.kind is INT and not index.code.startswith("%"):
        parts, number = items.kind.parts, int(index.code)
        if not -len(parts) <= number < len(parts):
            raise Unreachable
        return code.part(items, number % len(parts), parts[number])
    items = sequences.indexable(code, items)
    return sequences.item(code, items, sequences.checked_index(code, items, index))


def _short_circuit(writer: "Lowering", node: ast.BoolOp, number: int, scope: Scope) -> Value:
    value = evaluate(writer, node.values[number], scope)
    if number + 1 == len(node.values):
        return value
    yes, no = writer.flow.fork(comparing.truth(writer.code, value))
    settled, open_ = (no, yes) if isinstance(node.op, ast.And) else (yes, no)
    return writer.one_of(
        (settled, lambda: value), (open_, lambda: _short_circuit(writer, node, number + 1, scope))
    )


def _comparison(writer: "Lowering", a: Value, node: ast.Compare, link: int, scope: Scope) -> Value:
    code, operator = writer.code, node.ops[link]
    b = evaluate(writer, node.comparators[link], scope)
    if isinstance(operator, ast.In | ast.NotIn):
        holds = _contains(writer, b, a, (scope.place, node, link))
    elif isinstance(operator, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
        holds = comparing.equal(code, a, b, identity=isinstance(operator, ast.Is | ast.IsNot))
    else:
        holds = comparing.ordered(code, type(operator), a, b)
    if isinstance(operator, ast.NotIn | ast.NotEq | ast.IsNot):
        holds = code.negation(holds)
    if link + 1 == len(node.ops):
        return holds
    yes, no = writer.flow.fork(holds)
    return writer.one_of(
        (no, lambda: FALSE), (yes, lambda: _comparison(writer, b, node, link + 1, scope))
    )


def _contains(writer: "Lowering", items: Value, wanted: Value, place: Hashable) -> Value:
    code, found = writer.code, FALSE
    if not isinstance(items.kind, TupleOf):
        return writer.inline("contains", place, items, wanted)
    for item in code.parts(items):
        found = code.either(found, comparing.equal(code, item, wanted, inside=True))
    return found


def _generator(writer: "Lowering", node: Comprehension, scope: Scope) -> Value:
    first = evaluate(writer, node.generators[0].iter, scope)
    inner = Scope((scope.place, node), outline(node).own, scope, scope.in_prelude)
    return Value(Static(Generator("generator", [first], node, inner)))
