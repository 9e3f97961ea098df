"""Processes that run a Python simulator. Each has a pool to itself, so that a crash or a timeout ends one run only."""

import multiprocessing
import os
import pickle
import sys
import time
from concurrent.futures import BrokenExecutor
from functools import cache
from typing import Any

import cloudpickle
import joblib
import pandas as pd
from joblib.externals.loky import ProcessPoolExecutor

from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import option
from pyglmsens.experiment import watchdog
from pyglmsens.experiment.outputs import Entry, Simulator, evaluate, failed_entry, timed_out

DIED = "The simulator's process died"
_THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
)

_in_this_worker: dict[str, Any] = {}


def thread_settings(n_processes: int) -> dict[str, str]:
    """Return the environment variables that share the cores among processes, except those that the user has set."""
    if n_processes == 1:
        return {}
    share = max(1, joblib.cpu_count() // n_processes)
    return {name: str(share) for name in _THREAD_SETTINGS if name not in os.environ}


def packed(simulator: Simulator) -> bytes:
    try:
        return cloudpickle.dumps(simulator)
    except (TypeError, pickle.PicklingError) as error:
        raise _cannot_travel(error) from error


def _cannot_travel(error: BaseException) -> InputError:
    return InputError(
        f"The simulator cannot be run in another process ({error}). Define it in a module, or pass "
        f"{option('n_jobs', 1)} and no timeout."
    )


class SimulatorProcess:
    """One process, which is started when it is first needed and again after it has died."""

    def __init__(self, simulator: bytes, timeout: float | None, settings: dict[str, str]) -> None:
        self._simulator = simulator
        self._timeout = timeout
        self._settings = settings
        self._pool: Any = None
        self._pid: int | None = None  # while a run is under way

    def evaluate(self, row: pd.Series) -> Entry:
        self._pid = self._ready()  # so that starting and importing count toward no timeout
        start = time.perf_counter()
        try:
            return self._pool.submit(_evaluate, row).result(self._timeout)
        except (TimeoutError, BrokenExecutor) as failure:
            seconds = time.perf_counter() - start
            self.abandon()
            self.close()
            reason = timed_out(self._timeout or 0) if isinstance(failure, TimeoutError) else DIED
            return failed_entry(row.name, reason, seconds)
        finally:
            self._pid = None

    def abandon(self) -> None:
        """End the run that is under way, if there is one. Any thread may call this."""
        if pid := self._pid:
            watchdog.end_tree(pid)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown()
            self._pool = None

    def _ready(self) -> int:
        """Return the id of a process that has loaded the simulator."""
        if self._pool is not None:
            try:
                return self._pool.submit(_load).result()
            except BrokenExecutor:  # between two runs, so neither is to blame
                self.close()
        if multiprocessing.current_process().daemon:
            # A Dask worker may start no process, lest that be orphaned. The watchdog sees to that.
            multiprocessing.current_process().daemon = False
        arguments = (self._simulator, os.getpid())
        self._pool = ProcessPoolExecutor(1, initializer=_start_worker, initargs=arguments, env=self._settings)
        try:
            return self._pool.submit(_load).result()
        except Exception as error:
            raise _cannot_travel(error) from error


def _start_worker(simulator: bytes, runner: int) -> None:
    if sys.platform != "win32":
        os.setsid()  # so that what the simulator starts can be ended as one group
    watchdog.adopt_orphans()
    _in_this_worker["watchdog"] = watchdog.start(watchdog.watch_worker, runner=runner, worker=os.getpid())
    _in_this_worker["simulator"] = simulator


@cache
def _simulator() -> Simulator:
    return pickle.loads(_in_this_worker["simulator"])


def _load() -> int:
    _simulator()
    return os.getpid()


def _evaluate(row: pd.Series) -> Entry:
    return evaluate(_simulator(), row)
