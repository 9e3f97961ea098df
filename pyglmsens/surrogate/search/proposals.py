"""Which terms are worth a close look next: the neighbours of those in the fit that most resemble its residual.

A neighbour is a *stem* times one more factor. The stems are the terms in the fit, whole or with a factor taken out, so
one matrix product scores every way to add an input to a term, to change a power or to exchange an input.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.surrogate.search.library import LEAST_BREAK_GAIN, LOW_DEGREE, MOST_FACTORS, Library, Term

LEADING_COLUMNS = 30  # these get high powers, and products of any factors
BROKEN_COLUMNS = 10  # these get steps and hinges
LEADING_STEMS = 20  # these are multiplied by every column
ENTERING_DEGREE = 2  # the highest with which a column enters the fit in a product
SUSPECTS = 10  # columns that may act only through products
DEGREES_AHEAD = 3  # of a column's highest in the fit
COST_SHARE = 0.3  # resemblance understates what a term would gain, so it is set against only this share of the cost
_DECIMALS = 6  # of a merit. Equal candidates keep their order, so that rounding never decides


class Current(NamedTuple):
    """The fit so far. Arrays over the runs are multiplied by ``roots``, the square roots of their shares."""

    terms: list[Term]  # the strongest first
    roots: Floats
    basis: Floats  # runs by orthonormal columns that span the fit
    residual: Floats


def shortened(term: Term) -> list[Term]:
    """Return the term without each of its factors in turn."""
    return [term[:k] + term[k + 1 :] for k in range(len(term))]


def _suspects(library: Library, current: Current) -> Ints:
    """An input that acts only through a product has no slope, but the residuals are larger at its ends."""
    widening = (library.standardised**2 - 1) @ current.residual**2 / (current.residual @ current.residual)
    return np.argsort(-widening.round(_DECIMALS), kind="stable")[:SUSPECTS]


def _factors_of_leading(library: Library, used: Ints, leading: Ints) -> Ints:
    highest = np.zeros(len(library.first_order), np.int64)
    np.maximum.at(highest, library.columns[used], library.degrees[used])
    allowed = np.maximum(highest + DEGREES_AHEAD, LOW_DEGREE)
    return np.flatnonzero(np.isin(library.columns, leading) & (library.degrees <= allowed[library.columns]))


class _Scorer:
    def __init__(self, library: Library, current: Current, used: Ints, input_cost: float, count: int) -> None:
        self._library = library
        self._current = current
        self._count = count
        is_new = ~np.isin(library.owners, library.owners[used]) & (library.owners >= 0)
        self._costs = COST_SHARE * (library.costs + input_cost * is_new)

    def best(self, stems: Sequence[Term], factors: Ints) -> list[tuple[float, Term]]:
        """Return the most promising products of a stem and a factor, each with its merit."""
        library = self._library
        terms, roots, _, residual = self._current
        table = library.table(stems)
        stem_values = library.values(table) * roots
        factor_values = library.values(factors[:, None])
        lengths = np.maximum(stem_values**2 @ (factor_values**2).T, 1e-12)
        mean_square = residual @ residual / (len(residual) - len(terms))
        merits = ((stem_values * residual) @ factor_values.T) ** 2 / lengths / mean_square
        merits -= self._costs[table].sum(axis=1)[:, None] + self._costs[factors]
        for owners in library.owners[table].T:
            merits[owners[:, None] == library.owners[factors]] = -np.inf
        merits = merits.round(_DECIMALS).ravel()
        if len(merits) == 0:
            return []
        least = np.partition(merits, -min(self._count, len(merits)))[-min(self._count, len(merits))]
        places = np.flatnonzero((merits >= least) & np.isfinite(merits))
        stem_places, factor_places = np.divmod(places, len(factors))
        found = zip(merits[places].tolist(), stem_places.tolist(), factors[factor_places].tolist(), strict=True)
        return [(merit, tuple(sorted((*stems[stem], factor)))) for merit, stem, factor in found]


def propose(library: Library, current: Current, input_cost: float, count: int) -> list[Term]:
    """Return the terms in the fit, then their parts and any new breaks, then ``count`` neighbours."""
    terms = current.terms
    used = np.array([factor for term in terms for factor in term], np.int64)
    leading = np.array(list(dict.fromkeys(library.columns[used].tolist()))[:LEADING_COLUMNS], np.int64)
    library.add_high_degrees(leading)
    least_gain = LEAST_BREAK_GAIN * float(np.mean(current.residual**2))
    basis = np.ascontiguousarray(np.column_stack([current.basis, current.residual]))
    breaks = library.add_breaks(leading[:BROKEN_COLUMNS].tolist(), current.roots, basis, least_gain)

    parts = [part for term in terms if len(term) > 1 for part in shortened(term)]
    slopes = [(factor,) for factor in library.first_order[leading].tolist()]
    suspects = [(factor,) for factor in library.first_order[_suspects(library, current)].tolist()]
    extendable = [term for term in terms if len(term) < MOST_FACTORS]
    stems = list(dict.fromkeys([(), *extendable, *parts, *slopes, *((factor,) for factor in used.tolist())]))

    # A term can be reached from several stems, so more are scored than are wanted.
    scorer = _Scorer(library, current, used, input_cost, 2 * count)
    is_other = ~np.isin(library.columns, leading) & (library.degrees > 0)
    scored = scorer.best(stems, _factors_of_leading(library, used, leading))
    scored += scorer.best([()], np.flatnonzero(is_other))
    leading_stems = list(dict.fromkeys(extendable[:LEADING_STEMS] + suspects))
    scored += scorer.best(leading_stems, np.flatnonzero(is_other & (library.degrees <= ENTERING_DEGREE)))
    scored.sort(key=lambda one: -one[0])

    certain = dict.fromkeys([*terms, *slopes, *parts, *((factor,) for factor in breaks)])
    neighbours = dict.fromkeys(term for _, term in scored if term not in certain)
    return [*certain, *list(neighbours)[:count]]
