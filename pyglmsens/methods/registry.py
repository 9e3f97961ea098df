"""The methods behind ``method=``."""

from functools import cache
from pkgutil import resolve_name

import numpy as np

from pyglmsens.adaptive.lasso import fit_adaptive
from pyglmsens.adaptive.task import adaptive_task, tuning_named
from pyglmsens.base.checks import choice
from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import option
from pyglmsens.methods.fitting import Method
from pyglmsens.methods.names import ADAPTIVE_LASSO, METHODS
from pyglmsens.mirror.cv_task import cv_task
from pyglmsens.mirror.glmnet import cross_validate
from pyglmsens.problem.folds import plan_block_folds
from pyglmsens.problem.problem import Problem, check_problem
from pyglmsens.results.fit import Fit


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
    """Fit a prepared problem by the named method. Without ``nfolds``, each has its own default."""
    tuning_named(tuning)
    if choice(method, "method", METHODS) == ADAPTIVE_LASSO:
        plan = plan_block_folds(problem, nfolds, None, seed)
        return fit_adaptive(adaptive_task(problem, plan, tuning), backend, n_jobs)
    if choice(backend, "backend", ("native", "r")) == "r":
        raise InputError(f"The R backend has only the adaptive Lasso, not '{method}'. Leave out {option('backend')}.")
    chosen: Method = resolve_name(f"pyglmsens.methods.{METHODS[method]}")
    return chosen.run(problem, nfolds=nfolds, seed=seed, n_jobs=n_jobs)


@cache
def load_engine(backend: str) -> None:
    """Make a first fit, so that timings show the engine's work and not its start."""
    X = np.sin(np.arange(60.0) ** 2).reshape(30, 2)
    task = cv_task(check_problem(X, X[:, 0] + np.cos(np.arange(30))), nfolds=3, seed=1)
    cross_validate(task, backend, 1)
    fit_adaptive(adaptive_task(task.problem, task.plan), backend, 1)
