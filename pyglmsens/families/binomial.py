"""Two classes, by logistic regression. The response is the second class's share of each row."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pyglmsens.base.arrays import Bools, Floats
from pyglmsens.families import elementary
from pyglmsens.families.classes import LEAST_SCORED_PROBABILITY, MISCLASSIFICATION, Classes
from pyglmsens.families.concordance import area_under_roc
from pyglmsens.families.kernels import EVERY_RESPONSE, Rows
from pyglmsens.families.measures import Measure, error_measures, x_log_x
from pyglmsens.runtime.jit import kernel


def _logistic(eta: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(-eta, elementary.LARGEST_EXPONENT)))


def _deviance(y: Floats, eta: Floats) -> Floats:
    limit = np.log(1 / LEAST_SCORED_PROBABILITY - 1)
    eta = eta.clip(-limit, limit)
    return 2 * (np.log1p(np.exp(eta)) - y * eta + (x_log_x(y) + x_log_x(1 - y)))


@kernel
def _loss(rows: Rows, response: int) -> float:
    y = rows.y[0]
    eta = rows.eta[0]
    pulls = rows.pulls[0]
    curvatures = rows.curvatures[0]
    certain = math.log(1 / rows.least_probability - 1)  # the log odds beyond which a class is
    odds = curvatures  # for now: of the class that the fit takes for the less likely
    for i in range(len(rows.weights)):
        odds[i] = elementary.exp(-min(abs(eta[i]), certain))
    loss = 0.0
    if response == EVERY_RESPONSE:
        for i in range(len(rows.weights)):
            share = 1 - y[i] if eta[i] > 0 else y[i]
            loss += rows.weights[i] * (elementary.log(1 + odds[i]) + share * min(abs(eta[i]), certain))
    for i in range(len(rows.weights)):
        chance = odds[i] / (1 + odds[i]) if abs(eta[i]) < certain else 0.0
        pulls[i] = rows.weights[i] * (chance - (1 - y[i]) if eta[i] > 0 else y[i] - chance)
        curvatures[i] = rows.weights[i] * chance * (1 - chance)
    return loss


@dataclass(frozen=True)
class Binomial(Classes):
    name = "binomial"
    measures = (
        Measure("deviance", "Binomial Deviance", _deviance),
        MISCLASSIFICATION,
        Measure("auc", "AUC", score=area_under_roc, is_gain=True),
        *error_measures(_logistic, times=2),  # R counts the error of each class
    )

    def loss_kernel(self) -> Callable[[Rows, int], float]:
        return _loss

    def mean(self, eta: Floats) -> Floats:
        return _logistic(eta)

    def quantity(self, response: str) -> str:
        return f"the {self.link} of {response} = {self.classes[1]}"

    def prediction(self, response: str) -> str:
        return f"P({response} = {self.classes[1]})"

    def events(self, y: Floats) -> Bools:
        """Mark the rows of the rarer class."""
        return y > 0 if y.mean() <= 0.5 else y < 1

    def null_levels(self, y: Floats, weights: Floats) -> Floats:
        share = weights @ y / weights.sum()
        return np.log([share / (1 - share)])
