"""Paths and their cross-validation by the real glmnet. R draws its own folds from the seed."""

from typing import Any

import numpy as np

from pyglmsens.families.measures import Measure
from pyglmsens.problem.folds import FoldPlan
from pyglmsens.problem.options import CVOptions, PathOptions
from pyglmsens.problem.problem import Problem
from pyglmsens.r import arguments, session
from pyglmsens.results.cv import CVResult, RelaxedCurves
from pyglmsens.results.path import GlmnetPath
from pyglmsens.runtime.workers import thread_count


def data_arguments(problem: Problem) -> dict[str, Any]:
    return {"x": arguments.matrix(problem), "y": arguments.response(problem)}


def _path(found: dict[str, Any], problem: Problem) -> GlmnetPath:
    # R's empty model has one lambda, Inf, but pads the other vectors.
    count, beta = len(found["lambda"]), np.array(found["beta"])
    along = (found["lambda"], found["a0"][..., :count], beta[..., :count], found["dev.ratio"][:count])
    totals = float(found["nulldev"][0]), int(found["npasses"][0])
    relaxed = _path(found["relaxed"], problem) if found.get("relaxed") else None
    return GlmnetPath(*along, *totals, problem.inputs, problem.family, problem.offset is not None, relaxed)


def cv_result(found: dict[str, Any], problem: Problem, measure: Measure, seed: int) -> CVResult:
    path, curve = _path(found, problem), (found["cvm"], found["cvsd"], found["foldid"].astype(np.int64))
    mixes = found.get("mixes") and RelaxedCurves(
        found["mixes"]["gamma"], path.lambdas, found["mixes"]["cvm"], found["mixes"]["cvsd"], measure
    )
    return CVResult(path, *curve, measure, seed, found["fit.preval"], mixes)


def fit_path(problem: Problem, options: PathOptions) -> GlmnetPath:
    return _path(
        session.call("glmnet_path", data_arguments(problem) | arguments.path_arguments(problem, options)), problem
    )


def cross_validate(
    problem: Problem, options: PathOptions, cv: CVOptions, plan: FoldPlan, n_jobs: int | None
) -> CVResult:
    thread_count(n_jobs)  # checked, though R has only one thread
    foldid = plan.foldid
    if foldid is None:
        foldid = session.call("seeded_folds", {"n": problem.n_rows, "nfolds": plan.nfolds, "seed": plan.seed})
    settings = arguments.path_arguments(problem, options) | arguments.cv_arguments(cv)
    return cv_result(
        session.call("cv_glmnet", data_arguments(problem) | {"foldid": foldid} | settings),
        problem,
        cv.measure,
        plan.seed,
    )
