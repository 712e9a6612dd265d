from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
from support.loopback import LoopbackServer

from tpet.archive.session import Session
from tpet.archive.store import Store
from tpet.llm.budget import Budget
from tpet.llm.model import ChatModel
from tpet.llm.settings import Limits, ModelSettings
from tpet.llm.templates import Prompts
from tpet.rl.asking import Asker
from tpet.rl.records import Direction, EpisodeRecord, TrafficSummary
from tpet.rl.review import ModelReviewer, review_by_rule
from tpet.rl.reward import Costs
from tpet.rl.settings import Learning
from tpet.rl.steering import ModelAdviser, RuleAdviser, steer

EACH_EPISODE = Learning(schedule="periodic", every=1)


def history(sizes, alpha=0.5, queues=(5.67,)):
    roads = tuple(Direction("west_road", 123.4, queue) for queue in queues)
    outcomes = [TrafficSummary(Costs(6 * s, 3 * s, s, 0), roads, 20, 90, 100, 95) for s in sizes]
    return [EpisodeRecord(n, alpha, 0.37, -4.321, each) for n, each in enumerate(outcomes, 1)]


@pytest.fixture
def asking(tmp_path):
    @contextmanager
    def start(*replies):
        queue = list(replies)
        with (
            LoopbackServer(lambda _: queue.pop(0)) as server,
            closing(ChatModel(ModelSettings(model="openai:tiny", base_url=server.url))) as model,
            closing(Store(tmp_path / "run.sqlite", new=True)) as store,
        ):
            yield Asker(Session(store, [model], Budget(Limits())), Prompts()), server.requests

    return start


@pytest.mark.parametrize(
    ("settings", "asked"),
    [
        ({"schedule": "fixed"}, []),
        ({"schedule": "periodic", "every": 30}, [30, 60]),
        ({"start_episode": 71}, [71, 72]),
        ({}, [70, 71, 72]),
        ({"method": "lit-tsc"}, []),
    ],
)
def test_each_schedule_asks_after_its_own_episodes(settings, asked):
    past, settings = history([1] * 72), Learning(**settings)
    assert [n for n in range(1, 73) if steer(settings, RuleAdviser(), past[:n])] == asked


@pytest.mark.parametrize(
    ("sizes", "queues", "verdict", "alpha"),
    [
        (range(10, 0, -1), (6, 3), "kept", 0.5),
        ([1] * 10, (6, 3), "adjusted", 0.3),
        ([1] * 10, (0.25, 0), "adjusted", 0.65),
        ([0] * 10, (0, 0), "kept", 0.5),
    ],
)
def test_once_the_reward_stalls_the_rule_weighs_long_queues_more(sizes, queues, verdict, alpha):
    advice = steer(Learning(start_episode=1), RuleAdviser(), history(sizes, queues=queues))
    assert (advice.verdict, advice.alpha) == (verdict, alpha)


def test_the_controller_sees_rewards_and_the_optimiser_sees_traffic(asking):
    with asking('{"adjust": true}', 'So:\n```json\n{"reason": "Why.", "alpha": 1}\n```') as (
        asker,
        requests,
    ):
        advice = steer(Learning(start_episode=1), ModelAdviser(asker), history([1]))
    assert (advice.verdict, advice.alpha, advice.reason) == ("adjusted", 1, "Why.")
    decision, weight = (request.prompt for request in requests)
    assert "epsilon 0.37" in decision and "-4.321" in decision
    assert "west_road | 123.4 | 5.67" in weight


@pytest.mark.parametrize(
    ("reply", "verdict"), [('{"adjust": false}', "kept"), ('{"adjust": "perhaps"}', "invalid")]
)
def test_the_optimiser_is_asked_only_on_a_yes(asking, reply, verdict):
    with asking(reply) as (asker, requests):
        advice = steer(Learning(start_episode=1), ModelAdviser(asker), history([1]))
    assert (advice.verdict, advice.alpha, len(requests)) == (verdict, 0.5, 1)


@pytest.mark.parametrize(
    "reply",
    ["", "0.7", "{}", *(f'{{"alpha": {bad}}}' for bad in (1.01, -0.1, "NaN", "true", "null", []))],
)
def test_an_invalid_reply_leaves_alpha_alone(asking, reply):
    with asking(reply) as (asker, _):
        advice = steer(EACH_EPISODE, ModelAdviser(asker), history([1], alpha=0.3))
    assert (advice.verdict, advice.alpha) == ("invalid", 0.3)
    assert advice.reason.startswith("The reply")


@pytest.fixture
def signal():
    """An observation of one signal with four phases, and that signal's number."""
    facts = {name: np.zeros(4) for name in ("queue", "approaching", "longest_wait")}
    seen = SimpleNamespace(
        phases=SimpleNamespace(**facts), phases_of=lambda _: slice(4), current=[0]
    )
    return seen, 0


def test_the_rule_overrules_only_a_wasted_green_or_a_very_long_wait(signal):
    facts = signal[0].phases
    assert review_by_rule(*signal, 0) == 0
    facts.queue[:] = 0, 1, 5, 2
    assert [review_by_rule(*signal, phase) for phase in range(4)] == [2, 1, 2, 3]
    facts.longest_wait[3] = 120
    assert review_by_rule(*signal, 1) == 3


def test_a_model_may_overrule_an_action_but_only_with_a_phase(asking, signal):
    with asking('{"phase": 3}', '{"phase": 4}', '{"phase": -1}', "Agreed.") as (asker, _):
        reviewer = ModelReviewer(asker)
        assert [reviewer(*signal, phase) for phase in range(4)] == [3, 1, 2, 3]
    assert reviewer.invalid_replies == 3
