"""The runs that one search may see, and the scales on which it may see them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyglmsens.adaptive.weights import given_factors
from pyglmsens.base.arrays import Bools, Floats, Ints
from pyglmsens.problem.problem import Problem
from pyglmsens.surrogate.factors import Factor, Linear, Log
from pyglmsens.surrogate.scales import PLAIN, Scale, log_scale

FEWEST_RUNS = 6
_LEAST_SPREAD = 1e-12  # of the response, relative to its size. Less is rounding
SKEWED = 1.0  # a logarithm must cure a skewness above this to be taken in any case, and must not cause one
LOG_FLOOR = 0.01  # as a share of the column's least run


class Logs(NamedTuple):
    """Which logarithms to take. Those of skewed inputs are taken in any case."""

    of_response: bool
    of_inputs: bool


def at_most(count: int, n_rows: int) -> Ints:
    """Return that many rows, ascending. They are drawn at random, since a design may repeat with any period."""
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:count])


def _skewness(by_column: Floats) -> Floats:
    centred = by_column - by_column.mean(axis=1)[:, None]
    centred /= np.ptp(by_column, axis=1)[:, None]
    squares = centred * centred
    return np.vecdot(squares, centred) / by_column.shape[1] / squares.mean(axis=1) ** 1.5


def _skewness_of_logs(by_column: Floats) -> Floats:
    return _skewness(np.log(by_column / by_column.min(axis=1)[:, None]))


@dataclass(frozen=True, eq=False)
class Training:
    problem: Problem  # every row has weight
    whole: "Training | None" = None  # if these runs are only a sample, all of them, which the logarithms must suit

    def sampled(self, count: int) -> "Training":
        if self.problem.n_rows <= count:
            return self
        return Training(self.problem.on_rows(at_most(count, self.problem.n_rows)), whole=self)

    @cached_property
    def shares(self) -> Floats:
        return self.problem.weights / self.problem.weights.sum()

    @cached_property
    def columns(self) -> Ints:
        """The columns that terms may use. Levels come as they first appear, so their names decide no tie."""
        problem = self.problem
        is_usable = np.isfinite(given_factors(problem))
        is_usable[[*problem.redundancy.constant, *problem.redundancy.later_aliases]] = False
        columns = np.flatnonzero(is_usable)
        return columns[np.lexsort((problem.X.argmax(axis=0)[columns], problem.inputs.input_of_column[columns]))]

    @cached_property
    def independent_runs(self) -> float:
        """What the runs are worth as evidence: those of one block count for more than one, and for less than all."""
        problem = self.problem
        if problem.blocks is None:
            return problem.n_rows
        return min(len(np.unique(problem.X, axis=0)), np.sqrt(problem.n_rows * problem.n_blocks))

    @cached_property
    def is_searchable(self) -> bool:
        """Whether there is something to explain, and something to explain it with."""
        problem = self.problem
        if len(self.columns) == 0 or self.independent_runs < FEWEST_RUNS or problem.obstacle():
            return False
        if not problem.family.is_least_squares:
            return True
        return bool(np.ptp(problem.response) > _LEAST_SPREAD * np.abs(problem.response).max())

    @cached_property
    def by_column(self) -> Floats:
        """The values of ``columns``, with a row for each."""
        return np.ascontiguousarray(self.problem.X.T[self.columns])

    @cached_property
    def _loggable(self) -> Ints:
        """The places in ``columns`` of those that are positive and have over two values."""
        values = self.by_column
        least = values.min(axis=1)
        has_three_values = ((values > least[:, None]) & (values < values.max(axis=1)[:, None])).any(axis=1)
        # A column that is forced in keeps the coefficient that it was forced in for.
        return np.flatnonzero((least > 0) & has_three_values & (given_factors(self.problem)[self.columns] > 0))

    @cached_property
    def _always_logged(self) -> Bools:
        before = _skewness(self.by_column[self._loggable])
        skewed = self._loggable[before > SKEWED]
        is_cured = np.abs(_skewness_of_logs(self.by_column[skewed])) < before[before > SKEWED]
        return self._marked(skewed[is_cured])

    @cached_property
    def _logged_if_wanted(self) -> Bools:
        is_unharmed = _skewness_of_logs(self.by_column[self._loggable]) > -SKEWED
        return self._always_logged | self._marked(self._loggable[is_unharmed])

    def _marked(self, places: Ints) -> Bools:
        is_marked = np.zeros(self.problem.n_columns, bool)
        is_marked[self.columns[places]] = True
        return is_marked

    @cached_property
    def logs_to_try(self) -> list[Logs]:
        """The plainest comes first, and next the one on which a power law is a plane."""
        problem = self.problem
        is_own_response = problem.family.is_least_squares and problem.offset is None
        has_one_sign = is_own_response and bool((problem.y > 0).all() or (problem.y < 0).all())
        has_one_sign = has_one_sign and len(np.unique(problem.y)) > 2
        has_positive_inputs = bool((self._logged_if_wanted != self._always_logged).any())
        every = [
            Logs(of_response=False, of_inputs=False),
            Logs(has_one_sign, has_positive_inputs),
            Logs(of_response=False, of_inputs=has_positive_inputs),
            Logs(has_one_sign, of_inputs=False),
        ]
        return list(dict.fromkeys(every))

    def logged(self, logs: Logs) -> Bools:
        """Say of each column whether to take its logarithm."""
        runs = self.whole or self
        return runs._logged_if_wanted if logs.of_inputs else runs._always_logged

    def first_order(self, column: int, logs: Logs) -> Factor:
        if not self.logged(logs)[column]:
            return Linear(column)
        return Log(column, floor=LOG_FLOOR * float((self.whole or self).problem.X[:, column].min()))

    def response(self, logs: Logs) -> Floats:
        """For least squares, what the terms have to explain."""
        return np.log(np.abs(self.problem.y)) if logs.of_response else self.problem.response

    def scale(self, logs: Logs, fitted: Floats) -> Scale:
        return log_scale(self.problem.y, fitted, self.shares) if logs.of_response else PLAIN

    def unexplained(self, logs: Logs, fitted: Floats) -> float:
        """Return the share of the response's own variance that a fit on this scale leaves."""
        errors = self.scale(logs, fitted).to_response(fitted) - self.problem.response
        return float(self.shares @ (errors / self.problem.response_scale()) ** 2)

    def unlikeliness(self, logs: Logs, fitted: Floats) -> float:
        """Return the same for errors on the scale of the fit, converted at the typical run, as Box and Cox do."""
        response = self.response(logs)
        typical = np.exp(self.shares @ response) if logs.of_response else 1.0
        return float(self.shares @ ((fitted - response) * typical / self.problem.response_scale()) ** 2)
