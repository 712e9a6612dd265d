from contextlib import closing

import numpy as np
import pytest

pytest.importorskip("stable_baselines3")

import torch

from tpet import make_environment
from tpet.rl.agent import Agent
from tpet.rl.learner import Learner
from tpet.rl.methods import Recipe
from tpet.rl.settings import Learning


@pytest.fixture(scope="module")
def env():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with closing(make_environment(duration=200)) as env:
        yield env
    torch.set_num_threads(threads)


def learnt(env, method="d3qn-llm", alpha=0.5, recipe=None):
    learner = Learner(env, Learning(method=method), recipe or Recipe())
    learner.learn_episode(alpha)
    return learner


def test_values_are_a_states_value_plus_centred_advantages(env):
    learner = learnt(env)
    network, states = learner.algorithm.q_net, learner.replay.sample(16).observations
    inputs = states / torch.tensor([4] * 8 + [1] * 5)
    advantages, value = network.q_net(inputs), network.value_net(network.q_net[:2](inputs))
    expected = value + advantages - advantages.mean(1, keepdim=True)
    assert torch.allclose(network(states), expected, atol=1e-6)


def test_one_network_chooses_the_next_action_and_the_other_values_it(env):
    learner = learnt(env)
    algorithm, batch = learner.algorithm, learner.replay.sample(400)
    with torch.no_grad():
        algorithm.q_net.q_net[-1].bias[2] += 100
        algorithm.q_net_target.q_net[-1].bias[0] += 100
        future = algorithm.q_net_target(batch.next_observations)[:, 2:3]
    # The end of an episode is not the end of the traffic, so no step goes without its future.
    assert torch.allclose(algorithm.targets(batch), batch.rewards + 0.97 * future)


def test_old_experience_is_scored_with_the_new_alpha(env):
    learner = learnt(env, alpha=1.0)
    replay, steps = learner.replay, env.steps
    costs = replay.costs[:steps, 0].copy()
    by_waiting, by_queues = -costs[:, :2].sum(1), -costs[:, 2:].sum(1)
    assert not np.allclose(by_waiting, by_queues)
    assert replay.rewards[:steps, 0] == pytest.approx(by_waiting)
    learner.learn_episode(0.25)
    assert replay.rewards[:steps, 0] == pytest.approx(0.25 * by_waiting + 0.75 * by_queues)


def test_a_replay_that_has_wrapped_round_is_restored(env):
    short = Recipe(replay_steps=50)
    first, second = learnt(env, recipe=short), Learner(env, Learning(), short)
    first.learn_episode(0.5)
    second.restore(first.checkpoint())
    assert second.learn_episode(0.7) == first.learn_episode(0.7)
    assert first.replay.full
    np.testing.assert_equal(second.checkpoint().groups, first.checkpoint().groups)


@pytest.mark.parametrize("method", ["d3qn-llm", "lit-tsc", "illm-tsc"])
def test_the_agent_acts_as_the_network_that_was_trained(env, method):
    learner = learnt(env, method)
    arrays = learner.checkpoint().groups["agent"]
    agent = Agent.from_arrays("agent", env.junction.shape, arrays)
    states = np.random.default_rng(0).poisson(3, (200, 13)).astype(np.float32)
    expected, _ = learner.algorithm.policy.predict(states, deterministic=True)
    assert [agent.preferences(state).argmax() for state in states] == expected.tolist()
