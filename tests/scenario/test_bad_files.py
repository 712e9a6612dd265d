"""Bad input is refused with the file, the place and the cause."""

import json
import math
import random
import subprocess
import sys
from functools import reduce
from operator import getitem

import pytest
from support.networks import load, star, tee, write

from tpet import files
from tpet.episode.baselines import controller_named
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.metrics import METRICS
from tpet.errors import InputError
from tpet.scenario.cityflow import network
from tpet.scenario.loading import open_scenario
from tpet.scenario.settings import Rules

GONE = object()
CENTRE = 0, "intersections", 0
LINK = *CENTRE, "roadLinks", 1
PHASES = *CENTRE, "trafficLight", "lightphases"
ROAD = 0, "roads", 2
LANE_LINK = {"startLaneIndex": 0, "endLaneIndex": 0}


def put(data, place, value):
    parent = reduce(getitem, place[:-1], data)
    if value is GONE:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ((1, 3, "route", 1), "nowhere", "[3].route: unknown road 'nowhere'"),
        ((1, 3, "route"), "in0 out1", "[3].route: Input should be a valid list"),
        ((1, 2, "interval"), 0, "[2].interval: Input should be greater than 0, but it is 0"),
        ((1, 2, "interval"), 1e-9, "[2]: more than the limit of 5,000,000 trips"),
        ((1, 2, "interval"), 5e-324, "[2]: more than the limit of 5,000,000 trips"),
        ((1, 2, "interval"), math.nan, "[2].interval: Input should be a finite number"),
        ((1, 2, "endTime"), -5, "[2].endTime: it is negative, or before its startTime"),
        ((1, 0, "vehicle", "maxSpeed"), math.inf, "[0].vehicle.maxSpeed: Input should be a finite"),
        ((1, 0, "vehicle", "maxNegAcc"), -4.5, "[0].vehicle.maxNegAcc: Input should be greater"),
        ((1, 0, "vehicle", "length"), GONE, "[0].vehicle.length: Field required"),
        ((1,), [], "no trip to simulate in 3,600 s. It has no entries"),
        ((*LINK, "endRoad"), "nowhere", "('centre').roadLinks[1]: unknown road 'nowhere'"),
        ((*LINK, "endRoad"), "in1", "roadLinks[1]: 'in0' must end here and 'in1' must start here"),
        ((*LINK, "type"), "turn_u", "roadLinks[1].type: Input should be 'go_straight'"),
        ((*LINK, "laneLinks", 0, "endLaneIndex"), 1, "endLaneIndex: lane 1 does not exist"),
        ((*LINK, "laneLinks", 0, "startLaneIndex"), -1, "startLaneIndex: Input should be greater"),
        ((*LINK, "laneLinks", 0, "startLaneIndex"), 0.5, "startLaneIndex: Input should be a valid"),
        ((*LINK, "laneLinks"), [LANE_LINK] * 2001, "('centre'): it has over the limit of 2,000"),
        ((*PHASES, 1, "availableRoadLinks", 0), 6, "lightphases[1]: road link 6 does not exist"),
        ((*PHASES, 1, "time"), -1, "lightphases[1].time: Input should be greater"),
        (PHASES, [], "('centre'): it has road links but no light phase"),
        (PHASES, [{"time": 0, "availableRoadLinks": []}] * 2, "last under a second in all"),
        (PHASES, [{"time": 5, "availableRoadLinks": []}] * 257, "at most 256 items"),
        ((*CENTRE, "virtual"), "false", "intersections[0].virtual: Input should be a valid bool"),
        ((*ROAD, "id"), "in0", "roads[2]: the id 'in0' is used twice"),
        ((*ROAD, "endIntersection"), "x", "roads[2] ('in1'): unknown intersection 'x'"),
        ((*ROAD, "lanes"), [], "roads[2].lanes: List should have at least 1 item"),
        ((*ROAD, "points", 0, "x"), math.nan, "roads[2].points[0].x: Input should be a finite"),
        ((*ROAD, "points", 0), {"x": 0, "y": 0}, "roads[2] ('in1'): its points give it no length"),
    ],
)
def test_a_bad_value_is_named(place, value, message):
    data = list(tee())
    put(data, place, value)
    with pytest.raises(InputError) as refusal:
        load(*data)
    assert str(refusal.value).startswith(("roadnet.json: ", "flow.json: ")[place[0]])
    assert message in str(refusal.value)


def test_a_file_cut_off_anywhere_says_so():
    text = json.dumps({"a": [1.5e-3, -2, True, False, None, "é\\"], "b": {"c": 10}}).encode()
    for end in range(len(text)):
        with pytest.raises(InputError, match=r"f: not valid JSON at line 1, column .* cut off"):
            files.parse_json(text[:end], "f")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'[{"a": 1},\n]', "not valid JSON at line .*comma"),
        (b"```json\n[]\n```", "not valid JSON at line 1, column 1: a code fence"),
        (b"// peak hour\n[]", "not valid JSON at line 1, column 1: a comment"),
        (b"<html>Not found</html>", "XML or a web page, where JSON is needed"),
        ('["Köln"]'.encode("latin-1"), "not readable as JSON: .*utf-8"),
        (b"[" * 200_000, "not readable as JSON"),
        (b"null", "Input should be a valid list"),
    ],
    ids=["trailing comma", "fence", "comment", "web page", "Latin-1", "deep", "null"],
)
def test_a_file_of_another_kind_is_refused(content, message, tmp_path):
    (write(tmp_path, *tee()) / "flow.json").write_bytes(content)
    with pytest.raises(InputError, match=f"flow.json: {message}"):
        open_scenario(tmp_path)


def test_size_limits_are_checked_before_the_work(tmp_path, monkeypatch):
    with open(write(tmp_path, *tee()) / "flow.json", "wb") as sparse:
        sparse.truncate(files.MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="larger than the limit of 1 GiB"):
        open_scenario(tmp_path)
    monkeypatch.setattr("tpet.scenario.cityflow.demand.MAX_ROAD_VISITS", 1000)
    with pytest.raises(InputError, match=r"flow.json: \[1\]: .* limit of 1,000 roads"):
        load(*tee())
    monkeypatch.setattr(network, "MAX_ROADS", 5)
    with pytest.raises(InputError, match="roads: there are more than the limit of 5"):
        load(*tee())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda f: write(f, *tee()[::-1]),
            "roadnet.json: a list, as in a flow file. Are the files",
        ),
        (lambda f: write(f, tee()[0], tee()[0]), "flow.json: a roadnet, not a flow file"),
        (lambda f: (f / "flow.json").unlink(), "flow.json: No such file"),
        (
            lambda f: (f / "roadnet.json").write_text('{"roads": ['),
            "column 12: the file is empty or",
        ),
    ],
)
def test_the_command_exits_2_with_one_line(spoil, message, tmp_path):
    spoil(write(tmp_path, *tee()))
    command = sys.executable, "-m", "tpet", "datasets", "check", tmp_path, "--json"
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


NUMBERS = 0, 1, 2, -1, 0.001, 0.5, 7, 20, 1e4, 1e9, -1e9, 1e-300, 1e300, 2**63, math.nan, math.inf
OTHERS = GONE, None, True, "", "in0", "out1", "centre", "edge0", [], {}


def places_in(data, place=()):
    if place:
        yield place
    if isinstance(data, dict | list):
        for key in data if isinstance(data, dict) else range(len(data)):
            yield from places_in(data[key], (*place, key))


def mutated(chance):
    """Return small valid files with a few values changed, most often to plausible ones."""
    data = list(star([(4, [0]), (9, [0, 1, 2]), (9, [0, 3, 4, 5])], (2, 1, 1), short=[1]))
    corners = [{"x": 10, "y": 1}, {"x": 0, "y": 0}, {"x": -5, "y": 8}]
    put(data, (*LINK, "laneLinks", 0, "points"), corners)
    for _ in range(chance.randint(1, 3)):
        places = [place for place in places_in(data) if len(place) > 1]
        place = chance.choice(places)
        old = reduce(getitem, place, data)
        if type(old) in (int, float) and chance.random() < 0.9:
            new = chance.choice(NUMBERS)
        elif isinstance(old, list) and chance.random() < 0.8:
            new = chance.choice([old[1:], old[::-1], old + old[:1], old[:1]])
        elif chance.random() < 0.7:
            alike = chance.choice([other for other in places if other[-1] == place[-1]])
            new = reduce(getitem, alike, data)
        else:
            new = chance.choice(OTHERS)
        put(data, place, new if new is GONE else json.loads(json.dumps(new)))
    return data


def runs_or_is_refused(seed):
    """Return whether a mutant ran. Anything but a refusal or finite figures is a failure."""
    try:
        scenario = load(*mutated(random.Random(seed)), duration=60)
        scenario.warnings()
        evaluator = Evaluator([scenario], Rules(), None)
        for name in "random", "file-plan":
            metrics = play(evaluator, controller_named(name), Traffic())
            always = [name for name, each in METRICS.items() if not each.is_optional]
            assert all(math.isfinite(getattr(metrics, name)) for name in always), seed
    except InputError as error:
        assert str(error).startswith(("roadnet.json: ", "flow.json: ")), seed
        return False
    return True


def test_a_mutated_file_runs_or_is_refused():
    assert 50 < sum(map(runs_or_is_refused, range(250))) < 200
