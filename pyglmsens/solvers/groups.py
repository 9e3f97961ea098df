"""One round of descent in glmnet's order, when a column's coefficients for all responses are penalised as one.

Every row and response is given the same curvature, so the columns' products never change. While the candidates are
few beside the rows, sweeps update their gradients through those products. After that they update the residuals.
"""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import inlined, subkernel
from pyglmsens.solvers import blas, memory
from pyglmsens.solvers.model import Model, activate, active_or_intercept, add_move, may_go_on, slack
from pyglmsens.solvers.rules import NO_CURVATURE, Rules
from pyglmsens.solvers.training import TrainingSet, add_column, correlate, gradient_of, products

_LARGEST_BLOCK = 3000
_BISECTIONS = 60
_SOFTMAX_BOUND = 2.0  # the softmax's Hessian is at most this many times its largest diagonal entry
_LEAST_BOUND = 1e-6  # R gives up below this
_TALLY = np.dtype([("placed", np.int64), ("in_block", np.bool_), ("iterated", np.bool_)])


class Groups(NamedTuple):
    """Candidates have *places* in the block, in the order in which they were first seen."""

    is_exact: bool  # whether the quadratic is the loss itself
    place: Ints  # by column; -1 if it has none
    column: Ints  # by place
    block: Floats  # the products, by places
    gradients: Floats  # responses by places
    residuals: Floats  # responses by rows, when there is no room in the block
    shifts: Floats  # by response: the multiple of the weights that sparse updates have yet to add to the residual
    proposal: Floats  # scratch, by response
    tally: memory.Tally


def new_groups(train: TrainingSet, responses: int, *, is_exact: bool) -> Groups:
    p = len(train.means) - 1
    n = len(train.weights)
    room = min(p, 2 * n, _LARGEST_BLOCK) if len(train.data) else 0
    return Groups(
        is_exact=is_exact,
        place=np.full(p, -1),
        column=np.empty(room, np.int64),
        block=memory.matrix(room, room),
        gradients=memory.vectors(responses, room),
        residuals=memory.vectors(responses, n),
        shifts=np.zeros(responses),
        proposal=np.empty(responses),
        tally=memory.new_tally(_TALLY),
    )


@inlined
def _clipped_length(pulls: Floats, shrink: float, lower: float, upper: float) -> float:
    squares = 0.0
    for pull in pulls:
        squares += max(lower, min(upper, pull * shrink)) ** 2
    return math.sqrt(squares)


@inlined
def _group_step(pulls: Floats, norm: float, l1: float, l2: float, lower: float, upper: float) -> None:
    """Replace the gradients at 0 by the minimiser under a penalty on its length, within the limits."""
    squares = 0.0
    for c in range(len(pulls)):
        if (pulls[c] < 0 and lower == 0) or (pulls[c] > 0 and upper == 0):
            pulls[c] = 0.0
        squares += pulls[c] ** 2
    shrink = max(1 - l1 / math.sqrt(squares), 0.0) / (norm + l2) if squares else 0.0
    is_clipped = False
    for c in range(len(pulls)):
        is_clipped |= not lower <= pulls[c] * shrink <= upper
    if is_clipped and l1:
        low = 0.0
        high = shrink
        for _ in range(_BISECTIONS):
            shrink = (low + high) / 2
            if shrink * (norm + l2 + l1 / _clipped_length(pulls, shrink, lower, upper)) < 1:
                low = shrink
            else:
                high = shrink
    for c in range(len(pulls)):
        pulls[c] = max(lower, min(upper, pulls[c] * shrink))


@subkernel
def _sweep(train: TrainingSet, model: Model, state: Groups, columns: Ints, count: int, l1: float, l2: float) -> float:
    """Step each of ``columns`` in turn, and return the largest squared step of any one coefficient."""
    theta = model.theta
    proposal = state.proposal
    tally = state.tally
    responses = len(theta)
    model.tally.passes += 1 if state.is_exact else responses  # as R counts them
    largest = 0.0
    for visit in range(count):
        j = columns[visit]
        norm = train.norms[j]
        factor = model.penalty.factors[j]
        squares = 0.0
        for c in range(responses):
            if tally.in_block:
                slope = state.gradients[c, state.place[j]]
            else:
                slope = gradient_of(train, j, state.residuals[c], state.shifts[c])
            proposal[c] = slope + norm * theta[c, j]
            squares += proposal[c] ** 2
        # An alias of an active column sits exactly on its threshold, and rounding must not let it in.
        if not model.is_active[j] and squares <= (l1 * factor + slack(train, model, j)) ** 2:
            continue
        _group_step(proposal, norm, l1 * factor, l2 * factor, model.penalty.lower[j], model.penalty.upper[j])
        for c in range(responses):
            change = proposal[c] - theta[c, j]
            if change == 0:
                continue
            activate(model, j)
            theta[c, j] = proposal[c]
            largest = max(largest, norm * change * change)
            if tally.in_block:
                blas.add(state.block[state.place[j]], -change, state.gradients[c], tally.placed)
            else:
                state.shifts[c] += add_column(train, j, -change, state.residuals[c])
    return largest


@subkernel
def _place_candidates(train: TrainingSet, model: Model, state: Groups) -> None:
    tally = state.tally
    tally.in_block = model.tally.candidates <= len(state.block)
    if not tally.in_block:
        return
    for visit in range(model.tally.candidates):
        j = model.candidates[visit]
        if state.place[j] >= 0:
            continue
        k = state.place[j] = tally.placed
        state.column[k] = j
        tally.placed += 1
        products(train, j, state.column, k + 1, state.block[k])
        for other in range(k):
            state.block[other, k] = state.block[k, other]


@subkernel
def _curvature_bound(model: Model) -> float:
    weights = model.rows.weights
    largest = 0.0
    for c in range(len(model.theta)):
        curvatures = model.rows.curvatures[c]
        for i in range(len(weights)):
            if curvatures[i] > largest * weights[i]:
                largest = curvatures[i] / weights[i]
    return _SOFTMAX_BOUND * largest


@subkernel
def _start_quadratic(train: TrainingSet, model: Model, state: Groups, bound: float) -> None:
    """Find the residuals and gradients. The columns are centred, so each intercept needs only this one step."""
    for c in range(len(model.theta)):
        pulls = model.rows.pulls[c]
        residual = state.residuals[c]
        level = 0.0
        if model.traits.has_intercept:
            for i in range(len(pulls)):
                level += pulls[i]
        model.theta[c, -1] += level / bound
        for i in range(len(pulls)):
            residual[i] = (pulls[i] - level * train.weights[i]) / bound
        state.shifts[c] = 0.0
        if not state.tally.in_block:
            continue
        gradients = state.gradients[c]
        placed = state.tally.placed
        if state.is_exact or c < len(model.theta) - 1:
            correlate(train, residual, state.column, placed, gradients)
            continue
        # The classes' gradients sum to 0, which spares the last one a pass over the data.
        for place in range(placed):
            gradients[place] = 0.0
        for other in range(c):
            blas.add(state.gradients[other], -1.0, gradients, placed)


def improve(state: Groups, train: TrainingSet, model: Model, rules: Rules, l1: float, l2: float) -> float:
    """Solve the quadratic. Return the largest squared move, or 0 if there is no call for another round."""
    tally = model.tally
    bound = 1.0 if state.is_exact else _curvature_bound(model)
    if bound < _LEAST_BOUND:
        tally.status = NO_CURVATURE
        return math.inf
    _place_candidates(train, model, state)
    _start_quadratic(train, model, state, bound)
    # As for the gaussian family, a new lambda starts with the active columns once they have needed sweeps.
    is_restless = state.is_exact and state.tally.iterated and tally.rounds == 0
    while True:
        state.tally.iterated |= is_restless
        columns = model.active if is_restless else model.candidates
        count = tally.active if is_restless else tally.candidates
        is_quiet = not _sweep(train, model, state, columns, count, l1 / bound, l2 / bound) >= tally.tolerance
        if is_quiet and not is_restless:
            break
        if not is_quiet and not may_go_on(model, rules):
            return math.inf
        is_restless = not is_quiet
    moved = 0.0
    for c in range(len(model.theta)):
        add_move(train, model, c, 1.0)
        for place in range(tally.active + 1):
            j = active_or_intercept(model, place)
            moved = max(moved, train.norms[j] * (model.theta[c, j] - model.anchor[c, j]) ** 2)
    return 0.0 if state.is_exact else moved
