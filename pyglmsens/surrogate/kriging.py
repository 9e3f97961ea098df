"""Kriging: a plane plus a bump at each run. It follows smooth shapes that no few terms describe."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.surrogate.factors import Factor
from pyglmsens.surrogate.model import Surrogate
from pyglmsens.surrogate.scales import Scale

_CELLS_AT_ONCE = 30_000  # of correlations, so that they stay in the processor's cache


def squared_distances(first: Floats, second: Floats) -> Floats:
    from scipy.spatial.distance import cdist  # slow to load, and a formula does not need it

    return cdist(first, second, "sqeuclidean")


class Correlations(NamedTuple):
    values: Floats
    decay: Floats  # -2 times their derivative in the squared distance


def _matern_3_2(squares: Floats) -> Correlations:
    distances = np.sqrt(3 * squares)
    falling = np.exp(-distances)
    return Correlations((1 + distances) * falling, 3 * falling)


def _matern_5_2(squares: Floats) -> Correlations:
    distances = np.sqrt(5 * squares)
    falling = np.exp(-distances)
    lower_part = (1 + distances) * falling
    return Correlations(lower_part + 5 / 3 * squares * falling, 5 / 3 * lower_part)


def _rational_quadratic(squares: Floats) -> Correlations:
    falling = 4 / (4 + squares)
    values = falling * falling
    return Correlations(values, values * falling)


# Each takes squared distances. They go from rough to smooth.
KERNELS: dict[str, Callable[[Floats], Correlations]] = {
    "matern 3/2": _matern_3_2,
    "matern 5/2": _matern_5_2,
    "rational quadratic": _rational_quadratic,
}


@dataclass(frozen=True, eq=False)
class Kriging(Surrogate):
    """A plane plus ``sum(weights * kernel(distance to each point))``, on ``scale``.

    A row's coordinates are ``(factor - centre) / length`` for each of the factors.
    """

    factors: tuple[Factor, ...]
    centres: Floats
    lengths: Floats
    kernel: str  # a key of KERNELS
    points: Floats  # (runs, factors): the coordinates of the runs
    weights: Floats
    intercept: float
    gradient: Floats  # of the plane, in the coordinates
    scale: Scale

    @cached_property
    def used_inputs(self) -> Ints:
        return np.unique(self.inputs.input_of_column[[factor.column for factor in self.factors]])

    def evaluate(self, X: Floats) -> Floats:
        features = np.column_stack([factor.values(X[:, factor.column]) for factor in self.factors])
        coordinates = (features - self.centres) / self.lengths
        sums = np.empty(len(X))
        stride = max(_CELLS_AT_ONCE // len(self.points), 1)
        for start in range(0, len(X), stride):
            rows = slice(start, start + stride)
            correlations = KERNELS[self.kernel](squared_distances(coordinates[rows], self.points)).values
            # The weights are large and cancel. Unlike BLAS, einsum rounds a row the same way in any company.
            sums[rows] = np.einsum("ij,j->i", correlations, self.weights)
        return self.scale.to_response(self.intercept + np.einsum("ij,j->i", coordinates, self.gradient) + sums)
