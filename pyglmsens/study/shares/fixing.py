"""Which inputs can be held at their nominal values."""

from bisect import bisect_right

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import warn
from pyglmsens.study.shares.intervals import Uncertainty, variance_inflation
from pyglmsens.study.shares.lattice import Parts
from pyglmsens.study.shares.population import Population, variance_of


def _nominal_row(population: Population, centres: Floats, use_distributions: bool) -> Floats:
    """Return the nominal values as an encoded row. That of a text input is its likeliest level."""
    row = centres.copy()
    inputs = population.inputs
    for position in population.used:
        if position in inputs.levels:
            values, weights = population.marginal(position)
            levels, codes = np.unique(values, axis=0, return_inverse=True)
            row[inputs.columns(position)] = levels[np.bincount(codes.ravel(), weights).argmax()]
        elif use_distributions and population.space is not None:
            row[inputs.columns(position)] = population.space.nominal[inputs.names[position]]
    return row


class _Losses:
    """Bounds the mean squared change in the simulator, as a share of its variance, when inputs are held."""

    def __init__(self, population: Population, nominal: Floats) -> None:
        self._inputs = population.inputs
        self._used = set(population.used)
        self._nominal = nominal
        rows, self._weights = population.joint
        self._probe = population.surrogate.probe(rows)
        self._uncertainty = Uncertainty(population, variance_of(self._probe.base, self._weights))
        self._inflation = variance_inflation(population)
        self._inflation[population.runs.constant_inputs] = np.inf  # the runs say nothing about them

    def _of_surrogate(self, held: Ints) -> float:
        moves = {j: self._nominal[None, None, self._inputs.columns(j)] for j in held.tolist() if j in self._used}
        return float(np.average(self._probe.change(moves)[0] ** 2, weights=self._weights)) if moves else 0.0

    def at_most(self, sets: list[Ints]) -> Floats:
        parts = np.array([self._of_surrogate(held) for held in sets])
        inflation = np.array([self._inflation[held].max(initial=1.0) for held in sets])
        found = Parts(self._uncertainty.explained, parts, np.zeros(len(sets)))
        return self._uncertainty.bounded(found, inflation).upper


def fixable_inputs(population: Population, loss: float, centres: Floats, *, centres_are_nominal: bool) -> list[str]:
    """Take inputs from the least harmful up, for as long as holding them all loses no more than ``loss``."""
    losses = _Losses(population, _nominal_row(population, centres, use_distributions=not centres_are_nominal))
    inputs = population.inputs
    nothing = np.empty(0, np.int64)
    floor, *alone = losses.at_most([nothing, *np.arange(inputs.count)[:, None]])
    if floor > loss:
        warn(
            f"Up to {100 * floor:.2g}% of the variance is unexplained and could belong to any input, so none can be "
            f"fixed for a loss of {100 * loss:.2g}%. Allow a larger loss, or add runs."
        )
        return []
    order = np.argsort(alone, kind="stable")[: np.count_nonzero(np.array(alone) <= loss)]
    count = bisect_right(range(1, len(order) + 1), loss, key=lambda count: losses.at_most([order[:count]])[0])
    return [inputs.names[position] for position in np.sort(order[:count])]
