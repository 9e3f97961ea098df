"""Arrays laid out for vector instructions."""

import numpy as np

from pyglmsens.core.arrays import Floats

LANES = 8  # doubles in a cache line


def padded(length: int) -> int:
    """Round up to whole cache lines, avoiding multiples of 4 kB, at which rows compete for the same cache slots."""
    length = -(-length // LANES) * LANES
    return length + LANES if length and length % 512 == 0 else length


def matrix(rows: int, width: int) -> Floats:
    """Return an uninitialised matrix, at least ``width`` wide, whose rows start on cache lines."""
    width = padded(width)
    buffer = np.empty(rows * width + LANES)
    start = -buffer.ctypes.data // 8 % LANES
    return buffer[start : start + rows * width].reshape(rows, width)


def vectors(count: int, length: int) -> Floats:
    """Return zeroed, aligned vectors as the rows of a matrix."""
    rows = matrix(count, length)
    rows.fill(0.0)
    return rows
