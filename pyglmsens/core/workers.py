"""Threads that share out independent tasks, show progress and stop promptly on Ctrl-C."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from pyglmsens.core.arrays import Ints
from pyglmsens.core.checks import whole_number
from pyglmsens.core.errors import InputError
from pyglmsens.core.progress import Progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# With fewer cells of data than this, threads cost more than they save, and no task is long enough to delay Ctrl-C.
SMALLEST_THREADED_JOB = 20_000


@dataclass(frozen=True)
class Workers:
    """Runs tasks on a pool, or on the calling thread when there is none."""

    stop: Ints = field(default_factory=lambda: np.zeros(1, np.int64))  # kernels give up when stop[0] is set
    pool: ThreadPoolExecutor | None = None
    progress: Progress | None = None

    def inline(self) -> "Workers":
        """Return workers for use inside a task: no threads of their own, but the same stop signal."""
        return Workers(self.stop)

    def map(self, task: Callable[[Item], Outcome], items: Iterable[Item], label: str = "Fitting") -> list[Outcome]:
        """Return ``task(item)`` for each item, in order."""
        items = list(items)
        futures = [self.pool.submit(task, item) for item in items] if self.pool else []
        outcomes = []
        for done, item in enumerate(items):
            self._report(label, done, len(items))
            while futures and not wait([futures[done]], timeout=0.2).done:
                self._report(label, done, len(items))
            outcomes.append(futures[done].result() if futures else task(item))
        self._report(label, len(items), len(items))
        return outcomes

    def _report(self, label: str, done: int, total: int) -> None:
        if self.stop[0]:
            raise KeyboardInterrupt
        if self.progress:
            self.progress.update(label, done, total)


@cache
def _cores() -> int:
    from joblib import cpu_count

    return cpu_count()


def thread_count(n_jobs: int | None) -> int:
    """Resolve ``n_jobs``: None is every core, and negative values count back from that as in scikit-learn."""
    if n_jobs is None:
        return _cores()
    n_jobs = whole_number(n_jobs, "n_jobs")
    if n_jobs == 0:
        raise InputError("n_jobs cannot be 0. Use 1 for a single thread, or leave it out for every core.")
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


@cache
def _blas_libraries(with_scipy: bool) -> Any:
    return ThreadpoolController().select(user_api="blas")


class _SerialBlas:
    """Holds BLAS to one thread while any call is running, so that its rounding never depends on ``n_jobs``."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                # SciPy brings a BLAS of its own, so look again once that has loaded.
                self._limit = _blas_libraries("scipy.linalg" in sys.modules).limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.restore_original_limits()


_SERIAL_BLAS = _SerialBlas()


@contextmanager
def start_workers(n_jobs: int | None, cells: int) -> Iterator[Workers]:
    """Provide workers for a job over ``cells`` numbers.

    Even one thread is a pool: the calling thread stays out of compiled code, where it could not see Ctrl-C.
    """
    threads = thread_count(n_jobs)
    pool = ThreadPoolExecutor(threads, "pyglmsens") if cells >= SMALLEST_THREADED_JOB else None
    progress = Progress()
    workers = Workers(pool=pool, progress=progress)
    try:
        with _SERIAL_BLAS:
            yield workers
    finally:
        workers.stop[0] = 1
        progress.close()
        if pool:
            pool.shutdown(wait=False, cancel_futures=True)
