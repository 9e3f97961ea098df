"""The columns that coordinate descent is working on, and the step that it takes for one of them."""

import math
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import inlined
from pyglmsens.solvers import memory
from pyglmsens.solvers.lanes import larger
from pyglmsens.solvers.rules import Penalty, step
from pyglmsens.solvers.tiles import COLUMNS_TOGETHER
from pyglmsens.solvers.training import GRADIENT_SLACK, TrainingSet

_CANDIDATES_PER_ROW, _ACTIVE_PER_ROW = 8, 2  # with more, updating the residual is cheaper than using the block
_SMALLEST_BLOCK = 500
NORM, FACTOR, LOWER, UPPER = range(4)

_TALLY = np.dtype(
    [
        ("active", np.int64),
        ("candidates", np.int64),
        ("sorted", np.int64),  # candidates in the list of visits
        ("found", np.int64),  # columns that the last search returned
        ("passes", np.int64),
        ("largest", np.float64),  # squared step of the present sweep
        ("explained", np.float64),  # the share of the response's variance
        ("shift", np.float64),  # of the residual, as ``add_column`` describes
        ("in_block", np.bool_),  # whether gradients come from the block, or else from the residual
        ("iterated", np.bool_),  # whether the active set has ever needed sweeps of its own
    ]
)


class Descent(NamedTuple):
    """The solver's state. Candidates have *places*: active ones first, in order of entry, and then waiting ones."""

    penalty: Penalty
    norms: Floats  # the training set's
    place: Ints  # by column; -1 if not a candidate
    column: Ints  # by place
    visits: Ints  # the candidates in column order
    theta: Floats  # by place
    block: Floats  # this and the next two are described in block.py
    partial: Floats
    settings: Floats
    weighted: Floats  # scratch for a few columns, if products are found on demand
    tally: memory.Tally
    stop: Ints


def new_descent(train: TrainingSet, penalty: Penalty, stop: Ints) -> Descent:
    p = len(penalty.factors)
    n = len(train.weights)
    height = min(p, max(_CANDIDATES_PER_ROW * n, _SMALLEST_BLOCK))
    width = p if len(train.gram) else min(p, _ACTIVE_PER_ROW * n)
    if not len(train.data):
        height = width = 0  # with sparse columns, the residual is always cheaper
    places = np.full((3, p), -1)
    vectors = memory.vectors(6, p)
    settings = vectors[2:]
    settings[NORM] = 1.0
    tally = memory.new_tally(_TALLY)
    tally["in_block"] = True
    return Descent(
        penalty=penalty,
        norms=train.norms,
        place=places[0],
        column=places[1],
        visits=places[2],
        theta=vectors[0],
        block=memory.matrix(memory.padded(height), width),
        partial=vectors[1],
        settings=settings,
        weighted=memory.matrix(0 if len(train.gram) else min(height, COLUMNS_TOGETHER), n),
        tally=tally,
        stop=stop,
    )


@inlined
def _minimiser(state: Descent, j: int, pull: float, l1: float, l2: float) -> float:
    factors, lower, upper = state.penalty
    return step(pull, state.norms[j], l1 * factors[j], l2 * factors[j], lower[j], upper[j])


@inlined
def enters(state: Descent, j: int, pull: float, l1: float, l2: float) -> bool:
    """Tell whether a waiting column would move. ``pull`` is the gradient that it has when its coefficient is 0."""
    threshold = l1 * state.penalty.factors[j]
    if abs(pull) <= threshold:
        return False
    # An alias of an active column sits exactly on its threshold, and rounding must not let it in.
    is_clear = abs(pull) > threshold + GRADIENT_SLACK * math.sqrt(state.norms[j])
    return is_clear and _minimiser(state, j, pull, l1, l2) != 0


@inlined
def move(state: Descent, j: int, k: int, pull: float, l1: float, l2: float) -> float:
    """Step the active column j at place k, and return its old coefficient less its new one."""
    norm = state.norms[j]
    old = state.theta[k]
    new = _minimiser(state, j, pull, l1, l2)
    undo = old - new
    state.theta[k] = new
    state.tally.explained -= undo * (2 * pull - norm * (new + old))
    state.tally.largest = larger(state.tally.largest, norm * undo * undo)
    return undo
