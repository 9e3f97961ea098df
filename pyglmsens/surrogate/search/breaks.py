"""Finding where along one column the residuals jump or bend.

Polynomials that are already in the fit hide most of a jump. So each place is judged by what a step or hinge there would
add to the whole fit. Running sums do that for all places in one pass over the sorted runs.
"""

from typing import NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.runtime.jit import kernel

FEWEST_ON_A_SIDE = 3
_LEAST_NEW = 1e-7  # a break of which less than this share is new repeats the fit
_TIE = 1 + 1e-6  # within it the lower place wins, so that rounding never decides


class Break(NamedTuple):
    gain: float  # in the residual sum of squares
    place: int  # it lies between this sorted run and the next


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
        step = hinge = step_fitted = hinge_fitted = 0.0
        for k in range(last + 1):
            below.plain[k] += roots[run] * row[k]
            below.with_values[k] += roots[run] * values[run] * row[k]
            step = below.plain[k]
            hinge = whole.with_values[k] - 2 * below.with_values[k] - threshold * (whole.plain[k] - 2 * step)
            step_fitted += step * step
            hinge_fitted += hinge * hinge
        # The last column is the residual, which is no part of the fit.
        step = below.plain[last]
        hinge = whole.with_values[last] - 2 * below.with_values[last] - threshold * (whole.plain[last] - 2 * step)
        step_new = weight_below - step_fitted + step * step
        hinge_new = 1 + threshold * threshold - hinge_fitted + hinge * hinge
        if values[run] < values[order[place + 1]]:
            gains[0, place] = step * step / step_new if step_new > _LEAST_NEW else 0.0
            gains[1, place] = hinge * hinge / hinge_new if hinge_new > _LEAST_NEW else 0.0


def best_breaks(x: Floats, order: Ints, roots: Floats, basis: Floats) -> tuple[Break, Break]:
    """Return the best step and the best hinge in a column, whose runs ascend in this ``order``.

    ``roots`` are the square roots of the runs' shares of the weight. ``basis`` is runs by columns, each already
    multiplied by them: an orthonormal basis of the fit and, last, the residual.
    """
    centred = (x - roots**2 @ x) / (x[order[-1]] - x[order[0]])
    values = centred / np.sqrt(roots**2 @ centred**2)
    gains = np.zeros((2, len(x) - 1))
    below = _Sums(np.zeros(basis.shape[1]), np.zeros(basis.shape[1]))
    _scan(values, order, roots, basis, below, _Sums(roots @ basis, (roots * values) @ basis), gains)
    gains[:, : FEWEST_ON_A_SIDE - 1] = 0
    gains[:, len(x) - FEWEST_ON_A_SIDE :] = 0
    step, hinge = (Break(float(own.max()), int((own * _TIE >= own.max()).argmax())) for own in gains)
    return step, hinge
