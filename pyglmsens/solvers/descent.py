"""Coordinate descent along a path, visiting coordinates in glmnet's order.

At glmnet's default threshold the answer depends on that order, so it is kept exactly: the active set in order of
entry, then the candidate set in column order, then a check of all other columns (Friedman, Hastie and Tibshirani,
2010; Tibshirani et al., 2012). How gradients are kept up to date changes no iterate, and follows cost alone.
"""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import inlined, kernel, subkernel
from pyglmsens.solvers import blas, memory
from pyglmsens.solvers.rules import HUGE_LAMBDA, OUT_OF_ITERATIONS, SOLVED, TOO_MANY_COLUMNS, Rules, path_ends, step
from pyglmsens.solvers.training import (
    GRADIENT_SLACK,
    Screen,
    TrainingSet,
    add_column,
    find_residual,
    gradient_of,
    products,
    search,
)

# Slots of Descent.counts.
ACTIVE, CANDIDATES, PASSES, _COMPACT, _FOUND, _ITERATED, _SORTED = range(7)


class Descent(NamedTuple):
    """The solver's state. Candidates have *places*: active ones first, in order of entry.

    ``block[k, a]`` is the product of the columns at places k and a, kept for active a < k only. So a sweep reads
    one triangle, once: a row first gives its own gradient what the earlier places contribute, and then carries its
    own change to them.
    """

    penalty: Floats  # by column; Inf if unusable
    lower: Floats
    upper: Floats
    place: Ints  # by column; -1 if not a candidate
    column: Ints  # by place
    visits: Ints  # the candidates in column order
    theta: Floats  # by place
    partial: Floats  # by place: the gradient if this coefficient and all at earlier places were 0
    block: Floats
    counts: Ints
    explained: Floats  # one value: the share of the response's variance
    stop: Ints


def new_descent(train: TrainingSet, penalty: Floats, lower: Floats, upper: Floats, stop: Ints) -> Descent:
    p, n = len(penalty), len(train.weights)
    # With many more active columns than rows, updating the residual is cheaper than using their products.
    # With sparse columns it always is.
    block = (
        memory.matrix(0, 0)
        if not len(train.data)
        else memory.matrix(min(p, max(8 * n, 500)), p if len(train.gram) else min(p, 2 * n))
    )
    place, column, visits = np.full((3, p), -1)
    counts = np.zeros(7, np.int64)
    counts[_COMPACT] = 1
    theta, partial = memory.vectors(2, p)
    return Descent(penalty, lower, upper, place, column, visits, theta, partial, block, counts, np.zeros(1), stop)


@inlined
def _step(train: TrainingSet, state: Descent, j: int, pull: float, l1: float, l2: float) -> float:
    return step(pull, train.norms[j], l1 * state.penalty[j], l2 * state.penalty[j], state.lower[j], state.upper[j])


@subkernel
def _switch_to_residual(train: TrainingSet, state: Descent) -> None:
    state.counts[_COMPACT] = 0
    find_residual(train, state.column, state.theta, state.counts[ACTIVE], 0, len(train.residual))
    train.shift[0] = 0.0
    for i in range(len(train.residual)):
        train.residual[i] *= train.weights[i]


@inlined
def _pull(train: TrainingSet, state: Descent, j: int) -> float:
    """Return the gradient that candidate j would have if its own coefficient were 0."""
    k = state.place[j]
    if state.counts[_COMPACT]:
        return state.partial[k] - blas.dot(state.block[k], state.theta, min(k, state.counts[ACTIVE]))
    return gradient_of(train, j, train.residual) + train.norms[j] * state.theta[k]


@subkernel
def _admit(train: TrainingSet, screen: Screen, state: Descent, level: float) -> int:
    """Make candidates of the columns last found whose gradient exceeds ``level`` times their penalty factor.

    A negative level admits them all.
    """
    counts = state.counts
    active, before = counts[ACTIVE], counts[CANDIDATES]
    for f in range(counts[_FOUND]):
        j = screen.found[f]
        if screen.bars[j] == math.inf or (level >= 0 and abs(screen.gradients[j]) <= level * screen.bars[j]):
            continue
        k = counts[CANDIDATES]
        counts[CANDIDATES] += 1
        state.place[j], state.column[k], screen.bars[j] = k, j, math.inf
        if counts[_COMPACT] and k == len(state.block):
            _switch_to_residual(train, state)
        if counts[_COMPACT]:
            products(train, j, state.column, active, state.block[k])
            state.partial[k] = screen.gradients[j] + blas.dot(state.block[k], state.theta, active)
    return counts[CANDIDATES] - before


@subkernel
def _activate(train: TrainingSet, state: Descent, j: int) -> int:
    """Move candidate j to the end of the active set, and return its new place."""
    counts, block = state.counts, state.block
    if counts[_COMPACT] and counts[ACTIVE] == block.shape[1]:
        _switch_to_residual(train, state)
    new, old = counts[ACTIVE], state.place[j]
    displaced = state.column[new]
    state.column[old], state.place[displaced] = displaced, old
    state.column[new], state.place[j] = j, new
    state.partial[old], state.partial[new] = state.partial[new], state.partial[old]
    counts[ACTIVE] += 1
    if counts[_COMPACT]:
        blas.swap(block[old], block[new], new)
        waiting = counts[CANDIDATES] - counts[ACTIVE]
        products(train, j, state.column[new + 1 :], waiting, train.scratch)
        for k in range(waiting):
            block[new + 1 + k, new] = train.scratch[k]
    return new


@subkernel
def _sweep(train: TrainingSet, state: Descent, columns: Ints, count: int, l1: float, l2: float) -> float:
    """Step each of ``columns`` in turn, and return the largest squared step."""
    largest = 0.0
    for visit in range(count):
        j = columns[visit]
        k, pull = state.place[j], _pull(train, state, j)
        old, new = state.theta[k], _step(train, state, j, pull, l1, l2)
        if new == old:
            continue
        if k >= state.counts[ACTIVE]:
            # An alias of an active column sits exactly on its threshold, and rounding must not let it in.
            if abs(pull) <= l1 * state.penalty[j] + GRADIENT_SLACK * math.sqrt(train.norms[j]):
                continue
            k = _activate(train, state, j)
        state.theta[k] = new
        state.explained[0] += (new - old) * (2 * pull - train.norms[j] * (new + old))
        largest = max(largest, train.norms[j] * (new - old) ** 2)
        if state.counts[_COMPACT]:
            blas.add(state.block[k], old - new, state.partial, k)
        else:
            add_column(train, j, old - new, train.residual)
    return largest


@subkernel
def _sweep_block(train: TrainingSet, state: Descent, l1: float, l2: float) -> float:
    """Do as ``_sweep`` does for the active set, whose rows are neighbours in the block, four rows at a time."""
    active, block, theta, partial = state.counts[ACTIVE], state.block, state.theta, state.partial
    largest = explained = 0.0
    for top in range(0, active, 4):
        last = min(top + 3, active - 1)
        a, b, c, d = block[top], block[min(top + 1, last)], block[min(top + 2, last)], block[last]
        earlier = blas.dot4(a, b, c, d, theta, top)
        back = (0.0, 0.0, 0.0, 0.0)
        for k in range(top, top + 4):
            undo = 0.0
            if k <= last:
                j, pull = state.column[k], partial[k] - earlier[k - top]
                for near in range(top, k):
                    pull -= block[k, near] * theta[near]
                old, new = theta[k], _step(train, state, j, pull, l1, l2)
                theta[k], undo = new, old - new
                explained -= undo * (2 * pull - train.norms[j] * (new + old))
                largest = max(largest, train.norms[j] * undo * undo)
                for near in range(top, k):
                    partial[near] += undo * block[k, near]
            back = (back[1], back[2], back[3], undo)
        blas.add4(a, b, c, d, back, partial, top)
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
            largest = _sweep_block(train, state, l1, l2)
        else:
            largest = _sweep(train, state, state.column, counts[ACTIVE], l1, l2)
        if largest < rules.thresh:
            return True
        if counts[PASSES] > rules.maxit or state.stop[0]:
            return False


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
        restless = _sweep(train, state, state.visits, counts[CANDIDATES], l1, l2) >= rules.thresh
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
def _lambda_max(train: TrainingSet, screen: Screen, state: Descent, rules: Rules) -> float:
    largest = 0.0
    for j in range(len(state.penalty)):
        if 0 < state.penalty[j] < math.inf:
            gradient = screen.gradients[j] if rules.screened else _pull(train, state, j)
            if abs(gradient) > GRADIENT_SLACK * math.sqrt(train.norms[j]):
                largest = max(largest, abs(gradient) / state.penalty[j])
    return largest / max(rules.alpha, 1e-3)


@kernel
def follow_path(
    train: TrainingSet,
    screen: Screen,
    state: Descent,
    rules: Rules,
    lambdas: Floats,
    explained: Floats,
    path: Floats,
    sizes: Ints,
) -> tuple[int, int]:
    """Fill ``path[k, :sizes[k]]`` with the active coefficients at ``lambdas[k]``; an automatic path fills those too.

    Return the number of points solved and why the path ended.
    """
    counts, automatic = state.counts, rules.step > 0
    for j in range(len(state.penalty)):
        screen.bars[j] = state.penalty[j]
    counts[_FOUND] = search(train, screen, state.column, state.theta, counts[ACTIVE], 0.0)
    if not len(state.block):
        _switch_to_residual(train, state)
    if not rules.screened:
        for j in range(len(state.penalty)):
            screen.found[j] = j
        counts[_FOUND] = len(state.penalty)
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
        sizes[k] = counts[ACTIVE]
        explained[k], previous = state.explained[0], penalty
        if automatic and k == 0:
            previous = _lambda_max(train, screen, state, rules)
            if previous == 0:
                lambdas[0] = 0.0
                return 1, SOLVED
        if path_ends(rules, explained, k, nonzero):
            return k + 1, SOLVED
    return len(lambdas), SOLVED
