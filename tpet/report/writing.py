"""Gather what a run's report shows, and write it."""

import logging
from collections.abc import Iterator
from pathlib import Path

from tpet.archive.outputs import check_replaceable, write_output
from tpet.baselines.tuner import tuned_controller
from tpet.episode.baselines import SOURCELESS
from tpet.episode.controllers import PolicyController
from tpet.errors import TpetError
from tpet.policy.check import check_policy
from tpet.pool.jobs import run_job
from tpet.report.filming import FilmLimits, film_pair
from tpet.report.page import evolution_page, training_page
from tpet.report.scene import Scene, scene_of
from tpet.report.story import Story
from tpet.report.tables import by_scenario
from tpet.rl.run import Training
from tpet.search.plan import start_label
from tpet.search.run import Run

MAX_SCENES = 8
REPORT_MARK = '<meta name="generator" content="TPET">'


def write_page(run: Run | Training, output: Path) -> Path:
    check_replaceable(output, REPORT_MARK)
    if isinstance(run, Training):
        return write_output(output, training_page(run))
    story = Story(run)
    return write_output(output, evolution_page(story, list(_scenes(run, story))))


def _scenes(run: Run, story: Story) -> Iterator[Scene]:
    """Film the leader beside each scenario's best baseline, or beside the best seed."""
    if (leader := story.leader) is None:
        return
    plan = run.plan
    if story.verdict:
        rivals = [gain.baseline for gain in story.verdict.gains]
    else:
        best = story.candidates[story.generations[0].survivors[0]]
        name = best.name if best.operator == "seed" else start_label(best.name)
        rivals = [name] * len(plan.scenarios)
    rivals = rivals[:MAX_SCENES]
    sources = plan.baselines | {start_label(name): text for name, text in plan.seeds.items()}
    limits = FilmLimits(*(whole // len(rivals) for whole in FilmLimits()))
    for number, (kept, rival) in enumerate(zip((*plan.scenarios, *plan.tests), rivals)):
        try:
            own = PolicyController(f"candidate {leader.id}", check_policy(leader.source))
            rows = by_scenario(story.verdict.rows)[number] if story.verdict else []
            tuned = {r.policy: tuned_controller(r.policy, r.retiming) for r in rows if r.retiming}
            known = SOURCELESS | tuned
            other = known.get(rival) or PolicyController(rival, check_policy(sources[rival]))
            footage = run_job(run.evaluator(number), film_pair, own, other, limits=limits)
            yield scene_of(kept.name, footage)
        except TpetError as error:
            # The rest needs only the archive, so it is worth having where the simulator is missing.
            note = f"The report has no replay of {kept.name}. {error}"
            logging.getLogger(__name__).warning("%s", note)
            yield Scene(kept.name, note=note)
