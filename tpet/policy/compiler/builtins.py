"""The built-in functions that need instructions of their own. The prelude has the others."""

import ast
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

from tpet.policy.compiler import calls, comparing, expressions, loops, numbers, sequences
from tpet.policy.compiler.code import Code, Value, literal
from tpet.policy.compiler.kinds import (
    INT,
    SEQUENCES,
    Composite,
    Fields,
    ListOf,
    Static,
    Unreachable,
    Unsupported,
    ValueKind,
    form_of,
)
from tpet.policy.compiler.scopes import Generator, Lazy

if TYPE_CHECKING:
    from tpet.policy.compiler.lowering import Lowering

STEPS_TO_COPY = 8  # an item, as for a turn of the loop in the prelude's `builtin_list`


def float_from(text: str) -> Value:
    try:
        return literal(float(text))
    except ValueError:
        raise Unreachable from None


def call_builtin(
    writer: "Lowering",
    name: str,
    place: Hashable,
    arguments: list[Value],
    keywords: Mapping[str, Value],
) -> Value:
    code = writer.code
    if name == "enumerate" and keywords.keys() == {"start"}:
        arguments, keywords = [*arguments, keywords["start"]], {}
    if name == "round" and keywords.keys() == {"ndigits"}:
        arguments, keywords = [*arguments, keywords["ndigits"]], {}
    if name == "next" and not (arguments and isinstance(loops.lazy_in(arguments[0]), Generator)):
        raise Unsupported("next is compiled only for a generator that is written in place")
    if name in ("min", "max") and len(arguments) > 1 and "default" not in keywords:
        if not keywords:
            return _extreme(code, ast.Lt if name == "min" else ast.Gt, arguments)
        arguments = [sequences.tuple_of(code, arguments)]
    if name == "math.log" and len(arguments) == 2:
        return writer.inline("log_to_base", place, *arguments)
    written = name.replace(".", "_") if "." in name else f"builtin_{name}"
    if writer.program.has_prelude(written):
        return calls.inline(writer, writer.program.prelude(written), place, arguments, keywords)
    found = None if keywords else _of_numbers(code, name, arguments)
    found = found or (None if keywords else _of_sequences(code, name, arguments))
    found = found or _of_the_prelude(code, name, arguments, place)
    if found is None:
        raise Unsupported(f"{name} is not compiled with these arguments; write it in arithmetic")
    return found


def _extreme(code: Code, beats: type, arguments: list[Value]) -> Value:
    best, *others = (numbers.present(code, each) for each in arguments)
    for other in others:
        kind, wins = (
            code.inference.join(best.kind, other.kind),
            comparing.ordered(code, beats, other, best),
        )
        best = code.select(wins, *(sequences.convert(code, each, kind) for each in (other, best)))
    return best


def _of_numbers(code: Code, name: str, arguments: list[Value]) -> Value | None:
    function = name.removeprefix("math.")
    if name != function and numbers.LIBRARY.get(function) == len(arguments):
        return numbers.library(code, function, *arguments)
    match [function, *arguments]:
        case [how, Value() as value] if how in numbers.ROUNDINGS:
            return numbers.rounded(code, function, value)
        case ["round", Value() as value, Value() as digits]:
            return numbers.rounded_to(code, value, digits)
        case ["abs", Value() as value]:
            return numbers.absolute(code, value)
        case ["bool", Value() as value]:
            return comparing.truth(code, value)
        case ["float", Value() as value]:
            return numbers.as_float(code, value)
        case ["isfinite" | "isinf" | "isnan", Value() as value]:
            value = numbers.as_float(code, value)
            finite, nan = numbers.is_finite(code, value), numbers.is_nan(code, value)
            infinite = code.negation(code.either(finite, nan))
            return {"isfinite": finite, "isinf": infinite, "isnan": nan}[function]
    return None


def _of_sequences(code: Code, name: str, arguments: list[Value]) -> Value | None:
    match name, arguments:
        case "len", [items]:
            return sequences.length(code, numbers.present(code, items))
        case "range", [_] | [_, _] | [_, _, _]:
            bounds = [numbers.as_int(code, each) for each in arguments]
            bounds = bounds if len(bounds) > 1 else [literal(0), *bounds]
            return sequences.new_range(code, *[*bounds, literal(1)][:3])
        case "enumerate", [items, *start] if len(start) < 2:
            first = numbers.as_int(code, start[0]) if start else literal(0)
            return Value(Static(Lazy(name, [items, first])))
        case ("zip", _) | ("reversed", [_]):
            return Value(Static(Lazy(name, arguments)))
    return None


def _of_the_prelude(code: Code, name: str, arguments: list[Value], place: Hashable) -> Value | None:
    match name.removeprefix("prelude."), arguments:
        case _ if not name.startswith("prelude."):
            return None
        case "reserved", [capacity]:
            return sequences.new_list(code, code.inference.list_at(place, "list"), capacity)
        case "room_for", [items]:
            return loops.room_for(code, items, code.inference.list_at(place, "list"))
        case "is_sequence", [items]:
            return literal(form_of(items.kind) in SEQUENCES)
        case "copied", [items]:
            kind = code.inference.list_at(place, "list")
            return sequences.copied(code, sequences.indexable(code, items), kind, STEPS_TO_COPY)
        case "is_lazy", [items]:
            return literal(loops.lazy_in(items) is not None)
        case "formed_like", [Value(ListOf() as kind, pointer), model]:
            return Value(ListOf(kind.items, form_of(model.kind) or "sequence"), pointer)
        case "empty_set", []:
            return sequences.list_of(code, code.inference.list_at(place, "set"), [])
        case ("is_dict" | "is_set") as test, [items]:
            return literal(test == f"is_{form_of(numbers.present(code, items).kind)}")
        case "same", [a, b]:
            return comparing.equal(code, a, b, inside=True)
        case "whole", [index]:
            return numbers.as_int(code, index)
        case "hashable", [key] if not _is_hashable(key.kind):
            raise Unsupported("a dict's key or a set's item holds a list; use a tuple")
        case "hashable", [key]:
            return key
        case "rows_at", [rows, places]:
            first = code.let(
                INT, f"add {code.part(rows, 0, INT)}, {code.part(places, 0, INT).code}"
            )
            return code.pack(rows.kind, [first, sequences.length(code, places)])
        case "shorten", [items, count]:
            sequences.shorten(code, items, count)
        case "put", [items, item]:
            sequences.put(code, items, item)
        case "note_removal", [items]:
            sequences.note_removal(code, items)
        case "store_memory", [number, value]:
            code.do(f"store {value}, ptr {expressions.memory_place(code, number)}")
        case _:
            raise Unreachable
    return literal(None)


def _is_hashable(kind: ValueKind | None) -> bool:
    if isinstance(kind, Composite):
        return all(map(_is_hashable, kind.parts))
    if isinstance(kind, ListOf):
        return kind.form == "tuple" and _is_hashable(kind.items.kind)
    return not isinstance(kind, Fields)
