"""An upper triangular factor R of a matrix R'R, which gains and loses one column at a time."""

import math

from pyglmsens.base.arrays import Floats
from pyglmsens.runtime.jit import subkernel
from pyglmsens.solvers import blas
from pyglmsens.solvers.memory import LANES


@subkernel
def forward_solve(factor: Floats, x: Floats, size: int) -> None:
    """Solve R'x = x in place, in strips that keep the long loops aligned."""
    for top in range(0, size, LANES):
        end = min(top + LANES, size)
        for k in range(top, end):
            value = x[k]
            for near in range(top, k):
                value -= x[near] * factor[near, k]
            x[k] = value * (1.0 / factor[k, k])
        if end == size:
            return
        for k in range(top, end, 4):
            a = factor[k, end:]
            b = factor[k + 1, end:]
            c = factor[k + 2, end:]
            d = factor[k + 3, end:]
            blas.add4(a, b, c, d, (-x[k], -x[k + 1], -x[k + 2], -x[k + 3]), x[end:], size - end)


@subkernel
def backward_solve(factor: Floats, x: Floats, size: int) -> None:
    """Solve Rx = x in place, in strips that keep the long loops aligned."""
    for top in range((size - 1) // LANES * LANES, -1, -LANES):
        end = min(top + LANES, size)
        if end < size:
            for k in range(top, end, 4):
                a = factor[k, end:]
                b = factor[k + 1, end:]
                c = factor[k + 2, end:]
                d = factor[k + 3, end:]
                known = blas.dot4(a, b, c, d, x[end:], size - end)
                for near in range(4):
                    x[k + near] -= known[near]
        for k in range(end - 1, top - 1, -1):
            value = x[k] = x[k] * (1.0 / factor[k, k])
            for near in range(top, k):
                x[near] -= value * factor[near, k]


@subkernel
def append(factor: Floats, size: int, column: Floats, pivot: float) -> None:
    """Add a column. ``column`` holds its products with the others, after ``forward_solve``."""
    for k in range(size):
        factor[k, size] = column[k]
    factor[size, size] = pivot


@subkernel
def remove(factor: Floats, size: int, gone: int, solved: Floats) -> None:
    """Take out a column, and make the factor triangular again by Givens rotations.

    Each row of ``solved`` is a result of ``forward_solve``, and stays one.
    """
    last = size - 1
    for k in range(gone + 1):
        row = factor[k, gone:]
        for i in range(last - gone):
            row[i] = row[i + 1]
    for k in range(gone, last):
        upper = factor[k, k:]
        lower = factor[k + 1, k:]
        shrink = 1.0 / math.sqrt(upper[0] ** 2 + lower[1] ** 2)
        cos = upper[0] * shrink
        sin = lower[1] * shrink
        for i in range(last - k):
            above = upper[i]
            below = lower[i + 1]
            upper[i] = cos * above + sin * below
            lower[i] = cos * below - sin * above
        for v in range(len(solved)):
            above = solved[v, k]
            below = solved[v, k + 1]
            solved[v, k] = cos * above + sin * below
            solved[v, k + 1] = cos * below - sin * above
