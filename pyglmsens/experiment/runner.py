"""Running a user's simulator over a design, without ever losing a finished run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from pyglmsens.base import checks
from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.notes import option
from pyglmsens.base.output import FilePath, check_destination
from pyglmsens.base.words import counted, listed
from pyglmsens.experiment.batches import FunctionBatch, ProgramBatch
from pyglmsens.experiment.command import Command
from pyglmsens.experiment.design import DesignLike, as_design
from pyglmsens.experiment.folders import RunFolders
from pyglmsens.experiment.journal import Journal
from pyglmsens.experiment.outputs import Simulator
from pyglmsens.runtime import cluster
from pyglmsens.runtime.progress import Progress, announce, announcing
from pyglmsens.runtime.workers import thread_count
from pyglmsens.tables.journal import ERROR, RUN, SECONDS
from pyglmsens.tables.provenance import provenance_of


def run(
    simulator: Simulator | Command,
    design: DesignLike,
    path: FilePath,
    *,
    n_jobs: int | None = None,
    timeout: float | None = None,
    retry_failed: bool = False,
) -> pd.DataFrame:
    """Evaluate a simulator at each row of a design, saving every run as it ends. The same call resumes.

    Parameters
    ----------
    simulator : function or Command
        A function takes one row as a Series, whose ``name`` is the run's number. It returns a number (saved as ``y``),
        several (``y1``, ``y2``, ...), or a mapping from names to any of these, in which text is passed over. If it
        raises, the run is recorded as failed.
    design : DataFrame, array, or the path of a file
    path : path
        The CSV file of runs. For ``runs.csv``, a :class:`Command` makes run 7 in the folder ``runs/7``.
    n_jobs : int, optional
        How many runs to make at once, each in a process of its own; one for each core by default. With 1 and no
        timeout, a function runs in your process. Under ``joblib.parallel_config(backend="dask")`` the runs go to that
        cluster.
    timeout : float, optional
        Seconds after which a run is ended, with every process that it started, and recorded as failed.
    retry_failed : bool
        Run again those that failed before.

    Returns
    -------
    DataFrame
        The columns ``run``, the inputs, ``run_error``, the outputs and ``run_seconds``. Like the file, it goes to
        :func:`analyze` as it is.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> design = gs.sample({"radius": (1, 2), "length": (5, 9)}, 20, seed=1)
    >>> runs = gs.run(lambda row: {"volume": row.radius**2 * row.length}, design, "runs.csv", n_jobs=1)
    >>> list(runs.columns)
    ['run', 'radius', 'length', 'run_error', 'volume', 'run_seconds']
    """
    if not callable(simulator):
        raise InputError("simulator must be a Command, or a function that takes one row of the design.")
    n_jobs = thread_count(n_jobs)
    timeout = None if timeout is None else checks.positive_number(timeout, "timeout")
    table = as_design(design, as_written=isinstance(simulator, Command))
    if reserved := sorted({RUN, ERROR, SECONDS} & set(table.columns)):
        raise InputError(f"The runner writes its own column {listed(reserved)}. Drop or rename it in the design.")
    sources: list[FilePath] = list(provenance_of(table).files)
    if isinstance(simulator, Command):
        _check_command(simulator, table)
        sources += simulator.files
    path = check_destination(path, sources).resolve()  # the simulator may change the current folder
    with _sole_writer(path):
        journal = Journal(path, table)
        batch: FunctionBatch | ProgramBatch
        if isinstance(simulator, Command):
            batch = ProgramBatch(simulator, RunFolders.beside(path, is_new=journal.is_new), timeout, n_jobs)
        else:
            batch = FunctionBatch(simulator, timeout, n_jobs)
        _complete(journal, batch, table, retry_failed)
    _warn_of_failures(journal)
    return journal.table()


def _check_command(command: Command, design: pd.DataFrame) -> None:
    if unused := command.check(design, runs_here=not cluster.is_active()):
        with announcing():
            announce(f"No placeholder names {listed(unused)}, so the program never sees that.")


@contextmanager
def _sole_writer(path: Path) -> Iterator[None]:
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another runner is writing to {path}. Wait for it, or choose another file.") from None
    except OSError as error:
        raise InputError(f"Cannot write in {path.parent}: {error.strerror or error}.") from error
    try:
        yield
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(f"The same call resumes from the runs in {path}.")
        raise
    finally:
        lock.release()


def _complete(journal: Journal, batch: FunctionBatch | ProgramBatch, design: pd.DataFrame, retry_failed: bool) -> None:
    """Make and save the runs that the journal lacks."""
    rows = design if design.dtypes.nunique() == 1 else design.astype(object)  # whole numbers stay whole

    def row_of(run: int) -> pd.Series:
        return rows.iloc[run - 1].copy().rename(run)

    journal.start()
    if isinstance(batch, ProgramBatch):
        for entry in batch.unsaved(row_of, len(design)):
            journal.add(entry)
    done = {entry.run for entry in journal.entries.values() if not (retry_failed and entry.error)}
    pending = [run for run in range(1, len(design) + 1) if run not in done]
    if done:
        announce(f"{journal.path.name} has {len(done)} of the {counted(len(design), 'run')} already.")
    if pending:
        with closing(Progress()) as progress, closing(batch.entries(map(row_of, pending))) as entries:
            for count, entry in enumerate(entries, len(done) + 1):
                journal.add(entry)
                progress.update("Running the simulator", count, len(design))
    journal.finish()


def _warn_of_failures(journal: Journal) -> None:
    if failed := [entry for _, entry in sorted(journal.entries.items()) if entry.error]:
        first = failed[0]
        warn(
            f"{counted(len(failed), 'run')} of {len(journal.entries)} failed; run {first.run} with: "
            f"{first.error.rstrip('.')}. Pass {option('retry_failed', True)} to try them again."
        )
