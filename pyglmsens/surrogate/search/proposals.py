"""Which terms are worth a close look next: the neighbours of those in the fit that most resemble its residual.

A neighbour is a *stem* times one more factor. The stems are the terms in the fit, whole or with a factor taken out, so
one matrix product scores every way to add an input to a term, to change a power or to exchange an input.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Bools, Floats, Ints
from pyglmsens.problem.problem import NONE
from pyglmsens.surrogate.search.library import LOW_DEGREE, MOST_FACTORS, Library, Term

LEADING_COLUMNS = 30  # these get high powers, and products of any factors
BROKEN_COLUMNS = 10  # these get steps and hinges
LEADING_STEMS = 20  # these are multiplied by every column
ENTERING_DEGREE = 2  # the highest with which a column enters the fit in a product
SUSPECTS = 10  # columns that may act only through products
DEGREES_AHEAD = 3  # of a column's highest in the fit
COST_SHARE = 0.3  # resemblance understates what a term would gain, so it is set against only this share of the cost
LEAST_BREAK_GAIN = 8.0  # in mean squared residuals; a break that gains less is not proposed
_LEAST_SQUARE = 1e-12  # of a product, which may be 0 at every run
_DECIMALS = 6  # of a merit. Equal candidates keep their order, so that rounding never decides


class Current(NamedTuple):
    """The fit so far. Arrays over the runs are multiplied by ``roots``, the square roots of their shares."""

    terms: list[Term]  # the strongest first
    roots: Floats
    basis: Floats  # runs by orthonormal columns that span the fit
    residual: Floats
    strengths: Floats  # by input, about the share of the variance that its terms explain


def shortened(term: Term) -> Iterator[Term]:
    """Yield the term without each of its factors in turn."""
    return combinations(term, len(term) - 1)


def _suspects(library: Library, current: Current) -> Ints:
    """An input that acts only through a product has no slope, but the residuals are larger at its ends."""
    widening = (library.standardised**2 - 1) @ current.residual**2 / (current.residual @ current.residual)
    return np.argsort(-widening.round(_DECIMALS), kind="stable")[:SUSPECTS]


def _are_within_reach(library: Library, used: Ints) -> Bools:
    """Say of each factor whether its degree is low, or not far above one of its column that is in the fit."""
    highest = np.zeros(len(library.first_order), np.int64)
    np.maximum.at(highest, library.columns[used], library.degrees[used])
    return library.degrees <= np.maximum(highest + DEGREES_AHEAD, LOW_DEGREE)[library.columns]


class _Neighbours:
    """Scores products of stems and factors, and keeps the most promising."""

    def __init__(self, library: Library, current: Current, used: Ints, input_cost: float, count: int) -> None:
        self._library = library
        self._current = current
        self._count = count
        is_new = np.ones(library.training.problem.inputs.count + 1, bool)
        is_new[library.owners[used]] = False
        is_new[NONE] = False
        self._costs = COST_SHARE * (library.costs + input_cost * is_new[library.owners])
        self._merits: list[float] = []
        self._stems: list[Term] = []
        self._factors: list[int] = []

    def consider(self, stems: Sequence[Term], factors: Ints) -> None:
        if len(factors) == 0:
            return
        library = self._library
        residual = self._current.residual
        table = library.table(stems)
        stem_values = library.values(table) * self._current.roots
        pulls, squares = library.sums(stem_values * residual, stem_values**2, factors)
        mean_square = residual @ residual / (len(residual) - len(self._current.terms))
        merits = pulls**2 / np.maximum(squares, _LEAST_SQUARE) / mean_square
        merits -= self._costs[table].sum(axis=1)[:, None] + self._costs[factors]
        repeats_an_input = (library.owners[table].T[:, :, None] == library.owners[factors]).any(axis=0)
        merits = np.where(repeats_an_input, -np.inf, merits.round(_DECIMALS)).ravel()
        cut = max(len(merits) - self._count, 0)
        places = np.flatnonzero((merits >= np.partition(merits, cut)[cut]) & np.isfinite(merits))
        stem_places, factor_places = np.divmod(places, len(factors))
        self._merits += merits[places].tolist()
        self._stems += [stems[place] for place in stem_places.tolist()]
        self._factors += factors[factor_places].tolist()

    def best_first(self) -> Iterator[Term]:
        for place in np.argsort(np.negative(self._merits), kind="stable").tolist():
            yield tuple(sorted((*self._stems[place], self._factors[place])))


def _new_breaks(library: Library, current: Current, columns: Ints) -> list[int]:
    least_gain = LEAST_BREAK_GAIN * float(np.mean(current.residual**2))
    basis = np.ascontiguousarray(np.column_stack([current.basis, current.residual]))
    return library.add_breaks(columns.tolist(), current.roots, basis, least_gain)


def _alone(factors: Iterable[int]) -> list[Term]:
    return [(factor,) for factor in factors]


def propose(library: Library, current: Current, input_cost: float, count: int) -> list[Term]:
    """Return the terms in the fit, then their parts and any new breaks, then ``count`` neighbours."""
    terms = current.terms
    used = np.array(list(dict.fromkeys(chain.from_iterable(terms))), np.int64)
    leading = np.array(list(dict.fromkeys(library.columns[used].tolist()))[:LEADING_COLUMNS], np.int64)
    library.add_high_degrees(leading)
    breaks = _alone(_new_breaks(library, current, leading[:BROKEN_COLUMNS]))
    parts = [part for term in terms if len(term) > 1 for part in shortened(term)]
    slopes = _alone(library.first_order[leading].tolist())
    suspects = _alone(library.first_order[_suspects(library, current)].tolist())
    extendable = [term for term in terms if len(term) < MOST_FACTORS]

    is_leading = np.zeros(len(library.first_order), bool)
    is_leading[leading] = True
    of_leading = is_leading[library.columns] & (library.columns != NONE)
    of_others = ~of_leading & (library.degrees > 0)
    # A term can be reached from several stems, so more are kept than are wanted.
    neighbours = _Neighbours(library, current, used, input_cost, 2 * count)
    neighbours.consider(
        stems=list(dict.fromkeys([(), *extendable, *parts, *slopes, *_alone(used.tolist())])),
        factors=np.flatnonzero(of_leading & _are_within_reach(library, used)),
    )
    neighbours.consider(stems=[()], factors=np.flatnonzero(of_others))
    neighbours.consider(
        stems=list(dict.fromkeys(extendable[:LEADING_STEMS] + suspects)),
        factors=np.flatnonzero(of_others & (library.degrees <= ENTERING_DEGREE)),
    )

    proposed = dict.fromkeys([*terms, *slopes, *parts, *breaks])
    wanted = len(proposed) + count
    for term in neighbours.best_first():
        proposed[term] = None
        if len(proposed) == wanted:
            break
    return list(proposed)
