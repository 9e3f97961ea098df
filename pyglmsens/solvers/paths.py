"""One training set's solutions along a grid, found on request."""

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.options import CVOptions, check_path_options
from pyglmsens.solvers import active_set, memory, scoring
from pyglmsens.solvers.active_set import HeldOut, Solutions
from pyglmsens.solvers.design import Design, Subproblem
from pyglmsens.solvers.family_fit import FamilyFit
from pyglmsens.solvers.rules import HUGE_LAMBDA, SOLVED
from pyglmsens.solvers.screening import new_screen, search
from pyglmsens.solvers.solutions import Solved
from pyglmsens.solvers.training import GRADIENT_SLACK

_TIGHT = 1e-20  # a threshold that leaves gradients of about 1e-11
_MOST_STEPS_PER_POINT = 500  # of Newton's method, on average
_SEPARATED = 0.999  # the share of the deviance at which a path with a link ends


class Path:
    """Stores sparse unit-scale solutions and their held-out errors. A method's subclass says how to find them."""

    def __init__(self, design: Design, sub: Subproblem, length: int, room: int) -> None:
        self.sub = sub
        self.n_columns = len(sub.scales) - 1
        self.losses = np.zeros(length)  # weighted sums of the held-out rows' losses
        self.reach = length  # how many points the method can solve
        self.unconverged = 0
        self._design = design
        self._most_columns = self.n_columns  # that a solution can choose from
        self._thetas = memory.matrix(length, room)
        self._columns = memory.matrix(length, room).view(np.int64)
        self._sizes = np.zeros(length, np.int64)
        self._levels = np.full(length, sub.centres[-1])  # the linear predictor at the columns' centres

    def lambda_max(self) -> float:
        """Return the smallest lambda that selects no penalised column. Call this before solving."""
        raise NotImplementedError

    def solve(self, lambdas: Floats, points: slice) -> None:
        raise NotImplementedError

    def work_per_point(self) -> int:
        """Return about how many products of columns the next solution will read."""
        return int(self._sizes.max()) * self._most_columns

    def record(self, first: int, columns: Ints, theta: Floats) -> None:
        """Store solutions (points by ``columns``) from point ``first`` on, and score them."""
        design = self._design
        sub = self.sub
        points = slice(first, first + len(theta))
        self._sizes[points] = len(columns)
        self._columns[points, : len(columns)] = columns
        self._thetas[points, : len(columns)] = theta
        if sub.start == sub.stop:
            return
        cv = CVOptions(design.problem.family.measure())
        rows = scoring.rows_to_predict(design, sub, cv)
        eta = design.predict(sub, columns, theta * sub.y_scale, self._levels[points], rows)
        _, losses = scoring.judge(design, sub, eta[:, None], cv)
        self.losses[points] = losses[:, 0] * design.weights[sub.held_out].sum()

    def solutions(self, points: slice) -> tuple[Ints, Floats]:
        """Return the columns that these solutions use, and the solutions."""
        sizes = self._sizes[points]
        width = sizes.max(initial=0)
        used = np.arange(width) < sizes[:, None]
        columns, places = np.unique(self._columns[points, :width][used], return_inverse=True)
        theta = np.zeros((len(used), len(columns)))
        theta[np.nonzero(used)[0], places] = self._thetas[points, :width][used]
        return columns, theta

    def solved(self, lambdas: Floats) -> Solved:
        """Return the first solutions, which were found at ``lambdas``."""
        columns, theta = self.solutions(slice(len(lambdas)))
        explained, null_deviance = self._deviances(columns, theta)
        return Solved(
            sub=self.sub,
            lambdas=lambdas,
            columns=columns,
            effects=theta[:, None] * self.sub.y_scale,
            levels=self._levels[: len(lambdas), None],
            explained=explained,
            null_deviance=null_deviance,
        )

    def _deviances(self, columns: Ints, theta: Floats) -> tuple[Floats, float]:
        """Return the share of the null deviance that each of the first solutions explains, and that deviance."""
        return self.sub.explained(columns, theta), self.sub.y_scale**2

    def predictions(self, points: slice) -> Floats:
        """Return the held-out rows' linear predictors without any offset, points by rows."""
        columns, theta = self.solutions(points)
        return self._design.predict(self.sub, columns, theta * self.sub.y_scale, self._levels[points])

    def standardised(self, point: int) -> Floats:
        """Return the change in the linear predictor for one standard deviation of each column."""
        size = self._sizes[point]
        effects = np.zeros(self.n_columns)
        effects[self._columns[point, :size]] = self._thetas[point, :size] * self.sub.y_scale
        return effects


class ExactPath(Path):
    """The weighted Lasso, with a fixed ridge in unit scale if one is given. A factor of 0 forces a column in.

    Columns whose first ``factors`` are Inf get no room, so ``penalise`` must not let in more than those did.
    """

    def __init__(
        self,
        design: Design,
        sub: Subproblem,
        length: int,
        stop: Ints,
        ridge: float = 0.0,
        factors: Floats | None = None,
    ) -> None:
        if factors is None:
            factors = np.ones(len(sub.scales) - 1)
        allowed = max(1, int(np.count_nonzero(factors < np.inf)))
        self._screen = new_screen(sub.train)
        self._state = active_set.new_active_set(sub.train, allowed, ridge, stop)
        self._held_out = HeldOut(design.weights, sub.start, sub.stop)
        super().__init__(design, sub, length, len(self._state.factor))
        self._most_columns = allowed
        self._out = Solutions(sub.y_scale, self._sizes, self._columns, self._thetas, self.losses)
        self.penalise(factors)

    def penalise(self, factors: Floats) -> None:
        self._state.penalty[:] = self.sub.usable(factors)

    def lambda_max(self) -> float:
        state = self._state
        screen = self._screen
        # This fits the unpenalised columns. A subclass's own way of solving plays no part.
        ExactPath.solve(self, np.full(1, HUGE_LAMBDA * self.sub.y_scale), slice(1))
        found = screen.found[: search(self.sub.train, screen, state.columns, state.theta, state.size[0], 0.0)]
        sizes = np.abs(screen.gradients[found])
        factors = state.penalty[found]
        counted = (sizes > GRADIENT_SLACK) & (factors > 0)
        return float((sizes[counted] / factors[counted]).max(initial=0.0)) * self.sub.y_scale

    def solve(self, lambdas: Floats, points: slice) -> None:
        state = self._state
        first, stop, _ = points.indices(len(lambdas))
        self.unconverged += active_set.solve_each(
            self.sub.train, self._screen, state, lambdas, first, stop, self._held_out, self._out
        )
        room = len(state.factor)
        most = self._most_columns if state.ridge else min(self._most_columns, len(self._design.rows))
        if room < most and self._sizes[points].max() == room:
            self.reach = max(1, int((self._sizes == room).argmax()))


class ReweightedPath(Path):
    """The weighted Lasso in another family. Its path ends where the classes separate, as glmnet's does."""

    def __init__(self, design: Design, sub: Subproblem, length: int, stop: Ints, factors: Floats) -> None:
        super().__init__(design, sub, length, int(np.isfinite(factors).sum()))
        options = check_path_options(design.problem, lambdas=0, thresh=_TIGHT, maxit=_MOST_STEPS_PER_POINT * length)
        options = options.with_factors(factors)
        self._fit = FamilyFit(design, sub, options, stop, exact=True)
        self._explained = np.zeros(length)

    def lambda_max(self) -> float:
        return self._fit.lambda_max()

    def solve(self, lambdas: Floats, points: slice) -> None:
        if points.start >= self.reach:
            return
        found = self._fit.follow(lambdas[points.start : min(points.stop, self.reach)], ceiling=_SEPARATED)
        last = points.start + int(np.isfinite(found.lambdas).sum())
        self.unconverged += found.status != SOLVED
        if found.status != SOLVED or found.explained[-1] > _SEPARATED:
            self.reach = max(last, 1)
        count = last - points.start
        self._levels[points.start : last] = found.levels[:count, 0]
        self._explained[points.start : last] = found.explained[:count]
        if count:
            self.record(points.start, found.columns, found.effects[:, 0])

    def _deviances(self, columns: Ints, theta: Floats) -> tuple[Floats, float]:
        return self._explained[: len(theta)], self._fit.null_deviance
