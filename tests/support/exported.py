"""Load and run exported controllers, as their users do."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from support.data import REPOSITORY

from tpet.policy.check import check_policy
from tpet.policy.export import export_source

# It reads lanes, history, neighbours, a predicate and the other phases.
POLICY = '''"""Serve whoever can clear the line in time."""

import math

WAIT_WEIGHT = 0.02


def score(phase, junction):
    value = phase.servable + WAIT_WEIGHT * phase.total_wait - phase.cut_off + 0.1 * phase.pressure
    value += phase.downstream_green + phase.incoming + 0.1 * math.sqrt(phase.arrival_rate)
    if phase.starvation_risk == "high":
        value += 8
    return value - 0.1 * phase.stalled * max(other.queue for other in junction.phases)
'''


def module_from(text):
    module = ModuleType("controller")
    exec(compile(text.encode(), "controller.py", "exec"), module.__dict__)
    return module


def controller_for(layout, source=POLICY):
    return module_from(export_source(check_policy(source), layout, [])).Controller()


def run_without_tpet(folder, script, *arguments, packages=(), path=""):
    """Run a script that can import only the standard library, its folder and `packages`."""
    for spec in map(find_spec, packages):
        found = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
        (folder / found.name).symlink_to(found)
    start = (
        "import importlib.util, sys\n"
        "sys.path.insert(0, '.')\n"
        "assert not importlib.util.find_spec('tpet') and not importlib.util.find_spec('numpy')\n"
    )
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-c", start + script, *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"PATH": str(path)},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def manual_script(package, page="export.md"):
    """Return the manual's script for a simulator."""
    text = (REPOSITORY / "docs" / page).read_text(encoding="utf-8")
    scripts = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    return next(script for script in scripts if f"import {package}\n" in script)


def printed_figures(output):
    return {name: float(n) for name, n in re.findall(r"^(\w+) ([\d.]+)$", output, re.MULTILINE)}
