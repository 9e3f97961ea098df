"""The adaptive Lasso by the R scripts. R draws its own folds and resamples from the seed."""

import numpy as np

from pyglmsens.adaptive.fit import Stages
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.folds import FoldPlan
from pyglmsens.problem.options import AdaptiveOptions
from pyglmsens.problem.problem import Problem
from pyglmsens.r import arguments, session
from pyglmsens.r.engine import cv_result, data_arguments
from pyglmsens.runtime.workers import start_workers


def adaptive_lasso(problem: Problem, options: AdaptiveOptions, plan: FoldPlan, n_jobs: int | None) -> Stages:
    settings = arguments.adaptive_arguments(problem, options) | arguments.fold_arguments(plan)
    with start_workers(n_jobs, cells=0):
        found = session.call("adaptive_lasso", data_arguments(problem) | settings)
    initial, final = (
        cv_result(found[stage], problem, problem.family.measure(), plan.seed) for stage in ("initial", "final")
    )
    return Stages(initial, final, found["penalty.factor"])


def bootstrap(
    problem: Problem, options: AdaptiveOptions, plan: FoldPlan, n_boot: int, n_jobs: int | None
) -> tuple[Ints, Floats]:
    # The loop of R's stable_ranking, run from here so that it can show progress.
    resamples = session.call("draw_resamples", {"n": problem.n_rows, "n_boot": n_boot} | arguments.fold_arguments(plan))
    settings = data_arguments(problem) | arguments.adaptive_arguments(problem, options)
    with start_workers(n_jobs, cells=0) as workers:
        effects = workers.map(
            lambda one: session.call("resample_effects", {"resample": one} | settings), resamples, "Resampling in R"
        )
    return np.array([one["drawn"] - 1 for one in resamples]), np.array(effects, dtype=np.float64)
