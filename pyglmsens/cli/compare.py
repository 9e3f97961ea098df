"""The command ``compare``."""

from pathlib import Path
from typing import Annotated

import typer

import pyglmsens as gs
from pyglmsens.base.errors import InputError
from pyglmsens.cli import options as flags
from pyglmsens.cli.shell import check_outputs, tell


def compare(
    file: flags.File,
    response: flags.Response,
    ignore: flags.Ignore = None,
    inputs: flags.Inputs = None,
    methods: Annotated[
        str, typer.Option(help=f"With commas between: {flags.METHODS}; or all.")
    ] = "ols,omp,lasso,adaptive_lasso",
    sizes: Annotated[str | None, typer.Option(help="Numbers of training runs, with commas between.")] = None,
    held_out: Annotated[float, typer.Option(help="The share or number of runs that judge the fits.")] = 0.25,
    repeats: Annotated[int, typer.Option(help="How many times to draw the training runs.")] = 3,
    reference: Annotated[
        Path | None, typer.Option(help="The true coefficients: a file with term and estimate.")
    ] = None,
    degree: flags.Degree = 1,
    interactions: flags.Interactions = False,
    interactions_among: flags.InteractionsAmong = None,
    step: flags.Step = None,
    nominal: flags.Nominal = None,
    n_boot: Annotated[int, typer.Option(help="With resamples, the stable ranking gets a ROC curve too.")] = 0,
    seed: flags.Seed = None,
    n_jobs: flags.NJobs = None,
    scheduler: flags.Scheduler = None,
    export: Annotated[Path | None, typer.Option(help="Write the errors to .csv, or all tables to .xlsx.")] = None,
    json: flags.Json = False,
    sep: flags.Sep = None,
    decimal: flags.Decimal = None,
    header_line: flags.HeaderLine = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
) -> None:
    """Compare methods over sample sizes, and see whether more runs would help."""
    from pyglmsens.present.records import as_json, comparison_record
    from pyglmsens.runtime import cluster
    from pyglmsens.tables.export import write_tables

    check_outputs([export], [file, reference, nominal], tables=[export])
    if sizes and not all(size.strip().isdecimal() for size in sizes.split(",")):
        raise InputError("--sizes takes whole numbers with commas between, as in --sizes 50,100,200.")
    with cluster.connected(scheduler):
        result = gs.compare(
            gs.read_table(file, sep=sep, decimal=decimal, header_line=header_line, sheet=sheet, encoding=encoding),
            response,
            ignore=ignore,
            inputs=inputs,
            methods=methods if methods == "all" else [name.strip() for name in methods.split(",")],
            sizes=[int(size) for size in sizes.split(",")] if sizes else None,
            held_out=held_out,
            repeats=repeats,
            reference=reference,
            degree=degree,
            interactions=interactions_among or interactions,
            steps=flags.parse_steps(step),
            nominal=nominal,
            n_boot=n_boot,
            seed=seed,
            n_jobs=n_jobs,
        )
    print(as_json(comparison_record(result)) if json else result)
    if export:
        tell(
            f"Wrote {write_tables({'errors': result.table, 'positives': result.positives, 'roc': result.roc}, export)}"
        )
