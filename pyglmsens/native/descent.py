"""Coordinate descent along a path, visiting coordinates in glmnet's order.

At glmnet's default threshold the answer depends on that order, so it is kept exactly: the active set in order of
entry, then the candidate set in column order, then a check of all other columns (Friedman, Hastie and Tibshirani,
2010; Tibshirani et al., 2012). How gradients are kept up to date changes no iterate, and follows cost alone.
"""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.core.arrays import Floats, Ints
from pyglmsens.core.jit import kernel, subkernel
from pyglmsens.native import blas, memory
from pyglmsens.native.training import Screen, TrainingSet, add_column, find_residual, gradient_of, products, search

SOLVED, OUT_OF_ITERATIONS, TOO_MANY_COLUMNS = 0, 1, 2
HUGE_LAMBDA = 9.9e35  # an automatic path starts here, where only unpenalised columns are fitted
_FEWEST_LAMBDAS = 5
_MOST_EXPLAINED = 0.999

# Slots of Descent.counts.
ACTIVE, CANDIDATES, PASSES, _COMPACT, _FOUND, _ITERATED, _SORTED = range(7)


class Rules(NamedTuple):
    alpha: float
    thresh: float
    maxit: int
    dfmax: int
    pmax: int
    screened: bool  # glmnet's "naive" mode, in which columns become candidates by the strong rule
    step: float  # ratio of neighbouring lambdas on an automatic path; 0 if the lambdas are given
    least_gain: float  # an automatic path ends when the share explained grows by less than this, relatively


class Descent(NamedTuple):
    """The solver's state. Candidates have *places*: active ones first, in order of entry."""

    penalty: Floats  # by column; Inf if unusable
    lower: Floats
    upper: Floats
    place: Ints  # by column; -1 if not a candidate
    column: Ints  # by place
    visits: Ints  # the candidates in column order
    identity: Ints
    theta: Floats  # by place
    gradient: Floats  # by place
    change: Floats  # of each active coefficient in the present sweep
    settled: Floats  # theta when the inactive candidates' gradients were last brought up to date
    block: Floats  # products of active with candidate columns, by place, for as long as they fit
    counts: Ints
    explained: Floats  # one value: the share of the response's variance
    stop: Ints


def new_descent(train: TrainingSet, penalty: Floats, lower: Floats, upper: Floats, stop: Ints) -> Descent:
    p, n = len(penalty), len(train.weights)
    # With many more active columns than rows, updating the residual is cheaper than using their products.
    height, width = (p, p) if len(train.gram) else (min(p, 2 * n), min(p, max(6 * n, 500)))
    place, column, visits = np.full((3, p), -1)
    counts = np.zeros(7, np.int64)
    counts[_COMPACT] = 1
    theta, gradient, change, settled = memory.vectors(4, p)
    by_place = (theta, gradient, change, settled, memory.matrix(height, width))
    return Descent(penalty, lower, upper, place, column, visits, np.arange(p), *by_place, counts, np.zeros(1), stop)


@subkernel
def _stepped(theta: float, gradient: float, norm: float, l1: float, l2: float, lower: float, upper: float) -> float:
    """Return the coordinate's minimiser: soft threshold, shrink, clip."""
    pull = gradient + norm * theta
    return max(lower, min(upper, (pull - max(-l1, min(l1, pull))) * (1.0 / (norm + l2))))


@subkernel
def _switch_to_residual(train: TrainingSet, state: Descent) -> None:
    state.counts[_COMPACT] = 0
    find_residual(train, state.column, state.theta, state.counts[ACTIVE], 0, len(train.residual))
    for i in range(len(train.residual)):
        train.residual[i] *= train.weights[i]


@subkernel
def _admit(train: TrainingSet, screen: Screen, state: Descent, level: float) -> int:
    """Make candidates of the columns last found whose gradient exceeds ``level`` times their penalty factor."""
    counts = state.counts
    active, before = counts[ACTIVE], counts[CANDIDATES]
    for f in range(counts[_FOUND]):
        j = screen.found[f]
        if screen.bars[j] < math.inf and abs(screen.gradients[j]) > level * screen.bars[j]:
            k = counts[CANDIDATES]
            counts[CANDIDATES] += 1
            state.place[j], state.column[k], state.gradient[k] = k, j, screen.gradients[j]
            screen.bars[j] = math.inf
    if counts[_COMPACT] and counts[CANDIDATES] > state.block.shape[1]:
        _switch_to_residual(train, state)
    if counts[_COMPACT] and active:
        for k in range(before, counts[CANDIDATES]):
            products(train, state.column[k], state.column, active, train.scratch)
            for a in range(active):
                state.block[a, k] = train.scratch[a]
    return counts[CANDIDATES] - before


@subkernel
def _activate(train: TrainingSet, state: Descent, j: int) -> int:
    """Move candidate j to the end of the active set, and return its new place."""
    counts, block = state.counts, state.block
    if counts[_COMPACT] and counts[ACTIVE] == len(block):
        _switch_to_residual(train, state)
    new, old = counts[ACTIVE], state.place[j]
    displaced = state.column[new]
    state.column[old], state.place[displaced] = displaced, old
    state.column[new], state.place[j] = j, new
    state.gradient[old], state.gradient[new] = state.gradient[new], state.gradient[old]
    counts[ACTIVE] += 1
    if counts[_COMPACT]:
        row = block[new]
        for a in range(new):
            row[a] = block[a, old]
            block[a, old] = block[a, new]
            block[a, new] = row[a]
        products(train, j, state.column[new:], counts[CANDIDATES] - new, row[new:])
    return new


@subkernel
def _sweep_in_order(train: TrainingSet, state: Descent, columns: Ints, count: int, l1: float, l2: float) -> float:
    """Step each of ``columns``, keeping all candidates' gradients or the residual current. Return the largest step."""
    largest = 0.0
    for visit in range(count):
        j = columns[visit]
        k, norm, factor = state.place[j], train.norms[j], state.penalty[j]
        gradient = state.gradient[k] if state.counts[_COMPACT] else gradient_of(train, j, train.residual)
        theta = _stepped(state.theta[k], gradient, norm, l1 * factor, l2 * factor, state.lower[j], state.upper[j])
        change = theta - state.theta[k]
        if change == 0:
            continue
        if k >= state.counts[ACTIVE]:
            k = _activate(train, state, j)
        state.theta[k] = state.settled[k] = theta
        state.explained[0] += change * (2 * gradient - change * norm)
        largest = max(largest, norm * change * change)
        if state.counts[_COMPACT]:
            blas.add(state.block[k], -change, state.gradient, state.counts[CANDIDATES])
        else:
            add_column(train, j, -change, train.residual)
    return largest


@subkernel
def _sweep_active(train: TrainingSet, state: Descent, l1: float, l2: float) -> float:
    """Step each active column, reading only the lower triangle of their products, and that once.

    A row of the triangle first carries the sweep's earlier changes to its own gradient, and then its own change to
    the earlier gradients. Rows are taken four at a time.
    """
    active, block, change, gradients = state.counts[ACTIVE], state.block, state.change, state.gradient
    largest = explained = 0.0
    for top in range(0, active, 4):
        size = min(4, active - top)
        last = top + size - 1
        a, b, c, d = block[top], block[min(top + 1, last)], block[min(top + 2, last)], block[last]
        earlier = blas.dot4(a, b, c, d, change, top)
        for k in range(top, last + 1):
            gradients[k] -= earlier[k - top]
        for k in range(top, last + 1):
            j, gradient = state.column[k], gradients[k]
            norm, factor = train.norms[j], state.penalty[j]
            theta = _stepped(state.theta[k], gradient, norm, l1 * factor, l2 * factor, state.lower[j], state.upper[j])
            step = change[k] = theta - state.theta[k]
            state.theta[k] = theta
            explained += step * (2 * gradient - step * norm)
            largest = max(largest, norm * step * step)
            for near in range(top, last + 1):
                gradients[near] -= step * block[k, near]
        second = -change[top + 1] if size > 1 else 0.0
        third = -change[top + 2] if size > 2 else 0.0
        fourth = -change[top + 3] if size > 3 else 0.0
        blas.add4(a, b, c, d, (-change[top], second, third, fourth), gradients, top)
    state.explained[0] += explained
    return largest


@subkernel
def _converge_active(train: TrainingSet, state: Descent, rules: Rules, l1: float, l2: float) -> bool:
    """Sweep the active set until a sweep is quiet. Return False if the iterations run out first."""
    counts = state.counts
    counts[_ITERATED] = 1
    while True:
        counts[PASSES] += 1
        if counts[_COMPACT]:
            largest = _sweep_active(train, state, l1, l2)
        else:
            largest = _sweep_in_order(train, state, state.column, counts[ACTIVE], l1, l2)
        if largest < rules.thresh:
            break
        if counts[PASSES] > rules.maxit or state.stop[0]:
            return False
    if counts[_COMPACT]:
        for k in range(counts[ACTIVE]):
            state.change[k] = state.settled[k] - state.theta[k]
            state.settled[k] = state.theta[k]
        active, candidates = counts[ACTIVE], counts[CANDIDATES]
        blas.add_rows(state.block, state.identity, state.change, active, active, candidates, state.gradient)
    return True


@subkernel
def _solve(train: TrainingSet, screen: Screen, state: Descent, rules: Rules, penalty: float, watch: float) -> int:
    """Solve at one lambda from the present coefficients. Gradients above ``watch`` are left in the screen."""
    counts = state.counts
    l1, l2 = penalty * rules.alpha, penalty * (1 - rules.alpha)
    restless = counts[_ITERATED] > 0
    while True:
        if restless and not _converge_active(train, state, rules, l1, l2):
            return OUT_OF_ITERATIONS
        if rules.screened and counts[PASSES] > rules.maxit:
            return OUT_OF_ITERATIONS
        if counts[_SORTED] < counts[CANDIDATES]:
            counts[_SORTED] = 0
            for j in range(len(state.place)):
                if state.place[j] >= 0:
                    state.visits[counts[_SORTED]] = j
                    counts[_SORTED] += 1
        counts[PASSES] += 1
        restless = _sweep_in_order(train, state, state.visits, counts[CANDIDATES], l1, l2) >= rules.thresh
        if counts[ACTIVE] > rules.pmax:
            return TOO_MANY_COLUMNS
        if restless:
            if counts[PASSES] > rules.maxit:
                return OUT_OF_ITERATIONS
            continue
        if not rules.screened:
            return SOLVED
        counts[_FOUND] = search(train, screen, state.column, state.theta, counts[ACTIVE], watch)
        if not counts[_COMPACT]:
            _switch_to_residual(train, state)
        if _admit(train, screen, state, l1) == 0:
            return SOLVED


@subkernel
def _lambda_max(screen: Screen, state: Descent, rules: Rules) -> float:
    largest = 0.0
    for j in range(len(state.penalty)):
        if 0 < state.penalty[j] < math.inf:
            gradient = screen.gradients[j] if rules.screened else state.gradient[state.place[j]]
            largest = max(largest, abs(gradient) / state.penalty[j])
    return largest / max(rules.alpha, 1e-3)


@kernel
def follow_path(
    train: TrainingSet, screen: Screen, state: Descent, rules: Rules, lambdas: Floats, explained: Floats, path: Floats
) -> tuple[int, int]:
    """Fill row k of ``path`` with the active coefficients at ``lambdas[k]``; an automatic path fills those too.

    Return the number of points solved and why the path ended.
    """
    counts, automatic = state.counts, rules.step > 0
    for j in range(len(state.penalty)):
        screen.bars[j] = state.penalty[j]
    counts[_FOUND] = search(train, screen, state.column, state.theta, counts[ACTIVE], 0.0)
    if not rules.screened:
        for j in range(len(state.penalty)):
            screen.found[j] = j
        counts[_FOUND] = len(state.penalty)
        for j in range(len(state.penalty)):
            screen.bars[j] += 1.0  # so that a negative level admits unpenalised columns too
        _admit(train, screen, state, -1.0)
    previous = 0.0
    for k in range(len(lambdas)):
        if automatic:
            lambdas[k] = previous * rules.step if k else HUGE_LAMBDA
        penalty = lambdas[k]
        if rules.screened:
            _admit(train, screen, state, rules.alpha * (2 * penalty - previous))
        following = penalty * rules.step if automatic else lambdas[min(k + 1, len(lambdas) - 1)]
        watch = 0.0 if automatic and k == 0 else rules.alpha * max(2 * following - penalty, 0.0)
        status = _solve(train, screen, state, rules, penalty, watch)
        if status != SOLVED or state.stop[0]:
            return k, status
        nonzero = 0
        for a in range(counts[ACTIVE]):
            path[k, a] = state.theta[a]
            nonzero += state.theta[a] != 0
        explained[k], previous = state.explained[0], penalty
        if automatic and k == 0:
            previous = _lambda_max(screen, state, rules)
            if previous == 0:
                lambdas[0] = 0.0
                return 1, SOLVED
        if automatic and k + 1 >= _FEWEST_LAMBDAS:
            stalled = explained[k] != 0 and (explained[k] - explained[k - 1]) / explained[k] < rules.least_gain
            if stalled or nonzero > rules.dfmax or explained[k] > _MOST_EXPLAINED:
                return k + 1, SOLVED
    return len(lambdas), SOLVED
