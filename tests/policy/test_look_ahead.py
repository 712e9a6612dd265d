import pytest
from support.data import REPOSITORY, public_scenario
from support.recorded import run
from support.runs import SMALLEST

import tpet
from tpet.cli.decision import show_decision
from tpet.policy.constants import Constants
from tpet.policy.library import LOOK_AHEAD, best_sources

WEIGHTED_PAPER = REPOSITORY / "benchmarks/policies/weighted-paper.py"
SOURCE = best_sources()[LOOK_AHEAD]


def test_it_is_short_and_scores_alike_compiled_and_in_plain_python():
    assert len(SOURCE.splitlines()) <= 80
    compiled = run(SOURCE)
    assert (compiled.obstacle, compiled.retries) == ("", 0)
    assert compiled.result == run(SOURCE, compiling=False).result
    assert len(set(compiled.result)) > 50


@pytest.mark.parametrize("name", ["jinan-1", "jinan-2", "hangzhou"])
def test_it_beats_the_best_weighted_sums_under_both_protocols(name):
    scenario = public_scenario(name)
    paper = tpet.evaluate(scenario, LOOK_AHEAD, protocol="paper")
    assert paper.att < tpet.evaluate(scenario, WEIGHTED_PAPER).att
    responsive = tpet.evaluate(scenario, LOOK_AHEAD)
    assert responsive.delay < 0.93 * tpet.evaluate(scenario, "weighted-facts").delay


def test_its_search_stays_small_when_every_step_is_one_second():
    rules = {"interval": 1, "min_green": 1, "clearance": 1, "duration": 300}
    rival = tpet.evaluate("single", "max-pressure", **rules)
    assert tpet.evaluate("single", LOOK_AHEAD, **rules).delay < rival.delay


def test_a_decision_is_shown_with_its_lanes_and_workings(tmp_path, capsys):
    size = SMALLEST | {"duration": 200, "workers": 1, "report": False}
    evolution = tpet.evolve("single", start=LOOK_AHEAD, out=tmp_path, **size)
    (start,) = (each for each in evolution.candidates(0) if each.name == LOOK_AHEAD)
    decision = tpet.explain(tmp_path, "intersection_1_1", 150, candidate=start.id)
    chosen = decision.phases[decision.chosen]
    saved, flow, horizon = map(chosen.workings.get, ("saved", "flow", "horizon"))
    weight = Constants(SOURCE).values["JAM"] * decision.junction["queue"] / horizon
    assert chosen.score == pytest.approx(saved + weight * flow)
    assert any(lane["vehicles"] for lane in decision.lanes)
    assert "servable" in decision.phase_facts_read
    assert "vehicles" not in decision.phase_facts_read
    show_decision(decision)
    assert "What the policy reads of the lanes" in capsys.readouterr().out
