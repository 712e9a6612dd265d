"""The guide's changes to the source are made, and then used through the command line."""

import json
import os
import re
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from stored.samples import scripted_reply
from support.data import REPOSITORY
from support.loopback import LoopbackServer
from support.manual import SHORT_SEARCH, blocks_in

import tpet

QUICK = *SHORT_SEARCH, "--from-scratch", "--no-counterfactual", "--workers=1"
INSTALLED = Path(tpet.__file__).parents[1]
_, *PARTS = re.split(r"(?m)^## (.+)$", (REPOSITORY / "docs/extending.md").read_text("utf-8"))
SECTIONS = dict(zip(PARTS[::2], map(blocks_in, PARTS[1::2])))


def changed_files(section):
    def after(block):
        if block.language != "diff":
            return block.text
        source = (INSTALLED / block.title).read_text(encoding="utf-8")
        lines = block.text.splitlines(keepends=True)
        old, new = ("".join(each[1:] for each in lines if each[0] != mark) for mark in "+-")
        assert source.count(old) == 1, f"docs/extending.md no longer fits {block.title}"
        return source.replace(old, new)

    return [block._replace(text=after(block)) for block in SECTIONS[section] if block.title]


@pytest.fixture(scope="module")
def overlay(tmp_path_factory):
    """A package with only the changed modules. The rest stay where their compiled code is kept."""
    folder = tmp_path_factory.mktemp("overlay")
    for section in "A setting", "A metric", "An RL method":
        for block in changed_files(section):
            block.save(folder)
            for package in Path(block.title).parents[:-1]:
                source = (INSTALLED / package / "__init__.py").read_text(encoding="utf-8")
                source += f"__path__.append({str(INSTALLED / package)!r})\n"
                (folder / package / "__init__.py").write_text(source, encoding="utf-8")
    return folder


@pytest.fixture
def changed_tpet(overlay, tmp_path):
    def run(*words):
        command = [sys.executable, "-m", "tpet", *words]
        variables = os.environ | {"PYTHONPATH": str(overlay)}
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) if "--json" in words else done.stdout

    return run


def commands_of(section):
    return [words[1:] for block in SECTIONS[section] for words in block.commands()]


@pytest.mark.parametrize("section", ["A setting", "A metric", "An RL method", "A fact"])
def test_an_addition_takes_two_files(section):
    assert len(changed_files(section)) == 2


def test_a_setting(changed_tpet):
    (evolve,) = commands_of("A setting")
    assert "Default: 1.1." in " ".join(changed_tpet("reproduce", "--help").split())
    # No candidate is a hundred times better than its parents.
    changed_tpet(*evolve, *QUICK, "--far-behind=0.01", "--samples=2")
    found = changed_tpet("inspect", "strict", "--generation=1", "--json")["candidates"]
    assert {each["status"] for each in found} - {"duplicate"} == {"behind"}


def test_a_metric(changed_tpet):
    evaluate, evolve = commands_of("A metric")
    result = changed_tpet(*evaluate)
    assert 0 < result["delay"] < result["delay_95"] < 300
    assert re.search(r"(?m)^policy .* delay_95", changed_tpet(*evolve, *QUICK))


def test_a_released_run_outlives_a_new_metric_and_a_new_setting(changed_tpet, tmp_path):
    with tarfile.open(REPOSITORY / "tests/stored/format-1/finished.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    stored = json.loads((tmp_path / "expected.json").read_bytes())["stored"]["verdict"]["rows"][0]
    before = changed_tpet("inspect", "run", "--json")["verdict"]["rows"][0]["untouched"]
    assert (before["delay"], before["delay_95"]) == (stored["untouched"]["delay"], None)
    with LoopbackServer(scripted_reply) as server:
        changed_tpet("resume", "run", "--generations=3", "--workers=1", "--base-url", server.url)
    after = changed_tpet("inspect", "run", "--json")["verdict"]["rows"][0]["untouched"]
    assert after["delay_95"] > after["delay"]


def test_an_rl_method(changed_tpet):
    pytest.importorskip("stable_baselines3")
    train, evaluate = commands_of("An RL method")
    changed_tpet(*train)
    assert changed_tpet(*evaluate)["policy"] == "agent: A2C"
