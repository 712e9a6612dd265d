"""Lists, tuples and ranges, and turning a value of one kind into a wider one."""

from collections.abc import Sequence

from tpet.control.entities import COLUMNS, INDEX
from tpet.policy.compiler import machine
from tpet.policy.compiler.code import TRUE, Code, Value, literal
from tpet.policy.compiler.kinds import (
    FLOAT,
    INT,
    NONE,
    NUMBER,
    RANGE,
    ListOf,
    Maybe,
    Record,
    Rows,
    Static,
    TupleOf,
    Unreachable,
    Unsupported,
    ValueKind,
    form_of,
    noun,
)
from tpet.policy.compiler.numbers import as_float, as_int, is_whole, number


def column(code: Code, entity: str, name: str, row: Value) -> Value:
    """Read one number from the message."""
    place = code.name(f"getelementptr i64, ptr %message, i64 {COLUMNS[entity, name]}")
    start = code.let(INT, f"load i64, ptr {place}, {machine.UNCHANGING}")
    first = code.name(f"getelementptr double, ptr %message, {start}")
    at = code.name(f"getelementptr double, ptr {first}, {row}")
    return code.let(FLOAT, f"load double, ptr {at}, {machine.UNCHANGING}")


def _header(code: Code, items: Value, field: int) -> str:
    at = code.name(f"getelementptr inbounds i64, {items}, i64 {field}")
    return f"ptr {at}, {_apart(items, f'header {field}')}"


def _apart(items: Value, part: str) -> str:
    """Lists that hold different types are different lists, so a write leaves the others known."""
    assert isinstance(items.kind, ListOf)
    return machine.apart(f"{part} of {(items.kind.items.kind or NONE).llvm}")


def is_resized(items: Value) -> bool:
    return isinstance(items.kind, ListOf) and items.kind.items.is_resized


def _item_kind(items: Value) -> ValueKind:
    assert isinstance(items.kind, ListOf)
    if items.kind.items.kind is None:
        raise Unreachable
    return items.kind.items.kind


def _size(kind: ValueKind) -> str:
    return f"i64 ptrtoint (ptr getelementptr ({kind.llvm}, ptr null, i64 1) to i64)"


def _start(code: Code, items: Value) -> str:
    if is_resized(items):
        return code.name(f"load ptr, {_header(code, items, 2)}")
    return code.name(f"getelementptr inbounds i8, {items}, i64 {machine.HEADER_BYTES}")


def _place(code: Code, items: Value, index: Value) -> str:
    start = _start(code, items)
    at = code.name(f"getelementptr inbounds {_item_kind(items).llvm}, ptr {start}, {index}")
    return f"ptr {at}, {_apart(items, 'item')}"


def new_list(code: Code, kind: ListOf, capacity: Value) -> Value:
    code.require(code.test(f"icmp ult {capacity}, {machine.ARENA_BYTES}"))
    needed = code.let(INT, f"mul {_size(kind.items.kind or NONE)}, {capacity.code}")
    needed = code.let(INT, f"add {needed}, {machine.HEADER_BYTES}")
    made = code.let(kind, f"call ptr @allocate(ptr %state, {needed})")
    code.require(code.test(f"icmp ne {made}, null"))
    items = code.name(f"getelementptr i8, {made}, i64 {machine.HEADER_BYTES}")
    for field, value in enumerate((literal(0), capacity, f"ptr {items}")):
        code.do(f"store {value}, {_header(code, made, field)}")
    return made


def list_of(code: Code, kind: ListOf, items: Sequence[Value]) -> Value:
    for each in items:
        code.inference.hold(kind, each.kind)
    made = new_list(code, kind, literal(len(items)))
    for index, each in enumerate(items):
        store(code, made, literal(index), each)
    set_length(code, made, literal(len(items)))
    return made


def tuple_of(code: Code, parts: list[Value]) -> Value:
    if any(isinstance(part.kind, Static) for part in parts):
        raise Unsupported("a tuple holds a function or a generator; use it where it is needed")
    return code.pack(TupleOf(*(part.kind for part in parts)), parts)


def set_length(code: Code, items: Value, count: Value) -> None:
    code.do(f"store {count}, {_header(code, items, 0)}")


def shorten(code: Code, items: Value, count: Value) -> None:
    assert isinstance(items.kind, ListOf)
    code.inference.resize(items.kind)
    set_length(code, items, count)


def storage(code: Code, items: Value) -> list[Value]:
    """Return a dict's or a set's header. Any change of its keys changes some part of that."""
    return [code.let(INT, f"load i64, {_header(code, items, field)}") for field in range(3)]


def note_removal(code: Code, items: Value) -> None:
    """Give up one place, so that a loop notices even if another item is then added."""
    capacity = code.let(INT, f"sub {storage(code, items)[1]}, 1")
    code.do(f"store {capacity}, {_header(code, items, 1)}")


def length(code: Code, items: Value) -> Value:
    match items.kind:
        case ListOf():
            return code.let(INT, f"load i64, {_header(code, items, 0)}, {machine.A_LENGTH}")
        case TupleOf(parts=parts):
            return literal(len(parts))
        case Rows():
            return code.part(items, 1, INT)
    if items.kind is not RANGE:
        raise Unsupported(f"this takes {noun(items.kind)} for a list")
    return code.part(items, 2, INT)


def indexable(code: Code, items: Value) -> Value:
    """Return a sequence in a form whose items can be found at run time."""
    if isinstance(items.kind, TupleOf):
        return convert(code, items, code.inference.as_list(items.kind))
    if not form_of(items.kind):
        raise Unsupported(f"this takes {noun(items.kind)} for a list")
    return items


def item(code: Code, items: Value, index: Value) -> Value:
    """Read at an index that is known to be in range."""
    if isinstance(items.kind, ListOf):
        kind = _item_kind(items)
        return code.let(kind, f"load {kind.llvm}, {_place(code, items, index)}")
    if items.kind is RANGE:
        index = code.let(INT, f"mul {index}, {code.part(items, 1, INT).code}")
    found = code.let(INT, f"add {code.part(items, 0, INT)}, {index.code}")
    if not isinstance(items.kind, Rows):
        return found
    if items.kind.entity == INDEX:
        return code.let(INT, f"fptosi {column(code, INDEX, 'value', found)} to i64")
    return Value(Record(items.kind.entity), found.code)


def checked_index(code: Code, items: Value, index: Value) -> Value:
    index, count = as_int(code, index), length(code, items)
    # An index from the end is rare, so the usual one costs a single test and waits for nothing.
    found, is_plain = code.slot(INT), code.test(f"icmp ult {index}, {count.code}")
    code.do(f"store {index}, ptr {found}")
    after, code.block = code.branch(is_plain, is_likely=True)
    from_end = code.let(INT, f"add {index}, {count.code}")
    code.require(code.test(f"icmp ult {from_end}, {count.code}"))
    code.do(f"store {from_end}, ptr {found}")
    code.jump(after)
    code.block = after
    return code.let(INT, f"load i64, ptr {found}")


def store(code: Code, items: Value, index: Value, value: Value) -> None:
    assert isinstance(items.kind, ListOf)
    code.inference.hold(items.kind, value.kind)
    value = convert(code, value, _item_kind(items))
    code.do(f"store {value}, {_place(code, items, index)}")


def append(code: Code, items: Value, value: Value) -> None:
    assert isinstance(items.kind, ListOf)
    code.inference.resize(items.kind)
    put(code, items, value)


def put(code: Code, items: Value, value: Value) -> None:
    """Add an item to a list that is being made. Only one that is resized can outgrow its room."""
    assert isinstance(items.kind, ListOf)
    code.inference.hold(items.kind, value.kind)
    count, capacity = length(code, items), code.name(f"load i64, {_header(code, items, 1)}")
    roomy, code.block = code.branch(code.test(f"icmp slt {count}, {capacity}"), is_likely=True)
    if is_resized(items):
        code.require(code.test(f"call i1 @grow(ptr %state, {items}, {_size(_item_kind(items))})"))
        code.jump(roomy)
    code.block = roomy
    store(code, items, count, value)
    set_length(code, items, code.let(INT, f"add {count}, 1"))


def new_range(code: Code, start: Value, stop: Value, step: Value) -> Value:
    count = code.let(INT, f"sub {stop}, {start.code}")
    if step != literal(1):
        code.require(code.test(f"icmp ne {step}, 0"))
        toward_zero = code.select(code.test(f"icmp sgt {step}, 0"), literal(-1), literal(1))
        nearly_a_step = code.let(INT, f"add {step}, {toward_zero.code}")
        count = code.let(INT, f"add {count}, {nearly_a_step.code}")
        count = code.let(INT, f"sdiv {count}, {step.code}")
    count = code.select(code.test(f"icmp sgt {count}, 0"), count, literal(0))
    code.require(code.test(f"icmp ult {count}, {2**52}"))
    return code.pack(RANGE, [start, step, count])


def convert(code: Code, value: Value, kind: ValueKind) -> Value:
    """Widen a value to a kind that `join` gave."""
    if value.kind == kind or value.kind.llvm == kind.llvm == ListOf.llvm:
        return Value(kind, value.code)
    match kind:
        case Maybe(parts=(inner, _)):
            return _as_maybe(code, value, kind, inner)
        case TupleOf(parts=parts):
            return code.pack(kind, [convert(code, *pair) for pair in zip(code.parts(value), parts)])
        case ListOf() if isinstance(value.kind, TupleOf):
            return list_of(code, kind, code.parts(value))
        case ListOf():
            return copied(code, value, kind, steps=1)
    value = number(code, value)
    if kind is NUMBER:
        return code.pack(NUMBER, [as_float(code, value), is_whole(code, value)])
    return value


def _as_maybe(code: Code, value: Value, kind: ValueKind, inner: ValueKind) -> Value:
    if value.kind is NONE:
        return Value(kind)
    held, there = code.parts(value) if isinstance(value.kind, Maybe) else (value, TRUE)
    return code.pack(kind, [convert(code, held, inner), there])


def copied(code: Code, items: Value, kind: ListOf, steps: int) -> Value:
    """Copy a sequence into a new list. Each item is charged `steps`."""
    held, count = code.inference.item_kind(items.kind), length(code, items)
    code.inference.hold(kind, held)
    made = new_list(code, kind, count)
    code.spend(steps, times=count)
    if isinstance(items.kind, ListOf) and held is not None and held == kind.items.kind:
        size = code.let(INT, f"mul {_size(held)}, {count.code}")
        ends = f"ptr {_start(code, made)}, ptr {_start(code, items)}"
        code.do(f"call void @llvm.memcpy.p0.p0.i64({ends}, {size}, i1 0), {_apart(made, 'item')}")
    elif held is not None:
        _copy_each(code, items, made, count)
    set_length(code, made, count)
    return made


def _copy_each(code: Code, items: Value, made: Value, count: Value) -> None:
    counter = code.slot(INT)
    code.do(f"store i64 0, ptr {counter}")
    code.jump(top := code.new_block())
    code.block = top
    index = code.let(INT, f"load i64, ptr {counter}")
    code.block, done = code.branch(code.test(f"icmp slt {index}, {count.code}"))
    store(code, made, index, item(code, items, index))
    code.do(f"store {code.let(INT, f'add {index}, 1')}, ptr {counter}")
    code.jump(top)
    code.block = done
