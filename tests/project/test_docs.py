"""Each page is followed as a reader would follow it.

A block with a title is saved under that name. `sh` blocks and Python blocks with no title are run.
The `tpet` commands of `console` blocks, which are slow or need a key, are only parsed.
"""

import doctest
import importlib
import re
import subprocess
import sys
from collections import Counter

import pytest
from support.data import REPOSITORY
from support.in_process import run_tpet
from support.manual import FENCE, PAGES, SHORT_SEARCH, blocks_in

import tpet
from tpet.cli.app import app
from tpet.control.layout import Thresholds

LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")


def parse(words):
    command = app
    while words and words[0] in getattr(command, "commands", ()):
        command, words = command.commands[words[0]], words[1:]
    if not {"--help", "--version"} & set(words):
        command.make_context("tpet", list(words))


def skip_without_extra(message):
    if re.match(r"This needs the '\w+' extra", message):
        pytest.skip(message)


def run_command(capsys, words):
    if words[0] == "evolve" and "--episodes" not in words:
        words = [*words, *SHORT_SEARCH]
    if words[0] == "compare" and "--baseline-episodes" not in words:
        words = [*words, "--baseline-episodes=2"]
    if words[0] in ("evolve", "compare", "reproduce"):
        words = [*words, "--workers=1"]  # each worker takes a second to start
    outcome = run_tpet(capsys, *words)
    skip_without_extra(outcome.err)
    assert outcome.status == 0, f"{words}: {outcome.err}"


def run_python(source, variables):
    try:
        exec(source, variables)
    except tpet.InputError as error:
        skip_without_extra(str(error))
        raise


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(REPOSITORY).as_posix())
def test_examples_work(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    tpet.load_scenario("single").save(tmp_path / "streets")
    variables = {"__name__": "__main__"}
    for block in blocks_in(page.read_text(encoding="utf-8")):
        if block.title.startswith("tpet/"):
            break  # what follows needs a changed package, which test_extending.py makes
        if block.title:
            block.save(tmp_path)
        # The scripts that take arguments drive other simulators, and tests/export runs them.
        elif block.language == "python" and "sys.argv" not in block.text:
            run_python(block.text, variables)
        for program, *words in block.commands():
            if block.language == "console" and program == "tpet":
                parse(words)
            elif block.language == "sh" and program == "tpet":
                run_command(capsys, words)
            elif block.language == "sh":
                assert program == "python", f"{program} is not run, so it needs a console block"
                subprocess.run([sys.executable, *words], check=True)


def prose_of(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors_in(page):
    """Name the headings as GitHub does, which numbers those that repeat."""
    headings = re.findall(r"^#+ (.+)", prose_of(page), re.MULTILINE)
    names = Counter(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)
    return {f"{name}-{n}" if n else name for name, count in names.items() for n in range(count)}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in LINK.findall(prose_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_readme_shows_a_shipped_policy():
    blocks = blocks_in((REPOSITORY / "README.md").read_text(encoding="utf-8"))
    (shown,) = (each.text for each in blocks if each.language == "python")
    assert shown in (REPOSITORY / "seeds/weighted-facts.py").read_text(encoding="utf-8")


def test_what_is_generated_is_up_to_date():
    subprocess.run([sys.executable, REPOSITORY / "docs/generate.py", "--check"], check=True)
    facts = (REPOSITORY / "docs/facts.md").read_text(encoding="utf-8")
    assert all(f"`{name}=" in facts for name in Thresholds._fields)


def test_docstring_examples_run():
    sources = (REPOSITORY / "tpet/api").glob("*.py")
    names = [path.stem for path in sources if b">>>" in path.read_bytes()]
    results = [doctest.testmod(importlib.import_module(f"tpet.api.{n}")) for n in names]
    assert results
    assert not any(each.failed for each in results)
