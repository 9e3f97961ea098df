"""A table of simulator runs, split into inputs and responses."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.core import columns
from pyglmsens.core.errors import InputError, counted, listed, suggestion
from pyglmsens.data.files import read_table

_LABEL_NAME = re.compile(
    r"(unnamed: \d+|#|(run|case|sample|row|sim|simulation|job|trial|obs)?[ _.#-]*(id|index|idx|no\.?|nr|num|number)?)",
    re.IGNORECASE,
)
_NUMBER_WITH_UNIT = re.compile(r"[^\w\s]?\s?[+-]?\d[\d.,]*\s?[^\d]*")


@dataclass(frozen=True, eq=False)
class Runs:
    """The data for one response, and what was left out of them."""

    X: Any
    y: Any
    response: str
    failed: tuple[Any, ...] = ()  # labels of the rows without a response
    notes: tuple[str, ...] = ()
    source: str | None = None  # the file that was read


def find_columns(wanted: str | Iterable[str] | None, table: pd.DataFrame, role: str) -> list[str]:
    """Look up names, forgiving letter case and stray spaces. Commas separate names, unless a name holds them."""
    names = list(table.columns)

    def matches(name: str) -> list[str]:
        return [name] if name in names else [n for n in names if n.strip().casefold() == name.strip().casefold()]

    found = []
    for given in map(str, [wanted] if isinstance(wanted, str) else [] if wanted is None else wanted):
        for name in [given] if matches(given) else given.split(","):
            if len(match := matches(name)) > 1:
                raise InputError(f"'{name}' could mean {' or '.join(match)}. Type it with its exact letter case.")
            if not match:
                raise InputError(f"There is no column '{name}' to {role}. {suggestion(name, names)}")
            found += match
    return list(dict.fromkeys(found))


def _is_label(column: pd.Series) -> bool:
    """Tell whether a column only numbers or names the runs."""
    if column.dtype.kind in "mM":
        return True
    if columns.is_text(column):
        cells = [str(cell) for cell in column.dropna()]
        quantities = sum(bool(_NUMBER_WITH_UNIT.fullmatch(cell)) for cell in cells)
        return len(set(cells)) > min(len(cells) - 1, max(10, len(cells) / 2)) and 2 * quantities < len(cells)
    if column.dtype.kind not in "iuf" or column.isna().any() or len(column) < 5:
        return False
    values = column.to_numpy(np.float64)
    if (values != np.round(values)).any() or len(np.unique(values)) < len(values):
        return False
    return bool(_LABEL_NAME.fullmatch(str(column.name)) or (np.abs(np.diff(values)) == 1).all())


def _without_labels(X: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    # Nearly all numeric columns are cleared by one look at their first value.
    first = X.iloc[0].tolist() if len(X) else [0] * X.shape[1]
    suspects = [j for j, cell in enumerate(first) if not isinstance(cell, float) or cell.is_integer() or cell != cell]
    empty = [X.columns[j] for j in suspects if X.iloc[:, j].isna().all()]
    labels = [X.columns[j] for j in suspects if X.columns[j] not in empty and _is_label(X.iloc[:, j])]
    notes = [f"Empty, so left out: {listed(empty)}."] if empty else []
    if labels:
        notes.append(f"Left out as run numbers or labels: {listed(labels)}. To use one, list the inputs by name.")
    return X.drop(columns=empty + labels), notes


def _as_frame(source: Any) -> Any:
    table = read_table(source) if isinstance(source, str | PathLike) else columns.as_table(source)
    names = columns.names_of(table)
    return table.set_axis(names, axis=1) if names else table


def split_runs(X: Any, y: Any, *, inputs: Any = None, ignore: Any = None) -> tuple[list[Runs], bool]:
    """Return the runs of each response, and whether several responses were asked for.

    If ``y`` names columns of X, rows where it is empty are failed runs. Given as values, it must be complete.
    """
    table = _as_frame(X)
    named = isinstance(y, str) or (isinstance(y, list | tuple) and 0 < len(y) < len(table) and isinstance(y[0], str))
    has_names = columns.names_of(table) is not None
    if not has_names and (named or inputs is not None or ignore is not None):
        raise InputError("Columns can be chosen by name only in a file or a DataFrame with named columns.")
    notes: list[str] = []
    source = getattr(table, "attrs", {}).get("source")
    if named:
        responses = {name: table[name] for name in find_columns(y, table, "use as the response")}
    elif np.ndim(y) == 2 and np.shape(y)[1] > 1:
        frame = pd.DataFrame(y)
        names = columns.names_of(frame) or [f"y{k + 1}" for k in range(frame.shape[1])]
        responses = {name: frame.iloc[:, k] if frame is y else frame[k].to_numpy() for k, name in enumerate(names)}
    else:
        y = columns.as_column(y, "y")
        responses = {"y" if getattr(y, "name", None) is None else str(y.name): y}
    if has_names:
        ignored = find_columns(ignore, table, "ignore")
        notes += [f"Ignored as asked: {listed(ignored)}."] if ignored else []
        if inputs is not None:
            table = table.loc[:, table.columns.isin(find_columns(inputs, table, "use as an input"))]
        table = table.drop(columns=[*ignored, *(responses if named else ())], errors="ignore")
        if inputs is None:
            table, found = _without_labels(table)
            notes += found
    several = len(responses) > 1 or (named and not isinstance(y, str))
    return [replace(_finished(table, v, name, notes, named), source=source) for name, v in responses.items()], several


def _finished(X: Any, y: Any, response: str, notes: list[str], may_fail: bool) -> Runs:
    if not (may_fail and (failed := y.isna()).any()):
        return Runs(X, y, response, (), tuple(notes))
    labels = tuple(y.index[failed].tolist())
    if failed.all():
        raise InputError(f"The response '{response}' is empty in every row.")
    where = ("line" if y.index.name == "line" else "row") + "s" * (len(labels) > 1)
    note = f"Left out {counted(len(labels), 'failed run')}, with no value of {response}: {where} {listed(labels)}."
    return Runs(X[~failed], y[~failed], response, labels, (note, *notes))
