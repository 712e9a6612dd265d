"""Write a policy, the facts, the guard and a layout as one file that needs only Python."""

import ast
import importlib
import inspect
import io
import re
import textwrap
import tokenize
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from tpet.control.layout import Layout
from tpet.policy.allowed import BUILTINS
from tpet.policy.check import Policy
from tpet.syntax import parse

EXPORT_MARK = "A signal controller, exported by TPET."
POLICY_START = "def load_policy():\n    # The policy has this scope to itself.\n"
POLICY_END = "  # end of the policy\n"
INDENT = "    "

ENTRY_IMPORTS = "from types import FunctionType"
ENTRY = '''
class Controller({base}):
    """Call `step` once a second with {given}. It returns each signal's lights."""

    def __init__(self):
        # The policy sees none of this file's names, and only the built-ins it was scored with.
        functions = FunctionType(load_policy.__code__, policy_globals(POLICY_BUILTINS))()
        super().__init__(LAYOUT, Scorer(functions, FACTS_READ, OWN_FACTS){more})
'''


class Flavour(NamedTuple):
    """What the controller is built on, for one kind of sensing."""

    module: str
    base: str
    given: str
    more: str = ""


ON_VEHICLES = Flavour(
    "tpet.control.vehicle_runtime", "VehicleRuntime", "every lane's vehicles", ", QUIET_LIMITS"
)
ON_LOOPS = Flavour("tpet.control.loop_runtime", "LoopRuntime", "every loop's report")


def embedded_policy(text: str) -> str | None:
    """Return the source of the policy in an exported file, if the text is one."""
    _, started, rest = text.partition("\n" + POLICY_START)
    body, ended, _ = rest.rpartition(POLICY_END)
    body = body.rpartition("\n")[0]  # without the line that hands over its functions
    return _shifted(body, lambda line: line.removeprefix(INDENT)) if started and ended else None


def _shifted(source: str, shift: Callable[[str], str]) -> str:
    """Indent or dedent code, leaving the insides of long strings as they are."""
    tokens = tokenize.generate_tokens(io.StringIO(source).readline)
    try:
        inside = {row for token in tokens for row in range(token.start[0], token.end[0])}
    except (tokenize.TokenError, SyntaxError):
        inside = set()  # the source check will say what is wrong
    lines = enumerate(source.split("\n"))
    return "\n".join(line if row in inside or not line else shift(line) for row, line in lines)


def _with_dependencies(module: str, found: dict[str, str]) -> dict[str, str]:
    """Add the source of a module of the control package to `found`, after those that it imports."""
    if module.startswith("tpet.") and module not in found:
        text = inspect.getsource(importlib.import_module(module))
        for node in _imports(parse(text)):
            _with_dependencies(getattr(node, "module", ""), found)
        found[module] = text
    return found


@cache
def _runtime(module: str) -> tuple[str, str]:
    """Return the control package's imports and its code, as one module."""
    imports, parts = _imports(parse(ENTRY_IMPORTS)), []
    for text in _with_dependencies(module, {}).values():
        tree = parse(text)
        imports += _imports(tree)
        about = textwrap.indent(ast.get_docstring(tree) or "", "# ")
        code = "\n".join(text.split("\n")[imports[-1].end_lineno :]).strip("\n")
        parts.append(f"{about}\n\n{code}\n")
    return _merged(imports), "\n\n".join(parts)


def _imports(tree: ast.Module) -> list[ast.Import | ast.ImportFrom]:
    return [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]


def _merged(imports: list[ast.Import | ast.ImportFrom]) -> str:
    """Return one line for each module of the standard library."""
    names: dict[str, set[str]] = defaultdict(set)
    for node in imports:
        names[getattr(node, "module", "")].update(map(ast.unparse, node.names))
    lines = [f"import {name}" for name in sorted(names.pop(""))]
    lines += [
        f"from {module} import {', '.join(sorted(names[module]))}"
        for module in sorted(names)
        if not module.startswith("tpet.")
    ]
    return "\n".join(lines)


def _layout_text(layout: Layout) -> str:
    def field(name: str, value: object) -> str:
        if name in ("lanes", "signals", "loops") and value and isinstance(value, tuple):
            return (
                f"    {name}=(\n" + "".join(f"        {item!a},\n" for item in value) + "    ),\n"
            )
        return f"    {name}={value!a},\n"

    return "LAYOUT = Layout(\n" + "".join(map(field, layout._fields, layout)) + ")\n"


def _comment(line: str) -> str:
    """Make any text one comment, whatever line breaks or control characters it holds."""
    return ("# " + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)).rstrip()


def export_source(
    policy: Policy,
    layout: Layout,
    header: Sequence[str],
    quiet_limits: Mapping[str, int] | None = None,
) -> str:
    flavour = ON_LOOPS if layout.loops else ON_VEHICLES
    imports, runtime = _runtime(flavour.module)
    limits = [
        "# Seconds that an approach may read empty at a red before it gets a trial green.",
        f"QUIET_LIMITS = {dict(quiet_limits or {})!a}\n",
    ]
    # Python counts a line's indentation from its last form feed.
    body = _shifted(policy.source, lambda line: INDENT + re.sub(r"^\s*\f", "", line))
    names = ["score", *(["remember"] if policy.remembers else [])]
    handed = ", ".join(f"{name!a}: {name}" for name in names + [f.name for f in policy.own_facts])
    return "\n".join(
        [
            # Python reads an encoding from a comment in the first two lines, so these are ours.
            f'"""{EXPORT_MARK} It needs only Python 3.11 or later."""',
            "",
            *map(_comment, header),
            f"\n{imports}\n\n",
            f"{POLICY_START}{body}\n{INDENT}return {{{handed}}}{POLICY_END}\n",
            runtime,
            f"\nFACTS_READ = {policy.reads!a}",
            f"OWN_FACTS = {policy.own_facts!a}",
            f"POLICY_BUILTINS = {sorted(BUILTINS)!r}\n",
            _layout_text(layout),
            *([] if layout.loops else limits),
            ENTRY.format(**flavour._asdict()),
        ]
    )
