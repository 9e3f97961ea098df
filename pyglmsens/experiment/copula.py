"""The Gaussian copula that gives inputs a chosen Pearson correlation.

Each input is its quantile function applied to a normal score. That bends correlations, so the scores need others
than the inputs are to have. Between two inputs, the correlation rises with that of their scores, and is inverted.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.polynomial import hermite_e, legendre, polynomial
from scipy import optimize, special, stats

from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.experiment.marginals import LEAST_SHARE, Marginal

_TERMS = 20  # of Mehler's series
_NORMS = np.sqrt(special.factorial(np.arange(1, _TERMS + 1)))  # of the Hermite polynomials
_NODES, _WEIGHTS = hermite_e.hermegauss(64)
_ANGLES, _ANGLE_WEIGHTS = legendre.leggauss(64)
_MOST_STEPS = 200  # an input with more values is as good as continuous
_HALVINGS = 50
_CLOSE_ENOUGH = 1e-3


class _Staircase(NamedTuple):
    """A discrete input as a function of its normal score."""

    edges: Floats  # the scores at which it jumps
    jumps: Floats  # in standard deviations


def mixing_matrix(marginals: list[Marginal], correlation: pd.DataFrame) -> Floats:
    """Return the matrix that turns independent normal scores into those that give the inputs this correlation."""
    if all(marginal.distribution.dist.name == "norm" for marginal in marginals):
        return _root(correlation.to_numpy())
    return _root(_score_correlations(marginals, correlation))


def _score_correlations(marginals: list[Marginal], correlation: pd.DataFrame) -> Floats:
    first, second = np.nonzero(np.triu(correlation, 1))
    wanted = correlation.to_numpy()[first, second]
    staircases = [_staircase(marginal) for marginal in marginals]
    series = np.array([_series(*pair) for pair in zip(marginals, staircases, strict=True)])
    found, reached = _invert_series(series[first] * series[second], wanted)
    for pair in range(len(wanted)):
        one = staircases[first[pair]]
        other = staircases[second[pair]]
        if one and other:  # for which the series converges far too slowly
            found[pair], reached[pair] = _invert_staircases(one, other, wanted[pair])
        if abs(reached[pair] - wanted[pair]) > _CLOSE_ENOUGH:
            a, b = correlation.index[[first[pair], second[pair]]]
            raise InputError(f"The distributions of '{a}' and '{b}' allow no correlation beyond {reached[pair]:.3f}.")
    scores = np.eye(len(marginals))
    scores[first, second] = found
    scores[second, first] = found
    return scores


def _staircase(marginal: Marginal) -> _Staircase | None:
    values = marginal.steps(_MOST_STEPS)
    if values is None:
        return None
    below = marginal.distribution.cdf((values[:-1] + values[1:]) / 2)
    edges = special.ndtri(np.clip(below, LEAST_SHARE, 1 - LEAST_SHARE))
    return _Staircase(edges, np.diff(values) / marginal.distribution.std())


def _series(marginal: Marginal, staircase: _Staircase | None) -> Floats:
    """Return the standardised input's coefficients on the orthonormal Hermite polynomials of its score."""
    if staircase:
        heights = staircase.jumps * stats.norm.pdf(staircase.edges)
        return heights @ hermite_e.hermevander(staircase.edges, _TERMS - 1) / _NORMS
    basis = hermite_e.hermevander(_NODES, _TERMS)[:, 1:] / _NORMS
    series = marginal.quantiles(special.ndtr(_NODES)) * _WEIGHTS @ basis
    return series / np.linalg.norm(series)


def _invert_series(products: Floats, wanted: Floats) -> tuple[Floats, Floats]:
    """Bisect Mehler's series for all pairs at once. Return the scores' correlations, and the inputs' that result."""
    coefficients = np.vstack([np.zeros(len(wanted)), products.T])
    low = np.full(len(wanted), -1.0)
    high = np.full(len(wanted), 1.0)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        reached = polynomial.polyval(middle, coefficients, tensor=False)
        low = np.where(reached < wanted, middle, low)
        high = np.where(reached < wanted, high, middle)
    return middle, reached


def _invert_staircases(one: _Staircase, other: _Staircase, wanted: float) -> tuple[float, float]:
    """Do the same for one discrete pair, from Plackett's identity.

    The covariance of two steps is the bivariate normal density at their edges, integrated over the scores'
    correlation from 0. That correlation is written as the sine of an angle, which takes away the poles.
    """
    squares = np.add.outer(one.edges**2, other.edges**2)
    products = np.outer(one.edges, other.edges)

    def correlation_at(angle: float) -> float:
        angles = angle * (_ANGLES[:, None, None] + 1) / 2
        densities = np.exp((products * np.sin(angles) - squares / 2) / np.cos(angles) ** 2) / (2 * np.pi)
        return float(densities @ other.jumps @ one.jumps @ _ANGLE_WEIGHTS * angle / 2)

    farthest = np.sign(wanted) * np.pi / 2
    utmost = correlation_at(farthest)
    if abs(utmost) <= abs(wanted):
        return np.sign(wanted), utmost
    return np.sin(optimize.brentq(lambda angle: correlation_at(angle) - wanted, 0, farthest)), wanted


def _root(correlation: Floats) -> Floats:
    values, vectors = np.linalg.eigh(correlation)
    if values[0] < -1e-6 * values[-1]:
        raise InputError(
            f"These correlations cannot all hold at once: the matrix has the negative eigenvalue {values[0]:.2g}. "
            "Weaken those that contradict each other."
        )
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    return root / np.linalg.norm(root, axis=0)
