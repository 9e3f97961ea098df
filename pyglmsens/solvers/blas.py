"""Products with chosen rows of a matrix. Four rows share each pass over the vector, which loads would limit."""

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import subkernel


@subkernel
def dot(a: Floats, x: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += a[i] * x[i]
    return total


@subkernel
def add(a: Floats, factor: float, out: Floats, count: int) -> None:
    for i in range(count):
        out[i] += factor * a[i]


@subkernel
def dot4(a: Floats, b: Floats, c: Floats, d: Floats, x: Floats, count: int) -> tuple[float, float, float, float]:
    ta = tb = tc = td = 0.0
    for i in range(count):
        ta += a[i] * x[i]
        tb += b[i] * x[i]
        tc += c[i] * x[i]
        td += d[i] * x[i]
    return ta, tb, tc, td


@subkernel
def add4(a: Floats, b: Floats, c: Floats, d: Floats, by: tuple[float, ...], out: Floats, count: int) -> None:
    fa, fb, fc, fd = by
    for i in range(count):
        out[i] += fa * a[i] + fb * b[i] + fc * c[i] + fd * d[i]


@subkernel
def dot_rows(matrix: Floats, rows: Ints, count: int, x: Floats, width: int, out: Floats) -> None:
    """Set ``out[k]`` to the product of ``matrix[rows[k], :width]`` and ``x``."""
    whole = count - count % 4
    for k in range(0, whole, 4):
        a = matrix[rows[k]]
        b = matrix[rows[k + 1]]
        c = matrix[rows[k + 2]]
        d = matrix[rows[k + 3]]
        out[k], out[k + 1], out[k + 2], out[k + 3] = dot4(a, b, c, d, x, width)
    for k in range(whole, count):
        out[k] = dot(matrix[rows[k]], x, width)


@subkernel
def add_rows(matrix: Floats, rows: Ints, by: Floats, count: int, start: int, stop: int, out: Floats) -> None:
    """Add ``by[k] * matrix[rows[k], start:stop]`` to ``out[start:stop]``."""
    part = out[start:]
    whole = count - count % 4
    for k in range(0, whole, 4):
        a = matrix[rows[k], start:]
        b = matrix[rows[k + 1], start:]
        c = matrix[rows[k + 2], start:]
        d = matrix[rows[k + 3], start:]
        add4(a, b, c, d, (by[k], by[k + 1], by[k + 2], by[k + 3]), part, stop - start)
    for k in range(whole, count):
        add(matrix[rows[k], start:], by[k], part, stop - start)


@subkernel
def swap(a: Floats, b: Floats, count: int) -> None:
    for i in range(count):
        a[i], b[i] = b[i], a[i]
