"""An upper triangular factor R of a matrix R'R, which gains and loses one column at a time."""

import math

from pyglmsens.base.arrays import Floats
from pyglmsens.runtime.jit import inlined, subkernel
from pyglmsens.solvers import blas, lanes
from pyglmsens.solvers.lanes import Lanes, load, load_first, store_first
from pyglmsens.solvers.memory import LANES, unsigned


@inlined
def _forward_within(factor: Floats, x: Floats, top: int, height: int) -> Lanes:
    """Solve for the rows of one strip, whose earlier rows have been taken off."""
    left = load_first(x, top, height)
    solution = lanes.zeros()
    for r in range(height):
        value = lanes.lane(left, r) * lanes.reciprocal(factor[unsigned(top + r), unsigned(top + r)])
        solution = lanes.with_lane(solution, r, value)
        left -= value * lanes.after(load_first(factor, (top + r, top), height), r)
    store_first(x, top, height, solution)
    return solution


@subkernel
def forward_solve(factor: Floats, x: Floats, size: int) -> None:
    """Solve R'x = x in place, in strips that keep the long loops aligned."""
    whole = size & -LANES
    for top in range(0, whole, LANES):
        solution = _forward_within(factor, x, top, LANES)
        blas.add8(factor, blas.strip(top), 0.0 - solution, x, top + LANES, size)
    _forward_within(factor, x, whole, size - whole)


@inlined
def _backward_within(factor: Floats, x: Floats, top: int, height: int, left: Lanes) -> None:
    """Solve for the rows of one strip, given what is left of them once the later rows have been taken off."""
    for r in range(height - 1, -1, -1):
        row = factor[unsigned(top + r)]
        value = lanes.lane(left, r)
        for later in range(top + height - 1, top + r, -1):
            value -= row[unsigned(later)] * x[unsigned(later)]
        x[unsigned(top + r)] = value * lanes.reciprocal(row[unsigned(top + r)])


@subkernel
def backward_solve(factor: Floats, x: Floats, size: int) -> None:
    """Solve Rx = x in place, in strips that keep the long loops aligned."""
    whole = size & -LANES
    _backward_within(factor, x, whole, size - whole, load_first(x, whole, size - whole))
    for top in range(whole - LANES, -1, -LANES):
        known = blas.dot8(factor, blas.strip(top), x, top + LANES, size)
        _backward_within(factor, x, top, LANES, load(x, top) - known)


@subkernel
def append(factor: Floats, size: int, column: Floats, pivot: float) -> None:
    """Add a column. ``column`` holds its products with the others, after ``forward_solve``."""
    for k in range(size):
        factor[k, unsigned(size)] = column[k]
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
