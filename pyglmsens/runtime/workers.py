"""Threads that share out independent tasks, show progress and stop promptly on Ctrl-C."""

import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import ContextDecorator, closing, contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeVar

import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from pyglmsens.base.arrays import Ints
from pyglmsens.base.checks import whole_number
from pyglmsens.base.errors import InputError
from pyglmsens.runtime import cluster
from pyglmsens.runtime.progress import Progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# With fewer cells of data than this, threads cost more than they save, and no task is long enough to delay Ctrl-C.
SMALLEST_THREADED_JOB = 20_000
_TURN_SECONDS = 0.05  # after this long, a call lets those of other threads use the pool


@dataclass(frozen=True)
class Workers:
    """Runs tasks on some threads of a pool, or on the calling thread when there is none."""

    stop: Ints = field(default_factory=lambda: np.zeros(1, np.int64))  # kernels give up when stop[0] is set
    pool: ThreadPoolExecutor | None = None
    threads: int = 1
    progress: Progress | None = None

    def inline(self) -> "Workers":
        """Return workers for use inside a task: no threads of their own, but the same stop signal."""
        return Workers(self.stop)

    def map(self, task: Callable[[Item], Outcome], items: Iterable[Item], label: str = "Fitting") -> list[Outcome]:
        """Return ``task(item)`` for each item, in order."""
        items = list(items)
        if self.pool:
            return self._map_on(self.pool, task, items, label)
        outcomes = []
        for item in items:
            outcomes.append(task(item))
            self.report(label, len(outcomes), len(items))
        return outcomes

    def _map_on(
        self, pool: ThreadPoolExecutor, task: Callable[[Item], Outcome], items: list[Item], label: str
    ) -> list[Outcome]:
        futures: list[Future[Outcome]] = [Future() for _ in items]
        waiting = iter(list(zip(futures, items, strict=True)))

        def take_turn() -> None:
            end = time.monotonic() + _TURN_SECONDS
            for future, item in waiting:
                try:
                    future.set_result(task(item))
                except BaseException as error:
                    future.set_exception(error)
                if self.stop[0] or (time.monotonic() > end and queue_up()):
                    break

        def queue_up() -> bool:
            try:
                pool.submit(copy_context().run, take_turn)
            except RuntimeError:  # the main thread has ended, and pools take no more work
                return False
            return True

        for _ in range(min(self.threads, len(items))):
            if not queue_up():
                take_turn()
        while True:
            done, left = wait(futures, timeout=0.2, return_when=FIRST_EXCEPTION)
            outcomes = [future.result() for future in futures if future in done]
            self.report(label, len(done), len(items))
            if not left:
                return outcomes

    def report(self, label: str, done: int, total: int) -> None:
        if self.stop[0]:
            raise KeyboardInterrupt
        if self.progress:
            self.progress.update(label, done, total)


_cores = cache(joblib.cpu_count)


def thread_count(n_jobs: int | None) -> int:
    """Resolve ``n_jobs``: None is every core, and negative values count back from that as in scikit-learn.

    In a worker of a process pool None is 1, since the pool has shared out the cores already.
    """
    if n_jobs is None:
        return 1 if multiprocessing.parent_process() else _cores()
    n_jobs = whole_number(n_jobs, "n_jobs")
    if n_jobs == 0:
        raise InputError("n_jobs cannot be 0. Use 1 for a single thread, or leave it out for every core.")
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


@cache
def _blas_libraries(with_scipy: bool) -> Any:
    return ThreadpoolController().select(user_api="blas")


class _Machine(ContextDecorator):
    """What all running calls share: one thread for each core, and BLAS held to one thread.

    So calls from many threads never crowd the cores, and BLAS's rounding never depends on ``n_jobs``.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limits: dict[bool, Any] = {}

    def __enter__(self) -> ThreadPoolExecutor:
        with self._lock:
            # SciPy brings a BLAS of its own, so look again once that has loaded.
            if (with_scipy := "scipy.linalg" in sys.modules) not in self._limits:
                self._limits[with_scipy] = _blas_libraries(with_scipy).limit(limits=1)
            if self._users == 0:
                self._pool = ThreadPoolExecutor(_cores(), "pyglmsens")
            self._users += 1
            return self._pool

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                while self._limits:
                    self._limits.popitem()[1].restore_original_limits()
                self._pool.shutdown(wait=False, cancel_futures=True)


serial_blas = _Machine()  # decorates work that calls BLAS outside any workers
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.reset)  # a forked child has none of the pool's threads


@contextmanager
def start_workers(n_jobs: int | None, cells: int) -> Iterator[Workers]:
    """Provide workers for a job over ``cells`` numbers.

    Even one thread comes from the pool: the calling thread stays out of compiled code, where it could not see Ctrl-C.
    """
    threads = thread_count(n_jobs)
    with serial_blas as pool, closing(Progress()) as progress:
        workers = Workers(pool=pool if cells >= SMALLEST_THREADED_JOB else None, threads=threads, progress=progress)
        try:
            yield workers
        finally:
            workers.stop[0] = 1


def _alone(task: Callable[[Item, Workers], Outcome], item: Item) -> Outcome:
    with start_workers(1, cells=0) as workers:
        return task(item, workers.inline())


def share_out(
    task: Callable[[Item, Workers], Outcome], items: Sequence[Item], n_jobs: int | None, cells: int, label: str
) -> list[Outcome]:
    """Return ``task(item, workers)`` for each item, from a cluster if one is in use and else from threads."""
    with start_workers(n_jobs, cells) as workers:
        if not cluster.is_active():
            return workers.map(lambda item: task(item, workers.inline()), items, label)
        outcomes = {}
        with closing(cluster.as_finished(partial(_alone, task), items)) as finished:
            for position, outcome in finished:
                outcomes[position] = outcome
                workers.report(label, len(outcomes), len(items))
        return [outcomes[position] for position in range(len(items))]
