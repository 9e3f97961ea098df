"""A study's diagnostics: least squares on its terms, what that shows, and an interval for each term."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pyglmsens.base.notes import Kind, without
from pyglmsens.base.result import Result
from pyglmsens.base.summary import MOST_ROWS_SHOWN, Summary, Table, number, percent
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.study.advice import refit_terms
from pyglmsens.study.least_squares import LeastSquares, fit_least_squares
from pyglmsens.study.study import Study

_HOW = "These estimates are not shrunk towards 0. Each interval and p-value is for its term alone."
_LARGEST_FULL_MODEL = 3000  # terms
_SPARE_RUNS = 3
_SMALLEST_P_SHOWN = 1e-15
_FEWEST_DIGITS = 3
_MOST_DIGITS = 10


def _digits(estimate: float, width: float) -> int:
    """Return enough digits to show where an interval's ends differ."""
    return int(np.clip(np.log10(1 + abs(estimate) / width) + 2.5, _FEWEST_DIGITS, _MOST_DIGITS))


def _p_value(value: float) -> str:
    return f"< {_SMALLEST_P_SHOWN:g}" if value < _SMALLEST_P_SHOWN else number(value, 2)


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics(Result):
    """Least squares on a study's terms, and what may be claimed about them.

    Attributes
    ----------
    refit : LeastSquares
        On the selected terms. It has no p-values, which the selection would make wrong.
    full : LeastSquares or None
        On all terms, if the runs allow it. It has p-values unless a search of these runs found the terms.
    inference : DataFrame
        For every term, an ``estimate`` that is not shrunk, the ``lower`` and ``upper`` end of its 95% interval, and
        its ``p_value``. The scale is that of ``study.coefficients.estimate``.
    findings : tuple of str
        What to distrust, in plain sentences.

    Examples
    --------
    >>> import numpy as np, pyglmsens as gs
    >>> X = gs.sample({"a": (0, 1), "b": (0, 1), "c": (0, 1)}, 40, seed=1)
    >>> y = 3 * X.a + np.random.RandomState(0).normal(0, 0.1, 40)
    >>> slope = gs.analyze(X, y, degree=1, n_boot=0, seed=1).diagnostics().inference.loc["a"]
    >>> bool(2.7 < slope.lower < 3 < slope.upper < 3.3)
    True
    """

    refit: LeastSquares
    full: LeastSquares | None
    inference: pd.DataFrame
    findings: tuple[str, ...]

    def intervals(self, most: int = MOST_ROWS_SHOWN) -> Table:
        """Format the surest terms for printing."""
        estimated = self.inference[self.inference.lower < self.inference.upper]
        shown = estimated.sort_values("p_value", kind="stable").head(most)
        estimates = []
        intervals = []
        for estimate, lower, upper in shown[["estimate", "lower", "upper"]].to_numpy().tolist():
            digits = _digits(estimate, upper - lower)
            estimates.append(number(estimate, digits))
            intervals.append(f"{number(lower, digits)} to {number(upper, digits)}")
        return {
            "term": list(shown.index),
            "estimate": estimates,
            "95% interval": intervals,
            "p-value": [_p_value(value) for value in shown.p_value],
        }

    def summary(self) -> Summary:
        fits = {"the selected terms": self.refit, "all terms": self.full}
        heading = [
            f"Least squares on {name} ({len(fit.vif)}): R² {percent(fit.r2)}, "
            f"leave-one-out error {number(fit.loo_error**0.5, 3)}"
            for name, fit in fits.items()
            if fit is not None
        ]
        return Summary(heading, [self.intervals()], (_HOW, *self.findings))


def _independent_runs(problem: Problem) -> Problem:
    """Dependent runs are no new evidence, and would make every error look smaller."""
    return problem.without_unweighted_rows().one_run_per_block()


def _without_p_values(fit: LeastSquares) -> LeastSquares:
    return replace(fit, table=fit.table[["estimate"]], results=None)


@serial_blas
def diagnose(study: Study) -> Diagnostics:
    expanded = _independent_runs(study.expanded)
    columns = study.terms_as_estimated(_independent_runs(study.problem).X)
    expanded = replace(expanded, X=columns, y=expanded.response, offset=None)
    refit = _without_p_values(fit_least_squares(expanded.on_columns(refit_terms(study))))
    full = None
    if expanded.n_columns <= min(expanded.n_rows - _SPARE_RUNS, _LARGEST_FULL_MODEL):
        full = fit_least_squares(expanded)
        if study.search is not None and not study.search.is_plane:
            full = _without_p_values(full)
    # Where the advice names the missing term, the general tests would only repeat it.
    general = without(refit.findings, Kind.RESIDUALS) if study.advice else refit.findings
    return Diagnostics(refit, full, study.inference, (*study.advice, *general))
