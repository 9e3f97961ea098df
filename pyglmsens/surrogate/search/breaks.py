"""Finding where along one column the residuals jump or bend.

Polynomials that are already in the fit hide most of a jump. So each place is judged by what a step or hinge there would
add to the whole fit. Running sums do that for all places in one pass over the sorted runs.
"""

from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import kernel

FEWEST_ON_A_SIDE = 3
_STEP = 0  # the rows of the gains
_HINGE = 1
_LEAST_NEW = 1e-7  # a break of which less than this share is new repeats the fit
_TIE = 1 + 1e-6  # within it the lower place wins, so that rounding never decides


class Break(NamedTuple):
    column: int
    place: int  # it lies between this sorted run and the next
    is_step: bool  # else it is a hinge


class _Sums(NamedTuple):
    """Over some runs: each basis column's sum, and its sum with the column's values."""

    plain: Floats
    with_values: Floats


@kernel
def _scan(values: Floats, order: Ints, roots: Floats, basis: Floats, below: _Sums, whole: _Sums, gains: Floats) -> None:
    """Fill ``gains`` (step and hinge, by place). ``values`` has a weighted mean of 0 and a variance of 1."""
    last = basis.shape[1] - 1
    weight_below = 0.0
    for place in range(len(order) - 1):
        run = order[place]
        row = basis[run]
        weight_below += roots[run] ** 2
        threshold = (values[run] + values[order[place + 1]]) / 2
        step_new = weight_below  # a break's squared length, less what the fit has of it
        hinge_new = 1 + threshold * threshold
        for k in range(last + 1):
            below.plain[k] += roots[run] * row[k]
            below.with_values[k] += roots[run] * values[run] * row[k]
            step = below.plain[k]
            hinge = whole.with_values[k] - 2 * below.with_values[k] - threshold * (whole.plain[k] - 2 * step)
            step_new -= step * step
            hinge_new -= hinge * hinge
        # The last column is the residual, which is no part of the fit.
        step = below.plain[last]
        hinge = whole.with_values[last] - 2 * below.with_values[last] - threshold * (whole.plain[last] - 2 * step)
        step_new += step * step
        hinge_new += hinge * hinge
        if values[run] < values[order[place + 1]]:
            gains[_STEP, place] = step * step / step_new if step_new > _LEAST_NEW else 0.0
            gains[_HINGE, place] = hinge * hinge / hinge_new if hinge_new > _LEAST_NEW else 0.0


def best_breaks(column: int, x: Floats, order: Ints, roots: Floats, basis: Floats, least_gain: float) -> list[Break]:
    """Return a column's best step and best hinge, if they take ``least_gain`` off the residual sum of squares.

    Its values ``x`` ascend in this ``order``. ``roots`` are the square roots of the runs' shares of the weight.
    ``basis`` is runs by columns, each already multiplied by them: an orthonormal basis of the fit and, last, the
    residual.
    """
    centred = (x - roots**2 @ x) / (x[order[-1]] - x[order[0]])
    values = centred / np.sqrt(roots**2 @ centred**2)
    gains = np.zeros((2, len(x) - 1))
    below = _Sums(np.zeros(basis.shape[1]), np.zeros(basis.shape[1]))
    _scan(values, order, roots, basis, below, _Sums(roots @ basis, (roots * values) @ basis), gains)
    gains[:, : FEWEST_ON_A_SIDE - 1] = 0
    gains[:, len(x) - FEWEST_ON_A_SIDE :] = 0
    best = gains.max(axis=1)
    places = (gains * _TIE >= best[:, None]).argmax(axis=1).tolist()
    return [Break(column, places[kind], is_step=kind == _STEP) for kind in (_STEP, _HINGE) if best[kind] > least_gain]
