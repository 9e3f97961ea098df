"""Fitting kriging's lengths and nugget by restricted maximum likelihood.

scikit-learn's Gaussian process builds a runs-by-runs matrix for each length at every step. A study fits kriging up
to 55 times, so it needs the gradient here, which takes one matrix product for all the lengths.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.surrogate.kriging import KERNELS, squared_distances

LOG_LENGTHS = (-2.5, 8.0)  # the least and greatest, in standard deviations of the input
LOG_NUGGETS = (-23.0, 1.0)  # as a share of the process's variance
FIRST_NUGGET = 1e-3
MOST_EVALUATIONS = 60
TOLERANCE = 1e-4  # relative, in the deviance
RUNS_PER_SLOPE = 3  # with fewer, the trend is a constant
_LEAST_DIRECTION = 1e-3  # features that vary less than this in some direction get no slope along it
_LEAST_PRECISION = 1e-6
_HOPELESS = 1e3  # the deviance per run where rounding has made the correlations indefinite


@dataclass(frozen=True, eq=False)
class Sample:
    """Standardised runs."""

    features: Floats  # (runs, features)
    response: Floats
    noisiness: Floats  # what the nugget is multiplied by at each run

    def on_runs(self, runs: Ints) -> "Sample":
        return Sample(self.features[runs], self.response[runs], self.noisiness[runs])

    @cached_property
    def _design(self) -> Floats:
        return np.column_stack([np.ones(len(self.response)), self.features])

    @cached_property
    def to_plane(self) -> Floats:
        """What turns coefficients of ``trend`` into an intercept and a slope for each feature."""
        runs, width = self._design.shape
        if runs < RUNS_PER_SLOPE * width:
            return np.eye(width, 1) / np.sqrt(runs)
        _, sizes, directions = np.linalg.svd(self._design, full_matrices=False)
        is_kept = sizes > _LEAST_DIRECTION * sizes[0]
        return directions[is_kept].T / sizes[is_kept]

    @cached_property
    def trend(self) -> Floats:
        """Orthonormal columns that span a plane or, with few runs, a constant."""
        return self._design @ self.to_plane


class Solution(NamedTuple):
    plane: Floats  # the intercept and slopes
    weights: Floats
    variance: float  # of the process
    deviance: float  # -2 log likelihood per run, up to a constant
    cholesky: Floats  # of the covariance
    trend_part: Floats  # B, where the trend takes B B' from the inverse of the covariance
    decay: Floats  # of the correlations


class Tuned(NamedTuple):
    kernel: str
    parameters: Floats  # the logs of the lengths and, last, of the nugget
    deviance: float


def solve(sample: Sample, kernel: str, parameters: Floats) -> Solution | None:
    """Fit the trend and the weights, or return None if the nugget is too small for that."""
    runs, width = sample.trend.shape
    points = sample.features * np.exp(-parameters[:-1])
    covariance, decay = KERNELS[kernel](squared_distances(points, points))
    covariance.flat[:: runs + 1] += np.exp(parameters[-1]) * sample.noisiness
    cholesky, failed = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    if failed:
        return None
    # Once whitened, the runs are independent, and the trend is an ordinary least-squares fit.
    whitened = lapack.dtrtrs(cholesky, np.column_stack([sample.trend, sample.response]), lower=True)[0]
    basis, triangle = np.linalg.qr(whitened)
    residual_length = triangle[width, width]
    if residual_length == 0:
        return None
    back = lapack.dtrtrs(cholesky, basis, lower=True, trans=1)[0]
    variance = residual_length**2 / (runs - width)
    log_determinants = np.log(cholesky.diagonal()).sum() + np.log(np.abs(triangle.diagonal()[:width])).sum()
    return Solution(
        plane=sample.to_plane @ lapack.dtrtrs(triangle[:width, :width], triangle[:width, width])[0],
        weights=back[:, width] * residual_length,
        variance=variance,
        deviance=float(((runs - width) * np.log(variance) + 2 * log_determinants) / runs),
        cholesky=cholesky,
        trend_part=back[:, :width],
        decay=decay,
    )


def _inverse_less(solution: Solution, columns: Floats) -> Floats:
    """Return the inverse of the covariance less ``columns @ columns.T``."""
    lower = lapack.dpotri(solution.cholesky, lower=True)[0]
    inverse = lower + lower.T
    inverse.flat[:: len(lower) + 1] /= 2
    inverse -= columns @ np.ascontiguousarray(columns.T)
    return inverse


def left_out(sample: Sample, solution: Solution) -> Floats:
    """Return each run's prediction from the others, with the same lengths."""
    precisions = _inverse_less(solution, solution.trend_part).diagonal()
    # A run that alone decides a slope, such as the only one of its level, cannot be left out.
    errors = np.divide(solution.weights, precisions, out=np.zeros(len(precisions)), where=precisions > _LEAST_PRECISION)
    return sample.response - errors


def deviance_and_gradient(parameters: Floats, sample: Sample, kernel: str) -> tuple[float, Floats]:
    solution = solve(sample, kernel, parameters)
    if solution is None:
        return _HOPELESS, np.zeros(len(parameters))
    standardised_weights = solution.weights / np.sqrt(solution.variance)
    by_covariance = _inverse_less(solution, np.column_stack([solution.trend_part, standardised_weights]))
    by_nugget = np.exp(parameters[-1]) * by_covariance.diagonal() @ sample.noisiness
    by_distance = by_covariance * solution.decay
    points = sample.features * np.exp(-parameters[:-1])
    by_length = 2 * (by_distance.sum(axis=1) @ points**2 - np.einsum("ij,ij->j", points, by_distance @ points))
    return solution.deviance, np.append(by_length, by_nugget) / len(points)


def tune(sample: Sample, kernel: str, start: Floats | None = None) -> Tuned:
    from scipy.optimize import minimize  # slow to load, and a plane does not need it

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
