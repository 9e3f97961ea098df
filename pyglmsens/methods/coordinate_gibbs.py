"""Gibbs draws of one coefficient at a time, under the normal priors of ``normal_prior``.

A sweep over p coefficients costs p^2 operations where a joint draw costs p^3 / 3. But it forgets its start only slowly
if the coefficients are strongly correlated, so ``sweeps_to_forget`` measures which is cheaper.
"""

import math

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import kernel
from pyglmsens.solvers import blas

_FORGOTTEN = 0.1  # what may be left of a draw's distance from the mean
_FEWEST_SWEEPS = 4  # in which sigma and lambda move about as far as in one joint step
_COLUMNS_PER_SWEEP = 30  # a joint step takes at least as long as one sweep for each so many columns


@kernel
def sweep(gram: Floats, ratios: Floats, order: Ints, noise: Floats, theta: Floats, slack: Floats) -> None:
    """Draw each of ``theta`` given the others.

    ``noise`` is sigma times standard normal draws. ``slack`` is Z'(y - Z theta), and stays so. The ``order``
    should be random: a fixed one takes hundreds of sweeps to forget if the columns share a common factor.
    """
    p = len(theta)
    for j in order:
        precision = gram[j, j] + 1.0 / ratios[j]
        mean = (slack[j] + gram[j, j] * theta[j]) / precision
        drawn = mean + noise[j] / math.sqrt(precision)
        blas.add(gram[j], theta[j] - drawn, slack, p)
        theta[j] = drawn


def sweeps_to_forget(gram: Floats, ratios: Floats, deviation: Floats, random: np.random.Generator) -> int:
    """Count the sweeps that forget a draw's ``deviation`` from the mean. Return 0 if a joint draw is cheaper."""
    p = len(ratios)
    most = p // _COLUMNS_PER_SWEEP
    if most < _FEWEST_SWEEPS:
        return 0
    # Two chains with the same noise differ by a vector that is swept with no noise and no response.
    left = deviation.copy()
    slack = -gram @ left
    for count in range(1, most + 1):
        sweep(gram, ratios, random.permutation(p), np.zeros(p), left, slack)
        if np.abs(left).max() <= _FORGOTTEN * np.abs(deviation).max():
            return max(count, _FEWEST_SWEEPS)
    return 0
