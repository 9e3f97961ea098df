"""The search for classes, counts and survival times, by the least squares that stand in for their losses."""

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import Workers
from pyglmsens.surrogate.search.growth import Effort, Growth
from pyglmsens.surrogate.search.library import Library
from pyglmsens.surrogate.search.training import Logs, Training

NEWTON_STEPS = 6
LARGEST_NEWTON_STEP = 2.0  # in the linear predictor
LEAST_CURVATURE = 0.05  # as a share of the mean; else runs that are predicted with certainty would count for nothing


def _offset(problem: Problem) -> Floats:
    return np.zeros(problem.n_rows) if problem.offset is None else problem.offset


def _linearised(problem: Problem, eta: Floats) -> tuple[Floats, Floats]:
    """Return the response and weights of the least squares that stand in for the family's loss near ``eta``."""
    weights = problem.weights / problem.weights.mean()
    pulls, curvatures = problem.family.gradient(problem.y, eta + _offset(problem), weights)
    curvatures = np.maximum(curvatures, LEAST_CURVATURE * curvatures.mean())
    return eta + pulls / curvatures, curvatures


def _newton(problem: Problem, values: Floats, eta: Floats) -> Floats:
    """Return about the linear predictor of the best fit to some terms, given as terms by runs."""
    design = np.column_stack([np.ones(problem.n_rows), values.T])
    for _ in range(NEWTON_STEPS):
        response, weights = _linearised(problem, eta)
        roots = np.sqrt(weights)
        target = design @ np.linalg.lstsq(design * roots[:, None], response * roots)[0]
        eta = eta + np.clip(target - eta, -LARGEST_NEWTON_STEP, LARGEST_NEWTON_STEP)
    return eta


def grow_with_link(training: Training, logs: Logs, effort: Effort, workers: Workers) -> Growth:
    """Grow terms near the null model and again near that fit, and keep the better growth.

    Far from the fit, the link's own bend looks like terms. Close to a fit that separates classes, no term shows.
    """
    problem = training.problem
    library = Library(training, logs)
    eta = np.full(problem.n_rows, problem.family.null_levels(problem.y, problem.weights)[0])
    eta = _newton(problem, np.zeros((0, problem.n_rows)), eta - training.shares @ _offset(problem))
    growths: list[Growth] = []
    deviances = []
    for _ in range(2):
        growth = Growth(library, *_linearised(problem, eta), effort, least_noise=problem.n_rows)
        while not growth.is_finished:
            workers.report("Searching", len(growths), 2)
            growth.advance()
        eta = _newton(problem, library.values(library.table(growth.terms)), eta)
        growths.append(growth)
        deviances.append(problem.family.deviance(problem.y, eta + _offset(problem), training.shares))
    dispersion = max(min(deviances), 1.0)
    scores = np.array(deviances) / dispersion + np.log([growth.inflation for growth in growths])
    return growths[int(scores.round(6).argmin())]
