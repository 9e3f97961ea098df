"""The command ``run``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pyglmsens as gs
from pyglmsens.base.errors import InputError
from pyglmsens.base.words import counted, listed
from pyglmsens.cli import options as flags
from pyglmsens.cli.shell import tell

_COMMAND = "The program and its arguments. It runs in each run's own folder, without a shell."
_TEMPLATE = "A file to write in that folder, with {{name}} replaced by the input's value. Repeat it for several."
_OUTPUTS = "The JSON object or table of one row that the program writes there. By default, what it prints."


def run(
    design: Annotated[Path, Argument(help="A table with a row for each run, such as sample writes.")],
    command: Annotated[str, Option(help=_COMMAND)],
    template: Annotated[list[Path] | None, Option(help=_TEMPLATE)] = None,
    outputs: Annotated[Path | None, Option(help=_OUTPUTS)] = None,
    timeout: Annotated[float | None, Option(help="Seconds after which a run is ended and recorded as failed.")] = None,
    out: Annotated[Path, Option(help="The CSV file of runs. Their folders go beside it.")] = Path("runs.csv"),
    retry_failed: Annotated[bool, Option("--retry-failed", help="Run again those that failed before.")] = False,
    n_jobs: Annotated[int | None, Option(help="Runs at a time; one for each core by default.")] = None,
    scheduler: flags.Scheduler = None,
) -> None:
    """Run a program for each row of a design. The same command resumes."""
    from pyglmsens.runtime import cluster
    from pyglmsens.tables.journal import ERROR, SECONDS

    if out.suffix.lower() != ".csv":
        raise InputError(f"Runs are saved line by line, as CSV. End the name {out} with .csv.")
    simulator = gs.Command(command, templates=template, outputs=outputs)
    with cluster.connected(scheduler):
        runs = gs.run(simulator, design, out, n_jobs=n_jobs, timeout=timeout, retry_failed=retry_failed)
    found = list(runs.loc[:, ERROR:SECONDS].columns[1:-1])
    news = f"{out} has {counted(len(runs), 'run')}"
    if n_failed := int(runs[ERROR].notna().sum()):
        news += f", of which {n_failed} failed for the reasons in its column {ERROR}"
    tell(f"{news}. Outputs: {listed(found) or 'none'}.")
