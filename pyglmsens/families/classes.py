"""What the families with two and with more classes share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.families.family import Family, ResponseForm, Stopping
from pyglmsens.families.kernels import Rows
from pyglmsens.families.measures import Measure, by_class, x_log_x

LEAST_SCORED_PROBABILITY = 1e-5  # a held-out deviance takes no probability as nearer than this to 0 or 1
_FEWEST_ROWS = 2  # of each class, as in R


def _misclassified(y: Floats, eta: Floats) -> Floats:
    if y.ndim == 1:
        return np.where(eta > 0, 1 - y, y)
    return 1 - y[eta.argmax(axis=1), np.arange(y.shape[1])]


def class_obstacle(y: Floats, classes: tuple[Any, ...]) -> str | None:
    counts = np.count_nonzero(by_class(y), axis=0)
    if counts.min() >= _FEWEST_ROWS:
        return None
    return f"class '{classes[counts.argmin()]}' has fewer than {_FEWEST_ROWS} rows"


MISCLASSIFICATION = Measure("class", "Misclassification Error", _misclassified)


@dataclass(frozen=True)
class Classes(Family):
    link = "log odds"
    stopping = Stopping(base=1.0, slope=0.0)
    form = ResponseForm.CLASSES
    follows_r_steps = True

    def obstacle(self, y: Floats) -> str | None:
        return class_obstacle(y, self.classes)

    def least_loss(self, rows: Rows) -> float:
        shares = rows.y.T if self.has_several_predictors else by_class(rows.y[0])
        return -float(np.sum(rows.weights @ x_log_x(shares)))

    def r_response(self, y: Floats) -> Floats:
        """Return a column of shares for each class, so that no label need reach R."""
        return by_class(y)
