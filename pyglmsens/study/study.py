"""The result of a sensitivity study. Its sentences are in ``present``."""

from collections.abc import Callable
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
from pyglmsens.base.errors import InputError, collected_warnings
from pyglmsens.base.notes import Note
from pyglmsens.base.output import FilePath, table_format
from pyglmsens.base.summary import Summary
from pyglmsens.problem.problem import Problem
from pyglmsens.results.fit import Fit
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.study.advice import advice
from pyglmsens.study.effects import input_effects
from pyglmsens.study.inference.inputs import input_tests
from pyglmsens.study.inference.terms import term_intervals
from pyglmsens.study.questions import SurrogateQuestions
from pyglmsens.study.shares.tables import Shares
from pyglmsens.study.workbook import further_sheets
from pyglmsens.surrogate import saved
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
    """Which inputs matter to one response, by how much and how surely.

    Attributes
    ----------
    table : DataFrame
        The inputs, best first: ``share`` of the variance, ``direction``, ``effect``, ``p_value``, whether it
        ``matters`` at a false discovery rate of 10%, and its selection ``frequency`` unless ``n_boot`` was 0.
    coefficients : DataFrame
        The formula's terms: ``kind``, ``estimate``, the ``effect`` of one standard deviation, and ``significant``,
        which is a rule of size and not a test.
    inference : DataFrame
        For the same terms, an ``estimate`` that is not shrunk, its 95% interval and its ``p_value``.
    surrogate : Surrogate
        What predicts best: the formula, kriging, or a blend of them.
    fit : Fit
        The regression on the formula's terms, which R can replay.
    cv_rmse, cv_r2 : float
        The error in runs that played no part in the model, and the share of the variance explained in them.
    ranking : Ranking or None
        With several responses, each one's resamples are fitted when its frequencies are first asked for.
    failed_runs : tuple
        The labels of the rows that were left out.
    notes, advice : tuple of str

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": (-1, 1), "b": (-1, 1), "c": (-1, 1)}, 60, seed=1)
    >>> study = gs.analyze(X, X.a + 3 * X.b**2, n_boot=0, seed=1)
    >>> study.table.matters.to_dict(), round(study.cv_r2, 3)
    ({'b': True, 'a': True, 'c': False}, 1.0)
    """

    response: str
    problem: Problem  # the runs that were used
    expanded: Problem  # the same, with a column for each of the formula's terms
    fit: Fit  # to those columns
    formula: Formula
    surrogate: Surrogate  # what predicts best
    search: FoundModel | None = None  # how it was chosen; None if the caller chose the terms
    held_out: Floats  # each run's prediction by a surrogate that never saw it
    cv_error: float  # their mean squared error, or in other families their deviance
    rank_inputs: Callable[[], Ranking] | None  # does the resampling; None with n_boot=0
    centres: Floats  # by column: the means or the nominal values, about which estimates are taken
    y_nominal: float | None  # set if estimates are relative
    options: dict[str, Any]  # what analyze was asked for, as plain values
    distributions: "InputSpace | None" = None
    groups: dict[str, list[str]] | None = None
    failed_runs: tuple[Any, ...] = ()  # labels of the rows that had no response
    failure_reasons: tuple[str, ...] = ()  # one for each of those
    provenance: Provenance = field(default_factory=Provenance)
    notes: tuple[Note, ...] = ()

    @cached_property
    def ranking(self) -> Ranking | None:
        return None if self.rank_inputs is None else self.rank_inputs()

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
        estimates = self.formula.estimates / (self.y_nominal or 1.0)
        kinds = self.terms.kinds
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
    def input_shares(self) -> Shares | None:
        """Each input's share of the variance, in the families that have shares."""
        if not self.problem.family.supports_variance_shares:
            return None
        with collected_warnings():  # the notes name any aliases already
            return self.shares(groups={})

    @cached_property
    @serial_blas
    def by_input(self) -> pd.DataFrame:
        """The columns of ``table`` that need no resamples, in the inputs' own order."""
        table = input_effects(self.surrogate, self.problem)
        table["share"] = np.nan if self.input_shares is None else self.input_shares.table.share
        return table.join(input_tests(self))

    @property
    def table(self) -> pd.DataFrame:
        if self.ranking is not None:
            return self.ranking.table.join(self.by_input)
        table = self.by_input.sort_values("effect", key=np.abs, ascending=False, kind="stable")
        table.insert(0, "rank", np.arange(1, len(table) + 1))
        return table

    @cached_property
    @serial_blas
    def _inference(self) -> pd.DataFrame:
        return term_intervals(self)

    @property
    def inference(self) -> pd.DataFrame:
        return self._inference.copy()

    @property
    def quality(self) -> dict[str, Any]:
        """How well the model predicts, and from what, as plain values."""
        return {
            "response": self.response,
            "family": self.problem.family.name,
            "n_runs": self.n_runs,
            "n_blocks": self.problem.n_blocks,
            "n_failed_runs": len(self.failed_runs),
            "cv_error": self.cv_error,
            "cv_rmse": self.cv_rmse if self.problem.family.is_least_squares else None,
            "cv_r2": self.cv_r2,
            "kriging_share": self.search.kriging_share if self.search else 0.0,
            "seed": self.seed,
        }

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
            quantity=self.problem.family.prediction(self.response),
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

    def save(self, path: FilePath) -> Path:
        """Keep the model in one JSON file, for :func:`load` and ``pyglmsens predict``.

        Parameters
        ----------
        path : str or Path

        Returns
        -------
        Path

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 30, seed=1)
        >>> study = gs.analyze(X, 2 * X.a + X.b, n_boot=0, seed=1)
        >>> gs.load(study.save("model.json")).predict([[0.25, 0.5]]).round(6).tolist()
        [1.0]
        """
        return saved.save(self.predictor, path, self.sources)

    def diagnostics(self) -> "Diagnostics":
        """Check the formula by least squares: outliers, collinearity and the shape of the residuals.

        Returns
        -------
        Diagnostics

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 30, seed=1)
        >>> study = gs.analyze(X, 2 * X.a + X.b, n_boot=0, seed=1)
        >>> study.diagnostics().findings
        ('The fit is exact, so the residuals are only rounding error.',)
        """
        from pyglmsens.study.diagnostics import diagnose

        self.require(self.problem.family.supports_residual_checks, "Least-squares diagnostics")
        return diagnose(self)

    def validate(self, *, n_boot: int = 20, n_jobs: int | None = None) -> "Validation":
        """Run :func:`validate` on this study's terms, folds and seed. The verdict says what R did not check.

        Parameters
        ----------
        n_boot : int
            Resamples to compare; 0 skips the ranking.
        n_jobs : int

        Returns
        -------
        Validation

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 30, seed=1)
        >>> study = gs.analyze(X, 2 * X.a + X.b, n_boot=0, seed=1)
        >>> study.validate(n_boot=0).outcome  # needs R
        'passed'
        """
        from pyglmsens.verify.studies import validate_study

        return validate_study(self, whole_number(n_boot, "n_boot", least=0), n_jobs)

    def report(self, path: FilePath, *, title: str | None = None, validation: "Validation | None" = None) -> Path:
        """Write a self-contained HTML report, which opens with what a manager needs.

        Parameters
        ----------
        path : str or Path
        title : str
        validation : Validation
            The result of :meth:`validate`, to include it. One of other data or another model is refused.

        Returns
        -------
        Path

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 30, seed=1)
        >>> study = gs.analyze(X, 2 * X.a + X.b, n_boot=0, seed=1)
        >>> study.report("study.html", title="What drives the load").name
        'study.html'
        """
        from pyglmsens.present.reports import write_study_report

        return write_study_report(self, path, title, validation)

    def export(self, path: FilePath, *, table: str = "inputs") -> Path:
        """Write all the tables to an xlsx workbook, or one of them to a CSV file.

        Parameters
        ----------
        path : str or Path
            Ends with .xlsx or .csv. A workbook also has the fit's quality, the shares and the terms with their
            intervals, and a sheet that evaluates the formula.
        table : {"inputs", "terms"}
            The one for a CSV file, or a workbook's first.

        Returns
        -------
        Path

        Examples
        --------
        >>> import pyglmsens as gs
        >>> X = gs.sample({"a": (0, 1), "b": (0, 1)}, 30, seed=1)
        >>> study = gs.analyze(X, 2 * X.a + X.b, n_boot=0, seed=1)
        >>> gs.read_table(study.export("inputs.csv")).name.tolist()
        ['a', 'b']
        """
        tables = {"inputs": self.table, "terms": self.coefficients}
        tables = {choice(table, "table", tables): tables[table]} | tables
        if table_format(path) == ".xlsx":
            tables |= further_sheets(self)
        return write_tables(tables, path, self.sources)

    def summary(self, most: int = 12) -> Summary:
        """Return what ``print`` shows, with at most so many rows in each table."""
        from pyglmsens.present.study_summary import summarise

        return summarise(self, most)
