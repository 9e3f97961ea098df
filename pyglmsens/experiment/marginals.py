"""The distribution of one input: any of SciPy's, a range, levels or a fixed value."""

from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import stats

from pyglmsens.base.arrays import Floats
from pyglmsens.base.errors import InputError

Frozen: TypeAlias = Any  # a scipy.stats distribution with its parameters, for which SciPy has no public type
Level: TypeAlias = str | bool | float
Description: TypeAlias = Frozen | Collection[Level] | Mapping[Level, float] | Level

LEAST_SHARE = 1e-15  # of a distribution in either tail, so that quantiles stay finite
_LARGEST_EXACT_INTEGER = 2**53
_UNIT_UNIFORM = stats.uniform()


@dataclass(frozen=True)
class Marginal:
    """A distribution over numbers. If there are ``labels``, the numbers are their positions."""

    distribution: Frozen
    labels: tuple[str | bool, ...] = ()

    @property
    def is_discrete(self) -> bool:
        return isinstance(self.distribution.dist, stats.rv_discrete)

    @property
    def is_fixed(self) -> bool:
        return self.is_discrete and bool(np.ptp(self.distribution.support()) == 0)

    @property
    def is_text(self) -> bool:
        return any(isinstance(label, str) for label in self.labels)

    def quantiles(self, shares: Floats) -> Floats:
        return self.distribution.ppf(np.clip(shares, LEAST_SHARE, 1 - LEAST_SHARE))

    def values(self, shares: Floats) -> Any:
        """Return the quantiles as a simulator takes them: labels, whole numbers or fractions."""
        numbers = self.quantiles(shares)
        if self.labels:
            return np.array(self.labels, object if self.is_text else bool)[numbers.astype(np.int64)]
        if self.is_discrete and self._takes_whole_numbers():
            return numbers.astype(np.int64)
        return numbers.astype(np.float64)

    def numbers(self, values: pd.Series) -> Floats:
        """Undo the labelling of :meth:`values`. What is neither a label nor a number becomes NaN."""
        if not self.labels:
            return pd.to_numeric(values, errors="coerce").to_numpy(np.float64)
        positions = {label: position for position, label in enumerate(self.labels)}
        return np.array([positions.get(value, np.nan) for value in values], np.float64)

    def steps(self, most: int) -> Floats | None:
        """Return the values that a discrete input takes, unless there are more than ``most``."""
        if not self.is_discrete:
            return None
        if (listed := self._listed_values()) is not None:
            return listed if len(listed) <= most else None
        low, high = self.quantiles(np.array([0.0, 1.0]))
        return np.arange(low, high + 0.5) if high - low < most else None

    def _listed_values(self) -> Floats | None:
        """Return the values of an ``rv_discrete(values=...)``, which need not be one apart."""
        listed = getattr(self.distribution.dist, "xk", None)
        if listed is None:
            return None
        shift = self.distribution.support()[0] - listed[0]
        return np.asarray(listed + shift, np.float64)

    def _takes_whole_numbers(self) -> bool:
        listed = self._listed_values()
        values = self.quantiles(np.array([0.5])) if listed is None else listed
        return bool(np.all((values == np.round(values)) & (np.abs(values) < _LARGEST_EXACT_INTEGER)))


def marginal_of(name: str, given: Description) -> Marginal:
    """Check one input's description, in any of the forms that :class:`InputSpace` lists."""
    if isinstance(given, Marginal):
        return given
    if isinstance(given, stats.rv_discrete) and hasattr(given, "xk"):
        return _possible(name, given())
    if hasattr(given, "dist"):
        return _possible(name, given)
    if isinstance(given, str | Real | np.bool_):
        return _levels(name, [given], [1.0])
    if isinstance(given, Mapping):
        return _levels(name, list(given), list(given.values()))
    if not isinstance(given, Collection) or getattr(given, "ndim", 1) != 1:
        raise InputError(
            f"'{name}' needs a frozen distribution such as scipy.stats.norm(20, 2), a pair (low, high), a list of "
            "levels or a fixed value."
        )
    if isinstance(given, set | frozenset):
        return _levels(name, sorted(given, key=str), [1.0] * len(given))
    items: list[Any] = list(given)
    all_numbers = all(map(_is_number, items))
    if all_numbers and len(items) == 2 and not isinstance(given, range):
        low, high = items
        return _possible(name, uniform(low, high))
    if all_numbers and isinstance(given, tuple):
        raise InputError(f"'{name}' is {given}, but a range is (low, high). If these are levels, put them in a list.")
    return _levels(name, items, [1.0] * len(items))


def uniform(low: float, high: float) -> Frozen:
    """Return ``stats.uniform(low, high - low)``, which would spend most of a wide design's time on its docstrings."""
    distribution = copy(_UNIT_UNIFORM)
    distribution.args = (low, high - low)
    return distribution


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _possible(name: str, distribution: Frozen) -> Marginal:
    with np.errstate(invalid="ignore"):
        median = distribution.ppf(0.5)
    if np.ndim(median) or not np.isfinite(median):
        raise InputError(f"The parameters of '{name}' are impossible. Is low below high, and the spread above 0?")
    return Marginal(distribution)


def _levels(name: str, levels: list[Any], weights: list[Any]) -> Marginal:
    if not levels or not all(isinstance(level, str | Real | np.bool_) and level != "" for level in levels):
        raise InputError(f"The levels of '{name}' must be text, numbers, or True and False; got {levels}.")
    if not all(_is_number(weight) and 0 < weight < np.inf for weight in weights):
        raise InputError(f"Each level of '{name}' needs a weight above 0; got {weights}.")
    if len(set(levels)) < len(levels):
        raise InputError(f"'{name}' lists a level twice. To make one likelier, give each level a weight.")
    shares = np.array(weights, np.float64) / sum(weights)
    if all(map(_is_number, levels)):
        if not np.isfinite(levels).all():
            raise InputError(f"The values of '{name}' must be finite; got {levels}.")
        return Marginal(stats.rv_discrete(values=(levels, shares))())
    if all(isinstance(level, bool | np.bool_) for level in levels):
        # False comes first, so that a position is also the switch's value as a number.
        return Marginal(stats.rv_discrete(values=(np.array(levels, np.int64), shares))(), (False, True))
    return Marginal(stats.rv_discrete(values=(np.arange(len(levels)), shares))(), tuple(map(str, levels)))
