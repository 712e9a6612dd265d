"""A dict with fixed names for keys, and a different kind of value under each."""

from collections.abc import Hashable

from tpet.policy.compiler import sequences
from tpet.policy.compiler.code import Code, Value, literal
from tpet.policy.compiler.kinds import TEXT, Fields, Unsupported, noun
from tpet.policy.compiler.sequences import tuple_of


def are_mixed(keys: list[Value], values: list[Value]) -> bool:
    is_named = all(key.kind is TEXT and not key.code.startswith("%") for key in keys)
    nouns = {noun(value.kind) for value in values} - {"None"}
    return is_named and len(set(keys)) == len(keys) and len(nouns) > 1


def new(code: Code, keys: tuple[str, ...], values: Value, place: Hashable) -> Value:
    holder = sequences.list_of(code, code.inference.list_at((place, Fields), "list"), [values])
    return Value(Fields(keys, holder.kind), holder.code)


def copied(code: Code, fields: Value, place: Hashable) -> Value:
    assert isinstance(fields.kind, Fields)
    return new(code, fields.kind.keys, sequences.item(code, _holder(fields), literal(0)), place)


def read(code: Code, fields: Value, key: Value) -> Value:
    return code.parts(sequences.item(code, _holder(fields), literal(0)))[_place(fields, key)]


def write(code: Code, fields: Value, key: Value, value: Value) -> None:
    parts = code.parts(sequences.item(code, _holder(fields), literal(0)))
    parts[_place(fields, key)] = value
    sequences.store(code, _holder(fields), literal(0), tuple_of(code, parts))


def _holder(fields: Value) -> Value:
    assert isinstance(fields.kind, Fields)
    return Value(fields.kind.holder, fields.code)


def _place(fields: Value, key: Value) -> int:
    assert isinstance(fields.kind, Fields)
    if key.kind is not TEXT or key.code not in fields.kind.keys:
        raise Unsupported("a dict of mixed values gets a key that it was not written with")
    return fields.kind.keys.index(key.code)
