"""Compare any policies on any scenarios."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, Unpack

from tpet.api.keywords import CompareKeywords
from tpet.api.settings import EVOLVE_KEYS, CompareSettings
from tpet.api.sources import PolicySource, labelled_controllers, labelled_scenarios, path_of
from tpet.api.timing import RulesChooser
from tpet.archive.outputs import check_csv_output, write_output
from tpet.baselines.tuner import Tuner
from tpet.episode.baselines import baseline_controllers, untuned_baselines
from tpet.episode.comparison import Row
from tpet.episode.controllers import Controller, own_rules
from tpet.episode.evaluator import Evaluator
from tpet.episode.samples import sample_numbers
from tpet.policy.library import classic_sources
from tpet.pool.jobs import open_pool
from tpet.pool.rows import start_row
from tpet.report.tables import LABELS, comparison_csv
from tpet.scenario.base import Scenario
from tpet.scenario.settings import Rules
from tpet.scenario.sources import ScenarioSource
from tpet.settings.reading import listed, read_settings


class Contender(NamedTuple):
    """A row that is still to be played."""

    evaluator: Evaluator
    scenario: int
    controller: Controller
    labels: tuple[str, str]  # of the scenario, and of the policy


def compare(
    scenarios: ScenarioSource | Iterable[ScenarioSource],
    policies: PolicySource | Iterable[PolicySource] | None = None,
    **settings: Unpack[CompareKeywords],
) -> list[Row]:
    """Return a row for each scenario and policy; with no policies, for each baseline.

    Each runs on the untouched demand, and on the same `samples` resamplings of it. A policy
    that brings its own protocol runs under that, and one that brings none runs under each.

    >>> rows = compare("single", ["fixed-time", "max-pressure"], duration=300, samples=0)
    >>> [row.policy for row in rows]
    ['fixed-time', 'max-pressure']
    """
    chosen = read_settings(CompareSettings, settings, EVOLVE_KEYS)
    places: list[ScenarioSource] = listed(scenarios)
    rivals: list[PolicySource] = listed(policies)
    controllers = labelled_controllers(rivals, chosen.facts)
    if chosen.csv is not None:
        check_csv_output(chosen.csv, LABELS[0], map(path_of, [*places, *rivals]))
    loaded = labelled_scenarios(places, chosen.episode)
    chooser = RulesChooser(chosen.given)
    backend = chosen.episode.backend
    evaluators: dict[str, Evaluator] = {}  # one for each set of rules
    entries: list[Contender] = []
    for number, (label, scenario) in enumerate(loaded.items()):
        for rules, group in _by_rules(controllers, scenario, chooser):
            if repr(rules) not in evaluators:
                evaluators[repr(rules)] = Evaluator(list(loaded.values()), rules, backend)
            evaluator = evaluators[repr(rules)]
            for policy, controller in (group or _baselines(evaluator, number, chosen)).items():
                evaluator.check(number, controller.mode)
                entries.append(Contender(evaluator, number, controller, (label, policy)))
    rows = _play(entries, chosen)
    if chosen.csv is not None:
        write_output(chosen.csv, comparison_csv(rows))
    return rows


def _by_rules(
    controllers: dict[str, Controller], scenario: Scenario, chooser: RulesChooser
) -> list[tuple[Rules, dict[str, Controller]]]:
    """Group policies by the rules that they bring. One that brings none is in every group."""
    brought = {
        label: chooser.rules_for(label, own, scenario)
        for label, controller in controllers.items()
        if (own := own_rules(controller))
    }
    wanted = list(brought.values()) or [chooser.asked]
    return [
        (rules, {n: each for n, each in controllers.items() if brought.get(n, rules) == rules})
        for place, rules in enumerate(wanted)
        if rules not in wanted[:place]
    ]


def _play(entries: list[Contender], chosen: CompareSettings) -> list[Row]:
    samples = sample_numbers("reporting", chosen.samples, "comparison")
    objective, episodes = chosen.tuning.objective, chosen.tuning.baseline_episodes
    rows: dict[int, Row] = {}
    for evaluator in dict.fromkeys(entry.evaluator for entry in entries):
        with open_pool(evaluator, chosen.pool.workers, chosen.pool.scheduler) as pool:
            tuner = Tuner(evaluator=evaluator, pool=pool, objective=objective, episodes=episodes)
            started = {
                place: start_row(
                    evaluator,
                    pool,
                    tuner.ready(entry.scenario, entry.controller),
                    scenario=entry.scenario,
                    samples=samples,
                )
                for place, entry in enumerate(entries)
                if entry.evaluator is evaluator
            }
            rows |= {place: row() for place, row in started.items()}
    return [
        replace(rows[place], scenario=entry.labels[0], policy=entry.labels[1])
        for place, entry in enumerate(entries)
    ]


def _baselines(
    evaluator: Evaluator, scenario: int, chosen: CompareSettings
) -> dict[str, Controller]:
    found = baseline_controllers(evaluator.backends[scenario], classic_sources())
    if chosen.tuning.baseline_episodes != 0:
        found += untuned_baselines(evaluator.rules)
    has_choices = evaluator.has_choices(scenario)
    return {each.name: each for each in found if has_choices or each.mode == "file-plan"}
