"""For each input that the background fit uses, a fit that lacks it.

A residual that never saw an inert input is independent of it, whatever else the fit got wrong. That is what makes the
test valid (Liu, Katsevich, Janson and Ramdas, 2022). For an input that the fit does not use, it is the fit's own.
"""

from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.problem import NONE
from pyglmsens.study.inference.background import Background, fit_background
from pyglmsens.study.inference.neighbours import Pool
from pyglmsens.study.inference.span import Span

# Taking an input's terms out of the fit is quick, but leaves a trace of them in which other columns are free. That
# triples the false alarms among p-values near 0.0001, so inputs between these standard errors get a fit made anew.
_FAINT = 2.3
_BEYOND_DOUBT = 7.0
# On large data they share a few such fits.
_REFITTED_CELLS = 1e6
_FEWEST_REFITS = 4
_MOST_REFITS = 20


class Lacking(NamedTuple):
    residual: Floats
    span: Span  # the columns that least squares has fitted, and perhaps also ``terms``
    terms: Ints  # the input's own

    @property
    def freedom(self) -> int:
        return self.span.freedom + int(np.count_nonzero(self.span.places(self.terms) != NONE))


def _refit(background: Background, owners: Ints, group: list[int]) -> tuple[Floats, Span]:
    """Return the residual of a fit made without some inputs, and its free columns together with their terms."""
    regression = background.regression
    without = np.flatnonzero(np.isin(owners, group).any(axis=1))
    terms = np.intersect1d(background.used.members, without)
    # Neighbours that only stand in for a missing input would, if free, take much of its effect away.
    others = np.setdiff1d(background.candidates, background.free.members)
    pool = Pool(regression.columns[others], others, regression.n_independent)
    stand_ins = others[pool.correlated_with(regression.columns[terms])] if len(others) else others
    refit = fit_background(regression, without=without, never_free=stand_ins)
    return refit.residual, Span(regression, np.concatenate([refit.free.members, terms]))


def fits_lacking(background: Background, owners: Ints) -> dict[int, Lacking]:
    """Return them by the input's position. ``owners`` has a row for each column, with the inputs that it holds."""
    regression = background.regression
    members = background.used.members
    fits = {}
    clarity = {}
    for position in np.setdiff1d(owners[members], [NONE]).tolist():
        is_own = (owners[members] == position).any(axis=1)
        residual = background.residual + background.used.owed_to_all(members[is_own], background.fitted)
        fits[position] = Lacking(residual, background.free, members[is_own])
        clarity[position] = background.clarity[is_own].max()

    faint = _FAINT if regression.blocks is None else 0.0  # with blocks, those standard errors are rough
    doubtful = sorted((i for i in fits if faint < clarity[i] < _BEYOND_DOUBT), key=clarity.__getitem__)
    affordable = _REFITTED_CELLS / (regression.n_runs * len(background.candidates))
    n_refits = min(len(doubtful), int(np.clip(affordable, _FEWEST_REFITS, _MOST_REFITS)))
    for first in range(n_refits):
        group = doubtful[first::n_refits]
        residual, span = _refit(background, owners, group)
        unexplained = span.unexplained(residual)
        for position in group:
            terms = fits[position].terms
            fits[position] = Lacking(unexplained + span.owed_to_all(terms, residual), span, terms)
    return fits


def without_own_inputs(vectors: Floats, inputs: Ints, fits: dict[int, Lacking], background: Background) -> Floats:
    """Return what is left of each vector by least squares on the free columns of the fit that lacks its input."""
    spans = [fits[position].span if position in fits else background.free for position in inputs.tolist()]
    left = np.empty(vectors.shape)
    for span in set(spans):
        rows = np.array([own is span for own in spans])
        left[rows] = span.unexplained(vectors[rows])
    for position in fits.keys() & set(inputs.tolist()):
        rows = inputs == position
        left[rows] += fits[position].span.owed_to_all(fits[position].terms, vectors[rows])
    return left
