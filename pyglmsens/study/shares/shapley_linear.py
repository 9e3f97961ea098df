"""Shapley effects where everything is linear, so that covariances say all.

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
_CELLS = 1_000_000  # of the factors that are made at once
_FEWEST_PAIRS = 4
_MOST_PAIRS = 250


def _orders(count: int) -> Ints:
    """Return all orders, or else some in which each input's places are evenly spread, followed by their reverses."""
    if count <= _MOST_FOR_ALL_ORDERS:
        return np.array(list(permutations(range(count))))
    n_pairs = int(np.clip(_CELLS // count**2, _FEWEST_PAIRS, _MOST_PAIRS))
    random = np.random.RandomState(0)
    strata = random.random_sample((n_pairs, count)).argsort(axis=0)
    places = (strata + random.random_sample(strata.shape)) / (2 * n_pairs)
    orders = np.where(random.random_sample(places.shape) < 0.5, places, 1 - places).argsort(axis=1)
    return np.vstack([orders, orders[:, ::-1]])


def _transposed_inverses(factors: Floats) -> Floats:
    from scipy.linalg import lapack

    return np.array([lapack.dtrtri(factor.T)[0] for factor in factors])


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
    inverse = _transposed_inverses(factor)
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
    definite = correlation + (RIDGE + shortfall) * np.eye(count)
    batches = np.array_split(orders, min(len(orders), 1 + len(orders) * count**2 // _CELLS))
    gains = np.vstack([_mean_gains(definite, effects, batch, n_runs) for batch in batches])
    parts = gains.mean(axis=0).clip(min=0.0)
    whole = parts.sum() or 1.0
    found = Parts(variance * unit**2, parts / whole * variance * unit**2, np.zeros(count))
    if count <= _MOST_FOR_ALL_ORDERS:
        return found
    pairs = np.mean(np.split(gains, 2), axis=0)
    return found._replace(errors=pairs.std(axis=0, ddof=1) / np.sqrt(len(pairs)) / whole, copies=len(pairs))
