"""Arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pyglmsens.base.errors import InputError

File = Annotated[Path, Argument(help="A table of runs: CSV, TSV, whitespace, xlsx or Parquet.", show_default=False)]
Response = Annotated[list[str], Option("--response", "-y", help="The column to explain. Repeat it for several.")]
Ignore = Annotated[list[str] | None, Option(help="Columns that are not inputs, such as other responses.")]
Inputs = Annotated[list[str] | None, Option(help="Use only these columns as inputs.")]

Family = Annotated[str, Option(help="gaussian, binomial, poisson, or cox with --response TIME,STATUS.")]
Degree = Annotated[int, Option(help="The highest power of each input: 2 adds squares.")]
Interactions = Annotated[bool, Option("--interactions", help="Add the product of every pair of inputs.")]
InteractionsAmong = Annotated[list[str] | None, Option(help="Add products of pairs of these inputs only.")]

NBoot = Annotated[int, Option(help="Bootstrap resamples for the ranking; 0 skips it.")]
Tuning = Annotated[str, Option(help="The adaptive Lasso's tuning: foldwise, glmnet or paper.")]
NFolds = Annotated[int, Option(help="Cross-validation folds.")]
Seed = Annotated[int | None, Option(help="Draws what R draws after set.seed. Without it, one is drawn and shown.")]
NJobs = Annotated[int | None, Option(help="Threads; every core by default. It never changes a result.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Send the work to the Dask scheduler there.")]
Backend = Annotated[str, Option(help="The engine: native, or r for the real glmnet.")]

Json = Annotated[bool, Option("--json", help="Print one JSON object instead of text.")]
Top = Annotated[int, Option(min=1, help="How many rows of each table to print.")]

Sep = Annotated[str | None, Option(help="The file's separator: a character, 'tab' or 'space'.")]
Decimal = Annotated[str | None, Option(help="The file's decimal mark: . or ,")]
HeaderLine = Annotated[int | None, Option(help="The line with the column names; 0 if there is none.")]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
Encoding = Annotated[str | None, Option(help="The file's encoding, if not UTF-8, UTF-16 or Windows-1252.")]

Report = Annotated[Path | None, Option(help="Write a self-contained HTML report to this file.")]
ToR = Annotated[Path | None, Option(help="Write the data and an R script that reproduces the result to this folder.")]

METHODS = "ols, omp, lasso, ridge, elastic_net, adaptive_lasso, dantzig, bayesian_lasso, bayesian_ridge, ard, l_half"
Step = Annotated[list[str] | None, Option(help="NAME=VALUE: let the response jump where that input passes that value.")]
Nominal = Annotated[Path | None, Option(help="A file with name and nominal columns. It makes estimates relative.")]


def parse_steps(steps: list[str] | None) -> dict[str, float] | None:
    try:
        return {name: float(value) for name, _, value in (step.rpartition("=") for step in steps or [])} or None
    except ValueError:
        raise InputError("--step takes an input's name and a value, as in --step power=40000.") from None
