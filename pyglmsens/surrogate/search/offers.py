"""Terms that the search passed over, but that the Lasso should still be offered.

The search takes only terms that stand out alone. Many small ones may matter together, and of those the Lasso is the
better judge, since it shrinks them. Where they do not, it would only take some by chance.
"""

from itertools import combinations

import numpy as np

from pyglmsens.base.arrays import Bools, Floats
from pyglmsens.surrogate.search.growth import Growth
from pyglmsens.surrogate.search.library import Term

# In standard deviations of a chi-squared. A needless slope accuses an inert input, but a needless square does not.
SLOPES_EVIDENCE = 3.0
SECOND_ORDER_EVIDENCE = 1.5
TESTED_COLUMNS = 6  # the strongest, whose second-order terms would be the largest
OFFERED_COLUMNS = 12


def _matter_together(growth: Growth, values: Floats, evidence: float) -> bool:
    return bool(growth.resemblances(values).sum() > len(values) + evidence * np.sqrt(2 * len(values)))


def other_slopes_matter(growth: Growth, is_left_out: Bools) -> bool:
    return _matter_together(growth, growth.library.standardised[is_left_out], SLOPES_EVIDENCE)


def _second_order(growth: Growth, count: int) -> list[Term]:
    """Return the squares and pairs of so many of the strongest columns, but for those that the search took."""
    library = growth.library
    columns = list(dict.fromkeys(library.columns[factor] for term in growth.terms for factor in term))[:count]
    slopes = sorted(library.first_order[columns].tolist())
    squares = np.flatnonzero(np.isin(library.columns, columns) & (library.degrees == 2))
    terms: list[Term] = [(square,) for square in squares.tolist()]
    terms += [(a, b) for a, b in combinations(slopes, 2) if library.owners[a] != library.owners[b]]
    return [term for term in terms if term not in growth.terms]


def small_second_order_terms(growth: Growth) -> list[Term]:
    """Return further squares and pairs, if they matter together."""
    tested = growth.library.values(growth.library.table(_second_order(growth, TESTED_COLUMNS)))
    return _second_order(growth, OFFERED_COLUMNS) if _matter_together(growth, tested, SECOND_ORDER_EVIDENCE) else []
