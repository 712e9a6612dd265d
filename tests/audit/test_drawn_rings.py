"""On generated dual rings of every kind, no scores make the guard break a rule."""

import random
from functools import cache
from itertools import permutations

import pytest
from support.drawn_plans import write_network
from support.drawn_rings import write_rings
from support.exported import controller_for
from support.hostile_scores import DURATION, ERRATIC, assert_clean, drive_guard
from support.stand_in_traffic import ExportedStandIn

from tpet.audit.auditor import Auditor
from tpet.audit.rulebook import Rulebook, plans_of
from tpet.control.rounds import least_max_red
from tpet.scenario.loading import open_scenario
from tpet.scenario.settings import Rules, SignalRules
from tpet.sim.backends import open_simulator
from tpet.sim.compiled_control import Control

JUNCTIONS = 12
SEEDS = range(2)
RULES = [
    Rules(),
    Rules(interval=1, min_green=2, max_red=3000),
    Rules(keep_order=True, interval=2),
    Rules(skip_uncalled=True, interval=3),
    Rules(min_green=9, max_green=14, clearance=4, interval=13),
]


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    pytest.importorskip("libsumo")
    net_file = write_network(tmp_path_factory.mktemp("net"), JUNCTIONS)

    @cache
    def draw(seed):
        config, plans = write_rings(tmp_path_factory.mktemp("plans"), net_file, seed)
        return open_scenario(config), plans

    return draw


def signal_rules(signal, chance):
    numbers, greens = [phase.number for phase in signal.ring_phases], signal.greens
    apart = [
        (a, b)
        for a, b in permutations(range(len(signal.links)), 2)
        if not any(green.lights[a] == green.lights[b] == "G" for green in greens)
    ]
    needed = {
        (numbers[a], numbers[b])
        for green in greens
        for a in green.pairing.phases
        for b in greens[green.pairing.following].pairing.phases
    }
    jumps = sorted(set(permutations(numbers, 2)) - needed)
    stated = {
        "min_green": {chance.choice(numbers): chance.randint(2, 20)},
        "max_green": {chance.choice(numbers): chance.randint(60, 70)},
        "intergreens": {a: {b: chance.randint(2, 30) / 2} for a, b in chance.sample(apart, 4)},
        "forbidden": tuple(chance.sample(jumps, len(jumps) // 3)),
        "never_skip": (chance.choice(numbers),),
    }
    return SignalRules(**{name: stated[name] for name in chance.sample(list(stated), 3)})


@pytest.mark.parametrize("rules", RULES, ids=Rules.describe)
@pytest.mark.parametrize("seed", SEEDS)
def test_hostile_scores_break_no_rule(drawn, seed, rules):
    scenario, plans = drawn(seed)
    assert_clean(drive_guard(scenario, rules, seed, arrivals=[0.03, 0.004][seed % 2]), plans)


@pytest.mark.parametrize("seed", SEEDS)
def test_hostile_scores_break_no_stated_rule(drawn, seed):
    (scenario, plans), chance = drawn(seed), random.Random(seed)
    stated = {each.id: signal_rules(each, chance) for each in scenario.layout(Rules()).signals}
    rules = Rules(signals=stated, skip_uncalled=seed % 2 == 1)
    assert_clean(drive_guard(scenario, rules, seed), plans)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_least_longest_red_that_is_accepted_is_kept(drawn, seed):
    scenario, plans = drawn(seed)
    least = max(least_max_red(each, False) for each in scenario.layout(Rules()).signals)
    assert_clean(drive_guard(scenario, Rules(max_red=least, interval=1), seed), plans)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_exported_controller_breaks_no_rule(drawn, seed):
    (scenario, plans), rules = drawn(seed), Rules(skip_uncalled=seed % 2 == 1)
    layout = scenario.layout(rules)
    simulator = ExportedStandIn(Control(layout), seed, controller_for(layout, ERRATIC))
    auditor = Auditor(Rulebook(plans_of(scenario), rules, layout), simulator)
    auditor.advance(DURATION)
    assert_clean(auditor, plans)


@pytest.mark.parametrize("mode", ["file-plan", "actuated"])
@pytest.mark.parametrize("seed", SEEDS)
def test_sumo_s_own_control_is_faulted_only_for_what_it_does(drawn, seed, mode):
    """It makes yellow traps, and cuts a minimum green where a ring has under two recalls."""
    scenario, _ = drawn(seed)
    known = {"yellow_traps", "minimum_greens"} if mode == "file-plan" else {"yellow_traps"}
    control = Control(scenario.layout(Rules(), mode))
    simulator = open_simulator(scenario, "sumo", control)
    auditor = Auditor(Rulebook(plans_of(scenario), Rules(), control.layout), simulator)
    auditor.advance(DURATION)
    audit = auditor.outcome().audit
    simulator.close()
    assert [str(each) for each in audit.examples if each.kind not in known] == []
    assert not audit.unaudited_signals
