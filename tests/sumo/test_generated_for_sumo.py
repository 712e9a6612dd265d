import pytest

import tpet

pytest.importorskip("libsumo")


def test_a_generated_scenario_evolves_on_sumo_and_reopens_from_its_run(tmp_path):
    setting = {"backend": "sumo", "duration": 120, "weather": "snowy"}
    size = {"generations": 1, "population": 3, "episodes": 1, "workers": 1, "report": False}
    tpet.evolve("single", out=tmp_path / "run", **setting, **size)
    row = tpet.resume(tmp_path / "run", generations=2, report=False).verdict.rows[0]
    again = tpet.evaluate("single", tmp_path / "run", **setting)
    assert (row.backend, row.untouched.delay) == ("sumo", pytest.approx(again.delay))
