"""Least squares with the diagnostics of R's ``lm``, each put into a plain sentence."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, stats
from statsmodels.regression import linear_model
from statsmodels.stats.diagnostic import het_breuschpagan

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import Kind, Note
from pyglmsens.base.result import Result
from pyglmsens.base.summary import MOST_ROWS_SHOWN, Summary, number, percent
from pyglmsens.base.words import in_words, listed
from pyglmsens.problem.columns import INTERCEPT, row_noun
from pyglmsens.problem.dependence import dependent_columns
from pyglmsens.problem.problem import Problem, check_problem, warn_of_constant_response
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.study.shape import find_missed

ALARM = 0.01  # the p-value below which a test becomes a finding
_LARGE_COOK, _LARGE_VIF = 0.5, 10.0
_ROUNDING_SHARE = 1e-10


class Solution:
    """Weighted least squares by QR of centred, scaled columns. As in R, the later of aliases is dropped."""

    def __init__(self, problem: Problem) -> None:
        weights, (n, p) = problem.weights, problem.X.shape
        self.roots, means = np.sqrt(weights), np.average(problem.X, axis=0, weights=weights)
        varying = np.setdiff1d(np.arange(p), problem.redundancy.constant)
        if len(varying) > n - 2:
            raise InputError(
                f"Least squares on {len(varying)} columns needs at least {len(varying) + 2} rows; got {n}. Select "
                "terms with analyze, and call its diagnostics()."
            )
        Z = (problem.X[:, varying] - means[varying]) * self.roots[:, None]
        dependent = dependent_columns(Z)
        self.aliases = {int(varying[j]): varying[others].tolist() for j, others in dependent.items()}
        self.kept: Ints = np.delete(varying, list(dependent))
        Z = np.column_stack([self.roots, np.delete(Z, list(dependent), axis=1)])
        lengths = np.linalg.norm(Z, axis=0)
        self.Q, self.R = linalg.qr(Z / lengths, mode="economic")
        self.inverse = linalg.solve_triangular(self.R, np.eye(len(self.R)))
        # From the orthonormal basis to the intercept and slopes in the data's units.
        self.to_units = self.inverse / lengths[:, None]
        self.to_units[0] -= means[self.kept] @ self.to_units[1:]
        level = np.average(problem.y, weights=weights)
        centred = (problem.y - level) * self.roots
        along = self.Q.T @ centred
        self.params, self.residual = self.to_units @ along, centred - self.Q @ along
        self.params[0] += level
        self.freedom = n - len(self.params)
        self.sigma = float(np.linalg.norm(self.residual) / np.sqrt(self.freedom))
        self.std_errors = self.sigma * np.linalg.norm(self.to_units, axis=1)


@dataclass(frozen=True, eq=False, repr=False)
class LeastSquares(Result):
    """A least-squares fit and its diagnostics."""

    problem: Problem  # without rows of zero weight
    results: Any  # statsmodels' own, for the columns that are not constant or aliased
    table: pd.DataFrame  # by term: estimate and, unless the data chose the terms, std_error, t, p_value, lower, upper
    influence: pd.DataFrame  # by row: fitted, residual, standardized, studentized, leverage, cooks_distance
    vif: pd.Series
    condition_number: float  # of the standardised columns
    aliases: dict[str, list[str]]  # each dropped column, and those that determine it
    tests: pd.DataFrame  # statistic and p_value, for unequal variance, non-normality and missed curvature
    r2: float
    loo_error: float  # the leave-one-out mean squared error
    findings: tuple[Note, ...]

    def coef(self) -> pd.Series:
        """Return the intercept and coefficients. A constant or aliased column has 0."""
        return self.table.estimate.rename("coefficient")

    def predict(self, X: Any) -> Floats:
        coefficients = self.table.estimate.to_numpy()
        return self.problem.inputs.matrix(X) @ coefficients[1:] + coefficients[0]

    def summary(self) -> Summary:
        shown = self.table.head(MOST_ROWS_SHOWN + 1).filter(["estimate", "std_error", "t", "p_value"])
        table = {"term": list(shown.index)}
        table |= {name: [number(v, 3 + (name == "estimate")) if v == v else "-" for v in shown[name]] for name in shown}
        heading = (
            f"Least squares on {self.problem.n_rows} rows: R² {percent(self.r2)}, leave-one-out error "
            f"{number(self.loo_error**0.5, 3)} (root mean square), condition number {number(self.condition_number, 3)}"
        )
        more = [f"{len(self.table) - len(shown)} more terms are in .table."] if len(self.table) > len(shown) else []
        return Summary([heading], [table], (*more, *self.findings))


def _statsmodels_results(problem: Problem, solution: Solution, names: list[str]) -> Any:
    """Hand the solution to statsmodels, whose own solver would lose columns of very different sizes."""
    exog = pd.DataFrame(np.column_stack([np.ones(problem.n_rows), problem.X[:, solution.kept]]), columns=names)
    weighted, endog = not (problem.weights == 1).all(), pd.Series(problem.y, name="y")
    model = (
        linear_model.WLS(endog, exog, problem.weights, hasconst=True)
        if weighted
        else linear_model.OLS(endog, exog, hasconst=True)
    )
    model.rank, model.df_model, model.df_resid = len(names), len(names) - 1, solution.freedom
    model.pinv_wexog, model.normalized_cov_params = (
        solution.to_units @ solution.Q.T,
        solution.to_units @ solution.to_units.T,
    )
    kind = linear_model.RegressionResults if weighted else linear_model.OLSResults
    results = kind(model, solution.params, normalized_cov_params=model.normalized_cov_params)
    return linear_model.RegressionResultsWrapper(results)


def _influence(problem: Problem, solution: Solution) -> pd.DataFrame:
    """Every leave-one-out measure in closed form."""
    leverage, freedom = np.square(solution.Q).sum(axis=1), solution.freedom
    room = np.where(leverage < 1 - 1e-10, 1 - leverage, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        standardized = solution.residual / (solution.sigma * np.sqrt(room))
        studentized = standardized * np.sqrt((freedom - 1) / np.maximum(freedom - standardized**2, 0))
    residual = solution.residual / solution.roots
    columns = {
        "fitted": problem.y - residual,
        "residual": residual,
        "loo_residual": residual / room,
        "standardized": standardized,
        "studentized": studentized,
        "leverage": leverage,
        "cooks_distance": standardized**2 * leverage / (room * len(solution.params)),
    }
    return pd.DataFrame(columns, index=problem.row_labels)


def _tests(solution: Solution, influence: pd.DataFrame) -> pd.DataFrame:
    names = ["unequal variance (Breusch-Pagan)", "non-normality (Shapiro-Wilk)", "missed curvature (RESET)"]
    found = np.full((3, 2), np.nan)
    fitted, standardized = influence.fitted.to_numpy(), influence.standardized.dropna().to_numpy()
    if solution.freedom > 2 and len(standardized) > 3:
        # Shapiro and Wilk's p-values hold up to 5000 values.
        found[1] = tuple(stats.shapiro(standardized[:: -(-len(standardized) // 5000)]))
        if len(solution.params) > 1 and fitted.std() > 0:
            u, residual = (fitted - fitted.mean()) / fitted.std(), solution.residual / solution.sigma
            found[0] = het_breuschpagan(residual, np.column_stack([np.ones(len(u)), u]))[:2]
            powers = np.column_stack([u**2, u**3]) * solution.roots[:, None]
            directions, sizes, _ = np.linalg.svd(powers - solution.Q @ (solution.Q.T @ powers), full_matrices=False)
            if added := int((sizes > 1e-7 * np.linalg.norm(powers)).sum()):
                gained, left = np.square(residual @ directions[:, :added]).sum(), solution.freedom - added
                statistic = gained / added / max((solution.freedom - gained) / left, 1e-300)
                found[2] = statistic, stats.f.sf(statistic, added, left)
    return pd.DataFrame(found, index=pd.Index(names, name="test"), columns=["statistic", "p_value"])


def _rows(labels: pd.Index, singular: str, plural: str) -> str:
    """Say, for example, "The runs on lines 17 and 203 dominate"."""
    shown = list(map(str, labels))
    joined = listed(shown) if len(shown) > 8 else in_words(shown)
    many = "s" * (len(shown) > 1)
    subject = {"line": f"The run{many} on line{many}", "run": f"Run{many}", "row": f"Row{many}"}[row_noun(labels)]
    return f"{subject} {joined} {plural if many else singular}"


def _is_exact(fit: LeastSquares) -> bool:
    return fit.r2 == 1 or fit.loo_error <= (_ROUNDING_SHARE * fit.problem.response_scale()) ** 2


def _findings_about_terms_and_runs(fit: LeastSquares, freedom: int) -> list[str]:
    rows, findings = fit.influence, []
    if fit.aliases:
        dropped = (f"{name} (follows from {listed(others, 4)})" for name, others in fit.aliases.items())
        findings.append(f"Left out as exact aliases: {listed(dropped, 4)}.")
    if len(inflated := fit.vif[(fit.vif > _LARGE_VIF) & np.isfinite(fit.vif)].sort_values(ascending=False)):
        findings.append(
            f"The separate effects of {listed(inflated.index, 4)} are uncertain, because other terms can nearly "
            f"stand in for them (variance inflation up to {number(inflated.iloc[0], 2)})."
        )
    if len(alone := rows.index[rows.leverage >= 1 - 1e-10]):
        findings.append(
            f"{_rows(alone, 'alone determines', 'each alone determine')} a term, so nothing checks that term."
        )
    if _is_exact(fit):
        return [*findings, "The fit is exact, so the residuals are only rounding error."]
    if len(dominant := rows.cooks_distance[rows.cooks_distance > _LARGE_COOK].sort_values(ascending=False).index):
        worst = number(rows.cooks_distance.max(), 2)
        findings.append(f"{_rows(dominant, 'dominates', 'dominate')} the fit (Cook's distance up to {worst}).")
    limit = stats.t.isf(ALARM / (2 * len(rows)), freedom - 1) if freedom > 1 else np.inf
    if len(far := rows.studentized.abs()[rows.studentized.abs() > limit].sort_values(ascending=False).index):
        worst = number(rows.studentized.abs().max(), 2)
        findings.append(
            f"{_rows(far, 'lies', 'lie')} far from the fit (up to {worst} standard errors): check for a bad run."
        )
    return findings


def _findings(fit: LeastSquares, freedom: int) -> list[Note]:
    findings = [Note(sentence) for sentence in _findings_about_terms_and_runs(fit, freedom)]
    if _is_exact(fit):
        return findings
    sentences = (
        "The scatter changes with the fitted value, so intervals may be too narrow: try the response's logarithm.",
        "The residuals are not normal, which matters mainly to intervals from few runs.",
        "The residuals curve with the fitted value, so the model lacks some term.",
    )
    return findings + [
        Note(sentence, Kind.RESIDUALS)
        for sentence, p_value in zip(sentences, fit.tests.p_value, strict=True)
        if p_value < ALARM
    ]


def fit_least_squares(problem: Problem, solution: Solution | None = None) -> LeastSquares:
    solution, names = solution or Solution(problem), problem.inputs.column_names
    results = _statsmodels_results(problem, solution, [INTERCEPT, *(names[j] for j in solution.kept)])
    with np.errstate(divide="ignore", invalid="ignore"):
        lower, upper = results.conf_int().T.to_numpy()
        columns = {
            "estimate": results.params,
            "std_error": results.bse,
            "t": results.tvalues,
            "p_value": results.pvalues,
        }
        r2 = float(results.rsquared) if results.centered_tss > 0 else 0.0
    table = pd.DataFrame(columns).assign(lower=lower, upper=upper).reindex(pd.Index([INTERCEPT, *names], name="term"))
    vif = np.full(len(names), np.nan)
    vif[solution.kept], vif[list(solution.aliases)] = np.square(solution.inverse[1:]).sum(axis=1), np.inf
    influence = _influence(problem, solution)
    known = influence.loo_residual.notna().to_numpy()
    fit = LeastSquares(
        problem=problem,
        results=results,
        table=table.fillna({"estimate": 0.0}),
        influence=influence,
        vif=pd.Series(vif, pd.Index(names, name="term"), name="vif"),
        condition_number=float(np.linalg.cond(solution.R)),
        aliases={names[j]: [names[k] for k in others] for j, others in solution.aliases.items()},
        tests=_tests(solution, influence),
        r2=r2,
        loo_error=float(np.average(influence.loo_residual[known] ** 2, weights=problem.weights[known])),
        findings=(),
    )
    return replace(fit, findings=tuple(_findings(fit, solution.freedom)))


@serial_blas
def least_squares(X: Any, y: ArrayLike, *, weights: ArrayLike | None = None) -> LeastSquares:
    """Fit least squares with an intercept, and diagnose it as R's ``lm`` does.

    The p-values hold only if the columns were chosen without looking at y. After :func:`analyze`, use
    ``study.diagnostics()``.
    """
    problem = check_problem(X, y, weights=weights).without_unweighted_rows()
    warn_of_constant_response(problem)
    solution = Solution(problem)
    fit = fit_least_squares(problem, solution)
    missed = find_missed(problem, solution.Q, solution.residual, fit.coef().to_numpy()[1:] * problem.column_scales())
    return replace(fit, findings=(*(Note(one.sentence, Kind.FIT) for one in missed), *fit.findings, *problem.notes))
