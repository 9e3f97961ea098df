"""What a term must gain to be believed. Among thousands of candidates, some always fit by chance.

Costs are in the units of chi-squared: a term must take about that many mean squared residuals off their sum. They are
highest for the terms that simulators least often have. Each factor's own cost is in ``library``.
"""

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.surrogate.search.library import ONE, Library, Term
from pyglmsens.surrogate.search.proposals import Current, shortened

TERM_COST = 3.0
INPUT_COST = 2.0  # times the log of the number of inputs, once for each input in the fit
ORPHAN_COST = 6.0  # for a product none of whose parts is in the fit
SPIKE_COST = 2.0  # times the log of a term's kurtosis. One that rests on a few runs fits them easily
SURPRISE_COST = 1.5
MOST_SURPRISE = 12.0
ORDER_DECAY = 0.1  # of the variance that a term is expected to explain, for each order after the first
HIGHEST_ORDER = 4  # that a factor counts as: an input that needs such a power may well need higher ones
BREAK_ORDER = 3  # that a step or hinge counts as
LEAST_STRENGTH = 0.3  # of an input, as a share of what is unexplained
_USUAL_KURTOSIS = 2.0  # about that of a uniform input


def input_cost(library: Library) -> float:
    return float(INPUT_COST * np.log(library.training.problem.inputs.count))


def _orphaned(candidates: list[Term], current: Current) -> Floats:
    """Return the share of each candidate's parts that are not in the fit."""
    fitted = {(), *current.terms}
    return np.array([1 - len(fitted.intersection(shortened(term))) / len(term) for term in candidates])


def _spikiness(values: Floats) -> Floats:
    squares = values * values
    kurtosis = values.shape[1] * np.einsum("ij,ij->i", squares, squares)
    return np.log(np.maximum(kurtosis / _USUAL_KURTOSIS, 1))


def _surprise(library: Library, table: Ints, current: Current) -> Floats:
    """Return the log of how far each candidate is expected to lie below the residuals, or 0.

    In a smooth simulator, a term is large only if each of its inputs matters much, and is smaller with each order.
    """
    unexplained = current.residual @ current.residual
    strengths = np.append(np.maximum(current.strengths, LEAST_STRENGTH * unexplained), 1.0)  # NONE picks the last
    orders = np.where(library.degrees == 0, BREAK_ORDER, np.minimum(library.degrees, HIGHEST_ORDER))
    orders[ONE] = 0
    higher_orders = orders[table].sum(axis=1) - 1
    expected = strengths[library.owners[table]].prod(axis=1) * ORDER_DECAY**higher_orders
    surprise = np.log(np.maximum(unexplained / expected, 1))
    return np.where(higher_orders == 0, 0.0, np.minimum(surprise, MOST_SURPRISE))


def term_costs(library: Library, current: Current, candidates: list[Term], table: Ints, values: Floats) -> Floats:
    """Return each candidate's cost, given its row of factors and its centred values of length 1."""
    return (
        TERM_COST
        + library.costs[table].sum(axis=1)
        + ORPHAN_COST * _orphaned(candidates, current)
        + SPIKE_COST * _spikiness(values)
        + SURPRISE_COST * _surprise(library, table, current)
    )
