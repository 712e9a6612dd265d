"""Start an evolution, or carry one on."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from tpet.api.keywords import EvolveKeywords, ResumeKeywords
from tpet.api.runs import RunSource, write_report
from tpet.api.sources import PolicySource, as_controller
from tpet.api.timing import RulesChooser
from tpet.archive.folder import check_unused
from tpet.archive.session import Terms, check_model, resumed_terms
from tpet.backends import BACKENDS
from tpet.episode.controllers import PolicyController, own_rules
from tpet.episode.evaluator import Evaluator
from tpet.errors import InputError, require_extra
from tpet.llm.roster import check_priced
from tpet.scenario.loading import DEFAULT_SCENARIO
from tpet.scenario.settings import Rules
from tpet.scenario.sources import ScenarioSource, as_scenario
from tpet.search.context import Progress
from tpet.search.planning import create_evolution
from tpet.search.proposer import Proposer
from tpet.search.run import REPORT, Run
from tpet.search.running import finish_evolution
from tpet.search.settings import EvolveSettings, ResumeSettings
from tpet.settings.reading import read_settings

_log = logging.getLogger(__name__)


def evolve(
    *scenarios: ScenarioSource,
    proposer: Proposer | None = None,
    progress: Progress | None = None,
    report: bool = True,
    **settings: Unpack[EvolveKeywords],
) -> Run:
    """Evolve one policy for the scenarios, and return the finished run.

    With no scenario, it uses a generated grid. With neither `model` nor `proposer`, the built-in
    proposer writes the candidates. `model` may be a list, whose models then share the requests.
    `report=False` leaves out the HTML page.
    """
    given = {**settings, "scenarios": scenarios} if scenarios else settings
    chosen = read_settings(EvolveSettings, given)
    if (models := chosen.llm.models()) and proposer:
        raise InputError("Give a model or a proposer, not both.")
    if chosen.pool.scheduler:
        require_extra("distributed", "cluster")
    if chosen.out is not None:
        check_unused(chosen.out)
    names = chosen.llm.model or ()
    check_priced(chosen.limits, names, chosen.llm.prices(names))
    for model in models:
        check_model(model)
    episode = chosen.episode
    starts = [_starting_policy(each, chosen.facts) for each in chosen.start]
    earlier = [(each.name, own_rules(each)) for each in starts]
    if chosen.from_run:
        earlier.append((str(chosen.from_run), Run.open(chosen.from_run).plan.rules))
    sources = [*(chosen.scenarios or [DEFAULT_SCENARIO]), *chosen.test]
    loaded = [as_scenario(each, episode.conditions, episode.backend) for each in sources]
    rules = RulesChooser(chosen.given).shared_rules(earlier, loaded)
    if not any(own for _, own in earlier):
        rules = _as_often_as_rivals(rules, chosen, Evaluator(loaded, rules, episode.backend))
    chosen = replace(chosen, episode=replace(episode, rules=rules))
    evaluator = Evaluator(loaded, rules, episode.backend)
    seeds = [(each.name, each.policy.source) for each in starts]
    run = finish_evolution(
        create_evolution(chosen, evaluator, seeds, proposer.name if proposer else None),
        Terms(access=chosen.llm, limits=chosen.limits),
        chosen.pool,
        evaluator=evaluator,
        proposer=proposer,
        progress=progress,
    )
    if report:
        write_report(run, run.folder / REPORT)
    return run


def resume(
    folder: RunSource,
    *,
    proposer: Proposer | None = None,
    progress: Progress | None = None,
    report: bool = True,
    **settings: Unpack[ResumeKeywords],
) -> Run:
    """Finish an evolution as if it had never stopped. `generations` sets a new total."""
    chosen = read_settings(ResumeSettings, settings)
    run = Run.open(folder)
    run = finish_evolution(
        run,
        resumed_terms(run.plan.model, chosen.llm, chosen.limits, chosen.given),
        chosen.pool,
        generations=chosen.generations,
        proposer=proposer,
        progress=progress,
    )
    if report:
        write_report(run, run.folder / REPORT)
    return run


def _as_often_as_rivals(rules: Rules, chosen: EvolveSettings, evaluator: Evaluator) -> Rules:
    """Tuned actuated control decides every second, which on SUMO is worth a tenth of the delay.

    Only a policy that plans ahead gains as much. A plain rule would thrash, and so make a gain
    over untuned baselines look larger than it is.
    """
    wishes = {BACKENDS[name].search_interval for name in evaluator.backends}
    plans_ahead = chosen.search.ssa and not chosen.from_scratch
    if rules.interval or len(wishes) > 1 or not plans_ahead or chosen.search.baseline_episodes == 0:
        return rules
    if interval := wishes.pop():
        _log.info(
            "Deciding every %d s, as actuated control does. --interval changes that.", interval
        )
    return replace(rules, interval=interval)


def _starting_policy(start: PolicySource, facts: Path | None) -> PolicyController:
    controller = as_controller(start, facts)
    if not isinstance(controller, PolicyController):
        raise InputError(f"{start} has no source, so a search cannot start from it.")
    return controller
