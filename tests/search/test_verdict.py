import shutil
from dataclasses import replace
from itertools import pairwise

import pytest
from support.runs import FROM_SCRATCH

import tpet
from tpet.archive.folder import writing
from tpet.archive.records import Verdict
from tpet.episode.close_up import play_close_up
from tpet.episode.comparison import Row, by_scenario
from tpet.episode.controllers import PolicyController
from tpet.episode.evaluator import Evaluator, Traffic
from tpet.episode.metrics import COSTS, Metrics
from tpet.policy.check import check_policy
from tpet.report.story import Story
from tpet.report.verdict import (
    answer,
    overall_sentences,
    unserved_sentences,
    verdict_sentences,
)
from tpet.scenario.settings import Rules
from tpet.search.close_ups import unserved_phases
from tpet.search.gains import gain_over, strongest

DELAY = {"delay": 1.0}


def row(name, delays, waits=(50, 50, 50)):
    usual = dict.fromkeys(COSTS, 1.0)
    played = [Metrics(**usual | {"delay": d, "max_wait": w}) for d, w in zip(delays, waits)]
    return Row(name, "town", "responsive", "builtin", True, played[0], tuple(played))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    size = {"generations": 3, "population": 5, "episodes": 90, "duration": 300, "workers": 1}
    size |= {"counterfactual": False, "report": False, "baseline_episodes": 6} | FROM_SCRATCH
    return tpet.evolve("single", test="arterial", out=tmp_path_factory.mktemp("run"), **size)


def test_a_gain_is_that_of_the_means_with_a_paired_interval():
    own, rival = row("own", [9, 18, 27], [80, 81, 82]), row("rival", [10, 20, 30])
    gain = gain_over(DELAY, own, rival, is_test=False)
    assert (gain.resampled, gain.margin) == pytest.approx((0.1, 4.30 * 0.05 / 3**0.5))
    assert [(each.metric, each.own, each.rival) for each in gain.setbacks] == [("max_wait", 81, 50)]
    assert "10.0% lower, which is within noise" in answer("it", gain, DELAY)
    clear = gain_over(DELAY, row("own", [12, 22, 32]), rival, is_test=False)
    assert "10.0% higher, which is more than noise" in answer("it", clear, DELAY)
    huge = gain_over(DELAY, row("own", [1, 1, 1]), rival, is_test=False)
    assert "to 100.0%)" in answer("it", huge, DELAY)


def test_the_best_baseline_of_a_mix_is_the_one_that_is_hardest_to_beat():
    quick, fair = row("quick", [10] * 3, [200] * 3), row("fair", [12] * 3, [40] * 3)
    assert strongest(DELAY, row("own", [11] * 3), [quick, fair]) is quick
    assert strongest({"delay": 1, "max_wait": 1}, row("own", [11] * 3), [quick, fair]) is fair


def test_three_answers_for_each_scenario_and_one_summary(run):
    verdict = run.verdict
    for number, (own, *rivals) in enumerate(by_scenario(verdict.rows)):
        delays = {each.policy: each.mean("delay") for each in rivals}
        assert {"tuned-plan", "tuned-actuated", "delay-based"} < delays.keys()
        answers = [each[number] for each in (verdict.over_plan, verdict.gains, verdict.added)]
        starts = {name: delays[name] for name in run.plan.seeds}
        best = [min(each, key=each.get) for each in (delays, starts)]
        assert [each.baseline for each in answers] == ["file-plan", *best]
        for each in answers:
            assert each.resampled == pytest.approx(1 - own.mean("delay") / delays[each.baseline])
        assert all(" noise (95%" in words for words in verdict_sentences(verdict, number)[:3])
    mean = sum(each.resampled for each in verdict.gains) / 2
    assert verdict.overall[1].resampled == pytest.approx(mean)
    assert len(overall_sentences(verdict)) == 4


def test_the_front_and_the_ancestors_are_on_common_samples(run):
    verdict = run.verdict
    costs = {s.candidate: (s.shares["delay"], s.shares["max_wait"]) for s in verdict.standings}
    unbeaten = {
        own
        for own in costs.values()
        if not any(a <= own[0] and b <= own[1] for a, b in set(costs.values()) - {own})
    }
    assert {costs[number] for number in verdict.front} == unbeaten
    line = [each.id for each in run.ancestors(run.winner)]
    assert [(each.parent, each.candidate) for each in verdict.descents] == list(pairwise(line))
    assert all(a.fitness == b.parent_fitness for a, b in pairwise(verdict.descents))
    assert verdict.descents[-1].fitness == pytest.approx(costs[verdict.winner][0])


def test_a_verdict_of_the_first_release_is_read_as_recorded_and_reported_anew(run, tmp_path):
    rows = row("own", [9, 9, 9]), row("lucky", [8, 20, 20]), row("file-plan", [10, 10, 11])
    old = Verdict(0, DELAY, rows, (gain_over(DELAY, *rows[:2], is_test=False),))
    with writing(folder := shutil.copytree(run.folder, tmp_path / "run")) as store:
        store.put_note("verdict/3", old)
    assert tpet.open_run(folder).verdict.gains == old.gains
    verdict = Story(tpet.open_run(folder)).verdict
    assert verdict.gains == verdict.over_plan == (gain_over(DELAY, *rows[::2], is_test=False),)


def test_the_close_ups_are_those_of_the_verdicts_own_episodes(run):
    for number, (own, *_) in enumerate(by_scenario(run.verdict.rows)):
        kept, traffic = run.close_ups(number), Traffic(number)
        assert kept.keys() == {own.policy, "file-plan", run.verdict.gains[number].baseline}
        metrics, again = play_close_up(run.evaluator(), run.controller(), traffic, audited=True)
        assert (metrics, again) == (own.untouched, replace(kept[own.policy], sampled_delays=()))


def test_it_says_which_phase_is_never_served():
    evaluator = Evaluator([tpet.load_scenario("single", duration=120)], Rules(), None)
    source = "def score(phase, junction):\n    return phase.queue if phase.index < 3 else -1"
    _, seen = play_close_up(evaluator, PolicyController("", check_policy(source)), Traffic())
    found = unserved_phases(0, seen.phases)
    assert "phase 4 [NB+SB left]" in next(unserved_sentences(found))
    assert not {1, 2} & {each.phase for each in found}
