"""Maps and bare networks, with sheets of counts or with routes."""

import csv
import datetime
import gzip
from collections import Counter

import pytest
from support.imports import counted, osm_town, turns_driven, vehicles
from support.utdf import arterial

import tpet
from tpet.scenario.importing.counts import read_count_rows
from tpet.scenario.importing.remarks import ImportNotes

CLEAN = "signal,NBL,NBT,EBT\n11,12.5,40,1200\n13,0,30,900\n"
SAVED = {
    "semicolons": "signal;NBL;NBT;EBT\n11;12,5;40;1.200\n13;0;30;900\n",
    "thousands": 'signal,NBL,NBT,EBT\n11,12.5,40,"1,200"\n13.0,0,30,900\n',
    "title": "May\n\nINTID,NBL,NBT,EBT\n,,,\n11,12.5,40,1200\n\n13,0,30,900\nBy A. B.\n",
    "totals": "signal,NBL,NBT,EBT,Total\n11,12.5,40,1200,1252\n13,0,30,900,930\nSum,12.5,70,2100\n",
    "bare totals": f"{CLEAN},12.5,70,2100\n",
    "words": "Node ID\tnb left\tNB-Thru\tEBT (veh/h)\n11\t12.5\t40\t1 200\n13\t0\t30\t900\n",
    "title in two cells": f"Start time,07:00\n{CLEAN}",
    "merged title": "Signal,Northbound,,Eastbound\n,L,T,T\n11,12.5,40,1200\n13,0,30,900\n",
    "two rows": ",Northbound,,Eastbound\nSignal,Left,Thru,Thru\n11,12.5,40,1200\n13,0,30,900\n",
}


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return osm_town(tmp_path_factory.mktemp("map") / "town.osm")


@pytest.fixture
def sheet(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
        return tmp_path / "sheet.csv"

    return write


def read(path):
    return read_count_rows(path, ImportNotes())


def rows_of(path):
    return [row[1:] for row in read(path)]


def test_a_row_under_the_header_is_never_part_of_it(sheet):
    (row,) = read(sheet("signal,NBL,NBT,NBR\n11,,5,2\n"))
    assert row.volumes == {"NBT": 5, "NBR": 2}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_a_sheet_as_people_save_it_is_the_same(sheet, text, encoding):
    clean = rows_of(sheet(CLEAN))
    assert clean[0] == ("11", None, None, {"NBL": 12.5, "NBT": 40, "EBT": 1200})
    assert rows_of(sheet(text.replace("\n", "\r\n"), encoding)) == clean


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("7:15", 435),
        ("0715", 435),
        ("7:15:00 PM", 1155),
        ("11:45 AM - 12:00 PM", 705),
        ("4:45-5:00 pm", 1005),
        ("2024-05-14 07:15:00", 435),
        ("5/14/2024 7:15", 435),
        ("07.15", 435),
        ("0.302083333", 435),
        ("0.25", 360),
        ("45426.302083", 435),
        ("0.15", 15),
        ("45", 45),
    ],
)
def test_times_of_day(sheet, text, minutes):
    assert read(sheet(f"time,NBT\n{text},5\n"))[0].start == minutes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("signal,north\n11,5\n", "no row names the turns"),
        ("signal,NBT\n11,\n", "it has no counts"),
        ("signal,NBT\n11,5o\n", "line 2: '5o' is not a number"),
        ("signal,NBT\n11,-5\n", "line 2: a count of -5"),
        ("signal;NBT\n11;1.200\n", "line 2: 1.200 may be a fraction or 1200"),
        ("signal,NBT\n11,1,200\n", "line 2: '200' stands beyond the last column"),
        ("signal,NBT,NBT\n11,1,2\n", "two columns are NBT"),
        (",,NB,,SB\nsignal,L,T,L,T\n11,1,2,3,4\n", "line 2: 'L' has no direction"),
        ("signal,time,NBT\n11,AM peak,5\n", "called a total or a peak are not read"),
        ("signal,NBT\n11,5\n11,6\n", "line 3: NBT is counted twice"),
        ("signal,NBT\n77,5\n", "there is no signal '77'.* 11, 13"),
        ("NBT\n5\n", "it names no signal"),
        ("signal,time,NBT\n11,noon,5\n", "'noon' is not a time"),
        ("signal,time,NBT\n11,7:00,5\n11,7:15,5\n13,7:00,5\n13,8:00,5\n", "15 and 60 minutes"),
    ],
)
def test_a_sheet_that_cannot_be_read_names_the_cause(imported, town, sheet, text, cause):
    with pytest.raises(tpet.InputError, match=cause):
        imported(town, counts=sheet(text))


@pytest.mark.parametrize(
    "text",
    [
        "signal,time,NBT,heavy\n11,7:00,5,3%\n,7:15,9,2%\n",
        "time,NBT,note\n7:00,5,\n7:15,9,peak hour\n",
        "period,time,NBT\nAM peak,7:00,5\n,7:15,9\nTotal,7:00-7:30,14\nPeak hour,7:00,14\n",
        "Location:,Mill Road\nTime (hh:mm),NBT\n7:00,5\n7:15,9\n",
        "Date/Time,NBT\n5/14/2024 7:00,5\n5/14/2024 7:15,9\n",
    ],
)
def test_no_interval_is_lost_for_what_stands_beside_it(sheet, text):
    rows = read(sheet(text))
    assert [(row.start, row.volumes["NBT"]) for row in rows] == [(420, 5), (435, 9)]
    assert {row.signal for row in rows} <= {"", "11"}


def test_a_column_may_give_each_rows_end(sheet):
    assert rows_of(sheet("From,To,NBT\n7:00,7:15,5\n")) == [("", 420, 15, {"NBT": 5})]


def test_a_dash_is_no_vehicle_but_a_missing_row_has_the_mean(imported, town, sheet):
    rows = "11,7:00,8,10", "11,7:15,-,10", "11,7:30,,10", "13,7:00,4,10", "13,7:15,-,20"
    result = imported(town, counts=sheet("\n".join(["signal,time,NBL,NBT", *rows])))
    assert list(counted(result).values()) == [8, 30, 6, 45]


def test_a_street_called_peak_is_no_row_of_totals(sheet):
    rows = read(sheet("signal,note,NBT\nPeak St & Main,,5\n,Peak hour,9\n"))
    assert [(row.signal, row.volumes) for row in rows] == [("Peak St & Main", {"NBT": 5})]


def test_a_blank_sheet_is_filled_in_and_imported_beside_itself(town, tmp_path):
    first = tpet.import_scenario(town, tmp_path / "town")
    assert first.scenario is None
    with first.blank_sheet.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert header[:6] == ["signal", "streets", "time", "NBL", "NBT", "NBR"]
    assert [row[:2] for row in rows] == [
        ["11", "'=A1 & Main Street"],
        ["13", "Rue É & Main Street"],
    ]
    filled = [header, *(row[:3] + [200 if n == "EBT" else 20 for n in header[3:]] for row in rows)]
    with first.blank_sheet.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(filled)
    mine = first.blank_sheet.read_bytes()
    result = tpet.import_scenario(town, first.folder, counts=first.blank_sheet)
    assert first.blank_sheet.read_bytes() == mine
    assert len(result.volumes) == 24
    assert all(each.geh < 2 for each in result.volumes)
    # The traffic goes straight through the junction between the two.
    west, east = (each.approach for each in result.volumes if each.movement == "EBT")
    assert sum({west, east} <= {*roads} for _, roads in vehicles(result)) == 200
    with pytest.raises(tpet.InputError, match="not an empty folder"):
        tpet.import_scenario(town, first.folder, counts=first.blank_sheet)


def test_a_file_beside_the_sheet_is_never_replaced(town, sheet, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(tpet.InputError, match=r"notes\.txt would be replaced"):
        tpet.import_scenario(town, tmp_path, counts=sheet(CLEAN), simulate=False)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["notes.txt", "sheet.csv"]
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_workbook_by_15_minutes(imported, town, tmp_path):
    from openpyxl import Workbook

    book = Workbook()
    book.active.append(["Intersection", "Start time", "NBT", "SBT"])
    for number, (hour, minute) in enumerate([(7, 0), (16, 45), (17, 0), (17, 15)]):
        name = None if number else "Main Street & Rue É"
        book.active.append([name, datetime.time(hour, minute), 10 * (number + 1), 2.5])
    book.save(tmp_path / "counts.xlsx")
    result = imported(town, counts=tmp_path / "counts.xlsx")
    assert counted(result) == {("13", "NBT"): 90, ("13", "SBT"): 8}
    assert tpet.load_scenario(result.folder).duration == 2700
    assert "from 16:45 to 17:30" in result.left_out[-1]
    north = result.volumes[0].approach
    starts = Counter(int(v.get("depart")) // 900 for v, roads in vehicles(result) if north in roads)
    assert starts == {0: 20, 1: 30, 2: 40}


def test_a_formula_that_was_never_worked_out_is_no_blank(tmp_path):
    from openpyxl import Workbook

    book, path = Workbook(), tmp_path / "counts.xlsx"
    for row in ["signal", "NBL", "NBT", "Total"], [11, 2, 3, "=B2+C2"], [None, "=B2", "=C2"]:
        book.active.append(row)
    book.save(path)
    assert rows_of(path) == [("11", None, None, {"NBL": 2, "NBT": 3})]
    book.active["B2"] = "=1+1"
    book.save(path)
    with pytest.raises(tpet.InputError, match="line 2: 'a formula with no saved value'"):
        read(path)


def test_a_sheet_replaces_a_utdf_files_volumes_and_says_what_it_left_out(imported, sheet):
    result = imported(arterial(2), counts=sheet("ID,NBT,NBU,NBX\n2,77,5,500\n8,1,1,1\n"))
    assert (counted(result)["2", "NBT"], counted(result)["1", "NBT"]) == (77, 300)
    assert turns_driven(result)["302to2", "2to202"] == 77
    assert "not in the network: 8" in result.remarks()
    assert "Columns that name no turn: NBX" in result.remarks()
    assert "the network lacks: 2 NBU" in result.remarks()


def test_no_truck_takes_a_road_that_bars_it(imported, town, sheet):
    net = imported(town).folder / "network.net.xml"
    assert "truck" in {v.get("type") for v, _ in vehicles(imported(net, counts=sheet(CLEAN)))}
    net.write_text(net.read_text("utf-8").replace(' disallow="', ' disallow="truck '), "utf-8")
    assert {v.get("type") for v, _ in vehicles(imported(net, counts=sheet(CLEAN)))} == {"car"}


def test_a_bare_network_takes_routes_or_keeps_one_signal(imported, town, sheet, tmp_path):
    (tmp_path / "town.osm.gz").write_bytes(gzip.compress(town.read_bytes()))
    counts = sheet(CLEAN)
    first = imported(tmp_path / "town.osm.gz", counts=counts)
    net, way = first.folder / "network.net.xml", first.volumes[0]
    assert imported(net, counts=counts).volumes == first.volumes
    alone = imported(net, counts=counts, only=["13"])
    assert (alone.signals, counted(alone)["13", "EBT"]) == (("13",), 900)
    routes = tmp_path / "mine.rou.xml"
    trip = '<routes><trip id="a" depart="25200" from="{}" to="{}"/></routes>'
    routes.write_text(trip.format(way.approach, way.to))
    assert imported(net, routes=[routes]).demand == "1 trips in 600 s"
    routes.write_text(trip.format(way.approach, "nowhere"))
    with pytest.raises(tpet.InputError, match=r"mine\.rou\.xml.*'nowhere'"):
        imported(net, routes=[routes])
    assert len(list(tmp_path.glob("out-*"))) == 4
    assert not list(tmp_path.glob(".*"))
