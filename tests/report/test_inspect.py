import json
import subprocess
import sys
from dataclasses import replace

import pytest
from support.hostile_run import CONTROL_CODES, HOSTILE, SPELLED_OUT

from tpet import explain
from tpet.api.sources import as_controller
from tpet.cli.app import main
from tpet.cli.terminal import console
from tpet.episode.evaluator import Traffic
from tpet.episode.recording import play_and_record
from tpet.report.export_header import history_lines


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["tpet", *map(str, words)])
        monkeypatch.setattr("logging.Logger.addHandler", lambda *_: None)
        monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
        console.cache_clear()
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        assert ending.value.code == status
        assert not CONTROL_CODES.search(out + err)
        assert (out if status else err) == ""
        return err if status else json.loads(out) if "--json" in words else out

    return run


def test_the_run(command, finished):
    text = command("inspect", finished.folder)
    assert f"The winner is candidate {finished.verdict.winner}" in text
    for generation in finished.generations():
        assert f"{generation.number}    {generation.fitness[0]:.3f}" in text
    about = command("inspect", finished.folder, "--json")
    assert [each["number"] for each in about["generations"]] == [0, 1, 2]
    assert about["verdict"]["winner"] == finished.verdict.winner
    assert (about["proposer"], about["protocol"]) == ("<i>scripted</i>", "responsive")


def test_a_proposer_gets_no_credit_for_a_seed_that_was_only_tuned(finished):
    tuned = replace(finished.candidate(0), id=99, operator="tuning", parents=(0,))
    assert "(evolved by tuning)" in history_lines(finished, tuned)[0]


def test_runs_without_a_winner(command, unfinished, no_winner):
    assert "has not finished" in command("inspect", unfinished.folder)
    assert command("inspect", unfinished.folder, "--json")["verdict"] is None
    assert "Nothing was evolved" in command("inspect", no_winner.folder)
    decision = "--signal", "intersection_1_1", "--second", 9
    assert "name a candidate" in command("inspect", unfinished.folder, *decision, status=2)
    assert "chose phase" in command("inspect", unfinished.folder, *decision, "--candidate", 0)
    broken = "inspect", no_winner.folder, "--candidate", no_winner.candidates(1)[0].id
    assert "Prompt (repair)" in command(*broken)
    assert "is invalid" in command(*broken, *decision, status=2)


def test_a_generation(command, finished):
    numbers = [each.id for each in finished.candidates(1)]
    lines = command("inspect", finished.folder, "--generation", 1).splitlines()
    assert [int(line.split()[0]) for line in lines[2:]] == numbers
    listed = command("inspect", finished.folder, "--generation", 1, "--json")["candidates"]
    assert [each["id"] for each in listed] == numbers


def test_a_candidate(command, finished):
    winner = finished.winner
    (exchange,) = finished.exchanges(winner)
    text = command("inspect", finished.folder, "--candidate", winner.id)
    shown = winner.source, finished.diff(winner), exchange.prompt[:80], SPELLED_OUT
    for part in *shown, f"fitness {winner.fitness:.3f}", f"{winner.critique.decisions} decisions":
        assert part in text
    record = command("inspect", finished.folder, "--candidate", winner.id, "--json")
    assert (record["source"], record["parents"]) == (winner.source, list(winner.parents))
    assert record["exchanges"][0]["reply"]["text"].startswith(HOSTILE)


def test_a_decision(command, finished):
    asked = "inspect", finished.folder, "--signal", HOSTILE, "--second", 123
    decision, text = command(*asked, "--json"), command(*asked)
    assert f"{SPELLED_OUT} chose phase {decision['chosen']} at second {decision['time']}" in text
    assert "servable *" in text
    assert "phase 0 (1 in your file): EB+WB straight" in text
    weight = float(finished.winner.source.split()[-3])
    for phase in decision["phases"]:
        facts = phase["facts"]
        assert phase["score"] == pytest.approx(facts["servable"] + weight * facts["total_wait"])
    other = "--signal", "intersection_1_1", "--second", 0, "--scenario", "single", "--json"
    assert command("inspect", finished.folder, *other)["scenario"] == "single"


@pytest.mark.parametrize("second", [0, 4, 61, 100, 177, 230])
def test_the_explained_choice_is_the_one_that_the_lights_showed(finished, second):
    decision = explain(finished, HOSTILE, second)
    assert second - 10 < decision.time <= second
    chosen = decision.phases[decision.chosen]
    assert chosen.score == max(each.score for each in decision.phases if each.legal)
    changes = play_and_record(
        finished.evaluator(0), as_controller(finished.folder), Traffic()
    ).changes
    shown_at = decision.time + (0 if chosen.facts["is_current"] else 5)
    shown = [c.lights for c in changes if c.signal == HOSTILE and c.time <= shown_at][-1]
    assert shown == chosen.lights.replace("g", "G")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--generation 9", "no generation 9"),
        (f"--generation {10**30}", "no generation"),
        ("--candidate -1 --json", "no candidate -1"),
        ("--generation 1 --candidate 1", "neither"),
        ("--second 5", "both --signal and --second"),
        ("--scenario single", "both --signal and --second"),
        ("--signal intersection_1_9 --second 5", "Did you mean 'intersection_1_1'"),
        ("--signal intersection_1_1 --second 240", "from second 0 to 239"),
        ("--signal intersection_1_1 --second 5 --scenario singel", "Did you mean 'single'"),
    ],
)
def test_mistakes_are_named(command, finished, options, cause):
    assert cause in command("inspect", finished.folder, *options.split(), status=2)


def test_a_folder_that_is_not_a_run(command, tmp_path):
    assert "is not a run" in command("inspect", tmp_path, status=2)
    assert "is not a run" in command("report", tmp_path, status=2)


def test_the_report_command(command, no_winner, tmp_path):
    output = tmp_path / "page.html"
    assert str(output) in command("report", no_winner.folder, "--output", output)
    assert output.read_text(encoding="utf-8").startswith("<!doctype html>")


def test_reading_a_run_loads_no_simulator_and_no_charts(finished):
    script = (
        "import sys; from tpet.cli.app import app\n"
        "for more in [], ['--json'], ['--generation', '1'], ['--candidate', '7']:\n"
        "    app(['inspect', sys.argv[1], *more], standalone_mode=False)\n"
        "assert not {'numba', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, finished.folder], check=True, timeout=120)
