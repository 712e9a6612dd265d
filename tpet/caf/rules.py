"""The rule language of defect patterns: comparisons of facts, joined by logic and by time.

A rule is read with Python's parser but never executed. It is worked out for a whole episode at
once, as a table with a row for each decision instant and a column for each phase. A cell is a
place in that table, counted row by row.
"""

import ast
import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple, Protocol

import numpy as np

from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS, TRUTH, Fact
from tpet.errors import InputError, nearest
from tpet.syntax import parse

IS_CHOSEN = Fact("is_chosen", "The decision went to it.", "", TRUTH, raw=True)
ROLES = {
    "chosen": PHASE_FACTS,
    "other": PHASE_FACTS | {IS_CHOSEN.name: IS_CHOSEN},
    "junction": JUNCTION_FACTS,
}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: np.divide,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.And: np.logical_and, ast.Or: np.logical_or,
}  # fmt: skip


class Tables(Protocol):
    interval: int

    def table(self, role: str, fact: str, cells: Any = None) -> Any:
        """Return the whole table, or else its values in some cells."""


class _Cells(NamedTuple):
    """Some cells of the tables, for a rule that does not look at other times."""

    whole: Tables
    cells: Any

    def table(self, role: str, fact: str) -> Any:
        return self.whole.table(role, fact, self.cells)


Value = Callable[[Any], Any]  # of the tables, or of some cells


class _Part(NamedTuple):
    value: Value
    looks_around: bool  # at other times
    is_direct: bool  # it reads only the other phase, whose tables are at hand

    def at(self, tables: Tables, cells: Any) -> Any:
        if self.looks_around:
            return self.value(tables).take(cells)
        return self.value(_Cells(tables, cells))


def _truth(table: Any) -> Any:
    return table if table.dtype == np.bool_ else table != 0  # which is faster than a cast


def _earlier(table: Any, rows: int) -> Any:
    """Move a table down by some rows, with zeros above it."""
    moved = np.zeros_like(table)
    moved[rows:] = table[: max(0, len(table) - rows)]
    return moved


def _within(table: Any, rows: int) -> Any:
    """Whether it held at any of the rows before."""
    held, covered = _earlier(_truth(table), 1 if rows > 0 else len(table)), 1
    while (step := min(covered, rows - covered, len(table) - covered)) > 0:
        held[step:] |= held[:-step].copy()
        covered += step
    return held


def _throughout(table: Any, rows: int) -> Any:
    held = _truth(table) & ~_within(np.logical_not(table), rows)
    held[:rows] = False
    return held


def _number(value: Any) -> Any:
    return 1.0 * value if getattr(value, "dtype", None) == np.bool_ else value


WINDOWS: dict[str, Callable[[Any, int], Any]] = {
    "within": _within,
    "throughout": _throughout,
    "soon": lambda table, rows: _within(table[::-1], rows)[::-1],
}


def _mentions_fact(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Attribute) for part in ast.walk(node))


def _conditions_of(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.BoolOp(ast.And(), conditions) if all(map(_mentions_fact, conditions)):
            return conditions
    return [node]


class Rule:
    def __init__(self, text: str) -> None:
        self.reads: set[tuple[str, str]] = set()
        try:
            node = parse(f"(\n{text}\n)", mode="eval").body
            self._whole = self._part(node, self._about_facts(node))
            parts = [self._part(each, self._build(each)) for each in _conditions_of(node)]
            self._conditions = sorted(parts, key=lambda p: (p.looks_around, not p.is_direct))
        except (SyntaxError, ValueError, RecursionError) as error:
            raise InputError(f"cannot read the rule: {getattr(error, 'msg', error)}.") from None

    def __call__(self, tables: Tables) -> Any:
        with np.errstate(all="ignore"):
            return self._whole.value(tables)

    def at(self, tables: Tables, cells: Any) -> Any:
        with np.errstate(all="ignore"):
            return self._whole.at(tables, cells)

    def cells(self, tables: Tables, among: Any) -> Any:
        """Return where both it and a table hold. Each condition tests only what others left."""
        first, *others = self._conditions
        with np.errstate(all="ignore"):
            cells = (_truth(first.value(tables)) & among).ravel().nonzero()[0]
            for each in others:
                if len(cells):
                    cells = cells[_truth(each.at(tables, cells))]
        return cells

    @staticmethod
    def _part(node: ast.expr, value: Value) -> _Part:
        inside = list(ast.walk(node))
        roles = {each.id for each in inside if isinstance(each, ast.Name)}
        return _Part(value, any(isinstance(each, ast.Call) for each in inside), roles == {"other"})

    def _about_facts(self, node: ast.expr) -> Value:
        value = self._build(node)
        if not _mentions_fact(node):
            raise InputError(f"{ast.unparse(node)!r} mentions no fact.")
        return value

    def _build(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(int() | float() as number):
                return lambda _: float(number)
            case ast.Attribute(ast.Name(role), name):
                self._fact(role, name)
                return lambda tables: tables.table(role, name)
            case ast.BoolOp(op, values):
                parts = list(map(self._build, values))
                return lambda tables: reduce(OPERATORS[type(op)], (p(tables) for p in parts))
            case ast.UnaryOp(ast.Not(), operand):
                part = self._build(operand)
                return lambda tables: np.logical_not(part(tables))
            case ast.UnaryOp(ast.USub(), operand):
                part = self._build(operand)
                return lambda tables: -_number(part(tables))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in OPERATORS
            ):
                a, b = self._build(left), self._build(self._level(left, right))
                return lambda tables: OPERATORS[type(op)](_number(a(tables)), b(tables))
            case ast.Call(ast.Name("previously"), [operand], []):
                part = self._about_facts(operand)
                return lambda tables: _earlier(part(tables), 1)
            case ast.Call(ast.Name(name), [ast.Constant(int() as seconds), operand], []) if (
                name in WINDOWS
            ):
                part = self._about_facts(operand)
                return lambda t: WINDOWS[name](part(t), math.ceil(min(seconds, 1e9) / t.interval))
        raise InputError(
            f"{ast.unparse(node)!r} is not part of the rule language. Use facts of chosen, other "
            "and junction; arithmetic; single comparisons; and, or, not; previously(x); and "
            "within, throughout or soon(seconds, x)."
        )

    def _fact(self, role: str, name: str) -> Fact:
        if role not in ROLES:
            raise InputError(f"unknown name {role!r}. {nearest(role, ROLES)}")
        if name not in ROLES[role]:
            raise InputError(f"unknown fact {role}.{name}. {nearest(name, ROLES[role])}")
        self.reads.add((role, name))
        return ROLES[role][name]

    def _level(self, left: ast.expr, right: ast.expr) -> ast.expr:
        """Turn a predicate's label into its level, so that >= "high" means what it says."""
        match left, right:
            case ast.Attribute(ast.Name(role), name), ast.Constant(str() as label):
                labels = self._fact(role, name).labels
                if label not in labels:
                    raise InputError(f"{role}.{name} is never {label!r}; its labels are {labels}.")
                return ast.Constant(labels.index(label))
        return right
