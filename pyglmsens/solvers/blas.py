"""Products with chosen rows of a matrix. Several rows share each pass over the vector, which loads would limit."""

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import inlined, subkernel
from pyglmsens.solvers import lanes
from pyglmsens.solvers.lanes import Lanes, load, load_first, next_line, store, store_first
from pyglmsens.solvers.memory import LANES, unsigned

Rows = tuple[int, ...]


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


@inlined
def dot_lines(matrix: Floats, row: int, x: Floats, start: int, stop: int) -> float:
    """Return a row's product with ``x`` over ``start:stop``, and on to the end of that cache line."""
    even = odd = lanes.zeros()
    i = start
    while i + LANES < stop:
        even += load(matrix, (row, i)) * load(x, i)
        odd += load(matrix, (row, i + LANES)) * load(x, i + LANES)
        i = next_line(i + LANES)
    if i < stop:
        even += load(matrix, (row, i)) * load(x, i)
    return lanes.total(even + odd)


@inlined
def add_lines(matrix: Floats, row: int, by: float, out: Floats, start: int, stop: int) -> None:
    """Add a multiple of a row to ``out[start:stop]``, and on to the end of that cache line."""
    i = start
    while i < stop:
        store(out, i, load(out, i) + by * load(matrix, (row, i)))
        i = next_line(i)


@inlined
def strip(top: int) -> Rows:
    """Return eight neighbouring rows."""
    return top, top + 1, top + 2, top + 3, top + 4, top + 5, top + 6, top + 7


@inlined
def strip_within(top: int, count: int) -> Rows:
    """Return the next eight of ``count`` positions. The last stands in for any that are missing."""
    last = count - 1
    return (
        unsigned(top),
        unsigned(min(top + 1, last)),
        unsigned(min(top + 2, last)),
        unsigned(min(top + 3, last)),
        unsigned(min(top + 4, last)),
        unsigned(min(top + 5, last)),
        unsigned(min(top + 6, last)),
        unsigned(min(top + 7, last)),
    )


@inlined
def eight_of(rows: Ints, first: int, count: int) -> Rows:
    a, b, c, d, e, f, g, h = strip_within(first, count)
    return rows[a], rows[b], rows[c], rows[d], rows[e], rows[f], rows[g], rows[h]


@inlined
def _dot4(matrix: Floats, rows: Rows, x: Floats, start: int, stop: int) -> tuple[Lanes, ...]:
    a, b, c, d = rows
    ta = tb = tc = td = lanes.zeros()
    i = start
    while i + LANES <= stop:
        part = load(x, i)
        ta += load(matrix, (a, i)) * part
        tb += load(matrix, (b, i)) * part
        tc += load(matrix, (c, i)) * part
        td += load(matrix, (d, i)) * part
        i = next_line(i)
    left = stop - i
    if left > 0:
        part = load_first(x, i, left)
        ta += load_first(matrix, (a, i), left) * part
        tb += load_first(matrix, (b, i), left) * part
        tc += load_first(matrix, (c, i), left) * part
        td += load_first(matrix, (d, i), left) * part
    return ta, tb, tc, td


@inlined
def dot8(matrix: Floats, rows: Rows, x: Floats, start: int, stop: int) -> Lanes:
    """Return eight rows' products with ``x`` over ``start:stop``. Four at a time fit any processor's registers."""
    return lanes.totals(_dot4(matrix, rows[:4], x, start, stop) + _dot4(matrix, rows[4:], x, start, stop))


@inlined
def add8(matrix: Floats, rows: Rows, by: Lanes, out: Floats, start: int, stop: int) -> None:
    """Add a multiple of each of eight rows to ``out[start:stop]``."""
    i = start
    while i + LANES <= stop:
        sums = load(out, i)
        for r in range(LANES):
            sums += lanes.lane(by, r) * load(matrix, (rows[r], i))
        store(out, i, sums)
        i = next_line(i)
    left = stop - i
    if left > 0:
        sums = load_first(out, i, left)
        for r in range(LANES):
            sums += lanes.lane(by, r) * load_first(matrix, (rows[r], i), left)
        store_first(out, i, left, sums)


@inlined
def columns_of(matrix: Floats, rows: Rows, first: int, count: int) -> tuple[Lanes, ...]:
    """Return eight rows' entries in the eight columns from ``first`` on, by column. Past ``count`` they are 0."""
    return lanes.transposed(
        (
            load_first(matrix, (rows[0], first), count),
            load_first(matrix, (rows[1], first), count),
            load_first(matrix, (rows[2], first), count),
            load_first(matrix, (rows[3], first), count),
            load_first(matrix, (rows[4], first), count),
            load_first(matrix, (rows[5], first), count),
            load_first(matrix, (rows[6], first), count),
            load_first(matrix, (rows[7], first), count),
        )
    )


@subkernel
def dot_rows(matrix: Floats, rows: Ints, count: int, x: Floats, width: int, out: Floats) -> None:
    """Set ``out[k]`` to the product of ``matrix[rows[k], :width]`` and ``x``."""
    for k in range(0, count, LANES):
        store_first(out, k, count - k, dot8(matrix, eight_of(rows, k, count), x, 0, width))


@subkernel
def add_rows(matrix: Floats, rows: Ints, by: Floats, count: int, start: int, stop: int, out: Floats) -> None:
    """Add ``by[k] * matrix[rows[k], start:stop]`` to ``out[start:stop]``."""
    for k in range(0, count, LANES):
        add8(matrix, eight_of(rows, k, count), load_first(by, k, count - k), out, start, stop)
