"""Chosen columns against several vectors at once. Each tile of the data is fetched once, and serves them all."""

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import subkernel
from pyglmsens.solvers import blas, lanes
from pyglmsens.solvers.memory import LANES, variable
from pyglmsens.solvers.training import TrainingSet, combine_stored, correlate, load_column

COLUMNS_TOGETHER = 8
_TILE_ROWS = 256


@subkernel
def correlate_each(train: TrainingSet, weighted: Floats, columns: Ints, count: int, out: Floats) -> None:
    """Do as ``correlate`` for each row of ``weighted``, into that row of ``out``."""
    n = weighted.shape[1]
    if len(weighted) == 1 or not len(train.data):
        for c in range(len(weighted)):
            correlate(train, weighted[c], columns, count, out[c])
        return
    for k in range(0, count, LANES):
        eight = blas.eight_of(columns, k, count)
        for start in range(0, n, _TILE_ROWS):
            for c in range(len(weighted)):
                products = blas.dot8(train.data, eight, weighted[c], start, min(start + _TILE_ROWS, n))
                if start:
                    products += lanes.load(out, (c, k))
                lanes.store(out, (c, k), products)
    for c in range(len(weighted)):
        sums = lanes.zeros()
        for i in range(0, n, LANES):
            sums += lanes.load(weighted, (c, i))
        total = lanes.total(sums)
        for k in range(count):
            out[c, k] = (out[c, k] - train.means[columns[k]] * total) * train.factors[columns[k]]


@subkernel
def combine_each(train: TrainingSet, columns: Ints, by: Floats, count: int, out: Floats) -> None:
    """Add to each row of ``out`` the stored columns, times that row of ``by``."""
    n = out.shape[1]
    if len(out) == 1 or not len(train.data):
        for c in range(len(out)):
            combine_stored(train, columns, by[c], count, variable(0), n, out[c])
        return
    for k in range(0, count, LANES):
        eight = blas.eight_of(columns, k, count)
        for start in range(0, n, _TILE_ROWS):
            for c in range(len(out)):
                slopes = lanes.load_first(by, (c, k), count - k)
                blas.add8(train.data, eight, slopes, out[c], start, min(start + _TILE_ROWS, n))


@subkernel
def fill_products(
    train: TrainingSet, columns: Ints, known: int, count: int, weights: Floats, scratch: Floats, out: Floats
) -> None:
    """Extend the matrix of the columns' weighted products from the first ``known`` of them to ``count``.

    ``scratch`` has room for ``COLUMNS_TOGETHER`` columns.
    """
    for first in range(known, count, COLUMNS_TOGETHER):
        stop = min(first + COLUMNS_TOGETHER, count)
        weighted = scratch[: stop - first]
        for k in range(len(weighted)):
            load_column(train, columns[first + k], weighted[k])
            for i in range(0, len(weights), LANES):
                lanes.store(weighted, (k, i), lanes.load(weighted, (k, i)) * lanes.load(weights, i))
        correlate_each(train, weighted, columns, stop, out[first:])
        for other in range(stop):
            for k in range(max(first, other + 1), stop):
                out[other, k] = out[k, other]
