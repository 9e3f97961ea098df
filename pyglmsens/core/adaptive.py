"""A fitted adaptive Lasso."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyglmsens.core.arrays import Floats, Ints
from pyglmsens.core.cv import CVResult
from pyglmsens.core.errors import counted
from pyglmsens.core.summary import Result, Summary, number

MOST_ROWS_SHOWN = 25


@dataclass(frozen=True, eq=False, repr=False)
class AdaptiveFit(Result):
    """Both stages of an adaptive Lasso. ``lambda.min`` of the second is the fit."""

    initial: CVResult  # the Lasso whose coefficients set the weights
    cv: CVResult  # the weighted Lasso
    penalty_factor: Floats  # the weight of each column in the final fit; Inf if stage 1 left it out
    scales: Floats  # each column's standard deviation
    tuning: str
    gamma: float

    @property
    def seed(self) -> int:
        return self.cv.seed

    @property
    def foldid(self) -> Ints:
        return self.cv.foldid

    @property
    def cv_error(self) -> float:
        """The cross-validated mean squared error."""
        return float(self.cv.cvm[self.cv.index_min])

    @property
    def selected(self) -> list[str]:
        """The inputs in the fit, in column order. A text input is in it when any of its levels is."""
        inputs = self.cv.fit.inputs
        return [inputs.names[j] for j in np.unique(inputs.input_of_column[self._beta != 0])]

    @property
    def _beta(self) -> Floats:
        return self.cv.fit.beta[:, self.cv.index_min]

    def coef(self, s: ArrayLike | None = "lambda.min") -> Any:
        """Return the intercept and coefficients, on the scale of the input."""
        return self.cv.coef(s)

    def predict(self, X: Any, s: ArrayLike | None = "lambda.min") -> Floats:
        """Predict new rows."""
        return self.cv.predict(X, s)

    def summary(self) -> Summary:
        effects = self._beta * self.scales
        order = np.argsort(-np.abs(effects), kind="stable")[: np.count_nonzero(effects)]
        shown = order[:MOST_ROWS_SHOWN]
        heading = [
            f"Adaptive Lasso ({self.tuning} tuning, seed {self.seed}): "
            f"{len(self.selected)} of {counted(self.cv.fit.inputs.count, 'input')} selected",
            f"Cross-validated mean squared error: {number(self.cv_error)} "
            f"(standard error {number(self.cv.cvsd[self.cv.index_min], 2)})",
        ]
        table = {
            "input": [self.cv.fit.names[j] for j in shown],
            "coefficient": [number(value) for value in self._beta[shown]],
            "effect of 1 sd": [number(value) for value in effects[shown]],
        }
        more = [f"{len(order) - len(shown)} smaller ones are in .coef()."] if len(order) > len(shown) else []
        return Summary(heading, table if len(shown) else {}, (*more, *self.cv.fit.notes, *self.cv.notes))
