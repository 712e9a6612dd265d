import os
import signal
import sys
import threading
import time

import pytest

from tpet.errors import PolicyError
from tpet.policy.check import check_policy
from tpet.policy.sandbox import allowance, child, usage
from tpet.policy.sandbox import process as sandboxes
from tpet.policy.sandbox.allowance import Allowance
from tpet.policy.sandbox.usage import Usage

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals")
QUEUE = "def score(phase, junction):\n    return phase.queue"


def returning(expression):
    return check_policy(f"import math\ndef score(phase, junction):\n    return {expression}").source


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("def score(phase, junction):\n    while True: pass", "ran out of time"),
        ("def score(phase, junction):\n    x = []\n    while True: x.append(x)", "time|memory"),
        (returning("9 ** 9 ** 9"), "ran out of time"),
        ("HUGE = 9 ** 9 ** 9\n" + QUEUE, "ran out of time"),
        (returning("len([0] * 10 ** 12)"), "too much memory"),
        (returning("score(phase, junction)"), "line 3: RecursionError"),
        (returning("1 / (phase.queue - 2)"), "line 3: ZeroDivisionError"),
        (returning("math.sqrt(-1)"), "line 3: ValueError"),
        (returning("10 ** 400"), "OverflowError"),
        (returning("math.inf - math.inf"), "not NaN"),
        (returning("None"), "not NoneType"),
        (returning("'3'"), "not str"),
        (returning("[1]"), "not list"),
        (returning("(-1) ** 0.5"), "not complex"),
        (returning("{}['é' * 10 ** 6]"), "KeyError"),
        ("def score(phase, junction):\n    break", "line 2: SyntaxError"),
    ],
)
def test_a_policy_fails_alone(sandbox, short_allowance, source, reason):
    with pytest.raises(PolicyError, match=reason) as failure:
        sandbox.run(source)
    assert len(str(failure.value)) <= 1000
    assert sandbox.still_works()


def test_infinities_and_truth_values_are_numbers(sandbox):
    assert sandbox.run(returning("phase.queue > 1 or -math.inf")) == [float("-inf"), 1]


def test_a_policy_that_is_slow_at_every_decision_runs_out(sandbox, short_allowance):
    sandbox.take(returning("sum(range(10 ** 6))"), compiling=False)
    with pytest.raises(PolicyError, match="ran out of time"):
        for _ in range(10_000):
            sandbox.scores()


@posix_only
def test_time_without_the_processor_is_not_charged(sandbox, short_allowance):
    """A stopped child stands for one on a machine that is overloaded or asleep."""
    sandbox.take(QUEUE)
    os.kill(sandbox.pid, signal.SIGSTOP)
    threading.Timer(1.0, os.kill, [sandbox.pid, signal.SIGCONT]).start()
    assert sandbox.scores() == [1, 2]


def test_one_policy_does_not_spend_anothers_time(sandbox, short_allowance):
    sandbox.take(QUEUE)
    pid = sandbox.pid
    while usage.usage_of(pid).seconds < 3 * allowance.SECONDS_IN_HAND:
        sandbox.take(returning("sum(range(10 ** 5))"), compiling=False)
        sandbox.scores()
    assert sandbox.pid == pid


@posix_only
def test_a_child_that_never_answers_is_ended(sandbox, monkeypatch):
    sandbox.take(QUEUE)
    monkeypatch.setattr(allowance, "STALLED_CHECKS", 2)
    time.sleep(0.5)  # with no question open, which is no stall
    os.kill(sandbox.pid, signal.SIGSTOP)
    with pytest.raises(PolicyError, match=allowance.STALLED):
        sandbox.scores()


@posix_only
def test_a_dead_child_is_replaced(sandbox):
    sandbox.take(QUEUE)
    os.kill(sandbox.pid, signal.SIGKILL)
    with pytest.raises(PolicyError, match="process died"):
        sandbox.scores()
    assert sandbox.still_works()


def test_a_long_episode_earns_time_but_cannot_hoard_it():
    left, used = Allowance(), 0.0
    for _ in range(1000):
        left.earned, used = left.earned + 2, used + 0.1
        assert left.overdrawn(Usage(used, 0)) == ""
    left.earned += allowance.SECONDS_PER_SCORE
    assert left.overdrawn(Usage(used + allowance.SECONDS_IN_HAND + 0.1, 0)) == allowance.OUT_OF_TIME


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere every test uses this meter")
def test_the_meter_of_other_systems_holds_a_child_too(sandbox, short_allowance, monkeypatch):
    pytest.importorskip("psutil")
    monkeypatch.setattr(sandboxes, "usage_of", usage._from_psutil)
    with pytest.raises(PolicyError, match="ran out of time"):
        sandbox.run(returning("9 ** 9 ** 9"))
    monkeypatch.setattr(allowance, "SECONDS_IN_HAND", 60)
    monkeypatch.setattr(allowance, "MEMORY_BYTES", 150 << 20)
    with pytest.raises(PolicyError, match="too much memory"):
        sandbox.run("def score(phase, junction):\n    x = [0] * 2 * 10 ** 7\n    while True: pass")


def test_a_policy_sees_nothing_of_the_one_before(sandbox):
    sandbox.run("LEFT = 1\nabs = 5\n" + QUEUE)
    assert sandbox.run(returning("abs(-phase.queue)")) == [1, 2]
    with pytest.raises(PolicyError, match="NameError"):
        sandbox.run("def score(phase, junction):\n    return LEFT")


@pytest.mark.parametrize(
    "change", ["phase.queue = 9", "junction.phases[0] = phase", "junction.phases.append(phase)"]
)
def test_facts_are_read_only(sandbox, change):
    with pytest.raises(PolicyError, match=r"AttributeError|TypeError"):
        sandbox.run(f"def score(phase, junction):\n    {change}\n    return 0")


def test_every_child_orders_a_set_alike(sandbox):
    table = dict(zip("abcdefghijkl", range(12)))
    source = returning(f"sum({table}[k] * 13 ** n for n, k in enumerate({table}.keys() - ()))")
    first = sandbox.run(source)
    sandbox.close()
    assert sandbox.run(source) == first


def test_a_trial_refuses_a_policy_that_lives_on_what_it_has_in_hand(sandbox):
    sandbox.take(returning("len([step * step for step in range(20_000)])"), compiling=False)
    assert sandbox.scores() == [20_000, 20_000]
    with pytest.raises(PolicyError, match="long episode"):
        sandbox.scores(on_trial=True)
    sandbox.take(f"SLOW_START = sum(range(10 ** 7))\n{QUEUE}", compiling=False)
    assert sandbox.scores(on_trial=True) == [1, 2]


def test_compiled_code_is_limited_by_counting_and_not_by_the_clock(sandbox, monkeypatch):
    monkeypatch.setattr(sandboxes, "usage_of", lambda _: Usage(0.0, 0))
    counting = returning("sum(step % 7 for step in range(int(phase.queue)))")
    sandbox.take(counting)
    assert sandbox.scores([7_000], on_trial=True) == [21_000]
    steps = sandbox.line.steps
    sandbox.take(counting)
    assert sandbox.scores([7_000]) == [21_000] and sandbox.line.steps == steps > 0
    assert sandbox.scores([700_000]) == [2_100_000]
    for queues in [1_400_000], [3_500_000, *[0] * 999]:
        with pytest.raises(PolicyError, match="steps to score a phase on average"):
            sandbox.scores(queues, on_trial=True)
    with pytest.raises(PolicyError, match="took over 100,000,000 steps"):
        sandbox.scores([7e9])


def test_what_compiled_code_keeps_giving_up_on_runs_out(sandbox, short_allowance):
    sandbox.take(returning("(math.sqrt(math.inf) > 0) + sum(range(10 ** 6))"))
    with pytest.raises(PolicyError, match="ran out of time"):
        for _ in range(10_000):
            sandbox.scores()
    assert sandbox.is_compiled


def test_a_process_that_has_compiled_much_is_replaced(sandbox):
    sandbox.take(QUEUE)
    pid, power = sandbox.pid, 0
    while sandbox.pid == pid:
        power += 1
        assert sandbox.run(returning(f"phase.queue * {power}")) == [power, 2 * power]
    assert power == child.COMPILATIONS + 1


def test_a_policy_five_times_slower_than_a_trial_allows_never_runs_out():
    left, used = Allowance(), 0.0
    for _ in range(10_000):
        left.earned += 100 * allowance.SECONDS_PER_SCORE
        used += 100 * 5 * allowance.TRIAL_SECONDS_PER_SCORE
        assert left.overdrawn(Usage(used, 0)) == ""
