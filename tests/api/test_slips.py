"""Mistakes that must be refused before any work, or must cost nothing."""

import json
import logging
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import tpet
from tpet.cli.app import app
from tpet.episode.evaluator import Evaluator
from tpet.errors import require_extra
from tpet.policy.constants import Constants
from tpet.pool.jobs import open_pool
from tpet.scenario.settings import Rules
from tpet.search.planning import create_evolution
from tpet.search.settings import EvolveSettings

TINY = {"generations": 1, "population": 3, "episodes": 1, "duration": 200, "workers": 1}
TINY |= {"from_scratch": True}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return tpet.evolve("single", out=tmp_path_factory.mktemp("slips") / "run", **TINY)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("mutaton.j2", "", "Did you mean 'mutation.j2'"),
        ("description_reflection.j2", "{{ descriptons[0] }}", "descriptons"),
        ("mutation.txt", "", r"holds \*.j2 files"),
    ],
)
def test_a_bad_template_is_refused_before_the_first_request(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(tpet.InputError, match=cause):
        tpet.evolve("single", prompts=tmp_path, out=tmp_path / "run", **TINY)
    assert not (tmp_path / "run" / "run.sqlite").exists()


def test_own_files_count_in_either_case_and_hidden_ones_do_not(tmp_path):
    own = tmp_path / "own"
    own.mkdir()
    (own / "mutation.J2").write_text("Change it.")
    (own / "mine.PY").write_text("def score(phase, junction):\n    return phase.time_red\n")
    (own / "mine.TOML").write_text('title = "T"\nwhen = "other.queue > 9"\nadvice = "A"\n')
    for name in "._mutation.j2", "._mine.py", "._mine.toml":
        (own / name).write_bytes(b"\0\5\x16\7\xff")
    settings = EvolveSettings(prompts=own, seeds=own, patterns=own, out=tmp_path / "run")
    plan = create_evolution(settings, Evaluator([tpet.load_scenario("single")], Rules(), None)).plan
    assert plan.prompts["mutation.j2"] == "Change it."
    assert "mine" in plan.seeds and "mine" in plan.patterns


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"test": "single"}, "for other traffic"), ({"temperature": 0.5}, "needs --model")],
)
def test_a_setting_that_would_mislead_is_refused(tmp_path, settings, cause):
    with pytest.raises(tpet.InputError, match=cause):
        tpet.evolve("single", out=tmp_path / "run", **TINY, **settings)


def test_a_threshold_needs_a_value():
    result = CliRunner().invoke(app, ["evaluate", "single", "--thresholds", "starvation_time"])
    assert "NAME=NUMBER" in str(result.exception)


@pytest.mark.parametrize("write", [tpet.export, tpet.write_report])
def test_only_an_earlier_result_is_replaced(run, tmp_path, write):
    theirs = tmp_path / "flow.json"
    theirs.write_text("[]")
    with pytest.raises(tpet.InputError, match="holds something else"):
        write(run, theirs)
    assert theirs.read_text() == "[]"
    assert write(run, write(run, tmp_path / "ours")).stat().st_size > 1000


def test_runs_and_scenarios_work_in_place_of_their_paths(run, tmp_path):
    assert tpet.resume(run, report=False) == run
    exported = tpet.export(run, tmp_path / "c.py", scenario=tpet.load_scenario("arterial"))
    assert "5 signal(s) of arterial" in exported.read_text()
    later = tpet.evolve("single", start=run, from_run=run, out=tmp_path / "r", report=False, **TINY)
    assert later.plan.seeds["run"] == run.winner.source


def test_a_start_policy_that_fails_elsewhere_costs_the_run_nothing(tmp_path):
    fragile = tmp_path / "fragile.py"
    fragile.write_text(
        "_W = 2.0\n\ndef score(phase, junction):\n"
        "    return _W * phase.time_red / (phase.incoming == 0)\n"
    )
    settings = {"start": fragile, "test": "grid", "report": False}
    run = tpet.evolve("single", out=tmp_path / "run", **settings, **TINY)
    assert run.winner.is_evolved
    assert "fragile.py failed on grid" in " ".join(run.verdict.notes)


def test_constants_that_must_stay_whole_are_not_tuned():
    source = "TOP = 2\nN = 3\nW = 1\n\ndef f(x):\n    return W * sum(x[:TOP]) + len(range(N))\n"
    assert Constants(source).values == {"W": 1}


def test_a_users_folder_comes_before_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = tpet.load_scenario("single").save(tmp_path / "grid")
    (tmp_path / "grid/roadnet.json").rename(tmp_path / "grid/net.json")
    config.write_text(json.dumps({"roadnetFile": "net.json", "flowFile": "flow.json"}))
    assert len(tpet.load_scenario("grid").drawing().signals) == 1


def test_a_workers_notice_reaches_the_user_once(caplog):
    def job(evaluator):
        logging.getLogger("tpet.sim").info("A notice from a worker.")

    caplog.set_level(logging.INFO)
    with open_pool(Evaluator([], Rules(), None), 1) as pool:
        for _ in range(2):
            pool.submit(job).result()
    assert caplog.messages == ["A notice from a worker."]


@pytest.mark.parametrize(
    ("origin", "address"),
    [
        ({"url": "file:///src/tpet", "vcs_info": {}}, "git+file://localhost/src/tpet"),
        ({"url": "https://example.org/tpet", "vcs_info": {}}, "git+https://example.org/tpet"),
        ({"url": "file:///tpet.whl", "archive_info": {}}, "file:///tpet.whl"),
    ],
)
def test_a_missing_extra_is_installed_from_where_tpet_came(monkeypatch, origin, address):
    installed = SimpleNamespace(read_text=lambda _: json.dumps(origin))
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: [installed])
    with pytest.raises(tpet.InputError) as refusal:
        require_extra("no_such_module", "sumo")
    assert str(refusal.value).endswith(f'pip install "tpet[sumo] @ {address}"')
