"""The folds that judge whole searches, and each one's loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.problem import Problem
from pyglmsens.results.cv import mean_and_error
from pyglmsens.surrogate.model import Surrogate

# Each fold costs a search. With few runs, a search that lacks a fifth of them does much worse than one that has all.
MOST_FOLDS = 10
MOST_FOLDS_OF_MANY_RUNS = 5
MANY_RUNS = 200


@dataclass(frozen=True, eq=False)
class Folds:
    """They merge the Lasso's own folds, and so keep blocks whole and rare events apart as those do."""

    problem: Problem  # every row has weight
    lasso_foldid: Ints

    @cached_property
    def foldid(self) -> Ints:
        most = MOST_FOLDS if self.problem.n_blocks < MANY_RUNS else MOST_FOLDS_OF_MANY_RUNS
        return (self.lasso_foldid - 1) % most + 1

    @property
    def numbers(self) -> range:
        return range(1, int(self.foldid.max()) + 1)

    def training(self, fold: int) -> tuple[Problem, Ints]:
        """Return the runs outside a fold, and the folds of their own Lasso."""
        rows = np.flatnonzero(self.foldid != fold)
        return self.problem.on_rows(rows), np.unique(self.lasso_foldid[rows], return_inverse=True)[1] + 1

    @property
    def are_trainable(self) -> bool:
        """Whether each training set has enough of every outcome to cross-validate in turn."""
        if self.problem.family.is_least_squares:
            return True
        return not any(problem.obstacle(foldid) for problem, foldid in map(self.training, self.numbers))

    def _predict(self, surrogate: Surrogate, rows: Ints | slice) -> Floats:
        offset = 0.0 if self.problem.offset is None else self.problem.offset[rows]
        return surrogate.evaluate(self.problem.X[rows]) + offset

    def held_out(self, surrogates: Sequence[Surrogate]) -> Floats:
        """Return each run's prediction, with any offset, by the surrogate of its own fold."""
        predictions = np.empty(self.problem.n_rows)
        for fold, surrogate in zip(self.numbers, surrogates, strict=True):
            rows = np.flatnonzero(self.foldid == fold)
            predictions[rows] = self._predict(surrogate, rows)
        return predictions

    @cached_property
    def weights(self) -> Floats:
        return np.bincount(self.foldid - 1, self.problem.weights)

    def mean_and_error(self, by_fold: Floats) -> tuple[float, float]:
        means, standard_errors = mean_and_error(by_fold[None], self.weights)
        return float(means[0]), float(standard_errors[0])

    def losses(self, surrogates: Sequence[Surrogate]) -> Floats:
        """Return each fold's mean squared error or, in a family with a link, its mean deviance."""
        problem = self.problem
        if problem.family.is_least_squares:
            squares = problem.weights * (problem.y - self.held_out(surrogates)) ** 2
            return np.bincount(self.foldid - 1, squares) / self.weights
        totals = []
        for fold, surrogate in zip(self.numbers, surrogates, strict=True):
            # Survival times are judged against each other, so a fold's deviance is what it adds to that of the rest.
            eta = self._predict(surrogate, slice(None))
            rest = self.foldid != fold
            of_rest = problem.family.deviance(problem.y[rest], eta[rest], problem.weights[rest])
            totals.append(problem.family.deviance(problem.y, eta, problem.weights) - of_rest)
        return np.array(totals) / self.weights
