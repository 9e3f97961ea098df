"""The data of one cross-validation, prepared once and shared by all its training sets."""

import math
from dataclasses import dataclass, replace

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import Workers
from pyglmsens.solvers import memory
from pyglmsens.solvers.coarse import NO_COPY, coarse_copy
from pyglmsens.solvers.grams import GramPlan, Grams
from pyglmsens.solvers.moments import Folds
from pyglmsens.solvers.storage import NO_MATRIX, all_but_each, store_dense, store_sparse
from pyglmsens.solvers.training import TrainingSet, find_products


@dataclass(frozen=True, eq=False)
class Subproblem:
    """A training set, the rows that it holds out, and the way back to the user's units."""

    train: TrainingSet
    start: int
    stop: int
    centres: Floats  # of each column and, last, the response
    scales: Floats  # likewise; Inf for a constant

    @property
    def held_out(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def y_scale(self) -> float:
        return float(self.scales[-1]) if self.train.factors[-1] else 0.0

    def without_gram(self) -> "Subproblem":
        """Let go of the largest array, once the solver is done with it."""
        return replace(self, train=self.train._replace(gram=NO_MATRIX, surplus=NO_MATRIX))

    def usable(self, penalty: Floats) -> Floats:
        """Return the penalty factors with Inf for constant columns, and for all if the response is constant."""
        factors = self.train.factors
        return np.where(factors[:-1], penalty, np.inf) if factors[-1] else np.full(len(penalty), np.inf)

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
        find_products(self.train, j, columns, out)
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
        grams: GramPlan,
        standardize: bool = True,
        intercept: bool = True,
    ) -> None:
        self.problem = problem
        self.rows = np.arange(problem.n_rows) if foldid is None else np.argsort(foldid, kind="stable")
        self.y = problem.y[self.rows]
        self.offset = None if problem.offset is None else problem.offset[self.rows]
        self.weights = problem.weights[self.rows] / problem.weights.sum()

        edges = np.zeros(1, np.int64) if foldid is None else np.cumsum(np.bincount(foldid))
        self.n_folds = len(edges) - 1
        self.fold_weights = np.add.reduceat(self.weights, edges[:-1]) if self.n_folds else np.zeros(0)
        self._folds = Folds(
            weights=self.weights,
            starts=edges,
            stops=np.append(edges[1:], edges[-1]),
            shares=np.append(all_but_each(self.fold_weights)[:-1], 1.0),
        )

        response = problem.response[self.rows] if problem.family.is_least_squares else None
        if problem.is_sparse:
            self._stored = store_sparse(problem.X, response, self.rows, self._folds, intercept)
        else:
            self._stored = store_dense(problem.X, response, self.rows, self._folds, intercept, workers)
        self._scale(standardize, intercept)
        if problem.is_sparse or response is None:
            grams = "none"
        is_screened = grams == "none" and response is not None and not problem.is_sparse
        self._coarse = coarse_copy(self._stored.dense) if is_screened else NO_COPY
        self._grams = Grams(self._stored.dense, self._folds, grams, workers)

    def _scale(self, standardize: bool, intercept: bool) -> None:
        centres, units, means, variances, _ = self._stored.moments
        squares = variances if intercept else variances + means**2
        spreads = np.sqrt(variances) if standardize else np.where(variances > 0, 1 / units, 0.0)
        spreads[:, -1] = np.sqrt(squares[:, -1])
        spreads[spreads == 0] = np.inf
        self._means = means if intercept else np.zeros_like(means)
        self._factors = 1 / spreads
        self._norms = squares * self._factors**2
        self._centres = centres + self._means * units
        self._scales = spreads * units
        self._is_delicate = (self._stored.moments.delicate & (self._factors > 0)).any(axis=1)

    def subproblem(self, f: int, workers: Workers) -> Subproblem:
        """Build training set ``f``. Each can be built only once."""
        n = len(self.rows)
        start = int(self._folds.starts[f])
        stop = int(self._folds.stops[f])
        vectors = memory.vectors(2, n)
        weights = vectors[0]
        np.divide(self.weights, self._folds.shares[f], out=weights[:n])
        weights[start:stop] = 0.0
        source = self._grams.of_training_set(f, self._is_delicate[f], workers)
        train = TrainingSet(
            data=self._stored.dense,
            sparse=self._stored.sparse,
            response=self._stored.last,
            weights=weights,
            means=self._means[f],
            factors=self._factors[f],
            norms=self._norms[f],
            gram=source.gram,
            gram_weight=source.gram_weight,
            surplus=source.surplus,
            coarse=self._coarse,
            residual=vectors[1],
            scratch=np.empty(self.problem.n_columns + 1),
        )
        return Subproblem(train, start, stop, self._centres[f], self._scales[f])

    def training_rows(self, sub: Subproblem) -> int:
        """Count the rows that ``sub`` does not hold out."""
        return len(self.rows) - (sub.stop - sub.start)

    def predict(
        self, sub: Subproblem, columns: Ints, effects: Floats, levels: Floats, rows: slice | None = None
    ) -> Floats:
        """Return linear predictors (lambdas, ..., rows), without any offset, for the rows that ``sub`` holds out."""
        slopes = effects * sub.train.factors[columns]
        flat = slopes.reshape(math.prod(slopes.shape[:-1]), len(columns))
        eta = self._stored.combine(flat, columns, rows or sub.held_out).reshape(*slopes.shape[:-1], -1)
        eta += (levels - slopes @ sub.train.means[columns])[..., None]
        return eta
