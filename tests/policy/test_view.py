"""What a policy reads of lanes, vehicles, changes and neighbours, against the simulation itself."""

import math
from contextlib import closing

import pytest
from support.watching import AtDecisions

import tpet
from tpet.control.entities import ROWS
from tpet.control.view import Filled, View
from tpet.episode.baselines import controller_named
from tpet.episode.controllers import PolicyController
from tpet.episode.episode import Episode
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.observation import Observation
from tpet.policy.check import check_policy
from tpet.scenario.settings import Rules
from tpet.search.behaviour import probe

COUNTING = """
def remember(junction):
    return junction.memory[0] + 1, junction.time

def score(phase, junction):
    return (phase.index == junction.memory[0] // 3 % 4) + junction.memory[0] / 1000
"""


def evaluator_of(name="grid", duration=400, **rules):
    return Evaluator([tpet.load_scenario(name, duration=duration)], Rules(**rules), None)


def readings(evaluator, expression):
    """Yield each decision of `max-pressure`, with an expression's value for every phase."""
    source = f"def score(phase, junction):\n    return {expression}\n"
    asked, rule = PolicyController("", check_policy(source)), controller_named("max-pressure")
    with closing(evaluator.simulator(Traffic())) as simulator:
        episode = Episode(simulator, evaluator.scenarios[0].duration)
        seen = episode.observe()
        memories = asked.start(seen, 0), rule.start(seen, 0)
        while not episode.done:
            yield seen, asked.decide(seen, memories[0])
            episode.act(rule.decide(seen, memories[1]))
            seen = episode.observe()


def deciding_phases(seen: Observation):
    for signal in seen.deciding.nonzero()[0]:
        own = seen.phases_of(signal)
        yield from ((signal, phase) for phase in range(own.start, own.stop))


def test_the_tables_stand_in_one_order():
    plurals = [f"{name}es" if name == "index" else f"{name}s" for name in ROWS]
    assert list(Filled.__slots__) == list(View._fields[: len(ROWS)]) == plurals


@pytest.mark.parametrize(
    ("fact", "expression"),
    [
        ("queue", "s.share * s.lane.queue"),
        ("queue", "s.share * sum(v.share for v in s.lane.vehicles if v.speed < 0.1)"),
        ("vehicles", "s.share * sum(v.share for v in s.lane.vehicles if v.kind == 'car')"),
        ("total_wait", "s.share * sum(v.wait for v in s.lane.vehicles)"),
        ("arrival_rate", "s.share * s.lane.arrival_rate"),
        ("lanes", "s.share * (phase.index in s.lane.phases)"),
    ],
)
def test_the_lanes_add_up_to_the_facts(fact, expression):
    total = 0.0
    for seen, values in readings(evaluator_of(), f"sum({expression} for s in phase.services)"):
        for _, phase in deciding_phases(seen):
            assert values[phase] == pytest.approx(getattr(seen.phases, fact)[phase])
            total += values[phase]
    assert total > 0


def test_vehicles_are_nearest_first_and_cannot_beat_the_limit():
    pairs = "zip(lane.vehicles, lane.vehicles[1:])"
    wrong = "a.distance > b.distance or a.arrival < a.distance / lane.speed_limit"
    counted = f"sum(1 + 1e6 * ({wrong}) for lane in junction.lanes for a, b in {pairs})"
    assert 10 < max(values.max() for _, values in readings(evaluator_of(), counted)) < 1e6


def test_a_neighbours_facts_are_current_while_it_is_not_deciding():
    every = "sum(n.queue + 1000 * n.phases[n.current].is_current for n in junction.neighbours)"
    idle = 0
    for seen, values in readings(evaluator_of(), every):
        places = [tuple(map(int, each.id.split("_")[1:])) for each in seen.layout.signals]
        for signal, phase in deciding_phases(seen):
            near = [n for n, place in enumerate(places) if math.dist(place, places[signal]) == 1]
            assert values[phase] == pytest.approx(
                seen.junctions.queue[near].sum() + 1000 * len(near)
            )
            idle += not seen.deciding[near].all()
    assert idle > 100


def test_only_a_lane_that_follows_a_signal_expects_anything():
    expected = "sum(group.share for lane in junction.lanes for group in lane.expected)"
    assert not any(values.any() for _, values in readings(evaluator_of("single"), expected))
    spare = "g.arrival - l.length / l.speed_limit for l in junction.lanes for g in l.expected"
    too_soon = f"min([{spare}] + [9])"
    assert max(values.max() for _, values in readings(evaluator_of(), expected)) > 1
    assert min(values.min() for _, values in readings(evaluator_of(), too_soon)) > -1e-9


@pytest.mark.parametrize(
    ("rules", "hold", "change", "later"),
    [
        ({"clearance": 4, "min_green": 7}, 5, 415, 415),
        ({"clearance": 4, "min_green": 7, "keep_order": True}, 5, 415, 0),
        ({"protocol": "paper"}, 30, 530, 530),
    ],
)
def test_a_change_has_the_times_of_the_rules(rules, hold, change, later):
    taken = "junction.phases[0].changes[phase.index]"
    both = f"{taken}.allowed * (100 * {taken}.seconds + {taken}.duration)"
    _, values = next(readings(evaluator_of("single", **rules), both))
    assert values[:3].tolist() == [hold, change, later]


def test_no_change_is_offered_that_the_longest_red_rules_out():
    allowed = "junction.phases[junction.current].changes[phase.index].allowed"
    barred = 0
    for seen, values in readings(evaluator_of(max_red=50), allowed):
        for _, phase in deciding_phases(seen):
            if not seen.phases.is_current[phase]:
                assert values[phase] == seen.legal[phase]
                barred += not seen.legal[phase]
    assert barred > 20


def test_a_change_that_passes_over_a_call_is_not_allowed_in_sequence():
    allowed = "junction.phases[junction.current].changes[phase.index].allowed"
    barred = 0
    for seen, values in readings(evaluator_of("single", skip_uncalled=True), allowed):
        if seen.deciding[0]:
            queues, current = seen.phases.queue, int(seen.phases.is_current.argmax())
            assert values[(current + 1) % 4] == 1
            if queues[(current + 1) % 4]:
                assert values[(current + 2) % 4] == values[(current + 3) % 4] == 0
                barred += 1
    assert barred > 5


def test_a_fork_copies_the_memory_and_an_episode_resets_it():
    evaluator, controller = evaluator_of(), PolicyController("", check_policy(COUNTING))
    alone = play(evaluator, controller, Traffic())
    ends = []

    class Forking(AtDecisions):
        def deciding(self, episode, scores):
            if episode.simulator.time % 100 == 0:
                with episode.rollout(scores, 1000) as fork:
                    ends.append(fork.simulator.lost_time())

    assert play(evaluator, controller, Traffic(), observers=[Forking(lambda *_: None)]) == alone
    assert len(ends) == 4 and ends == pytest.approx([alone.delay * alone.vehicles] * 4)


def test_policies_that_differ_only_in_their_memory_are_not_twins():
    evaluator, rule = evaluator_of(), controller_named("max-pressure").policy
    rarely = COUNTING.replace("+ 1,", "+ 1 + (junction.time - junction.memory[1] == 1234),")
    sources = COUNTING, f"# The same program.\n{COUNTING}", rarely
    first, same, other = (probe(evaluator, check_policy(s), rule, 1).choices for s in sources)
    assert first == same != other
    assert len(set(first.split()[0])) > 1
