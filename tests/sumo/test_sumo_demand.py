"""Demand of every kind gives plain SUMO's figures, and samples with as much traffic."""

import random
from contextlib import closing
from statistics import fmean
from xml.etree import ElementTree

import numpy as np
import pytest

from tpet import check_scenario
from tpet.episode.controllers import OwnProgram
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.errors import InputError
from tpet.scenario.loading import open_scenario
from tpet.scenario.sampling import VOLUME_SPREAD
from tpet.scenario.settings import Conditions, Rules
from tpet.scenario.sumo.tools import run_tool
from tpet.sim.backends import open_simulator

libsumo = pytest.importorskip("libsumo")


def flow(name, timing='begin="0" end="200" period="4"', way="wc ce", more=""):
    start, end = way.split()
    return f'<flow id="{name}" from="{start}" to="{end}" {timing} {more}/>'


def trips(*types):
    return "".join(
        f'<trip id="t{n}" type="{types[n % len(types)]}" depart="{2 * n}" from="sc" to="cn"/>'
        for n in range(100)
    )


def calibrator(rate):
    return (
        '<route id="r" edges="wc ce"/><calibrator id="cal" edge="ce" pos="20">'
        f'<flow begin="0" end="200" route="r" vehsPerHour="{rate}"/></calibrator>'
    )


def metrics(scenario, sample=None):
    own = OwnProgram("file-plan", "file-plan")
    return play(Evaluator([scenario], Rules(), None), own, Traffic(0, sample))


def plain_sumo(path):
    """Return the number of vehicles and their delay."""
    output = path.with_name("trips.xml")
    options = "--tripinfo-output.write-unfinished", "--tripinfo-output.write-undeparted"
    run_tool("sumo", "-c", str(path), f"--tripinfo-output={output}", *options)
    rows = [
        [float(trip.get(key)) for key in ("duration", "departDelay", "timeLoss")]
        for trip in ElementTree.parse(output).iter("tripinfo")
    ]
    delays = [late + lost for duration, late, lost in rows if duration + late > 0]
    return len(delays), pytest.approx(fmean(delays), abs=0.01)


def assert_like_plain_sumo(path):
    scenario = open_scenario(path)
    untouched = metrics(scenario)
    assert (untouched.vehicles, untouched.delay) == plain_sumo(path)
    sample = metrics(scenario, 1)
    assert sample != untouched
    assert sample.vehicles == pytest.approx(untouched.vehicles, rel=VOLUME_SPREAD)
    scenario.rehearse()
    return scenario


BASE = flow("base")
CAR = '<vehicle id="v0" depart="{}"><route edges="sc cn"/></vehicle>'
RIDER = '<person id="p" depart="{}"><ride from="sc" to="cn" lines="v0"/></person>'
FREIGHT = (
    '<container id="k" depart="triggered"><transport from="sc" to="cn" lines="v0"/></container>'
)
DRIVERS = (
    '<personFlow id="p" begin="0" end="200" period="4">'
    '<personTrip from="wc" to="ce" modes="car"/></personFlow>'
)
BUS = flow("bus", 'period="10" number="90"', "sc cn", 'line="1"')
UNTIMED = flow("f", 'period="2"')
DEMANDS = {
    "rider": {"routes": BASE + CAR.format(5) + RIDER.format("triggered")},
    "freight": {"routes": BASE + CAR.format(5) + FREIGHT},
    "waiting car": {"routes": BASE + CAR.format("triggered") + RIDER.format(50)},
    "people who drive": {"routes": DRIVERS},
    "in an additional file": {"routes": " ", "additional": CAR.format(90) + BASE},
    "wrapped": {"routes": f"<vehicles>{BASE}</vehicles>"},
    "interval": {"routes": f'<interval begin="0" end="95">{BUS}{UNTIMED}</interval>'},
    "days": {
        "routes": flow("f", 'begin="1:0:00:20" end="24:03:00" perHour="900"'),
        "begin": "24:00:00",
        "end": "1:0:3:20",
    },
    "bus listed early": {"routes": flow("bus", 'begin="90" period="30"', more='line="1"') + BASE},
    "scale": {"routes": BASE, "scale": 1.5},
    "scale of a type": {"routes": '<vType id="a" scale="0.5"/><vType id="b"/>' + trips("a", "b")},
    "calibrator adds": {"routes": " ", "additional": calibrator(700).replace('"ce" p', '"wc" p')},
    "calibrator removes": {"routes": BASE, "additional": calibrator(100)},
    "vaporizer": {"routes": BASE, "additional": '<vaporizer id="ce" begin="0" end="200"/>'},
}


@pytest.mark.parametrize("kind", DEMANDS)
def test_a_kind_of_demand_runs_as_in_plain_sumo(config, kind):
    assert_like_plain_sumo(config(**{"end": 200} | DEMANDS[kind]))


@pytest.mark.parametrize(
    ("routes", "options"),
    [
        (BASE, {"begin": 100}),
        (BASE, {"scale": 2}),
        (BASE, {"begin": 150}),
        (BASE, {"route_files": None}),
        (BASE + trips("DEFAULT_VEHTYPE"), {"route_steps": 20}),
    ],
    ids=["flow", "no begin", "wrong begin", "state alone", "trips"],
)
def test_a_saved_state_runs_as_in_plain_sumo(config, routes, options):
    before = {name: options.get(name) for name in ("scale", "route_steps")}
    path = config(routes=routes, end=200, **before)
    saving = "--save-state.times=100", "--save-state.files=warm.xml.gz", "--save-state.rng"
    run_tool("sumo", "-c", path.name, *saving, folder=path.parent)
    path = config(routes=routes, **{"end": 200, "load_state": "warm.xml.gz"} | options)
    scenario = assert_like_plain_sumo(path)
    assert f"{metrics(scenario).vehicles} trips in 100 s" in scenario.describe_demand()
    with pytest.raises(InputError, match=r"load-state.offset: .* begin at 100 s"):
        open_scenario(config(load_state="warm.xml.gz", **{"load_state.offset": 100}))


def test_every_trip_of_an_unsorted_file_runs(config, tmp_path):
    late, ridden = flow("late", 'begin="100" end="200" period="10"'), CAR.format(9)
    scenario = open_scenario(config(routes=late + ridden + BASE + RIDER.format("triggered")))
    assert metrics(scenario).vehicles == 61
    assert "city.rou.xml is not sorted" in scenario.warnings()[0]
    assert open_scenario(scenario.save(tmp_path / "kept")).fingerprint == scenario.fingerprint


@pytest.mark.parametrize("opt_out", ["has.tripinfo.device", "device.tripinfo.probability"])
def test_a_type_cannot_leave_the_figures(config, opt_out):
    kind = f'<vType id="a"><param key="{opt_out}" value="0"/></vType>'
    assert metrics(open_scenario(config(routes=kind + flow("f", more='type="a"')))).vehicles == 50


def drawn_timing(chance, begin):
    end, period = begin + chance.randint(300, 900), chance.uniform(1, 4)
    return f'begin="{begin}" ' + chance.choice(
        [
            f'end="{end}" period="{period}"',
            f'end="{end}" vehsPerHour="{3600 / period}"',
            f'end="{end}" number="{chance.randint(100, 400)}"',
            f'period="{period}" number="{chance.randint(100, 400)}"',
            f'period="exp({1 / period})"',
            f'probability="{1 / period}"',
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_samples_keep_the_volume_of_any_flows(config, seed):
    chance = random.Random(seed)
    begins = sorted(chance.randrange(300) for _ in range(6))
    routes = "".join(flow(f"f{n}", drawn_timing(chance, begin)) for n, begin in enumerate(begins))
    scenario = open_scenario(config(routes=routes, begin=chance.choice([0, 200]), end=900))
    due = int(scenario.describe_demand().removeprefix("about ").split()[0].replace(",", ""))
    files = (scenario.episode_files(None, n)["route-files.0.xml"] for n in range(20))
    shares = np.array([file.count(b"<trip ") / due for file in files])
    # Each trip is dropped or doubled by its own draw, so a count has a little noise of its own.
    assert np.abs(shares - 1).max() <= VOLUME_SPREAD + 3 * np.sqrt(VOLUME_SPREAD / due)
    assert shares.mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "options",
    [
        {"routes": "".join(flow(f"f{n}", 'begin="0" number="600000"') for n in range(100))},
        {"routes": BASE, "scale": 1e6},
        {"routes": '<vType id="a" scale="1e6"/>' + flow("f", more='type="a"')},
    ],
    ids=["flows", "scale", "type"],
)
def test_the_limit_holds_for_all_trips_together(config, options):
    with pytest.raises(InputError, match="over the limit of 5,000,000 trips"):
        open_scenario(config(**options))


@pytest.mark.parametrize(
    "lost",
    [
        '<trip id="lost" depart="{}" from="wc" to="rb"/>',
        '<vehicle id="lost" depart="{}"><route edges="wc rb"/></vehicle>',
        '<trip id="lost" depart="{}" from="ar" to="rb"/>',
        '<trip id="lost" depart="{}" from="wc" to="ce" departLane="7"/>',
        '<flow id="lost" begin="{}" number="1" probability="0.0001" from="wc" to="rb"/>',
    ],
    ids=["no path", "broken route", "not allowed", "no such lane", "rare"],
)
def test_check_names_a_trip_that_would_stop_an_episode(config, lost, monkeypatch):
    path = config("railway", BASE + lost.format(150), end=200)
    with pytest.raises(InputError, match="'lost'"):
        check_scenario(path)
    monkeypatch.setattr("tpet.scenario.sumo.demand.CITY_TRIPS", 1)
    with pytest.raises(InputError, match="'lost'"):
        check_scenario(path)
    with pytest.raises(InputError, match="'lost'"):
        metrics(open_scenario(path), 1)


def test_a_citys_trips_are_tried_within_a_minute_unless_their_times_matter(config):
    crowd = flow("crowd", 'begin="0" end="3600" number="30000"')
    last = '<vehicle id="lost" depart="3599"><route edges="wc rb"/></vehicle>'
    scenario = open_scenario(config("railway", crowd + last, end=3600))
    assert scenario.demand.every_trip(3600)[1] == 60
    with pytest.raises(InputError, match="'lost'"):
        scenario.rehearse()
    calibrated = open_scenario(config(routes=crowd, additional=calibrator(100), end=3600))
    assert calibrated.demand.every_trip(3600)[1] == 3600


def test_check_passes_over_a_trip_after_the_episode(config):
    path = config("railway", BASE + '<trip id="lost" depart="150" from="wc" to="rb"/>')
    assert check_scenario(path, duration=100)["demand"] == "25 trips in 100 s"


def test_weather_applies_once_to_every_type_and_limit(config):
    routes = (
        '<vTypeDistribution id="mix"><vType id="car" maxSpeed="50"/>'
        '<vType id="van" maxSpeed="12" speedDev="0"/></vTypeDistribution>'
        + flow("f", more='type="mix" departSpeed="12"')
        + '<trip id="late" depart="280" from="wc" to="ce"/><vType id="copy" refId="car"/>'
    )
    sign = '<variableSpeedSign id="s" lanes="sc_0"><step time="5" speed="10"/></variableSpeedSign>'
    scenario = open_scenario(config(routes=routes, additional=sign), Conditions(weather="snowy"))
    control = Evaluator([scenario], Rules(), None).control(0)
    with closing(open_simulator(scenario, "sumo", control)) as simulator:
        simulator.advance(290)
        speeds = simulator.ask(
            lambda _: [
                *map(libsumo.vehicletype.getMaxSpeed, ("car", "van", "copy")),
                *map(libsumo.lane.getMaxSpeed, ("sc_0", "sc_1")),
            ]
        )
    assert speeds == pytest.approx([0.7 * usual for usual in (50, 12, 50, 10, 13)])
