"""Automatic relevance determination, by MacKay's updates of the evidence (Tipping, 2001)."""

import numpy as np

from pyglmsens.base.arrays import Floats, Ints, TableLike, VectorLike
from pyglmsens.methods.fitting import Job, Method
from pyglmsens.methods.normal_prior import Posterior, Regression, refuse_if_too_large
from pyglmsens.problem.preparation import BlocksLike
from pyglmsens.results.fit import Fit

_MOST_ROUNDS, _MOST_WAVES = 1000, 30
_LEAST_GAIN = 1e-2  # in the log evidence, per round
_WORTH_ENTERING = 2.0  # a column's squared signal-to-noise ratio; at 1 it would gain exactly nothing
_LARGEST_RATIO = 1e11  # of a coefficient's prior variance to the noise in its estimate


def _settle(everything: Regression, ratios: Floats, stop: Ints) -> Posterior | None:
    """Update the nonzero ``ratios`` in place until the evidence stands still. Return None if all reach 0."""
    kept = np.flatnonzero(ratios)
    evidence = -np.inf
    data = everything.on_columns(kept)
    for rounds_left in range(_MOST_ROUNDS, -1, -1):
        if not len(kept) or stop[0]:
            break
        posterior = Posterior(data, ratios[kept])
        noise = posterior.misfit / data.freedom
        determined = np.maximum(posterior.determined(), 1e-14)
        before = evidence
        evidence = -0.5 * (posterior.log_determinant + data.freedom * np.log(noise))
        wanted = posterior.mean**2 / (determined * noise)
        # With the others fixed, the evidence is greatest without these columns (Tipping and Faul, 2003).
        useless = wanted <= ratios[kept] * (1 - determined)
        settled = abs(evidence - before) < _LEAST_GAIN
        if (settled and not useless.any()) or not rounds_left:
            return posterior
        # Dropping all at once would lose both of two columns that stand in for each other.
        dropped = useless & ((determined < 0.05) | (settled & (determined == determined[useless].min(initial=1))))
        ratios[kept] = np.where(dropped, 0.0, np.minimum(wanted, _LARGEST_RATIO / len(data.y)))
        if dropped.any():
            kept = kept[~dropped]
            data = data.on_columns(np.flatnonzero(~dropped))
    return None


def maximise_evidence(Z: Floats, y: Floats, stop: Ints) -> tuple[Floats, Floats, float]:
    """Return the coefficients, their prior variances as multiples of the noise's, and the noise's."""
    n, p = Z.shape
    data = Regression(Z, y)
    theta, ratios = np.zeros((2, p))
    posterior = None
    noise = float(y @ y) / data.freedom
    varying = Z.any(axis=0)
    # Columns enter in waves: a small effect shows only once the larger ones no longer count as noise.
    for _ in range(_MOST_WAVES if noise else 0):
        out = np.flatnonzero((ratios == 0) & varying)
        if not len(out):
            break
        room = np.maximum(posterior.unexplained(data, out) if posterior else np.full(len(out), n), 1e-10 * n)
        signal = ((y - Z @ theta) @ Z)[out] ** 2 / (room * noise)
        if not (entering := signal > _WORTH_ENTERING).any():
            break
        ratios[out[entering]] = np.minimum((signal - 1) / room, _LARGEST_RATIO / n)[entering]
        if (posterior := _settle(data, ratios, stop)) is None:
            return np.zeros(p), np.zeros(p), float(y @ y) / data.freedom
        theta[:] = 0.0
        theta[ratios > 0] = posterior.mean
        noise = posterior.misfit / data.freedom
    return theta, ratios, noise


def _ard(job: Job) -> Fit:
    refuse_if_too_large(job.label, *job.problem.X.shape)
    sets = job.training_sets(grams=False)
    stop = job.workers.stop
    whole = sets.subs[-1]
    [(theta, _, noise)] = job.workers.map(lambda sub: maximise_evidence(*sub.dense(), stop), [whole])
    held_out = job.refits(sets, lambda Z, y, _: maximise_evidence(Z, y, stop)[0])
    return job.fit(whole, theta, held_out, tuned={"sigma": noise**0.5 * whole.y_scale})


ARD = Method("Automatic relevance determination", _ard, nfolds=5)


def ard(
    X: TableLike,
    y: VectorLike,
    *,
    blocks: BlocksLike = None,
    nfolds: int = 5,
    foldid: VectorLike | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
) -> Fit:
    """Give each coefficient a normal prior, with the variance that maximises the evidence.

    The folds only measure the error. With about as many columns as runs, the evidence favours fitting the noise.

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
    >>> fit = gs.ard(X, 2 * X[:, 0] - X[:, 1] + random.normal(0, 0.05, 50), seed=1)
    >>> fit.coef()[["V1", "V2"]].round(1).tolist()
    [2.0, -1.0]
    """
    return ARD(X, y, blocks=blocks, nfolds=nfolds, foldid=foldid, seed=seed, n_jobs=n_jobs)
