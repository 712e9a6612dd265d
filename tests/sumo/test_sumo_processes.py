"""Each episode has a process of its own: it repeats exactly, and leaves nothing behind."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest

from tpet.episode.controllers import OwnProgram, RandomChoice
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.errors import SimulatorCrashError, TpetError
from tpet.scenario.loading import open_scenario
from tpet.scenario.settings import Conditions, Rules
from tpet.sim.backends import open_simulator
from tpet.sim.sumo import launching

pytest.importorskip("libsumo")

needs_fork = pytest.mark.skipif(not launching.CAN_FORK, reason="needs os.fork")


def evaluator_for(path, duration):
    return Evaluator([open_scenario(path, Conditions(duration=duration))], Rules(), None)


def start(evaluator):
    return closing(open_simulator(evaluator.scenarios[0], "sumo", evaluator.control(0)))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_an_episode_repeats_whatever_ran_before_it(config):
    """Cologne 1 has two outcomes when one process loads it several times."""
    evaluator, own = evaluator_for(config("sumo-cologne1"), 1200), OwnProgram("own", "file-plan")
    other = evaluator_for(config(), 20)
    delays = set()
    for sample in range(6):
        delays.add(play(evaluator, own, Traffic()).delay)
        play(other, own, Traffic(0, sample))
    assert len(delays) == 1


def test_without_fork_the_figures_are_the_same(config, monkeypatch):
    evaluator = evaluator_for(config(), 120)
    usual = play(evaluator, RandomChoice(), Traffic(0, 1))
    monkeypatch.setattr(launching, "CAN_FORK", False)
    assert play(evaluator, RandomChoice(), Traffic(0, 1)) == usual


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_of_the_caller_runs_episodes_of_its_own(config):
    job = evaluator_for(config(), 60), RandomChoice(), Traffic()
    usual = play(*job)
    with start(job[0]) as open_meanwhile, multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(play, job).get(120) == usual
        open_meanwhile.advance(5)
    assert play(*job) == usual


def test_episodes_run_side_by_side(config):
    evaluator = evaluator_for(config(), 60)
    with start(evaluator) as one, start(evaluator) as two:
        for _ in range(4):
            one.advance(15)
        two.advance(60)
        assert one.read().tolist() == two.read().tolist() != []
    with pytest.raises(TpetError, match="was closed"):
        one.advance(1)


def test_a_crash_is_an_error_and_spoils_no_later_episode(config, caplog):
    evaluator = evaluator_for(config(), 60)
    with start(evaluator) as simulator:
        simulator.advance(7)
        with pytest.raises(SimulatorCrashError, match="crashed after 7 s"):
            simulator.ask(lambda _: os.write(2, b"Out of memory") and os._exit(1))
    assert "Out of memory" in caplog.text
    assert play(evaluator, RandomChoice(), Traffic()).vehicles > 0


@needs_fork
def test_a_killed_driver_leaves_no_folder_and_no_process(config, tmp_path):
    """One episode is stuck in a step, and another has only just made its folder."""
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    script = f"""
import os, sys, threading, time, tpet
from tpet.scenario.settings import Rules
from tpet.scenario.sumo.tools import unused_folder
from tpet.sim.compiled_control import Control
from tpet.sim.sumo.launching import start_episode_process
from tpet.sim.sumo.simulator import SumoSimulator
scenario = tpet.load_scenario({str(config())!r})
control = Control(scenario.layout(Rules()))
simulator = SumoSimulator(scenario, control, None)
episode = simulator.ask(lambda _: os.getpid())
threading.Thread(target=simulator.ask, args=(lambda _: time.sleep(600),)).start()
pipes = start_episode_process(folder := unused_folder(), control, sys.stderr)
os.mkdir(folder)
print(episode, flush=True)
"""
    variables = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, env=variables
    ) as driver:
        episode = int(driver.stdout.readline())
        assert len(list(temporary.iterdir())) == 1
        driver.send_signal(signal.SIGKILL)

    def has_ended():
        with suppress(ProcessLookupError):
            os.kill(episode, 0)
            return False
        return True

    wait_until(lambda: has_ended() and not any(temporary.iterdir()))


@pytest.mark.parametrize("is_generated", [False, True], ids=["files", "generated"])
def test_ctrl_c_while_a_scenario_loads_leaves_no_folder(config, tmp_path, is_generated):
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    script = """
import signal
from tpet.cli.app import main
from tpet.scenario.sumo import tools
write_files = tools.write_files
def write_and_interrupt(files, folder):
    write_files(files, folder)
    print(folder, flush=True)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    signal.raise_signal(signal.SIGINT)
tools.write_files = write_and_interrupt
main()
"""
    words = "evaluate", "single" if is_generated else config(), "--backend=sumo"
    done = subprocess.run(
        [sys.executable, "-c", script, *words],
        env=os.environ | {"TMPDIR": str(temporary)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 130, done.stderr
    assert done.stdout.startswith(str(temporary))
    assert not any(temporary.iterdir())
