"""The roads, lanes, detectors and traffic of a UTDF file."""

import csv
import io
import re
import sys
from xml.etree import ElementTree

import pytest
from support.imports import counted, network, program, turns_driven, vehicles
from support.in_process import run_tpet
from support.runs import descendants, is_alive, started, wait_until
from support.utdf import arterial, city

import tpet
from tpet import patience
from tpet.scenario.importing.volumes import geh


def lanes_of(net, start, end):
    ways = net.iterfind(f"connection[@from='{start}'][@to='{end}']")
    return sorted(int(way.get("fromLane")) for way in ways)


def contents(result):
    return {path.name: path.read_bytes() for path in result.folder.iterdir()}


@pytest.mark.parametrize("metric", [False, True])
def test_lanes_bays_and_detectors_are_the_files(imported, metric):
    result = imported(arterial(2, metric))
    net = network(result)
    x = {each.get("id"): float(each.get("x")) for each in net.iter("junction")}
    assert x["2"] - x["1"] == pytest.approx(1200 * 0.3048, abs=0.1)
    bay, upstream = (net.findall(f"edge[@id='{name}']/lane") for name in ("1to2", "1to2.0"))
    assert (len(bay), len(upstream)) == (3, 2)
    assert float(bay[0].get("length")) == pytest.approx(200 * 0.3048, abs=4)
    assert float(bay[0].get("speed")) == pytest.approx(35 * 0.44704, abs=0.01)
    exits = "2to302", "2to103", "2to202"
    assert [lanes_of(net, "1to2", end) for end in exits] == [[0], [0, 1], [2]]
    detectors = ElementTree.parse(result.folder / "detectors.add.xml").getroot()
    assert len(detectors) == 2 * 4 * 3
    left, end = detectors.find("*[@lane='1to2_2']"), float(bay[2].get("length"))
    place = float(left.get("pos")), float(left.get("endPos"))
    assert place == pytest.approx((end - 40 * 0.3048, end), abs=0.02)


def test_unbalanced_counts_are_each_met(imported):
    file = arterial(3)
    file.set("Lanes", 1, "Volume", EBT=900, WBT=100)
    file.set("Lanes", 3, "Volume", EBT=700, WBT=50)
    file.set("Lanes", 2, "Growth", NBT=150)
    file.set("Lanes", 2, "HeavyVehicles", NBT=100)
    result = imported(file, simulate=True)
    driven = turns_driven(result)
    assert counted(result)["2", "NBT"] == 450
    assert all(driven[each.approach, each.to] == each.counted for each in result.volumes)
    assert all(each.geh == round(geh(each.counted, each.simulated), 1) for each in result.volumes)
    assert geh(100, 150) == pytest.approx(4.472, abs=0.001)
    assert sum(each.geh < 2 for each in result.volumes) >= 34
    kinds = {v.get("type") for v, roads in vehicles(result) if {"302to2", "2to202"} <= {*roads}}
    assert kinds == {"truck"}
    # Most of the main street's traffic comes in platoons from the signal before.
    assert sum({"100to1", "1to2"} <= {*roads} for _, roads in vehicles(result)) > 300
    served = tpet.evaluate(result.folder, "file-plan", by_movement=True).movements
    served = {(each.approach, each.to): each.volume for each in served}
    # The import also counts those that are inside the junction at the end.
    inside = [each.simulated - served[each.approach, each.to] for each in result.volumes]
    assert 0 <= min(inside) <= max(inside) <= 4


def test_samples_of_the_demand_differ(imported):
    scenario = tpet.load_scenario(imported(arterial()).folder)
    first, second = (scenario.episode_files(None, n)["route-files.0.xml"] for n in (1, 2))
    assert first != second
    assert first.count(b"<vehicle ") == pytest.approx(4 * 420, rel=0.08)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_city_of_odd_junctions_has_every_count(imported, seed):
    file = city(4, seed, traffic=0.2)
    result = imported(file)
    driven = turns_driven(result)
    stated = {
        (str(node), name): volume
        for node, records in file.tables["Lanes"].items()
        for name, volume in records.get("Volume", {}).items()
        if volume
    }
    found = {each[:2]: driven[each.approach, each.to] for each in result.volumes if each.counted}
    assert found == stated
    assert len(result.signals) == list(file.kinds.values()).count(0)
    assert all(len(set(roads)) == len(roads) for _, roads in vehicles(result))


def test_an_impossible_volume_is_pointed_out_and_starves_no_neighbour(imported):
    file = arterial(2)
    file.set("Lanes", 1, "Volume", EBT=7000)
    result = imported(file)
    (warning,) = result.warnings
    assert "'1'" in warning
    assert "eastbound straight" in warning
    assert "7,000 vehicles an hour on 2 lane(s)" in warning
    assert warning in tpet.check_scenario(result.folder, duration=3600)["warnings"]
    assert not any({"100to1", "2to103"} <= {*roads} for _, roads in vehicles(result))


def test_only_keeps_some_signals(imported):
    result = imported(arterial(4), only=["2,3"])
    assert sorted(result.signals) == ["2", "3"]
    assert {signal for signal, _ in counted(result)} == {"2", "3"}
    assert turns_driven(result)["1to2", "2to3.0"] == 300
    with pytest.raises(tpet.InputError, match=r"no signal '9'\. The signals are 1, 2, 3, 4"):
        imported(arterial(4), only=["9"])


def test_odd_signals_do_not_sink_the_rest(imported):
    file = arterial(4)
    del file.tables["Phases"][1], file.tables["Lanes"][2]
    file.set("Phases", 3, "Yellow", D2="soon")
    file.set("Lanes", 4, "Dest Node", NBL=999)
    result = imported(file)
    assert [program(result, n).get("type") for n in "1234"] == [*["actuated"] * 3, "NEMA"]
    said = result.remarks()
    for remark in "the file has none, at: 1", "no lanes", "'soon' is not a number", "4 NBL":
        assert remark in said
    assert "with no counts get only their neighbours' traffic, going straight on: 2" in said
    assert (result.folder / "notes.txt").read_text("utf-8").strip() == said


def test_a_file_without_exits_finds_them_by_angle(imported):
    file, whole = arterial(), imported(arterial())
    del file.tables["Lanes"][1]["Dest Node"], file.tables["Lanes"][1]["Up Node"]
    assert imported(file).volumes == whole.volumes


def test_a_file_saved_by_excel_is_the_same(imported, tmp_path):
    from openpyxl import Workbook

    rows, book, text = list(arterial().rows()), Workbook(), io.StringIO()
    for row in rows:
        book.active.append(row)
        cells = [str(cell).replace(".", ",") for cell in row]
        csv.writer(text, delimiter=";").writerow(cells + [""] * (20 - len(cells)))
    book.save(tmp_path / "utdf.xlsx")
    (tmp_path / "europe.csv").write_bytes(text.getvalue().encode("cp1252"))
    (tmp_path / "unicode.txt").write_bytes(text.getvalue().replace(";", "\t").encode("utf-16"))
    (tmp_path / "dos.csv").write_bytes(text.getvalue().encode("cp1252") + b"\x1a")
    clean = contents(imported(arterial()))
    for name in "utdf.xlsx", "europe.csv", "unicode.txt", "dos.csv":
        assert contents(imported(tmp_path / name)) == clean, name


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[Lanes]", "[Lames]", r"nothing under \[Lanes\]"),
        ("[", "(", "not a UTDF file"),
        ("Volume,1,60", "Volume,1,lots", r"line \d+: 'lots' is not a number"),
        ("Volume,1,60", "Volume,1,-60", "cannot be negative"),
        ("Volume,1,60", "Volume,1,60000000", "over the limit .* EBL at 1"),
    ],
)
def test_a_bad_file_is_refused_and_leaves_nothing(imported, tmp_path, old, new, cause):
    path = arterial().save(tmp_path / "bad.csv")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(tpet.InputError, match=cause):
        imported(path)
    assert list(tmp_path.iterdir()) == [path]


def test_a_folder_in_place_of_a_file_is_refused(imported, tmp_path):
    with pytest.raises(tpet.InputError, match="Name the Synchro file"):
        imported(tmp_path)


def test_a_file_that_is_cut_off_is_refused(imported, tmp_path):
    path = arterial().save(tmp_path / "cut.csv")
    whole = path.read_bytes()
    path.write_bytes(whole.rstrip())
    assert imported(path).signals == ("1",)
    path.write_bytes(whole[: whole.index(b"MaxGreen") + 15])
    with pytest.raises(tpet.InputError, match="cut off in the middle"):
        imported(path)


def test_a_file_that_is_cut_at_a_line_end_is_refused_or_suspect(imported, tmp_path):
    path = arterial(2).save(tmp_path / "cut.csv")
    lines = path.read_text("utf-8").splitlines(keepends=True)

    def cut_before(start):
        place = next(n for n, line in enumerate(lines) if line.startswith(start))
        path.write_text("".join(lines[:place]), "utf-8")
        return path

    for start in "Volume,2,", "Offset,2,", "[Phases]", "MaxGreen,2,", "Recall,2,":
        with pytest.raises(tpet.InputError, match="cut off"):
            imported(cut_before(start))
    for start in "BRP,2,", "[Timeplans]":
        assert "may be cut off" in imported(cut_before(start)).warnings[0]


def test_a_workbook_that_shows_only_a_chart_is_refused(imported, tmp_path):
    from openpyxl import Workbook
    from openpyxl.chart import BarChart

    book = Workbook()
    book.create_chartsheet().add_chart(BarChart())
    book.active.sheet_state = "hidden"
    book.save(tmp_path / "chart.xlsx")
    with pytest.raises(tpet.InputError, match="every sheet of cells in it is hidden"):
        imported(tmp_path / "chart.xlsx")


def test_a_second_scenario_in_one_file_is_refused(imported, tmp_path):
    from openpyxl import Workbook

    path, book = arterial().save(tmp_path / "two.csv"), Workbook()
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(tpet.InputError, match=r"line \d+: this section comes twice"):
        imported(path)
    for page in book.active, book.create_sheet("PM"):
        for row in arterial().rows():
            page.append(row)
    book.save(tmp_path / "two.xlsx")
    with pytest.raises(tpet.InputError, match="'PM' has UTDF sections too"):
        imported(tmp_path / "two.xlsx")


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
def test_an_import_that_is_killed_leaves_no_draft_and_no_sumo(tmp_path):
    source, temporary = arterial(3).save(tmp_path / "utdf.csv"), tmp_path / "temporary"
    temporary.mkdir()
    words = "datasets", "import", source, "--out", tmp_path / "out"
    with started(*words, variables={"TMPDIR": str(temporary)}) as process:
        wait_until(lambda: list(temporary.glob("*/driven.xml")))
        below = descendants(process.pid)
        assert sorted(tmp_path.iterdir()) == [temporary, source]  # as `kill -9` would leave it
        process.terminate()
        assert process.wait() == 130
    assert sorted(tmp_path.rglob("*")) == [temporary, source]
    assert below
    wait_until(lambda: not any(map(is_alive, below)))


def test_the_command_reports_and_never_replaces_a_folder(tmp_path, capsys):
    words = "datasets", "import", arterial().save(tmp_path / "utdf.csv"), "--out", tmp_path / "out"
    first = run_tpet(capsys, *words)
    assert "12 of 12 movements have a GEH below 5" in first.out
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    second = run_tpet(capsys, *words)
    assert (second.status, "not an empty folder" in second.err) == (2, True)
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before
    unplayed = run_tpet(capsys, *words[:4], tmp_path / "other", "--no-simulate")
    assert unplayed.out.splitlines()[-1].startswith("It was not simulated")
    assert "tpet datasets import" in run_tpet(capsys, "datasets", "check", words[2]).err


def test_a_long_import_says_how_far_it_has_got(imported, monkeypatch, caplog):
    monkeypatch.setattr(patience, "PATIENCE", 0.005)
    caplog.set_level("INFO", "tpet")
    imported(arterial(1), simulate=True)
    assert caplog.messages[0] == "Building the streets of utdf.csv."
    assert "Checking that SUMO loads the new scenario." in caplog.messages
    assert re.fullmatch(r"Simulated [\d,]+ of 3,600 s\.", caplog.messages[-1])
