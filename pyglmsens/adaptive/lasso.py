"""The adaptive Lasso (Zou, 2006; Lin and Yu, 2017)."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyglmsens.adaptive.engines import engine
from pyglmsens.adaptive.fit import AdaptiveFit, at_lambda_min
from pyglmsens.base.errors import InputError, warn
from pyglmsens.problem.folds import FoldPlan, honest_folds, require_trainable
from pyglmsens.problem.options import check_adaptive_options
from pyglmsens.problem.problem import Problem, check_problem, warn_of_constant_response
from pyglmsens.problem.tasks import AdaptiveTask
from pyglmsens.results.cv import CVResult

_OPTIMISTIC = 'With tuning="glmnet" the weights have seen the held-out rows, so this error is too low.'


def adaptive_task(problem: Problem, plan: FoldPlan, tuning: str = "foldwise", gamma: float = 1.0) -> AdaptiveTask:
    options = check_adaptive_options(tuning, gamma)
    if problem.family.n_responses or (tuning == "paper" and not problem.family.is_gaussian):
        raise InputError(
            "The adaptive Lasso is for the gaussian, binomial, poisson and cox families, and its paper tuning for "
            "the gaussian alone. Use cv_glmnet for the others."
        )
    task = AdaptiveTask(problem, problem.without_unweighted_rows(), options, plan.on_rows(problem.weighted_rows))
    require_trainable(task.problem, task.plan)
    return task


def _on_given_rows(stage: CVResult, given: Problem) -> CVResult:
    """Put back the rows of zero weight, in no fold (0) and without predictions."""
    foldid, preval = np.zeros(given.n_rows, np.int64), np.full((given.n_rows, len(stage.cvm)), np.nan)
    foldid[given.weighted_rows], preval[given.weighted_rows] = stage.foldid, stage.fit_preval
    return replace(stage, fit=replace(stage.fit, notes=given.notes), foldid=foldid, fit_preval=preval)


def fit_adaptive(task: AdaptiveTask, backend: str, n_jobs: int | None) -> AdaptiveFit:
    stages = engine(backend).adaptive_lasso(task.problem, task.options, task.plan, n_jobs)
    warn_of_constant_response(task.problem, stages.final.foldid)
    if task.problem.family.link == "log odds" and stages.final.fit.dev_ratio[stages.final.index_min] > 0.99:
        warn("The inputs separate the classes almost perfectly, so the sizes of the coefficients mean little.")
    tuning = task.options.tuning
    caveats = (_OPTIMISTIC,) if tuning == "glmnet" else ()
    final = replace(_on_given_rows(stages.final, task.given), notes=caveats)
    return AdaptiveFit(
        method="Adaptive Lasso" if tuning == "foldwise" else f"Adaptive Lasso, {tuning} tuning",
        **at_lambda_min(final),
        scales=task.problem.column_scales(),
        notes=(*task.given.notes, *caveats),
        initial=_on_given_rows(stages.initial, task.given),
        cv=final,
        penalty_factor=stages.penalty_factor,
        task=task,
    )


def adaptive_lasso(
    X: Any,
    y: ArrayLike,
    *,
    tuning: str = "foldwise",
    gamma: float = 1.0,
    family: str = "gaussian",
    weights: ArrayLike | None = None,
    nfolds: int = 10,
    foldid: ArrayLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    backend: str = "native",
) -> AdaptiveFit:
    """Fit a Lasso, then a second one that penalises each input by how small the first found it.

    With standardised coefficients b, and b' those of the first stage, the second minimises
    ``sum(w * residual**2) / 2 + lambda * sum(|b| / |b'|**gamma)`` over the columns with b' != 0.

    Parameters
    ----------
    X, y, family, weights, nfolds, foldid, seed, n_jobs, backend
        As for :func:`cv_glmnet`. The family is gaussian, binomial, poisson or cox. Both stages use the same folds.
    tuning : "foldwise", "glmnet" or "paper"
        ``"foldwise"`` finds b' anew on every training set, so the reported error is honest, and follows each grid
        as deep as the data need. ``"glmnet"`` is the usual R recipe of two ``cv.glmnet`` calls, whose error is too
        low. ``"paper"`` is Lin and Yu's Algorithm 2, with one lambda for both stages.
    gamma : float
        The power of the weights.
    """
    problem = check_problem(X, y, weights=weights, family=family, sparse=True)
    return fit_adaptive(
        adaptive_task(problem, honest_folds(problem, nfolds, foldid, seed), tuning, gamma), backend, n_jobs
    )
