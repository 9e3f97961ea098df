"""The Dantzig selector (Candès and Tao, 2007), a linear program at each lambda."""

import numpy as np

from pyglmsens.adaptive import grid
from pyglmsens.base.arrays import Floats, Ints, TableLike, VectorLike
from pyglmsens.base.errors import InputError
from pyglmsens.methods import dual_simplex
from pyglmsens.methods.fitting import Job, Method
from pyglmsens.problem.preparation import BlocksLike
from pyglmsens.results.fit import Fit
from pyglmsens.solvers.design import Design, Subproblem
from pyglmsens.solvers.paths import Path

MOST_COLUMNS = 1200  # the time grows with their cube, and each training set keeps two square matrices
_DEEPEST_POINT = 7 * grid.STEPS_PER_DECADE  # below this, lambda nears the rounding errors of the program


class _DantzigPath(Path):
    def __init__(self, design: Design, sub: Subproblem, stop: Ints) -> None:
        Z, y = sub.dense()
        super().__init__(design, sub, grid.LENGTH, Z.shape[1])
        self.reach = _DEEPEST_POINT
        self._basis = dual_simplex.empty_basis(Z.T @ Z / len(y), Z.T @ y / len(y))
        self._stop = stop

    def lambda_max(self) -> float:
        return float(np.abs(self._basis.pulls).max()) * self.sub.y_scale

    def solve(self, lambdas: Floats, points: slice) -> None:
        for k in range(points.start, min(points.stop, self.reach)):
            optimum = dual_simplex.solve(self._basis, lambdas[k] / (self.sub.y_scale or 1.0), self._stop)
            if optimum is None:
                self.reach = max(k, 1)
                self.unconverged = 1
                return
            columns, theta = optimum
            selected = np.abs(theta) > 1e-12
            self.record(k, columns[selected], theta[None, selected])


def _dantzig(job: Job) -> Fit:
    if job.problem.n_columns > MOST_COLUMNS:
        raise InputError(
            f"The Dantzig selector handles at most {MOST_COLUMNS} columns; got {job.problem.n_columns}. Use the "
            "adaptive Lasso, or screen the inputs with it first."
        )
    sets = job.training_sets(grams=False)
    paths = job.workers.map(lambda sub: _DantzigPath(sets.design, sub, job.workers.stop), sets.subs)
    return job.fit_of_stage(sets, sets.walk(paths))


DANTZIG = Method("Dantzig selector", _dantzig, nfolds=5)


def dantzig(
    X: TableLike,
    y: VectorLike,
    *,
    blocks: BlocksLike = None,
    nfolds: int = 5,
    foldid: VectorLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Fit:
    """Minimise ``sum(|b|)`` subject to ``|Z'(y - Zb)| <= n * lambda``, for at most 1200 standardised columns Z.

    Lambda is chosen by cross-validation.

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
    >>> fit = gs.dantzig(X, 2 * X[:, 0] - X[:, 1] + random.normal(0, 0.05, 50), seed=1)
    >>> fit.coef()[["V1", "V2"]].round(1).tolist()
    [2.0, -1.0]
    """
    return DANTZIG(X, y, blocks=blocks, nfolds=nfolds, foldid=foldid, seed=seed, n_jobs=n_jobs)
