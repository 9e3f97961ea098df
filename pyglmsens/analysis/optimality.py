"""How far a path is from the optimum, judged from the objective alone. It needs neither engine."""

import numpy as np

from pyglmsens.core.adaptive import AdaptiveFit
from pyglmsens.core.arrays import Floats
from pyglmsens.core.options import PathOptions, check_path_options
from pyglmsens.core.path import GlmnetPath
from pyglmsens.core.problem import Problem


def violation(problem: Problem, options: PathOptions, lambdas: Floats, a0: Floats, beta: Floats) -> float:
    """Return the largest violation of the optimality conditions, as a correlation between a column and y.

    The penalty factors are taken as they stand, without glmnet's rescaling.
    """
    w, scales = problem.weights / problem.weights.sum(), problem.column_scales()
    x_mean, y_mean = options.intercept * (w @ problem.X), options.intercept * float(w @ problem.response)
    X, y = problem.X - x_mean, problem.response - y_mean
    y_scale, lengths = np.sqrt(w @ y**2), np.sqrt(w @ X**2)
    free = np.isfinite(options.penalty_factor)
    free[list(problem.redundancy.constant)] = False
    if y_scale <= 1e-15 * abs(y_mean):
        return float(np.abs(beta).max())
    level = np.abs(y_mean - x_mean @ beta - a0) / (abs(y_mean) + np.abs(x_mean) @ np.abs(beta) + y_scale)
    stray = np.abs(beta[~free]) * lengths[~free, None] / y_scale

    b, s = beta[free], (scales if options.standardize else np.ones(len(scales)))[free, None]
    strength = options.penalty_factor[free, None] * lambdas * s
    gradient = X[:, free].T @ (w[:, None] * (y[:, None] - X @ beta)) - strength * (1 - options.alpha) * b * s / y_scale
    # The gain from moving a coefficient up, or down, where its limits allow that.
    up = gradient - options.alpha * strength * np.where(b >= 0, 1, -1)
    down = -gradient - options.alpha * strength * np.where(b <= 0, 1, -1)
    up[b >= options.upper_limits[free, None] * (1 - 1e-12)] = 0.0
    down[b <= options.lower_limits[free, None] * (1 - 1e-12)] = 0.0
    gains = np.maximum(up, down) / (lengths[free, None] * y_scale)
    return float(max(level.max(), stray.max(initial=0.0), gains.max(initial=0.0)))


def mirror_violation(problem: Problem, options: PathOptions, path: GlmnetPath) -> float:
    # The first point of an automatic path is solved at a huge lambda, which for ridge is not the one reported.
    points = slice(1 if options.lambdas is None and len(path.lambdas) > 1 else 0, None)
    if np.isinf(path.lambdas).any():
        return 0.0
    rescaled = options.with_factors(options.rescaled_factors)
    return violation(problem, rescaled, path.lambdas[points], path.a0[points], path.beta[:, points])


def adaptive_violation(fit: AdaptiveFit) -> float:
    """Return the violation at the chosen lambdas. The second stage's weights are worked out anew from the first."""
    assert fit.task is not None
    problem, tuning, gamma = fit.task.problem, fit.task.options.tuning, fit.task.options.gamma
    options = check_path_options(problem)
    first = fit.cv.index_min if tuning == "paper" else fit.initial.index_min
    unit = problem.response_scale() if tuning == "paper" else 1.0
    sizes = np.abs(fit.initial.fit.beta[:, first]) * (1.0 if tuning == "glmnet" else fit.scales / (unit or 1.0))
    weighted = options.with_factors(np.divide(1, sizes**gamma, out=np.full(len(sizes), np.inf), where=sizes > 0))
    if tuning == "glmnet":
        weighted = weighted.with_factors(weighted.rescaled_factors)
    return max(
        violation(problem, own, unit * path.lambdas[[k]], path.a0[[k]], path.beta[:, [k]])
        for own, path, k in ((options, fit.initial.fit, first), (weighted, fit.cv.fit, fit.cv.index_min))
    )
