"""Lin and Yu's Algorithm 2: one lambda for both stages, with y standardised."""

import numpy as np

from pyglmsens.adaptive.lockstep import Lockstep
from pyglmsens.adaptive.tuning import Stages, Tuned, Tuning
from pyglmsens.adaptive.weights import given_factors, plain_second_factors
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import Workers
from pyglmsens.solvers.paths import ExactPath

_GRID_LENGTH = 100
_DEPTH_IF_WIDE, _DEPTH = 0.01, 1e-4  # the last lambda as a share of the first


def _solve(problem: Problem, gamma: float, foldid: Ints, workers: Workers) -> Tuned:
    sets = Lockstep(problem, foldid, workers)
    lassos = sets.new_paths(_GRID_LENGTH)
    adaptives = sets.new_paths(_GRID_LENGTH)
    for lasso in lassos:
        lasso.penalise(given_factors(problem))
    lambda_max = lassos[-1].lambda_max()
    depth = _DEPTH_IF_WIDE if problem.n_rows < problem.n_columns else _DEPTH
    lambdas = lambda_max * np.geomspace(1, depth, _GRID_LENGTH if lambda_max else 1)
    unit = sets.subs[-1].y_scale or 1.0  # dividing coefficients by it is the same as standardising y

    def factors(lasso: ExactPath, point: int) -> Floats:
        return plain_second_factors(problem, lasso.standardised(point) / unit, gamma)

    def follow(pair: tuple[ExactPath, ExactPath]) -> None:
        lasso, adaptive = pair
        lasso.solve(lambdas, slice(len(lambdas)))
        for point in range(len(lambdas)):
            adaptive.penalise(factors(lasso, point))
            adaptive.solve(lambdas, slice(point, point + 1))

    workers.map(follow, zip(lassos, adaptives, strict=True), "Cross-validating")
    first = sets.stage(lassos, lambdas, equal_folds=True)
    second = sets.stage(adaptives, lambdas, equal_folds=True)

    def stages(seed: int) -> Stages:
        return Stages(sets.result(first, seed, unit), sets.result(second, seed, unit), factors(lassos[-1], second.best))

    return Tuned(second.effects, stages, lambda: sets.training_fits(first, second))


PAPER = Tuning("paper", "Adaptive Lasso, paper tuning", _solve, needs_least_squares=True)
