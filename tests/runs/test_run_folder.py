import json
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.loopback import LoopbackServer
from support.runs import (
    PATIENCE,
    SMALL,
    SMALLEST,
    HeldServer,
    ScriptedProposer,
    command,
    contents,
    environment,
    prose_or_policy,
    wait_until,
    write_scenario,
)

import tpet
from tpet.archive.folder import unused_folder
from tpet.errors import InputError, LimitReachedError

QUIET = {"workers": 1, "report": False}


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def stopped_once(tmp_path_factory):
    """A run that stopped in its second generation, and whose scenario file has since gone."""
    home = tmp_path_factory.mktemp("stopped")
    with LoopbackServer(prose_or_policy) as server, pytest.raises(LimitReachedError):
        model = {"model": "zhipu:tiny", "base_url": server.url, "request_limit": 9}
        tpet.evolve(write_scenario(home), out=home / "run", **model, **QUIET, **SMALL)
    (home / "tiny.toml").unlink()
    return home / "run"


@pytest.fixture
def stopped(stopped_once, tmp_path):
    return shutil.copytree(stopped_once, tmp_path / "moved 100% é #1?")


def test_a_moved_run_resumes(stopped, server, unbroken):
    tpet.resume(stopped, base_url=server.url, **QUIET)
    assert contents(stopped) == unbroken
    asked = len(server.requests)
    tpet.resume(stopped, **QUIET)  # which has nothing left to do, and so needs no server
    assert (contents(stopped), len(server.requests)) == (unbroken, asked)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("flow.json", lambda text: json.dumps(json.loads(text)[1:])),
        ("flow.json", lambda text: text[:100]),
        ("roadnet.json", lambda text: text.replace("11.111", "12.0")),
        ("config.json", lambda text: json.dumps(json.loads(text) | {"seed": 7})),
        ("config.json", None),
    ],
)
def test_a_changed_scenario_is_refused(stopped, server, name, change):
    path = stopped / "scenarios" / "0" / name
    path.write_text(change(path.read_text())) if change else path.unlink()
    with pytest.raises(InputError, match=r"has changed since|no longer loads"):
        tpet.resume(stopped, base_url=server.url, generations=9, **QUIET)
    assert not server.requests
    assert tpet.open_run(stopped).plan.settings.generations == SMALL["generations"]


def test_added_generations_give_the_run_that_had_them_all_along(
    scenario, tmp_path, server, unbroken
):
    shorter = SMALL | {"generations": 1, "episodes": SMALL["episodes"] // SMALL["generations"]}
    model = {"model": "zhipu:tiny", "base_url": server.url}
    first = tpet.evolve(scenario, out=tmp_path, **model, **QUIET, **shorter).verdict

    with pytest.raises(LimitReachedError):
        tpet.resume(tmp_path, generations=300, request_limit=0, **QUIET)
    assert tpet.resume(tmp_path, generations=1, **QUIET).verdict == first  # a slip is undone

    run = tpet.resume(tmp_path, generations=SMALL["generations"], **QUIET)
    assert contents(tmp_path) == unbroken
    assert len(server.requests) == len(unbroken["exchanges"])
    words = shlex.split(run.plan.command)
    for name in "generations", "episodes":
        assert words[words.index(f"--{name}") + 1] == str(SMALL[name])
    with pytest.raises(InputError, match="the run has finished 3"):
        tpet.resume(tmp_path, generations=2)


def test_workers_and_concurrency_do_not_change_a_run(scenario, tmp_path, server, unbroken):
    model = {"model": "zhipu:tiny", "base_url": server.url, "concurrency": 1}
    tpet.evolve(scenario, out=tmp_path, workers=2, report=False, **model, **SMALL)
    assert contents(tmp_path) == unbroken


def test_the_built_in_proposer_repeats_itself_and_another_seed_differs(scenario, tmp_path):
    tpet.evolve(scenario, out=tmp_path / "unbroken", **QUIET, **SMALL)
    with pytest.raises(LimitReachedError):
        tpet.evolve(scenario, out=tmp_path / "broken", request_limit=6, **QUIET, **SMALL)
    assert command("resume", tmp_path / "broken", "--workers=2")[0] == 0  # with other hashes
    assert contents(tmp_path / "broken") == contents(tmp_path / "unbroken")
    other = tpet.evolve(scenario, out=tmp_path / "other", **QUIET, **SMALL | {"seed": 2})
    assert other.candidates() != contents(tmp_path / "unbroken")["candidates"]


def test_nothing_is_ever_overwritten(scenario, stopped, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "mine.txt").write_text("mine")
    before = files_in(tmp_path)
    with pytest.raises(InputError, match="already holds a run"):
        tpet.evolve(scenario, out=stopped)
    for taken in "notes", "notes/mine.txt":
        with pytest.raises(InputError, match="not an empty folder"):
            tpet.evolve(scenario, out=tmp_path / taken)
    with pytest.raises(InputError, match="is not a run"):
        tpet.resume(tmp_path / "notes")
    assert files_in(tmp_path) == before


def test_runs_that_start_together_get_their_own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(unused_folder, ["grid"] * 8))) == 8


def test_one_writer_and_any_readers(stopped, unbroken):
    with HeldServer(0) as held, ThreadPoolExecutor(1) as thread:
        writer = thread.submit(tpet.resume, stopped, base_url=held.url, **QUIET)
        try:
            wait_until(lambda: held.held or writer.done())
            second = command("resume", stopped, "--base-url", held.url)
            status, output = command("inspect", stopped, "--json")
        finally:
            held.release.set()
        writer.result()
    assert second == (2, f"Another process is writing {stopped}.\n")
    shown = json.loads(output)
    assert (status, shown["requests"], shown["verdict"]) == (0, 9, None)
    assert contents(stopped) == unbroken


def test_a_run_resumes_only_with_its_own_proposer(stopped):
    with pytest.raises(InputError, match="its own proposer, 'zhipu:tiny'"):
        tpet.resume(stopped, proposer=ScriptedProposer())


def test_a_script_needs_no_main_guard(scenario, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import tpet\n"
        "print('started')\n"
        f"run = tpet.evolve({str(scenario)!r}, workers=2, report=False, **{SMALLEST})\n"
        "print(run.folder.as_posix(), len(run.generations()))\n"
    )
    done = subprocess.run(
        [sys.executable, script],
        cwd=tmp_path,
        env=environment(),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert (done.returncode, done.stdout) == (0, "started\nruns/tiny-1 2\n"), done.stderr
    assert "Traceback" not in done.stderr and "Warning" not in done.stderr
