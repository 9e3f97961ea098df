"""Any number of classes, each with its own linear predictor. The response is each class's share of each row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.families import elementary
from pyglmsens.families.classes import LEAST_SCORED_PROBABILITY, MISCLASSIFICATION, Classes
from pyglmsens.families.family import Family
from pyglmsens.families.kernels import EVERY_RESPONSE, Layout, Rows
from pyglmsens.families.measures import Measure, error_measures, x_log_x
from pyglmsens.runtime.jit import inlined, kernel

_LEAST_NORMAL = 1e-300


def _softmax(eta: Floats) -> Floats:
    odds = np.exp(eta - eta.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _deviance(y: Floats, eta: Floats) -> Floats:
    shares = _softmax(eta).clip(LEAST_SCORED_PROBABILITY, 1 - LEAST_SCORED_PROBABILITY)
    return 2 * (x_log_x(y) - y * np.log(shares)).sum(axis=1)


@inlined
def _take_chances(rows: Rows, c: int, odds: Floats, totals: Floats, with_loss: bool) -> float:
    """Fill in class c, whose chances are ``odds / totals``."""
    y, pulls, curvatures = rows.y[c], rows.pulls[c], rows.curvatures[c]
    least = max(rows.least_probability, _LEAST_NORMAL)
    for i in range(len(rows.weights)):
        pulls[i] = max(least, min(odds[i] / totals[i], 1 - least))
    loss = 0.0
    if with_loss:
        for i in range(len(rows.weights)):
            loss -= rows.weights[i] * y[i] * elementary.log(pulls[i])
    for i in range(len(rows.weights)):
        chance = pulls[i]
        curvatures[i] = rows.weights[i] * chance * (1 - chance)
        pulls[i] = rows.weights[i] * (y[i] - chance)
    return loss


@kernel
def _loss(rows: Rows, response: int) -> float:
    classes, n = rows.eta.shape
    tops, totals = rows.memo[0], rows.memo[1]
    for i in range(n):
        tops[i] = rows.eta[0, i]
        totals[i] = 0.0
    for c in range(1, classes):
        for i in range(n):
            tops[i] = max(tops[i], rows.eta[c, i])
    for c in range(classes):
        eta, odds = rows.eta[c], rows.memo[2 + c]
        for i in range(n):
            odds[i] = elementary.exp(eta[i] - tops[i])
            totals[i] += odds[i]
    loss = 0.0
    for c in range(classes):
        if response in (c, EVERY_RESPONSE):
            loss += _take_chances(rows, c, rows.memo[2 + c], totals, response == EVERY_RESPONSE)
    return loss


@dataclass(frozen=True)
class Multinomial(Classes):
    name = "multinomial"
    measures = (Measure("deviance", "Multinomial Deviance", _deviance), MISCLASSIFICATION, *error_measures(_softmax))

    has_several_predictors = True
    only_differences_matter = True
    supports_adaptive_lasso = False

    def loss_kernel(self) -> Callable[[Rows, int], float]:
        return _loss

    def lay_out(self, y: Floats, weights: Floats) -> Layout:
        # Room for each row's largest predictor, its total odds, and the odds of each class.
        return super().lay_out(y, weights)._replace(memo=np.empty((2 + len(self.classes), len(weights))))

    def with_option(self, name: str, value: str) -> Family | None:
        return replace(self, grouped=value == "grouped") if name == "type_multinomial" else None

    def mean(self, eta: Floats) -> Floats:
        return _softmax(eta)

    def null_levels(self, y: Floats, weights: Floats) -> Floats:
        return np.log(weights @ y / weights.sum())

    def r_arguments(self) -> dict[str, Any]:
        variant = {"type.multinomial": "grouped"} if self.grouped else {}
        return super().r_arguments() | variant
