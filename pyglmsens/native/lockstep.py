"""Exact Lasso fits on every training set, led down one lambda grid together."""

from dataclasses import dataclass
from operator import methodcaller

import numpy as np

from pyglmsens.core import grid
from pyglmsens.core.arrays import Floats, Ints
from pyglmsens.core.cv import CVResult, first_least, mean_and_error
from pyglmsens.core.errors import ConvergenceWarning, warn
from pyglmsens.core.path import GlmnetPath
from pyglmsens.core.problem import Problem
from pyglmsens.core.workers import Workers
from pyglmsens.native.active_set import new_active_set, solve_each
from pyglmsens.native.design import Design, Subproblem
from pyglmsens.native.memory import Store
from pyglmsens.native.training import new_screen, search

_LARGEST_GRAMS = 2**30  # bytes for all training sets' Gram matrices, or eight times the data if that is more


class ExactPath:
    """One training set's solutions along a grid, found on request."""

    def __init__(self, design: Design, sub: Subproblem, length: int, stop: Ints) -> None:
        self.sub = sub
        self._screen, self._state = new_screen(sub.train), new_active_set(sub.train, design.store, stop)
        self._scored = (design.weights, sub.start, sub.stop)
        self._thetas = design.store.matrix(length, len(self._state.factor))
        self._columns = design.store.matrix(length, len(self._state.factor)).view(np.int64)
        self._sizes = np.zeros(length, np.int64)
        self.losses = np.zeros(length)  # weighted sums of squared held-out errors
        self.unconverged = 0
        self.penalise(np.ones(len(self._state.penalty)))

    def penalise(self, factors: Floats) -> None:
        self._state.penalty[:] = self.sub.usable(factors)

    def lambda_max(self) -> float:
        """Return the smallest lambda that selects nothing. Call this before solving."""
        penalty, screen = self._state.penalty, self._screen
        screen.bars[: len(penalty)] = penalty
        search(self.sub.train, screen, self._state.columns, self._state.theta, 0, 0.0)
        return float((np.abs(screen.gradients[: len(penalty)]) / penalty).max()) * self.sub.y_scale

    def solve(self, lambdas: Floats, points: slice) -> None:
        y_scale, losses = self.sub.y_scale, self.losses[points]
        outputs = (losses, self._sizes[points], self._columns[points], self._thetas[points])
        levels = lambdas[points] / (y_scale or 1.0)
        self.unconverged += solve_each(self.sub.train, self._screen, self._state, levels, self._scored, *outputs)
        losses *= y_scale**2

    def solutions(self, count: int) -> tuple[Ints, Floats]:
        """Return the columns that the first ``count`` solutions use, and those solutions in unit scale."""
        used = np.arange(self._columns.shape[1]) < self._sizes[:count, None]
        columns, places = np.unique(self._columns[:count][used], return_inverse=True)
        theta = np.zeros((count, len(columns)))
        theta[np.nonzero(used)[0], places] = self._thetas[:count][used]
        return columns, theta

    def standardised(self, point: int) -> Floats:
        """Return the change in y for one standard deviation of each column."""
        size, effects = self._sizes[point], np.zeros(len(self._state.penalty))
        effects[self._columns[point, :size]] = self._thetas[point, :size] * self.sub.y_scale
        return effects


@dataclass(frozen=True, eq=False)
class Stage:
    """A cross-validated grid. The last path is that of all rows."""

    paths: list[ExactPath]
    lambdas: Floats
    cvm: Floats
    cvsd: Floats

    @property
    def best(self) -> int:
        return first_least(self.cvm)


class Lockstep:
    """The training sets of one cross-validation, shared by any number of stages."""

    def __init__(self, problem: Problem, foldid: Ints, workers: Workers, store: Store) -> None:
        n, p = problem.X.shape
        affordable = 8 * (foldid.max() + 1) * p * p <= max(_LARGEST_GRAMS, 64 * n * p)
        self.problem, self.foldid, self.workers = problem, foldid, workers
        self.design = design = Design(problem, foldid, workers, store, use_gram=p <= 3 * n and affordable)
        self.subs = workers.map(lambda f: design.subproblem(f, workers.inline()), range(design.n_folds + 1))
        # A constant response has no unit scale, so its error is found here.
        self._null_losses = np.zeros(design.n_folds)
        for f, sub in enumerate(self.subs[:-1]):
            if sub.y_scale == 0:
                held = slice(sub.start, sub.stop)
                self._null_losses[f] = design.weights[held] @ (problem.y[design.rows[held]] - sub.centres[-1]) ** 2

    def new_paths(self, length: int = grid.LENGTH) -> list[ExactPath]:
        return [ExactPath(self.design, sub, length, self.workers.stop) for sub in self.subs]

    def stage(self, paths: list[ExactPath], lambdas: Floats, *, equal_folds: bool = False) -> Stage:
        """Summarise the held-out errors of paths that are solved at ``lambdas``."""
        weights = self.design.fold_weights
        sums = np.array([path.losses[: len(lambdas)] for path in paths[:-1]]).T + self._null_losses
        return Stage(paths, lambdas, *mean_and_error(sums / weights, np.ones(len(weights)) if equal_folds else weights))

    def walk(self, paths: list[ExactPath], power: float = 1.0, flat_below: float = np.inf) -> Stage:
        """Go down the deep grid until the cross-validated error says that there is no more to gain."""
        lambdas = grid.deep_grid(paths[-1].lambda_max(), power)
        # Steps past the end are wasted, but on small data they cost less than looking at the error after each.
        stride = 2 if self.problem.X.size > 200_000 else 4 if self.problem.X.size > 10_000 else 12
        for first in range(0, len(lambdas), stride):
            points = slice(first, min(first + stride, len(lambdas)))
            self.workers.map(methodcaller("solve", lambdas, points), paths, "Cross-validating")
            stage = self.stage(paths, lambdas[: points.stop])
            if length := grid.walk_length(stage.cvm, stage.cvsd, int((lambdas > flat_below).sum())):
                break
        if any(path.unconverged for path in paths):
            warn("The exact solver ran out of steps on nearly dependent columns.", ConvergenceWarning)
        return self.stage(paths, lambdas[:length])

    def result(self, stage: Stage, seed: int, lambda_unit: float = 1.0) -> CVResult:
        whole, problem = stage.paths[-1], self.problem
        preval = np.empty((problem.n_rows, len(stage.lambdas)))
        for path in stage.paths[:-1]:
            rows = self.design.rows[path.sub.start : path.sub.stop]
            preval[rows] = path.sub.held_out_predictions(*path.solutions(len(stage.lambdas))).T
        columns, theta = whole.solutions(len(stage.lambdas))
        a0, beta = whole.sub.coefficients(columns, theta)
        nulldev = whole.sub.y_scale**2 * float(problem.weights.sum())
        explained = whole.sub.explained(columns, theta)
        fit = GlmnetPath(stage.lambdas / lambda_unit, a0, beta, explained, nulldev, 0, problem.inputs)
        return CVResult(fit, stage.cvm, stage.cvsd, self.foldid, problem.family.measure().name, seed, preval)
