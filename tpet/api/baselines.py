"""Tune a baseline for `evaluate`, and save a tuned plan."""

import logging
from pathlib import Path

from tpet.api.settings import EvaluateSettings
from tpet.archive.outputs import check_csv_output, check_replaceable, write_output
from tpet.baselines.sheet import SheetRow, timing_sheet
from tpet.baselines.tuner import Tuner
from tpet.episode.baselines import TUNED_PLAN, UNTUNED
from tpet.episode.controllers import Controller
from tpet.episode.evaluator import Evaluator
from tpet.errors import InputError
from tpet.pool.jobs import open_pool
from tpet.report.tables import tuning_notes
from tpet.report.text import csv_text
from tpet.scenario.retiming import Retiming
from tpet.scenario.sumo.retimed import PROGRAM_ID, retimed_programs
from tpet.scenario.sumo.scenario import SumoScenario


def made_ready(
    evaluator: Evaluator, controller: Controller, chosen: EvaluateSettings
) -> Controller:
    """Return what plays under a controller's name on the evaluator's one scenario."""
    for output in chosen.save_plan:
        _check_plan_output(output, evaluator, controller, chosen)
    with open_pool(evaluator, chosen.pool.workers) as pool:  # which starts no worker until needed
        objective, episodes = chosen.tuning.objective, chosen.tuning.baseline_episodes
        tuner = Tuner(evaluator=evaluator, pool=pool, objective=objective, episodes=episodes)
        ready = tuner.ready(0, controller)
    if isinstance(ready.mode, Retiming):
        for note in tuning_notes({ready.name: ready.mode}):
            logging.getLogger(__name__).info("%s", note)
        for output in chosen.save_plan:
            write_output(output, _saved_plan(output, evaluator, ready.mode))
    return ready


def _check_plan_output(
    output: Path, evaluator: Evaluator, controller: Controller, chosen: EvaluateSettings
) -> None:
    if controller is not UNTUNED[TUNED_PLAN]:
        raise InputError(f"--save-plan is for --policy {TUNED_PLAN}, not {controller.name}.")
    others = (path for path in vars(chosen).values() if isinstance(path, Path))
    if output.resolve() in map(Path.resolve, others):
        raise InputError("The plan needs a file of its own.")
    if output.suffix.lower() == ".csv":
        check_csv_output(output, SheetRow._fields[0], ())
    elif output.suffix.lower() != ".xml":
        raise InputError(f"{output}: name a .csv timing sheet, or an .xml SUMO program.")
    elif not isinstance(scenario := evaluator.scenarios[0], SumoScenario):
        raise InputError(f"{scenario.name} is not a SUMO scenario, so its plan can only be a .csv.")
    elif output.resolve() in (Path(each).resolve() for each in scenario.origins.values()):
        raise InputError(f"{output} is one of the inputs. Choose another output.")
    else:
        check_replaceable(output, f'programID="{PROGRAM_ID}"')


def _saved_plan(output: Path, evaluator: Evaluator, plan: Retiming) -> str | bytes:
    scenario, layout = evaluator.scenarios[0], evaluator.control(0).layout
    if output.suffix.lower() == ".csv":
        return csv_text(SheetRow._fields, timing_sheet(layout, scenario.streets(), plan))
    assert isinstance(scenario, SumoScenario)
    return retimed_programs(layout, plan, scenario.begin)
