"""The diagnostics of R's ``lm``, and the plain sentences that they become."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.diagnostic import het_breuschpagan

from pyglmsens.base.arrays import Floats
from pyglmsens.base.notes import Kind, Note
from pyglmsens.base.summary import number
from pyglmsens.base.words import in_words, listed
from pyglmsens.problem.columns import row_noun
from pyglmsens.problem.problem import Problem
from pyglmsens.study.solution import Solution

if TYPE_CHECKING:
    from pyglmsens.study.least_squares import LeastSquares

ALARM = 0.01  # the p-value below which a test becomes a finding
_LARGE_COOK = 0.5
_LARGE_VIF = 10.0
_FULL_LEVERAGE = 1 - 1e-10
_ROUNDING_SHARE = 1e-10  # of the response's spread
_NEW_DIRECTION = 1e-7  # the share of a column's length that the fit must leave
_MOST_FOR_SHAPIRO = 5000  # values, up to which its p-values hold
_MOST_ROWS_NAMED = 8
_MOST_TERMS_NAMED = 4

_UNEVEN = "unequal variance (Breusch-Pagan)"
_NOT_NORMAL = "non-normality (Shapiro-Wilk)"
_CURVED = "missed curvature (RESET)"
_SENTENCES = {
    _UNEVEN: "The scatter changes with the fitted value, so intervals may be too narrow: try the response's logarithm.",
    _NOT_NORMAL: "The residuals are not normal, which matters mainly to intervals from few runs.",
    _CURVED: "The residuals curve with the fitted value, so the model lacks some term.",
}
_UNTESTED = (np.nan, np.nan)


def influence_of_rows(problem: Problem, solution: Solution) -> pd.DataFrame:
    """Return every leave-one-out measure, in closed form."""
    leverage = np.square(solution.Q).sum(axis=1)
    room = np.where(leverage < _FULL_LEVERAGE, 1 - leverage, np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        standardized = solution.residual / (solution.sigma * np.sqrt(room))
        left_without_row = np.maximum(solution.freedom - standardized**2, 0)
        studentized = standardized * np.sqrt((solution.freedom - 1) / left_without_row)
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


def _curvature_test(solution: Solution, fitted: Floats) -> tuple[float, float]:
    """Test what the square and the cube of the standardised fitted values would add."""
    powers = np.column_stack([fitted**2, fitted**3]) * solution.roots[:, None]
    directions, sizes, _ = np.linalg.svd(powers - solution.Q @ (solution.Q.T @ powers), full_matrices=False)
    added = int((sizes > _NEW_DIRECTION * np.linalg.norm(powers)).sum())
    if not added:
        return _UNTESTED
    gained = np.square(solution.residual / solution.sigma @ directions[:, :added]).sum()
    freedom = solution.freedom - added
    left = max((solution.freedom - gained) / freedom, 1e-300)
    statistic = gained / added / left
    return statistic, stats.f.sf(statistic, added, freedom)


def residual_tests(solution: Solution, influence: pd.DataFrame) -> pd.DataFrame:
    found: dict[str, tuple[float, ...]] = dict.fromkeys(_SENTENCES, _UNTESTED)
    fitted = influence.fitted.to_numpy()
    standardized = influence.standardized.dropna().to_numpy()
    if solution.freedom > 2 and len(standardized) > 3:
        stride = math.ceil(len(standardized) / _MOST_FOR_SHAPIRO)
        found[_NOT_NORMAL] = tuple(stats.shapiro(standardized[::stride]))
        if len(solution.params) > 1 and fitted.std() > 0:
            fitted = (fitted - fitted.mean()) / fitted.std()
            design = np.column_stack([np.ones(len(fitted)), fitted])
            found[_UNEVEN] = het_breuschpagan(solution.residual / solution.sigma, design)[:2]
            found[_CURVED] = _curvature_test(solution, fitted)
    return pd.DataFrame(list(found.values()), index=pd.Index(found, name="test"), columns=["statistic", "p_value"])


def _rows_that(labels: pd.Index, singular: str, plural: str) -> str:
    """Say, for example, "The runs on lines 17 and 203 dominate"."""
    shown = list(map(str, labels))
    if len(shown) == 1:
        subjects = {"line": "The run on line", "run": "Run", "row": "Row"}
        return f"{subjects[row_noun(labels)]} {shown[0]} {singular}"
    subjects = {"line": "The runs on lines", "run": "Runs", "row": "Rows"}
    joined = listed(shown) if len(shown) > _MOST_ROWS_NAMED else in_words(shown)
    return f"{subjects[row_noun(labels)]} {joined} {plural}"


def _above(values: pd.Series, limit: float) -> pd.Series:
    """Return the values above a limit, the largest first."""
    return values[values > limit].sort_values(ascending=False)


def _about_terms(fit: "LeastSquares") -> list[str]:
    sentences = []
    if fit.aliases:
        dropped = (f"{name} (follows from {listed(own, _MOST_TERMS_NAMED)})" for name, own in fit.aliases.items())
        sentences.append(f"Left out as exact aliases: {listed(dropped, _MOST_TERMS_NAMED)}.")
    inflated = _above(fit.vif[np.isfinite(fit.vif)], _LARGE_VIF)
    if len(inflated):
        sentences.append(
            f"The separate effects of {listed(inflated.index, _MOST_TERMS_NAMED)} are uncertain, because other terms "
            f"can nearly stand in for them (variance inflation up to {number(inflated.iloc[0], 2)})."
        )
    alone = fit.influence.index[fit.influence.leverage >= _FULL_LEVERAGE]
    if len(alone):
        subject = _rows_that(alone, "alone determines", "each alone determine")
        sentences.append(f"{subject} a term, so nothing checks that term.")
    return sentences


def _about_runs(influence: pd.DataFrame, freedom: int) -> list[str]:
    sentences = []
    dominant = _above(influence.cooks_distance, _LARGE_COOK)
    if len(dominant):
        subject = _rows_that(dominant.index, "dominates", "dominate")
        sentences.append(f"{subject} the fit (Cook's distance up to {number(dominant.iloc[0], 2)}).")
    limit = stats.t.isf(ALARM / (2 * len(influence)), freedom - 1) if freedom > 1 else np.inf
    far = _above(influence.studentized.abs(), limit)
    if len(far):
        subject = _rows_that(far.index, "lies", "lie")
        worst = number(far.iloc[0], 2)
        sentences.append(f"{subject} far from the fit (up to {worst} standard errors): check for a bad run.")
    return sentences


def findings_of(fit: "LeastSquares", freedom: int) -> tuple[Note, ...]:
    about_terms = map(Note, _about_terms(fit))
    if fit.r2 == 1 or fit.loo_error <= (_ROUNDING_SHARE * fit.problem.response_scale()) ** 2:
        return (*about_terms, Note("The fit is exact, so the residuals are only rounding error."))
    about_runs = map(Note, _about_runs(fit.influence, freedom))
    failed = fit.tests.index[fit.tests.p_value < ALARM]
    return (*about_terms, *about_runs, *(Note(_SENTENCES[test], Kind.RESIDUALS) for test in failed))
