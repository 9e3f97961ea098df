"""Coordinate descent along a path, visiting coordinates in glmnet's order.

At glmnet's default threshold the answer depends on that order, so it is kept exactly: the active set in order of
entry, then the candidate set in column order, then a check of all other columns (Friedman, Hastie and Tibshirani,
2010; Tibshirani et al., 2012). Gradients come from the candidates' products (``block``) or from the residual.
That choice changes no iterate, and follows cost alone.
"""

import math

from pyglmsens.base.arrays import Ints
from pyglmsens.runtime.jit import inlined, kernel, merged, subkernel
from pyglmsens.solvers import block
from pyglmsens.solvers.candidates import Descent, enters, move
from pyglmsens.solvers.memory import variable
from pyglmsens.solvers.rules import (
    HUGE_LAMBDA,
    LEAST_ALPHA,
    OUT_OF_ITERATIONS,
    SOLVED,
    TOO_MANY_COLUMNS,
    Rules,
    Trace,
    path_ends,
    strong_level,
)
from pyglmsens.solvers.screening import Screen, search
from pyglmsens.solvers.training import GRADIENT_SLACK, TrainingSet, add_column, find_residual, gradient_of

_EVERY_COLUMN = -1.0  # a level that admits them all


@subkernel
def _switch_to_residual(train: TrainingSet, state: Descent) -> None:
    state.tally.in_block = False
    find_residual(train, state.column, state.theta, state.tally.active, variable(0), len(train.residual))
    state.tally.shift = 0.0
    for i in range(len(train.residual)):
        train.residual[i] *= train.weights[i]


@inlined
def _pull_by_residual(train: TrainingSet, state: Descent, j: int) -> float:
    """Return the gradient that candidate j would have if its own coefficient were 0."""
    return gradient_of(train, j, train.residual, state.tally.shift) + train.norms[j] * state.theta[state.place[j]]


@inlined
def _admit(train: TrainingSet, screen: Screen, state: Descent, level: float) -> int:
    """Make candidates of the columns last found whose gradient exceeds ``level`` times their penalty factor.

    A negative level admits them all.
    """
    tally = state.tally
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
    if tally.in_block and tally.candidates > len(state.block):
        _switch_to_residual(train, state)
    if tally.in_block:
        block.add_waiting(train, state, before, screen.gradients)
    return tally.candidates - before


@merged
def _activate(train: TrainingSet, state: Descent, j: int) -> None:
    """Move candidate j to the end of the active set."""
    tally = state.tally
    if tally.in_block and tally.active == state.block.shape[1]:
        _switch_to_residual(train, state)
    new = tally.active
    old = state.place[j]
    displaced = state.column[new]
    state.column[old] = displaced
    state.place[displaced] = old
    state.column[new] = j
    state.place[j] = new
    tally.active += 1
    if tally.in_block:
        block.add_active(train, state, new, old)


@subkernel
def _visit_by_residual(
    train: TrainingSet, state: Descent, columns: Ints, first: int, count: int, l1: float, l2: float
) -> int:
    """Do as ``block.visit`` does, for any list of candidates."""
    for position in range(first, count):
        j = columns[position]
        k = state.place[j]
        pull = _pull_by_residual(train, state, j)
        if k < state.tally.active:
            undo = move(state, j, k, pull, l1, l2)
            if undo != 0:
                state.tally.shift += add_column(train, j, undo, train.residual)
        elif enters(state, j, pull, l1, l2):
            return position
    return count


@merged
def _sweep_candidates(train: TrainingSet, state: Descent, l1: float, l2: float) -> None:
    """Step each candidate in column order. One that moves for the first time becomes active."""
    tally = state.tally
    if tally.sorted < tally.candidates:
        tally.sorted = 0
        for j in range(len(state.place)):
            state.visits[tally.sorted] = j
            tally.sorted += state.place[j] >= 0
    tally.passes += 1
    tally.largest = 0.0
    position = variable(0)
    while True:
        if tally.in_block:
            position = block.visit(state, position, l1, l2)
        else:
            position = _visit_by_residual(train, state, state.visits, position, tally.candidates, l1, l2)
        if position == tally.candidates:
            return
        _activate(train, state, state.visits[position])


@merged
def _converge_active(train: TrainingSet, state: Descent, rules: Rules, l1: float, l2: float) -> bool:
    """Sweep the active set until a sweep is quiet. Return False if the iterations run out first."""
    tally = state.tally
    tally.iterated = True
    while True:
        tally.passes += 1
        tally.largest = 0.0
        if tally.in_block:
            block.sweep_active(state, l1, l2)
        else:
            _visit_by_residual(train, state, state.column, variable(0), tally.active, l1, l2)
        if tally.largest < rules.thresh:
            return True
        if tally.passes > rules.maxit or state.stop[0]:
            return False


@merged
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
        _sweep_candidates(train, state, l1, l2)
        restless = tally.largest >= rules.thresh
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
            if rules.screened:
                gradient = screen.gradients[j]
            elif state.tally.in_block:
                gradient = block.pull_at(state, state.place[j])
            else:
                gradient = _pull_by_residual(train, state, j)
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
        nonzero = variable(0)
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
