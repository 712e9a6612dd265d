"""A fork of SUMO repeats its parent, does not disturb it, and leaves nothing behind."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import closing, nullcontext, suppress
from pathlib import Path

import pytest
from support.runs import wait_until

from tpet.episode.controllers import RandomChoice
from tpet.episode.episode import Observer
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.errors import InputError, SimulatorCrashError
from tpet.scenario.loading import open_scenario
from tpet.scenario.settings import Conditions, Rules

pytest.importorskip("libsumo")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")

# Far more than the megabyte that SUMO buffers, so that it is still reading this as it runs.
LONG_ROUTES = "".join(
    f'<trip id="{n}" depart="{3 * n}" from="{"wesn"[n % 4]}c" to="c{"ewns"[n % 4]}">'
    f'<param key="padding" value="{"x" * 16_000}"/></trip>'
    for n in range(200)
)


def evaluator_for(path, duration):
    return Evaluator([open_scenario(path, Conditions(duration=duration))], Rules(), None)


def process_of(simulator):
    return simulator.ask(lambda _: os.getpid())


def has_ended(process):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    return True


def descriptors(process="self"):
    return sorted(os.listdir(f"/proc/{process}/fd"))


def outcome(episode):
    simulator = episode.simulator
    positions = [column.tolist() for column in simulator.positions()]
    return simulator.lost_time(), positions, simulator.lights(), simulator.trip_names()


class Forks(Observer):
    """Plays to the end in forks: with the same scores, and with their reverse."""

    def __init__(self, *times):
        self.times, self.same, self.other = list(times), [], []

    def deciding(self, episode, scores):
        if (
            self.times
            and episode.simulator.time >= self.times[0]
            and episode.control.deciding.any()
        ):
            del self.times[0]
            for found, given in (self.same, scores), (self.other, -scores):
                with episode.rollout(given, episode.end) as fork:
                    found.append(outcome(fork))

    def ended(self, episode):
        self.own = outcome(episode)


@pytest.mark.parametrize(
    "files",
    [
        {"routes": LONG_ROUTES, "route_steps": 10},
        {"kind": "crossings", "time_to_teleport": 20},
        {"threads": 2, "device.rerouting.threads": 2, "device.rerouting.probability": 1},
        {"kind": "sumo-cologne1"},
    ],
    ids=["long-routes", "teleports", "threads", "cologne"],
)
def test_a_fork_repeats_its_parent_and_does_not_disturb_it(config, files):
    job = evaluator_for(config(**files), 400), RandomChoice(), Traffic()
    alone, forks = play(*job, audited=True), Forks(0, 120, 240)
    assert play(*job, audited=True, observers=[forks]) == alone
    assert forks.same == [forks.own] * 3
    assert any(other != forks.own for other in forks.other)
    assert forks.own[0] == pytest.approx(alone.delay * alone.vehicles)


def test_forks_of_forks_run_side_by_side_and_outlast_their_parent(config):
    evaluator = evaluator_for(config(routes=LONG_ROUTES, route_steps=10), 400)
    with closing(evaluator.simulator(Traffic(), "file-plan")) as parent:
        parent.advance(50)
        with closing(parent.fork()) as child, closing(child.fork()) as grandchild:
            for _ in range(5):
                parent.advance(50)
                child.advance(50)
            lost = parent.lost_time()
            parent.close()
            grandchild.advance(250)
            assert child.lost_time() == grandchild.lost_time() == lost > 0


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.parametrize(
    ("mishap", "error"),
    [
        (lambda fork: fork.close(), None),
        (lambda fork: 1 / 0, ZeroDivisionError),
        (lambda fork: fork.ask(lambda _: os.kill(os.getpid(), 9)), SimulatorCrashError),
        (lambda fork: fork.ask(lambda _: sys.modules["libsumo"].lane.getLength("?")), InputError),
    ],
    ids=["closed", "callers-error", "killed", "sumos-error"],
)
def test_a_fork_leaves_nothing_however_it_ends(config, temporary, mishap, error):
    class Failing(Observer):
        def deciding(self, episode, scores):
            if episode.simulator.time == 30:
                parent = process_of(episode.simulator)
                before = descriptors(), descriptors(parent)
                expected = pytest.raises(error) if error else nullcontext()
                with expected, episode.rollout(scores, 20) as fork:
                    child = process_of(fork.simulator)
                    mishap(fork.simulator)
                wait_until(lambda: not Path(f"/proc/{child}").exists())
                assert (descriptors(), descriptors(parent)) == before
                assert not any(temporary.iterdir())

    job = evaluator_for(config(), 60), RandomChoice(), Traffic()
    assert play(*job, observers=[Failing()]) == play(*job)


def test_a_parent_that_was_killed_cannot_be_forked(config):
    parent = evaluator_for(config(), 60).simulator(Traffic())
    with closing(parent), closing(parent.fork()):  # which must not keep its parent's socket open
        os.kill(process_of(parent), signal.SIGKILL)
        with pytest.raises(SimulatorCrashError, match="crashed after 0 s"):
            parent.fork()


def test_a_killed_driver_leaves_no_fork(config, temporary):
    """Both are stuck in a step, and the parent of one has already gone."""
    script = f"""
import os, signal, tpet
from tpet.episode.evaluator import Evaluator, Traffic
from tpet.scenario.settings import Rules
from tpet.sim.sumo.wire import send
import cloudpickle, time
evaluator = Evaluator([tpet.load_scenario({str(config())!r})], Rules(), None)
parents = [evaluator.simulator(Traffic()) for _ in range(2)]
forks = [parent.fork() for parent in parents]
parents[0].close()
for fork in forks:
    print(fork.ask(lambda _: os.getpid()), flush=True)
    send(("answer", [cloudpickle.dumps(lambda _: time.sleep(100))], []), fork._requests)
signal.raise_signal(signal.SIGKILL)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as driver:
        forks = [int(driver.stdout.readline()) for _ in range(2)]
    wait_until(lambda: all(map(has_ended, forks)) and not any(temporary.iterdir()))
