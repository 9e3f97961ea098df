"""``cv_glmnet`` beside R's ``cv.glmnet``."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pyglmsens.base.errors import RError, collected_warnings
from pyglmsens.base.summary import number
from pyglmsens.mirror.cv_task import cv_task
from pyglmsens.mirror.glmnet import cross_validate
from pyglmsens.problem.folds import plan_block_folds
from pyglmsens.problem.options import PathOptions
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.random import checked_seed
from pyglmsens.problem.tasks import CVTask, PathTask
from pyglmsens.results.cv import CVResult
from pyglmsens.results.path import GlmnetPath
from pyglmsens.verify import agreement, sides, ties
from pyglmsens.verify.agreement import Pair
from pyglmsens.verify.aliases import allowing_for_aliases
from pyglmsens.verify.optimality import mirror_violation
from pyglmsens.verify.sides import Both
from pyglmsens.verify.tolerances import AT_TIGHT_THRESH, BY_SAME_STEPS, TIGHT_THRESH, Precision
from pyglmsens.verify.verdict import Check, Findings, Subject, any_failed, in_doubt

NAME = "glmnet"
_LOOSER = 100  # times the threshold, at which an error is about ten times as large


class GlmnetComparison(NamedTuple):
    task: CVTask  # as both sides ran it
    runs: Both[CVResult]
    findings: Findings
    r_default: CVResult | None  # where the comparison needed other settings: what R gives at the user's own


def trainable_task(problem: Problem, **cv_options: Any) -> CVTask:
    """Check the options of ``cv_glmnet``. If R's folds would leave too few rare events to train on, spread them out."""
    cv_options["seed"] = checked_seed(cv_options.get("seed"))
    if cv_options.get("foldid") is None and problem.family.events(problem.y) is not None:
        with collected_warnings():  # cv_task gives the same ones
            rows = replace(problem, blocks=None)
            cv_options["foldid"] = plan_block_folds(rows, cv_options.get("nfolds"), None, cv_options["seed"]).foldid
    return cv_task(problem, **cv_options)


def comparable_options(task: PathTask) -> PathOptions:
    """Tighten the threshold where only the optimum is common ground."""
    if task.problem.family.follows_r_steps:
        return task.options
    return replace(task.options, thresh=min(task.options.thresh, TIGHT_THRESH))


def precision_for(problem: Problem, path: GlmnetPath) -> Precision:
    return BY_SAME_STEPS if problem.family.follows_r_steps else AT_TIGHT_THRESH


def as_r_needs_it(problem: Problem) -> Problem:
    """Centre the columns if R would otherwise stop far from the optimum. Without an intercept, no fit changes."""
    if not problem.family.needs_centring_in_r:
        return problem
    dense = ties.dense_if_small(problem)
    return problem if dense.is_sparse else replace(dense, X=dense.X - np.average(dense.X, 0, dense.weights))


def _run_both(task: CVTask, n_jobs: int | None) -> Both[CVResult]:
    tasks = {sides.NATIVE: task, sides.R: replace(task, problem=as_r_needs_it(task.problem))}
    return sides.run_both(lambda backend: cross_validate(tasks[backend], backend, n_jobs))


def _pair(task: CVTask, runs: Both[CVResult]) -> Pair:
    pair = Pair(
        name=NAME,
        problem=task.problem,
        ours=runs.native.result,
        theirs=runs.r.result,
        precision=precision_for(task.problem, runs.native.result.fit),
        r_drew_folds=task.plan.foldid is None,
        r_found_lambdas=task.options.lambdas is None,
    )
    # R warns in the same way when a path ends at pmax, which is as asked.
    may_end_as_asked = task.options.pmax < task.problem.n_columns
    if may_end_as_asked and not any_failed(_strict_checks(pair)):
        return pair
    return replace(pair, r_stopped=runs.r.stopped)


def _strict_checks(pair: Pair) -> list[Check]:
    return agreement.path_checks(pair, agreement.lambda_1se_check(pair))


def _allowing_for_r_error(task: CVTask, pair: Pair, checks: list[Check]) -> list[Check]:
    """Doubt failures that are no larger than R's own error, which a run at a looser threshold shows."""
    looser = replace(task.options, thresh=_LOOSER * task.options.thresh)
    rough = replace(task, problem=as_r_needs_it(task.problem), options=looser)
    earlier = sides.run(lambda backend: cross_validate(rough, backend, 1), sides.R).result
    moves = {check.name: check.difference for check in _strict_checks(replace(pair, ours=earlier))}
    if any(check.difference > moves.get(check.name, 0.0) for check in checks if any_failed([check])):
        return checks
    doubt = "R has not converged: its own answer moves by more between two tight thresholds than it differs from ours."
    return in_doubt(checks, doubt)


def _optimality_checks(violations: dict[str, float]) -> list[Check]:
    return [
        Check(
            name=f"optimality: {NAME}, {side}",
            subject=Subject.REFEREE,
            difference=violation,
            tolerance=AT_TIGHT_THRESH.errors,
            detail="The largest violation of the optimality conditions.",
            meaning=f"The {side} fit is not at the optimum",
        )
        for side, violation in violations.items()
    ]


def _r_default(task: CVTask, pair: Pair) -> tuple[CVResult | None, str]:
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


def compare_glmnet(asked: CVTask, n_jobs: int | None) -> GlmnetComparison:
    task = replace(asked, options=comparable_options(asked), cv=replace(asked.cv, keep=True))
    runs = _run_both(task, n_jobs)
    pair = _pair(task, runs)

    def strict_checks_on(problem: Problem) -> list[Check]:
        other = replace(task, problem=problem)
        return _strict_checks(_pair(other, _run_both(other, n_jobs)))

    strict = _strict_checks(pair)
    findings = allowing_for_aliases(pair, task.options, strict, strict_checks_on) or Findings(strict)
    ours = mirror_violation(task.problem, task.options, pair.ours.fit)
    theirs = mirror_violation(task.problem, task.options, pair.theirs.fit)
    findings.checks = agreement.with_blame(findings.checks, ours, theirs)
    # An ordinary threshold leaves a fit too far from the optimum for that distance to be a check.
    if task.problem.family.follows_r_steps:
        return GlmnetComparison(task, runs, findings, None)
    if any_failed(findings.checks):
        findings.checks = _allowing_for_r_error(task, pair, findings.checks)
    findings.checks += _optimality_checks({"native": ours, "R": theirs})
    r_default, note = _r_default(asked, pair)
    findings.notes.append(note)
    return GlmnetComparison(task, runs, findings, r_default)
