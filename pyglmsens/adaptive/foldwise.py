"""The default tuning. Each training set is weighted by its own Lasso, so no weight has seen the rows that judge it.

The first stage's one lambda is chosen on all folds, so the error is nearly unbiased rather than untouched.
"""

import numpy as np

from pyglmsens.adaptive.lockstep import Lockstep, Stage
from pyglmsens.adaptive.tuning import Stages, Tuned, Tuning
from pyglmsens.adaptive.weights import first_factors, second_factors
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import Workers


def _last_entry(effects: Floats, factors: Floats) -> float:
    """Return about the lambda at which the last of the first stage's columns enters the second."""
    penalised = (effects != 0) & (factors > 0)
    return float((np.abs(effects[penalised]) / factors[penalised]).min(initial=np.inf))


def two_stages(sets: Lockstep, gamma: float) -> tuple[Stage, Stage, Floats]:
    """Return both stages, and the second's penalty factors on all rows."""
    first = sets.walk(sets.lasso_paths([first_factors(sets.problem)] * len(sets.subs)))
    effects = [lasso.standardised(first.best) for lasso in first.paths]
    factors = [second_factors(sets.problem, own, gamma) for own in effects]
    last_entry = _last_entry(effects[-1], factors[-1])
    second = sets.walk(sets.lasso_paths(factors), power=1 + gamma, last_entry=last_entry)
    return first, second, factors[-1]


def _solve(problem: Problem, gamma: float, foldid: Ints, workers: Workers) -> Tuned:
    sets = Lockstep(problem, foldid, workers)
    first, second, factors = two_stages(sets, gamma)
    return Tuned(
        second.effects,
        lambda seed: Stages(sets.result(first, seed), sets.result(second, seed), factors),
        lambda: sets.training_fits(first, second),
    )


FOLDWISE = Tuning("foldwise", "Adaptive Lasso", _solve, favours_first_order=True)
