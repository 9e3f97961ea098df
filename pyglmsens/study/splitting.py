"""P-values and intervals after selection, by sample splitting (Meinshausen, Meier and Bühlmann, 2009).

Each split selects on one half of the runs and tests on the other. The median over the splits, with its error rate
doubled, is valid however the splits depend on each other.
"""

import numpy as np
import pandas as pd
from scipy import stats

from pyglmsens.adaptive.lockstep import Lockstep
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.limits import require_room
from pyglmsens.problem.folds import plan_block_folds, shuffled_rows
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.random import RRandom
from pyglmsens.runtime.workers import Workers, start_workers
from pyglmsens.study.least_squares import Solution

LEVEL = 0.95
FEWEST_RUNS = 20
_FOLDS = 5


def _one_split(problem: Problem, order: Ints, seed: int, workers: Workers) -> Floats:
    """Return each column's estimate, lower end, upper end and p-value. One that was not selected says nothing."""
    choosing, testing = (problem.on_rows(np.sort(rows)) for rows in np.array_split(order, 2))
    sets = Lockstep(choosing, plan_block_folds(choosing, _FOLDS, None, seed).draw(choosing.n_rows), workers)
    # The Lasso, which keeps more than the adaptive Lasso: a true term that is left out would bias the others.
    stage = sets.walk(sets.new_paths())
    sizes = np.abs(stage.paths[-1].standardised(stage.best))
    chosen = np.sort(np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), 2 * testing.n_rows // 3)])
    found = np.tile([[np.nan], [-np.inf], [np.inf], [1.0]], problem.n_columns)
    solution = Solution(testing.on_columns(chosen))
    estimates, errors = solution.params[1:], np.maximum(solution.std_errors[1:], 1e-300)
    margin = stats.t.isf((1 - LEVEL) / 4, solution.freedom) * errors
    p_values = 2 * stats.t.sf(np.abs(estimates) / errors, solution.freedom) * len(chosen)
    found[:, chosen[solution.kept]] = estimates, estimates - margin, estimates + margin, p_values
    return found


def split_inference(problem: Problem, n_splits: int, seed: int, n_jobs: int | None) -> pd.DataFrame:
    """Return a row per column: ``estimate``, a 95% interval, a family-wise ``p_value``, and ``selected_in`` splits."""
    require_room(n_splits * (problem.n_rows + 4 * problem.n_columns), f"{n_splits:,} splits", "Lower n_splits.")
    stream = RRandom(seed)
    orders = [shuffled_rows(problem, stream) for _ in range(n_splits)]
    with start_workers(n_jobs, problem.X.size) as workers:
        splits = workers.map(lambda order: _one_split(problem, order, seed, workers.inline()), orders, "Splitting")
    estimates, lower, upper, p_values = np.transpose(splits, (1, 0, 2))
    table = {
        "estimate": pd.DataFrame(estimates).median().to_numpy(),
        "lower": np.sort(lower, axis=0)[(n_splits - 1) // 2],
        "upper": np.sort(upper, axis=0)[n_splits // 2],
        "p_value": np.minimum(1.0, 2 * np.sort(p_values, axis=0)[n_splits // 2]),
        "selected_in": np.isfinite(estimates).mean(axis=0),
    }
    return pd.DataFrame(table, index=pd.Index(problem.inputs.column_names, name="term"))
