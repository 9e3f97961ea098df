"""The l0.5 penalty, by reweighted Lasso (Zou and Li, 2008)."""

import numpy as np

from pyglmsens.adaptive import grid
from pyglmsens.adaptive.lockstep import Lockstep
from pyglmsens.base.arrays import Floats, TableLike, VectorLike
from pyglmsens.methods.fitting import Job, Method
from pyglmsens.problem.preparation import BlocksLike
from pyglmsens.results.fit import Fit
from pyglmsens.solvers.design import Subproblem
from pyglmsens.solvers.paths import ExactPath

_MOST_ROUNDS, _SETTLED = 500, 1e-9
_POWER = 1.5  # of y's units in lambda


class _HalfPath(ExactPath):
    """At each lambda, replaces the square root by its tangent until the solution stands still."""

    def __init__(self, sets: Lockstep, sub: Subproblem, start: Floats) -> None:
        super().__init__(sets.design, sub, grid.LENGTH, sets.workers.stop)
        self._start = start
        self._penalise_near(start)

    def _penalise_near(self, effects: Floats) -> None:
        self.penalise(np.divide(0.5, np.sqrt(np.abs(effects)), out=np.full(len(effects), np.inf), where=effects != 0))

    def solve(self, lambdas: Floats, points: slice) -> None:
        for k in range(points.start, points.stop):
            effects = self._start
            for _ in range(_MOST_ROUNDS):
                self._penalise_near(effects)
                super().solve(lambdas, slice(k, k + 1))
                before = effects
                effects = self.standardised(k)
                if (np.abs(effects - before) <= _SETTLED * np.abs(before) + 1e-14 * self.sub.y_scale).all():
                    break


def _l_half(job: Job) -> Fit:
    sets = job.training_sets()
    first = sets.walk(sets.new_paths())
    # The objective has many local minima. Each training set starts from its own Lasso.
    paths = [_HalfPath(sets, lasso.sub, lasso.standardised(first.best)) for lasso in first.paths]
    smallest = np.abs(first.effects[first.effects != 0]).min(initial=np.inf)
    stage = sets.walk(paths, power=_POWER, last_entry=smallest**_POWER)
    return job.fit_of_stage(sets, stage)


L_HALF = Method("l0.5 penalty", _l_half)


def l_half(
    X: TableLike,
    y: VectorLike,
    *,
    blocks: BlocksLike = None,
    nfolds: int = 10,
    foldid: VectorLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Fit:
    """Find a local minimum of ``mean(residual**2) / 2 + lambda * sum(sqrt(|b|))``, near the Lasso's solution.

    b are the standardised coefficients, and lambda is chosen by cross-validation.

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
    >>> fit = gs.l_half(X, 2 * X[:, 0] - X[:, 1] + random.normal(0, 0.05, 50), seed=1)
    >>> fit.coef()[["V1", "V2"]].round(1).tolist()
    [2.0, -1.0]
    """
    return L_HALF(X, y, blocks=blocks, nfolds=nfolds, foldid=foldid, seed=seed, n_jobs=n_jobs)
