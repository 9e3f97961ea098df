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
from pyglmsens.solvers.rules import (
    HUGE_LAMBDA,
    LEAST_ALPHA,
    OUT_OF_ITERATIONS,
    SOLVED,
    TOO_MANY_COLUMNS,
    Penalty,
    Rules,
    Trace,
    path_ends,
    step,
    strong_level,
)
from pyglmsens.solvers.screening import Screen, search
from pyglmsens.solvers.training import GRADIENT_SLACK, TrainingSet, add_column, find_residual, gradient_of, products

_EVERY_COLUMN = -1.0  # a level that admits them all
_CANDIDATES_PER_ROW, _ACTIVE_PER_ROW = 8, 2  # with more, updating the residual is cheaper than using the block
_SMALLEST_BLOCK = 500

_TALLY = np.dtype(
    [
        ("active", np.int64),
        ("candidates", np.int64),
        ("sorted", np.int64),  # candidates in the list of visits
        ("found", np.int64),  # columns that the last search returned
        ("passes", np.int64),
        ("explained", np.float64),  # the share of the response's variance
        ("shift", np.float64),  # of the residual, as ``add_column`` describes
        ("in_block", np.bool_),  # whether gradients come from the block, or else from the residual
        ("iterated", np.bool_),  # whether the active set has ever needed sweeps of its own
    ]
)


class Descent(NamedTuple):
    """The solver's state. Candidates have *places*: active ones first, in order of entry.

    ``block[k, a]`` is the product of the columns at places k and a, kept for active a < k only. So a sweep reads
    one triangle, once: a row first gives its own gradient what the earlier places contribute, and then carries its
    own change to them.
    """

    penalty: Penalty
    place: Ints  # by column; -1 if not a candidate
    column: Ints  # by place
    visits: Ints  # the candidates in column order
    theta: Floats  # by place
    partial: Floats  # by place: the gradient if this coefficient and all at earlier places were 0
    block: Floats
    tally: memory.Tally
    stop: Ints


def new_descent(train: TrainingSet, penalty: Penalty, stop: Ints) -> Descent:
    p = len(penalty.factors)
    n = len(train.weights)
    height = min(p, max(_CANDIDATES_PER_ROW * n, _SMALLEST_BLOCK))
    width = p if len(train.gram) else min(p, _ACTIVE_PER_ROW * n)
    if not len(train.data):
        height = width = 0  # with sparse columns, the residual is always cheaper
    place, column, visits = np.full((3, p), -1)
    theta, partial = memory.vectors(2, p)
    tally = memory.new_tally(_TALLY)
    tally["in_block"] = True
    return Descent(
        penalty=penalty,
        place=place,
        column=column,
        visits=visits,
        theta=theta,
        partial=partial,
        block=memory.matrix(height, width),
        tally=tally,
        stop=stop,
    )


@inlined
def _step(train: TrainingSet, state: Descent, j: int, pull: float, l1: float, l2: float) -> float:
    factors, lower, upper = state.penalty
    return step(pull, train.norms[j], l1 * factors[j], l2 * factors[j], lower[j], upper[j])


@subkernel
def _switch_to_residual(train: TrainingSet, state: Descent) -> None:
    state.tally.in_block = False
    find_residual(train, state.column, state.theta, state.tally.active, 0, len(train.residual))
    state.tally.shift = 0.0
    for i in range(len(train.residual)):
        train.residual[i] *= train.weights[i]


@inlined
def _pull(train: TrainingSet, state: Descent, j: int) -> float:
    """Return the gradient that candidate j would have if its own coefficient were 0."""
    k = state.place[j]
    if state.tally.in_block:
        return state.partial[k] - blas.dot(state.block[k], state.theta, min(k, state.tally.active))
    return gradient_of(train, j, train.residual, state.tally.shift) + train.norms[j] * state.theta[k]


@subkernel
def _admit(train: TrainingSet, screen: Screen, state: Descent, level: float) -> int:
    """Make candidates of the columns last found whose gradient exceeds ``level`` times their penalty factor.

    A negative level admits them all.
    """
    tally = state.tally
    active = tally.active
    before = tally.candidates
    for f in range(tally.found):
        j = screen.found[f]
        if screen.bars[j] == math.inf or (level >= 0 and abs(screen.gradients[j]) <= level * screen.bars[j]):
            continue
        k = tally.candidates
        tally.candidates += 1
        state.place[j] = k
        state.column[k] = j
        screen.bars[j] = math.inf
        if tally.in_block and k == len(state.block):
            _switch_to_residual(train, state)
        if tally.in_block:
            products(train, j, state.column, active, state.block[k])
            state.partial[k] = screen.gradients[j] + blas.dot(state.block[k], state.theta, active)
    return tally.candidates - before


@subkernel
def _activate(train: TrainingSet, state: Descent, j: int) -> int:
    """Move candidate j to the end of the active set, and return its new place."""
    tally = state.tally
    block = state.block
    if tally.in_block and tally.active == block.shape[1]:
        _switch_to_residual(train, state)
    new = tally.active
    old = state.place[j]
    displaced = state.column[new]
    state.column[old] = displaced
    state.place[displaced] = old
    state.column[new] = j
    state.place[j] = new
    state.partial[old], state.partial[new] = state.partial[new], state.partial[old]
    tally.active += 1
    if tally.in_block:
        blas.swap(block[old], block[new], new)
        waiting = tally.candidates - tally.active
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
        k = state.place[j]
        pull = _pull(train, state, j)
        old = state.theta[k]
        new = _step(train, state, j, pull, l1, l2)
        if new == old:
            continue
        if k >= state.tally.active:
            # An alias of an active column sits exactly on its threshold, and rounding must not let it in.
            if abs(pull) <= l1 * state.penalty.factors[j] + GRADIENT_SLACK * math.sqrt(train.norms[j]):
                continue
            k = _activate(train, state, j)
        state.theta[k] = new
        state.tally.explained += (new - old) * (2 * pull - train.norms[j] * (new + old))
        largest = max(largest, train.norms[j] * (new - old) ** 2)
        if state.tally.in_block:
            blas.add(state.block[k], old - new, state.partial, k)
        else:
            state.tally.shift += add_column(train, j, old - new, train.residual)
    return largest


@subkernel
def _sweep_block(train: TrainingSet, state: Descent, l1: float, l2: float) -> float:
    """Do as ``_sweep`` does for the active set, whose rows are neighbours in the block, four rows at a time."""
    active = state.tally.active
    block = state.block
    theta = state.theta
    partial = state.partial
    largest = explained = 0.0
    for top in range(0, active, 4):
        last = min(top + 3, active - 1)
        a = block[top]
        b = block[min(top + 1, last)]
        c = block[min(top + 2, last)]
        d = block[last]
        earlier = blas.dot4(a, b, c, d, theta, top)
        back = (0.0, 0.0, 0.0, 0.0)
        for k in range(top, top + 4):
            undo = 0.0
            if k <= last:
                j = state.column[k]
                pull = partial[k] - earlier[k - top]
                for near in range(top, k):
                    pull -= block[k, near] * theta[near]
                old = theta[k]
                new = _step(train, state, j, pull, l1, l2)
                theta[k] = new
                undo = old - new
                explained -= undo * (2 * pull - train.norms[j] * (new + old))
                largest = max(largest, train.norms[j] * undo * undo)
                for near in range(top, k):
                    partial[near] += undo * block[k, near]
            back = (back[1], back[2], back[3], undo)
        blas.add4(a, b, c, d, back, partial, top)
    state.tally.explained += explained
    return largest


@subkernel
def _converge_active(train: TrainingSet, state: Descent, rules: Rules, l1: float, l2: float) -> bool:
    """Sweep the active set until a sweep is quiet. Return False if the iterations run out first."""
    tally = state.tally
    tally.iterated = True
    while True:
        tally.passes += 1
        if tally.in_block:
            largest = _sweep_block(train, state, l1, l2)
        else:
            largest = _sweep(train, state, state.column, tally.active, l1, l2)
        if largest < rules.thresh:
            return True
        if tally.passes > rules.maxit or state.stop[0]:
            return False


@subkernel
def _solve(train: TrainingSet, screen: Screen, state: Descent, rules: Rules, penalty: float, watch: float) -> int:
    """Solve at one lambda from the present coefficients. Gradients above ``watch`` are left in the screen."""
    tally = state.tally
    l1 = penalty * rules.alpha
    l2 = penalty * (1 - rules.alpha)
    restless = tally.iterated
    while True:
        if restless and not _converge_active(train, state, rules, l1, l2):
            return OUT_OF_ITERATIONS
        if rules.screened and tally.passes > rules.maxit:
            return OUT_OF_ITERATIONS
        if tally.sorted < tally.candidates:
            tally.sorted = 0
            for j in range(len(state.place)):
                if state.place[j] >= 0:
                    state.visits[tally.sorted] = j
                    tally.sorted += 1
        tally.passes += 1
        restless = _sweep(train, state, state.visits, tally.candidates, l1, l2) >= rules.thresh
        if tally.active > rules.pmax:
            return TOO_MANY_COLUMNS
        if restless:
            if tally.passes > rules.maxit:
                return OUT_OF_ITERATIONS
            continue
        if not rules.screened:
            return SOLVED
        tally.found = search(train, screen, state.column, state.theta, tally.active, watch)
        if not tally.in_block:
            _switch_to_residual(train, state)
        if _admit(train, screen, state, l1) == 0:
            return SOLVED


@subkernel
def _lambda_max(train: TrainingSet, screen: Screen, state: Descent, rules: Rules) -> float:
    largest = 0.0
    for j in range(len(state.place)):
        if 0 < state.penalty.factors[j] < math.inf:
            gradient = screen.gradients[j] if rules.screened else _pull(train, state, j)
            if abs(gradient) > GRADIENT_SLACK * math.sqrt(train.norms[j]):
                largest = max(largest, abs(gradient) / state.penalty.factors[j])
    return largest / max(rules.alpha, LEAST_ALPHA)


@kernel
def follow_path(train: TrainingSet, screen: Screen, state: Descent, rules: Rules, trace: Trace) -> tuple[int, int]:
    """Write down the active coefficients at each lambda. An automatic path writes down the lambdas too.

    Return the number of points solved and why the path ended.
    """
    tally = state.tally
    lambdas = trace.lambdas
    automatic = rules.step > 0
    for j in range(len(state.place)):
        screen.bars[j] = state.penalty.factors[j]
    tally.found = search(train, screen, state.column, state.theta, tally.active, 0.0)
    if not len(state.block):
        _switch_to_residual(train, state)
    if not rules.screened:
        for j in range(len(state.place)):
            screen.found[j] = j
        tally.found = len(state.place)
        _admit(train, screen, state, _EVERY_COLUMN)
    previous = 0.0
    for k in range(len(lambdas)):
        if automatic:
            lambdas[k] = previous * rules.step if k else HUGE_LAMBDA
        penalty = lambdas[k]
        if rules.screened:
            _admit(train, screen, state, strong_level(rules, penalty, previous))
        following = penalty * rules.step if automatic else lambdas[min(k + 1, len(lambdas) - 1)]
        watch = 0.0 if automatic and k == 0 else max(strong_level(rules, following, penalty), 0.0)
        status = _solve(train, screen, state, rules, penalty, watch)
        if status != SOLVED or state.stop[0]:
            return k, status
        nonzero = 0
        for a in range(tally.active):
            trace.coefficients[k, a] = state.theta[a]
            nonzero += state.theta[a] != 0
        trace.sizes[k] = tally.active
        trace.explained[k] = tally.explained
        previous = penalty
        if automatic and k == 0:
            previous = _lambda_max(train, screen, state, rules)
            if previous == 0:
                lambdas[0] = 0.0
                return 1, SOLVED
        if path_ends(rules, trace.explained, k, nonzero):
            return k + 1, SOLVED
    return len(lambdas), SOLVED
