"""A real Dask scheduler and its workers, on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import tpet

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
PATIENCE = 120


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)
    return found


class Cluster:
    def __init__(self, folder):
        self._folder, self._processes, self.client = folder, [], None

    def start(self):
        import distributed

        notice = self._folder / "scheduler.json"
        self.scheduler = self._dask("scheduler", "--port", "0", "--scheduler-file", notice)
        text = wait_until(lambda: notice.exists() and notice.read_text().endswith("}") and notice)
        self.address = json.loads(text.read_text())["address"]
        self.client = distributed.Client(self.address, set_as_default=False)

    def add_worker(self, *options, threads=1, code=Path(tpet.__file__).parents[1]):
        """Start a worker that imports from `code`, and has no data folder."""
        known = set(self.client.nthreads())
        arguments = self.address, "--nthreads", threads, "--local-directory", self._folder
        worker = self._dask("worker", *arguments, *options, PYTHONPATH=str(code))
        wait_until(lambda: set(self.client.nthreads()) - known)
        return worker

    def _dask(self, *arguments, **variables):
        environment = {k: v for k, v in os.environ.items() if k != "TPET_DATA_DIR"} | variables
        with (self._folder / f"{len(self._processes)}.log").open("w") as log:
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *map(str, arguments), *LOOPBACK],
                cwd=self._folder,
                env=environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self._processes.append(process)
        return process

    def kill(self, process):
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def remove_workers(self):
        for process in self._processes[1:]:
            self.kill(process)
        wait_until(lambda: not self.client.nthreads())

    def close(self):
        if self.client:
            self.client.close()
        for process in reversed(self._processes):
            self.kill(process)
