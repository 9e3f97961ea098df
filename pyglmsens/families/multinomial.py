"""Any number of classes, each with its own linear predictor. The response is each class's share of each row."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.families import elementary
from pyglmsens.families.classes import LEAST_SCORED_PROBABILITY, MISCLASSIFICATION, Classes
from pyglmsens.families.family import Family
from pyglmsens.families.kernels import EVERY_GRADIENT, EVERY_RESPONSE, Layout, Rows
from pyglmsens.families.measures import Measure, error_measures, x_log_x
from pyglmsens.runtime.jit import kernel, subkernel

# Rows of the memo: the predictor to which a row's odds refer, their total, scratch, and each class's odds.
_REFERENCE, _TOTAL, _SCRATCH, _ODDS = range(4)


def _softmax(eta: Floats) -> Floats:
    odds = np.exp(eta - eta.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _deviance(y: Floats, eta: Floats) -> Floats:
    shares = _softmax(eta).clip(LEAST_SCORED_PROBABILITY, 1 - LEAST_SCORED_PROBABILITY)
    return 2 * (x_log_x(y) - y * np.log(shares)).sum(axis=1)


@subkernel
def _find_odds(rows: Rows, rescale: bool) -> None:
    """Refer each row's odds to its largest predictor. Either find them anew, or rescale those that there are."""
    classes, n = rows.eta.shape
    references = rows.memo[_REFERENCE]
    totals = rows.memo[_TOTAL]
    factors = rows.memo[_SCRATCH]
    for i in range(n):
        factors[i] = references[i]
        references[i] = rows.eta[0, i]
        totals[i] = 0.0
    for c in range(1, classes):
        for i in range(n):
            references[i] = max(references[i], rows.eta[c, i])
    if rescale:
        for i in range(n):
            factors[i] = elementary.exp(factors[i] - references[i])
    for c in range(classes):
        eta = rows.eta[c]
        odds = rows.memo[_ODDS + c]
        if rescale:
            for i in range(n):
                odds[i] *= factors[i]
        else:
            for i in range(n):
                odds[i] = elementary.exp(eta[i] - references[i])
        for i in range(n):
            totals[i] += odds[i]


@subkernel
def _update_odds(rows: Rows, c: int) -> None:
    """Take in a change in one class, as R does: its odds against the others as they stand are held within bounds."""
    eta = rows.eta[c]
    odds = rows.memo[_ODDS + c]
    references = rows.memo[_REFERENCE]
    totals = rows.memo[_TOTAL]
    least = rows.least_probability / (1 - rows.least_probability)
    for i in range(len(eta)):
        totals[i] = 0.0
    for other in range(len(rows.eta)):
        if other != c:
            for i in range(len(eta)):
                totals[i] += rows.memo[_ODDS + other, i]
    for i in range(len(eta)):
        odds[i] = max(least * totals[i], min(elementary.exp(eta[i] - references[i]), totals[i] / least))
        totals[i] += odds[i]


@subkernel
def _fill_class(rows: Rows, c: int, floor: float) -> None:
    y = rows.y[c]
    odds = rows.memo[_ODDS + c]
    totals = rows.memo[_TOTAL]
    pulls = rows.pulls[c]
    curvatures = rows.curvatures[c]
    lowest = floor * (1 + floor)
    highest = (1 - floor) ** 2
    for i in range(len(rows.weights)):
        chance = odds[i] / totals[i]
        chance = 0.0 if chance < lowest else chance
        chance = 1.0 if chance > highest else chance
        curvatures[i] = rows.weights[i] * chance * (1 - chance)
        pulls[i] = rows.weights[i] * (y[i] - chance)


@kernel
def _loss(rows: Rows, response: int) -> float:
    classes = len(rows.eta)
    is_grouped = rows.positions[0, 0]
    if rows.least_probability == 0:
        _find_odds(rows, False)
    elif is_grouped:
        for c in range(classes):
            _update_odds(rows, c)
    else:
        # Classes are solved in turn, so the one before that asked for has changed.
        _update_odds(rows, response - 1 if response > 0 else classes - 1)
    for c in range(classes):
        if response in (c, EVERY_RESPONSE, EVERY_GRADIENT):
            _fill_class(rows, c, 0.0 if is_grouped else rows.least_probability)
    if response != EVERY_RESPONSE:
        return 0.0
    _find_odds(rows, True)  # so that they cannot drift out of range
    loss = 0.0
    for c in range(classes):
        y = rows.y[c]
        odds = rows.memo[_ODDS + c]
        totals = rows.memo[_TOTAL]
        for i in range(len(rows.weights)):
            loss -= rows.weights[i] * y[i] * elementary.log(odds[i] / totals[i])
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
        memo = np.zeros((_ODDS + len(self.classes), len(weights)))
        return super().lay_out(y, weights)._replace(positions=np.array([[self.grouped]], np.int64), memo=memo)

    def with_option(self, name: str, value: str) -> Family | None:
        return replace(self, grouped=value == "grouped") if name == "type_multinomial" else None

    def mean(self, eta: Floats) -> Floats:
        return _softmax(eta)

    def null_levels(self, y: Floats, weights: Floats) -> Floats:
        return np.log(weights @ y / weights.sum())

    def r_arguments(self) -> dict[str, Any]:
        variant = {"type.multinomial": "grouped"} if self.grouped else {}
        return super().r_arguments() | variant
