"""The eleven methods behind ``method=``."""

from functools import cache

import numpy as np

from pyglmsens.adaptive.lasso import adaptive_task, fit_adaptive
from pyglmsens.base.checks import choice
from pyglmsens.base.errors import InputError
from pyglmsens.methods.fitting import Method
from pyglmsens.mirror.glmnet import cross_validate, cv_task
from pyglmsens.problem.folds import honest_folds
from pyglmsens.problem.problem import Problem, check_problem
from pyglmsens.results.fit import Fit

NAMES = (
    "ols",
    "omp",
    "lasso",
    "ridge",
    "elastic_net",
    "adaptive_lasso",
    "dantzig",
    "bayesian_lasso",
    "bayesian_ridge",
    "ard",
    "l_half",
)


def _others() -> dict[str, Method]:
    # These import SciPy's linear algebra, which the default method does without.
    from pyglmsens.methods import ard, bayesian_lasso, bayesian_ridge, dantzig, l_half, lasso, omp, ridge

    return {
        "ols": ridge.OLS,
        "omp": omp.OMP,
        "lasso": lasso.LASSO,
        "ridge": ridge.RIDGE,
        "elastic_net": lasso.ELASTIC_NET,
        "dantzig": dantzig.DANTZIG,
        "bayesian_lasso": bayesian_lasso.BAYESIAN_LASSO,
        "bayesian_ridge": bayesian_ridge.BAYESIAN_RIDGE,
        "ard": ard.ARD,
        "l_half": l_half.L_HALF,
    }


def fit_by(
    method: str,
    problem: Problem,
    seed: int,
    n_jobs: int | None,
    *,
    nfolds: int | None = None,
    tuning: str = "foldwise",
    backend: str = "native",
) -> Fit:
    """Fit a checked problem by the named method. Without ``nfolds``, each has its own default."""
    if choice(method, "method", NAMES) == "adaptive_lasso":
        plan = honest_folds(problem, nfolds, None, seed)
        return fit_adaptive(adaptive_task(problem, plan, tuning), backend, n_jobs)
    if choice(backend, "backend", ("native", "r")) == "r":
        raise InputError(f"The R backend has only the adaptive Lasso, not '{method}'. Use the native backend.")
    chosen = _others()[method]
    return chosen.run(problem, chosen.plan(problem, nfolds, None, seed), n_jobs)


@cache
def load_engine(backend: str) -> None:
    """Make a first fit, so that timings show the engine's work and not its start."""
    X = np.sin(np.arange(60.0) ** 2).reshape(30, 2)
    task = cv_task(check_problem(X, X[:, 0] + np.cos(np.arange(30))), nfolds=3, seed=1)
    cross_validate(task, backend, 1)
    fit_adaptive(adaptive_task(task.problem, task.plan), backend, 1)
