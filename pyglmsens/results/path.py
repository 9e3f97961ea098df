"""A fitted regularisation path."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.result import Result
from pyglmsens.base.summary import Summary, r_column
from pyglmsens.families.family import Family
from pyglmsens.problem.columns import INTERCEPT, Inputs
from pyglmsens.problem.options import LEAST_GAMMA, checked_lambdas
from pyglmsens.problem.responses import checked_rows, numbers_by_response
from pyglmsens.problem.tasks import PathTask


def positions_on(lambdas: Floats, s: Floats) -> Floats:
    """Place each ``s`` on a decreasing path as a fractional index: linear in lambda, and clamped to the ends."""
    return np.interp(-s, -lambdas, np.arange(len(lambdas)))


def rows_at(rows: Floats, positions: Floats) -> Floats:
    """Interpolate along the first axis at fractional indices."""
    before = positions.astype(np.int64)
    start, shares = rows[before], np.reshape(positions - before, (-1,) + (1,) * (rows.ndim - 1))
    return start + (rows[np.minimum(before + 1, len(rows) - 1)] - start) * shares


@dataclass(frozen=True, eq=False, repr=False)
class GlmnetPath(Result):
    """Solutions along a decreasing sequence of lambdas, on the scale of the input.

    For the multinomial and mgaussian families, ``a0`` and ``beta`` have a further first axis for the classes.
    """

    lambdas: Floats  # (n_lambdas,)
    a0: Floats  # (n_lambdas,) intercepts
    beta: Floats  # (p, n_lambdas)
    dev_ratio: Floats  # share of the null deviance explained
    nulldev: float
    npasses: int  # the solver's sweeps over the whole path
    inputs: Inputs
    family: Family
    has_offset: bool = False
    relaxed: "GlmnetPath | None" = None  # with relax=True: each point's columns refitted without a penalty
    notes: tuple[str, ...] = ()
    task: PathTask | None = None
    refit: "Callable[[PathTask], GlmnetPath] | None" = None  # the engine that made it

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each row of ``beta``."""
        return self.inputs.column_names

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.family.classes

    @property
    def df(self) -> Ints:
        """The number of columns with a nonzero coefficient at each lambda."""
        return np.count_nonzero(self.beta if self.beta.ndim == 2 else self.beta.any(axis=0), axis=0)

    def coef(self, s: ArrayLike | None = None, *, gamma: float = 1.0, exact: bool = False) -> Any:
        """Return the intercept and coefficients at ``s``, interpolated linearly in lambda as R does.

        One ``s`` gives a Series, or a column for each class. Several give a DataFrame with a column for each; None
        gives the whole path. ``exact`` refits in place of interpolating. In a relaxed fit, ``gamma`` mixes the
        penalised coefficients (1) with their refit (0). A Cox model has no intercept.
        """
        lambdas, a0, beta = self._at(s, gamma, exact)
        values = np.concatenate([a0[..., None, :], beta], axis=-2)
        index, single = [INTERCEPT, *self.names], s is not None and np.ndim(s) == 0
        if values.ndim == 3:
            columns = (
                self.classes
                if single
                else pd.MultiIndex.from_product([self.classes, lambdas], names=["class", "lambda"])
            )
            return pd.DataFrame(np.hstack(list(values)), index=index, columns=columns)
        table = pd.DataFrame(values, index=index, columns=pd.Index(lambdas, name="lambda")).iloc[
            int(self.family.is_cox) :
        ]
        return table.iloc[:, 0].rename("coefficient") if single else table

    def predict(
        self,
        X: Any,
        s: ArrayLike | None = None,
        *,
        type: str = "link",
        offset: ArrayLike | None = None,
        gamma: float = 1.0,
        exact: bool = False,
    ) -> Any:
        """Predict new rows, with an axis for any classes, and a last one for ``s`` unless that is one value.

        ``type`` is ``"link"`` for the linear predictor; ``"response"`` for the mean, probability or relative risk; or
        ``"class"``. A fit with an offset needs one.
        """
        checks.choice(type, "type", ("link", "response", *["class"] * (self.family.link == "log odds")))
        if self.has_offset != (offset is not None):
            cure = "an offset, so pass offset= for these rows" if self.has_offset else "no offset, so leave it out"
            raise InputError(f"The fit has {cure}.")
        _, a0, beta = self._at(s, gamma, exact)
        matrix = self.inputs.matrix(X)
        eta = (matrix @ beta if beta.ndim == 2 else np.stack([matrix @ one for one in beta], axis=1)) + a0
        if offset is not None:
            row_labels = checked_rows(X if isinstance(X, pd.DataFrame) else matrix)
            eta += numbers_by_response(offset, "offset", row_labels, self.family.n_responses)[..., None]
        if type == "class":
            eta = np.array(self.classes)[eta.argmax(axis=1) if eta.ndim == 3 else (eta > 0).astype(np.int64)]
        found = self.family.mean(eta) if type == "response" else eta
        return found[..., 0] if s is not None and np.ndim(s) == 0 else found

    def _at(self, s: ArrayLike | None, gamma: float, exact: bool) -> tuple[Floats, Floats, Floats]:
        if not 0 <= checks.real_number(gamma, "gamma") <= 1 or (gamma < 1 and self.relaxed is None):
            raise InputError("gamma must lie between 0 and 1, and below 1 it needs a fit with relax=True.")
        a0, beta = self.a0, self.beta
        if self.relaxed is not None and gamma < 1:
            gamma = max(gamma, LEAST_GAMMA)
            a0, beta = gamma * a0 + (1 - gamma) * self.relaxed.a0, gamma * beta + (1 - gamma) * self.relaxed.beta
        if s is None:
            return self.lambdas, a0, beta
        wanted = checked_lambdas(s, "s")
        if exact and not np.isin(wanted, self.lambdas).all():
            if self.task is None or self.refit is None:
                raise InputError("exact=True needs the result of glmnet or cv_glmnet, which keeps its data.")
            merged = np.unique(np.append(self.lambdas, wanted))[::-1].copy()
            return self.refit(replace(self.task, options=replace(self.task.options, lambdas=merged)))._at(
                s, gamma, False
            )
        first, last = self.lambdas[0], self.lambdas[-1]
        if wanted.max() > first * (1 + 1e-9) or wanted.min() < last * (1 - 1e-9):
            warn(
                f"s lies outside the path, which runs from {first:.4g} to {last:.4g}, so the nearest end is used. "
                "For the solution at s itself, pass exact=True."
            )
        positions = positions_on(self.lambdas, wanted)
        return wanted, rows_at(a0.T, positions).T, rows_at(beta.T, positions).T

    def summary(self) -> Summary:
        shares = {"%Dev": self.dev_ratio} | ({"%Dev R": self.relaxed.dev_ratio} if self.relaxed else {})
        table = {
            "": [str(k + 1) for k in range(len(self.lambdas))],
            "Df": [str(df) for df in self.df],
            **{header: r_column(np.round(100 * share, 2), 5) for header, share in shares.items()},
            "Lambda": r_column([float(f"{value:.4g}") for value in self.lambdas], 5),
        }
        return Summary([], [table], self.notes)
