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
from pyglmsens.runtime.jit import inlined, kernel, merged, subkernel
from pyglmsens.solvers import blas, cholesky, memory
from pyglmsens.solvers.memory import unsigned, variable
from pyglmsens.solvers.screening import FORGOTTEN, Screen, search
from pyglmsens.solvers.training import GRADIENT_SLACK, TrainingSet, find_residual, products

_LEAST_PIVOT = 1e-14  # squared
_DEPENDENT = 1e-10  # a squared pivot below this ends a round
_PATIENCE = 3  # columns that may turn out to be unneeded before a round stops adding
_RIDGE_ROOM_PER_ROW, _LEAST_RIDGE_ROOM = 3, 1200
_MOST_ROUNDS, _MOST_ROUNDS_PER_COLUMN = 100, 20
_FITTED, _PUSHED = range(2)


class ActiveSet(NamedTuple):
    """The solver's state. With G the active columns' products, G = R'R, and R theta = fitted - lambda * pushed."""

    penalty: Floats  # by column; Inf if unusable, and 0 if its coefficient may have either sign at no cost
    size: Ints  # one value
    columns: Ints
    theta: Floats
    signs: Floats
    factor: Floats  # R
    solved: Floats  # two solutions of R'x = b: fitted, for the products with the response; pushed, for signs * penalty
    work: Floats
    ridge: float  # added to the diagonal of G, for the elastic net
    stop: Ints


class HeldOut(NamedTuple):
    """The rows that score a solution."""

    weights: Floats  # of all rows
    start: int
    stop: int


class Solutions(NamedTuple):
    """Solution k has ``thetas[k, :sizes[k]]`` on ``columns[k, :sizes[k]]``."""

    unit: float  # of the lambdas and the errors: the response's scale
    sizes: Ints
    columns: Ints
    thetas: Floats
    losses: Floats  # weighted sums of squared held-out errors


def new_active_set(train: TrainingSet, allowed: int, ridge: float, stop: Ints) -> ActiveSet:
    """Make room for solutions that choose among so many columns."""
    p = len(train.means) - 1
    n = len(train.weights)
    # One more than can be independent, for the column that is about to displace another. A ridge allows more.
    wanted = max(_RIDGE_ROOM_PER_ROW * n, _LEAST_RIDGE_ROOM) if ridge else n + 1
    room = min(allowed, wanted, math.isqrt(MOST_CELLS))
    vectors = memory.vectors(5, room + 1)
    return ActiveSet(
        penalty=np.empty(p),
        size=np.zeros(1, np.int64),
        columns=np.zeros(room + 1, np.int64),
        theta=vectors[0],
        signs=vectors[1],
        factor=memory.matrix(room, room),
        solved=vectors[2:4],
        work=vectors[4],
        ridge=ridge,
        stop=stop,
    )


@subkernel
def _drop(screen: Screen, state: ActiveSet, gone: int) -> None:
    j = state.columns[gone]
    screen.bars[j] = state.penalty[j]
    screen.stamps[j] = FORGOTTEN
    cholesky.remove(state.factor, state.size[0], gone, state.solved)
    state.size[0] -= 1
    for k in range(gone, state.size[0]):
        state.columns[k] = state.columns[k + 1]
        state.theta[k] = state.theta[k + 1]
        state.signs[k] = state.signs[k + 1]


@inlined
def _settle(screen: Screen, state: ActiveSet, level: float) -> None:
    """Move to the optimum over the active columns, dropping those that would change sign."""
    theta = state.theta
    target = state.work
    while not state.stop[0]:
        size = state.size[0]
        for k in range(size):
            target[k] = state.solved[_FITTED, k] - level * state.solved[_PUSHED, k]
        cholesky.backward_solve(state.factor, target, size)
        reach = 1.0
        blocker = variable(-1)
        for k in range(size):
            if target[k] * state.signs[k] <= 0 and state.penalty[state.columns[k]] > 0:
                crossing = theta[k] / (theta[k] - target[k]) if theta[k] != 0 else 0.0
                if crossing <= reach:
                    reach = crossing
                    blocker = k
        for k in range(size):
            theta[k] = target[k] if blocker < 0 else theta[k] + reach * (target[k] - theta[k])
        if blocker < 0:
            return
        _drop(screen, state, blocker)


@merged
def _add_violators(train: TrainingSet, screen: Screen, state: ActiveSet, level: float, count: int) -> int:
    """Add the columns found, worst first, unless those just added have already done their work."""
    row = state.work
    response = len(state.penalty)
    added = unneeded = 0
    while unneeded < _PATIENCE and state.size[0] < len(state.factor):
        # Within the slack the first column wins, so that rounding does not choose between aliases.
        pick = variable(-1)
        worst = 0.0
        for f in range(count):
            j = unsigned(screen.found[f])
            excess = abs(screen.gradients[j]) - level * screen.bars[j]
            if excess > worst + GRADIENT_SLACK:
                pick = screen.found[f]
                worst = excess
        if pick < 0:
            break
        size = state.size[0]
        sign = math.copysign(1.0, screen.gradients[pick])
        state.columns[size] = response
        products(train, pick, state.columns, size + 1, row)
        cholesky.forward_solve(state.factor, row, size)
        fitted = row[size] - blas.dot(row, state.solved[_FITTED], size)
        pushed = sign * state.penalty[pick] - blas.dot(row, state.solved[_PUSHED], size)
        if sign * (fitted - level * pushed) <= GRADIENT_SLACK:
            screen.gradients[pick] = 0.0
            screen.stamps[pick] = FORGOTTEN
            unneeded += 1
            continue
        # A dependent column gets a tiny pivot. The next move then runs along the dependence until another drops.
        square = train.norms[pick] + state.ridge - blas.dot(row, row, size)
        pivot = math.sqrt(max(square, _LEAST_PIVOT))
        cholesky.append(state.factor, size, row, pivot)
        state.solved[_FITTED, size] = fitted / pivot
        state.solved[_PUSHED, size] = pushed / pivot
        state.columns[size] = pick
        state.theta[size] = 0.0
        state.signs[size] = sign
        screen.bars[pick] = math.inf
        state.size[0] += 1
        added += 1
        if square < _DEPENDENT:
            break
    return added


@merged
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
        if state.theta[k]:  # without a penalty, it may have changed its sign
            state.signs[k] = math.copysign(1.0, state.theta[k])
        state.solved[_PUSHED, k] = state.signs[k] * state.penalty[state.columns[k]]
    cholesky.forward_solve(state.factor, state.solved[_PUSHED], state.size[0])


@merged
def _solve(train: TrainingSet, screen: Screen, state: ActiveSet, level: float) -> bool:
    """Solve at one level, and tell whether that converged."""
    for _ in range(_MOST_ROUNDS + _MOST_ROUNDS_PER_COLUMN * len(state.factor)):
        _settle(screen, state, level)
        count = search(train, screen, state.columns, state.theta, state.size[0], level)
        if state.stop[0] or _add_violators(train, screen, state, level, count) == 0:
            return True
    _settle(screen, state, level)
    return False


@kernel
def solve_each(
    train: TrainingSet,
    screen: Screen,
    state: ActiveSet,
    lambdas: Floats,
    first: int,
    stop: int,
    held: HeldOut,
    out: Solutions,
) -> int:
    """Solve at each of ``lambdas[first:stop]`` in turn, and return how many did not converge."""
    unconverged = 0
    _reweight(screen, state)
    for point in range(first, stop):
        unconverged += not _solve(train, screen, state, lambdas[point] / (out.unit if out.unit else 1.0))
        size = out.sizes[point] = state.size[0]
        for k in range(size):
            out.columns[point, k] = state.columns[k]
            out.thetas[point, k] = state.theta[k]
        find_residual(train, state.columns, state.theta, size, held.start, held.stop)
        residual = train.residual[held.start :]
        weights = held.weights[held.start :]
        loss = 0.0
        for i in range(held.stop - held.start):
            loss += weights[i] * residual[i] * residual[i]
        out.losses[point] = loss * out.unit**2
    return unconverged
