"""The commands take a .sumocfg, and what they export runs under plain TraCI."""

import json
from pathlib import Path

import pytest
from support.exported import POLICY, manual_script, module_from, printed_figures, run_without_tpet
from support.in_process import run_tpet

import tpet
from tpet.backends import BACKENDS
from tpet.policy.check import check_policy
from tpet.policy.export import export_source
from tpet.scenario.settings import Rules

pytest.importorskip("libsumo")

PARKING = (
    '<flow id="p" from="wc" to="ce" begin="0" end="200" period="40">'
    '<stop lane="wc_0" endPos="150" duration="30" parking="true"/></flow>'
    '<flow id="f" from="sc" to="cn" begin="0" end="200" period="4"/>'
)


@pytest.fixture
def command(capfd):
    """Whatever SUMO itself prints is heard too, since it would spoil the JSON."""

    def run(*words, status=0):
        done = run_tpet(capfd, *words)
        assert done.status == status, done.err
        return json.loads(done.out) if "--json" in words else done.out

    return run


def check_under_traci(folder, path, duration, expected):
    from sumo import SUMO_HOME

    output = run_without_tpet(
        folder,
        manual_script("traci"),
        path,
        duration,
        packages=["traci", "sumolib"],
        path=Path(SUMO_HOME, "bin"),
    )
    figures = {name: expected[name] for name in ("travel_time", "delay", "finished")}
    assert printed_figures(output) == pytest.approx(figures, abs=0.006)


def test_from_a_configuration_to_a_controller(command, config, tmp_path):
    path = config("one-arm-at-a-time", end=200)
    run, exported = tmp_path / "run", tmp_path / "controller.py"
    (signal,) = command("datasets", "check", path, "--json")["signals"]
    assert signal["controlled"]

    small = "--generations=1", "--population=2", "--survivors=1", "--episodes=8", "--workers=1"
    command("evolve", path, *small, "--request-limit=1", "--out", run, status=1)
    printed = command("resume", run, "--workers=1")
    assert "file-plan" in printed
    assert "actuated" in printed
    finished = tpet.open_run(run)
    assert finished.winner.critique.costed == BACKENDS["sumo"].can_fork

    command("export", run, "--output", exported)
    assert "crossing" in exported.read_text(encoding="utf-8").partition("\nimport ")[0]
    figures = command("evaluate", path, "--policy", exported, "--json")
    assert figures["backend"] == "sumo"
    assert figures["delay"] == finished.verdict.rows[0].untouched.delay
    check_under_traci(tmp_path, path, 200, figures)

    (spec := tmp_path / "other.toml").write_text("rows = 1\ncolumns = 1\nduration = 60\n")
    other = module_from(tpet.export(run, exported, scenario=spec).read_text(encoding="utf-8"))
    (lights,) = other.Controller().all_lights().values()
    assert "y" in "".join(lights)  # which only a generated scenario that is built for SUMO has


@pytest.mark.parametrize(
    ("kind", "options", "only"),
    [
        ("sumo-cologne1", {}, ()),
        ("sumo-cologne8", {}, ("247379907", "26110729")),
        ("crossings", {"step_length": 0.5}, ()),
        ("joined", {"time_to_teleport": 8}, ()),
        ("plain", {"routes": PARKING}, ()),
    ],
)
def test_the_manuals_script_gives_the_figures_of_evaluate(config, tmp_path, kind, options, only):
    path, exported = config(kind, **options), tmp_path / "controller.py"
    scenario = tpet.load_scenario(path, duration=200)
    text = export_source(check_policy(POLICY), scenario.layout(Rules(only=only)), [])
    exported.write_text(text, encoding="utf-8")
    result = tpet.evaluate(scenario, exported, only=only)
    assert bool(result.incidents["teleports"]) == ("time_to_teleport" in options)
    check_under_traci(tmp_path, path, 200, vars(result))


def test_the_manuals_script_tells_a_policy_of_buses(config, tmp_path):
    path, policy = config("buses"), tmp_path / "buses.py"
    scenario = tpet.load_scenario(path, duration=200)
    count = "sum(v.kind == {!r} for s in phase.services for v in s.lane.vehicles)"
    results = {}
    for kind in "emergency", "bus":  # there is no emergency vehicle
        score = f"phase.queue + 50 * {count.format(kind)}"
        policy.write_text(f"def score(phase, junction):\n    return {score}\n", encoding="utf-8")
        results[kind] = tpet.evaluate(scenario, policy)
    assert results["bus"].delay != pytest.approx(results["emergency"].delay, abs=0.1)
    tpet.export(policy, tmp_path / "controller.py", scenario=scenario)
    check_under_traci(tmp_path, path, 200, vars(results["bus"]))
