"""What a user's own Controller sees and remembers."""

import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from support.controllers import Patient

import tpet
from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS
from tpet.episode.episode import Episode, Observer
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.movements import own_links
from tpet.scenario.settings import Rules
from tpet.sim import jit

SECONDS = 200


@pytest.fixture(scope="module")
def grid():
    return Evaluator([tpet.load_scenario("grid", duration=SECONDS)], Rules(), None)


class Calls(tpet.Controller):
    """Hands each observation to a function, and serves the longest queue."""

    name = "calls"

    def __init__(self, call):
        self.call = call

    def decide(self, observation, memory):
        self.call(observation)
        return observation.phases.queue


class Forks(Observer):
    """At one second, plays on in a fork with the same scores, and in another with their reverse."""

    def deciding(self, episode, scores):
        if episode.simulator.time == SECONDS // 2:
            with (
                episode.rollout(scores, SECONDS) as same,
                episode.rollout(-scores, SECONDS) as other,
            ):
                self.same, self.other = same.simulator.lost_time(), other.simulator.lost_time()

    def ended(self, episode):
        self.lost_time = episode.simulator.lost_time()


def test_each_episode_starts_with_a_new_memory(grid):
    controller = Patient()
    first, second = (play(grid, controller, Traffic()) for _ in range(2))
    assert first == second
    every_decision = list(range(0, SECONDS, grid.rules.decision_interval))
    assert [memory["times"] for memory in controller.memories] == [every_decision] * 2


def test_a_fork_goes_on_from_a_copy_of_the_memory(grid):
    controller, forks = Patient(), Forks()
    forked = play(grid, controller, Traffic(), observers=[forks])
    assert forked == play(grid, controller, Traffic())
    disturbed, undisturbed = controller.memories
    assert disturbed["times"] == undisturbed["times"]
    assert forks.same == forks.lost_time
    assert forks.other != forks.lost_time


def test_a_controller_with_memory_gives_the_same_figures_in_a_worker(grid):
    (row,) = tpet.compare(grid.scenarios, Patient(), samples=1, workers=1)
    assert row.policy == "patient"
    assert row.untouched == play(grid, Patient(), Traffic(), audited=True)


def arrays_of(observation):
    facts = [getattr(observation.phases, name) for name in PHASE_FACTS]
    facts += [getattr(observation.junctions, name) for name in JUNCTION_FACTS]
    return [
        *facts,
        *observation.lanes,
        observation.legal,
        observation.deciding,
        observation.current,
    ]


def test_an_observation_cannot_be_changed(grid):
    with closing(grid.simulator(Traffic())) as simulator:
        observation = Episode(simulator, SECONDS).observe()
        for array in arrays_of(observation):
            with pytest.raises(ValueError, match="read-only"):
                array[0] = 1
        for name in "time", "layout", "phases", "junctions", "lanes", "legal", "current":
            with pytest.raises(AttributeError):
                setattr(observation, name, None)


def test_its_arrays_can_be_kept_but_not_itself(grid):
    observations, arrays, copies = [], [], []

    def keep(observation):
        observations.append(observation)
        arrays.extend(arrays_of(observation))
        copies.extend(map(np.copy, arrays_of(observation)))

    play(grid, Calls(keep), Traffic())
    assert all(map(np.array_equal, arrays, copies))
    with pytest.raises(tpet.TpetError, match="decision is over"):
        _ = observations[0].legal


def test_the_facts_are_current_also_where_no_decision_is_due(grid):
    waiting = []

    def check(observation):
        phases, current = observation.phases, observation.current
        for number, signal in enumerate(observation.layout.signals):
            own = observation.phases_of(number)
            assert np.flatnonzero(phases.is_current[own]).tolist() == [current[number]]
            for green, vehicles in zip(signal.greens, phases.vehicles[own]):
                lanes = list({lane for link in own_links(signal, green) for lane in link.lanes})
                assert vehicles == observation.lanes.vehicles[lanes].sum()
        waiting.append(not observation.deciding.all())

    play(grid, Calls(check), Traffic())
    assert sum(waiting) > 5


def test_a_shorter_range_leaves_the_observation_as_it_was(grid):
    counts = []

    def count(observation):
        seen = observation.within(0), observation.within(20), observation
        counts.append(
            [(each.phases.approaching.sum(), each.lanes.approaching.sum()) for each in seen]
        )

    assert play(grid, Calls(count), Traffic()) == play(grid, Calls(lambda _: None), Traffic())
    for at_the_line, near, usual in np.sum(counts, axis=0).T:
        assert 0 <= at_the_line < near < usual


def test_wall_seconds_leaves_out_compiling(grid, monkeypatch):
    day, days_passed = 86_400, []
    clock = SimpleNamespace(perf_counter=lambda: time.perf_counter() + day * len(days_passed))

    def compile_for_a_day(function, types):
        days_passed.append(function)
        return function

    play(grid, Patient(), Traffic())  # so that the engine itself is compiled in earnest
    monkeypatch.setattr(jit, "time", clock)
    monkeypatch.setattr(jit, "_entry_point", compile_for_a_day)
    monkeypatch.setattr(jit, "_compiling", SimpleNamespace())
    slow = jit.compiled(lambda: None)
    assert 0 < play(grid, Calls(lambda _: slow()), Traffic()).wall_seconds < day
    assert len(days_passed) == 1
