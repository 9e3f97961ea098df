"""The response against one input, or two, averaged over the other inputs of the runs (partial dependence)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError
from pyglmsens.base.result import Result
from pyglmsens.base.summary import Summary, number
from pyglmsens.base.words import listed, suggestion
from pyglmsens.families.family import ResponseForm
from pyglmsens.problem.problem import Problem
from pyglmsens.study.effects import spread_rows
from pyglmsens.study.shares.dependence import independent_runs
from pyglmsens.study.shares.intervals import standard_errors, variance_inflation
from pyglmsens.study.shares.population import Population
from pyglmsens.surrogate.model import Probe

_MANY_RUNS = 4000
_FEW_RUNS = 200
_CURVE_POINTS = 49
_MAP_POINTS = 21
_FEW_VALUES = 12  # a number that takes no more, each of them repeatedly, is shown at those alone
_WINDOW = 0.1  # the standard deviation of the window over which residuals are averaged, as a share of the runs
_MOST_PAIRED = 8  # inputs among which the strongest pair is sought
_MOST_INFLATION = 1e4  # keeps finite the band of an input that others determine
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Curves(Result):
    """The mean response as each leading input moves through its range. ``curves[name]`` is one input's table.

    Attributes
    ----------
    response : str
        What the curves show: the response, the probability of a class, or the relative risk.
    table : DataFrame
        A row for each ``input`` and ``value``, with the ``mean`` and the ends of its 95% band, ``lower`` and ``upper``.
    pair : DataFrame or None
        The mean over the two inputs that interact most, or if none do the two leading ones. The index and the columns
        are named for them and hold their values.
    runs : DataFrame
        The runs' values of those inputs.
    observed : array or None
        The runs' responses. Survival times cannot be set beside a risk, so they are left out.
    notes : tuple of str
        A caution, if some of these inputs are correlated with others.

    Examples
    --------
    >>> import pyglmsens as gs
    >>> X = gs.sample({"a": [1, 2, 3], "b": (-1, 1)}, 60, seed=1)
    >>> curves = gs.analyze(X, X.a**2 + X.b, degree=2, n_boot=0, seed=1).curves()
    >>> curves["a"]["mean"].round(1).to_dict()
    {1.0: 1.0, 2.0: 4.0, 3.0: 9.0}
    """

    response: str
    table: pd.DataFrame
    pair: pd.DataFrame | None
    runs: pd.DataFrame
    observed: Floats | None
    notes: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return list(self.table["input"].unique())

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self.names:
            raise InputError(f"There is no curve for '{name}'. {suggestion(str(name), self.names)}")
        own = self.table[self.table["input"] == name]
        return own[["mean", "lower", "upper"]].set_index(pd.Index(own["value"].tolist(), name=name))

    def summary(self) -> Summary:
        cells: dict[str, list[str]] = {"input": self.names, "lowest": [], "at": [], "highest": [], "at ": []}
        for name in self.names:
            means = self[name]["mean"]
            for end, where, value in (("lowest", "at", means.idxmin()), ("highest", "at ", means.idxmax())):
                cells[end].append(number(means[value]))
                cells[where].append(value if isinstance(value, str) else number(value))
        return Summary([f"The mean of {self.response} as each input moves through its range"], [cells], self.notes)


class _Axis(NamedTuple):
    """The points at which an input is shown."""

    position: int
    values: pd.Index  # numbers, or the names of levels
    encoded: Floats  # (points, the input's columns)
    of_runs: pd.Index  # each run's own value
    is_discrete: bool


def _axis(population: Population, position: int, n_points: int) -> _Axis:
    inputs = population.inputs
    name = inputs.names[position]
    columns = population.runs.X[:, inputs.columns(position)]
    if position in inputs.levels:
        codes = inputs.level_codes(population.runs.X, position)
        levels = pd.Index(inputs.levels[position], name=name)
        seen, first_runs = np.unique(codes, return_index=True)
        return _Axis(position, levels[seen], columns[first_runs], levels[codes], is_discrete=True)
    values, counts = np.unique(columns, return_counts=True)
    is_discrete = len(values) <= 2 or (len(values) <= _FEW_VALUES and int(counts.min()) > 1)
    if not is_discrete:
        values = np.linspace(values[0], values[-1], n_points)
    return _Axis(position, pd.Index(values, name=name), values[:, None], pd.Index(columns[:, 0]), is_discrete)


@dataclass(frozen=True, eq=False)
class _Averager:
    population: Population

    @property
    def is_survival(self) -> bool:
        return self.population.runs.family.form is ResponseForm.SURVIVAL

    @cached_property
    def _many(self) -> Problem:
        return spread_rows(self.population.runs, _MANY_RUNS)

    @cached_property
    def _few(self) -> Problem:
        return spread_rows(self.population.runs, _FEW_RUNS)

    @cached_property
    def _at_many(self) -> Probe:
        return self.population.surrogate.probe(self._many.X)

    @cached_property
    def at_few(self) -> Probe:
        return self.population.surrogate.probe(self._few.X)

    def means(self, points: Mapping[int, Floats]) -> Floats:
        """Return the mean response with some inputs set, in every run, to each of their encoded points in turn."""
        moves = {position: own[:, None, :] for position, own in points.items()}
        many = self._many
        predictors = self._at_many.base if many.offset is None else self._at_many.base + many.offset
        if self.is_survival:  # beside the average run
            return many.family.mean(np.average(self._at_many.change(moves), axis=1, weights=many.weights))
        if not many.family.is_least_squares:
            return np.average(many.family.mean(predictors + self._at_many.change(moves)), axis=1, weights=many.weights)
        # Such a surrogate can be slow. A few runs give the shape, and all of them the level at one point.
        shape = np.average(self.at_few.change(moves), axis=1, weights=self._few.weights)
        middle = len(shape) // 2
        at_middle = predictors + self._at_many.change({j: move[[middle]] for j, move in moves.items()})[0]
        return shape - shape[middle] + np.average(at_middle, weights=many.weights)

    def _misses(self) -> tuple[Floats, Floats, Floats]:
        """Return each run's weighted residual, its weight in a mean of residuals, and the variance expected of it."""
        runs = self.population.runs
        if runs.family.is_least_squares:
            return runs.weights * self.population.residuals, runs.weights, np.zeros(runs.n_rows)
        if self.is_survival:  # whose folds have no common origin
            predictors = self.population.fitted if runs.offset is None else self.population.fitted + runs.offset
            pulls, curvatures = runs.family.gradient(runs.y, predictors, runs.weights)
            return pulls, curvatures, curvatures
        pulls, curvatures = runs.family.gradient(runs.y, self.population.held_out, runs.weights)
        return pulls, runs.weights, curvatures

    def band(self, axis: _Axis, means: Floats) -> tuple[Floats, Floats]:
        """Span the curve, and the 95% interval of the curve plus the mean held-out residual of the runs nearby."""
        runs = self.population.runs
        misses, weights, expected = self._misses()
        windows = _windows(axis)
        windows /= (windows @ weights).clip(min=_NEGLIGIBLE * weights.mean())[:, None]
        shifts = windows @ misses
        by_block = np.array([np.bincount(runs.block_of_row, window * misses) for window in windows])
        variances = np.maximum((by_block**2).sum(axis=1), windows**2 @ expected)
        counts = independent_runs(runs) / runs.n_rows / ((windows * weights) ** 2).sum(axis=1).clip(min=_NEGLIGIBLE)
        margins = standard_errors(counts + 2) * np.sqrt(variances * self._inflation[axis.position])
        below = np.minimum(shifts - margins, 0.0)
        above = np.maximum(shifts + margins, 0.0)
        with np.errstate(over="ignore"):
            if self.is_survival:
                return means * runs.family.mean(below), means * runs.family.mean(above)
            least, most = runs.family.mean(np.array([-np.inf, np.inf]))
        return np.maximum(means + below, least), np.minimum(means + above, most)

    @cached_property
    def _inflation(self) -> Floats:
        """Other inputs of the fit can make up for an error in the curve of one that they are correlated with."""
        return variance_inflation(self.population, self.population.surrogate.used_inputs).clip(max=_MOST_INFLATION)


def _windows(axis: _Axis) -> Floats:
    """Return how much each run counts at each point of a curve."""
    points = axis.values.to_numpy()
    own = axis.of_runs.to_numpy()
    if axis.is_discrete:
        return (points[:, None] == own).astype(np.float64)
    ranks = axis.of_runs.to_series().rank().to_numpy() / len(own)
    in_ranks = (np.interp(points, np.sort(own), np.sort(ranks))[:, None] - ranks) / _WINDOW
    # In a long tail, runs that are near in rank are far off in value, and say little.
    in_values = np.abs(points[:, None] - own) / own.std()
    distances = in_ranks**2 / 2 + in_values
    return np.exp(distances.min(axis=1, keepdims=True) - distances)


def _curve(averager: _Averager, axis: _Axis) -> pd.DataFrame:
    means = averager.means({axis.position: axis.encoded})
    lower, upper = averager.band(axis, means)
    values = axis.values.to_numpy(object)
    return pd.DataFrame({"input": axis.values.name, "value": values, "mean": means, "lower": lower, "upper": upper})


def _strongest_pair(probe: Probe, leading: list[int]) -> tuple[int, int]:
    """Find the pair whose joint change differs most from the sum of their own."""
    random = np.random.RandomState(0)
    moves = {j: random.permutation(probe.X[:, probe.surrogate.inputs.columns(j)])[None] for j in leading}
    alone = {j: probe.change({j: move}) for j, move in moves.items()}
    pairs = list(combinations(leading, 2))
    sizes = np.array([np.abs(probe.change({a: moves[a], b: moves[b]}) - alone[a] - alone[b]).mean() for a, b in pairs])
    return pairs[int(np.where(sizes > _NEGLIGIBLE * np.ptp(probe.base), sizes, 0.0).argmax())]


def _map(averager: _Averager, across: _Axis, up: _Axis) -> pd.DataFrame:
    moves = {
        up.position: np.repeat(up.encoded, len(across.values), axis=0),
        across.position: np.tile(across.encoded, (len(up.values), 1)),
    }
    return pd.DataFrame(averager.means(moves).reshape(len(up.values), -1), index=up.values, columns=across.values)


def _notes(population: Population, shown: list[int]) -> tuple[str, ...]:
    members = population.dependence_of_runs.members
    if correlated := [population.inputs.names[position] for position in shown if position in members]:
        return (
            f"Correlated with other inputs: {listed(correlated)}. A curve moves one input alone, also into "
            "combinations that no run had, so it need not follow the runs.",
        )
    return ()


def response_curves(population: Population, response: str, shown: list[int]) -> Curves:
    """Return the curves of the inputs ``shown``, and the map of the strongest pair among the first of them."""
    averager = _Averager(population)
    axes = [_axis(population, position, _CURVE_POINTS) for position in shown]
    pair = None
    mappable = [axis.position for axis in axes if len(axis.values) <= _CURVE_POINTS]  # not text with countless levels
    leading = [position for position in mappable if position in population.used][:_MOST_PAIRED]
    if len(leading) > 1:
        across, up = (_axis(population, j, _MAP_POINTS) for j in _strongest_pair(averager.at_few, leading))
        pair = _map(averager, across, up)
    return Curves(
        response=population.runs.family.prediction(response),
        table=pd.concat([_curve(averager, axis) for axis in axes], ignore_index=True),
        pair=pair,
        runs=pd.DataFrame({axis.values.name: axis.of_runs.to_numpy() for axis in axes}, population.runs.row_labels),
        notes=_notes(population, shown),
        observed=None if averager.is_survival else population.runs.y.copy(),
    )
