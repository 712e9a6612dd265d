"""Score one policy on one scenario."""

from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any, Unpack

from tpet.api.baselines import made_ready
from tpet.api.keywords import EvaluateKeywords
from tpet.api.settings import EVOLVE_KEYS, EvaluateSettings
from tpet.api.sources import PolicySource, as_controller, path_of
from tpet.api.timing import RulesChooser
from tpet.archive.outputs import check_csv_output, write_output
from tpet.episode.controllers import Controller, is_guarded, own_rules
from tpet.episode.evaluator import Evaluator, Traffic
from tpet.episode.metrics import Metrics
from tpet.episode.phase_times import PhaseResult
from tpet.episode.progress import play_with_progress
from tpet.episode.recording import (
    SignalChange,
    TripRow,
    phase_layout,
    phases_of,
    play_and_record,
)
from tpet.episode.study import MainStreet, MovementResult, along_main_street
from tpet.errors import InputError, PolicyError
from tpet.pool.jobs import run_job
from tpet.report.studies import results_csv
from tpet.report.text import csv_text
from tpet.scenario.sources import ScenarioSource, as_scenario
from tpet.settings.reading import read_settings

FIRST_COLUMNS = {"trips": "vehicle", "changes": "time", "movements": "signal", "phases": "signal"}


@dataclass(frozen=True, kw_only=True)
class Evaluation(Metrics):
    """The last four fields are filled in with `by_movement`. `fuel` and `co2` need SUMO."""

    policy: str
    scenario: str
    protocol: str
    backend: str
    guarded: bool
    movements: tuple[MovementResult, ...] = field(default=(), repr=False)
    phases: tuple[PhaseResult, ...] = field(default=(), repr=False)
    fuel: float | None = None  # kilograms in all
    co2: float | None = None

    @property
    def main_street(self) -> MainStreet | None:
        """With `by_movement`: stops and delay at each signal, straight along the main street."""
        return along_main_street(self.movements)


def evaluate(
    scenario: ScenarioSource, policy: PolicySource, **settings: Unpack[EvaluateKeywords]
) -> Evaluation:
    """Run one episode on the untouched demand.

    >>> result = evaluate("single", "max-pressure", protocol="paper", duration=600)
    >>> result.finished <= result.vehicles
    True
    >>> result = evaluate("single", "max-pressure", duration=600, by_movement=True)
    >>> result.movements[0].name
    'eastbound left'
    """
    chosen = read_settings(EvaluateSettings, settings, EVOLVE_KEYS)
    controller = as_controller(policy, chosen.facts)
    episode = chosen.episode
    _check_outputs(chosen, list(map(path_of, (scenario, policy))))
    loaded = as_scenario(scenario, episode.conditions, episode.backend)
    rules = RulesChooser(chosen.given).rules_for(controller.name, own_rules(controller), loaded)
    evaluator = Evaluator([loaded], rules, episode.backend)
    evaluator.check(0, controller.mode)
    controller = made_ready(evaluator, controller, chosen)
    try:
        if chosen.by_movement or any(getattr(chosen, name) for name in FIRST_COLUMNS):
            figures = _recorded(evaluator, controller, chosen)
        else:
            figures = vars(
                run_job(evaluator, play_with_progress, controller, Traffic(), audited=True)
            )
    except PolicyError as error:
        raise PolicyError(f"{controller.name}: {error}") from None
    return Evaluation(
        **figures,
        policy=controller.name,
        scenario=loaded.name,
        protocol=evaluator.rules.describe(),
        backend=evaluator.backends[0],
        guarded=is_guarded(controller),
    )


def _check_outputs(chosen: EvaluateSettings, inputs: list[Path | None]) -> None:
    outputs = {name: path for name in FIRST_COLUMNS if (path := getattr(chosen, name)) is not None}
    for name, path in outputs.items():
        check_csv_output(path, FIRST_COLUMNS[name], inputs)
    for one, other in combinations(outputs, 2):
        first, second = outputs[one].resolve(), outputs[other].resolve()
        if first.is_relative_to(second) or second.is_relative_to(first):
            raise InputError(f"The {one} and the {other} each need a file of their own.")


def _recorded(
    evaluator: Evaluator, controller: Controller, chosen: EvaluateSettings
) -> dict[str, Any]:
    """Play the episode, write the files that were asked for, and return its figures."""
    scenario, phases = evaluator.scenarios[0], []
    layout = phase_layout(evaluator, controller) if chosen.phases or chosen.by_movement else None
    with_lights = bool(layout or chosen.changes)
    record = run_job(evaluator, play_and_record, controller, Traffic(), with_lights=with_lights)
    if layout:
        phases = phases_of(layout, scenario.streets(), record.changes, scenario.duration)
    if chosen.trips:
        write_output(chosen.trips, csv_text(TripRow._fields, record.trips))
    if chosen.changes:
        write_output(chosen.changes, csv_text(SignalChange._fields, record.changes))
    if chosen.movements:
        write_output(chosen.movements, results_csv(MovementResult, record.movements))
    if chosen.phases:
        write_output(chosen.phases, results_csv(PhaseResult, phases))
    if not (chosen.by_movement or chosen.movements or chosen.phases):
        return vars(record.metrics)
    study = {"movements": tuple(record.movements), "phases": tuple(phases)}
    return vars(record.metrics) | study | {"fuel": record.fuel, "co2": record.co2}
