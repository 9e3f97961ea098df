"""The commands ``validate`` and ``doctor``."""

from typing import Annotated

import typer

import pyglmsens as gs
from pyglmsens.cli import options as flags
from pyglmsens.cli.shell import DISAGREEMENT, check_outputs, tell


def validate(
    file: flags.File,
    response: flags.Response,
    ignore: flags.Ignore = None,
    inputs: flags.Inputs = None,
    family: flags.Family = "gaussian",
    degree: flags.Degree = 1,
    interactions: flags.Interactions = False,
    step: flags.Step = None,
    alpha: Annotated[float, typer.Option(help="glmnet's mix of Lasso (1) and ridge (0).")] = 1.0,
    n_boot: flags.NBoot = 20,
    tuning: flags.Tuning = "foldwise",
    nfolds: flags.NFolds = 10,
    seed: flags.Seed = None,
    n_jobs: flags.NJobs = None,
    report: flags.Report = None,
    to_r: flags.ToR = None,
    json: flags.Json = False,
    sep: flags.Sep = None,
    decimal: flags.Decimal = None,
    header_line: flags.HeaderLine = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
) -> None:
    """Check on your data that the native engine and R's glmnet agree."""
    from pyglmsens.present.records import as_json, validation_record

    check_outputs([report], [file])
    table = gs.read_table(file, sep=sep, decimal=decimal, header_line=header_line, sheet=sheet, encoding=encoding)
    result = gs.validate(
        table,
        response,
        family=family,
        ignore=ignore,
        inputs=inputs,
        degree=degree,
        interactions=interactions,
        steps=flags.parse_steps(step),
        alpha=alpha,
        n_boot=n_boot,
        tuning=tuning,
        nfolds=nfolds,
        seed=seed,
        n_jobs=n_jobs,
    )
    print(as_json(validation_record(result)) if json else result)
    if report:
        tell(f"Wrote {result.report(report)}")
    if to_r:
        tell(f"Wrote {result.to_r(to_r)}")
    if not result.passed:
        raise typer.Exit(DISAGREEMENT)


def doctor() -> None:
    """Say which of R, rpy2 and glmnet were found, and how to get the rest."""
    from pyglmsens.r import installation, session

    parts = installation.find_parts()
    print(f"pyglmsens {gs.__version__}: the native engine needs none of the following.")
    for part in parts:
        print(f"{part.name:7} {part.version or 'not found. ' + installation.CURES[part.name]}")
    if not all(part.version for part in parts):
        print(f"validate and --backend r need all three. {installation.ALL_AT_ONCE}")
        return
    session.versions()
    print("R starts inside Python, so validate and --backend r will work.")
