"""An exported controller drives the built-in engine through detectors that fail."""

from functools import cache
from itertools import groupby

import pytest
from support import closed_loop
from support.closed_loop import Spoilt, freeze, ids_by_lane, noise, phantom, silence
from support.exported import controller_for, module_from

import tpet
from tpet.episode.evaluator import Evaluator
from tpet.episode.quiet_limits import quiet_limits
from tpet.policy.export import export_source
from tpet.policy.library import named_policies, read_policy
from tpet.scenario.settings import Rules

SECONDS = 1500
WEST = "road_0_1_0_0", "road_0_1_0_1", "road_0_1_0_2"
NORTH = "road_1_2_3_0", "road_1_2_3_1", "road_1_2_3_2"
LEFT, STRAIGHT, EXIT = WEST[0], WEST[1], "road_1_1_0_1"
BESIDE = "road_1_1_0_2"
HOLD = "def score(phase, junction):\n    return phase.is_current\n"


@cache
def exported():
    scenario = tpet.load_scenario("single", duration=SECONDS)
    limits = quiet_limits(Evaluator([scenario], Rules(), None))
    policy = read_policy(named_policies()["weighted-facts"])
    return scenario, module_from(export_source(policy, scenario.layout(Rules()), [], limits))


def drive(*faults, **when):
    scenario, module = exported()
    controller = module.Controller()
    step = Spoilt(controller, *faults, **when)
    return closed_loop.builtin_delay(scenario, controller, step), step


@cache
def delay_of(policy):
    return tpet.evaluate(exported()[0], policy).delay


@pytest.mark.parametrize("faults", [[], [ids_by_lane]], ids=["same ids", "new ids on each lane"])
def test_sound_detectors_give_the_figures_of_evaluate(faults):
    delay, step = drive(*faults)
    assert delay == pytest.approx(delay_of("weighted-facts"))
    assert not any(step.named)


@pytest.mark.parametrize(
    ("lane", "distance", "kind"),
    [
        (STRAIGHT, 1.0, {}),
        (STRAIGHT, 1.0, {"new_ids": True, "alone": True}),
        (LEFT, 150.0, {"new_ids": True}),
        (LEFT, 40.0, {"alone": True}),
        (STRAIGHT, 20.0, {"speed": 8.0}),
        (STRAIGHT, 20.0, {"speed": 0.5, "new_ids": True}),
        (LEFT, 20.0, {"speed": 8.0, "new_ids": True, "alone": True}),
        (EXIT, 100.0, {}),
    ],
    ids=str,
)
def test_a_phantom_is_named_and_costs_little(lane, distance, kind):
    delay, step = drive(phantom(lane, distance, **kind))
    assert set(step.named[600:]) == {f"stuck detector on {lane}"}
    assert delay < 1.5 * delay_of("weighted-facts")


def test_a_phantom_is_found_through_noise():
    _, step = drive(phantom(STRAIGHT, 30.0), noise(speed=0.05, distance=0.3))
    assert set(step.named[600:]) == {f"stuck detector on {STRAIGHT}"}


@pytest.mark.parametrize("start", [0, 400])
@pytest.mark.parametrize("lanes", [WEST, NORTH, (STRAIGHT,), WEST + NORTH], ids=str)
def test_silence_is_named_and_beats_the_plan(lanes, start):
    delay, step = drive(silence(*lanes), start=start)
    straight = [lane for lane in lanes if lane.endswith("_1")]
    assert all(f"silent detector on {lane}" in step.named[-1] for lane in straight)
    assert delay < delay_of("file-plan")


def test_a_phase_that_no_working_detector_calls_is_tried():
    lanes = (*NORTH, "road_1_0_1_0", "road_1_0_1_1", "road_1_0_1_2")
    delay, step = drive(silence(*lanes), ids_by_lane)
    assert all(f"silent detector on {lane}" in step.named[-1] for lane in lanes[1::3])
    assert delay < 1.5 * delay_of("file-plan")


@pytest.mark.parametrize("fault", [freeze, silence])
def test_with_no_approach_that_works_it_runs_the_plan(fault):
    _, step = drive(fault(*exported()[1].Controller().lanes), start=300)
    assert all(named.startswith("no approach reports any traffic") for named in step.named[600:])


@pytest.mark.parametrize(
    "fault",
    [phantom(STRAIGHT, 1.0), freeze(*WEST), silence(*WEST)],
    ids=["phantom", "frozen", "silent"],
)
def test_a_detector_that_works_again_is_trusted_again(fault):
    _, step = drive(fault, start=200, end=1000)
    assert STRAIGHT in step.named[999]
    assert not any(step.named[1200:])


@pytest.mark.parametrize(("speed", "distance"), [(0.03, 0.0), (0.15, 0.3)])
def test_small_errors_are_no_fault(speed, distance):
    delay, step = drive(noise(speed=speed, distance=distance))
    assert not any(step.named)
    assert delay < 1.1 * delay_of("weighted-facts")


@pytest.mark.parametrize("speeds", [(0.12, -0.05, 0.03), (0.0, 0.2, 0.05), (-0.3, 0.4, 0.0)])
def test_a_standing_vehicle_stays_stopped_through_noise(speeds):
    scenario, _ = exported()
    controller = controller_for(scenario.layout(Rules()), HOLD)
    for speed in [0.0, *speeds * 10]:
        controller.step(dict.fromkeys(controller.lanes, ()) | {LEFT: [("a", -0.4, speed)]})
    (explained,) = controller.explain().values()
    assert explained["junction"]["longest_wait"] == 31
    assert max(phase["facts"]["servable"] for phase in explained["phases"]) == 1


def test_a_queue_at_a_blocked_exit_is_believed():
    controller = exported()[1].Controller()
    for second in range(280):
        lanes = dict.fromkeys(controller.lanes, ()) | {STRAIGHT: [("a", 1.0, 0.0)]}
        controller.step(lanes | {EXIT: [("b", controller.lanes[EXIT] - 5, 0.0)]})
        assert not controller.faults, second


def test_a_phantom_pedestrian_is_named_and_real_ones_are_not():
    layout = exported()[0].layout(Rules())
    (signal,) = layout.signals
    place = next(n for n, lane in enumerate(layout.lanes) if lane.id == STRAIGHT)
    links = [k._replace(turn="crossing", exits=()) if place in k.lanes else k for k in signal.links]
    layout = layout._replace(signals=(signal._replace(links=tuple(links)),))
    walking, standing = controller_for(layout), controller_for(layout)
    empty = dict.fromkeys(walking.lanes, ())
    for second in range(400):
        people = [(second // 60, 0.0, 1.2)] if second % 60 < 40 else []
        walking.step(empty | {STRAIGHT: people})
        standing.step(empty | {STRAIGHT: [*people, ("phantom", 0.0, 0.0)]})
        assert not walking.faults
    assert standing.faults == {signal.id: f"stuck detector on {STRAIGHT}"}


def test_a_lane_that_the_scenario_never_uses_is_left_alone_for_hours():
    limits = quiet_limits(Evaluator([tpet.load_scenario("single", duration=20)], Rules(), None))
    assert set(limits.values()) == {180, 7200}


def test_a_change_of_lane_on_an_exit_is_not_an_unseen_vehicle():
    controller = controller_for(exported()[0].layout(Rules()), HOLD)
    lengths = controller.lanes
    # Each car turns right from the south, and changes lane as soon as it is on the exit.
    path = [("road_1_0_1_2", 5.0), (EXIT, lengths[EXIT] - 1), (BESIDE, lengths[BESIDE] - 11)]
    for second in range(170):
        lane, distance = path[second % 3]
        controller.step(dict.fromkeys(lengths, ()) | {lane: [(second // 3, distance, 10.0)]})
        assert not controller.faults


def test_a_silent_approach_keeps_its_green_while_its_traffic_reaches_the_exit():
    layout = exported()[0].layout(Rules())
    in_turn = "def score(phase, junction):\n    return phase.time_red\n"
    controller, (signal,), is_green = controller_for(layout, in_turn), layout.signals, [True]
    for second in range(300):
        lanes = dict.fromkeys(controller.lanes, ()) | {NORTH[0]: [(0, 3 * (-second % 50), 3.0)]}
        if is_green[-1] and second % 2:
            lanes[EXIT] = [(f"car {second}", controller.lanes[EXIT] - 3, 10.0)]
        is_green.append(controller.step(lanes)[signal.id] == signal.greens[0].lights)
    greens = [len(list(seconds)) for green, seconds in groupby(is_green[1:]) if green]
    assert f"silent detector on {STRAIGHT}" in controller.faults[signal.id]
    assert (min(greens[:-1]), max(greens)) == (5, 45)
