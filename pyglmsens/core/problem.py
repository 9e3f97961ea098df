"""The checked data that engines take."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.core import columns
from pyglmsens.core.arrays import ROUNDING, Floats, Ints
from pyglmsens.core.columns import Inputs
from pyglmsens.core.errors import InputError, counted, listed, warn
from pyglmsens.core.families import Family, family_named
from pyglmsens.core.redundancy import Redundancy, find_redundancy

_FEWEST_DISTINCT = 10


@dataclass(frozen=True, eq=False)
class Problem:
    X: Floats  # (n, p), finite and contiguous
    y: Floats
    weights: Floats  # not negative
    offset: Floats | None
    family: Family
    inputs: Inputs
    row_labels: pd.Index

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    @property
    def n_columns(self) -> int:
        return self.X.shape[1]

    @property
    def response(self) -> Floats:
        """What the columns have to explain: y less any offset."""
        return self.y if self.offset is None else self.y - self.offset

    @cached_property
    def weighted_rows(self) -> Ints:
        return np.flatnonzero(self.weights)

    @cached_property
    def redundancy(self) -> Redundancy:
        return find_redundancy(self.X, self.weighted_rows)

    @cached_property
    def copies(self) -> Ints | None:
        """Number the distinct runs, if some are exact repeats. Rows of a coarse response repeat by chance instead."""
        _, values, counts = np.unique(self.y, return_inverse=True, return_counts=True)
        if len(counts) == self.n_rows or len(counts) < _FEWEST_DISTINCT:
            return None
        first, tied = np.arange(self.n_rows), np.flatnonzero(counts[values] > 1)
        rows = np.column_stack([self.y[tied], self.X[tied]])
        _, earliest, which = np.unique(rows, axis=0, return_index=True, return_inverse=True)
        first[tied] = tied[earliest][which.ravel()]
        distinct, groups = np.unique(first, return_inverse=True)
        return groups if len(distinct) < min(self.n_rows, 2 * len(counts)) else None

    @property
    def n_distinct(self) -> int:
        return self.n_rows if self.copies is None else int(self.copies.max()) + 1

    @property
    def notes(self) -> tuple[str, ...]:
        """What every summary of a fit to these data should say."""
        return self.redundancy.notes(self.inputs)

    def on_rows(self, rows: Ints, counts: Ints | int = 1) -> "Problem":
        """Keep only ``rows``, each counted as often as ``counts`` says."""
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            weights=self.weights[rows] * counts,
            offset=None if self.offset is None else self.offset[rows],
            row_labels=self.row_labels[rows],
        )

    def on_columns(self, chosen: Ints) -> "Problem":
        names = self.inputs.column_names
        return replace(self, X=self.X[:, chosen], inputs=Inputs(len(chosen), tuple(names[j] for j in chosen), {}))

    def for_response(self, y: Any) -> "Problem":
        """Swap in another response, keeping what is known about the columns."""
        other = replace(self, y=numbers_per_row(y, "y", self.row_labels))
        vars(other)["redundancy"] = self.redundancy
        return other

    def without_unweighted_rows(self) -> "Problem":
        return self if len(self.weighted_rows) == self.n_rows else self.on_rows(self.weighted_rows)

    def fingerprint(self) -> str:
        """Return the SHA-256 of X by rows, y, the weights and any offset, as little-endian doubles."""
        digest = hashlib.sha256()
        for values in (self.X, self.y, self.weights, *([] if self.offset is None else [self.offset])):
            digest.update(np.ascontiguousarray(values, "<f8").data)
        return digest.hexdigest()

    def response_scale(self) -> float:
        """Return the response's weighted standard deviation, in the 1/n form."""
        centred = self.response - np.average(self.response, weights=self.weights)
        return float(np.sqrt(np.average(centred**2, weights=self.weights)))

    def column_scales(self) -> Floats:
        """Return each column's weighted standard deviation, in the 1/n form."""
        shares = self.weights / self.weights.sum()
        centred = np.subtract(self.X, np.einsum("i,ij->j", shares, np.ascontiguousarray(self.X)), order="C")
        return np.sqrt(np.einsum("i,ij,ij->j", shares, centred, centred))


def per_row(values: Any, name: str, row_labels: pd.Index) -> Any:
    """Return one value per row, refusing a Series whose labels show that it is in another order than X."""
    column = columns.as_column(values, name)
    if len(column) != len(row_labels):
        raise InputError(f"{name} has {counted(len(column), 'value')}, but X has {counted(len(row_labels), 'row')}.")
    labelled = isinstance(column, pd.Series) and row_labels.name is not _POSITIONS
    if labelled and not column.index.equals(row_labels) and column.index.isin(row_labels).all():
        raise InputError(
            f"X and {name} have the same index labels in another order. Use {name}.loc[X.index] to match them by "
            f"label, or {name}.to_numpy() to match them by position."
        )
    return column


def numbers_per_row(values: Any, name: str, row_labels: pd.Index) -> Floats:
    column = per_row(values, name, row_labels)
    if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
        numbers = column.astype(np.float64)
    else:
        if getattr(column, "name", None) not in (None, name):
            name = f"{name} ('{column.name}')"
        numbers = columns.as_numbers(pd.Series(column).set_axis(row_labels), name).copy()
    columns.require_finite(numbers, name, row_labels)
    return numbers


# Marks the row labels of an array, which say nothing about how its rows pair with those of a Series.
_POSITIONS = "position"


def checked_rows(table: Any) -> pd.Index:
    return table.index if isinstance(table, pd.DataFrame) else pd.RangeIndex(len(table), name=_POSITIONS)


def check_problem(X: Any, y: Any, *, weights: Any = None, offset: Any = None, family: str = "gaussian") -> Problem:
    """Check a user's data once, and warn of columns or a response that never vary."""
    table = columns.as_table(X)
    row_labels = checked_rows(table)
    row_weights = np.ones(len(table)) if weights is None else numbers_per_row(weights, "weights", row_labels)
    if (row_weights < 0).any():
        where = columns.cell("weights", row_labels, int(row_weights.argmin()))
        raise InputError(f"{where} is negative. Weights must be 0 or more.")
    if (n_used := np.count_nonzero(row_weights)) < 3:
        which = "" if weights is None else " with a weight above zero"
        raise InputError(f"At least 3 rows{which} are needed; got {counted(int(n_used), 'sample')}.")
    inputs = columns.describe_inputs(table)
    problem = Problem(
        X=np.array(inputs.encode(table)),  # a copy: results keep their data, whatever becomes of the caller's
        y=numbers_per_row(y, "y", row_labels),
        weights=row_weights,
        offset=None if offset is None else numbers_per_row(offset, "offset", row_labels),
        family=family_named(family),
        inputs=inputs,
        row_labels=row_labels,
    )
    if constant := problem.redundancy.constant:
        warn(f"Constant, so left out of the fit: {listed(inputs.column_names[j] for j in constant)}.")
    return problem


def warn_of_constant_response(problem: Problem, foldid: Ints | None = None) -> None:
    """Warn if there is nothing to explain, on all rows or on those that one fold trains on."""
    response = problem.response[problem.weighted_rows]
    slack = ROUNDING * np.abs(response).max()
    if np.ptp(response) <= slack:
        warn("y is constant, so the fit is the null model.")
    elif foldid is not None:
        folds = foldid[problem.weighted_rows]
        # Only a fold that holds an extreme value can leave the rest constant.
        for fold in {folds[response.argmin()], folds[response.argmax()]}:
            rest = response[folds != fold]
            if len(rest) and np.ptp(rest) <= slack:
                warn(f"y is constant once fold {fold} is held out, so that fold's fit is the null model.")
