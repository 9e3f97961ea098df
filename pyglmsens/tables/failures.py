"""Runs that failed: those without a response, and those that hold a code in place of a value."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Bools, Floats
from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import Note, option
from pyglmsens.base.words import counted, in_words, listed
from pyglmsens.problem import columns
from pyglmsens.tables.codes import find_codes, may_hold_codes

Code = float | str
_CLUSTERING_LEVEL = 0.01  # the chance that runs which fail at random are said to fail in one region
_MOST_LEVELS_TESTED = 20
_MOST_REGIONS_NAMED = 3


class Failures(NamedTuple):
    rows: Bools
    reasons: list[str]  # one for each failed run
    notes: list[Note]


@dataclass(frozen=True, eq=False)
class _Coded:
    """A column with values that look like codes."""

    name: str
    values: Floats
    codes: list[Code]

    def describe(self) -> str:
        is_code = np.isin(self.values, self.codes)
        others = self.values[~is_code & np.isfinite(self.values)]
        return (
            f"'{self.name}' is exactly {' or '.join(map(str, self.codes))} in {counted(int(is_code.sum()), 'run')}, "
            f"apart from its other values ({others.min():.4g} to {others.max():.4g})."
        )


def checked_codes(failed: Code | Iterable[Code] | None) -> list[Code] | None:
    """Return the values that mark a failed run as a list, or None if the caller said nothing of them."""
    if failed is None:
        return None
    codes = list(failed) if isinstance(failed, Iterable) and not isinstance(failed, str) else [failed]
    if any(isinstance(code, bool) or not isinstance(code, Real | str) for code in codes):
        raise InputError(f"failed takes the values that mark a failed run, or [] if there are none; got {failed!r}.")
    return list(map(_plain, codes))


def _plain(code: Any) -> Code:
    """Return a code as one would type it: a number if it is one, and -1 for -1.0."""
    with suppress(ValueError):
        number = float(code)
        return int(number) if number.is_integer() and abs(number) < 1e15 else number
    return str(code).strip()


def find_failed(X: Any, y: Any, response: str, codes: list[Code] | None, *, is_named: bool) -> Failures:
    """Find the runs that hold one of the ``codes``, or no value of a named response.

    If the caller has not said which codes there are, stop at any value that looks like one.
    """
    outputs = pd.DataFrame(y).reset_index(drop=True)
    is_empty = np.zeros(len(outputs), bool)
    if is_named:
        is_empty = (outputs.isna() | outputs.isin([np.inf, -np.inf])).any(axis=1).to_numpy()
    in_response = np.any([_holds(column, codes or []) for _, column in outputs.items()], axis=0) & ~is_empty
    failed = is_empty | in_response
    in_inputs = _coded_rows_of_inputs(X, codes or []) & ~failed
    failed |= in_inputs
    if failed.all():
        cause = "is empty in every row" if is_empty.all() else "has only failed runs"
        raise InputError(f"The response '{response}' {cause}.")

    row_labels = columns.row_labels_of(X)
    marks = " or ".join(map(str, codes or []))
    notes = [
        *_left_out(row_labels[is_empty], f"with no value of {response}"),
        *_left_out(row_labels[in_response], f"where {response} is {marks}"),
        *_left_out(row_labels[in_inputs], f"where an input is {marks}"),
    ]
    if failed.any() and not columns.is_sparse(X):
        notes += _where_runs_fail(X, failed, skipped=in_inputs)
    if codes != []:
        notes += _settled([*_coded_outputs(outputs[~failed], response), *_coded_inputs(X, ~failed)], codes)
    reasons = np.where(is_empty, "no value", f"the code {marks}")
    return Failures(failed, reasons[failed].tolist(), notes)


def _holds(column: pd.Series, codes: list[Code]) -> Bools:
    if not codes:
        return np.zeros(len(column), bool)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind == "f":  # -999.9 is another number in single precision
        with np.errstate(over="ignore"):
            codes = np.array([code for code in codes if not isinstance(code, str)]).astype(column.dtype).tolist()
    return np.asarray(column.astype(object).isin(codes))


def _left_out(labels: pd.Index, reason: str) -> list[Note]:
    if labels.empty:
        return []
    where = columns.row_noun(labels) + ("s" if len(labels) > 1 else "")
    return [Note(f"Left out {counted(len(labels), 'failed run')}, {reason}: {where} {listed(labels)}.")]


def _settled(suspects: list[_Coded], codes: list[Code] | None) -> list[Note]:
    """Stop if the caller has not said which values mark a failed run. If they have, only mention any others."""
    if not suspects:
        return []
    found = sorted({code for suspect in suspects for code in suspect.codes})
    seen = " ".join(suspect.describe() for suspect in suspects[:3])
    if codes is not None:
        return [Note(f"{seen} It is taken as real, since {option('failed')} does not list it.")]
    these = in_words([str(code) for code in found])
    leave_out = option("failed", found if len(found) > 1 else found[0])
    raise InputError(
        f"{seen} To leave out the runs with {these} as failed, pass {leave_out}. "
        f"If the values are real, pass {option('failed', [])}."
    )


def _coded(name: str, values: Floats, is_response: bool) -> Iterator[_Coded]:
    if codes := find_codes(values, is_response=is_response):
        yield _Coded(name, values, list(map(_plain, codes)))


def _coded_outputs(outputs: pd.DataFrame, response: str) -> Iterator[_Coded]:
    # In a response of several columns, a time may well repeat far from the others: at the end of a study.
    is_alone = outputs.shape[1] == 1
    for name, column in outputs.infer_objects().items():
        if column.dtype.kind in "iuf":
            yield from _coded(response if is_alone else str(name), columns.as_numbers(column, response), is_alone)


def _input_names(table: pd.DataFrame) -> Sequence[str]:
    return columns.names_of(table) or [f"V{j + 1}" for j in range(table.shape[1])]


def _numeric_inputs(X: Any) -> tuple[list[str], Floats]:
    if columns.is_sparse(X):
        return [], np.empty((X.shape[0], 0))
    table = pd.DataFrame(X, copy=False)
    names = _input_names(table)
    numeric = [j for j, dtype in enumerate(table.dtypes) if dtype.kind in "iuf"]
    if len(numeric) < len(names):
        table = table.iloc[:, numeric]
    return [names[j] for j in numeric], table.to_numpy(np.float64, na_value=np.nan)


def _coded_inputs(X: Any, kept: Bools) -> Iterator[_Coded]:
    names, values = _numeric_inputs(X)
    if not kept.all():
        values = values[kept]
    for j in may_hold_codes(np.fmin.reduce(values), np.fmax.reduce(values)):
        yield from _coded(names[j], values[:, j], is_response=False)


def _coded_rows_of_inputs(X: Any, codes: list[Code]) -> Bools:
    """Return the rows where an input holds a code. In most inputs -1 or 0 is a setting, so it must stand apart."""
    rows = np.zeros(X.shape[0], bool)
    numbers = [code for code in codes if not isinstance(code, str) and code != 0]
    if not numbers:
        return rows
    _, values = _numeric_inputs(X)
    is_code = np.isin(values, numbers)
    for j in np.flatnonzero(is_code.any(axis=0)):
        column = values[:, j]
        others = column[~is_code[:, j] & np.isfinite(column)]
        rows |= is_code[:, j] & np.isin(column, find_codes(column, is_response=False))
        if len(others) and (width := np.ptp(others)) > 0:
            rows |= is_code[:, j] & ((column < others.min() - width) | (column > others.max() + width))
    return rows


def _level_indicators(X: Any) -> pd.DataFrame:
    """Return a column for each level of the switches and text inputs, named as in "wall is brick"."""
    table = pd.DataFrame(X, copy=False)
    names = _input_names(table)
    indicators: dict[str, Bools] = {}
    for j, dtype in enumerate(table.dtypes):
        if dtype.kind not in "iuf" and len(levels := table.iloc[:, j].dropna().unique()) <= _MOST_LEVELS_TESTED:
            indicators |= {f"{names[j]} is {level}": table.iloc[:, j].isin([level]).to_numpy() for level in levels}
    return pd.DataFrame(indicators, index=range(len(table)), dtype=np.float64)


def _rank_sum_scores(table: pd.DataFrame, failed: Bools) -> pd.Series:
    """Return by how many standard errors the failed runs rank high in each complete column that varies."""
    ranks = table.dropna(axis=1).rank()
    spread = ranks.std() * np.sqrt((1 - failed.mean()) / failed.sum())
    return ((ranks[failed].mean() - ranks.mean()) / spread).dropna()


def _where_runs_fail(X: Any, failed: Bools, skipped: Bools) -> list[Note]:
    """Say if runs fail at one end or level of some inputs, by rank-sum tests that allow for their number."""
    failed = failed[~skipped]
    if not failed.any():
        return []
    names, values = _numeric_inputs(X)
    high = _rank_sum_scores(pd.DataFrame(values[~skipped], columns=names), failed)
    at_levels = _rank_sum_scores(_level_indicators(X)[~skipped], failed)
    scores = pd.concat([high.add_suffix(" is high"), -high.add_suffix(" is low"), at_levels])
    limit = -NormalDist().inv_cdf(_CLUSTERING_LEVEL / max(len(scores), 1))
    clear = scores[scores > limit].nlargest(_MOST_REGIONS_NAMED)
    if clear.empty:
        return []
    return [Note(f"Runs fail mostly where {in_words(list(clear.index))}, so the study says little about that region.")]
