import pytest
from support.runs import ScriptedProposer, fenced, plan_of

import tpet
from tpet.archive.records import Gain
from tpet.policy.constants import Constants
from tpet.policy.library import best_sources, classic_sources
from tpet.report.verdict import added_sentence, verdict_tables
from tpet.search.settings import BRIEF_GENERATIONS

SMALL = {"duration": 400, "workers": 1, "report": False, "population": 2, "episodes": 1}
SMALL |= {"counterfactual": False}
SHIPPED = {"look-ahead", "weighted-facts", "evolved-responsive"}


def always(body):
    return ScriptedProposer(lambda _: fenced(f"def score(phase, junction):\n    return {body}"))


def planned(folder, **settings):
    return plan_of("single", out=folder, **SMALL | settings)


def test_a_poor_search_ends_with_what_ships_and_says_that_it_added_nothing(tmp_path):
    run = tpet.evolve(
        "grid", out=tmp_path / "run", proposer=always("phase.vehicles"), generations=1, **SMALL
    )
    assert {each.name for each in run.candidates(0)} == SHIPPED | classic_sources().keys()
    assert run.winner.source == best_sources()[run.winner.name]
    ((gain,), (added,)) = run.verdict.gains, run.verdict.added
    assert gain.baseline not in SHIPPED
    assert gain.resampled > 0.1
    ((_, words),) = verdict_tables(run.verdict)
    assert added.resampled <= 0
    assert "The search added nothing" in words
    assert run.verdict.rows[0].policy == "winner"
    page = tpet.write_report(run, tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"the starting policy {run.winner.name}, unchanged" in page
    assert planned(tmp_path / "later", from_run=run).shipped == run.plan.shipped
    alone = tpet.evaluate("grid", run.winner.name, duration=400, protocol="responsive")
    assert tpet.evaluate("grid", run, duration=400).delay == alone.delay


@pytest.mark.parametrize(
    ("untouched", "ending"),
    [
        (0.0, "its best starting policy, mine."),
        (-0.04, "On the untouched demand it is 4.0% higher."),
    ],
)
def test_a_gap_between_starting_policies_is_not_laid_to_the_search(untouched, ending):
    figures = {"untouched": untouched, "resampled": untouched / 4, "margin": 0.02}
    gain = Gain(scenario="grid", is_test=False, baseline="start: mine", **figures)
    words = added_sentence(gain, {"delay": 1}, is_unchanged=True)
    assert words.startswith("The search added nothing") and words.endswith(ending)


def test_a_proposer_that_writes_nothing_valid_has_no_winner(tmp_path):
    run = tpet.evolve("single", out=tmp_path, proposer=always("phase.qeue"), generations=1, **SMALL)
    assert run.verdict.winner is None


def test_from_scratch_starts_from_the_classic_rules_alone(tmp_path):
    plan = planned(tmp_path, from_scratch=True)
    assert plan.seeds == classic_sources()
    assert not SHIPPED & plan.seeds.keys()
    assert plan.settings.generations == 20
    assert "--from-scratch" in plan.command


def test_without_ssa_no_start_reads_more_than_is_offered(tmp_path):
    assert not SHIPPED & planned(tmp_path, ssa=False).seeds.keys()


@pytest.mark.parametrize(
    ("settings", "total"),
    [({}, BRIEF_GENERATIONS), ({"generations": 20}, 20), ({"proposer": always("0")}, 20)],
)
def test_only_the_built_in_proposer_stops_early_by_default(tmp_path, settings, total):
    plan = planned(tmp_path, episodes=None, **settings)
    assert plan.settings.generations == total
    assert ("--generations 20" in plan.command) == ("generations" in settings)


def test_the_built_in_proposer_and_the_tuner_work_on_look_ahead(tmp_path):
    size = SMALL | {"generations": 1, "population": 6, "episodes": 110, "samples": 1}
    run = tpet.evolve("single", out=tmp_path, from_scratch=True, start="look-ahead", **size)
    programs = [each for each in run.candidates(1) if "def best(" in each.source]
    assert {"tuning"} < {each.operator for each in programs}
    assert not [each.reason for each in run.candidates(1) if each.status in ("invalid", "failed")]
    tuned = next(each for each in programs if each.operator == "tuning")
    (parent,) = (each for n in (0, 1) for each in run.candidates(n) if each.id in tuned.parents)
    before, after = Constants(parent.source), Constants(tuned.source)
    assert after.values["HEADWAY"] != before.values["HEADWAY"]
    assert before.written_with(after.values) == tuned.source
    assert all("# a sequence covers" in each.source for each in programs)


def test_a_search_starts_from_the_champions_of_its_own_protocol(tmp_path):
    shipped = set(planned(tmp_path, protocol="paper").shipped)
    assert shipped == SHIPPED - {"evolved-responsive"} | {"evolved-paper", "evolved-fair"}
