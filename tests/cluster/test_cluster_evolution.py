import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from support.dask_cluster import PATIENCE, wait_until

import tpet

SETTINGS = {"duration": 200, "generations": 2, "population": 4, "episodes": 20, "report": False}
SETTINGS |= {"from_scratch": True, "start": "look-ahead"}


def evolve(folder, **settings):
    run = tpet.evolve("single", out=folder / "run", **SETTINGS, **settings)
    return run.candidates(), run.generations(), run.verdict


@pytest.fixture(scope="module")
def local_result(cluster, tmp_path_factory):
    return evolve(tmp_path_factory.mktemp("local"), workers=1)


@pytest.fixture
def deliveries(cluster, monkeypatch):
    """The workers to which an evaluator has been sent."""
    sent, run = [], type(cluster.client).run

    def spy(client, function, *args, **kwargs):
        if any(isinstance(argument, bytes) for argument in args):
            sent.extend(kwargs["workers"])
        return run(client, function, *args, **kwargs)

    monkeypatch.setattr(type(cluster.client), "run", spy)
    yield sent
    cluster.remove_workers()


def test_an_evolution_equals_the_local_one(cluster, local_result, deliveries, tmp_path):
    for _ in range(2):
        cluster.add_worker("--no-nanny")
    assert evolve(tmp_path, scheduler=cluster.address) == local_result
    assert sorted(deliveries) == sorted(cluster.client.nthreads())


def test_a_late_worker_takes_over_from_a_killed_one(cluster, local_result, deliveries, tmp_path):
    victim, frozen = cluster.add_worker("--no-nanny"), threading.Event()
    first = list(cluster.client.nthreads())

    def freeze(generation, best):
        if generation.number == 1:  # so that it is sure to die with jobs in hand
            os.kill(victim.pid, signal.SIGSTOP)
            frozen.set()

    def replace_the_victim():
        assert frozen.wait(PATIENCE)
        wait_until(lambda: any(cluster.client.processing().values()))
        cluster.kill(victim)
        cluster.add_worker("--no-nanny")

    with ThreadPoolExecutor(1) as thread:
        replaced = thread.submit(replace_the_victim)
        result = evolve(tmp_path, scheduler=cluster.address, progress=Mock(finished=freeze))
        replaced.result()
    assert result == local_result
    assert deliveries == [*first, *cluster.client.nthreads()]
