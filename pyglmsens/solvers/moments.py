"""Kernels that lay the data out and find every training set's means and variances in one pass."""

import math
from typing import NamedTuple

from pyglmsens.base.arrays import ROUNDING, Bools, Floats, Ints
from pyglmsens.runtime.jit import kernel, subkernel
from pyglmsens.solvers import blas
from pyglmsens.solvers.lanes import load, store
from pyglmsens.solvers.memory import LANES, unsigned

_TILE = 64
# A variance found by subtraction is recomputed if it is a smaller share than this of what it was subtracted from.
_SAFE_SHARE = 1e-3


class Folds(NamedTuple):
    """Training set f leaves out rows ``starts[f]:stops[f]``. The last leaves out none."""

    weights: Floats  # by row; they sum to 1
    starts: Ints
    stops: Ints
    shares: Floats  # of the weight, that each training set keeps


class Moments(NamedTuple):
    """A stored column is the original one less its centre, divided by its unit."""

    centres: Floats
    units: Floats
    means: Floats  # of the stored columns; training sets by columns, as are the next two
    variances: Floats
    delicate: Bools  # whether the column varies mostly in the held-out rows


@kernel
def gather(source: Floats, is_transposed: bool, rows: Ints, first: int, last: int, out: Floats) -> None:
    """Copy ``rows`` of columns ``first`` to ``last`` into rows of ``out``, whose padding may get any of them."""
    n = len(rows)
    if is_transposed:
        for j in range(first, last):
            column = source[j]
            target = out[j]
            for i in range(n):
                target[i] = column[unsigned(rows[i])]
        return
    for top in range(0, n, _TILE):
        for j in range(first, last, LANES):
            for i in range(top, min(top + _TILE, n), LANES):
                columns = blas.columns_of(source, blas.eight_of(rows, i, n), j, last - j)
                for c in range(LANES):
                    if j + c < last:
                        store(out, (j + c, i), columns[c])


@subkernel
def _recomputed(z: Floats, weights: Floats, start: int, stop: int, centre: float) -> tuple[float, float]:
    """Return the mean and variance outside ``start:stop`` by two passes. A constant's variance is exactly 0."""
    total = weighted = squares = 0.0
    low = math.inf
    high = -math.inf
    for i in range(len(weights)):
        if weights[i] > 0 and not start <= i < stop:
            total += weights[i]
            weighted += weights[i] * z[i]
            low = min(low, z[i])
            high = max(high, z[i])
    mean = weighted / total
    if high - low <= ROUNDING * max(abs(centre), abs(centre + mean)):
        return mean, 0.0
    for i in range(len(weights)):
        if not start <= i < stop:
            squares += weights[i] * (z[i] - mean) ** 2
    return mean, squares / total


@kernel
def centre_and_measure(data: Floats, folds: Folds, centred: bool, first: int, last: int, out: Moments) -> None:
    """Centre and scale rows ``first`` to ``last`` of ``data`` in place, and describe them in each training set."""
    weights, starts, stops, shares = folds
    centres, units, means, variances, delicate = out
    n = len(weights)
    everything = len(starts) - 1
    for j in range(first, last):
        z = data[j]
        centre = size = 0.0
        for i in range(n):
            centre += weights[i] * z[i]
            size += weights[i] * abs(z[i])
        # A power of two changes no digit, and keeps squares within range.
        units[j] = math.ldexp(1.0, math.frexp(size)[1])
        centres[j] = centre if centred else 0.0
        shift = centres[j]
        shrink = 1.0 / units[j]
        for i in range(n):
            z[i] = (z[i] - shift) * shrink
        for i in range(n, len(z)):
            z[i] = 0.0
        total = total_squares = 0.0
        for f in range(everything + 1):
            # The last set holds nothing out; without folds, its pass supplies the totals.
            start, stop = (starts[f], stops[f]) if everything else (0, n)
            part = z[start:]
            part_weights = weights[start:]
            held = held_squares = 0.0
            for i in range(stop - start):
                held += part_weights[i] * part[i]
                held_squares += part_weights[i] * part[i] * part[i]
            total += held
            total_squares += held_squares
            # Until the next loop, these hold the sums that each set leaves out.
            means[f, j] = held
            variances[f, j] = held_squares
        means[everything, j] = variances[everything, j] = 0.0
        for f in range(everything + 1):
            mean = (total - means[f, j]) / shares[f]
            variance = (total_squares - variances[f, j]) / shares[f] - mean * mean
            delicate[f, j] = variance * shares[f] <= _SAFE_SHARE * total_squares or variance <= ROUNDING**2
            if delicate[f, j]:
                mean, variance = _recomputed(z, weights, starts[f], stops[f], shift * shrink)
            means[f, j] = mean
            variances[f, j] = variance


@kernel
def accumulate(source: Floats, sign: float, target: Floats, mirror: bool) -> None:
    """Set the lower triangle of ``target`` to that of ``source + sign * target``, and mirror it if asked."""
    size = len(source)
    for top in range(0, size, LANES):
        bottom = min(top + LANES, size)
        for j in range(top, bottom):
            for k in range(0, top, LANES):
                store(target, (j, k), load(source, (j, k)) + sign * load(target, (j, k)))
            for k in range(top, j + 1):
                target[j, k] = target[k, j] = source[j, k] + sign * target[j, k]
        if not mirror:
            continue
        rows = blas.strip_within(top, size)
        for k in range(0, top, LANES):
            columns = blas.columns_of(target, rows, k, LANES)
            for c in range(LANES):
                store(target, (k + c, top), columns[c])
