"""Seeded grids in CityFlow's format, tidy and awkward."""

import json
import random
from itertools import product

from tpet.scenario.cityflow.scenario import SourceFile, read_cityflow
from tpet.scenario.generator import HEADINGS, GridSpec, generate_flow, generate_roadnet
from tpet.scenario.settings import Conditions


def grid_spec(seed, duration=300):
    chance = random.Random(seed)
    return GridSpec(
        rows=chance.randint(1, 2),
        columns=chance.randint(2, 3),
        spacing=chance.choice([60, 120, 300]),
        speed=chance.choice([8, 11.111, 16.5]),
        rates={side: chance.randint(200, 1200) for side in HEADINGS},
        duration=duration,
        seed=seed,
    )


def awkward_files(seed, duration=300):
    """Return a roadnet and a flow with bends, shared lanes, dead ends, a mixed fleet, routes
    with gaps or with no path, and a random plan at each junction.
    """
    chance = random.Random(seed)
    spec = grid_spec(seed, duration).model_copy(update={"spacing": chance.choice([50, 150])})
    roadnet, flow = generate_roadnet(spec), generate_flow(spec)
    points = {junction["id"]: junction["point"] for junction in roadnet["intersections"]}
    for point, axis in product(points.values(), "xy"):
        point[axis] += chance.randint(-30, 30) / 4
    for road in roadnet["roads"]:
        start, end = points[road["startIntersection"]], points[road["endIntersection"]]
        bend = {axis: (start[axis] + end[axis]) / 2 + chance.randint(-9, 9) for axis in "xy"}
        road["points"] = [start, bend, end] if spec.spacing > 100 else [start, end]
        lane = {"width": chance.choice([3, 3.5]), "maxSpeed": chance.choice([8, 11.111, 16.5])}
        road["lanes"] = [lane] * chance.randint(1, 4)
    lanes = {road["id"]: range(len(road["lanes"])) for road in roadnet["roads"]}
    for junction in roadnet["intersections"]:
        if not junction["virtual"]:
            _rewire(junction, lanes, chance)
    fleet = [flow[0]["vehicle"] | _vehicle(chance) for _ in range(3)]
    for entry in flow:
        entry["vehicle"], route, draw = chance.choice(fleet), entry["route"], chance.random()
        if draw < 0.1:
            entry["route"] = [route[0], route[-1]]
        elif draw < 0.13:
            entry["route"] = chance.choice([route[:1], route[::-1]])
        elif draw < 0.16:
            # CityFlow's usual build aborts on an interval under a second.
            entry.update(interval=chance.choice([1, 2.5, 7]), endTime=entry["startTime"] + 10)
    return roadnet, flow


def files_with_equal_paths(seed, duration=300):
    """Return a regular grid, with its roads in any order, and trips that give only their ends."""
    chance, spec = random.Random(seed), GridSpec(rows=3, columns=3, duration=duration, seed=seed)
    roadnet, flow = generate_roadnet(spec), generate_flow(spec)
    for junction in roadnet["intersections"]:
        chance.shuffle(junction["roads"])
    for entry in flow:
        del entry["route"][1:-1]
    return roadnet, flow


def _rewire(junction, lanes, chance):
    junction["width"] = chance.choice([6, 12, 17])
    for link in junction["roadLinks"]:
        starts, ends = lanes[link["startRoad"]], lanes[link["endRoad"]]
        pairs = product(_some(starts, chance), ends if chance.random() < 0.9 else ends[:1])
        link["laneLinks"] = [{"startLaneIndex": a, "endLaneIndex": b} for a, b in pairs]
    links = range(len(junction["roadLinks"]))
    phases = [_some(links, chance) for _ in range(chance.choice([0, 2, 3, 5]))]
    unserved = [link for link in links if not any(link in phase for phase in phases)]
    junction["trafficLight"]["lightphases"] = [
        {"time": chance.choice([8, 12.5, 20]), "availableRoadLinks": phase}
        for phase in [*phases, unserved]
    ]


def _some(items, chance):
    return sorted(chance.sample(items, chance.randint(1, (len(items) + 1) // 2)))


def _vehicle(chance):
    choices = {
        "length": [4, 5, 12],
        "maxSpeed": [9, 11.111, 16.5],
        "maxPosAcc": [2, 2.5],
        "usualPosAcc": [1, 2],
        "usualNegAcc": [2.5, 4.5],
        "minGap": [1, 2.5],
        "headwayTime": [1, 1.5, 2],
    }
    return {key: chance.choice(values) for key, values in choices.items()}


def from_files(roadnet, flow, duration=300, **conditions):
    files = (SourceFile("generated", json.dumps(each).encode()) for each in (roadnet, flow))
    return read_cityflow("generated", *files, Conditions(duration=duration, **conditions))


def tidy_scenario(seed, duration=300, **conditions):
    spec = grid_spec(seed, duration)
    return from_files(generate_roadnet(spec), generate_flow(spec), duration, **conditions)


def awkward_scenario(seed, duration=300, **conditions):
    return from_files(*awkward_files(seed, duration), duration, **conditions)
