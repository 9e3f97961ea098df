"""The data of one cross-validation, prepared once and shared by all its training sets."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pyglmsens.base.arrays import ROUNDING, Floats, Ints
from pyglmsens.problem.options import CVOptions
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import Workers
from pyglmsens.solvers import memory, moments
from pyglmsens.solvers.training import SparseColumns, TrainingSet, products

_WIDEST_WITH_GRAM = 4  # columns per row
_MOST_GRAM_CELLS = 150_000_000  # in one matrix; past that, products are found on demand
_PANEL = 256  # columns per matrix product. Fixed, so that rounding does not depend on the number of threads
_CELLS_PER_TASK = 2**20
_NO_GRAM = np.empty((0, 0))

# How products of columns are found: on demand; from one Gram matrix, less the held-out rows' part on demand; or
# from a Gram matrix for each training set, which pays only if most of it will be used.
Grams = Literal["none", "shared", "each"]


def cheapest_grams(n: int, p: int, each_pays: bool) -> Grams:
    if p > _WIDEST_WITH_GRAM * n or p * p > _MOST_GRAM_CELLS:
        return "none"
    return "each" if each_pays else "shared"


_NO_SPARSE = SparseColumns(np.zeros(0, np.uint64), np.zeros(0, np.uint32), np.zeros(0))


def _all_but_each(parts: Floats) -> Floats:
    """Sum all parts but one, for each in turn, and last all of them. Subtraction could lose every digit."""
    zero = np.zeros((1, *parts.shape[1:]))
    before, after = (
        np.cumsum(np.concatenate([zero, parts]), axis=0),
        np.cumsum(np.concatenate([zero, parts[::-1]]), axis=0),
    )
    return np.concatenate([before[:-1] + after[-2::-1], before[-1:]])


@dataclass(frozen=True, eq=False)
class Subproblem:
    """A training set, the rows that it holds out, and the way back to the user's units."""

    train: TrainingSet
    start: int
    stop: int
    centres: Floats  # of each column and, last, the response
    scales: Floats  # likewise; Inf for a constant

    @property
    def y_scale(self) -> float:
        return float(self.scales[-1]) if self.train.factors[-1] else 0.0

    def without_gram(self) -> "Subproblem":
        """Let go of the largest array, once the solver is done with it."""
        return replace(self, train=self.train._replace(gram=_NO_GRAM, surplus=_NO_GRAM))

    def usable(self, penalty: Floats) -> Floats:
        """Return the penalty factors with Inf for constant columns, and for all if the response is constant."""
        return np.where(self.train.factors[:-1] * self.train.factors[-1] > 0, penalty, np.inf)

    def coefficients(self, columns: Ints, effects: Floats, levels: Floats) -> tuple[Floats, Floats]:
        """Convert standardised solutions (lambdas, ..., columns) to intercepts (..., lambdas) and dense slopes."""
        slopes = effects / self.scales[columns]
        beta = np.zeros((*effects.shape[1:-1], len(self.scales) - 1, len(effects)))
        beta[..., columns, :] = np.moveaxis(slopes, 0, -1)
        return (levels - slopes @ self.centres[columns]).T, beta

    def dense(self) -> tuple[Floats, Floats]:
        """Return the training rows' columns and response in unit scale."""
        rows = np.flatnonzero(self.train.weights)
        both = (self.train.data[:, rows] - self.train.means[:, None]) * self.train.factors[:, None]
        return both[:-1].T, both[-1]

    def products_with(self, j: int, columns: Ints, out: Floats) -> Floats:
        products(self.train, j, columns, len(columns), out)
        return out

    def explained(self, columns: Ints, theta: Floats) -> Floats:
        """Return the share of the response's variance that each unit-scale solution explains."""
        wanted = np.append(columns, len(self.scales) - 1)
        gram = np.empty((len(wanted), len(wanted)))
        for row, j in zip(gram, wanted, strict=True):
            self.products_with(j, wanted, row)
        return ((2 * gram[-1, :-1] - theta @ gram[:-1, :-1]) * theta).sum(axis=1)


class Design:
    """Columns stored contiguously and centred, with rows sorted by fold so that each fold is a slice.

    Training sets are numbered from 0 by the fold that they hold out. The last one holds out nothing.
    """

    def __init__(
        self,
        problem: Problem,
        foldid: Ints | None,
        workers: Workers,
        *,
        grams: Grams,
        standardize: bool = True,
        intercept: bool = True,
    ) -> None:
        n = problem.n_rows
        self.rows = np.arange(n) if foldid is None else np.argsort(foldid, kind="stable")
        edges = np.zeros(1, np.int64) if foldid is None else np.cumsum(np.bincount(foldid))
        self.starts, self.stops = edges, np.append(edges[1:], edges[-1])
        self.n_folds = len(edges) - 1
        self.weights = problem.weights[self.rows] / problem.weights.sum()
        held = np.add.reduceat(self.weights, edges[:-1]) if self.n_folds else np.zeros(0)
        self.fold_weights = held
        self._shares = np.append(_all_but_each(held)[:-1], 1.0)
        self.problem, self.y = problem, problem.y[self.rows]
        self.offset = None if problem.offset is None else problem.offset[self.rows]
        # Only the gaussian solvers read the last column. For other families it need only not be constant.
        response = problem.response[self.rows] if problem.family.is_gaussian else np.arange(1.0, n + 1)
        found = (
            self._sparse_moments(response, intercept)
            if problem.is_sparse
            else self._moments(response, workers, intercept)
        )
        self._scale(*found, standardize, intercept)
        grams = grams if problem.family.is_gaussian and not problem.is_sparse else "none"
        self._held_products: list[Floats] = []
        self._grams, self._equal_weights = grams, bool(self.weights.min() == self.weights.max())
        self._total = _NO_GRAM if grams == "none" else self._total_products(workers)

    def _moments(self, response: Floats, workers: Workers, intercept: bool) -> tuple[Floats, Floats, Floats, Floats]:
        """Store the columns. Return what was taken off and divided out, and each training set's means and variances."""
        problem, (n, p) = self.problem, self.problem.X.shape
        row_step, column_step = (p, 1) if problem.X.flags.c_contiguous else (1, n)
        flat = problem.X.ravel(order="K").view()
        flat.flags.writeable = False  # one compiled version serves read-only and writable input
        self.data = memory.matrix(p + 1, n)
        self.data[p, :n] = response
        self._response, self._sparse = self.data[p], _NO_SPARSE
        centres, units = np.empty((2, p + 1))
        means, variances = np.empty((2, self.n_folds + 1, p + 1))
        self._delicate = np.empty(means.shape, np.bool_)
        width = max(32, _CELLS_PER_TASK // n)

        def prepare(first: int) -> None:
            last = min(first + width, p + 1)
            moments.gather(flat, row_step, column_step, self.rows, first, min(last, p), self.data)
            folds = (self.weights, self.starts, self.stops, self._shares)
            found = (centres, units, means, variances, self._delicate)
            moments.centre_and_measure(self.data, *folds, intercept, first, last, *found)

        (workers if width <= p else workers.inline()).map(prepare, range(0, p + 1, width), "Preparing")
        return centres, units, means, variances

    def _sparse_moments(self, response: Floats, intercept: bool) -> tuple[Floats, Floats, Floats, Floats]:
        """Do the same for sparse columns, which are stored as they are. Only the response is centred."""
        from scipy import sparse

        n, size = len(self.rows), self.problem.n_columns + 1
        centres, self._response = np.zeros(size), memory.vectors(1, n)[0]
        centres[-1] = intercept * (self.weights @ response)
        self._response[:n] = response - centres[-1]
        self._csc = sparse.hstack([self.problem.X[self.rows], sparse.csc_array(self._response[:n, None])], format="csc")
        self._csc.sort_indices()
        self.data = _NO_GRAM
        self._sparse = SparseColumns(
            self._csc.indptr.astype(np.uint64), self._csc.indices.astype(np.uint32), self._csc.data
        )
        by_fold = sparse.csr_array(
            (self.weights, np.arange(n), np.append(0, self.stops[:-1]) if self.n_folds else [0, n])
        )
        sums = [(by_fold @ part).toarray() for part in (self._csc, self._csc**2)]
        means, squares = ((_all_but_each(part) if self.n_folds else part) / self._shares[:, None] for part in sums)
        variances = squares - means**2
        variances[variances <= 100 * ROUNDING * squares + (ROUNDING * centres) ** 2] = 0.0
        self._delicate = np.zeros(means.shape, np.bool_)
        return centres, np.ones(size), means, variances

    def _scale(
        self, centres: Floats, units: Floats, means: Floats, variances: Floats, standardize: bool, intercept: bool
    ) -> None:
        squares = variances if intercept else variances + means**2
        spreads = np.sqrt(variances) if standardize else np.where(variances > 0, 1 / units, 0.0)
        spreads[:, -1] = np.sqrt(squares[:, -1])
        spreads[spreads == 0] = np.inf
        self._means = means if intercept else np.zeros_like(means)
        self._factors = 1 / spreads
        self._norms = squares * self._factors**2
        self._centres = centres + self._means * units
        self._scales = spreads * units

    def _cross_products(self, start: int, stop: int, workers: Workers) -> Floats:
        """Return the lower triangle of the weighted cross-products of rows ``start:stop``."""
        block, weights = self.data[:, start:stop], self.weights[start:stop]
        if not self._equal_weights:
            block = block * np.sqrt(weights)
        size = len(block)
        out = memory.matrix(size, size)

        def fill(top: int) -> None:
            panel = slice(top, min(top + _PANEL, size))
            np.matmul(block[panel], block[panel].T, out=out[panel, panel])
            np.matmul(block[panel], block[:top].T, out=out[panel, :top])

        workers.map(fill, range(0, size, _PANEL)[::-1], "Preparing")
        return out

    def _total_products(self, workers: Workers) -> Floats:
        size, n = len(self.data), len(self.rows)
        if self._grams == "each" and 0 < self.n_folds * size <= 2 * n:
            # Keeping every fold's products takes little more room than the data, and halves the arithmetic.
            self._held_products = workers.map(
                lambda f: self._cross_products(self.starts[f], self.stops[f], workers.inline()),
                range(self.n_folds),
                "Preparing",
            )
            total = memory.matrix(size, size)
            total.fill(0.0)
            for f, held in enumerate(self._held_products, 1):
                moments.accumulate(held, 1.0, total, f == self.n_folds)
            return total
        total = self._cross_products(0, n, workers)
        moments.accumulate(total, 0.0, total, True)
        return total

    def subproblem(self, f: int, workers: Workers) -> Subproblem:
        """Build training set ``f``. Each can be built only once."""
        start, stop, size, share = int(self.starts[f]), int(self.stops[f]), self.problem.n_columns + 1, self._shares[f]
        weights, residual = memory.vectors(2, len(self.rows))
        np.divide(self.weights, share, out=weights[: len(self.rows)])
        factors, gram, surplus = self._factors[f], self._total, np.empty((size, 0))
        if self._delicate[f][factors > 0].any():
            gram = _NO_GRAM  # subtraction would lose the digits of a column that varies mostly in the held-out rows
        elif start < stop and self._grams == "each":
            gram = self._held_products[f] if self._held_products else self._cross_products(start, stop, workers)
            moments.accumulate(self._total, -1.0, gram, True)
        elif start < stop and self._grams == "shared":
            surplus = memory.matrix(size, stop - start)
            surplus[:, stop - start :] = 0.0
            np.multiply(self.data[:, start:stop], np.sqrt(weights[start:stop]), out=surplus[:, : stop - start])
        weights[start:stop] = 0.0
        # Equal weights were left out of the products, to save a copy of the data.
        source = (gram, (self.weights[0] if self._equal_weights else 1.0) / share, surplus)
        columns, scratch = (self._means[f], factors, self._norms[f]), (residual, np.zeros(1), np.empty(size))
        train = TrainingSet(self.data, self._sparse, self._response, weights, *columns, *source, *scratch)
        return Subproblem(train, start, stop, self._centres[f], self._scales[f])

    def predict(
        self, sub: Subproblem, columns: Ints, effects: Floats, levels: Floats, rows: slice | None = None
    ) -> Floats:
        """Return linear predictors (lambdas, ..., rows), without any offset, for the rows that ``sub`` holds out."""
        rows, slopes = rows or slice(sub.start, sub.stop), effects * sub.train.factors[columns]
        flat = slopes.reshape(math.prod(slopes.shape[:-1]), len(columns))
        eta = (self._csc[rows][:, columns] @ flat.T).T if self.problem.is_sparse else flat @ self.data[columns, rows]
        eta = eta.reshape(*slopes.shape[:-1], -1)
        eta += (levels - slopes @ sub.train.means[columns])[..., None]
        return eta

    def judge(
        self, sub: Subproblem, columns: Ints, effects: Floats, levels: Floats, cv: CVOptions
    ) -> tuple[Floats, Floats]:
        """Return the held-out rows' linear predictors, and their losses: a column for the fold, or one for each row."""
        family, measure, held = self.problem.family, cv.measure, slice(sub.start, sub.stop)
        with_training = measure.needs_training_rows and cv.grouped
        rows = slice(0, len(self.rows)) if with_training else held
        eta = self.predict(sub, columns, effects, levels, rows)
        eta = plain = eta if family.n_responses else eta[:, 0]
        # R leaves a Cox model's offset out of its predictions and of the C-index.
        if self.offset is not None and (measure.needs_training_rows or not family.is_cox):
            eta = eta + self.offset[rows].T
        # The Cox deviance is not proportional to the weights, so they are taken as given.
        y, weights, kept = self.y[rows].T, self.problem.weights[self.rows[rows]], plain if family.is_cox else eta
        if with_training:
            return kept[..., held], measure.of_fold(y, eta, weights, held)[:, None]
        return kept, measure.loss(y, eta) if measure.loss and not cv.grouped else measure.of_rows(y, eta, weights)[
            :, None
        ]
