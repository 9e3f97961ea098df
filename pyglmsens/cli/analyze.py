"""The commands ``analyze`` and ``demo``."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import pyglmsens as gs
from pyglmsens.cli import options as flags
from pyglmsens.cli.shell import DISAGREEMENT, check_outputs, tell

if TYPE_CHECKING:
    from pyglmsens.study.study import Study
    from pyglmsens.verify.validation import Validation

_DEMO_RUNS = 600


def _show(studies: "dict[str, Study]", validations: "dict[str, Validation]", json: bool, top: int) -> None:
    if json:
        from pyglmsens.present.records import as_json, study_record

        records = [study_record(study, validations.get(name)) for name, study in studies.items()]
        print(as_json(records[0] if len(records) == 1 else {"studies": records}))
        return
    texts = []
    for name, study in studies.items():
        checked = validations.get(name)
        verdict = "" if checked is None else f"\n\n{checked.verdict if checked.passed else checked}"
        texts.append(study.summary(top).text() + verdict)
    print("\n\n\n".join(texts))


def _paths(path: Path | None, responses: list[str]) -> dict[str, Path]:
    """Give each of several responses a file of its own."""
    if path is None or len(responses) == 1:
        return dict.fromkeys(responses, path) if path else {}
    tags = [re.sub(r"[^\w.-]+", "_", name) for name in responses]
    if len({tag.casefold() for tag in tags}) < len(tags):
        tags = [f"{k}-{tag}" for k, tag in enumerate(tags, 1)]
    return {name: path.with_stem(f"{path.stem}-{tag}") for name, tag in zip(responses, tags, strict=True)}


def demo(
    n_boot: flags.NBoot = 100,
    seed: flags.Seed = 42,
    n_jobs: flags.NJobs = None,
    report: flags.Report = None,
    json: flags.Json = False,
    top: flags.Top = 15,
) -> None:
    """Analyse real EnergyPlus runs of an office with 1106 uncertain inputs."""
    check_outputs([report], [])
    office = gs.datasets.building()
    (tell if json else print)(f"Demo: {_DEMO_RUNS} EnergyPlus runs of a generated ten-storey office in Chicago.\n")
    study = gs.analyze(office.X[:_DEMO_RUNS], office.y[:_DEMO_RUNS], n_boot=n_boot, seed=seed, n_jobs=n_jobs)
    _show({study.response: study}, {}, json, top)
    if report:
        tell(f"Wrote {study.report(report, n_jobs=n_jobs)}")


def analyze(
    file: flags.File,
    response: flags.Response,
    responses: Annotated[Path | None, typer.Option(help="A second file, which holds the responses.")] = None,
    ignore: flags.Ignore = None,
    inputs: flags.Inputs = None,
    family: flags.Family = "gaussian",
    degree: flags.Degree = 1,
    interactions: flags.Interactions = False,
    interactions_among: flags.InteractionsAmong = None,
    step: flags.Step = None,
    method: Annotated[str, typer.Option(help=f"One of {flags.METHODS}.")] = "adaptive_lasso",
    nominal: flags.Nominal = None,
    y_nominal: Annotated[float | None, typer.Option(help="The nominal response; by default the fitted one.")] = None,
    n_boot: flags.NBoot = 100,
    tuning: flags.Tuning = "foldwise",
    nfolds: Annotated[int | None, typer.Option(help="Cross-validation folds; 10 for the default method.")] = None,
    seed: flags.Seed = None,
    n_jobs: flags.NJobs = None,
    scheduler: flags.Scheduler = None,
    backend: flags.Backend = "native",
    validate: Annotated[bool, typer.Option("--validate", help="Also check the agreement with R.")] = False,
    report: flags.Report = None,
    export: Annotated[
        Path | None, typer.Option(help="Write the ranked inputs to .csv, or all tables to .xlsx.")
    ] = None,
    export_terms: Annotated[Path | None, typer.Option(help="Write every term's estimate to .csv or .xlsx.")] = None,
    to_r: flags.ToR = None,
    json: flags.Json = False,
    top: flags.Top = 20,
    sep: flags.Sep = None,
    decimal: flags.Decimal = None,
    header_line: flags.HeaderLine = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
) -> None:
    """Rank the inputs in a table of simulator runs."""
    from pyglmsens.runtime import cluster

    read = [file, responses, nominal]
    check_outputs([report, export, export_terms], read, tables=[export, export_terms])
    if validate:
        from pyglmsens.r import session

        session.versions()  # fails now, rather than after the analysis, if R is missing
    table, outputs = (
        path and gs.read_table(path, sep=sep, decimal=decimal, header_line=header_line, sheet=sheet, encoding=encoding)
        for path in (file, responses)
    )
    with cluster.connected(scheduler):
        studies = gs.analyze(
            table,
            response,
            responses=outputs,
            ignore=ignore,
            inputs=inputs,
            family=family,
            degree=degree,
            interactions=interactions_among or interactions,
            steps=flags.parse_steps(step),
            method=method,
            nominal=nominal,
            y_nominal=y_nominal,
            n_boot=n_boot,
            tuning=tuning,
            nfolds=nfolds,
            seed=seed,
            n_jobs=n_jobs,
            backend=backend,
        )
    studies = studies if isinstance(studies, dict) else {studies.response: studies}
    checked = {
        name: study.validate(n_boot=min(n_boot, 20), n_jobs=n_jobs) for name, study in studies.items() if validate
    }
    _show(studies, checked, json, top)
    reports, rankings, terms, folders = (_paths(path, list(studies)) for path in (report, export, export_terms, to_r))
    check_outputs([*reports.values(), *rankings.values(), *terms.values()], read)
    for name, study in studies.items():
        written = [
            report and study.report(reports[name], validation=checked.get(name), n_jobs=n_jobs),
            export and study.export(rankings[name]),
            export_terms and study.export(terms[name], table="terms"),
            to_r and study.to_r(folders[name]),
        ]
        for path in filter(None, written):
            tell(f"Wrote {path}")
    if not all(validation.passed for validation in checked.values()):
        raise typer.Exit(DISAGREEMENT)
