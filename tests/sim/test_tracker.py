"""The tracker's books, against a plain account of the same random sightings."""

import random

import pytest

import tpet
from tpet.control.records import NONE
from tpet.scenario.settings import Rules
from tpet.sim.compiled_control import Control
from tpet.sim.simulator import NEVER
from tpet.sim.tracker import Tracker

LENGTH, SECONDS = 10.0, 80


@pytest.mark.parametrize("seed", range(3))
def test_waits_readings_and_visits_follow_the_sightings(seed):
    chance, control = random.Random(seed), Control(tpet.load_scenario("single").layout(Rules()))
    count = len(control.layout.lanes)
    junctions = [7, 7, 8] + [NONE] * (count - 3)
    tracker, on_map, presences = Tracker(control.guard, junctions, [LENGTH] * count), {}, set()
    for now in range(1, SECONDS):
        before, on_map = on_map, {}
        # The numbers keep growing, pedestrians have negative ones, and some leave and return.
        for trip in chance.sample([*range(-3, 0), *range(now, now + 20)], 21):
            was, wait = before.get(trip, (None, 0))
            lane = chance.choice([0, 1, 2, 3, NONE] + [was] * 12 * (was is not None))
            on_map[trip] = lane, (1 + wait * (lane == was)) * (chance.random() < 0.8)
        lanes, waits = zip(*on_map.values())
        speeds = [0.0 if wait else 5.0 for wait in waits]
        positions, kinds = (chance.choices(range(3), k=len(on_map)) for _ in range(2))
        tracker.update(now, list(on_map), lanes, speeds)

        distances = [0.0 if t < 0 else LENGTH - p for t, p in zip(on_map, positions)]
        rows = sorted(zip(lanes, distances, speeds, waits, kinds))
        readings, bounds = tracker.read(positions, kinds)
        for lane in range(count):
            own = [(*row[1:], 1.0) for row in rows if row[0] == lane]
            assert readings[bounds[lane] : bounds[lane + 1]].tolist() == own
            assert tracker.halted[lane] == sum(row[2] > 0 for row in own)
        standing = [(lane, wait) for lane, wait in on_map.values() if wait]
        assert tracker.stops() == (
            sum(lane < 3 for lane, _ in standing),
            sum(waits) / len(standing),
        )
        presences |= {(t, junctions[lane], now) for t, lane in zip(on_map, lanes) if lane < 3}

    visits = tracker.visits().tolist()
    assert [(t, j, arrived) for t, j, arrived, _ in visits] == sorted(
        ((t, j, now) for t, j, now in presences if (t, j, now - 1) not in presences),
        key=lambda visit: (visit[0], visit[2]),
    )
    assert presences == {
        (trip, junction, now)
        for trip, junction, arrived, left in visits
        for now in range(arrived, SECONDS if left == NEVER else left)
    }
