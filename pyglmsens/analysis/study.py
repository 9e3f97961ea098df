"""The result of a sensitivity study."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyglmsens.analysis.ranking import Ranking
from pyglmsens.core.arrays import Floats
from pyglmsens.core.errors import counted
from pyglmsens.core.fit import Fit
from pyglmsens.core.problem import Problem
from pyglmsens.core.result import Result
from pyglmsens.core.summary import MOST_ROWS_SHOWN, Summary, Table, number, percent
from pyglmsens.data.terms import Terms

SIGNIFICANT_SHARE = 0.1  # of the largest term of the same kind (Zheng and McClarren)


def significant(sizes: Floats, kinds: Any) -> Any:
    """Apply the 10% rule within each kind of term."""
    magnitudes = pd.Series(np.abs(sizes))
    return (magnitudes > SIGNIFICANT_SHARE * magnitudes.groupby(np.asarray(kinds)).transform("max")).to_numpy()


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
    notes: tuple[str, ...] = ()

    @property
    def seed(self) -> int:
        return self.fit.seed

    @property
    def n_runs(self) -> int:
        return self.problem.n_rows

    @property
    def cv_rmse(self) -> float:
        """The root mean squared error of predictions for held-out runs."""
        return self.fit.cv_error**0.5

    @property
    def cv_r2(self) -> float:
        """The share of the response's variance that those predictions explain."""
        variance = float(self.problem.y.var())
        return 1 - self.fit.cv_error / variance if self.fit.cv_error < variance * 1e6 else 0.0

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
        if self.ranking is not None:
            table["frequency"] = (self.ranking.effects != 0).mean(axis=0)
        return pd.DataFrame(table, index=pd.Index(self.terms.names, name="term"))

    @property
    def table(self) -> pd.DataFrame:
        """The inputs, best first, with ``effect`` and, unless the ranking was skipped, ``frequency``.

        The effect is the standard deviation of what an input's terms add to the response, with the sign of its slope.
        """
        inputs, coefficients = self.problem.inputs, self.polynomial[1]
        used = np.flatnonzero(coefficients)
        parts = self.terms.values(self.problem.X, used) * coefficients[used]
        effects = self.terms.by_input(parts, used).std(axis=0)
        effects[self.fit.beta[np.searchsorted(inputs.input_of_column, np.arange(inputs.count))] < 0] *= -1
        table = pd.DataFrame({"effect": effects, "selected": effects != 0}, index=pd.Index(inputs.names, name="name"))
        if self.ranking is not None:
            return self.ranking.table.join(table)
        table = table.iloc[np.argsort(-np.abs(effects), kind="stable")]
        return table.assign(rank=np.arange(1, len(table) + 1))[["rank", "effect", "selected"]]

    def predict(self, X: Any) -> Floats:
        """Predict new runs, in the response's own units. A DataFrame's columns are matched by name."""
        return self.evaluate(self.problem.inputs.matrix(X))

    def evaluate(self, encoded: Floats) -> Floats:
        """Predict rows that are already numbers in column order."""
        level, coefficients = self.polynomial
        used = np.flatnonzero(coefficients)
        return self.terms.values(encoded, used) @ coefficients[used] + level

    def summary(self, most: int = MOST_ROWS_SHOWN) -> Summary:
        table, count = self.table, self.problem.inputs.count
        terms = "" if self.terms.is_linear else f", {len(self.terms)} terms"
        heading = [
            f"{self.response}: {table.selected.sum()} of {counted(count, 'input')} selected "
            f"({self.n_runs} runs{terms}, {self.fit.method}, seed {self.seed})",
            f"Cross-validated error: {number(self.cv_rmse, 3)} (root mean square), "
            + (
                f"so the fit explains {percent(self.cv_r2)} of the variance"
                if self.cv_r2 > 0
                else "no better than the mean"
            ),
        ]
        shown = table.head(most)
        inputs = {
            "input": list(shown.index),
            "effect": [number(effect) if effect else "-" for effect in shown.effect],
        }
        legend = [f"effect: the change in {self.response} for one standard deviation of the input."]
        if self.ranking is not None:
            inputs["frequency"] = [
                f"{f:.2f} ± {e:.2f}" for f, e in zip(shown.frequency, shown.frequency_se, strict=True)
            ]
            legend.append(f"frequency: the share of {counted(self.ranking.n_boot, 'resample')} that select it.")
        if count > len(shown):
            lower = table.selected.iloc[most:]
            legend.append(f"Not shown: {counted(len(lower), 'lower-ranked input')}, {lower.sum()} of them selected.")
        tables = [inputs] if self.terms.is_linear and self.y_nominal is None else [inputs, self._largest_terms(most)]
        if self.y_nominal is not None:
            legend.append(
                f"estimate: relative to the nominal inputs and {self.response} = {number(self.y_nominal, 6)}."
            )
        return Summary(heading, tables, (*legend, *self.notes))

    def _largest_terms(self, most: int) -> Table:
        """Show the significant terms of each kind, sharing the rows among the kinds."""
        table = self.coefficients
        table = table[table.significant].sort_values("effect", key=np.abs, ascending=False, kind="stable")
        table = table.iloc[np.sort(np.argsort(table.groupby("kind").cumcount().to_numpy(), kind="stable")[:most])]
        cells = {"term": list(table.index), "kind": list(table.kind)}
        cells |= {name: [number(value) for value in table[name]] for name in ("estimate", "effect")}
        return cells | ({"frequency": [f"{value:.2f}" for value in table.frequency]} if "frequency" in table else {})
