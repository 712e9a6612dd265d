"""Run SUMO's own programs, and turn their complaints into errors."""

import re
import secrets
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from tpet.errors import InputError, require_extra

CONFIG_FILE = "scenario.sumocfg"
SHOWN_ERRORS = 2
# SUMO calls it an error, but drops the vehicle and goes on.
DISCARD = re.compile(r"Vehicle '(.*?)' will not be able to depart")


def run_tool(name: str, *arguments: str, folder: Path | None = None) -> tuple[str, list[str]]:
    """Return what a program printed, and its warnings. An error that it went on after is one."""
    require_extra("libsumo", "sumo")
    from sumo import SUMO_HOME

    done = subprocess.run(
        [Path(SUMO_HOME, "bin", name), *arguments],
        cwd=folder,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if done.returncode:
        errors = messages("Error", done.stderr)[:SHOWN_ERRORS]
        raise InputError(" ".join(errors) or f"{name} stopped with status {done.returncode}.")
    return done.stdout, messages("Error", done.stderr) + messages("Warning", done.stderr)


def run_sumo(files: Mapping[str, bytes], config: bytes) -> list[str]:
    """Run a scenario's files in plain SUMO, and return its warnings."""
    with tempfile.TemporaryDirectory(prefix="tpet-sumo-") as folder:
        write_files({**files, CONFIG_FILE: config}, Path(folder))
        return run_tool("sumo", "-c", CONFIG_FILE, folder=Path(folder))[1]


def messages(kind: str, text: str) -> list[str]:
    # A message runs on over indented lines.
    found = re.findall(rf"^{kind}: (.*(?:\n .*)*)", text, re.MULTILINE)
    return [" ".join(message.split()) for message in found]


def write_files(files: Mapping[str, bytes], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def unused_folder() -> str:
    """Name a temporary folder, for the process that will both make and remove it."""
    return str(Path(tempfile.gettempdir(), f"tpet-sumo-{secrets.token_hex(8)}"))
