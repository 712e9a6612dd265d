"""Python's built-ins and methods, in the language of policies. The compiler inlines this source.

It is never run as Python. The functions with no body are the compiler's own.
"""

import math
from typing import Any, NoReturn

from tpet.control.entities import MEMORY_SIZE


def fail() -> NoReturn: ...  # type: ignore[empty-body]
def reserved(capacity: Any) -> Any: ...  # an empty list
def room_for(items: Any) -> Any: ...  # and one that is to hold these
def put(made: Any, item: Any) -> None: ...  # append, within the room that was made
def copied(sequence: Any) -> Any: ...
def empty_set() -> Any: ...
def is_dict(items: Any) -> Any: ...
def is_set(items: Any) -> Any: ...
def is_sequence(items: Any) -> Any: ...
def is_lazy(items: Any) -> Any: ...
def formed_like(items: Any, model: Any) -> Any: ...  # the same list, as a list, tuple or dict
def shorten(items: Any, count: Any) -> None: ...
def note_removal(items: Any) -> None: ...  # from a dict or a set
def same(a: Any, b: Any) -> Any: ...  # equal, as a list or a dict tests it
def whole(index: Any) -> Any: ...
def hashable(key: Any) -> Any: ...
def rows_at(rows: Any, places: Any) -> Any: ...
def store_memory(place: Any, value: Any) -> None: ...
def score(phase: Any, junction: Any) -> Any: ...  # these two are the policy's
def remember(junction: Any) -> Any: ...


def call_score(phase: Any, junction: Any) -> Any:
    value = float(score(phase, junction))
    return fail() if value != value else value


def call_remember(junction: Any) -> Any:
    values = remember(junction)
    values = [float(value) for value in values[:]]
    if len(values) > MEMORY_SIZE:
        fail()
    for place in range(MEMORY_SIZE):
        store_memory(place, values[place] if place < len(values) else 0.0)
    return 0.0


def builtin_list(items: Any = (), /) -> Any:
    if is_sequence(items):
        return copied(items)
    made = room_for(items)
    for item in items:
        put(made, item)
    return made


def builtin_tuple(items: Any = (), /) -> Any:
    return formed_like(list(items), ())


def some_rows(rows: Any) -> Any:
    made = list(rows)
    return made if made else fail()  # no rows make no columns, which is left to Python


def builtin_dict(pairs: Any = (), /) -> Any:
    made: Any = {}
    made.update(pairs)
    return made


def builtin_set(items: Any = (), /) -> Any:
    made = empty_set()
    made.update(items)
    return made


def builtin_next(items: Any, default: Any = fail, /) -> Any:
    for item in items:
        return item
    return fail() if default is fail else default


def builtin_sum(items: Any, /, start: Any = 0) -> Any:
    for item in items:
        start = start + item
    return start


def math_prod(items: Any, /, *, start: Any = 1) -> Any:
    for item in items:
        start = start * item
    return start


def builtin_any(items: Any, /) -> Any:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


def builtin_all(items: Any, /) -> Any:
    return not any(not item for item in items)


def builtin_min(items: Any, /, *, key: Any = None, default: Any = fail) -> Any:
    return extreme(items, key, default, lambda a, b: a < b)


def builtin_max(items: Any, /, *, key: Any = None, default: Any = fail) -> Any:
    return extreme(items, key, default, lambda a, b: a > b)


def extreme(items: Any, key: Any, default: Any, beats: Any) -> Any:
    best: Any = None
    for item in items:
        rank = item if key is None else key(item)
        if best is None or beats(rank, best[0]):
            best = rank, item
    if best is None:
        return fail() if default is fail else default
    return best[1]


def builtin_sorted(items: Any, /, *, key: Any = None, reverse: Any = False) -> Any:
    made = list(items)
    made.sort(key=key, reverse=reverse)
    return made


def builtin_divmod(a: Any, b: Any, /) -> Any:
    return a // b, a % b


def builtin_pow(base: Any, exp: Any) -> Any:
    return base**exp


def math_isclose(a: Any, b: Any, *, rel_tol: Any = 1e-9, abs_tol: Any = 0.0) -> Any:
    a, b, rel_tol, abs_tol = float(a), float(b), float(rel_tol), float(abs_tol)
    if rel_tol < 0 or abs_tol < 0:
        fail()
    if a == b or math.isinf(a) or math.isinf(b):
        return a == b
    gap = abs(b - a)
    return gap <= abs(rel_tol * b) or gap <= abs(rel_tol * a) or gap <= abs_tol


def log_to_base(value: Any, base: Any) -> Any:
    return math.log(value) / math.log(base)


def contains(items: Any, wanted: Any) -> Any:
    if is_dict(items) or is_set(items):
        hashable(wanted)
    return any(same(item, wanted) for item in items)


def concatenated(a: Any, b: Any) -> Any:
    made = reserved(len(a) + len(b))
    for item in a:
        put(made, item)
    for item in b:
        put(made, item)
    return formed_like(made, a)


def repeated(items: Any, times: Any) -> Any:
    made = reserved(len(items) * max(0, whole(times)))
    for _ in range(times):
        for item in items:
            put(made, item)
    return formed_like(made, items)


def clamped(index: Any, count: Any, lowest: Any, absent: Any) -> Any:
    if index is None:
        return absent
    index = whole(index)
    return min(max(index + count if index < 0 else index, lowest), count + lowest)


def slice_places(count: Any, start: Any, stop: Any, step: Any) -> Any:
    if step is None:
        return range(clamped(start, count, 0, 0), clamped(stop, count, 0, count))
    lowest, first, end = (0, 0, count) if step > 0 else (-1, count - 1, -1)
    return range(clamped(start, count, lowest, first), clamped(stop, count, lowest, end), step)


def sliced(items: Any, start: Any, stop: Any, step: Any) -> Any:
    places = slice_places(len(items), start, stop, step)
    return formed_like([items[place] for place in places], items)


def sliced_rows(rows: Any, start: Any, stop: Any, step: Any) -> Any:
    return rows_at(rows, slice_places(len(rows), start, stop, step))


def sequence_count(items: Any, wanted: Any, /) -> Any:
    return sum(same(item, wanted) for item in items)


def sequence_index(items: Any, wanted: Any, /) -> Any:
    for place, item in enumerate(items):
        if same(item, wanted):
            return place
    fail()


def list_clear(items: Any, /) -> None:
    shorten(items, 0)


def list_copy(items: Any, /) -> Any:
    return list(items)


def list_extend(items: Any, more: Any, /) -> None:
    if is_lazy(more):
        for item in more:
            items.append(item)
    else:  # which may be the list itself
        for _, item in zip(range(len(more)), more):
            items.append(item)


def list_pop(items: Any, index: Any = -1, /) -> Any:
    taken = items[index]
    for place in range(index + len(items) if index < 0 else index, len(items) - 1):
        items[place] = items[place + 1]
    shorten(items, len(items) - 1)
    return taken


def list_remove(items: Any, wanted: Any, /) -> None:
    items.pop(items.index(wanted))


def list_insert(items: Any, index: Any, item: Any, /) -> None:
    index = clamped(whole(index), len(items), 0, 0)
    items.append(item)
    for place in range(len(items) - 1, index, -1):
        items[place] = items[place - 1]
    items[index] = item


def list_reverse(items: Any, /) -> None:
    for place in range(len(items) // 2):
        items[place], items[-1 - place] = items[-1 - place], items[place]


def list_sort(items: Any, /, *, key: Any = None, reverse: Any = False) -> None:
    """Shell's method. Ties go by the first order, so the result is that of Python's own."""
    given, reverse = list(items), whole(reverse)
    shorten(items, 0)  # as a key sees it in Python
    ranked = [(item if key is None else key(item), place) for place, item in enumerate(given)]
    gap = 1
    while 3 * gap < len(ranked):
        gap = 3 * gap + 1
    while gap:
        for end in range(gap, len(ranked)):
            moving, place = ranked[end], end
            while place >= gap and precedes(moving, ranked[place - gap], reverse):
                ranked[place] = ranked[place - gap]
                place -= gap
            ranked[place] = moving
        gap //= 3
    if items:
        fail()
    for _, place in ranked:
        items.append(given[place])


def precedes(a: Any, b: Any, reverse: Any) -> Any:
    is_before = b[0] < a[0] if reverse else a[0] < b[0]
    return a[1] < b[1] if same(a[0], b[0]) else is_before


def dict_of(pairs: Any) -> Any:
    made: Any = {}
    for key, value in pairs:
        made[key] = value
    return made


def dict_store(pairs: Any, key: Any, value: Any) -> None:
    pairs, key = formed_like(pairs, []), hashable(key)
    for place, (known, _) in enumerate(pairs):
        if same(known, key):
            pairs[place] = known, value
            return
    pairs.append((key, value))


def dict_get(pairs: Any, key: Any, default: Any = None, /) -> Any:
    key = hashable(key)
    for known, value in pairs.items():
        if same(known, key):
            return value
    return fail() if default is fail else default


def dict_item(pairs: Any, key: Any) -> Any:
    return pairs.get(key, fail)


def dict_copy(pairs: Any, /) -> Any:
    return formed_like(list(pairs.items()), pairs)


def dict_update(pairs: Any, more: Any, /) -> None:
    if is_dict(more):
        for key, value in more.items():
            pairs[key] = value
    else:
        for key, value in more:
            pairs[key] = value


def dict_setdefault(pairs: Any, key: Any, default: Any = None, /) -> Any:
    if key not in pairs:
        pairs[key] = default
    return pairs[key]


def dict_pop(pairs: Any, key: Any, default: Any = fail, /) -> Any:
    if key in pairs:
        _, value = formed_like(pairs, []).pop(list(pairs).index(key))
        note_removal(pairs)
        return value
    return fail() if default is fail else default


def dict_clear(pairs: Any, /) -> None:
    if pairs:
        shorten(pairs, 0)
        note_removal(pairs)


def set_add(items: Any, item: Any, /) -> None:
    if item not in items:
        formed_like(items, []).append(item)


def set_update(items: Any, more: Any, /) -> None:
    for item in more:
        items.add(item)


def set_remove(items: Any, item: Any, /) -> None:
    formed_like(items, []).remove(hashable(item))
    note_removal(items)


def set_discard(items: Any, item: Any, /) -> None:
    if item in items:
        items.remove(item)


def set_copy(items: Any, /) -> Any:
    return formed_like(list(items), items)


def united(a: Any, b: Any) -> Any:
    made = a.copy()
    made.update(b)
    return made


def intersected(a: Any, b: Any) -> Any:
    return formed_like([item for item in b if item in a], a)


def subtracted(a: Any, b: Any) -> Any:
    return formed_like([item for item in a if item not in b], a)
