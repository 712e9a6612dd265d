"""Scores agree with SUMO's own accounts."""

from statistics import fmean
from xml.etree import ElementTree

import pytest
from support.watching import opened

import tpet
from tpet.episode.baselines import controller_named
from tpet.episode.controllers import OwnProgram
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.scenario.loading import open_scenario
from tpet.scenario.settings import Conditions, Rules

libsumo = pytest.importorskip("libsumo")

OWN = OwnProgram("file-plan", "file-plan")
FLOOD = '<flow id="f" from="wc" to="ce" begin="0" end="300" period="0.7"/>'
BLOCKED = (
    '<trip id="wall" depart="0" from="wc" to="ce"><stop lane="wc_0" endPos="90" duration="999"/>'
    '</trip><trip id="wall2" depart="0" departLane="1" from="wc" to="ce">'
    '<stop lane="wc_1" endPos="90" duration="999"/></trip>'
    '<flow id="f" from="wc" to="ce" begin="10" end="200" period="20"/>'
)


def own_metrics(path, **conditions):
    evaluator = Evaluator([open_scenario(path, Conditions(**conditions))], Rules(), None)
    return play(evaluator, OWN, Traffic())


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("sumo-cologne1", {}),
        ("buses", {}),
        ("railway", {}),
        ("crossings", {"step_length": 0.25}),
        ("plain", {"routes": FLOOD}),
        ("plain", {"scale": 0.5, "begin": "0:01:00"}),
    ],
)
def test_figures_agree_with_trip_output(config, tmp_path, kind, options):
    path, output = config(kind, **options), tmp_path / "trips.xml"
    unfinished = ["--tripinfo-output.write-unfinished", "--tripinfo-output.write-undeparted"]
    libsumo.start(["sumo", "-c", str(path), "-W", f"--tripinfo-output={output}", *unfinished])
    libsumo.simulationStep(libsumo.simulation.getTime() + 200)
    libsumo.close()
    keys = "duration", "departDelay", "timeLoss", "arrival"
    rows = [[float(t.get(k)) for k in keys] for t in ElementTree.parse(output).iter("tripinfo")]
    rows = [row for row in rows if row[0] + row[1] > 0]
    metrics = own_metrics(path, duration=200)
    assert metrics.vehicles == len(rows)
    assert metrics.finished == sum(arrival >= 0 for *_, arrival in rows) < len(rows)
    assert metrics.travel_time == pytest.approx(fmean(r[0] + r[1] for r in rows), abs=0.01)
    assert metrics.delay == pytest.approx(fmean(r[1] + r[2] for r in rows), abs=0.01)


@pytest.mark.parametrize("options", [{}, {"time_to_teleport.remove": "true"}])
def test_teleports_are_reported_and_do_not_pay(config, options):
    stuck = own_metrics(config(routes=BLOCKED, time_to_teleport=-1))
    jumped = own_metrics(config(routes=BLOCKED, time_to_teleport=20, **options))
    assert stuck.incidents == {
        "teleports": 0,
        "collisions": 0,
        "emergency_stops": 0,
        "discarded": 0,
    }
    assert jumped.incidents["teleports"] > 0
    assert (jumped.vehicles, jumped.finished) == (stuck.vehicles, stuck.finished)
    assert jumped.travel_time >= stuck.travel_time - 1e-6
    assert jumped.delay >= stuck.delay


def test_a_red_light_holds_back_a_vehicle_that_starts_too_near_to_stop(config, capfd):
    """SUMO discards it if the running program never shows it a green."""
    near = 'departPos="-8" departSpeed="12" speedFactor="1"'
    path = config(routes=f'<flow id="f" from="wc" to="ce" end="200" period="10" {near}/>')
    evaluator = Evaluator([open_scenario(path, Conditions())], Rules(), None)
    for controller in OWN, controller_named("fixed-time"):
        metrics = play(evaluator, controller, Traffic())
        assert (metrics.vehicles, metrics.finished, metrics.incidents["discarded"]) == (20, 20, 0)
        assert metrics.delay > 5
    assert capfd.readouterr().err == ""


def test_vehicles_that_sumo_discards_are_counted_and_named_once(config, capfd, caplog):
    """Their turn never has priority, so they could never start at that speed."""
    near = 'departPos="-8" departSpeed="12" speedFactor="1" departLane="1"'
    fine = '<flow id="fine" from="ec" to="cw" end="200" period="20"/>'
    path = config(routes=f'{fine}<flow id="f" from="sc" to="cw" end="30" period="10" {near}/>')
    evaluator = Evaluator([open_scenario(path, Conditions())], Rules(), None)
    metrics = play(evaluator, OWN, Traffic())
    assert (metrics.vehicles, metrics.incidents["discarded"]) == (10, 3)
    play(evaluator, OWN, Traffic(0, 1))
    (warning,) = caplog.messages
    assert "Vehicle 'f.0' will not be able to depart" in warning
    assert capfd.readouterr().err == ""
    assert any("Vehicle 'f' will" in each for each in tpet.check_scenario(path)["warnings"])


def test_vehicles_are_not_discarded_at_the_gate(config):
    assert own_metrics(config(routes=FLOOD, max_depart_delay=5)) == own_metrics(
        config(routes=FLOOD)
    )


def test_weather_and_seed_change_the_traffic(config):
    path = config()
    usual = own_metrics(path)
    assert own_metrics(path, weather="snowy").travel_time > 1.1 * usual.travel_time
    assert own_metrics(path, weather="sunny") == usual != own_metrics(path, traffic_seed=1)


@pytest.mark.parametrize("kind", ["sumo-cologne1", "crossings", "buses"])
def test_samples_repeat_differ_and_keep_the_volume(config, kind):
    evaluator = Evaluator([open_scenario(config(kind), Conditions(duration=300))], Rules(), None)
    untouched, one, again, other = (play(evaluator, OWN, Traffic(0, n)) for n in (None, 1, 1, 2))
    assert untouched != one == again != other
    assert one.vehicles == pytest.approx(untouched.vehicles, rel=0.1)


def test_trips_positions_and_names_line_up(config):
    evaluator = Evaluator([open_scenario(config(routes=FLOOD))], Rules(), None)
    with opened(evaluator, Traffic(), "file-plan") as episode:
        simulator = episode.simulator
        simulator.advance(100)
        names, positions = simulator.trip_names(), simulator.positions()
        assert len(names) == len(simulator.trips().due)
        places = simulator.ask(
            lambda _: [libsumo.vehicle.getPosition(names[n]) for n in positions.vehicle]
        )
        assert places == list(zip(positions.x, positions.y))
