"""The commands ``validate`` and ``doctor``."""

from typing import Annotated

import typer

import pyglmsens as gs
from pyglmsens.cli import options as flags
from pyglmsens.cli.shell import check_outputs, exit_unless_passed, tell


@flags.with_flag_groups
def validate(
    *,
    runs: flags.RunFlags,
    kind: flags.FamilyFlags,
    terms: flags.TermFlags,
    alpha: Annotated[float, typer.Option(help="glmnet's mix of Lasso (1) and ridge (0).")] = 1.0,
    n_boot: flags.NBoot = 20,
    tuning: flags.Tuning = None,
    nfolds: flags.NFolds = None,
    seed: flags.Seed = None,
    n_jobs: flags.NJobs = None,
    report: flags.Report = None,
    to_r: flags.ToR = None,
    json: flags.Json = False,
    reading: flags.ReadingFlags,
) -> None:
    """Check on your data that the native engine and R's glmnet agree.

    The exit status is 0 if they do, 1 if they do not, and 3 if the check is inconclusive.
    """
    from pyglmsens.present.records import as_json, validation_record

    check_outputs([report], runs.files, folder=to_r)
    result = gs.validate(
        **terms.arguments(),
        **kind.arguments(),
        **runs.arguments(reading),
        **flags.given(tuning=tuning, nfolds=nfolds),
        alpha=alpha,
        n_boot=n_boot,
        seed=seed,
        n_jobs=n_jobs,
    )
    print(as_json(validation_record(result)) if json else result)
    if report:
        tell(f"Wrote {result.report(report)}")
    if to_r:
        tell(f"Wrote {result.to_r(to_r)}")
    exit_unless_passed([result.outcome])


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
