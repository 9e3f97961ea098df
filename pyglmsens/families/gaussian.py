"""One numeric response, with squared error as its loss."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.families.family import Family, Stopping
from pyglmsens.families.kernels import Rows
from pyglmsens.families.measures import Measure, error_measures, squared_error
from pyglmsens.runtime.jit import kernel


@kernel
def _loss(rows: Rows, response: int) -> float:
    loss = 0.0
    for c in range(len(rows.eta)):
        y = rows.y[c]
        eta = rows.eta[c]
        pulls = rows.pulls[c]
        curvatures = rows.curvatures[c]
        for i in range(len(rows.weights)):
            error = y[i] - eta[i]
            pulls[i] = rows.weights[i] * error
            curvatures[i] = rows.weights[i]
            loss += rows.weights[i] * error * error
    return loss / 2


@dataclass(frozen=True)
class SquaredError(Family):
    """What the families with one and with several numeric responses share."""

    link = "value"
    measures = (*error_measures(), Measure("deviance", "Mean-squared Error", squared_error))

    is_quadratic = True
    follows_r_steps = True

    def loss_kernel(self) -> Callable[[Rows, int], float]:
        return _loss

    def least_loss(self, rows: Rows) -> float:
        return 0.0

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(eta)

    def quantity(self, response: str) -> str:
        return response

    def response_scale(self, response: Floats, weights: Floats) -> float:
        """Return the weighted standard deviation, in the 1/n form."""
        centred = response - np.average(response, axis=0, weights=weights)
        return float(np.sqrt(np.average(centred**2, axis=0, weights=weights).sum()))

    def gradient_scale(self, y: Floats, offset: Floats | None, weights: Floats) -> float:
        return self.response_scale(y if offset is None else y - offset, weights)

    def null_levels(self, y: Floats, weights: Floats) -> Floats:
        return np.atleast_1d(weights @ y / weights.sum())


@dataclass(frozen=True)
class Gaussian(SquaredError):
    name = "gaussian"
    stopping = Stopping()

    is_least_squares = True
    supports_variance_shares = True
    supports_relative_estimates = True
    supports_residual_checks = True

    def r_arguments(self) -> dict[str, Any]:
        return {}  # it is R's default
