"""What a policy's source may contain. Anything that is not listed here is refused."""

import ast

from tpet.errors import PolicyError

BUILTINS = frozenset({
    "abs", "all", "any", "bool", "dict", "divmod", "enumerate", "filter", "float", "int", "len",
    "list", "map", "max", "min", "next", "pow", "range", "reversed", "round", "set", "sorted",
    "sum", "tuple", "zip",
})  # fmt: skip
FOR_CONSTANTS = frozenset({"abs", "float", "int", "len", "max", "min", "round", "set", "sum"})
# They serve only annotations, which are never evaluated, so importing them does nothing.
TYPE_MODULES = ("__future__", "typing", "collections.abc")

MATH = frozenset({
    "acos", "asin", "atan", "atan2", "ceil", "copysign", "cos", "e", "erf", "exp", "exp2", "expm1",
    "fabs", "floor", "fmod", "fsum", "hypot", "inf", "isclose", "isfinite", "isinf", "isnan", "log",
    "log10", "log1p", "log2", "pi", "pow", "prod", "sin", "sqrt", "tan", "tanh", "tau", "trunc",
})  # fmt: skip

READING_METHODS = frozenset({"copy", "count", "get", "index", "items", "keys", "values"})
DICT_CHANGERS = frozenset({"clear", "pop", "setdefault", "update"})
METHODS = READING_METHODS | DICT_CHANGERS | {
    "add", "append", "discard", "extend", "insert", "remove", "reverse", "sort",
}  # fmt: skip

CONSTANT_NODES = (
    ast.Constant, ast.Tuple, ast.List, ast.Dict, ast.Name, ast.Attribute, ast.BinOp, ast.UnaryOp,
    ast.Load, ast.operator, ast.unaryop,
)  # fmt: skip

NODES = (
    ast.Module, ast.FunctionDef, ast.Lambda, ast.arguments, ast.arg, ast.Return, ast.Assign,
    ast.AugAssign, ast.AnnAssign, ast.NamedExpr, ast.If, ast.IfExp, ast.For, ast.While, ast.Break,
    ast.Continue, ast.Pass, ast.Expr, ast.Import, ast.ImportFrom, ast.alias, ast.Call, ast.keyword,
    ast.Name, ast.Attribute, ast.Subscript, ast.Slice, ast.Constant, ast.Tuple, ast.List, ast.Dict,
    ast.Set, ast.ListComp, ast.GeneratorExp, ast.DictComp, ast.comprehension, ast.BoolOp, ast.BinOp,
    ast.UnaryOp, ast.Compare, ast.Load, ast.Store, ast.And, ast.Or, ast.Not, ast.UAdd, ast.USub,
    ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow, ast.cmpop, ast.Starred,
    ast.BitAnd, ast.BitOr, ast.LShift, ast.RShift, ast.Invert, ast.Assert,
)  # fmt: skip

NO_MEMORY = "a policy keeps nothing between calls but the numbers that remember(junction) returns"
INSTEAD = {
    ast.Global: NO_MEMORY,
    ast.Nonlocal: "return the value, or keep it in a list of one item",
    ast.ClassDef: "write plain functions",
    ast.Try: "test for the case with `if`, or divide by max(1, x)",
    ast.Raise: "return a number",
    ast.Match: "use if and elif",
    ast.JoinedStr: "a policy makes no text; remove it",
    ast.BitXor: "write ** for a power",
}


def refuse(node: ast.AST, message: str) -> PolicyError:
    return PolicyError(f"line {getattr(node, 'lineno', 1)}: {message}")
