"""Orthogonal matching pursuit."""

from operator import methodcaller

import numpy as np
from scipy.linalg import lapack

from pyglmsens.base.arrays import Floats, TableLike, VectorLike
from pyglmsens.methods.fitting import Job, Method
from pyglmsens.problem.preparation import BlocksLike
from pyglmsens.results.fit import Fit
from pyglmsens.solvers.paths import Path
from pyglmsens.solvers.training import GRADIENT_SLACK


class _Pursuit(Path):
    """Point k is least squares on the first k columns chosen, each for its correlation with the residual."""

    def solve(self, lambdas: Floats, points: slice) -> None:
        p = self.n_columns
        most = len(lambdas) - 1
        everything = np.arange(p + 1)
        chosen = []
        # Row k holds the products of every column, and the response, with the k-th orthonormal direction.
        directions = np.empty((most, p + 1))
        gradient = self.sub.products_with(p, everything, np.empty(p + 1))
        for k in range(most):
            sizes = np.abs(gradient[:p])
            largest = sizes.max()
            j = int((sizes >= largest - GRADIENT_SLACK).argmax())
            row = self.sub.products_with(j, everything, directions[k])
            row -= directions[:k, j] @ directions[:k]
            if largest <= 10 * GRADIENT_SLACK or row[j] <= 1e-12:
                break
            row /= row[j] ** 0.5
            gradient -= row[p] * row
            chosen.append(j)
        size = len(chosen)
        theta = np.zeros((most + 1, size))
        if size:
            inverse = lapack.dtrtri(np.triu(directions[:size, chosen]))[0]
            np.cumsum(inverse.T * directions[:size, p:], axis=0, out=theta[1 : size + 1])
            theta[size + 1 :] = theta[size]
        self.record(0, np.array(chosen, dtype=np.int64), theta)


def _omp(job: Job) -> Fit:
    sets = job.training_sets()
    sizes = np.arange(max(1, min(job.problem.X.shape) // 2) + 1.0)
    paths = [_Pursuit(sets.design, sub, len(sizes), len(sizes)) for sub in sets.subs]
    job.workers.map(methodcaller("solve", sizes, slice(None)), paths, "Cross-validating")
    stage = sets.stage(paths, sizes)
    note = f"The pursuit stopped at its limit of {stage.best} columns, so it may miss some. Try the adaptive Lasso."
    is_at_limit = stage.best == len(sizes) - 1 < job.problem.n_columns
    return job.fit_of_stage(sets, stage, {"size": stage.best}, [note] if is_at_limit else [])


OMP = Method("Orthogonal matching pursuit", _omp, nfolds=5)


def omp(
    X: TableLike,
    y: VectorLike,
    *,
    blocks: BlocksLike = None,
    nfolds: int = 5,
    foldid: VectorLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Fit:
    """Fit by orthogonal matching pursuit, with the number of columns chosen by cross-validation.

    As in Lin and Yu, at most min(n, p) / 2 columns are selected.

    Parameters
    ----------
    X, y, blocks, nfolds, foldid, seed, n_jobs
        As for :func:`adaptive_lasso`, with a dense X and a continuous y.

    Returns
    -------
    Fit

    Examples
    --------
    >>> import numpy as np, pyglmsens as gs
    >>> random = np.random.RandomState(0)
    >>> X = random.normal(size=(50, 4))
    >>> fit = gs.omp(X, 2 * X[:, 0] - X[:, 1] + random.normal(0, 0.05, 50), seed=1)
    >>> fit.coef()[["V1", "V2"]].round(1).tolist()
    [2.0, -1.0]
    """
    return OMP(X, y, blocks=blocks, nfolds=nfolds, foldid=foldid, seed=seed, n_jobs=n_jobs)
