"""A study's diagnostics."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pyglmsens.base.notes import Kind, without
from pyglmsens.base.result import Result
from pyglmsens.base.summary import MOST_ROWS_SHOWN, Summary, Table, number, percent
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.study import splitting
from pyglmsens.study.advice import refit_terms
from pyglmsens.study.least_squares import LeastSquares, fit_least_squares
from pyglmsens.study.study import Study

_HOW = "From selecting and testing on separate halves. P-values allow for the number of terms; intervals do not."
_LARGEST_FULL_MODEL = 3000  # terms


@dataclass(frozen=True, eq=False, repr=False)
class Diagnostics(Result):
    """Least squares on a study's terms, and what may be claimed about them."""

    refit: LeastSquares  # on the selected terms; without p-values, which the selection would make wrong
    full: LeastSquares | None  # on all terms, if the runs allow it
    inference: pd.DataFrame | None  # by sample splitting, on the scale of the study's estimates
    findings: tuple[str, ...]

    def intervals(self, most: int = MOST_ROWS_SHOWN) -> Table:
        """Format the terms that most splits select, surest first."""
        assert self.inference is not None
        table = self.inference[np.isfinite(self.inference.lower)].sort_values("p_value", kind="stable").head(most)
        # Enough digits to show where the ends differ.
        precision = np.log10(1 + table.estimate.abs() / (table.upper - table.lower).clip(1e-300))
        rows = list(table.assign(digits=(precision + 2.5).clip(3, 10).astype(int)).itertuples())
        return {
            "term": list(table.index),
            "estimate": [number(row.estimate, row.digits) for row in rows],
            "95% interval": [f"{number(row.lower, row.digits)} to {number(row.upper, row.digits)}" for row in rows],
            "p-value": ["< 1e-15" if value < 1e-15 else number(value, 2) for value in table.p_value],
        }

    def summary(self) -> Summary:
        fits = {"the selected terms": self.refit, "all terms": self.full}
        heading = [
            f"Least squares on {name} ({len(fit.vif)}): R² {percent(fit.r2)}, "
            f"leave-one-out error {number(fit.loo_error**0.5, 3)}"
            for name, fit in fits.items()
            if fit is not None
        ]
        notes = [] if self.inference is None else [_HOW]
        return Summary(heading, [] if self.inference is None else [self.intervals()], (*notes, *self.findings))


@serial_blas
def diagnose(study: Study, n_splits: int, n_jobs: int | None) -> Diagnostics:
    # Dependent runs are no new evidence, and would make every error look smaller.
    problem, terms = study.problem.without_unweighted_rows().one_run_per_block(), study.terms
    expanded = replace(terms.expand(problem), X=study.terms_as_estimated(problem.X), y=problem.response, offset=None)
    refit = fit_least_squares(expanded.on_columns(refit_terms(study)))
    refit = replace(refit, table=refit.table[["estimate"]], results=None)
    full = fit_least_squares(expanded) if len(terms) <= min(problem.n_rows - 3, _LARGEST_FULL_MODEL) else None
    inference = None
    if n_splits and problem.n_rows >= splitting.FEWEST_RUNS:
        inference = splitting.split_inference(expanded, n_splits, study.seed, n_jobs)
        units = np.ones(len(terms)) / (study.y_nominal or 1.0)
        inference["estimate"] *= units
        inference[["lower", "upper"]] = np.sort(inference[["lower", "upper"]].to_numpy() * units[:, None], axis=1)
    # Where the scan names the missing term, the general tests would only repeat it.
    general = without(refit.findings, Kind.RESIDUALS) if study.advice else refit.findings
    return Diagnostics(refit, full, inference, (*study.advice, *general))
