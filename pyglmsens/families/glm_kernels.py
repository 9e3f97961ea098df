"""The loss of a generalised linear model with any of the usual links and variance functions."""

import math

from pyglmsens.base.arrays import ROUNDING, Floats
from pyglmsens.families.elementary import LARGEST_EXPONENT
from pyglmsens.families.kernels import Rows
from pyglmsens.runtime.jit import inlined, kernel, subkernel

# A model is four numbers: its link, a power link's exponent, its distribution, and a negative binomial's theta.
LINK, EXPONENT, DISTRIBUTION, THETA = range(4)
POWER, LOG, LOGIT, PROBIT, CLOGLOG, CAUCHIT = range(6)
NORMAL, BINOMIAL, POISSON, GAMMA, INVERSE_GAUSSIAN, NEGATIVE_BINOMIAL = range(6)

_LEAST_CHANCE = ROUNDING / 8  # as in R, a link keeps a probability this far from 0 and 1
_LEAST_SHARE = 0.05  # of the expected curvature, that a step assumes where the true one is less


@inlined
def _chance(eta: float, link: float) -> tuple[float, float, float]:
    if link == LOGIT:
        chance = 1 / (1 + math.exp(-eta))
        slope = chance / (1 + math.exp(eta))
        return chance, slope, slope * (1 - 2 * chance)
    if link == PROBIT:
        slope = math.exp(-eta * eta / 2) / math.sqrt(2 * math.pi)
        return math.erfc(-eta / math.sqrt(2)) / 2, slope, -eta * slope
    if link == CLOGLOG:
        hazard = math.exp(min(eta, LARGEST_EXPONENT))
        slope = hazard * math.exp(-hazard)
        return -math.expm1(-hazard), slope, slope * (1 - hazard)
    slope = 1 / (math.pi * (1 + eta * eta))
    return 0.5 + math.atan(eta) / math.pi, slope, -2 * math.pi * eta * slope * slope


@subkernel
def _mean(eta: float, model: Floats) -> tuple[float, float, float]:
    """Return the mean and its first two derivatives. It is NaN where the link has no inverse."""
    if model[LINK] == LOG:
        mean = math.exp(max(-LARGEST_EXPONENT, min(eta, LARGEST_EXPONENT)))
        return mean, mean, mean
    if model[LINK] != POWER:
        chance, slope, bend = _chance(eta, model[LINK])
        return max(_LEAST_CHANCE, min(chance, 1 - _LEAST_CHANCE)), slope, bend
    power = 1 / model[EXPONENT]
    if power == 1:
        return eta, 1.0, 0.0
    mean = eta**power if eta > 0 or power == -1 else math.nan
    return mean, power * mean / eta, power * (power - 1) * mean / (eta * eta)


@inlined
def _variance(mean: float, model: Floats) -> tuple[float, float]:
    """Return the variance function and its derivative."""
    distribution = model[DISTRIBUTION]
    if distribution == NORMAL:
        return 1.0, 0.0
    if distribution == BINOMIAL:
        return mean * (1 - mean), 1 - 2 * mean
    if distribution == POISSON:
        return mean, 1.0
    if distribution == GAMMA:
        return mean**2, 2 * mean
    if distribution == INVERSE_GAUSSIAN:
        return mean**3, 3 * mean**2
    return mean + mean**2 / model[THETA], 1 + 2 * mean / model[THETA]


@inlined
def _surprise(observed: float, expected: float) -> float:
    return observed * math.log(observed / expected) if observed else 0.0


@subkernel
def _half_deviance(y: float, mean: float, model: Floats) -> float:
    """Return one row's loss, which is Inf for a mean that the distribution cannot have."""
    distribution = model[DISTRIBUTION]
    if distribution == NORMAL:
        return (y - mean) ** 2 / 2
    if not mean > 0 or (distribution == BINOMIAL and mean >= 1):
        return math.inf
    if distribution == BINOMIAL:
        return _surprise(y, mean) + _surprise(1 - y, 1 - mean)
    if distribution == POISSON:
        return _surprise(y, mean) - (y - mean)
    if distribution == GAMMA:
        return (y - mean) / mean - math.log(y / mean)
    if distribution == INVERSE_GAUSSIAN:
        return (y - mean) ** 2 / (2 * y * mean**2)
    return _surprise(y, mean) - (y + model[THETA]) * math.log1p((y - mean) / (mean + model[THETA]))


@kernel
def loss(rows: Rows, response: int) -> float:
    """Return half the deviance. The model is in ``rows.memo``."""
    model = rows.memo[0]
    total = 0.0
    for i in range(len(rows.weights)):
        weight = rows.weights[i]
        y = rows.y[0, i]
        rows.pulls[0, i] = rows.curvatures[0, i] = 0.0
        if weight == 0:
            continue
        mean, slope, bend = _mean(rows.eta[0, i], model)
        variance, growth = _variance(mean, model)
        total += weight * _half_deviance(y, mean, model)
        if not variance > 0:
            continue
        ratio = slope / variance
        expected = slope * ratio
        observed = expected - (y - mean) * (bend / variance - ratio * ratio * growth)
        rows.pulls[0, i] = weight * (y - mean) * ratio
        rows.curvatures[0, i] = weight * max(observed, _LEAST_SHARE * expected)
    return total


@kernel
def fill_means(eta: Floats, model: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = _mean(eta[i], model)[0]


@kernel
def fill_deviances(y: Floats, means: Floats, model: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 2 * _half_deviance(y[i], means[i], model)
