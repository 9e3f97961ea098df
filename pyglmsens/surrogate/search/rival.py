"""Kriging as the formula's rival, on the inputs that the search found to matter."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from pyglmsens.base.arrays import Bools, Floats, Ints
from pyglmsens.runtime.workers import Workers
from pyglmsens.surrogate.factors import Factor
from pyglmsens.surrogate.kriging import Kriging
from pyglmsens.surrogate.scales import PLAIN, log_scale
from pyglmsens.surrogate.search import likelihood
from pyglmsens.surrogate.search.finding import Found
from pyglmsens.surrogate.search.likelihood import Sample
from pyglmsens.surrogate.search.training import Logs, Training, at_most

FEW_COLUMNS = 15  # so few are all tried, since the search can miss what kriging would find
NARROW_ALLOWANCE = 1.1  # more lengths flatter the left-out error, so the search's own columns may do this much worse
MOST_COLUMNS = 30
FEWEST_RUNS = 8
MOST_TUNING_RUNS = 300  # the lengths are found on these
MOST_RUNS = 1500  # the time of every prediction grows with them
FIRST_KERNEL = "matern 5/2"
# The likelihood is rough at the last digits, so those digits would steer its search. Standardised runs are rounded to
# multiples of this, which makes them the same in any units.
_GRAIN = 2.0**-20


def _standardised(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the values, their centre and their unit."""
    centre = values.mean(axis=0)
    spread = np.ptp(values, axis=0)
    spread = np.where(spread > 0, spread, 1.0)
    unit = spread * np.maximum(((values - centre) / spread).std(axis=0), _GRAIN)
    unit = np.where(values[0] > centre, unit, -unit)  # so that it does not matter which of two levels is coded as 1
    return _rounded((values - centre) / unit), centre, unit


def _rounded(values: Floats) -> Floats:
    return np.round(values / _GRAIN) * _GRAIN


@dataclass(frozen=True, eq=False)
class _Points:
    """The distinct runs. Runs that agree in the columns used are one point, with their mean response."""

    training: Training
    rows: Ints  # the first run of each point
    point_of_row: Ints

    @classmethod
    def of(cls, training: Training, columns: list[int]) -> "_Points":
        _, first, group = np.unique(training.problem.X[:, columns], axis=0, return_index=True, return_inverse=True)
        rows, point_of_row = np.unique(first[group.ravel()], return_inverse=True)
        return cls(training, rows, point_of_row)

    @property
    def weights(self) -> Floats:
        return np.bincount(self.point_of_row, self.training.shares)

    def means(self, values: Floats) -> Floats:
        return np.bincount(self.point_of_row, self.training.shares * values) / self.weights


class _Attempt:
    """Kriging on one scale."""

    def __init__(self, points: _Points, factors: list[Factor], logs: Logs, start: Floats | None = None) -> None:
        self._points = points
        self._factors = factors
        self._logs = logs
        X = points.training.problem.X[points.rows]
        features = np.column_stack([factor.values(X[:, factor.column]) for factor in factors])
        features, self._centres, self._units = _standardised(features)
        response, self._level, self._spread = _standardised(points.means(points.training.response(logs)))
        self._whole = Sample(features, response, _rounded(points.weights.mean() / points.weights) + _GRAIN)
        self._tuning_points = at_most(MOST_TUNING_RUNS, len(response))
        self._tuning = self._whole.on_runs(self._tuning_points)
        self.tuned = likelihood.tune(self._tuning, FIRST_KERNEL, start)
        self._scale = PLAIN

    def narrowed(self, is_kept: Bools) -> "_Attempt":
        start = self.tuned.parameters[np.append(is_kept, True)]
        return _Attempt(self._points, list(compress(self._factors, is_kept)), self._logs, start)

    def try_kernel(self, kernel: str) -> bool:
        """Take another kernel if it is likelier, and say whether it was."""
        other = likelihood.tune(self._tuning, kernel, self.tuned.parameters)
        self.tuned = min(self.tuned, other, key=lambda one: one.deviance)
        return self.tuned is other

    def left_out_error(self) -> float:
        """Return the mean squared error of leaving one point out, in the response's own units."""
        solution = likelihood.solve(self._tuning, self.tuned.kernel, self.tuned.parameters)
        if solution is None:
            return np.inf
        training = self._points.training
        predicted = self._level + self._spread * likelihood.left_out(self._tuning, solution)
        observed = self._points.means(training.problem.response)[self._tuning_points]
        weights = self._points.weights[self._tuning_points]
        self._scale = log_scale(observed, predicted, weights) if self._logs.of_response else PLAIN
        errors = (self._scale.to_response(predicted) - observed) / training.problem.response_scale()
        return float(np.average(errors**2, weights=weights))

    def kriging(self) -> Kriging:
        sample = self._whole.on_runs(at_most(MOST_RUNS, len(self._whole.response)))
        parameters = self.tuned.parameters.copy()
        # More points than the lengths were found on may need a larger nugget.
        while (solution := likelihood.solve(sample, self.tuned.kernel, parameters)) is None:
            parameters[-1] += 1
        lengths = np.exp(parameters[:-1])
        return Kriging(
            inputs=self._points.training.problem.inputs,
            factors=tuple(self._factors),
            centres=self._centres,
            lengths=self._units * lengths,
            kernel=self.tuned.kernel,
            points=sample.features / lengths,
            weights=self._spread * solution.weights,
            intercept=float(self._level + self._spread * solution.plane[0]),
            gradient=self._spread * solution.plane[1:] * lengths,
            scale=self._scale,
        )


def _matter(training: Training, found: Found, columns: list[int]) -> Bools:
    """Say of each column whether the search used its input."""
    owners = training.problem.inputs.input_of_column
    return np.isin(owners[columns], owners[found.columns])


def kriging_columns(training: Training, found: Found) -> list[int]:
    """Return the columns that kriging starts from. There are none with a link, or if too many inputs matter."""
    if not (training.is_searchable and training.problem.family.is_least_squares):
        return []
    if len(training.columns) <= FEW_COLUMNS:
        return training.columns.tolist()
    matters = _matter(training, found, training.columns.tolist())
    return training.columns[matters].tolist() if matters.sum() <= MOST_COLUMNS else []


def fit_kriging(training: Training, found: Found, workers: Workers) -> Kriging | None:
    """Return kriging on its best scale, or None: with a link, too many inputs that matter, or too few runs."""
    columns = kriging_columns(training, found)
    if not columns:
        return None
    points = _Points.of(training, columns)
    tuning_response = points.means(training.problem.response)[at_most(MOST_TUNING_RUNS, len(points.rows))]
    if len(points.rows) < FEWEST_RUNS or np.ptp(tuning_response) <= _GRAIN * training.problem.response_scale():
        return None
    attempts: list[_Attempt] = []
    for logs in training.logs_to_try[:2]:
        workers.report("Kriging", len(attempts), 2)
        attempts.append(_Attempt(points, [training.first_order(column, logs) for column in columns], logs))
    best = min(attempts, key=_Attempt.left_out_error)
    matters = _matter(training, found, columns)
    if matters.any() and not matters.all():
        narrow = best.narrowed(matters)
        if narrow.left_out_error() <= NARROW_ALLOWANCE * best.left_out_error():
            best = narrow
    if not best.try_kernel("rational quadratic"):
        best.try_kernel("matern 3/2")
    return best.kriging()
