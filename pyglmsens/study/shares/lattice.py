"""Averages over the unit cube, with their errors, from randomly shifted copies of one lattice.

SciPy's Sobol' sequences would serve, but every study needs these points, and importing ``scipy.stats`` takes longer
than many a fit. The lattice is built component by component.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats

POINTS = 1021  # a prime
FEWEST_COPIES = 4
_DIMENSIONS = 64  # further ones repeat these, with the points shuffled
_WEIGHT = 0.05  # how much more each further dimension of a projection counts; low, so that pairs are the most even
_EDGE = 1e-12  # keeps normal scores finite


class Parts(NamedTuple):
    """A variance and some parts of it."""

    variance: float
    parts: Floats
    errors: Floats  # the standard error of each part's share of the variance; 0 for a closed form
    copies: int = 0


@cache
def _lattice() -> Floats:
    candidates = np.outer(np.arange(1, POINTS // 2 + 1), np.arange(POINTS)) % POINTS / POINTS
    unevenness = 2 * np.pi**2 * (candidates**2 - candidates + 1 / 6)
    products = np.ones(POINTS)
    chosen: list[int] = []
    for _ in range(_DIMENSIONS):
        # Rounded, so that every machine breaks ties alike.
        costs = np.round(unevenness @ products / products.sum(), 10)
        costs[chosen] = np.inf
        chosen.append(int(costs.argmin()))
        products *= 1 + _WEIGHT * unevenness[chosen[-1]]
    return candidates[chosen].T


def cube(dimensions: int, copy: int) -> Floats:
    """Return one copy of the points. Each point is uniform, and copies are independent."""
    random = np.random.RandomState(copy)
    blocks = [_lattice()]
    while len(blocks) * _DIMENSIONS < dimensions:
        blocks.append(random.permutation(_lattice()))
    shifted = (np.hstack(blocks)[:, :dimensions] + random.random_sample(dimensions)) % 1
    # Folding makes any integrand periodic, which is what lattices integrate best.
    return np.clip(1 - np.abs(2 * shifted - 1), _EDGE, 1 - _EDGE)


def _pooled(found: list[tuple[float, Floats]]) -> Parts:
    variances = np.array([variance for variance, _ in found])
    parts = np.array([own for _, own in found])
    variance = float(variances.mean())
    unit = variance or 1.0
    misses = (parts - np.outer(variances / unit, parts.mean(axis=0))) / unit
    return Parts(variance, parts.mean(axis=0), misses.std(axis=0, ddof=1) / np.sqrt(len(found)), len(found))


def averaged(
    estimate: Callable[[Floats], tuple[float, Floats]],
    dimensions: int,
    *,
    tolerance: float,
    most_copies: int,
    judged: slice = slice(None),
) -> Parts:
    """Average estimates of a variance and its parts, until the ``judged`` shares' standard errors are small enough."""
    found: list[tuple[float, Floats]] = []
    copies = FEWEST_COPIES
    while True:
        found += [estimate(cube(dimensions, copy)) for copy in range(len(found), copies)]
        pooled = _pooled(found)
        if copies >= most_copies or pooled.errors[judged].max(initial=0.0) <= tolerance:
            return pooled
        copies *= 2
