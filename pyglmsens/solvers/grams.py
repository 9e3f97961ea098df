"""Gram matrices, which hold the products of all columns, for each training set of a cross-validation."""

from typing import Literal, NamedTuple

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.runtime.workers import Workers
from pyglmsens.solvers import memory, moments
from pyglmsens.solvers.moments import Folds
from pyglmsens.solvers.storage import NO_MATRIX

_WIDEST_WITH_GRAM = 3.3  # columns per row
_MOST_GRAM_CELLS = 150_000_000  # in one matrix; past that, products are found on demand
_PANEL = 256  # columns per matrix product. Fixed, so that rounding does not depend on the number of threads

# How products of columns are found: on demand; from one Gram matrix, less the held-out rows' part on demand; or
# from a Gram matrix for each training set, which pays only if most of it will be used.
GramPlan = Literal["none", "shared", "each"]


def cheapest_grams(n: int, p: int, each_pays: bool) -> GramPlan:
    if p > _WIDEST_WITH_GRAM * n or p * p > _MOST_GRAM_CELLS:
        return "none"
    return "each" if each_pays else "shared"


class Products(NamedTuple):
    """The fields of a ``TrainingSet`` that have these names."""

    gram: Floats
    gram_weight: float
    surplus: Floats


class Grams:
    def __init__(self, data: Floats, folds: Folds, plan: GramPlan, workers: Workers) -> None:
        self._data = data
        self._folds = folds
        self._plan = plan
        # Equal weights are left out of the products, to save a copy of the data.
        self._equal_weights = bool(folds.weights.min() == folds.weights.max())
        self._of_held_out: list[Floats] = []
        self._total = NO_MATRIX if plan == "none" else self._total_products(workers)

    def _cross_products(self, start: int, stop: int, workers: Workers) -> Floats:
        """Return the lower triangle of the weighted cross-products of rows ``start:stop``."""
        block = self._data[:, start:stop]
        if not self._equal_weights:
            block = block * np.sqrt(self._folds.weights[start:stop])
        size = len(block)
        out = memory.matrix(size, size)

        def fill(top: int) -> None:
            panel = slice(top, min(top + _PANEL, size))
            np.matmul(block[panel], block[panel].T, out=out[panel, panel])
            if top:
                np.matmul(block[panel], block[:top].T, out=out[panel, :top])

        workers.map(fill, range(0, size, _PANEL)[::-1], "Preparing")
        return out

    def _total_products(self, workers: Workers) -> Floats:
        folds = self._folds
        size = len(self._data)
        n = len(folds.weights)
        n_folds = len(folds.starts) - 1
        if not (self._plan == "each" and 0 < n_folds * size <= 2 * n):
            total = self._cross_products(0, n, workers)
            moments.accumulate(total, 0.0, total, True)
            return total

        def of_fold(f: int) -> Floats:
            return self._cross_products(folds.starts[f], folds.stops[f], workers.inline())

        # Keeping every fold's products takes little more room than the data, and halves the arithmetic.
        self._of_held_out = workers.map(of_fold, range(n_folds), "Preparing")
        total = memory.vectors(size, size)
        for count, held in enumerate(self._of_held_out, 1):
            moments.accumulate(held, 1.0, total, count == n_folds)
        return total

    def of_training_set(self, f: int, is_delicate: bool, workers: Workers) -> Products:
        """Return where training set ``f`` gets its products. Each can ask only once."""
        folds = self._folds
        start = folds.starts[f]
        stop = folds.stops[f]
        share = float(folds.shares[f])

        if is_delicate or self._plan == "none":
            # Subtraction would lose the digits of a column that varies mostly in the held-out rows.
            return Products(NO_MATRIX, 1.0, NO_MATRIX)
        gram = self._total
        surplus = np.empty((len(gram), 0))
        if start < stop and self._plan == "each":
            gram = self._of_held_out[f] if self._of_held_out else self._cross_products(start, stop, workers)
            moments.accumulate(self._total, -1.0, gram, True)
        elif start < stop:
            surplus = memory.matrix(len(gram), stop - start)
            surplus[:, stop - start :] = 0.0
            roots = np.sqrt(folds.weights[start:stop] / share)
            np.multiply(self._data[:, start:stop], roots, out=surplus[:, : stop - start])
        row_weight = float(folds.weights[0]) if self._equal_weights else 1.0
        return Products(gram, row_weight / share, surplus)
