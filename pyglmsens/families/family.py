"""Response families, as small descriptions. Their kernels are in ``likelihoods``."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.base.checks import choice
from pyglmsens.base.errors import InputError
from pyglmsens.families import likelihoods as kinds
from pyglmsens.families import measures as m
from pyglmsens.families.measures import Measure


class Stopping(NamedTuple):
    """An automatic path ends when the share explained, D, has gained less than ``least`` over ``lag`` points.

    The gain is relative to ``base + slope * D``.
    """

    least: float = 1e-5
    lag: int = 1
    base: float = 0.0
    slope: float = 1.0


@dataclass(frozen=True)
class Family:
    name: str
    kind: int  # of loss
    mean: Callable[[Floats], Floats]  # of the linear predictor, with responses on axis 1
    link: str  # what the linear predictor stands for
    stopping: Stopping
    measures: Sequence[Measure]  # the default first
    classes: tuple[Any, ...] = ()  # the labels of the classes, or the names of the responses
    grouped: bool = False  # whether a column's coefficients for all responses are penalised as one

    @property
    def is_gaussian(self) -> bool:
        return self.name == "gaussian"

    @property
    def is_cox(self) -> bool:
        return self.name == "cox"

    @property
    def n_responses(self) -> int | None:
        """How many linear predictors there are, or None for one without an axis of its own."""
        return len(self.classes) if self.name in ("multinomial", "mgaussian") else None

    def measure(self, key: str = "default") -> Measure:
        known = {"default": self.measures[0]} | {one.key: one for one in self.measures}
        return known[choice(key, f"For the {self.name} family, type_measure", known)]

    def observed(self, y: Floats) -> kinds.Observed:
        """Lay out y, of one row per run, for the kernels."""
        rows = np.array(y.T, ndmin=2, order="C")
        return kinds.Observed(self.kind, rows, np.argsort(rows[0]) if self.is_cox else np.zeros(0, np.int64))

    def saturated(self, y: Floats, weights: Floats) -> float:
        """Return the least loss that any linear predictor can reach."""
        if self.is_cox:
            return m.cox_saturated(y.T, weights, self.kind == kinds.EFRON)
        by_kind = {
            kinds.SQUARED: lambda: 0 * y,
            kinds.LOGISTIC: lambda: -m.x_log_x(y) - m.x_log_x(1 - y),
            kinds.POISSON: lambda: y - m.x_log_x(y),
            kinds.SOFTMAX: lambda: -m.x_log_x(y),
        }
        return float(np.sum(weights @ by_kind[self.kind]()))

    def null_levels(self, y: Floats, weights: Floats) -> Floats:
        """Return the intercepts of the null model without an offset, from which a fit starts."""
        mean = np.atleast_1d(weights @ y / weights.sum())
        if self.is_cox or self.kind == kinds.SQUARED:
            return np.zeros(1) if self.is_cox else mean
        return np.log(mean / (1 - mean) if self.kind == kinds.LOGISTIC else mean)

    def obstacle(self, y: Floats) -> str | None:
        """Say why these rows admit no fit, if so. Like R, a class needs two rows."""
        if self.kind in (kinds.LOGISTIC, kinds.SOFTMAX):
            counts = np.count_nonzero(m.by_class(y), axis=0)
            return f"class '{self.classes[counts.argmin()]}' has fewer than 2 rows" if counts.min() < 2 else None
        if self.kind == kinds.POISSON:
            return None if y.any() else "every count is 0"
        if self.is_cox:
            # An event says something only if another row is still at risk.
            return None if y[:, 1].any() and (y[:, 0] >= y[y[:, 1] > 0, 0].min()).sum() > 1 else "there is no event"
        return "every response is constant" if y.ndim == 2 and not np.ptp(y, axis=0).any() else None


def _errors(mean: Callable[[Floats], Floats] = np.asarray, times: int = 1) -> list[Measure]:
    return [
        Measure("mse", "Mean-Squared Error", partial(m.squared_error, mean=mean, times=times)),
        Measure("mae", "Mean Absolute Error", partial(m.absolute_error, mean=mean, times=times)),
    ]


_SQUARES = [*_errors(), Measure("deviance", "Mean-squared Error", m.squared_error)]
_CLASS = Measure("class", "Misclassification Error", m.misclassified)
_AUC = Measure("auc", "AUC", score=m.area_under_roc, is_gain=True)
_BINOMIAL = [Measure("deviance", "Binomial Deviance", m.binomial_deviance), _CLASS, _AUC, *_errors(m.logistic, 2)]
_MULTINOMIAL = [Measure("deviance", "Multinomial Deviance", m.multinomial_deviance), _CLASS, *_errors(m.softmax)]
_POISSON = [Measure("deviance", "Poisson Deviance", m.poisson_deviance), *_errors(np.exp)]
_COX = [
    Measure("deviance", "Partial Likelihood Deviance", score=m.cox_deviance),
    Measure("C", "C-index", score=m.concordance, is_gain=True),
]
_ABSOLUTE = Stopping(base=1.0, slope=0.0)

FAMILIES = {
    family.name: family
    for family in (
        Family("gaussian", kinds.SQUARED, np.asarray, "value", Stopping(), _SQUARES),
        Family("binomial", kinds.LOGISTIC, m.logistic, "log odds", _ABSOLUTE, _BINOMIAL),
        Family("poisson", kinds.POISSON, np.exp, "log mean", Stopping(1e-4, lag=4), _POISSON),
        Family("multinomial", kinds.SOFTMAX, m.softmax, "log odds", _ABSOLUTE, _MULTINOMIAL),
        Family("mgaussian", kinds.SQUARED, np.asarray, "value", Stopping(base=1.0, slope=-1.0), _SQUARES, grouped=True),
        Family("cox", kinds.BRESLOW, np.exp, "log hazard", Stopping(1e-3, lag=4), _COX),
    )
}


def family_named(name: str, type_multinomial: str = "ungrouped", cox_ties: str = "breslow") -> Family:
    family = FAMILIES[choice(name, "family", FAMILIES)]
    grouped = choice(type_multinomial, "type_multinomial", ("ungrouped", "grouped")) == "grouped"
    efron = choice(cox_ties, "cox_ties", ("breslow", "efron")) == "efron"
    if (grouped and name != "multinomial") or (efron and not family.is_cox):
        raise InputError(f"{'type_multinomial' if grouped else 'cox_ties'} has no meaning for the {name} family.")
    return replace(family, grouped=True) if grouped else replace(family, kind=kinds.EFRON) if efron else family
