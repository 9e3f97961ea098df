"""Any number of classes, each with its own linear predictor. The response is each class's share of each row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.families import likelihoods
from pyglmsens.families.classes import LEAST_SCORED_PROBABILITY, MISCLASSIFICATION, Classes
from pyglmsens.families.family import Family
from pyglmsens.families.measures import Measure, error_measures, x_log_x


def _softmax(eta: Floats) -> Floats:
    odds = np.exp(eta - eta.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _deviance(y: Floats, eta: Floats) -> Floats:
    shares = _softmax(eta).clip(LEAST_SCORED_PROBABILITY, 1 - LEAST_SCORED_PROBABILITY)
    return 2 * (x_log_x(y) - y * np.log(shares)).sum(axis=1)


@dataclass(frozen=True)
class Multinomial(Classes):
    name = "multinomial"
    measures = (Measure("deviance", "Multinomial Deviance", _deviance), MISCLASSIFICATION, *error_measures(_softmax))
    kind = likelihoods.SOFTMAX

    has_several_predictors = True
    only_differences_matter = True
    supports_adaptive_lasso = False

    def with_option(self, name: str, value: str) -> Family | None:
        return replace(self, grouped=value == "grouped") if name == "type_multinomial" else None

    def mean(self, eta: Floats) -> Floats:
        return _softmax(eta)

    def null_levels(self, y: Floats, weights: Floats) -> Floats:
        return np.log(weights @ y / weights.sum())

    def r_arguments(self) -> dict[str, Any]:
        variant = {"type.multinomial": "grouped"} if self.grouped else {}
        return super().r_arguments() | variant
