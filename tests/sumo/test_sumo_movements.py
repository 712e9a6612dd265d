"""Results by movement and by class agree with SUMO's own outputs."""

import csv
from collections import Counter, defaultdict
from itertools import pairwise
from statistics import fmean
from xml.etree import ElementTree

import numpy as np
import pytest

import tpet
from tpet.errors import LimitReachedError

libsumo = pytest.importorskip("libsumo")

SECONDS = 400
# Light enough that all get onto the map at once, and arrive before the end.
CARS = "".join(
    f'<flow id="{a}.{b}" from="{a}" to="{b}" begin="{n}" end="240" period="12" departLane="best"/>'
    for n, (a, b) in enumerate([("wc", "ce"), ("ec", "cs"), ("sc", "cn"), ("nc", "cw")])
)
OTHERS = (
    '<vType id="coach" vClass="bus"/><vType id="bike" vClass="bicycle"/>'
    '<flow id="b" type="coach" from="ec" to="cw" begin="8" end="200" period="60">'
    '<stop edge="ec" endPos="120" duration="20"/></flow>'
    '<flow id="k" type="bike" from="sc" to="ce" begin="9" end="200" period="48"/>'
    '<personFlow id="p" begin="10" end="200" period="17" departPos="-15">'
    '<walk from="wc" to="ce" arrivalPos="15"/></personFlow>'
)


def sumo_outputs(path, folder, seconds=SECONDS):
    files = {name: folder / f"{name}.xml" for name in ("tripinfo", "vehroute", "fcd")}
    options = [f"--{name}-output={file}" for name, file in files.items()]
    options += ["--vehroute-output.exit-times", "--vehroute-output.write-unfinished"]
    options += ["--tripinfo-output.write-unfinished", "--device.emissions.probability=1"]
    libsumo.start(["sumo", "-c", str(path), "-W", "--precision=4", *options])
    libsumo.simulationStep(libsumo.simulation.getTime() + seconds)
    libsumo.close()
    return [ElementTree.parse(file).getroot() for file in files.values()]


def mean(elements, key):
    return fmean(float(each.get(key)) for each in elements)


def test_each_turn_agrees_with_trip_output_and_floating_car_data(config, tmp_path):
    path = config(routes=CARS, end=SECONDS)
    trips, _, sightings = sumo_outputs(path, tmp_path)
    result = tpet.evaluate(path, "file-plan", by_movement=True)
    queues = defaultdict(lambda: np.zeros(SECONDS))
    for second, step in enumerate(sightings):
        for each in step:
            if float(each.get("speed")) < 0.1 and float(each.get("pos")) > 6:  # not as it enters
                queues[each.get("id").rpartition(".")[0]][second] += 1
    used = [each for each in result.movements if each.is_turn and each.volume]
    assert [each.name for each in used] == [
        *("eastbound straight", "northbound straight", "westbound left", "southbound right")
    ]
    for each in used:
        flow = f"{each.approach}.{each.to}"
        own = [trip for trip in trips if trip.get("id").startswith(flow)]
        assert (each.volume, each.unserved) == (len(own), 0)
        assert each.stops == pytest.approx(mean(own, "waitingCount"), abs=0.001)
        assert each.queue_95 == np.quantile(queues[flow], 0.95, method="inverted_cdf") > 0
        # SUMO's figure goes on to the end of the road after the junction.
        assert 0 < mean(own, "timeLoss") - each.delay < 3
    assert result.stops == pytest.approx(mean(trips, "waitingCount"))
    for name, figure in ("fuel_abs", result.fuel), ("CO2_abs", result.co2):
        total = sum(float(each.get(name)) for each in trips.iter("emissions"))
        assert figure == pytest.approx(total / 1e6, rel=0.02)


def test_delay_is_sumos_time_loss_when_trips_end_just_past_the_junction(config, tmp_path):
    path = config(routes=CARS.replace("departLane", 'arrivalPos="0" departLane'), end=SECONDS)
    trips, *_ = sumo_outputs(path, tmp_path)
    signal = tpet.evaluate(path, "file-plan", by_movement=True).movements[-1]
    assert signal.volume == len(trips)
    assert signal.delay == pytest.approx(
        mean(trips, "timeLoss") + mean(trips, "departDelay"), abs=0.01
    )


@pytest.mark.parametrize("kind", ["sumo-cologne3", "short", "joined"])
def test_volumes_agree_with_route_output(config, tmp_path, kind):
    path = config(kind)
    _, vehicles, _ = sumo_outputs(path, tmp_path, 300)
    passed = Counter()
    for vehicle in vehicles.iter("vehicle"):
        route = list(vehicle.iter("route"))[-1]
        left = sum(float(time) >= 0 for time in route.get("exitTimes").split())
        passed.update(list(pairwise(route.get("edges").split()))[:left])
    results = tpet.evaluate(path, "file-plan", duration=300, by_movement=True).movements
    turns = [each for each in results if each.is_turn]
    # SUMO counts at the stop line, so it includes those who are inside the junction at the end.
    inside = [passed[each.approach, each.to] - each.volume for each in turns]
    assert (
        min(inside) == 0 and max(inside) <= 3 and sum(inside) < 0.05 * sum(e.volume for e in turns)
    )
    if kind == "joined":
        assert len(vehicles) > results[-1].volume < sum(each.volume for each in turns)


def test_delay_by_class_agrees_with_trip_output(config, tmp_path):
    path, output = config("crossings", routes=CARS + OTHERS, end=SECONDS), tmp_path / "trips.csv"
    trips, *_ = sumo_outputs(path, tmp_path)
    result = tpet.evaluate(path, "file-plan", by_movement=True, trips=output)
    for kind, figure in ("coach", result.bus_delay), ("bike", result.bicycle_delay):
        own = trips.findall(f"tripinfo[@vType='{kind}']")
        assert figure == pytest.approx(mean(own, "timeLoss") + mean(own, "departDelay"), abs=0.01)
    walks = list(trips.iter("walk"))
    assert result.pedestrian_delay == pytest.approx(mean(walks, "waitingTime"), abs=1.5)
    crossings = [each for each in result.movements if each.turn == "crossing" and each.volume]
    assert sum(each.volume for each in crossings) >= len(walks)
    waited = sum(each.total_delay for each in crossings)
    assert waited == pytest.approx(result.pedestrian_delay * len(walks)) and waited > 0
    rows = {row["vehicle"]: row for row in csv.DictReader(output.read_text().splitlines())}
    assert (rows["b.0"]["type"], rows["b.0"]["route"]) == ("coach", "ec cw")


def test_green_times_are_those_of_the_plan(config):
    phases = tpet.evaluate(config(), "file-plan", by_movement=True).phases
    libsumo.start(["sumo", "-c", str(config())])
    plan = libsumo.trafficlight.getAllProgramLogics("c")[0].phases
    planned = [plan[each.phase].duration for each in phases]
    libsumo.close()
    assert [(e.shortest_green, e.longest_green, e.skipped) for e in phases] == [
        (s, s, 0) for s in planned
    ]
    assert len({each.movements for each in phases}) == len(phases) > 1


def test_a_search_can_lower_the_delay_of_buses(config, tmp_path):
    path = config(routes=CARS + OTHERS.partition("<personFlow")[0].replace('"60"', '"15"'), end=80)
    with pytest.raises(LimitReachedError):  # the seeds are enough
        tpet.evolve(
            path, objective={"bus_delay": 1}, request_limit=0, episodes=1, from_scratch=True,
            caf=False, workers=1, out=tmp_path / "run",
        )  # fmt: skip
    scored = [c for c in tpet.open_run(tmp_path / "run").candidates() if c.status == "scored"]
    assert len({each.fitness for each in scored}) > 1
    in_order = sorted(scored, key=lambda each: each.metrics.bus_delay)
    assert [each.fitness for each in in_order] == sorted(each.fitness for each in scored)
