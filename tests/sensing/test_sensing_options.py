from contextlib import closing

import pytest
from support.driving import drive, readings
from support.exported import module_from
from support.networks import load, tee

import tpet
from tpet.baselines import cache
from tpet.episode.evaluator import Evaluator, Traffic
from tpet.errors import InputError
from tpet.scenario.settings import Faults, Rules


def delay(**settings):
    return tpet.evaluate("single", "weighted-facts", duration=500, **settings).delay


@pytest.mark.parametrize(
    ("sensing", "fault"),
    [("loops", {"stuck": 0.5}), ("loops", {"dead": 0.5})]
    + [
        (sensing, fault)
        for sensing in ("loops", "vehicles")
        for fault in ({"misses": 0.3}, {"position_error": 8}, {"latency": 5})
    ],
)
def test_a_fault_has_an_effect_and_the_same_one_each_time(sensing, fault):
    assert (
        delay(sensing=sensing) != delay(sensing=sensing, **fault) == delay(sensing=sensing, **fault)
    )


def test_late_readings_are_the_true_ones_of_earlier():
    evaluator = Evaluator([load(*tee())], Rules(faults=Faults(latency=3)), None)
    with closing(evaluator.simulator(Traffic())) as simulator:
        seen, true = zip(*((readings(s), readings(s.truth)) for s in drive(simulator, 60)))
    assert seen[3:] == true[:-3]
    assert any(map(any, seen))


def test_the_share_of_misses_is_the_one_asked_for():
    evaluator = Evaluator([load(*tee())], Rules(faults=Faults(misses=0.3)), None)
    with closing(evaluator.simulator(Traffic())) as simulator:
        counts = [[sum(map(len, readings(e))) for e in (s, s.truth)] for s in drive(simulator, 300)]
    seen, true = map(sum, zip(*counts))
    assert seen / true == pytest.approx(0.7, abs=0.03)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"dead": 0.1}, "need --sensing loops"),
        ({"sensing": "loops", "dead": 0.6, "stuck": 0.6}, "more than 1"),
        ({"sensing": "radar"}, "sensing"),
        ({"misses": 5}, "misses"),
    ],
)
def test_what_makes_no_sense_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        delay(**settings)


def test_a_baseline_is_tuned_anew_for_each_sensing(tmp_path, monkeypatch):
    monkeypatch.setenv(cache.FOLDER_VARIABLE, str(tmp_path))
    for settings in {}, {"sensing": "loops"}, {"sensing": "loops", "dead": 0.2}, {}:
        tpet.evaluate(
            "single", "tuned-actuated", duration=60, baseline_episodes=2, workers=1, **settings
        )
    assert len(list(tmp_path.iterdir())) == 3


def test_a_run_keeps_its_sensing_and_its_export_brings_it_without_the_faults(tmp_path):
    run = tpet.evolve(
        "single",
        sensing="loops",
        misses=0.05,
        generations=1,
        population=2,
        episodes=6,
        duration=120,
        baseline_episodes=2,
        from_scratch=True,
        workers=1,
        out=tmp_path / "run",
    )
    assert run.plan.rules == Rules(sensing="loops", faults=Faults(misses=0.05))
    assert "sensing loops, misses 0.05" in (tmp_path / "run" / "report.html").read_text()
    path = tpet.export(tmp_path / "run", tmp_path / "controller.py")
    assert "road_0_1_0_0/stop" in module_from(path.read_text()).Controller().loops
    assert tpet.evaluate("single", path, duration=60).protocol == "responsive (sensing loops)"


@pytest.fixture
def controller(tmp_path):
    path = tpet.export("weighted-facts", tmp_path / "c.py", scenario="single", sensing="loops")
    return module_from(path.read_text()).Controller()


def test_presence_alone_calls_a_green(controller):
    reports = dict.fromkeys(controller.loops, False) | {"road_1_0_1_0/stop": True}
    lights = [controller.step(reports)["intersection_1_1"] for _ in range(20)]
    assert (lights[0][3], lights[-1][3], controller.faults) == ("r", "G", {})


@pytest.mark.parametrize("report", [None, "on", (True, -1), (2, 0), (True, 0.5), float("nan"), ()])
def test_an_impossible_report_is_named_and_its_lane_is_served(controller, report):
    reports = dict.fromkeys(controller.loops, (False, 0)) | {"road_1_0_1_0/stop": report}
    busy = [reports | {"road_0_1_0_2/advance": second == 50} for second in range(181)]
    assert "G" in [controller.step(each)["intersection_1_1"][3] for each in busy]
    assert controller.faults == {
        "intersection_1_1": "missing or impossible report from road_1_0_1_0/stop"
    }


def test_with_no_reports_the_plan_runs(controller):
    shown = {controller.step(None)["intersection_1_1"] for _ in range(200)}
    assert shown >= {green.lights for green in controller.layout.signals[0].greens}
    assert controller.faults == {"intersection_1_1": "no loop can be read"}


def test_a_stuck_loop_is_named(controller):
    reports = dict.fromkeys(controller.loops, False) | {"road_1_0_1_0/stop": True}
    for second in range(400):
        controller.step(reports | {"road_0_1_0_2/stop": second % 20 == 0})
    assert "stuck loop road_1_0_1_0/stop" in controller.faults["intersection_1_1"]
