"""A fitted regularisation path."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.core.arrays import Floats, Ints
from pyglmsens.core.columns import INTERCEPT, Inputs
from pyglmsens.core.errors import InputError, warn
from pyglmsens.core.options import checked_lambdas
from pyglmsens.core.problem import checked_rows, numbers_per_row
from pyglmsens.core.result import Result
from pyglmsens.core.summary import Summary, r_column
from pyglmsens.core.tasks import PathTask


def positions_on(lambdas: Floats, s: Floats) -> Floats:
    """Place each ``s`` on a decreasing path as a fractional index: linear in lambda, and clamped to the ends."""
    return np.interp(-s, -lambdas, np.arange(len(lambdas)))


def rows_at(rows: Floats, positions: Floats) -> Floats:
    """Interpolate between neighbouring rows at fractional indices."""
    before = positions.astype(np.int64)
    start = rows[before]
    return start + (rows[np.minimum(before + 1, len(rows) - 1)] - start) * (positions - before)[:, None]


@dataclass(frozen=True, eq=False, repr=False)
class GlmnetPath(Result):
    """Solutions along a decreasing sequence of lambdas, on the scale of the input."""

    lambdas: Floats  # (n_lambdas,)
    a0: Floats  # (n_lambdas,) intercepts
    beta: Floats  # (p, n_lambdas)
    dev_ratio: Floats  # share of the null deviance explained
    nulldev: float
    npasses: int  # the solver's sweeps over the whole path
    inputs: Inputs
    has_offset: bool = False
    notes: tuple[str, ...] = ()
    task: PathTask | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each row of ``beta``."""
        return self.inputs.column_names

    @property
    def df(self) -> Ints:
        """The number of nonzero coefficients at each lambda."""
        return np.count_nonzero(self.beta, axis=0)

    def coef(self, s: ArrayLike | None = None) -> Any:
        """Return the intercept and coefficients at ``s``, interpolated linearly in lambda as R does.

        One ``s`` gives a Series. Several give a DataFrame with a column for each; None gives the whole path.
        """
        lambdas, a0, beta = self._at(s)
        values, index = np.vstack([a0, beta]), [INTERCEPT, *self.names]
        if s is not None and np.ndim(s) == 0:
            return pd.Series(values[:, 0], index=index, name="coefficient")
        return pd.DataFrame(values, index=index, columns=pd.Index(lambdas, name="lambda"))

    def predict(self, X: Any, s: ArrayLike | None = None, *, offset: ArrayLike | None = None) -> Floats:
        """Predict new rows: a vector for one ``s``, otherwise a column for each. A fit with an offset needs one."""
        if self.has_offset != (offset is not None):
            cure = "an offset, so pass offset= for these rows" if self.has_offset else "no offset, so leave it out"
            raise InputError(f"The fit has {cure}.")
        _, a0, beta = self._at(s)
        matrix = self.inputs.matrix(X)
        eta = matrix @ beta + a0
        if offset is not None:
            row_labels = checked_rows(X if isinstance(X, pd.DataFrame) else matrix)
            eta += numbers_per_row(offset, "offset", row_labels)[:, None]
        return eta[:, 0] if s is not None and np.ndim(s) == 0 else eta

    def _at(self, s: ArrayLike | None) -> tuple[Floats, Floats, Floats]:
        if s is None:
            return self.lambdas, self.a0, self.beta
        wanted = checked_lambdas(s, "s")
        first, last = self.lambdas[0], self.lambdas[-1]
        if wanted.max() > first * (1 + 1e-9) or wanted.min() < last * (1 - 1e-9):
            warn(
                f"s lies outside the path, which runs from {first:.4g} to {last:.4g}, so the nearest end is used. "
                "For the solution at s itself, refit with lambdas= including it."
            )
        positions = positions_on(self.lambdas, wanted)
        return wanted, rows_at(self.a0[:, None], positions)[:, 0], rows_at(self.beta.T, positions).T

    def summary(self) -> Summary:
        table = {
            "": [str(k + 1) for k in range(len(self.lambdas))],
            "Df": [str(df) for df in self.df],
            "%Dev": r_column(np.round(100 * self.dev_ratio, 2), 5),
            "Lambda": r_column([float(f"{value:.4g}") for value in self.lambdas], 5),
        }
        return Summary([], [table], self.notes)
