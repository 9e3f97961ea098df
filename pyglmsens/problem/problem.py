"""The checked data that engines take."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import ROUNDING, Floats, Ints
from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.limits import require_room
from pyglmsens.base.words import counted, listed
from pyglmsens.families.family import Family, family_named
from pyglmsens.families.likelihoods import SQUARED
from pyglmsens.problem import columns
from pyglmsens.problem.columns import Inputs
from pyglmsens.problem.redundancy import Redundancy, find_redundancy
from pyglmsens.problem.responses import checked_rows, numbers_by_response, numbers_per_row, read_response

_FEWEST_DISTINCT = 10


@dataclass(frozen=True, eq=False)
class Problem:
    X: Any  # (n, p) and finite: a contiguous array, or a SciPy CSC array
    y: Floats  # (n,), or with a column for each class or response; for Cox, times and statuses
    weights: Floats  # not negative
    offset: Floats | None
    family: Family
    inputs: Inputs
    row_labels: pd.Index
    # With higher terms, (p, 2): the two columns that each is a product of. A first-order term has itself twice.
    parents: Ints | None = None

    @property
    def n_rows(self) -> int:
        return self.X.shape[0]

    @property
    def n_columns(self) -> int:
        return self.X.shape[1]

    @property
    def is_sparse(self) -> bool:
        return columns.is_sparse(self.X)

    def obstacle(self, foldid: Ints | None = None) -> str | None:
        """Say why the family cannot be fitted to all rows, or to those that some fold trains on."""
        if self.family.is_gaussian:
            return None
        y = self.y[self.weighted_rows]
        if (cause := self.family.obstacle(y)) or foldid is None:
            return cause
        causes = ((fold, self.family.obstacle(y[foldid[self.weighted_rows] != fold])) for fold in np.unique(foldid))
        return next((f"{cause} once fold {fold} is held out" for fold, cause in causes if cause), None)

    @property
    def response(self) -> Floats:
        """For the gaussian family, what the columns have to explain: y less any offset."""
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
        if self.y.ndim > 1 or self.is_sparse:
            return None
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
        inputs = Inputs(len(chosen), tuple(names[j] for j in chosen), {})
        return replace(self, X=self.X[:, chosen], inputs=inputs, parents=None)

    def for_response(self, y: Any) -> "Problem":
        """Swap in another response, keeping what is known about the columns."""
        y, _, family = read_response(y, replace(self.family, classes=()), self.row_labels)
        other = replace(self, y=y, family=family)
        vars(other)["redundancy"] = self.redundancy
        return other

    def without_repeats(self) -> "Problem":
        return self if self.copies is None else self.on_rows(np.unique(self.copies, return_index=True)[1])

    def without_unweighted_rows(self) -> "Problem":
        return self if len(self.weighted_rows) == self.n_rows else self.on_rows(self.weighted_rows)

    def fingerprint(self) -> str:
        """Return the SHA-256 of X by rows, y, the weights and any offset, as little-endian doubles."""
        digest = hashlib.sha256()
        stored = (self.X.indptr, self.X.indices, self.X.data) if self.is_sparse else (self.X,)
        for values in (*stored, self.y, self.weights, *([] if self.offset is None else [self.offset])):
            digest.update(np.ascontiguousarray(values, "<f8").data)
        return digest.hexdigest()

    def response_scale(self) -> float:
        """Return the response's weighted standard deviation, in the 1/n form; or 1, the unit of other links."""
        if self.family.kind != SQUARED:
            return 1.0
        centred = self.response - np.average(self.response, axis=0, weights=self.weights)
        return float(np.sqrt(np.average(centred**2, axis=0, weights=self.weights).sum()))

    def gradient_scale(self) -> float:
        """Return the size of the null model's residuals, beside which a gradient is large or small."""
        return (
            max(1.0, float(np.sqrt(np.average(self.y**2, weights=self.weights))))
            if self.family.name == "poisson"
            else self.response_scale()
        )

    def column_scales(self) -> Floats:
        """Return each column's weighted standard deviation, in the 1/n form."""
        shares = self.weights / self.weights.sum()
        if self.is_sparse:
            return np.sqrt(np.maximum(shares @ self.X**2 - (shares @ self.X) ** 2, 0.0))
        centred = np.subtract(self.X, np.einsum("i,ij->j", shares, np.ascontiguousarray(self.X)), order="C")
        return np.sqrt(np.einsum("i,ij,ij->j", shares, centred, centred))


def check_problem(
    X: Any, y: Any, *, weights: Any = None, offset: Any = None, family: str | Family = "gaussian", sparse: bool = False
) -> Problem:
    """Check a user's data once, and warn of columns that never vary. ``sparse`` allows a SciPy sparse X."""
    table, family = columns.as_table(X), family if isinstance(family, Family) else family_named(family)
    if columns.is_sparse(table) and not sparse:
        raise InputError("X is a sparse matrix, which only the Lasso's functions take. Pass X.toarray().")
    require_room(table.size, "X", "Use fewer rows or columns" + ", or a SciPy sparse matrix" * sparse + ".")
    row_labels = checked_rows(table)
    row_weights = np.ones(len(row_labels)) if weights is None else numbers_per_row(weights, "weights", row_labels)
    if (row_weights < 0).any():
        where = columns.cell("weights", row_labels, int(row_weights.argmin()))
        raise InputError(f"{where} is negative. Weights must be 0 or more.")
    if (n_used := np.count_nonzero(row_weights)) < 3:
        which = "" if weights is None else " with a weight above zero"
        raise InputError(f"At least 3 rows{which} are needed; got {counted(int(n_used), 'sample')}.")
    inputs = columns.describe_inputs(table)
    if inputs.levels:
        require_room(len(row_labels) * len(inputs.input_of_column), "X's indicators", "Merge the rare levels of text.")
    # A copy: results keep their data, whatever becomes of the caller's. A sparse table is one already.
    matrix = inputs.encode(table) if columns.is_sparse(table) else np.array(inputs.encode(table))
    y, totals, family = read_response(y, family, row_labels)
    offset = None if offset is None else numbers_by_response(offset, "offset", row_labels, family.n_responses)
    problem = Problem(matrix, y, row_weights * totals, offset, family, inputs, row_labels)
    if cause := problem.obstacle():
        raise InputError(f"The {family.name} family cannot be fitted, because {cause}.")
    if constant := () if problem.is_sparse else problem.redundancy.constant:
        warn(f"Constant, so left out of the fit: {listed(inputs.column_names[j] for j in constant)}.")
    return problem


def warn_of_constant_response(problem: Problem, foldid: Ints | None = None) -> None:
    """Warn if there is nothing to explain, on all rows or on those that one fold trains on."""
    if not problem.family.is_gaussian:
        return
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
