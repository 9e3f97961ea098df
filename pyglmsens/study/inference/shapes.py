"""Tests for the effects that a slope misses: a curve, and a product with another input.

Both use ranks and clipped residuals, since powers and products of raw values would rest on a few extreme runs.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.polynomial import legendre
from scipy import special

from pyglmsens.base.arrays import Bools, Floats, Ints
from pyglmsens.study.inference.background import EXPLAINED, Background
from pyglmsens.study.inference.neighbours import Pool
from pyglmsens.study.inference.regression import Regression, lengths
from pyglmsens.study.inference.scores import score

_DEGREES = (2, 3, 4)
_FEWEST_VALUES = 20
_CLIP = 3.0  # root mean squares
_CLIPPINGS = 3
MOST_PARTNERS = 1200
_LEADERS = 5  # the partners with the largest effects, on which half of the test's chance is spent
_DIGITS = 12  # values that agree so far are ties


def _unit(regression: Regression, values: Floats) -> Floats:
    vectors = regression.centred(values)
    sizes = lengths(vectors)
    return vectors / np.where(sizes > EXPLAINED, sizes, np.inf)[:, None]


def normal_scores(regression: Regression, vectors: Floats) -> Floats:
    """Inputs that are correlated through a normal copula depend linearly on each other in these scores."""
    return _unit(regression, special.ndtri((_positions(regression, vectors) + 1) / 2))


def are_coarse(regression: Regression, vectors: Floats) -> Bools:
    """Mark the columns with so few values that what their neighbours leave of them still tells what those are."""
    return np.count_nonzero(np.diff(np.sort(_positions(regression, vectors))), axis=1) < _FEWEST_VALUES


def _positions(regression: Regression, vectors: Floats) -> Floats:
    """Return each run's rank, spread evenly between -1 and 1."""
    values = (vectors / regression.roots).round(_DIGITS)
    ranks = np.empty(values.shape)
    np.put_along_axis(ranks, np.argsort(values), np.arange(1, regression.n_runs + 1), axis=1)
    has_ties = (np.diff(np.sort(values)) == 0).any(axis=1)
    ranks[has_ties] = pd.DataFrame(values[has_ties].T).rank().to_numpy().T  # which takes ten times as long
    return (2 * ranks - 1) / regression.n_runs - 1


def _clipped(regression: Regression, residuals: Floats) -> Floats:
    pulls = residuals * regression.roots
    for _ in range(_CLIPPINGS):
        limits = _CLIP * lengths(pulls)[:, None] / np.sqrt(regression.n_runs)
        pulls = np.clip(pulls, -limits, limits)
    pulls = pulls / regression.roots
    return pulls - np.outer(pulls @ regression.constant, regression.constant)


class Shapes:
    """``pool`` holds the inputs' first-order columns, the strongest first, grouped by input."""

    def __init__(self, background: Background, pool: Pool) -> None:
        self._background = background
        self._regression = regression = background.regression
        self._pool = pool
        self._partners = _positions(regression, pool.columns[:MOST_PARTNERS])
        self._partner_inputs = pool.groups[:MOST_PARTNERS]

    @cached_property
    def _normal_pool(self) -> Pool:
        return replace(self._pool, columns=normal_scores(self._regression, self._pool.columns))

    def p_values(
        self, columns: Floats, inputs: Ints, n_neighbours: Ints, residuals: Floats, widening: Floats
    ) -> tuple[Floats, Floats]:
        """Return each column's p-value for a curve and for a product, given the residuals without its input."""
        regression = self._regression
        positions = _positions(regression, columns)
        is_coarse = np.zeros(len(columns), np.bool_)
        if len(shared := np.flatnonzero(n_neighbours)):
            is_coarse[shared] = are_coarse(regression, columns[shared])
            own = self._normal_pool.own_parts(normal_scores(regression, columns[shared]), inputs[shared])[0]
            # Ranks would undo the balance between a coarse column and its neighbours.
            positions[shared] = np.where(is_coarse[shared, None], own / regression.roots, _positions(regression, own))
        residuals = _clipped(self._regression, residuals)
        curves = np.where(is_coarse, 1.0, self._curves(positions, residuals, widening))
        return curves, self._products(_unit(self._regression, positions), inputs, residuals, widening)

    def _test(self, probes: Floats, residuals: Floats, widening: Floats) -> Floats:
        return score(self._background, probes, probes, residuals, spent=1.0).widened(widening).tail_p_values

    def _curves(self, positions: Floats, residuals: Floats, widening: Floats) -> Floats:
        probes = (_unit(self._regression, legendre.Legendre.basis(degree)(positions)) for degree in _DEGREES)
        return len(_DEGREES) * np.array([self._test(one, residuals, widening) for one in probes]).min(axis=0)

    def _products(self, probes: Floats, inputs: Ints, residuals: Floats, widening: Floats) -> Floats:
        """Test each probe against the residual times its best partner, and allow for the choice."""
        is_other = inputs[:, None] != self._partner_inputs
        is_leader = is_other & (np.cumsum(is_other, axis=1) <= _LEADERS)
        chances = is_other / np.maximum(is_other.sum(axis=1), 1)[:, None] / 2
        chances += is_leader / np.maximum(is_leader.sum(axis=1), 1)[:, None] / 2
        pulls = (probes * residuals) @ self._partners.T
        variances = residuals**2 @ (self._partners**2).T / self._regression.n_runs
        with np.errstate(divide="ignore", invalid="ignore"):
            best = np.nan_to_num(pulls**2 / variances / 2 + np.log(chances), nan=-np.inf).argmax(axis=1)
            return self._test(probes, residuals * self._partners[best], widening) / chances[np.arange(len(best)), best]
