"""One round of coordinate descent on each response's quadratic approximation, in glmnet's order.

At glmnet's default threshold the answer depends on that order, so it is kept exactly: the candidates in column
order, then the active columns in order of entry until a sweep is quiet, and so on until a sweep of the candidates is
quiet. Each sweep ends with the intercept. How gradients are kept up to date changes no iterate, and follows cost alone.
"""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.families.kernels import evaluate
from pyglmsens.runtime.jit import inlined, merged, subkernel
from pyglmsens.solvers import blas, memory
from pyglmsens.solvers.model import Model, activate, active_or_intercept, add_move, intercept_of, may_go_on, slack
from pyglmsens.solvers.rules import SOLVED, Rules, step
from pyglmsens.solvers.training import TrainingSet, weighted_products
from pyglmsens.solvers.working import Residual, gradient, moments, new_residual, reset, subtract

_LARGEST_BLOCK = 500
_COLUMNS_PER_SWEEP = 8  # the products of this many columns take as long to find as one sweep of them
_LOGISTIC_CURVATURE = 0.25  # at its largest
_UNKNOWN = -1.0


class Sweeps(NamedTuple):
    residual: Residual
    bounded: bool  # whether steps assume the largest curvature, as R's "modified.Newton" does
    shiftable: bool  # whether a column's coefficients can all shift together without changing the loss
    sums: Floats  # by column: its products with the working weights ...
    norms: Floats  # ... and those of its squares, found when first needed
    block: Floats  # the products of the active columns and the intercept, when sweeps are many
    block_gradients: Floats
    block_start: Floats  # the coefficients when the block took over
    ordered: Floats  # scratch, by response


def new_sweeps(train: TrainingSet, responses: int, *, bounded: bool, shiftable: bool) -> Sweeps:
    size = len(train.means)
    room = min(size, len(train.weights), _LARGEST_BLOCK) if len(train.data) else 0
    block_gradients, block_start = memory.vectors(2, room)
    return Sweeps(
        residual=new_residual(train),
        bounded=bounded,
        shiftable=shiftable,
        sums=np.empty(size),
        norms=np.empty(size),
        block=memory.matrix(room, room),
        block_gradients=block_gradients,
        block_start=block_start,
        ordered=np.empty(responses),
    )


@inlined
def _curvature(train: TrainingSet, model: Model, state: Sweeps, j: int) -> float:
    if state.bounded and j != intercept_of(model):
        return _LOGISTIC_CURVATURE * train.norms[j]
    return state.norms[j]


@inlined
def _step(train: TrainingSet, model: Model, state: Sweeps, c: int, j: int, slope: float, l1: float, l2: float) -> float:
    """Move one coefficient to its minimiser, given its gradient. Return the change."""
    old = model.theta[c, j]
    factor = model.penalty.factors[j]
    norm = _curvature(train, model, state, j)
    if not norm + l2 * factor > 0:
        return 0.0  # every row where the column varies is predicted with certainty
    new = step(slope + norm * old, norm, l1 * factor, l2 * factor, model.penalty.lower[j], model.penalty.upper[j])
    model.theta[c, j] = new
    return new - old


@subkernel
def _sweep(
    train: TrainingSet, model: Model, state: Sweeps, c: int, columns: Ints, count: int, l1: float, l2: float
) -> float:
    """Step each of ``columns`` in turn and then the intercept, on the residual. Return the largest squared step."""
    model.tally.passes += 1
    ones = intercept_of(model)
    largest = change = 0.0
    last = ones
    for visit in range(count + model.traits.has_intercept):
        j = columns[visit] if visit < count else ones
        if change:
            slope = subtract(train, state.residual, last, change, state.sums[last], j)
        else:
            slope = gradient(train, state.residual, j)
        last = j
        change = 0.0
        # An alias of an active column sits exactly on its threshold, and rounding must not let it in.
        if model.theta[c, j] == 0 and abs(slope) <= l1 * model.penalty.factors[j] + slack(train, model, j):
            continue
        if state.norms[j] == _UNKNOWN:
            state.sums[j], state.norms[j] = moments(train, state.residual, j)
        change = _step(train, model, state, c, j, slope, l1, l2)
        if change:
            activate(model, j)
            largest = max(largest, _curvature(train, model, state, j) * change * change)
    if change:
        subtract(train, state.residual, last, change, state.sums[last], last)
    return largest


@subkernel
def _converge_in_block(
    train: TrainingSet, model: Model, state: Sweeps, rules: Rules, c: int, l1: float, l2: float
) -> None:
    """Sweep the active columns through their products with each other, at a cost that does not grow with the rows."""
    size = model.tally.active + model.traits.has_intercept
    columns = model.listed
    gradients = state.block_gradients
    for place in range(size):
        j = columns[place] = active_or_intercept(model, place)
        state.sums[j], state.norms[j] = moments(train, state.residual, j)
        gradients[place] = gradient(train, state.residual, j)
        state.block_start[place] = model.theta[c, j]
    weighted_products(train, columns, size, state.residual.weights, state.block)
    largest = math.inf
    while largest >= model.tally.tolerance and may_go_on(model, rules):
        model.tally.passes += 1
        largest = 0.0
        for place in range(size):
            j = columns[place]
            change = _step(train, model, state, c, j, gradients[place], l1, l2)
            if change:
                blas.add(state.block[place], -change, gradients, size)
                largest = max(largest, _curvature(train, model, state, j) * change * change)
    for place in range(size):
        j = columns[place]
        subtract(train, state.residual, j, model.theta[c, j] - state.block_start[place], state.sums[j], j)


@merged
def _converge_active(
    train: TrainingSet, model: Model, state: Sweeps, rules: Rules, c: int, l1: float, l2: float
) -> None:
    """Sweep the active columns until a sweep is quiet."""
    active = model.tally.active
    tolerance = model.tally.tolerance
    last = math.inf
    while may_go_on(model, rules):
        largest = _sweep(train, model, state, c, model.active, active, l1, l2)
        if not largest >= tolerance:
            return
        # At the present rate, would the sweeps still to come cost more than the products?
        is_slow = largest * (largest / last) ** (2 + active // _COLUMNS_PER_SWEEP) >= tolerance
        if is_slow and active < len(state.block):
            _converge_in_block(train, model, state, rules, c, l1, l2)
            return
        last = largest


@subkernel
def _largest_move(train: TrainingSet, model: Model, state: Sweeps, c: int) -> float:
    """Return the largest squared move from the anchor. R judges a single intercept's only after reweighting."""
    largest = 0.0
    for place in range(model.tally.active + (len(model.theta) > 1 or model.traits.guarded)):
        j = active_or_intercept(model, place)
        move = model.theta[c, j] - model.anchor[c, j]
        if move:
            largest = max(largest, _curvature(train, model, state, j) * move * move)
    return largest


@subkernel
def _cheapest_shift(values: Floats, alpha: float) -> float:
    """Return the number that, taken off these sorted coefficients, leaves the least penalty."""
    count = len(values)
    if alpha == 1:
        return (values[(count - 1) // 2] + values[count // 2]) / 2
    mean = 0.0
    for value in values:
        mean += value / count
    shift = 0.0
    for below in range(count + 1):
        shift = mean + alpha / (1 - alpha) * (count - 2 * below) / count
        if below:
            shift = max(shift, values[below - 1])
        if below < count and shift <= values[below]:
            break
    return shift


@subkernel
def _balance_classes(model: Model, state: Sweeps, alpha: float) -> None:
    """Shift each column's coefficients together, as far as that lowers the penalty and the limits allow."""
    ordered = state.ordered
    for place in range(model.tally.active):
        j = model.active[place]
        for c in range(len(ordered)):
            slot = c
            while slot and ordered[slot - 1] > model.theta[c, j]:
                ordered[slot] = ordered[slot - 1]
                slot -= 1
            ordered[slot] = model.theta[c, j]
        shift = _cheapest_shift(ordered, alpha if model.penalty.factors[j] else 0.0)
        shift = min(max(shift, ordered[-1] - model.penalty.upper[j]), ordered[0] - model.penalty.lower[j])
        for c in range(len(ordered)):
            model.theta[c, j] -= shift


def improve(state: Sweeps, train: TrainingSet, model: Model, rules: Rules, l1: float, l2: float) -> float:
    """Solve each response's quadratic in turn. Return the largest squared move."""
    tally = model.tally
    moved = 0.0
    for c in range(len(model.theta)):
        if c:
            evaluate(model.rows, c)
        reset(state.residual, model.rows.pulls[c], model.rows.curvatures[c])
        for place in range(tally.candidates):
            state.norms[model.candidates[place]] = _UNKNOWN
        state.norms[intercept_of(model)] = _UNKNOWN
        while _sweep(train, model, state, c, model.candidates, tally.candidates, l1, l2) >= tally.tolerance:
            _converge_active(train, model, state, rules, c, l1, l2)
            if tally.status != SOLVED:
                return math.inf
        moved = max(moved, _largest_move(train, model, state, c))
        add_move(train, model, c, 1.0)
    if state.shiftable:
        _balance_classes(model, state, rules.alpha)
    return moved
