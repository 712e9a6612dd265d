"""Truth, equality and order, for values of every kind."""

import ast
from functools import partial

from tpet.policy.compiler import numbers
from tpet.policy.compiler.code import FALSE, Code, Value, literal
from tpet.policy.compiler.kinds import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    NUMBER,
    NUMBERS,
    TEXT,
    Fields,
    Maybe,
    Record,
    Static,
    TupleOf,
    Unsupported,
    form_of,
    noun,
)
from tpet.policy.compiler.sequences import indexable, item, length


def truth(code: Code, value: Value) -> Value:
    kind = value.kind
    if kind is BOOL:
        return value
    if kind in NUMBERS:
        return numbers.compare(code, ast.NotEq, value, literal(0))
    if kind is TEXT:
        return code.test(f"icmp ne {value}, {literal('').code}")
    if isinstance(kind, Maybe):
        held, there = code.parts(value)
        return code.only_if(there, lambda: truth(code, held), FALSE)  # None has no length to read
    if form_of(kind):
        return code.test(f"icmp ne {length(code, value)}, 0")
    return literal(kind is not NONE)


def _held(code: Code, value: Value) -> tuple[Value, Value]:
    """Return a value, and whether it is other than None."""
    if isinstance(value.kind, Maybe):
        held, there = code.parts(value)
        return held, there
    return value, literal(value.kind is not NONE)


def equal(code: Code, a: Value, b: Value, *, identity: bool = False, inside: bool = False) -> Value:
    """`inside` a tuple or a list, Python takes a NaN to equal itself if it is the same object."""
    (a, has_a), (b, has_b) = _held(code, a), _held(code, b)
    neither = code.both(code.negation(has_a), code.negation(has_b))
    if a.kind is NONE or b.kind is NONE:
        return neither
    compare = partial(_identical, code, a, b) if identity else partial(_equal, code, a, b, inside)
    return code.only_if(code.both(has_a, has_b), compare, neither)


def _identical(code: Code, a: Value, b: Value) -> Value:
    if isinstance(a.kind, Static) or isinstance(b.kind, Static):
        return literal(a.kind == b.kind)
    if not (isinstance(a.kind, Record) or (a.kind is BOOL and b.kind is BOOL)):
        raise Unsupported(f"`is` tests {noun(a.kind)}; write ==")
    return _equal(code, a, b, inside=False)


def _equal(code: Code, a: Value, b: Value, inside: bool) -> Value:
    if a.kind in NUMBERS and b.kind in NUMBERS:
        for each in (a, b) if inside else ():
            if each.kind in (FLOAT, NUMBER):
                code.require(code.negation(numbers.is_nan(code, numbers.as_float(code, each))))
        return numbers.compare(code, ast.Eq, a, b)
    if isinstance(a.kind, TupleOf) and isinstance(b.kind, TupleOf):
        same = literal(len(a.kind.parts) == len(b.kind.parts))
        for pair in zip(code.parts(a), code.parts(b)):
            same = code.both(same, equal(code, *pair, inside=True))
        return same
    if _are_alike(a, b):
        count = length(code, a)
        return code.only_if(
            numbers.compare(code, ast.Eq, count, length(code, b)),
            lambda: numbers.compare(code, ast.Eq, _shared_start(code, a, b), count),
            FALSE,
        )
    if any(form_of(each.kind) or isinstance(each.kind, Static | Fields) for each in (a, b)):
        raise Unsupported(f"this compares {noun(a.kind)} with {noun(b.kind)}; compare their items")
    return code.test(f"icmp eq {a}, {b.code}") if a.kind == b.kind else FALSE


def _are_alike(a: Value, b: Value) -> bool:
    return form_of(a.kind) == form_of(b.kind) and form_of(a.kind) in ("list", "tuple")


def _is_always_empty(code: Code, *sequences: Value) -> bool:
    return any(code.inference.item_kind(each.kind) is None for each in sequences)


def _shorter(code: Code, a: Value, b: Value) -> Value:
    counts = length(code, a), length(code, b)
    return code.select(numbers.compare(code, ast.Lt, *counts), *counts)


def _shared_start(code: Code, a: Value, b: Value) -> Value:
    """Return how many items two sequences share before they first differ."""
    if _is_always_empty(code, a, b):
        return literal(0)
    a, b = indexable(code, a), indexable(code, b)
    count, counter = _shorter(code, a, b), code.slot(INT)
    code.do(f"store i64 0, ptr {counter}")
    code.jump(top := code.new_block())
    code.block = top
    code.spend(1)
    place = code.let(INT, f"load i64, ptr {counter}")
    code.do(f"store {code.let(INT, f'add {place}, 1')}, ptr {counter}")
    same = code.only_if(
        numbers.compare(code, ast.Lt, place, count),
        lambda: equal(code, item(code, a, place), item(code, b, place), inside=True),
        FALSE,
    )
    code.block, done = code.branch(same)
    code.jump(top)
    code.block = done
    return place


def ordered(code: Code, operator: type, a: Value, b: Value) -> Value:
    a, b = numbers.present(code, a), numbers.present(code, b)
    if not _are_alike(a, b):
        return numbers.compare(code, operator, a, b)
    by_length = numbers.compare(code, operator, length(code, a), length(code, b))
    if isinstance(a.kind, TupleOf) and isinstance(b.kind, TupleOf):
        return _first_difference(code, operator, [*zip(code.parts(a), code.parts(b))], by_length)
    if _is_always_empty(code, a, b):
        return by_length
    a, b = indexable(code, a), indexable(code, b)
    place = _shared_start(code, a, b)
    return code.only_if(
        numbers.compare(code, ast.Lt, place, _shorter(code, a, b)),
        lambda: _unequal(code, operator, item(code, a, place), item(code, b, place)),
        by_length,
    )


def _first_difference(
    code: Code, operator: type, pairs: list[tuple[Value, Value]], tied: Value
) -> Value:
    if not pairs:
        return tied
    same = equal(code, *pairs[0], inside=True)
    here = code.only_if(code.negation(same), lambda: _unequal(code, operator, *pairs[0]), FALSE)
    return code.only_if(same, lambda: _first_difference(code, operator, pairs[1:], tied), here)


def _unequal(code: Code, operator: type, a: Value, b: Value) -> Value:
    """Order two items. Those with no order are a fault only if it comes to them."""
    (x, has_x), (y, has_y) = _held(code, a), _held(code, b)
    can = (x.kind in NUMBERS and y.kind in NUMBERS) or _are_alike(x, y)
    code.require(code.both(literal(can), code.both(has_x, has_y)))
    return ordered(code, operator, x, y) if can else FALSE
