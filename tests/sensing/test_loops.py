import random
from contextlib import closing

import numpy as np
import pytest
from support.driving import drive, readings
from support.loop_reports import check_export, logged, on_loops, policy
from support.networks import flow, load, random_star, tee

import tpet
from tpet.control.tracks import new_estimate
from tpet.episode.episode import Observer
from tpet.episode.evaluator import Evaluator, Traffic, play, play_audited
from tpet.scenario.settings import Faults, Rules

SOME_FAULTS = {"misses": 0.1, "position_error": 1.0, "latency": 2, "stuck": 0.1, "dead": 0.1}


@pytest.fixture(scope="module")
def grid():
    return tpet.load_scenario("grid", duration=400)


def test_an_approach_gets_a_stop_line_loop_and_an_advance_loop():
    layout = load(*tee()).layout(Rules(sensing="loops"))
    found = [(loop.id, loop.near, loop.far) for loop in layout.loops]
    assert found[:2] == [("in0_0/stop", 0.0, 6.0), ("in0_0/advance", 86.0, 88.0)]
    assert len(found) == 6
    assert not load(*tee()).layout(Rules()).loops


def test_each_loop_counts_each_vehicle_once():
    roadnet, _ = tee()
    flows = [flow(["in0", "out1"], 4, end=79), flow(["in1", "out2"], 10, end=69)]
    log = logged(on_loops(load(roadnet, flows, duration=300)), policy("weighted-facts"))
    counts = {name: sum(second[name][1] for second in log.reports) for name in log.reports[0]}
    assert list(counts.values()) == [20, 20, 7, 7, 0, 0]
    assert log.metrics.finished == 27


def test_a_vehicle_between_loops_changes_nothing_that_the_controller_sees():
    roadnet, flows = tee()
    usual = [each for each in flows if each["route"][0] != "in1"]
    stander = flow(["in1", "out0"], end=0)
    stander["vehicle"]["maxSpeed"] = 0.05  # it waits at the red, short of the advance loop

    def seen(flows, sensing):
        evaluator = Evaluator([load(roadnet, flows, duration=150)], Rules(sensing=sensing), None)
        states = []
        with closing(evaluator.simulator(Traffic())) as simulator:
            for _ in drive(simulator, 150):
                control = simulator.control
                arrays = [
                    each for each in (*control.guard, *control.senses) if hasattr(each, "dtype")
                ]
                states.append((readings(simulator), [each.tolist() for each in arrays]))
        return states

    assert seen([*usual, stander], "loops") == seen(usual, "loops")
    assert seen([*usual, stander], "vehicles") != seen(usual, "vehicles")


def test_the_longest_red_is_the_true_one():
    roadnet, _ = tee()
    crawler = flow(["in1", "out0"], end=0)
    crawler["vehicle"]["maxSpeed"] = 0.05
    evaluator = on_loops(load(roadnet, [crawler], duration=400))
    plain = play(evaluator, policy("weighted-facts"), Traffic())
    assert (
        plain.max_red == play_audited(evaluator, policy("weighted-facts"), Traffic()).max_red > 60
    )


def test_the_estimated_queues_are_near_the_true_ones(grid):
    estimated, true = [], []

    class Queues(Observer):
        def deciding(self, episode, scores):
            truth, lanes = (
                episode.simulator.truth,
                episode.simulator.sensors.estimate.tracks["lane"],
            )
            true.append(truth.halted()[lanes])
            estimated.append(episode.control.senses.lanes["queue"][lanes])

    play(on_loops(grid), policy("weighted-facts"), Traffic(), observers=[Queues()])
    assert np.abs(np.subtract(estimated, true)).sum() < 0.25 * np.sum(true)


@pytest.mark.parametrize("faults", [{}, SOME_FAULTS])
@pytest.mark.parametrize("name", ["look-ahead", "weighted-facts"])
def test_the_export_chooses_as_the_scored_controller_does(name, faults):
    check_export(on_loops(tpet.load_scenario("grid", duration=200), **faults), policy(name))


@pytest.mark.parametrize("seed", range(6))
def test_no_failed_loop_makes_anyone_wait_beyond_the_longest_red(seed):
    chance = random.Random(seed)
    failed = [{"dead": 1.0}, {"stuck": 1.0}, {"dead": 0.4, "stuck": 0.3, "misses": 0.3}][seed % 3]
    evaluator = on_loops(load(*random_star(chance)[0], duration=1200), **failed)
    metrics = play_audited(evaluator, policy("weighted-facts"), Traffic(0, seed))
    assert metrics.audit.total == 0
    assert metrics.max_red <= evaluator.control(0).layout.max_red


@pytest.mark.parametrize("failed", ["dead", "stuck"])
@pytest.mark.parametrize("protocol", ["responsive", "paper"])
def test_traffic_still_flows_when_every_loop_fails(failed, protocol):
    result = tpet.evaluate(
        "single", "weighted-facts", sensing="loops", protocol=protocol, **{failed: 1}
    )
    assert result.finished > 0.85 * result.vehicles


def test_a_track_never_outgrows_its_room_and_stays_in_order(grid):
    evaluator, chance = on_loops(grid, **SOME_FAULTS), np.random.default_rng(1)
    rooms = [(t.first_car, t.last_car) for t in new_estimate(evaluator.control(0).layout).tracks]
    with closing(evaluator.simulator(Traffic())) as simulator:
        sensors = simulator.sensors
        for _ in drive(simulator, 300):
            for report in sensors._on_the_way:  # chatter, which no traffic could cause
                report["count"] = chance.integers(0, 21, len(report)) * (chance.random() < 0.3)
                report["present"] = chance.random(len(report)) < 0.5
            for (first, last), end in zip(rooms, sensors.estimate.tracks["end_car"]):
                distances = sensors.estimate.cars["distance"][first:end].tolist()
                assert first <= end <= last
                assert distances == sorted(distances)


@pytest.mark.parametrize(
    ("sensing", "faults"),
    [("loops", SOME_FAULTS), ("vehicles", {"misses": 0.1, "position_error": 2.0, "latency": 2})],
)
def test_a_fork_goes_on_as_the_episode_does(grid, sensing, faults):
    evaluator = Evaluator([grid], Rules(sensing=sensing, faults=Faults(**faults)), None)
    foreseen, lost = {}, {}

    class Forking(Observer):
        def deciding(self, episode, scores):
            now = episode.simulator.time
            lost[now] = episode.simulator.lost_time()
            if now in (100, 200):
                with episode.rollout(-scores, 60):
                    pass
                with episode.rollout(scores, 60) as fork:
                    foreseen[now + 60] = fork.simulator.lost_time()

    forked = play(evaluator, policy("look-ahead"), Traffic(), observers=[Forking()])
    assert foreseen == {time: lost[time] for time in (160, 260)}
    assert forked.delay == play(evaluator, policy("look-ahead"), Traffic()).delay
