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
from pyglmsens.base.notes import Kind, Note
from pyglmsens.base.words import counted, listed
from pyglmsens.families.family import Family
from pyglmsens.families.registry import family_named
from pyglmsens.problem import columns
from pyglmsens.problem.blocks import numbered
from pyglmsens.problem.columns import Inputs
from pyglmsens.problem.redundancy import Redundancy, find_redundancy
from pyglmsens.problem.responses import checked_rows, numbers_by_response, numbers_per_row, read_response

FEWEST_ROWS = 3
NONE = -1  # fills the rows of a Makeup that are shorter than the longest


@dataclass(frozen=True, eq=False)
class Makeup:
    """What each column is made of, when the columns are terms such as powers and products."""

    inputs: Inputs  # those of the runs
    owners: Ints  # (columns, any): the inputs in each term, each once
    # (columns, any): what each term is a product of, in any numbering. Only higher terms have more than one entry, so
    # a square has its parent twice.
    parents: Ints

    def on_columns(self, chosen: Ints) -> "Makeup":
        return Makeup(self.inputs, self.owners[chosen], self.parents[chosen])


@dataclass(frozen=True, eq=False)
class Problem:
    X: Any  # (n, p) and finite: a contiguous array, or a SciPy CSC array
    y: Floats  # (n,), or with a column for each class or response; for Cox, times and statuses
    weights: Floats  # not negative
    offset: Floats | None
    family: Family
    inputs: Inputs
    row_labels: pd.Index
    # The rest is for our own procedures. The mirrors treat rows and columns as R does.
    makeup: Makeup | None = None  # None if the columns are the inputs themselves
    blocks: Ints | None = None  # each row's, from 0 in the order of first appearance; None if rows are independent
    blocks_given: bool = False  # whether the caller said what they are, or that there are none
    penalty_factor: Floats | None = None  # by column; 0 forces it in. None if all are 1

    @property
    def parents(self) -> Ints | None:
        return None if self.makeup is None else self.makeup.parents

    @property
    def run_inputs(self) -> Inputs:
        """The inputs of the runs, also where the columns are terms."""
        return self.inputs if self.makeup is None else self.makeup.inputs

    @property
    def owners(self) -> Ints:
        """A row for each column, with the inputs that it holds."""
        return self.inputs.input_of_column[:, None] if self.makeup is None else self.makeup.owners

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
        if self.family.is_least_squares:
            return None
        y = self.y[self.weighted_rows]
        if (cause := self.family.obstacle(y)) or foldid is None:
            return cause
        causes = ((fold, self.family.obstacle(y[foldid[self.weighted_rows] != fold])) for fold in np.unique(foldid))
        return next((f"{cause} once fold {fold} is held out" for fold, cause in causes if cause), None)

    @property
    def response(self) -> Floats:
        """For the gaussian family, what the columns have to explain: y less any offset."""
        if self.offset is None or self.offset.shape != self.y.shape:  # survival times have several columns
            return self.y
        return self.y - self.offset

    @cached_property
    def weighted_rows(self) -> Ints:
        return np.flatnonzero(self.weights)

    @cached_property
    def redundancy(self) -> Redundancy:
        return find_redundancy(self.X, self.weighted_rows)

    @property
    def constant_inputs(self) -> Ints:
        """The positions of the inputs that have one value in all rows with weight."""
        varying = np.delete(self.inputs.input_of_column, list(self.redundancy.constant))
        return np.setdiff1d(np.arange(self.inputs.count), varying)

    @property
    def block_of_row(self) -> Ints:
        """Each row's block, where an independent row is a block of its own."""
        return np.arange(self.n_rows) if self.blocks is None else self.blocks

    @property
    def n_blocks(self) -> int:
        return self.n_rows if self.blocks is None else int(self.blocks.max()) + 1

    @property
    def notes(self) -> tuple[Note, ...]:
        """What every summary of a fit to these data should say."""
        return (*self.block_notes, *self.redundancy.notes(self.inputs))

    @property
    def block_notes(self) -> tuple[Note, ...]:
        if self.blocks is None:
            return ()
        kept = "Each stays whole in every fold and resample, so errors are those for a new block."
        if self.blocks_given:
            return (Note(f"The runs form {self.n_blocks} blocks, as given. {kept}", Kind.AS_ASKED),)
        cause = "of runs that repeat, or that differ in one input at a time"
        return (Note(f"The {self.n_rows} runs form {self.n_blocks} blocks {cause}. {kept}", Kind.BLOCKS),)

    def on_rows(self, rows: Ints, counts: Ints | int = 1) -> "Problem":
        """Keep only ``rows``, each counted as often as ``counts`` says."""
        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            weights=self.weights[rows] * counts,
            offset=None if self.offset is None else self.offset[rows],
            row_labels=self.row_labels[rows],
            blocks=None if self.blocks is None else numbered(self.blocks[rows]),
        )

    def on_columns(self, chosen: Ints) -> "Problem":
        names = self.inputs.column_names
        return replace(
            self,
            X=self.X[:, chosen],
            inputs=Inputs(len(chosen), tuple(names[j] for j in chosen), {}),
            makeup=None if self.makeup is None else self.makeup.on_columns(chosen),
            penalty_factor=None if self.penalty_factor is None else self.penalty_factor[chosen],
        )

    def for_response(self, y: Any) -> "Problem":
        """Swap in another response, keeping what is known about the columns."""
        y, _, family = read_response(y, replace(self.family, classes=()), self.row_labels)
        return self.with_rows_described(y=y, family=family)

    def with_rows_described(self, **fields: Any) -> "Problem":
        """Replace fields other than X and the weights, and so keep the costly search for aliases."""
        other = replace(self, **fields)
        if "redundancy" in vars(self):
            vars(other)["redundancy"] = self.redundancy
        return other

    def one_run_per_block(self) -> "Problem":
        if self.blocks is None:
            return self
        return replace(self.on_rows(np.unique(self.blocks, return_index=True)[1]), blocks=None)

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
        return self.family.response_scale(self.response, self.weights)

    def gradient_scale(self) -> float:
        """Return the size of the null model's residuals, beside which a gradient is large or small."""
        return self.family.gradient_scale(self.y, self.offset, self.weights)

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
    table = columns.as_table(X)
    if not isinstance(family, Family):
        family = family_named(family)
    if columns.is_sparse(table) and not sparse:
        raise InputError("X is a sparse matrix, which only the Lasso's functions take. Pass X.toarray().")
    cure = "Use fewer rows or columns, or a SciPy sparse matrix." if sparse else "Use fewer rows or columns."
    require_room(table.size, "X", cure)
    row_labels = checked_rows(table)
    row_weights = np.ones(len(row_labels)) if weights is None else numbers_per_row(weights, "weights", row_labels)
    if (row_weights < 0).any():
        where = columns.cell("weights", row_labels, int(row_weights.argmin()))
        raise InputError(f"{where} is negative. Weights must be 0 or more.")
    if (n_used := np.count_nonzero(row_weights)) < FEWEST_ROWS:
        which = "" if weights is None else " with a weight above zero"
        raise InputError(f"At least {FEWEST_ROWS} rows{which} are needed; got {counted(int(n_used), 'sample')}.")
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
    if not problem.family.is_least_squares:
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
