"""Each family's loss, written from its definition in plain NumPy. It shares no code with either engine.

``eta`` holds linear predictors as (responses, rows, lambdas). Each function returns the weighted loss at each lambda,
which is half the deviance, and its negative gradient in ``eta``.
"""

from collections.abc import Callable

import numpy as np
from scipy import special

from pyglmsens.base.arrays import Floats
from pyglmsens.problem.problem import Problem

_LARGEST_EXPONENT = 600.0
_STOP, _STATUS, _START, _STRATUM = range(4)

# statsmodels' classes, by R's names.
_FAMILY_CLASSES = {
    "gaussian": "Gaussian",
    "binomial": "Binomial",
    "poisson": "Poisson",
    "Gamma": "Gamma",
    "inverse.gaussian": "InverseGaussian",
    "negative.binomial": "NegativeBinomial",
}
_LINK_CLASSES = {
    "identity": "Identity",
    "sqrt": "Sqrt",
    "inverse": "InversePower",
    "1/mu^2": "InverseSquared",
    "log": "Log",
    "logit": "Logit",
    "probit": "Probit",
    "cloglog": "CLogLog",
    "cauchit": "Cauchy",
}


def _by_response(problem: Problem) -> Floats:
    return np.atleast_2d(problem.y.T)[..., None]


def _summed(row_losses: Floats, residuals: Floats, weights: Floats) -> tuple[Floats, Floats]:
    return weights @ row_losses.sum(axis=0), weights[:, None] * residuals


def _squared(problem: Problem, eta: Floats, weights: Floats) -> tuple[Floats, Floats]:
    residuals = _by_response(problem) - eta
    return _summed(residuals**2 / 2, residuals, weights)


def _binomial(problem: Problem, eta: Floats, weights: Floats) -> tuple[Floats, Floats]:
    y = _by_response(problem)
    least = special.entr(y) + special.entr(1 - y)
    return _summed(np.logaddexp(0, eta) - y * eta - least, y - special.expit(eta), weights)


def _poisson(problem: Problem, eta: Floats, weights: Floats) -> tuple[Floats, Floats]:
    y = _by_response(problem)
    means = np.exp(np.minimum(eta, _LARGEST_EXPONENT))
    return _summed(means - y * eta + special.xlogy(y, y) - y, y - means, weights)


def _multinomial(problem: Problem, eta: Floats, weights: Floats) -> tuple[Floats, Floats]:
    y = _by_response(problem)
    log_shares = special.log_softmax(eta, axis=0)
    return _summed(special.xlogy(y, y) - y * log_shares, y - np.exp(log_shares), weights)


def _sums_from(values: Floats, times: Floats, limits: Floats) -> Floats:
    """For each limit, sum the rows of ``values`` whose time is at least that."""
    order = np.argsort(-times)
    running = np.vstack([np.zeros(values.shape[1]), values[order].cumsum(axis=0)])
    return running[np.searchsorted(-times[order], -limits, side="right")]


def _one_stratum(y: Floats, eta: Floats, weights: Floats, is_efron: bool) -> tuple[Floats, Floats]:
    """Return the partial likelihood's loss and gradient. A row is at risk at time t if start < t <= stop."""
    stops = y[:, _STOP]
    starts = y[:, _START] if y.shape[1] > _START else np.zeros(len(y))
    eta = np.maximum(eta - eta.max(axis=0), -_LARGEST_EXPONENT)
    risks = weights[:, None] * np.exp(eta)
    events = np.flatnonzero(y[:, _STATUS])
    events = events[np.argsort(stops[events])]
    times = stops[events]
    _, firsts, tie, sizes = np.unique(times, return_index=True, return_inverse=True, return_counts=True)
    totals = np.add.reduceat(weights[events], firsts)
    mean_weights = (totals / sizes)[tie]
    # Under Efron's rule tied events leave the risk set a share at a time.
    gone = (np.arange(len(events)) - firsts[tie]) / sizes[tie] if is_efron else np.zeros(len(events))
    at_risk = _sums_from(risks, stops, times) - _sums_from(risks, starts, times)
    at_risk -= gone[:, None] * np.add.reduceat(risks[events], firsts)[tie]
    loss = mean_weights @ np.log(at_risk) - weights[events] @ eta[events] - special.xlogy(totals, totals).sum()

    steps = mean_weights[:, None] / at_risk
    hazards = _sums_from(steps, -times, -stops) - _sums_from(steps, -times, -starts)
    hazards[events] -= np.add.reduceat(gone[:, None] * steps, firsts)[tie]
    return loss, (weights * y[:, _STATUS])[:, None] - risks * hazards


def _cox(problem: Problem, eta: Floats, weights: Floats) -> tuple[Floats, Floats]:
    y = problem.y
    strata = y[:, _STRATUM] if y.shape[1] > _STRATUM else np.zeros(len(y))
    is_efron = problem.family.r_arguments()["cox.ties"] == "efron"
    loss = np.zeros(eta.shape[2])
    pulls = np.zeros(eta.shape)
    for stratum in np.unique(strata[weights * y[:, _STATUS] > 0]):
        rows = (strata == stratum) & (weights > 0)
        own_loss, pulls[0, rows] = _one_stratum(y[rows], eta[0, rows], weights[rows], is_efron)
        loss += own_loss
    return loss, pulls


def _family_object(problem: Problem, eta: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Let statsmodels supply the link, the variance and the deviance."""
    from statsmodels.genmod import families

    in_r = problem.family.r_arguments()
    link = getattr(families.links, _LINK_CLASSES[in_r["link"]])()
    shape = {"alpha": 1 / in_r["theta"]} if "theta" in in_r else {}
    family = getattr(families, _FAMILY_CLASSES[in_r["family"]])(link, check_link=False, **shape)
    y = _by_response(problem)
    means = link.inverse(eta)
    residuals = (y - means) * link.inverse_deriv(eta) / family.variance(means)
    return _summed(family.resid_dev(y, means) ** 2 / 2, residuals, weights)


_LOSSES: dict[str, Callable[[Problem, Floats, Floats], tuple[Floats, Floats]]] = {
    "gaussian": _squared,
    "mgaussian": _squared,
    "binomial": _binomial,
    "poisson": _poisson,
    "multinomial": _multinomial,
    "cox": _cox,
}


def loss_and_gradient(problem: Problem, eta: Floats, weights: Floats) -> tuple[Floats, Floats]:
    loss = _family_object if "link" in problem.family.r_arguments() else _LOSSES[problem.family.name]
    return loss(problem, eta, weights)
