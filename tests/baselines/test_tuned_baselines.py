import csv
import random
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from support.random_grids import awkward_scenario

import tpet
from tpet.baselines import fitting, tuner
from tpet.baselines.cycles import Cycle, usual_choices
from tpet.baselines.families import BY_DELAY, BY_GAPS, ActuatedControls, FixedPlans
from tpet.baselines.watching import survey
from tpet.episode.evaluator import Evaluator, Traffic, play_audited
from tpet.episode.samples import PURPOSES
from tpet.scenario.retiming import Retiming
from tpet.scenario.settings import Rules, SignalRules

SMALL = {"duration": 600, "workers": 1, "baseline_episodes": 24}
SIGNAL = "intersection_1_1"
RULES = Rules(), Rules(keep_order=True, max_green=25), Rules(min_green=9, clearance=7, max_red=150)


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TPET_BASELINE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def played(monkeypatch):
    """The traffic of each episode of tuning."""
    seen, submit = [], tpet.pool.local.LocalPool.submit

    def noting(self, job, *arguments):
        seen.extend(arguments[-1:] if job is tuner.try_out else ())
        return submit(self, job, *arguments)

    monkeypatch.setattr(tpet.pool.local.LocalPool, "submit", noting)
    return seen


def test_each_beats_what_it_improves_on_with_a_clean_audit():
    rows = {row.policy: row for row in tpet.compare("single", samples=2, **SMALL)}
    delay = {name: row.mean("delay") for name, row in rows.items()}
    assert delay["tuned-plan"] < 0.6 * delay["file-plan"]
    assert max(delay["tuned-actuated"], delay["delay-based"]) < delay["tuned-plan"]
    assert rows["tuned-max-pressure"].retiming.interval > 5
    assert delay["tuned-max-pressure"] < delay["max-pressure"]
    assert not [name for name, row in rows.items() if any(m.audit.total for m in row.episodes)]
    assert tpet.evaluate("single", "delay-based", **SMALL).delay == (
        rows["delay-based"].untouched.delay
    )


def test_with_none_of_the_objectives_metrics_it_is_tuned_for_delay():
    usual = tpet.evaluate("single", "tuned-max-pressure", **SMALL)
    no_buses = tpet.evaluate("single", "tuned-max-pressure", objective={"bus_delay": 1}, **SMALL)
    assert no_buses.delay == usual.delay


@pytest.mark.parametrize("seed", range(6))
def test_no_setting_of_the_knobs_breaks_a_rule(seed):
    evaluator = Evaluator([awkward_scenario(seed)], RULES[seed % len(RULES)], None)
    layout, chance = evaluator.control(0).layout, np.random.default_rng(seed)
    families = {
        "tuned-plan": FixedPlans(layout, survey(evaluator, Traffic())),
        "tuned-actuated": ActuatedControls(layout, [d for d in BY_GAPS if d.runner == "guard"], 1),
        "delay-based": ActuatedControls(layout, [d for d in BY_DELAY if d.runner == "guard"], 1),
    }
    for name, family in families.items():
        start = random.Random(seed).choice(list(family.starts()))
        wide = {knob: 5 * step for knob, step in family.steps.items()}
        for guess in islice(fitting._around(start, wide, chance), 4):
            controller = tuner.tuned_controller(name, family.retiming(guess))
            assert play_audited(evaluator, controller, Traffic()).audit.examples == ()


def test_a_phase_is_skipped_only_where_a_policy_could_skip_it():
    layout = tpet.load_scenario("single").layout(Rules())
    (signal,) = layout.signals
    assert usual_choices(layout, signal)[1] == [0, 1, 2, 3]  # each has a movement of its own
    part = signal.greens[0].lights.replace("G", "r", 1)
    greens = signal.greens[0], signal.greens[1]._replace(lights=part), *signal.greens[2:]
    overlapping = signal._replace(greens=greens)
    assert usual_choices(layout, overlapping)[1] == [0, 2, 3]
    assert usual_choices(layout._replace(keep_order=True), overlapping)[1] == [0, 1, 2, 3]
    barred = overlapping._replace(greens=(greens[0]._replace(forbidden=(2,)), *greens[1:]))
    assert usual_choices(layout, barred)[1] == [0, 1, 2, 3]


def test_greens_fill_the_cycle_within_their_limits():
    rules = Rules(signals={SIGNAL: SignalRules(max_green={1: 20}, min_green={3: 8})})
    cycle = Cycle(tpet.load_scenario("single").layout(rules).signals[0], [0, 1, 2, 3])
    assert cycle.shared_out(90, [5, 3, 0.1, 1]) == [20, 32, 8, 10]
    assert cycle.shared_out(10, [1, 1, 1, 1]) == [5, 5, 8, 5]
    assert cycle.lost + sum(cycle.shared_out(999, [1, 1, 1, 1])) == 180


@pytest.mark.parametrize("budget", [1, 2, 5, 7, 13, 30])
def test_a_race_keeps_its_budget_and_finds_the_best_that_it_tried(budget):
    tried = []

    def trials(timings, sample):
        tried.extend(timings)
        return [fitting.Score(abs(each.interval - 3.2) + sample, None) for each in timings]

    entrants = [Retiming(runner="guard", interval=each) for each in range(1, 7)]
    assert fitting.race(entrants, trials, budget, 0).interval == min(budget, 3)
    assert len(tried) <= budget


def test_tuning_keeps_its_budget_sees_only_training_samples_and_is_done_once(played):
    first = tpet.evaluate("single", "tuned-plan", **SMALL)
    assert 20 <= len(played) <= 24
    assert {each.sample % len(PURPOSES) for each in played} == {PURPOSES.index("training")}
    played.clear()
    assert tpet.evaluate("single", "tuned-plan", **SMALL) == first
    assert not played
    (kept,) = Path("cache").iterdir()
    kept.write_text('{"runner": ')
    assert tpet.evaluate("single", "tuned-plan", **SMALL) == first
    for change in {"min_green": 8}, {"objective": {"max_wait": 1}}, {"weather": "rainy"}:
        played.clear()
        tpet.evaluate("single", "tuned-plan", **SMALL | change)
        assert played


def test_the_timing_sheet_is_what_the_lights_showed():
    size = SMALL | {"baseline_episodes": 30}
    tpet.evaluate("arterial", "tuned-plan", save_plan="plan.csv", changes="lights.csv", **size)
    sheet, lights = (
        list(csv.DictReader(Path(name).read_text().splitlines()))
        for name in ("plan.csv", "lights.csv")
    )
    assert len({row["signal"] for row in sheet}) > 1
    for row in sheet:
        shown = [(int(x["time"]), x["lights"]) for x in lights if x["signal"] == row["signal"]]
        began = int(row["offset"]) + int(row["cycle"]) + int(row["start"])
        assert shown[shown.index((began, row["lights"])) + 1][0] == began + int(row["green"])


@pytest.mark.parametrize(
    ("policy", "settings", "cause"),
    [
        ("tuned-plan", {"baseline_episodes": 0}, "cannot be 0"),
        ("tuned-plan", {"save_plan": "plan.xml"}, "not a SUMO scenario"),
        ("tuned-plan", {"save_plan": "plan.txt"}, "timing sheet"),
        ("tuned-plan", {"save_plan": "a.csv", "trips": "a.csv"}, "a file of its own"),
        ("max-pressure", {"save_plan": "plan.csv"}, "is for --policy tuned-plan"),
    ],
)
def test_bad_requests_are_refused_before_any_tuning(played, policy, settings, cause):
    with pytest.raises(tpet.InputError, match=cause):
        tpet.evaluate("single", policy, **SMALL | settings)
    assert not played
