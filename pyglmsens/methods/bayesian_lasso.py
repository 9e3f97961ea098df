"""The Bayesian lasso (Park and Casella, 2008; Zheng and McClarren's equation 9), by Gibbs sampling."""

from contextlib import suppress
from operator import methodcaller

import numpy as np

from pyglmsens.base.arrays import Floats, Ints, TableLike, VectorLike
from pyglmsens.base.errors import ConvergenceWarning, warn
from pyglmsens.methods.chains import CHAINS, LARGEST_R_HAT, LEAST_ESS, Prior, convergence, generators, posterior_table
from pyglmsens.methods.coordinate_gibbs import sweep, sweeps_to_forget
from pyglmsens.methods.fitting import Job, Method
from pyglmsens.methods.normal_prior import Posterior, Regression, refuse_if_too_large
from pyglmsens.problem.preparation import BlocksLike
from pyglmsens.results.fit import Fit

_WARM_UP = 100  # these three count draws of each chain
_FIRST_DRAWS = 200
_MOST_DRAWS = 6400
# Beside its scale. Beyond it the distribution is at its limit, and older releases of NumPy can draw below 0.
_LARGEST_WALD_MEAN = 1e6
_FOLD_DRAWS = 150  # a prediction needs far fewer draws than an interval
_JOINT_EVERY = 20  # among swept draws, for the few directions in which sweeps may be slow


class Chain:
    """A Laplace prior is a normal one whose variance, sigma^2 * ratio, has an exponential prior."""

    def __init__(self, data: Regression, prior: Prior, random: np.random.Generator, stop: Ints) -> None:
        self._data = data
        self._prior = prior
        self._random = random
        self._stop = stop
        self._shape = prior.noise_shape + data.freedom / 2
        # Chains start far apart, or R-hat could not show that they have met.
        self._penalty = float(np.sqrt(len(data.pulls)) * 10 ** random.uniform(-1.5, 0.5))
        self._ratios = random.exponential(2 / self._penalty**2, len(data.pulls))
        self._theta = np.zeros(len(data.pulls))
        self._sigma = 1.0
        self._stride = 0.5
        self.sweeps = 0  # for each draw, or 0 if every draw is joint
        self.draws: list[Floats] = []  # coefficients, then the logarithms of sigma and lambda
        self.total = np.zeros(len(data.pulls))  # of conditional means, which vary less than draws

    def _log_density(self, posterior: Posterior, penalty: float) -> float:
        prior = self._prior
        evidence = -posterior.log_determinant / 2 - self._shape * np.log(prior.noise_scale + posterior.misfit / 2)
        return evidence + 2 * prior.penalty_shape * np.log(penalty) - prior.penalty_rate * penalty**2

    def _rescaled(self) -> tuple[Posterior, bool]:
        """Try to scale all ratios and lambda together, with the coefficients and sigma integrated out.

        On nearly noise-free data sigma and lambda can only move together, which plain Gibbs steps do very slowly.
        """
        posterior = Posterior(self._data, self._ratios)
        factor = np.exp(self._stride * self._random.standard_normal())
        threshold = self._log_density(posterior, self._penalty) - self._random.exponential()
        with suppress(np.linalg.LinAlgError):
            proposed = Posterior(self._data, self._ratios * factor**2)
            if self._log_density(proposed, self._penalty / factor) > threshold:
                self._penalty /= factor
                return proposed, True
        return posterior, False

    def _draw_penalty_and_ratios(self) -> None:
        random = self._random
        sizes = np.maximum(np.abs(self._theta) / self._sigma, 1e-150)
        # Lambda is drawn with the ratios integrated out, from a gamma that the prior's tail then corrects.
        penalty = random.gamma(len(sizes) + 2 * self._prior.penalty_shape) / sizes.sum()
        if self._prior.penalty_rate * (penalty**2 - self._penalty**2) < random.exponential():
            self._penalty = penalty
        means = np.minimum(self._penalty / sizes, _LARGEST_WALD_MEAN * self._penalty**2)
        self._ratios = 1 / random.wald(means, self._penalty**2)

    def _draw_sigma(self, misfit: float, shape: float) -> None:
        self._sigma = np.sqrt((self._prior.noise_scale + misfit / 2) / self._random.gamma(shape))

    def _joint_step(self, step: int) -> Floats:
        """Draw all coefficients at once, and return their conditional mean. The warm-up also tunes the chain."""
        posterior, moved = self._rescaled()
        self._draw_sigma(posterior.misfit, self._shape)
        self._theta = posterior.draw(self._sigma, self._random)
        self._draw_penalty_and_ratios()
        if step < 0:
            self._stride = min(self._stride * (1.15 if moved else 0.9), 2.0)
            if step % _JOINT_EVERY == 0 and self._data.gram is not None:
                self.sweeps = sweeps_to_forget(
                    self._data.gram, self._ratios, self._theta - posterior.mean, self._random
                )
        return posterior.mean

    def _swept_step(self, gram: Floats, step: int) -> Floats:
        """Draw the coefficients one by one, several times over, and return an estimate of their conditional mean."""
        data = self._data
        theta = self._theta
        p = len(theta)
        slack = data.pulls - gram @ theta
        for _ in range(self.sweeps):
            noise = self._sigma * self._random.standard_normal(p)
            sweep(gram, self._ratios, self._random.permutation(p), noise, theta, slack)
            squares = float(data.y @ data.y - theta @ (data.pulls + slack - theta / self._ratios))
            self._draw_sigma(data.above_rounding(squares), self._shape + p / 2)
            self._draw_penalty_and_ratios()
        if step < 0:  # the warm-up keeps no mean
            return theta
        # Without noise, sweeps give the expectation of a later draw, which varies far less than the draw does.
        mean = theta.copy()
        for _ in range(self.sweeps):
            sweep(gram, self._ratios, self._random.permutation(p), np.zeros(p), mean, slack)
        return mean

    def advance(self, count: int) -> None:
        """Add ``count`` draws, after a warm-up if these are the first."""
        gram = self._data.gram
        for step in range(0 if self.draws else -_WARM_UP, count):
            if self._stop[0]:
                return
            if gram is not None and self.sweeps and step % _JOINT_EVERY:
                mean = self._swept_step(gram, step)
            else:
                mean = self._joint_step(step)
            if step >= 0:
                self.draws.append(np.append(self._theta, np.log([self._sigma, self._penalty])))
                self.total += mean


def _bayesian_lasso(job: Job) -> Fit:
    refuse_if_too_large(job.label, *job.problem.X.shape)
    sets = job.training_sets(grams=False)
    stop = job.workers.stop
    whole = sets.subs[-1]
    streams = generators(job.plan.seed, CHAINS + sets.design.n_folds)
    data = Regression(*whole.dense())
    chains = [Chain(data, Prior(), random, stop) for random in streams[:CHAINS]]
    count = _FIRST_DRAWS
    while True:
        job.workers.map(methodcaller("advance", count), chains, "Sampling")
        draws = np.array([chain.draws for chain in chains])
        r_hat, ess = convergence(draws)
        sound = r_hat.max() <= LARGEST_R_HAT and ess.min() >= LEAST_ESS
        # Swept draws are cheap and a little more alike, so they always get a second round.
        wants_more = draws.shape[1] == _FIRST_DRAWS and any(chain.sweeps for chain in chains)
        if (sound and not wants_more) or draws.shape[1] >= _MOST_DRAWS:
            break
        count = min(draws.shape[1] // 2, _MOST_DRAWS - draws.shape[1])
    note = (
        f"{CHAINS} chains of {draws.shape[1]} draws: R-hat is at most {r_hat.max():.3f}, and the effective sample "
        f"size at least {ess.min():.0f}."
    )
    if not sound:
        warn(f"The sampler has not converged. {note} More runs or fewer terms would help.", ConvergenceWarning)

    def fold_mean(Z: Floats, y: Floats, fold: int) -> Floats:
        if not y.any():
            return np.zeros(Z.shape[1])
        chain = Chain(Regression(Z, y), Prior(), streams[CHAINS + fold], stop)
        chain.advance(_FOLD_DRAWS)
        return chain.total / _FOLD_DRAWS

    theta = np.sum([chain.total for chain in chains], axis=0) / (CHAINS * draws.shape[1])
    sigma, penalty = np.exp(draws[..., -2:]).mean(axis=(0, 1)).tolist()
    table = posterior_table(job, whole, theta, draws[..., :-2])
    tuned = {"lambda": penalty, "sigma": sigma * whole.y_scale}
    return job.fit(whole, theta, job.refits(sets, fold_mean), tuned=tuned, posterior=table, notes=[note])


BAYESIAN_LASSO = Method("Bayesian lasso", _bayesian_lasso, nfolds=5)


def bayesian_lasso(
    X: TableLike,
    y: VectorLike,
    *,
    blocks: BlocksLike = None,
    nfolds: int = 5,
    foldid: VectorLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Fit:
    """Give the standardised coefficients a Laplace prior, and sample its penalty and the noise too.

    Four chains run until R-hat is at most 1.05 and every effective sample size at least 400. Coefficients are
    posterior means, and ``.posterior`` has their 95% intervals. The folds only measure the error.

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
    >>> fit = gs.bayesian_lasso(X, 2 * X[:, 0] - X[:, 1] + random.normal(0, 0.05, 50), seed=1)
    >>> fit.coef()[["V1", "V2"]].round(1).tolist()
    [2.0, -1.0]
    """
    return BAYESIAN_LASSO(X, y, blocks=blocks, nfolds=nfolds, foldid=foldid, seed=seed, n_jobs=n_jobs)
