from pathlib import Path

import pytest
from support.exported import manual_script, printed_figures, run_without_tpet
from support.loop_reports import check_export, logged, on_loops, policy

import tpet
from tpet.episode.episode import Observer
from tpet.episode.evaluator import Traffic, play
from tpet.scenario.settings import Rules

OWN_STOP = '<laneAreaDetector id="zone" lane="wc_1" pos="-8" length="8" file="NUL"/>'
OWN = """
<inductionLoop id="line" lane="wc_0" pos="-3" length="2" file="NUL"/>
<e1Detector id="back" lane="wc_0" pos="100" file="NUL"/>
<laneAreaDetector id="zone" lane="wc_1" pos="-20" endPos="-1" file="NUL"/>
<laneAreaDetector id="line" lane="ec_0" endPos="-1" length="10" file="NUL"/>
<inductionLoop id="buses" lane="ec_1" pos="50" vTypes="bus" file="NUL"/>
<inductionLoop id="exit" lane="ce_0" pos="10" file="NUL"/>
"""


def test_the_files_own_loops_are_used_and_other_lanes_get_the_usual_ones(config):
    layout = tpet.load_scenario(config(additional=OWN)).layout(Rules(sensing="loops"))
    found = {loop.id: (layout.lanes[loop.lane].id, loop.near, loop.far) for loop in layout.loops}
    length = next(lane.length for lane in layout.lanes if lane.id == "wc_0")
    assert {name: place for name, place in found.items() if not name.startswith(("nc", "sc"))} == {
        "line": ("wc_0", 1.0, 3.0),
        "back": ("wc_0", pytest.approx(length - 100), pytest.approx(length - 99.9)),
        "zone": ("wc_1", 1.0, 20.0),
        "line/laneAreaDetector": ("ec_0", 1.0, 11.0),
        "ec_1/stop": ("ec_1", 0.0, 6.0),
        "ec_1/advance": ("ec_1", 102.0, 104.0),
    }


def test_the_reports_agree_with_sumos_own_detectors(config):
    class Own(Observer):
        def __init__(self):
            self.seen = []

        def each_second(self, episode):
            def look(_):
                import libsumo

                return libsumo.lanearea.getLastStepVehicleIDs("zone")

            layout, reports = episode.control.layout, episode.simulator.sensors.reports
            (ours,) = (r for loop, r in zip(layout.loops, reports.tolist()) if loop.id == "zone")
            self.seen.append((episode.simulator.ask(look), *ours))

    own, scenario = Own(), tpet.load_scenario(config(additional=OWN))
    play(on_loops(scenario), policy("weighted-facts"), Traffic(), observers=[own])
    names, present, counts = zip(*own.seen)
    assert sum(counts) == len(set().union(*names)) > 10
    assert sum(bool(a) != b for a, b in zip(names, present)) < 0.03 * len(names)


@pytest.mark.parametrize("kind", ["crossings", "short", "joined"])
def test_the_export_chooses_as_the_scored_controller_does(config, kind):
    scenario = tpet.load_scenario(config(kind))
    metrics = check_export(on_loops(scenario), policy("look-ahead")).metrics
    assert metrics.audit.total == 0
    assert metrics.max_red < 100


def test_people_get_across_even_if_every_button_is_dead(config):
    scenario = tpet.load_scenario(config("crossings", end=600))
    sound, dead = (logged(on_loops(scenario, dead=n), policy("weighted-facts")) for n in (0, 1))
    assert any(on for second in sound.reports for n, (on, _) in second.items() if "button" in n)
    assert sound.metrics.pedestrian_delay < dead.metrics.pedestrian_delay < 180
    assert dead.metrics.audit.counts["longest_red"] == 0


def test_a_fork_goes_on_as_the_episode_does(config):
    lost = {}

    class Forking(Observer):
        def deciding(self, episode, scores):
            lost[episode.simulator.time] = episode.simulator.lost_time()
            if episode.simulator.time == 100:
                with episode.rollout(scores, 60) as fork:
                    lost["foreseen"] = fork.simulator.lost_time()

    evaluator = on_loops(tpet.load_scenario(config()), misses=0.1, latency=1)
    play(evaluator, policy("look-ahead"), Traffic(), until=200, observers=[Forking()])
    assert lost["foreseen"] == pytest.approx(lost[160])


def test_the_manuals_script_does_as_well_on_sumos_own_loops(config, tmp_path):
    from sumo import SUMO_HOME

    path, folder = config("crossings", additional=OWN_STOP, end=600), tmp_path / "street"
    tpet.export("weighted-facts", folder / "controller.py", scenario=path, sensing="loops")
    script, tools = manual_script("traci", "sensing.md"), Path(SUMO_HOME, "bin")
    output = run_without_tpet(folder, script, path, 600, packages=["traci", "sumolib"], path=tools)
    scored = tpet.evaluate(path, "weighted-facts", sensing="loops")
    assert printed_figures(output)["time_loss"] == pytest.approx(scored.delay, rel=0.2)
