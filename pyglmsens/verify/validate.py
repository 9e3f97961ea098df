"""``validate``: from a user's data and options to the tasks that both engines run."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.adaptive.task import adaptive_task, tuning_named
from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats, TableLike, VectorLike
from pyglmsens.base.errors import InputError
from pyglmsens.base.output import FilePath
from pyglmsens.families.family import ResponseForm
from pyglmsens.families.registry import family_named
from pyglmsens.mirror.cv_task import cv_task
from pyglmsens.mirror.glmnet import mirror_problem
from pyglmsens.mirror.keywords import FamilyLike
from pyglmsens.problem.folds import plan_block_folds
from pyglmsens.problem.options import check_path_options
from pyglmsens.problem.preparation import BlocksLike, prepared, with_penalty_factor
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.tasks import CVTask
from pyglmsens.surrogate.listing import Interactions, TermOptions, list_terms
from pyglmsens.tables.names import Names, find_names
from pyglmsens.tables.runs import Selection, select_response
from pyglmsens.verify.compare_all import compare_engines
from pyglmsens.verify.compare_glmnet import trainable_task
from pyglmsens.verify.studies import SEARCH
from pyglmsens.verify.validation import Validation


def _with_terms(problem: Problem, options: TermOptions) -> Problem:
    return list_terms(problem, options).expand(problem)


def _mirror_task(problem: Problem, terms: TermOptions, always: Names | None, cv_options: dict[str, Any]) -> CVTask:
    forced = dict.fromkeys(find_names(always, problem.inputs.names, "keep always"), 0.0)
    expanded = _with_terms(with_penalty_factor(problem, forced or None), terms)
    task = trainable_task(expanded, **cv_options)
    if expanded.penalty_factor is None:
        return task
    factors = np.where(expanded.penalty_factor == 0, 0.0, task.options.penalty_factor)
    return replace(task, options=task.options.with_factors(factors))


def _factors_as_in(task: CVTask, problem: Problem) -> Floats | None:
    """Give ``problem``'s columns the task's penalty factors. A level that has no column there follows the others."""
    factors = task.options.penalty_factor
    if (factors == 1).all() or task.options.fold_factors is not None:
        return None
    by_name = dict(zip(task.problem.inputs.column_names, factors, strict=True))
    by_inputs = dict(zip(map(tuple, task.problem.owners), factors, strict=True))
    columns = zip(problem.inputs.column_names, map(tuple, problem.owners), strict=True)
    return np.array([by_name.get(name, by_inputs.get(inputs, 1.0)) for name, inputs in columns])


def _adaptive_problem(runs: Problem, terms: TermOptions, task: CVTask) -> Problem:
    """Take over the mirror's penalty factors, but no variant of its family, such as Efron's rule for ties."""
    family = replace(family_named(runs.family.name), classes=runs.family.classes)
    expanded = _with_terms(replace(runs, family=family), terms)
    return with_penalty_factor(expanded, _factors_as_in(task, expanded))


def validate(
    X: TableLike | FilePath,
    y: VectorLike | Names,
    *,
    n_boot: int = 20,
    tuning: str = "foldwise",
    gamma: float = 1.0,
    family: FamilyLike | None = None,
    strata: VectorLike | None = None,
    type_multinomial: str = "ungrouped",
    cox_ties: str = "breslow",
    weights: VectorLike | str | None = None,
    offset: VectorLike | str | None = None,
    blocks: BlocksLike = None,
    always: Names | None = None,
    degree: int | None = None,
    interactions: Interactions = False,
    steps: Mapping[str, float] | None = None,
    inputs: Names | None = None,
    ignore: Names | None = None,
    responses: pd.DataFrame | FilePath | None = None,
    failed: float | Iterable[float] | None = None,
    n_jobs: int | None = None,
    **cv_options: Any,
) -> Validation:
    """Run ``cv_glmnet``, ``adaptive_lasso`` and ``stable_ranking`` natively and in R, and measure every difference.

    R is given the data, the options and the seed, and no result of the native engine. For ``cv_glmnet`` it runs
    ``cv.glmnet``. For the foldwise and paper tunings it runs our own script on top of glmnet.

    Parameters
    ----------
    X, y, inputs, ignore, responses, failed, weights, offset, blocks, always, degree, interactions, steps
        As for :func:`analyze`, for one response. No terms are searched for, so the default degree is 1. To check a
        study that has searched, use its ``validate`` method.
    n_boot : int
        Resamples to compare; 0 skips the ranking.
    tuning, gamma
        As for :func:`adaptive_lasso`.
    family, strata, type_multinomial, cox_ties, n_jobs, **cv_options
        As for :func:`cv_glmnet`, ``seed`` included. The adaptive Lasso shares the penalty factors and the options for
        folds. Cox models are compared at the optimum, whatever ``thresh`` is.

    Returns
    -------
    Validation

    Raises
    ------
    RUnavailableError
        Without R, rpy2 or glmnet.

    Examples
    --------
    >>> import pyglmsens as gs  # needs R
    >>> X = gs.sample({"a": (0, 1), "b": (0, 1), "c": (0, 1)}, 40, seed=1)
    >>> print(gs.validate(X, X.a**2 - X.b, degree=2, n_boot=2, seed=1).verdict)
    PASSED: pyglmsens and R's glmnet ... agree in all ... checks at thresh=1e-07.
    """
    checks.known_options("validate", cv_options, cv_task, check_path_options, validate)
    n_boot = checks.whole_number(n_boot, "n_boot", least=0)
    if isinstance(degree, str) and degree == "auto":
        raise InputError("To check a model whose terms are searched for, validate the study that analyze returns.")
    every_level = tuning_named(tuning).every_level
    selection = Selection(
        inputs=inputs, ignore=ignore, responses=responses, failed=failed, blocks=blocks, weights=weights, offset=offset
    )
    is_joint = family is not None and family_named(family).form is not ResponseForm.NUMBER
    runs = select_response(X, y, selection, joint=is_joint)
    usual_family = "binomial" if runs.is_failure_flag else "gaussian"
    problem = mirror_problem(
        runs.X,
        runs.y,
        family=usual_family if family is None else family,
        weights=runs.weights,
        offset=runs.offset,
        strata=strata,
        type_multinomial=type_multinomial,
        cox_ties=cox_ties,
    )
    terms = TermOptions(degree=1 if degree is None else degree, interactions=interactions, steps=steps)
    task = _mirror_task(problem, terms, always, cv_options)

    adaptive = None
    if problem.family.supports_adaptive_lasso and not (problem.family.strata or problem.family.has_starts):
        problem = prepared(problem, blocks=runs.blocks, every_level=every_level)
        expanded = _adaptive_problem(problem, terms, task)
        plan = plan_block_folds(expanded, task.plan.nfolds, cv_options.get("foldid"), task.plan.seed)
        adaptive = adaptive_task(expanded, plan, tuning, gamma)
    result = compare_engines(task, adaptive, runs=problem, n_boot=n_boot, n_jobs=n_jobs)
    notes = (*result.notes, *runs.notes, *problem.notes)
    analyze_would_search = adaptive is not None and degree is None and interactions is False and steps is None
    return replace(
        result,
        response=runs.response,
        left_out_of_model=(SEARCH,) if analyze_would_search else (),
        notes=notes,
        sources=runs.provenance.files,
    )
