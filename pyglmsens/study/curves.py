"""The response against one input, or two, averaged over the other inputs of the runs (partial dependence)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import InputError
from pyglmsens.base.result import Result
from pyglmsens.base.summary import Summary, number
from pyglmsens.base.words import suggestion
from pyglmsens.families.family import ResponseForm
from pyglmsens.study.shares.dependence import independent_runs
from pyglmsens.study.shares.intervals import standard_errors
from pyglmsens.study.shares.population import Population, picks
from pyglmsens.surrogate.model import Probe

_BACKGROUND_RUNS = 128
_CURVE_POINTS = 49
_MAP_POINTS = 21
_FEW_VALUES = 12  # a number that takes no more is shown at those alone
_WINDOW = 0.1  # the standard deviation of the window over which residuals are averaged, as a share of the runs
_MOST_PAIRED = 8  # inputs among which the strongest pair is sought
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
        return Summary([f"The mean of {self.response} as each input moves through its range"], [cells])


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
    values = np.unique(columns)
    is_discrete = len(values) <= _FEW_VALUES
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
    def _predictors(self) -> Floats:
        """Each run's linear predictor, with any offset."""
        offset = self.population.runs.offset
        return self.population.fitted if offset is None else self.population.fitted + offset

    @cached_property
    def _background(self) -> tuple[Ints, Floats]:
        """Runs to average over, and their weights. Of many, those at even steps through the predictions serve."""
        runs = self.population.runs
        if runs.n_rows <= _BACKGROUND_RUNS:
            return np.arange(runs.n_rows), runs.weights / runs.weights.sum()
        order = np.argsort(self._predictors, kind="stable")
        steps = (np.arange(_BACKGROUND_RUNS) + 0.5) / _BACKGROUND_RUNS
        rows = order[picks(runs.weights[order], steps)]
        return rows, np.full(_BACKGROUND_RUNS, 1 / _BACKGROUND_RUNS)

    @cached_property
    def probe(self) -> Probe:
        return self.population.surrogate.probe(self.population.runs.X[self._background[0]])

    def means(self, moves: Mapping[int, Floats]) -> Floats:
        """Return the mean response with some inputs set, in every run, to each of their encoded points in turn."""
        rows, weights = self._background
        family = self.population.runs.family
        changes = self.probe.change({position: points[:, None, :] for position, points in moves.items()})
        if self.is_survival:
            return family.mean(changes @ weights)  # beside the average run
        if family.is_least_squares:
            return np.average(self._predictors, weights=self.population.runs.weights) + changes @ weights
        return family.mean(self._predictors[rows] + changes) @ weights

    def _misses(self) -> tuple[Floats, Floats, Floats]:
        """Return each run's weighted residual, its weight in a mean of residuals, and the variance expected of it."""
        runs = self.population.runs
        if runs.family.is_least_squares:
            return runs.weights * self.population.residuals, runs.weights, np.zeros(runs.n_rows)
        if self.is_survival:  # whose folds have no common origin
            pulls, curvatures = runs.family.gradient(runs.y, self._predictors, runs.weights)
            return pulls, curvatures, curvatures
        pulls, curvatures = runs.family.gradient(runs.y, self.population.held_out, runs.weights)
        return pulls, runs.weights, curvatures

    def band(self, axis: _Axis, means: Floats) -> tuple[Floats, Floats]:
        """Span the curve, and the 95% interval of the curve plus the mean held-out residual of the runs nearby."""
        runs = self.population.runs
        if axis.is_discrete:
            windows = (axis.values.to_numpy()[:, None] == axis.of_runs.to_numpy()).astype(np.float64)
        else:
            own = axis.of_runs.to_numpy()
            ranks = axis.of_runs.to_series().rank().to_numpy() / runs.n_rows
            centres = np.interp(axis.values.to_numpy(), np.sort(own), np.sort(ranks))
            distances = (centres[:, None] - ranks) / _WINDOW
            # Within the window, runs far off in value count less: in a long tail they say little.
            windows = np.exp(-(distances**2) / 2 - np.abs(axis.values.to_numpy()[:, None] - own) / own.std())
        misses, weights, expected = self._misses()
        windows /= (windows @ weights).clip(min=np.finfo(np.float64).tiny)[:, None]
        shifts = windows @ misses
        by_block = np.array([np.bincount(runs.block_of_row, window * misses) for window in windows])
        errors = np.sqrt(np.maximum((by_block**2).sum(axis=1), windows**2 @ expected))
        counts = independent_runs(runs) / runs.n_rows / ((windows * weights) ** 2).sum(axis=1).clip(min=_NEGLIGIBLE)
        margins = standard_errors(counts + 2) * errors
        below = np.minimum(shifts - margins, 0.0)
        above = np.maximum(shifts + margins, 0.0)
        if self.is_survival:
            return means * runs.family.mean(below), means * runs.family.mean(above)
        with np.errstate(over="ignore"):
            least, most = runs.family.mean(np.array([-np.inf, np.inf]))
        return np.maximum(means + below, least), np.minimum(means + above, most)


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


def response_curves(population: Population, response: str, shown: list[int]) -> Curves:
    """Return the curves of the inputs ``shown``, and the map of the strongest pair among the first of them."""
    averager = _Averager(population)
    axes = [_axis(population, position, _CURVE_POINTS) for position in shown]
    pair = None
    if len(leading := [position for position in shown if position in population.used][:_MOST_PAIRED]) > 1:
        across, up = (_axis(population, j, _MAP_POINTS) for j in _strongest_pair(averager.probe, leading))
        pair = _map(averager, across, up)
    family = population.runs.family
    if averager.is_survival:
        response = "the relative risk"
    elif family.has_classes:
        response = f"P({response} = {family.classes[1]})"
    return Curves(
        response=response,
        table=pd.concat([_curve(averager, axis) for axis in axes], ignore_index=True),
        pair=pair,
        runs=pd.DataFrame({axis.values.name: axis.of_runs.to_numpy() for axis in axes}, population.runs.row_labels),
        observed=None if averager.is_survival else population.runs.y.copy(),
    )
