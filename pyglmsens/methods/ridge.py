"""Least squares and ridge regression, judged by leave-one-out error."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyglmsens.methods.fitting import Job, Method
from pyglmsens.methods.spectrum import Spectrum
from pyglmsens.results.cv import first_least
from pyglmsens.results.fit import Fit

_LEVELS = np.logspace(4, -12, 97)  # in unit scale, where the Gram matrix has a diagonal of 1


def _ols(job: Job) -> Fit:
    whole, none = job.whole, np.zeros(1)
    spectrum = Spectrum(*whole.dense(), job.problem.copies)
    held_out = job.problem.y - whole.y_scale * spectrum.leave_one_out(none)[0][:, 0]
    varying = np.count_nonzero(whole.train.factors[:-1])
    note = (
        f"The runs determine only {spectrum.rank} combinations of the {varying} columns, so this is the solution of "
        "minimum norm in standardised units."
    )
    notes = [note] if spectrum.rank < varying else []
    return job.fit(whole, spectrum.solutions(none)[:, 0], held_out, None, {}, notes=notes)


def _ridge(job: Job) -> Fit:
    whole, penalties = job.whole, job.problem.n_rows * _LEVELS
    spectrum = Spectrum(*whole.dense(), job.problem.copies)
    residuals = spectrum.leave_one_out(penalties)[0]
    best = first_least((residuals**2).mean(axis=0))
    theta, held_out = spectrum.solutions(penalties[[best]])[:, 0], job.problem.y - whole.y_scale * residuals[:, best]
    return job.fit(whole, theta, held_out, None, {"lambda": float(_LEVELS[best]) * whole.y_scale})


OLS, RIDGE = Method("Least squares", _ols, nfolds=None), Method("Ridge", _ridge, nfolds=None)


def ols(X: Any, y: ArrayLike, *, seed: int | None = None, n_jobs: int | None = None) -> Fit:
    """Fit least squares, of minimum norm if the columns outnumber the runs or are aliased.

    The error is the leave-one-out error, so ``seed`` changes nothing. For diagnostics see :func:`least_squares`.
    """
    return OLS(X, y, seed=seed, n_jobs=n_jobs)


def ridge(X: Any, y: ArrayLike, *, seed: int | None = None, n_jobs: int | None = None) -> Fit:
    """Fit glmnet's ridge at the lambda with the least leave-one-out error, so that ``seed`` changes nothing."""
    return RIDGE(X, y, seed=seed, n_jobs=n_jobs)
