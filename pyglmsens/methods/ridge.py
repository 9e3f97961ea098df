"""Least squares and ridge regression, judged by leave-one-out error."""

import numpy as np

from pyglmsens.base.arrays import Floats, TableLike, VectorLike
from pyglmsens.methods.fitting import Job, Method
from pyglmsens.methods.spectrum import Spectrum
from pyglmsens.problem.preparation import BlocksLike
from pyglmsens.results.cv import first_least
from pyglmsens.results.fit import Fit

_LEVELS = np.logspace(4, -12, 97)  # in unit scale, where the Gram matrix has a diagonal of 1


def _held_out(job: Job, spectrum: Spectrum, levels: Floats) -> tuple[Floats, bool]:
    return job.judged_in_closed_form(
        lambda: spectrum.leave_one_out(job.problem.n_rows * levels)[0],
        lambda Z, y, _: Spectrum(Z, y).solutions(len(y) * levels),
    )


def _ols(job: Job) -> Fit:
    whole = job.whole
    inputs = job.problem.inputs
    spectrum = Spectrum(*whole.dense())
    no_penalty = np.zeros(1)
    held_out, leaves_one_out = _held_out(job, spectrum, no_penalty)
    varying = np.count_nonzero(whole.train.factors[:-1])
    summing_to_one = sum(inputs.indicated_levels(i) == levels for i, levels in inputs.levels.items())
    note = (
        f"The runs determine only {spectrum.rank} combinations of the {varying} columns, so this is the solution of "
        "minimum norm in standardised units."
    )
    notes = [note] if spectrum.rank < varying - summing_to_one else []
    theta = spectrum.solutions(no_penalty)[:, 0]
    return job.fit(whole, theta, held_out[:, 0], tuned={}, leaves_one_out=leaves_one_out, notes=notes)


def _ridge(job: Job) -> Fit:
    whole = job.whole
    spectrum = Spectrum(*whole.dense())
    held_out, leaves_one_out = _held_out(job, spectrum, _LEVELS)
    best = first_least(np.square(job.problem.y[:, None] - held_out).mean(axis=0))
    theta = spectrum.solutions(job.problem.n_rows * _LEVELS[[best]])[:, 0]
    tuned = {"lambda": float(_LEVELS[best]) * whole.y_scale}
    return job.fit(whole, theta, held_out[:, best], tuned=tuned, leaves_one_out=leaves_one_out)


OLS = Method("Least squares", _ols, nfolds=None)
RIDGE = Method("Ridge", _ridge, nfolds=None)


def ols(
    X: TableLike,
    y: VectorLike,
    *,
    blocks: BlocksLike = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Fit:
    """Fit least squares, of minimum norm if the columns outnumber the runs or are aliased.

    The error is leave-one-out, or with blocks that of ten folds. For diagnostics see :func:`least_squares`.

    Parameters
    ----------
    X, y, blocks, seed, n_jobs
        As for :func:`adaptive_lasso`, with a dense X and a continuous y.

    Returns
    -------
    Fit

    Examples
    --------
    >>> import numpy as np, pyglmsens as gs
    >>> random = np.random.RandomState(0)
    >>> X = random.normal(size=(50, 4))
    >>> fit = gs.ols(X, 2 * X[:, 0] - X[:, 1] + random.normal(0, 0.05, 50), seed=1)
    >>> fit.coef()[["V1", "V2"]].round(1).tolist()
    [2.0, -1.0]
    """
    return OLS(X, y, blocks=blocks, seed=seed, n_jobs=n_jobs)


def ridge(
    X: TableLike,
    y: VectorLike,
    *,
    blocks: BlocksLike = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Fit:
    """Fit glmnet's ridge at the lambda with the least leave-one-out error, or with blocks that of ten folds.

    Parameters
    ----------
    X, y, blocks, seed, n_jobs
        As for :func:`adaptive_lasso`, with a dense X and a continuous y.

    Returns
    -------
    Fit

    Examples
    --------
    >>> import numpy as np, pyglmsens as gs
    >>> random = np.random.RandomState(0)
    >>> X = random.normal(size=(50, 4))
    >>> fit = gs.ridge(X, 2 * X[:, 0] - X[:, 1] + random.normal(0, 0.05, 50), seed=1)
    >>> fit.coef()[["V1", "V2"]].round(1).tolist()
    [2.0, -1.0]
    """
    return RIDGE(X, y, blocks=blocks, seed=seed, n_jobs=n_jobs)
