"""NEMA programs: how they are read, what the guard shows, and what the commands make of them."""

import csv

import numpy as np
import pytest
from support.exported import controller_for
from support.light_runs import runs

import tpet
from tpet.control.records import Reading
from tpet.errors import InputError, LimitReachedError
from tpet.scenario.settings import Rules, SignalRules
from tpet.sim.compiled_control import Control
from tpet.sim.jit import dtype_of

# The cross has five links on each arm: right, straight, straight, left, and a turn back.
ARMS = "nesw"
PHASES = {1: ("s", "rrrGG"), 2: ("n", "GGGgg"), 3: ("w", "rrrGG"), 4: ("e", "GGGgg")}
PHASES |= {5: ("n", "rrrGG"), 6: ("s", "GGGgg"), 7: ("e", "rrrGG"), 8: ("w", "GGGgg")}
FIRST = "def score(phase, junction):\n    return -phase.index"


def lights_of(number):
    arm, letters = PHASES[number]
    return "".join(letters if each == arm else "rrrrr" for each in ARMS)


def program(times=None, **given):
    usual = {"ring1": "1,2,3,4", "ring2": "5,6,7,8", "minRecall": ""}
    usual |= {"barrier2Phases": "2,6", "barrierPhases": "4,8"}
    rows = (
        f'<phase name="{n}" state="{lights_of(n)}" duration="99" vehext="2" '
        + 'minDur="{}" maxDur="{}" yellow="{}" red="{}"/>'.format(
            *(times or {}).get(n, (5, 30, 3, 2))
        )
        for n in PHASES
    )
    parameters = (f'<param key="{key}" value="{value}"/>' for key, value in (usual | given).items())
    return f'<tlLogic id="c" type="NEMA" programID="own">{"".join([*rows, *parameters])}</tlLogic>'


@pytest.fixture
def layout(config):
    def read(rules=None, **given):
        return tpet.load_scenario(config(additional=program(**given))).layout(rules or Rules())

    return read


def shown(layout, wishes, seconds, waiting=()):
    """Return the lights of each second. `wishes` has the pairs to ask for, best first, by time."""
    control, (signal,) = Control(layout._replace(interval=1)), layout.signals
    names, found = [green.label for green in signal.greens], []
    halted = np.zeros(len(layout.lanes))
    halted[[lane for link in waiting for lane in signal.links[link].lanes]] = 1
    nobody = np.zeros(0, dtype_of(Reading))
    for now in range(seconds):
        control.observe(nobody, now)
        wish = wishes[max(time for time in wishes if time <= now)]
        is_current = np.arange(len(names)) == control.current[0]
        control.choose(2.0 * (np.array(names) == wish) + is_current)
        control.show_lights(now)
        control.watch_reds(halted)
        found.append(control.lights()[0])
    return found


THROUGH = {2: 1, 4: 6, 6: 11, 8: 16}
ARROW = {5: 3, 7: 8, 1: 13, 3: 18}


@pytest.mark.parametrize(
    ("rings", "pairs"),
    [
        ({}, "1+5 1+6 2+5 2+6 3+7 3+8 4+7 4+8"),
        ({"ring1": "2,1,0,4", "ring2": "5,6,0,8", "barrier2Phases": "1,6"}, "2+5 2+6 1+5 1+6 4+8"),
        ({"ring1": "0,2,0,4", "ring2": "5,6,0,4", "barrierPhases": "4,4"}, "2+5 2+6 4"),
        ({"ring1": "0,2,4,8", "ring2": "0,6,4,8", "barrierPhases": "8,8"}, "2+6 4 8"),
    ],
)
def test_every_compatible_pair_is_a_green(layout, rings, pairs):
    assert [green.label for green in layout(**rings).signals[0].greens] == pairs.split()


def test_a_phase_keeps_its_own_timers_while_the_other_ring_changes(layout):
    times = {1: (4, 30, 3.5, 1), 2: (20, 40, 4, 2), 5: (12, 30, 3, 1), 6: (6, 30, 5, 3)}
    lights = shown(layout(times=times), {0: "2+5", 10: "2+6", 17: "4+8"}, 45)
    assert runs(lights, ARROW[1]).startswith("G4 y4 r8 g")
    assert runs(lights, ARROW[5]).startswith("G12 y3 r1 g")
    # Phase 2 has its 20 s from second 9. The side street then waits for the slower ring.
    assert runs(lights, THROUGH[2]) == "r9 G20 Y4 r12"
    assert runs(lights, THROUGH[6]) == "r16 G13 Y5 r11"
    assert runs(lights, THROUGH[4]) == "r37 G8"


def test_a_maximum_ends_one_phase_and_not_the_other(layout):
    lights = shown(layout(times={5: (5, 8, 3, 2)}), {0: "1+5"}, 23, waiting=[THROUGH[6]])
    assert runs(lights, ARROW[1]) == "G23"
    assert runs(lights, ARROW[5]) == "G8 y3 r12"


def test_going_back_to_an_arrow_stops_the_oncoming_traffic_too(layout):
    lights = shown(layout(), {0: "2+6", 20: "2+5"}, 30)
    assert runs(lights, ARROW[1]).endswith("g10 y3 r7")
    assert runs(lights, THROUGH[2]) == "r10 G10 Y3 r2 G5"


def test_a_recall_brings_its_phase_back_with_nobody_there(layout):
    assert runs(shown(layout(), {0: "4+8"}, 200), THROUGH[2]) == "r200"
    lights = shown(layout(minRecall="2,6"), {0: "2+6", 11: "4+8"}, 120)
    assert runs(lights, THROUGH[4]).startswith("r20 G30 Y3")  # the recall starts its maximum
    assert runs(lights, THROUGH[2]).count("G") >= 2


def test_a_maximum_recall_holds_unless_the_phase_is_coordinated(layout):
    def least(**given):
        return {p.number: p.min_green for p in layout(**given).signals[0].ring_phases if p.recall}

    assert least(maxRecall="2,4") == {2: 30, 4: 30}
    coordinated = {"coordinate-mode": "true", "total-cycle-length": 140}
    assert least(maxRecall="2,4", **coordinated) == {2: 5, 4: 30}


def test_the_rules_of_a_signal_name_nema_phases(layout):
    stated = SignalRules(min_green={6: 12}, never_skip=(4,))
    phases = layout(Rules(signals={"c": stated})).signals[0].ring_phases
    assert [p.number for p in phases if p.min_green == 12 or p.recall] == [4, 6]
    with pytest.raises(InputError, match="from phase 1 to phase 2 is forbidden"):
        layout(Rules(signals={"c": SignalRules(forbidden=((1, 2),))}))
    with pytest.raises(InputError, match="Turn one off"):
        layout(Rules(keep_order=True, skip_uncalled=True))


@pytest.mark.parametrize(("kind", "policy"), [("nema", "random"), ("single ring", "fixed-time")])
def test_only_keep_order_serves_the_phases_that_nobody_calls(config, kind, policy):
    routes = '<flow id="a" from="wc" to="ce" end="300" period="9"/>'
    routes += '<flow id="b" from="ec" to="cw" end="300" period="9"/>'
    if kind == "nema":
        path, empty = config(routes=routes, additional=program()), (1, 2, 5, 6)
    else:
        path, empty = config("one-arm-at-a-time", routes=routes), None
    kept, skipping = (
        tpet.evaluate(path, policy, by_movement=True, **{mode: True})
        for mode in ("keep_order", "skip_uncalled")
    )
    assert kept.audit.total == skipping.audit.total == 0
    assert skipping.delay < kept.delay
    assert all(each.served and not each.skipped for each in kept.phases)
    unused = [p for p in skipping.phases if "EB" not in p.movements and "WB" not in p.movements]
    assert len(unused) >= 2 and (not empty or {p.phase for p in unused} == {*empty})
    assert all(each.served <= 1 for each in unused)  # the episode starts in the first


def test_results_name_the_phases_and_sum_up_the_main_street(config, tmp_path):
    path = config(additional=program(minRecall="1,2,3,4,5,6,7,8"))
    assert tpet.check_scenario(path)["signals"][0]["greens"][3]["file_phase"] == "2+6"
    result = tpet.evaluate(path, "file-plan", by_movement=True, movements=tmp_path / "turns.csv")
    assert result.audit.total == 0 and not result.audit.unaudited_signals
    assert [each.phase for each in result.phases] == [*range(1, 9)]
    assert all(each.shortest_green >= 5 and not each.skipped for each in result.phases)
    with open(tmp_path / "turns.csv") as file:
        main = [row for row in csv.DictReader(file) if row["main_street"] == "True"]
    assert {(row["approach"], row["turn"]) for row in main} == {
        ("nc", "straight"),
        ("sc", "straight"),
    }
    counts = [int(row["volume"]) + int(row["unserved"]) for row in main]
    stops = np.average([float(row["stops"]) for row in main], weights=counts)
    assert result.main_street.stops == pytest.approx(stops, abs=1e-3) and stops > 0


@pytest.mark.parametrize("baseline", ["tuned-plan", "tuned-actuated"])
def test_a_tuned_baseline_keeps_each_phase_s_rules(config, baseline):
    times = {2: (15, 25, 4, 2), 5: (5, 8, 3, 1), 8: (8, 12, 3, 2)}
    path = config(additional=program(times, minRecall="1,2,3,4,6,8"))
    tuned = tpet.evaluate(path, baseline, baseline_episodes=5, workers=1)
    assert tuned.audit.total == 0
    assert tuned.delay < tpet.evaluate(path, "fixed-time").delay


def test_an_export_with_no_readings_runs_each_phase_to_its_split(layout):
    splits = {1: (5, 10, 3, 2), 2: (5, 40, 3, 2), 5: (5, 25, 3, 2), 6: (5, 25, 3, 2)}
    controller = controller_for(layout(Rules(max_red=300), times=splits), FIRST)
    lights = [controller.step(None)["c"] for _ in range(62)]
    assert runs(lights, ARROW[1]).startswith("G10 y3")
    assert runs(lights, THROUGH[2]) == "r15 G40 Y3 r4"
    assert runs(lights, THROUGH[6]) == "r30 G25 Y3 r4"


def test_no_decision_is_explained_within_the_first_minimum_green(config, tmp_path):
    path, lean = config(additional=program(), end=20), {"caf": False, "workers": 1}
    with pytest.raises(LimitReachedError):
        tpet.evolve(path, out=tmp_path / "run", from_scratch=True, request_limit=0, **lean)
    with pytest.raises(InputError, match="'c' makes no decision by second 2"):
        tpet.explain(tmp_path / "run", "c", 2, candidate=0)
