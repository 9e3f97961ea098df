"""What it takes to compare a family in which the two sides share no steps, but only the optimum, as for Cox."""

from dataclasses import replace

import numpy as np

from pyglmsens.base.errors import RError
from pyglmsens.base.summary import number
from pyglmsens.mirror.glmnet import cross_validate, fit_path
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.tasks import CVTask, PathTask
from pyglmsens.results.cv import CVResult
from pyglmsens.verify import agreement, sides, ties
from pyglmsens.verify.agreement import Pair
from pyglmsens.verify.optimality import Solutions, glmnet_solutions, mirror_violation
from pyglmsens.verify.tolerances import (
    AT_TIGHT_THRESH,
    ITERATED,
    OPTIMUM,
)
from pyglmsens.verify.verdict import Check, Subject, any_failed, in_doubt

_LOOSER = 100  # times the threshold, at which an error is about ten times as large


def as_r_needs_it(problem: Problem) -> Problem:
    """Centre the columns if R would otherwise stop far from the optimum. Without an intercept, no fit changes."""
    if not problem.family.needs_centring_in_r:
        return problem
    dense = ties.dense_if_small(problem)
    return problem if dense.is_sparse else replace(dense, X=dense.X - np.average(dense.X, 0, dense.weights))


def _allowing_for_r_error(task: CVTask, pair: Pair, checks: list[Check]) -> list[Check]:
    """Doubt failures that are no larger than R's own error, which a run at a looser threshold shows."""
    looser = replace(task.options, thresh=_LOOSER * task.options.thresh)
    rough = replace(task, problem=as_r_needs_it(task.problem), options=looser)
    earlier = sides.run(lambda backend: cross_validate(rough, backend, 1), sides.R).result
    moves = {check.name: check.difference for check in agreement.glmnet_checks(replace(pair, ours=earlier))}
    if any(check.difference > moves.get(check.name, 0.0) for check in checks if any_failed([check])):
        return checks
    doubt = "R has not converged: its own answer moves by more between two tight thresholds than it differs from ours."
    return in_doubt(checks, doubt)


def _allowing_for_several_optima(task: CVTask, pair: Pair, checks: list[Check]) -> list[Check]:
    """Doubt failures if the fits differ although, on every training set, they are equally good."""
    if not any_failed(checks, Subject.FIT) and not any_failed([agreement.prediction_check(pair)]):
        return checks

    def solve_each(backend: str) -> list[Solutions]:
        found = []
        for fold in range(task.plan.nfolds):
            problem = task.problem.on_rows(np.flatnonzero(pair.ours.foldid != fold + 1))
            options = task.options.for_fold(fold)
            path = fit_path(PathTask(as_r_needs_it(problem), options), backend)
            found.append(glmnet_solutions(problem, options, path))
        return found

    training = sides.run_both(solve_each)
    ours = [glmnet_solutions(task.problem, task.options, pair.ours.fit), *training.native.result]
    theirs = [glmnet_solutions(task.problem, task.options, pair.theirs.fit), *training.r.result]
    unique = ties.unique_part_checks(
        pair.name, ours, theirs, pair.yardstick, objective_tolerance=OPTIMUM.value, fitted_tolerance=ITERATED.value
    )
    if any_failed(unique) or ties.coefficients_apart(ours, theirs, pair.yardstick) <= ITERATED.value:
        return checks + unique
    return in_doubt(checks, ties.SEVERAL, Subject.FIT, Subject.HELD_OUT, Subject.LENGTH, Subject.CHOICE) + unique


def optimality_checks(violations: dict[str, float]) -> list[Check]:
    return [
        Check(
            name=f"optimality: glmnet, {side}",
            subject=Subject.REFEREE,
            difference=violation,
            tolerance=AT_TIGHT_THRESH.errors,
            detail="The largest violation of the optimality conditions.",
            meaning=f"The {side} fit is not at the optimum",
        )
        for side, violation in violations.items()
    ]


def plain_call(task: CVTask, pair: Pair) -> tuple[CVResult | None, str]:
    """Return what a colleague gets from a plain call of ``cv.glmnet``, and a note that says why it differs."""
    call = f"A plain call of cv.glmnet, at thresh={task.options.thresh:g},"
    try:
        plain = sides.run(lambda backend: cross_validate(task, backend, 1), sides.R).result
    except RError as error:
        return None, f"{call} stops with an error. {error}"
    apart = pair.yardstick.paths_apart(pair.ours.fit, plain.fit, replace(pair, theirs=plain).shared)
    violation = mirror_violation(task.problem, task.options, plain.fit)
    cause = "R stops short of the optimum there"
    if task.problem.family.needs_centring_in_r:
        cause += ", the more so if columns have large means; for the checks it was given centred columns"
    return plain, (
        f"{call} gives lambda.min {number(plain.lambda_min)} for our {number(pair.ours.lambda_min)}, and coefficients "
        f"that differ by up to {number(100 * apart, 2)}% of the largest. {cause}. That call misses the optimality "
        f"conditions by {number(violation, 2)}."
    )


def allowing_for_other_solvers(task: CVTask, pair: Pair, checks: list[Check]) -> list[Check]:
    """Doubt any failures that R's own error accounts for, or a problem that has several solutions."""
    for allowing in (_allowing_for_r_error, _allowing_for_several_optima):
        if any_failed(checks):
            checks = allowing(task, pair, checks)
    return checks
