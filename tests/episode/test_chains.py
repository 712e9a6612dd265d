"""An episode that stays in compiled code is the one that Python would have played."""

import os
import signal
import threading

import numpy as np
import pytest
from support.watching import AtDecisions

import tpet
from tpet.caf.log import Log
from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS
from tpet.episode.controllers import PolicyController
from tpet.episode.episode import Episode, Observer
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.errors import PolicyError
from tpet.policy.check import check_policy
from tpet.policy.sandbox import allowance
from tpet.policy.sandbox.parent import thread_sandbox
from tpet.scenario.settings import Rules

SECONDS = 500
GRID = tpet.load_scenario("grid", duration=SECONDS)
EVERY_FACT = [("other", name) for name in PHASE_FACTS] + [("junction", n) for n in JUNCTION_FACTS]
REMEMBERS = """
def remember(junction):
    return 0.5 * junction.memory[0] + junction.queue, junction.time
def score(phase, junction):
    near = sum(len(service.lane.vehicles) for service in phase.services)
    return near + junction.memory[0] * phase.is_current / 9
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def controller(source):
    return PolicyController("", check_policy(source))


def scoring(expression):
    return controller(f"import math\ndef score(phase, junction):\n    return {expression}")


def played(evaluator, policy, *observers, **options):
    log = Log(evaluator.control(0), SECONDS, EVERY_FACT)
    metrics = play(evaluator, policy, Traffic(), observers=[log, *observers], **options)
    choices = [log.scores_for(row) for row in range(len(log.legal))]
    tables = [log.legal, choices, log.changes()[1], *(log.table(*fact) for fact in EVERY_FACT)]
    return metrics, [np.asarray(table).tobytes() for table in tables]


@pytest.fixture
def in_python(monkeypatch):
    """The seconds of the decisions that went through Python."""
    seconds, act = [], Episode.act

    def noting(episode, scores):
        seconds.append(episode.simulator.time)
        act(episode, scores)

    monkeypatch.setattr(Episode, "act", noting)
    return seconds


@pytest.mark.parametrize("audited", [False, True])
@pytest.mark.parametrize("interval", [1, 5, 7, 30, 45])
def test_it_gives_the_same_metrics_and_log(interval, audited, in_python):
    evaluator, policy = Evaluator([GRID], Rules(interval=interval), None), controller(REMEMBERS)
    chained = played(evaluator, policy, audited=audited)
    if interval <= 30:
        assert len(in_python) <= SECONDS / interval / 3
    assert chained == played(evaluator, policy, AtDecisions(lambda *_: None), audited=audited)


def test_python_takes_only_the_decisions_that_compiled_code_gives_up_on(in_python):
    evaluator = Evaluator([GRID], Rules(), None)
    gives_up = scoring("phase.queue + (junction.time % 100 == 50 and math.sqrt(math.inf) < 0)")
    expected = played(evaluator, scoring("phase.queue"))
    usual = set(in_python)
    assert played(evaluator, gives_up) == expected
    assert set(in_python) - usual <= set(range(50, SECONDS, 100))
    assert len(set(in_python) - usual) == thread_sandbox().retries > 2


def test_a_long_run_of_steps_lets_python_in(in_python, monkeypatch):
    evaluator, policy = Evaluator([GRID], Rules(), None), controller(REMEMBERS)
    expected, usual = played(evaluator, policy), len(in_python)
    monkeypatch.setattr("tpet.policy.sandbox.parent.STEPS_BETWEEN_PAUSES", 20_000)
    assert played(evaluator, policy) == expected
    assert len(in_python) > 2 * usual + 5


@pytest.mark.parametrize(
    ("late", "reason"),
    [
        ("1 / (phase.queue - phase.queue)", "line 3: ZeroDivisionError"),
        ("math.inf - math.inf", "not NaN"),
        ("sum(step % 3 for step in range(10 ** 12))", "took over 100,000,000 steps"),
    ],
)
def test_a_policy_that_fails_late_fails_alone(late, reason):
    evaluator, sound = Evaluator([GRID], Rules(), None), scoring("phase.queue")
    expected = play(evaluator, sound, Traffic())
    with pytest.raises(PolicyError, match=reason):
        play(evaluator, scoring(f"phase.queue if junction.time < 200 else {late}"), Traffic())
    assert play(evaluator, sound, Traffic()) == expected


class Signals(Observer):
    """Signals the child after the first decision, and leaves the others to compiled code."""

    def __init__(self, number, then=lambda: None):
        self.number, self.then = number, then

    def next_needed(self, now):
        return float("inf")

    def decided(self, episode, scores):
        os.kill(thread_sandbox()._child.process.pid, self.number)
        self.then()


@posix_only
@pytest.mark.parametrize(("name", "reason"), [("SIGKILL", "died"), ("SIGSTOP", allowance.STALLED)])
def test_a_dead_or_hung_child_is_noticed(name, reason, monkeypatch, in_python):
    monkeypatch.setattr(allowance, "STALLED_CHECKS", 2)
    evaluator, observers = Evaluator([GRID], Rules(), None), [Signals(getattr(signal, name))]
    with pytest.raises(PolicyError, match=reason):
        play(evaluator, scoring("phase.queue"), Traffic(), observers=observers)
    assert in_python == [0]


@posix_only
def test_ctrl_c_ends_the_wait_for_an_answer():
    evaluator, policy = Evaluator([GRID], Rules(), None), scoring("phase.queue")
    expected, main = play(evaluator, policy, Traffic()), threading.get_ident()
    press = threading.Timer(0.2, signal.pthread_kill, [main, signal.SIGINT])
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            play(evaluator, policy, Traffic(), observers=[Signals(signal.SIGSTOP, press.start)])
    finally:
        signal.signal(signal.SIGINT, usual)
    assert play(evaluator, policy, Traffic()) == expected
