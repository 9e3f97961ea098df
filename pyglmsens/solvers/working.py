"""The weighted residual of a quadratic approximation, kept up to date as coefficients move.

One pass over the rows takes in the last changes and finds the next gradients. Dense columns go in *batches* of four,
within which their products with each other carry each change to the later gradients. So the steps are those of one
column at a time, with fewer loads and a quarter of the waiting. Sparse columns seldom share rows, and go singly.
"""

from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import inlined, merged, subkernel
from pyglmsens.solvers import lanes, memory
from pyglmsens.solvers.memory import LANES, unsigned, variable
from pyglmsens.solvers.training import TrainingSet, combine_stored

BATCH = 4
Batch = tuple[int, int, int, int]
Four = tuple[float, float, float, float]

_ROWS_IN_CACHE = 512  # with more, passes go to and fro, so that each starts with the rows that are still there
_TALLY = np.dtype(
    [
        ("shift", np.float64),  # common to all rows' moves, since centring a sparse column would touch every row
        ("total", np.float64),  # of the residual, kept only for sparse columns
        ("total_weight", np.float64),  # likewise
        ("went_forward", np.bool_),  # over the rows, in the last pass
    ]
)


class Quadratic(NamedTuple):
    """One response's approximation, by row."""

    pulls: Floats
    weights: Floats  # the working weights


class Residual(NamedTuple):
    """The residual is ``pulls - weights * (moves + shift)``, once the pending columns have been taken in."""

    moves: Floats  # one row: the linear predictor's, in this round
    skipped: tuple[int, int]  # the first row and the number of rows, in whole cache lines, that are all held out
    pending: Ints  # the columns that moved last ...
    slopes: Floats  # ... and the multiples of them, as stored, that the moves still lack
    tally: memory.Tally


def new_residual(train: TrainingSet, held_out: slice) -> Residual:
    first = -(-held_out.start // LANES) * LANES
    return Residual(
        moves=memory.vectors(1, len(train.weights)),
        skipped=(first, max(held_out.stop - first, 0) // LANES * LANES),
        pending=np.zeros(BATCH, np.int64),
        slopes=np.zeros(BATCH),
        tally=memory.new_tally(_TALLY),
    )


@inlined
def note_change(train: TrainingSet, residual: Residual, k: int, j: int, change: float) -> None:
    """Make column j the pending one at place k, with this change in its coefficient."""
    residual.pending[k] = j
    slope = residual.slopes[k] = change * train.factors[unsigned(j)]
    residual.tally.shift -= slope * train.means[unsigned(j)]


@subkernel
def hand_over(train: TrainingSet, residual: Residual, out: Floats) -> None:
    """Add all the moves to ``out``, and clear them."""
    moves = residual.moves[0]
    combine_stored(
        train, residual.pending, residual.slopes, BATCH if len(train.data) else 1, variable(0), len(moves), moves
    )
    for i in range(0, len(moves), LANES):
        lanes.store(out, i, lanes.load(out, i) + (lanes.load(moves, i) + residual.tally.shift))
        lanes.store(moves, i, lanes.zeros())
    for k in range(BATCH):
        residual.slopes[k] = 0.0
    residual.tally.shift = 0.0


@inlined
def _of_batch(values: Floats, batch: Batch) -> Four:
    a, b, c, d = batch
    return values[unsigned(a)], values[unsigned(b)], values[unsigned(c)], values[unsigned(d)]


@inlined
def _pass_over_rows(
    train: TrainingSet,
    residual: Residual,
    quadratic: Quadratic,
    batch: Batch,
    products: Floats,
    advance: bool,
    measure: bool,
) -> Four:
    """Do either part of ``advance_dense``, or both. Given constants, each call compiles to a loop of its own."""
    data = train.data
    moves = residual.moves[0]
    shift = residual.tally.shift
    pending = (residual.pending[0], residual.pending[1], residual.pending[2], residual.pending[3])
    slopes = _of_batch(residual.slopes, (0, 1, 2, 3))
    means = _of_batch(train.means, batch)
    gap, gap_length = residual.skipped
    length = len(moves) - gap_length
    stride = -LANES if residual.tally.went_forward and length > _ROWS_IN_CACHE else LANES
    residual.tally.went_forward = stride > 0
    # The batch's columns are a, b, c and d, and the residual is r. Two letters name a product.
    r = ar = br = cr = dr = aa = ab = ac = ad = bb = bc = bd = cc = cd = dd = lanes.zeros()
    place = 0 if stride > 0 else length - LANES
    while unsigned(place) < unsigned(length):  # a negative place counts as large
        i = place if place < gap else place + gap_length
        place += stride
        weight = lanes.load(quadratic.weights, i)
        if advance:
            move = lanes.load(moves, i)
            for k in range(BATCH):
                move += slopes[k] * lanes.load(data, (pending[k], i))
            lanes.store(moves, i, move)
            r = lanes.load(quadratic.pulls, i) - weight * (move + shift)
        a = lanes.load(data, (batch[0], i)) - means[0]
        b = lanes.load(data, (batch[1], i)) - means[1]
        c = lanes.load(data, (batch[2], i)) - means[2]
        d = lanes.load(data, (batch[3], i)) - means[3]
        if advance:
            ar = lanes.plus_products(ar, a, r)
            br = lanes.plus_products(br, b, r)
            cr = lanes.plus_products(cr, c, r)
            dr = lanes.plus_products(dr, d, r)
        if measure:
            aa = lanes.plus_products(aa, a * weight, a)
            ab = lanes.plus_products(ab, a * weight, b)
            ac = lanes.plus_products(ac, a * weight, c)
            ad = lanes.plus_products(ad, a * weight, d)
            bb = lanes.plus_products(bb, b * weight, b)
            bc = lanes.plus_products(bc, b * weight, c)
            bd = lanes.plus_products(bd, b * weight, d)
            cc = lanes.plus_products(cc, c * weight, c)
            cd = lanes.plus_products(cd, c * weight, d)
            dd = lanes.plus_products(dd, d * weight, d)
    factors = _of_batch(train.factors, batch)
    if measure:
        lanes.store(products, (0, 0), lanes.totals((aa, ab, ac, ad, ab, bb, bc, bd)))
        lanes.store(products, (2, 0), lanes.totals((ac, bc, cc, cd, ad, bd, cd, dd)))
        for k in range(BATCH):
            for other in range(BATCH):
                products[k, other] *= factors[k] * factors[other]
    return (
        lanes.total(ar) * factors[0],
        lanes.total(br) * factors[1],
        lanes.total(cr) * factors[2],
        lanes.total(dr) * factors[3],
    )


@merged
def advance_dense(
    train: TrainingSet, residual: Residual, quadratic: Quadratic, batch: Batch, products: Floats, measure: bool
) -> Four:
    """Take in the pending columns, and return this batch's gradients.

    If asked to ``measure``, also put its weighted products in ``products`` (4, 4). With narrow registers that takes a
    pass of its own, since there are too few for both.
    """
    if measure and lanes.fit_one_register():
        return _pass_over_rows(train, residual, quadratic, batch, products, True, True)
    if measure:
        _pass_over_rows(train, residual, quadratic, batch, products, False, True)
    return _pass_over_rows(train, residual, quadratic, batch, products, True, False)


@inlined
def start_sparse(residual: Residual, quadratic: Quadratic) -> None:
    """Find the totals that stand in for centring, before anything has moved."""
    total = total_weight = 0.0
    for i in range(len(quadratic.pulls)):
        total += quadratic.pulls[i]
        total_weight += quadratic.weights[i]
    residual.tally.total = total
    residual.tally.total_weight = total_weight


@inlined
def advance_sparse(train: TrainingSet, residual: Residual, quadratic: Quadratic, j: int) -> tuple[float, float, float]:
    """Take in the pending column. Return column j's gradient, and the weighted sums of it and of its squares."""
    starts, rows, entries = train.sparse
    moves = residual.moves[0]
    tally = residual.tally
    last = residual.pending[0]
    slope = residual.slopes[0]
    if slope:
        for k in range(starts[last], starts[last + 1]):
            moves[rows[k]] += slope * entries[k]
    product = total = squares = 0.0
    for k in range(starts[j], starts[j + 1]):
        weighted = entries[k] * quadratic.weights[rows[k]]
        product += entries[k] * quadratic.pulls[rows[k]] - weighted * moves[rows[k]]
        total += weighted
        squares += weighted * entries[k]
    mean = train.means[j]
    factor = train.factors[j]
    product -= tally.shift * total + mean * tally.total
    squares += mean * (mean * tally.total_weight - 2 * total)
    total -= mean * tally.total_weight
    return product * factor, total * factor, max(squares, 0.0) * factor * factor
