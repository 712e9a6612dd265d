import pytest
from support.runs import plan_of

import tpet

pytest.importorskip("libsumo")


def test_a_generated_scenario_evolves_on_sumo_and_reopens_from_its_run(tmp_path):
    setting = {"backend": "sumo", "duration": 120, "weather": "snowy"}
    size = {"generations": 1, "population": 3, "episodes": 1, "workers": 1, "report": False}
    size |= {"from_scratch": True, "counterfactual": False}
    tpet.evolve("single", out=tmp_path / "run", **setting, **size)
    row = tpet.resume(tmp_path / "run", generations=2, report=False).verdict.rows[0]
    again = tpet.evaluate("single", tmp_path / "run", **setting)
    assert (row.backend, row.untouched.delay) == ("sumo", pytest.approx(again.delay))


@pytest.mark.parametrize(
    ("settings", "interval"),
    [
        ({}, 1),
        ({"interval": 3}, 3),
        ({"from_scratch": True}, 5),
        ({"baseline_episodes": 0}, 5),
        ({"start": ["evolved-responsive"]}, 5),
    ],
)
def test_an_evolution_on_sumo_decides_as_often_as_its_rivals(tmp_path, settings, interval):
    plan = plan_of("single", backend="sumo", out=tmp_path / "run", duration=30, **settings)
    assert plan.rules.decision_interval == interval
