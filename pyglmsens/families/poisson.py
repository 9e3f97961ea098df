"""Counts, with the logarithm of their mean as the linear predictor."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pyglmsens.base.arrays import Bools, Floats
from pyglmsens.families import elementary
from pyglmsens.families.family import Family, Stopping
from pyglmsens.families.kernels import Rows
from pyglmsens.families.measures import Measure, error_measures, x_log_x
from pyglmsens.runtime.jit import kernel

_LARGEST_EXPONENT = 250.0


def _deviance(y: Floats, eta: Floats) -> Floats:
    return 2 * (np.exp(np.minimum(eta, _LARGEST_EXPONENT)) - y * eta + (x_log_x(y) - y))


@kernel
def _loss(rows: Rows, response: int) -> float:
    y = rows.y[0]
    eta = rows.eta[0]
    pulls = rows.pulls[0]
    curvatures = rows.curvatures[0]
    loss = 0.0
    for i in range(len(rows.weights)):
        logarithm = min(eta[i], _LARGEST_EXPONENT)
        mean = elementary.exp(logarithm)
        pulls[i] = rows.weights[i] * (y[i] - mean)
        curvatures[i] = rows.weights[i] * mean
        loss += rows.weights[i] * (mean - y[i] * logarithm)
    return loss


@dataclass(frozen=True)
class Poisson(Family):
    name = "poisson"
    link = "log mean"
    stopping = Stopping(10.0, looks_back=True)
    measures = (Measure("deviance", "Poisson Deviance", _deviance), *error_measures(np.exp))

    follows_r_steps = True

    def loss_kernel(self) -> Callable[[Rows, int], float]:
        return _loss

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

    def least_loss(self, rows: Rows) -> float:
        return float(rows.weights @ (rows.y[0] - x_log_x(rows.y[0])))

    def null_levels(self, y: Floats, weights: Floats) -> Floats:
        return np.log([weights @ y / weights.sum()])
