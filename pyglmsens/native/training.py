"""One training set's least-squares problem in unit scale, and the few things that solvers ask of it.

Solvers touch the data only through this file, so another way of storing columns needs no second solver.
Rows enter only through their weights, which is also all that changes between steps of reweighted least squares.
"""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.core.arrays import Floats, Ints
from pyglmsens.core.jit import kernel, subkernel
from pyglmsens.native import blas, memory

GRADIENT_SLACK = 1e-13  # gradients are in unit scale, and known to about this
_REMEMBERED = 16  # residuals kept for bounding gradients
FORGOTTEN = _REMEMBERED  # the stamp of a gradient about which nothing is known


class TrainingSet(NamedTuple):
    """Column j of the problem is ``(data[j] - means[j]) * factors[j]``. The last column is the response."""

    data: Floats  # (p + 1, padded n), shared by all training sets
    weights: Floats  # sum to 1; 0 on held-out rows
    means: Floats
    factors: Floats  # 0 for a column that is constant here
    norms: Floats  # each column's weighted sum of squares
    gram: Floats  # raw products of all columns, or no rows if they are computed on demand
    gram_weight: float  # turns those into weighted means
    surplus: Floats  # (p + 1, any): weighted held-out rows that the Gram matrix includes, and that must come off
    residual: Floats  # scratch, as long as a column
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


def new_screen(train: TrainingSet) -> Screen:
    size = len(train.means)
    bars, gradients, dense = memory.vectors(3, size)
    history = memory.vectors(0 if len(train.gram) else _REMEMBERED, len(train.weights))
    stamps, found = np.full((2, size), FORGOTTEN)
    ratios, distances = np.zeros(_REMEMBERED + 1), np.full(_REMEMBERED + 1, np.inf)
    return Screen(bars, gradients, stamps, found, history, ratios, distances, np.zeros(1, np.int64), dense)


@subkernel
def correlate(train: TrainingSet, weighted: Floats, columns: Ints, count: int, out: Floats) -> None:
    """Set ``out[k]`` to the product of ``columns[k]`` with a vector that has the weights multiplied in."""
    total = 0.0
    for i in range(len(weighted)):
        total += weighted[i]
    blas.dot_rows(train.data, columns, count, weighted, len(weighted), out)
    for k in range(count):
        j = columns[k]
        out[k] = (out[k] - train.means[j] * total) * train.factors[j]


@subkernel
def gradient_of(train: TrainingSet, j: int, weighted: Floats) -> float:
    """Return one column's product with a weighted residual, whose sum is 0 whenever the means are not."""
    return blas.dot(train.data[j], weighted, len(weighted)) * train.factors[j]


@subkernel
def add_column(train: TrainingSet, j: int, amount: float, weighted: Floats) -> None:
    """Add a multiple of column j to a vector that has the weights multiplied in."""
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
def _combine(train: TrainingSet, rows: Floats, columns: Ints, count: int, start: int, stop: int, out: Floats) -> None:
    """Combine the response's row and those of ``columns`` as the residual does, after ``_raw_slopes``."""
    response = len(train.means) - 1
    y, part, factor = rows[response, start:], out[start:], train.factors[response]
    for i in range(stop - start):
        part[i] = y[i] * factor
    blas.add_rows(rows, columns, train.scratch, count, start, stop, out)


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
    _combine(train, train.data, columns, count, start, stop, train.residual)
    for i in range(stop - start):
        part[i] -= mean


@subkernel
def _gradients_from_gram(train: TrainingSet, screen: Screen, columns: Ints, theta: Floats, count: int) -> int:
    p, dense, found, width = len(train.means) - 1, screen.dense, screen.found, train.surplus.shape[1]
    outside = 0
    for j in range(p):
        found[outside] = j
        outside += screen.bars[j] < math.inf
    mean = _raw_slopes(train, columns, theta, count)
    _combine(train, train.surplus, columns, count, 0, width, train.residual)
    # Read whichever rows are fewer: those of the columns outside, or those of the columns in the model.
    if outside < count:
        for j in range(p):
            dense[j] = 0.0
        for k in range(count):
            dense[columns[k]] = train.scratch[k]
        dense[p] = train.factors[p]
        blas.dot_rows(train.gram, found, outside, dense, p + 1, train.scratch)
    else:
        _combine(train, train.gram, columns, count, 0, p, dense)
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
def _gradients_in_doubt(
    train: TrainingSet, screen: Screen, columns: Ints, theta: Floats, count: int, level: float
) -> int:
    """Recompute only gradients that may have reached the level.

    If the residual is ``ratio`` times an earlier one plus a rest of length ``distance``, then by Cauchy-Schwarz a
    gradient is at most ``ratio`` times its earlier value plus ``distance`` times the column's length.
    """
    residual, weights = train.residual, train.weights
    n = len(residual)
    find_residual(train, columns, theta, count, 0, n)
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
        t = screen.stamps[j]
        gap = level * screen.bars[j] - abs(screen.gradients[j]) * screen.ratios[t]
        screen.found[doubtful] = j
        doubtful += (gap <= 0) | (gap * gap < screen.distances[t] ** 2 * train.norms[j])
    latest = screen.history[now]
    for i in range(n):
        latest[i] = residual[i]
        residual[i] *= weights[i]
    correlate(train, residual, screen.found, doubtful, train.scratch)
    for k in range(doubtful):
        screen.gradients[screen.found[k]] = train.scratch[k]
        screen.stamps[screen.found[k]] = now
    return doubtful


@kernel
def search(train: TrainingSet, screen: Screen, columns: Ints, theta: Floats, count: int, level: float) -> int:
    """List in ``screen.found``, in order, the columns whose gradient exceeds ``level`` times their bar."""
    if len(train.gram):
        computed = _gradients_from_gram(train, screen, columns, theta, count)
    else:
        computed = _gradients_in_doubt(train, screen, columns, theta, count, level)
    exceeding = 0
    for k in range(computed):
        j = screen.found[k]
        screen.found[exceeding] = j
        exceeding += abs(screen.gradients[j]) > level * screen.bars[j]
    return exceeding
