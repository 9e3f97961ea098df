"""A cross-validated path."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.base.arrays import ROUNDING, Floats, Ints, TableLike, VectorLike
from pyglmsens.base.checks import choice
from pyglmsens.base.result import Result
from pyglmsens.base.summary import Summary, r_column
from pyglmsens.families.measures import Measure
from pyglmsens.problem.tasks import CVTask
from pyglmsens.results.path import GlmnetPath

_RULES = ("min", "1se")
_PRINTED_DIGITS = 4


class Settings(TypedDict):
    """Where on a path to read off coefficients."""

    s: ArrayLike | None
    gamma: float


def mean_and_error(losses: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the weighted mean of ``losses`` (lambdas by folds or rows) and its standard error."""
    shares = weights / weights.sum()
    cvm = (losses * shares).sum(axis=1)
    spread = (np.square(losses - cvm[:, None]) * shares).sum(axis=1)
    return cvm, np.sqrt(spread / max(len(weights) - 1, 1))


def first_least(cvm: Floats) -> int:
    """Return the first position of the least error. Where the curve is flat, rounding does not get to choose."""
    return int((cvm <= cvm.min() + ROUNDING * abs(cvm.min())).argmax())


def _chosen(rule: str, cvm: Floats, cvsd: Floats, measure: Measure) -> int:
    """Apply the rule "min" or "1se" to errors that are ordered from the strongest penalty down."""
    losses = -cvm if measure.is_gain else cvm
    best = first_least(losses)
    if rule == "min":
        return best
    return int((losses <= losses[best] + cvsd[best]).argmax())


def _rule(name: str, option: str, prefix: str) -> str:
    """Return the rule in a name such as "lambda.min" or "gamma_1se"."""
    known = [f"{prefix}.{rule}" for rule in _RULES]
    return choice(name.replace("_", "."), option, known).removeprefix(f"{prefix}.")


@dataclass(frozen=True, eq=False, repr=False)
class RelaxedCurves:
    """The held-out loss of each mix of the penalised fit (gamma 1) and its refit (gamma 0).

    Attributes
    ----------
    gammas : rising array
    lambdas : falling array
    cvm, cvsd : (gammas, lambdas) arrays
        The mean loss and its standard error.
    gamma_min, lambda_min : float
        The pair with the least loss.
    gamma_1se, lambda_1se : float
        The strongest penalty within one standard error of that.
    """

    gammas: Floats
    lambdas: Floats
    cvm: Floats
    cvsd: Floats
    measure: Measure

    def __repr__(self) -> str:
        names = ("gamma_min", "lambda_min", "gamma_1se", "lambda_1se")
        choices = (f"{name}={getattr(self, name):.4g}" for name in names)
        return f"RelaxedCurves({', '.join(choices)})"

    def index(self, rule: str) -> tuple[int, int]:
        """Return the positions of gamma and lambda. As in R, ties go to the largest lambda, then the largest gamma."""
        strongest_first = _chosen(rule, self.cvm[::-1].T.ravel(), self.cvsd[::-1].T.ravel(), self.measure)
        point, from_last_gamma = divmod(strongest_first, len(self.gammas))
        return len(self.gammas) - 1 - from_last_gamma, point

    def chosen(self, rule: str) -> tuple[float, float]:
        """Return gamma and lambda by the rule ``"min"`` or ``"1se"``."""
        mix, point = self.index(rule)
        return float(self.gammas[mix]), float(self.lambdas[point])

    @property
    def gamma_min(self) -> float:
        return self.chosen("min")[0]

    @property
    def lambda_min(self) -> float:
        return self.chosen("min")[1]

    @property
    def gamma_1se(self) -> float:
        return self.chosen("1se")[0]

    @property
    def lambda_1se(self) -> float:
        return self.chosen("1se")[1]


@dataclass(frozen=True, eq=False, repr=False)
class CVResult(Result):
    """The held-out loss along a path, and the fit to all rows. It prints as R's does.

    Attributes
    ----------
    fit : GlmnetPath
    lambdas, nzero : (n_lambdas,) arrays
        The path's lambdas, and its numbers of nonzero coefficients as R counts them.
    cvm, cvsd, cvup, cvlo : (n_lambdas,) arrays
        The mean held-out loss, its standard error, and their sum and difference.
    lambda_min, lambda_1se : float
        The strongest penalty with the least loss, and the strongest within one standard error of that.
    index_min, index_1se : int
        Their 0-based positions.
    name : str
        What the loss is called.
    foldid : (n,) array
        Each row's fold, from 1.
    seed : int
    fit_preval : array or None
        With ``keep=True``, each row's linear predictors from the fit that held it out, shaped as ``predict``'s.
    relaxed : RelaxedCurves or None
        With ``relax=True``, the curves and choices over all gammas. The attributes above are then those of gamma 1.
    notes : tuple of str

    Examples
    --------
    >>> import numpy as np
    >>> import pyglmsens as gs
    >>> random = np.random.RandomState(0)
    >>> X = random.normal(size=(100, 3))
    >>> cv = gs.cv_glmnet(X, 2 * X[:, 0] + random.normal(size=100), seed=1)
    >>> int(cv.nzero[cv.index_1se])
    1
    """

    fit: GlmnetPath
    cvm: Floats
    cvsd: Floats
    foldid: Ints
    measure: Measure
    seed: int
    fit_preval: Floats | None = None
    relaxed: RelaxedCurves | None = None
    notes: tuple[str, ...] = ()
    task: CVTask | None = None

    @property
    def lambdas(self) -> Floats:
        return self.fit.lambdas

    @property
    def name(self) -> str:
        return self.measure.name

    @property
    def nzero(self) -> Ints:
        family = self.fit.family
        if not family.has_several_predictors:
            return self.fit.df
        if family.grouped:
            return self.fit.df + bool(self.fit.a0.any())  # R counts any intercept here
        return np.ceil(np.median(self.fit.dfmat, axis=0)).astype(np.int64)

    @property
    def cvup(self) -> Floats:
        return self.cvm + self.cvsd

    @property
    def cvlo(self) -> Floats:
        return self.cvm - self.cvsd

    @property
    def index_min(self) -> int:
        return _chosen("min", self.cvm, self.cvsd, self.measure)

    @property
    def index_1se(self) -> int:
        return _chosen("1se", self.cvm, self.cvsd, self.measure)

    @property
    def lambda_min(self) -> float:
        return float(self.lambdas[self.index_min])

    @property
    def lambda_1se(self) -> float:
        return float(self.lambdas[self.index_1se])

    def settings(self, s: ArrayLike | None, gamma: float | str | None = None) -> Settings:
        """Return the numbers that ``s`` and ``gamma`` stand for, as :meth:`coef` describes them."""
        rule = "1se"
        if isinstance(s, str):
            rule = _rule(s, "s", prefix="lambda")
            s = self._choice(rule)[1]
        if isinstance(gamma, str):
            rule = _rule(gamma, "gamma", prefix="gamma")
        if gamma is None or isinstance(gamma, str):
            gamma = self._choice(rule)[0]
        return Settings(s=s, gamma=gamma)

    def coef(
        self, s: ArrayLike | None = "lambda.1se", *, gamma: float | str | None = None, exact: bool = False
    ) -> pd.Series | pd.DataFrame:
        """Return the intercept and coefficients.

        Parameters
        ----------
        s : "lambda.1se", "lambda.min", any lambdas, or None for the whole path
        gamma : "gamma.1se", "gamma.min" or a number, optional
            For a relaxed fit. As in R, the default is the gamma that was chosen together with a named ``s``, and
            otherwise ``"gamma.1se"``.
        exact : bool
            Refit at ``s`` in place of interpolating.

        Returns
        -------
        Series or DataFrame
            As from :meth:`GlmnetPath.coef`.

        Examples
        --------
        >>> import numpy as np
        >>> import pyglmsens as gs
        >>> random = np.random.RandomState(0)
        >>> X = random.normal(size=(100, 3))
        >>> cv = gs.cv_glmnet(X, 2 * X[:, 0] + random.normal(size=100), relax=True, seed=1)
        >>> float(cv.coef("lambda.min", gamma="gamma.min")["V1"].round(1))
        2.0
        """
        return self.fit.coef(**self.settings(s, gamma), exact=exact)

    def predict(
        self,
        X: TableLike | None = None,
        s: ArrayLike | None = "lambda.1se",
        *,
        type: str = "link",
        offset: VectorLike | None = None,
        gamma: float | str | None = None,
        exact: bool = False,
    ) -> Any:
        """Predict new rows.

        Parameters
        ----------
        X, type, offset
            As for :meth:`GlmnetPath.predict`.
        s, gamma, exact
            As for :meth:`coef`.

        Returns
        -------
        array
            As from :meth:`GlmnetPath.predict`.

        Examples
        --------
        >>> import numpy as np
        >>> import pyglmsens as gs
        >>> random = np.random.RandomState(0)
        >>> X = random.normal(size=(100, 3))
        >>> cv = gs.cv_glmnet(X, 2 * X[:, 0] + random.normal(size=100), seed=1)
        >>> cv.predict(X[:5], "lambda.min").shape
        (5,)
        """
        return self.fit.predict(X, **self.settings(s, gamma), type=type, offset=offset, exact=exact)

    def survfit(
        self,
        X: TableLike | None = None,
        s: ArrayLike | None = "lambda.1se",
        *,
        strata: VectorLike | None = None,
        offset: VectorLike | None = None,
        gamma: float | str | None = None,
        exact: bool = False,
    ) -> pd.DataFrame:
        """Return a Cox model's survival curves.

        Parameters
        ----------
        X, strata, offset
            As for :meth:`GlmnetPath.survfit`.
        s, gamma, exact
            As for :meth:`coef`.

        Returns
        -------
        DataFrame
            Indexed by time, with a column for each row of ``X``.

        Examples
        --------
        >>> import numpy as np
        >>> import pyglmsens as gs
        >>> random = np.random.RandomState(0)
        >>> X = random.normal(size=(100, 3))
        >>> y = np.column_stack([random.exponential(np.exp(-X[:, 0])), np.ones(100)])
        >>> gs.cv_glmnet(X, y, family="cox", seed=1).survfit(X[:2]).shape
        (100, 2)
        """
        return self.fit.survfit(X, **self.settings(s, gamma), strata=strata, offset=offset, exact=exact)

    def summary(self) -> Summary:
        """Return the table that R prints."""
        table = {"": list(_RULES)}
        if self.relaxed is None:
            points = [self.index_min, self.index_1se]
            cvm = self.cvm[points]
            cvsd = self.cvsd[points]
        else:
            mixes, points = np.transpose([self.relaxed.index(rule) for rule in _RULES]).tolist()
            cvm = self.relaxed.cvm[mixes, points]
            cvsd = self.relaxed.cvsd[mixes, points]
            table["Gamma"] = r_column(self.relaxed.gammas[mixes], _PRINTED_DIGITS)
            table["GammaIndex"] = [str(mix + 1) for mix in mixes]
        table["Lambda"] = r_column(self.lambdas[points], _PRINTED_DIGITS)
        table["Index"] = [str(point + 1) for point in points]
        table["Measure"] = r_column(cvm, _PRINTED_DIGITS)
        table["SE"] = r_column(cvsd, _PRINTED_DIGITS)
        table["Nonzero"] = [str(count) for count in self.nzero[points]]
        return Summary([f"Measure: {self.measure.name}"], [table], (*self.fit.notes, *self.notes))

    def _choice(self, rule: str) -> tuple[float, float]:
        """Return gamma and lambda by the rule "min" or "1se"."""
        if self.relaxed is not None:
            return self.relaxed.chosen(rule)
        return 1.0, float(self.lambdas[_chosen(rule, self.cvm, self.cvsd, self.measure)])
