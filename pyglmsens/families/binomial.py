"""Two classes, by logistic regression. The response is the second class's share of each row."""

from dataclasses import dataclass

import numpy as np

from pyglmsens.base.arrays import Bools, Floats
from pyglmsens.families import likelihoods
from pyglmsens.families.classes import LEAST_SCORED_PROBABILITY, MISCLASSIFICATION, Classes
from pyglmsens.families.concordance import area_under_roc
from pyglmsens.families.measures import Measure, error_measures, x_log_x

_LARGEST_EXPONENT = 700.0


def _logistic(eta: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(-eta, _LARGEST_EXPONENT)))


def _deviance(y: Floats, eta: Floats) -> Floats:
    limit = np.log(1 / LEAST_SCORED_PROBABILITY - 1)
    eta = eta.clip(-limit, limit)
    return 2 * (np.log1p(np.exp(eta)) - y * eta + (x_log_x(y) + x_log_x(1 - y)))


@dataclass(frozen=True)
class Binomial(Classes):
    name = "binomial"
    measures = (
        Measure("deviance", "Binomial Deviance", _deviance),
        MISCLASSIFICATION,
        Measure("auc", "AUC", score=area_under_roc, is_gain=True),
        *error_measures(_logistic, times=2),  # R counts the error of each class
    )
    kind = likelihoods.LOGISTIC

    def mean(self, eta: Floats) -> Floats:
        return _logistic(eta)

    def quantity(self, response: str) -> str:
        return f"the {self.link} of {response} = {self.classes[1]}"

    def events(self, y: Floats) -> Bools:
        """Mark the rows of the rarer class."""
        return y > 0 if y.mean() <= 0.5 else y < 1

    def null_levels(self, y: Floats, weights: Floats) -> Floats:
        share = weights @ y / weights.sum()
        return np.log([share / (1 - share)])
