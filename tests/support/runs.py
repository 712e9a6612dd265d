"""Tiny evolutions against a scripted model, in this process or as a command."""

import hashlib
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock

from support.loopback import LoopbackServer

import tpet

ROOT = Path(tpet.__file__).parents[1]
PATIENCE = 300  # seconds. Only a hang reaches it, however busy the machine is.
TINY_JUNCTION = """
rows = 1
columns = 1
duration = 240
rates = { west = 650, east = 550, south = 350, north = 250 }
"""
FROM_SCRATCH = {"from_scratch": True}  # so that a simple policy can win
# Small, but with every stage: repairs, tuning, costed critiques and new descriptions.
SMALL = {"generations": 3, "population": 4, "description_interval": 2, "episodes": 150, "seed": 1}
SMALL |= FROM_SCRATCH
SMALLEST = {"generations": 1, "population": 2, "episodes": 1, "counterfactual": False}
SMALLEST |= FROM_SCRATCH
FACTS = ("servable", "approaching", "longest_wait", "time_red", "is_current", "vehicles")


def write_scenario(folder):
    (path := folder / "tiny.toml").write_text(TINY_JUNCTION)
    return path


def plan_of(*scenarios, **settings):
    """Return the plan that an evolution stores, and play no episode."""
    with mock.patch("tpet.api.evolve.finish_evolution", lambda run, *_, **__: run):
        return tpet.evolve(*scenarios, **settings | {"report": False}).plan


def fenced(source):
    return f"```python\n{source}\n```"


def digest(prompt):
    return hashlib.sha256(prompt.encode()).digest()


def policy_for(prompt):
    first, second, third = digest(prompt)[:3]
    return (
        f"WEIGHT = {(1 + first) / 64}\nHOLD = {second / 32}\n\n\n"
        "def score(phase, junction):\n"
        f"    bonus = HOLD if phase.is_current else 0\n"
        f"    return phase.queue + WEIGHT * phase.{FACTS[third % len(FACTS)]} + bonus\n"
    )


def scripted_reply(prompt):
    """Answer as a function of the prompt alone, and sometimes with a policy that fails."""
    fate = digest(prompt)[3] % 8
    if fate == 0:
        return fenced("import os\n" + policy_for(prompt))
    if fate == 1:
        return fenced("def score(phase, junction):\n    return 1 / (phase.queue * 0)")
    return fenced(policy_for(prompt))


class ScriptedProposer:
    name = "scripted"

    def __init__(self, reply=lambda request: scripted_reply(request.prompt)):
        self.reply, self.requests = reply, []

    def propose(self, request):
        self.requests.append(request)
        if request.kind.startswith("description"):
            return f"Mind the queues, in manner {digest(request.prompt).hex()[:8]}."
        return self.reply(request)


def prose_or_policy(prompt):
    """As `scripted_reply`, for a server, which sees no kinds: only code requests name `score`."""
    if "def score(" in prompt and "junction.phases" in prompt:
        return scripted_reply(prompt)
    return f"Mind the queues, in manner {digest(prompt).hex()[:8]}."


class HeldServer(LoopbackServer):
    """Answers the first `free` requests, and holds the rest until `release` is set."""

    def __init__(self, free, answer=prose_or_policy):
        super().__init__(self._answer)
        self.release, self.held = threading.Event(), []
        self._free, self._reply = threading.Semaphore(free), answer

    def _answer(self, prompt):
        if not self._free.acquire(blocking=False) and not self.release.is_set():
            self.held.append(prompt)
            self.release.wait(PATIENCE)
        return self._reply(prompt)


def contents(folder):
    """Return all that a run decided, to compare with another's. It leaves out wall times."""
    run = tpet.open_run(folder)
    assert run.verdict is not None
    return {
        "exchanges": run.exchanges(),
        "candidates": run.candidates(),
        "descriptions": run.descriptions(),
        "generations": run.generations(),
        "verdict": run.verdict,
    }


def options(settings):
    flags = {name.replace("_", "-"): value for name, value in settings.items()}
    switches = {True: "--{}", False: "--no-{}"}
    return [
        switches[value].format(name) if isinstance(value, bool) else f"--{name}={value}"
        for name, value in flags.items()
    ]


def environment(**variables):
    """This process's variables, without any real key or address."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("OPENAI_", "ZHIPUAI_"))}
    return kept | {"PYTHONPATH": str(ROOT), "NO_PROXY": "127.0.0.1"} | variables


@contextmanager
def started(*arguments, variables=None, **popen):
    """Start the command in a process group of its own, as a terminal would."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "tpet", *map(str, arguments)],
        env=environment(**variables or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        **popen,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def command(*arguments, **keywords):
    """Return the command's status and all that it printed, which never holds a traceback."""
    with started(*arguments, **keywords) as process:
        output, _ = process.communicate(timeout=PATIENCE)
    assert "Traceback" not in output, output
    return process.returncode, output


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def descendants(pid):
    """Return the processes below one, on Linux."""
    children = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                children += map(int, (task / "children").read_text().split())
    return children + [each for child in children for each in descendants(child)]


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except OSError:
        return False


def kill_and_await_descendants(process):
    """Kill the one process, as kill -9 does. Return those below it, once they have all gone."""
    below = descendants(process.pid)
    process.send_signal(signal.SIGKILL)
    process.wait()
    wait_until(lambda: not any(map(is_alive, below)))
    return below
