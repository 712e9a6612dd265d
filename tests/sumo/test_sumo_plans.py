"""How a SUMO program is read, and what the guard shows between its greens."""

from xml.etree.ElementTree import fromstring, parse

import pytest

import tpet
from tpet.control.greens import change_seconds, possible_lights
from tpet.control.layout import UNLIMITED, Lane, Layout, Signal, Thresholds
from tpet.control.wiring import wire_up
from tpet.scenario.loading import open_scenario
from tpet.scenario.plans.signals import controlled
from tpet.scenario.settings import Rules, SignalRules
from tpet.scenario.sumo.layout import program_warnings
from tpet.scenario.sumo.network import SumoNetwork
from tpet.scenario.sumo.programs import read_programs
from tpet.scenario.sumo.tools import run_tool

# North, east, south and west each have a right turn, a straight link and a left turn.
# Then come the four crossings, which stay red unless a row names them.
NS, EW = "GGgrrrGGgrrr", "rrrGGgrrrGGg"
NS_END, EW_END = "yyyrrryyyrrr:3 rrrrrrrrrrrr:2", "rrryyyrrryyy:3 rrrrrrrrrrrr:2"
CROSSINGS = 4


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    pytest.importorskip("libsumo")
    folder = tmp_path_factory.mktemp("cross")
    grid = "--grid", "--grid.number=1", "--grid.attach-length=100", "--tls.set=A0"
    walks = "--sidewalks.guess", "--crossings.guess", "--no-turnarounds"
    run_tool("netgenerate", *grid, *walks, "-o=net.xml", folder=folder)
    return SumoNetwork(parse(folder / "net.xml").getroot())


@pytest.fixture
def program(network):
    """Read rows such as `GGgr:20`, `GGgr:20,minDur=5` or `yyyr:3,next=0+4`."""

    def phase(row):
        lights, _, times = row.partition(":")
        details = (each.replace("+", " ").split("=") for each in f"duration={times}".split(","))
        attributes = " ".join(f'{name}="{value}"' for name, value in details)
        return f'<phase state="{lights.ljust(len(NS) + CROSSINGS, "r")}" {attributes}/>'

    def read(rows, kind="static"):
        logic = f'<tlLogic id="A0" type="{kind}">{"".join(map(phase, rows.split()))}</tlLogic>'
        return read_programs([fromstring(logic)], network, all_off=False)[0]

    return read


def guarded(program, **rules):
    return controlled(Signal("A0", program.links, greens=(), plan=()), program.plan, Rules(**rules))


def limits(signal):
    return {green.file_index: (green.min_green, green.max_green) for green in signal.greens}


def change(signal, old, new):
    places = [green.file_index for green in signal.greens]
    return signal.greens[places.index(old)].changes[places.index(new)]


def letters(stages, link):
    """Return what a link shows in each second of a change."""
    return "".join(stage.lights[link] * stage.seconds for stage in stages)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (f"{NS}:2 {NS}:30,minDur=15,maxDur=60 {NS_END} {EW}:20 {EW_END}", (17, 62)),
        (f"{NS}:30,minDur=15,maxDur=60 {NS_END} {EW}:20 {EW_END} {NS}:2", (17, 62)),
        (
            f"{NS}:1,minDur=1,maxDur=1 {NS}:26,minDur=26,maxDur=26 {NS_END} {EW}:9 {EW_END}",
            (27, 27),
        ),
        (f"{NS}:2 {NS}:25 {NS_END} {EW}:20 {EW_END}", (5, UNLIMITED)),
        (f"{NS}:9,minDur=6.5,maxDur=20.5 {NS_END} {EW}:20 {EW_END}", (7, 20)),
    ],
)
def test_the_rows_of_one_green_add_up(program, rows, expected):
    signal = guarded(program(rows))
    assert len(signal.greens) == 2
    assert limits(signal)[0] == expected


@pytest.mark.parametrize(
    ("kind", "onward", "greens"),
    [("static", "0", [0, 3]), ("static", "0+6", [0, 3]), ("actuated", "0+6", [0, 3, 6])],
)
def test_only_the_phases_that_next_reaches_are_offered(program, kind, onward, greens):
    read = program(
        f"{NS}:20 {NS_END} {EW}:20 {EW_END},next={onward} GGGrrrrrrrrr:9 yyyrrrrrrrrr:3,next=0 "
        "oooooooooooo:60,next=8",
        kind,
    )
    assert list(limits(guarded(read))) == greens
    assert "never reaches phase" in program_warnings([read])[0]


def test_a_pair_keeps_its_intergreen_and_an_unplanned_pair_takes_the_longest(program):
    north, east, south = "GGGrrrrrrrrr", "rrrGGGrrrrrr", "rrrrrrGGGrrr"
    signal = guarded(
        program(
            f"{north}:20 yyyrrrrrrrrr:3 rrrrrrrrrrrr:6 {east}:20 rrryyyrrrrrr:3 rrrrrrrrrrrr:0.5 "
            f"{south}:20 rrrrrryyyrrr:3 rrrrrrrrrrrr:2"
        )
    )
    seconds = [list(map(change_seconds, green.changes)) for green in signal.greens]
    assert seconds == [[0, 9, 9], [5, 0, 4], [5, 9, 0]]


def test_staggered_ends_and_starts_and_red_yellow_are_kept_in_a_new_order(program):
    signal = guarded(
        program(
            "GGGrrrrrrrrr:20 yyGrrrrrrrrr:2 yyyrrrrrrrrr:1 rryrrrrrrrrr:2 rrruuurrrrrr:1 "
            "rrrGGGrrrrrr:20 rrryyyrrrrrr:3 rrrrrrurrrrr:1 rrrrrrGuurrr:2 "
            "rrrrrrGGGrrr:20 rrrrrryyyrrr:3 uuurrrrrrrrr:1"
        )
    )
    stages = change(signal, 0, 9)
    assert letters(stages, 1).startswith("yyyr")
    assert letters(stages, 2).startswith("GGyyyr")
    assert letters(stages, 6).endswith("ruGG")
    assert letters(stages, 7).endswith("ruu")


@pytest.mark.parametrize(("priority", "gives_way"), ["Gg", "Oo"])
def test_oncoming_traffic_stops_with_a_turn_that_gives_way(program, priority, gives_way):
    rows = f"rrrrrrGGGrrr:10 rrrrrrGGyrrr:3 {NS}:30 {NS_END} {EW}:20 {EW_END}"
    signal = guarded(program(rows.replace("GG", priority * 2).replace("g", gives_way)))
    stages = change(signal, 2, 0)
    assert letters(stages, 2) == "yyyrr"
    assert letters(stages, 7) == "YYYrr"


@pytest.mark.parametrize(
    ("letters", "expected"), [("GGg", 1), ("OOo", 1), ("GGo", 1), ("OOg", 1), ("GGs", 0)]
)
def test_a_turn_gives_way_under_a_dark_signal_as_under_a_lit_one(program, letters, expected):
    signal = guarded(program(f"{NS.replace('GGg', letters)}:20 {NS_END} {EW}:20 {EW_END}"))
    lanes = (Lane("", 100.0, 10.0),) * 100
    wiring = wire_up(Layout(lanes, (signal,), 5, 120, False, 100.0, Thresholds()))
    north = wiring.outlets[0]  # a lane with three movements. Under `s`, its turn is never switched.
    assert (north.share, 3 * north.gives_way) == (1, expected)
    assert north.end_foe - north.first_foe == expected


def test_a_dark_signal_stays_dark(program):
    signal = guarded(program(f"OGgrrrGGgrrr:20 {NS_END} {EW}:20 {EW_END}"))
    assert {lights[0] for lights in possible_lights(signal)} == set("Oyr")


def test_a_link_that_the_plan_never_stops_is_never_stopped(program):
    signal = guarded(
        program(
            "GGGrrrrrrrrr:20 gyyrrrrrrrrr:3 grrGGGrrrrrr:20 grryyyrrrrrr:3 "
            "grrrrrGGgrrr:20 grrrrryygrrr:3 grrrrrrrGrrr:6 grrrrrrryrrr:3"
        )
    )
    assert {lights[0] for lights in possible_lights(signal)} == set("Gg")


def test_a_leading_walk_and_the_walks_own_time_are_kept_from_any_green(program):
    signal = guarded(
        program(
            f"rrrrrrrrrrrrrGrG:4 gGgrrrgGgrrrrGrG:7 gGgrrrgGgrrr:9 {NS_END} {EW}:20 {EW_END} "
            "rrGrrrrrGrrr:8 rryrrrrryrrr:3"
        ),
        min_green=3,
    )
    assert limits(signal) == {1: (7, UNLIMITED), 5: (3, UNLIMITED), 8: (3, UNLIMITED)}
    for old in 5, 8:
        stages = change(signal, old, 1)
        assert letters(stages, 13).endswith("rGGGG")
        assert letters(stages, 0).endswith("rrrr")
    assert letters(signal.opening.stages, 13) == "GGGG"
    assert change_seconds(change(signal, 1, 8)) >= 14


def test_a_short_protected_turn_that_leads_a_green_can_be_asked_for(program):
    signal = guarded(program(f"GGGrrrrrrrrr:6 {NS}:30 {NS_END} {EW}:20 {EW_END}"))
    assert list(limits(signal)) == [0, 1, 4]
    assert letters(change(signal, 4, 1), 2).endswith("r" + "g" * 6)


def test_a_stop_then_go_arrow_is_no_green(program):
    signal = guarded(program(f"GGgsrrGGgrrr:20 {NS_END} {EW}:20 {EW_END}"))
    assert [green.lights[3] for green in signal.greens] == ["s", "G"]
    assert letters(change(signal, 3, 0), 3) == "yyyrr"


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        (f"{NS}:20 yyyrrryyyrrr:3 rrrrrrrrrrrr:40 {EW}:20 {EW_END}", "after phase 0 takes 43 s"),
        (f"{NS}rGrG:7 {NS}:60 {NS_END} {EW}:20 {EW_END}", "after phase 0 takes 65 s"),
        (f"{NS}:20 {NS_END} {EW}:20 {EW_END} {'o' * 16}:600", "switches every light off"),
        (f"sGgrrrGGgrrr:20 ryyrrryyyrrr:3 {EW}:20 {EW_END}", "link 0 has only a stop-then-go"),
    ],
)
def test_what_is_odd_in_a_program_is_pointed_out(program, rows, said):
    (warning,) = program_warnings([program(rows)])
    assert said in warning


def test_a_stated_intergreen_lengthens_the_plans_own_change(program):
    read = program(f"{NS}:20 {NS_END} {EW}:20 {EW_END}")
    signal = guarded(read, signals={"A0": SignalRules(intergreens={1: {4: 7.5}, 4: {1: 2}})})
    assert [change_seconds(change(signal, *pair)) for pair in [(0, 3), (3, 0)]] == [8, 5]


def test_actuated_control_cuts_no_walk(program):
    read = program(f"{NS}rGrG:12 {NS}:6 {NS_END} {EW}:20 {EW_END}")
    rows = read.actuated(Rules(), guarded(read)).findall("phase")
    assert [row.get("minDur") for row in rows] == ["12", None, None, None, "5", None, None]


def second_program(*greens):
    rows = (f'<phase state="{g}" duration="30"/>' for g in greens)
    return f'<tlLogic id="c" type="static" programID="late">{"".join(rows)}</tlLogic>'


def test_the_program_that_is_loaded_last_is_the_plan(config):
    greens = ["G" * 5 + "r" * 15, "r" * 5 + "G" * 5 + "r" * 10]
    (signal,) = open_scenario(config(additional=second_program(*greens))).layout(Rules()).signals
    assert [green.lights for green in signal.greens] == greens


@pytest.mark.parametrize(
    "files",
    [{"additional": '<tlLogic id="c" type="static" programID="off"/>'}, {"tls.all-off": "true"}],
)
def test_a_signal_that_is_switched_off_is_not_switched_on(config, files):
    scenario = open_scenario(config(**files))
    assert not scenario.layout(Rules()).signals[0].greens
    assert "it is switched off" in scenario.warnings()[-1]
    audit = tpet.evaluate(scenario, "file-plan").audit
    assert (audit.total, audit.unaudited_signals) == (0, ("c",))
