"""The commands ``sample`` and ``compare``, which help to plan runs."""

from pathlib import Path
from typing import Annotated

import typer

import pyglmsens as gs
from pyglmsens.cli import options as flags
from pyglmsens.cli.shell import check_outputs, tell
from pyglmsens.core.errors import InputError, counted

_DESIGNS = "lhs, lhs_optimized, sobol, random, or finite_difference"


def sample(
    file: Annotated[Path, typer.Argument(help="The inputs: name, distribution, parameters and, optionally, nominal.")],
    n: Annotated[int | None, typer.Option("-n", "--runs", help="The number of runs.")] = None,
    method: Annotated[str, typer.Option(help=f"The design: {_DESIGNS}.")] = "lhs",
    correlation: Annotated[Path | None, typer.Option(help="A file with the inputs' correlation matrix.")] = None,
    covariance: Annotated[Path | None, typer.Option(help="A file with their covariance matrix.")] = None,
    step: Annotated[float, typer.Option(help="The relative step of finite differences.")] = 0.01,
    seed: flags.Seed = None,
    out: Annotated[Path | None, typer.Option(help="Write to this .csv or .xlsx file, not to standard output.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace that file if it exists.")] = False,
) -> None:
    """Draw the runs at which to evaluate a simulator."""
    from pyglmsens.data.export import csv_text

    check_outputs([out], [file, correlation, covariance], tables=[out])
    if out and out.exists() and not overwrite:
        raise InputError(f"{out} exists, and runs may depend on it. Choose another name, or pass --overwrite.")
    space = gs.read_inputs(file, correlation=correlation, covariance=covariance)
    if (method == "finite_difference") != (n is None):
        raise InputError("Give the number of runs with -n, except for finite differences, which fix their own.")
    design = (
        gs.finite_difference_design(space, step=step) if n is None else gs.sample(space, n, method=method, seed=seed)
    )
    if out:
        gs.write_table(design, out)
    else:
        print(csv_text(design), end="")
    detail = (f" with seed {design.attrs['seed']}" if n else "") + (f", in {out}" if out else "")
    tell(f"Drew {counted(len(design), 'run')} of {counted(design.shape[1], 'input')}{detail}.")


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
    from pyglmsens.core import cluster
    from pyglmsens.data.export import write_tables
    from pyglmsens.present.records import as_json, comparison_record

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
