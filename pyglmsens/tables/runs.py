"""A table of simulator runs, split into the data for each response."""

from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Bools
from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import Note, option
from pyglmsens.base.words import listed
from pyglmsens.problem import columns
from pyglmsens.tables.failures import Code, checked_codes, find_failed
from pyglmsens.tables.files import read_file
from pyglmsens.tables.joining import is_reordered, joined, read_one_of_two
from pyglmsens.tables.journal import ERROR, split_journal
from pyglmsens.tables.names import find_columns, find_names
from pyglmsens.tables.outputs import find_outputs
from pyglmsens.tables.provenance import Provenance, Reading, provenance_of
from pyglmsens.tables.roles import OTHER_ROLES, Roles, Selection, assign_roles

__all__ = ["FAILED", "Runs", "Selection", "select_response", "select_runs"]

FAILED = "failed"  # a response that every file of the runner has
_FEW_NAMES = 5
_MOST_NAMES_TO_TYPE = 30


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
    failure_reasons: tuple[str, ...] = ()  # one for each of those
    is_failure_flag: bool = False  # the response is the runner's record of which runs failed
    is_one_of_several: bool = False  # the caller asked for a list of responses, however short


def select_runs(X: Any, y: Any, selection: Selection, *, joint: bool = False) -> list[Runs]:
    """Return the runs of each response.

    If ``y`` names columns, rows where it is empty are failed runs. Given as values, it must be complete. With
    ``joint``, several columns are one response, as a time and a status are.
    """
    is_pair = selection.responses is not None
    table = _as_table(X, is_pair)
    outputs = _as_table(selection.responses, is_pair) if is_pair else None
    is_named = _names_columns(y, table)
    if columns.names_of(table) is None:
        all_runs = _from_arrays(table, y, selection, is_named, joint)
    else:
        all_runs = _from_named_columns(table, outputs, y, selection, is_named, joint)
    is_list = len(all_runs) > 1 or (is_named and not isinstance(y, str))
    provenance = provenance_of(table, outputs) if is_pair else provenance_of(table)
    provenance = replace(provenance, is_as_read=provenance.is_as_read and is_named)
    return [replace(runs, provenance=provenance, is_one_of_several=is_list and not joint) for runs in all_runs]


def select_response(X: Any, y: Any, selection: Selection, *, joint: bool = False) -> Runs:
    """Return the runs of the only response."""
    all_runs = select_runs(X, y, selection, joint=joint)
    if len(all_runs) > 1:
        raise InputError(f"This takes one response at a time; got {len(all_runs)}.")
    return all_runs[0]


def _as_table(source: Any, is_pair: bool) -> Any:
    if isinstance(source, str | PathLike):
        return read_one_of_two(source, Reading()) if is_pair else read_file(source, Reading())
    table = columns.as_table(source)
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
    roles = {role: getattr(selection, role) for role in OTHER_ROLES}
    chooses = any(given is not None for given in (selection.inputs, selection.ignore, selection.responses))
    if is_named or chooses or any(isinstance(given, str) for given in roles.values()):
        raise InputError("Columns can be chosen by name only in a file or a DataFrame with named columns.")
    codes = checked_codes(selection.failed)
    all_runs = [Runs(X=X, y=values, response=name, **roles) for name, values in _given_responses(y, joint).items()]
    return [_without_failed(runs, codes, is_named=False) for runs in all_runs]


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
    wanted = y if is_named else None
    if outputs is not None:
        table, wanted = _with_outputs(table, outputs, wanted, selection)
    roles = assign_roles(table, candidates, find_columns(wanted, table, "use as the response"), selection)

    if not is_named:
        responses = _given_responses(y, joint)
    elif joint and len(roles.responses) > 1:
        responses = {", ".join(roles.responses): table[roles.responses]}
    else:
        responses = {name: table[name] for name in roles.responses}
    X = pd.DataFrame(table[roles.inputs])
    others = {role: getattr(selection, role) for role in OTHER_ROLES}
    others |= {role: table[name] for role, name in roles.others.items()}
    codes = checked_codes(selection.failed)
    all_runs = []
    for name, values in responses.items():
        runs = Runs(
            X=X,
            y=values,
            response=name,
            notes=roles.notes,
            selection=roles.options_for(name, candidates),
            is_failure_flag=has_failure_flag and name == FAILED,
            **others,
        )
        all_runs.append(_without_failed(runs, codes, is_named=is_named, errors=table[ERROR] if journal else None))
    # A table that is given apart from its responses, or that the runner wrote, says what its inputs are.
    if is_named and outputs is None and journal is None and not roles.are_inputs_stated:
        _refuse_other_outputs(all_runs[-1], roles, table.columns)
    return all_runs


def _with_outputs(table: pd.DataFrame, outputs: Any, wanted: Any, selection: Selection) -> tuple[pd.DataFrame, Any]:
    """Join a second table of responses, and return the names of the wanted ones in the whole."""
    if columns.names_of(outputs) is None:
        outputs = pd.DataFrame(outputs).set_axis([f"V{j + 1}" for j in range(outputs.shape[1])], axis=1)
    new_names = {}
    if "V1" in table and outputs.columns.tolist() == [f"V{j + 1}" for j in range(outputs.shape[1])]:
        # Neither table has names of its own, so the responses become y1, y2, ... and answer to both.
        new_names = {name: name.replace("V", "y") for name in outputs.columns}
        outputs = outputs.rename(columns=new_names)
    known = list(dict.fromkeys([*table.columns, *outputs.columns, *new_names]))
    wanted = [new_names.get(name, name) for name in find_names(wanted, known, "use as the response")]
    return joined(table, outputs, wanted, find_names(selection.ignore, known, "ignore")), wanted


def _refuse_other_outputs(runs: Runs, roles: Roles, all_names: pd.Index) -> None:
    first_column = pd.DataFrame(runs.y).iloc[:, 0].infer_objects()
    is_numeric = first_column.dtype.kind in "biuf"
    y = first_column.to_numpy(np.float64) if is_numeric else pd.factorize(first_column)[0].astype(np.float64)
    first_response = all_names.get_indexer(roles.responses).min()
    n_before = int((all_names.get_indexer(roles.inputs) < first_response).sum())
    found = find_outputs(runs.X, y, n_before)
    if not found:
        return
    rest = [name for name in roles.inputs if name not in found]
    if len(found) <= max(_FEW_NAMES, min(len(rest), _MOST_NAMES_TO_TYPE)):
        leave_out = option("ignore", [*roles.ignored, *found])
    elif len(rest) <= _MOST_NAMES_TO_TYPE:
        leave_out = option("inputs", rest)
    else:
        leave_out = f"their names, or a pattern with * that fits them, to {option('ignore')}"
    names = listed(found, _MOST_NAMES_TO_TYPE)
    raise InputError(
        f"These look like outputs, since they follow from the other columns: {names}. Ranked as inputs, they would "
        f"hide the real ones. To leave them out, pass {leave_out}. If they are inputs, pass {option('inputs', '*')}."
    )


def _without_failed(runs: Runs, codes: list[Code] | None, *, is_named: bool, errors: pd.Series | None = None) -> Runs:
    """Leave out the failed runs. ``errors`` are what the runner recorded of each run."""
    if codes is not None:
        runs = replace(runs, selection=runs.selection | {"failed": codes})
    n_rows = runs.X.shape[0]
    if len(runs.y) != n_rows or n_rows == 0:
        return runs  # which is refused when the problem is checked
    failed, reasons, notes = find_failed(runs.X, runs.y, runs.response, codes, is_named=is_named)
    runs = replace(runs, notes=(*notes, *runs.notes))
    if not failed.any():
        return runs
    if errors is not None:
        reasons = [own if pd.isna(error) else str(error) for own, error in zip(reasons, errors[failed], strict=True)]
    row_labels = columns.row_labels_of(runs.X)
    has_labels = isinstance(runs.X, pd.DataFrame)
    return replace(
        runs,
        X=runs.X[~failed].infer_objects() if has_labels else runs.X[~failed],
        failed=tuple(row_labels[failed].tolist()),
        failure_reasons=tuple(reasons),
        **{
            name: _rows(getattr(runs, name), name, ~failed, row_labels if has_labels else None)
            for name in ("y", *OTHER_ROLES)
        },
    )


def _rows(values: Any, name: str, kept: Bools, row_labels: pd.Index | None) -> Any:
    """Keep some rows of what has a value for each run. A wrong length or order would not show once they are cut."""
    if values is None or np.ndim(values) == 0:
        return values
    if len(values) != len(kept):
        raise InputError(f"X has {len(kept)} rows, failed runs included, but {name} has {len(values)}.")
    if not isinstance(values, pd.Series | pd.DataFrame):
        return np.asanyarray(values)[kept]
    if row_labels is not None and is_reordered(row_labels, values.index):
        raise InputError(
            f"X and {name} have the same index labels in another order. Use {name}.loc[X.index] to match them by "
            f"label, or {name}.to_numpy() to match them by position."
        )
    return values[kept].infer_objects()
