"""The work that the engine leaves out changes nothing."""

import math

import numpy as np
import pytest
from support.driving import drive, readings, run, trip_record
from support.random_grids import awkward_scenario, tidy_scenario

from tpet.control.records import NONE, STOPPED_SPEED
from tpet.scenario.settings import Rules
from tpet.sim.builtin import roads
from tpet.sim.builtin.simulator import BuiltinSimulator, prepare
from tpet.sim.compiled_control import Control

SECONDS = 400


@pytest.fixture(
    scope="module",
    params=[(build, seed) for build in (tidy_scenario, awkward_scenario) for seed in range(3)],
    ids=lambda param: f"{param[0].__name__}-{param[1]}",
)
def scenario(request):
    build, seed = request.param
    return build(seed, SECONDS)


def start(scenario):
    return BuiltinSimulator(scenario, Control(scenario.layout(Rules(max_red=600))), None)


def make_all_busy(world):
    """Return how many were resting."""
    vehicles = world.vehicles
    slots = np.flatnonzero(vehicles["segment"][: world.tally["slots"][0]] != NONE)
    asleep, listed = slots[~vehicles["awake"][slots]], world.tally["awake"][0]
    coasting = (vehicles["position"] < vehicles["coasts_to"])[slots].sum()
    world.awake[listed : listed + len(asleep)] = asleep
    world.tally["awake"] += len(asleep)
    vehicles["awake"][slots], vehicles["coasts_to"][slots] = True, -math.inf
    return len(asleep), coasting


def test_vehicles_move_the_same_if_none_ever_rests(scenario):
    never = start(scenario)
    resting = [make_all_busy(never.world) for _ in drive(never, SECONDS)]
    usual = run(start(scenario), SECONDS)
    assert (never.vehicles(), trip_record(never)) == (usual.vehicles(), trip_record(usual))
    assert np.sum(resting, axis=0).min() > 0


def test_a_free_slot_leaves_the_awake_list_in_the_next_step(scenario):
    free_before, freed = set(), 0
    for simulator in drive(start(scenario), SECONDS):
        world = simulator.world
        slots = world.vehicles[world.awake[: world.tally["awake"][0]]]
        free = set(slots["trip"][slots["segment"] == NONE])
        assert not free & free_before
        free_before, freed = free, freed + len(free)
    assert freed > 20


@pytest.mark.parametrize("bits", [0, 3])
def test_vehicles_yield_the_same_at_crossings_that_have_no_bit(scenario, bits, monkeypatch):
    usual = run(start(scenario), SECONDS)
    monkeypatch.setattr(roads, "LAST_BIT", bits)
    prepare.cache_clear()
    thorough = run(start(scenario), SECONDS)
    prepare.cache_clear()
    assert not np.array_equal(thorough.world.crossings, usual.world.crossings)
    assert (thorough.vehicles(), trip_record(thorough)) == (usual.vehicles(), trip_record(usual))


def test_the_guard_times_the_same_reds_as_if_it_looked_at_every_link(scenario):
    simulator = start(scenario)
    guard = simulator.control.guard
    for now in range(SECONDS):
        thorough = simulator.control.copy()
        thorough.show_lights(now)
        simulator.advance(1)
        thorough.watch_reds(simulator.halted())
        assert np.array_equal(guard.links, thorough.guard.links), now
        assert np.array_equal(guard.signals, thorough.guard.signals), now
        if now % 20 == 19:
            simulator.control.observe(simulator.read(), now + 1)
            simulator.control.choose(np.random.default_rng(now).random(len(guard.phases)))
    assert guard.signals["worst_red"].max() > 10


def test_readings_and_stops_are_those_of_the_vehicles(scenario):
    lanes, began = scenario.network.lanes, {}
    for simulator in drive(start(scenario), SECONDS):
        now, expected = simulator.time, {lane.id: [] for lane in lanes}
        vehicles = simulator.vehicles()
        began = {
            (name, segment): began.get((name, segment), now - 1)
            for name, (segment, _, speed) in vehicles.items()
            if speed < STOPPED_SPEED
        }
        for name, (segment, at, speed) in vehicles.items():
            expected.get(segment, []).append((at, speed, now - began.get((name, segment), now)))
        assert readings(simulator) == [
            sorted((lane.length - at, speed, wait, 0) for at, speed, wait in expected[lane.id])
            for lane in lanes
        ]
        waits = [now - since for since in began.values()]
        assert simulator.stops().mean_wait == sum(waits) / max(1, len(waits))
