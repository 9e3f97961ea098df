"""The columns as kernels read them, with their means and variances in every training set."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pyglmsens.base.arrays import ROUNDING, Floats, Ints
from pyglmsens.runtime.workers import Workers
from pyglmsens.solvers import memory, moments
from pyglmsens.solvers.moments import Folds, Moments
from pyglmsens.solvers.training import SparseColumns

_CELLS_PER_TASK = 2**20
_FEWEST_COLUMNS_PER_TASK = 32
_SPARSE_ROUNDING = 100 * ROUNDING  # a variance found by subtraction is 0 if it is a smaller share of the mean square
NO_MATRIX = np.empty((0, 0))
_NO_SPARSE = SparseColumns(np.zeros(0, np.uint64), np.zeros(0, np.uint32), np.zeros(0))


@dataclass(frozen=True, eq=False)
class Stored:
    """The columns of X and one more, with rows sorted by fold. They are either dense or sparse."""

    moments: Moments
    last: Floats  # the extra column, dense and padded
    dense: Floats = field(default_factory=lambda: NO_MATRIX)  # columns by rows
    sparse: SparseColumns = _NO_SPARSE
    csc: Any = None  # the sparse columns as SciPy's array

    def combine(self, slopes: Floats, columns: Ints, rows: slice) -> Floats:
        """Return a combination of these columns for each row of ``slopes``."""
        if self.csc is None:
            return slopes @ self.dense[columns, rows]
        return (self.csc[:, columns][rows] @ slopes.T).T


def all_but_each(parts: Floats) -> Floats:
    """Sum all parts but one, for each in turn, and last all of them. Subtraction could lose every digit."""
    zero = np.zeros((1, *parts.shape[1:]))
    before = np.cumsum(np.concatenate([zero, parts]), axis=0)
    after = np.cumsum(np.concatenate([zero, parts[::-1]]), axis=0)
    return np.concatenate([before[:-1] + after[-2::-1], before[-1:]])


def _describe_ones(found: Moments) -> None:
    """Make the last column's moments such that it is neither centred nor scaled."""
    found.centres[-1] = 0.0
    found.units[-1] = 1.0
    found.means[:, -1] = 0.0
    found.variances[:, -1] = 1.0
    found.delicate[:, -1] = False


def store_dense(
    X: Floats, response: Floats | None, order: Ints, folds: Folds, centred: bool, workers: Workers
) -> Stored:
    """Copy the rows of X in this order. The extra column is the response, which is in that order, or else ones."""
    n, p = X.shape
    is_transposed = not X.flags.c_contiguous
    source = np.ascontiguousarray(X.T if is_transposed else X).view()
    source.flags.writeable = False  # one compiled version serves read-only and writable input
    data = memory.matrix(p + 1, n)
    data[p] = 0.0
    data[p, :n] = 1.0 if response is None else response
    by_set = (len(folds.starts), p + 1)
    found = Moments(
        centres=np.empty(p + 1),
        units=np.empty(p + 1),
        means=np.empty(by_set),
        variances=np.empty(by_set),
        delicate=np.empty(by_set, np.bool_),
    )
    measured = p if response is None else p + 1
    width = max(_FEWEST_COLUMNS_PER_TASK, _CELLS_PER_TASK // n)

    def prepare(first: int) -> None:
        last = min(first + width, measured)
        moments.gather(source, is_transposed, order, first, min(last, p), data)
        moments.centre_and_measure(data, folds, centred, first, last, found)

    (workers if width < measured else workers.inline()).map(prepare, range(0, measured, width), "Preparing")
    if response is None:
        _describe_ones(found)
    return Stored(found, last=data[p], dense=data)


def store_sparse(X: Any, response: Floats | None, order: Ints, folds: Folds, centred: bool) -> Stored:
    """Do the same for sparse columns, which are stored as they are. Only the response is centred."""
    from scipy import sparse

    n, p = X.shape
    centres = np.zeros(p + 1)
    if centred and response is not None:
        centres[-1] = folds.weights @ response
    last = memory.vectors(1, n)[0]
    last[:n] = 1.0 if response is None else response - centres[-1]
    csc = sparse.hstack([X[order], sparse.csc_array(last[:n, None])], format="csc")
    csc.sort_indices()

    has_folds = len(folds.starts) > 1
    by_fold = sparse.csr_array((folds.weights, np.arange(n), folds.starts if has_folds else [0, n]))

    def mean_by_set(values: Any) -> Floats:
        sums = (by_fold @ values).toarray()
        return (all_but_each(sums) if has_folds else sums) / folds.shares[:, None]

    means = mean_by_set(csc)
    squares = mean_by_set(csc**2)
    variances = squares - means**2
    variances[variances <= _SPARSE_ROUNDING * squares + (ROUNDING * centres) ** 2] = 0.0
    found = Moments(centres, np.ones(p + 1), means, variances, np.zeros(means.shape, np.bool_))
    if response is None:
        _describe_ones(found)
    columns = SparseColumns(csc.indptr.astype(np.uint64), csc.indices.astype(np.uint32), csc.data)
    return Stored(found, last=last, sparse=columns, csc=csc)
