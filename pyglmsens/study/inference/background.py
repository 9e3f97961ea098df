"""The fit against whose residuals inputs and terms are tested.

Columns with a clear effect are *free*: least squares fits them, so that they leave nothing behind. The others have a
Lasso. Unlike a fit to chosen terms, a Lasso moves smoothly with the data, so that what its residual would have been
without a column follows from this one fit (Bellec and Zhang, 2022).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.problem import NONE
from pyglmsens.runtime.jit import kernel
from pyglmsens.study.inference.regression import Regression, batches, lengths
from pyglmsens.study.inference.span import Span

MOST_CANDIDATES = 4000  # columns; any others stay out of the fit, but are tested like the rest
EXPLAINED = 1e-7  # a column is a mix of others if they leave less than this of its length

# The Lasso's penalty lets in so many columns by chance: this share of the runs, or of the columns if that is fewer.
_CHANCE_SHARE_OF_RUNS = 1 / 8
_CHANCE_SHARE_OF_COLUMNS = 0.3
_FREED_BY_CHANCE = 0.5  # columns
_LARGEST_FREE_SHARE = 2 / 3  # of the runs
_SPARE_RUNS = 3  # with so many more runs than columns, all columns start free
_NO_COLUMNS = np.zeros(0, np.int64)
_MOST_ROUNDS = 30
_MOST_SWEEPS = 200
_SETTLED = 0.01  # the largest step of a sweep, in standard errors
_LEAST_LEFT = 1e-3  # of a round's residual. With less, the next round goes on from a fresh scale


@dataclass(frozen=True, eq=False)
class Background:
    regression: Regression
    candidates: Ints
    free: Span
    used: Span  # the free columns, and those that the Lasso keeps
    residual: Floats
    clarity: Floats  # of each member of ``used``: its effect, with the Lasso's shrinkage undone, in standard errors
    unseen_freedom: float  # the degrees of freedom spent on deciding which columns are free

    @property
    def fitted(self) -> Floats:
        return self.regression.y - self.residual


@kernel
def _scaled_lasso(columns: Floats, residual: Floats, coefficients: Floats, penalty: float) -> None:
    """Descend on columns of length 1, with a penalty that is a share of the residual's length, which starts at 1."""
    for _ in range(_MOST_SWEEPS):
        squares = 0.0
        for i in range(len(residual)):
            squares += residual[i] * residual[i]
        threshold = penalty * max(np.sqrt(squares), _LEAST_LEFT)
        largest_step = 0.0
        for j in range(len(columns)):
            pull = coefficients[j]
            for i in range(len(residual)):
                pull += columns[j, i] * residual[i]
            step = np.copysign(max(abs(pull) - threshold, 0.0), pull) - coefficients[j]
            if step != 0:
                coefficients[j] += step
                largest_step = max(largest_step, abs(step))
                for i in range(len(residual)):
                    residual[i] -= step * columns[j, i]
        if largest_step <= _SETTLED * threshold:
            break


def normal_limit(chance: float) -> float:
    """Return the size that a standard normal value passes with this chance."""
    return float(-special.ndtri(min(chance, 1.0) / 2))


def _candidates(regression: Regression, fit_residual: Floats) -> Ints:
    """Return the columns that vary: the forced first, then by their size in the study's fit or in its residual."""
    pulls = np.abs(regression.columns @ fit_residual)
    order = np.lexsort([-pulls, -np.abs(regression.fitted), ~regression.is_forced])
    return order[regression.columns.any(axis=1)[order]][:MOST_CANDIDATES]


def _lasso_on_the_rest(regression: Regression, candidates: Ints, free: Span, penalty: float) -> tuple[Span, Floats]:
    """Return the columns in use and the residual. ``penalty`` is in standard errors."""
    residual = free.unexplained(regression.y)
    size = float(lengths(residual))
    if size <= regression.least_residual:
        return free, residual
    candidates = candidates[free.places(candidates) == NONE]
    columns = regression.columns[candidates]
    for batch in batches(*columns.shape):
        left = free.unexplained(columns[batch])
        sizes = lengths(left)
        columns[batch] = left / np.where(sizes > EXPLAINED, sizes, np.inf)[:, None]
    residual = residual / size
    coefficients = np.zeros(len(columns))
    _scaled_lasso(columns, residual, coefficients, penalty / np.sqrt(free.freedom))
    kept = np.argsort(-np.abs(coefficients), kind="stable")[: np.count_nonzero(coefficients)]
    return Span(regression, np.concatenate([free.members, candidates[kept]])), residual * size


def _clarity(regression: Regression, used: Span, residual: Floats) -> Floats:
    own_lengths = 1 / lengths(used.duals)
    coefficients = used.duals @ (regression.y - residual)
    pulls = coefficients * own_lengths + regression.columns[used.members] @ residual / own_lengths
    noise = max(float(lengths(residual)), regression.least_residual)
    return np.abs(pulls) * np.sqrt(used.freedom) / noise


def fit_background(
    regression: Regression, *, without: Ints = _NO_COLUMNS, never_free: Ints = _NO_COLUMNS
) -> Background:
    """Free the clear columns and fit the Lasso to the rest, in turn, until the same columns are clear again."""
    fit_residual = regression.y - regression.fitted @ regression.columns
    candidates = _candidates(regression, fit_residual)
    candidates = candidates[~np.isin(candidates, without)]
    # Chance has had every column to choose from, also where only the best are candidates.
    count = max(int(regression.columns.any(axis=1).sum()) - len(without), 1)
    n_independent = regression.n_independent
    # Errors that are alike within blocks make every column look clearer than it is.
    inflation = np.sqrt(regression.design_effect(fit_residual))
    penalty = normal_limit(min(_CHANCE_SHARE_OF_RUNS * n_independent / count, _CHANCE_SHARE_OF_COLUMNS))
    clear = max(normal_limit(_FREED_BY_CHANCE / count), penalty + 1)

    has_room_for_all = count + _SPARE_RUNS <= n_independent
    most_free = count if has_room_for_all else int(_LARGEST_FREE_SHARE * regression.n_runs / inflation**2)
    forced = candidates[regression.is_forced[candidates]]
    wanted = candidates if has_room_for_all else forced
    tried = set()
    for _ in range(_MOST_ROUNDS):
        tried.add(frozenset(wanted.tolist()))
        free = Span(regression, wanted)
        used, residual = _lasso_on_the_rest(regression, candidates, free, penalty * inflation)
        clarity = _clarity(regression, used, residual) / inflation
        clarity[regression.is_forced[used.members]] = np.inf
        n_clear = min(np.count_nonzero(clarity > clear), max(most_free, len(forced)))
        wanted = used.members[np.argsort(-clarity, kind="stable")[:n_clear]]
        wanted = wanted[~np.isin(wanted, never_free)]
        if frozenset(wanted.tolist()) in tried:
            break
    # By Stein's rule, a jump of so many standard errors costs that times the density of columns at the limit.
    density = np.count_nonzero(np.abs(clarity - clear) < 0.5)
    return Background(regression, candidates, free, used, residual, clarity, density * penalty * inflation**2)
