import base64
import importlib.util
import json
import zlib
from functools import cache

import numpy as np
import pytest
from support import networks
from support.watching import AtDecisions, EachSecond

from tpet.control.vocabulary import PHASE_FACTS
from tpet.episode.baselines import controller_named
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.movements import NO_PHASE
from tpet.episode.recording import play_and_record
from tpet.pool.jobs import run_job
from tpet.report.filming import FILM_SECONDS, FRAME_SECONDS, FilmLimits
from tpet.report.playing import play_for_page
from tpet.report.scene import STEPS_PER_METRE, scene_of
from tpet.scenario.generator import GridSpec, generate_roadnet
from tpet.scenario.loading import generate, open_scenario
from tpet.scenario.settings import Rules

PAIR = controller_named("max-pressure"), controller_named("file-plan")


@cache
def evaluator_of(duration=300, backend="builtin", **spec):
    rules = Rules(interval=2 * FRAME_SECONDS)  # so that every decision has a frame
    return Evaluator([generate("grid", GridSpec(duration=duration, **spec))], rules, backend)


def film_pair(evaluator, policy, rival, limits):
    return run_job(evaluator, play_for_page, [policy, rival], {}, (), limits)[0]


def unpacked(footage):
    return json.loads(zlib.decompress(base64.b64decode(scene_of(footage).data)))


def sightings(tracks):
    """Undo the packing, as the page's script does."""
    spans = zip(tracks["firstFrames"], tracks["lengths"])
    frames = [frame for first, length in spans for frame in range(first, first + length)]
    return sorted(zip(frames, np.cumsum(tracks["x"]).tolist(), np.cumsum(tracks["y"]).tolist()))


@pytest.fixture(scope="module")
def footage():
    return film_pair(evaluator_of(), *PAIR, FilmLimits())


def test_the_lights_are_those_of_the_scored_episode(footage):
    for controller, take in zip(PAIR, footage.takes):
        changes = play_and_record(evaluator_of(), controller, Traffic()).changes
        for number, filmed in zip(footage.shot.signals, take.film.lights):
            name = footage.layout.signals[number].id
            assert filmed == [(c.time, c.lights) for c in changes if c.signal == name]


def test_the_timeline_agrees_with_the_guard_and_the_facts(footage):
    take, signal, checked = unpacked(footage)["takes"][0], footage.shot.signals[0], []

    def compare(simulator, scores):
        control, now = simulator.control, simulator.time
        rows = control.phase_facts[control.phase_signals == signal]
        facts = dict(zip(PHASE_FACTS, rows.T))
        if now and control.guard.signals["deciding"][signal]:
            queues = [queue[now // FRAME_SECONDS] for queue in take["queues"][0]]
            shown = [phase for second, phase, *_ in take["lights"][0] if second < now][-1]
            assert (queues, shown) == (facts["queue"].tolist(), facts["is_current"].argmax())
            checked.append(sum(queues))

    play(evaluator_of(), PAIR[0], Traffic(), observers=[AtDecisions(compare)])
    assert sum(checked) > 20
    assert NO_PHASE in {phase for _, phase, *_ in take["lights"][0]}


def test_a_shared_lane_is_red_while_its_straight_traffic_is_held():
    """Each arm has one lane, and a turn that is green throughout."""
    roadnet = generate_roadnet(GridSpec(rows=1, columns=1))
    for road in roadnet["roads"]:
        del road["lanes"][1:]
    for link in (each for node in roadnet["intersections"] for each in node.get("roadLinks", ())):
        link["laneLinks"] = [{"startLaneIndex": 0, "endLaneIndex": 0}]
    flows = [networks.flow(["road_0_1_0", "road_1_1_0"])]
    evaluator = Evaluator([networks.load(roadnet, flows, duration=200)], Rules(), None)
    footage = film_pair(evaluator, *PAIR, FilmLimits())
    turns = [each.turn for each in sorted(footage.streets.movements, key=lambda each: each.links)]
    changes = unpacked(footage)["takes"][1]["lights"][0]
    for _, _, of_lanes, of_turns in changes:
        colours = list(zip(turns, of_turns))
        assert colours.count(("right", "g")) == 4
        assert of_lanes.count("g") == colours.count(("straight", "g"))
    assert {of_lanes.count("g") for _, _, of_lanes, _ in changes} == {0, 2}


def test_the_map_adds_up_to_the_time_spent_stopped(footage):
    stopped = []
    count = EachSecond(lambda simulator: stopped.append(simulator.stops().on_approaches))
    play(evaluator_of(), PAIR[0], Traffic(), observers=[count])
    assert footage.takes[0].lane_waits.sum() == pytest.approx(sum(stopped), rel=0.05)


def test_packing_keeps_every_sighting(footage):
    for take, packed in zip(footage.takes, unpacked(footage)["takes"]):
        expected = [
            (number, *np.rint((row[1:] - footage.shot.centre) * STEPS_PER_METRE))
            for number, frame in enumerate(take.film.frames)
            for row in frame
        ]
        assert sightings(packed["tracks"]) == sorted(expected)


def test_a_large_long_scenario_is_cut_to_the_limits():
    footage = film_pair(
        evaluator_of(1200, rows=3, columns=3), *PAIR, FilmLimits(vehicles=50, signals=2)
    )
    scene = unpacked(footage)
    assert scene["end"] - scene["start"] == FILM_SECONDS
    assert scene["start"] > 0, "the map is still filling at first"
    assert len(scene["signals"]) == 2
    assert "2 of the 9 signals" in scene_of(footage).note
    for take in scene["takes"]:
        frames, *places = np.array(sightings(take["tracks"])).T
        assert 0 < np.bincount(frames).max() <= 50
        assert np.abs(places).max() <= scene["reach"] * STEPS_PER_METRE + 1


@pytest.mark.parametrize("duration", [1, 2, 7, 15])
def test_an_episode_can_be_very_short(duration):
    scenario = generate("busy", GridSpec(duration=duration, rates={"west": 50_000}))
    scene = unpacked(film_pair(Evaluator([scenario], Rules(), None), *PAIR, FilmLimits()))
    assert scene["start"] == 0
    assert duration - FRAME_SECONDS < scene["end"] <= duration


def assert_shows_traffic_on_the_roads(footage):
    corners = np.concatenate(footage.drawing.lanes)
    for take, packed in zip(footage.takes, unpacked(footage)["takes"]):
        places = np.concatenate(take.film.frames)[:, 1:]
        assert (corners.min(axis=0) - 5 < places).all()
        assert (places < corners.max(axis=0) + 5).all()
        assert take.lane_waits.sum() > 0
        assert len({phase for _, phase, *_ in packed["lights"][0]} - {NO_PHASE}) > 1


@pytest.mark.skipif(not importlib.util.find_spec("cityflow"), reason="needs CityFlow")
def test_cityflow_is_filmed():
    assert_shows_traffic_on_the_roads(film_pair(evaluator_of(120, "cityflow"), *PAIR, FilmLimits()))


def test_sumo_is_filmed(tmp_path):
    pytest.importorskip("libsumo")
    from tpet.scenario.sumo.tools import run_tool

    grid = ["--grid", "--grid.number=1", "--grid.attach-length=150", "--tls.set=A0"]
    run_tool("netgenerate", *grid, "-o", "net.xml", folder=tmp_path)
    flows = "".join(
        f'<flow id="{a}" from="{a}A0" to="A0{b}" end="120" period="6"/>'
        for a, b in (("left0", "right0"), ("top0", "bottom0"))
    )
    (tmp_path / "routes.xml").write_text(f"<routes>{flows}</routes>")
    (tmp_path / "one.sumocfg").write_text(
        '<configuration><net-file value="net.xml"/><route-files value="routes.xml"/>'
        '<end value="120"/></configuration>'
    )
    evaluator = Evaluator([open_scenario(tmp_path / "one.sumocfg")], Rules(), "sumo")
    footage = film_pair(evaluator, PAIR[0], controller_named("actuated"), FilmLimits())
    assert_shows_traffic_on_the_roads(footage)
