"""List scenarios, say what was understood of one, and write generated ones out."""

from pathlib import Path
from typing import Any, Unpack

from tpet.api.keywords import CheckKeywords, GenerateKeywords, LoadKeywords
from tpet.api.settings import EVOLVE_KEYS, CheckSettings, LoadSettings
from tpet.archive.outputs import new_folder
from tpet.control.greens import change_seconds
from tpet.control.layout import UNLIMITED, Signal
from tpet.errors import InputError
from tpet.files import validate
from tpet.patience import telling_progress
from tpet.scenario.base import Scenario
from tpet.scenario.catalogue import catalogue
from tpet.scenario.generator import GridSpec, generated_specs
from tpet.scenario.importing.volumes import impossible_volumes
from tpet.scenario.loading import generate, open_scenario
from tpet.scenario.settings import GenerateSettings, Rules
from tpet.scenario.sumo.scenario import SumoScenario
from tpet.settings.reading import read_settings


def load_scenario(source: str | Path, **settings: Unpack[LoadKeywords]) -> Scenario:
    """Load a catalogue name, a folder, a CityFlow config, a generator's spec or a .sumocfg.

    The conditions are `duration`, `traffic_seed`, `weather` and `lane_change`. With
    `backend="sumo"`, a generated scenario is built for SUMO.

    >>> load_scenario("single", duration=600).duration
    600
    """
    episode = read_settings(LoadSettings, settings).episode
    return open_scenario(source, episode.conditions, backend=episode.backend)


def list_scenarios() -> list[dict[str, str]]:
    """Return the name, description, credit and licence of each scenario that has a name."""
    generated = [
        {"name": name, "about": spec.about, "credit": "generated", "licence": ""}
        for name, spec in generated_specs().items()
    ]
    public = [
        {"name": name} | {key: entry[key] for key in ("about", "credit", "licence")}
        for name, entry in catalogue().items()
    ]
    return generated + public


def check_scenario(source: str | Path, **settings: Unpack[CheckKeywords]) -> dict[str, Any]:
    """Return what was understood of a scenario, and anything that is suspect in it."""
    chosen = read_settings(CheckSettings, settings, EVOLVE_KEYS).episode
    scenario = open_scenario(source, chosen.conditions, backend=chosen.backend)
    rules = chosen.rules
    layout = scenario.layout(rules)
    warnings = scenario.warnings()
    if isinstance(scenario, SumoScenario):
        warnings = impossible_volumes(scenario) + warnings
    with telling_progress(lambda: f"Trying every route of {scenario.name} in its simulator."):
        warnings = warnings + scenario.rehearse()
    if chosen.backend or scenario.conditions.lane_change:
        warnings += _backend_problems(scenario, chosen.backend)
    try:
        scenario.layout(Rules(protocol="paper"))
        paper = "It fits the paper protocol." if layout.signals else "It has no signals."
    except InputError as error:
        paper = str(error)
    return {
        "scenario": scenario.name,
        "protocol": rules.describe(),
        "interval": layout.interval,
        "max_red": layout.max_red if layout.max_red < UNLIMITED else None,
        "lanes": len(layout.lanes),
        "demand": scenario.describe_demand(),
        "paper_protocol": paper,
        "signals": list(map(_signal, layout.signals)),
        "warnings": [*warnings, *layout.notes],
    }


def _backend_problems(scenario: Scenario, backend: str | None) -> list[str]:
    """Refuse a backend that was asked for and cannot run it. Of the default, only warn."""
    from tpet.sim.backends import choose_backend

    try:
        choose_backend(scenario, backend)
    except InputError as error:
        if backend:
            raise
        return [str(error)]
    return []


def _signal(signal: Signal) -> dict[str, Any]:
    greens = [
        {
            "file_phase": green.label,
            "lights": green.lights,
            "clearance": max(map(change_seconds, green.changes)),
            "min_green": green.min_green,
            "max_green": green.max_green if green.max_green < UNLIMITED else None,
        }
        for green in signal.greens
    ]
    return {
        "id": signal.id,
        "links": len(signal.links),
        "turns": "".join(link.turn[0] for link in signal.links),
        "controlled": bool(greens),
        "max_red": signal.max_red if greens and signal.max_red != UNLIMITED else None,
        "greens": greens,
        "ring_phases": [
            {
                "phase": phase.number,
                "lights": phase.lights,
                "side": phase.side + 1,
                "min_green": phase.min_green,
                "max_green": phase.max_green if phase.max_green < UNLIMITED else None,
                "with_walk": phase.walk,
                "recall": phase.recall,
            }
            for phase in signal.ring_phases
        ],
    }


def generate_scenario(folder: str | Path, **settings: Unpack[GenerateKeywords]) -> str:
    """Write a generated grid in CityFlow's format, and describe its demand."""
    spec = dict(read_settings(GenerateSettings, settings).given)
    if (folder := Path(folder)).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder.")
    if "rate" in spec:
        spec["rates"] = dict.fromkeys(GridSpec().rates, spec.pop("rate"))
    scenario = generate(folder.name, validate(GridSpec, spec, "settings"))
    with new_folder(folder) as draft:
        scenario.save(draft)
    return scenario.describe_demand()
