"""A table of simulator runs, split into inputs, responses and the columns that have another role."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.base.arrays import Bools
from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import Kind, Note
from pyglmsens.base.output import FilePath
from pyglmsens.base.words import counted, listed
from pyglmsens.problem import columns
from pyglmsens.tables.failures import Code, checked_codes, where_runs_fail
from pyglmsens.tables.files import read_table
from pyglmsens.tables.joining import joined
from pyglmsens.tables.journal import ERROR, split_journal
from pyglmsens.tables.labels import without_labels
from pyglmsens.tables.names import Names, find_columns
from pyglmsens.tables.provenance import Provenance, provenance_of

FAILED = "failed"  # a response that every file of the runner has
IGNORED = "Ignored as asked"
_ROLES = ("blocks", "weights", "offset")


@dataclass(frozen=True, eq=False, kw_only=True)
class Selection:
    """What the caller says of the columns. The last three are a column's name, or a value for each run."""

    inputs: Names | None = None
    ignore: Names | None = None
    responses: pd.DataFrame | FilePath | None = None
    failed: Code | Iterable[Code] | None = None
    blocks: str | ArrayLike | Literal[False] | None = None
    weights: str | ArrayLike | None = None
    offset: str | ArrayLike | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Runs:
    """The data for one response, without its failed runs."""

    X: Any  # a DataFrame, or an array if the columns have no names
    y: Any
    response: str
    blocks: Any = None  # these three hold a value for each run, or what the caller gave instead: None or False
    weights: Any = None
    offset: Any = None
    notes: tuple[Note, ...] = ()
    provenance: Provenance = field(default_factory=Provenance)
    selection: dict[str, Any] = field(default_factory=dict)  # plain options that would choose these runs again
    failed: tuple[Any, ...] = ()  # labels of the rows that were left out
    is_failure_flag: bool = False  # the response is the runner's record of which runs failed
    is_one_of_several: bool = False  # the caller asked for a list of responses, however short

    @property
    def sources(self) -> tuple[str, ...]:
        return self.provenance.files

    @property
    def reading(self) -> dict[str, Any]:
        return self.provenance.reading.given()


def select_runs(X: Any, y: Any, selection: Selection, *, joint: bool = False) -> list[Runs]:
    """Return the runs of each response.

    If ``y`` names columns, rows where it is empty are failed runs. Given as values, it must be complete. With
    ``joint``, several columns are one response, as a time and a status are.
    """
    table = _as_table(X)
    outputs = None if selection.responses is None else _as_table(selection.responses)
    codes = checked_codes(selection.failed)
    is_named = _names_columns(y, table)
    if columns.names_of(table) is None:
        all_runs = _from_arrays(table, y, selection, is_named, joint)
    else:
        all_runs = _from_named_columns(table, outputs, y, selection, is_named, joint)
    is_list = len(all_runs) > 1 or (is_named and not isinstance(y, str))
    shared: dict[str, Any] = {"provenance": provenance_of(table, outputs), "is_one_of_several": is_list and not joint}
    return [_without_failed(replace(runs, **shared), codes, is_named) for runs in all_runs]


def select_response(X: Any, y: Any, selection: Selection, *, joint: bool = False) -> Runs:
    """Return the runs of the only response."""
    all_runs = select_runs(X, y, selection, joint=joint)
    if len(all_runs) > 1:
        raise InputError(f"This takes one response at a time; got {len(all_runs)}.")
    return all_runs[0]


def split_runs(X: Any, y: Any, *, joint: bool = False, **selection: Any) -> tuple[list[Runs], bool]:
    all_runs = select_runs(X, y, Selection(**selection), joint=joint)
    return all_runs, all_runs[0].is_one_of_several


def one_response(X: Any, y: Any, *, joint: bool = False, **selection: Any) -> Runs:
    return select_response(X, y, Selection(**selection), joint=joint)


def _as_table(source: Any) -> Any:
    table = read_table(source) if isinstance(source, str | PathLike) else columns.as_table(source)
    names = columns.names_of(table)
    return table.set_axis(names, axis=1) if names else table


def _names_columns(y: Any, table: Any) -> bool:
    """Tell names of columns from a response whose values are text."""
    if isinstance(y, str):
        return True
    if not isinstance(y, list | tuple | pd.Index) or len(y) == 0 or not all(isinstance(one, str) for one in y):
        return False
    # With as many names as runs: classes repeat, and names do not.
    return len(y) != table.shape[0] or len(set(y)) == len(y)


def _given_responses(y: Any, joint: bool) -> dict[str, Any]:
    if joint and np.ndim(y) == 2:
        return {", ".join(columns.names_of(y) or ["y"]): y}
    if np.ndim(y) == 2 and np.shape(y)[1] > 1:
        frame = pd.DataFrame(y)
        names = columns.names_of(frame) or [f"y{k + 1}" for k in range(frame.shape[1])]
        return {name: frame.iloc[:, k] if hasattr(y, "iloc") else frame[k].to_numpy() for k, name in enumerate(names)}
    y = columns.as_column(y, "y")
    return {"y" if getattr(y, "name", None) is None else str(y.name): y}


def _from_arrays(X: Any, y: Any, selection: Selection, is_named: bool, joint: bool) -> list[Runs]:
    roles = {role: getattr(selection, role) for role in _ROLES}
    chooses = any(given is not None for given in (selection.inputs, selection.ignore, selection.responses))
    if is_named or chooses or any(isinstance(given, str) for given in roles.values()):
        raise InputError("Columns can be chosen by name only in a file or a DataFrame with named columns.")
    return [Runs(X=X, y=values, response=name, **roles) for name, values in _given_responses(y, joint).items()]


def _role_columns(table: pd.DataFrame, selection: Selection) -> dict[str, str]:
    """Return the column that is named for each role."""
    named = {}
    for role in _ROLES:
        if isinstance(given := getattr(selection, role), str):
            found = find_columns(given, table, f"use as the {role}")
            if len(found) > 1:
                raise InputError(f"The {role} come from one column; got {listed(found)}.")
            named[role] = found[0]
    return named


def _from_named_columns(
    table: pd.DataFrame, outputs: Any, y: Any, selection: Selection, is_named: bool, joint: bool
) -> list[Runs]:
    candidates = table.columns.tolist()
    journal = split_journal(table) if is_named else None
    has_failure_flag = journal is not None and FAILED not in table
    if journal:
        table, candidates = journal
    if has_failure_flag:
        table = table.assign(**{FAILED: table[ERROR].notna()})
    if outputs is not None:
        table = joined(table, pd.DataFrame(outputs))

    response_names = find_columns(y, table, "use as the response") if is_named else []
    role_names = _role_columns(table, selection)
    ignored = find_columns(selection.ignore, table, "ignore")
    chosen = None if selection.inputs is None else find_columns(selection.inputs, table, "use as an input")
    keep = set(candidates if chosen is None else chosen) - {*ignored, *response_names}
    if chosen is None:
        keep -= set(role_names.values())
    X = table.loc[:, table.columns.isin(keep)]
    notes = [Note(f"{IGNORED}: {listed(ignored)}.", Kind.AS_ASKED)] if ignored else []
    if chosen is None:
        X, left_out = without_labels(X)
        notes += left_out

    if not is_named:
        responses = _given_responses(y, joint)
    elif joint and len(response_names) > 1:
        responses = {", ".join(response_names): table[response_names]}
    else:
        responses = {name: table[name] for name in response_names}
    roles = {role: getattr(selection, role) for role in _ROLES}
    roles |= {role: table[name] for role, name in role_names.items()}
    all_runs = []
    for name, values in responses.items():
        others = [other for other in responses if other != name and other in response_names and other in candidates]
        all_runs.append(
            Runs(
                X=X,
                y=values,
                response=name,
                notes=tuple(notes),
                selection={"inputs": chosen, "ignore": [*ignored, *others] or None, **role_names},
                is_failure_flag=has_failure_flag and name == FAILED,
                **roles,
            )
        )
    return all_runs


def _without_failed(runs: Runs, codes: list[Code] | None, is_named: bool) -> Runs:
    if codes is not None:
        runs = replace(runs, selection=runs.selection | {"failed": codes})
    y = pd.DataFrame(runs.y)
    marks = [*(codes or []), *([np.inf, -np.inf] if is_named else [])]
    failed = (y.isin(marks) | (y.isna() & is_named)).any(axis=1).to_numpy()
    if not failed.any() or len(failed) != runs.X.shape[0]:
        return runs
    if failed.all():
        raise InputError(f"The response '{runs.response}' is empty in every row.")
    row_labels = columns.row_labels_of(runs.X)
    labels = tuple(row_labels[failed].tolist())
    where = columns.row_noun(row_labels) + ("s" if len(labels) > 1 else "")
    note = f"Left out {counted(len(labels), 'failed run')}, with no value of {runs.response}: {where} {listed(labels)}."
    region = where_runs_fail(runs.X, failed) if isinstance(runs.X, pd.DataFrame) else []
    kept = {name: _rows(getattr(runs, name), ~failed) for name in ("X", "y", *_ROLES)}
    return replace(runs, failed=labels, notes=(Note(note), *region, *runs.notes), **kept)


def _rows(values: Any, kept: Bools) -> Any:
    if values is None or values is False:
        return values
    return values[kept] if hasattr(values, "shape") else np.asarray(values)[kept]
