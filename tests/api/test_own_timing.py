"""A run, an export or a champion brings its own protocol and timing, unless options say not."""

import logging
import re
from pathlib import Path

import pytest
from support.in_process import run_tpet
from support.runs import plan_of

import tpet
from tpet.errors import InputError
from tpet.scenario.settings import Rules
from tpet.settings import changed

SMALL = {"generations": 1, "population": 6, "episodes": 12, "duration": 300, "workers": 1}
OWN = Rules(
    protocol="paper", interval=20, only=("intersection_2_2",), thresholds={"headway": 2.125}
)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timing") / "run"
    return tpet.evolve("grid", out=folder, report=False, **SMALL, **changed(OWN))


@pytest.fixture(scope="module")
def exported(run):
    return tpet.export(run, run.folder.parent / "controller.py")


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "tpet")


def protocol_of(policy, scenario="grid", **settings):
    return tpet.evaluate(scenario, policy, duration=60, **settings).protocol


def test_a_run_and_its_export_repeat_the_runs_figures_with_no_options(run, exported, caplog):
    # An earlier release's export has its rules only in its header.
    Path("old.py").write_bytes(re.sub(rb"# TPET .*\n", b"", exported.read_bytes()))
    for policy in run, run.folder, run.controller(), exported, "old.py":
        result = tpet.evaluate("grid", policy, duration=300)
        assert result.protocol == OWN.describe()
        assert result.delay == run.verdict.rows[0].untouched.delay
    assert f"controller.py brings its own protocol: {OWN.describe()}." in caplog.text


def test_a_champion_brings_its_protocol_and_a_seed_has_none():
    assert protocol_of("evolved-paper") == "paper"
    assert protocol_of("evolved-responsive") == protocol_of("max-pressure") == "responsive"


def test_an_option_replaces_one_setting_and_another_protocol_replaces_all(run, caplog):
    assert protocol_of(run, protocol="paper") == OWN.describe()
    assert protocol_of(run, interval=15) == OWN.describe().replace("interval 20", "interval 15")
    Path("study.toml").write_text('protocol = "responsive"\n')
    assert protocol_of(run, config="study.toml", min_green=8) == "responsive (min_green 8)"
    assert f"made under protocol {OWN.describe()}, but runs under responsive" in caplog.text


def test_another_networks_signals_are_left_out(run):
    assert protocol_of(run, "single") == "paper (interval 20, thresholds headway=2.125)"


def test_a_protocol_that_does_not_fit_is_set_aside_with_a_warning(caplog):
    pytest.importorskip("libsumo")
    assert protocol_of("evolved-paper", "single", backend="sumo") == "responsive"
    assert "paper protocol, which does not fit single" in caplog.text
    with pytest.raises(InputError, match="does not fit"):
        protocol_of("evolved-paper", "single", backend="sumo", protocol="paper")


def test_compare_has_a_table_for_each_protocol_and_the_baselines_in_each(capsys):
    names = "max-pressure", "evolved-paper", "evolved-responsive"
    words = ["compare", "single", "grid", "--duration=120", "--samples=0", "--workers=1"]
    words += [f"--policy={name}" for name in names]
    tables = [each.splitlines() for each in run_tpet(capsys, *words).out.strip().split("\n\n")]
    titles = [re.match(r"(\w+): protocol (\w+)", table[0]).groups() for table in tables]
    assert titles == [(s, p) for s in ("single", "grid") for p in ("paper", "responsive")]
    for table, (scenario, protocol) in zip(tables, titles):
        rows = [line.split()[:2] for line in table[2:4]]
        assert [name for name, _ in rows] == ["max-pressure", f"evolved-{protocol}"]
        for name, delay in rows:
            result = tpet.evaluate(scenario, name, protocol=protocol, duration=120)
            assert delay == f"{result.delay:.1f}"
    rows = tpet.compare("single", names, protocol="paper", duration=60, samples=0, workers=1)
    assert [(row.policy, row.protocol) for row in rows] == [(name, "paper") for name in names]


@pytest.mark.parametrize("how", ["start", "from_run"])
def test_a_search_carries_on_under_the_rules_of_what_it_starts_from(run, how):
    plan = plan_of("grid", out="later", **{how: run.folder}, **SMALL)
    assert plan.rules == OWN
    assert "--protocol paper --interval 20" in plan.command


def test_starts_that_differ_leave_the_default(caplog):
    starts = ["evolved-paper", "evolved-responsive"]
    plan = plan_of("single", start=starts, out="later", **SMALL)
    assert plan.rules == Rules()
    assert "one value of protocol, so it runs under protocol responsive" in caplog.text
    assert "--protocol responsive" in plan.command
    assert not any("TPET timing" in source for source in plan.seeds.values())


@pytest.mark.parametrize("line", ['{"protocol": "papr"}', '{"config": "x"}', "{interval: 5}"])
def test_a_wrong_timing_line_is_named(line):
    Path("mine.py").write_text(f"def score(phase, junction):\n    return 0\n# TPET timing: {line}")
    with pytest.raises(InputError, match=r"mine\.py: its timing line"):
        protocol_of("mine.py")
