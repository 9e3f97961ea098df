"""Shapley effects where everything is linear, so that covariances say all (Lindeman, Merenda and Gold, 1980).

An input's effect is the variance that it explains beyond a set of others, averaged over the sets of each size and then
over the sizes. One order of the inputs gives every input a set of every size: the first so many of the others. All of
those gains follow from one Cholesky factor and its inverse, so a few orders serve even for a thousand inputs.
"""

from itertools import permutations

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.study.shares.dependence import RIDGE
from pyglmsens.study.shares.lattice import Parts

_MOST_FOR_ALL_ORDERS = 6
_CELLS = 500_000  # of all the factors together
_FEWEST_ORDERS = 4
_MOST_ORDERS = 2000


def _orders(count: int) -> Ints:
    if count <= _MOST_FOR_ALL_ORDERS:
        return np.array(list(permutations(range(count))))
    n_orders = int(np.clip(_CELLS // count**2, _FEWEST_ORDERS, _MOST_ORDERS))
    return np.random.RandomState(0).random_sample((n_orders, count)).argsort(axis=1)


def _inverses(factors: Floats) -> Floats:
    from scipy.linalg import lapack

    return np.array([lapack.dtrtri(factor.T, lower=0)[0].T for factor in factors])


def _sums_from(values: Floats) -> Floats:
    """Sum the last axis from each place to its end."""
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


def _mean_gains(correlation: Floats, effects: Floats, orders: Ints, n_runs: float) -> Floats:
    """Return, for each order and input, the input's mean gain over the first 0, 1, 2, ... of the others."""
    count = len(effects)
    factor = np.linalg.cholesky(correlation[orders[:, :, None], orders[:, None, :]])
    steps = np.einsum("oj,ojk->ok", effects[orders], factor)[:, None, :]  # the response's parts, in order
    # Below, entry (j, k) is for the input in place j and a set of k others.
    # If k <= j, the set is the first k inputs, and j would be added to it.
    gains = _sums_from(factor * steps) ** 2 / _sums_from(factor**2).clip(min=RIDGE)
    # If k > j, the set is what the first k + 1 inputs leave when j is dropped.
    inverse = _inverses(factor).transpose(0, 2, 1)
    losses = np.cumsum(inverse * steps, axis=-1) ** 2 / np.cumsum(inverse**2, axis=-1).clip(min=RIDGE)
    is_added = np.tri(count, dtype=bool)
    gains = np.where(is_added, gains, losses)
    if n_runs > count + 1:
        # In a sample, each input explains a little by chance. Take that off, as the adjusted R^2 does.
        left = _sums_from(steps**2)
        left_without = np.where(is_added, left, left - steps**2 + gains)
        inflation = 1 / (1 - np.arange(count + 1) / (n_runs - 1))
        gains = gains * inflation[1:] - left_without * np.diff(inflation)
    return np.take_along_axis(gains.mean(axis=-1), orders.argsort(axis=1), axis=1)


def linear_parts(correlation: Floats, effects: Floats, n_runs: float = np.inf) -> Parts:
    """Share out the variance of ``sum(effects * x)``, for standardised inputs x seen in ``n_runs`` runs."""
    count = len(effects)
    unit = np.abs(effects).max() or 1.0
    effects = effects / unit
    variance = max(float(effects @ correlation @ effects), 0.0)
    # Given correlations are often rounded, and so fall a little short of being possible.
    shortfall = 0.0 if np.isfinite(n_runs) else max(-np.linalg.eigvalsh(correlation)[0], 0.0)
    orders = _orders(count)
    gains = _mean_gains(correlation + (RIDGE + shortfall) * np.eye(count), effects, orders, n_runs)
    parts = gains.mean(axis=0).clip(min=0.0)
    whole = parts.sum() or 1.0
    errors = np.zeros(count)
    if count > _MOST_FOR_ALL_ORDERS:
        errors = gains.std(axis=0, ddof=1) / np.sqrt(len(orders)) / whole
    return Parts(variance * unit**2, parts / whole * variance * unit**2, errors, len(orders))
