"""A cross-validated path."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyglmsens.core.arrays import ROUNDING, Floats, Ints
from pyglmsens.core.checks import choice
from pyglmsens.core.path import GlmnetPath
from pyglmsens.core.result import Result
from pyglmsens.core.summary import Summary, r_column
from pyglmsens.core.tasks import CVTask


def mean_and_error(losses: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the weighted mean of ``losses`` (lambdas by folds or rows) and its standard error."""
    shares = weights / weights.sum()
    cvm = (losses * shares).sum(axis=1)
    spread = (np.square(losses - cvm[:, None]) * shares).sum(axis=1)
    return cvm, np.sqrt(spread / max(len(weights) - 1, 1))


def first_least(cvm: Floats) -> int:
    """Return the first position of the least error. Where the curve is flat, rounding does not get to choose."""
    return int((cvm <= cvm.min() * (1 + ROUNDING)).argmax())


@dataclass(frozen=True, eq=False, repr=False)
class CVResult(Result):
    """The held-out loss along a path, and the fit to all rows."""

    fit: GlmnetPath
    cvm: Floats  # mean held-out loss at each lambda
    cvsd: Floats  # its standard error
    foldid: Ints  # each row's fold, from 1
    measure: str
    seed: int
    fit_preval: Floats | None = None  # (n, n_lambdas) held-out predictions, with keep=True
    notes: tuple[str, ...] = ()
    task: CVTask | None = None

    @property
    def lambdas(self) -> Floats:
        return self.fit.lambdas

    @property
    def nzero(self) -> Ints:
        return self.fit.df

    @property
    def cvup(self) -> Floats:
        return self.cvm + self.cvsd

    @property
    def cvlo(self) -> Floats:
        return self.cvm - self.cvsd

    @property
    def index_min(self) -> int:
        """The 0-based position of ``lambda_min``."""
        return first_least(self.cvm)

    @property
    def index_1se(self) -> int:
        """The 0-based position of ``lambda_1se``."""
        return int((self.cvm <= self.cvup[self.index_min]).argmax())

    @property
    def lambda_min(self) -> float:
        """The strongest penalty with the least loss."""
        return float(self.lambdas[self.index_min])

    @property
    def lambda_1se(self) -> float:
        """The strongest penalty whose loss is within one standard error of the least."""
        return float(self.lambdas[self.index_1se])

    def coef(self, s: ArrayLike | None = "lambda.1se") -> Any:
        """Return the coefficients at ``"lambda.1se"``, ``"lambda.min"`` or any lambdas."""
        return self.fit.coef(self.lambda_named(s))

    def predict(self, X: Any, s: ArrayLike | None = "lambda.1se", *, offset: ArrayLike | None = None) -> Floats:
        """Predict new rows at ``"lambda.1se"``, ``"lambda.min"`` or any lambdas."""
        return self.fit.predict(X, self.lambda_named(s), offset=offset)

    def lambda_named(self, s: ArrayLike | None) -> ArrayLike | None:
        """Return the lambda that a rule's name stands for. Numbers stand for themselves."""
        if not isinstance(s, str):
            return s
        rule = choice(s.replace("_", "."), "s", ("lambda.1se", "lambda.min"))
        return self.lambda_min if rule == "lambda.min" else self.lambda_1se

    def summary(self) -> Summary:
        chosen = [self.index_min, self.index_1se]
        table = {
            "": ["min", "1se"],
            "Lambda": r_column(self.lambdas[chosen], 4),
            "Index": [str(k + 1) for k in chosen],
            "Measure": r_column(self.cvm[chosen], 4),
            "SE": r_column(self.cvsd[chosen], 4),
            "Nonzero": [str(count) for count in self.nzero[chosen]],
        }
        return Summary([f"Measure: {self.measure}"], [table], (*self.fit.notes, *self.notes))
