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
from pyglmsens.solvers import blas, lanes, memory, working
from pyglmsens.solvers.memory import unsigned, variable
from pyglmsens.solvers.model import Model, activate, active_or_intercept, add_moves, intercept_of, may_go_on, slack
from pyglmsens.solvers.rules import SOLVED, Rules, step
from pyglmsens.solvers.tiles import COLUMNS_TOGETHER, fill_products
from pyglmsens.solvers.training import TrainingSet, correlate
from pyglmsens.solvers.working import BATCH, Batch, Four, Quadratic, Residual

_LARGEST_BLOCK = 500
_LEAST_PRICE = 4  # of a block, in sweeps
_SPENT_SHARE = 0.3  # of that price, before a block is considered
_COLUMNS_PER_SWEEP = 4  # the products of this many columns take as long to find as one sweep of them
_LOGISTIC_CURVATURE = 0.25  # at its largest
_CANDIDATES, _ACTIVE = range(2)  # the lists that are swept
_TALLY = np.dtype([("largest", np.float64)])  # the largest squared step of this sweep


class _Goal(NamedTuple):
    """What is being minimised, and over which coefficients."""

    response: int
    theta: Floats
    quadratic: Quadratic
    l1: float
    l2: float


class Sweeps(NamedTuple):
    residual: Residual
    bounded: bool  # whether steps assume the largest curvature, as R's "modified.Newton" does
    shiftable: bool  # whether a column's coefficients can all shift together without changing the loss
    curvatures: Floats  # by column: what its steps assume
    products: Floats  # by list and batch: those within it, under the working weights
    measured: Ints  # by list: how many columns it had when those were found
    block: Floats  # the products of the active columns and the intercept, when sweeps are many
    block_gradients: Floats
    ordered: Floats  # scratch, by response
    weighted: Floats  # scratch, for ``fill_products``
    tally: memory.Tally


def new_sweeps(train: TrainingSet, held_out: slice, responses: int, *, bounded: bool, shiftable: bool) -> Sweeps:
    size = len(train.means)
    room = min(size, len(train.weights), _LARGEST_BLOCK) if len(train.data) else 0
    batches = size // BATCH + 1
    return Sweeps(
        residual=working.new_residual(train, held_out),
        bounded=bounded,
        shiftable=shiftable,
        curvatures=np.zeros(size),
        products=memory.matrix(2 * batches, BATCH**2).reshape(2, batches, BATCH, BATCH),
        measured=np.zeros(2, np.int64),
        block=memory.matrix(room, room),
        block_gradients=np.zeros(memory.padded(room)),
        ordered=np.empty(responses),
        weighted=memory.matrix(min(room, COLUMNS_TOGETHER), len(train.weights)),
        tally=memory.new_tally(_TALLY),
    )


@inlined
def _step(train: TrainingSet, model: Model, state: Sweeps, goal: _Goal, j: int, slope: float, norm: float) -> float:
    """Move one coefficient to its minimiser, given its gradient and weighted sum of squares. Return the change."""
    at = unsigned(j)
    old = goal.theta[at]
    l1 = goal.l1 * model.penalty.factors[at]
    l2 = goal.l2 * model.penalty.factors[at]
    # An alias of an active column sits exactly on its threshold, and rounding must not let it in.
    if old == 0 and abs(slope) <= l1 + slack(train, model, j):
        return 0.0
    curvature = _LOGISTIC_CURVATURE * train.norms[at] if state.bounded and j != intercept_of(model) else norm
    if not curvature + l2 > 0:
        return 0.0  # every row where the column varies is predicted with certainty
    new = step(slope + curvature * old, curvature, l1, l2, model.penalty.lower[at], model.penalty.upper[at])
    if old == 0 and new != 0:
        activate(model, j)
    goal.theta[at] = new
    state.curvatures[at] = curvature
    state.tally.largest = lanes.larger(state.tally.largest, curvature * (new - old) ** 2)
    return new - old


@inlined
def _column_at(model: Model, columns: Ints, place: int) -> int:
    """Return a listed column, or after them the intercept, which also fills up the last batch."""
    return columns[unsigned(place)] if place < len(columns) else intercept_of(model)


@merged
def _step_batch(
    train: TrainingSet,
    model: Model,
    state: Sweeps,
    goal: _Goal,
    batch: Batch,
    count: int,
    slopes: Four,
    products: Floats,
) -> None:
    """Step the batch's first ``count`` columns. Each gradient first allows for the changes before it."""
    a, b, c, d = batch
    slope_a, slope_b, slope_c, slope_d = slopes
    change_a = _step(train, model, state, goal, a, slope_a, products[0, 0])
    slope_b -= products[1, 0] * change_a
    change_b = _step(train, model, state, goal, b, slope_b, products[1, 1]) if count > 1 else 0.0
    slope_c = slope_c - products[2, 0] * change_a - products[2, 1] * change_b
    change_c = _step(train, model, state, goal, c, slope_c, products[2, 2]) if count > 2 else 0.0
    slope_d = slope_d - products[3, 0] * change_a - products[3, 1] * change_b - products[3, 2] * change_c
    change_d = _step(train, model, state, goal, d, slope_d, products[3, 3]) if count > 3 else 0.0
    changes = (change_a, change_b, change_c, change_d)
    for k in range(BATCH):
        working.note_change(train, state.residual, k, batch[k], changes[k])


@merged
def _sweep_dense(train: TrainingSet, model: Model, state: Sweeps, goal: _Goal, columns: Ints, which: int) -> None:
    residual = state.residual
    visits = len(columns) + model.traits.has_intercept
    measured = state.measured[which]
    state.measured[which] = visits
    for first in range(0, visits, BATCH):
        a = _column_at(model, columns, first)
        b = _column_at(model, columns, first + 1)
        c = _column_at(model, columns, first + 2)
        d = _column_at(model, columns, first + 3)
        products = state.products[which, first // BATCH]
        is_new = measured != visits and first + BATCH >= measured  # within a round, a list grows only at its end
        slopes = working.advance_dense(train, residual, goal.quadratic, (a, b, c, d), products, is_new)
        _step_batch(train, model, state, goal, (a, b, c, d), visits - first, slopes, products)


@merged
def _sweep_sparse(train: TrainingSet, model: Model, state: Sweeps, goal: _Goal, columns: Ints) -> None:
    residual = state.residual
    for place in range(len(columns) + model.traits.has_intercept):
        j = _column_at(model, columns, place)
        slope, total, norm = working.advance_sparse(train, residual, goal.quadratic, j)
        change = _step(train, model, state, goal, j, slope, norm)
        working.note_change(train, residual, 0, j, change)
        residual.tally.total -= change * total


@merged
def _sweep(train: TrainingSet, model: Model, state: Sweeps, goal: _Goal, which: int) -> float:
    """Step each column of a list in turn and then the intercept, on the residual. Return the largest squared step."""
    model.tally.passes += 1
    state.tally.largest = 0.0
    columns = model.active[: model.tally.active] if which == _ACTIVE else model.candidates[: model.tally.candidates]
    if len(train.data):
        _sweep_dense(train, model, state, goal, columns, which)
    else:
        _sweep_sparse(train, model, state, goal, columns)
    return state.tally.largest


@subkernel
def _converge_in_block(train: TrainingSet, model: Model, state: Sweeps, rules: Rules, goal: _Goal) -> None:
    """Sweep the active columns through their products with each other, at a cost that does not grow with the rows."""
    size = model.tally.active + model.traits.has_intercept
    columns = model.listed
    gradients = state.block_gradients
    pulls, weights = goal.quadratic
    for place in range(size):
        columns[place] = active_or_intercept(model, place)
    fill_products(train, columns, variable(0), size, weights, state.weighted, state.block)
    remaining = train.residual
    for i in range(len(remaining)):
        remaining[i] = 0.0
    working.hand_over(train, state.residual, remaining)
    for i in range(len(remaining)):
        remaining[i] = pulls[i] - weights[i] * remaining[i]
    correlate(train, remaining, columns, size, gradients)
    while state.tally.largest >= model.tally.tolerance and may_go_on(model, rules):
        model.tally.passes += 1
        state.tally.largest = 0.0
        for place in range(size):
            change = _step(train, model, state, goal, columns[place], gradients[place], state.block[place, place])
            if change:
                blas.add_lines(state.block, place, -change, gradients, 0, size)
    add_moves(train, model, goal.response, 1.0, state.residual.moves)


@inlined
def _block_pays(model: Model, state: Sweeps, sweeps: int, last: float) -> bool:
    """Tell whether, at the present rate, the sweeps still to come would repay the active columns' products.

    The first sweeps' rates say little, so a fair part of that price must have been spent.
    """
    active = model.tally.active
    if active >= len(state.block):
        return False
    saving = 1 - active / (2 * len(model.rows.weights))  # as a share of each sweep
    price = _LEAST_PRICE + int(active / (_COLUMNS_PER_SWEEP * saving))  # in sweeps
    largest = state.tally.largest
    return _SPENT_SHARE * price < sweeps and largest * (largest / last) ** price >= model.tally.tolerance


@merged
def _solve_quadratic(train: TrainingSet, model: Model, state: Sweeps, rules: Rules, goal: _Goal) -> None:
    """Sweep until a sweep of the candidates is quiet, or there may be no more."""
    tally = model.tally
    state.measured[_CANDIDATES] = state.measured[_ACTIVE] = 0
    which = _CANDIDATES
    sweeps = 0
    last = math.inf
    while True:
        largest = _sweep(train, model, state, goal, which)
        sweeps += 1
        is_quiet = not largest >= tally.tolerance
        if is_quiet and which == _CANDIDATES:
            return
        if not is_quiet and not may_go_on(model, rules):
            return
        if not is_quiet and which == _ACTIVE and _block_pays(model, state, sweeps, last):
            _converge_in_block(train, model, state, rules, goal)
            if tally.status != SOLVED:
                return
            is_quiet = True
        which = _CANDIDATES if is_quiet else _ACTIVE
        last = largest


@inlined
def _largest_move(model: Model, state: Sweeps, c: int) -> float:
    """Return the largest squared move from the anchor. R judges a single intercept's only after reweighting."""
    largest = 0.0
    for place in range(model.tally.active + (len(model.theta) > 1 or model.traits.guarded)):
        j = active_or_intercept(model, place)
        move = model.theta[c, j] - model.anchor[c, j]
        if move:
            largest = max(largest, state.curvatures[j] * move * move)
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
    moved = 0.0
    for c in range(len(model.theta)):
        if c:
            evaluate(model.rows, c)
        goal = _Goal(c, model.theta[c], Quadratic(model.rows.pulls[c], model.rows.curvatures[c]), l1, l2)
        if not len(train.data):
            working.start_sparse(state.residual, goal.quadratic)
        _solve_quadratic(train, model, state, rules, goal)
        working.hand_over(train, state.residual, model.rows.eta[c])
        if model.tally.status != SOLVED:
            return math.inf
        moved = max(moved, _largest_move(model, state, c))
    if state.shiftable:
        _balance_classes(model, state, rules.alpha)
    return moved
