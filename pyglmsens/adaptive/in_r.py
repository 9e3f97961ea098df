"""The adaptive Lasso by the R scripts. R draws its own folds and resamples from the seed."""

from typing import Any

import numpy as np

from pyglmsens.adaptive.engines import Resampled
from pyglmsens.adaptive.task import AdaptiveTask
from pyglmsens.adaptive.tuning import Coefficients, Stages, TrainingFits
from pyglmsens.base.arrays import Ints
from pyglmsens.problem.problem import Problem
from pyglmsens.r import arguments, session
from pyglmsens.r.engine import cv_result, data_arguments
from pyglmsens.runtime.workers import start_workers


def fit_arguments(task: AdaptiveTask) -> dict[str, Any]:
    """Return what R's ``adaptive_lasso`` and ``stable_ranking`` take besides x, y and the folds. R counts from 1."""
    problem = task.problem
    return {
        "weights": problem.weights,
        "offset": problem.offset,
        "tuning": task.options.tuning,
        "gamma": task.options.gamma,
        "family": problem.family.name,
        "parents": None if problem.parents is None else problem.parents + 1,
        "penalty.factor": problem.penalty_factor,
    }


def drawing_arguments(task: AdaptiveTask) -> dict[str, Any]:
    """Return what those two take to draw folds and resamples."""
    plan = task.plan
    blocks = task.problem.block_of_row + 1
    return {"blocks": blocks, "nfolds": plan.nfolds, "foldid": plan.given_foldid, "seed": plan.seed}


def find_blocks(problem: Problem) -> Ints:
    """Return each row's block as R finds it from the inputs, for a check of ours. All rows must have weight."""
    given = {"x": arguments.matrix(problem), "inputs": problem.inputs.input_of_column + 1}
    return session.call("find_blocks", given).astype(np.int64) - 1


def adaptive_lasso(task: AdaptiveTask, n_jobs: int | None) -> Stages:
    problem = task.problem
    with start_workers(n_jobs, cells=0):
        found = session.call("adaptive_lasso", data_arguments(problem) | fit_arguments(task) | drawing_arguments(task))
    initial = cv_result(found["initial"], problem, problem.family.measure(), task.plan.seed)
    final = cv_result(found["final"], problem, problem.family.measure(), task.plan.seed)
    return Stages(initial, final, found["penalty.factor"])


def training_fits(task: AdaptiveTask) -> TrainingFits:
    settings = fit_arguments(task) | drawing_arguments(task) | {"keep_training": True}
    found = session.call("adaptive_lasso", data_arguments(task.problem) | settings)
    return [[Coefficients(**fit) for fit in found[stage]["training"]] for stage in ("initial", "final")]


def bootstrap(task: AdaptiveTask, n_boot: int, n_jobs: int | None) -> list[Resampled]:
    """Do the loop of R's ``stable_ranking`` from here, so that it can show progress."""
    settings = data_arguments(task.problem) | fit_arguments(task)
    outcome = {"y": settings["y"], "family": settings["family"]}
    resamples = session.call("draw_resamples", {"n_boot": n_boot} | outcome | drawing_arguments(task))

    def fit(resample: dict[str, Any]) -> Resampled:
        return Resampled(resample["drawn"] - 1, session.call("resample_effects", {"resample": resample} | settings))

    with start_workers(n_jobs, cells=0) as workers:
        return workers.map(fit, resamples, "Resampling in R")
