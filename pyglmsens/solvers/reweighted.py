"""The path of every family but the gaussian, by reweighted least squares.

A *round* approximates the loss by a quadratic, and has an inner solver improve the candidates' coefficients on it.
Rounds repeat until one hardly moves. Then any other column whose gradient exceeds its penalty becomes a candidate.
The inner solver is chosen by the type of its state, so only those in use are compiled.
"""

import math
from typing import Any

from numba.extending import overload

from pyglmsens.families.kernels import EVERY_GRADIENT, EVERY_RESPONSE, evaluate
from pyglmsens.runtime.jit import SUBKERNEL_OPTIONS, inlined, kernel, merged, subkernel
from pyglmsens.solvers.groups import Groups
from pyglmsens.solvers.groups import improve as improve_groups
from pyglmsens.solvers.model import (
    Model,
    active_or_intercept,
    admit,
    drop_anchor,
    halve_move,
    intercept_of,
    may_go_on,
    penalty_cost,
    search_outside,
    slack,
)
from pyglmsens.solvers.newton import Newton
from pyglmsens.solvers.newton import improve as improve_newton
from pyglmsens.solvers.rules import (
    HUGE_LAMBDA,
    LEAST_ALPHA,
    OUT_OF_ITERATIONS,
    SOLVED,
    Rules,
    Trace,
    path_ends,
    strong_level,
)
from pyglmsens.solvers.screening import Screen
from pyglmsens.solvers.sweeps import Sweeps
from pyglmsens.solvers.sweeps import improve as improve_sweeps
from pyglmsens.solvers.training import TrainingSet

Inner = Sweeps | Groups | Newton
_INNER_SOLVERS = {Sweeps: improve_sweeps, Groups: improve_groups, Newton: improve_newton}

_MOST_HALVINGS = 100
_LOSS_ROUNDING = 1e-12  # relative to the terms that a loss is summed from


def _improve(state: Inner, train: TrainingSet, model: Model, rules: Rules, l1: float, l2: float) -> float:
    """Run one round of the inner solver, which moves ``theta`` and ``eta``. Return the squared size of the move."""
    raise NotImplementedError("Only kernels can call this.")


# Inlined, since a call would copy every field of the state, which takes as long as a round on a small problem.
@overload(_improve, strict=False, jit_options={"forceinline": True, **SUBKERNEL_OPTIONS})  # type: ignore[untyped-decorator]
def _choose_inner_solver(state: Any, train: Any, model: Any, rules: Any, l1: Any, l2: Any) -> Any:
    return _INNER_SOLVERS[state.instance_class]


@subkernel
def _loss_rounding(model: Model) -> float:
    size = 0.0
    for place in range(model.tally.active + 1):
        size += abs(model.theta[0, active_or_intercept(model, place)])
    return _LOSS_ROUNDING * (abs(model.tally.loss) + abs(model.traits.saturated) + size * model.traits.gradient_scale)


@subkernel
def _evaluate_guarded(train: TrainingSet, model: Model, l1: float, l2: float, ceiling: float) -> None:
    """Evaluate the family, halving the move for as long as the objective is above the ceiling."""
    tally = model.tally
    tally.halvings = 0
    while True:
        tally.loss = evaluate(model.rows, EVERY_RESPONSE)
        if tally.loss + penalty_cost(model, l1, l2) <= ceiling or tally.halvings == _MOST_HALVINGS:
            return
        halve_move(train, model)
        tally.halvings += 1


@inlined
def _intercept_move(model: Model) -> float:
    """Return the squared move of a single response's intercept, which R weights by the curvature where it arrived."""
    curvature = 0.0
    for value in model.rows.curvatures[0]:
        curvature += value
    return curvature * (model.theta[0, -1] - model.anchor[0, -1]) ** 2


@merged
def _round(train: TrainingSet, model: Model, inner: Inner, rules: Rules, penalty: float) -> bool:
    """Run one round, and evaluate the family where it ends. Tell whether it hardly moved."""
    tally = model.tally
    guarded = model.traits.guarded
    l1 = penalty * rules.alpha
    l2 = penalty * (1 - rules.alpha)
    ceiling = tally.loss + penalty_cost(model, l1, l2) + _loss_rounding(model) if guarded else math.inf
    drop_anchor(model)
    is_quiet = _improve(inner, train, model, rules, l1, l2) < tally.tolerance
    tally.rounds += 1
    if tally.status != SOLVED:
        return False
    if guarded:
        _evaluate_guarded(train, model, l1, l2, ceiling)
    elif is_quiet:
        tally.loss = evaluate(model.rows, EVERY_RESPONSE)
    else:
        evaluate(model.rows, EVERY_GRADIENT if model.traits.grouped else 0)  # all that the next round starts from
    if len(model.theta) == 1 and not guarded:
        return is_quiet and _intercept_move(model) < tally.tolerance
    return is_quiet


@merged
def _solve(
    train: TrainingSet, screen: Screen, model: Model, inner: Inner, rules: Rules, penalty: float, watch: float
) -> int:
    """Solve at one lambda from the present coefficients. Gradients above ``watch`` are left in the screen."""
    tally = model.tally
    tally.rounds = 0
    while True:
        is_quiet = _round(train, model, inner, rules, penalty)
        is_done = is_quiet and tally.active <= rules.pmax and not model.stop[0]
        if not is_done and not may_go_on(model, rules):
            return tally.status
        if not math.isfinite(tally.loss + penalty_cost(model, 1.0, 0.0) + model.theta[0, -1]):
            return OUT_OF_ITERATIONS  # the steps have run away
        if is_quiet:
            search_outside(train, screen, model, watch)
            if not admit(train, screen, model, penalty * rules.alpha):
                return SOLVED


@subkernel
def _lambda_max(train: TrainingSet, screen: Screen, model: Model, rules: Rules) -> float:
    largest = 0.0
    for j in range(intercept_of(model)):
        factor = model.penalty.factors[j]
        if 0 < factor < math.inf and screen.gradients[j] > slack(train, model, j):
            largest = max(largest, screen.gradients[j] / factor)
    return largest / max(rules.alpha, LEAST_ALPHA)


@subkernel
def _write_down(model: Model, trace: Trace, k: int) -> int:
    """Store the intercepts and then each active column's coefficients as point k. Count the columns in use."""
    tally = model.tally
    responses = len(model.theta)
    out = trace.coefficients[k]
    nonzero = 0
    for c in range(responses):
        out[c] = model.theta[c, -1]
    for place in range(tally.active):
        is_used = False
        for c in range(responses):
            value = out[(place + 1) * responses + c] = model.theta[c, model.active[place]]
            is_used |= value != 0
        nonzero += is_used
    trace.sizes[k] = (tally.active + 1) * responses
    trace.explained[k] = (tally.null_loss - tally.loss) / (tally.null_loss - model.traits.saturated) if nonzero else 0.0
    return nonzero


@kernel
def follow_path(
    train: TrainingSet, screen: Screen, model: Model, inner: Inner, rules: Rules, trace: Trace, ceiling: float
) -> tuple[int, int]:
    """Solve at each lambda, or until a fit explains more than ``ceiling``. The family must have been evaluated.

    Return the number of points solved and why the path ended. After ``HUGE_LAMBDA``, the previous lambda counts as
    the smallest that selects no penalised column. This can be called again with smaller lambdas.
    """
    tally = model.tally
    lambdas = trace.lambdas
    automatic = rules.step > 0
    for k in range(len(lambdas)):
        if automatic:
            lambdas[k] = tally.previous_lambda * rules.step if k else HUGE_LAMBDA
        penalty = lambdas[k]
        level = strong_level(rules, penalty, tally.previous_lambda)
        if level < tally.watched:
            search_outside(train, screen, model, max(level, 0.0))
        admit(train, screen, model, level)
        following = penalty * rules.step if automatic else lambdas[min(k + 1, len(lambdas) - 1)]
        tally.watched = 0.0 if penalty == HUGE_LAMBDA else max(strong_level(rules, following, penalty), 0.0)
        status = _solve(train, screen, model, inner, rules, penalty, tally.watched)
        if status != SOLVED:
            return k, status
        tally.previous_lambda = _lambda_max(train, screen, model, rules) if penalty == HUGE_LAMBDA else penalty
        nonzero = _write_down(model, trace, k)
        if automatic and tally.previous_lambda == 0:  # there is nothing to select
            lambdas[k] = 0.0
            return k + 1, SOLVED
        if trace.explained[k] > ceiling or path_ends(rules, trace.explained, k, nonzero):
            return k + 1, SOLVED
    return len(lambdas), SOLVED
