"""One step of Newton's method on the coefficients that are free to move, by an active-set method.

Coordinate descent crawls where classes nearly separate or the inputs nearly order the times; this does not. The
*free* coefficients are those neither at 0 nor at a limit, and any whose gradient urges them away from there. The step
goes towards their optimum, and whichever reaches 0 or a limit on the way stays there. A Cholesky factor of the free
columns' Hessian is kept from step to step, and is renewed only when its age costs more than that would.
"""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Bools, Floats, Ints
from pyglmsens.base.limits import MOST_CELLS
from pyglmsens.families.kernels import Rows, bend
from pyglmsens.runtime.jit import inlined, subkernel
from pyglmsens.solvers import blas, cholesky, memory
from pyglmsens.solvers.memory import variable
from pyglmsens.solvers.model import Model, activate, active_or_intercept, add_moves, intercept_of, slack
from pyglmsens.solvers.rules import Rules
from pyglmsens.solvers.training import TrainingSet, correlate, load_column

_LEAST_PIVOT = 1e-13  # squared, as a share of the column's own curvature
_LEAST_CURVATURE = 1e-30
_PATIENCE = 3  # columns that may turn out to be unneeded before a step stops freeing more
_COLUMNS_PER_STEP = 8  # renewing the factor for this many columns takes as long as one step
_FRESH_STEPS = 2  # at each lambda, that even a new factor needs
_SLOW = 0.1  # a squared step that is a larger share than this of the last calls for a new factor
_RIDGE_DRIFT = 0.25  # and so does a ridge that has changed by more than this share
_ROUNDING_LEVEL = 1e-13  # of the null deviance: a squared step below this that no longer shrinks is rounding error

_TALLY = np.dtype(
    [
        ("size", np.int64),
        ("age", np.int64),  # steps since the factor was renewed; -1 if it must be
        ("waste", np.int64),  # those among them that a new factor might have spared
        ("last_step", np.float64),
        ("ridge", np.float64),  # in the factor
    ]
)


class Newton(NamedTuple):
    """With H = R'R the free columns' Hessian and g their gradients less the penalty's, the step solves Hd = g."""

    frozen: Rows  # the family's state when the factor was renewed
    columns: Ints  # the free ones
    lower: Floats  # by place: how far each may go in this step
    upper: Floats
    factor: Floats  # R
    solved: Floats  # one row, which solves R'x = g
    work: Floats
    urges: Floats  # by column: the gradient less the penalty's, or 0 if it may not move that way
    is_free: Bools
    vectors: Floats  # scratch: two rows as long as a column
    tally: memory.Tally


def room_needed(train: TrainingSet, alpha: float) -> int:
    """Return how many columns can be free: for the Lasso, one more than can be independent."""
    size = len(train.means)
    return min(size, len(train.weights) + 2) if alpha == 1 else size


def new_newton(train: TrainingSet, rows: Rows, alpha: float) -> Newton:
    size = len(train.means)
    room = min(room_needed(train, alpha), math.isqrt(MOST_CELLS))
    lower, upper, work = memory.vectors(3, room + 1)
    tally = memory.new_tally(_TALLY)
    tally["age"] = -1
    return Newton(
        frozen=rows._replace(memo=np.empty_like(rows.memo), curvatures=np.empty_like(rows.curvatures)),
        columns=np.empty(room + 1, np.int64),
        lower=lower,
        upper=upper,
        factor=memory.matrix(room, room),
        solved=memory.vectors(1, room + 1),
        work=work,
        urges=np.zeros(size),
        is_free=np.zeros(size, np.bool_),
        vectors=memory.vectors(2, len(train.weights)),
        tally=tally,
    )


@subkernel
def _find_row(train: TrainingSet, model: Model, state: Newton, j: int) -> float:
    """Put in ``state.work`` the factor's next column, were it for column j. Return its pivot."""
    size = state.tally.size
    row = state.work
    load_column(train, j, state.vectors[0])
    bend(state.frozen, state.vectors[0], state.vectors[1])
    state.columns[size] = j
    correlate(train, state.vectors[1], state.columns, size + 1, row)
    own = row[size] + state.tally.ridge * model.penalty.factors[j]
    cholesky.forward_solve(state.factor, row, size)
    # A dependent column gets a tiny pivot. The step then runs along the dependence until another column stops it.
    return math.sqrt(max(own - blas.dot(row, row, size), _LEAST_PIVOT * own, _LEAST_CURVATURE))


@inlined
def _free(model: Model, state: Newton, j: int, sign: float, pivot: float) -> None:
    """Add column j to the factor, after ``_find_row``. Under a Lasso penalty it keeps this sign."""
    size = state.tally.size
    cholesky.append(state.factor, size, state.work, pivot)
    is_penalised = model.penalty.factors[j] > 0
    state.lower[size] = 0.0 if is_penalised and sign > 0 else model.penalty.lower[j]
    state.upper[size] = 0.0 if is_penalised and sign < 0 else model.penalty.upper[j]
    state.is_free[j] = True
    state.tally.size += 1


@inlined
def _copy(source: Floats, target: Floats) -> None:
    for k in range(source.shape[0]):
        for i in range(source.shape[1]):
            target[k, i] = source[k, i]


@subkernel
def _renew(train: TrainingSet, model: Model, state: Newton, l2: float) -> None:
    """Factorise the present Hessian of the coefficients that are neither at 0 nor at a limit."""
    tally = state.tally
    _copy(model.rows.memo, state.frozen.memo)
    _copy(model.rows.curvatures, state.frozen.curvatures)
    for k in range(tally.size):
        state.is_free[state.columns[k]] = False
    tally.size = tally.age = tally.waste = 0
    tally.ridge = l2
    for place in range(model.tally.active, -1, -1):
        j = active_or_intercept(model, place)
        value = model.theta[0, j]
        is_inside = value != 0 and model.penalty.lower[j] < value < model.penalty.upper[j]
        if is_inside and tally.size < len(state.factor) and not model.stop[0]:
            _free(model, state, j, value, _find_row(train, model, state, j))


@subkernel
def _find_urges(train: TrainingSet, model: Model, state: Newton, l1: float, l2: float) -> int:
    """Fill in the urges. List in ``model.listed`` the columns that are urged but not free, and count them."""
    count = model.tally.candidates
    model.candidates[count] = intercept_of(model)
    count += model.traits.has_intercept
    correlate(train, model.rows.pulls[0], model.candidates, count, train.scratch)
    waiting = 0
    for k in range(count):
        j = model.candidates[k]
        slope = train.scratch[k]
        value = model.theta[0, j]
        factor = model.penalty.factors[j]
        if value:
            urge = slope - factor * (math.copysign(l1, value) + l2 * value)
        else:
            urge = math.copysign(max(abs(slope) - factor * l1, 0.0), slope)
        state.urges[j] = urge
        is_blocked = value == (model.penalty.upper[j] if urge > 0 else model.penalty.lower[j])
        if not state.is_free[j] and not is_blocked and abs(urge) > slack(train, model, j):
            model.listed[waiting] = j
            waiting += 1
    return waiting


@subkernel
def _free_urged(train: TrainingSet, model: Model, state: Newton, waiting: int) -> None:
    """Free the listed columns, most urged first, unless the free ones will already do their work."""
    solved = state.solved[0]
    unneeded = 0
    while unneeded < _PATIENCE and state.tally.size < len(state.factor) and not model.stop[0]:
        # Within the slack the first column wins, so that rounding does not choose between aliases.
        pick = -1
        most = 0.0
        for k in range(waiting):
            j = model.listed[k]
            if abs(state.urges[j]) > most + slack(train, model, j):
                pick = j
                most = abs(state.urges[j])
        if pick < 0:
            return
        size = state.tally.size
        urge = state.urges[pick]
        state.urges[pick] = 0.0
        pivot = _find_row(train, model, state, pick)
        remaining = urge - blas.dot(state.work, solved, size)
        if math.copysign(1.0, urge) * remaining <= slack(train, model, pick):
            unneeded += 1
            continue
        solved[size] = remaining / pivot
        _free(model, state, pick, model.theta[0, pick] or urge, pivot)


@subkernel
def _hold(state: Newton, gone: int) -> None:
    """Take the column at this place out of the factor."""
    cholesky.remove(state.factor, state.tally.size, gone, state.solved)
    state.is_free[state.columns[gone]] = False
    state.tally.size -= 1
    for k in range(gone, state.tally.size):
        state.columns[k] = state.columns[k + 1]
        state.lower[k] = state.lower[k + 1]
        state.upper[k] = state.upper[k + 1]


@subkernel
def _take_step(model: Model, state: Newton) -> None:
    """Move to the quadratic's optimum over the free columns, holding each that reaches the end of its range."""
    theta = model.theta[0]
    solved = state.solved[0]
    direction = state.work
    while not model.stop[0]:
        size = state.tally.size
        for k in range(size):
            direction[k] = solved[k]
        cholesky.backward_solve(state.factor, direction, size)
        reach = 1.0
        blocker = -1
        end = 0.0
        for k in range(size):
            limit = state.upper[k] if direction[k] > 0 else state.lower[k]
            share = (limit - theta[state.columns[k]]) / direction[k]
            if direction[k] and share <= reach:
                reach = share
                blocker = k
                end = limit
        for k in range(size):
            j = state.columns[k]
            moved = max(state.lower[k], min(state.upper[k], theta[j] + reach * direction[k]))
            theta[j] = end if k == blocker else moved
            solved[k] *= 1 - reach
            if theta[j]:
                activate(model, j)
        if blocker < 0:
            return
        _hold(state, blocker)


def improve(state: Newton, train: TrainingSet, model: Model, rules: Rules, l1: float, l2: float) -> float:
    """Take one step. Return its squared length in the Hessian's metric, or 0 if only rounding error is left."""
    tally = state.tally
    solved = state.solved[0]
    model.tally.passes += 1
    if model.tally.rounds == 0:
        tally.last_step = math.inf
    tally.waste += model.tally.rounds >= _FRESH_STEPS
    is_outdated = tally.age < 0 or model.tally.halvings or abs(l2 - tally.ridge) > _RIDGE_DRIFT * tally.ridge
    if is_outdated or tally.waste * _COLUMNS_PER_STEP > tally.size:
        _renew(train, model, state, l2)
    waiting = _find_urges(train, model, state, l1, l2)
    for k in range(tally.size):
        solved[k] = state.urges[state.columns[k]]
    cholesky.forward_solve(state.factor, solved, tally.size)
    settled = tally.size
    _free_urged(train, model, state, waiting)
    step = blas.dot(solved, solved, tally.size)
    is_slow = step > _SLOW * tally.last_step and tally.size == settled
    is_rounding = step >= tally.last_step and step < _ROUNDING_LEVEL * (model.tally.null_loss - model.traits.saturated)
    if is_rounding and tally.age == 0:
        return 0.0
    tally.age = -1 if is_slow else tally.age + 1
    tally.last_step = step
    _take_step(model, state)
    add_moves(train, model, variable(0), 1.0, model.rows.eta)
    return step
