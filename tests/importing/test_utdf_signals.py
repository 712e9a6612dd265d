"""A UTDF file's timing, measured on the lights that SUMO shows."""

import pytest
from support.data import scenario_folder
from support.imports import apart, letter_of, network, parameters, program, shown_lights, spans
from support.utdf import SPLITS, arterial, city

import tpet
from tpet.scenario.sumo.network import SumoNetwork

CYCLE, YELLOW, RED = 90, 3.6, 1.2


def busy(**timing):
    """Every phase is called in every cycle, and runs as long as it may."""
    file = arterial(**timing)
    file.set("Phases", 1, "Recall", **{f"D{number}": 3 for number in SPLITS})
    return file


def greens(result, lights, movement, signal="1"):
    controller, letter = letter_of(result, signal, movement)
    return spans(lights[controller][letter])


@pytest.mark.parametrize("control", [0, 3])
@pytest.mark.parametrize(
    ("point", "movement", "edge", "shift"),
    [(0, "WBT", 0, 0), (3, "EBT", 0, 0), (1, "EBT", 1, 0), (2, "EBT", 1, -YELLOW)],
    ids=["last green", "first green", "yellow", "red"],
)
def test_the_cycle_and_offset_are_the_files(imported, control, point, movement, edge, shift):
    result = imported(busy(control=control, point=point, offset=37))
    assert program(result).get("type") == ("NEMA" if control else "static")
    shown = greens(result, shown_lights(result, 6 * CYCLE), movement)[1:]
    assert len(shown) >= 4
    assert all(apart(span[edge], 37 + shift, CYCLE) < 1 for span in shown)


def test_a_pretimed_cycle_keeps_its_tenths(imported):
    result = imported(arterial(control=0, splits=SPLITS | {4: 25.4, 8: 25.4}))
    starts = [begin for begin, _ in greens(result, shown_lights(result, 1100), "EBT")]
    assert starts[10] - starts[0] == 904


def test_an_actuated_signal_has_the_files_rings_and_times(imported):
    file = arterial()
    file.set("Phases", 1, "Recall", D4=2, D8=1)
    file.set("Phases", 1, "Walk", D4=5)
    file.set("Phases", 1, "DontWalk", D4=11)
    logic = program(imported(file))
    found = parameters(logic)
    assert (found["ring1"], found["ring2"]) == ("1,2,3,4", "5,6,7,8")
    assert (found["barrier2Phases"], found["barrierPhases"]) == ("2,6", "4,8")
    assert (found["maxRecall"], found["minRecall"]) == ("2,6", "4,8")
    assert (found["walk:4"], found["pedClearance:4"]) == ("5", "11")
    phase = logic.find("phase[@name='4']").attrib
    times = [phase[key] for key in ("minDur", "maxDur", "yellow", "red", "vehext")]
    assert times == ["16", "19", "4", "2", "3"]


def test_a_short_phase_is_served_after_unequal_clearances(imported):
    file = busy(splits=SPLITS | {3: 10.8, 4: 29.2})  # phase 3 has only its minimum green
    file.set("Phases", 1, "AllRed", D6=3.2)
    file.set("Phases", 1, "MaxGreen", D6=25.2)
    result = imported(file)
    assert len(greens(result, shown_lights(result, 6 * CYCLE), "NBL")) >= 5


def test_a_lagging_left_turn_keeps_the_offset(imported):
    file = busy(offset=10, point=3)
    file.set("Phases", 1, "BRP", D1=112, D2=111)
    result = imported(file)
    lights = shown_lights(result, 5 * CYCLE)
    assert {begin % CYCLE for begin, _ in greens(result, lights, "EBT")[1:]} == {10}
    assert {begin % CYCLE for begin, _ in greens(result, lights, "WBL")[1:]} == {10 + SPLITS[2]}


def test_a_crossing_that_nobody_calls_rests_in_green(imported):
    file = arterial(splits={2: 60, 4: 30})
    file.tables["Lanes"][1] = {
        record: {name: value for name, value in values.items() if name in ("EBT", "WBT")}
        for record, values in file.tables["Lanes"][1].items()
    }
    file.set("Lanes", 1, "Phase1", WBT=2)
    (letters,) = shown_lights(imported(file), 3 * CYCLE).values()
    assert {shown[CYCLE:] for shown in letters} == {"G" * 2 * CYCLE}


def test_one_controller_runs_two_junctions(imported):
    file = arterial(2)
    del file.tables["Phases"][2], file.tables["Timeplans"][2]
    file.set("Timeplans", 1, "Node 1", DATA=2)
    result = imported(file, only=["2"])
    lights = shown_lights(result, 3 * CYCLE)
    assert result.signals == ("1",)
    assert greens(result, lights, "EBT", "1") == greens(result, lights, "EBT", "2") != []


def test_turns_give_way_go_on_red_and_overlap_as_the_file_says(imported):
    file = arterial(control=0)
    file.set("Lanes", 1, "PermPhase1", EBL=2, NBR=8)
    file.set("Lanes", 1, "Lanes", NBR=1)
    file.set("Lanes", 1, "Phase1", NBR=1)
    file.set("Lanes", 1, "Allow RTOR", NBR=0)
    result = imported(file)
    (letters,) = shown_lights(result, 3 * CYCLE).values()
    left, right, overlap = (letters[letter_of(result, "1", m)[1]] for m in ("EBL", "SBR", "NBR"))
    assert spans(left, "rG+y+g+y+r")
    assert set(right) == set("Gys")
    assert set(overlap) == set("Gyr")
    assert {round(end - begin) for begin, end in spans(overlap)} <= {35, 36}  # phases 8 and 1


@pytest.mark.parametrize("seed", [3, 4])
def test_no_plan_shows_a_conflict_or_cuts_a_time(imported, seed):
    result = imported(city(4, seed, traffic=0.6))
    net = network(result)
    streets, seen = SumoNetwork(net), 0
    for signal, letters in shown_lights(result, 400).items():
        logic = net.find(f"tlLogic[@id='{signal}']")
        if logic.get("type") == "actuated":
            continue
        links = streets.links(signal, [each.get("state") for each in logic.iter("phase")])
        ways = {int(w.get("linkIndex")): w for w in net.iterfind(f"connection[@tl='{signal}']")}
        for a, b in streets.foes(signal, len(letters)):
            are_lefts = links[a].turn == links[b].turn == "left"
            if ways[a].get("from") != ways[b].get("from") and not are_lefts:
                assert ("G", "G") not in zip(letters[a], letters[b]), (signal, a, b)
        for shown in letters:
            seen += len(spans(shown))
            assert all(end - begin >= 6 for begin, end in spans(shown)), signal
            assert all(end - begin >= 3 for begin, end in spans(shown, "(?<=G)y+")), signal
            assert "Gr" not in shown
    assert seen > 300


@pytest.mark.parametrize(("name", "timed"), [("utdf-grand-avenue", 17), ("utdf-bullhead", 8)])
def test_public_files_keep_their_cycles_and_offsets(imported, name, timed):
    """The reference phase ends its green where the file's row of yield points says."""
    path = scenario_folder(name) / "UTDF.csv"
    rows = [line.split(",") for line in path.read_text().splitlines()]
    stated = {tuple(row[:2]): row[2:] for row in rows}
    columns = next(row[2:] for row in rows if row[:3] == ["RECORDNAME", "INTID", "NBL"])
    result = imported(path)
    lights = shown_lights(result, 600)
    signals = [each for each in result.signals if stated["Control Type", each][0] in "03"]
    assert len(signals) == timed
    for signal in signals:
        phase = int(stated["Reference Phase", signal][0]) % 100
        phases = dict(zip(columns, stated["Phase1", signal]))
        movement = [column for column in columns if phases.get(column) == str(phase)][-1]
        cycle, point = stated["Cycle Length", signal][0], stated["Yield", signal][phase - 1]
        ends = [end for _, end in greens(result, lights, movement, signal)]
        # A green that nobody asks to end rests past its yield point.
        on_time = [end for end in ends if apart(end, float(point), float(cycle)) < 3]
        if signal != "46":  # whose side street has one vehicle an hour
            assert len(on_time) >= len(ends) / 2 > 0, signal
    assert bool(result.warnings) == (name == "utdf-bullhead")


def test_policies_control_the_signals_with_a_clean_audit(imported):
    result = imported(city(3, seed=5, traffic=0.5))
    checked = tpet.check_scenario(result.folder, duration=60)
    assert all(signal["controlled"] for signal in checked["signals"])
    audit = tpet.evaluate(result.folder, "max-pressure", duration=300).audit
    assert not any(audit.counts.values()), audit.examples


def test_grand_avenue_serves_its_counts(imported):
    path = scenario_folder("utdf-grand-avenue") / "UTDF.csv"
    result = imported(path, only=["17", "21", "39"], simulate=True)
    assert len(result.volumes) == 36
    assert all(each.geh < 5 for each in result.volumes)
    assert tpet.load_scenario(result.folder).duration == 3600
