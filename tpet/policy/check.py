"""The source check. Its messages tell the author what to write instead."""

import ast
from dataclasses import dataclass, field
from functools import lru_cache

from tpet.control.entities import ENTITIES, INDEX
from tpet.control.scoring import OwnFact
from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS, Fact
from tpet.errors import PolicyError, nearest
from tpet.policy import allowed
from tpet.policy.allowed import refuse
from tpet.policy.state_check import check_constants, name_bound_by
from tpet.policy.tidying import tidied
from tpet.syntax import parse

MAX_CHARACTERS = 20_000
ARGUMENTS = ("phase", "junction")  # a variable with one of these names is taken to be that

Offered = dict[str, dict[str, Fact]]


@dataclass(frozen=True)
class Policy:
    """Source that is cleared to run, with the names that it reads of each entity."""

    source: str
    reads: dict[str, tuple[str, ...]] = field(compare=False)
    own_facts: tuple[OwnFact, ...] = ()

    @property
    def phase_facts(self) -> tuple[str, ...]:
        return tuple(name for name in self.reads["phase"] if name in PHASE_FACTS)

    @property
    def junction_facts(self) -> tuple[str, ...]:
        return tuple(name for name in self.reads["junction"] if name in JUNCTION_FACTS)

    @property
    def remembers(self) -> bool:
        return "memory" in self.reads["junction"]


def offered(raw_only: bool = False) -> Offered:
    """Return what a policy may read of each entity that it can reach."""
    found = {
        entity: {name: fact for name, fact in facts.items() if fact.raw or not raw_only}
        for entity, facts in ENTITIES.items()
        if entity != INDEX
    }
    return {entity: facts for entity, facts in found.items() if entity in ARGUMENTS or not raw_only}


def vocabulary(raw_only: bool = False) -> Offered:
    """Return SSA's facts alone: the numbers and labels that sum up a phase or a junction."""
    return {
        owner: {name: fact for name, fact in offered(raw_only)[owner].items() if name in facts}
        for owner, facts in (("phase", PHASE_FACTS), ("junction", JUNCTION_FACTS))
    }


@lru_cache(maxsize=256)
def check_policy(source: str, raw_only: bool = False) -> Policy:
    """Return the policy, or raise PolicyError. With `raw_only`, it may read no SSA facts."""
    source = source.replace("\r\n", "\n").replace("\r", "\n")
    tree = parse_policy(source)
    if (tidy := tidied(source, tree)) != source:
        source, tree = tidy, parse_policy(tidy)
    _check_module(tree)
    nodes = list(ast.walk(tree))
    checker = _Checker(nodes, offered(raw_only), own_facts_in(tree))
    for node in nodes:
        checker.check(node)
    check_constants(tree)
    _check_memory(tree, checker)
    own = tuple(fact for fact in checker.own_facts if fact.name in checker.read[fact.entity])
    return Policy(source, _reached(checker.read), own)


def own_facts_in(tree: ast.Module) -> list[OwnFact]:
    """A top-level function is a fact of the entity that its first parameter is named after."""
    found = {}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name not in ("score", "remember"):
            entity, *rest = [each.arg for each in node.args.posonlyargs + node.args.args] or [""]
            is_new = node.name not in ENTITIES.get(entity, [node.name])
            if is_new and entity != INDEX and rest in ([], ["junction"]) and node.name[0] != "_":
                found[node.name] = OwnFact(entity, node.name, takes_junction=bool(rest))
    return list(found.values())


def _reached(read: dict[str, set[str]]) -> dict[str, tuple[str, ...]]:
    """Keep the entities that the names lead to. A name may belong to several."""
    reached = {"junction": {"phases"}}
    for entity in reversed(ENTITIES):
        if entity in reached:
            reached[entity] |= read.get(entity, {"value"}) & ENTITIES[entity].keys()
            for name in reached[entity]:
                if target := ENTITIES[entity][name].entity:
                    reached.setdefault(target, set())
    if "lane" in reached:
        reached["junction"].add("lanes")  # so that a decision can be shown with them
    return {entity: tuple(sorted(reached[entity])) for entity in ENTITIES if entity in reached}


def parse_policy(source: str) -> ast.Module:
    if len(source) > MAX_CHARACTERS:
        raise PolicyError(f"the source is over {MAX_CHARACTERS:,} characters; write a shorter one.")
    try:
        tree: ast.Module = parse(source)
    except SyntaxError as error:
        raise PolicyError(f"line {error.lineno or 1}: syntax error: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError):
        raise PolicyError("the source is not plain Python text, or is nested too deeply.") from None
    return tree


def _check_no_walrus(statement: ast.stmt) -> None:
    """Outside a function's body, := would make a variable that outlives each call."""
    for part in ast.iter_child_nodes(statement):
        if not isinstance(part, ast.stmt):
            for node in ast.walk(part):
                if isinstance(node, ast.NamedExpr):
                    raise refuse(node, f"use := only inside a function: {allowed.NO_MEMORY}.")


def _check_module(tree: ast.Module) -> None:
    score = None
    for node in tree.body:
        match node:
            case ast.FunctionDef(name="score"):
                score = node
            case ast.Assign() | ast.AnnAssign(value=ast.expr()):
                pass
            case ast.FunctionDef() | ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant()):
                pass
            case _:
                raise refuse(node, "outside functions, write only constants and `import math`.")
        _check_no_walrus(node)
    if score is None:
        raise PolicyError("there is no `def score(phase, junction):` at the top level.")
    if len(score.args.posonlyargs + score.args.args) != 2:
        raise refuse(score, "score takes exactly two arguments: def score(phase, junction).")


def _check_memory(tree: ast.Module, checker: "_Checker") -> None:
    if "memory" in checker.read["junction"]:
        found = [n for n in tree.body if isinstance(n, ast.FunctionDef) and n.name == "remember"]
        if not found or len(found[-1].args.posonlyargs + found[-1].args.args) != 1:
            raise PolicyError(
                "junction.memory needs `def remember(junction):` at the top level, which returns "
                "the numbers to keep."
            )


class _Checker:
    def __init__(self, nodes: list[ast.AST], facts: Offered, own_facts: list[OwnFact]) -> None:
        self.own_facts = [each for each in own_facts if each.entity in facts]
        self._facts = facts
        for each in self.own_facts:
            facts[each.entity][each.name] = Fact(each.name, "")
        self.read: dict[str, set[str]] = {entity: set() for entity in facts}
        imported = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
        self._defined = {*allowed.BUILTINS, *imported, *map(name_bound_by, nodes)}

    def check(self, node: ast.AST) -> None:
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, allowed.NODES):
                instead = allowed.INSTEAD.get(type(child), "use arithmetic, `if`, loops and math")
                place = child if hasattr(child, "lineno") else node
                raise refuse(place, f"{type(child).__name__} is not allowed: {instead}.")
        match node:
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(
                ast.Attribute() | ast.Name("phase" | "junction"), ctx=ast.Store()
            ):
                raise refuse(node, f"assign only to names and their items: {allowed.NO_MEMORY}.")
            case ast.Name(id=name) if name not in self._defined or name.startswith("__"):
                builtins = ", ".join(sorted(allowed.BUILTINS))
                raise refuse(node, f"{name!r} is not available. Define it, or use: {builtins}.")
            case ast.Attribute():
                self._check_attribute(node)
            case ast.Import() | ast.ImportFrom():
                self._check_import(node)
            case ast.Compare():
                self._check_labels(node)
            case ast.FunctionDef():
                self._check_function(node)

    def _check_function(self, node: ast.FunctionDef) -> None:
        if node.decorator_list or node.name.startswith("__"):
            raise refuse(node, "write a plain function, with no decorator and a plain name.")

    def _check_import(self, node: ast.Import | ast.ImportFrom) -> None:
        names = {alias.name for alias in node.names}
        if isinstance(node, ast.Import):
            fine = names == {"math"}
        else:
            fine = node.module == "math" and not node.level and names <= allowed.MATH
        if not fine or any((alias.asname or "").startswith("__") for alias in node.names):
            raise refuse(node, "write `import math`, or nothing; no other import is available.")

    def _check_attribute(self, node: ast.Attribute) -> None:
        name, owner = node.attr, node.value.id if isinstance(node.value, ast.Name) else ""
        owners = [owner] if owner in ARGUMENTS else [] if owner == "math" else list(self._facts)
        known = {fact for each in owners for fact in self._facts[each]}
        if owner not in ARGUMENTS:
            known |= allowed.MATH | allowed.METHODS
        if name not in known:
            other = {"phase": "junction", "junction": "phase"}.get(owner, "")
            hint = f"Write {other}.{name}." if name in self._facts.get(other, ()) else ""
            raise refuse(node, f"{owner}.{name} is not available. {hint or nearest(name, known)}")
        for each in owners:
            self.read[each] |= {name} & self._facts[each].keys()
        if name == "phases":
            self.read["phase"].add("index")  # so that two phases can always be put in order

    def _check_labels(self, node: ast.Compare) -> None:
        """Refuse a test of a predicate that would never, or only by accident, be true."""
        if not isinstance(node.left, ast.Attribute):
            return
        name = node.left.attr
        fact = next((facts[name] for facts in self._facts.values() if name in facts), None)
        if fact is None or not fact.labels or not isinstance(fact.labels[0], str):
            return
        right = node.comparators[0]
        values = [e.value for e in getattr(right, "elts", [right]) if isinstance(e, ast.Constant)]
        ordered = isinstance(node.ops[0], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
        if ordered or any(value not in fact.labels for value in values):
            labels = ", ".join(map(repr, fact.labels))
            raise refuse(node, f"{fact.name} is one of {labels}; compare it with == or `in`.")
