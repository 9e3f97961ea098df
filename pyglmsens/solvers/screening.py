"""Finding the columns that should join a model, with as little work as possible on those that should not."""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import kernel, merged, subkernel
from pyglmsens.solvers import blas, lanes, memory
from pyglmsens.solvers.memory import LANES, unsigned
from pyglmsens.solvers.training import TrainingSet, correlate, find_residual, raw_slopes

_REMEMBERED = 16  # residuals kept for bounding gradients
FORGOTTEN = _REMEMBERED  # the stamp of a gradient about which nothing is known
_NO_DISTANCES = np.full(_REMEMBERED + 1, np.inf)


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
    # With a Gram matrix that includes the held-out rows:
    held_residual: Floats  # an earlier residual on those rows
    held_parts: Floats  # each stored column's product with it
    held_lengths: Floats  # each column's length on those rows
    doubts: Ints  # the gradients computed since


def new_screen(train: TrainingSet, responses: int = 1) -> Screen:
    size = len(train.means)
    held_out = train.surplus.shape[1]
    vectors = memory.vectors(5, size)
    if held_out:
        np.multiply(np.sqrt(np.vecdot(train.surplus, train.surplus)), train.factors, out=vectors[4, :size])
    remembered = 0 if len(train.gram) else _REMEMBERED
    return Screen(
        bars=vectors[0],
        gradients=vectors[1],
        stamps=np.full(size, FORGOTTEN),
        found=np.empty(size, np.int64),
        history=memory.matrix(remembered, responses * len(train.weights)),
        ratios=np.zeros(_REMEMBERED + 1),
        distances=_NO_DISTANCES.copy(),
        searches=np.zeros(1, np.int64),
        dense=vectors[2],
        held_residual=np.zeros(held_out),
        held_parts=vectors[3],
        held_lengths=vectors[4],
        doubts=np.zeros(1, np.int64),
    )


@subkernel
def _combine(train: TrainingSet, rows: Floats, columns: Ints, count: int, width: int, out: Floats) -> None:
    """Combine the response's row and those of ``columns`` as the residual does, after ``raw_slopes``."""
    y = rows[len(train.means) - 1]
    factor = train.factors[-1]
    for i in range(width):
        out[i] = y[i] * factor
    blas.add_rows(rows, columns, train.scratch, count, 0, width, out)


@merged
def _list_outside(screen: Screen, p: int) -> int:
    outside = 0
    for j in range(p):
        screen.found[unsigned(outside)] = j
        outside += screen.bars[j] < math.inf
    return outside


@merged
def _doubt_held_out(train: TrainingSet, screen: Screen, mean: float, level: float) -> int:
    """List the columns whose gradient may exceed the level, given the Gram matrix's part of it in ``screen.dense``.

    The held-out rows' part is small and changes slowly, so Cauchy-Schwarz bounds it well from an earlier value.
    """
    p = len(train.means) - 1
    earlier = screen.held_residual
    square = 0.0
    for i in range(len(earlier)):
        square += (train.residual[i] - earlier[i]) ** 2
    distance = math.sqrt(square)
    excess = train.scratch
    for j in range(p):
        centred = screen.dense[j] * train.gram_weight - screen.held_parts[j] - train.means[j] * mean
        screen.gradients[j] = centred * train.factors[j]
    for j in range(p):
        excess[j] = abs(screen.gradients[j]) + distance * screen.held_lengths[j] - level * screen.bars[j]
    doubtful = 0
    for line in range(0, p, LANES):
        if lanes.any_above(lanes.load_first(excess, line, p - line), 0.0):
            for j in range(line, min(line + LANES, p)):
                screen.found[unsigned(doubtful)] = j
                doubtful += excess[unsigned(j)] > 0
    return doubtful


@merged
def _renew_held_out(train: TrainingSet, screen: Screen) -> None:
    """Make the present residual the one that later bounds start from."""
    earlier = screen.held_residual
    for i in range(len(earlier)):
        earlier[i] = train.residual[i]
    p = len(train.means) - 1
    for j in range(p):
        screen.found[j] = j
    blas.dot_rows(train.surplus, screen.found, p, earlier, len(earlier), screen.held_parts)


@subkernel
def _gradients_from_gram(
    train: TrainingSet, screen: Screen, columns: Ints, theta: Floats, count: int, level: float
) -> int:
    p = len(train.means) - 1
    dense = screen.dense
    found = screen.found
    width = train.surplus.shape[1]
    outside = 0
    for j in range(p):
        outside += screen.bars[j] < math.inf
    mean = raw_slopes(train, columns, theta, count)
    _combine(train, train.surplus, columns, count, width, train.residual)
    # Read whichever rows are fewer: those of the columns outside, or those of the columns in the model.
    if outside < count:
        listed = _list_outside(screen, p)
        for j in range(p):
            dense[j] = 0.0
        for k in range(count):
            dense[columns[k]] = train.scratch[k]
        dense[p] = train.factors[p]
        blas.dot_rows(train.gram, found, listed, dense, p + 1, train.scratch)
    else:
        _combine(train, train.gram, columns, count, p, dense)
        if screen.doubts[0] > p:  # they have cost as much as a fresh start does
            screen.doubts[0] = 0
            _renew_held_out(train, screen)
        listed = _doubt_held_out(train, screen, mean, level)
        screen.doubts[0] += listed
        for k in range(listed):
            train.scratch[k] = dense[found[k]]
    blas.dot_rows(train.surplus, found, listed, train.residual, width, dense)
    for k in range(listed):
        j = found[k]
        centred = train.scratch[k] * train.gram_weight - dense[k] - train.means[j] * mean
        screen.gradients[j] = centred * train.factors[j]
    return listed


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
        stamp = unsigned(screen.stamps[j])
        gap = level * screen.bars[j] - abs(screen.gradients[j]) * screen.ratios[stamp]
        screen.found[unsigned(doubtful)] = j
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
        computed = _gradients_from_gram(train, screen, columns, theta, count, level)
    else:
        computed = _gradients_from_residual(train, screen, columns, theta, count, level)
    exceeding = 0
    for k in range(computed):
        j = screen.found[k]
        screen.found[exceeding] = j
        exceeding += abs(screen.gradients[j]) > level * screen.bars[j]
    return exceeding
