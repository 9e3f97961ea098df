"""Arguments and flags that several commands share.

Flags that belong together are a dataclass, which a command takes as one parameter. A flag that was not given is left
out of the call that the command makes, so each default stands once, in Python.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pyglmsens.base.errors import InputError
from pyglmsens.methods import names

METHODS = ", ".join(names.METHODS)
_NONE = "none"

NBoot = Annotated[int, Option(help="Bootstrap resamples for the ranking; 0 skips it.")]
Tuning = Annotated[str | None, Option(help="The adaptive Lasso's tuning: foldwise (the default), glmnet or paper.")]
NFolds = Annotated[int | None, Option(help="Cross-validation folds; 10 for the adaptive Lasso.")]
Nominal = Annotated[Path | None, Option(help="A file with name and nominal columns. It makes estimates relative.")]
Seed = Annotated[int | None, Option(help="Draws what R draws after set.seed. Without it, one is drawn and shown.")]
NJobs = Annotated[int | None, Option(help="Threads; every core by default. It never changes a result.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Send the work to the Dask scheduler there.")]
Backend = Annotated[str, Option(help="The engine: native, or r for the real glmnet.")]

Json = Annotated[bool, Option("--json", help="Print one JSON object instead of text.")]
Top = Annotated[int, Option(min=1, help="How many rows of each table to print.")]
Report = Annotated[Path | None, Option(help="Write a self-contained HTML report to this file.")]
ToR = Annotated[Path | None, Option(help="Write the data and an R script that reproduces the result to this folder.")]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@dataclass(frozen=True)
class ReadingFlags:
    """How to read a file. The fields are the options of ``read_table``."""

    sep: Annotated[str | None, Option(help="The file's separator: a character, 'tab' or 'space'.")] = None
    decimal: Annotated[str | None, Option(help="The file's decimal mark: . or ,")] = None
    header_line: Annotated[int | None, Option(help="The line with the column names; 0 if there is none.")] = None
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None
    encoding: Annotated[str | None, Option(help="The file's encoding, if not UTF-8, UTF-16 or Windows-1252.")] = None


@dataclass(frozen=True)
class RunFlags:
    """Where the runs are, and what their columns mean."""

    file: Annotated[Path, Argument(help="A table of runs: CSV, TSV, whitespace, xlsx or Parquet.", show_default=False)]
    response: Annotated[list[str], Option("--response", "-y", help="The column to explain. Repeat it for several.")]
    responses: Annotated[Path | None, Option(help="A second file, which holds the responses.")] = None
    ignore: Annotated[list[str] | None, Option(help="Columns that are not inputs. * stands for any text.")] = None
    inputs: Annotated[list[str] | None, Option(help="Use only these columns as inputs, as in 'wall_*'.")] = None
    failed: Annotated[list[str] | None, Option(help="Values that mark a failed run, such as -999; or none.")] = None
    blocks: Annotated[
        str | None, Option(help="A column that ties dependent runs together; or none. By default they are found.")
    ] = None

    @property
    def files(self) -> list[Path | None]:
        return [self.file, self.responses]

    def arguments(self, reading_flags: ReadingFlags) -> dict[str, Any]:
        """Read the files, and return what ``analyze``, ``compare`` and ``validate`` take."""
        from pyglmsens.tables.files import read_file
        from pyglmsens.tables.joining import read_one_of_two
        from pyglmsens.tables.provenance import Reading

        reading = Reading(**asdict(reading_flags))
        return given(
            X=read_one_of_two(self.file, reading) if self.responses else read_file(self.file, reading),
            y=self.response,
            responses=read_one_of_two(self.responses, reading) if self.responses else None,
            ignore=self.ignore,
            inputs=self.inputs,
            failed=self._codes(),
            blocks=False if self.blocks == _NONE else self.blocks,
        )

    def _codes(self) -> list[str] | None:
        if self.failed is None:
            return None
        return [] if self.failed == [_NONE] else ",".join(self.failed).split(",")


@dataclass(frozen=True)
class TermFlags:
    """The terms of the model."""

    degree: Annotated[
        str | None,
        Option(
            metavar="N|auto", help="The highest power of each input. With auto, analyze's default, the runs choose."
        ),
    ] = None
    interactions: Annotated[bool, Option("--interactions", help="Add the product of every pair of inputs.")] = False
    interactions_among: Annotated[list[str] | None, Option(help="Add products of pairs of these inputs only.")] = None
    step: Annotated[
        list[str] | None, Option(help="NAME=VALUE: let the response jump where that input passes that value.")
    ] = None

    def arguments(self) -> dict[str, Any]:
        interactions = self.interactions_among or self.interactions or None
        return given(degree=self._degree(), interactions=interactions, steps=self._steps())

    def _degree(self) -> int | str | None:
        if self.degree in (None, "auto"):
            return self.degree
        try:
            return int(self.degree)
        except ValueError:
            raise InputError(f"--degree takes a whole number or auto; got '{self.degree}'.") from None

    def _steps(self) -> dict[str, float] | None:
        parts = [step.rpartition("=") for step in self.step or []]
        try:
            return {name: float(value) for name, _, value in parts} or None
        except ValueError:
            raise InputError("--step takes an input's name and a value, as in --step power=40000.") from None


@dataclass(frozen=True)
class FamilyFlags:
    """What kind of response it is."""

    family: Annotated[
        str | None, Option(help="gaussian (the default), binomial, poisson, or cox with --response TIME,STATUS.")
    ] = None
    weights: Annotated[str | None, Option(help="The column with each run's weight.")] = None
    offset: Annotated[str | None, Option(help="A column that is added to the model with a coefficient of 1.")] = None

    def arguments(self) -> dict[str, Any]:
        return given(**asdict(self))


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass parameter of a command as its fields, and hand the command the dataclass."""
    groups: dict[str, Any] = {}
    flags: list[Parameter] = []
    for name, parameter in signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            flags += signature(groups[name]).parameters.values()
        else:
            flags.append(parameter)

    @wraps(command)
    def run(**values: Any) -> None:
        grouped = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        command(**grouped, **values)

    run.__signature__ = Signature([flag.replace(kind=Parameter.KEYWORD_ONLY) for flag in flags])  # type: ignore[attr-defined]
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return run
