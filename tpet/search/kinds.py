"""Whether two policies are one kind of program, going by the statements that they share."""

import ast
from functools import lru_cache

from tpet.syntax import parse

SHARED = 0.5  # of the shorter one's statements
STATEMENTS = ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return


@lru_cache(maxsize=512)
def _shapes(source: str) -> frozenset[tuple[str, ...]]:
    """A statement's shape is its operations and the facts that it reads, whatever their names."""
    functions = [node for node in parse(source).body if isinstance(node, ast.FunctionDef)]
    values = [n.value for each in functions for n in ast.walk(each) if isinstance(n, STATEMENTS)]
    shapes = (
        tuple(getattr(part, "attr", type(part).__name__) for part in ast.walk(value))
        for value in values
        if value and not isinstance(value, ast.Name | ast.Constant)
    )
    return frozenset(shapes)


def same_kind(source: str, other: str) -> bool:
    """A program that only adds to another is of its kind, until it is three times as long."""
    shorter, longer = sorted(map(_shapes, (source, other)), key=len)
    return len(shorter & longer) >= SHARED * max(len(shorter), len(longer) * 2 / 3)
