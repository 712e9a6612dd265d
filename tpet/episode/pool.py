"""Run jobs on a bench in other processes. A job is a function whose first argument is the bench."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from tpet.episode.bench import Bench
from tpet.errors import PolicyError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

ATTEMPTS = 3
PARENT_CHECK_SECONDS = 0.2
# Each worker has one core, and idle maths threads spin on the others'.
SINGLE_THREADED = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


class WorkerDiedError(PolicyError):
    def __init__(self, message: str = "its worker died each time that it was tried.") -> None:
        super().__init__(message)


class Pool(Protocol):
    def submit(
        self,
        job: Callable[Concatenate[Bench, Arguments], Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Future[Result]:
        """Start a job. If its worker dies it is tried again, and then fails alone."""

    def close(self) -> None: ...


def open_pool(
    bench: Bench, workers: int | None = None, scheduler: str | None = None
) -> AbstractContextManager[Pool]:
    if scheduler:
        from tpet.episode.cluster import ClusterPool

        return closing(ClusterPool(bench, scheduler))
    return closing(LocalPool(bench, workers))


class LocalPool:
    """Each thread drives one process, so that a death takes no other job with it."""

    def __init__(self, bench: Bench, workers: int | None) -> None:
        import loky  # which, unlike multiprocessing, does not run the user's script again

        self._bench, self._closed = bench, False
        self._threads = ThreadPoolExecutor(workers or loky.cpu_count())
        self._processes: dict[int, Any] = {}

    def submit(self, job: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        return self._threads.submit(self._run, job, args, kwargs)

    def _run(self, job: Callable[..., Result], args: Any, kwargs: Any) -> Result:
        import loky

        thread = threading.get_ident()
        for _ in range(ATTEMPTS):
            if self._closed:
                break
            if thread not in self._processes:
                self._processes[thread] = loky.ProcessPoolExecutor(
                    1, initializer=_settle_in, initargs=(os.getpid(),), env=SINGLE_THREADED
                )
                self._processes[thread].submit(_keep_bench, self._bench)
            try:
                result: Result = self._processes[thread].submit(_work, job, args, kwargs).result()
                return result
            except loky.process_executor.TerminatedWorkerError:
                self._processes.pop(thread).shutdown(kill_workers=True)
        raise WorkerDiedError

    def close(self) -> None:
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in list(self._processes.values()):
            process.shutdown(kill_workers=True)
        self._threads.shutdown()


_bench: Bench


def _settle_in(parent: int) -> None:
    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(PARENT_CHECK_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    threading.Thread(target=leave_with_parent, daemon=True).start()


def _keep_bench(bench: Bench) -> None:
    global _bench
    _bench = bench


def _work(job: Callable[..., Result], args: Any, kwargs: Any) -> Result:
    return job(_bench, *args, **kwargs)
