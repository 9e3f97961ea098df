"""``cv_glmnet`` beside R's ``cv.glmnet``."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pyglmsens.base.errors import collected_warnings
from pyglmsens.mirror.cv_task import cv_task
from pyglmsens.mirror.glmnet import cross_validate
from pyglmsens.problem.folds import plan_block_folds
from pyglmsens.problem.options import PathOptions
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.random import checked_seed
from pyglmsens.problem.tasks import CVTask, PathTask
from pyglmsens.results.cv import CVResult
from pyglmsens.verify import agreement, at_optimum, sides
from pyglmsens.verify.agreement import Pair
from pyglmsens.verify.optimality import mirror_violation
from pyglmsens.verify.other_steps import allowing_for_aliases, allowing_for_separation
from pyglmsens.verify.sides import Both
from pyglmsens.verify.tolerances import (
    AT_TIGHT_THRESH,
    BY_NEARLY_SAME_STEPS,
    BY_SAME_STEPS,
    TIGHT_THRESH,
    Precision,
)
from pyglmsens.verify.verdict import Check, Findings, any_failed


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


def precision_for(task: PathTask) -> Precision:
    family = task.problem.family
    options = task.options
    if not family.follows_r_steps:
        return AT_TIGHT_THRESH
    has_limits_on_groups = family.grouped and np.isfinite([options.lower_limits, options.upper_limits]).any()
    if family.only_differences_matter and (has_limits_on_groups or task.problem.offset is not None):
        return BY_NEARLY_SAME_STEPS
    return BY_SAME_STEPS


def _run_both(task: CVTask, n_jobs: int | None) -> Both[CVResult]:
    tasks = {sides.NATIVE: task, sides.R: replace(task, problem=at_optimum.as_r_needs_it(task.problem))}
    return sides.run_both(lambda backend: cross_validate(tasks[backend], backend, n_jobs))


def _pair(task: CVTask, runs: Both[CVResult]) -> Pair:
    pair = Pair(
        name="glmnet",
        problem=task.problem,
        ours=runs.native.result,
        theirs=runs.r.result,
        precision=precision_for(task),
        r_drew_folds=task.plan.foldid is None,
        r_found_lambdas=task.options.lambdas is None,
    )
    # R warns in the same way when a path ends at pmax, which is as asked.
    may_end_as_asked = task.options.pmax < task.problem.n_columns
    if may_end_as_asked and not any_failed(agreement.glmnet_checks(pair)):
        return pair
    return replace(pair, r_stopped=runs.r.stopped)


def compare_glmnet(asked: CVTask, n_jobs: int | None) -> GlmnetComparison:
    task = replace(asked, options=comparable_options(asked), cv=replace(asked.cv, keep=True))
    runs = _run_both(task, n_jobs)
    pair = _pair(task, runs)

    def strict_checks_on(problem: Problem) -> list[Check]:
        other = replace(task, problem=problem)
        return agreement.glmnet_checks(_pair(other, _run_both(other, n_jobs)))

    strict = agreement.glmnet_checks(pair)
    findings = allowing_for_aliases(pair, task.options, strict, strict_checks_on)
    findings = findings or allowing_for_separation(pair, task.options, strict) or Findings(strict)
    ours = mirror_violation(task.problem, task.options, pair.ours.fit)
    theirs = mirror_violation(task.problem, task.options, pair.theirs.fit)
    findings.checks = agreement.with_blame(findings.checks, ours, theirs)
    # An ordinary threshold leaves a fit too far from the optimum for that distance to be a check.
    if task.problem.family.follows_r_steps:
        return GlmnetComparison(task, runs, findings, None)
    findings.checks = at_optimum.allowing_for_other_solvers(task, pair, findings.checks)
    findings.checks += at_optimum.optimality_checks({"native": ours, "R": theirs})
    r_default, note = at_optimum.plain_call(asked, pair)
    findings.notes.append(note)
    return GlmnetComparison(task, runs, findings, r_default)
