from dataclasses import replace

import pytest
from support.drawn_plans import write_network, write_scenario

import tpet
from tpet.baselines.families import BY_DELAY, BY_GAPS, ActuatedControls, FixedPlans
from tpet.baselines.tuner import tuned_controller
from tpet.baselines.watching import survey
from tpet.episode.evaluator import Evaluator, Traffic, play_audited
from tpet.scenario.settings import Rules
from tpet.scenario.sumo.retimed import retimed_programs


def test_the_saved_program_repeats_the_plan_and_begins_at_its_offset(config, tmp_path):
    path, saved = config("crossings", begin=37), tmp_path / "tuned.add.xml"
    tuned = tpet.evaluate(path, "tuned-plan", baseline_episodes=3, workers=1, save_plan=saved)
    evaluator = Evaluator([tpet.load_scenario(path)], Rules(), None)
    layout = evaluator.control(0).layout
    family = FixedPlans(layout, survey(evaluator, Traffic()))
    plan = family.retiming(next(family.starts()))
    plan = replace(plan, signals=(replace(plan.signals[0], offset=11),))
    (shifted := tmp_path / "shifted.add.xml").write_bytes(retimed_programs(layout, plan, 37))

    again = tpet.evaluate(config("crossings", begin=37, additional_files=saved), "file-plan")
    assert (again.delay, again.audit.total) == (tuned.delay, 0)
    changes = tmp_path / "changes.csv"
    path = config("crossings", begin=37, additional_files=shifted)
    tpet.evaluate(path, "file-plan", changes=changes)
    assert f"11,c,{layout.signals[0].greens[0].lights}" in changes.read_text().splitlines()
    with pytest.raises(tpet.InputError, match="one of the inputs"):
        tpet.evaluate(path, "tuned-plan", save_plan=shifted)


def test_programs_that_skip_phases_keep_the_rules_of_every_kind_of_plan(tmp_path):
    pytest.importorskip("libsumo")
    path, _ = write_scenario(tmp_path, write_network(tmp_path, 12), seed=1)
    evaluator = Evaluator([tpet.load_scenario(path, duration=400)], Rules(), None)
    layout = evaluator.control(0).layout
    families = [ActuatedControls(layout, each, 1) for each in (BY_GAPS, BY_DELAY)]
    runners = set()
    for family in FixedPlans(layout, survey(evaluator, Traffic())), *families:
        timing = family.retiming(list(family.starts())[1])
        kept = sum(len(each.greens) for each in timing.signals)
        assert kept < sum(len(each.greens) for each in layout.signals)
        metrics = play_audited(evaluator, tuned_controller("", timing), Traffic())
        assert metrics.audit.examples == ()
        runners.add(timing.runner)
    assert runners == {"fixed", "actuated", "delay_based"}


@pytest.mark.parametrize("own", ["", '<param key="jam-threshold" value="-1"/>'])
def test_actuated_has_its_detectors_and_a_missing_one_is_not_hidden(config, caplog, own):
    halves = {"GGGgg": 20, "yyygg": 3, "rrrGG": 6, "rrryy": 3}  # a protected turn on a shared lane
    rows = "".join(
        f'<phase duration="{seconds}" state="{2 * arms.format(lights)}"/>'
        for arms in ("{}rrrrr", "rrrrr{}")
        for lights, seconds in halves.items()
    )
    program = f'<tlLogic id="c" type="static" programID="own">{own}{rows}</tlLogic>'
    tpet.evaluate(config(additional=program, end=30), "actuated")
    assert ("under actuated, SUMO warns" in caplog.text) == bool(own)
    assert ("no controlling detector" in caplog.text) == bool(own)
