"""Run the two papers' experiments, and the RESCO benchmark."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from tpet.api.keywords import D3qnKeywords, ReproduceKeywords, RescoKeywords
from tpet.api.sources import PolicySource, labelled_controllers, labelled_scenarios
from tpet.api.timing import set_aside
from tpet.episode.controllers import PolicyController, own_rules
from tpet.episode.settings import EpisodeSettings
from tpet.errors import InputError, require_extra
from tpet.experiments.d3qn_paper.results import BarChart
from tpet.experiments.grid import Reproduction, Say
from tpet.experiments.resco.results import RescoRow
from tpet.experiments.settings import D3qnSettings, ReproduceSettings, RescoSettings
from tpet.experiments.tpet_paper.paper import SCENARIOS, TpetPaper
from tpet.experiments.tpet_paper.results import Result
from tpet.scenario.settings import Rules
from tpet.scenario.sources import ScenarioSource
from tpet.settings.reading import read_settings

_log = logging.getLogger(__name__)


def reproduce(
    *scenarios: ScenarioSource, progress: Say = _log.info, **settings: Unpack[ReproduceKeywords]
) -> Reproduction[Result]:
    """Run the TPET paper's methods on its three scenarios, or on those given.

    Called again with the same `out` and settings, it carries on from where it stopped.
    `progress` is given the estimate first, and then a line for each step. `dry_run` returns the
    estimate and whatever the folder already holds, and writes nothing.

    >>> reproduce("single", rows="tpet", dry_run=True, out="no-such-folder").estimate.runs
    3
    """
    given = {**settings, "scenarios": scenarios} if scenarios else settings
    chosen = read_settings(ReproduceSettings, given)
    if chosen.llm.if_named() is None and "llmlight" in chosen.rows:
        raise InputError("LLMLight needs a model. Set one with --model.")
    loaded = labelled_scenarios(chosen.scenarios or SCENARIOS, chosen.episode)
    return TpetPaper(loaded, chosen, progress).reproduce()


def reproduce_d3qn(
    *, progress: Say = _log.info, **settings: Unpack[D3qnKeywords]
) -> Reproduction[BarChart]:
    """Run the D3QN-LLM paper's experiments, as `reproduce` runs TPET's. Each row is a chart."""
    require_extra("stable_baselines3", "rl")
    from tpet.experiments.d3qn_paper.paper import USUAL_POLICIES, D3qnPaper

    chosen = read_settings(D3qnSettings, settings)
    policies = _policies([*USUAL_POLICIES, *chosen.policy])
    for policy in policies:
        if (own := own_rules(policy)) and own != Rules():  # the experiment fixes the rules
            _log.warning("%s", set_aside(policy.name, own, Rules()))
    return D3qnPaper(policies, chosen).reproduce(progress)


def reproduce_resco(
    *scenarios: ScenarioSource, progress: Say = _log.info, **settings: Unpack[RescoKeywords]
) -> Reproduction[RescoRow]:
    """Run RESCO's static controllers and IDQN under its protocol, as `reproduce` runs TPET's."""
    require_extra("libsumo", "sumo")
    from tpet.experiments.resco import benchmark

    given = {**settings, "scenarios": scenarios} if scenarios else settings
    chosen = read_settings(RescoSettings, given)
    if "idqn" in (chosen.rows or ["idqn"]):
        require_extra("stable_baselines3", "rl")
    episode = EpisodeSettings(backend="sumo", conditions=chosen.conditions)
    loaded = labelled_scenarios(chosen.scenarios or benchmark.SCENARIOS, episode)
    return benchmark.reproduce_benchmark(loaded, _policies(chosen.policy), chosen, progress)


def _policies(sources: Sequence[PolicySource]) -> list[PolicyController]:
    policies = []
    for label, policy in labelled_controllers(sources).items():
        if not isinstance(policy, PolicyController):
            raise InputError(f"--policy takes a written or evolved policy here, unlike {label}.")
        policies.append(replace(policy, name=label))
    return policies
