"""What the report shows of each scenario: the movements and the replay."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field

from tpet.episode.baselines import SOURCELESS
from tpet.episode.close_up import STUDIED_SAMPLES, CloseUp
from tpet.episode.comparison import by_scenario
from tpet.episode.controllers import Controller, PolicyController
from tpet.episode.evaluator import Evaluator
from tpet.episode.samples import sample_numbers
from tpet.errors import TpetError
from tpet.policy.check import check_policy
from tpet.pool.jobs import run_job
from tpet.report.differences import Differences, differences_from_plan
from tpet.report.filming import FilmLimits
from tpet.report.playing import play_for_page, played_seconds
from tpet.report.scene import Scene, scene_of
from tpet.report.story import Story
from tpet.report.turn_map import Arrow, NetworkMap, Way, arrows_of, network_map
from tpet.scenario.sumo.scenario import SumoScenario
from tpet.search.close_ups import rival_named
from tpet.search.plan import OWN_PLAN, start_label
from tpet.search.run import Run

MAX_SIMULATED = 8


@dataclass
class Site:
    """One scenario. `failure` says why it has no simulated parts, if it should have."""

    label: str
    warnings: list[str] = field(default_factory=list)
    failure: str = ""
    duration: int = 0
    studied: int = 0  # the first so many seconds, which the movements and the map cover
    replayable: int = 0  # and those from which the replay was chosen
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
                kept = _kept(run, story, number)
                _fill(site, evaluator, story, _controllers(story, number), kept, limits)
        except TpetError as error:
            # The rest needs only the archive, so it is worth having where the simulator is missing.
            site.failure = (
                f"The report has no replay of {label}, and no results by movement. {error}"
            )
            logging.getLogger(__name__).warning("%s", site.failure)
        yield site


def _kept(run: Run, story: Story, scenario: int) -> dict[str, CloseUp]:
    """Return the verdict's close-ups, by the names that the page gives their controllers."""
    if not story.verdict:
        return {}
    names = {story.verdict.rows[0].policy: _leader(story).name}
    return {names.get(name, name): each for name, each in run.close_ups(scenario).items()}


def _fill(
    site: Site,
    evaluator: Evaluator,
    story: Story,
    controllers: list[Controller],
    kept: dict[str, CloseUp],
    limits: FilmLimits,
) -> None:
    count = min(story.plan.final_samples, STUDIED_SAMPLES)
    samples = sample_numbers("reporting", count, story.plan.settings.seed)
    footage, close_ups = run_job(evaluator, play_for_page, controllers, kept, samples, limits)
    own = close_ups[controllers[0].name]
    if OWN_PLAN in close_ups:
        site.differences = differences_from_plan(own, close_ups[OWN_PLAN])
    site.duration, site.studied = evaluator.scenarios[0].duration, own.seconds
    site.replayable = played_seconds(evaluator)
    site.scene, site.map = scene_of(footage), network_map(footage.drawing)
    site.arrows = arrows_of(footage.drawing, footage.streets.movements)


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


def _leader(story: Story) -> Controller:
    assert story.leader
    return PolicyController(f"candidate {story.leader.id}", check_policy(story.leader.source))


def _controllers(story: Story, scenario: int) -> list[Controller]:
    """Return the leader, the best baseline or before a verdict the best seed, and the own plan."""
    if story.verdict:
        rows = {row.policy: row for row in by_scenario(story.verdict.rows)[scenario]}
        names = story.verdict.gains[scenario].baseline, OWN_PLAN
        # The verdict leaves out a plan that cannot run.
        rivals = {name: rows[name].retiming for name in names if name in rows}
    elif (seed := story.best_seed) and seed is not story.leader:
        name = seed.name if seed.operator == "seed" else start_label(seed.name)
        rivals = dict.fromkeys([name, OWN_PLAN])
    else:
        rivals = {OWN_PLAN: None}
    return [_leader(story), *(rival_named(story.plan, *each) for each in rivals.items())]
