"""The adaptive Lasso (Zou, 2006; Lin and Yu, 2017)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyglmsens.core.adaptive import AdaptiveFit, at_lambda_min
from pyglmsens.core.cv import CVResult
from pyglmsens.core.folds import FoldPlan, plan_folds
from pyglmsens.core.options import AdaptiveOptions, check_adaptive_options
from pyglmsens.core.problem import Problem, check_problem, warn_of_constant_response
from pyglmsens.models.engines import Engine, engine

_OPTIMISTIC = 'With tuning="glmnet" the weights have seen the held-out rows, so this error is too low.'


@dataclass(frozen=True, eq=False)
class AdaptiveTask:
    """An adaptive Lasso's checked input. Rows of zero weight are gone before any fold or resample is drawn."""

    given: Problem
    problem: Problem
    options: AdaptiveOptions
    plan: FoldPlan
    engine: Engine
    n_jobs: int | None

    def fit(self) -> AdaptiveFit:
        stages = self.engine.adaptive_lasso(self.problem, self.options, self.plan, self.n_jobs)
        warn_of_constant_response(self.problem, stages.final.foldid)
        tuning = self.options.tuning
        caveats = (_OPTIMISTIC,) if tuning == "glmnet" else ()
        final = replace(self._on_given_rows(stages.final), notes=caveats)
        return AdaptiveFit(
            method="Adaptive Lasso" if tuning == "foldwise" else f"Adaptive Lasso, {tuning} tuning",
            **at_lambda_min(final),
            scales=self.problem.column_scales(),
            notes=(*self.given.notes, *caveats),
            initial=self._on_given_rows(stages.initial),
            cv=final,
            penalty_factor=stages.penalty_factor,
            tuning=tuning,
            gamma=self.options.gamma,
        )

    def _on_given_rows(self, stage: CVResult) -> CVResult:
        """Put back the rows of zero weight, in no fold (0) and without predictions."""
        foldid, preval = np.zeros(self.given.n_rows, np.int64), np.full((self.given.n_rows, len(stage.cvm)), np.nan)
        foldid[self.given.weighted_rows], preval[self.given.weighted_rows] = stage.foldid, stage.fit_preval
        return replace(stage, fit=replace(stage.fit, notes=self.given.notes), foldid=foldid, fit_preval=preval)


def adaptive_task(
    problem: Problem,
    *,
    tuning: str,
    gamma: float,
    nfolds: int,
    foldid: ArrayLike | None,
    seed: int | None,
    n_jobs: int | None,
    backend: str,
) -> AdaptiveTask:
    options = check_adaptive_options(tuning, gamma)
    plan = plan_folds(problem, nfolds, foldid, seed).on_rows(problem.weighted_rows)
    return AdaptiveTask(problem, problem.without_unweighted_rows(), options, plan, engine(backend), n_jobs)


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
        As for :func:`cv_glmnet`. Both stages use the same folds.
    tuning : "foldwise", "glmnet" or "paper"
        ``"foldwise"`` finds b' anew on every training set, so the reported error is honest, and follows each grid
        as deep as the data need. ``"glmnet"`` is the usual R recipe of two ``cv.glmnet`` calls, whose error is too
        low. ``"paper"`` is Lin and Yu's Algorithm 2, with one lambda for both stages.
    gamma : float
        The power of the weights.
    """
    problem = check_problem(X, y, weights=weights, family=family)
    return adaptive_task(
        problem, tuning=tuning, gamma=gamma, nfolds=nfolds, foldid=foldid, seed=seed, n_jobs=n_jobs, backend=backend
    ).fit()
