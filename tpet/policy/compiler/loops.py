"""Loop over a sequence, a `zip` or the like, or a generator, which is written out in place."""

import ast
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, NamedTuple

from tpet.policy.compiler import numbers, sequences
from tpet.policy.compiler.code import Code, Value, literal
from tpet.policy.compiler.flow import Edge
from tpet.policy.compiler.kinds import INT, ListOf, Static, Unsupported, form_of
from tpet.policy.compiler.scopes import Generator, Lazy, outline
from tpet.policy.compiler.sequences import tuple_of

if TYPE_CHECKING:
    from tpet.policy.compiler.lowering import Lowering

Visit = Callable[[Value], None]


class Cursor(NamedTuple):
    """Writes the code of a loop's turn, given how many turns came before."""

    has: Callable[[Value], Value]
    get: Callable[[Value], Value]


def lazy_in(value: Value) -> Lazy | None:
    thing = value.kind.thing if isinstance(value.kind, Static) else None
    return thing if isinstance(thing, Lazy) else None


def _cursor(code: Code, items: Value) -> Cursor:
    items = numbers.present(code, items)
    match lazy_in(items):
        case None if form_of(items.kind) == "dict":
            return _dict_cursor(code, items, "keys")
        case None if form_of(items.kind) == "set":
            return _dict_cursor(code, items, "items")
        case None:
            return _sequence_cursor(code, sequences.indexable(code, items))
        case Lazy("keys" | "values" | "items" as part, [pairs]):
            return _dict_cursor(code, pairs, part)
        case Lazy("enumerate", [inner, start]):
            counted = _cursor(code, inner)
            return counted._replace(
                get=lambda turn: tuple_of(
                    code, [code.let(INT, f"add nsw {turn}, {start.code}"), counted.get(turn)]
                )
            )
        case Lazy("columns", [columns]):
            return _cursor(code, columns)
        case Lazy("zip", over):
            return _zipped(code, [_cursor(code, each) for each in over])
        case Lazy("reversed", [inner]) if not lazy_in(inner):
            inner = numbers.present(code, inner)
            code.require(literal(form_of(inner.kind) != "set"))
            return _reversed(code, inner)
    raise Unsupported("this zips or reverses a generator; write [...] in place of (...)")


def _sequence_cursor(code: Code, items: Value) -> Cursor:
    fixed = None if sequences.is_resized(items) else sequences.length(code, items)
    return Cursor(
        has=lambda turn: numbers.compare(
            code, ast.Lt, turn, fixed or sequences.length(code, items)
        ),
        get=lambda turn: sequences.item(code, items, turn),
    )


def _dict_cursor(code: Code, pairs: Value, part: str) -> Cursor:
    count, at_first = sequences.length(code, pairs), sequences.storage(code, pairs)

    def has(turn: Value) -> Value:
        for before, now in zip(at_first, sequences.storage(code, pairs)):
            code.require(numbers.compare(code, ast.Eq, before, now))
        return numbers.compare(code, ast.Lt, turn, count)

    def get(turn: Value) -> Value:
        pair = sequences.item(code, pairs, turn)
        return pair if part == "items" else code.parts(pair)[part == "values"]

    return Cursor(has, get)


def _zipped(code: Code, cursors: list[Cursor]) -> Cursor:
    def has(turn: Value) -> Value:
        found = literal(bool(cursors))
        for cursor in cursors:
            found = code.both(found, cursor.has(turn))
        return found

    return Cursor(has, lambda turn: tuple_of(code, [cursor.get(turn) for cursor in cursors]))


def _reversed(code: Code, items: Value) -> Cursor:
    forward, last = _cursor(code, items), code.let(INT, f"sub {sequences.length(code, items)}, 1")

    def get(turn: Value) -> Value:
        index = code.let(INT, f"sub {last}, {turn.code}")
        code.require(forward.has(index))
        return forward.get(index)

    return Cursor(lambda turn: numbers.compare(code, ast.LtE, turn, last), get)


def iterate(writer: "Lowering", items: Value, visit: Visit, place: Hashable, steps: int) -> None:
    """Write `visit` once, to run for each item. Each turn is charged `steps`."""
    code, flow = writer.code, writer.flow
    match lazy_in(items):
        case Generator() as generator:
            _generate(writer, generator, 0, generator.over[0], visit, steps)
            return
        case Lazy("enumerate", [inner, start]) if isinstance(lazy_in(inner), Generator):
            iterate(writer, inner, _numbering(code, visit, start), place, steps)
            return
    cursor, counter = _cursor(code, items), code.slot(INT)
    code.do(f"store i64 0, ptr {counter}")

    def turn() -> tuple[list[Edge], list[Edge]]:
        number = code.let(INT, f"load i64, ptr {counter}")
        code.do(f"store {code.let(INT, f'add nsw nuw {number}, 1')}, ptr {counter}")
        more, done = flow.fork(cursor.has(number))

        def one_item() -> None:
            code.spend(steps)
            visit(cursor.get(number))

        return flow.follow(more, one_item), done

    flow.loop(place, turn)


def _numbering(code: Code, visit: Visit, start: Value) -> Visit:
    """A generator may skip turns, so its items are counted as they come."""
    counter = code.slot(INT)
    code.do(f"store {start}, ptr {counter}")

    def numbered(item: Value) -> None:
        number = code.let(INT, f"load i64, ptr {counter}")
        code.do(f"store {code.let(INT, f'add nsw {number}, 1')}, ptr {counter}")
        visit(tuple_of(code, [number, item]))

    return numbered


def _generate(
    writer: "Lowering", generator: Generator, depth: int, items: Value, visit: Visit, steps: int
) -> None:
    node, scope, flow = generator.node, generator.scope, writer.flow
    clause = node.generators[depth]

    def go_on() -> None:
        if depth + 1 < len(node.generators):
            inner = writer.value(node.generators[depth + 1].iter, scope)
            _generate(writer, generator, depth + 1, inner, visit, steps)
        elif isinstance(node, ast.DictComp):
            visit(tuple_of(writer.code, [writer.value(n, scope) for n in (node.key, node.value)]))
        else:
            visit(writer.value(node.elt, scope))

    def take(item: Value) -> None:
        writer.assign(clause.target, item, scope)
        kept, skipped = flow.leave(), []
        for test in clause.ifs:
            kept, refused = writer.condition(kept, test, scope)
            skipped += refused
        flow.merge(skipped + flow.follow(kept, go_on))

    iterate(writer, items, take, (scope.place, clause), steps + outline(node).steps)


def room_for(code: Code, items: Value, kind: ListOf) -> Value:
    """Return an empty list, to be given all of `items`. It is resized if they cannot be counted."""
    generators = []
    while (lazy := lazy_in(items)) and lazy.over:
        generators += [lazy.node] if isinstance(lazy, Generator) else []
        items = lazy.over[0]
    is_counted = form_of(items.kind) is not None
    can_lengthen = generators and sequences.is_resized(items)
    if not is_counted or can_lengthen or any(len(each.generators) > 1 for each in generators):
        code.inference.resize(kind)
    return sequences.new_list(
        code, kind, sequences.length(code, items) if is_counted else literal(0)
    )
