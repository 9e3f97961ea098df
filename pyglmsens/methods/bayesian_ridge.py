"""Bayesian ridge regression (Zheng and McClarren's equation 10), by a collapsed Gibbs sampler.

With the coefficients and the noise integrated out, the penalty's posterior has one dimension and is drawn from on a
fine grid. The noise and the coefficients follow from their conditionals, so successive draws are independent.
"""

import numpy as np

from pyglmsens.base.arrays import Floats, TableLike, VectorLike
from pyglmsens.methods.chains import CHAINS, Prior, generators, posterior_table
from pyglmsens.methods.fitting import Job, Method
from pyglmsens.methods.spectrum import Spectrum
from pyglmsens.problem.preparation import BlocksLike
from pyglmsens.results.fit import Fit

_DRAWS = 250  # per chain
_GRID = 80


def _normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


class RidgePosterior:
    def __init__(self, Z: Floats, y: Floats, prior: Prior) -> None:
        self._spectrum = Spectrum(Z, y)
        self._prior = prior
        self._shape = prior.noise_shape + (len(y) - 1) / 2
        # Twice narrow the grid to where the posterior lies.
        self.penalties = np.geomspace(1e-16, 1e8, _GRID)
        for _ in range(2):
            likely = np.flatnonzero((density := self._log_density()) > density.max() - 25)
            ends = self.penalties[[max(likely[0] - 1, 0), min(likely[-1] + 1, _GRID - 1)]]
            self.penalties = np.geomspace(ends[0], ends[1], _GRID)
        self.weights = _normalised(self._log_density())

    def _noise_scales(self) -> Floats:
        spectrum = self._spectrum
        misfits = spectrum.along**2 @ (self.penalties / (spectrum.values[:, None] + self.penalties))
        return self._prior.noise_scale + (misfits + spectrum.rest @ spectrum.rest) / 2

    def _log_density(self) -> Floats:
        """The posterior density of the penalty's logarithm."""
        volume = np.log1p(self._spectrum.values[:, None] / self.penalties).sum(axis=0)
        prior = self._prior.penalty_shape * np.log(self.penalties) - self._prior.penalty_rate * self.penalties
        return prior - volume / 2 - self._shape * np.log(self._noise_scales())

    def mean(self) -> Floats:
        return self._spectrum.solutions(self.penalties) @ self.weights

    def draw(self, count: int, random: np.random.Generator) -> tuple[Floats, Floats]:
        """Return draws of the coefficients (count by columns) and of sigma."""
        spectrum = self._spectrum
        points = random.choice(_GRID, count, p=self.weights)
        sigmas = np.sqrt(self._noise_scales()[points] / random.gamma(self._shape, size=count))
        # Start from the prior, and narrow it in the directions that the data reach.
        draws = random.standard_normal((count, len(spectrum.V)))
        draws *= (sigmas / np.sqrt(self.penalties[points]))[:, None]
        precision = spectrum.values + self.penalties[:, None]
        reached = draws @ spectrum.V
        reached *= (np.sqrt(self.penalties[:, None] / precision) - 1)[points]
        reached += (spectrum.singular * spectrum.along / precision)[points]
        draws += reached @ spectrum.V.T
        return draws, sigmas

    def held_out_residuals(self) -> Floats:
        """Leave each row out of the fit and of the penalty's posterior too."""
        residuals, room = self._spectrum.leave_one_out(self.penalties)
        scales = self._noise_scales()
        without = np.maximum(scales - room * residuals**2 / 2, self._prior.noise_scale)
        shift = self._shape * np.log(scales) - (self._shape - 0.5) * np.log(without) - np.log(room) / 2
        return (_normalised(self._log_density() + shift) * residuals).sum(axis=1)


def _bayesian_ridge(job: Job) -> Fit:
    whole = job.whole
    posterior = RidgePosterior(*whole.dense(), Prior())
    theta = posterior.mean() * (whole.train.factors[:-1] > 0)
    draws, sigmas = posterior.draw(CHAINS * _DRAWS, generators(job.plan.seed, 1)[0])
    table = posterior_table(job, whole, theta, draws.reshape(CHAINS, _DRAWS, -1))
    tuned = {"lambda": float(posterior.weights @ posterior.penalties), "sigma": float(sigmas.mean()) * whole.y_scale}
    held_out, leaves_one_out = job.judged_in_closed_form(
        posterior.held_out_residuals, lambda Z, y, _: RidgePosterior(Z, y, Prior()).mean()
    )
    return job.fit(whole, theta, held_out, tuned=tuned, leaves_one_out=leaves_one_out, posterior=table)


BAYESIAN_RIDGE = Method("Bayesian ridge", _bayesian_ridge, nfolds=None)


def bayesian_ridge(
    X: TableLike,
    y: VectorLike,
    *,
    blocks: BlocksLike = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Fit:
    """Give the standardised coefficients one normal prior, and sample its penalty and the noise too.

    Coefficients are posterior means, and ``.posterior`` has their 95% intervals. The error is leave-one-out, or
    with blocks that of ten folds.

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
    >>> fit = gs.bayesian_ridge(X, 2 * X[:, 0] - X[:, 1] + random.normal(0, 0.05, 50), seed=1)
    >>> fit.coef()[["V1", "V2"]].round(1).tolist()
    [2.0, -1.0]
    """
    return BAYESIAN_RIDGE(X, y, blocks=blocks, seed=seed, n_jobs=n_jobs)
