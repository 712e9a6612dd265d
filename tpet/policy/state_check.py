"""The part of the source check which sees that no constant or default can change between calls."""

import ast

from tpet.policy import allowed
from tpet.policy.allowed import refuse


def check_constants(tree: ast.Module) -> None:
    nodes = list(ast.walk(tree))
    rebound = {name for node in nodes if (name := name_bound_by(node))}
    harmless = {each for node in nodes for each in _only_read_by(node, rebound)}
    change = next(filter(_could_change_a_dict, nodes), None)
    containers: set[str] = set()  # the names of the constants that are or hold one
    for statement in tree.body:
        names, values = _constants_of(statement)
        for value in values:
            _check_written_out(value, rebound)
            holders = [each for each in ast.walk(value) if _is_container(each, containers)]
            containers.update(names if holders else ())
            if not holders or (not change and all(isinstance(h, ast.Dict) for h in holders)):
                continue
            if not (names and _is_flat(value, holders)):
                raise refuse(
                    value,
                    "a list, dict or set could be changed here, as a default or inside another "
                    f"constant: use a tuple, since {allowed.NO_MEMORY}.",
                )
            for use in nodes:
                is_read = isinstance(use, ast.Name) and isinstance(use.ctx, ast.Load)
                if is_read and (name := getattr(use, "id", "")) in names and use not in harmless:
                    raise refuse(
                        use,
                        f"this could change the constant {name}: use {name}.copy(), or make it "
                        f"inside a function, since {allowed.NO_MEMORY}.",
                    )


def name_bound_by(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.FunctionDef(name):
            return name
    return None


def _constants_of(statement: ast.stmt) -> tuple[list[str], list[ast.expr]]:
    """Return the one name that a top-level statement assigns, if so, and the values that last."""
    match statement:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
            ast.Name(name), value=ast.expr() as value
        ):
            return [name], [value]
        case ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value):
            return [], [value]
        case ast.FunctionDef(args=given):
            return [], list(filter(None, given.defaults + given.kw_defaults))
    return [], []


def _check_written_out(value: ast.expr, rebound: set[str]) -> None:
    barred = allowed.BUILTINS - allowed.FOR_CONSTANTS
    for node in ast.walk(value):
        match node:
            case ast.Call(ast.Attribute(ast.Name("math"), name)) if name in allowed.MATH:
                pass
            case ast.Call(ast.Name(name)) if name not in rebound | barred:
                pass  # one of those built-ins, or a function from math
            case _ if not isinstance(node, allowed.CONSTANT_NODES):
                raise refuse(
                    value,
                    "a constant or default must be written out, with arithmetic and math at most. "
                    "Compute anything else inside score.",
                )


def _is_container(node: ast.AST, containers: set[str]) -> bool:
    match node:
        case ast.BinOp(left, _, right):  # as in ZEROS * 4, which makes a new list
            return any(isinstance(n, ast.Name) and n.id in containers for n in (left, right))
        case ast.List() | ast.Dict() | ast.Call(ast.Name("set")):
            return True
    return False


def _is_flat(value: ast.expr, holders: list[ast.AST]) -> bool:
    """Return whether the value is the only container, so that its items cannot change."""
    match value:
        case ast.Call(ast.Name("set"), [items]) | ast.BinOp(ast.List() as items, ast.Mult()):
            return set(holders) <= {value, items}
    return holders == [value]


def _could_change_a_dict(node: ast.AST) -> bool:
    match node:
        case ast.Subscript(ctx=ast.Store()) | ast.AugAssign(op=ast.BitOr()):
            return True
    return isinstance(node, ast.Attribute) and node.attr in allowed.DICT_CHANGERS


def _only_read_by(node: ast.AST, rebound: set[str]) -> list[ast.expr]:
    """Return the parts of a node that it neither changes nor hands on."""
    match node:
        case ast.Subscript(part, ctx=ast.Load()) | ast.Starred(part, ast.Load()):
            return [part]
        case ast.For(iter=part) | ast.comprehension(iter=part):
            return [part]
        case ast.Attribute(part, name) if name in allowed.READING_METHODS:
            return [part]
        case ast.BinOp(left, _, right):
            return [left, right]
        case ast.Compare(left, _, others):
            return [left, *others]
        case ast.Call(ast.Name(name), arguments) if name in allowed.BUILTINS - rebound:
            # With more arguments, `max`, `sum` and the like may return one of them.
            return arguments if len(arguments) == 1 or name in ("zip", "enumerate") else []
    return []
