"""The one result type of every regression method."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.base.arrays import Floats, Ints, TableLike, VectorLike
from pyglmsens.base.result import Result
from pyglmsens.base.summary import MOST_ROWS_SHOWN, Summary, number
from pyglmsens.base.words import counted
from pyglmsens.problem.columns import INTERCEPT, Inputs
from pyglmsens.results.cv import CVResult


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Fit(Result):
    """A tuned linear model, on the scale of the input.

    Attributes
    ----------
    method : str
    intercept : float
    beta, scales, effects : (p,) arrays
        Each column's coefficient, its standard deviation, and their product: the change in y for one standard
        deviation of the column.
    selected : list of str
        The inputs in the fit, in column order. A text input is in it when any of its levels is.
    held_out : (n,) array
        Each row's prediction from a fit that left it out; NaN for rows of zero weight.
    cv_error, cv_error_se : float
        The error of those predictions, and its standard error.
    measure : str
        The error's name: the mean squared error, or in other families the deviance.
    tuned : mapping
        What the method chose for itself, such as its lambda.
    posterior : DataFrame or None
        For Bayesian methods: each column's mean, sd, 95% interval, R-hat and effective sample size.
    seed : int
    notes : tuple of str

    Examples
    --------
    >>> import numpy as np
    >>> import pyglmsens as gs
    >>> random = np.random.RandomState(0)
    >>> X = random.normal(size=(60, 5))
    >>> y = 2 * X[:, 0] - X[:, 1] + 0.1 * random.normal(size=60)
    >>> gs.omp(X, y, seed=1).beta[:2].round(1)
    array([ 2., -1.])
    """

    method: str
    intercept: float
    beta: Floats
    scales: Floats
    inputs: Inputs
    held_out: Floats
    cv_error: float
    cv_error_se: float
    seed: int
    measure: str = "Mean-Squared Error"
    tuned: Mapping[str, float] = field(default_factory=dict)
    posterior: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()

    @property
    def effects(self) -> Floats:
        return self.beta * self.scales

    @property
    def selected(self) -> list[str]:
        return [self.inputs.names[j] for j in np.unique(self.inputs.input_of_column[self.beta != 0])]

    def coef(self) -> pd.Series:
        """Return the intercept and coefficients.

        Returns
        -------
        Series
            Indexed by name, with ``"(Intercept)"`` first.

        Examples
        --------
        >>> import numpy as np
        >>> import pyglmsens as gs
        >>> x = np.arange(20.0)
        >>> gs.ols(x, 1 + 2 * x).coef().round(6).to_dict()
        {'(Intercept)': 1.0, 'V1': 2.0}
        """
        index = [INTERCEPT, *self.inputs.column_names]
        return pd.Series(np.append(self.intercept, self.beta), index=index, name="coefficient")

    def predict(self, X: TableLike) -> Floats:
        """Predict new rows.

        Parameters
        ----------
        X : array or DataFrame
            A DataFrame's columns are matched by name.

        Returns
        -------
        (n,) array

        Examples
        --------
        >>> import numpy as np
        >>> import pyglmsens as gs
        >>> x = np.arange(20.0)
        >>> gs.ols(x, 1 + 2 * x).predict([30, 40]).round(6)
        array([61., 81.])
        """
        return self.inputs.matrix(X) @ self.beta + self.intercept

    def summary(self) -> Summary:
        """Return what is printed: the tuning, the error and the largest effects."""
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
        notes = self.notes
        if len(order) > len(shown):
            notes = (f"{len(order) - len(shown)} smaller ones are in .coef().", *notes)
        return Summary(heading, [table] if len(shown) else [], notes)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PathFit(Fit):
    """A :class:`Fit` that is the point ``lambda.min`` of a cross-validated path.

    Attributes
    ----------
    cv : CVResult
    foldid : (n,) array
        Each row's fold, from 1.
    """

    cv: CVResult

    @property
    def foldid(self) -> Ints:
        return self.cv.foldid

    def coef(self, s: ArrayLike | None = "lambda.min") -> pd.Series | pd.DataFrame:
        """Return the intercept and coefficients.

        Parameters
        ----------
        s : "lambda.min", "lambda.1se", any lambdas, or None for the whole path

        Returns
        -------
        Series, or a DataFrame with a column for each of several lambdas

        Examples
        --------
        >>> import numpy as np
        >>> import pyglmsens as gs
        >>> random = np.random.RandomState(0)
        >>> X = random.normal(size=(60, 2))
        >>> fit = gs.adaptive_lasso(X, 2 * X[:, 0] + 0.1 * random.normal(size=60), seed=1)
        >>> fit.coef("lambda.1se")[["V1", "V2"]].round(1).tolist()
        [2.0, 0.0]
        """
        return self.cv.coef(s)

    def predict(
        self, X: TableLike, s: ArrayLike | None = "lambda.min", *, type: str = "link", offset: VectorLike | None = None
    ) -> Any:
        """Predict new rows.

        Parameters
        ----------
        X, type, offset
            As for :meth:`GlmnetPath.predict`.
        s
            As for :meth:`coef`.

        Returns
        -------
        array
            A value or label for each row, and a column for each of several lambdas.

        Examples
        --------
        >>> import numpy as np
        >>> import pyglmsens as gs
        >>> random = np.random.RandomState(0)
        >>> X = random.normal(size=(60, 2))
        >>> fit = gs.adaptive_lasso(X, 2 * X[:, 0] + 0.1 * random.normal(size=60), seed=1)
        >>> fit.predict([[1, 0]]).round(1)
        array([2.])
        """
        return self.cv.predict(X, s, type=type, offset=offset)
