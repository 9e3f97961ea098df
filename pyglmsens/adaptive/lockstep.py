"""Fits on every training set, led down one lambda grid together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import methodcaller

import numpy as np

from pyglmsens.adaptive import grid
from pyglmsens.adaptive.tuning import Coefficients, TrainingFits
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import ConvergenceWarning, warn
from pyglmsens.problem.problem import Problem
from pyglmsens.results.cv import CVResult, first_least, mean_and_error
from pyglmsens.runtime.workers import Workers
from pyglmsens.solvers.design import Design, Subproblem
from pyglmsens.solvers.grams import cheapest_grams
from pyglmsens.solvers.paths import ExactPath, Path, ReweightedPath

_SMALL_CELLS = 10_000
_COSTLY_STEP = 200_000  # products of columns, beside which a look at the error costs nothing
_LONGEST_STRIDE = 6


@dataclass(frozen=True, eq=False)
class Stage:
    """A cross-validated grid. The last path is that of all rows."""

    paths: Sequence[Path]
    lambdas: Floats
    cvm: Floats
    cvsd: Floats

    @property
    def best(self) -> int:
        return first_least(self.cvm)

    @property
    def effects(self) -> Floats:
        """The standardised coefficients of the chosen fit to all rows."""
        return self.paths[-1].standardised(self.best)


class Lockstep:
    """The training sets of one cross-validation, shared by any number of stages."""

    def __init__(self, problem: Problem, foldid: Ints, workers: Workers, *, grams: bool = True) -> None:
        n, p = problem.X.shape
        # All training sets are alive at once, so each has its own Gram matrix only if that takes little room.
        kind = cheapest_grams(n, p, each_pays=foldid.max() * p <= 4 * n)
        self.problem = problem
        self.foldid = foldid
        self.workers = workers
        self.design = design = Design(problem, foldid, workers, grams=kind if grams else "none")
        self.subs = workers.map(lambda f: design.subproblem(f, workers.inline()), range(design.n_folds + 1))
        # A constant response has no unit scale, so its error is found here.
        self._null_losses = np.zeros(design.n_folds)
        for f, sub in enumerate(self.subs[:-1]):
            if sub.y_scale == 0:
                held = slice(sub.start, sub.stop)
                self._null_losses[f] = (
                    design.weights[held] @ (problem.response[design.rows[held]] - sub.centres[-1]) ** 2
                )

    def new_paths(self, length: int = grid.LENGTH, ridge: float = 0.0) -> list[ExactPath]:
        return [ExactPath(self.design, sub, length, self.workers.stop, ridge) for sub in self.subs]

    def _reweighted_paths(self, factors: Sequence[Floats]) -> list[Path]:
        def start(pair: tuple[Subproblem, Floats]) -> Path:
            return ReweightedPath(self.design, pair[0], grid.LENGTH_WITH_LINK, self.workers.stop, pair[1])

        return self.workers.map(start, zip(self.subs, factors, strict=True))

    def lasso_paths(self, factors: Sequence[Floats]) -> list[Path]:
        """Start a weighted Lasso in the problem's family, with each training set's own penalty factors."""
        if not self.problem.family.is_least_squares:
            reweighted = self._reweighted_paths(factors)
            if reweighted[-1].lambda_max() > 0:
                return reweighted
            # Nothing can enter on all rows, so the only lambda is 0, at which a training set may have no optimum.
            return self._reweighted_paths([np.where(own > 0, np.inf, 0.0) for own in factors])
        pairs = zip(self.subs, factors, strict=True)
        return [ExactPath(self.design, sub, grid.LENGTH, self.workers.stop, factors=own) for sub, own in pairs]

    def stage(self, paths: Sequence[Path], lambdas: Floats, *, equal_folds: bool = False) -> Stage:
        """Summarise the held-out errors of paths that are solved at ``lambdas``."""
        weights = self.design.fold_weights
        sums = np.array([path.losses[: len(lambdas)] for path in paths[:-1]]).T + self._null_losses
        return Stage(paths, lambdas, *mean_and_error(sums / weights, np.ones(len(weights)) if equal_folds else weights))

    def _least_stride(self, whole: Path) -> int:
        """Steps past the end are wasted, but cheap ones cost less than looking at the error after each."""
        cells = self.problem.X.size
        if not self.problem.family.is_least_squares:
            return 2 if cells > _SMALL_CELLS else 8
        if cells <= _SMALL_CELLS:
            return 12
        return max(1, min(_LONGEST_STRIDE, round(math.sqrt(_COSTLY_STEP / (1 + whole.work_per_point())))))

    def walk(self, paths: Sequence[Path], *, power: float = 1.0, last_entry: float = np.inf) -> Stage:
        """Go down the deep grid until the cross-validated error says that there is no more to gain.

        Lambda has the units of y to this ``power``. The error may lie flat until a last column enters, at about the
        lambda ``last_entry``, so flatness ends the walk only a decade below that.
        """
        lambdas = grid.deep_grid(paths[-1].lambda_max(), power)
        first_flat = int((lambdas > last_entry / 10).sum())
        points = slice(0, 0)
        length = None
        best = 0
        while length is None and points.stop < len(lambdas):
            # The error cannot be seen to rise sooner than this.
            stop = max(best + grid.RISE_STEPS + 1, points.stop + self._least_stride(paths[-1]))
            points = slice(points.stop, min(stop, len(lambdas)))
            self.workers.map(methodcaller("solve", lambdas, points), paths, "Cross-validating")
            reach = min(path.reach for path in paths)
            stage = self.stage(paths, lambdas[: min(points.stop, reach)])
            best = int(stage.cvm.argmin())
            length = grid.walk_length(stage.cvm, stage.cvsd, first_flat)
            if reach <= points.stop:
                length = min(length or reach, reach)
        if any(path.unconverged for path in paths):
            warn("The solver ran out of steps on nearly dependent columns.", ConvergenceWarning)
        return self.stage(paths, lambdas[:length])

    def held_out(self, stage: Stage, points: slice) -> Floats:
        """Return each row's predictions, at these points of the grid, from the fit that left it out."""
        predictions = np.empty((self.problem.n_rows, len(stage.lambdas[points])))
        for path in stage.paths[:-1]:
            rows = self.design.rows[path.sub.start : path.sub.stop]
            predictions[rows] = path.predictions(points).T
        return predictions

    def training_fits(self, *stages: Stage) -> TrainingFits:
        fits = [[path.solved(stage.lambdas).as_path(self.design) for path in stage.paths[:-1]] for stage in stages]
        return [[Coefficients(fit.a0, fit.beta) for fit in stage] for stage in fits]

    def result(self, stage: Stage, seed: int, lambda_unit: float = 1.0) -> CVResult:
        fit = stage.paths[-1].solved(stage.lambdas / lambda_unit).as_path(self.design)
        held_out = self.held_out(stage, slice(len(stage.lambdas)))
        if self.problem.offset is not None and not self.problem.family.predictions_omit_offset:
            held_out += self.problem.offset[:, None]
        return CVResult(fit, stage.cvm, stage.cvsd, self.foldid, self.problem.family.measure(), seed, held_out)
