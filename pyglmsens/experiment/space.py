"""The uncertain inputs of a simulator: their distributions, nominal values and correlations."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.base.output import FilePath
from pyglmsens.base.summary import Summary, number
from pyglmsens.base.words import listed, suggestion
from pyglmsens.experiment.distributions import parse_distribution, parse_value
from pyglmsens.problem.columns import as_numbers, cell
from pyglmsens.tables.files import read_table
from pyglmsens.tables.runs import find_columns

_LEAST_SHARE = 1e-15


def _is_normal(distribution: Any) -> bool:
    return bool(distribution.dist.name == "norm")


class InputSpace:
    """Inputs, each with a distribution. Correlated inputs are joined by a Gaussian copula.

    Parameters
    ----------
    distributions : mapping from names to frozen ``scipy.stats`` distributions
        A pair ``(low, high)`` stands for a uniform one.
    nominal : mapping from names to values
        Each input's mean by default.
    correlation, covariance : matrix
        Pearson's, between the inputs themselves. A DataFrame may name only those that are correlated. The
        covariance's diagonal must agree with the distributions.
    """

    source: str | None = None  # the file that described them

    def __init__(
        self, distributions: Mapping[str, Any], *, nominal: Any = None, correlation: Any = None, covariance: Any = None
    ) -> None:
        if not distributions:
            raise InputError("At least one input is needed.")
        self.distributions = {str(name): _checked(str(name), given) for name, given in distributions.items()}
        self.names = list(self.distributions)
        self._given_nominal = {} if nominal is None else dict(nominal)
        self._positions(self._given_nominal, "nominal")
        if correlation is not None and covariance is not None:
            raise InputError("Give correlation or covariance, not both.")
        self.correlation: pd.DataFrame | None = None  # among the inputs that were named
        self._mixing: Floats | None = None  # turns their independent normal scores into correlated ones
        if correlation is not None or covariance is not None:
            self.correlation = self._correlations(
                correlation if covariance is None else covariance, covariance is not None
            )
            self._mixing = _root(self._score_correlations(self.correlation))

    @classmethod
    def normal(cls, mean: Any, covariance: Any) -> "InputSpace":
        """Return jointly normal inputs, from their means by name and a covariance matrix."""
        mean = pd.Series(mean)
        named = covariance if isinstance(covariance, pd.DataFrame) else pd.DataFrame(covariance, mean.index, mean.index)
        marginals = {name: stats.norm(mean[name], np.sqrt(named.loc[name, name])) for name in mean.index}
        return cls(marginals, covariance=named)

    @cached_property
    def nominal(self) -> pd.Series:
        given = self._given_nominal
        values = [given[name] if name in given else one.mean() for name, one in self.distributions.items()]
        return pd.Series(values, self.names, float, "nominal")

    def _positions(self, names: Iterable[object], role: str) -> list[int]:
        places = {name: j for j, name in enumerate(self.names)}
        for name in map(str, names):
            if name not in places:
                raise InputError(f"{role} names '{name}', which is not an input. {suggestion(name, self.names)}")
        return [places[str(name)] for name in names]

    def _correlations(self, matrix: Any, is_covariance: bool) -> pd.DataFrame:
        role = "covariance" if is_covariance else "correlation"
        if not isinstance(matrix, pd.DataFrame):
            if np.shape(matrix) != (len(self.names),) * 2:
                raise InputError(f"{role} must be {len(self.names)} by {len(self.names)}, or a DataFrame with names.")
            matrix = pd.DataFrame(matrix, self.names, self.names)
        matrix = matrix.rename(index=str, columns=str)
        if sorted(matrix.index) != sorted(matrix.columns):
            raise InputError(f"The rows and the columns of {role} must name the same inputs.")
        names = [self.names[j] for j in sorted(self._positions(matrix.columns, role))]
        values = matrix.loc[names, names].to_numpy(np.float64)
        values = np.where(np.isnan(values), values.T, values)  # one triangle is enough
        expected = np.array([self.distributions[name].var() if is_covariance else 1.0 for name in names])
        if wrong := [
            name for name, ok in zip(names, np.isclose(values.diagonal(), expected, 0.02, 0), strict=True) if not ok
        ]:
            due = "the variance of its distribution" if is_covariance else "1"
            raise InputError(f"The diagonal of {role} is not {due} for {listed(wrong)}.")
        values = values / np.sqrt(np.outer(values.diagonal(), values.diagonal()))
        if not (np.allclose(values, values.T, 0, 1e-6) and np.abs(values).max() <= 1 + 1e-12):
            raise InputError(f"{role} must be complete and symmetric, with correlations between -1 and 1.")
        return pd.DataFrame(values, names, names)

    def _score_correlations(self, correlation: pd.DataFrame) -> Floats:
        """Find the correlations of normal scores that give the inputs theirs, by Mehler's series."""
        wanted = correlation.to_numpy()
        marginals = [self.distributions[name] for name in correlation.index]
        if all(map(_is_normal, marginals)):
            return wanted
        nodes, weights = np.polynomial.hermite_e.hermegauss(64)
        basis = np.polynomial.hermite_e.hermevander(nodes, 20)[:, 1:] / np.sqrt(np.cumprod(np.arange(1.0, 21)))
        series = np.array([_quantiles(one, stats.norm.cdf(nodes)) for one in marginals]) * weights @ basis
        series /= np.linalg.norm(series, axis=1, keepdims=True)
        first, second = np.nonzero(np.triu(wanted, 1))
        terms = np.vstack([np.zeros(len(first)), (series[first] * series[second]).T])
        low, high = np.full(len(first), -1.0), np.ones(len(first))
        for _ in range(50):
            reached = np.polynomial.polynomial.polyval(middle := (low + high) / 2, terms, tensor=False)
            below = reached < wanted[first, second]
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        for k in np.flatnonzero(np.abs(reached - wanted[first, second]) > 1e-3)[:1]:
            a, b = correlation.index[[first[k], second[k]]]
            raise InputError(f"The distributions of '{a}' and '{b}' allow no correlation beyond {reached[k]:.3f}.")
        scores = np.eye(len(wanted))
        scores[first, second] = scores[second, first] = middle
        return scores

    def mixed(self, scores: Floats) -> Floats:
        """Give independent normal scores (runs by inputs) the inputs' correlations."""
        if self.correlation is not None and self._mixing is not None:
            columns, scores = self._positions(self.correlation.index, "correlation"), scores.copy()
            scores[:, columns] = scores[:, columns] @ self._mixing
        return scores

    def values(self, shares: Floats) -> pd.DataFrame:
        """Map points of the unit cube through each input's quantile function."""
        columns = {}
        for (name, one), column in zip(self.distributions.items(), shares.T, strict=True):
            columns[name] = _quantiles(one, column).astype(
                np.int64 if isinstance(one.dist, stats.rv_discrete) else float
            )
        return pd.DataFrame(columns)

    def among(self, names: Iterable[str]) -> "InputSpace":
        """Return the joint distribution of some of the inputs."""
        names = list(names)
        if missing := [f"'{name}'" for name in names if name not in self.distributions]:
            raise InputError(f"There is no distribution for {listed(missing)}. Describe every input of the fit.")
        linked = [] if self.correlation is None else list(self.correlation.index.intersection(names))
        correlation = self.correlation.loc[linked, linked] if self.correlation is not None and len(linked) > 1 else None
        return InputSpace({name: self.distributions[name] for name in names}, correlation=correlation)

    def summary(self) -> Summary:
        table = {"input": self.names, "distribution": [one.dist.name for one in self.distributions.values()]}
        table["nominal"] = [number(value) for value in self.nominal]
        for header, share in (("1%", 0.01), ("99%", 0.99)):
            table[header] = [number(one.ppf(share)) for one in self.distributions.values()]
        return Summary([], [table], [] if self.correlation is None else [f"Correlated: {listed(self.correlation)}."])

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def _quantiles(distribution: Any, shares: Floats) -> Floats:
    return distribution.ppf(np.clip(shares, _LEAST_SHARE, 1 - _LEAST_SHARE))


def _checked(name: str, given: Any) -> Any:
    if isinstance(given, tuple | list) and len(given) == 2:
        given = stats.uniform(given[0], given[1] - given[0])
    if not hasattr(given, "dist"):
        raise InputError(f"'{name}' needs a frozen distribution such as scipy.stats.norm(20, 2), or (low, high).")
    with np.errstate(invalid="ignore"):
        if not np.isfinite(given.ppf(0.5)):
            raise InputError(f"The parameters of '{name}' are impossible. Is low below high, and the spread above 0?")
    return given


def _root(correlation: Floats) -> Floats:
    values, vectors = np.linalg.eigh(correlation)
    if values[0] < -1e-6 * values[-1]:
        raise InputError(
            f"These correlations cannot all hold at once: the matrix has the negative eigenvalue {values[0]:.2g}. "
            "Weaken those that contradict each other."
        )
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    return root / np.linalg.norm(root, axis=0)


def _read_matrix(path: FilePath | None) -> pd.DataFrame | None:
    if path is None:
        return None
    table = read_table(path)
    labels = table.pop(table.columns[0]).astype(str) if table.shape[1] == len(table) + 1 else table.columns
    if table.shape[0] != table.shape[1]:
        raise InputError(f"{path} must hold a square matrix, with the inputs' names in its header.")
    return pd.DataFrame({name: as_numbers(table[name], f"Column '{name}'") for name in table}, list(labels))


def read_inputs(
    path: FilePath, *, correlation: FilePath | None = None, covariance: FilePath | None = None
) -> InputSpace:
    """Read a table with the columns name, distribution, parameters and, if you like, nominal.

    ``correlation`` or ``covariance`` is another file: a matrix with the inputs' names in its header.
    """
    table = read_table(path, as_text=True)
    name, kind, parameters = find_columns(["name", "distribution", "parameters"], table, "describe the inputs")
    distributions = {}
    for position, (label, row) in enumerate(zip(table[name], table[[kind, parameters]].to_numpy(), strict=True)):
        try:
            if pd.isna(label) or label in distributions:
                raise InputError("Each input needs a name of its own.")
            distributions[label] = _checked(label, parse_distribution(*("" if pd.isna(c) else c for c in row)))
        except InputError as error:
            raise InputError(f"{cell(str(path), table.index, position)}: {error}") from error
    nominal = {}
    for column in table.columns[table.columns.str.casefold().str.startswith("nominal")][:1]:
        nominal = {
            label: parse_value(text) for label, text in zip(table[name], table[column], strict=True) if pd.notna(text)
        }
    matrices = {"correlation": _read_matrix(correlation), "covariance": _read_matrix(covariance)}
    space = InputSpace(distributions, nominal=nominal, **matrices)
    space.source = table.attrs["source"]
    return space
