"""Running a user's simulator over a design, without ever losing a finished run."""

import math
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import closing
from functools import partial
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from joblib import Parallel, delayed

from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.output import FilePath, check_destination
from pyglmsens.base.words import counted, listed
from pyglmsens.experiment.journal import Entry, Journal
from pyglmsens.problem.columns import as_table, describe_inputs
from pyglmsens.runtime import cluster
from pyglmsens.runtime.progress import Progress, announce
from pyglmsens.runtime.workers import thread_count
from pyglmsens.tables.files import read_table
from pyglmsens.tables.journal import ERROR, RUN, SECONDS
from pyglmsens.tables.numbers import read_number

_INERT = str.maketrans(',;|"', "   '")
_ONE_AT_A_TIME = threading.Lock()
Simulator = Callable[[pd.Series], Any]


def _named(returned: Any, taken: set[str]) -> dict[str, float]:
    if returned is None:
        raise ValueError("the simulator returned None")
    if hasattr(returned, "_asdict"):
        returned = returned._asdict()
    if not isinstance(returned, Mapping | pd.Series):
        values = np.ravel(returned)
        returned = {"y": values[0]} if len(values) == 1 else {f"y{k + 1}": value for k, value in enumerate(values)}
    outputs: dict[str, float] = {}
    for name, value in returned.items():
        # An output that shares a name with an input is still a finished run, so rename it rather than lose it.
        label = f"{name}_out" if str(name) in taken else str(name)
        if np.ndim(value):
            outputs |= {f"{label}{k + 1}": float(one) for k, one in enumerate(np.ravel(value))}
        elif value is None or isinstance(value, Number | np.number | np.bool_ | np.ndarray):
            outputs[label] = float(np.nan if value is None else value)  # type: ignore[arg-type]
        elif isinstance(value, str) and (number := read_number(value.strip(), ".")) is not None:
            outputs[label] = number
    if not outputs:
        raise ValueError("the simulator returned no number")
    return outputs


def _evaluate(simulator: Simulator, numbered: tuple[int, pd.Series]) -> Entry:
    run, row = numbered
    start, outputs, error = time.perf_counter(), {}, ""
    try:
        outputs = _named(simulator(row), {RUN, ERROR, SECONDS, *row.index})
        if bad := [name for name, value in outputs.items() if not math.isfinite(value)]:
            outputs |= dict.fromkeys(bad, math.nan)
            error = f"No finite value of {listed(bad)}"
    except (Exception, SystemExit) as failure:
        error = f"{type(failure).__name__}: {failure}"
    # One line of plain ASCII without quoting, so that the file stays readable wherever a crash cuts it.
    error = ascii(" ".join(error.split())[:500])[1:-1].translate(_INERT)
    return Entry(run, outputs, error, time.perf_counter() - start)


def _evaluate_alone(simulator: Simulator, numbered: tuple[int, pd.Series]) -> Entry:
    """A Dask worker's threads share a working folder and globals, which two runs must not."""
    with _ONE_AT_A_TIME:
        return _evaluate(simulator, numbered)


def _finished(simulator: Simulator, design: pd.DataFrame, runs: Sequence[int], n_jobs: int) -> Iterator[Entry]:
    """Yield each run as it ends. A run that kills its process is found by trying the suspects alone."""
    rows = design if design.dtypes.nunique() == 1 else design.astype(object)  # whole numbers stay whole

    def start(chosen: Sequence[int]) -> Generator[Entry, None, None]:
        numbered = ((run, rows.iloc[run - 1].copy()) for run in chosen)
        if cluster.is_active():
            with closing(cluster.as_finished(partial(_evaluate_alone, simulator), numbered)) as finished:
                yield from (entry for _, entry in finished)
        else:
            pool = Parallel(n_jobs, return_as="generator_unordered", batch_size=1, pre_dispatch="n_jobs")
            yield from pool(map(delayed(partial(_evaluate, simulator)), numbered))

    pending, suspects = dict.fromkeys(runs), 0
    while pending:
        chosen = list(pending)[: 1 if suspects else None]
        try:
            with closing(start(chosen)) as entries:
                for entry in entries:
                    del pending[entry.run]
                    yield entry
            suspects = max(suspects - 1, 0)
        except BrokenExecutor as failure:
            if "un-serialize" in str(failure):
                raise InputError("The simulator cannot be sent to other processes. Pass n_jobs=1.") from failure
            if len(chosen) == 1:
                del pending[chosen[0]]
                yield Entry(chosen[0], {}, "The simulator's process died", 0.0)
            suspects = 0 if len(chosen) == 1 else n_jobs


def run(
    simulator: Simulator, design: Any, path: FilePath, *, n_jobs: int | None = None, retry_failed: bool = False
) -> pd.DataFrame:
    """Evaluate ``simulator`` at each row of ``design``, saving every run to the CSV file ``path`` as it ends.

    Call it again to resume. The file, like the table that is returned, goes to :func:`analyze` as it is.

    Parameters
    ----------
    simulator : function
        Takes one row, as a Series. Returns a number (saved as ``y``), several (``y1``, ``y2``, ...), or a mapping
        from names to numbers, in which text is passed over. If it raises, the run is recorded as failed.
    design : DataFrame, array, or the path of a file
    n_jobs : int
        Processes, through joblib; every core by default. Under ``joblib.parallel_config(backend="dask")`` the
        runs go to that cluster.
    retry_failed : bool
        Run again those that failed before.
    """
    if not callable(simulator):
        raise InputError("simulator must be a function that takes one row of the design.")
    table = read_table(design) if isinstance(design, str) or hasattr(design, "__fspath__") else as_table(design)
    path = check_destination(path, [getattr(table, "attrs", {}).get("source")]).resolve()  # the simulator may chdir
    design = pd.DataFrame(table).set_axis(describe_inputs(table).names, axis=1)
    if reserved := {RUN, ERROR, SECONDS} & set(design.columns):
        raise InputError(f"The runner writes its own column {listed(reserved)}. Drop or rename it in the design.")
    if cluster.is_active() and cluster.has_threaded_workers():
        announce("Each Dask worker makes one run at a time. To use all cores, start more workers with --nthreads 1.")
    processes, lock = thread_count(n_jobs), FileLock(path.with_name(f".{path.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another runner is writing to {path}. Wait for it, or choose another file.") from None
    try:
        journal = Journal(path, design)
        journal.rewrite()
        done = {entry.run for entry in journal.entries.values() if not (retry_failed and entry.error)}
        pending = [run for run in range(1, len(design) + 1) if run not in done]
        with closing(Progress()) as progress:
            for count, entry in enumerate(_finished(simulator, design, pending, processes), len(done) + 1):
                journal.add(entry)
                progress.update("Running the simulator", count, len(design))
        journal.rewrite()
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"Every finished run is saved in {path}. The same call resumes.")
        raise
    finally:
        lock.release()
    if failed := [entry for _, entry in sorted(journal.entries.items()) if entry.error]:
        warn(
            f"{counted(len(failed), 'run')} of {len(design)} failed; run {failed[0].run} with: {failed[0].error}. "
            "Pass retry_failed=True to try them again."
        )
    return journal.table()
