import csv
import json
import os
from dataclasses import replace
from itertools import pairwise

import pytest
from support.in_process import run_tpet
from support.loopback import LoopbackServer

pytest.importorskip("stable_baselines3")

from support.watching import EachSecond

import tpet
from tpet import reproduce_d3qn
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.metrics import Metrics
from tpet.errors import LimitReachedError, TpetError
from tpet.experiments.d3qn_paper import paper
from tpet.experiments.d3qn_paper.fixed_plan import FIRST_GREEN, FixedPlan, fit_fixed_plan
from tpet.experiments.d3qn_paper.results import Bar, BarChart, Waiting
from tpet.experiments.d3qn_paper.tables import chart_table, weather_table
from tpet.experiments.grid import Measurement
from tpet.rl.methods import Recipe
from tpet.rl.run import Training
from tpet.scenario.settings import Rules


@pytest.fixture
def tiny(monkeypatch):
    monkeypatch.setattr("tpet.rl.traffic.DRAWS", 1)
    monkeypatch.setattr(paper, "ALPHAS", (0.2, 0.8))
    monkeypatch.setattr(paper, "WEATHERS", ("sunny", "snowy"))
    size = replace(
        paper.SIZES["quick"],
        episodes=2,
        episode_seconds=40,
        test_seconds=90,
        arrival_rates=(1200,),
        intervals=(1,),
        starts=(1,),
        usual_start=1,
    )
    monkeypatch.setitem(paper.SIZES, "quick", size)


def test_the_three_experiments_give_figures_and_are_not_repeated(tiny, capsys, tmp_path):
    first = run_tpet(capsys, "reproduce", "d3qn", "--out", tmp_path)
    assert first.status == 0
    names = ["alpha", "start", "weather-snowy", "weather-sunny"]
    assert sorted(path.stem for path in tmp_path.glob("*.png")) == names
    assert first.out.count("No model was asked") == len(names) + 1
    assert "46-56%" in first.out
    for name in names:
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        rows = list(csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines()))
        assert all("stand-in rule" in row["notes"] for row in rows)
    assert {"LIT-TSC", "FIXED-TSC", "advanced-pressure"} < {row["controller"] for row in rows}
    assert len({row["vehicles"] for row in rows}) == 1  # all meet the same arrivals

    start = "reproduce", "d3qn", "--out", tmp_path, "--experiment=start"
    (row,) = json.loads(run_tpet(capsys, *start, "--json").out)["rows"]
    assert (row["chart"], row["controller"], row["seed"]) == ("start", "from episode 1", 0)
    again = run_tpet(capsys, *start)
    assert "Training" in first.err and "Training" not in again.err
    assert again.out.split("\n\n")[1] in first.out
    other = run_tpet(
        capsys, "reproduce", "d3qn", "--out", tmp_path, "--size=full", "--backend=builtin"
    )
    assert other.status == 2 and "size was quick and is now full" in other.err


def test_a_folder_trains_all_its_agents_alike(tiny, monkeypatch, tmp_path):
    reproduce_d3qn(out=tmp_path, experiment="start", workers=1)
    monkeypatch.setitem(paper.SIZES, "quick", replace(paper.SIZES["quick"], episode_seconds=50))
    monkeypatch.setattr(paper, "Recipe", lambda: Recipe(discount=0.5))
    (chart,) = reproduce_d3qn(out=tmp_path, experiment="start", seeds=2, workers=1).rows
    assert "2 episodes of 40 s" in " ".join(chart.notes)
    (added,) = tmp_path.glob("agents/*-seed1")
    assert Training(added).plan.recipe == Recipe()


def test_a_dry_run_counts_the_work_and_writes_nothing(tiny, capsys, tmp_path):
    words = "reproduce", "d3qn", "--out", tmp_path / "out", "--dry-run", "--json", "--workers=1"
    found = json.loads(run_tpet(capsys, *words, "--experiment=alpha", "--model=openai:x").out)
    # Two alphas, each fixed and steered after both of its episodes. A test is one more episode.
    estimate = found["estimate"]
    assert (estimate["runs"], estimate["episodes"], estimate["requests"]) == (4, 4 * 3, 2 * 2)
    assert estimate["simulation_seconds"] > 0
    assert found["rows"] == found["files"] == list(tmp_path.iterdir()) == []


@pytest.fixture
def untimed(monkeypatch):
    """Spare the worker that would load PyTorch only to time an episode for the estimate."""
    monkeypatch.setattr("tpet.experiments.d3qn_paper.entrants._paces", lambda *_: (1.0, 1.0))


@pytest.mark.usefixtures("untimed")
def test_results_do_not_depend_on_the_workers_or_on_their_deaths(tiny, monkeypatch, tmp_path):
    def waits(folder, workers):
        rates = [900, 1200, 1200.0001]
        settings = {"experiment": ["start"], "arrival_rate": rates, "workers": workers}
        (chart,) = reproduce_d3qn(out=tmp_path / folder, **settings).rows
        return {bar.x: bar.values("waiting") for bar in chart.bars}

    with monkeypatch.context() as patch, pytest.raises(TpetError, match="seed 0 is not done"):
        patch.setattr(paper.Entrants, "_train_and_test", staticmethod(lambda *_: os._exit(1)))
        waits("two", 2)
    alone = waits("one", 1)
    assert list(alone) == ["900", "1200"]
    assert waits("two", 2) == alone


@pytest.mark.usefixtures("untimed")
def test_a_model_steers_and_overrules_within_one_limit(tiny, monkeypatch, tmp_path):
    monkeypatch.setattr(paper, "WEATHERS", ("rainy",))
    reply = json.dumps({"adjust": True, "alpha": 0.9, "phase": 3})
    with LoopbackServer(lambda _: reply) as server:
        settings = {"experiment": ["weather"], "model": "openai:tiny", "base_url": server.url}
        for limit in 3, 6:  # which stop it in a training, and then in ILLM-TSC's test
            with pytest.raises(LimitReachedError):
                reproduce_d3qn(out=tmp_path, request_limit=limit, **settings)
            assert len(server.requests) == limit
        (chart,) = reproduce_d3qn(out=tmp_path, **settings).rows
    prompts = [request.prompt for request in server.requests]
    assert len(set(prompts)) == len(prompts)
    assert "Phase 3 is green now" in prompts[-1]
    assert list(chart.grouped("series"))[:2] == ["D3QN-LLM (openai:tiny)", "ILLM-TSC (openai:tiny)"]
    assert "stand-in" not in str(chart_table(chart))


def test_the_fixed_plan_keeps_its_times_and_is_fitted_to_the_demand():
    evaluator = Evaluator([tpet.load_scenario("single", duration=600)], Rules(), None)
    shown = []

    def note(simulator):
        signal = simulator.control.guard.signals[0]
        shown.append((int(signal["current"]), int(signal["time_green"])))

    play(evaluator, FixedPlan((20, 10, 5, 15)), Traffic(), observers=[EachSecond(note)])
    ends = [now for now, following in pairwise(shown) if now[0] != following[0]]
    assert ends[:8] == [(0, 20), (1, 10), (2, 5), (3, 15)] * 2

    fitted, even = fit_fixed_plan(evaluator), FixedPlan((FIRST_GREEN,) * 4)
    assert fitted.greens[0] == max(fitted.greens)  # the main road's
    assert play(evaluator, fitted, Traffic()).delay < play(evaluator, even, Traffic()).delay


def test_waiting_includes_time_kept_off_the_map(tmp_path):
    spec = tmp_path / "short.toml"
    spec.write_text("rows = 1\ncolumns = 1\nspacing = 60\nduration = 170\nrates = { south = 3000 }")
    evaluator = Evaluator([tpet.load_scenario(spec)], Rules(), None)
    waiting = Waiting()
    delay = play(evaluator, FixedPlan((1000, 5, 5, 5)), Traffic(), observers=[waiting]).delay
    assert 0.85 * delay < waiting.per_vehicle <= delay + 1


def test_gains_are_the_share_of_each_rivals_waiting_that_is_saved():
    def bar(series, x, *waits):
        return Bar(series, x, tuple(Measurement(Metrics(), waiting=wait) for wait in waits))

    bars = [
        *(bar("D3QN-LLM", "900", 4, 6), bar("FIXED-TSC", "900", 10, 10)),
        *(bar("D3QN-LLM", "1500", 24, 26), bar("FIXED-TSC", "1500", 20, 20)),
    ]
    chart = BarChart("weather-sunny", "Title", "rate", bars, [], against_baselines=True)
    assert [row[2:5] for row in chart_table(chart).rows] == [
        ["5.0 ±1.4", "", ""],
        ["10.0 ±0.0", "50%", "46-56%"],
        ["25.0 ±1.4", "", ""],
        ["20.0 ±0.0", "-25%", "46-56%"],
    ]
    summary = weather_table([chart, replace(chart, name="weather-rainy", bars=bars[:2])])
    assert summary.header == ["controller", "sunny", "gain", "rainy", "gain", "paper"]
    assert summary.rows[1] == ["FIXED-TSC", "15.0 ±0.0", "0%", "10.0 ±0.0", "50%", "46-56%"]
