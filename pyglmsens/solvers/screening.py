"""Finding the columns that should join a model, with as little work as possible on those that should not."""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import kernel, subkernel
from pyglmsens.solvers import blas, memory
from pyglmsens.solvers.training import TrainingSet, correlate, find_residual, raw_slopes

_REMEMBERED = 16  # residuals kept for bounding gradients
FORGOTTEN = _REMEMBERED  # the stamp of a gradient about which nothing is known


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
    remembered = 0 if len(train.gram) else _REMEMBERED
    return Screen(
        bars=bars,
        gradients=gradients,
        stamps=np.full(size, FORGOTTEN),
        found=np.empty(size, np.int64),
        history=memory.matrix(remembered, responses * len(train.weights)),
        ratios=np.zeros(_REMEMBERED + 1),
        distances=np.full(_REMEMBERED + 1, np.inf),
        searches=np.zeros(1, np.int64),
        dense=dense,
    )


@subkernel
def _combine(train: TrainingSet, rows: Floats, columns: Ints, count: int, width: int, out: Floats) -> None:
    """Combine the response's row and those of ``columns`` as the residual does, after ``raw_slopes``."""
    y = rows[len(train.means) - 1]
    factor = train.factors[-1]
    for i in range(width):
        out[i] = y[i] * factor
    blas.add_rows(rows, columns, train.scratch, count, 0, width, out)


@subkernel
def _gradients_from_gram(train: TrainingSet, screen: Screen, columns: Ints, theta: Floats, count: int) -> int:
    p = len(train.means) - 1
    dense = screen.dense
    found = screen.found
    width = train.surplus.shape[1]
    outside = 0
    for j in range(p):
        found[outside] = j
        outside += screen.bars[j] < math.inf
    mean = raw_slopes(train, columns, theta, count)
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
        centred = train.scratch[k] * train.gram_weight - dense[k] - train.means[j] * mean
        screen.gradients[j] = centred * train.factors[j]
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
        screen.ratios[t] = abs(ratio)
        screen.distances[t] = math.sqrt(rest)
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
