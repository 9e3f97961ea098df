"""The weighted residual of a quadratic approximation, kept up to date as single coefficients move."""

from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.runtime.jit import inlined, subkernel
from pyglmsens.solvers import memory
from pyglmsens.solvers.training import TrainingSet

# Centring a sparse column would touch every row. So the true residual is ``values + shift * weights``.
_TALLY = np.dtype([("shift", np.float64), ("total", np.float64), ("total_weight", np.float64)])


class Residual(NamedTuple):
    values: Floats
    weights: Floats  # the working weights
    tally: memory.Tally


def new_residual(train: TrainingSet) -> Residual:
    values, weights = memory.vectors(2, len(train.weights))
    return Residual(values, weights, memory.new_tally(_TALLY))


@subkernel
def reset(residual: Residual, pulls: Floats, weights: Floats) -> None:
    total = total_weight = 0.0
    for i in range(len(pulls)):
        residual.values[i] = pulls[i]
        residual.weights[i] = weights[i]
        total += pulls[i]
        total_weight += weights[i]
    residual.tally.shift = 0.0
    residual.tally.total = total
    residual.tally.total_weight = total_weight


@inlined
def gradient(train: TrainingSet, residual: Residual, j: int) -> float:
    """Return column j's product with the residual."""
    values = residual.values
    mean = train.means[j]
    product = 0.0
    if len(train.data):
        column = train.data[j]
        for i in range(len(values)):
            product += (column[i] - mean) * values[i]
        return product * train.factors[j]
    starts, rows, entries = train.sparse
    shift = residual.tally.shift
    for k in range(starts[j], starts[j + 1]):
        product += entries[k] * (values[rows[k]] + shift * residual.weights[rows[k]])
    return (product - mean * residual.tally.total) * train.factors[j]


@inlined
def moments(train: TrainingSet, residual: Residual, j: int) -> tuple[float, float]:
    """Return the sum of column j and that of its squares, under the working weights."""
    weights = residual.weights
    mean = train.means[j]
    factor = train.factors[j]
    total = squares = 0.0
    if len(train.data):
        column = train.data[j]
        for i in range(len(weights)):
            weighted = (column[i] - mean) * weights[i]
            total += weighted
            squares += weighted * (column[i] - mean)
        return total * factor, squares * factor * factor
    starts, rows, entries = train.sparse
    for k in range(starts[j], starts[j + 1]):
        weighted = entries[k] * weights[rows[k]]
        total += weighted
        squares += weighted * entries[k]
    squares += mean * (mean * residual.tally.total_weight - 2 * total)
    total -= mean * residual.tally.total_weight
    return total * factor, max(squares, 0.0) * factor * factor


@inlined
def subtract(train: TrainingSet, residual: Residual, j: int, change: float, weighted_sum: float, then: int) -> float:
    """Allow for a change in the coefficient of column j, which has this weighted sum.

    Return the gradient of column ``then``. One pass for both takes a fifth less time than two.
    """
    values = residual.values
    weights = residual.weights
    mean = train.means[j]
    slope = change * train.factors[j]
    if len(train.data):
        column = train.data[j]
        following = train.data[then]
        following_mean = train.means[then]
        product = 0.0
        for i in range(len(values)):
            value = values[i] - slope * weights[i] * (column[i] - mean)
            values[i] = value
            product += (following[i] - following_mean) * value
        return product * train.factors[then]
    starts, rows, entries = train.sparse
    for k in range(starts[j], starts[j + 1]):
        values[rows[k]] -= slope * weights[rows[k]] * entries[k]
    residual.tally.shift += slope * mean
    residual.tally.total -= change * weighted_sum
    return gradient(train, residual, then)
