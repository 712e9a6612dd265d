import json
from collections import defaultdict
from itertools import groupby

import pytest
from support.data import public_scenario
from support.in_process import run_tpet

pytest.importorskip("libsumo")

import tpet
from tpet.episode.controllers import RandomChoice
from tpet.episode.episode import Observer
from tpet.episode.evaluator import Traffic, play
from tpet.experiments.resco.benchmark import SCENARIOS
from tpet.experiments.resco.protocol import change_between, under_resco
from tpet.experiments.resco.results import published_rows, resco_tables


@pytest.fixture(scope="module")
def streets():
    return tpet.load_scenario("single", backend="sumo", duration=200)


def test_only_a_link_that_must_stop_turns_yellow():
    assert change_between("GGGgrrs", "rsgGGrG") == "yyGgrrs"


def test_sumo_shows_three_seconds_of_yellow_and_then_seven_of_green(streets):
    class Lights(Observer):
        def each_second(self, episode):
            shown.extend(episode.simulator.lights())

    shown, lengths = [], defaultdict(set)
    play(under_resco(streets), RandomChoice(), Traffic(), observers=[Lights()])
    for lights, seconds in groupby(shown[10:]):
        lengths["y" in lights].add(len(list(seconds)) % 10)
    assert lengths[True] == {3} and lengths[False] <= {0, 7}


def test_a_sample_is_the_same_demand_with_another_seed_and_no_teleport(streets):
    (scenario,) = under_resco(streets).scenarios
    first, second = (scenario.episode_files(None, sample) for sample in (1, 2))
    (config,) = (name for name in first if first[name] != second[name])
    assert b'<time-to-teleport value="-1"' in first[config]


def test_the_command_measures_each_row_once(capsys, streets, tmp_path):
    pytest.importorskip("torch")
    words = ["reproduce", "resco", "--scenario", streets.save(tmp_path / "streets"), "--workers=1"]
    words += ["--out", tmp_path / "out", "--episodes=2", "--seeds=1", "--tests=2", "--duration=100"]
    rows = json.loads(run_tpet(capsys, *words, "--policy=longest-queue", "--json").out)["rows"]
    names = ["Fixed time", "Greedy", "Max-pressure", "IDQN", "longest-queue"]
    assert [(row["controller"], row["tests"]) for row in rows] == [(name, 2) for name in names]
    assert rows[1]["delay"] < rows[0]["delay"] and rows[3]["best"] <= rows[3]["last_ten"]
    again = run_tpet(capsys, *words).out
    assert "Planned: 0 run(s)" in again and f"{rows[3]['delay']:.2f}" in again
    assert "Published" not in again and "--model" not in again
    assert "tests was 2 and is now 3" in run_tpet(capsys, *words, "--tests=3").err


def test_a_cityflow_scenario_is_refused(tmp_path):
    with pytest.raises(tpet.InputError, match="SUMO's files"):
        tpet.reproduce_resco(tpet.load_scenario("single"), rows="greedy", out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_rescos_figures_are_quoted_apart_and_only_for_its_own_files(streets):
    scenarios = {name: public_scenario(name) for name in SCENARIOS} | {"mine": streets}
    scores = list(published_rows(scenarios))
    assert {each.scenario for each in scores} == set(SCENARIOS)
    measured, quoted = resco_tables(scores)
    assert (
        not measured.rows and ["sumo-cologne1", "IDQN", "-", "-", "26.05", "28.93"] in quoted.rows
    )
