"""The command ``sample``."""

from pathlib import Path
from typing import Annotated

import typer

import pyglmsens as gs
from pyglmsens.base.errors import InputError
from pyglmsens.base.words import counted
from pyglmsens.cli import options as flags
from pyglmsens.cli.shell import check_outputs, tell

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
    from pyglmsens.tables.export import csv_text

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
