import os
import sys
import warnings
from contextlib import closing

import numpy as np
import pytest

from tpet import make_environment
from tpet.errors import InputError
from tpet.rl.methods import METHODS
from tpet.rl.reward import costs_of, reward_of

gymnasium = pytest.importorskip("gymnasium")
NEEDS = {"builtin": "numba", "sumo": "libsumo", "cityflow": "cityflow"}


def hold(env, phase, steps):
    return [env.step(np.int64(phase)) for _ in range(steps)][-1]


@pytest.fixture(autouse=True)
def two_draws(monkeypatch):
    monkeypatch.setattr("tpet.rl.traffic.DRAWS", 2)


@pytest.mark.parametrize("backend", NEEDS)
def test_passes_gymnasiums_checker(backend):
    from gymnasium.utils.env_checker import check_env

    pytest.importorskip(NEEDS[backend])
    with closing(make_environment(backend=backend, duration=60)) as env, warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        check_env(env, skip_render_check=True)
        assert env.observation_space.shape == (8 + 4 + 1,)
        assert env.action_space.n == 4


def test_both_simulators_give_an_agent_the_same_inputs():
    pytest.importorskip("libsumo")
    builtin, sumo = (make_environment(backend=b, duration=60).junction for b in ("builtin", "sumo"))
    assert builtin.shape == sumo.shape
    assert builtin.directions == sumo.directions


def test_the_state_counts_the_lanes_that_are_held_at_red(tmp_path):
    spec = tmp_path / "west.toml"
    spec.write_text("rows = 1\ncolumns = 1\nleft_share = 0\nrates = { west = 900 }")
    with closing(make_environment(spec, duration=300)) as env:
        env.reset(seed=0)
        state, reward, _, _, info = hold(env, 1, 20)
        (lane,) = np.flatnonzero(state[:8])
        assert env.junction.shape.lanes[lane] == ((0,), ("straight",))
        assert state[lane] >= 8
        assert state[8:].tolist() == [0, 1, 0, 0, 0]
        # All of the traffic is on one road of four.
        waiting, waiting_spread, queue, queue_spread = info["costs"]
        assert waiting_spread == pytest.approx(waiting * 3**0.5)
        assert queue_spread == pytest.approx(queue * 3**0.5)
        assert reward == pytest.approx(-sum(info["costs"]) / 2)
        assert hold(env, 0, 1)[0][8:].tolist() == [1, 0, 0, 0, 1]


def test_the_guard_overrules_an_agent_that_never_changes():
    with closing(make_environment(duration=600, max_red=90)) as env:
        env.reset(seed=0)
        phases = {env.step(np.int64(0))[0][8:12].argmax() for _ in range(env.steps)}
        assert phases == {0, 1, 2, 3}


def test_an_episode_is_cut_short_at_its_duration():
    with closing(make_environment(duration=22)) as env:
        env.reset(seed=0)
        with pytest.raises(gymnasium.error.InvalidAction):
            env.step(np.int64(4))
        assert [env.step(np.int64(0))[2:4] for _ in range(5)][-2:] == [
            (False, False),
            (False, True),
        ]
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(np.int64(0))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has affinities")
def test_an_open_episode_leaves_the_caller_its_cores():
    cores = os.sched_getaffinity(0)
    with closing(make_environment(duration=60)) as env:
        env.reset(seed=0)
        assert os.sched_getaffinity(0) == cores


@pytest.mark.parametrize("rate", [600, 2400])
def test_the_arrival_rate_is_the_junctions_total(rate):
    with closing(make_environment(arrival_rate=rate, interval=30)) as env:
        env.reset(seed=0)
        hold(env, 0, env.steps)
        assert env.outcome.vehicles == pytest.approx(rate, rel=0.15)


@pytest.mark.parametrize("backend", ["builtin", "sumo"])
def test_worse_weather_slows_the_same_traffic(backend):
    pytest.importorskip(NEEDS[backend])
    times = []
    for weather in "sunny", "rainy", "snowy":
        with closing(make_environment(weather=weather, backend=backend, duration=240)) as env:
            env.reset(seed=0)
            for step in range(env.steps):
                env.step(np.int64(step // 4 % 4))
            times.append(env.outcome.travel_time)
    assert times[0] < times[1] < times[2]


def test_a_network_needs_one_signal_chosen():
    with pytest.raises(InputError, match="as in only='intersection_1_1', or take them all"):
        make_environment("grid", duration=60)
    assert make_environment("grid", duration=60, only=["intersection_2_1"]).action_space.n == 4


def test_the_users_own_folder_comes_before_a_generated_name(tmp_path, monkeypatch):
    import tpet

    monkeypatch.chdir(tmp_path)
    tpet.load_scenario("grid").save(tmp_path / "single")
    with pytest.raises(InputError, match="single has 4"):
        make_environment("single")


def test_the_reward_is_the_documented_equation():
    costs = costs_of(waiting=[0, 400, 0, 400], queues=[10, 10, 10, 50])
    waiting, queue = (200 + 200) / 200, (20 + 300**0.5) / 10
    for alpha in 0, 0.3, 1:
        reward = reward_of(costs, METHODS["d3qn-llm"].reward(alpha))
        assert reward == pytest.approx(-(alpha * waiting + (1 - alpha) * queue))
    assert reward_of(costs, METHODS["lit-tsc"].reward(0.3)) == -2
    assert reward_of(costs, METHODS["illm-tsc"].reward(0.3)) == -1
