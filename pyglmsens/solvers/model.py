"""A model in a family that needs reweighting: its coefficients, its linear predictor, and the columns in play.

The training set's last column is all ones here, so the intercept is one more coefficient, without a penalty.
*Candidates* are the columns that a solver works on. *Active* ones have moved at some time. Neither list ever shrinks.
"""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Bools, Floats, Ints
from pyglmsens.families.kernels import Rows
from pyglmsens.runtime.jit import inlined, subkernel
from pyglmsens.solvers import lanes, memory
from pyglmsens.solvers.memory import LANES, variable
from pyglmsens.solvers.rules import OUT_OF_ITERATIONS, SOLVED, TOO_MANY_COLUMNS, Penalty, Rules
from pyglmsens.solvers.screening import FORGOTTEN, Screen, columns_in_doubt
from pyglmsens.solvers.tiles import combine_each, correlate_each
from pyglmsens.solvers.training import GRADIENT_SLACK, TrainingSet

_FEWEST_BOUNDED = 30  # with fewer columns outside, computing their gradients is cheaper than bounding them

_TALLY = np.dtype(
    [
        ("candidates", np.int64),
        ("active", np.int64),
        ("found", np.int64),  # columns whose gradient was last computed
        ("passes", np.int64),
        ("rounds", np.int64),  # so far at this lambda
        ("halvings", np.int64),  # of the last step
        ("status", np.int64),  # an inner solver sets this if it gives up
        ("loss", np.float64),
        ("null_loss", np.float64),
        ("tolerance", np.float64),  # for squared steps, weighted by the curvature
        ("previous_lambda", np.float64),
        ("watched", np.float64),  # outside gradients above this level are known
    ]
)


class Traits(NamedTuple):
    """What a solver must know of the family and the data."""

    has_intercept: bool
    grouped: bool
    guarded: bool  # whether a step that raises the objective is halved. R's are not
    saturated: float  # the least loss possible
    gradient_scale: float


class Model(NamedTuple):
    rows: Rows
    traits: Traits
    penalty: Penalty
    theta: Floats  # responses by columns
    anchor: Floats  # theta when this round began
    candidates: Ints  # in column order
    active: Ints  # in order of entry
    is_active: Bools
    listed: Ints  # scratch, for a list of columns
    by_response: Floats  # scratch: a value for each response and listed column
    scaled_pulls: Floats  # scratch: all responses' pulls in one row, per unit of weight; and those weights
    tally: memory.Tally
    stop: Ints


def new_model(rows: Rows, traits: Traits, penalty: Penalty, stop: Ints) -> Model:
    """Start with no coefficients. ``rows.eta`` must hold the offset."""
    responses, n = rows.eta.shape
    size = len(penalty.factors) + 1
    scaled_pulls = memory.vectors(2, responses * n)
    scaled_pulls[1, : responses * n].reshape(responses, n)[:] = rows.weights
    return Model(
        rows=rows,
        traits=traits,
        penalty=Penalty(
            factors=np.append(penalty.factors, 0.0),
            lower=np.append(penalty.lower, -np.inf),
            upper=np.append(penalty.upper, np.inf),
        ),
        theta=np.zeros((responses, size)),
        anchor=np.zeros((responses, size)),
        candidates=np.empty(size, np.int64),
        active=np.empty(size, np.int64),
        is_active=np.zeros(size, np.bool_),
        listed=np.empty(size, np.int64),
        by_response=memory.matrix(responses, size),
        scaled_pulls=scaled_pulls,
        tally=memory.new_tally(_TALLY),
        stop=stop,
    )


@inlined
def intercept_of(model: Model) -> int:
    """Return the number of the column of ones."""
    return model.theta.shape[1] - 1


@inlined
def active_or_intercept(model: Model, place: int) -> int:
    """Return the active column at this place, or the intercept after the last."""
    return model.active[place] if place < model.tally.active else intercept_of(model)


@inlined
def slack(train: TrainingSet, model: Model, j: int) -> float:
    """Return how far rounding may have moved a column's gradient."""
    return GRADIENT_SLACK * model.traits.gradient_scale * math.sqrt(train.norms[j])


@inlined
def activate(model: Model, j: int) -> None:
    if not model.is_active[j] and j != intercept_of(model):
        model.is_active[j] = True
        model.active[model.tally.active] = j
        model.tally.active += 1


@inlined
def may_go_on(model: Model, rules: Rules) -> bool:
    """Tell whether there may be another sweep or step. If not, note why."""
    tally = model.tally
    if tally.active > rules.pmax:
        tally.status = TOO_MANY_COLUMNS
    elif tally.passes > rules.maxit or model.stop[0]:
        tally.status = OUT_OF_ITERATIONS
    return tally.status == SOLVED


@inlined
def drop_anchor(model: Model) -> None:
    for place in range(model.tally.active + 1):
        j = active_or_intercept(model, place)
        for c in range(len(model.theta)):
            model.anchor[c, j] = model.theta[c, j]


@subkernel
def add_moves(train: TrainingSet, model: Model, first: int, times: float, etas: Floats) -> None:
    """Add a multiple of the move from the anchor to linear predictors, which are those of responses from ``first``."""
    count = 0
    for place in range(model.tally.active):
        j = model.listed[count] = model.active[place]
        has_moved = False
        for c in range(first, first + len(etas)):
            has_moved |= model.theta[c, j] != model.anchor[c, j]
        count += has_moved
    for row in range(len(etas)):
        theta = model.theta[first + row]
        anchor = model.anchor[first + row]
        level = times * (theta[-1] - anchor[-1])
        for k in range(count):
            j = model.listed[k]
            slope = model.by_response[row, k] = times * (theta[j] - anchor[j]) * train.factors[j]
            level -= slope * train.means[j]
        for i in range(0, etas.shape[1], LANES):
            lanes.store(etas, (row, i), lanes.load(etas, (row, i)) + level)
    combine_each(train, model.listed, model.by_response, count, etas)


@subkernel
def halve_move(train: TrainingSet, model: Model) -> None:
    add_moves(train, model, variable(0), -0.5, model.rows.eta)
    for c in range(len(model.theta)):
        for place in range(model.tally.active + 1):
            j = active_or_intercept(model, place)
            model.theta[c, j] = (model.theta[c, j] + model.anchor[c, j]) / 2


@inlined
def penalty_cost(model: Model, l1: float, l2: float) -> float:
    cost = 0.0
    for place in range(model.tally.active):
        j = model.active[place]
        sizes = squares = 0.0
        for c in range(len(model.theta)):
            sizes += abs(model.theta[c, j])
            squares += model.theta[c, j] ** 2
        length = math.sqrt(squares) if model.traits.grouped else sizes
        cost += model.penalty.factors[j] * (l1 * length + l2 * squares / 2)
    return cost


@subkernel
def _list_outside(train: TrainingSet, screen: Screen, model: Model, level: float) -> int:
    """List in ``screen.found`` the columns that are not candidates, and whose gradient may exceed the level."""
    p = intercept_of(model)
    if p - model.tally.candidates < _FEWEST_BOUNDED:
        count = 0
        for j in range(p):
            screen.found[count] = j
            screen.stamps[j] = FORGOTTEN
            count += screen.bars[j] < math.inf
        return count
    n = len(train.weights)
    for c in range(len(model.theta)):
        pulls = model.rows.pulls[c]
        scaled = model.scaled_pulls[0, c * n :]
        for i in range(n):
            scaled[i] = pulls[i] / train.weights[i] if train.weights[i] else 0.0
    return columns_in_doubt(train, screen, model.scaled_pulls[0], model.scaled_pulls[1], level)


@subkernel
def search_outside(train: TrainingSet, screen: Screen, model: Model, level: float) -> None:
    """Find the size of each gradient outside the candidates that may exceed the level."""
    count = model.tally.found = _list_outside(train, screen, model, level)
    correlate_each(train, model.rows.pulls, screen.found, count, model.by_response)
    for k in range(count):
        largest = squares = 0.0
        for c in range(len(model.theta)):
            largest = max(largest, abs(model.by_response[c, k]))
            squares += model.by_response[c, k] ** 2
        screen.gradients[screen.found[k]] = math.sqrt(squares) if model.traits.grouped else largest


@subkernel
def admit(train: TrainingSet, screen: Screen, model: Model, level: float) -> bool:
    """Make candidates of the columns last found whose gradient exceeds the level. Tell whether there were any."""
    tally = model.tally
    added = 0
    for k in range(tally.found):
        j = screen.found[k]
        if screen.bars[j] < math.inf and screen.gradients[j] > level * screen.bars[j]:
            screen.bars[j] = math.inf
            model.listed[added] = j
            added += 1
    # Both lists are in column order, so they merge from the far end.
    old = tally.candidates
    new = added
    while new:
        if old and model.candidates[old - 1] > model.listed[new - 1]:
            old -= 1
            model.candidates[old + new] = model.candidates[old]
        else:
            new -= 1
            model.candidates[old + new] = model.listed[new]
    tally.candidates += added
    return added > 0
