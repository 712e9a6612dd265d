"""Export a policy as a controller that runs without TPET."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Unpack

from tpet.api.keywords import ExportKeywords
from tpet.api.runs import open_stored
from tpet.api.settings import EVOLVE_KEYS, ExportSettings
from tpet.api.sources import PolicySource, as_controller, path_of
from tpet.api.timing import RulesChooser
from tpet.archive.folder import is_run
from tpet.archive.outputs import check_replaceable, write_output
from tpet.archive.scenarios import reopen_scenario
from tpet.archive.seals import is_sealed, keep_copy, sealed
from tpet.control.vehicle_runtime import USUAL_QUIET_LIMIT
from tpet.episode.controllers import PolicyController, own_rules
from tpet.episode.evaluator import Evaluator, check_has_choices
from tpet.episode.quiet_limits import quiet_limits
from tpet.episode.settings import EpisodeSettings
from tpet.episode.timing_line import timing_line
from tpet.errors import InputError, TpetError
from tpet.files import read_text
from tpet.policy.export import EXPORT_MARK, export_source
from tpet.pool.jobs import run_job
from tpet.report.export_header import history_lines, sensing_lines
from tpet.scenario.base import Scenario
from tpet.scenario.settings import Conditions, Rules
from tpet.scenario.sources import as_scenario
from tpet.search.run import Run
from tpet.settings.reading import read_settings
from tpet.sim.backends import choose_backend

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Exported:
    """The policy to export, and where it comes from."""

    controller: PolicyController
    run: Run | None = None
    history: list[str] = field(default_factory=list)


def export(run: PolicySource, output: str | Path, **settings: Unpack[ExportKeywords]) -> Path:
    """Write a run's winner, or any other policy, as a controller that runs without TPET.

    A policy that is not a run needs a `scenario`, whose signals it is to control.
    """
    wanted, output = read_settings(ExportSettings, settings, EVOLVE_KEYS), Path(output)
    chosen = _exported(run, wanted.candidate, wanted.facts)
    if wanted.policy_only:
        return _write_source(chosen.controller.policy.source, output)
    check_replaceable(output, EXPORT_MARK)
    is_unedited = is_sealed(output)
    text = sealed(_controller_text(chosen, wanted))
    if not is_unedited:
        keep_copy(output)
    return write_output(output, text)


def _exported(source: PolicySource, number: int | None, facts: Path | None) -> Exported:
    path = path_of(source)
    if source and path and is_run(path) and isinstance(run := open_stored(path), Run):
        candidate = run.winner if number is None else run.candidate(number)
        return Exported(run.controller(candidate), run, history_lines(run, candidate))
    controller = as_controller(source, facts)
    if not isinstance(controller, PolicyController):
        raise InputError(f"{controller.name} has no source, so it cannot be exported.")
    if number is not None:
        raise InputError(f"--candidate is for a run, and {controller.name} is not one.")
    return Exported(controller, history=[f"Policy: {controller.name}."])


def _write_source(source: str, output: Path) -> Path:
    check_replaceable(output, source)
    if output.is_file() and read_text(output) not in ("", source):
        raise InputError(f"{output} holds more than this policy. Move it, or name another output.")
    return write_output(output, source)


def _controller_text(chosen: Exported, wanted: ExportSettings) -> str:
    controller = chosen.controller
    scenario, backend = _place(chosen, wanted)
    rules = RulesChooser(wanted.given).rules_for(controller.name, own_rules(controller), scenario)
    layout = scenario.layout(rules)
    check_has_choices(scenario.name, layout)
    for note in layout.notes:
        _log.warning("%s: %s", scenario.name, note)
    _log.info(
        "Exporting for %s: protocol %s, backend %s.", scenario.name, rules.describe(), backend
    )
    header = [
        *chosen.history,
        "",
        f"Protocol: {rules.describe()}. Backend: {backend}.",
        *sensing_lines(scenario, layout),
    ]
    limits = None if layout.loops else _quiet_limits(scenario, backend)
    text = export_source(controller.policy, layout, header, limits)
    return f"{text}\n\n# TPET reads the last two lines. The controller does not.\n" + timing_line(
        EpisodeSettings(rules=rules, backend=backend)
    )


def _quiet_limits(scenario: Scenario, backend: str) -> dict[str, int]:
    """A run may be exported on a machine that lacks its simulator."""
    try:
        return run_job(Evaluator([scenario], Rules(), backend), quiet_limits)
    except TpetError as error:
        _log.warning(
            "%s could not be simulated, so the controller doubts any approach that reads empty "
            "for %d s. %s",
            *(scenario.name, USUAL_QUIET_LIMIT, error),
        )
        return {}


def _place(chosen: Exported, wanted: ExportSettings) -> tuple[Scenario, str]:
    """Return the scenario and its backend. A generated one is built for the policy's own."""
    own, asked = chosen.controller.made_under, wanted.episode.backend
    source, conditions = wanted.scenario, Conditions()
    usual = own.backend if own else None
    scenario: Scenario | None = None
    if run := chosen.run:
        for kept, backend in zip((*run.plan.scenarios, *run.plan.tests), run.plan.backends):
            if source in (None, kept.name):
                conditions, usual = kept.conditions, backend
                # The user's own files may have changed since the run copied them.
                if source is None or (asked in (None, backend) and not Path(kept.name).exists()):
                    scenario = reopen_scenario(run.folder, kept)
                break
    if scenario is None:
        if source is None:
            raise InputError(
                f"Give --scenario, to say whose signals {chosen.controller.name} is to control."
            )
        scenario = as_scenario(source, conditions, asked or usual)
    if asked:
        return scenario, choose_backend(scenario, asked)
    return scenario, usual if usual in scenario.backends else scenario.backends[0]
