"""What the report simulates for each scenario: the movements and the replay."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field

from tpet.baselines.tuner import tuned_controller
from tpet.episode.baselines import SOURCELESS
from tpet.episode.controllers import Controller, PolicyController
from tpet.episode.evaluator import Evaluator
from tpet.episode.recording import LightsRecorder
from tpet.episode.samples import sample_numbers
from tpet.episode.study import MovementStudy
from tpet.errors import TpetError
from tpet.policy.check import check_policy
from tpet.pool.jobs import run_job
from tpet.report.differences import Differences, Watchers, differences_from_plan
from tpet.report.filming import FilmLimits, Footage, film
from tpet.report.scene import Scene, scene_of
from tpet.report.story import Story
from tpet.report.tables import by_scenario
from tpet.report.turn_map import Arrow, NetworkMap, Way, arrows_of, network_map
from tpet.scenario.sumo.scenario import SumoScenario
from tpet.search.plan import OWN_PLAN, start_label
from tpet.search.run import Run

MAX_SIMULATED = 8
MAX_SAMPLES, FEWEST_SAMPLES = 5, 3
MANY_TRIPS = 20_000  # beyond which a page makes do with the fewest samples


@dataclass
class Site:
    """One scenario. `failure` says why it has no simulated parts, if it should have."""

    label: str
    warnings: list[str] = field(default_factory=list)
    failure: str = ""
    scene: Scene | None = None
    differences: Differences | None = None
    map: NetworkMap | None = None
    arrows: dict[Way, Arrow] = field(default_factory=dict)


def sites_of(run: Run, story: Story) -> Iterator[Site]:
    labels = run.plan.labels
    count = min(len(labels if story.verdict else run.plan.scenarios), MAX_SIMULATED)
    for number, label in enumerate(labels):
        site = Site(label)
        try:
            evaluator = run.evaluator(number)
            site.warnings = list(_warnings(evaluator, story, number))
            if story.leader and number < count:
                limits = FilmLimits(*(whole // count for whole in FilmLimits()))
                _fill(site, evaluator, story, _rivals(story, number), limits)
        except TpetError as error:
            # The rest needs only the archive, so it is worth having where the simulator is missing.
            site.failure = (
                f"The report has no replay of {label}, and no results by movement. {error}"
            )
            logging.getLogger(__name__).warning("%s", site.failure)
        yield site


def _fill(
    site: Site, evaluator: Evaluator, story: Story, rivals: list[Controller], limits: FilmLimits
) -> None:
    assert story.leader
    policy = PolicyController(f"candidate {story.leader.id}", check_policy(story.leader.source))
    count = min(story.plan.final_samples, MAX_SAMPLES)
    samples = sample_numbers("reporting", count, story.plan.settings.seed)
    footage, site.differences = run_job(evaluator, _simulate, policy, rivals, limits, samples)
    site.scene, site.map = scene_of(footage), network_map(footage.drawing)
    site.arrows = arrows_of(footage.drawing, footage.streets.movements)


def _simulate(
    evaluator: Evaluator,
    policy: Controller,
    rivals: list[Controller],
    limits: FilmLimits,
    samples: list[int],
) -> tuple[Footage, Differences | None]:
    own, plan = (
        Watchers(MovementStudy(evaluator.scenarios[0]), LightsRecorder()) for _ in range(2)
    )
    footage = film(evaluator, policy, rivals, limits, watchers={policy.name: own, OWN_PLAN: plan})
    if all(each.name != OWN_PLAN for each in rivals):
        return footage, None
    is_large = len(own.study.traces.routes) > MANY_TRIPS
    samples = samples[:FEWEST_SAMPLES] if is_large else samples
    return footage, differences_from_plan(evaluator, policy, own, plan, samples)


def _warnings(evaluator: Evaluator, story: Story, scenario: int) -> Iterator[str]:
    place = evaluator.scenarios[0]
    yield from (*place.warnings(), *evaluator.control(0).layout.notes)
    if story.verdict and isinstance(place, SumoScenario):
        for row in by_scenario(story.verdict.rows)[scenario] if story.leader else ():
            if not row.guarded:
                layout = evaluator.control(0, row.retiming or SOURCELESS[row.policy].mode).layout
                yield from (
                    f"under {row.policy}, SUMO warns: {w}" for w in place.detector_warnings(layout)
                )


def _rivals(story: Story, scenario: int) -> list[Controller]:
    """Return the best baseline, or before a verdict the best seed, and then the own plan."""
    plan, known = story.plan, dict(SOURCELESS)
    if story.verdict:
        rows = {row.policy: row for row in by_scenario(story.verdict.rows)[scenario]}
        # The verdict leaves out a plan that cannot run.
        names = [
            name for name in (story.verdict.gains[scenario].baseline, OWN_PLAN) if name in rows
        ]
        known |= {n: tuned_controller(n, how) for n in names if (how := rows[n].retiming)}
    else:
        seed = story.candidates[story.generations[0].survivors[0]]
        names = [seed.name if seed.operator == "seed" else start_label(seed.name), OWN_PLAN]
    sources = plan.baselines | {start_label(name): text for name, text in plan.seeds.items()}
    return [
        known.get(name) or PolicyController(name, check_policy(sources[name]))
        for name in dict.fromkeys(names)
    ]
