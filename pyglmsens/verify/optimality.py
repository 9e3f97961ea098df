"""The objective that a path minimises, and how far some coefficients are from its optimum. It needs neither engine."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyglmsens.base.arrays import ROUNDING, Floats
from pyglmsens.problem.options import PathOptions
from pyglmsens.problem.problem import Problem
from pyglmsens.results.path import GlmnetPath
from pyglmsens.verify.losses import loss_and_gradient

_AT_LIMIT = 1 - 1e-9


@dataclass(frozen=True, eq=False)
class Solutions:
    """One side's coefficients at some lambdas, with the problem that they claim to solve."""

    problem: Problem
    options: PathOptions  # its own penalty factors play no part
    strengths: Floats  # (p, lambdas): lambda times each column's penalty factor
    a0: Floats  # (responses, lambdas)
    beta: Floats  # (responses, p, lambdas)

    @cached_property
    def shares(self) -> Floats:
        return self.problem.weights / self.problem.weights.sum()

    def predictors(self, problem: Problem) -> Floats:
        """Return the linear predictors of ``problem``'s rows, as (responses, rows, lambdas)."""
        eta = np.stack([problem.X @ own for own in self.beta]) + self.a0[:, None]
        return eta if problem.offset is None else eta + np.atleast_2d(problem.offset.T)[..., None]

    def objectives(self) -> Floats:
        """Return the penalised loss at each lambda."""
        residual_units = self._response_units()
        loss, pulls = loss_and_gradient(self.problem, self.predictors(self.problem), self.shares)
        if self.options.standardize_response:
            residuals = self.problem.y.T[..., None] - self.predictors(self.problem)
            loss = (pulls * residuals / residual_units**2).sum(axis=(0, 1)) / 2
        b = self.beta * self._penalty_scales() / residual_units
        alpha = self.options.alpha
        penalties = alpha * self._lengths(b).sum(axis=0) + (1 - alpha) * (b**2).sum(axis=0) / (2 * self._ridge_unit())
        return loss + (np.where(penalties > 0, self.strengths, 0.0) * penalties).sum(axis=0)

    def violation(self) -> float:
        """Return the largest violation of the optimality conditions, as a correlation between a column and y."""
        problem = self.problem
        options = self.options
        units = self._response_units()
        pulls = loss_and_gradient(problem, self.predictors(problem), self.shares)[1] / units
        means = self.shares @ problem.X
        # With a free intercept, centring a column changes nothing at the optimum and spares its gradient the rounding.
        centres = means if options.intercept else np.zeros(len(means))
        sizes = np.hypot(problem.column_scales(), means - centres)
        totals = pulls.sum(axis=1)
        if problem.is_sparse:
            gradients = np.stack([problem.X.T @ own for own in pulls]) - centres[:, None] * totals[:, None]
        else:
            gradients = (problem.X - centres).T @ pulls

        is_free = np.isfinite(self.strengths)
        is_free[list(problem.redundancy.constant)] = False
        sizes = np.where(sizes > 0, sizes, 1.0)[:, None]
        gains = self._gains(gradients, self.beta / units, np.where(is_free, self.strengths, 0.0)) / sizes
        strays = np.abs(self.beta / units) * sizes
        worst = np.where(is_free, gains, strays).max(axis=(0, 1))
        if options.intercept:
            worst = np.maximum(worst, np.abs(totals).max(axis=0))
        # A predictor is a sum of terms that may be far larger than it is, and has their rounding error.
        terms = np.abs(self.a0) + np.hypot(problem.column_scales(), means) @ np.abs(self.beta)
        scale = 1.0 if options.standardize_response else problem.gradient_scale() or 1.0
        rounding = ROUNDING * (terms / units[:, 0]).max(axis=0) / (problem.response_scale() or 1.0)
        return float((worst / scale - rounding).max(initial=0.0))

    def _gains(self, gradients: Floats, beta: Floats, strengths: Floats) -> Floats:
        """Return the rate at which the best allowed move of each coefficient, or group, would lower the objective."""
        options = self.options
        scales = self._penalty_scales()
        thresholds = options.alpha * strengths * scales
        ridge = (1 - options.alpha) * strengths * scales**2 / self._ridge_unit()
        lengths = self._lengths(beta)
        pull = gradients - ridge * beta - thresholds * beta / np.where(lengths > 0, lengths, 1.0)
        held_below = (beta <= options.lower_limits[:, None] * _AT_LIMIT) & (pull < 0)
        held_above = (beta >= options.upper_limits[:, None] * _AT_LIMIT) & (pull > 0)
        pull = np.where(held_below | held_above, 0.0, pull)
        return self._lengths(pull) - np.where(lengths == 0, thresholds, 0.0)

    def _lengths(self, values: Floats) -> Floats:
        return np.linalg.norm(values, axis=0, keepdims=True) if self.problem.family.grouped else np.abs(values)

    def _penalty_scales(self) -> Floats:
        scales = self.problem.column_scales() if self.options.standardize else np.ones(self.problem.n_columns)
        return scales[:, None]

    def _ridge_unit(self) -> float:
        """For one least-squares response, glmnet divides the ridge part by the size of y."""
        if not self.problem.family.is_least_squares:
            return 1.0
        if self.options.intercept:
            return self.problem.response_scale() or 1.0
        return float(np.sqrt(self.shares @ self.problem.response**2)) or 1.0

    def _response_units(self) -> Floats:
        if not self.options.standardize_response:
            return np.ones((1, 1, 1))
        y = self.problem.y
        return np.sqrt(self.shares @ (y - self.shares @ y) ** 2)[:, None, None]


def solutions_of(problem: Problem, options: PathOptions, strengths: Floats, a0: Floats, beta: Floats) -> Solutions:
    """Take intercepts and coefficients as a path holds them, with or without an axis for the responses."""
    return Solutions(problem, options, strengths, np.atleast_2d(a0), beta if beta.ndim == 3 else beta[None])


def strengths_of(factors: Floats, lambdas: Floats) -> Floats:
    """Multiply penalty factors, by column or by column and lambda, by the lambdas. Inf stays so at a lambda of 0."""
    factors = np.broadcast_to(factors.reshape(len(factors), -1), (len(factors), len(lambdas)))
    return np.where(np.isinf(factors), np.inf, np.where(np.isinf(factors), 0.0, factors) * lambdas)


def glmnet_solutions(problem: Problem, options: PathOptions, path: GlmnetPath) -> Solutions:
    points = np.flatnonzero(np.isfinite(path.lambdas))
    # The first point of an automatic path is solved at a huge lambda, which for ridge is not the one reported.
    if options.lambdas is None and len(points) > 1:
        points = points[1:]
    strengths = strengths_of(options.rescaled_factors, path.lambdas[points])
    return solutions_of(problem, options, strengths, path.a0[..., points], path.beta[..., points])


def mirror_violation(problem: Problem, options: PathOptions, path: GlmnetPath) -> float:
    return glmnet_solutions(problem, options, path).violation()
