"""On generated plans of every kind, no scores make the guard break a rule."""

import random
from functools import cache
from itertools import permutations

import pytest
from support.drawn_plans import write_network, write_scenario
from support.exported import controller_for
from support.hostile_scores import DURATION, ERRATIC, assert_clean, drive_guard
from support.stand_in_traffic import ExportedStandIn

from tpet.audit.auditor import Auditor
from tpet.audit.rulebook import Rulebook, plans_of
from tpet.scenario.loading import open_scenario
from tpet.scenario.settings import Rules, SignalRules
from tpet.sim.backends import open_simulator
from tpet.sim.compiled_control import Control

JUNCTIONS = 18
SEEDS = range(3)
RULES = [
    Rules(),
    Rules(interval=1, min_green=3, max_red=3000),  # with no hurry, any change may be chosen
    Rules(keep_order=True),
    Rules(skip_uncalled=True),
    Rules(min_green=9, max_green=150, clearance=6),
]


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    pytest.importorskip("libsumo")
    net_file = write_network(tmp_path_factory.mktemp("net"), JUNCTIONS)

    @cache
    def draw(seed):
        config, plans = write_scenario(tmp_path_factory.mktemp("plans"), net_file, seed)
        return open_scenario(config), plans

    return draw


def signal_rules(signal, chance):
    numbers, links = [green.file_index for green in signal.greens], range(len(signal.links))
    apart = [
        (a, b)
        for a, b in permutations(links, 2)
        if not any(green.lights[a] == green.lights[b] == "G" for green in signal.greens)
    ]
    # The plan's own order stays allowed, so that every phase can be reached.
    jumps = [(a, b) for a, b in permutations(numbers, 2) if numbers[numbers.index(b) - 1] != a]
    stated = {
        "min_green": {chance.choice(numbers): chance.randint(2, 20)},
        "max_green": {chance.choice(numbers): chance.randint(150, 165)},
        "intergreens": {a: {b: chance.randint(2, 30) / 2} for a, b in chance.sample(apart, 4)},
        "forbidden": tuple(chance.sample(jumps, len(jumps) // 2)),
        "never_skip": (chance.choice(numbers),),
    }
    return SignalRules(**{name: stated[name] for name in chance.sample(list(stated), 3)})


def stated_rules(scenario, seed):
    chance, signals = random.Random(seed), scenario.layout(Rules()).signals
    return Rules(signals={signal.id: signal_rules(signal, chance) for signal in signals})


@pytest.mark.parametrize("seed", SEEDS)
def test_what_sumo_shows_of_a_plan_is_never_a_finding(drawn, seed):
    scenario, plans = drawn(seed)
    control = Control(scenario.layout(Rules(), "file-plan"))
    simulator = open_simulator(scenario, "sumo", control)
    auditor = Auditor(Rulebook(plans_of(scenario), Rules(), control.layout), simulator)
    auditor.advance(DURATION)
    assert_clean(auditor, plans)
    simulator.close()


@pytest.mark.parametrize("rules", RULES, ids=Rules.describe)
@pytest.mark.parametrize("seed", SEEDS)
def test_hostile_scores_break_no_rule(drawn, seed, rules):
    scenario, plans = drawn(seed)
    assert_clean(drive_guard(scenario, rules, seed), plans)


@pytest.mark.parametrize("seed", SEEDS)
def test_hostile_scores_break_no_stated_rule(drawn, seed):
    scenario, plans = drawn(seed)
    assert_clean(drive_guard(scenario, stated_rules(scenario, seed), seed), plans)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_exported_controller_breaks_no_rule(drawn, seed):
    scenario, plans = drawn(seed)
    layout = scenario.layout(Rules())
    simulator = ExportedStandIn(Control(layout), seed, controller_for(layout, ERRATIC))
    auditor = Auditor(Rulebook(plans_of(scenario), Rules(), layout), simulator)
    auditor.advance(DURATION)
    assert_clean(auditor, plans)
