"""An exported controller agrees at every step with the compiled one that was scored."""

import json
import re

import pytest
from support.closed_loop import builtin_readings
from support.data import public_scenario
from support.exported import POLICY, controller_for, module_from
from support.programs import random_program
from support.watching import AtDecisions, EachSecond, opened

import tpet
from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS
from tpet.episode.controllers import PolicyController
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.errors import PolicyError
from tpet.policy.check import check_policy
from tpet.policy.library import LOOK_AHEAD, best_sources
from tpet.scenario.settings import Rules


def as_numbers(facts, declared):
    return [f.labels.index(facts[n]) if f.labels else facts[n] for n, f in declared.items()]


def check_decision(explained, control, scores, number):
    signal = control.guard.signals[number]
    own, phases = slice(signal["first_phase"], signal["end_phase"]), explained["phases"]
    facts = [as_numbers(phase["facts"], PHASE_FACTS) for phase in phases]
    junction = as_numbers(explained["junction"], JUNCTION_FACTS)
    assert facts == control.phase_facts[own].tolist()
    assert junction == control.junction_facts[number].tolist()
    assert [phase["score"] for phase in phases] == scores[own].tolist()
    assert [phase["legal"] for phase in phases] == control.guard.phases["legal"][own].tolist()
    assert explained["chosen"] == signal["current"] - signal["first_phase"]


def check_side_by_side(evaluator, source, controller, duration, varied=True):
    names, shown, decisions = [signal.id for signal in controller.layout.signals], [], []

    def step(simulator):
        shown.append(controller.step(builtin_readings(simulator, controller.lanes)))
        assert not controller.faults

    def each_second(simulator):
        assert shown[-1] == dict(zip(names, simulator.control.lights()))
        step(simulator)

    def at_decision(simulator, scores):
        explained = controller.explain()
        for number in simulator.control.guard.signals["deciding"].nonzero()[0]:
            assert explained[names[number]]["time"] == simulator.time
            check_decision(explained[names[number]], simulator.control, scores, number)
            decisions.append(explained[names[number]]["chosen"])

    with opened(
        evaluator, Traffic(), observers=[EachSecond(each_second), AtDecisions(at_decision)]
    ) as episode:
        episode.end = duration
        step(episode.simulator)
        episode.run(PolicyController("", check_policy(source)), 0)
    assert len(shown) == duration + 1
    assert len(set(decisions)) > varied


def test_the_winner_decides_as_it_did_in_the_archive(run, tmp_path):
    text = tpet.export(run, tmp_path / "controller.py").read_text(encoding="utf-8")
    check_side_by_side(run.evaluator(0), run.winner.source, module_from(text).Controller(), 600)


@pytest.mark.parametrize(
    "rules",
    [
        Rules(protocol="paper"),
        Rules(keep_order=True, max_green=20, interval=3),
        Rules(max_red=90, detector_range=60, thresholds={"headway": 1.8}),
        Rules(only=("intersection_1_1",)),
    ],
    ids=Rules.describe,
)
def test_every_rule_is_kept_alike(rules):
    evaluator = Evaluator([tpet.load_scenario("grid")], rules, None)
    check_side_by_side(evaluator, POLICY, controller_for(evaluator.control(0).layout), 400)


@pytest.mark.parametrize("name", ["jinan-1", "atlanta", "cologne-converted", "mixed-fleet"])
def test_public_networks_are_read_alike(name):
    evaluator = Evaluator([public_scenario(name)], Rules(), None)
    check_side_by_side(evaluator, POLICY, controller_for(evaluator.control(0).layout), 400)


@pytest.mark.parametrize("protocol", ["responsive", "paper"])
def test_look_ahead_decides_alike(protocol):
    evaluator = Evaluator([tpet.load_scenario("grid")], Rules(protocol=protocol), None)
    source = best_sources()[LOOK_AHEAD]
    check_side_by_side(evaluator, source, controller_for(evaluator.control(0).layout, source), 400)


def test_explain_gives_plain_words_and_numbers():
    layout = tpet.load_scenario("single").layout(Rules())
    controller = controller_for(layout, "def score(phase, junction):\n    return 2 * phase.queue\n")
    assert controller.explain() == {}
    (signal,) = layout.signals
    first, second = (green.lights for green in signal.greens[:2])
    link = next(k for k, a, b in zip(signal.links, first, second) if a + b == "rG")
    queue = {layout.lanes[link.lanes[0]].id: [(n, 7.5 * n, 0) for n in range(3)]}
    controller.step(dict.fromkeys(controller.lanes, ()) | queue)
    explained = json.loads(json.dumps(controller.explain(), allow_nan=False))[signal.id]
    chosen = explained["phases"][1]
    assert (explained["time"], explained["chosen"], explained["fault"]) == (0, 1, None)
    assert (chosen["lights"], chosen["score"], chosen["legal"]) == (second, 6, True)
    assert (chosen["facts"]["queue"], chosen["facts"]["queue_urgency"]) == (3, "normal")
    assert chosen["facts"]["is_current"] is False
    assert explained["junction"]["queue"] == 3


READS_EVERYTHING = """
def remember(junction):
    return 0.5 * junction.memory[0] + junction.queue, junction.time

def load(lane):
    near = sum(v.share / (1 + v.arrival + v.can_stop) for v in lane.vehicles + lane.expected)
    return near + lane.blocked + lane.room / 99 + len(lane.phases) * (lane.turn == "left") / 9

def score(phase, junction):
    own = sum(s.share * s.lane.load - len(s.yields_to) for s in phase.services)
    around = sum(n.phases[n.current].time_red + n.lanes[0].queue for n in junction.neighbours)
    lost, _ = junction.phases[junction.current].changes[phase.index].duration, 0
    return own - lost / (9 + around + junction.memory[0])
"""


def test_lanes_neighbours_and_memory_are_read_alike():
    evaluator = Evaluator([tpet.load_scenario("grid")], Rules(), None)
    controller = controller_for(evaluator.control(0).layout, READS_EVERYTHING)
    check_side_by_side(evaluator, READS_EVERYTHING, controller, 200)
    explained = json.loads(json.dumps(controller.explain()))["intersection_1_1"]
    assert explained["memory"][1] == explained["time"]
    assert explained["lanes"][0]["id"] in controller.lanes and "vehicles" in explained["lanes"][0]
    assert set(explained["phases"][0]["workings"]) == {"own", "around", "lost"}


@pytest.mark.parametrize("seed", range(100, 108))
def test_a_generated_program_scores_or_fails_alike(seed):
    evaluator, source = Evaluator([tpet.load_scenario("grid")], Rules(), None), random_program(seed)
    controller = controller_for(evaluator.control(0).layout, source)
    try:
        check_side_by_side(evaluator, source, controller, 100, varied=False)
    except (AssertionError, PolicyError):
        (fault, *_) = controller.faults.values()
        with pytest.raises(PolicyError, match=re.search(r"failed: (\w+)", fault)[1]):
            play(
                evaluator,
                PolicyController("", check_policy(source)),
                Traffic(),
                until=controller.time,
            )
        if controller.time > 1:
            play(
                evaluator,
                PolicyController("", check_policy(source)),
                Traffic(),
                until=controller.time - 1,
            )


def test_a_vehicles_class_may_be_given():
    layout = tpet.load_scenario("single").layout(Rules())
    buses = "sum(v.kind == 'bus' for s in phase.services for v in s.lane.vehicles)"
    source = f"def score(phase, junction):\n    return {buses}"
    controller = controller_for(layout, source)
    lane = layout.lanes[layout.signals[0].links[0].lanes[0]].id
    vehicles = [
        ("a", 9.0, 5.0, "coach"),
        ("b", 30.0, 5.0),
        ("c", 60.0, 5.0, "bus"),
        ("d", 90.0, 5.0, "truck"),
    ]
    controller.step({name: [] for name in controller.lanes} | {lane: vehicles})
    assert (
        max(phase["score"] for phase in controller.explain()[layout.signals[0].id]["phases"]) == 2
    )
