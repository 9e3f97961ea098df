"""One training set's solutions along a grid, found on request."""

from dataclasses import replace

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.options import CVOptions, check_path_options
from pyglmsens.solvers import memory
from pyglmsens.solvers.active_set import new_active_set, solve_each
from pyglmsens.solvers.design import Design, Subproblem
from pyglmsens.solvers.rules import MOST_EXPLAINED, SOLVED
from pyglmsens.solvers.solutions import Reweighted, Solved
from pyglmsens.solvers.training import GRADIENT_SLACK, new_screen, search

_TIGHT = 1e-21  # a threshold that leaves gradients of about 1e-10


class Path:
    """Stores sparse unit-scale solutions and their held-out errors. A method's subclass says how to find them."""

    def __init__(self, design: Design, sub: Subproblem, length: int, room: int) -> None:
        self.sub, self.n_columns = sub, len(sub.scales) - 1
        self._design, self._weights = design, design.weights
        self._thetas = memory.matrix(length, room)
        self._columns = memory.matrix(length, room).view(np.int64)
        self._sizes = np.zeros(length, np.int64)
        self.losses = np.zeros(length)  # weighted sums of squared held-out errors
        self.reach = length  # how many points the method can solve
        self.unconverged = 0

    def lambda_max(self) -> float:
        """Return the smallest lambda that selects nothing. Call this before solving."""
        raise NotImplementedError

    def solve(self, lambdas: Floats, points: slice) -> None:
        raise NotImplementedError

    def record(self, first: int, columns: Ints, theta: Floats) -> None:
        """Store solutions (points by ``columns``) from point ``first`` on, and score them."""
        sub, points = self.sub, slice(first, first + len(theta))
        self._sizes[points] = len(columns)
        self._columns[points, : len(columns)], self._thetas[points, : len(columns)] = columns, theta
        errors = self._design.y[sub.start : sub.stop] - self.predictions(points)
        self.losses[points] = errors**2 @ self._weights[sub.start : sub.stop]

    def solutions(self, points: slice) -> tuple[Ints, Floats]:
        """Return the columns that these solutions use, and the solutions."""
        used = np.arange(self._columns.shape[1]) < self._sizes[points, None]
        columns, places = np.unique(self._columns[points][used], return_inverse=True)
        theta = np.zeros((len(used), len(columns)))
        theta[np.nonzero(used)[0], places] = self._thetas[points][used]
        return columns, theta

    def solved(self, lambdas: Floats) -> Solved:
        """Return the first solutions, which were found at ``lambdas``."""
        sub, (columns, theta) = self.sub, self.solutions(slice(len(lambdas)))
        levels, explained = np.full((len(theta), 1), sub.centres[-1]), sub.explained(columns, theta)
        return Solved(sub, lambdas, columns, theta[:, None] * sub.y_scale, levels, explained, sub.y_scale**2, 0)

    def predictions(self, points: slice) -> Floats:
        """Return the held-out rows' linear predictors, points by rows."""
        columns, theta = self.solutions(points)
        return self._design.predict(self.sub, columns, theta * self.sub.y_scale, self.sub.centres[-1])

    def standardised(self, point: int) -> Floats:
        """Return the change in y for one standard deviation of each column."""
        size, effects = self._sizes[point], np.zeros(self.n_columns)
        effects[self._columns[point, :size]] = self._thetas[point, :size] * self.sub.y_scale
        return effects


class ExactPath(Path):
    """The weighted Lasso, with a fixed ridge in unit scale if one is given."""

    def __init__(self, design: Design, sub: Subproblem, length: int, stop: Ints, ridge: float = 0.0) -> None:
        self._screen, self._state = new_screen(sub.train), new_active_set(sub.train, ridge, stop)
        super().__init__(design, sub, length, len(self._state.factor))
        self.penalise(np.ones(self.n_columns))

    def penalise(self, factors: Floats) -> None:
        self._state.penalty[:] = self.sub.usable(factors)

    def lambda_max(self) -> float:
        penalty, screen = self._state.penalty, self._screen
        screen.bars[: len(penalty)] = penalty
        search(self.sub.train, screen, self._state.columns, self._state.theta, 0, 0.0)
        sizes = np.abs(screen.gradients[: len(penalty)])
        return float((np.where(sizes > GRADIENT_SLACK, sizes, 0.0) / penalty).max()) * self.sub.y_scale

    def solve(self, lambdas: Floats, points: slice) -> None:
        y_scale, losses, sizes = self.sub.y_scale, self.losses[points], self._sizes[points]
        scored = (self._weights, self.sub.start, self.sub.stop)
        outputs = (losses, sizes, self._columns[points], self._thetas[points])
        levels = lambdas[points] / (y_scale or 1.0)
        self.unconverged += solve_each(self.sub.train, self._screen, self._state, levels, scored, *outputs)
        losses *= y_scale**2
        most = self.n_columns if self._state.ridge else min(self.n_columns, len(self._weights))
        if sizes.max() == len(self._state.factor) < most:  # no room for another column
            self.reach = max(1, int((self._sizes == sizes.max()).argmax()))


class ReweightedPath(Path):
    """The weighted Lasso in another family. Its path ends where the classes separate, as glmnet's does."""

    def __init__(self, design: Design, sub: Subproblem, length: int, stop: Ints, factors: Floats) -> None:
        super().__init__(design, sub, length, 0)
        options = check_path_options(design.problem, lambdas=0, thresh=_TIGHT, maxit=10**7).with_factors(factors)
        self._unit = options.mean_factor
        self._fit, self._cv = Reweighted(design, sub, options, stop), CVOptions(design.problem.family.measure())
        self._points: list[Solved] = []

    def lambda_max(self) -> float:
        return self._fit.lambda_max / self._unit

    def solve(self, lambdas: Floats, points: slice) -> None:
        for k in range(points.start, points.stop):
            if k < self.reach:
                self._points.append(point := self._fit.follow(lambdas[k : k + 1] * self._unit))
                self.unconverged += point.status != SOLVED
                if point.status != SOLVED or point.explained[0] > MOST_EXPLAINED:
                    self.reach = max(k + (point.status == SOLVED), 1)
        if self.sub.start < self.sub.stop and (found := self._joined(points)):
            losses = self._design.judge(self.sub, found.columns, found.effects, found.levels, self._cv)[1][:, 0]
            self.losses[points][: len(losses)] = losses * self._weights[self.sub.start : self.sub.stop].sum()

    def _joined(self, points: slice) -> Solved | None:
        if not (parts := self._points[points]):
            return None
        effects = np.zeros((len(parts), 1, len(parts[-1].columns)))
        for row, part in zip(effects, parts, strict=True):
            row[:, : len(part.columns)] = part.effects[0]
        levels, explained = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("levels", "explained")
        )
        return replace(parts[-1], effects=effects, levels=levels, explained=explained)

    def solved(self, lambdas: Floats) -> Solved:
        found = self._joined(slice(len(lambdas)))
        assert found is not None
        return replace(found, lambdas=lambdas)

    def predictions(self, points: slice) -> Floats:
        found = self._joined(points)
        assert found is not None
        return self._design.predict(self.sub, found.columns, found.effects[:, 0], found.levels[:, 0])

    def standardised(self, point: int) -> Floats:
        effects = np.zeros(self.n_columns)
        effects[self._points[point].columns] = self._points[point].effects[0, 0]
        return effects
