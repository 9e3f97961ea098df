"""The Dantzig selector (Candès and Tao, 2007), as linear programs for HiGHS."""

import numpy as np

from pyglmsens.adaptive import grid
from pyglmsens.base.arrays import Floats, TableLike, VectorLike
from pyglmsens.base.errors import InputError
from pyglmsens.methods.fitting import Job, Method
from pyglmsens.problem.preparation import BlocksLike
from pyglmsens.results.fit import Fit
from pyglmsens.solvers.design import Design, Subproblem
from pyglmsens.solvers.paths import Path

MOST_COLUMNS = 1200  # the program is dense, and takes about a minute at this size
_DEEPEST_POINT = 7 * grid.STEPS_PER_DECADE  # HiGHS's tolerances allow no smaller lambda


class _DantzigPath(Path):
    """Only the bounds of the constraints depend on lambda, so each solve starts from the last one's basis."""

    def __init__(self, design: Design, sub: Subproblem) -> None:
        import highspy

        Z, y = sub.dense()
        p = Z.shape[1]
        super().__init__(design, sub, grid.LENGTH, p)
        self.reach = _DEEPEST_POINT
        self._optimal = highspy.HighsModelStatus.kOptimal
        gram = Z.T @ Z / len(y)
        self._correlations = Z.T @ y / len(y)
        self._highs = highs = highspy.Highs()
        options = {"output_flag": False, "presolve": "off", "solver": "simplex", "simplex_scale_strategy": 0}
        options |= {"primal_feasibility_tolerance": 1e-10, "small_matrix_value": 1e-12}
        for name, value in options.items():
            highs.setOptionValue(name, value)
        # Variables are the positive and negative parts of each coefficient.
        highs.addVars(2 * p, np.zeros(2 * p), np.full(2 * p, np.inf))
        highs.changeColsCost(2 * p, np.arange(2 * p, dtype=np.int32), np.ones(2 * p))
        starts = np.arange(p, dtype=np.int32) * 2 * p
        indices = np.tile(np.arange(2 * p, dtype=np.int32), p)
        values = np.hstack([gram, -gram]).ravel()
        highs.addRows(p, self._correlations, self._correlations, len(values), starts, indices, values)

    def lambda_max(self) -> float:
        return float(np.abs(self._correlations).max()) * self.sub.y_scale

    def solve(self, lambdas: Floats, points: slice) -> None:
        for k in range(points.start, min(points.stop, self.reach)):
            level = lambdas[k] / (self.sub.y_scale or 1.0)
            for row, centre in enumerate(self._correlations.tolist()):
                self._highs.changeRowBounds(row, centre - level, centre + level)
            self._highs.run()
            if self._highs.getModelStatus() != self._optimal:
                self.reach = max(k, 1)
                self.unconverged = 1
                return
            positive, negative = np.reshape(self._highs.getSolution().col_value, (2, -1))
            columns = np.flatnonzero(np.abs(positive - negative) > 1e-12)
            self.record(k, columns, (positive - negative)[None, columns])


def _dantzig(job: Job) -> Fit:
    if job.problem.n_columns > MOST_COLUMNS:
        raise InputError(
            f"The Dantzig selector handles at most {MOST_COLUMNS} columns; got {job.problem.n_columns}. Use the "
            "adaptive Lasso, or screen the inputs with it first."
        )
    sets = job.training_sets(grams=False)
    stage = sets.walk([_DantzigPath(sets.design, sub) for sub in sets.subs])
    return job.fit_of_stage(sets, stage)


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
