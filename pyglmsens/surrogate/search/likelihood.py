"""Fitting kriging's lengths and nugget by restricted maximum likelihood.

scikit-learn's Gaussian process builds a runs-by-runs matrix for each length at every step. A study fits kriging some
forty times, so it needs the gradient here, which takes one matrix product for all the lengths.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from pyglmsens.base.arrays import Floats
from pyglmsens.surrogate.kriging import KERNELS

LOG_LENGTHS = (-2.5, 8.0)  # the least and greatest, in standard deviations of the input
LOG_NUGGETS = (-23.0, 1.0)  # as a share of the process's variance
FIRST_NUGGET = 1e-3
MOST_EVALUATIONS = 60
TOLERANCE = 1e-4  # relative, in the deviance
_HOPELESS = 1e3  # the deviance per run where rounding has made the correlations indefinite


class Sample(NamedTuple):
    """Standardised runs."""

    features: Floats  # (runs, features)
    response: Floats
    noisiness: Floats  # what the nugget is multiplied by at each run


class Solution(NamedTuple):
    mean: float
    weights: Floats
    deviance: float  # -2 log likelihood per run, up to a constant
    cholesky: Floats
    level_weights: Floats  # the weights that would fit a constant
    decay: Floats  # of the correlations


class Tuned(NamedTuple):
    kernel: str
    parameters: Floats  # the logs of the lengths and, last, of the nugget
    deviance: float


def solve(sample: Sample, kernel: str, parameters: Floats) -> Solution | None:
    """Fit the mean and the weights, or return None if the nugget is too small for that."""
    runs = len(sample.response)
    points = sample.features * np.exp(-parameters[:-1])
    covariance, decay = KERNELS[kernel](cdist(points, points, "sqeuclidean"))
    covariance.flat[:: runs + 1] += np.exp(parameters[-1]) * sample.noisiness
    cholesky, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:
        return None
    sides = np.column_stack([np.ones(runs), sample.response])
    level_weights, response_weights = lapack.dpotrs(cholesky, sides, lower=True)[0].T
    mean = response_weights.sum() / level_weights.sum()
    weights = response_weights - mean * level_weights
    variance = weights @ sample.response / (runs - 1)
    if variance <= 0 or level_weights.sum() <= 0:
        return None
    deviance = (runs - 1) * np.log(variance) + 2 * np.log(cholesky.diagonal()).sum() + np.log(level_weights.sum())
    return Solution(float(mean), weights, float(deviance / runs), cholesky, level_weights, decay)


def _precision(solution: Solution) -> Floats:
    """Return the inverse of the covariance, less the part that the mean takes."""
    lower = lapack.dpotri(solution.cholesky, lower=True)[0]
    precision = lower + lower.T
    precision.flat[:: len(lower) + 1] /= 2
    precision -= np.outer(solution.level_weights, solution.level_weights / solution.level_weights.sum())
    return precision


def left_out(sample: Sample, solution: Solution) -> Floats:
    """Return each run's prediction from the others, with the same lengths."""
    return sample.response - solution.weights / _precision(solution).diagonal()


def deviance_and_gradient(parameters: Floats, sample: Sample, kernel: str) -> tuple[float, Floats]:
    solution = solve(sample, kernel, parameters)
    if solution is None:
        return _HOPELESS, np.zeros(len(parameters))
    runs = len(sample.response)
    variance = solution.weights @ sample.response / (runs - 1)
    # The deviance's derivative in each entry of the covariance.
    slopes = _precision(solution)
    slopes -= np.outer(solution.weights, solution.weights / variance)
    by_nugget = np.exp(parameters[-1]) * slopes.diagonal() @ sample.noisiness
    slopes *= solution.decay
    points = sample.features * np.exp(-parameters[:-1])
    by_length = 2 * (slopes.sum(axis=1) @ points**2 - np.einsum("ij,ij->j", points, slopes @ points))
    return solution.deviance, np.append(by_length, by_nugget) / runs


def tune(sample: Sample, kernel: str, start: Floats | None = None) -> Tuned:
    n_features = sample.features.shape[1]
    if start is None:
        start = np.log(np.append(np.full(n_features, 1.5 * np.sqrt(n_features)), FIRST_NUGGET))
    found = minimize(
        deviance_and_gradient,
        start,
        args=(sample, kernel),
        method="L-BFGS-B",
        jac=True,
        bounds=[LOG_LENGTHS] * n_features + [LOG_NUGGETS],
        options={"maxfun": MOST_EVALUATIONS, "ftol": TOLERANCE},
    )
    return Tuned(kernel, found.x, float(found.fun))
