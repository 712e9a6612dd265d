"""Controllers by name or by file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from tpet.backends import BACKENDS
from tpet.episode.controllers import Controller, OwnProgram, PolicyController, RandomChoice
from tpet.episode.observation import Observation
from tpet.episode.timing_line import read_timing
from tpet.errors import InputError, nearest
from tpet.policy.check import check_policy
from tpet.policy.library import named_policies, read_policy
from tpet.policy.own_facts import read_fact_files
from tpet.scenario.settings import Mode, Rules

TUNED_PLAN, TUNED_ACTUATED, DELAY_BASED = "tuned-plan", "tuned-actuated", "delay-based"
# Each is a classic rule at its best interval.
TUNED_RULES = {
    f"tuned-{rule}": rule
    for rule in ("advanced-pressure", "efficient-pressure", "longest-queue", "max-pressure")
}


@dataclass(frozen=True)
class Untuned:
    """Stands for a tuned baseline until it has been fitted to a scenario."""

    name: str
    mode: Mode = "guarded"

    def start(self, observation: Observation, seed: int) -> NoReturn:
        raise InputError(f"{self.name} has to be tuned, which only evaluate and compare do.")

    def decide(self, observation: Observation, memory: None) -> NoReturn:
        self.start(observation, 0)


SOURCELESS: dict[str, Controller] = {
    "file-plan": OwnProgram("file-plan", "file-plan"),
    "actuated": OwnProgram("actuated", "actuated"),
    "random": RandomChoice(),
}
UNTUNED = {name: Untuned(name) for name in (TUNED_PLAN, TUNED_ACTUATED, DELAY_BASED, *TUNED_RULES)}


def baseline_controllers(backend: str, sources: Mapping[str, str]) -> list[Controller]:
    """Return the given policies, and the controllers that are not policies."""
    policies = [PolicyController(name, check_policy(source)) for name, source in sources.items()]
    has_actuated = BACKENDS[backend].has_actuated
    others = [each for each in SOURCELESS.values() if each.mode != "actuated" or has_actuated]
    return [*policies, *others]


def untuned_baselines(rules: Rules) -> list[Controller]:
    """Under the paper protocol the interval is fixed, so the rules have nothing to tune."""
    left_out = TUNED_RULES if rules.protocol == "paper" else ()
    return [each for name, each in UNTUNED.items() if name not in left_out]


def controller_named(name: str | Path, facts: Path | None = None) -> Controller:
    known = named_policies()
    if Path(name).is_file():
        return _from_file(Path(name).name, Path(name), facts)
    if sourceless := SOURCELESS.get(str(name)) or UNTUNED.get(str(name)):
        return sourceless
    if str(name) in known:
        return _from_file(str(name), known[str(name)])
    hint = nearest(str(name), [*known, *SOURCELESS, *UNTUNED])
    raise InputError(f"{str(name)!r} is not a policy file, a run or a known policy. {hint}")


def _from_file(name: str, path: Path, facts: Path | None = None) -> PolicyController:
    policy = read_policy(path, read_fact_files(facts))
    return PolicyController(name, policy, made_under=read_timing(path))
