import json

import pytest
from support.data import REPOSITORY, public_scenario

import tpet
from tpet.llm.replies import Reply, extract_code
from tpet.policy.constants import Constants
from tpet.policy.library import classic_sources, policy_files, read_policy
from tpet.policy.sandbox.parent import why_not_compiled
from tpet.resources import CHAMPIONS

NAMES = "evolved-fair", "evolved-paper", "evolved-responsive"
BEST_PUBLISHED = {
    "jinan-1": {"att": 259.95, "aql": 126.13, "awt": 31.91},
    "jinan-2": {"att": 266.94, "aql": 100.08, "awt": 29.76},
    "hangzhou": {"att": 304.47, "aql": 52.94, "awt": 27.93},
}


def test_champions_are_short_and_compiled_and_are_not_baselines():
    champions = policy_files(CHAMPIONS)
    assert set(champions) == set(NAMES)
    assert all(len(path.read_bytes().splitlines()) <= 100 for path in champions.values())
    assert not any(why_not_compiled(read_policy(path)) for path in champions.values())
    assert not champions.keys() & classic_sources().keys()


@pytest.mark.parametrize("name", NAMES)
def test_a_champion_is_what_its_recorded_replies_and_tunings_make(name):
    recording = json.loads((CHAMPIONS / "recordings" / f"{name}.json").read_bytes())
    source = read_policy(REPOSITORY / recording["start"]).source
    for step in recording["steps"]:
        source = Constants(source).written_with(step.get("constants", {}))
        for text in step.get("replies", ()):
            source = extract_code(Reply(text), source)
    assert source == read_policy(CHAMPIONS / f"{name}.py").source


@pytest.mark.parametrize("name", BEST_PUBLISHED)
def test_the_paper_champion_beats_the_best_published_travel_time_and_queue(name):
    result = tpet.evaluate(public_scenario(name), "evolved-paper")
    assert result.att <= 0.985 * BEST_PUBLISHED[name]["att"]
    assert result.aql <= 0.93 * BEST_PUBLISHED[name]["aql"]


@pytest.mark.parametrize("name", BEST_PUBLISHED)
def test_the_fair_champion_beats_every_published_figure_at_once(name):
    result = tpet.evaluate(public_scenario(name), "evolved-fair")
    assert all(getattr(result, metric) < best for metric, best in BEST_PUBLISHED[name].items())


def test_the_responsive_champion_beats_look_ahead_on_average():
    ratios = [
        tpet.evaluate(scenario, NAMES[2]).delay / tpet.evaluate(scenario, "look-ahead").delay
        for scenario in map(public_scenario, BEST_PUBLISHED)
    ]
    assert sum(ratios) / len(ratios) < 0.99
    assert max(ratios) < 1.01
