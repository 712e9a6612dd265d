"""Small rewrites that let ordinary Python run as a policy. Every line keeps its number."""

import ast
from collections.abc import Iterator
from itertools import accumulate

from tpet.policy.allowed import BUILTINS, TYPE_MODULES

Edit = tuple[int, int, str]  # the bytes from one place to another, and what replaces them


def tidied(source: str, tree: ast.Module) -> str:
    """Quote annotations, drop the imports that serve them, and make every set with `set`."""
    text = source.encode()  # the parser counts columns in bytes
    for start, end, new in sorted(_edits(text, tree), reverse=True):
        text = text[:start] + new.encode() + text[end:]
    return text.decode()


def _edits(text: bytes, tree: ast.Module) -> Iterator[Edit]:
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split(b"\n"))]

    def span(node: ast.expr | ast.stmt) -> tuple[int, int]:
        start = line_starts[node.lineno - 1] + node.col_offset
        return start, line_starts[(node.end_lineno or 1) - 1] + (node.end_col_offset or 0)

    def breaks(node: ast.expr | ast.stmt) -> str:
        return "\n" * text.count(b"\n", *span(node))

    for statement in filter(_imports_types, tree.body):
        start, end = span(statement)
        if not statement.col_offset and not text[end:].lstrip(b" ").startswith(b";"):
            yield start, end, breaks(statement)
    left_alone: set[ast.AST] = set()
    for node in ast.walk(tree):  # which comes to a node before its parts
        annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
        if annotation and not _is_harmless(annotation):
            left_alone.update(ast.walk(annotation))
            start, end = span(annotation)
            quoted = repr(" ".join(text[start:end].decode().split()))
            yield start, end, f"({quoted}{breaks(annotation)})" if breaks(annotation) else quoted
        match node:
            case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[ast.Set() as members]):
                left_alone.add(members)  # its order cannot matter
            case ast.Set() | ast.SetComp() if node not in left_alone:
                start, end = span(node)
                is_after_word = text[start - 1 : start].isalpha()
                yield start, start + 1, " set([" if is_after_word else "set(["
                yield end - 1, end, "])"


def _imports_types(node: ast.stmt) -> bool:
    match node:
        case ast.ImportFrom(module, level=0) | ast.Import([ast.alias(module)]):
            return module in TYPE_MODULES
    return False


def _is_harmless(annotation: ast.expr) -> bool:
    return isinstance(annotation, ast.Constant) or getattr(annotation, "id", "") in BUILTINS
