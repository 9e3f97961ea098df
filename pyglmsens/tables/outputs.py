"""Other outputs of the simulator, found among the columns that would be taken for inputs.

Ranking one of them gives nonsense, since it explains the response better than any input can. What gives them away
is that a design's inputs are drawn independently, and outputs follow from those. Two things must not be mistaken for
this. In observed data, the columns that are independent of one another explain little of the rest. And an input that
was drawn to correlate with others is linear in them, with scatter, once all are turned into normal scores.
"""

import re
from statistics import NormalDist

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Bools, Floats, Ints
from pyglmsens.problem.columns import is_text
from pyglmsens.tables.following import Following, Forms, following, standardized

# These bound the work, whatever the table's size. The columns nearest to the response come first.
_MOST_ROWS = 1000
_MOST_COLUMNS = 1500
_MOST_EXAMINED = 8

_FEWEST_ROWS = 20
_FEWEST_VALUES = 10  # of a column, for its dependence on others to be judged
_CHANCE = 0.01  # that any two independent columns are called correlated
_SAME_RUN = 0.1  # rows this close, as a share of the usual distance, count once
_COPY = 0.9999  # the rank correlation of two columns that hold one quantity
_TWIN = 0.95  # and of a column that is nearly the response
_RELATED = 0.3
_SEVERAL_INPUTS = 5
_MANY_INPUTS = 20

# Shares of a column's variance that the independent columns explain.
_SOME = 0.5
_MOST = 0.8
_NEARLY_ALL = 0.98


def find_outputs(X: pd.DataFrame, y: Floats, n_before: int) -> list[str]:
    """Return the columns that look like outputs. ``n_before`` of the columns stand before the response in the table."""
    sample = _Sample.of(X, y, n_before)
    if sample is None:
        return []
    independent = sample.independent()
    names = set(sample.names)
    dependent = [
        j
        for j in sample.nearest_first
        if j not in independent and not sample.is_copy(j, independent) and not _is_term(sample.names[j], names)
    ]
    if not dependent or len(independent) < 2:
        return []
    examined = {j: sample.following(j, independent) for j in dependent[:_MOST_EXAMINED]}
    evident = _evident(sample, examined, independent)
    # Outputs stand together, so the dependent columns beside one that is evident are outputs too.
    stretch = np.cumsum(np.isin(np.arange(sample.n_columns), list(independent)))
    shares = {j for j, fit in examined.items() if fit.is_mixture and j not in evident}
    return [sample.names[j] for j in sorted(dependent) if stretch[j] in stretch[evident] and j not in shares]


def _is_term(name: str, names: set[str]) -> bool:
    """Tell whether a column is named for what it is made of, as a:b and a^2 are."""
    parts = re.split(r"\s*[:*^/]+\s*", name)
    return len(parts) > 1 and all(part in names or part.isdecimal() for part in parts)


def _evident(sample: "_Sample", examined: dict[int, Following], independent: set[int]) -> list[int]:
    """Return the dependent columns that neither observation nor correlated sampling would account for."""
    judged = [fit.explained for j, fit in examined.items() if sample.n_fresh(j, independent) >= _FEWEST_VALUES]
    typical = np.median([*judged, sample.following(sample.n_columns, independent).explained])
    outnumber_the_rest = len(independent) >= max(_SEVERAL_INPUTS, 2 * (sample.n_columns - len(independent)))
    stand_together = len(independent) > 2 and sample.is_one_block(independent)
    is_simulated = typical >= (_MOST if stand_together or outnumber_the_rest else _NEARLY_ALL)
    is_drawn = len(independent) > 2 and sample.are_uniform(independent)
    last_input = max(independent)
    # Noise, or more inputs than the runs can resolve, leaves little explained. But an output still has many causes.
    hubs = [j for j, fit in examined.items() if stand_together and fit.n_causes > 2 and not fit.is_alias]

    def is_evident(j: int, fit: Following) -> bool:
        follows_response = last_input < sample.n_before <= j
        likeness = abs(sample.correlation[j, -1])
        if fit.is_alias:
            return follows_response and fit.n_causes > 1
        if j in hubs and len(independent) >= _MANY_INPUTS and likeness >= _RELATED:
            return True
        if j in hubs and fit.explained >= _SOME and (follows_response or len(hubs) > 1):
            return True
        if not (is_simulated or is_drawn) or fit.explained < _SOME:
            return False
        is_determined = fit.n_causes > 1 and (fit.explained >= _NEARLY_ALL or likeness >= _TWIN)
        return is_determined or fit.is_curved or follows_response

    return [j for j, fit in examined.items() if is_evident(j, fit)]


class _Sample:
    """Some distinct runs of a table's numeric columns, with the response as the last of them."""

    def __init__(self, names: list[str], values: Floats, n_before: int, levels: Floats) -> None:
        self.names = names
        self.n_rows = len(values)
        self.n_columns = len(names)
        self.n_before = n_before
        self.levels = levels  # indicators of the text inputs
        self.values = values
        self.forms = Forms.of(values)
        self.correlation = self.forms.ranks.T @ self.forms.ranks / self.n_rows
        self.n_values = 1 + np.count_nonzero(np.diff(np.sort(values, axis=0), axis=0), axis=0)
        self.nearest_first = _nearest_first(self.n_columns, n_before).tolist()

    @classmethod
    def of(cls, X: pd.DataFrame, y: Floats, n_before: int) -> "_Sample | None":
        """Return None if there is too little to go by."""
        rows = np.unique(np.linspace(0, len(X) - 1, _MOST_ROWS).astype(int))
        near = np.sort(_nearest_first(X.shape[1], n_before)[:_MOST_COLUMNS])
        table = X.iloc[rows, near]
        is_numeric = np.array([dtype.kind in "biuf" for dtype in table.dtypes], bool)
        numeric = table.loc[:, is_numeric].to_numpy(np.float64, na_value=np.nan)
        if numeric.shape[1] < 3 or len(rows) < _FEWEST_ROWS:
            return None
        values = _filled(np.column_stack([numeric, y[rows]]))
        distinct = _distinct_rows(values[:, :-1])
        varies = np.ptp(values[distinct], axis=0) > 0
        varies[-1] = True
        if len(distinct) < _FEWEST_ROWS or varies.sum() < 4:
            return None
        kept = near[is_numeric][varies[:-1]]
        levels = _indicators(table.loc[:, ~is_numeric].iloc[distinct])
        return cls(X.columns[kept].tolist(), values[distinct][:, varies], int((kept < n_before).sum()), levels)

    def independent(self) -> set[int]:
        """Return columns that are independent of one another, as a design's are.

        Inputs mostly come first, and sometimes last. Failing both, their order is no help.
        """
        correlation = self.correlation[:-1, :-1]
        is_linked = _links(correlation, self.n_rows)
        forward = list(range(self.n_columns))
        choices = []
        for order in (forward, forward[::-1]):
            kept = _first_unlinked(is_linked, order)
            chosen = self._without_followers(kept)
            if len(chosen) > 1 and self.is_one_block(chosen):
                return chosen
            choices.append(chosen)
        choices.insert(0, self._without_followers(_least_linked(is_linked, correlation, self.n_rows)))
        return max(choices, key=len)

    def _without_followers(self, columns: list[int]) -> set[int]:
        """Drop the last of these while the others explain it. With many causes, an output is correlated with none."""
        kept = set(columns)
        for j in columns[::-1][: max(min(_MOST_EXAMINED, len(columns) - 2), 0)]:
            if self.following(j, kept - {j}).explained < _MOST:
                break
            kept.remove(j)
        return kept

    def is_one_block(self, columns: set[int]) -> bool:
        """Tell whether columns stand side by side, but for copies, and all on one side of the response."""
        first = min(columns)
        last = max(columns)
        is_whole = all(j in columns or self.is_copy(j, columns) for j in range(first, last))
        return is_whole and (last < self.n_before if first == 0 else first >= self.n_before)

    def is_copy(self, j: int, among: set[int]) -> bool:
        return bool(among.intersection(np.flatnonzero(np.abs(self.correlation[j]) >= _COPY).tolist()))

    def are_uniform(self, columns: set[int]) -> bool:
        """Tell whether columns spread evenly over their ranges or their levels, as observations seldom do."""
        values = np.sort(self.values[:, sorted(columns)], axis=0)
        n_values = self.n_values[sorted(columns)]
        has_levels = n_values < _FEWEST_VALUES
        steps = np.vstack([np.zeros(len(columns)), np.cumsum(np.diff(values, axis=0) > 0, axis=0)])
        places = np.where(has_levels, steps / (n_values - 1), (values - values[0]) / np.ptp(values, axis=0))
        # Each of k even levels holds the rows within 1 / k of its place.
        expected = (np.arange(self.n_rows)[:, None] + 0.5) / self.n_rows
        distances = np.abs(places - expected).max(axis=0) - 1 / n_values
        limit = np.sqrt(-np.log(_CHANCE / len(columns)) / (2 * self.n_rows))
        return bool((distances < limit).all() and (n_values > 2).sum() > 1)

    def n_fresh(self, j: int, among: set[int]) -> int:
        """Return how many runs are evidence about a column.

        Runs that share an input's value, as along a Morris path, count once. An output of a factorial design repeats
        its values too, but has more of them than any factor.
        """
        outnumbers_levels = self.n_values[sorted(among)].max() < min(self.n_values[j], _FEWEST_VALUES)
        return self.n_rows if j == self.n_columns or outnumbers_levels else int(self.n_values[j])

    def following(self, j: int, among: set[int]) -> Following:
        n_fresh = self.n_fresh(j, among)
        if n_fresh < _FEWEST_VALUES or self.n_values[j] == 1:
            return Following()
        return following(self.forms.take([j]), self.forms.take(sorted(among)), self.levels, n_fresh)


def _nearest_first(n_columns: int, n_before: int) -> Ints:
    return np.argsort(np.abs(np.arange(n_columns) - n_before + 0.25), kind="stable")


def _filled(values: Floats) -> Floats:
    """Put a column's mean in place of what is not finite, which is refused later, with its row."""
    is_finite = np.isfinite(values)
    if is_finite.all():
        return values
    means = np.where(is_finite, values, 0).sum(axis=0) / np.maximum(is_finite.sum(axis=0), 1)
    return np.where(is_finite, values, means)


def _distinct_rows(values: Floats) -> Ints:
    """Return the rows that are not close to an earlier one. Replicates would make chance look like dependence."""
    ranks = standardized(pd.DataFrame(values[:, :: 1 + values.shape[1] // 50]).rank().to_numpy())
    lengths = (ranks**2).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * ranks @ ranks.T
    return np.flatnonzero(~np.tril(distances <= _SAME_RUN**2 * distances.mean(), -1).any(axis=1))


def _indicators(table: pd.DataFrame) -> Floats:
    factors = [column for _, column in table.items() if is_text(column) and column.nunique() <= _FEWEST_VALUES]
    blocks = [pd.get_dummies(column.astype(str)).to_numpy(np.float64) for column in factors[:_MOST_EXAMINED]]
    return standardized(np.column_stack([np.empty((len(table), 0)), *blocks]))


def _links(correlation: Floats, n_rows: int) -> Bools:
    """Return which columns are correlated beyond chance."""
    limit = -NormalDist().inv_cdf(_CHANCE / len(correlation) ** 2) / np.sqrt(n_rows)
    is_linked = np.abs(correlation) > np.tanh(limit)
    np.fill_diagonal(is_linked, False)
    return np.asarray(is_linked)


def _first_unlinked(is_linked: Bools, order: list[int]) -> list[int]:
    """Go through the columns, and keep each that is correlated with none that were kept."""
    kept = []
    is_barred = np.zeros(len(order), bool)
    for j in order:
        if not is_barred[j]:
            kept.append(j)
            is_barred |= is_linked[j]
    return kept


def _least_linked(is_linked: Bools, correlation: Floats, n_rows: int) -> list[int]:
    """Set aside the most correlated column until no two are correlated. An output is so with each of its causes."""
    # Weak links count among few columns, where they tell an output from its main cause. Among many they are noise.
    strength = np.where(is_linked | (len(correlation) < n_rows / 4), correlation**2, 0)
    totals = strength.sum(axis=1)
    n_links = is_linked.sum(axis=1)
    is_kept = np.ones(len(correlation), bool)
    while (is_open := is_kept & (n_links > 0)).any():
        j = np.where(is_open, totals, -1).argmax()
        is_kept[j] = False
        totals -= strength[j]
        n_links -= is_linked[j]
    return list(np.flatnonzero(is_kept).tolist())
