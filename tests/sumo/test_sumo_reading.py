"""Configurations load as they are, travel without their files, and fail with a cause."""

import pickle

import pytest

from tpet.episode.controllers import OwnProgram, RandomChoice
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.errors import InputError
from tpet.scenario.generator import GridSpec
from tpet.scenario.loading import generate, open_scenario
from tpet.scenario.settings import Conditions, Rules
from tpet.scenario.sumo.generating import generate_sumo

pytest.importorskip("libsumo")

TRIP = '<trip id="a" depart="{}" from="wc" to="ce"/>'


def run(scenario, sample=None):
    return play(Evaluator([scenario], Rules(), None), RandomChoice(), Traffic(0, sample))


def program(*phases, kind="static"):
    """Return a program for the plain junction, from one letter for each axis."""
    text = "".join(
        f'<phase duration="{seconds}" state="{(axes[0] * 5 + axes[1] * 5) * 2}"/>'
        for axes, seconds in phases
    )
    return f'<tlLogic id="c" type="{kind}" programID="mine" offset="0">{text}</tlLogic>'


def test_a_scenario_needs_no_original_file(config, tmp_path):
    scenario = open_scenario(config("buses"), Conditions(traffic_seed=7))
    expected = run(scenario), run(scenario, 3)
    for file in list(tmp_path.iterdir()):
        file.unlink()
    saved = scenario.save(tmp_path / "kept")
    for copy in pickle.loads(pickle.dumps(scenario)), open_scenario(saved):
        assert copy.fingerprint == scenario.fingerprint
        assert (run(copy), run(copy, 3)) == expected


def test_nothing_is_written_or_printed(config, tmp_path, capfd, monkeypatch):
    precious = tmp_path / "precious.xml"
    precious.write_text("mine")
    additional = (
        f'<inductionLoop id="d" lane="wc_0" pos="9" period="9" file="{precious}"/>'
        f'<timedEvent type="SaveTLSStates" source="c" dest="{precious}"/>'
        '<edgeData id="e" file="edges.xml"/>'
    )
    options = {"tripinfo": precious, "log": precious, "summary_output": "s.xml", "verbose": "true"}
    path = config(additional=additional, output_prefix="x", **options)
    monkeypatch.chdir(tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert run(open_scenario(path)).finished > 0
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before
    assert capfd.readouterr() == ("", "")


def test_several_files_and_includes_are_read(config, tmp_path):
    (tmp_path / "more.rou.xml").write_text('<routes><include href="part.xml"/></routes>')
    (tmp_path / "part.xml").write_text(
        '<routes><trip id="b" depart="1" from="sc" to="cn"/></routes>'
    )
    path = config(routes=TRIP.format(0), route_files="city.rou.xml, more.rou.xml")
    assert run(open_scenario(path)).vehicles == 2


@pytest.mark.parametrize(
    ("begin", "end", "duration"), [("0:01:00", "0:03:20", 140), (None, None, 700), (40, -1, 660)]
)
def test_duration(config, begin, end, duration):
    assert open_scenario(config(routes=TRIP.format(100), begin=begin, end=end)).duration == duration


@pytest.mark.parametrize(
    ("timing", "trips"),
    [
        ('begin="100" period="10"', 20),
        ('begin="100" number="5"', 5),
        ('begin="100" period="10" number="7"', 7),
        ('begin="0" end="1000000000" period="10"', 30),
    ],
)
def test_flows_may_be_open_ended(config, timing, trips):
    scenario = open_scenario(config(routes=f'<flow id="f" from="wc" to="ce" {timing}/>'))
    assert scenario.describe_demand() == f"{trips} trips in 300 s"
    assert run(scenario).vehicles == trips
    assert run(scenario, 1).vehicles == pytest.approx(trips, abs=3)


def test_a_duration_may_outlast_the_configuration(config):
    scenario = open_scenario(config(routes=TRIP.format(100), end=50), Conditions(duration=300))
    assert run(scenario).finished == 1


def test_the_guis_own_options_are_passed_over(config):
    path = config()
    plain, gui = open_scenario(path), '<gui_only><osg-view value="true"/></gui_only>'
    path.write_text(path.read_text().replace("<end", gui + "<end"))
    assert open_scenario(path).fingerprint == plain.fingerprint


def test_an_odd_step_is_shortened_with_a_warning(config):
    scenario = open_scenario(config(step_length=0.3, end=60))
    assert any("0.25 s is used" in warning for warning in scenario.warnings())
    assert run(scenario).vehicles > 0


def test_changes_follow_a_program_in_an_additional_file(config):
    phases = [("Gr", 30), ("yr", 3.5), ("rr", 2), ("ru", 1), ("rG", 20), ("ry", 3), ("ur", 1)]
    (signal,) = open_scenario(config(additional=program(*phases))).layout(Rules()).signals
    first, second = signal.greens

    def brief(stages):
        return [(stage.lights[0] + stage.lights[5], stage.seconds) for stage in stages]

    assert brief(first.changes[1]) == [("yr", 4), ("rr", 2), ("ru", 1)]
    assert brief(second.changes[0]) == [("ry", 3), ("ur", 1)]
    assert first.changes[0] == ()


def test_a_program_without_yellow_is_given_one(config):
    scenario = open_scenario(config(additional=program(("Gr", 30), ("rG", 30))))
    (stage,) = scenario.layout(Rules()).signals[0].greens[0].changes[1]
    assert (stage.lights[0], stage.seconds) == ("y", 5)


def test_a_program_with_one_green_is_left_to_sumo(config):
    scenario = open_scenario(config(additional=program(("gg", 30), ("yy", 3), ("rr", 9))))
    assert scenario.layout(Rules()).signals[0].greens == ()
    assert any("fewer than two green" in warning for warning in scenario.warnings())


def test_letters_of_one_movement_share_it(config):
    layout = open_scenario(config()).layout(Rules())
    straight = [link for link in layout.signals[0].links if link.turn == "straight"]
    assert {(len(link.lanes), link.share) for link in straight} == {(2, 0.5)}
    # Only a U-turn at the edge of the map leads into these approaches.
    feeders = {layout.lanes[f.lane].id for lane in layout.lanes for f in lane.feeders}
    assert all(name.startswith(":") for name in feeders)


def test_one_program_over_two_junctions_is_one_signal(config):
    scenario = open_scenario(config("joined"))
    layout, drawing = scenario.layout(Rules()), scenario.drawing()
    assert len(layout.signals) == len(drawing.signals) == 1
    assert len(drawing.lanes) == len(layout.lanes)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"net_file": None}, r"city.sumocfg: it names no net-file"),
        ({"net_file": "gone.xml"}, r"gone.xml: No such file"),
        ({"net_file": "city.rou.xml"}, r"city.rou.xml: a <routes> file does not belong"),
        ({"routes": "<trip"}, r"city.rou.xml: not valid XML"),
        ({"routes": '<trip id="a" depart="0" from="nowhere" to="ce"/>'}, r"sumocfg: .*nowhere"),
        ({"routes": TRIP.format(9) + '<trip id="b" depart="5000" from="x" to="ce"/>'}, r"'x'"),
        ({"routes": TRIP.format(999)}, r"no trip to simulate"),
        ({"routes": '<include href="city.rou.xml"/>'}, r"includes itself"),
        ({"begin": "noon"}, r"sumocfg: 'noon' is not a time"),
        ({"begin": 400}, r"not after the begin"),
        ({"step_lenght": 1}, r"Did you mean 'step-length'"),
        ({"e": 5}, r"end is set twice"),
        ({"net_file": "${TPET_UNSET}/net.xml"}, r"net-file: the environment variable TPET_UNSET"),
        ({"net_file": "a%00b"}, r"cannot be a file's name"),
        ({"routes": TRIP.format("1:00")}, r"trip 'a': '1:00' is not a time"),
        ({"routes": '<flow id="f" from="wc" to="ce" period="0"/>'}, r"flow 'f': period=.0. gives"),
        ({"scale": 0}, r"no trip to simulate"),
        ({"load_state": "city.rou.xml"}, r"city.rou.xml: a <routes> file, not a saved state"),
        ({"mesosim": "true"}, r"mesosim"),
    ],
)
def test_bad_files_are_refused_with_the_cause(config, options, cause):
    with pytest.raises(InputError, match=cause):
        open_scenario(config(**options))


def test_cityflows_settings_are_refused(config):
    with pytest.raises(InputError, match="lane-change"):
        open_scenario(config(), Conditions(lane_change=True))
    with pytest.raises(InputError, match="paper protocol"):
        open_scenario(config()).layout(Rules(protocol="paper"))


def test_a_generated_grid_matches_cityflows():
    spec = GridSpec(rows=1, columns=2, duration=200)
    pair = generate("grid", spec), generate_sumo("grid", spec, Conditions())

    def phases(scenario):
        return [
            (signal.id, green.lights, [[stage.seconds for stage in c] for c in green.changes])
            for signal in scenario.layout(Rules()).signals
            for green in signal.greens
        ]

    assert phases(pair[0]) == phases(pair[1])
    own = OwnProgram("file-plan", "file-plan")
    builtin, sumo = (play(Evaluator([each], Rules(), None), own, Traffic()) for each in pair)
    assert builtin.vehicles == sumo.vehicles


@pytest.mark.parametrize("name", ["city.net.xml.gz", "city.rou.xml"])
def test_a_part_of_a_scenario_is_called_that(config, name):
    with pytest.raises(InputError, match=r"only part of a scenario. Give the .sumocfg"):
        open_scenario(config().with_name(name))


def test_a_folders_configuration_may_be_named_in_capitals(config, tmp_path):
    config().rename(tmp_path / "CITY.SUMOCFG")
    (tmp_path / "._CITY.sumocfg").write_bytes(b"\0\5")  # as macOS leaves on other disks
    assert open_scenario(tmp_path).duration == 300


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("main street.xml", "main%20street.xml"),
        ("Köln, 50%.xml", "K%c3%b6ln%2c%2050%25.xml"),
        ("50%.xml", "50%.xml"),
        ("$HOME.xml", "$HOME.xml"),
        ("home/r.xml", "~/r.xml"),
        ("home/r.xml", "${HOME}/r.xml"),
        ("home/r.xml", "home\\r.xml"),
    ],
)
def test_paths_are_read_as_sumo_reads_them(config, tmp_path, monkeypatch, name, written):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home").mkdir()
    (tmp_path / name).write_text(f"<routes>{TRIP.format(0)}</routes>")
    assert open_scenario(config(route_files=written)).describe_demand() == "1 trips in 300 s"


@pytest.mark.parametrize("encoding", ["GBK", "Shift_JIS", "Big5", "UTF-16"])
def test_a_declared_encoding_or_a_namespace_changes_nothing(config, tmp_path, encoding):
    trip = TRIP.format(0).replace('"a"', '"道路"')
    (routes := config().with_name("city.rou.xml")).write_bytes(f"<routes>{trip}</routes>".encode())
    plain = open_scenario(tmp_path)
    text = f'<?xml version="1.0" encoding="{encoding}"?><routes xmlns="urn:x">{trip}</routes>'
    routes.write_bytes(text.encode(encoding))
    assert open_scenario(tmp_path).fingerprint == plain.fingerprint


def test_every_traffic_seed_suits_sumo(config):
    assert run(open_scenario(config(end=20), Conditions(traffic_seed=2**32 - 1))).vehicles
