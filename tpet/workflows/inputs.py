"""Scenarios and policies, however the user gives them."""

import logging
from pathlib import Path
from typing import Any

from tpet.archive.folder import is_run
from tpet.episode.baselines import controller_named
from tpet.episode.controllers import Controller, PolicyController
from tpet.errors import InputError, require_extra
from tpet.policy.check import check_policy
from tpet.scenario.base import Conditions, Scenario
from tpet.scenario.loading import open_scenario
from tpet.workflows.runs import open_run, run_kind
from tpet.workflows.settings import read_settings

ScenarioSource = str | Path | Scenario
PolicySource = str | Path | Controller


def load_scenario(source: str | Path, **conditions: Any) -> Scenario:
    """Load a catalogue name, a folder, a CityFlow config, a generator's spec or a .sumocfg.

    The conditions are `duration`, `traffic_seed`, `weather` and `lane_change`.

    >>> load_scenario("single", duration=600).duration
    600
    """
    return open_scenario(source, read_settings(Conditions, conditions))


def as_scenario(source: ScenarioSource, conditions: Conditions) -> Scenario:
    """Load a scenario for a job, and tell the user of anything suspect in it."""
    if isinstance(source, str | Path):
        scenario = open_scenario(source, conditions)
    elif not hasattr(source, "layout"):
        raise InputError(f"{source!r} is not a scenario's name or path.")
    elif changed := conditions.model_dump(exclude_none=True):
        raise InputError(f"Give {', '.join(changed)} to load_scenario; this one is already loaded.")
    else:
        scenario = source
    for warning in scenario.warnings():
        logging.getLogger(__name__).warning("%s: %s", scenario.name, warning)
    return scenario


def as_controller(policy: PolicySource) -> Controller:
    """Take a name, a policy or exported file, a run's folder, or any Controller."""
    if not isinstance(policy, str | Path):
        return policy
    if not is_run(folder := Path(policy)):
        return controller_named(policy)
    if run_kind(folder) == "rl":
        require_extra("stable_baselines3", "rl")
        from tpet.rl.agent import load_agent

        return load_agent(folder)
    return PolicyController(folder.resolve().name, check_policy(open_run(folder).winner.source))
