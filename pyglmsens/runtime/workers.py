"""Threads that share out independent tasks, show progress and stop promptly on Ctrl-C."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TypeVar

import joblib
import numpy as np

from pyglmsens.base.arrays import Ints
from pyglmsens.base.checks import whole_number
from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import option
from pyglmsens.runtime import cluster
from pyglmsens.runtime.blas import serial_blas
from pyglmsens.runtime.interrupts import stopping_on_interrupt
from pyglmsens.runtime.progress import Progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

SMALLEST_THREADED_JOB = 20_000  # cells of data; below it, threads cost more than they save
_LARGEST_UNWATCHED_JOB = 500_000  # cells of data whose longest matrix product takes milliseconds
_REPORT_SECONDS = 0.2

_cores = cache(joblib.cpu_count)
_ENCLOSING: ContextVar["Workers | None"] = ContextVar("enclosing", default=None)  # set inside a task on a thread


class _Cores:
    """Each task holds a core, so that calls from many threads take turns and never crowd the machine."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)
        self._next_in_line = threading.Lock()  # or the thread that frees a core would take it straight back

    def __enter__(self) -> None:
        with self._next_in_line:
            self._free.acquire()

    def __exit__(self, *_: object) -> None:
        self._free.release()


@cache
def _shared_cores(process: int, count: int) -> _Cores:
    """They are kept by process, so that a forked child gets its own."""
    return _Cores(count)


@dataclass(frozen=True)
class Workers:
    """Runs tasks on the threads of a pool, or on the calling thread when there is none."""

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

    def report(self, label: str, done: int, total: int) -> None:
        """Show progress, or raise if the call was stopped, since a kernel may have left its work unfinished."""
        if self.stop[0]:
            raise KeyboardInterrupt
        if self.progress:
            self.progress.update(label, done, total)

    def _map_on(
        self, pool: ThreadPoolExecutor, task: Callable[[Item], Outcome], items: list[Item], label: str
    ) -> list[Outcome]:
        """Each thread takes items until none are left. A future for each item would double the cost of a map."""
        waiting = iter(list(enumerate(items)))
        outcomes: dict[int, Outcome] = {}
        failures: dict[int, Exception] = {}
        cores = _shared_cores(os.getpid(), _cores())

        def work() -> None:
            _ENCLOSING.set(self)
            with serial_blas:
                for position, item in waiting:
                    try:
                        with cores:
                            outcomes[position] = task(item)
                    except Exception as error:
                        failures[position] = error
                    if failures or self.stop[0]:
                        return

        running = set()
        try:
            for _ in range(min(self.threads, len(items))):
                running.add(pool.submit(copy_context().run, work))
        except RuntimeError:  # the main thread has ended, and pools take no more work
            copy_context().run(work)
        while running:
            ended, running = wait(running, timeout=_REPORT_SECONDS)
            for thread in ended:
                thread.result()
            self.report(label, len(outcomes), len(items))
        if failures:
            raise failures[min(failures)]  # as one thread would have
        return [outcomes[position] for position in range(len(items))]


def thread_count(n_jobs: int | None) -> int:
    """Resolve ``n_jobs``: None is every core, and negative values count back from that as in scikit-learn.

    In a worker of a process pool None is 1, since the pool has shared out the cores already.
    """
    if n_jobs is None:
        return 1 if multiprocessing.parent_process() else _cores()
    n_jobs = whole_number(n_jobs, "n_jobs")
    if n_jobs == 0:
        raise InputError(f"{option('n_jobs', 0)} is impossible. Use 1 for one core, or leave it out for every core.")
    return n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


@contextmanager
def start_workers(n_jobs: int | None, cells: int) -> Iterator[Workers]:
    """Provide workers for a job over ``cells`` numbers.

    A very large job gets a pool even for one thread, since a long matrix product would not see the stop signal.
    """
    threads = min(thread_count(n_jobs), _cores())
    if enclosing := _ENCLOSING.get():  # its task holds a core, and must not wait for another
        yield enclosing.inline()
        return
    is_large = cells >= SMALLEST_THREADED_JOB
    needs_pool = is_large and (threads > 1 or cells > _LARGEST_UNWATCHED_JOB)
    stop = np.zeros(1, np.int64)
    with serial_blas, closing(Progress()) as progress, stopping_on_interrupt(stop) as stays_interruptible:
        pool = ThreadPoolExecutor(threads, "pyglmsens") if needs_pool or not stays_interruptible else None
        workers = Workers(stop=stop, pool=pool, threads=threads if is_large else 1, progress=progress)
        # Calls inside a job on one thread keep to that thread.
        token = _ENCLOSING.set(workers if is_large and not pool else None)
        try:
            yield workers
        finally:
            _ENCLOSING.reset(token)
            stop[0] = 1
            if pool:
                pool.shutdown(wait=False)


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
