"""A fitted regularisation path."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyglmsens.base import checks
from pyglmsens.base.arrays import Floats, Ints, TableLike, VectorLike
from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.result import Result
from pyglmsens.base.summary import Summary, r_column
from pyglmsens.families.family import Family, ResponseForm
from pyglmsens.problem.columns import INTERCEPT, Inputs
from pyglmsens.problem.options import LEAST_GAMMA, checked_lambdas
from pyglmsens.problem.responses import checked_rows, numbers_by_response
from pyglmsens.problem.tasks import PathTask
from pyglmsens.results.survival import stratum_numbers, survival_curves

_PREDICTIONS = ("link", "response", "class", "coefficients", "nonzero")
_END_SLACK = 1e-9  # how far, relatively, an s may pass an end of the path by rounding alone


class Solutions(NamedTuple):
    """A path's coefficients at chosen lambdas, which are on the last axis."""

    lambdas: Floats
    a0: Floats
    beta: Floats


def positions_on(lambdas: Floats, s: Floats) -> Floats:
    """Place each ``s`` on a decreasing path as a fractional index: linear in lambda, and clamped to the ends."""
    return np.interp(-s, -lambdas, np.arange(len(lambdas)))


def rows_at(rows: Floats, positions: Floats) -> Floats:
    """Interpolate along the first axis at fractional indices."""
    before = positions.astype(np.int64)
    after = np.minimum(before + 1, len(rows) - 1)
    shares = (positions - before).reshape((-1,) + (1,) * (rows.ndim - 1))
    start = rows[before]
    between = rows[after]
    between -= start
    between *= shares
    between += start
    return between


def _is_one_value(s: ArrayLike | None) -> bool:
    return s is not None and np.ndim(s) == 0


@dataclass(frozen=True, eq=False, repr=False)
class GlmnetPath(Result):
    """Solutions along a decreasing sequence of lambdas, on the scale of the input. It prints as R's does.

    Attributes
    ----------
    lambdas : (n_lambdas,) array
    a0 : (n_lambdas,) array
        The intercepts. With several classes or responses, ``a0`` and ``beta`` have a further first axis for them.
    beta : (p, n_lambdas) array
    names : tuple of str
        The name of each row of ``beta``.
    classes : tuple
        The labels of the classes, or the names of the responses.
    df, dfmat : arrays
        The number of columns with a nonzero coefficient at each lambda; the same for each class.
    dev_ratio, deviance : (n_lambdas,) arrays
        The share of the null deviance that is explained, and the deviance that is left.
    nulldev : float
    npasses : int
        The solver's sweeps over the whole path; 0 where R does not report them.
    relaxed : GlmnetPath or None
        With ``relax=True``, each point's columns refitted without a penalty.
    notes : tuple of str

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = [[1, 2], [2, 1], [3, 5], [4, 3], [5, 4]]
    >>> path = gs.glmnet(X, [1, 3, 4, 8, 9], lambdas=[3, 1, 0.1])
    >>> path.df
    array([0, 1, 2])
    """

    lambdas: Floats
    a0: Floats
    beta: Floats
    dev_ratio: Floats
    nulldev: float
    npasses: int
    inputs: Inputs
    family: Family
    has_offset: bool = False
    relaxed: "GlmnetPath | None" = None
    notes: tuple[str, ...] = ()
    task: PathTask | None = None
    refit: "Callable[[PathTask], GlmnetPath] | None" = None  # the engine that made it

    @property
    def names(self) -> tuple[str, ...]:
        return self.inputs.column_names

    @property
    def classes(self) -> tuple[Any, ...]:
        return self.family.classes

    @property
    def df(self) -> Ints:
        in_use = self.beta.any(axis=0) if self.family.has_several_predictors else self.beta
        return np.count_nonzero(in_use, axis=0)

    @property
    def dfmat(self) -> Ints:
        return np.count_nonzero(self.beta, axis=-2)

    @property
    def deviance(self) -> Floats:
        return (1 - self.dev_ratio) * self.nulldev

    def coef(self, s: ArrayLike | None = None, *, gamma: float = 1.0, exact: bool = False) -> pd.Series | pd.DataFrame:
        """Return the intercept and coefficients, interpolated linearly in lambda as R does.

        Parameters
        ----------
        s : one lambda or several, optional
            By default, the whole path.
        gamma : float
            In a relaxed fit, the mix of the penalised coefficients (1) and their refit (0).
        exact : bool
            Refit at ``s`` in place of interpolating.

        Returns
        -------
        Series or DataFrame
            A column for each lambda and class, or a Series if there is only one. A Cox model has no intercept.

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = [[1, 2], [2, 1], [3, 5], [4, 3], [5, 4]]
        >>> gs.glmnet(X, [1, 3, 4, 8, 9]).coef(1.0).round(2).to_dict()
        {'(Intercept)': 0.82, 'V1': 1.39, 'V2': 0.0}
        """
        lambdas, a0, beta = self.solutions(s, gamma=gamma, exact=exact)
        values = beta
        index = list(self.names)
        if self.family.has_intercept:
            values = np.concatenate([a0[..., None, :], beta], axis=-2)
            index.insert(0, INTERCEPT)
        if self.family.has_several_predictors:
            both = pd.MultiIndex.from_product([self.classes, lambdas], names=["class", "lambda"])
            columns = self.classes if _is_one_value(s) else both
            return pd.DataFrame(np.hstack(list(values)), index=index, columns=columns)
        if _is_one_value(s):
            return pd.Series(values[:, 0], index=index, name="coefficient", copy=True)
        return pd.DataFrame(values, index=index, columns=pd.Index(lambdas, name="lambda"), copy=True)

    def predict(
        self,
        X: TableLike | None = None,
        s: ArrayLike | None = None,
        *,
        type: str = "link",
        offset: VectorLike | None = None,
        gamma: float = 1.0,
        exact: bool = False,
    ) -> Any:
        """Predict new rows.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix
            A DataFrame's columns are matched by name. The last two types need none.
        s, gamma, exact
            As for :meth:`coef`.
        type : "link", "response", "class", "coefficients" or "nonzero"
            The linear predictor; the mean, probability or relative risk; the likeliest label; :meth:`coef`; or the
            0-based positions of the nonzero coefficients.
        offset : array
            For these rows, if the fit had one.

        Returns
        -------
        array
            Rows first, then any classes, and last the lambdas unless ``s`` is one value. ``"nonzero"`` gives a list
            of arrays for several lambdas, and a mapping by class if each class selects its own columns.

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = [[1, 2], [2, 1], [3, 5], [4, 3], [5, 4]]
        >>> path = gs.glmnet(X, [1, 3, 4, 8, 9])
        >>> path.predict([[6, 1]], s=1.0).round(2)
        array([9.18])
        >>> path.predict(s=[1.0, 0.1], type="nonzero")
        [array([0]), array([0, 1])]
        """
        checks.choice(type, "type", [one for one in _PREDICTIONS if one != "class" or self.family.has_classes])
        if type == "coefficients":
            return self.coef(s, gamma=gamma, exact=exact)
        solutions = self.solutions(s, gamma=gamma, exact=exact)
        if type == "nonzero":
            return self._nonzero(solutions.beta, _is_one_value(s))
        predicted = self._linear_predictors(solutions, X, offset)
        if type == "response":
            predicted = self.family.mean(predicted)
        elif type == "class":
            predicted = np.array(self.classes)[likeliest_classes(self.family, predicted)]
        return predicted[..., 0] if _is_one_value(s) else predicted

    def survfit(
        self,
        X: TableLike | None = None,
        s: ArrayLike | None = None,
        *,
        strata: VectorLike | None = None,
        offset: VectorLike | None = None,
        gamma: float = 1.0,
        exact: bool = False,
    ) -> pd.DataFrame:
        """Return a Cox model's survival curves, as R's ``survfit`` does. ``plots.plot_survival`` draws them.

        Parameters
        ----------
        X : array, DataFrame or sparse matrix, optional
            The rows to predict. Without it, there is a curve for the average training row, in each stratum.
        s, gamma, exact
            As for :meth:`coef`.
        strata, offset : arrays
            For the rows of ``X``, if the fit had them.

        Returns
        -------
        DataFrame
            The chance of outlasting each observed time, indexed by time, with a column for each row of ``X``.
            Unless ``s`` is one value, the columns have a first level for lambda. Past the last time of its own
            stratum, a curve stays flat.

        Examples
        --------
        >>> import pyglmsens as gs
        >>> time_and_status = [[9, 0], [7, 1], [8, 1], [3, 1], [2, 1]]
        >>> path = gs.glmnet([[1], [2], [3], [4], [5]], time_and_status, family="cox", lambdas=[0.2])
        >>> path.survfit([[1], [4]], s=0.2).round(2).loc[3.0].tolist()
        [0.91, 0.45]
        """
        if self.family.form is not ResponseForm.SURVIVAL:
            raise InputError(f"survfit needs a Cox model, and this fit's family is {self.family.name}.")
        problem = self._own_task("survfit").problem
        solutions = self.solutions(s, gamma=gamma, exact=exact)
        fitted = problem.X @ solutions.beta
        # R's average row ignores the weights if there are start times, but its average offset does not.
        average = np.average(fitted, axis=0, weights=None if self.family.has_starts else problem.weights)
        if problem.offset is not None:
            fitted += problem.offset[:, None]
            average += np.average(problem.offset, weights=problem.weights)

        if X is None:
            if strata is not None or offset is not None:
                raise InputError("strata and offset describe the rows of X, so pass X too, or leave them out.")
            labels = pd.Index(self.family.strata or ["average"])
            numbers = np.arange(len(labels))
            wanted = np.tile(average, (len(labels), 1))
        else:
            wanted = self._linear_predictors(solutions, X, offset)
            row_labels = checked_rows(X if isinstance(X, pd.DataFrame) else wanted)
            numbers = stratum_numbers(strata, self.family.strata, row_labels)
            labels = row_labels.rename(None)

        curves = [
            survival_curves(problem, own, asked, numbers).set_axis(labels, axis="columns")
            for own, asked in zip(fitted.T, wanted.T, strict=True)
        ]
        if _is_one_value(s):
            return curves[0]
        return pd.concat(curves, axis="columns", keys=solutions.lambdas, names=["lambda"])

    def relax(self, *, maxp: int | None = None) -> "GlmnetPath":
        """Return the path as ``relax=True`` would have given it, as R's ``relax.glmnet`` does.

        Parameters
        ----------
        maxp : int, optional
            The most columns to refit; by default, 3 fewer than the rows.

        Returns
        -------
        GlmnetPath

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = [[1, 2], [2, 1], [3, 5], [4, 3], [5, 4]]
        >>> gs.glmnet(X, [1, 3, 4, 8, 9]).relax().coef(1.0, gamma=0).round(2).tolist()
        [-1.3, 2.1, 0.0]
        """
        if maxp is not None:
            maxp = checks.whole_number(maxp, "maxp", least=1)
        return self._refitted("relax", relax=True, maxp=maxp)

    def solutions(self, s: ArrayLike | None = None, *, gamma: float = 1.0, exact: bool = False) -> Solutions:
        """Return what :meth:`coef` does as plain arrays, shaped as ``lambdas``, ``a0`` and ``beta``."""
        whole = self._mixed(gamma)
        if s is None:
            return whole
        if isinstance(s, str):
            raise InputError(f"s must be numbers. A name such as {s!r} needs the result of cv_glmnet.")
        wanted = checked_lambdas(s, "s")
        if exact and not np.isin(wanted, self.lambdas).all():
            merged = np.unique(np.append(self.lambdas, wanted))[::-1].copy()
            return self._refitted("exact=True", lambdas=merged).solutions(s, gamma=gamma)
        first = self.lambdas[0]
        last = self.lambdas[-1]
        if wanted.max() > first * (1 + _END_SLACK) or wanted.min() < last * (1 - _END_SLACK):
            warn(
                f"s lies outside the path, which runs from {first:.4g} to {last:.4g}, so the nearest end is used. "
                "For the solution at s itself, pass exact=True."
            )
        positions = positions_on(self.lambdas, wanted)
        return Solutions(wanted, rows_at(whole.a0.T, positions).T, rows_at(whole.beta.T, positions).T)

    def summary(self) -> Summary:
        """Return the table that R prints."""
        table = {
            "": [str(k + 1) for k in range(len(self.lambdas))],
            "Df": [str(df) for df in self.df],
            "%Dev": _percent_column(self.dev_ratio),
        }
        if self.relaxed is not None:
            most = np.inf if self.task is None else self.task.options.most_refitted(self.task.problem.n_rows)
            table["%Dev R"] = np.where(self.df <= most, _percent_column(self.relaxed.dev_ratio), "").tolist()
        table["Lambda"] = r_column([float(f"{value:.4g}") for value in self.lambdas], digits=5)
        return Summary([], [table], self.notes)

    def _mixed(self, gamma: float) -> Solutions:
        if not 0 <= checks.real_number(gamma, "gamma") <= 1 or (gamma < 1 and self.relaxed is None):
            raise InputError("gamma must lie between 0 and 1, and below 1 it needs a fit with relax=True.")
        if self.relaxed is None or gamma == 1:
            return Solutions(self.lambdas, self.a0, self.beta)
        gamma = max(gamma, LEAST_GAMMA)
        a0 = gamma * self.a0 + (1 - gamma) * self.relaxed.a0
        beta = gamma * self.beta + (1 - gamma) * self.relaxed.beta
        return Solutions(self.lambdas, a0, beta)

    def _own_task(self, needed_by: str) -> PathTask:
        if self.task is None:
            raise InputError(f"{needed_by} needs the result of glmnet or cv_glmnet, which keeps its data.")
        return self.task

    def _refitted(self, needed_by: str, **changes: Any) -> "GlmnetPath":
        task = self._own_task(needed_by)
        assert self.refit is not None  # whoever keeps the task keeps the engine
        return self.refit(replace(task, options=replace(task.options, **changes)))

    def _linear_predictors(self, solutions: Solutions, X: TableLike | None, offset: VectorLike | None) -> Floats:
        if X is None:
            raise InputError("Pass X, the rows to predict.")
        if self.has_offset != (offset is not None):
            cure = "an offset, so pass offset= for these rows" if self.has_offset else "no offset, so leave it out"
            raise InputError(f"The fit has {cure}.")
        matrix = self.inputs.matrix(X)
        if self.family.has_several_predictors:
            eta = np.stack([matrix @ beta for beta in solutions.beta], axis=1)
        else:
            eta = matrix @ solutions.beta
        eta += solutions.a0
        if offset is not None:
            row_labels = checked_rows(X if isinstance(X, pd.DataFrame) else matrix)
            eta += numbers_by_response(offset, "offset", row_labels, self.family.n_responses)[..., None]
        return eta

    def _nonzero(self, beta: Floats, is_one_value: bool) -> Any:
        def positions(coefficients: Floats) -> Ints | list[Ints]:
            by_lambda = [np.flatnonzero(column) for column in coefficients.T]
            return by_lambda[0] if is_one_value else by_lambda

        if not self.family.has_several_predictors:
            return positions(beta)
        if self.family.grouped:
            return positions(np.abs(beta).max(axis=0))
        return {label: positions(own) for label, own in zip(self.classes, beta, strict=True)}


def likeliest_classes(family: Family, eta: Floats) -> Ints:
    """Return the number of the likeliest class, for linear predictors that have any classes on axis 1."""
    if family.has_several_predictors:
        return eta.argmax(axis=1)
    # Where the mean rounds to a half, the sign still decides, as it does in R.
    mean = family.mean(eta)
    return np.where(mean == 0.5, eta > 0, mean > 0.5).astype(np.int64)


def _percent_column(shares: Floats) -> list[str]:
    return r_column(np.round(100 * shares, 2), digits=5)
