"""The factors from which one search builds its terms, with their values at the runs.

Here a factor is a number, and a term is a sorted tuple of them. Only the few that are chosen become ``Factor`` objects.
"""

from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.problem import NONE
from pyglmsens.surrogate.factors import Factor, Hinge, Log, Step
from pyglmsens.surrogate.polynomials import Polynomial, orthonormal
from pyglmsens.surrogate.search.breaks import Break, best_breaks
from pyglmsens.surrogate.search.training import Logs, Training

Term = tuple[int, ...]

MOST_FACTORS = 4  # in one term
LOW_DEGREE = 4  # offered for every column
HIGHEST_DEGREE = 14  # offered for columns in the fit
TAIL_GROWTH = 2.0  # a curve is held at this many times its largest size over the runs
FACTOR_COST = 0.5
DEGREE_COST = 0.5  # for each degree after the first
BREAK_COST = 11.0  # its place is picked from all the gaps between runs
ONE = 0  # the factor that is 1 everywhere, which fills up short terms
_SPARE_FACTORS = 400
_CACHED_CELLS = 40_000  # so many values stay in the processor's cache between their two uses
_FEWEST_AT_A_TIME = 32


def _digits_within(value: float, low: float, high: float) -> int:
    """Return the fewest digits with which a threshold still parts the same runs."""
    return next(digits for digits in count(1) if digits == 17 or low <= float(f"{value:.{digits}g}") < high)


class Library:
    """Its arrays have an entry for each factor so far, and grow."""

    def __init__(self, training: Training, logs: Logs) -> None:
        self.training = training
        self.logs = logs
        problem = training.problem
        self._raw = training.by_column  # here, columns are numbered by their place in training.columns
        scaled = self._raw.copy()
        is_logged = training.logged(logs)[training.columns]
        scaled[is_logged] = np.log(scaled[is_logged])
        self._centres = scaled @ training.shares
        ranges = np.ptp(scaled, axis=1)
        scaled -= self._centres[:, None]
        scaled /= ranges[:, None]  # so that no square overflows
        spreads = np.sqrt(scaled**2 @ training.shares)
        scaled /= spreads[:, None]
        self._units = ranges * spreads
        self.standardised = scaled

        self._shifts = np.zeros((HIGHEST_DEGREE, len(scaled)))
        self._norms = np.zeros((HIGHEST_DEGREE, len(scaled)))
        self._is_deep = np.zeros(len(scaled), bool)
        self._orders: dict[int, Ints] = {}
        self._breaks: dict[Break, int] = {}
        self._values = np.ones((1, problem.n_rows))
        self.columns = np.array([NONE])
        self.owners = np.array([NONE])
        self.degrees = np.array([0])  # 0 for a break
        self.costs = np.array([0.0])
        self._add_polynomials(np.arange(len(scaled)), 1, LOW_DEGREE)
        self.first_order = np.flatnonzero(self.degrees == 1)  # by column

    def _add(self, values: Floats, columns: Ints, degrees: Ints) -> None:
        size = len(self.columns)
        if size + len(values) > len(self._values):
            larger = np.empty((size + len(values) + _SPARE_FACTORS, values.shape[1]))
            larger[:size] = self._values[:size]
            self._values = larger
        self._values[size : size + len(values)] = values
        costs = FACTOR_COST + np.where(degrees == 0, BREAK_COST, DEGREE_COST * (degrees - 1))
        owners = self.training.problem.inputs.input_of_column[self.training.columns[columns]]
        self.columns = np.append(self.columns, columns)
        self.owners = np.append(self.owners, owners)
        self.degrees = np.append(self.degrees, degrees)
        self.costs = np.append(self.costs, costs)

    def _add_polynomials(self, columns: Ints, lowest: int, highest: int) -> None:
        found = orthonormal(self.standardised[columns], self.training.shares, highest)
        self._shifts[:highest, columns] = found.shifts
        self._norms[:highest, columns] = found.norms
        is_new = np.isfinite(found.norms)
        is_new[: lowest - 1] = False
        powers, places = np.nonzero(is_new)
        self._add(found.values[is_new], columns[places], powers + 1)

    def add_high_degrees(self, columns: Ints) -> None:
        columns = columns[~self._is_deep[columns]]
        if len(columns):
            self._is_deep[columns] = True
            self._add_polynomials(columns, LOW_DEGREE + 1, HIGHEST_DEGREE)

    def add_breaks(self, columns: Iterable[int], roots: Floats, basis: Floats, least_gain: float) -> list[int]:
        """Add each column's best step and hinge if they gain enough, and return them. See ``best_breaks``."""
        found = []
        for column in columns:
            if column not in self._orders:
                self._orders[column] = np.argsort(self._raw[column], kind="stable")
            if np.isfinite(self._norms[LOW_DEGREE - 1, column]):  # else polynomials fit every one of its values
                found += best_breaks(column, self._raw[column], self._orders[column], roots, basis, least_gain)
        if new := [one for one in found if one not in self._breaks]:
            self._breaks |= {one: len(self.columns) + k for k, one in enumerate(new)}
            values = np.array([self._break_factor(one).values(self._raw[one.column]) for one in new])
            self._add(values, np.array([one.column for one in new]), np.zeros(len(new), np.int64))
        return [self._breaks[one] for one in found]

    def _break_factor(self, where: Break) -> Factor:
        x = self._raw[where.column]
        low, high = x[self._orders[where.column][where.place : where.place + 2]].tolist()
        threshold = (low + high) / 2
        digits = _digits_within(threshold, low, high)
        column = int(self.training.columns[where.column])
        if where.is_step:
            return Step(column, threshold, centre=float(self.training.shares @ x), digits=digits)
        mean = float(self.training.shares @ np.abs(x - threshold))
        return Hinge(column, threshold, mean=mean, unit=mean, digits=digits)

    @staticmethod
    def table(terms: Sequence[Term]) -> Ints:
        """Return a row of factors for each term."""
        rows = [term + (ONE,) * (MOST_FACTORS - len(term)) for term in terms]
        return np.array(rows, np.int64).reshape(len(terms), MOST_FACTORS)

    def values(self, table: Ints) -> Floats:
        """Return the terms in a ``table`` at the runs, as terms by runs."""
        values = self._values[table[:, 0]]
        for factors in table.T[1:]:
            longer = np.flatnonzero(factors)
            values[longer] *= self._values[factors[longer]]
        return values

    def sums(self, pulls: Floats, weights: Floats, factors: Ints) -> tuple[Floats, Floats]:
        """Return each row of ``pulls`` times each factor, and each row of ``weights`` times its square."""
        products = np.empty((len(pulls), len(factors)))
        squares = np.empty((len(weights), len(factors)))
        step = max(_CACHED_CELLS // pulls.shape[1], _FEWEST_AT_A_TIME)
        for start in range(0, len(factors), step):
            part = slice(start, start + step)
            values = self._values[factors[part]]
            products[:, part] = pulls @ values.T
            values *= values
            squares[:, part] = weights @ values.T
        return products, squares

    def factor(self, number: int) -> Factor:
        column = self.columns[number]
        degree = self.degrees[number]
        if degree == 0:
            return self._break_factor(next(where for where, own in self._breaks.items() if own == number))
        first_order = self.training.first_order(int(self.training.columns[column]), self.logs)
        limit = TAIL_GROWTH * float(np.abs(self._values[number]).max())
        return Polynomial(
            column=first_order.column,
            logarithm=first_order if isinstance(first_order, Log) else None,
            centre=float(self._centres[column]),
            unit=float(self._units[column]),
            shifts=tuple(self._shifts[:degree, column].tolist()),
            norms=tuple(self._norms[:degree, column].tolist()),
            limits=None if degree == 1 else (-limit, limit),
        )
