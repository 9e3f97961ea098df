"""One training set's solutions along a grid, found on request."""

import numpy as np

from pyglmsens.core.arrays import Floats, Ints
from pyglmsens.native.active_set import new_active_set, solve_each
from pyglmsens.native.design import Design, Subproblem
from pyglmsens.native.training import GRADIENT_SLACK, new_screen, search


class Path:
    """Stores sparse unit-scale solutions and their held-out errors. A method's subclass says how to find them."""

    def __init__(self, design: Design, sub: Subproblem, length: int, room: int) -> None:
        self.sub, self.n_columns = sub, len(sub.scales) - 1
        self._weights = design.weights
        self._thetas = design.store.matrix(length, room)
        self._columns = design.store.matrix(length, room).view(np.int64)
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
        # The response is the last column, so this "prediction" is the held-out response itself.
        observed = sub.held_out_predictions(np.array([self.n_columns]), np.ones((1, 1)))
        errors = observed - sub.held_out_predictions(columns, theta)
        self.losses[points] = errors**2 @ self._weights[sub.start : sub.stop]

    def solutions(self, points: slice) -> tuple[Ints, Floats]:
        """Return the columns that these solutions use, and the solutions."""
        used = np.arange(self._columns.shape[1]) < self._sizes[points, None]
        columns, places = np.unique(self._columns[points][used], return_inverse=True)
        theta = np.zeros((len(used), len(columns)))
        theta[np.nonzero(used)[0], places] = self._thetas[points][used]
        return columns, theta

    def standardised(self, point: int) -> Floats:
        """Return the change in y for one standard deviation of each column."""
        size, effects = self._sizes[point], np.zeros(self.n_columns)
        effects[self._columns[point, :size]] = self._thetas[point, :size] * self.sub.y_scale
        return effects


class ExactPath(Path):
    """The weighted Lasso, with a fixed ridge in unit scale if one is given."""

    def __init__(self, design: Design, sub: Subproblem, length: int, stop: Ints, ridge: float = 0.0) -> None:
        self._screen, self._state = new_screen(sub.train), new_active_set(sub.train, ridge, design.store, stop)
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
        if self._state.ridge and sizes.max() == len(self._state.factor) < self.n_columns:
            self.reach = max(1, int((self._sizes == sizes.max()).argmax()))
