"""The engine's four jobs, done by the R scripts. R draws its own folds and resamples from the seed."""

from typing import Any

import numpy as np

from pyglmsens.core.adaptive import Stages
from pyglmsens.core.arrays import Floats, Ints
from pyglmsens.core.cv import CVResult, RelaxedCurves
from pyglmsens.core.folds import FoldPlan
from pyglmsens.core.measures import Measure
from pyglmsens.core.options import AdaptiveOptions, CVOptions, PathOptions
from pyglmsens.core.path import GlmnetPath
from pyglmsens.core.problem import Problem
from pyglmsens.core.workers import start_workers, thread_count
from pyglmsens.r import arguments, session


def _data(problem: Problem) -> dict[str, Any]:
    return {"x": arguments.matrix(problem), "y": arguments.response(problem)}


def _path(found: dict[str, Any], problem: Problem) -> GlmnetPath:
    # R's empty model has one lambda, Inf, but pads the other vectors.
    count, beta = len(found["lambda"]), np.array(found["beta"])
    along = (found["lambda"], found["a0"][..., :count], beta[..., :count], found["dev.ratio"][:count])
    totals = float(found["nulldev"][0]), int(found["npasses"][0])
    relaxed = _path(found["relaxed"], problem) if found.get("relaxed") else None
    return GlmnetPath(*along, *totals, problem.inputs, problem.family, problem.offset is not None, relaxed)


def _cv(found: dict[str, Any], problem: Problem, measure: Measure, seed: int) -> CVResult:
    path, curve = _path(found, problem), (found["cvm"], found["cvsd"], found["foldid"].astype(np.int64))
    mixes = found.get("mixes") and RelaxedCurves(
        found["mixes"]["gamma"], path.lambdas, found["mixes"]["cvm"], found["mixes"]["cvsd"], measure
    )
    return CVResult(path, *curve, measure, seed, found["fit.preval"], mixes)


def fit_path(problem: Problem, options: PathOptions) -> GlmnetPath:
    return _path(session.call("glmnet_path", _data(problem) | arguments.path_arguments(problem, options)), problem)


def cross_validate(
    problem: Problem, options: PathOptions, cv: CVOptions, plan: FoldPlan, n_jobs: int | None
) -> CVResult:
    thread_count(n_jobs)  # checked, though R has only one thread
    foldid = plan.foldid
    if foldid is None:
        foldid = session.call("seeded_folds", {"n": problem.n_rows, "nfolds": plan.nfolds, "seed": plan.seed})
    settings = arguments.path_arguments(problem, options) | arguments.cv_arguments(cv)
    return _cv(
        session.call("cv_glmnet", _data(problem) | {"foldid": foldid} | settings), problem, cv.measure, plan.seed
    )


def adaptive_lasso(problem: Problem, options: AdaptiveOptions, plan: FoldPlan, n_jobs: int | None) -> Stages:
    settings = arguments.adaptive_arguments(problem, options) | arguments.fold_arguments(plan)
    with start_workers(n_jobs, cells=0):
        found = session.call("adaptive_lasso", _data(problem) | settings)
    initial, final = (_cv(found[stage], problem, problem.family.measure(), plan.seed) for stage in ("initial", "final"))
    return Stages(initial, final, found["penalty.factor"])


def bootstrap(
    problem: Problem, options: AdaptiveOptions, plan: FoldPlan, n_boot: int, n_jobs: int | None
) -> tuple[Ints, Floats]:
    # The loop of R's stable_ranking, run from here so that it can show progress.
    resamples = session.call("draw_resamples", {"n": problem.n_rows, "n_boot": n_boot} | arguments.fold_arguments(plan))
    settings = _data(problem) | arguments.adaptive_arguments(problem, options)
    with start_workers(n_jobs, cells=0) as workers:
        effects = workers.map(
            lambda one: session.call("resample_effects", {"resample": one} | settings), resamples, "Resampling in R"
        )
    return np.array([one["drawn"] - 1 for one in resamples]), np.array(effects, dtype=np.float64)
