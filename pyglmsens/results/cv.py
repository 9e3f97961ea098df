"""A cross-validated path."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pyglmsens.base.arrays import ROUNDING, Floats, Ints
from pyglmsens.base.checks import choice
from pyglmsens.base.result import Result
from pyglmsens.base.summary import Summary, r_column
from pyglmsens.families.measures import Measure
from pyglmsens.problem.tasks import CVTask
from pyglmsens.results.path import GlmnetPath


def mean_and_error(losses: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the weighted mean of ``losses`` (lambdas by folds or rows) and its standard error."""
    shares = weights / weights.sum()
    cvm = (losses * shares).sum(axis=1)
    spread = (np.square(losses - cvm[:, None]) * shares).sum(axis=1)
    return cvm, np.sqrt(spread / max(len(weights) - 1, 1))


def first_least(cvm: Floats) -> int:
    """Return the first position of the least error. Where the curve is flat, rounding does not get to choose."""
    return int((cvm <= cvm.min() + ROUNDING * abs(cvm.min())).argmax())


def _chosen(cvm: Floats, cvsd: Floats, measure: Measure) -> dict[str, int]:
    """Apply both rules to errors that are ordered from the strongest penalty down."""
    losses = -cvm if measure.is_gain else cvm
    best = first_least(losses)
    return {"min": best, "1se": int((losses <= losses[best] + cvsd[best]).argmax())}


def _rule(s: str) -> str:
    return choice(s.replace("_", "."), "s", ("lambda.1se", "lambda.min")).removeprefix("lambda.")


@dataclass(frozen=True, eq=False)
class RelaxedCurves:
    """The held-out loss of each mix of the penalised fit (gamma 1) and its refit (gamma 0)."""

    gammas: Floats  # rising
    lambdas: Floats
    cvm: Floats  # (gammas, lambdas)
    cvsd: Floats
    measure: Measure

    def index(self, rule: str) -> tuple[int, int]:
        """Return the positions of gamma and lambda. As in R, ties go to the largest lambda, then the largest gamma."""
        flat = _chosen(self.cvm[::-1].T.ravel(), self.cvsd[::-1].T.ravel(), self.measure)[rule]
        return len(self.gammas) - 1 - flat % len(self.gammas), flat // len(self.gammas)

    def chosen(self, rule: str) -> tuple[float, float]:
        """Return gamma and lambda by the rule ``"min"`` or ``"1se"``."""
        g, k = self.index(rule)
        return float(self.gammas[g]), float(self.lambdas[k])


@dataclass(frozen=True, eq=False, repr=False)
class CVResult(Result):
    """The held-out loss along a path, and the fit to all rows."""

    fit: GlmnetPath
    cvm: Floats  # mean held-out loss at each lambda
    cvsd: Floats  # its standard error
    foldid: Ints  # each row's fold, from 1
    measure: Measure
    seed: int
    fit_preval: Floats | None = None  # (n, n_lambdas) held-out linear predictors, with keep=True
    relaxed: RelaxedCurves | None = None  # with relax=True. The fields above are then those of gamma 1
    notes: tuple[str, ...] = ()
    task: CVTask | None = None

    @property
    def lambdas(self) -> Floats:
        return self.fit.lambdas

    @property
    def nzero(self) -> Ints:
        """The number of nonzero coefficients, counted for several responses in R's peculiar ways."""
        if self.fit.beta.ndim == 2 or self.fit.family.grouped:
            return self.fit.df + (self.fit.beta.ndim == 3)
        return np.ceil(np.median(np.count_nonzero(self.fit.beta, axis=1), axis=0)).astype(np.int64)

    @property
    def cvup(self) -> Floats:
        return self.cvm + self.cvsd

    @property
    def cvlo(self) -> Floats:
        return self.cvm - self.cvsd

    @property
    def index_min(self) -> int:
        """The 0-based position of ``lambda_min``."""
        return _chosen(self.cvm, self.cvsd, self.measure)["min"]

    @property
    def index_1se(self) -> int:
        """The 0-based position of ``lambda_1se``."""
        return _chosen(self.cvm, self.cvsd, self.measure)["1se"]

    @property
    def lambda_min(self) -> float:
        """The strongest penalty with the least loss."""
        return float(self.lambdas[self.index_min])

    @property
    def lambda_1se(self) -> float:
        """The strongest penalty whose loss is within one standard error of the least."""
        return float(self.lambdas[self.index_1se])

    def settings(self, s: ArrayLike | None) -> dict[str, Any]:
        """Return the ``s`` that a rule's name stands for, and in a relaxed fit its ``gamma``."""
        if not isinstance(s, str):
            return {"s": s}
        if self.relaxed is not None:
            return dict(zip(("gamma", "s"), self.relaxed.chosen(_rule(s)), strict=True))
        return {"s": self.lambda_min if _rule(s) == "min" else self.lambda_1se}

    def coef(self, s: ArrayLike | None = "lambda.1se", **options: Any) -> Any:
        """Return the coefficients at ``"lambda.1se"``, ``"lambda.min"`` or any lambdas. Options are the path's."""
        return self.fit.coef(**self.settings(s) | options)

    def predict(self, X: Any, s: ArrayLike | None = "lambda.1se", **options: Any) -> Any:
        """Predict new rows at ``"lambda.1se"``, ``"lambda.min"`` or any lambdas. Options are the path's."""
        return self.fit.predict(X, **self.settings(s) | options)

    def summary(self) -> Summary:
        table, at = {"": ["min", "1se"]}, [self.index_min, self.index_1se]
        cvm, cvsd = self.cvm[at], self.cvsd[at]
        if (relaxed := self.relaxed) is not None:
            mixes, at = np.transpose([relaxed.index("min"), relaxed.index("1se")]).tolist()
            cvm, cvsd = relaxed.cvm[mixes, at], relaxed.cvsd[mixes, at]
            table |= {"Gamma": r_column(relaxed.gammas[mixes], 4), "GammaIndex": [str(g + 1) for g in mixes]}
        table |= {
            "Lambda": r_column(self.lambdas[at], 4),
            "Index": [str(k + 1) for k in at],
            "Measure": r_column(cvm, 4),
            "SE": r_column(cvsd, 4),
            "Nonzero": [str(count) for count in self.nzero[at]],
        }
        return Summary([f"Measure: {self.measure.name}"], [table], (*self.fit.notes, *self.notes))
