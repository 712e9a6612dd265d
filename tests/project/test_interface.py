"""What the commands and the public functions promise, whatever they go on to do."""

import subprocess
import sys

import click
import pytest
from support.data import REPOSITORY
from support.in_process import run_tpet

import tpet
from tpet.cli.app import app

FUNCTIONS = {
    "compare": "compare",
    "datasets": "list_scenarios",
    "datasets check": "check_scenario",
    "datasets generate": "generate_scenario",
    "datasets import": "import_scenario",
    "datasets list": "list_scenarios",
    "evaluate": "evaluate",
    "evolve": "evolve",
    "export": "export",
    "inspect": "inspect",
    "report": "write_report",
    "reproduce": "reproduce",
    "reproduce d3qn": "reproduce_d3qn",
    "reproduce resco": "reproduce_resco",
    "resume": "resume",
    "rl train": "train_agent",
}
HEAVY = {
    "distributed", "jinja2", "matplotlib", "numba", "numpy", "openai", "pydantic", "rich", "torch",
    "zhipuai",
}  # fmt: skip
ALL_HELP = """
import sys
from tpet.cli.app import app
for command in "", *sys.argv[1:]:
    app([*command.split(), "--help"], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""
USERS_PROGRAM = """\
import tpet
delay: float = tpet.evaluate("single", "max-pressure", min_green=10).delay
tpet.evaluate("single", "max-pressure", min_gren=10)
tpet.evaluate("single", "max-pressure", min_green="ten")
"""


def commands(group=app, *path):
    """Yield each command that does something, by its words."""
    for name, each in group.commands.items():
        if each.callback:
            yield " ".join([*path, name]), each
        if isinstance(each, click.Group):
            yield from commands(each, *path, name)


class CalledError(Exception):
    pass


@pytest.mark.parametrize(("words", "command"), list(commands()), ids=dict(commands()))
def test_every_command_calls_a_public_function(words, command, monkeypatch):
    def function(*arguments, **keywords):
        raise CalledError

    assert callable(getattr(tpet, FUNCTIONS[words]))
    monkeypatch.setitem(vars(tpet), FUNCTIONS[words], function)
    monkeypatch.setattr("tpet.api.runs.run_kind", lambda folder: tpet.Run.kind)
    flags = (each.opts[0] for each in command.params if each.required)
    needed = [f"{flag}=x" if flag.startswith("--") else "x" for flag in flags]
    needed += ["--json" for each in command.params if each.name == "json"]
    with pytest.raises(CalledError):
        app([*words.split(), *needed], standalone_mode=False)


def test_version(capsys):
    assert run_tpet(capsys, "--version") == (0, f"tpet {tpet.__version__}\n", "")


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-c", ALL_HELP, *dict(commands())]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.count("Usage:") == 1 + len(dict(commands()))
    assert not HEAVY & set(done.stderr.split())


def test_mypy_knows_the_settings(tmp_path):
    """It reads TPET's types alone, since those of its libraries would take most of the time."""
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {REPOSITORY}\nfollow_imports = silent\nno_site_packages = True\n"
    )
    command = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path, "-c", USERS_PROGRAM]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    misspelt, mistyped = (line for line in done.stdout.splitlines() if ": error:" in line)
    assert misspelt.startswith('<string>:3: error: Unexpected keyword argument "min_gren"')
    assert mistyped.startswith('<string>:4: error: Argument "min_green"')
