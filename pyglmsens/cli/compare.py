"""The command ``compare``."""

from pathlib import Path
from typing import Annotated

from typer import Option

import pyglmsens as gs
from pyglmsens.base.errors import InputError
from pyglmsens.cli import options as flags
from pyglmsens.cli.shell import check_outputs, tell

_USUAL_METHODS = "ols,omp,lasso,adaptive_lasso"


def _sizes(text: str | None) -> list[int] | None:
    if not text:
        return None
    if not all(size.strip().isdecimal() for size in text.split(",")):
        raise InputError("--sizes takes whole numbers with commas between, as in --sizes 50,100,200.")
    return [int(size) for size in text.split(",")]


@flags.with_flag_groups
def compare(
    *,
    runs: flags.RunFlags,
    methods: Annotated[str, Option(help=f"With commas between: {flags.METHODS}; or all.")] = _USUAL_METHODS,
    sizes: Annotated[str | None, Option(help="Numbers of training runs, with commas between.")] = None,
    held_out: Annotated[float, Option(help="The share or number of runs that judge the fits.")] = 0.25,
    repeats: Annotated[int, Option(help="How many times to draw the training runs.")] = 3,
    reference: Annotated[Path | None, Option(help="The true coefficients: a file with term and estimate.")] = None,
    terms: flags.TermFlags,
    nominal: flags.Nominal = None,
    n_boot: Annotated[int, Option(help="With resamples, the stable ranking gets a ROC curve too.")] = 0,
    seed: flags.Seed = None,
    n_jobs: flags.NJobs = None,
    scheduler: flags.Scheduler = None,
    export: Annotated[Path | None, Option(help="Write the errors to .csv, or all tables to .xlsx.")] = None,
    json: flags.Json = False,
    reading: flags.ReadingFlags,
) -> None:
    """Compare methods over sample sizes, and see whether more runs would help."""
    from pyglmsens.present.records import as_json, comparison_record
    from pyglmsens.runtime import cluster
    from pyglmsens.tables.export import write_tables

    check_outputs([export], [*runs.files, reference, nominal], tables=[export])
    arguments = {"sizes": _sizes(sizes), **terms.arguments(), **runs.arguments(reading)}
    with cluster.connected(scheduler):
        result = gs.compare(
            **arguments,
            methods=methods if methods == "all" else [name.strip() for name in methods.split(",")],
            held_out=held_out,
            repeats=repeats,
            reference=reference,
            nominal=nominal,
            n_boot=n_boot,
            seed=seed,
            n_jobs=n_jobs,
        )
    print(as_json(comparison_record(result)) if json else result)
    if export:
        tables = {"errors": result.table, "positives": result.positives, "roc": result.roc}
        tell(f"Wrote {write_tables(tables, export)}")
