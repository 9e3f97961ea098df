"""Arrays laid out for vector instructions, and the counters that kernels keep."""

import ctypes
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np

from pyglmsens.base.arrays import Floats

# A record of numbers that kernels change in place. They write ``tally.passes``, and Python writes ``tally["passes"]``.
Tally: TypeAlias = Any

LANES = 8  # doubles in a cache line
_CLASHING_WIDTH = 512  # doubles in 4 kB

unsigned = cast(Callable[[int], int], np.uint64)  # as an index in a kernel, it spares a check for negative ones
variable = cast(Callable[[int], int], np.int64)  # numba compiles a function anew for each literal that it is given


def padded(length: int) -> int:
    """Round up to whole cache lines, avoiding multiples of 4 kB, at which rows compete for the same cache slots."""
    length = -(-length // LANES) * LANES
    return length + LANES if length and length % _CLASHING_WIDTH == 0 else length


def matrix(rows: int, width: int) -> Floats:
    """Return an uninitialised matrix, at least ``width`` wide, whose rows start on cache lines."""
    width = padded(width)
    if not rows:
        return np.empty((0, width))
    buffer = np.empty(rows * width + LANES)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(buffer)) // 8 % LANES  # quicker than buffer.ctypes.data
    return buffer[start : start + rows * width].reshape(rows, width)


def vectors(count: int, length: int) -> Floats:
    """Return zeroed, aligned vectors as the rows of a matrix."""
    rows = matrix(count, length)
    rows.fill(0.0)
    return rows


def new_tally(fields: np.dtype[np.void]) -> Tally:
    return np.zeros(1, fields)[0]
