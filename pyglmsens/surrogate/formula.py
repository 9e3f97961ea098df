"""The readable surrogate: a sum of terms."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, product

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.problem import NONE
from pyglmsens.surrogate.model import Marginal, Probe, Surrogate
from pyglmsens.surrogate.scales import PLAIN, Scale
from pyglmsens.surrogate.terms import Terms


@dataclass(frozen=True, eq=False)
class Formula(Surrogate):
    """``intercept + sum(coefficients * terms)``, on ``scale``."""

    terms: Terms
    intercept: float
    coefficients: Floats
    scale: Scale = PLAIN

    @cached_property
    def used_terms(self) -> Ints:
        return np.flatnonzero(self.coefficients)

    @cached_property
    def used_inputs(self) -> Ints:
        return np.setdiff1d(self.terms.owners[self.used_terms], [NONE])

    @property
    def estimates(self) -> Floats:
        """Each term's coefficient as users read it."""
        estimates = np.zeros(len(self.terms))
        estimates[self.used_terms] = self.coefficients[self.used_terms] * self.terms.to_estimates[self.used_terms]
        return estimates

    @property
    def slopes(self) -> Floats | None:
        return self.coefficients if self.terms.are_the_columns and not self.scale.is_log else None

    def sum_of(self, column: Callable[[int], Floats], chosen: Ints) -> Floats | float:
        """Add up the ``chosen`` terms, given each column's values."""
        pairs = zip(self.coefficients[chosen].tolist(), self.terms.each(column, chosen), strict=True)
        return sum((coefficient * values for coefficient, values in pairs), 0.0)

    def evaluate(self, X: Floats) -> Floats:
        return self.scale.to_response(self.on_own_scale(X))

    def on_own_scale(self, X: Floats) -> Floats:
        if self.terms.are_the_columns:
            return X @ self.coefficients + self.intercept
        return np.full(len(X), self.intercept) + self.sum_of(lambda j: X[:, j], self.used_terms)

    def probe(self, X: Floats) -> Probe:
        return _FormulaProbe(self, X)

    def variance_components(self, marginals: Mapping[int, Marginal]) -> dict[tuple[int, ...], float] | None:
        return None if self.scale.is_log else dict(_Decomposition(self, marginals).variances())


class _FormulaProbe(Probe):
    """Evaluates only the terms that hold a moved input."""

    surrogate: Formula

    @cached_property
    def _sums(self) -> Floats:
        return self.surrogate.on_own_scale(self.X)

    def change(self, moves: Mapping[int, Floats]) -> Floats:
        formula = self.surrogate
        moved: dict[int, Floats] = {}
        for position, values in moves.items():
            first = formula.inputs.columns(position).start
            moved |= {first + k: values[..., k] for k in range(values.shape[-1])}
        used = formula.used_terms
        touched = used[np.isin(formula.terms.owners[used], list(moves)).any(axis=1)]
        before = formula.sum_of(lambda j: self.X[:, j], touched)
        after = formula.sum_of(lambda j: moved.get(j, self.X[:, j]), touched)
        changes = np.zeros((len(next(iter(moves.values()))), len(self.X))) + after - before
        return formula.scale.to_response(self._sums + changes) - self.base if formula.scale.is_log else changes


class _Decomposition:
    """Splits a formula exactly into uncorrelated parts, one for each set of inputs.

    Each factor is its mean plus a centred rest. Multiplied out, a term gives one product of rests for each subset of
    its inputs, and products that belong to different subsets are uncorrelated.
    """

    def __init__(self, formula: Formula, marginals: Mapping[int, Marginal]) -> None:
        self._formula = formula
        terms = formula.terms
        by_input: dict[int, list[int]] = defaultdict(list)
        for k in np.setdiff1d(terms.members[formula.used_terms], [NONE]).tolist():
            by_input[int(formula.inputs.input_of_column[terms.factors[k].column])].append(k)
        self._owner = {k: position for position, own in by_input.items() for k in own}
        self._place = {k: place for own in by_input.values() for place, k in enumerate(own)}
        self._means: dict[int, float] = {}
        self._covariances: dict[int, Floats] = {}
        for position, own in by_input.items():
            values, weights = marginals[position]
            first = formula.inputs.columns(position).start
            table = np.array([terms.factors[k].values(values[:, terms.factors[k].column - first]) for k in own])
            self._means |= zip(own, np.average(table, axis=1, weights=weights).tolist(), strict=True)
            self._covariances[position] = np.atleast_2d(np.cov(table, aweights=weights, ddof=0))

    def _products_of_rests(self) -> dict[tuple[int, ...], dict[tuple[int, ...], float]]:
        """Return, for each set of inputs, the coefficient of each product of rests."""
        found: dict[tuple[int, ...], dict[tuple[int, ...], float]] = defaultdict(lambda: defaultdict(float))
        for term in self._formula.used_terms:
            members = sorted(
                (k for k in self._formula.terms.members[term].tolist() if k != NONE), key=self._owner.__getitem__
            )
            for is_rest in product((True, False), repeat=len(members)):
                if rests := tuple(compress(members, is_rest)):
                    means = np.prod([self._means[k] for k in members if k not in rests])
                    found[tuple(self._owner[k] for k in rests)][rests] += self._formula.coefficients[term] * means
        return found

    def variances(self) -> Iterator[tuple[tuple[int, ...], float]]:
        for positions, coefficients in self._products_of_rests().items():
            covariance = np.ones((len(coefficients), len(coefficients)))
            for position, factors in zip(positions, zip(*coefficients, strict=True), strict=True):
                places = [self._place[k] for k in factors]
                covariance *= self._covariances[position][np.ix_(places, places)]
            vector = np.array(list(coefficients.values()))
            yield positions, max(float(vector @ covariance @ vector), 0.0)
