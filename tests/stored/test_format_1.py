"""Folders that format 1's release wrote must open, report and resume as they did there."""

import json
import sqlite3
from contextlib import closing

import pytest
from stored import samples
from stored.samples import OWN_TEMPLATE, contents_of, succeed

import tpet

MARK = 10_000  # added to each stored measurement's delay, to tell it from one that was redone


def assert_holds(found, expected, place="result"):
    """All that was recorded is still given. Fields that were added since may stand beside it."""
    if isinstance(expected, dict):
        assert isinstance(found, dict) and not expected.keys() - found.keys(), place
        for key in expected.keys() - {"wall_seconds"}:
            assert_holds(found[key], expected[key], f"{place}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for number, pair in enumerate(zip(found, expected)):
            assert_holds(*pair, f"{place}.{number}")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-6), place
    else:
        assert found == expected, place


def asked(server):
    return sorted(request.prompt for request in server.requests)


def change_notes(folder, statement, *values):
    with closing(sqlite3.connect(folder / "measurements" / "run.sqlite")) as database, database:
        return database.execute(f"UPDATE notes SET {statement}", values).rowcount


def mark_measurements(folder):
    delay = "json_extract(body, '$.metrics.delay')"
    marking = f"body = json_set(body, '$.metrics.delay', {delay} + {MARK}) WHERE {delay} NOT NULL"
    return change_notes(folder, marking)


def unmark(rows):
    marked = [row for row in rows if row["delay"] >= MARK]
    for row in marked:
        row["delay"] -= MARK
    return len(marked)


@pytest.mark.parametrize("name", ["finished", "killed", "sumo"])
def test_an_evolution_opens_whole_and_reports_without_being_changed(unpack, tmp_path, name):
    folder, expected = unpack(name)
    before = contents_of(folder)
    assert_holds(samples.read_evolution(folder), expected["stored"])
    shown = json.loads(succeed("inspect", folder, "--json"))
    assert_holds(shown["generations"], expected["stored"]["generations"])
    page = tpet.write_report(folder, tmp_path / "report.html").read_text(encoding="utf-8")
    assert "tiny" in page and (name == "sumo" or "has no replay" not in page)
    assert ("Not audited" in page) == (name != "killed") and "Audit of the lights" not in page
    assert contents_of(folder) == before


def test_the_finished_evolution_keeps_its_rules_and_serves_as_a_policy(unpack, tmp_path):
    folder, expected = unpack("finished")
    before = contents_of(folder)
    shown = json.loads(succeed("inspect", folder, "--json"))
    assert all(
        rule in shown["protocol"] for rule in ("min_green 8", "max_red 120", "approach_range=80")
    )
    rules = {"min_green": 8, "max_red": 120, "thresholds": {"approach_range": 80}}
    delay = tpet.evaluate(folder.parent / "tiny.toml", folder, **rules).delay
    assert delay == pytest.approx(expected["stored"]["verdict"]["rows"][0]["untouched"]["delay"])
    succeed("export", folder, "--output", tmp_path / "controller.py")
    assert "def score(" in (tmp_path / "controller.py").read_text(encoding="utf-8")
    assert contents_of(folder) == before


@pytest.mark.parametrize(("name", "total"), [("finished", {"generations": 3}), ("killed", {})])
def test_an_evolution_resumes_with_its_own_templates_and_replies(unpack, server, name, total):
    folder, expected = unpack(name)
    found, stored = (
        samples.resume_evolution(folder, base_url=server.url, **total),
        expected["stored"],
    )
    assert any(OWN_TEMPLATE in prompt for prompt in asked(server))
    assert len(stored["exchanges"]) + len(server.requests) == len(found["exchanges"])
    exchanges = {each["key"]: each for each in found["exchanges"]}
    assert_holds([exchanges[each["key"]] for each in stored["exchanges"]], stored["exchanges"])
    for part in "candidates", "generations":
        assert_holds(found[part][: len(stored[part])], stored[part])
    assert len(found["generations"]) == len(expected["resumed"]["generations"])
    assert found["verdict"]["rows"]
    for child in (each for each in found["candidates"] if each["exchanges"]):
        request = exchanges[child["exchanges"][0]]
        assert request["kind"] == child["operator"]
        assert all(
            found["candidates"][n]["source"].strip() in request["prompt"] for n in child["parents"]
        )


def test_an_evolution_on_sumo_resumes(unpack):
    pytest.importorskip("libsumo")
    folder, expected = unpack("sumo")
    found, stored = samples.resume_evolution(folder, generations=2), expected["stored"]
    assert_holds(found["generations"][:2], stored["generations"])
    assert len(found["generations"]) == 3 and found["verdict"]["rows"]


def test_an_agent_acts_reports_and_trains_on(unpack, server, tmp_path):
    pytest.importorskip("stable_baselines3")
    folder, expected = unpack("agent")
    before = contents_of(folder)
    assert_holds(samples.read_agent(folder), expected["stored"])
    page = tpet.write_report(folder, tmp_path / "report.html").read_text(encoding="utf-8")
    assert "10 of 16 episodes" in page and contents_of(folder) == before
    assert_holds(samples.resume_agent(folder, server.url), expected["resumed"])
    assert asked(server) == expected["asked"] and OWN_TEMPLATE in asked(server)[0]


def test_a_reproduction_carries_on_with_its_measurements_and_replies(unpack, server):
    folder, expected = unpack("reproduction")
    assert mark_measurements(folder) == 4
    before = contents_of(folder)
    assert samples.reproduce(folder, server.url, dry_run=True).estimate.runs_done == 4
    with pytest.raises(tpet.InputError, match="duration"):
        samples.reproduce(folder, server.url, duration=200)
    assert contents_of(folder) == before
    found = samples.resume_reproduction(folder, server.url)
    assert unmark(found["runs.csv"]) == 4 and server.requests
    # The search itself has changed, so only the rows that it has no part in can be foretold.
    for rows in found["runs.csv"], expected["resumed"]["runs.csv"]:
        rows[:] = [row if row["method"] != "TPET" else {"status": row["status"]} for row in rows]
    assert_holds(found["runs.csv"], expected["resumed"]["runs.csv"])
    assert len(found["figure-4.csv"]) == len(expected["resumed"]["figure-4.csv"])


def test_a_reproduction_asks_llmlight_with_its_stored_template(unpack, server):
    folder, _ = unpack("reproduction")
    change_notes(
        folder, "body = json_quote(? || json_extract(body, '$')) WHERE key = 'prompt'", OWN_TEMPLATE
    )
    samples.reproduce(folder, server.url, rows=["llmlight"])
    assert server.requests and all(each.startswith(OWN_TEMPLATE) for each in asked(server))


def test_the_d3qn_experiments_carry_on_with_their_measurements_and_agents(unpack):
    pytest.importorskip("stable_baselines3")
    folder, expected = unpack("d3qn")
    assert mark_measurements(folder) == 7
    found = samples.resume_d3qn(folder)
    # The champion is another policy now, so it alone is measured again.
    assert unmark(found["weather-sunny.csv"]) == 6
    for tables in found, expected["resumed"]:
        for rows in tables.values():
            rows[:] = [{} if "evolved-responsive" in row.values() else row for row in rows]
    assert_holds(found, expected["resumed"])
