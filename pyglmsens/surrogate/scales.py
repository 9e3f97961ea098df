"""The scale on which a response is fitted, and the way back to its own units."""

from dataclasses import dataclass

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.surrogate.factors import written

LEAST_HEADROOM = 2.0  # a fit on the log scale may always predict this many times the largest run
_EXACT = 1e-16  # as a share of the variance


@dataclass(frozen=True)
class Scale:
    """The response as it is, or ``multiplier * exp(value)``, where the value is held at ``ceiling``."""

    is_log: bool = False
    multiplier: float = 1.0  # negative for a negative response
    ceiling: float = 0.0

    def to_response(self, values: Floats) -> Floats:
        return self.multiplier * np.exp(np.minimum(values, self.ceiling)) if self.is_log else values

    def in_spreadsheet(self, value: str) -> str:
        """Return ``to_response`` as a spreadsheet's formula, without the "="."""
        return f"{written(self.multiplier)}*EXP(MIN({value},{written(self.ceiling)}))" if self.is_log else value


PLAIN = Scale()


def log_scale(y: Floats, fitted: Floats, weights: Floats) -> Scale:
    """Return the way back for a fit whose values of log |y| at the runs are ``fitted``.

    The exponential of a mean logarithm is below the mean, so the multiplier is the mean ratio of the runs to the fit
    (Duan's smearing estimate). The exponential also turns a stray value into an absurd one, so a rough fit is trusted
    only a little above the largest run, and an exact power law very far.
    """
    logs = np.log(np.abs(y))
    residuals = logs - fitted
    unexplained = np.average(residuals**2, weights=weights) / max(logs.var(), _EXACT)
    headroom = max(LEAST_HEADROOM, max(unexplained, _EXACT) ** -0.25)
    multiplier = np.sign(y[0]) * np.average(np.exp(residuals), weights=weights)
    return Scale(is_log=True, multiplier=float(multiplier), ceiling=float(logs.max() + np.log(headroom)))
