"""The command ``sample``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pyglmsens as gs
from pyglmsens.base.errors import InputError
from pyglmsens.base.words import counted
from pyglmsens.cli import options as flags
from pyglmsens.cli.shell import check_outputs, tell

_DESIGNS = "lhs, lhs_optimized, sobol, random, or finite_difference"


def sample(
    file: Annotated[Path, Argument(help="The inputs: name, distribution, parameters and, optionally, nominal.")],
    n: Annotated[int | None, Option("-n", "--runs", help="The number of runs to draw.")] = None,
    method: Annotated[str, Option(help=f"The design: {_DESIGNS}.")] = "lhs",
    extend: Annotated[Path | None, Option(help="A design to keep. The new runs follow it, and fill its gaps.")] = None,
    correlation: Annotated[Path | None, Option(help="A file with the inputs' correlation matrix.")] = None,
    covariance: Annotated[Path | None, Option(help="A file with their covariance matrix.")] = None,
    step: Annotated[float, Option(help="The relative step of finite differences.")] = 0.01,
    seed: flags.Seed = None,
    out: Annotated[Path | None, Option(help="Write to this .csv or .xlsx file, not to standard output.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file if it exists.")] = False,
) -> None:
    """Draw the runs at which to evaluate a simulator."""
    from pyglmsens.tables.export import csv_text

    check_outputs([out], [file, correlation, covariance], tables=[out])
    if out and out.exists() and not overwrite:
        raise InputError(f"{out} exists, and runs may depend on it. Choose another name, or pass --overwrite.")
    space = gs.read_inputs(file, correlation=correlation, covariance=covariance)
    if method == "finite_difference":
        if n is not None or extend:
            raise InputError("Finite differences fix their own runs. Leave out -n and --extend.")
        design = gs.finite_difference_design(space, step=step)
        news = f"Drew {counted(len(design), 'run')} of {counted(design.shape[1], 'input')}"
    elif n is None:
        raise InputError("Give the number of runs to draw with -n.")
    else:
        design = gs.sample(space, n, method=method, seed=seed, extend=extend)
        news = f"Drew {counted(n, 'run')} of {counted(design.shape[1], 'input')} with seed {design.attrs['seed']}"
    if extend:
        news += f", which makes {len(design)}"
    if out:
        gs.write_table(design, out)
        news += f", in {out}"
    else:
        print(csv_text(design), end="")
    tell(f"{news}.")
