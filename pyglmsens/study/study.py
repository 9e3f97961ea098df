"""The result of a sensitivity study."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.ranking import Ranking, frequency_cells
from pyglmsens.base.arrays import ROUNDING, Floats, Ints
from pyglmsens.base.checks import choice, whole_number
from pyglmsens.base.errors import InputError
from pyglmsens.base.output import FilePath
from pyglmsens.base.result import Result
from pyglmsens.base.summary import MOST_ROWS_SHOWN, Summary, Table, number, percent
from pyglmsens.base.words import counted, listed
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.random import checked_seed
from pyglmsens.results.fit import Fit
from pyglmsens.runtime.workers import serial_blas
from pyglmsens.study import variance
from pyglmsens.study.shape import find_missed
from pyglmsens.surrogate.terms import HIGHEST_DEGREE, Terms, significant
from pyglmsens.tables.export import write_tables

if TYPE_CHECKING:
    from pyglmsens.study.diagnostics import Diagnostics
    from pyglmsens.verify.validation import Validation

SURE = 0.8  # the selection frequency from which an input is called dependable
_POOR_FIT = 0.7
_MOSTLY_FALLS = 0.7  # the correlation between an input and what it adds
_CELLS_AT_ONCE = 2**21
_LARGEST_REFIT = 1500  # terms


def _space(inputs: Any) -> Any:
    if inputs is None:
        return None
    from pyglmsens.experiment.sampling import as_space  # scipy.stats is slow to load

    return as_space(inputs)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Study(Result):
    """Which inputs matter to one response, by how much and how surely."""

    response: str
    problem: Problem  # the runs that were used
    terms: Terms
    fit: Fit  # to the expanded terms
    ranking: Ranking | None  # None with n_boot=0
    y_nominal: float | None  # set if estimates are relative
    options: dict[str, Any]  # what analyze was asked for
    failed_runs: tuple[Any, ...] = ()  # labels of the rows that had no response
    sources: tuple[str, ...] = ()  # the files that were read
    reading: dict[str, Any] = field(default_factory=dict)  # and the options they were read with
    notes: tuple[str, ...] = ()

    @property
    def seed(self) -> int:
        return self.fit.seed

    @property
    def n_runs(self) -> int:
        return self.problem.n_rows

    @property
    def cv_rmse(self) -> float:
        """The root mean squared error of predictions for held-out runs; NaN outside the gaussian family."""
        return self.fit.cv_error**0.5 if self.problem.family.is_gaussian else np.nan

    @property
    def cv_r2(self) -> float:
        """The share of the response's variance that those predictions explain, or in other families of its deviance."""
        if isinstance(self.fit, AdaptiveFit) and not self.problem.family.is_gaussian:
            return 1 - self.fit.cv_error / float(self.fit.initial.cvm[0])  # the path starts at the null model
        spread = float(self.problem.y.var())
        return 1 - self.fit.cv_error / spread if spread > (ROUNDING * self.problem.y.mean()) ** 2 else 0.0

    @property
    def polynomial(self) -> tuple[float, Floats]:
        """The fitted value at the terms' centres and the coefficient of each term, in the response's units."""
        return self.terms.polynomial(self.fit.intercept, self.fit.beta)

    @property
    def coefficients(self) -> pd.DataFrame:
        """A row for every term: ``kind``, ``estimate``, ``effect`` of one standard deviation, and ``significant``."""
        estimates, kinds = self.polynomial[1] / (self.y_nominal or 1.0), self.terms.kinds
        table = {
            "kind": kinds,
            "estimate": estimates,
            "effect": self.fit.effects,
            "significant": significant(self.fit.effects if self.y_nominal is None else estimates, kinds),
        }
        if self.fit.posterior is not None:
            ends = [self.terms.polynomial(0.0, self.fit.posterior[end].to_numpy())[1] for end in ("lower", "upper")]
            table["lower"], table["upper"] = np.sort(np.array(ends) / (self.y_nominal or 1.0), axis=0)
        if self.ranking is not None:
            table["frequency"] = self.ranking.term_table.frequency[list(self.terms.names)].to_numpy()
        return pd.DataFrame(table, index=pd.Index(self.terms.names, name="term"))

    @property
    def table(self) -> pd.DataFrame:
        """The inputs, best first, with ``effect`` and, unless the ranking was skipped, ``frequency``.

        ``effect_meaning`` says what the effect is.
        """
        inputs, coefficients = self.problem.inputs, self.polynomial[1]
        used = np.flatnonzero(coefficients)
        parts = self.terms.values(self.problem.X, used) * coefficients[used]
        added, x = (
            self.terms.by_input(parts, used),
            self.problem.X[:, np.searchsorted(inputs.input_of_column, np.arange(inputs.count))],
        )
        effects, covariances = added.std(axis=0), (added * (x - x.mean(axis=0))).mean(axis=0)
        # The slope of a U-shaped effect is an accident of the sample, so it sets no sign.
        effects[covariances < -_MOSTLY_FALLS * effects * x.std(axis=0)] *= -1
        table = pd.DataFrame({"effect": effects, "selected": effects != 0}, index=pd.Index(inputs.names, name="name"))
        if self.ranking is not None:
            return self.ranking.table.join(table)
        table = table.iloc[np.argsort(-np.abs(effects), kind="stable")]
        return table.assign(rank=np.arange(1, len(table) + 1))[["rank", "effect", "selected"]]

    @property
    def quantity(self) -> str:
        """What the fitted polynomial stands for."""
        family = self.problem.family
        event = f" = {family.classes[1]}" if family.classes else ""
        return (
            self.response
            if family.is_gaussian
            else f"the {family.link}" + f" of {self.response}{event}" * (not family.is_cox)
        )

    @property
    def error_in_words(self) -> str:
        if self.problem.family.is_gaussian:
            error, whole = f"error: {number(self.cv_rmse, 3)} (root mean square)", "variance"
        else:
            error, whole = f"deviance: {number(self.fit.cv_error)}", "deviance"
        verdict = (
            f"so the fit explains {percent(self.cv_r2)} of the {whole}" if self.cv_r2 > 0 else "no better than the mean"
        )
        return f"Cross-validated {error}, {verdict}"

    def require_gaussian(self, what: str) -> None:
        if not self.problem.family.is_gaussian:
            raise InputError(f"{what} need a gaussian response. Use the ranking and the effects instead.")

    @property
    def effect_meaning(self) -> str:
        if self.terms.is_linear and not self.problem.inputs.levels:
            return f"the change in {self.quantity} for one standard deviation of the input"
        return f"the standard deviation that the input adds to {self.quantity}; negative if it mostly lowers it"

    @property
    def cautions(self) -> tuple[str, ...]:
        """Why the ranking may mislead."""
        table, found = self.table, list(self.ranking.notes if self.ranking else ())
        if self.cv_r2 < _POOR_FIT and self.problem.family.is_gaussian:
            found.append("Much of the variance is unexplained, so inputs that matter may be missing.")
        if self.ranking is not None and len(unsure := table.index[table.selected & (table.frequency < SURE)]):
            found.append(f"In the fit, but in under {SURE:.0%} of resamples, so not dependable: {listed(unsure, 5)}.")
        return tuple(found)

    @property
    def refit_terms(self) -> Ints:
        """The selected terms, or as many of the largest as least squares can check."""
        count = min(np.count_nonzero(self.fit.beta), 2 * (self.problem.n_distinct - 1) // 3, _LARGEST_REFIT)
        return np.sort(np.argsort(-np.abs(self.fit.effects), kind="stable")[:count])

    @cached_property
    @serial_blas
    def advice(self) -> tuple[str, ...]:
        """What the residuals show that the terms have missed, each with the option to try."""
        problem, terms = self.problem, self.terms
        if not problem.family.is_gaussian:
            return ()
        Q = np.linalg.qr(np.column_stack([np.ones(self.n_runs), terms.values(problem.X, self.refit_terms)]))[0]
        centred = problem.y - problem.y.mean()
        sizes = np.bincount(terms.columns.ravel(), np.repeat(np.abs(self.fit.effects), 2))
        missed = find_missed(problem, Q, centred - Q @ (centred @ Q), sizes, self.options["degree"])
        # An option that is already in use cannot be the cure.
        tried = {
            "interaction": self.options["interactions"] is True,
            "curve": self.options["degree"] > HIGHEST_DEGREE - 2,
        }
        return tuple(one.sentence for one in missed if not tried.get(one.kind))

    def predict(self, X: Any) -> Floats:
        """Predict new runs: a value, probability, count or relative risk. Columns are matched by name."""
        return self.problem.family.mean(self.evaluate(self.problem.inputs.matrix(X)))

    def evaluate(self, encoded: Floats) -> Floats:
        """Predict rows that are already numbers in column order."""
        level, coefficients = self.polynomial
        used = np.flatnonzero(coefficients)
        return self.terms.values(encoded, used) @ coefficients[used] + level

    def sobol(self, inputs: Any = None) -> pd.DataFrame:
        """Return each input's ``first`` and ``total`` Sobol' index, from the fitted polynomial.

        They are shares of the whole variance, of which ``.attrs["unexplained"]`` is the fit's cross-validated error.
        ``inputs`` gives the distributions, as for :func:`sample`; by default each is that of the runs. Correlated
        inputs are refused, since the indices are not defined for them.
        """
        self.require_gaussian("Sobol' indices")
        return variance.sobol_indices(self.terms, self.polynomial[1], self.problem.X, self.fit.cv_error, _space(inputs))

    @serial_blas
    def propagate(self, inputs: Any = None, *, n: int = 2**15, seed: int | None = None) -> variance.OutputDistribution:
        """Return the distribution of the fitted response, when the inputs have these distributions and correlations.

        ``inputs`` is as for :func:`sample`. Without it, the runs themselves stand for the inputs' distribution.
        """
        self.require_gaussian("Output distributions")
        X, seed = self.problem.X, checked_seed(self.seed if seed is None else seed)
        if inputs is None:
            return variance.OutputDistribution(self.response, self.evaluate(X), self.cv_rmse, seed)
        used, n = np.flatnonzero(self.fit.beta), whole_number(n, "n", least=2)
        rows = variance.draw_inputs(self.terms, used, X, _space(inputs), n, seed)
        step = max(1, _CELLS_AT_ONCE // max(len(used), X.shape[1]))
        samples = np.concatenate([self.evaluate(rows(slice(first, first + step))) for first in range(0, n, step)])
        return variance.OutputDistribution(self.response, samples, self.cv_rmse, seed)

    def diagnostics(self, *, n_splits: int = 25, n_jobs: int | None = None) -> "Diagnostics":
        """Check the fit by least squares, and find p-values and intervals from ``n_splits`` splits of the runs."""
        from pyglmsens.study.diagnostics import diagnose

        self.require_gaussian("Least-squares diagnostics")
        return diagnose(self, whole_number(n_splits, "n_splits", least=0), n_jobs)

    def validate(self, *, n_boot: int = 20, n_jobs: int | None = None) -> "Validation":
        """Run :func:`validate` on this study's terms, folds and seed."""
        from pyglmsens.verify.validation import validate_study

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
        table, count = self.table, self.problem.inputs.count
        terms = "" if self.terms.is_linear else f", {len(self.terms)} terms"
        heading = [
            f"{self.response}: {table.selected.sum()} of {counted(count, 'input')} selected "
            f"({self.n_runs} runs{terms}, {self.fit.method}, seed {self.seed})",
            self.error_in_words,
        ]
        shown = table.head(most)
        inputs = {
            "input": list(shown.index),
            "effect": [number(effect) if effect else "-" for effect in shown.effect],
        }
        legend = [f"effect: {self.effect_meaning}."]
        if self.ranking is not None:
            inputs["frequency"] = frequency_cells(shown)
            legend.append(
                f"frequency: the share of {counted(self.ranking.n_boot, 'resample')} whose adaptive Lasso selects it."
            )
        if count > len(shown):
            lower = table.selected.iloc[most:]
            legend.append(f"Not shown: {counted(len(lower), 'lower-ranked input')}, {lower.sum()} of them selected.")
        tables = [inputs] if self.terms.is_linear and self.y_nominal is None else [inputs, self._largest_terms(most)]
        if self.y_nominal is not None:
            legend.append(
                f"estimate: relative to the nominal inputs and {self.response} = {number(self.y_nominal, 6)}."
            )
        return Summary(heading, tables, (*legend, *self.notes, *self.cautions, *self.advice))

    def _largest_terms(self, most: int) -> Table:
        """Show the significant terms of each kind, sharing the rows among the kinds."""
        table = self.coefficients
        table = table[table.significant].sort_values("effect", key=np.abs, ascending=False, kind="stable")
        table = table.iloc[np.sort(np.argsort(table.groupby("kind").cumcount().to_numpy(), kind="stable")[:most])]
        cells = {"term": list(table.index), "kind": list(table.kind)}
        cells |= {name: [number(value) for value in table[name]] for name in ("estimate", "effect")}
        return cells | ({"frequency": [f"{value:.2f}" for value in table.frequency]} if "frequency" in table else {})
