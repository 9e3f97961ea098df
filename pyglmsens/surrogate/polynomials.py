"""Polynomials that are uncorrelated over an input's own runs.

Plain powers are nearly collinear, so a curve needs many of them, with large coefficients that cancel. Of these it needs
only those that it resembles. Each is its power of the input, less the best fit to that by the lower powers.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.runtime.jit import kernel
from pyglmsens.surrogate.factors import Factor, Log, written

_LEAST_NORM = 1e-6  # below it, the column has too few distinct values for another power


class Recurrence(NamedTuple):
    """With P(0) = 1, ``norms[k] * P(k + 1) = (u - shifts[k]) * P(k) - norms[k - 1] * P(k - 1)``."""

    shifts: Floats  # (degrees, columns)
    norms: Floats  # Inf from the first power that a column cannot have
    values: Floats  # (degrees, columns, runs), from P(1)


@kernel
def _recur(standardised: Floats, shares: Floats, ones: Floats, found: Recurrence) -> None:
    for column in range(len(standardised)):
        u = standardised[column]
        current = ones
        lower = ones
        lower_norm = 0.0
        for k in range(len(found.norms)):
            shift = 0.0
            for run in range(len(u)):
                shift += shares[run] * u[run] * current[run] * current[run]
            raised = found.values[k, column]
            square = 0.0
            for run in range(len(u)):
                raised[run] = (u[run] - shift) * current[run] - lower_norm * lower[run]
                square += shares[run] * raised[run] * raised[run]
            is_possible = square > _LEAST_NORM * _LEAST_NORM
            lower_norm = math.sqrt(square) if is_possible else 0.0
            inverse = 1 / lower_norm if is_possible else 0.0
            for run in range(len(u)):
                raised[run] *= inverse
            found.shifts[k, column] = shift
            found.norms[k, column] = lower_norm if is_possible else math.inf
            lower = current
            current = raised


def orthonormal(standardised: Floats, shares: Floats, degree: int) -> Recurrence:
    """Find the polynomials of each row of ``standardised`` (columns by runs), whose runs have these ``shares``."""
    columns, runs = standardised.shape
    found = Recurrence(
        shifts=np.empty((degree, columns)),
        norms=np.empty((degree, columns)),
        values=np.empty((degree, columns, runs)),
    )
    _recur(np.ascontiguousarray(standardised), shares, np.ones(runs), found)
    return found


@dataclass(frozen=True)
class Polynomial(Factor):
    """One of those polynomials, in ``u = (x - centre) / unit`` or the same of log x.

    Beyond the runs it only grows, so it is held within limits. Its estimate is the coefficient of its highest power.
    """

    logarithm: Log | None
    centre: float
    unit: float
    shifts: tuple[float, ...]  # as in Recurrence, one for each degree
    norms: tuple[float, ...]
    limits: tuple[float, float] | None  # of its own values

    def values(self, x: Floats) -> Floats:
        u = ((self.logarithm.values(x) if self.logarithm else x) - self.centre) / self.unit
        return self._at(u) if self.limits is None else np.clip(self._at(u), *self.limits)

    def _at(self, u: Any) -> Any:
        """Return the polynomial of numbers, or of NumPy's polynomial ``u`` as another."""
        current = 1.0
        lower = 0.0
        for shift, norm in zip(self.shifts, self.norms, strict=True):
            raised = (u - shift) * current - lower
            lower = norm * current
            current = raised / norm
        return current

    def in_spreadsheet(self, cell: str) -> str:
        base = self.logarithm.in_spreadsheet(cell) if self.logarithm else cell
        u = f"(({base}-{written(self.centre)})/{written(self.unit)})"
        highest, *others = self._at(np.polynomial.Polynomial([0, 1])).coef[::-1]
        text = written(highest)
        for coefficient in others:
            text = f"({text}*{u}+{written(coefficient)})"
        if self.limits is None:
            return text
        return f"MIN(MAX({text},{written(self.limits[0])}),{written(self.limits[1])})"

    def name(self, column_name: str) -> str:
        base = self.logarithm.name(column_name) if self.logarithm else column_name
        return base if self.order == 1 else f"{base}^{self.order}"

    @property
    def kind(self) -> str:
        return {1: "linear", 2: "quadratic"}.get(self.order, "higher")

    @property
    def order(self) -> int:
        return len(self.norms)

    @property
    def to_estimate(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.prod(1 / (self.unit * np.array(self.norms))))
