"""Making many runs at once, of a function or a program, here or on a cluster. Each yields entries as the runs end."""

import threading
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from contextvars import copy_context
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from queue import LifoQueue
from typing import TypeAlias

import pandas as pd

from pyglmsens.experiment.command import Command
from pyglmsens.experiment.folders import Ending, RunFolders
from pyglmsens.experiment.outputs import Entry, RunError, Simulator, evaluate, failed_entry
from pyglmsens.experiment.processes import DIED, SimulatorProcess, packed, thread_settings
from pyglmsens.runtime import cluster
from pyglmsens.runtime.progress import announce

Entries: TypeAlias = Generator[Entry, None, None]

_POLL_SECONDS = 0.1
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class FunctionBatch:
    simulator: Simulator
    timeout: float | None
    n_jobs: int

    def entries(self, rows: Iterable[pd.Series]) -> Entries:
        if cluster.is_active():
            if cluster.has_threaded_workers() and self.timeout is None:
                announce("Each Dask worker makes one run at a time. To use all cores, start more with --nthreads 1.")
            yield from _on_cluster(self._on_worker, rows)
        elif self.n_jobs == 1 and self.timeout is None:
            yield from (evaluate(self.simulator, row) for row in rows)
        else:
            yield from self._in_processes(rows)

    def _on_worker(self, row: pd.Series) -> Entry:
        # A Dask worker's threads share a working folder and globals, which two runs must not.
        with _ONE_AT_A_TIME:
            if self.timeout is None:
                return evaluate(self.simulator, row)
            with closing(SimulatorProcess(packed(self.simulator), self.timeout, {})) as process:
                return process.evaluate(row)

    def _in_processes(self, rows: Iterable[pd.Series]) -> Entries:
        simulator = packed(self.simulator)
        settings = thread_settings(self.n_jobs)
        processes = [SimulatorProcess(simulator, self.timeout, settings) for _ in range(self.n_jobs)]
        idle: LifoQueue[SimulatorProcess] = LifoQueue()
        for process in processes:
            idle.put(process)

        def attempt(row: pd.Series) -> Entry:
            process = idle.get()
            try:
                return process.evaluate(row)
            finally:
                idle.put(process)

        def abandon() -> None:
            for process in processes:
                process.abandon()

        try:
            yield from _on_threads(attempt, rows, self.n_jobs, abandon)
        finally:
            for process in processes:
                process.close()


@dataclass(frozen=True)
class ProgramBatch:
    command: Command
    folders: RunFolders
    timeout: float | None
    n_jobs: int

    def entries(self, rows: Iterable[pd.Series]) -> Entries:
        if cluster.is_active():
            ended = _on_cluster(partial(self._attempt, settings={}), rows)
        else:
            attempt = partial(self._attempt, settings=thread_settings(self.n_jobs))
            ended = _on_threads(attempt, rows, self.n_jobs, self.folders.abandon)
        try:
            with closing(ended):
                for entry in ended:
                    yield entry
                    self.folders.forget(entry.run)  # only now that it has been saved
        finally:
            self.folders.abandon()

    def unsaved(self, row_of: Callable[[int], pd.Series], n_runs: int) -> Entries:
        """Yield the runs that ended without getting into the runner's file."""
        for run in self.folders.with_receipts():
            if run <= n_runs:
                row = row_of(run)
                if ending := self.folders.ending(run, self.command.setup(row)):
                    yield self._entry(row, ending)
            self.folders.forget(run)

    def _attempt(self, row: pd.Series, settings: dict[str, str]) -> Entry:
        try:
            ending = self.folders.execute(row.name, self.command.setup(row), self.timeout, settings)
        except (OSError, RunError) as failure:
            return failed_entry(row.name, str(failure), 0.0)
        return self._entry(row, ending)

    def _entry(self, row: pd.Series, ending: Ending) -> Entry:
        entry = evaluate(lambda _: self.command.result(self.folders.folder(row.name), ending), row)
        return replace(entry, seconds=ending.seconds)


def _on_cluster(attempt: Callable[[pd.Series], Entry], rows: Iterable[pd.Series]) -> Entries:
    finished = cluster.as_finished(attempt, rows, if_deadly=lambda row: failed_entry(row.name, DIED, 0.0))
    with closing(finished):
        for _, entry in finished:
            yield entry


def _on_threads(
    attempt: Callable[[pd.Series], Entry], rows: Iterable[pd.Series], n_threads: int, abandon: Callable[[], None]
) -> Entries:
    """A run starts only when an earlier one has been saved, so finished runs never pile up in memory."""
    waiting = iter(rows)
    running: set[Future[Entry]] = set()
    with ThreadPoolExecutor(n_threads, "pyglmsens-runner") as threads:
        try:
            while True:
                for row in islice(waiting, n_threads - len(running)):
                    running.add(threads.submit(copy_context().run, attempt, row))
                if not running:
                    return
                # With a timeout, since on Windows Ctrl-C cannot break into a wait.
                done, running = wait(running, _POLL_SECONDS, FIRST_COMPLETED)
                for future in done:
                    yield future.result()
        finally:
            while running:  # again and again, since a run may be just starting
                abandon()
                _, running = wait(running, _POLL_SECONDS)
