"""The environment for a whole network, in each of its forms."""

import warnings

import numpy as np
import pytest
from support.random_grids import awkward_scenario

import tpet
from tpet import make_network_environment
from tpet.episode.observation import readings_of
from tpet.errors import InputError
from tpet.rl.moving import moving_within
from tpet.rl.network import REWARDS
from tpet.rl.states import STATES

NEEDS = {"builtin": "numba", "sumo": "libsumo", "cityflow": "cityflow"}


def played(env, seed=0):
    """Yield each step's state and rewards, under random legal actions."""
    random = np.random.default_rng(seed)
    env.reset(seed)
    for step in range(1, env.steps + 1):
        actions = (random.random(env.legal.shape) * env.legal).argmax(axis=1)
        state, rewards, is_over = env.step(actions)
        assert is_over == (step == env.steps)
        yield state, rewards


@pytest.mark.parametrize("backend", [*NEEDS, "irregular"])
def test_passes_pettingzoos_tests(backend):
    pytest.importorskip("pettingzoo")
    pytest.importorskip(NEEDS.get(backend, "numba"))
    from pettingzoo.test import parallel_api_test, parallel_seed_test

    def make():
        if backend == "irregular":
            return tpet.make_parallel_environment(awkward_scenario(10, 60), observation="facts")
        return tpet.make_parallel_environment(
            "grid", backend=backend, duration=30, reward="mean-queue"
        )

    env = make()
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        parallel_api_test(env)
    states, infos = env.reset(seed=0)
    for name in env.agents:
        assert env.observation_space(name).contains(states[name])
        assert env.action_space(name).contains(env.action_space(name).sample(*infos[name].values()))
    env.close()
    if backend == "builtin":
        parallel_seed_test(make)


@pytest.mark.parametrize("seed", [0, 3, 4])
def test_unlike_signals_are_padded_and_each_reading_is_its_lanes(seed):
    with make_network_environment(awkward_scenario(seed, 100), observation="pressure") as env:
        signals, layout = env.signals, env.signals.layout
        for state, rewards in played(env):
            queue = env.observation.lanes.queue
            for row, number in enumerate(signals.numbers):
                signal, lanes = layout.signals[number], signals.lanes[row]
                assert set(lanes) - {-1} == {n for link in signal.links for n in link.lanes}
                assert rewards[row] == pytest.approx(-queue[lanes[lanes >= 0]].sum())
                for lane, found in zip(lanes, state[row]):
                    roads = {link.exits for link in signal.links if lane in link.lanes}
                    beyond = [queue[list(road)].sum() for road in roads]
                    expected = queue[lane] - np.mean(beyond) if roads else 0
                    assert found == pytest.approx(expected, abs=1e-5)
                assert env.legal[row].any() and not env.legal[row, len(signal.greens) :].any()
        assert rewards.any()


@pytest.mark.parametrize("rules", [{}, {"detector_range": 40}, {"sensing": "loops"}])
def test_the_quick_counts_are_those_of_the_facts(rules):
    with make_network_environment("grid", duration=100, **rules) as env:
        for _ in played(env):
            seen = env.observation
            near = seen.within(60).lanes.approaching
            assert moving_within(seen, 60).vehicles.tolist() == near.tolist()
            usual = seen.within(seen.layout.thresholds.approach_range)
            np.testing.assert_equal(tuple(seen.lanes), tuple(usual.lanes))
    assert near.any()


def test_a_legal_action_is_granted_and_any_other_holds_the_green():
    with make_network_environment("grid", duration=200, keep_order=True) as env:
        env.reset(0)
        seen = set()
        for actions in np.random.default_rng(0).integers(4, size=(20, 4)):
            is_legal, before = env.legal[range(4), actions], env.observation.current
            state, _, _ = env.step(actions)
            assert (state[:, -4:].argmax(axis=1) == np.where(is_legal, actions, before)).all()
            seen |= set(is_legal)
    assert seen == {True, False}


def test_a_mean_reward_is_that_of_each_second():
    def rewards(reward, interval):
        with make_network_environment(
            "grid", reward=reward, interval=interval, duration=120
        ) as env:
            env.reset(0)
            return np.array([env.step([0, 0, 0, 0])[1] for _ in range(env.steps)])

    for name in "queue", "pressure":
        each_second = rewards(name, 1).reshape(4, 30, 4)
        assert each_second.any()
        assert rewards(f"mean-{name}", 30) == pytest.approx(each_second.mean(axis=1))


def test_neighbours_are_those_that_a_road_joins():
    signals = make_network_environment("arterial", duration=60).signals
    assert signals.adjacency.tolist() == [[abs(a - b) == 1 for a in range(5)] for b in range(5)]
    assert signals.nearest(3)[[0, 2]].tolist() == [[0, 1, 2], [2, 1, 3]]
    chosen = make_network_environment("arterial", duration=60, only=signals.ids[::2][:2]).signals
    assert chosen.nearest(3).tolist() == [[0], [1]]


@pytest.mark.parametrize(("observation", "reward"), list(zip([*STATES, "counts"], REWARDS)))
def test_a_seed_repeats_an_episode(observation, reward):
    with make_network_environment("grid", observation=observation, reward=reward, duration=90) as e:
        first, again, other = ([*played(e, seed)][-1] for seed in (1, 1, 2))
    np.testing.assert_equal(first, again)
    assert first[0].dtype == np.float32 and not np.array_equal(first[0], other[0])


def test_a_controller_of_ones_own_does_in_compare_what_it_did_in_the_environment():
    def queues(observation, signals):
        return signals.by_phase(observation.phases.queue)

    scenario = tpet.load_scenario("grid", duration=300)
    with make_network_environment(scenario, observation=queues, protocol="paper") as env:
        state = env.reset(untouched=True)
        for _ in range(env.steps):
            state, _, _ = env.step(state)
        mine = env.controller("mine", lambda state, legal: state.argmax(axis=1))
        rows = tpet.compare(scenario, [mine, "longest-queue"], samples=0, workers=1)
        assert [row.untouched.delay for row in rows] == [env.metrics().delay] * 2
    assert rows[0].protocol == "paper"


@pytest.mark.parametrize(
    ("settings", "actions", "cause"),
    [
        ({}, [0, 0, 4, 0], "'intersection_.*' has no phase 4"),
        ({}, [0, -1, 0, 0], "has no phase -1"),
        ({}, [0, 0], "each of the 4 signal"),
        ({}, [0.5, 0, 0, 0], "whole number"),
        ({}, np.full((4, 4), np.nan), "NaN"),
        ({"observation": "count"}, None, "Did you mean 'counts'"),
        ({"reward": 3}, None, "Unknown reward 3"),
        ({"observation": lambda seen, _: readings_of(seen)["speed"]}, None, "a row for each"),
        ({"reward": lambda *_: 1.0}, [0] * 4, "a number for each"),
        ({"interval": 60}, [0] * 4, "Call reset"),
    ],
)
def test_a_mistake_is_named(settings, actions, cause):
    with pytest.raises(InputError, match=cause):
        env = make_network_environment("grid", **{"duration": 60} | settings)
        env.reset()
        env.step(actions)
        env.step(actions)
