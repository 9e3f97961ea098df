"""Arrays laid out for vector instructions, and the reuse of large ones."""

import ctypes
import weakref
from typing import Any, TypeAlias

import numpy as np

from pyglmsens.base.arrays import Floats

# A record of numbers that kernels change in place. They write ``tally.passes``, and Python writes ``tally["passes"]``.
Tally: TypeAlias = Any

LANES = 8  # doubles in a cache line
# The system zeroes fresh pages on first touch, which can take as long as solving on them. So the memory of large
# matrices is kept for later ones, up to a limit.
_SMALLEST_KEPT = 2**14
_MOST_KEPT_BYTES = 256_000_000
_spare: dict[int, Floats] = {}  # oldest first. Each use is one dictionary operation, so threads need no lock


def padded(length: int) -> int:
    """Round up to whole cache lines, avoiding multiples of 4 kB, at which rows compete for the same cache slots."""
    length = -(-length // LANES) * LANES
    return length + LANES if length and length % 512 == 0 else length


def _keep(buffer: Floats) -> None:
    if buffer.nbytes <= _MOST_KEPT_BYTES:
        _spare[id(buffer)] = buffer
    kept = 0
    for key, spare in reversed(_spare.copy().items()):
        if (kept := kept + spare.nbytes) > _MOST_KEPT_BYTES:
            _spare.pop(key, None)


def _leased(size: int) -> Floats:
    for key, buffer in reversed(_spare.copy().items()):
        if size <= len(buffer) <= 1.5 * size and _spare.pop(key, None) is not None:
            break
    else:
        buffer = np.empty(size + size // 8)  # resamples differ a little in size, so leave room for the next
    # Views of the lease keep it alive, rather than the buffer behind it.
    lease = np.frombuffer(buffer.data)
    weakref.finalize(lease, _keep, buffer).atexit = False
    return lease


def matrix(rows: int, width: int) -> Floats:
    """Return an uninitialised matrix, at least ``width`` wide, whose rows start on cache lines."""
    width = padded(width)
    size = rows * width + LANES
    buffer = np.empty(size) if size < _SMALLEST_KEPT else _leased(size)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(buffer)) // 8 % LANES  # quicker than buffer.ctypes.data
    return buffer[start : start + rows * width].reshape(rows, width)


def vectors(count: int, length: int) -> Floats:
    """Return zeroed, aligned vectors as the rows of a matrix."""
    rows = matrix(count, length)
    rows.fill(0.0)
    return rows


def new_tally(fields: np.dtype[np.void]) -> Tally:
    return np.zeros(1, fields)[0]
