import ast
import sys
from collections import Counter
from graphlib import TopologicalSorter

from support.data import REPOSITORY

LAYERS = (
    "control", "scenario", "sim", "audit", "policy", "episode", "pool", "baselines", "caf", "llm",
    "archive", "search", "rl", "report", "experiments", "api", "cli",
)  # fmt: skip


def imports_of(layer):
    for path in (REPOSITORY / "tpet" / layer).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                yield from ((path, getattr(node, "module", each.name)) for each in node.names)


def test_a_package_imports_only_those_before_it():
    for number, layer in enumerate(LAYERS):
        later = {f"tpet.{name}" for name in LAYERS[number + 1 :]}
        assert not [each for each in imports_of(layer) if ".".join(each[1].split(".")[:2]) in later]


def test_control_needs_only_the_standard_library():
    outside = {name for _, name in imports_of("control") if not name.startswith("tpet.control")}
    assert {name.partition(".")[0] for name in outside} <= sys.stdlib_module_names


def test_the_pools_import_no_circle():
    imports = TopologicalSorter()
    for path, name in imports_of("pool"):
        imports.add(f"tpet.pool.{path.stem}", name)
    assert "tpet.pool.cluster" in imports.static_order()  # which raises if there is one


def test_no_class_name_has_two_meanings():
    modules = (ast.parse(path.read_bytes()) for path in (REPOSITORY / "tpet").rglob("*.py"))
    names = Counter(node.name for m in modules for node in m.body if isinstance(node, ast.ClassDef))
    assert [name for name, uses in names.items() if uses > 1] == []
