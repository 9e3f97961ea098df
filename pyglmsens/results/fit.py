"""The one result type of every regression method."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.result import Result
from pyglmsens.base.summary import MOST_ROWS_SHOWN, Summary, number
from pyglmsens.base.words import counted
from pyglmsens.problem.columns import INTERCEPT, Inputs
from pyglmsens.results.cv import CVResult


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Result):
    """A tuned linear model, on the scale of the input."""

    method: str
    intercept: float
    beta: Floats  # one coefficient per column
    scales: Floats  # each column's standard deviation
    inputs: Inputs
    held_out: Floats  # each row's prediction from a fit that left it out; NaN for rows of zero weight
    cv_error: float  # their mean squared error, or in other families their deviance
    cv_error_se: float
    seed: int
    measure: str = "Mean-Squared Error"
    tuned: Mapping[str, float] = field(default_factory=dict)  # what the method chose for itself
    posterior: pd.DataFrame | None = None  # Bayesian methods: mean, sd, 95% interval, R-hat and ESS by column
    notes: tuple[str, ...] = ()

    @property
    def effects(self) -> Floats:
        """The change in y for one standard deviation of each column."""
        return self.beta * self.scales

    @property
    def selected(self) -> list[str]:
        """The inputs in the fit, in column order. A text input is in it when any of its levels is."""
        return [self.inputs.names[j] for j in np.unique(self.inputs.input_of_column[self.beta != 0])]

    def coef(self) -> pd.Series:
        """Return the intercept and coefficients."""
        index = [INTERCEPT, *self.inputs.column_names]
        return pd.Series(np.append(self.intercept, self.beta), index=index, name="coefficient")

    def predict(self, X: Any) -> Floats:
        """Predict new rows. A DataFrame's columns are matched by name."""
        return self.inputs.matrix(X) @ self.beta + self.intercept

    def summary(self) -> Summary:
        order = np.argsort(-np.abs(self.effects), kind="stable")[: np.count_nonzero(self.effects)]
        shown = order[:MOST_ROWS_SHOWN]
        tuned = "".join(f"{name} {number(value)}, " for name, value in self.tuned.items())
        heading = [
            f"{self.method}: {len(self.selected)} of {counted(self.inputs.count, 'input')} selected "
            f"({tuned}seed {self.seed})",
            f"Cross-validated {self.measure.lower()}: {number(self.cv_error)} ± {number(self.cv_error_se, 2)}",
        ]
        table = {
            "input": [self.inputs.column_names[j] for j in shown],
            "coefficient": [number(value) for value in self.beta[shown]],
            "effect of 1 sd": [number(value) for value in self.effects[shown]],
        }
        more = [f"{len(order) - len(shown)} smaller ones are in .coef()."] if len(order) > len(shown) else []
        return Summary(heading, [table] if len(shown) else [], (*more, *self.notes))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PathFit(Fit):
    """A fit that is the point ``lambda.min`` of a cross-validated path."""

    cv: CVResult

    @property
    def foldid(self) -> Ints:
        return self.cv.foldid

    def coef(self, s: ArrayLike | None = "lambda.min") -> Any:
        """Return the intercept and coefficients, at ``"lambda.min"``, ``"lambda.1se"`` or any lambdas."""
        return self.cv.coef(s)

    def predict(self, X: Any, s: ArrayLike | None = "lambda.min", *, type: str = "link") -> Any:
        """Predict new rows, as ``"link"``, ``"response"`` or ``"class"``. A DataFrame's columns are matched by name."""
        return self.cv.predict(X, s, type=type)
