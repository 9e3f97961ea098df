"""Counts, with the logarithm of their mean as the linear predictor."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyglmsens.base.arrays import Bools, Floats
from pyglmsens.families import likelihoods
from pyglmsens.families.family import Family, Stopping
from pyglmsens.families.measures import Measure, error_measures, x_log_x

_LARGEST_EXPONENT = 250.0


def _deviance(y: Floats, eta: Floats) -> Floats:
    return 2 * (np.exp(np.minimum(eta, _LARGEST_EXPONENT)) - y * eta + (x_log_x(y) - y))


@dataclass(frozen=True)
class Poisson(Family):
    name = "poisson"
    link = "log mean"
    stopping = Stopping(1e-4, lag=4)
    measures = (Measure("deviance", "Poisson Deviance", _deviance), *error_measures(np.exp))
    kind = likelihoods.POISSON

    def mean(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def rules(self, y: Floats) -> Iterator[tuple[Bools, str]]:
        yield y >= 0, "counts cannot be negative"

    def obstacle(self, y: Floats) -> str | None:
        return None if y.any() else "every count is 0"

    def events(self, y: Floats) -> Bools:
        return y > 0

    def gradient_scale(self, y: Floats, offset: Floats | None, weights: Floats) -> float:
        return max(1.0, float(np.sqrt(np.average(y**2, weights=weights))))

    def saturated(self, y: Floats, weights: Floats) -> float:
        return float(weights @ (y - x_log_x(y)))

    def null_levels(self, y: Floats, weights: Floats) -> Floats:
        return np.log([weights @ y / weights.sum()])
