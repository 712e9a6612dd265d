"""The kinds of value that compiled code holds, and how two kinds become one."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

from tpet.control.entities import INDEX

LARGEST_WHOLE = 2**53  # below this, a whole number is exact as a float too


class Unsupported(Exception):
    """The policy cannot be compiled. The text says what to write instead."""

    line = 0


class Unreachable(Exception):
    """No value can arise here, as far as is known in this pass."""


class ValueKind:
    llvm: str


@dataclass(frozen=True, eq=False)
class Simple(ValueKind):
    noun: str
    llvm: str


BOOL = Simple("a number", "i1")
INT = Simple("a number", "i64")
FLOAT = Simple("a number", "double")
NUMBER = Simple("a number", "{double, i1}")  # with whether Python would hold an int
TEXT = Simple("text", "i64")
NONE = Simple("None", "{}")
RANGE = Simple("a range", "{i64, i64, i64}")  # start, step and length
NUMBERS = (BOOL, INT, FLOAT, NUMBER)


@dataclass(frozen=True)
class Record(ValueKind):
    """A row of one of the view's tables."""

    entity: str
    llvm = "i64"


@dataclass(frozen=True)
class Rows(ValueKind):
    """A tuple of consecutive rows: the first, and how many."""

    entity: str
    llvm = "{i64, i64}"


@dataclass(frozen=True)
class Static(ValueKind):
    """What is known while compiling, such as a function, and takes no room afterwards."""

    thing: Any
    llvm = "{}"


class Composite(ValueKind):
    parts: tuple[ValueKind, ...]

    def __init__(self, *parts: ValueKind) -> None:
        self.parts = parts
        self.llvm = "{" + ", ".join(part.llvm for part in parts) + "}"
        if len(self.llvm) > 2000:
            raise Unsupported("this tuple is too large, or nests without end; use a list")

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and other.parts == self.parts

    def __hash__(self) -> int:
        return len(self.parts)


class TupleOf(Composite):
    """A tuple whose length is known."""


class Maybe(Composite):
    """A value or None. Its parts are the value, and whether it is there."""

    def __init__(self, kind: ValueKind) -> None:
        super().__init__(kind, BOOL)


class Items:
    """What some lists hold. Lists that may stand in for each other share one."""

    def __init__(self) -> None:
        self.kind: ValueKind | None = None
        self.is_resized = False  # or else each keeps its first length, with its items in place
        self.merged_into: Items | None = None


Form = Literal["list", "tuple", "sequence", "dict", "set"]  # a dict is a list of pairs
SEQUENCES = ("list", "tuple", "sequence")


class ListOf(ValueKind):
    """A pointer to a length, a capacity and the items."""

    llvm = "ptr"

    def __init__(self, items: Items, form: Form) -> None:
        self._items, self.form = items, form

    @property
    def items(self) -> Items:
        items = self._items
        while items.merged_into:
            items = items.merged_into
        return items

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ListOf) and (other.items, other.form) == (self.items, self.form)

    def __hash__(self) -> int:
        return 0


@dataclass(frozen=True)
class Fields(ValueKind):
    """A dict of mixed values, which are held as the one tuple in a list."""

    keys: tuple[str, ...]
    holder: ValueKind
    llvm = "ptr"


def row_kind(entity: str) -> ValueKind:
    return INT if entity == INDEX else Record(entity)


def form_of(kind: ValueKind) -> Form | None:
    if isinstance(kind, ListOf):
        return kind.form
    return "tuple" if isinstance(kind, Rows | TupleOf) else "sequence" if kind is RANGE else None


def noun(kind: ValueKind) -> str:
    match kind:
        case Simple():
            return kind.noun
        case Record(entity):
            return f"a {entity}"
        case Maybe():
            return noun(kind.parts[0])
        case Fields():
            return "a dict of mixed values"
        case Static():
            return "a function or a generator"
    return f"a {form_of(kind)}"


class Inference:
    """What the passes over a program have learnt. Kinds only widen, so the passes end."""

    def __init__(self) -> None:
        self.changed = False
        self._items: dict[Hashable, Items] = {}

    def list_at(self, place: Hashable, form: Form) -> ListOf:
        return ListOf(self._items.setdefault(place, Items()), form)

    def hold(self, holder: ListOf, kind: ValueKind | None) -> None:
        """Widen what a list holds."""
        if kind is None:
            return
        if isinstance(kind, Static):
            raise Unsupported("a list holds a function; call it where it is needed")
        wider = self.join(holder.items.kind, kind)
        if wider != holder.items.kind:
            holder.items.kind, self.changed = wider, True

    def resize(self, holder: ListOf) -> None:
        if not holder.items.is_resized:
            holder.items.is_resized = self.changed = True

    def item_kind(self, kind: ValueKind) -> ValueKind | None:
        match kind:
            case ListOf():
                return kind.items.kind
            case Rows(entity):
                return row_kind(entity)
            case TupleOf():
                found = None
                for part in kind.parts:
                    found = self.join(found, part)
                return found
        return INT

    def as_list(self, kind: ValueKind) -> ListOf:
        if isinstance(kind, ListOf):
            return kind
        items = self.item_kind(kind)
        found = self.list_at(("any tuple of", items), form_of(kind) or "sequence")
        self.hold(found, items)
        return found

    def join(self, a: ValueKind | None, b: ValueKind) -> ValueKind:
        if a is None or a == b:
            return b
        if a in NUMBERS and b in NUMBERS:
            return INT if {a, b} == {BOOL, INT} else NUMBER
        if any(each is NONE or isinstance(each, Maybe) for each in (a, b)):
            there = [k.parts[0] if isinstance(k, Maybe) else k for k in (a, b) if k is not NONE]
            if not any(isinstance(each, Static) for each in there):
                return Maybe(self.join(there[0], there[-1]))
        elif isinstance(a, TupleOf) and isinstance(b, TupleOf) and len(a.parts) == len(b.parts):
            return TupleOf(*map(self.join, a.parts, b.parts))
        elif isinstance(a, Fields) and isinstance(b, Fields) and a.keys == b.keys:
            return Fields(a.keys, self.join(a.holder, b.holder))
        elif form_of(a) and form_of(a) == form_of(b):
            return self._join_sequences(a, b)
        elif {form_of(a), form_of(b)} <= {*SEQUENCES}:
            return ListOf(self._join_sequences(a, b).items, "sequence")
        raise Unsupported(f"one place holds both {noun(a)} and {noun(b)}; keep them apart")

    def _join_sequences(self, a: ValueKind, b: ValueKind) -> ListOf:
        if not isinstance(a, ListOf) and (isinstance(b, ListOf) or self.item_kind(a) is None):
            a, b = b, a
        kept = self.as_list(a)
        if not isinstance(b, ListOf):
            self.hold(kept, self.item_kind(b))
        elif (other := b.items) is not kept.items:
            other.merged_into = kept.items
            try:
                self.hold(kept, other.kind)
            except Unsupported:
                other.merged_into = None
                raise
            kept.items.is_resized |= other.is_resized
            self.changed = True
        return kept
