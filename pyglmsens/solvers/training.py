"""One training set's least-squares problem in unit scale, and the few things that solvers ask of it.

Solvers touch the data only through this file and ``working``, so another way of storing columns needs no second
solver. Rows enter only through their weights.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import inlined, kernel, subkernel
from pyglmsens.solvers import blas
from pyglmsens.solvers.coarse import Coarse
from pyglmsens.solvers.memory import unsigned

GRADIENT_SLACK = 1e-13  # gradients are in unit scale, and known to about this


class SparseColumns(NamedTuple):
    """Compressed columns, as SciPy stores them. Unsigned indices spare the kernels a check for negative ones."""

    starts: NDArray[np.uint64]
    rows: NDArray[np.uint32]
    values: Floats


class TrainingSet(NamedTuple):
    """Column j of the problem is ``(data[j] - means[j]) * factors[j]``.

    The last column is the response. In a family that needs reweighting it is all ones instead, for the intercept.
    """

    data: Floats  # (p + 1, padded n), shared by all training sets; no rows if the columns are sparse
    sparse: SparseColumns
    response: Floats  # the last column once more, and dense
    weights: Floats  # sum to 1; 0 on held-out rows
    means: Floats
    factors: Floats  # 0 for a column that is constant here
    norms: Floats  # each column's weighted sum of squares
    gram: Floats  # raw products of all columns, or no rows if they are computed on demand
    gram_weight: float  # turns those into weighted means
    surplus: Floats  # (p + 1, any): weighted held-out rows that the Gram matrix includes, and that must come off
    coarse: Coarse  # of the data, if gradients must come from the residual; else no rows
    residual: Floats  # scratch, as long as a column
    scratch: Floats  # one value per column


@inlined
def stored_dot(train: TrainingSet, j: int, x: Floats) -> float:
    if len(train.data):
        return blas.dot(train.data[j], x, len(x))
    starts, rows, values = train.sparse
    total = 0.0
    for k in range(starts[j], starts[j + 1]):
        total += values[k] * x[rows[k]]
    return total


@subkernel
def combine_stored(
    train: TrainingSet, columns: Ints, by: Floats, count: int, start: int, stop: int, out: Floats
) -> None:
    """Add multiples of stored columns to ``out[start:stop]``. Sparse ones may add to the other rows too."""
    if len(train.data):
        blas.add_rows(train.data, columns, by, count, start, stop, out)
        return
    starts, rows, values = train.sparse
    for c in range(count):
        for k in range(starts[columns[c]], starts[columns[c] + 1]):
            out[rows[k]] += by[c] * values[k]


@subkernel
def load_column(train: TrainingSet, j: int, out: Floats) -> None:
    """Write out column j, centred and scaled."""
    mean = train.means[j]
    factor = train.factors[j]
    if len(train.data):
        column = train.data[j]
        for i in range(len(out)):
            out[i] = (column[i] - mean) * factor
        return
    for i in range(len(out)):
        out[i] = -mean * factor
    starts, rows, values = train.sparse
    for k in range(starts[j], starts[j + 1]):
        out[rows[k]] += values[k] * factor


@subkernel
def correlate(train: TrainingSet, weighted: Floats, columns: Ints, count: int, out: Floats) -> None:
    """Set ``out[k]`` to the product of ``columns[k]`` with a vector that has the weights multiplied in."""
    total = 0.0
    for i in range(len(weighted)):
        total += weighted[i]
    if len(train.data):
        blas.dot_rows(train.data, columns, count, weighted, len(weighted), out)
    else:
        for k in range(count):
            out[k] = stored_dot(train, columns[k], weighted)
    for k in range(count):
        j = unsigned(columns[k])
        out[k] = (out[k] - train.means[j] * total) * train.factors[j]


@inlined
def gradient_of(train: TrainingSet, j: int, weighted: Floats, shift: float) -> float:
    """Return one column's product with a weighted residual, whose sum is 0 whenever the means are not.

    ``shift`` is the sum of what ``add_column`` has returned for that residual.
    """
    return (stored_dot(train, j, weighted) + shift * train.means[j]) * train.factors[j]


@inlined
def add_column(train: TrainingSet, j: int, amount: float, weighted: Floats) -> float:
    """Add a multiple of column j to a vector that has the weights multiplied in.

    Centring a sparse column would touch every row, so return the multiple of the weights that is still to be added.
    """
    weights = train.weights
    mean = train.means[j]
    factor = amount * train.factors[j]
    if len(train.data):
        column = train.data[j]
        for i in range(len(weighted)):
            weighted[i] += factor * weights[i] * (column[i] - mean)
        return 0.0
    starts, rows, values = train.sparse
    for k in range(starts[j], starts[j + 1]):
        weighted[rows[k]] += factor * weights[rows[k]] * values[k]
    return -factor * mean


@subkernel
def weigh_column(train: TrainingSet, j: int, out: Floats) -> None:
    """Write out column j times the weights, for ``correlate`` with centred columns."""
    for i in range(len(out)):
        out[i] = 0.0
    add_column(train, j, 1.0, out)


@subkernel
def _products_from_data(train: TrainingSet, j: int, columns: Ints, count: int, out: Floats) -> None:
    weigh_column(train, j, train.residual)
    correlate(train, train.residual, columns, count, out)


@inlined
def products(train: TrainingSet, j: int, columns: Ints, count: int, out: Floats) -> None:
    """Set ``out[k]`` to the weighted product of column j and ``columns[k]``."""
    if len(train.gram):
        row = train.gram[j]
        mean = train.means[j]
        factor = train.factors[j]
        width = train.surplus.shape[1]
        if width:
            blas.dot_rows(train.surplus, columns, count, train.surplus[j], width, out)
        for k in range(count):
            other = unsigned(columns[k])
            held_out = out[k] if width else 0.0
            centred = row[other] * train.gram_weight - held_out - mean * train.means[other]
            out[k] = centred * factor * train.factors[other]
    else:
        _products_from_data(train, j, columns, count, out)


@kernel
def find_products(train: TrainingSet, j: int, columns: Ints, out: Floats) -> None:
    """Do as ``products``, for Python."""
    products(train, j, columns, len(columns), out)


@inlined
def raw_slopes(train: TrainingSet, columns: Ints, theta: Floats, count: int) -> float:
    """Put the residual's multiples of the stored columns in ``train.scratch``, and return that combination's mean."""
    mean = train.means[-1] * train.factors[-1]
    for k in range(count):
        j = unsigned(columns[k])
        slope = train.scratch[k] = -theta[k] * train.factors[j]
        mean += slope * train.means[j]
    return mean


@inlined
def find_residual(train: TrainingSet, columns: Ints, theta: Floats, count: int, start: int, stop: int) -> None:
    """Set rows ``start:stop`` of ``train.residual`` for coefficients ``theta`` on ``columns``."""
    mean = raw_slopes(train, columns, theta, count)
    part = train.residual[start:]
    for i in range(stop - start):
        part[i] = train.response[start + i] * train.factors[-1] - mean
    combine_stored(train, columns, train.scratch, count, start, stop, train.residual)
