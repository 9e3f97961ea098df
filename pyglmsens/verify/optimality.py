"""How far a path is from the optimum, judged from the objective alone. It needs neither engine."""

import numpy as np

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.weights import first_factors, inverse_sizes, second_factors
from pyglmsens.base.arrays import Bools, Floats
from pyglmsens.families.likelihoods import evaluate
from pyglmsens.problem.options import PathOptions, check_path_options
from pyglmsens.problem.problem import Problem
from pyglmsens.results.path import GlmnetPath


def _gaussian_pulls(
    problem: Problem, x_mean: Floats, intercept: bool, a0: Floats, beta: Floats
) -> tuple[Floats, float, float]:
    """Return weighted residuals, the intercept's violation and y's scale, all from centred data."""
    w = problem.weights / problem.weights.sum()
    y_mean = intercept * float(w @ problem.response)
    y = problem.response - y_mean
    y_scale = float(np.sqrt(w @ y**2))
    if y_scale <= 1e-15 * abs(y_mean):
        y, y_scale = 0 * y, 1.0
    fitted = problem.X @ beta - x_mean @ beta if problem.is_sparse else (problem.X - x_mean) @ beta
    level = np.abs(y_mean - x_mean @ beta - a0) / (abs(y_mean) + np.abs(x_mean) @ np.abs(beta) + (y_scale or 1.0))
    return (w[:, None] * (y[:, None] - fitted))[None], float(level.max()), y_scale or 1.0


def _family_pulls(problem: Problem, a0: Floats, beta: Floats) -> Floats:
    """Return the loss's negative gradient in the linear predictors: responses by rows by lambdas."""
    w, data = problem.weights / problem.weights.sum(), problem.family.observed(problem.y)
    eta = np.stack([problem.X @ one for one in beta]) + a0[:, None]
    if problem.offset is not None:
        eta += np.atleast_2d(problem.offset.T)[..., None]
    pulls, scratch = np.empty((eta.shape[2], *eta.shape[:2])), np.empty(eta.shape[:2])
    for k, out in enumerate(pulls):
        evaluate(data, np.ascontiguousarray(eta[..., k]), w, out, scratch)
    return pulls.transpose(1, 2, 0)


def _gains(gradient: Floats, b: Floats, strength: Floats, at_limits: tuple[Bools, Bools], grouped: bool) -> Floats:
    """Return the rate at which the best allowed move of each coefficient, or group, would lower the objective."""
    length = np.linalg.norm(b, axis=0, keepdims=True) if grouped else np.abs(b)
    rest = gradient - strength * b / np.where(length > 0, length, 1.0)
    rest = np.where((at_limits[0] & (rest < 0)) | (at_limits[1] & (rest > 0)), 0.0, rest)
    size = np.linalg.norm(rest, axis=0, keepdims=True) if grouped else np.abs(rest)
    return size - strength * (length == 0)


def violation(problem: Problem, options: PathOptions, lambdas: Floats, a0: Floats, beta: Floats) -> float:
    """Return the largest violation of the optimality conditions, as a correlation between a column and y.

    The penalty factors are taken as they stand, without glmnet's rescaling.
    """
    w, scales, family = problem.weights / problem.weights.sum(), problem.column_scales(), problem.family
    means = w @ problem.X
    x_mean, lengths = options.intercept * means, scales if options.intercept else np.hypot(scales, means)
    if family.is_gaussian:
        pulls, level, y_scale = _gaussian_pulls(problem, x_mean, options.intercept, a0, beta)
        beta, ridge_unit = beta[None], y_scale
    else:
        a0, beta = np.atleast_2d(a0), beta if beta.ndim == 3 else beta[None]
        pulls, y_scale, ridge_unit = _family_pulls(problem, a0, beta), problem.gradient_scale(), 1.0
        if options.standardize_response:
            units = np.sqrt(w @ (problem.y - w @ problem.y) ** 2)[:, None, None]
            pulls, beta, y_scale = pulls / units, beta / units, 1.0
        level = options.intercept * float(np.abs(pulls.sum(axis=1)).max()) / y_scale
    free = np.isfinite(options.penalty_factor)
    free[list(problem.redundancy.constant)] = False
    stray = np.abs(beta[:, ~free]) * lengths[~free, None] / y_scale

    b, s = beta[:, free], (scales if options.standardize else np.ones(len(scales)))[free, None]
    X = problem.X[:, free] if problem.is_sparse else problem.X[:, free] - x_mean[free]
    strength = options.penalty_factor[free, None] * lambdas * s
    gradient = np.stack([X.T @ one for one in pulls]) - strength * (1 - options.alpha) * b * s / ridge_unit
    at_limits = b <= options.lower_limits[free, None] * (1 - 1e-9), b >= options.upper_limits[free, None] * (1 - 1e-9)
    gains = _gains(gradient, b, options.alpha * strength, at_limits, family.grouped) / (lengths[free, None] * y_scale)
    return float(max(level, stray.max(initial=0.0), gains.max(initial=0.0)))


def mirror_violation(problem: Problem, options: PathOptions, path: GlmnetPath) -> float:
    # The first point of an automatic path is solved at a huge lambda, which for ridge is not the one reported.
    points = slice(1 if options.lambdas is None and len(path.lambdas) > 1 else 0, None)
    if np.isinf(path.lambdas).any():
        return 0.0
    rescaled = options.with_factors(options.rescaled_factors)
    return violation(problem, rescaled, path.lambdas[points], path.a0[..., points], path.beta[..., points])


def adaptive_violation(fit: AdaptiveFit) -> float:
    """Return the violation at the chosen lambdas. The second stage's weights are worked out anew from the first."""
    assert fit.task is not None
    problem, tuning, gamma = fit.task.problem, fit.task.options.tuning, fit.task.options.gamma
    options = check_path_options(problem)
    first = fit.cv.index_min if tuning == "paper" else fit.initial.index_min
    unit = problem.response_scale() if tuning == "paper" else 1.0
    sizes = np.abs(fit.initial.fit.beta[:, first]) * (1.0 if tuning == "glmnet" else fit.scales / (unit or 1.0))
    if tuning == "foldwise":
        weighted = options.with_factors(second_factors(problem, sizes, gamma))
        options = options.with_factors(first_factors(problem))
    else:
        weighted = options.with_factors(inverse_sizes(sizes, gamma))
    if tuning == "glmnet":
        weighted = weighted.with_factors(weighted.rescaled_factors)
    return max(
        violation(problem, own, unit * path.lambdas[[k]], path.a0[[k]], path.beta[:, [k]])
        for own, path, k in ((options, fit.initial.fit, first), (weighted, fit.cv.fit, fit.cv.index_min))
    )
