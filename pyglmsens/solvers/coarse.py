"""A copy of the columns in 16 bits, which bounds their gradients for a quarter of the memory traffic.

Each vector is scaled to the same length and then rounded, so no sum of products can overflow, and the rounding error
has a known bound. The copy only rules columns out. Any that it leaves in are computed from the data.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import inlined, kernel, subkernel
from pyglmsens.solvers import blas, lanes, memory
from pyglmsens.solvers.memory import LANES

Shorts = NDArray[np.int16]

_LENGTH = 32_000.0
_SHORTS_PER_DOUBLE = 4
_SHORTS_PER_LINE = _SHORTS_PER_DOUBLE * LANES


class Coarse(NamedTuple):
    """Stored column j is about ``values[j] * units[j]``."""

    values: Shorts
    units: Floats


def short_matrix(rows: int, width: int) -> Shorts:
    """Return zeros, in rows of whole cache lines."""
    return memory.vectors(rows, -(-width // _SHORTS_PER_DOUBLE)).view(np.int16)


NO_COPY = Coarse(np.empty((0, 0), np.int16), np.empty(0))


@subkernel
def round_off(x: Floats, out: Shorts) -> float:
    """Write ``x`` in whole units, and return the unit."""
    unit = math.sqrt(blas.dot(x, x, len(x))) / _LENGTH
    scale = 1.0 / unit if unit > 0 else 0.0
    for i in range(len(x)):
        out[i] = np.int32(np.rint(x[i] * scale))
    return unit


@kernel
def _round_all(data: Floats, out: Coarse) -> None:
    for j in range(len(data)):
        out.units[j] = round_off(data[j], out.values[j])


def coarse_copy(data: Floats) -> Coarse:
    copy = Coarse(short_matrix(*data.shape), np.empty(len(data)))
    _round_all(data, copy)
    return copy


@inlined
def most_error(length: int) -> float:
    """Bound what rounding changes in the product of two vectors of this length, in whole units (Cauchy-Schwarz)."""
    rounding = math.sqrt(length) / 2
    return rounding * (2 * _LENGTH + rounding) + 1


@subkernel
def dot_rows(matrix: Shorts, rows: Ints, count: int, x: Shorts, out: Floats) -> None:
    """Set ``out[k]`` to the product of ``matrix[rows[k]]`` and the one row of ``x``."""
    for k in range(0, count, LANES):
        eight = blas.eight_of(rows, k, count)
        a = b = c = d = e = f = g = h = lanes.whole_zeros()
        i = 0
        while i < matrix.shape[1]:
            part = lanes.load_shorts(x, (0, i))
            a = lanes.add_products(a, lanes.load_shorts(matrix, (eight[0], i)), part)
            b = lanes.add_products(b, lanes.load_shorts(matrix, (eight[1], i)), part)
            c = lanes.add_products(c, lanes.load_shorts(matrix, (eight[2], i)), part)
            d = lanes.add_products(d, lanes.load_shorts(matrix, (eight[3], i)), part)
            e = lanes.add_products(e, lanes.load_shorts(matrix, (eight[4], i)), part)
            f = lanes.add_products(f, lanes.load_shorts(matrix, (eight[5], i)), part)
            g = lanes.add_products(g, lanes.load_shorts(matrix, (eight[6], i)), part)
            h = lanes.add_products(h, lanes.load_shorts(matrix, (eight[7], i)), part)
            i = lanes.next_line(i + _SHORTS_PER_LINE - LANES)
        lanes.store_first(out, k, count - k, lanes.whole_totals((a, b, c, d, e, f, g, h)))
