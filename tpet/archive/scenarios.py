"""A run's own copies of its scenarios, which let it resume anywhere."""

from dataclasses import dataclass
from pathlib import Path

from tpet.archive.folder import SCENARIOS
from tpet.errors import InputError
from tpet.scenario.base import Conditions, Scenario


@dataclass(frozen=True)
class KeptScenario:
    name: str
    path: str  # inside the run's folder
    fingerprint: str
    conditions: Conditions


def keep_scenario(folder: Path, number: int, scenario: Scenario) -> KeptScenario:
    path = scenario.save(folder / SCENARIOS / str(number)).relative_to(folder).as_posix()
    return KeptScenario(scenario.name, path, scenario.fingerprint, scenario.conditions)


def reopen_scenario(folder: Path, kept: KeptScenario) -> Scenario:
    from tpet.scenario.loading import open_scenario

    scenario = open_scenario(folder / kept.path, kept.conditions, kept.name)
    if scenario.fingerprint != kept.fingerprint:
        raise InputError(f"{(folder / kept.path).parent} has changed since the run began.")
    return scenario
