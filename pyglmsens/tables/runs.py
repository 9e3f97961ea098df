"""A table of simulator runs, split into inputs and responses."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from os import PathLike
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Bools
from pyglmsens.base.errors import InputError
from pyglmsens.base.words import counted, listed, suggestion
from pyglmsens.problem import columns
from pyglmsens.tables.files import read_table
from pyglmsens.tables.journal import ERROR, split_journal

FAILED = "failed"  # a response that every file of the runner has
IGNORED = "Ignored as asked"
_LABEL_NAME = re.compile(
    r"(unnamed: \d+|#|(run|case|sample|row|sim|simulation|job|trial|obs)?[ _.#-]*(id|index|idx|no\.?|nr|num|number)?)",
    re.IGNORECASE,
)
_NUMBER_WITH_UNIT = re.compile(r"[^\w\s#]?\s?[+-]?\d[\d.,]*\s?[^\d]*")


@dataclass(frozen=True, eq=False)
class Runs:
    """The data for one response, and what was left out of them."""

    X: Any
    y: Any
    response: str
    notes: tuple[str, ...]
    sources: tuple[str, ...]  # the files that were read
    reading: dict[str, Any]  # and the options they were read with
    selection: dict[str, Any]  # the inputs and ignore that give this response's inputs
    failed: tuple[Any, ...] = ()  # labels of the rows without a response


def find_columns(wanted: str | Iterable[str] | None, table: pd.DataFrame, role: str) -> list[str]:
    """Look up names, forgiving letter case and stray spaces. Commas separate names, unless a name holds them."""
    names = list(table.columns)

    def matches(name: str) -> list[str]:
        return [name] if name in names else [n for n in names if n.strip().casefold() == name.strip().casefold()]

    found, wrong_header = [], ""
    if table.index.name == "line" and len(table) and table.index[0] > 2:
        wrong_header = " If the names are on another line, give its number to --header-line."
    for given in map(str, [wanted] if isinstance(wanted, str) else [] if wanted is None else wanted):
        for name in [given] if matches(given) else given.split(","):
            if len(match := matches(name)) > 1:
                raise InputError(f"'{name}' could mean {' or '.join(match)}. Type it with its exact letter case.")
            if not match:
                raise InputError(f"There is no column '{name}' to {role}. {suggestion(name, names)}{wrong_header}")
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
    if (values != np.round(values)).any():
        return False
    # A count may have lost some rows, or start again where batches were joined.
    counts = max((np.diff(values) == 1).mean(), (np.diff(values) == -1).mean())
    if _LABEL_NAME.fullmatch(str(column.name)):
        return bool(column.is_unique or counts > 0.75)
    return bool(column.is_unique and counts > 0.75)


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


def _joined(table: pd.DataFrame, outputs: pd.DataFrame) -> pd.DataFrame:
    """Put each run's outputs beside its inputs."""
    own = {name.casefold(): name for name in table.columns}
    numbering = [name for name in outputs.columns if _is_label(outputs[name]) or _LABEL_NAME.fullmatch(name)]
    outputs = outputs.rename(columns={name: own.get(name.casefold(), name) for name in numbering})
    shared = [name for name in table.columns if name in outputs.columns]
    key = next((own[name.casefold()] for name in numbering if name.casefold() in own), None)
    if key is None and (
        unsorted := [n for n in numbering if outputs[n].dtype.kind in "iuf" and not outputs[n].is_monotonic_increasing]
    ):
        raise InputError(f"The responses are not in the order of '{unsorted[0]}'. Give the inputs that column too.")
    if key:
        if outputs[key].duplicated().any() or table[key].duplicated().any() or not outputs[key].isin(table[key]).all():
            raise InputError(f"A value of '{key}' is repeated, or the responses have one that the inputs lack.")
        outputs = outputs.set_index(key, drop=False).reindex(table[key])
    elif len(outputs) != len(table):
        # In a file of one column, a failed run is an empty line.
        lines = range(outputs.index[0], outputs.index[-1] + 1) if outputs.index.name == "line" else []
        if len(lines) != len(table):
            raise InputError(
                f"There are {len(table)} rows of inputs but {len(outputs)} of responses. Give both a run number, or "
                "write NA for each failed run."
            )
        outputs = outputs.reindex(lines)
    outputs = outputs.set_axis(table.index)
    for name in shared:
        if not ((outputs[name] == table[name]) | outputs[name].isna()).all():
            raise InputError(f"Both tables have a column '{name}', with other values. Rename one, or align the rows.")
    return pd.concat([table, outputs.drop(columns=shared)], axis=1)


def _given_responses(y: Any, joint: bool) -> dict[str, Any]:
    if joint and np.ndim(y) == 2:
        return {", ".join(columns.names_of(y) or ["y"]): y}
    if np.ndim(y) == 2 and np.shape(y)[1] > 1:
        frame = pd.DataFrame(y)
        names = columns.names_of(frame) or [f"y{k + 1}" for k in range(frame.shape[1])]
        return {name: frame.iloc[:, k] if hasattr(y, "iloc") else frame[k].to_numpy() for k, name in enumerate(names)}
    y = columns.as_column(y, "y")
    return {"y" if getattr(y, "name", None) is None else str(y.name): y}


def split_runs(
    X: Any, y: Any, *, inputs: Any = None, ignore: Any = None, responses: Any = None, joint: bool = False
) -> tuple[list[Runs], bool]:
    """Return the runs of each response, and whether several responses were asked for.

    If ``y`` names columns, rows where it is empty are failed runs. Given as values, it must be complete. With
    ``joint``, several columns are one response, as a time and a status are.
    """
    table, outputs = _as_frame(X), None if responses is None else _as_frame(responses)
    sources = tuple(filter(None, (getattr(one, "attrs", {}).get("source") for one in (table, outputs))))
    named = isinstance(y, str) or (
        isinstance(y, list | tuple) and 0 < len(y) < table.shape[0] and isinstance(y[0], str)
    )
    if columns.names_of(table) is None:
        if named or not (inputs is ignore is responses is None):
            raise InputError("Columns can be chosen by name only in a file or a DataFrame with named columns.")
        found = _given_responses(y, joint)
        return [Runs(table, values, name, (), (), {}, {}) for name, values in found.items()], len(found) > 1

    candidates, notes, reading = list(table.columns), [], table.attrs.get("reading", {})
    if named and (journal := split_journal(table)):
        table, candidates = journal
        table = table if FAILED in table else table.assign(**{FAILED: table[ERROR].notna()})
    if outputs is not None:
        table = _joined(table, pd.DataFrame(outputs))
    found = (
        {name: table[name] for name in find_columns(y, table, "use as the response")}
        if named
        else _given_responses(y, joint)
    )
    if ignored := find_columns(ignore, table, "ignore"):
        notes.append(f"{IGNORED}: {listed(ignored)}.")
    chosen = None if inputs is None else find_columns(inputs, table, "use as an input")
    others = [name for name in found if named and name in candidates]
    keep = set(candidates if chosen is None else chosen) - {*ignored, *(found if named else ())}
    table = table.loc[:, table.columns.isin(keep)]
    if chosen is None:
        table, left_out = _without_labels(table)
        notes += left_out
    if joint and named and len(found) > 1:
        found, others = {", ".join(found): pd.DataFrame(found)}, []
    all_runs = []
    for name, values in found.items():
        selection = {"inputs": chosen, "ignore": [*ignored, *(other for other in others if other != name)] or None}
        runs = Runs(table, values, name, tuple(notes), sources, reading, selection)
        all_runs.append(_without_failed(runs) if named else runs)
    return all_runs, len(found) > 1 or (named and not isinstance(y, str))


def one_response(X: Any, y: Any, **selection: Any) -> Runs:
    (runs, *others), _ = split_runs(X, y, **selection)
    if others:
        raise InputError(f"This takes one response at a time; got {len(others) + 1}.")
    return runs


def _without_failed(runs: Runs) -> Runs:
    X, y, failed = runs.X, runs.y, pd.DataFrame(runs.y).isna().any(axis=1).to_numpy()
    if not failed.any():
        return runs
    if failed.all():
        raise InputError(f"The response '{runs.response}' is empty in every row.")
    labels = tuple(y.index[failed].tolist())
    where = columns.row_noun(y.index) + "s" * (len(labels) > 1)
    note = f"Left out {counted(len(labels), 'failed run')}, with no value of {runs.response}: {where} {listed(labels)}."
    return replace(runs, X=X[~failed], y=y[~failed], failed=labels, notes=(note, *_clustering(X, failed), *runs.notes))


def _clustering(X: pd.DataFrame, failed: Bools) -> list[str]:
    """Say if runs fail at one end of some input, by a rank-sum test that allows for the number of inputs."""
    ranks = X.select_dtypes("number").dropna(axis=1).rank()
    spread = ranks.std() * np.sqrt((1 - failed.mean()) / failed.sum())
    scores = ((ranks[failed].mean() - ranks.mean()) / spread).dropna()
    if scores.empty or scores.abs().max() < -NormalDist().inv_cdf(0.005 / len(scores)):
        return []
    name = scores.abs().idxmax()
    end = "high" if scores[name] > 0 else "low"
    return [f"Runs fail mostly where {name} is {end}, so the study says little about that region."]
