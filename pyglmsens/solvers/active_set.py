"""The weighted Lasso solved exactly, by an active-set method on a Cholesky factor that is updated in place.

Coordinate descent crawls at the tight tolerances and strong collinearity that a deep grid meets; this does not.
With the signs of the active coefficients fixed, the optimum solves a linear system. The solver moves towards it,
drops any coefficient that reaches zero on the way, then adds columns whose gradient exceeds their penalty
(Osborne, Presnell and Turlach, 2000). Every round lowers the objective.
"""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.limits import MOST_CELLS
from pyglmsens.runtime.jit import kernel, subkernel
from pyglmsens.solvers import blas, memory
from pyglmsens.solvers.training import FORGOTTEN, GRADIENT_SLACK, Screen, TrainingSet, find_residual, products, search

_LEAST_PIVOT = 1e-14
_PATIENCE = 3  # columns that may turn out to be unneeded before a round stops adding


class ActiveSet(NamedTuple):
    """The solver's state. With G the active columns' products, G = R'R, and R theta = fitted - lambda * pushed."""

    penalty: Floats  # by column; Inf if unusable
    size: Ints  # one value
    columns: Ints
    theta: Floats
    signs: Floats
    factor: Floats  # R, upper triangular
    fitted: Floats  # solves R'x = the products with the response
    pushed: Floats  # solves R'x = signs * penalty
    work: Floats
    ridge: float  # added to the diagonal of G, for the elastic net
    stop: Ints


def new_active_set(train: TrainingSet, ridge: float, stop: Ints) -> ActiveSet:
    p = len(train.means) - 1
    # One more than can be independent, for the column that is about to displace another. A ridge allows more.
    room = min(p, max(3 * len(train.weights), 1200) if ridge else len(train.weights) + 1, math.isqrt(MOST_CELLS))
    theta, signs, fitted, pushed, work = memory.vectors(5, room + 1)
    size, columns = np.zeros(1, np.int64), np.zeros(room + 1, np.int64)
    return ActiveSet(
        np.empty(p), size, columns, theta, signs, memory.matrix(room, room), fitted, pushed, work, ridge, stop
    )


@subkernel
def _forward_solve(factor: Floats, x: Floats, size: int) -> None:
    """Solve R'x = x in place, in strips that keep the long loops aligned."""
    for top in range(0, size, memory.LANES):
        end = min(top + memory.LANES, size)
        for k in range(top, end):
            value = x[k]
            for near in range(top, k):
                value -= x[near] * factor[near, k]
            x[k] = value * (1.0 / factor[k, k])
        for k in range(top, end if end < size else top, 4):
            a, b, c, d = factor[k, end:], factor[k + 1, end:], factor[k + 2, end:], factor[k + 3, end:]
            blas.add4(a, b, c, d, (-x[k], -x[k + 1], -x[k + 2], -x[k + 3]), x[end:], size - end)


@subkernel
def _backward_solve(factor: Floats, x: Floats, size: int) -> None:
    """Solve Rx = x in place, in strips that keep the long loops aligned."""
    for top in range((size - 1) // memory.LANES * memory.LANES, -1, -memory.LANES):
        end = min(top + memory.LANES, size)
        for k in range(top, end if end < size else top, 4):
            a, b, c, d = factor[k, end:], factor[k + 1, end:], factor[k + 2, end:], factor[k + 3, end:]
            known = blas.dot4(a, b, c, d, x[end:], size - end)
            for near in range(4):
                x[k + near] -= known[near]
        for k in range(end - 1, top - 1, -1):
            value = x[k] = x[k] * (1.0 / factor[k, k])
            for near in range(top, k):
                x[near] -= value * factor[near, k]


@subkernel
def _drop(screen: Screen, state: ActiveSet, gone: int) -> None:
    """Remove an active column, and make the factor triangular again by Givens rotations."""
    size, factor, fitted, pushed = state.size[0] - 1, state.factor, state.fitted, state.pushed
    j = state.columns[gone]
    screen.bars[j], screen.stamps[j] = state.penalty[j], FORGOTTEN
    for k in range(gone + 1):
        row = factor[k, gone:]
        for i in range(size - gone):
            row[i] = row[i + 1]
    for k in range(gone, size):
        upper, lower = factor[k, k:], factor[k + 1, k:]
        shrink = 1.0 / math.sqrt(upper[0] ** 2 + lower[1] ** 2)
        cos, sin = upper[0] * shrink, lower[1] * shrink
        for i in range(size - k):
            above, below = upper[i], lower[i + 1]
            upper[i], lower[i] = cos * above + sin * below, cos * below - sin * above
        fitted[k], fitted[k + 1] = cos * fitted[k] + sin * fitted[k + 1], cos * fitted[k + 1] - sin * fitted[k]
        pushed[k], pushed[k + 1] = cos * pushed[k] + sin * pushed[k + 1], cos * pushed[k + 1] - sin * pushed[k]
        state.columns[k], state.theta[k], state.signs[k] = state.columns[k + 1], state.theta[k + 1], state.signs[k + 1]
    state.size[0] = size


@subkernel
def _settle(screen: Screen, state: ActiveSet, level: float) -> None:
    """Move to the optimum over the active columns, dropping those that would change sign."""
    theta, target = state.theta, state.work
    while not state.stop[0]:
        size = state.size[0]
        for k in range(size):
            target[k] = state.fitted[k] - level * state.pushed[k]
        _backward_solve(state.factor, target, size)
        reach, blocker = 1.0, -1
        for k in range(size):
            if target[k] * state.signs[k] <= 0:
                crossing = theta[k] / (theta[k] - target[k]) if theta[k] != 0 else 0.0
                if crossing <= reach:
                    reach, blocker = crossing, k
        for k in range(size):
            theta[k] = target[k] if blocker < 0 else theta[k] + reach * (target[k] - theta[k])
        if blocker < 0:
            return
        _drop(screen, state, blocker)


@subkernel
def _add_violators(train: TrainingSet, screen: Screen, state: ActiveSet, level: float, count: int) -> int:
    """Add the columns found, worst first, unless those just added have already done their work."""
    row, response = state.work, len(state.penalty)
    added = unneeded = 0
    while unneeded < _PATIENCE and state.size[0] < len(state.factor):
        # Within the slack the first column wins, so that rounding does not choose between aliases.
        pick, worst = -1, 0.0
        for f in range(count):
            j = screen.found[f]
            excess = abs(screen.gradients[j]) - level * screen.bars[j]
            if excess > worst + GRADIENT_SLACK:
                pick, worst = j, excess
        if pick < 0:
            break
        size, sign = state.size[0], math.copysign(1.0, screen.gradients[pick])
        state.columns[size] = response
        products(train, pick, state.columns, size + 1, row)
        _forward_solve(state.factor, row, size)
        fitted = row[size] - blas.dot(row, state.fitted, size)
        pushed = sign * state.penalty[pick] - blas.dot(row, state.pushed, size)
        if sign * (fitted - level * pushed) <= GRADIENT_SLACK:
            screen.gradients[pick], screen.stamps[pick] = 0.0, FORGOTTEN
            unneeded += 1
            continue
        # A dependent column gets a tiny pivot. The next move then runs along the dependence until another drops.
        square = train.norms[pick] + state.ridge - blas.dot(row, row, size)
        pivot = math.sqrt(max(square, _LEAST_PIVOT))
        for k in range(size):
            state.factor[k, size] = row[k]
        state.factor[size, size], state.fitted[size], state.pushed[size] = pivot, fitted / pivot, pushed / pivot
        state.columns[size], state.theta[size], state.signs[size] = pick, 0.0, sign
        screen.bars[pick] = math.inf
        state.size[0] += 1
        added += 1
        if square < 1e4 * _LEAST_PIVOT:
            break
    return added


@subkernel
def _reweight(screen: Screen, state: ActiveSet) -> None:
    """Take in the present penalty factors, which the caller may have changed."""
    for k in range(state.size[0] - 1, -1, -1):
        if state.penalty[state.columns[k]] == math.inf:
            _drop(screen, state, k)
    for j in range(len(state.penalty)):
        if screen.bars[j] == math.inf:
            screen.stamps[j] = FORGOTTEN
        screen.bars[j] = state.penalty[j]
    for k in range(state.size[0]):
        screen.bars[state.columns[k]] = math.inf
        state.pushed[k] = state.signs[k] * state.penalty[state.columns[k]]
    _forward_solve(state.factor, state.pushed, state.size[0])


@kernel
def solve_each(
    train: TrainingSet,
    screen: Screen,
    state: ActiveSet,
    levels: Floats,
    scored: tuple[Floats, int, int],
    losses: Floats,
    sizes: Ints,
    columns: Ints,
    thetas: Floats,
) -> int:
    """Solve at each level in turn, and return how many did not converge.

    Row k of ``columns`` and ``thetas`` gets the solution, and ``losses[k]`` its weighted squared error on the rows
    that ``scored`` gives as (weights, start, stop).
    """
    weights, start, stop = scored
    unconverged = 0
    _reweight(screen, state)
    for point in range(len(levels)):
        level, converged = levels[point], False
        _settle(screen, state, level)
        for _ in range(100 + 20 * len(state.factor)):
            count = search(train, screen, state.columns, state.theta, state.size[0], level)
            converged = state.stop[0] != 0 or _add_violators(train, screen, state, level, count) == 0
            if converged:
                break
            _settle(screen, state, level)
        unconverged += not converged
        size = sizes[point] = state.size[0]
        for k in range(size):
            columns[point, k], thetas[point, k] = state.columns[k], state.theta[k]
        find_residual(train, state.columns, state.theta, size, start, stop)
        residual, held_weights = train.residual[start:], weights[start:]
        loss = 0.0
        for i in range(stop - start):
            loss += held_weights[i] * residual[i] * residual[i]
        losses[point] = loss
    return unconverged
