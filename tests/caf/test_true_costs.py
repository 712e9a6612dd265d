import random
import runpy
import statistics
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support.data import REPOSITORY

import tpet
from tpet.caf.analysis import play_and_criticise
from tpet.caf.critique import Critique, Defect
from tpet.caf.duel import SITUATIONS, duel
from tpet.caf.estimates import pooled, with_cost, with_defects
from tpet.caf.log import Decisions
from tpet.caf.patterns import read_patterns
from tpet.episode.controllers import PolicyController
from tpet.episode.evaluator import Evaluator, Traffic
from tpet.policy.check import check_policy
from tpet.scenario.settings import Rules

flaws = SimpleNamespace(**runpy.run_path(REPOSITORY / "benchmarks/flaws.py"))
TOWN = "rows = 3\ncolumns = 3\nrates = { west = 400, east = 350, south = 300, north = 300 }"


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    spec = tmp_path_factory.mktemp("town") / "town.toml"
    spec.write_text(TOWN)
    return Evaluator([tpet.load_scenario(spec, duration=3600)], Rules(), None)


def sound_plus(term):
    source = flaws.SOUND.replace("return value", f"return value + {term}")
    return PolicyController("", check_policy(source))


@pytest.fixture(scope="module")
def flawed(town):
    return {name: flaws.criticise(town, flaw.term, 1) for name, flaw in flaws.FLAWS.items()}


def test_the_top_item_points_at_a_planted_flaw(flawed):
    tops = {name: critique.defects[0] for name, critique in flawed.items() if critique.defects}
    assert sum(flaws.points_at(top, flaws.FLAWS[name]) for name, top in tops.items()) >= 8


def test_no_cost_is_more_than_the_whole_delay(flawed):
    assert all(d.cost < each.delay for each in flawed.values() for d in each.defects)


def test_a_sound_policy_gets_no_large_item(town):
    critique = flaws.criticise(town, "0", 1)
    assert critique.cleared
    assert all(each.cost < 0.04 * critique.delay for each in critique.defects)


def test_two_samples_agree_within_the_stated_errors(town, flawed):
    apart = [
        errors
        for name in list(flaws.FLAWS)[:5]
        for errors in flaws.disagreements(
            flawed[name], flaws.criticise(town, flaws.FLAWS[name].term, 2)
        )
    ]
    assert len(apart) >= 10
    assert statistics.fmean(each < 2 for each in apart) >= 0.8


def test_an_example_shows_the_lanes_that_the_facts_sum_up(flawed):
    moments = [m for each in flawed.values() for defect in each.defects for m in defect.moments]
    assert moments
    for each in moments:
        assert each.cost > 0
        stopped = sum(lane.stopped for lane in each.other_lanes)
        assert stopped == pytest.approx(each.other_facts["queue"])


def test_a_found_rule_works_as_a_users_pattern(town, flawed):
    name, found = next((n, d) for n, each in flawed.items() for d in each.defects if d.rule)
    text = f'title = "Mine"\nadvice = ""\nwhen = """{found.rule}"""'
    controller = sound_plus(flaws.FLAWS[name].term)
    _, critique = play_and_criticise(town, controller, Traffic(0, 1), {"mine": text})
    assert critique.defects[0].count >= found.count


def test_a_found_rule_names_only_the_facts_on_offer(town):
    episode = town, sound_plus("400 * phase.is_current"), Traffic()
    _, critique = play_and_criticise(*episode, read_patterns(), replays=600, facts=["queue"])
    rules = " ".join(each.rule for each in (*critique.defects, *critique.cleared))
    rules = rules.replace(".", " ").split()
    assert {word for word in rules if word.isidentifier()} - {"chosen", "other", "and", "not"} == {
        "is_current",
        "queue",
    }


def test_the_critique_says_where_the_delay_is_and_what_the_guard_forced(town):
    never_north = sound_plus('1e5 * (phase.axis == "east_west")')
    where = play_and_criticise(town, never_north, Traffic(), {}, locate=True)[1].whereabouts
    assert {each.name for each in where.movements[:2]} == {
        "northbound straight",
        "southbound straight",
    }
    assert where.movements[0].of_delay > 2 * where.movements[0].of_traffic
    assert sum(each.of_delay for each in where.levels) == pytest.approx(1, abs=0.01)
    assert next(iter(where.forced)).startswith("NB+SB ")
    assert 9 * 3600 / 180 / 2 < sum(where.forced.values()) < where.changes
    free = play_and_criticise(town, sound_plus("0"), Traffic(), {}, locate=True)[1].whereabouts
    assert sum(free.forced.values()) < 0.01 * free.changes


def test_chaos_alone_is_rarely_called_a_cost():
    chance, blank = random.Random(0), Defect("", "", "", 500, ())
    for tried in 6, 12, 100:
        costs = ([chance.gauss(0, 42) for _ in range(tried)] for _ in range(1000))
        assert sum(with_cost(blank, each).is_costly for each in costs) < 15


def test_related_policies_pool_their_replays_only_where_they_agree():
    def critique(**costs):
        found = [Defect(n, n, "", 100, (), tried=50, cost=c, error=100) for n, c in costs.items()]
        return with_defects(Critique("grid", 1000, ()), found)

    own, related = critique(faint=200, fixed=0), critique(faint=240, fixed=900)
    assert not own.defects
    (faint,) = pooled(own, related).defects
    assert (faint.name, faint.cost, faint.error, faint.tried) == ("faint", 220, 70.7, 100)
    assert pooled(own, replace(related, scenario="other")) == own


def test_a_duel_says_who_is_right_from_either_side(town):
    sound, clinging = sound_plus("0"), sound_plus("300 * phase.is_current")
    for pair, situation, sign in ((sound, clinging), 0, 1), ((clinging, sound), 1, -1):
        found = duel(town, *pair, Traffic(), 600)
        clear = [each for each in found.disputes if each.is_clear]
        assert clear
        assert all(e.situation == SITUATIONS[situation] and sign * e.lead > 0 for e in clear)
    assert duel(town, sound, sound, Traffic(), 600).disputes == ()


@pytest.mark.parametrize(("total", "count"), [(0, 3), (3, 5), (10, 10), (11, 10), (997, 40)])
def test_a_sample_of_decisions_has_no_repeats(total, count):
    picked = Decisions(np.arange(total), np.arange(total)).spread_out(count).listed()
    assert len(set(picked)) == min(total, count)
