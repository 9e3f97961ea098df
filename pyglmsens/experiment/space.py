"""The uncertain inputs of a simulator: their distributions, nominal values and correlations."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import option
from pyglmsens.base.output import FilePath
from pyglmsens.base.summary import Summary, number
from pyglmsens.base.words import listed, suggestion
from pyglmsens.experiment.copula import mixing_matrix
from pyglmsens.experiment.distributions import parse_distribution, parse_value
from pyglmsens.experiment.marginals import Description, Level, Marginal, marginal_of
from pyglmsens.problem.columns import as_numbers, cell
from pyglmsens.tables.files import read_without_options
from pyglmsens.tables.names import find_columns
from pyglmsens.tables.provenance import provenance_of

Matrix: TypeAlias = ArrayLike | pd.DataFrame
NumbersByName: TypeAlias = Mapping[str, float] | pd.Series

_DIAGONAL_TOLERANCE = 0.02  # relative, since published covariances are rounded


class InputSpace:
    """Inputs, each with a distribution. Correlated inputs are joined by a Gaussian copula.

    Parameters
    ----------
    distributions : mapping from names to descriptions
        A frozen ``scipy.stats`` distribution; two numbers ``(low, high)`` for a uniform one; a list of equally likely
        levels, such as ``["brick", "timber"]``, ``[False, True]`` or ``[1, 2, 5]``; a mapping from levels to
        weights; or one fixed value. Two numbers as levels go in a set or a mapping.
    nominal : mapping from names to numbers, optional
        Each input's mean by default.
    correlation, covariance : array or DataFrame, optional
        Pearson's, between the inputs themselves. A DataFrame may name only those that are correlated. The
        covariance's diagonal must agree with the distributions.

    Attributes
    ----------
    names : list of str
    distributions : dict of frozen distributions
        For an input in ``levels``, it is over the positions of those levels.
    levels : dict of tuples
        The labels of each input that is text, or True and False.
    fixed : dict
        The value of each input that has only one.
    nominal : Series
        A number for each input that is not text.
    correlation : DataFrame or None
        Among the inputs that the given matrix named.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> space = gs.InputSpace({"radius": (0.9, 1.1), "wall": ["brick", "timber"], "gravity": 9.81})
    >>> space.levels, space.fixed
    ({'wall': ('brick', 'timber')}, {'gravity': 9.81})
    """

    files: tuple[str, ...] = ()  # those that described the inputs

    def __init__(
        self,
        distributions: Mapping[str, Description],
        *,
        nominal: NumbersByName | None = None,
        correlation: Matrix | None = None,
        covariance: Matrix | None = None,
    ) -> None:
        if not distributions:
            raise InputError("At least one input is needed.")
        self.marginals = {str(name): marginal_of(str(name), given) for name, given in distributions.items()}
        self.names = list(self.marginals)
        self.distributions = {name: marginal.distribution for name, marginal in self.marginals.items()}
        self.levels = {name: marginal.labels for name, marginal in self.marginals.items() if marginal.labels}
        self._given_nominal = {} if nominal is None else dict(nominal)
        self._positions(self._given_nominal, "nominal")
        if correlation is not None and covariance is not None:
            raise InputError(f"Give {option('correlation')} or {option('covariance')}, not both.")
        self.correlation: pd.DataFrame | None = None
        self._mixing: Floats | None = None  # turns independent normal scores into correlated ones
        if covariance is not None:
            self._correlate(covariance, "covariance")
        if correlation is not None:
            self._correlate(correlation, "correlation")

    @classmethod
    def normal(cls, mean: NumbersByName, covariance: Matrix) -> Self:
        """Return jointly normal inputs.

        Parameters
        ----------
        mean : mapping from names to numbers
        covariance : array or DataFrame

        Returns
        -------
        InputSpace

        Examples
        --------
        >>> import pyglmsens as gs
        >>> print(gs.InputSpace.normal({"a": 1, "b": 2}, [[1, 1], [1, 4]]).correlation.loc["a", "b"])
        0.5
        """
        means = pd.Series(mean)
        is_named = isinstance(covariance, pd.DataFrame)
        named: pd.DataFrame = covariance if is_named else pd.DataFrame(covariance, means.index, means.index)
        marginals = {name: stats.norm(means[name], np.sqrt(named.loc[name, name])) for name in means.index}
        return cls(marginals, covariance=named)

    @cached_property
    def fixed(self) -> dict[str, Level]:
        median = np.array([0.5])
        return {name: one.values(median).item() for name, one in self.marginals.items() if one.is_fixed}

    @cached_property
    def nominal(self) -> pd.Series:
        given = self._given_nominal
        numeric = [name for name in self.names if not self.marginals[name].is_text]
        values = [given[name] if name in given else self.distributions[name].mean() for name in numeric]
        return pd.Series(values, index=numeric, dtype=float, name="nominal")

    def mixed(self, scores: Floats) -> Floats:
        """Give independent normal scores (runs by inputs) the inputs' correlations."""
        if self.correlation is None or self._mixing is None:
            return scores
        columns = self._positions(self.correlation.index, "correlation")
        scores = scores.copy()
        scores[:, columns] = scores[:, columns] @ self._mixing
        return scores

    def values(self, shares: Floats) -> pd.DataFrame:
        """Map points of the unit cube through each input's quantile function. This adds no correlation.

        Parameters
        ----------
        shares : (runs, inputs) array
            Numbers from 0 to 1.

        Returns
        -------
        DataFrame

        Examples
        --------
        >>> import numpy as np, pyglmsens as gs
        >>> gs.InputSpace({"a": (10, 20)}).values(np.array([[0.25], [0.5]])).a.tolist()
        [12.5, 15.0]
        """
        pairs = zip(self.names, shares.T, strict=True)
        return pd.DataFrame({name: self.marginals[name].values(column) for name, column in pairs})

    def among(self, names: Iterable[str]) -> "InputSpace":
        """Return the joint distribution of some of the inputs.

        Parameters
        ----------
        names : list of str

        Returns
        -------
        InputSpace
            With their distributions and correlations.

        Examples
        --------
        >>> import pyglmsens as gs
        >>> gs.InputSpace({"a": (0, 1), "b": (0, 1), "c": (0, 1)}).among(["c", "a"]).names
        ['c', 'a']
        """
        names = list(names)
        if missing := [f"'{name}'" for name in names if name not in self.marginals]:
            raise InputError(f"There is no distribution for {listed(missing)}. Describe every input of the fit.")
        marginals = {name: self.marginals[name] for name in names}
        if self.correlation is None:
            return InputSpace(marginals)
        linked = self.correlation.index.intersection(names)
        return InputSpace(marginals, correlation=self.correlation.loc[linked, linked] if len(linked) > 1 else None)

    def summary(self) -> Summary:
        table = {
            "input": self.names,
            "distribution": [_described(marginal) for marginal in self.marginals.values()],
            "nominal": [number(self.nominal[name]) if name in self.nominal else "" for name in self.names],
        }
        for header, share in (("1%", 0.01), ("99%", 0.99)):
            table[header] = [
                "" if one.labels else number(one.distribution.ppf(share)) for one in self.marginals.values()
            ]
        notes = [] if self.correlation is None else [f"Correlated: {listed(self.correlation)}."]
        return Summary([], [table], notes)

    def __repr__(self) -> str:
        return self.summary().text()

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def _positions(self, names: Iterable[object], role: str) -> list[int]:
        places = {name: position for position, name in enumerate(self.names)}
        for name in map(str, names):
            if name not in places:
                raise InputError(f"{role} names '{name}', which is not an input. {suggestion(name, self.names)}")
        return [places[str(name)] for name in names]

    def _correlate(self, matrix: Matrix, role: str) -> None:
        correlation = self._standardised(self._labelled(matrix, role), role)
        is_linked = np.count_nonzero(correlation, axis=0) > 1
        unsuited = [name for name in correlation.index if not _can_be_correlated(self.marginals[name])]
        if refused := list(correlation.index[is_linked].intersection(unsuited)):
            raise InputError(
                f"No correlation is defined for {listed(refused)}. It needs a finite variance above 0, and text can "
                "have only two levels. Set those correlations to 0."
            )
        correlation = correlation.drop(index=unsuited, columns=unsuited)
        if not correlation.empty:
            self.correlation = correlation
            self._mixing = mixing_matrix([self.marginals[name] for name in correlation.index], correlation)

    def _labelled(self, matrix: Matrix, role: str) -> pd.DataFrame:
        """Return the matrix with the inputs' names, in their order, and with both triangles filled."""
        count = len(self.names)
        if isinstance(matrix, pd.DataFrame):
            table = matrix.rename(index=str, columns=str)
        elif np.shape(matrix) == (count, count):
            table = pd.DataFrame(matrix, self.names, self.names)
        else:
            raise InputError(f"{role} must be {count} by {count}, or a DataFrame with names.")
        if sorted(table.index) != sorted(table.columns):
            raise InputError(f"The rows and the columns of {role} must name the same inputs.")
        names = [self.names[position] for position in sorted(self._positions(table.columns, role))]
        values = table.loc[names, names].to_numpy(np.float64)
        return pd.DataFrame(np.where(np.isnan(values), values.T, values), names, names)

    def _standardised(self, matrix: pd.DataFrame, role: str) -> pd.DataFrame:
        names = matrix.index
        diagonal = np.diag(matrix)
        is_covariance = role == "covariance"
        expected = [self.distributions[name].var() if is_covariance else 1.0 for name in names]
        if wrong := list(names[~np.isclose(diagonal, expected, rtol=_DIAGONAL_TOLERANCE, atol=0)]):
            due = "the variance of its distribution" if is_covariance else "1"
            raise InputError(f"The diagonal of {role} is not {due} for {listed(wrong)}.")
        variances = np.where(diagonal > 0, diagonal, 1.0)  # a fixed input has none
        values = matrix.to_numpy() / np.sqrt(np.outer(variances, variances))
        if not (np.allclose(values, values.T, rtol=0, atol=1e-6) and np.abs(values).max() <= 1 + 1e-12):
            raise InputError(f"{role} must be complete and symmetric, with correlations between -1 and 1.")
        np.fill_diagonal(values, 1.0)
        return pd.DataFrame(values, names, names)


def _can_be_correlated(marginal: Marginal) -> bool:
    return len(marginal.labels) <= 2 and not marginal.is_fixed and bool(np.isfinite(marginal.distribution.var()))


def _described(marginal: Marginal) -> str:
    if marginal.is_fixed:
        return f"fixed at {marginal.values(np.array([0.5])).item()}"
    if marginal.labels:
        return listed(marginal.labels, most=4)
    return "levels" if hasattr(marginal.distribution.dist, "xk") else marginal.distribution.dist.name


def read_inputs(
    path: FilePath, *, correlation: FilePath | None = None, covariance: FilePath | None = None
) -> InputSpace:
    """Read a file of inputs.

    Parameters
    ----------
    path : path
        A table with the columns name, distribution, parameters and, if you like, nominal.
    correlation, covariance : path, optional
        Another file: a matrix with the inputs' names in its header.

    Returns
    -------
    InputSpace

    Examples
    --------
    >>> import pyglmsens as gs
    >>> with open("inputs.csv", "w") as file:
    ...     print("name,distribution,parameters", file=file)
    ...     print("radius,uniform,1 3", file=file)
    ...     print("wall,levels,brick timber", file=file)
    >>> gs.read_inputs("inputs.csv")
    input    distribution  nominal    1%   99%
    radius        uniform        2  1.02  2.98
    wall    brick, timber
    """
    table = read_without_options(path, as_text=True)
    columns = find_columns(["name", "distribution", "parameters"], table, "describe the inputs")
    nominal_column = next((column for column in table if column.casefold().startswith("nominal")), None)
    marginals: dict[str, Marginal] = {}
    nominal = {}
    for position, (_, row) in enumerate(table.fillna("").iterrows()):
        name, kind, parameters = row[columns]
        try:
            if not name or name in marginals:
                raise InputError("Each input needs a name of its own.")
            marginals[name] = marginal_of(name, parse_distribution(kind, parameters))
            if nominal_column and row[nominal_column] and not marginals[name].labels:
                nominal[name] = parse_value(row[nominal_column])
        except InputError as error:
            raise InputError(f"{cell(str(path), table.index, position)}: {error}") from error
    space = InputSpace(
        marginals, nominal=nominal, correlation=_read_matrix(correlation), covariance=_read_matrix(covariance)
    )
    space.files = provenance_of(table).files
    return space


def _read_matrix(path: FilePath | None) -> pd.DataFrame | None:
    if path is None:
        return None
    table = read_without_options(path)
    has_row_names = table.shape[1] == len(table) + 1
    labels = table.pop(table.columns[0]).astype(str) if has_row_names else table.columns
    if table.shape[0] != table.shape[1]:
        raise InputError(f"{path} must hold a square matrix, with the inputs' names in its header.")
    return pd.DataFrame({name: as_numbers(table[name], f"Column '{name}'") for name in table}, list(labels))
