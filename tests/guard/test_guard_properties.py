"""The timing rules hold on the lights that the simulator showed, whatever the scores."""

import random
from dataclasses import dataclass
from functools import cache
from itertools import cycle, groupby, islice, pairwise

import numpy as np
import pytest
from support.data import CITYFLOW_SETS, scenario_folder
from support.networks import load, random_star, star, tee
from support.watching import EachSecond

from tpet.control.greens import switched_links
from tpet.control.rounds import least_max_red
from tpet.episode.baselines import controller_named
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.observation import live_control
from tpet.episode.recording import play_and_record
from tpet.scenario.loading import open_scenario
from tpet.scenario.settings import Conditions, Rules

DURATION = 400
SCORES = ("random", "extremes", "ties", "always switch", "never switch", "two only", "least due")


@dataclass(frozen=True)
class Hostile:
    name: str
    mode: str = "guarded"

    def start(self, observation, seed):
        return np.random.default_rng(seed)

    def decide(self, observation, chance):
        control, count = live_control(observation), len(observation.legal)
        signals = control.guard.signals[control.phase_signals]
        current = np.arange(count) == signals["current"]
        noise = chance.random(count)
        return {
            "random": noise,
            "extremes": chance.choice([np.inf, -np.inf, -1e308, 1e308, 0.0], count),
            "ties": np.full(count, -np.inf),
            "always switch": np.where(current, -np.inf, noise),
            "never switch": np.where(current, np.inf, noise),
            "two only": (np.arange(count) + 2 >= signals["end_phase"]) - 0.5 * current,
            "least due": -control.senses.phase_facts["time_red"] - current,
        }[self.name]


def shown_by_second(evaluator, controller):
    """Return each signal's green links in each second, from the recording."""
    recording, shown = play_and_record(evaluator, controller, Traffic()), {}
    for time, signal, lights in recording.changes:
        green = frozenset(n for n, letter in enumerate(lights) if letter == "G")
        shown.setdefault(signal, [])[time:] = [green] * (evaluator.scenarios[0].duration - time)
    return shown, recording.metrics


def halted_by_second(evaluator, controller):
    """Return the lanes that have a stopped vehicle after each second of the same episode."""
    halted = []

    def note(simulator):
        stopped = np.append(0, np.cumsum(simulator.read()["speed"] < 0.1))
        lanes = simulator.control.senses.lanes
        counts = stopped[lanes["end_reading"]] - stopped[lanes["first_reading"]]
        halted.append(set(np.flatnonzero(counts).tolist()))

    play(evaluator, controller, Traffic(), observers=[EachSecond(note)])
    return halted


def check_changes(shown, clearance, min_green):
    lost = gained = -(10**6)
    for time, (before, after) in enumerate(pairwise(shown), start=1):
        if before - after:
            assert time - gained >= min_green, f"a short green ended at {time}"
            assert time - lost >= clearance + min_green, f"two changes ran together at {time}"
            lost = time
        if after - before:
            assert time - lost >= clearance, f"a link opened inside the clearance at {time}"
            assert time - gained >= min_green, f"a short green ended at {time}"
            gained = time


def check_waits(signal, shown, halted, clearance, max_green, max_red):
    """Return the longest red, counted from the first stop until the green."""
    switched, reds, age, longest = switched_links(signal), {}, -clearance, 0
    for time, (green, following) in enumerate(pairwise(shown)):
        waiting = [n for n in switched if halted[time].intersection(signal.links[n].lanes)]
        reds = {n: reds.get(n, 0) + 1 for n in {*reds, *waiting} - green}
        longest, age = max([longest, *reds.values()]), age + 1
        assert longest <= max_red, f"a long red at {time}"
        if following != green:
            # Lights that only lost links may be the clearance, and then the next green too.
            age = -clearance if following < green else 0
        elif reds and max_green:
            assert age < max_green, f"a long green at {time}"
    return longest


def check_order(shown, greens, paper_clearance):
    steps = []
    for green, following in zip(greens, [*greens[1:], greens[0]]):
        steps += green, green & following if paper_clearance is None else paper_clearance
    seen = [lights for lights, _ in groupby(shown)]
    # The first decision comes before the first second, and may already move on.
    expected = [
        [lights for lights, _ in islice(groupby(islice(cycle(steps), skip, None)), len(seen))]
        for skip in (0, 2 if greens[0] <= greens[1] else 1)
    ]
    assert seen in expected


def random_rules(chance, scenario, protocol="responsive"):
    def maybe(low, high):
        return chance.randint(low, high) if chance.random() < 0.7 else None

    controlled = [s.id for s in scenario.layout(Rules()).signals if s.greens]
    given = {
        "protocol": protocol,
        "interval": maybe(10, 30) if protocol == "paper" else maybe(1, 20),
        "min_green": maybe(1, 15),
        "clearance": maybe(1, 8),
        "keep_order": chance.random() < 0.35,
        "only": chance.sample(controlled, 1) if chance.random() < 0.3 else (),
        "detector_range": maybe(1, 100),
    }
    signals = scenario.layout(Rules(**given, max_red=86_400)).signals
    least_green = max(green.min_green for signal in signals for green in signal.greens)
    least_red = max(least_max_red(signal, given["keep_order"]) for signal in signals)
    # The tightest limits that are accepted are the ones most likely to break.
    max_red = least_red + chance.choice([0, 0, 1, 7, 40])
    return Rules(**given, max_red=max_red, max_green=maybe(least_green, least_green + 20))


def check_episode(scenario, rules, scores, file_clearance):
    """Check every rule at every signal. Return the longest red."""
    evaluator, controller = Evaluator([scenario], rules, None), Hostile(scores)
    (shown, metrics), halted = (
        shown_by_second(evaluator, controller),
        halted_by_second(evaluator, controller),
    )
    own_plan, _ = shown_by_second(evaluator, controller_named("file-plan"))
    clearance, paper, longest = rules.clearance or file_clearance, rules.protocol == "paper", 0
    min_green = rules.min_green or (rules.decision_interval - clearance if paper else 5)
    junctions = {junction.id: junction for junction in scenario.network.junctions}
    signals = evaluator.control(0).layout.signals
    for signal in signals:
        lights, phases = shown[signal.id], junctions[signal.id].phases
        assert not (rules.only and signal.greens) or signal.id in rules.only
        if not signal.greens:
            assert lights == own_plan[signal.id]
            continue
        assert all(any(green <= phase.links for phase in phases) for green in set(lights))
        check_changes(lights, clearance, min_green)
        limits = rules.max_green, rules.longest_red
        longest = max(longest, check_waits(signal, lights, halted, clearance, *limits))
        if rules.keep_order:
            greens = [phases[green.file_index].links for green in signal.greens]
            check_order(lights, greens, phases[0].links if paper else None)
    assert metrics.max_red <= rules.longest_red or not all(signal.greens for signal in signals)
    return longest


@cache
def short_scenario(source):
    return open_scenario(source, Conditions(duration=DURATION))


@pytest.mark.parametrize("seed", range(70))
def test_rules_hold_on_irregular_junctions(seed):
    chance = random.Random(seed)
    files, _, clearance = random_star(chance)
    scenario = load(*files, duration=DURATION)
    check_episode(scenario, random_rules(chance, scenario), SCORES[seed % len(SCORES)], clearance)


@pytest.mark.parametrize("protocol", ["responsive", "paper"])
@pytest.mark.parametrize("scores", SCORES)
def test_rules_hold_on_a_generated_grid(scores, protocol):
    scenario = short_scenario("grid")
    rules = random_rules(random.Random(scores + protocol), scenario, protocol)
    check_episode(scenario, rules, scores, 5)


@pytest.mark.parametrize("name", sorted(set(CITYFLOW_SETS) - {"new-york", "jinan-2", "hangzhou"}))
def test_rules_hold_on_public_networks(name):
    scenario, chance = short_scenario(scenario_folder(name)), random.Random(name)
    clearance = 4 if name == "atlanta" else 5
    check_episode(scenario, Rules(), "never switch", clearance)
    check_episode(scenario, random_rules(chance, scenario), chance.choice(SCORES), clearance)


@pytest.mark.parametrize("keep_order", [False, True])
def test_the_guard_steps_in_only_when_it_must(keep_order):
    rules = Rules(max_red=60, keep_order=keep_order, interval=1)
    assert 55 <= check_episode(load(*tee(), duration=DURATION), rules, "never switch", 4) <= 60


def test_a_green_outlasts_its_maximum_while_nobody_waits():
    roadnet, flows = tee()
    evaluator = Evaluator([load(roadnet, flows[:2], duration=200)], Rules(max_green=10), None)
    shown, _ = shown_by_second(evaluator, Hostile("never switch"))
    assert set(shown["centre"]) == {frozenset({0, 1})}


def test_a_short_detector_range_hides_nobody_behind_a_short_approach():
    roadnet, flows = star([(20, [0, 1]), (20, [2, 3]), (20, [4, 5])], short=[1])
    next(node for node in roadnet["intersections"] if node["id"] == "bend1")["width"] = 2
    scenario = load(roadnet, flows)
    unlimited = scenario.layout(Rules()).lanes
    assert any(lane.feeders for lane in unlimited)
    lanes = scenario.layout(Rules(detector_range=1)).lanes
    assert [len(lane.feeders) for lane in lanes] == [len(lane.feeders) for lane in unlimited]
