"""What every backend must do. Each plays one episode, which is watched second by second."""

import pickle
import tempfile
from collections import Counter
from contextlib import closing
from functools import cache
from itertools import pairwise
from math import dist
from statistics import fmean
from typing import NamedTuple

import numpy as np
import pytest
from support.driving import drive, on_map, readings, run, trip_record

from tpet.control.records import STOPPED_SPEED
from tpet.scenario.generator import HEADINGS, GridSpec, generate_flow
from tpet.scenario.loading import generate
from tpet.scenario.settings import Conditions, Rules
from tpet.sim.backends import open_simulator
from tpet.sim.compiled_control import Control
from tpet.sim.simulator import NEVER, Stops

SPEC = GridSpec(rows=1, columns=2, spacing=150, duration=200, rates=dict.fromkeys(HEADINGS, 700))
BRAKING_SECONDS = 3  # from top speed
MODULES = {"builtin": "numba", "cityflow": "cityflow", "sumo": "libsumo"}


class Second(NamedTuple):
    time: int
    lights: list
    guards_lights: list
    lanes: list
    vehicles: dict
    stops: Stops


@pytest.fixture(scope="module", params=[*MODULES, "cityflow+lane-change"])
def backend(request):
    pytest.importorskip(MODULES[request.param.partition("+")[0]])
    return request.param


@pytest.fixture
def repeatable(backend):
    if "+" in backend:
        pytest.skip("CityFlow's lane changing depends on where its vehicles lie in memory")


@cache
def scenario_for(backend, **conditions):
    if backend == "sumo":
        from tpet.scenario.sumo.generating import generate_sumo

        return generate_sumo("pair", SPEC, Conditions(**conditions))
    return generate("pair", SPEC, Conditions(lane_change="+" in backend, **conditions))


def start(backend, sample=None, mode="guarded", scenario=None):
    scenario = scenario or scenario_for(backend)
    control = Control(scenario.layout(Rules(), mode))
    return closing(open_simulator(scenario, backend.partition("+")[0], control, sample))


def played(backend, **choices):
    with start(backend, **choices) as simulator:
        return trip_record(run(simulator, SPEC.duration))


@cache
def watched(backend):
    with start(backend) as simulator:
        seconds = [
            Second(s.time, s.lights(), s.control.lights(), readings(s), on_map(s), s.stops())
            for s in drive(simulator, SPEC.duration)
        ]
        return seconds, trip_record(simulator), simulator.control


def approaches(layout):
    return {lane for signal in layout.signals for link in signal.links for lane in link.lanes}


def test_it_starts_empty(backend):
    with start(backend) as simulator:
        assert (simulator.time, simulator.stops(), on_map(simulator)) == (0, (0, 0), {})
        assert not any(readings(simulator))
        trips = trip_record(simulator)
    assert trips["due"] == trips["visits"] == trips["names"] == []


def test_it_counts_those_who_stand_on_each_lane(backend):
    with start(backend) as simulator:
        for _ in drive(simulator, 90):
            standing = [sum(r[1] < STOPPED_SPEED for r in lane) for lane in readings(simulator)]
            assert simulator.halted().tolist() == standing
    assert any(standing)


def test_it_shows_the_guards_lights(backend):
    seconds, _, control = watched(backend)
    assert [second.time for second in seconds] == list(range(1, SPEC.duration + 1))
    assert all(second.lights == second.guards_lights for second in seconds)
    greens = {green.lights for green in control.layout.signals[0].greens}
    assert {second.lights[0] for second in seconds} > greens


def test_traffic_obeys_those_lights(backend):
    """A vehicle that stands at a line stays there through red, and leaves on green."""
    seconds, _, control = watched(backend)
    went = Counter()
    for before, after in pairwise(seconds):
        for signal, lights in zip(control.layout.signals, after.lights):
            for link, letter in zip(signal.links, lights):
                first, then = (second.lanes[link.lanes[0]][:1] for second in (before, after))
                if first and first[0][0] < 2 and first[0][2] > BRAKING_SECONDS:
                    went[letter] += not then or then[0][1] > 1
                    went["held"] += letter == "r"
    assert went["r"] == 0
    assert went["G"] > 5 and went["held"] > 100


def test_a_file_plan_runs_on_its_own_timing(backend):
    with start(backend, mode="file-plan") as simulator:
        shown = [s.lights()[0] for s in drive(simulator, 100)]
    changes = [second for second, (a, b) in enumerate(pairwise(shown)) if a != b]
    assert len(changes) >= 3
    assert {b - a for a, b in pairwise(changes)} <= {5, 30}


def test_every_trip_is_waiting_on_the_map_or_finished(backend):
    seconds, trips, _ = watched(backend)
    due, entered, finished = (np.array(trips[key]) for key in ("due", "entered", "finished"))
    assert sorted(due) == [entry["startTime"] for entry in generate_flow(SPEC)]
    assert len(set(trips["names"])) == len(due)
    assert ((entered == NEVER) | (entered >= due)).all()
    assert ((finished == NEVER) | ((finished > entered) & (entered != NEVER))).all()
    assert (finished != NEVER).sum() > 30
    for second in seconds:
        came, went = (((t != NEVER) & (t < second.time)).sum() for t in (entered, finished))
        assert len(second.vehicles) == came - went, second.time
        assert sum(map(len, second.lanes)) <= came - went


def test_free_flow_time_is_the_distance_covered_at_top_speed(backend):
    seconds, trips, _ = watched(backend)
    covered = sum(speed for second in seconds for *_, speed in second.vehicles.values())
    # Backends differ on the second in which a vehicle enters or leaves.
    assert sum(trips["free_flow"]) == pytest.approx(covered / SPEC.speed, abs=len(trips["due"]))
    for entered, finished, free_flow in zip(
        trips["entered"], trips["finished"], trips["free_flow"]
    ):
        end = SPEC.duration if finished == NEVER else finished + 1
        assert 0 <= free_flow <= (0 if entered == NEVER else end - entered)


def test_readings_run_from_the_stop_line_backwards(backend):
    seconds, _, control = watched(backend)
    for second in seconds:
        for lane, rows in zip(control.layout.lanes, second.lanes):
            distances = [distance for distance, *_ in rows]
            assert distances == sorted(distances)
            assert all(0 <= distance <= lane.length for distance in distances)
            assert all((wait > 0) == (speed < STOPPED_SPEED) for _, speed, wait, _ in rows)


def test_stops_agree_with_the_readings(backend):
    seconds, trips, control = watched(backend)
    lanes, longest = approaches(control.layout), 0
    for second in seconds:
        waits = [wait for rows in second.lanes for _, _, wait, _ in rows if wait]
        queued = sum(wait > 0 for lane in lanes for _, _, wait, _ in second.lanes[lane])
        assert second.stops.on_approaches == queued
        if waits and len(waits) == sum(v[2] < STOPPED_SPEED for v in second.vehicles.values()):
            assert second.stops.mean_wait == pytest.approx(fmean(waits))
        longest = max([longest, *waits])
    assert trips["longest_stop"] == longest > 20
    assert 20 < control.guard.signals["worst_red"].max() <= control.layout.max_red


def test_visits_account_for_everyone_on_the_approaches(backend):
    seconds, trips, control = watched(backend)
    visits, lanes = trips["visits"], approaches(control.layout)
    assert visits == sorted(visits, key=lambda visit: (visit[0], visit[2]))
    assert len({junction for _, junction, _, _ in visits}) == len(control.layout.signals)
    for second in seconds:
        here = sum(a <= second.time and not a <= left <= second.time for *_, a, left in visits)
        assert here == sum(len(second.lanes[lane]) for lane in lanes)


def test_vehicles_keep_their_numbers_and_move_smoothly(backend):
    seconds, *_ = watched(backend)
    gone = set()
    for before, after in pairwise(second.vehicles for second in seconds):
        gone |= before.keys() - after.keys()
        assert not gone & after.keys()
        for vehicle in before.keys() & after.keys():
            assert dist(before[vehicle][:2], after[vehicle][:2]) < 1.5 * SPEC.speed
            assert 0 <= after[vehicle][2] <= SPEC.speed + 0.01


def test_a_pickled_scenario_plays_the_same_unwatched(backend, repeatable):
    scenario = pickle.loads(pickle.dumps(scenario_for(backend)))
    assert played(backend, scenario=scenario) == watched(backend)[1]


def test_one_long_advance_equals_many_short_ones(backend, repeatable):
    with start(backend, mode="file-plan") as simulator:
        simulator.advance(SPEC.duration)
        at_once = trip_record(simulator)
    assert at_once == played(backend, mode="file-plan")


def test_a_sample_is_other_traffic_and_repeats(backend, repeatable):
    sample, untouched = played(backend, sample=1), watched(backend)[1]
    assert sample == played(backend, sample=1)
    assert untouched["due"] != sample["due"] != played(backend, sample=2)["due"]
    assert len(sample["due"]) == pytest.approx(len(untouched["due"]), rel=0.15)


def test_snow_slows_the_traffic(backend):
    with start(backend, scenario=scenario_for(backend, weather="snowy")) as simulator:
        fastest = max(s.positions().speed.max(initial=0) for s in drive(simulator, 40))
    assert fastest == pytest.approx(0.7 * SPEC.speed, abs=0.01)


def test_closing_leaves_no_files_and_can_be_repeated(backend, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with start(backend) as simulator:
        run(simulator, 5).close()
    assert not list(tmp_path.iterdir())
