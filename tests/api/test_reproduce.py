import csv
import json
import re
import shutil
import threading
from pathlib import Path
from statistics import fmean, stdev

import pytest
from support.data import public_scenario
from support.in_process import run_tpet
from support.loopback import LoopbackServer, failure

import tpet
from tpet.errors import LimitReachedError, ProviderError
from tpet.experiments.tpet_paper.llmlight import chosen_phase
from tpet.experiments.tpet_paper.results import published, published_results
from tpet.experiments.tpet_paper.tables import paper_tables, result_records
from tpet.llm.replies import Reply

TINY = {"generations": 1, "population": 3, "episodes": 8, "duration": 240, "workers": 1}
TINY_WORDS = [f"--{name}={value}" for name, value in TINY.items()]
EVOLVED = {
    "NeRM": ("nerm", False, False),
    "without SSA": ("without-ssa", False, True),
    "without CAF": ("without-caf", True, False),
    "TPET": ("tpet", True, True),
}
KEYLESS = ["random", "fixed-time", "max-pressure", *(key for key, _, _ in EVOLVED.values())]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def keyless(tmp_path_factory):
    lines, out = [], tmp_path_factory.mktemp("keyless")
    done = tpet.reproduce(
        "single", out=out, runs=1, tuning=False, progress=lines.append, rows=KEYLESS, **TINY
    )
    return done, lines


def by_method(done):
    return {row.method: row for row in done.rows if row.status != "published"}


def notes_on(row):
    return [note for note in next(paper_tables([row])).notes if note.startswith(row.method)]


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def longest_queue(prompt):
    stopped = [int(n) for n in re.findall(r"^\d \| [^|]+ \| (\d+) \|", prompt, re.M)]
    return f'The longest queue goes. {{"phase": {1 + stopped.index(max(stopped))}}}'


def online(server, scenario="grid", **settings):
    model = {"model": "openai:scripted", "base_url": server.url}
    usual = {"out": "out", "rows": "llmlight", "runs": 1, "duration": 240}
    return tpet.reproduce(scenario, **model | usual | settings)


def test_each_evolved_row_is_its_own_ablation(keyless):
    done, _ = keyless
    for method, (key, ssa, caf) in EVOLVED.items():
        row, run = by_method(done)[method], tpet.open_run(done.folder / "1-single" / f"{key}-1")
        assert (run.plan.settings.ssa, run.plan.settings.caf) == (ssa, caf)
        assert (row.proposer, row.tuning, run.plan.settings.tuning) == ("built-in", False, False)
        if row.status != "no valid policy":
            again = tpet.evaluate("single", run, protocol="paper", duration=240)
            assert (row.mean["att"], row.mean["finished"]) == (again.att, again.finished)
    assert by_method(done)["TPET"].status == "measured"
    assert by_method(done)["LLMLight"].status == "needs a model"


def test_the_estimate_comes_first_and_the_files_hold_the_results(keyless):
    done, lines = keyless
    assert lines[0].startswith("Planned: 7 run(s)") and "0 requests" in lines[1]
    results = {row["method"]: row for row in read_csv(done.folder / "results.csv")}
    assert float(results["TPET"]["att"]) == by_method(done)["TPET"].mean["att"]
    assert results["LLMLight"]["att"] == ""
    curve = [row for row in read_csv(done.folder / "figure-4.csv") if row["method"] == "NeRM"]
    generations = tpet.open_run(done.folder / "1-single/nerm-1").generations()
    assert [float(row["fitness"]) for row in curve] == [each.fitness[0] for each in generations]
    assert (done.folder / "figure-4.png").read_bytes().startswith(b"\x89PNG")


def test_repeating_the_command_redoes_nothing(keyless, capsys):
    done, _ = keyless
    shutil.copytree(done.folder, "moved")
    shutil.rmtree("moved/1-single")
    words = "reproduce", "--scenario=single", "--out=moved", "--runs=1", "--no-tuning", *TINY_WORDS
    words += tuple(f"--row={row}" for row in KEYLESS)
    out = run_tpet(capsys, *words).out
    assert "Planned: 0 run(s) (7 are done already)" in out
    assert not Path("moved/1-single").exists()
    assert Path("moved/results.csv").read_bytes() == (done.folder / "results.csv").read_bytes()
    first, second = out.split("Table 1, single: protocol paper, backend builtin")[1].split(
        "Table 2"
    )
    assert re.search(r"proposer +tuning +runs +att +aql +awt +travel_time +finished", first)
    assert re.search(r"LLMLight +needs a model", first)
    assert re.search(r"TPET +measured +built-in +off +1 ", first)
    assert "without SSA" in second and "without SSA" not in first
    assert len(json.loads(run_tpet(capsys, *words, "--json").out)["rows"]) == 13


@pytest.mark.parametrize(
    "change",
    [
        {"generations": 2},
        {"runs": 2},
        {"duration": 300},
        {"tuning": True},
        {"seed": 1},
        {"model": "openai:other"},
        {"objective": {"delay": 1}},
    ],
)
def test_changed_settings_are_refused(keyless, change):
    settings = TINY | {"runs": 1, "tuning": False} | change
    with pytest.raises(tpet.InputError, match=f"{next(iter(change))} was .* and is now"):
        tpet.reproduce("single", out=keyless[0].folder, **settings)


def test_runs_differ_only_by_chance_and_rows_can_be_added_later():
    tpet.load_scenario("single").save(Path("streets"))
    tpet.reproduce("streets", out="out", rows=["random"], duration=600)
    rows = by_method(tpet.reproduce("streets", out="out", rows="fixed-time", duration=600))
    times = [each.metrics.att for each in rows["Random"].measurements.values()]
    assert len(set(times)) == 3
    assert (rows["Random"].mean["att"], rows["Random"].sd["att"]) == (fmean(times), stdev(times))
    assert (rows["FixedTime"].sd["att"], rows["TPET"].status) == (0, "not run")
    tpet.load_scenario("grid").save(Path("streets"))
    with pytest.raises(tpet.InputError, match="scenarios was"):
        tpet.reproduce("streets", out="out", rows="random", duration=600)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--row", "tpte"], "Did you mean 'tpet'"),
        (["--row", "llmlight"], "needs a model"),
        (["--runs", "0"], "runs"),
        (["--objective", "speed"], "unknown metric"),
        (["--model", "openai:x"], "OPENAI_API_KEY"),
        (["--out", "."], "not an empty folder"),
        (["d3qn"], "after d3qn"),
    ],
)
def test_a_mistake_exits_2_and_writes_nothing(capsys, monkeypatch, words, cause):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    Path("notes.txt").write_text("mine")
    done = run_tpet(capsys, "reproduce", "--scenario", "single", *words)
    assert done.status == 2 and cause in done.err
    assert list(Path().iterdir()) == [Path("notes.txt")]


def test_a_dry_run_counts_requests_and_makes_none():
    with LoopbackServer(longest_queue) as server:
        estimate = online(server, rows=["llmlight", "nerm"], runs=2, dry_run=True, **TINY).estimate
    assert (estimate.runs, estimate.requests) == (4, 2 * (4 * 8 + 3))
    assert estimate.simulation_seconds > 0
    assert not server.requests and not list(Path().iterdir())


def test_llmlight_does_as_the_model_says_in_every_run():
    with LoopbackServer(longest_queue) as server:
        done = online(server, runs=2)
    row = by_method(done)["LLMLight"]
    rule = tpet.evaluate("grid", "longest-queue", protocol="paper", duration=240)
    assert (row.proposer, row.tuning, row.mean["att"]) == ("openai:scripted", False, rule.att)
    assert [each.replies for each in row.measurements.values()] == [len(server.requests) / 2] * 2
    assert 0 < len(server.requests) <= done.estimate.requests
    assert "1 | east-west straight |" in server.requests[0].prompt


def test_a_decisions_requests_are_concurrent_and_invalid_replies_are_counted():
    together = threading.Barrier(4, timeout=30)

    def answer(prompt):
        together.wait()
        return "I would rather not say."

    with LoopbackServer(answer) as server:
        done = online(server, duration=90)
    assert not together.broken
    (row,) = read_csv(done.folder / "runs.csv")
    assert int(row["invalid_replies"]) == int(row["replies"]) == len(server.requests) == 8
    assert "8 of 8 replies were invalid" in notes_on(by_method(done)["LLMLight"])[0]
    Path("hold.py").write_text("def score(phase, junction):\n    return phase.is_current\n")
    assert float(row["att"]) == tpet.evaluate("grid", "hold.py", protocol="paper", duration=90).att


@pytest.mark.parametrize(
    ("text", "phase"),
    [
        ('{"phase": 1} No: ```json\n{"phase": "4"}\n```', 3),
        ('<think>{"phase": 2}</think>', None),
        *((f'{{"phase": {wrong}}}', None) for wrong in (0, 5, -1, 1.5, "true", "null", "[1]")),
    ],
)
def test_only_a_listed_phase_is_a_choice(text, phase):
    assert chosen_phase(Reply(text), 4) == phase


def test_llmlight_keeps_paid_replies_through_a_limit_and_a_failure():
    with LoopbackServer(longest_queue) as whole:
        expected = by_method(online(whole, out="whole"))["LLMLight"]
    with LoopbackServer(longest_queue) as first, pytest.raises(LimitReachedError):
        online(first, request_limit=6)
    refusing = LoopbackServer(lambda prompt: failure(401))
    with refusing, pytest.raises(ProviderError):
        online(refusing)
    with LoopbackServer(longest_queue) as second:
        found = by_method(online(second))["LLMLight"]
    assert found.measurements == expected.measurements
    assert found.mean == pytest.approx(expected.mean, nan_ok=True)
    assert (len(first.requests), len(second.requests)) == (6, len(whole.requests) - 6)


def test_one_limit_covers_every_row_and_an_evolution_resumes():
    def answer(prompt):
        if '{"phase": NUMBER}' in prompt:
            return longest_queue(prompt)
        return "```python\ndef score(phase, junction):\n    return phase.vehicles\n```"

    settings = TINY | {"rows": ["llmlight", "nerm"], "scenario": "single"}
    with LoopbackServer(answer) as first, pytest.raises(LimitReachedError, match="9 requests"):
        online(first, request_limit=9, **settings)
    with LoopbackServer(answer) as second:
        row = by_method(online(second, **settings))["NeRM"]
    assert (len(first.requests), len(second.requests)) == (9, 1)
    assert (row.status, row.proposer, row.tuning) == ("measured", "openai:scripted", True)
    assert notes_on(row) == ["NeRM: 1 of 1 runs had no episodes or constants to tune."]


def test_a_model_that_writes_no_policy_gives_no_figures():
    with LoopbackServer(lambda prompt: "No code today.") as server:
        row = by_method(online(server, "single", rows="tpet", **TINY))["TPET"]
    assert (row.status, row.runs, row.mean) == ("no valid policy", 0, {})
    assert "TPET: 1 of 1 runs wrote no valid policy." in notes_on(row)


def test_the_papers_figures_are_quoted_only_for_its_own_files():
    rows = {row.method: row for row in published_results("x", published()["scenarios"]["hangzhou"])}
    assert rows.keys() >= {"MPLight", "AttendLight", "PressLight", "CoLight"}
    assert rows["CoLight"].status == "published"
    assert rows["CoLight"].mean == {"att": 322.85, "aql": 66.94, "awt": 61.82}
    assert notes_on(rows["CoLight"]) == []
    assert "Heuristic Policies" in result_records([rows["CoLight"]])[0]["quoted_from"]
    assert published_results("hangzhou", tpet.load_scenario("single").fingerprint) == []


def test_the_classic_rows_come_close_to_the_papers():
    scenarios = [public_scenario(name) for name in ("jinan-1", "jinan-2", "hangzhou")]
    done = tpet.reproduce(*scenarios, rows=["fixed-time", "max-pressure"], runs=1)
    measured = {(r.scenario, r.method): r.mean for r in done.rows if r.status == "measured"}
    quoted = {(r.scenario, r.method): r.mean for r in done.rows if r.status == "published"}
    assert len(measured) == 6
    for key, figures in measured.items():
        assert figures["att"] == pytest.approx(quoted[key]["att"], rel=0.01)
