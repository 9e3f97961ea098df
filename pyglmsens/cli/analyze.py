"""The commands ``analyze`` and ``demo``."""

from typing import TYPE_CHECKING

import pyglmsens as gs
from pyglmsens.cli import options as flags
from pyglmsens.cli.shell import tell

if TYPE_CHECKING:
    from pyglmsens.analysis.study import Study


def _show(studies: "dict[str, Study]", json: bool, top: int) -> None:
    from pyglmsens.present.records import as_json, study_record

    if json:
        records = [study_record(study) for study in studies.values()]
        print(as_json(records[0] if len(records) == 1 else {"studies": records}))
    else:
        print("\n\n\n".join(study.summary(top).text() for study in studies.values()))


def demo(
    n_boot: flags.NBoot = 100,
    seed: flags.Seed = 42,
    n_jobs: flags.NJobs = None,
    json: flags.Json = False,
    top: flags.Top = 12,
) -> None:
    """Analyse a generated, building-like example."""
    from pyglmsens.data import examples

    (tell if json else print)(examples.DESCRIPTION + "\n")
    _show(gs.analyze(examples.demo_runs(), [examples.RESPONSE], n_boot=n_boot, seed=seed, n_jobs=n_jobs), json, top)


def analyze(
    file: flags.File,
    response: flags.Response,
    ignore: flags.Ignore = None,
    inputs: flags.Inputs = None,
    degree: flags.Degree = 1,
    interactions: flags.Interactions = False,
    n_boot: flags.NBoot = 100,
    tuning: flags.Tuning = "foldwise",
    nfolds: flags.NFolds = 10,
    seed: flags.Seed = None,
    n_jobs: flags.NJobs = None,
    backend: flags.Backend = "native",
    json: flags.Json = False,
    top: flags.Top = 20,
    sep: flags.Sep = None,
    decimal: flags.Decimal = None,
    header_line: flags.HeaderLine = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
) -> None:
    """Rank the inputs in a table of simulator runs."""
    table = gs.read_table(file, sep=sep, decimal=decimal, header_line=header_line, sheet=sheet, encoding=encoding)
    studies = gs.analyze(
        table,
        response,
        degree=degree,
        interactions=interactions,
        ignore=ignore,
        inputs=inputs,
        n_boot=n_boot,
        tuning=tuning,
        nfolds=nfolds,
        seed=seed,
        n_jobs=n_jobs,
        backend=backend,
    )
    _show(studies, json, top)
