"""The commands ``analyze`` and ``demo``."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import pyglmsens as gs
from pyglmsens.base.errors import InputError
from pyglmsens.cli import options as flags
from pyglmsens.cli.shell import check_outputs, exit_unless_passed, tell

if TYPE_CHECKING:
    from pyglmsens.study.several import Studies
    from pyglmsens.study.study import Study
    from pyglmsens.verify.validation import Validation

_DEMO_RUNS = 600
_MOST_STUDIES_SHOWN = 4  # with more responses, only what they say together is printed
_MOST_RESAMPLES_IN_R = 20


@dataclass(frozen=True)
class _OutputFlags:
    """The files to write."""

    report: flags.Report = None
    export: Annotated[Path | None, Option(help="Write the ranked inputs to .csv, or all tables to .xlsx.")] = None
    export_terms: Annotated[Path | None, Option(help="Write every term's estimate to .csv or .xlsx.")] = None
    save: Annotated[Path | None, Option(help="Keep the model in this JSON file, for predict.")] = None
    to_r: flags.ToR = None

    @property
    def files(self) -> list[Path | None]:
        return [self.report, self.export, self.export_terms, self.save]

    def check(self, read: list[Path | None]) -> None:
        check_outputs(self.files, read, tables=[self.export, self.export_terms], folder=self.to_r)

    def for_each(self, responses: list[str]) -> "dict[str, _OutputFlags]":
        """Give each of several responses files of its own."""
        if len(responses) == 1:
            return {responses[0]: self}
        tags = [re.sub(r"[^\w.-]+", "_", name) for name in responses]
        if len({tag.casefold() for tag in tags}) < len(tags):
            tags = [f"{k}-{tag}" for k, tag in enumerate(tags, 1)]
        return {name: self._tagged(tag) for name, tag in zip(responses, tags, strict=True)}

    def _tagged(self, tag: str) -> "_OutputFlags":
        paths = flags.given(**vars(self))
        return _OutputFlags(**{name: path.with_stem(f"{path.stem}-{tag}") for name, path in paths.items()})

    def write_together(self, studies: "Studies", title: str | None) -> None:
        if self.report:
            tell(f"Wrote {studies.report(self.report, title=title)}")
        if self.export:
            tell(f"Wrote {studies.export(self.export)}")

    def write(self, study: "Study", validation: "Validation | None", title: str | None) -> None:
        if self.report:
            tell(f"Wrote {study.report(self.report, title=title, validation=validation)}")
        if self.export:
            tell(f"Wrote {study.export(self.export)}")
        if self.export_terms:
            tell(f"Wrote {study.export(self.export_terms, table='terms')}")
        if self.save:
            tell(f"Wrote {study.save(self.save)}")
        if self.to_r:
            tell(f"Wrote {study.to_r(self.to_r)}")


@dataclass(frozen=True)
class _ShareFlags:
    """What the shares of the variance refer to."""

    distributions: Annotated[
        Path | None, Option(help="A file of inputs, as for sample. By default inputs vary as they do in the runs.")
    ] = None
    correlation: Annotated[Path | None, Option(help="A file with the correlation matrix of those inputs.")] = None
    group: Annotated[list[str] | None, Option(help="NAME=INPUTS: give their joint share, as in 'walls=wall_*'.")] = None

    def arguments(self) -> dict[str, Any]:
        if self.correlation and not self.distributions:
            raise InputError("--correlation has a meaning only together with --distributions.")
        space = gs.read_inputs(self.distributions, correlation=self.correlation) if self.distributions else None
        return flags.given(distributions=space, groups=self._groups() or None)

    def _groups(self) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for text in self.group or []:
            name, _, inputs = text.partition("=")
            if not (name and inputs):
                raise InputError(f"--group takes a name and its inputs, as in --group walls=north,south; got '{text}'.")
            groups.setdefault(name, []).append(inputs)
        return groups


def _show(studies: "Mapping[str, Study]", validations: "Mapping[str, Validation]", *, json: bool, top: int) -> None:
    if json:
        from pyglmsens.present.records import as_json, rows_of, study_record

        records = [study_record(study, validations.get(name)) for name, study in studies.items()]
        if isinstance(studies, gs.Studies) and len(studies) > 1:
            print(as_json({"studies": records, "together": rows_of(studies.table)}))
        else:
            print(as_json(records[0]))
        return
    texts = []
    if isinstance(studies, gs.Studies) and len(studies) > 1:
        texts.append(studies.summary(top).text())
    for name, study in studies.items():
        if len(studies) > _MOST_STUDIES_SHOWN and name not in validations:
            continue
        text = study.summary(top).text()
        if name in validations:
            validation = validations[name]
            text += f"\n\n{validation.verdict if validation.passed else validation}"
        texts.append(text)
    print("\n\n\n".join(texts))


def demo(
    n_boot: flags.NBoot = 100,
    seed: flags.Seed = 42,
    n_jobs: flags.NJobs = None,
    report: flags.Report = None,
    json: flags.Json = False,
    top: flags.Top = 12,
) -> None:
    """Analyse real EnergyPlus runs of an office with 1106 uncertain inputs."""
    check_outputs([report], [])
    office = gs.datasets.building()
    say = tell if json else print
    say(f"Demo: {_DEMO_RUNS} EnergyPlus runs of a generated ten-storey office in Chicago.\n")
    study = gs.analyze(office.X[:_DEMO_RUNS], office.y[:_DEMO_RUNS], n_boot=n_boot, seed=seed, n_jobs=n_jobs)
    _show({study.response: study}, {}, json=json, top=top)
    if report:
        tell(f"Wrote {study.report(report)}")


@flags.with_flag_groups
def analyze(
    *,
    runs: flags.RunFlags,
    kind: flags.FamilyFlags,
    terms: flags.TermFlags,
    always: Annotated[list[str] | None, Option(help="Inputs that are never penalised, and so always kept.")] = None,
    method: Annotated[str | None, Option(help=f"One of {flags.METHODS}. The default is adaptive_lasso.")] = None,
    nominal: flags.Nominal = None,
    y_nominal: Annotated[float | None, Option(help="The nominal response; by default the fitted one.")] = None,
    shares: _ShareFlags,
    n_boot: flags.NBoot = 100,
    tuning: flags.Tuning = None,
    nfolds: flags.NFolds = None,
    seed: flags.Seed = None,
    n_jobs: flags.NJobs = None,
    scheduler: flags.Scheduler = None,
    backend: flags.Backend = "native",
    validate: Annotated[bool, Option("--validate", help="Also check the agreement with R.")] = False,
    outputs: _OutputFlags,
    title: Annotated[str | None, Option(help="The report's title.")] = None,
    json: flags.Json = False,
    top: flags.Top = 12,
    reading: flags.ReadingFlags,
) -> None:
    """Rank the inputs in a table of simulator runs."""
    from pyglmsens.runtime import cluster

    read = [*runs.files, nominal, shares.distributions, shares.correlation]
    outputs.check(read)
    if validate:
        from pyglmsens.r import session

        session.versions()  # fails now, rather than after the analysis, if R is missing
    arguments = terms.arguments() | kind.arguments() | shares.arguments() | runs.arguments(reading)
    arguments |= flags.given(
        always=always, method=method, nominal=nominal, y_nominal=y_nominal, tuning=tuning, nfolds=nfolds
    )
    with cluster.connected(scheduler):
        result = gs.analyze(**arguments, n_boot=n_boot, seed=seed, n_jobs=n_jobs, backend=backend)
    studies = result if isinstance(result, Mapping) else {result.response: result}
    validations = {}
    if validate:
        n_checked = min(n_boot, _MOST_RESAMPLES_IN_R)
        validations = {name: study.validate(n_boot=n_checked, n_jobs=n_jobs) for name, study in studies.items()}
    _show(studies, validations, json=json, top=top)

    own_outputs = outputs.for_each(list(studies))
    check_outputs([path for own in own_outputs.values() for path in own.files], read)
    if isinstance(studies, gs.Studies) and len(studies) > 1:
        outputs.write_together(studies, title)
    for name, study in studies.items():
        own_title = f"{title}: {name}" if title and len(studies) > 1 else title
        own_outputs[name].write(study, validations.get(name), own_title)
    exit_unless_passed([validation.outcome for validation in validations.values()])
