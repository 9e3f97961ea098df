"""Arrays laid out for vector instructions, and the reuse of large ones."""

import threading
import weakref

import numpy as np

from pyglmsens.core.arrays import Floats

LANES = 8  # doubles in a cache line
_SMALLEST_STORED = 2**14


def padded(length: int) -> int:
    """Round up to whole cache lines, avoiding multiples of 4 kB, at which rows compete for the same cache slots."""
    length = -(-length // LANES) * LANES
    return length + LANES if length and length % 512 == 0 else length


def _aligned(buffer: Floats, rows: int, width: int) -> Floats:
    start = -buffer.ctypes.data // 8 % LANES
    return buffer[start : start + rows * width].reshape(rows, width)


def matrix(rows: int, width: int) -> Floats:
    """Return an uninitialised matrix, at least ``width`` wide, whose rows start on cache lines."""
    width = padded(width)
    return _aligned(np.empty(rows * width + LANES), rows, width)


def vectors(count: int, length: int) -> Floats:
    """Return zeroed, aligned vectors as the rows of a matrix."""
    rows = matrix(count, length)
    rows.fill(0.0)
    return rows


class Store:
    """Hands the memory of matrices that are no longer in use to later ones.

    The system zeroes fresh pages on first touch, which can take as long as solving on them.
    """

    def __init__(self) -> None:
        self._free: list[Floats] = []
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[type["Store"], tuple[()]]:
        return Store, ()  # another process starts with an empty one

    def matrix(self, rows: int, width: int) -> Floats:
        size = rows * padded(width) + LANES
        if size < _SMALLEST_STORED:
            return matrix(rows, width)
        with self._lock:
            fitting = [k for k, buffer in enumerate(self._free) if size <= len(buffer) <= 1.5 * size]
            # Resamples differ a little in size, so leave room for the next.
            buffer = self._free.pop(fitting[-1]) if fitting else np.empty(size + size // 8)
        # Views of the lease keep it alive, rather than the buffer behind it.
        lease = np.frombuffer(buffer.data)
        weakref.finalize(lease, self._free.append, buffer)
        return _aligned(lease, rows, padded(width))
