"""Calls: of the policy's own functions, of the prelude's, which are inlined, and of methods."""

import ast
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

from tpet.policy.compiler import builtins, expressions, fields, loops, sequences
from tpet.policy.compiler.code import Value, literal
from tpet.policy.compiler.flow import Variable
from tpet.policy.compiler.kinds import (
    SEQUENCES,
    Fields,
    ListOf,
    Record,
    Static,
    TupleOf,
    Unreachable,
    Unsupported,
    form_of,
    noun,
)
from tpet.policy.compiler.module import Defined
from tpet.policy.compiler.numbers import present
from tpet.policy.compiler.scopes import (
    BoundMethod,
    Builtin,
    Definition,
    Function,
    Lazy,
    Scope,
    outline,
    parameters,
)

if TYPE_CHECKING:
    from tpet.policy.compiler.lowering import Lowering

Keywords = Mapping[str, Value]
ZIP = Static(Builtin("zip"))
FIXED = (
    ast.Constant, ast.Tuple, ast.Name, ast.Attribute, ast.BinOp, ast.UnaryOp, ast.Load,
    ast.operator, ast.unaryop,
)  # fmt: skip


def closure(node: Definition, scope: Scope) -> Value:
    defaults = filter(None, node.args.defaults + node.args.kw_defaults)
    for default in defaults:  # it is worked out at each call, so it must be the same each time
        if not _is_fixed(default) or any(map(scope.variable, outline(default).used)):
            raise Unsupported("a default of an inner function can vary; pass it as an argument")
    return Value(Static(Function(node, scope, scope.in_prelude)))


def _is_fixed(default: ast.AST) -> bool:
    match default:
        case ast.Call(ast.Name("float"), [ast.Constant()], []):
            return True
    return isinstance(default, FIXED) and all(map(_is_fixed, ast.iter_child_nodes(default)))


def _as_generator(node: ast.Call, name: str) -> ast.expr:
    """Return `map` or `filter` as a generator. It is kept, since each pass must see the same."""
    if "generator" not in vars(node):
        function, items = node.args
        item, target = ast.Name("an item", ast.Load()), ast.Name("an item", ast.Store())
        is_none = isinstance(function, ast.Constant) and function.value is None
        result = item if is_none and name == "filter" else ast.Call(function, [item], [])
        element, tests = (result, []) if name == "map" else (item, [result])
        clause = ast.comprehension(target, items, [*tests], is_async=0)
        vars(node)["generator"] = ast.GeneratorExp(element, [clause])
    found: ast.expr = vars(node)["generator"]
    return found


def _spread(writer: "Lowering", node: ast.expr, scope: Scope) -> list[Value]:
    if not isinstance(node, ast.Starred):
        return [writer.value(node, scope)]
    if not isinstance((items := writer.value(node.value, scope)).kind, TupleOf):
        raise Unsupported("this spreads a list over arguments with *; use a loop")
    return writer.code.parts(items)


def _columns(writer: "Lowering", rows: Value, place: Hashable) -> Value:
    """Return `zip(*rows)`. Tuples cannot change, so the columns may be made at once."""
    if isinstance(rows.kind, TupleOf):
        return Value(Static(Lazy("zip", writer.code.parts(rows))))
    rows = writer.inline("some_rows", place, rows)
    assert isinstance(rows.kind, ListOf)
    if (row := rows.kind.items.kind) is None:
        raise Unreachable
    if not isinstance(row, TupleOf):
        raise Unsupported("zip(*rows) is compiled only for tuples of one length; use a loop")
    code = writer.code
    kinds = (code.inference.list_at((place, n), "tuple") for n in range(len(row.parts)))
    columns = [sequences.new_list(code, kind, sequences.length(code, rows)) for kind in kinds]

    def share_out(item: Value) -> None:
        for column, part in zip(columns, code.parts(item)):
            sequences.append(code, column, part)

    loops.iterate(writer, rows, share_out, (place, "columns"), len(columns))
    return Value(Static(Lazy("columns", [sequences.tuple_of(code, columns)])))


def call(writer: "Lowering", node: ast.Call, scope: Scope) -> Value:
    place, owner = (scope.place, node), None
    if isinstance(node.func, ast.Attribute):
        owner = present(writer.code, writer.value(node.func.value, scope))
    is_method = owner is not None and _has_methods(owner)
    if owner is None:
        callee = writer.value(node.func, scope)
    elif not is_method:
        callee = expressions.attribute(writer, owner, node.func.attr)  # type: ignore[attr-defined]
    match node.args:
        case [ast.Constant(str(text))] if not owner and callee.kind == Static(Builtin("float")):
            return builtins.float_from(text)
        case [ast.Starred(rows)] if not (owner or node.keywords) and callee.kind == ZIP:
            return _columns(writer, writer.value(rows, scope), place)
        case [ast.Name() | ast.Lambda() | ast.Constant(), _] if not (owner or node.keywords):
            for name in "map", "filter":
                if callee.kind == Static(Builtin(name)):
                    return writer.value(_as_generator(node, name), scope)
    arguments = [value for each in node.args for value in _spread(writer, each, scope)]
    keywords = {each.arg or "**": writer.value(each.value, scope) for each in node.keywords}
    if owner and is_method:
        return _call_method(writer, node.func.attr, place, [owner, *arguments], keywords)  # type: ignore[attr-defined]
    match callee.kind:
        case Static(Builtin(name)):
            return builtins.call_builtin(writer, name, place, arguments, keywords)
        case Static(BoundMethod(name, [holder])):
            return _call_method(writer, name, place, [holder, *arguments], keywords)
        case Static(Function(in_prelude=True) as function):
            return inline(writer, function, place, arguments, keywords)
        case Static(Function() | Defined() as function):
            return call_function(writer, function, arguments, keywords)
    raise Unsupported(f"this calls {noun(callee.kind)}")


def _has_methods(value: Value) -> bool:
    return form_of(value.kind) is not None or isinstance(value.kind, Fields)


def _call_method(
    writer: "Lowering", name: str, place: Hashable, arguments: list[Value], keywords: Keywords
) -> Value:
    form = form_of(arguments[0].kind)
    if (form, name, len(arguments)) == ("list", "append", 2) and not keywords:
        sequences.append(writer.code, *arguments)
        return literal(None)
    if form == "dict" and name in ("keys", "values", "items") and not (arguments[1:] or keywords):
        return Value(Static(Lazy(name, arguments)))
    if not form and (name, len(arguments)) == ("copy", 1) and not keywords:
        return fields.copied(writer.code, arguments[0], place)
    for owner in [form, "sequence"] if form in SEQUENCES else [form]:
        if writer.program.has_prelude(f"{owner}_{name}"):
            method = writer.program.prelude(f"{owner}_{name}")
            return inline(writer, method, place, arguments, keywords)
    raise Unsupported(f"{name} is not compiled for {noun(arguments[0].kind)}; use a list")


def _bind(node: Definition, arguments: Sequence[Value], keywords: Keywords) -> dict[str, Value]:
    given, names = node.args, parameters(node)
    if given.vararg or given.kwarg or "**" in keywords:
        raise Unsupported("a function takes *args or **keywords; name each argument")
    by_keyword = names[max(len(arguments), len(given.posonlyargs)) :]
    if len(arguments) > len(names) - len(given.kwonlyargs) or keywords.keys() - by_keyword:
        raise Unsupported("a call has arguments that its function does not take")
    return dict(zip(names, arguments)) | dict(keywords)


def _arguments(
    writer: "Lowering", function: Function, bound: dict[str, Value], scope: Scope
) -> list[Value]:
    """Return a value for each parameter, working out the defaults that are missing."""
    given = function.node.args
    in_order = [each.arg for each in given.posonlyargs + given.args]
    defaults: dict[str, ast.expr | None] = dict(zip(in_order[::-1], given.defaults[::-1]))
    defaults |= dict(zip((each.arg for each in given.kwonlyargs), given.kw_defaults))
    for name in parameters(function.node):
        if name not in bound:
            if not (default := defaults.get(name)):
                raise Unsupported(f"a call gives no value for {name}")
            bound[name] = writer.value(default, scope)
    return [bound[name] for name in parameters(function.node)]


def inline(
    writer: "Lowering",
    function: Function,
    place: Hashable,
    arguments: Sequence[Value],
    keywords: Keywords,
) -> Value:
    node = function.node
    scope = Scope((place, node), outline(node).own, function.scope, in_prelude=True)
    values = _arguments(writer, function, _bind(node, arguments, keywords), scope)
    for name, value in zip(parameters(node), values):
        writer.flow.set((scope.place, name), value)
    return writer.run_body(function, scope)


def _captured(writer: "Lowering", functions: list[Function]) -> dict[Variable, Value]:
    """Return the outer variables that functions read. They cannot set them, so copies will do."""
    found: dict[Variable, Value] = {}
    waiting = list(functions)
    while waiting:
        node, scope = waiting[-1].node, waiting.pop().scope
        for variable in filter(None, map(scope.variable, outline(node).used)) if scope else ():
            if variable not in found:
                try:
                    found[variable] = value = writer.flow.get(variable)
                except Unreachable:  # it is not set yet, and may not be needed yet
                    continue
                if isinstance(value.kind, Static) and isinstance(value.kind.thing, Function):
                    waiting.append(value.kind.thing)
    return found


def _owner(variable: Variable) -> Hashable:
    """Return the function in which a variable lives."""
    return _owner(variable[0]) if isinstance(variable, tuple) else variable


def call_function(
    writer: "Lowering", callee: Hashable, arguments: Sequence[Value], keywords: Keywords
) -> Value:
    code, program = writer.code, writer.program
    function = (
        Function(program.module.nodes[callee.source]) if isinstance(callee, Defined) else callee
    )
    assert isinstance(function, Function)
    bound = _bind(function.node, arguments, keywords)
    for name, shape in callee.defaults if isinstance(callee, Defined) else ():
        if name not in bound:
            bound[name] = expressions.constant(writer, shape, (function.node, name))
    values = _arguments(writer, function, bound, Scope(function.node, frozenset(), None, False))
    handed = []
    for value in values:
        if isinstance(value.kind, Static) and isinstance(value.kind.thing, Function):
            handed.append(value.kind.thing)
        else:
            check_portable(value)
    captured = _captured(writer, [function, *handed])
    if any(_owner(variable) is function.node for variable in captured):
        raise Unsupported("a function is given one of its own inner functions; define it outside")
    kinds = tuple(value.kind for value in values)
    target = None
    if isinstance(callee, Defined) and kinds == (Record("phase"), Record("junction")):
        target = program.separate(callee)
    if target is None:
        target = program.function(function, kinds, {n: v.kind for n, v in captured.items()})
    return code.call(target.name, [*values, *captured.values()], target.result)


def check_portable(value: Value) -> None:
    """Refuse to pass on what refers to the variables of the function that made it."""
    thing = value.kind.thing if isinstance(value.kind, Static) else None
    if isinstance(thing, Lazy):
        raise Unsupported("this passes on a generator; wrap it in list(...)")
    inner = thing if isinstance(thing, Function) else None
    if inner and inner.scope and any(map(inner.scope.variable, outline(inner.node).used)):
        raise Unsupported("this passes on an inner function; call it where it is written")
