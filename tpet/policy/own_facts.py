"""Facts that a user defines in a folder, and how a policy comes to hold their code."""

import ast
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from tpet.control.entities import ENTITIES
from tpet.errors import InputError, PolicyError
from tpet.files import read_text
from tpet.folders import users_files
from tpet.policy.allowed import BUILTINS
from tpet.policy.check import check_policy, own_facts_in, parse_policy

FactFiles = Mapping[str, str]  # each file's source, by its name


class UsersFact(NamedTuple):
    entity: str
    name: str
    meaning: str


def facts_in(source: str) -> list[UsersFact]:
    """A file offers each function that can be a fact and has a docstring."""
    tree = parse_policy(source)
    about = {n.name: ast.get_docstring(n) for n in tree.body if isinstance(n, ast.FunctionDef)}
    return [
        UsersFact(fact.entity, fact.name, " ".join(meaning.split()))
        for fact in own_facts_in(tree)
        if (meaning := about[fact.name])
    ]


def reading(name: str) -> str:
    """Return the source of a policy whose score is a fact of phases."""
    return f"def score(phase, junction):\n    return phase.{name}\n"


def read_fact_files(folder: Path | None, raw_only: bool = False) -> dict[str, str]:
    paths = users_files(folder, ".py")
    files = {name: text for name, path in paths.items() if (text := read_text(path)).strip()}
    # Of the other files only the names count, so that each answers for its own faults.
    stubs = {name: _stubs(text) for name, text in files.items() if _parses(text)}
    owners: dict[str, Path] = {}
    for name, source in files.items():
        try:
            policy = _as_policy(source, stubs)
        except PolicyError as error:
            raise InputError(f"{paths[name]}: {error}") from None
        try:
            if raw_only:
                check_policy(policy, raw_only)
        except PolicyError:
            raise InputError(f"{paths[name]} reads facts that --no-ssa does not offer.") from None
        for fact in facts_in(source):
            if owners.setdefault(fact.name, paths[name]) != paths[name]:
                raise InputError(f"{owners[fact.name]} and {paths[name]} both define {fact.name}.")
    return files


def _as_policy(source: str, stubs: FactFiles) -> str:
    """Check a file of facts. Return the source of a policy that holds them."""
    for node in parse_policy(source).body:
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node):
            entity = next((each.arg for each in node.args.args), "")
            if node.name in ("score", "remember", *ENTITIES.get(entity, ())):
                raise PolicyError(f"line {node.lineno}: the name {node.name} is taken.")
    if not facts_in(source):
        raise PolicyError(
            "it defines no fact. Write a function with a docstring, whose first parameter is "
            "named phase, junction, lane or vehicle."
        )
    policy = linked(f"{source}\ndef score(phase, junction):\n    return 0\n", stubs)
    return check_policy(policy).source


def _stubs(source: str) -> str:
    return "".join(f"def {each.name}({each.entity}):\n    'A fact.'\n" for each in facts_in(source))


def _parses(source: str) -> bool:
    try:
        return bool(parse_policy(source))
    except PolicyError:
        return False


def linked(source: str, files: FactFiles) -> str:
    """Add the code of each fact that a policy reads but does not define. It then stands alone."""
    if not files or not _parses(source):
        return source
    tree = parse_policy(source)
    read = {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    missing = read - _top_level_names(tree)
    for text in files.values():
        if missing & {fact.name for fact in facts_in(text)}:
            added = _with_private_names(text, tree)
            return linked(f"{source.rstrip()}\n\n\n{added}\n", files)
    _check_not_hidden(source, read - missing, files)
    return source


def _check_not_hidden(source: str, own_names: set[str], files: FactFiles) -> None:
    """Say why a fact is missing from a policy that has given its name to something else."""
    for fact in (each for text in files.values() for each in facts_in(text)) if own_names else ():
        try:
            if fact.name in own_names:
                check_policy(source)
        except PolicyError as error:
            if f".{fact.name} is not available" in str(error):
                raise PolicyError(
                    f"{str(error).partition(':')[0]}: the policy's own `{fact.name}` hides the "
                    f"fact {fact.entity}.{fact.name}; give it another name."
                ) from None


def _top_level_names(tree: ast.Module) -> set[str]:
    names = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
    others = (node for node in tree.body if not isinstance(node, ast.FunctionDef))
    for node in (inside for each in others for inside in ast.walk(each)):
        match node:
            case ast.Name(id=name, ctx=ast.Store()):
                names.add(name)
            case ast.alias():
                names.add(node.asname or node.name)
    return names - {"math"}


def _with_private_names(source: str, policy: ast.Module) -> str:
    """Rename what is not a fact, in lower case: so it meets no other name, and is not tuned."""
    tree, facts, defined = parse_policy(source), facts_in(source), _top_level_names(policy)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    own = _top_level_names(tree)
    if hidden := (used - own) & defined & set(BUILTINS):
        raise PolicyError(
            f"the fact {facts[0].name} needs the built-in {min(hidden)}; rename your own."
        )
    # The policy's version of a fact takes its place. A mere namesake must not.
    replaced = {(each.entity, each.name) for each in own_facts_in(policy)}
    dropped = {each.name for each in facts if (each.entity, each.name) in replaced}
    public = dropped | ({each.name for each in facts} - defined)
    renamed: dict[str, str] = {}
    for name in sorted(own - public):
        new = f"{facts[0].name.lower()}_{name.lower()}"
        while new in source or new in defined or new in renamed.values():
            new += "_"
        renamed[name] = new
    tree.body = [
        node
        for node in tree.body
        if not isinstance(node, ast.Expr)
        and not (isinstance(node, ast.FunctionDef) and node.name in dropped)
    ]
    _rename(tree, renamed)
    return "\n\n\n".join(map(ast.unparse, tree.body))


def _rename(tree: ast.Module, renamed: Mapping[str, str]) -> None:
    for node in ast.walk(tree):
        match node:
            case ast.Name():
                node.id = renamed.get(node.id, node.id)
            case ast.arg():
                node.arg = renamed.get(node.arg, node.arg)
            case ast.FunctionDef():
                node.name = renamed.get(node.name, node.name)
            case ast.alias():
                node.asname = renamed.get(node.asname or node.name, node.asname)
            # A built-in's keywords, such as `default`, are not the file's to rename.
            case ast.Call(func=ast.Name(id=name)) if name in renamed or name not in BUILTINS:
                for keyword in node.keywords:
                    keyword.arg = renamed.get(keyword.arg or "", keyword.arg)
