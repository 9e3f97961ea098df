"""One round of descent in glmnet's order, when a column's coefficients for all responses are penalised as one.

Every row and response is given the same curvature, so the columns' products never change. While the candidates are
few beside the rows, sweeps update their gradients through those products, four columns at a time. After that they
update the residuals.
"""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import inlined, merged, subkernel
from pyglmsens.solvers import lanes, memory
from pyglmsens.solvers.memory import LANES, unsigned, variable
from pyglmsens.solvers.model import Model, activate, active_or_intercept, add_moves, may_go_on, slack
from pyglmsens.solvers.rules import NO_CURVATURE, Rules
from pyglmsens.solvers.tiles import COLUMNS_TOGETHER, correlate_each, fill_products
from pyglmsens.solvers.training import TrainingSet, add_column, gradient_of

_LARGEST_BLOCK = 3000
_PENDING = 4  # columns whose changes are taken in together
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
    pending: Ints  # the places of columns that have moved since the gradients were brought up to date ...
    changes: Floats  # ... and by how much: responses by those
    weighted: Floats  # scratch, for ``fill_products``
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
        pending=np.zeros(_PENDING, np.uint64),
        changes=np.zeros((responses, _PENDING)),
        weighted=memory.matrix(min(room, COLUMNS_TOGETHER), n),
        tally=memory.new_tally(_TALLY),
    )


@inlined
def _clipped_length(pulls: Floats, shrink: float, lower: float, upper: float) -> float:
    squares = 0.0
    for pull in pulls:
        squares += max(lower, min(upper, pull * shrink)) ** 2
    return math.sqrt(squares)


@inlined
def _shrinkage(squares: float, norm: float, l1: float, l2: float) -> float:
    """Return the minimiser under a penalty on its length, as a multiple of gradients at 0 with this sum of squares."""
    length = math.sqrt(squares)
    return (length - l1) / (length * (norm + l2)) if length > l1 else 0.0


@subkernel
def _limited_shrinkage(pulls: Floats, norm: float, l1: float, l2: float, lower: float, upper: float) -> float:
    """Return the multiple of the gradients at 0 that, once clipped to the limits, is the minimiser within them."""
    squares = 0.0
    for pull in pulls:
        is_blocked = (pull < 0 and lower == 0) or (pull > 0 and upper == 0)
        squares += 0.0 if is_blocked else pull**2
    shrink = _shrinkage(squares, norm, l1, l2)
    is_clipped = False
    for pull in pulls:
        is_clipped |= (lower < 0 and pull * shrink < lower) or 0 < upper < pull * shrink
    if is_clipped and l1:
        low = 0.0
        high = shrink
        for _ in range(_BISECTIONS):
            shrink = (low + high) / 2
            if shrink * (norm + l2 + l1 / _clipped_length(pulls, shrink, lower, upper)) < 1:
                low = shrink
            else:
                high = shrink
    return shrink


@inlined
def _gradient_in_block(state: Groups, c: int, j: int) -> float:
    """Return a candidate's gradient for one response, allowing for the pending changes."""
    place = unsigned(state.place[j])
    owed = 0.0
    for k in range(_PENDING):
        owed += state.block[state.pending[k], place] * state.changes[c, k]
    return state.gradients[c, place] - owed


@inlined
def _take_in_pending(state: Groups) -> None:
    """Bring the block's gradients up to date, reading each pending column's products once for all responses."""
    pending = (state.pending[0], state.pending[1], state.pending[2], state.pending[3])
    changes = state.changes
    for i in range(0, state.tally.placed, LANES):
        rows = (
            lanes.load(state.block, (pending[0], i)),
            lanes.load(state.block, (pending[1], i)),
            lanes.load(state.block, (pending[2], i)),
            lanes.load(state.block, (pending[3], i)),
        )
        for response in range(len(changes)):
            gradients = lanes.load(state.gradients, (response, i))
            for k in range(_PENDING):
                gradients -= changes[response, k] * rows[k]
            lanes.store(state.gradients, (response, i), gradients)
    for response in range(len(changes)):
        for k in range(_PENDING):
            changes[response, k] = 0.0


@merged
def _sweep(train: TrainingSet, model: Model, state: Groups, columns: Ints, count: int, l1: float, l2: float) -> float:
    """Step each of ``columns`` in turn, and return the largest squared step of any one coefficient."""
    theta = model.theta
    proposal = state.proposal
    in_block = state.tally.in_block
    responses = len(theta)
    model.tally.passes += 1 if state.is_exact else responses  # as R counts them
    largest = 0.0
    waiting = 0
    for visit in range(count):
        j = unsigned(columns[visit])
        norm = train.norms[j]
        factor = model.penalty.factors[j]
        squares = 0.0
        for c in range(responses):
            if in_block:
                slope = _gradient_in_block(state, c, j)
            else:
                slope = gradient_of(train, columns[visit], state.residuals[c], state.shifts[c])
            proposal[c] = slope + norm * theta[c, j]
            squares += proposal[c] ** 2
        # An alias of an active column sits exactly on its threshold, and rounding must not let it in.
        if not model.is_active[j] and squares <= (l1 * factor + slack(train, model, j)) ** 2:
            continue
        lower = model.penalty.lower[j]
        upper = model.penalty.upper[j]
        if lower == -math.inf and upper == math.inf:
            shrink = _shrinkage(squares, norm, l1 * factor, l2 * factor)
        else:
            shrink = _limited_shrinkage(proposal, norm, l1 * factor, l2 * factor, lower, upper)
        moved = 0.0
        for c in range(responses):
            new = lanes.larger(lower, lanes.smaller(upper, proposal[c] * shrink))
            change = new - theta[c, j]
            theta[c, j] = new
            moved = lanes.larger(moved, abs(change))
            if in_block:
                state.changes[c, waiting] = change
            elif change:
                state.shifts[c] += add_column(train, columns[visit], -change, state.residuals[c])
        if moved == 0:
            continue
        activate(model, columns[visit])
        largest = lanes.larger(largest, norm * moved * moved)
        if in_block:
            state.pending[waiting] = state.place[j]
            waiting = (waiting + 1) % _PENDING
            if waiting == 0:
                _take_in_pending(state)
    if waiting:
        _take_in_pending(state)
    return largest


@merged
def _place_candidates(train: TrainingSet, model: Model, state: Groups) -> None:
    tally = state.tally
    tally.in_block = model.tally.candidates <= len(state.block)
    if not tally.in_block or tally.placed == model.tally.candidates:
        return
    known = tally.placed
    for visit in range(model.tally.candidates):
        j = model.candidates[visit]
        if state.place[j] < 0:
            state.place[j] = tally.placed
            state.column[tally.placed] = j
            tally.placed += 1
    fill_products(train, state.column, known, tally.placed, train.weights, state.weighted, state.block)


@inlined
def _curvature_bound(model: Model) -> float:
    rows = model.rows
    largest = lanes.zeros()
    for i in range(0, len(rows.weights), LANES):
        of_rows = lanes.zeros()
        for c in range(len(model.theta)):
            of_rows = lanes.larger(of_rows, lanes.load(rows.curvatures, (c, i)))
        # A row without weight gives NaN, which is not larger.
        largest = lanes.larger(largest, of_rows * lanes.reciprocal(lanes.load(rows.weights, i)))
    bound = 0.0
    for k in range(LANES):
        bound = lanes.larger(bound, lanes.lane(largest, k))
    return _SOFTMAX_BOUND * bound


@merged
def _start_quadratic(train: TrainingSet, model: Model, state: Groups, bound: float) -> None:
    """Find the residuals and gradients. The columns are centred, so each intercept needs only this one step."""
    responses, n = state.residuals.shape
    for c in range(responses):
        sums = lanes.zeros()
        for i in range(0, n, LANES):
            sums += lanes.load(model.rows.pulls, (c, i))
        level = lanes.total(sums) if model.traits.has_intercept else 0.0
        model.theta[c, -1] += level / bound
        for i in range(0, n, LANES):
            centred = lanes.load(model.rows.pulls, (c, i)) - level * lanes.load(train.weights, i)
            lanes.store(state.residuals, (c, i), centred * (1 / bound))
        state.shifts[c] = 0.0
    if not state.tally.in_block:
        return
    placed = state.tally.placed
    # The classes' gradients sum to 0, which spares the last one its products.
    computed = responses if state.is_exact else responses - 1
    correlate_each(train, state.residuals[:computed], state.column, placed, state.gradients)
    if computed < responses:
        for place in range(0, placed, LANES):
            rest = lanes.zeros()
            for c in range(computed):
                rest -= lanes.load(state.gradients, (c, place))
            lanes.store(state.gradients, (computed, place), rest)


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
    add_moves(train, model, variable(0), 1.0, model.rows.eta)
    moved = 0.0
    for c in range(len(model.theta)):
        for place in range(tally.active + 1):
            j = active_or_intercept(model, place)
            moved = max(moved, train.norms[j] * (model.theta[c, j] - model.anchor[c, j]) ** 2)
    return 0.0 if state.is_exact else moved
