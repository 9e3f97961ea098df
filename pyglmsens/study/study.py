"""The result of a sensitivity study. Its sentences are in ``present``."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.ranking import Ranking
from pyglmsens.base.arrays import ROUNDING, Floats, TableLike, VectorLike
from pyglmsens.base.checks import choice, whole_number
from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import Note
from pyglmsens.base.output import FilePath
from pyglmsens.base.summary import MOST_ROWS_SHOWN, Summary
from pyglmsens.problem.problem import Problem
from pyglmsens.results.fit import Fit
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.study.advice import advice
from pyglmsens.study.effects import input_effects
from pyglmsens.study.questions import SurrogateQuestions
from pyglmsens.surrogate.formula import Formula
from pyglmsens.surrogate.model import Surrogate
from pyglmsens.surrogate.predictor import Predictor
from pyglmsens.surrogate.search.choice import FoundModel
from pyglmsens.surrogate.terms import Terms, significant
from pyglmsens.tables.export import write_tables
from pyglmsens.tables.provenance import Provenance

if TYPE_CHECKING:
    from pyglmsens.experiment.space import InputSpace
    from pyglmsens.study.diagnostics import Diagnostics
    from pyglmsens.verify.validation import Validation


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(SurrogateQuestions):
    """Which inputs matter to one response, by how much and how surely."""

    response: str
    problem: Problem  # the runs that were used
    expanded: Problem  # the same, with a column for each of the formula's terms
    fit: Fit  # to those columns
    formula: Formula
    surrogate: Surrogate  # what predicts best
    search: FoundModel | None = None  # how it was chosen; None if the caller chose the terms
    held_out: Floats  # each run's prediction by a surrogate that never saw it
    cv_error: float  # their mean squared error, or in other families their deviance
    ranking: Ranking | None  # None with n_boot=0
    centres: Floats  # by column: the means or the nominal values, about which estimates are taken
    y_nominal: float | None  # set if estimates are relative
    options: dict[str, Any]  # what analyze was asked for, as plain values
    distributions: "InputSpace | None" = None
    groups: dict[str, list[str]] | None = None
    failed_runs: tuple[Any, ...] = ()  # labels of the rows that had no response
    provenance: Provenance = field(default_factory=Provenance)
    notes: tuple[Note, ...] = ()

    @property
    def seed(self) -> int:
        return self.fit.seed

    @property
    def n_runs(self) -> int:
        return self.problem.n_rows

    @property
    def terms(self) -> Terms:
        return self.formula.terms

    @property
    def value_at_centre(self) -> float:
        return float(self.formula.evaluate(self.centres[None])[0])

    def terms_as_estimated(self, X: Floats) -> Floats:
        """Return encoded rows as the columns whose coefficients are the estimates, about the centres."""
        return (self.terms.values(X) - self.terms.values(self.centres[None])) / self.terms.to_estimates

    @property
    def sources(self) -> tuple[str, ...]:
        return self.provenance.files

    @property
    def cv_rmse(self) -> float:
        """The root mean squared error of predictions for held-out runs; NaN outside the gaussian family."""
        return self.cv_error**0.5 if self.problem.family.is_least_squares else np.nan

    @property
    def cv_r2(self) -> float:
        """The share of the response's variance that those predictions explain, or in other families of its deviance."""
        if isinstance(self.fit, AdaptiveFit) and not self.problem.family.is_least_squares:
            if self.search is not None:
                return 1 - self.cv_error / self.search.null_error
            return 1 - self.cv_error / float(self.fit.initial.cvm[0])  # the path starts at the null model
        spread = self.problem.response_scale()
        return 1 - self.cv_error / spread**2 if spread > ROUNDING * abs(self.problem.response.mean()) else 0.0

    @property
    def coefficients(self) -> pd.DataFrame:
        """A row for every term: ``kind``, ``estimate``, ``effect`` of one standard deviation, and ``significant``."""
        estimates, kinds = self.formula.estimates / (self.y_nominal or 1.0), self.terms.kinds
        table = {
            "kind": kinds,
            "estimate": estimates,
            "effect": self.fit.effects,
            "significant": significant(self.fit.effects if self.y_nominal is None else estimates, kinds),
        }
        if self.fit.posterior is not None:
            ends = self.fit.posterior[["lower", "upper"]].to_numpy().T * self.terms.to_estimates
            table["lower"], table["upper"] = np.sort(ends / (self.y_nominal or 1.0), axis=0)
        if self.ranking is not None:
            table["frequency"] = self.ranking.term_table.frequency.reindex(self.terms.names).fillna(0.0).to_numpy()
        return pd.DataFrame(table, index=pd.Index(self.terms.names, name="term"))

    @cached_property
    @serial_blas
    def _effects(self) -> pd.DataFrame:
        return input_effects(self.surrogate, self.problem)

    @property
    def table(self) -> pd.DataFrame:
        """The inputs, best first, with ``effect``, ``direction`` and, unless the ranking was skipped, ``frequency``."""
        if self.ranking is not None:
            return self.ranking.table.join(self._effects)
        table = self._effects.sort_values("effect", key=np.abs, ascending=False, kind="stable")
        table.insert(0, "rank", np.arange(1, len(table) + 1))
        return table

    def require(self, supported: bool, what: str) -> None:
        if not supported:
            raise InputError(f"{what} need a gaussian response. Use the ranking and the effects instead.")

    @cached_property
    def advice(self) -> tuple[str, ...]:
        """What the residuals show that the terms have missed, each with the option to try."""
        return advice(self)

    @cached_property
    def predictor(self) -> Predictor:
        """The surrogate, with all that it needs to predict."""
        used = self.problem.without_unweighted_rows().X
        return Predictor(
            response=self.response,
            family=self.problem.family.name,
            quantity=self.problem.family.quantity(self.response),
            surrogate=self.surrogate,
            lowest=used.min(axis=0),
            highest=used.max(axis=0),
            has_offset=self.problem.offset is not None,
            offset_column=self.options.get("offset"),
            n_runs=self.n_runs,
            cv_error=self.cv_error,
            cv_r2=self.cv_r2,
        )

    def predict(self, X: TableLike, *, offset: VectorLike | None = None) -> Floats:
        """Predict new runs, with a warning if some lie far outside those that were fitted.

        Parameters
        ----------
        X : array or DataFrame
            A DataFrame's columns are matched by name, and others are passed over.
        offset : (n,) array
            Needed if the study has one, unless X has the column that it came from.

        Returns
        -------
        (n,) array
            The response in its own units; in other families a probability, a mean count or a relative risk.

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 30, seed=1)
        >>> gs.analyze(X, 2 * X.a + X.b, n_boot=0).predict([[0.25, 0.5]]).round(6).tolist()
        [1.0]
        """
        return self.predictor.predict(X, offset=offset)

    def diagnostics(self, *, n_splits: int = 25, n_jobs: int | None = None) -> "Diagnostics":
        """Check the fit by least squares, and find p-values and intervals from ``n_splits`` splits of the runs."""
        from pyglmsens.study.diagnostics import diagnose

        self.require(self.problem.family.supports_residual_checks, "Least-squares diagnostics")
        return diagnose(self, whole_number(n_splits, "n_splits", least=0), n_jobs)

    def validate(self, *, n_boot: int = 20, n_jobs: int | None = None) -> "Validation":
        """Run :func:`validate` on this study's terms, folds and seed."""
        from pyglmsens.verify.studies import validate_study

        return validate_study(self, whole_number(n_boot, "n_boot", least=0), n_jobs)

    def report(self, path: FilePath, *, validation: "Validation | None" = None, n_jobs: int | None = None) -> Path:
        """Write a self-contained HTML report, and return its path. Pass ``study.validate()`` to include it."""
        from pyglmsens.present.reports import write_report

        return write_report(self, path, validation, n_jobs)

    def export(self, path: FilePath, *, table: str = "inputs") -> Path:
        """Write ``.table`` and ``.coefficients`` to an xlsx workbook, or one (``"inputs"``, ``"terms"``) to CSV."""
        tables = {"inputs": self.table, "terms": self.coefficients}
        return write_tables({choice(table, "table", tables): tables[table]} | tables, path, self.sources)

    def summary(self, most: int = MOST_ROWS_SHOWN) -> Summary:
        from pyglmsens.present.study_summary import summarise

        return summarise(self, most)
