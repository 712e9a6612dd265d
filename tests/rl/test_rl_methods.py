"""The methods that train on a whole network."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support.in_process import run_tpet
from support.loopback import LoopbackServer
from support.networks import load, star
from support.random_grids import awkward_scenario

pytest.importorskip("stable_baselines3")

import safetensors.numpy
import torch

import tpet
from tpet.episode.evaluator import Evaluator
from tpet.errors import InputError
from tpet.report.page import training_page
from tpet.rl.checkpoint import CHECKPOINT
from tpet.rl.design import on_one_thread
from tpet.rl.learners.attendlight import HEADS, WIDTH, Attention
from tpet.rl.methods import METHODS
from tpet.rl.q_learning import QLearner, design_of, new_network
from tpet.rl.run import Training
from tpet.rl.settings import Learning
from tpet.scenario.settings import Rules

SIZES = {"presslight": 2436, "mplight": 1369, "attendlight": 9709, "colight": 18756}


@pytest.fixture(autouse=True)
def one_thread():
    with on_one_thread():
        yield


@pytest.fixture(scope="module")
def grid():
    return tpet.load_scenario("grid", duration=240)


def wired(method, scenario, **rules):
    """Return a new network, and a state with some traffic in it."""
    design = design_of(METHODS[method])
    with tpet.make_network_environment(scenario, observation=design.observe, **rules) as env:
        env.reset(0)
        state = [env.step(env.legal)[0] for _ in range(env.steps)][-1]
    return new_network(design, env.signals), torch.tensor(state)[None], env.signals


@pytest.mark.parametrize("method", SIZES)
def test_a_network_has_the_published_size_and_uses_all_of_it(grid, method):
    network, state, _ = wired(method, grid, protocol="paper")
    assert sum(each.numel() for each in network.parameters()) == SIZES[method]
    network(state).sum().backward()
    assert all(each.grad is not None for each in network.parameters())


def test_presslight_answers_with_the_current_phases_head(grid):
    network, state, _ = wired("presslight", grid, protocol="paper")
    for phase, head in enumerate(network.heads):
        state[..., :8] = network.codes[phase]
        assert torch.allclose(network(state), head(network.shared(state).sigmoid()))


def test_mplight_sums_each_phases_contests(grid):
    net, state, signals = wired("mplight", grid, protocol="paper")

    def vector(phase):
        lanes = state[0, 0, signals.serves[0, phase] & ~signals.serves[0].all(axis=0)]
        parts = net.pressure(lanes[:, :1]), net.green[lanes[:, 1].long()]
        return net.movement(torch.cat(parts, dim=1).sigmoid()).sum(dim=0)

    def contest(own, rival):
        pair = net.pair(torch.cat([vector(own), vector(rival)])).relu()
        return net.contest(pair * net.gate(net.relation[0])).item()

    expected = [sum(contest(p, q) for q in range(4) if q != p) for p in range(4)]
    assert net(state)[0, 0].tolist() == pytest.approx(expected, rel=1e-3, abs=1e-7)


def test_attendlights_attention_is_the_standard_one():
    ours, standard = Attention(), torch.nn.MultiheadAttention(WIDTH, HEADS, batch_first=True)
    standard.in_proj_weight.data = torch.cat(
        [ours.query.weight, ours.key.weight, ours.value.weight]
    )
    standard.out_proj = ours.output
    asking, asked = torch.randn(3, 4, WIDTH), torch.randn(3, 8, WIDTH)
    expected, _ = standard(asking, asked, asked)
    assert torch.allclose(ours(asking, asked, torch.zeros(1)), expected, atol=1e-5)


def test_colight_hears_only_the_five_nearest(tmp_path):
    (spec := tmp_path / "row.toml").write_text("rows = 1\ncolumns = 7\nrates = { west = 600 }")
    network, state, _ = wired("colight", tpet.load_scenario(spec, duration=60))
    network(state.requires_grad_())[0, 0].sum().backward()
    assert state.grad[0].any(dim=1).tolist() == [True] * 5 + [False] * 2


def test_a_target_takes_the_best_legal_future(grid):
    learning = Learning(method="mplight")
    learner = QLearner(Evaluator([grid], Rules(), None), learning, learning.traits.recipe)
    learner.learn_episode(0)
    replay = {name: each[0] for name, each in learner.checkpoint().groups["replay"].items()}
    values = learner.network(torch.tensor(replay["states"][1:])).detach().numpy()
    best = np.ma.array(values, mask=~replay["legal"][1:]).max(axis=-1)
    assert (best < values.max(axis=-1)).any()
    steps = np.arange(len(best))
    assert np.allclose(learner.targets(0 * steps, steps), replay["rewards"] + 0.8 * best, atol=1e-6)


def test_an_agent_learns_to_beat_a_fixed_cycle_and_runs_on_another_network(tmp_path):
    scenario = tpet.load_scenario("grid", duration=1200)
    run = tpet.train_agent(
        scenario, out=tmp_path, method="presslight", protocol="paper", episodes=40
    )
    for other in scenario, "arterial":
        agent, fixed = (tpet.evaluate(other, p, protocol="paper") for p in (run, "fixed-time"))
        assert agent.delay < 0.7 * fixed.delay
    summary = tpet.inspect(run)
    assert (summary["agent"], summary["parameters"]) == ("PressLight", 2436)
    assert summary["cpu_seconds"] > 0 and "2,436 parameters" in training_page(Training(run))
    with pytest.raises(InputError, match=r"another interval \(30, not 5\)"):
        tpet.evaluate(scenario, run, protocol="responsive")
    with pytest.raises(InputError, match=r"does not fit signal .* learnt 4 phases over 12 lanes"):
        tpet.evaluate(awkward_scenario(10, 60), run)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "lit-tsc"])
def test_a_resumed_training_ends_as_if_it_had_never_stopped(grid, tmp_path, monkeypatch, method):
    def stop(plan, record):
        if record.number == 4:
            raise KeyboardInterrupt

    def contents(folder):
        return tpet.inspect(folder)["history"], safetensors.numpy.load_file(folder / CHECKPOINT)

    monkeypatch.setattr("tpet.rl.training.CHECKPOINT_EPISODES", 3)
    traits = METHODS[method]  # with a replay that has wrapped round by the stop
    short = replace(traits, recipe=replace(traits.recipe, replay_steps=13))
    monkeypatch.setitem(METHODS, method, short)
    settings = {"method": method, "protocol": "paper", "episodes": 5}
    whole = tpet.train_agent(grid, out=tmp_path / "whole", **settings)
    with pytest.raises(KeyboardInterrupt):
        tpet.train_agent(grid, out=tmp_path / "cut", progress=stop, **settings)
    np.testing.assert_equal(contents(tpet.resume_training(tmp_path / "cut")), contents(whole))
    assert tpet.evaluate(grid, whole).finished > 0


@pytest.mark.parametrize("method", ["mplight", "attendlight", "idqn"])
def test_some_methods_take_signals_that_differ(tmp_path, method):
    scenario = awkward_scenario(10, 60)
    assert len(set(tpet.make_network_environment(scenario).signals.phase_counts)) > 1
    run = tpet.train_agent(scenario, out=tmp_path, method=method, episodes=2)
    assert all(np.isfinite(each).all() for each in Training(run).controller().weights.values())
    assert tpet.evaluate(scenario, run).vehicles > 0


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        *((name, "signals that are alike.*mplight") for name in ("colight", "d3qn-llm")),
        ("presslight", "let the same lanes go"),
        ("attendlight", "opens none"),
    ],
)
def test_a_layout_that_a_method_cannot_take_is_refused_with_the_reason(tmp_path, method, cause):
    shared_lanes = load(*star([(30, [0, 2, 4]), (30, [1, 3, 5])]))
    scenario = awkward_scenario(10, 60) if "alike" in cause else shared_lanes
    with pytest.raises(InputError, match=cause):
        tpet.train_agent(scenario, out=tmp_path / "run", method=method)
    assert not list(tmp_path.iterdir())


def test_the_command_trains_for_the_published_rounds(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr("tpet.rl.traffic.DRAWS", 1)
    words = "grid", "--method=presslight", "--protocol=paper", "--duration=120", "--out", tmp_path
    done = run_tpet(capsys, "rl", "train", *words)
    assert done.status == 0 and "Episode 100/100" in done.out


def test_a_model_steers_a_whole_network(grid, tmp_path):
    with LoopbackServer(lambda _: json.dumps({"alpha": 0.1})) as server:
        model = {"model": "openai:tiny", "base_url": server.url}
        tpet.train_agent(grid, out=tmp_path, episodes=2, schedule="periodic", every=1, **model)
    history, prompt = tpet.inspect(tmp_path)["history"], server.requests[0].prompt
    assert [each["alpha"] for each in history] == [0.5, 0.1]
    queues = sorted(road["queue"] for road in history[0]["directions"])
    assert "each of 4 traffic signals" in prompt and "hurts in heavy traffic" in prompt
    assert f"{sum(queues) / 4:.1f} vehicles stood at each signal" in prompt
    assert "12 of 16 directions" in prompt and f"| {queues[-1]:.2f}\n" in prompt


def test_reproduce_measures_a_learner_and_keeps_its_run(tmp_path, monkeypatch):
    settings = {"out": tmp_path, "runs": 2, "rounds": 2, "duration": 120, "workers": 1}
    done = tpet.reproduce("grid", rows="colight", **settings)
    (row,) = (each for each in done.rows if each.status == "measured")
    assert (row.method, row.runs, row.training["parameters"]) == ("CoLight", 2, 18756)
    for run, measured in row.measurements.items():
        again = tpet.evaluate("grid", tmp_path / f"1-grid/colight-{run}", duration=120)
        assert again.att == measured.metrics.att
    with pytest.raises(InputError, match="learning needs 4"):
        tpet.reproduce("grid", rows="colight", **settings | {"duration": 60})
    done = tpet.reproduce("single", out=tmp_path / "new", duration=60, dry_run=True)
    assert ["learning needs 4" in each.obstacle for each in done.rows].count(True) == 5
