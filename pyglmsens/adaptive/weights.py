"""The adaptive Lasso's penalty factors, which favour first-order terms, and products of inputs that matter.

Pairs far outnumber inputs, so treated alike some would win by chance. In a smooth simulator they are also smaller, and
large mainly between inputs that have large effects.
"""

import numpy as np

from pyglmsens.base.arrays import Bools, Floats, Ints
from pyglmsens.problem.problem import NONE, Problem

HIGHER_TERM_FACTOR = 3.0
LEAST_STRENGTH = 0.03  # as a share of the strongest parent's


def given_factors(problem: Problem) -> Floats:
    return np.ones(problem.n_columns) if problem.penalty_factor is None else problem.penalty_factor


def inverse_sizes(coefficients: Floats, gamma: float) -> Floats:
    with np.errstate(divide="ignore", over="ignore"):
        return 1 / np.abs(coefficients) ** gamma


def plain_second_factors(problem: Problem, coefficients: Floats, gamma: float) -> Floats:
    """Weight each column by how small the first stage found it. One that is forced in stays so."""
    given = given_factors(problem)
    return given * np.where(given == 0, 1.0, inverse_sizes(coefficients, gamma))


def _is_higher(parents: Ints) -> Bools:
    return (parents != NONE).sum(axis=1) > 1


def first_factors(problem: Problem) -> Floats:
    if problem.parents is None:
        return given_factors(problem)
    return given_factors(problem) * np.where(_is_higher(problem.parents), HIGHER_TERM_FACTOR, 1.0)


def _strengths(parents: Ints, effects: Floats) -> Floats:
    """Return the length of the effects of all terms that hold each parent, as a share of the longest."""
    squares = np.square(effects / np.abs(effects).max())
    totals = np.zeros(parents.max() + 1)
    for place, entries in enumerate(parents.T):
        is_new = (entries != NONE) & (parents[:, :place] != entries[:, None]).all(axis=1)
        totals += np.bincount(entries[is_new], squares[is_new], len(totals))
    return np.maximum(np.sqrt(totals / totals.max()), LEAST_STRENGTH)


def second_factors(problem: Problem, effects: Floats, gamma: float) -> Floats:
    """Weight by the first stage's standardised coefficients, and a higher term also by its parents' strengths."""
    factors = plain_second_factors(problem, effects, gamma)
    parents = problem.parents
    if parents is None or not effects.any():
        return factors
    is_parent = parents != NONE
    product = np.where(is_parent, _strengths(parents, effects)[parents], 1.0).prod(axis=1)
    geometric_mean = product ** (1 / is_parent.sum(axis=1))
    return np.where(_is_higher(parents), factors / geometric_mean, factors)
