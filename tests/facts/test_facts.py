import numpy as np
import pytest
from support.watching import AtDecisions

import tpet
from tpet.control.records import NONE
from tpet.control.runtime import in_words
from tpet.control.vocabulary import JUNCTION_FACTS, PHASE_FACTS
from tpet.episode.baselines import controller_named
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.scenario.settings import Rules
from tpet.sim.compiled_control import Control
from tpet.sim.tracker import Tracker, mark_slices

SINGLE = tpet.load_scenario("single")
EAST_WEST, NORTH_SOUTH = 0, 1  # the straight phases; the first is green at the start


class Junction:
    """One signal, with vehicles put where a test wants them."""

    def __init__(self, **rules):
        self.control = Control(SINGLE.layout(Rules(protocol="paper", **rules)))
        self.signal = self.control.layout.signals[0]
        self.vehicles = []

    def link(self, phase):
        lights = self.signal.greens[phase].lights
        pairs = zip(self.signal.links, lights)
        return next(link for link, light in pairs if light == "G" and link.turn == "straight")

    def queue(self, lane, count, front=0.0):
        self.vehicles += [(lane, front + 7.5 * place, 0.0) for place in range(count)]

    def facts(self, seconds):
        lengths = [lane.length for lane in self.control.layout.lanes]
        tracker = Tracker(self.control.guard, [NONE] * len(lengths), lengths)
        lanes, _, speeds = np.reshape(self.vehicles, (-1, 3)).T.tolist()
        positions = [lengths[lane] - distance for lane, distance, _ in self.vehicles]
        for now in range(seconds):
            self.control.show_lights(now)
            tracker.update(now + 1, range(len(lanes)), lanes, speeds)
        readings, bounds = tracker.read(positions, [0] * len(lanes))
        mark_slices(self.control, bounds)
        self.control.observe(readings, seconds)
        senses = self.control.senses
        phases = [in_words(row, PHASE_FACTS) for row in senses.phase_facts.view(np.recarray)]
        return phases, in_words(senses.junction_facts.view(np.recarray)[0], JUNCTION_FACTS)


def test_a_queue_at_a_red_light():
    junction = Junction()
    link = junction.link(NORTH_SOUTH)
    junction.queue(link.lanes[0], 14)
    junction.queue(link.exits[0], 2)
    phases, whole = junction.facts(120)
    # After 5 s of clearance, one crosses every 2.3 s: ten by 30 s, and the rest within 10 s more.
    expected = {
        "queue": 14, "longest_queue": 14, "downstream_queue": 2, "pressure": 12,
        "servable": 10, "servable_soon": 4, "servable_later": 0, "left_behind": 4,
        "total_wait": 14 * 120, "longest_wait": 120, "time_red": 120, "time_green": 0,
        "opened": 2, "is_current": False, "is_next": True, "is_dominant": True,
        "congestion": "high", "starvation_risk": "high", "queue_urgency": "critical",
        "axis": "north_south",
    }  # fmt: skip
    assert {name: phases[NORTH_SOUTH][name] for name in expected} == expected
    assert phases[NORTH_SOUTH]["efficient_pressure"] == pytest.approx(14 - 2 / 3)
    assert (whole["queue"], whole["dominant_flow"], whole["imbalance"]) == (14, 1, "north_south")
    assert (phases[EAST_WEST]["time_green"], phases[EAST_WEST]["queue"]) == (120, 0)


def test_moving_vehicles_on_the_green():
    junction = Junction()
    lane = junction.link(EAST_WEST).lanes[0]
    junction.vehicles += [(lane, distance, 11.111) for distance in (5, 50, 150, 300, 360)]
    phases, _ = junction.facts(30)
    green, other = phases[EAST_WEST], phases[NORTH_SOUTH]
    assert (green["vehicles"], green["approaching"], green["queue"]) == (5, 3, 0)
    # The first is too close to stop, so no choice changes what it does.
    assert (green["servable"], green["servable_soon"], green["cut_off"]) == (3, 1, 0)
    assert (other["cut_off"], other["cut_off_soon"]) == (3, 1)


def test_a_full_exit_blocks_and_stalls_a_green():
    junction = Junction()
    link = junction.link(EAST_WEST)
    junction.queue(link.lanes[0], 3)
    for lane in link.exits:
        junction.queue(lane, int(junction.control.layout.lanes[lane].length / 7.5))
    green = junction.facts(30)[0][EAST_WEST]
    assert (green["blocked"], green["stalled"]) == (3, 3)
    assert green["room"] < 1


def test_thresholds_and_detector_range_can_be_set():
    junction = Junction(detector_range=20, thresholds={"starvation_time": 20, "urgent_wait": 10})
    junction.queue(junction.link(NORTH_SOUTH).lanes[0], 10)
    red = junction.facts(30)[0][NORTH_SOUTH]
    assert (red["queue"], red["starvation_risk"], red["queue_urgency"]) == (3, "high", "high")


@pytest.mark.parametrize("protocol", ["paper", "responsive"])
def test_facts_stay_consistent_through_an_episode(protocol):
    evaluator = Evaluator(
        [tpet.load_scenario("grid", duration=900)], Rules(protocol=protocol), None
    )
    most_incoming = []

    def check(simulator, scores):
        control = simulator.control
        facts = control.senses.phase_facts[control.guard.signals["deciding"][control.phase_signals]]
        assert np.isfinite(control.phase_facts).all()
        assert all((facts[name] >= 0).all() for name in PHASE_FACTS if "pressure" not in name)
        crossing = facts["servable"] + facts["servable_soon"] + facts["servable_later"]
        assert (crossing <= facts["vehicles"]).all()
        assert (facts["queue"] + facts["approaching"] <= facts["vehicles"]).all()
        assert (facts["total_wait"] <= facts["queue"] * facts["longest_wait"]).all()
        assert facts["is_current"].sum() == facts["is_next"].sum() == len(facts) / 4
        assert not facts["cut_off"][facts["is_current"] == 1].any()
        most_incoming.append(facts["incoming"].max(initial=0))

    play(evaluator, controller_named("max-pressure"), Traffic(0, 7), observers=[AtDecisions(check)])
    assert max(most_incoming) > 0


def test_the_saturation_headway_is_that_of_the_scenarios_vehicles():
    def headway(scenario, **thresholds):
        return scenario.layout(Rules(thresholds=thresholds)).thresholds.saturation_headway

    assert headway(SINGLE) == 2.45  # a gap of 2 s, and 5 m at 11.11 m/s
    assert headway(tpet.load_scenario("single", weather="snowy")) > 2.6
    assert headway(SINGLE, saturation_headway=3) == 3
