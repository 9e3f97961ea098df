"""One training set's least-squares problem in unit scale, and the few things that solvers ask of it.

Solvers touch the data only through this file, so another way of storing columns needs no second solver.
Rows enter only through their weights, which is also all that changes between steps of reweighted least squares.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import inlined, kernel, subkernel
from pyglmsens.solvers import blas, memory

GRADIENT_SLACK = 1e-13  # gradients are in unit scale, and known to about this
_ROWS_IN_CACHE = 512
_REMEMBERED = 16  # residuals kept for bounding gradients
FORGOTTEN = _REMEMBERED  # the stamp of a gradient about which nothing is known


class SparseColumns(NamedTuple):
    """Compressed columns, as SciPy stores them. Unsigned indices spare the kernels a check for negative ones."""

    starts: NDArray[np.uint64]
    rows: NDArray[np.uint32]
    values: Floats


class TrainingSet(NamedTuple):
    """Column j of the problem is ``(data[j] - means[j]) * factors[j]``. The last column is the response."""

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
    residual: Floats  # scratch, as long as a column
    shift: Floats  # one value: the multiple of the weights that sparse updates have yet to add to the residual
    scratch: Floats  # one value per column


class Screen(NamedTuple):
    """What is known about the gradients of the columns that a solver is not working on."""

    bars: Floats  # the penalty factor of each such column; Inf for all others
    gradients: Floats  # as last computed
    stamps: Ints  # the remembered residual that each was computed from
    found: Ints  # the columns that the last search returned
    history: Floats  # remembered residuals
    ratios: Floats  # the present residual as a multiple of each of them ...
    distances: Floats  # ... and how far it is from that multiple
    searches: Ints
    dense: Floats  # scratch, one value per column


def new_screen(train: TrainingSet, responses: int = 1) -> Screen:
    size = len(train.means)
    bars, gradients, dense = memory.vectors(3, size)
    history = memory.vectors(0 if len(train.gram) else _REMEMBERED, responses * len(train.weights))
    stamps, found = np.full((2, size), FORGOTTEN)
    ratios, distances = np.zeros(_REMEMBERED + 1), np.full(_REMEMBERED + 1, np.inf)
    return Screen(bars, gradients, stamps, found, history, ratios, distances, np.zeros(1, np.int64), dense)


@inlined
def stored_dot(train: TrainingSet, j: int, x: Floats) -> float:
    if len(train.data):
        return blas.dot(train.data[j], x, len(x))
    starts, rows, values = train.sparse
    total = 0.0
    for k in range(starts[j], starts[j + 1]):
        total += values[k] * x[rows[k]]
    return total


@inlined
def stored_moments(train: TrainingSet, j: int, weights: Floats) -> tuple[float, float]:
    """Return the weighted sums of a stored column and of its squares."""
    total = squares = 0.0
    if len(train.data):
        z = train.data[j]
        for i in range(len(weights)):
            total, squares = total + weights[i] * z[i], squares + weights[i] * z[i] * z[i]
    else:
        starts, rows, values = train.sparse
        for k in range(starts[j], starts[j + 1]):
            total, squares = total + weights[rows[k]] * values[k], squares + weights[rows[k]] * values[k] ** 2
    return total, squares


@inlined
def add_stored(train: TrainingSet, j: int, amount: float, weights: Floats, out: Floats) -> None:
    """Add a multiple of a stored column, times the weights."""
    if len(train.data):
        z = train.data[j]
        for i in range(len(out)):
            out[i] += amount * weights[i] * z[i]
    else:
        starts, rows, values = train.sparse
        for k in range(starts[j], starts[j + 1]):
            out[rows[k]] += amount * weights[rows[k]] * values[k]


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
def weighted_products(train: TrainingSet, columns: Ints, first: int, count: int, weights: Floats, out: Floats) -> None:
    """Fill rows ``first`` to ``count`` of a lower triangle of products of dense columns, in pieces."""
    for a in range(first, count):
        for b in range(a):
            out[a, b] = 0.0
    for top in range(0, len(weights), _ROWS_IN_CACHE):
        width, part, scaled = min(_ROWS_IN_CACHE, len(weights) - top), weights[top:], train.residual
        for a in range(first, count):
            z = train.data[columns[a], top:]
            for i in range(width):
                scaled[i] = part[i] * z[i]
            for b in range(0, a, 4):
                last = a - 1
                w, x = train.data[columns[b], top:], train.data[columns[min(b + 1, last)], top:]
                y, z = train.data[columns[min(b + 2, last)], top:], train.data[columns[min(b + 3, last)], top:]
                found = blas.dot4(w, x, y, z, scaled, width)
                for k in range(min(4, a - b)):
                    out[a, b + k] += found[k]


@subkernel
def correlate(train: TrainingSet, weighted: Floats, columns: Ints, count: int, out: Floats) -> None:
    """Set ``out[k]`` to the product of ``columns[k]`` with a vector that has the weights multiplied in."""
    total = 0.0
    for i in range(len(weighted)):
        total += weighted[i]
    if len(train.data):
        blas.dot_rows(train.data, columns, count, weighted, len(weighted), out)
    for k in range(count):
        j = columns[k]
        if not len(train.data):
            out[k] = stored_dot(train, j, weighted)
        out[k] = (out[k] - train.means[j] * total) * train.factors[j]


@inlined
def gradient_of(train: TrainingSet, j: int, weighted: Floats) -> float:
    """Return one column's product with a weighted residual, whose sum is 0 whenever the means are not."""
    return (stored_dot(train, j, weighted) + train.shift[0] * train.means[j]) * train.factors[j]


@inlined
def add_column(train: TrainingSet, j: int, amount: float, weighted: Floats) -> None:
    """Add a multiple of column j to a vector that has the weights multiplied in."""
    if not len(train.data):
        # Centring would touch every row, so it is only noted. Products take it off through the means.
        add_stored(train, j, amount * train.factors[j], train.weights, weighted)
        train.shift[0] -= amount * train.factors[j] * train.means[j]
        return
    z, weights, mean, factor = train.data[j], train.weights, train.means[j], amount * train.factors[j]
    for i in range(len(weighted)):
        weighted[i] += factor * weights[i] * (z[i] - mean)


@kernel
def products(train: TrainingSet, j: int, columns: Ints, count: int, out: Floats) -> None:
    """Set ``out[k]`` to the weighted product of column j and ``columns[k]``."""
    if len(train.gram):
        row, mean, factor = train.gram[j], train.means[j], train.factors[j]
        blas.dot_rows(train.surplus, columns, count, train.surplus[j], train.surplus.shape[1], out)
        for k in range(count):
            other = columns[k]
            out[k] = (
                (row[other] * train.gram_weight - out[k] - mean * train.means[other]) * factor * train.factors[other]
            )
    else:
        weighted = train.residual
        for i in range(len(weighted)):
            weighted[i] = 0.0
        add_column(train, j, 1.0, weighted)
        correlate(train, weighted, columns, count, out)


@subkernel
def _combine(train: TrainingSet, rows: Floats, columns: Ints, count: int, width: int, out: Floats) -> None:
    """Combine the response's row and those of ``columns`` as the residual does, after ``_raw_slopes``."""
    y, factor = rows[len(train.means) - 1], train.factors[-1]
    for i in range(width):
        out[i] = y[i] * factor
    blas.add_rows(rows, columns, train.scratch, count, 0, width, out)


@subkernel
def _raw_slopes(train: TrainingSet, columns: Ints, theta: Floats, count: int) -> float:
    """Put the residual's multiples of the stored columns in ``train.scratch``, and return that combination's mean."""
    mean = train.means[-1] * train.factors[-1]
    for k in range(count):
        train.scratch[k] = -theta[k] * train.factors[columns[k]]
        mean += train.scratch[k] * train.means[columns[k]]
    return mean


@subkernel
def find_residual(train: TrainingSet, columns: Ints, theta: Floats, count: int, start: int, stop: int) -> None:
    """Set rows ``start:stop`` of ``train.residual`` for coefficients ``theta`` on ``columns``."""
    mean, part = _raw_slopes(train, columns, theta, count), train.residual[start:]
    for i in range(stop - start):
        part[i] = train.response[start + i] * train.factors[-1] - mean
    combine_stored(train, columns, train.scratch, count, start, stop, train.residual)


@subkernel
def _gradients_from_gram(train: TrainingSet, screen: Screen, columns: Ints, theta: Floats, count: int) -> int:
    p, dense, found, width = len(train.means) - 1, screen.dense, screen.found, train.surplus.shape[1]
    outside = 0
    for j in range(p):
        found[outside] = j
        outside += screen.bars[j] < math.inf
    mean = _raw_slopes(train, columns, theta, count)
    _combine(train, train.surplus, columns, count, width, train.residual)
    # Read whichever rows are fewer: those of the columns outside, or those of the columns in the model.
    if outside < count:
        for j in range(p):
            dense[j] = 0.0
        for k in range(count):
            dense[columns[k]] = train.scratch[k]
        dense[p] = train.factors[p]
        blas.dot_rows(train.gram, found, outside, dense, p + 1, train.scratch)
    else:
        _combine(train, train.gram, columns, count, p, dense)
        for k in range(outside):
            train.scratch[k] = dense[found[k]]
    blas.dot_rows(train.surplus, found, outside, train.residual, width, dense)
    for k in range(outside):
        j = found[k]
        screen.gradients[j] = (train.scratch[k] * train.gram_weight - dense[k] - train.means[j] * mean) * train.factors[
            j
        ]
    return outside


@subkernel
def columns_in_doubt(train: TrainingSet, screen: Screen, residual: Floats, weights: Floats, level: float) -> int:
    """List the columns whose gradient may have reached the level. The caller must then compute theirs.

    If the residual is ``ratio`` times an earlier one plus a rest of length ``distance``, then by Cauchy-Schwarz a
    gradient is at most ``ratio`` times its earlier value plus ``distance`` times the column's length.
    """
    n = len(residual)
    now = screen.searches[0] % _REMEMBERED
    for t in range(min(screen.searches[0], _REMEMBERED)):
        earlier = screen.history[t]
        overlap = length = rest = 0.0
        for i in range(n):
            overlap += weights[i] * earlier[i] * residual[i]
            length += weights[i] * earlier[i] * earlier[i]
        ratio = overlap / length if length > 0 else 0.0
        for i in range(n):
            rest += weights[i] * (residual[i] - ratio * earlier[i]) ** 2
        screen.ratios[t], screen.distances[t] = abs(ratio), math.sqrt(rest)
    screen.distances[now] = math.inf
    screen.searches[0] += 1
    doubtful = 0
    for j in range(len(train.means) - 1):
        stamp = np.uint64(screen.stamps[j])  # unsigned indices spare a check for negative ones
        gap = level * screen.bars[j] - abs(screen.gradients[j]) * screen.ratios[stamp]
        screen.found[np.uint64(doubtful)] = j
        doubtful += (gap <= 0) | (gap * gap < screen.distances[stamp] ** 2 * train.norms[j])
    latest = screen.history[now]
    for i in range(n):
        latest[i] = residual[i]
    for k in range(doubtful):
        screen.stamps[screen.found[k]] = now
    return doubtful


@subkernel
def _gradients_from_residual(
    train: TrainingSet, screen: Screen, columns: Ints, theta: Floats, count: int, level: float
) -> int:
    residual = train.residual
    find_residual(train, columns, theta, count, 0, len(residual))
    doubtful = columns_in_doubt(train, screen, residual, train.weights, level)
    for i in range(len(residual)):
        residual[i] *= train.weights[i]
    correlate(train, residual, screen.found, doubtful, train.scratch)
    for k in range(doubtful):
        screen.gradients[screen.found[k]] = train.scratch[k]
    return doubtful


@kernel
def search(train: TrainingSet, screen: Screen, columns: Ints, theta: Floats, count: int, level: float) -> int:
    """List in ``screen.found``, in order, the columns whose gradient exceeds ``level`` times their bar."""
    if len(train.gram):
        computed = _gradients_from_gram(train, screen, columns, theta, count)
    else:
        computed = _gradients_from_residual(train, screen, columns, theta, count, level)
    exceeding = 0
    for k in range(computed):
        j = screen.found[k]
        screen.found[exceeding] = j
        exceeding += abs(screen.gradients[j]) > level * screen.bars[j]
    return exceeding
