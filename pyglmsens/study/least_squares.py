"""Least squares with the diagnostics of R's ``lm``."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from statsmodels.regression import linear_model

from pyglmsens.base.arrays import Floats, TableLike, VectorLike
from pyglmsens.base.notes import Kind, Note
from pyglmsens.base.result import Result
from pyglmsens.base.summary import MOST_ROWS_SHOWN, Summary, number, percent
from pyglmsens.problem.columns import INTERCEPT
from pyglmsens.problem.problem import Problem, check_problem, warn_of_constant_response
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.study.residual_checks import findings_of, influence_of_rows, residual_tests
from pyglmsens.study.shape import find_missed
from pyglmsens.study.solution import Solution

_DIGITS_SHOWN = {"estimate": 4, "std_error": 3, "t": 3, "p_value": 3}


@dataclass(frozen=True, eq=False, repr=False)
class LeastSquares(Result):
    """A least-squares fit and its diagnostics.

    Attributes
    ----------
    table : DataFrame
        By term: ``estimate`` and, unless the runs chose the terms, ``std_error``, ``t``, ``p_value``, and the
        ``lower`` and ``upper`` end at 95%.
    influence : DataFrame
        By row: ``fitted``, ``residual``, ``loo_residual`` (from a fit without that row), ``standardized``,
        ``studentized``, ``leverage`` and ``cooks_distance``.
    vif : Series
        Each column's variance inflation factor.
    condition_number : float
        Of the standardised columns.
    aliases : dict
        Each column that was dropped, and those that determine it.
    tests : DataFrame
        The ``statistic`` and ``p_value`` for unequal variance, non-normality and missed curvature.
    r2, loo_error : float
        The share of the variance explained, and the leave-one-out mean squared error.
    findings : tuple of str
        What to distrust, in plain sentences.
    results : statsmodels' results, or None if the runs chose the terms
        For the columns that are neither constant nor aliases.
    problem
        The checked data, without rows of zero weight.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 20, seed=1)
    >>> gs.least_squares(X.assign(total=X.a + X.b), X.a**2).aliases
    {'total': ['a', 'b']}
    """

    problem: Problem
    results: linear_model.RegressionResultsWrapper | None
    table: pd.DataFrame
    influence: pd.DataFrame
    vif: pd.Series
    condition_number: float
    aliases: dict[str, list[str]]
    tests: pd.DataFrame
    r2: float
    loo_error: float
    findings: tuple[Note, ...]

    def coef(self) -> pd.Series:
        """Return the intercept and coefficients. A constant or aliased column has 0.

        Returns
        -------
        Series

        Examples
        --------
        >>> import pyglmsens as gs
        >>> fit = gs.least_squares([[0], [1], [2], [3]], [1, 2, 4, 5])
        >>> fit.coef().round(6).tolist()
        [0.9, 1.4]
        """
        return self.table.estimate.rename("coefficient")

    def predict(self, X: TableLike) -> Floats:
        """Predict new rows. A DataFrame's columns are matched by name.

        Parameters
        ----------
        X : array or DataFrame

        Returns
        -------
        (n,) array

        Examples
        --------
        >>> import pyglmsens as gs
        >>> fit = gs.least_squares([[0], [1], [2], [3]], [1, 2, 4, 5])
        >>> fit.predict([[4]]).round(6).tolist()
        [6.5]
        """
        coefficients = self.table.estimate.to_numpy()
        return self.problem.inputs.matrix(X) @ coefficients[1:] + coefficients[0]

    def summary(self) -> Summary:
        shown = self.table.head(MOST_ROWS_SHOWN + 1).filter(list(_DIGITS_SHOWN))
        table = {"term": list(shown.index)}
        for name in shown.columns:
            table[name] = ["-" if np.isnan(value) else number(value, _DIGITS_SHOWN[name]) for value in shown[name]]
        heading = (
            f"Least squares on {self.problem.n_rows} rows: R² {percent(self.r2)}, leave-one-out error "
            f"{number(self.loo_error**0.5, 3)} (root mean square), condition number {number(self.condition_number, 3)}"
        )
        n_hidden = len(self.table) - len(shown)
        more = [f"{n_hidden} more terms are in .table."] if n_hidden else []
        return Summary([heading], [table], (*more, *self.findings))


def _statsmodels_results(problem: Problem, solution: Solution) -> linear_model.RegressionResultsWrapper:
    """Hand the solution to statsmodels, whose own solver would lose columns of very different sizes."""
    names = [INTERCEPT, *(problem.inputs.column_names[j] for j in solution.kept)]
    design = pd.DataFrame(np.column_stack([np.ones(problem.n_rows), problem.X[:, solution.kept]]), columns=names)
    response = pd.Series(problem.y, name="y")
    if (problem.weights == 1).all():
        model = linear_model.OLS(response, design, hasconst=True)
        kind = linear_model.OLSResults
    else:
        model = linear_model.WLS(response, design, problem.weights, hasconst=True)
        kind = linear_model.RegressionResults
    model.rank = len(names)
    model.df_model = len(names) - 1
    model.df_resid = solution.freedom
    model.pinv_wexog = solution.to_units @ solution.Q.T
    model.normalized_cov_params = solution.to_units @ solution.to_units.T
    results = kind(model, solution.params, normalized_cov_params=model.normalized_cov_params)
    return linear_model.RegressionResultsWrapper(results)


def _term_table(results: linear_model.RegressionResultsWrapper, names: tuple[str, ...]) -> pd.DataFrame:
    with np.errstate(divide="ignore", invalid="ignore"):
        ends = results.conf_int()
        columns = {
            "estimate": results.params,
            "std_error": results.bse,
            "t": results.tvalues,
            "p_value": results.pvalues,
            "lower": ends[0],
            "upper": ends[1],
        }
    return pd.DataFrame(columns).reindex(pd.Index([INTERCEPT, *names], name="term")).fillna({"estimate": 0.0})


def _inflation_factors(solution: Solution, names: tuple[str, ...]) -> pd.Series:
    factors = np.full(len(names), np.nan)
    factors[solution.kept] = np.square(solution.inverse[1:]).sum(axis=1)
    factors[list(solution.aliases)] = np.inf
    return pd.Series(factors, pd.Index(names, name="term"), name="vif")


def fit_least_squares(problem: Problem, solution: Solution | None = None) -> LeastSquares:
    solution = solution or Solution(problem)
    names = tuple(problem.inputs.column_names)
    results = _statsmodels_results(problem, solution)
    influence = influence_of_rows(problem, solution)
    known = influence.loo_residual.notna().to_numpy()
    fit = LeastSquares(
        problem=problem,
        results=results,
        table=_term_table(results, names),
        influence=influence,
        vif=_inflation_factors(solution, names),
        condition_number=float(np.linalg.cond(solution.R)),
        aliases={names[j]: [names[k] for k in others] for j, others in solution.aliases.items()},
        tests=residual_tests(solution, influence),
        r2=float(results.rsquared) if results.centered_tss > 0 else 0.0,
        loo_error=float(np.average(influence.loo_residual[known] ** 2, weights=problem.weights[known])),
        findings=(),
    )
    return replace(fit, findings=findings_of(fit, solution.freedom))


@serial_blas
def least_squares(X: TableLike, y: VectorLike, *, weights: VectorLike | None = None) -> LeastSquares:
    """Fit least squares with an intercept, and diagnose it as R's ``lm`` does.

    The p-values hold only if the columns were chosen without looking at y. After :func:`analyze`, use
    ``study.diagnostics()``.

    Parameters
    ----------
    X : (n, p) array or DataFrame
        It needs at least two more rows than columns that vary.
    y : (n,) values
    weights : (n,) values, optional
        Inversely proportional to each row's variance. Rows of zero weight are left out.

    Returns
    -------
    LeastSquares

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 20, seed=1)
    >>> gs.least_squares(X, 1 + 3 * X.a - X.b).coef().round(6).tolist()
    [1.0, 3.0, -1.0]
    """
    problem = check_problem(X, y, weights=weights).without_unweighted_rows()
    warn_of_constant_response(problem)
    solution = Solution(problem)
    fit = fit_least_squares(problem, solution)
    effects = fit.coef().to_numpy()[1:] * problem.column_scales()
    missed = [Note(one.sentence, Kind.FIT) for one in find_missed(problem, solution.Q, solution.residual, effects)]
    return replace(fit, findings=(*missed, *fit.findings, *problem.notes))
