"""Policies by name or by file: the seeds, the champions and the user's own."""

import re
from pathlib import Path

from tpet.errors import PolicyError
from tpet.files import read_text
from tpet.folders import files_in
from tpet.policy.check import Policy, check_policy
from tpet.policy.export import embedded_policy
from tpet.policy.own_facts import FactFiles, linked
from tpet.resources import CHAMPIONS, SEEDS

LOOK_AHEAD, WEIGHTED_FACTS = "look-ahead", "weighted-facts"
OWN_SEEDS = LOOK_AHEAD, WEIGHTED_FACTS  # the others are the classic rules
TIMING_MARK = "# TPET timing: "
TIMING_LINE = re.compile(rf"^{TIMING_MARK}(\{{.*\}})[ \t]*$", re.MULTILINE)


def policy_files(*folders: Path) -> dict[str, Path]:
    """Return the policies in some folders by name. A later folder lies over an earlier one."""
    return {name: path for folder in folders for name, path in files_in(folder, ".py").items()}


def classic_sources() -> dict[str, str]:
    seeds = policy_files(SEEDS).items()
    return {name: read_text(path) for name, path in seeds if name not in OWN_SEEDS}


def best_sources() -> dict[str, str]:
    """Return the strongest policies that ship: its own seeds and the champions."""
    paths = {name: policy_files(SEEDS)[name] for name in OWN_SEEDS} | policy_files(CHAMPIONS)
    return {name: read_policy(path).source for name, path in paths.items()}


def named_policies() -> dict[str, Path]:
    return policy_files(SEEDS, CHAMPIONS)


def read_policy(path: Path, facts: FactFiles | None = None) -> Policy:
    """Read a policy's source, or an exported controller, of which only the policy is taken."""
    text = read_text(path)
    # The timing line is left behind, since it need not hold for what is made from the policy.
    bare = TIMING_LINE.sub("", text).rstrip() + "\n" if TIMING_MARK in text else text
    try:
        return check_policy(linked(embedded_policy(text) or bare, facts or {}))
    except PolicyError as error:
        raise PolicyError(f"{path}: {error}") from None
