import json
import random
import re

import pytest
from support.networks import flow, link, load, node, road, star, tee
from support.random_grids import awkward_scenario

from tpet.episode.baselines import controller_named
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.errors import InputError
from tpet.files import parse_json, validate
from tpet.scenario.cityflow import flow_file
from tpet.scenario.cityflow.demand import emission_steps
from tpet.scenario.cityflow.routing import ARRIVED, STRANDED, Router
from tpet.scenario.cityflow.schema import FlowEntry
from tpet.scenario.generator import GridSpec, generate_roadnet
from tpet.scenario.settings import Rules

ROUTE = "in0", "out1"


def metrics_of(scenario, sample=None):
    return play(
        Evaluator([scenario], Rules(), None), controller_named("random"), Traffic(0, sample)
    )


def test_emissions_follow_cityflows_counter():
    chance = random.Random(0)
    drawn = [round(10 ** chance.uniform(-0.5, 2.5), chance.randint(1, 9)) for _ in range(200)]
    for interval in [0.1, 1, 1.1, 3600 / 7, 1e300, *drawn]:
        steps, counter = [], interval
        for step in range(1200):
            while counter >= interval:
                steps.append(step)
                counter -= interval
            counter += 1
        assert emission_steps(interval, 1199) == steps, interval


def test_trips_are_in_order_of_departure_and_then_of_the_file():
    flows = [flow(ROUTE, 5, 10, 20), flow(ROUTE, 1, 15, 15), flow(ROUTE, 40, 0)]
    demand = load(tee()[0], flows, duration=41).demand
    assert demand.trips["depart"].tolist() == [0, 10, 15, 15, 20, 40]
    names = ["flow_2_0", "flow_0_0", "flow_0_1", "flow_1_0", "flow_0_2", "flow_2_1"]
    assert demand.valid_names == names


def test_anchors_are_joined_by_the_shortest_path():
    roadnet = generate_roadnet(GridSpec(rows=2, columns=3))
    anchors = ["road_0_1_0", "road_0_1_0", "road_2_1_0", "road_3_2_1"]
    scenario = load(roadnet, [flow(anchors)], duration=10)
    roads = [scenario.network.roads[number].id for number in scenario.demand.routes[0]]
    assert roads == ["road_0_1_0", "road_1_1_0", "road_2_1_0", "road_3_1_1", "road_3_2_1"]


def test_of_two_equal_paths_cityflows_is_taken():
    """CityFlow reports these routes for the same files."""
    paths = [
        ["road_0_1_0", "road_1_1_0", "road_2_1_1", "road_2_2_0"],
        ["road_3_2_2", "road_2_2_3", "road_2_1_2", "road_1_1_3"],
    ]
    scenario = load(generate_roadnet(GridSpec()), [flow(path[::3]) for path in paths], duration=10)
    roads = scenario.network.roads
    assert [[roads[number].id for number in route] for route in scenario.demand.routes] == paths


def test_a_road_that_its_junction_does_not_list_is_shut_as_in_cityflow():
    roadnet = generate_roadnet(GridSpec(rows=1, columns=1))
    next(j for j in roadnet["intersections"] if not j["virtual"])["roads"].remove("road_1_1_1")
    flows = [flow(["road_1_0_1", onward]) for onward in ("road_1_1_1", "road_1_1_0")]
    dropped, unlisted = load(roadnet, flows, duration=10).warnings()
    assert "1 flow entry ([0])" in dropped and '"roads" leaves out' in unlisted


def test_invalid_routes_are_counted_and_reported():
    routes = ROUTE, ["in0"], ["out1", "in0"], [], ["in0", "in0"]
    scenario = load(tee()[0], list(map(flow, routes)), duration=60)
    (warning,) = scenario.warnings()
    assert "invalid route" in warning and "4 flow entries ([1], [2], [3], ...)" in warning
    metrics = metrics_of(scenario)
    assert (metrics.vehicles, metrics.incidents["invalid_routes"]) == (6, 4)


@pytest.mark.parametrize(
    ("late", "report"),
    [
        (flow(ROUTE, 10, 0, 200), "11 trips would depart after the episode ends at 100 s"),
        (flow(ROUTE, 1, 100, 100), "1 trip would depart"),
        (flow(ROUTE, 1, 500), "1 trip would depart"),
        (flow(ROUTE, 30, 0, 100), None),
        (flow(ROUTE, 1, 99, 99), None),
    ],
)
def test_late_demand_is_counted(late, report):
    warnings = load(tee()[0], [flow(ROUTE), late], duration=100).warnings()
    assert [warning[: len(report or "")] for warning in warnings] == [report] * bool(report)


def test_stranded_vehicles_are_foreseen_and_counted():
    points = [{"x": 100.0 * n, "y": 0.0} for n in range(4)]
    nodes = [
        node("w", points[0]),
        node("x", points[1], [link("go_straight", "a", "b", [(0, 0)])], [(30, [0])]),
        node("y", points[2], [link("go_straight", "b", "c", [(1, 0)])], [(30, [0])]),
        node("z", points[3]),
    ]
    roads = [road(name, *nodes[n : n + 2], 2) for n, name in enumerate("abc")]
    flows = [flow("abc", 10, 0, 20), flow("bc", 10, 0, 0)]
    scenario = load({"intersections": nodes, "roads": roads}, flows, duration=100)
    stranding, no_signal = scenario.warnings()
    assert stranding.startswith("3 trips can be stranded") and "No signal" in no_signal
    metrics = metrics_of(scenario)
    assert (metrics.finished, metrics.incidents["stranded"]) == (1, 3)


def test_suspect_signals_are_reported():
    warnings = load(*star([(20, [0, 1]), (20, [2, 3])], short=[1])).warnings()
    assert warnings == [
        "No clearance in the file, so 5 s by default: 1 signal (centre).",
        "A road link that no phase makes green: 1 junction (centre).",
        "An approach shorter than a car, where vehicles may overrun a red: 1 road (in1).",
    ]


def test_the_seed_changes_the_traffic_and_repeats():
    files = star([(20, [0, 1, 2]), (20, [3, 4, 5])], lanes=(6, 6, 6))
    first, again, other = (
        metrics_of(load(*files, duration=200, traffic_seed=n)) for n in (1, 1, 2)
    )
    assert first == again != other


def test_a_sample_may_be_empty():
    scenario = load(tee()[0], [flow(ROUTE, 1, 0, 0)], duration=20)
    empty = next(n for n in range(1000) if not len(scenario.demand.sample(n).trips))
    assert metrics_of(scenario, empty).vehicles == 0


def test_routes_that_are_followed_together_go_as_each_does_alone():
    endings = set()
    for scenario in map(awkward_scenario, range(12)):
        router, routes = Router(scenario.network), scenario.demand.routes
        lanes, links, lengths, stuck = [], [], [], [False] * len(routes)
        for number, route in enumerate(routes):
            for lane in router.first_lanes(route) if route else ():
                steps = [(None, lane)]
                for place in range(1, len(route)):
                    if not (step := router.step(steps[-1][1], *route[place : place + 2])):
                        break
                    steps.append(step)
                lanes += [end for _, end in steps]
                links += [link for link, _ in steps[1:]]
                links.append(ARRIVED if len(steps) == len(route) else STRANDED)
                lengths.append(len(steps))
                stuck[number] |= links[-1] == STRANDED
        assert [each.tolist() for each in router.paths(routes)[1:]] == [lengths, lanes, links]
        assert router.can_strand(routes).tolist() == stuck
        endings.update(stuck)
    assert endings == {True, False}


def test_a_flow_file_reads_in_batches_as_it_would_whole(monkeypatch):
    def outcome(read):
        try:
            return list(read())
        except InputError as error:
            return "not JSON" if "JSON" in str(error) else str(error)

    monkeypatch.setattr(flow_file, "BATCH", 2)
    chance, flows = random.Random(0), [flow(ROUTE, interval=n) for n in range(1, 6)]
    texts = ["", "[]", " [ ]\n", "[] x", "[,]", "5", "{}", json.dumps(flows)[:-1] + ",]"]
    texts += [json.dumps(flows, indent=1), json.dumps([*flows, flow(ROUTE, interval=0)])]
    for _ in range(40):
        text = json.dumps(flows)
        place = chance.choice([0, len(text), *(m.start() + 1 for m in re.finditer("}, {", text))])
        texts.append(
            text[:place] + chance.choice(["", " ", "\t", "\f", ",", "]"]) + text[place + 1 :]
        )
    for content in (t.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"])) for t in texts):
        whole = outcome(lambda c=content: validate(list[FlowEntry], parse_json(c, "f"), "f"))
        found = outcome(lambda c=content: flow_file.FlowFile(c, "f"))
        assert found == whole
