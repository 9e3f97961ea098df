"""Finding the columns that should join a model, with as little work as possible on those that should not."""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import inlined, kernel, merged, subkernel
from pyglmsens.solvers import blas, coarse, memory
from pyglmsens.solvers.memory import unsigned, variable
from pyglmsens.solvers.training import TrainingSet, correlate, find_residual, raw_slopes

FORGOTTEN, _KNOWN = range(2)  # stamps


class Screen(NamedTuple):
    """What is known about the gradients of the columns that a solver is not working on.

    Most are only bounded, from their values at an earlier residual. With a Gram matrix, the bound is only for the part
    that comes from held-out rows, so ``earlier`` and ``lengths`` cover only those.
    """

    bars: Floats  # the penalty factor of each such column; Inf for all others
    gradients: Floats  # exact for the columns that the last search returned; those inside keep their last
    stamps: Ints  # FORGOTTEN if the size of that entry is no bound for the gradient at the earlier residual
    found: Ints  # the columns that the last search returned
    earlier: Floats
    lengths: Floats  # of the columns
    held_parts: Floats  # with a Gram matrix, each stored column's product with ``earlier`` ...
    doubts: Ints  # ... and the number of gradients computed since
    dense: Floats  # scratch, one value per column
    rounded: coarse.Shorts  # scratch, as a row of the coarse copy


def new_screen(train: TrainingSet, responses: int = 1) -> Screen:
    size = len(train.means)
    vectors = memory.vectors(5, size)
    lengths = vectors[4]
    rows = train.surplus.shape[1] if len(train.gram) else responses * len(train.weights)
    if not len(train.gram):
        np.sqrt(train.norms, out=lengths[:size])
    elif rows:
        np.multiply(np.sqrt(np.vecdot(train.surplus, train.surplus)), train.factors, out=lengths[:size])
    return Screen(
        bars=vectors[0],
        gradients=vectors[1],
        stamps=np.zeros(size, np.int64),
        found=np.empty(size, np.int64),
        earlier=np.zeros(rows),
        lengths=lengths,
        held_parts=vectors[2],
        doubts=np.zeros(1, np.int64),
        dense=vectors[3],
        rounded=np.zeros((1, train.coarse.values.shape[1]), np.int16),
    )


@inlined
def _combine(train: TrainingSet, rows: Floats, columns: Ints, count: int, width: int, out: Floats) -> None:
    """Combine the response's row and those of ``columns`` as the residual does, after ``raw_slopes``."""
    y = rows[len(train.means) - 1]
    factor = train.factors[-1]
    for i in range(width):
        out[i] = y[i] * factor
    blas.add_rows(rows, columns, train.scratch, count, variable(0), width, out)


@merged
def _list_outside(screen: Screen, p: int) -> int:
    outside = variable(0)
    for j in range(p):
        screen.found[unsigned(outside)] = j
        outside += screen.bars[j] < math.inf
    return outside


@inlined
def _list_doubtful(screen: Screen, p: int, level: float) -> int:
    """List the columns whose bound in ``screen.gradients`` exceeds the level."""
    doubtful = 0
    for j in range(p):
        screen.found[unsigned(doubtful)] = j
        doubtful += screen.gradients[j] > level * screen.bars[j]
    return doubtful


@merged
def _doubt_held_out(train: TrainingSet, screen: Screen, mean: float, level: float) -> int:
    """List the columns whose gradient may exceed the level, given the Gram matrix's part of it in ``screen.dense``.

    The held-out rows' part is small and changes slowly, so Cauchy-Schwarz bounds it well from an earlier value.
    """
    p = len(train.means) - 1
    earlier = screen.earlier
    square = 0.0
    for i in range(len(earlier)):
        square += (train.residual[i] - earlier[i]) ** 2
    distance = math.sqrt(square)
    for j in range(p):
        centred = screen.dense[j] * train.gram_weight - screen.held_parts[j] - train.means[j] * mean
        bound = abs(centred * train.factors[j]) + distance * screen.lengths[j]
        screen.gradients[j] = bound if screen.bars[j] < math.inf else screen.gradients[j]
    return _list_doubtful(screen, p, level)


@merged
def _renew_held_out(train: TrainingSet, screen: Screen) -> None:
    """Make the present residual the one that later bounds start from."""
    earlier = screen.earlier
    for i in range(len(earlier)):
        earlier[i] = train.residual[i]
    p = len(train.means) - 1
    for j in range(p):
        screen.found[j] = j
    blas.dot_rows(train.surplus, screen.found, p, earlier, len(earlier), screen.held_parts)


@merged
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

    If the residual is ``ratio`` times the last one plus a rest of length ``distance``, then by Cauchy-Schwarz a
    gradient is at most ``ratio`` times its last bound plus ``distance`` times the column's length.
    """
    earlier = screen.earlier
    overlap = length = rest = 0.0
    for i in range(len(residual)):
        overlap += weights[i] * earlier[i] * residual[i]
        length += weights[i] * earlier[i] * earlier[i]
    ratio = overlap / length if length > 0 else 0.0
    for i in range(len(residual)):
        rest += weights[i] * (residual[i] - ratio * earlier[i]) ** 2
        earlier[i] = residual[i]
    distance = math.sqrt(rest)
    p = len(train.means) - 1
    for j in range(p):
        is_outside = screen.bars[j] < math.inf
        bound = abs(screen.gradients[j] * ratio) + distance * screen.lengths[j]
        bound = math.inf if screen.stamps[j] == FORGOTTEN else bound
        screen.gradients[j] = bound if is_outside else screen.gradients[j]
        screen.stamps[j] = _KNOWN if is_outside else FORGOTTEN
    return _list_doubtful(screen, p, level)


@merged
def _narrow_down(train: TrainingSet, screen: Screen, weighted: Floats, count: int, level: float) -> int:
    """Take off the list the columns that the coarse copy shows to be below the level."""
    total = 0.0
    for i in range(len(weighted)):
        total += weighted[i]
    unit = coarse.round_off(weighted, screen.rounded[0])
    error = coarse.most_error(len(weighted))
    coarse.dot_rows(train.coarse.values, screen.found, count, screen.rounded, train.scratch)
    doubtful = variable(0)
    for k in range(count):
        j = unsigned(screen.found[k])
        scale = unit * train.coarse.units[j]
        bound = (abs(train.scratch[k] * scale - train.means[j] * total) + error * scale) * train.factors[j]
        screen.gradients[j] = bound
        screen.found[unsigned(doubtful)] = j
        doubtful += not bound <= level * screen.bars[j]  # NaN too
    return doubtful


@merged
def _gradients_from_residual(
    train: TrainingSet, screen: Screen, columns: Ints, theta: Floats, count: int, level: float
) -> int:
    residual = train.residual
    find_residual(train, columns, theta, count, variable(0), len(residual))
    doubtful = columns_in_doubt(train, screen, residual, train.weights, level)
    for i in range(len(residual)):
        residual[i] *= train.weights[i]
    if len(train.coarse.values) and level > 0:
        doubtful = _narrow_down(train, screen, residual, doubtful, level)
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
