"""Terms: products of factors, each of another input."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pyglmsens.base.arrays import Bools, Floats, Ints
from pyglmsens.problem.columns import Inputs, distinct_name
from pyglmsens.problem.problem import NONE, Makeup, Problem
from pyglmsens.surrogate.factors import Factor, Linear

SIGNIFICANT_SHARE = 0.1  # of the largest term of the same kind (Zheng and McClarren)
_ROUNDING_SHARE = 1e-10  # of the largest term of any kind


def significant(sizes: Floats, kinds: Any) -> Bools:
    """Apply the 10% rule within each kind of term."""
    magnitudes = pd.Series(np.abs(sizes))
    least = SIGNIFICANT_SHARE * magnitudes.groupby(np.asarray(kinds)).transform("max")
    return (magnitudes > least.clip(lower=_ROUNDING_SHARE * magnitudes.max())).to_numpy()


def _filled(rows: Iterable[Sequence[int]]) -> Ints:
    by_place = list(zip_longest(*rows, fillvalue=NONE))
    return np.array(by_place or [()], dtype=np.int64).T


@dataclass(frozen=True, eq=False)
class Terms:
    """Term t is the product of ``factors[k]`` for each k in ``members[t]``. A million terms share a few factors."""

    inputs: Inputs
    factors: tuple[Factor, ...]
    members: Ints  # (terms, most factors in one), filled up with NONE

    @classmethod
    def of(cls, inputs: Inputs, products: Iterable[Sequence[Factor]]) -> "Terms":
        places: dict[Factor, int] = {}
        members = _filled([places.setdefault(factor, len(places)) for factor in product] for product in products)
        return cls(inputs, tuple(places), members)

    def __len__(self) -> int:
        return len(self.members)

    def product(self, term: int) -> list[Factor]:
        return [self.factors[k] for k in self.members[term].tolist() if k != NONE]

    def _by_member(self, by_factor: Sequence[Any], filling: Any) -> NDArray[Any]:
        return np.array([*by_factor, filling])[self.members]  # NONE picks the last

    @cached_property
    def columns(self) -> Ints:
        """A row for each term, with the column of each of its factors."""
        return self._by_member([factor.column for factor in self.factors], NONE)

    @cached_property
    def owners(self) -> Ints:
        """A row for each term, with the input of each of its factors."""
        return np.append(self.inputs.input_of_column, NONE)[self.columns]

    @cached_property
    def orders(self) -> Ints:
        """Each term's total power."""
        return self._by_member([factor.order for factor in self.factors], 0).sum(axis=1)

    @cached_property
    def kinds(self) -> NDArray[np.str_]:
        of_first = self._by_member([factor.kind for factor in self.factors], "")[:, 0]
        return np.where((self.members != NONE).sum(axis=1) > 1, "interaction", of_first)

    @property
    def to_estimates(self) -> Floats:
        """What turns each term's coefficient into the estimate that users read."""
        with np.errstate(over="ignore", invalid="ignore"):
            return self._by_member([factor.to_estimate for factor in self.factors], 1.0).prod(axis=1)

    @cached_property
    def are_the_columns(self) -> bool:
        """Whether the terms are just the inputs' own columns, all of them and in order."""
        in_order = np.array_equal(self.columns, np.arange(len(self.inputs.input_of_column))[:, None])
        return in_order and all(isinstance(factor, Linear) for factor in self.factors)

    @cached_property
    def names(self) -> tuple[str, ...]:
        column_names = self.inputs.column_names
        # As in R, backticks keep the name a:b apart from the product of a and b.
        quoted = [f"`{name}`" if ":" in name or "^" in name else name for name in column_names]
        factor_names = [factor.name(quoted[factor.column]) for factor in self.factors]
        taken, names = set(column_names), []
        for row in self.members.tolist():
            members = [k for k in row if k != NONE]
            first = self.factors[members[0]]
            if len(members) == 1 and isinstance(first, Linear):
                names.append(column_names[first.column])
            else:
                names.append(distinct_name(":".join(factor_names[k] for k in members), taken))
        return tuple(names)

    def each(self, column: Callable[[int], Floats], chosen: Ints) -> Iterable[Floats]:
        """Yield the values of the ``chosen`` terms, given each column's. Their shapes need only broadcast."""

        @cache
        def values(k: int) -> Floats:
            return self.factors[k].values(column(self.factors[k].column))

        for row in self.members[chosen].tolist():
            yield reduce(np.multiply, [values(k) for k in row if k != NONE])

    def values(self, X: Floats, chosen: Ints | None = None) -> Floats:
        """Return the ``chosen`` terms of encoded rows, or all of them."""
        chosen = np.arange(len(self)) if chosen is None else chosen
        out = np.empty((len(chosen), len(X)))
        for row, values in zip(out, self.each(lambda j: X[:, j], chosen), strict=True):
            row[:] = values
        return out.T

    def _parents(self) -> Ints:
        numbers: dict[object, int] = {}
        parents = self._by_member([numbers.setdefault(factor.parent, len(numbers)) for factor in self.factors], NONE)
        if parents.shape[1] == 1:
            parents = np.column_stack([parents, np.full(len(self), NONE)])
        is_power = (parents[:, 1] == NONE) & (self.orders > 1)
        parents[is_power, 1] = parents[is_power, 0]
        return parents

    def _penalty_factor(self, by_column: Floats | None) -> Floats | None:
        """A column that is forced in has only its slope forced."""
        if by_column is None:
            return None
        own = np.append(by_column, 1.0)[self.columns]
        return np.where(self.kinds == "linear", own[:, 0], np.where(own == 0, 1.0, own).prod(axis=1))

    def expand(self, problem: Problem) -> Problem:
        """Return the problem with a column for each term."""
        if self.are_the_columns:
            return problem
        return replace(
            problem,
            X=self.values(problem.X),
            inputs=Inputs(len(self), self.names, {}),
            makeup=Makeup(self.inputs, self.owners, self._parents()),
            penalty_factor=self._penalty_factor(problem.penalty_factor),
        )
