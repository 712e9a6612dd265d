"""Read and rewrite the upper-case numeric constants of a policy."""

import ast
import math
from collections.abc import Mapping

from tpet.syntax import parse

SIGNIFICANT_DIGITS = 3


def _number(node: ast.expr) -> float | None:
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return value if abs(value) < 1e100 else None
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant()):
            magnitude = _number(node.operand)
            return None if magnitude is None else -magnitude
    return None


def _used_as_counts(tree: ast.Module) -> set[str]:
    """Return the names that must stay whole numbers."""
    places: list[ast.expr] = []
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(slice=place) | ast.Call(ast.Name("round"), [_, place]):
                places.append(place)
            case ast.BinOp(ast.List(), ast.Mult(), place) | ast.BinOp(_, ast.LShift(), place):
                places.append(place)
            case ast.Call(ast.Name("range"), arguments):
                places += arguments
    return {node.id for place in places for node in ast.walk(place) if isinstance(node, ast.Name)}


class Constants:
    """The constants of one source, ready to be given other values many times."""

    def __init__(self, source: str) -> None:
        self._lines = source.encode().split(b"\n")  # the parser counts columns in bytes
        self._places: dict[str, ast.expr] = {}
        self.values: dict[str, float] = {}
        tree = parse(source)
        counts = _used_as_counts(tree)
        for node in tree.body:
            match node:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                    ast.Name(name), value=ast.expr() as value
                ) if name.isupper() and name not in counts and value.lineno == value.end_lineno:
                    if (number := _number(value)) is not None:
                        self.values[name], self._places[name] = number, value

    def written_with(self, values: Mapping[str, float]) -> str:
        lines = list(self._lines)
        for name in sorted(values, key=lambda name: -self._places[name].col_offset):
            place = self._places[name]
            line, text = lines[place.lineno - 1], repr(values[name]).encode()
            lines[place.lineno - 1] = line[: place.col_offset] + text + line[place.end_col_offset :]
        return b"\n".join(lines).decode()

    def without(self, name: str) -> str:
        """Set one to zero. It keeps its type, since another would be compiled anew."""
        return self.written_with({name: type(self.values[name])(0)})


def readable(value: float) -> float:
    """Round to what is worth printing."""
    return float(f"{value:.{SIGNIFICANT_DIGITS}g}") if math.isfinite(value) else 0.0


def size_of(source: str) -> int:
    """Count the parts of a policy, so that comments, docstrings and long names cost nothing."""
    nodes = list(ast.walk(parse(source)))
    docstrings = sum(isinstance(n, ast.Expr) and isinstance(n.value, ast.Constant) for n in nodes)
    return sum(isinstance(node, ast.expr | ast.stmt) for node in nodes) - 2 * docstrings
