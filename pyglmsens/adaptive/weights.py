"""The adaptive Lasso's penalty factors, which favour first-order terms, and products of inputs that matter.

Pairs far outnumber inputs, so treated alike some would win by chance. In a smooth simulator they are also smaller, and
large mainly between inputs that have large effects.
"""

import numpy as np

from pyglmsens.base.arrays import Floats
from pyglmsens.problem.problem import Problem

HIGHER_TERM_FACTOR = 3.0
LEAST_STRENGTH = 0.03  # as a share of the strongest input's


def inverse_sizes(coefficients: Floats, gamma: float) -> Floats:
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / np.abs(coefficients) ** gamma


def first_factors(problem: Problem) -> Floats:
    if problem.parents is None:
        return np.ones(problem.n_columns)
    return np.where(problem.parents[:, 0] == np.arange(problem.n_columns), 1.0, HIGHER_TERM_FACTOR)


def second_factors(problem: Problem, effects: Floats, gamma: float) -> Floats:
    """Weight by the first stage's standardised coefficients. An input's strength comes from every term it is in."""
    factors = inverse_sizes(effects, gamma)
    if problem.parents is None or not effects.any():
        return factors
    (a, b), squares, p = problem.parents.T, np.square(effects / np.abs(effects).max()), problem.n_columns
    strengths = np.sqrt(np.bincount(a, squares, p) + np.bincount(b, squares * (a != b), p))
    strengths = np.maximum(strengths / strengths.max(), LEAST_STRENGTH)
    return np.where(a == np.arange(p), factors, factors / np.sqrt(strengths[a] * strengths[b]))
