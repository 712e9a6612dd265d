"""Jobs here are nested functions, which travel whole, since workers cannot import the tests."""

import os
import pickle
import sys
from dataclasses import replace
from unittest import mock

import pytest
from support.dask_cluster import wait_until

from tpet.episode.baselines import controller_named
from tpet.episode.evaluator import Evaluator, Traffic, play
from tpet.errors import PolicyError
from tpet.policy import allowed
from tpet.policy.check import check_policy
from tpet.policy.sandbox.parent import thread_sandbox
from tpet.pool import cluster_host
from tpet.pool.jobs import open_pool
from tpet.pool.local import WorkerDiedError
from tpet.scenario.generator import GridSpec
from tpet.scenario.settings import Conditions, Rules


@pytest.fixture(scope="module")
def worker(cluster):
    """As users start one: under a nanny, which makes it a daemon, and with several threads."""
    return cluster.add_worker(threads=2)


@pytest.fixture(scope="module")
def pool(cluster, worker, evaluator):
    with open_pool(evaluator, scheduler=cluster.address) as pool:
        yield pool


def test_a_policy_stays_confined(pool, tmp_path):
    harmless = check_policy("def score(phase, junction):\n    return 0\n")
    unchecked = replace(harmless, source=f"open({str(tmp_path / 'out')!r}, 'w')\n{harmless.source}")

    def is_filtered(evaluator):
        thread_sandbox().load(harmless)
        return thread_sandbox().filtered

    def write_a_file(evaluator):
        with mock.patch.object(allowed, "BUILTINS", {*allowed.BUILTINS, "open"}):
            thread_sandbox().load(unchecked)

    assert pool.submit(is_filtered).result() == is_filtered(None)
    if sys.platform == "linux":
        with pytest.raises(PolicyError):
            pool.submit(write_a_file).result()
        assert not (tmp_path / "out").exists()


def test_a_policy_runs_as_machine_code_in_its_confined_child(pool, evaluator):
    controller = controller_named("look-ahead")

    def play_and_look(evaluator):
        metrics, sandbox = play(evaluator, controller, Traffic()), thread_sandbox()
        assert sandbox.is_compiled and sandbox.line.steps > 0 and not sandbox.retries
        return metrics, sandbox.filtered

    assert pool.submit(play_and_look).result() == play_and_look(evaluator)


def test_a_job_that_crashes_fails_alone(cluster, pool, evaluator):
    workers, controller = cluster.client.nthreads(), controller_named("max-pressure")
    crash = pool.submit(lambda evaluator: os._exit(1))
    episode = pool.submit(play, controller, traffic=Traffic(0, 3))
    assert isinstance(crash.exception(), WorkerDiedError)
    assert episode.result() == play(evaluator, controller, Traffic(0, 3))
    assert cluster.client.nthreads() == workers


def test_sumo_episodes_share_a_worker_and_leave_nothing_on_it(cluster, worker):
    pytest.importorskip("libsumo")
    import psutil

    from tpet.scenario.sumo.generating import generate_sumo

    scenario = generate_sumo("single", GridSpec(rows=1, columns=1, duration=150), Conditions())
    evaluator, controller = Evaluator([scenario], Rules(), None), controller_named("max-pressure")
    samples = [Traffic(0, sample) for sample in range(4)]
    with open_pool(evaluator, scheduler=cluster.address) as pool:
        episodes = [pool.submit(play, controller, traffic) for traffic in samples]
        assert [e.result() for e in episodes] == [play(evaluator, controller, t) for t in samples]
        process = pool.submit(lambda evaluator: os.getpid()).result()
    wait_until(lambda: not psutil.pid_exists(process))


def test_a_worker_forgets_a_run_that_has_gone_silent(evaluator, monkeypatch):
    monkeypatch.setattr(cluster_host, "IDLE_SECONDS", 0.1)
    cluster_host.admit("killed", pickle.dumps(evaluator), 1)
    wait_until(lambda: "killed" not in cluster_host._hosted)
    assert cluster_host.work("killed", b"") is None
