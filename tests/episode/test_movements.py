"""Results by movement agree with a count that is made second by second, from the vehicles."""

import csv
import random
from collections import Counter, defaultdict
from itertools import pairwise
from time import monotonic, sleep

import numpy as np
import pytest
from support import networks
from support.watching import EachSecond

import tpet
from tpet import patience
from tpet.control.layout import Green, Signal, Split
from tpet.episode import passages
from tpet.episode.baselines import controller_named
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.episode.passages import passages_of
from tpet.episode.phase_times import phase_results
from tpet.episode.progress import play_with_progress
from tpet.episode.study import MovementStudy, level_of_service
from tpet.errors import InputError
from tpet.scenario.generator import HEADINGS, GridSpec
from tpet.scenario.loading import generate
from tpet.scenario.settings import Conditions, Rules
from tpet.scenario.streets import SignalMovement, Streets
from tpet.sim.jit import as_array
from tpet.sim.simulator import NEVER, Trips
from tpet.sim.traces import Halt, Mark, Traces

SPEC = GridSpec(rows=2, columns=2, spacing=150, duration=400, rates=dict.fromkeys(HEADINGS, 900))


def studied(scenario, policy="max-pressure", backend=None, observers=()):
    study = MovementStudy(scenario)
    evaluator = Evaluator([scenario], Rules(), backend)
    metrics = play(evaluator, controller_named(policy), Traffic(), observers=[study, *observers])
    return study, metrics


def test_the_size_of_a_batch_of_trips_changes_nothing(monkeypatch):
    scenario = generate("grid", SPEC, Conditions())
    whole, metrics = studied(scenario)
    monkeypatch.setattr(passages, "TRIPS_AT_ONCE", 77)
    assert metrics.vehicles > 5 * 77
    assert studied(scenario)[0].results == whole.results


def test_a_long_episode_says_how_far_it_has_got(monkeypatch, caplog):
    def wait_at_100_s(simulator):
        deadline = monotonic() + 30
        while simulator.time == 100 and news not in caplog.messages and monotonic() < deadline:
            sleep(0.002)

    news, evaluator = "Simulated 100 of 400 s.", Evaluator([generate("grid", SPEC)], Rules(), None)
    monkeypatch.setattr(patience, "PATIENCE", 0.001)
    caplog.set_level("INFO", "tpet")
    play_with_progress(evaluator, controller_named("random"), Traffic(), EachSecond(wait_at_100_s))
    assert caplog.messages.count(news) == 1


def test_volumes_stops_and_queues_agree_with_a_count_of_the_vehicles():
    scenario, seconds, ends = generate("grid", SPEC, Conditions()), [], []

    def note(simulator):
        seconds.append(simulator.vehicles())
        if simulator.time == SPEC.duration:
            ends.append((simulator.trip_names(), simulator.trips()))

    study, metrics = studied(scenario, observers=[EachSecond(note)])
    ((names, trips),) = ends
    routes = dict(zip(names, study.traces.routes))
    volume, stops, queues = Counter(), Counter(), defaultdict(lambda: np.zeros(SPEC.duration))

    def road(segment):
        return segment.partition("_TO_")[0].rpartition("_")[0]

    for time, (before, now) in enumerate(pairwise([{}, *seconds])):
        for name, (segment, _, speed) in now.items():
            old = before.get(name)
            way = road(segment), dict(pairwise(routes[name])).get(road(segment))
            if old and road(old[0]) != way[0]:
                volume[road(old[0]), way[0]] += 1
            if speed < 0.1:
                queues[way][time] += 1
                stops[way] += not old or old[2] >= 0.1 or old[0] != segment
    for name, due, entered in zip(names, trips.due, trips.entered):
        queues[routes[name][:2]][due : None if entered == NEVER else entered] += 1
    turns = [each for each in study.results if each.is_turn]
    assert len(turns) == 48 and (trips.entered == NEVER).any()
    for each in turns:
        way = each.approach, each.to
        assert each.volume == volume[way]
        assert (each.stops or 0) * (each.volume + each.unserved) == pytest.approx(
            stops[way], abs=0.1
        )
        assert each.queue_95 == np.quantile(queues[way], 0.95, method="inverted_cdf")
        assert each.queue_max == queues[way].max()
    assert metrics.stops * metrics.vehicles == pytest.approx(stops.total())
    # Little is lost on the last roads, or by those who are still moving towards a signal.
    lost = sum(each.total_delay for each in turns)
    assert lost == pytest.approx(metrics.delay * metrics.vehicles, rel=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_approaches_and_signals_sum_their_turns_and_the_episode_is_undisturbed(seed):
    files, *_ = networks.random_star(random.Random(seed))
    scenario = networks.load(*files, duration=200)
    study, metrics = studied(scenario, "file-plan")
    assert metrics == play(
        Evaluator([scenario], Rules(), None), controller_named("file-plan"), Traffic()
    )
    for whole in (each for each in study.results if not each.is_turn):
        parts = [e for e in study.results if e.is_turn and whole.approach in (e.approach, "all")]
        assert whole.volume == sum(each.volume for each in parts)
        assert whole.total_delay == pytest.approx(sum(each.total_delay for each in parts), abs=1)
        assert whole.queue_95 >= max(each.queue_95 for each in parts)
    assert study.results[-1].volume >= metrics.finished > 0


def test_cityflow_gives_the_results_of_the_built_in_engine():
    pytest.importorskip("cityflow")
    scenario = generate("grid", SPEC, Conditions())
    own, real = (studied(scenario, backend=name) for name in ("builtin", "cityflow"))
    assert own[0].results == real[0].results
    assert own[1].stops == real[1].stops


@pytest.mark.parametrize(
    ("stood_at", "delay", "stops"),
    [([], 12, 0), ([5], 12, 0), ([15], 12, 0), ([25], 12, 0), ([45], 14, 1), ([15, 35], 15, 2)],
)
def test_a_signal_answers_for_the_roads_that_its_queue_reaches(stood_at, delay, stops):
    """The trip takes 10 s on each road, and loses 1, 2, 4 and 8 s on roads a to d."""
    lengths = {"far": 900, "a": 200, "b": 100, "c": 200, "d": 100, "out": 100}
    streets = Streets(lengths, [SignalMovement("s", "d", "out", "left", "", (0,), (0,), 0)])
    marks = [Mark(0, place, 10 * place, lost) for place, lost in enumerate([0, 1, 3, 7, 15], 1)]
    halts = [Halt(0, time, time + 1) for time in stood_at]
    traces = Traces([tuple(lengths)], [""], as_array(Mark, marks), as_array(Halt, halts))
    trips = Trips(*np.array([[0], [0], [60], [45]]), None, 0, 0, {})
    passages, _ = passages_of(streets, trips, traces, 100)
    assert (passages.delay.tolist(), passages.stops.tolist()) == ([delay], [stops])


def test_a_movement_that_is_never_served_has_the_delay_of_those_who_wait(tmp_path):
    policy = tmp_path / "first.py"
    policy.write_text("def score(phase, junction):\n    return -phase.index\n")
    result = tpet.evaluate("single", policy, protocol="paper", duration=600, by_movement=True)
    starved = next(each for each in result.movements if each.name == "northbound straight")
    assert (starved.volume, starved.level_of_service) == (0, "F")
    assert starved.unserved > 10 and starved.delay > 200
    assert [(each.served, each.mean_green is None) for each in result.phases[1:]] == [(0, True)] * 3


def test_levels_of_service_include_their_upper_limits():
    delays = 0, 10, 10.1, 20, 35, 55, 55.1, 80, 80.1
    assert "".join(map(level_of_service, delays)) == "AABBCDEEF"


def test_green_times_and_skips():
    greens = tuple(
        Green(n * 2, lights, 5, 60, ()) for n, lights in enumerate(["Grr", "rGr", "rrG"])
    )
    signal = Signal("s", (None,) * 3, greens, (), tuple(Split(n, 10) for n in range(3)))
    changes = [(0, "Grr"), (4, "yrr"), (7, "rrG"), (27, "Grr"), (37, "rrG"), (47, "Grr")]
    found = [
        (e.phase, e.served, e.skipped, e.green_share, e.shortest_green, e.mean_green)
        for e in phase_results(signal, [], changes, 50)
    ]
    assert found == [(0, 3, 0, 0.34, 10, 10), (2, 0, 2, 0, None, None), (4, 2, 0, 0.6, 10, 15)]


def test_the_files(tmp_path):
    paths = {name: tmp_path / f"{name}.csv" for name in ("movements", "phases", "trips")}
    result = tpet.evaluate("single", "file-plan", duration=600, **paths)
    movements, phases, trips = (
        list(csv.DictReader(p.read_text().splitlines())) for p in paths.values()
    )
    fixed = ["signal", "approach", "turn", "volume", "delay", "level_of_service", "stops"]
    assert list(movements[0])[:8] == [*fixed, "queue_95"]
    assert [float(row["delay"]) for row in movements] == [e.delay for e in result.movements]
    assert (movements[-1]["approach"], movements[-1]["turn"]) == ("all", "all")
    assert {row["skipped"] for row in phases} == {"0"} and all(int(r["served"]) for r in phases)
    ways = {f"{each.approach} {each.to}" for each in result.movements if each.is_turn}
    assert {row["route"] for row in trips} == ways and trips[0]["type"] == "type_0"
    assert result.fuel is None
    with pytest.raises(InputError, match="movements and the phases each need a file"):
        tpet.evaluate("single", "file-plan", movements=paths["trips"], phases=paths["trips"])


def test_an_episode_too_short_for_anyone_to_arrive():
    result = tpet.evaluate("single", "max-pressure", duration=10, by_movement=True)
    assert not any(each.volume for each in result.movements)
    assert {(e.delay, e.level_of_service) for e in result.movements if not e.unserved} == {
        (None, "")
    }


def test_an_objective_about_a_class_that_is_absent_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot lower bus_delay"):
        tpet.evolve(
            "single", objective={"bus_delay": 1}, duration=60, workers=1, out=tmp_path / "r"
        )
