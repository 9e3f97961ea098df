"""Functions of one column, of which terms are products. A new kind of term is a new ``Factor``."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from pyglmsens.base.arrays import Floats


def written(value: float) -> str:
    """Write a number for a spreadsheet's formula, with all its digits."""
    return f"({float(value)!r})"


@dataclass(frozen=True)
class Factor(ABC):
    column: int

    @abstractmethod
    def values(self, x: Floats) -> Floats:
        """Return the factor at values of its column, in an array of any shape."""

    @abstractmethod
    def name(self, column_name: str) -> str: ...

    @abstractmethod
    def in_spreadsheet(self, cell: str) -> str:
        """Return ``values`` as a spreadsheet's formula of this cell, fit to be multiplied and without the "="."""

    @property
    @abstractmethod
    def kind(self) -> str:
        """What a term of this factor alone is called in tables."""

    @property
    def order(self) -> int:
        """The power of the column. Terms of an order above 1 are penalised more."""
        return 1

    @property
    def parent(self) -> tuple[object, ...]:
        """Factors with the same parent share their strength in the adaptive Lasso's second stage."""
        return (self.column,)

    @property
    def to_estimate(self) -> float:
        """What turns a coefficient of these values into the estimate that users read."""
        return 1.0


@dataclass(frozen=True)
class Linear(Factor):
    """The column as it is. Only in raw values can the engines see that it varies by rounding alone."""

    unit: float = 1.0  # the estimate is per this much of the column

    def values(self, x: Floats) -> Floats:
        return x

    def in_spreadsheet(self, cell: str) -> str:
        return cell

    def name(self, column_name: str) -> str:
        return column_name

    @property
    def kind(self) -> str:
        return "linear"

    @property
    def to_estimate(self) -> float:
        return self.unit


@dataclass(frozen=True)
class Power(Factor):
    """``((x - centre) / unit) ** power``."""

    power: int
    centre: float
    unit: float = 1.0  # Inf for a constant column, which makes the factor 0
    shrink: float = 1.0  # keeps powers of tiny or huge inputs within the range of doubles; estimates undo it

    def values(self, x: Floats) -> Floats:
        return ((x - self.centre) / self.unit * self.shrink) ** self.power

    def in_spreadsheet(self, cell: str) -> str:
        centred = f"({cell}-{written(self.centre)})"
        return f"({centred}*{written(self.shrink / self.unit)})^{self.power}"

    def name(self, column_name: str) -> str:
        return column_name if self.power == 1 else f"{column_name}^{self.power}"

    @property
    def kind(self) -> str:
        return {1: "linear", 2: "quadratic"}.get(self.power, "higher")

    @property
    def order(self) -> int:
        return self.power

    @property
    def to_estimate(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.float64(self.shrink) ** self.power)


@dataclass(frozen=True)
class Step(Factor):
    """1 above the threshold and 0 below, less its value at the centre, so that like a power it is 0 there."""

    threshold: float
    centre: float
    digits: int = 15  # of the threshold in the name

    def values(self, x: Floats) -> Floats:
        return np.where(x > self.threshold, 1.0, 0.0) - (self.centre > self.threshold)

    def in_spreadsheet(self, cell: str) -> str:
        return f"(IF({cell}>{written(self.threshold)},1,0)-{int(self.centre > self.threshold)})"

    def name(self, column_name: str) -> str:
        return f"{column_name}>{_rounded(self.threshold, self.digits):.15g}"

    @property
    def kind(self) -> str:
        return "step"

    @property
    def parent(self) -> tuple[object, ...]:
        return (self.column, self.kind)


@dataclass(frozen=True)
class Log(Factor):
    """The natural logarithm. Values below ``floor``, which lies far below the runs, count as that."""

    floor: float

    def values(self, x: Floats) -> Floats:
        return np.log(np.maximum(x, self.floor))

    def in_spreadsheet(self, cell: str) -> str:
        return f"LN(MAX({cell},{written(self.floor)}))"

    def name(self, column_name: str) -> str:
        return f"log({column_name})"

    @property
    def kind(self) -> str:
        return "linear"


@dataclass(frozen=True)
class Hinge(Factor):
    """``(|x - threshold| - mean) / unit``. With the column's slope, it lets that slope change at the threshold."""

    threshold: float
    mean: float
    unit: float
    digits: int  # of the threshold in the name

    def values(self, x: Floats) -> Floats:
        return (np.abs(x - self.threshold) - self.mean) / self.unit

    def in_spreadsheet(self, cell: str) -> str:
        return f"((ABS({cell}-{written(self.threshold)})-{written(self.mean)})/{written(self.unit)})"

    def name(self, column_name: str) -> str:
        return f"|{column_name}{-_rounded(self.threshold, self.digits):+.15g}|"

    @property
    def kind(self) -> str:
        return "hinge"

    @property
    def to_estimate(self) -> float:
        return 1 / self.unit


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")
