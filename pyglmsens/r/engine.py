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
    return GlmnetPath(
        lambdas=found["lambda"],
        a0=found["a0"],
        beta=np.array(found["beta"]),
        dev_ratio=found["dev.ratio"],
        nulldev=float(found["nulldev"][0]),
        npasses=int(found["npasses"][0]),
        inputs=problem.inputs,
        family=problem.family,
        has_offset=problem.offset is not None,
        relaxed=_path(found["relaxed"], problem) if found.get("relaxed") else None,
    )


def cv_result(found: dict[str, Any], problem: Problem, measure: Measure, seed: int) -> CVResult:
    """Read what the scripts' ``cv_glmnet`` returns."""
    path = _path(found, problem)
    relaxed = None
    if mixes := found.get("mixes"):
        relaxed = RelaxedCurves(
            gammas=mixes["gamma"], lambdas=path.lambdas, cvm=mixes["cvm"], cvsd=mixes["cvsd"], measure=measure
        )
    return CVResult(
        fit=path,
        cvm=found["cvm"],
        cvsd=found["cvsd"],
        foldid=found["foldid"].astype(np.int64),
        measure=measure,
        seed=seed,
        fit_preval=found["fit.preval"],
        relaxed=relaxed,
    )


def fit_path(problem: Problem, options: PathOptions) -> GlmnetPath:
    found = session.call("glmnet_path", data_arguments(problem) | arguments.path_arguments(problem, options))
    return _path(found, problem)


def cross_validate(
    problem: Problem, options: PathOptions, cv: CVOptions, plan: FoldPlan, n_jobs: int | None
) -> CVResult:
    thread_count(n_jobs)  # checked, though R has only one thread
    foldid = plan.foldid
    if foldid is None:
        foldid = session.call("seeded_folds", {"n": problem.n_rows, "nfolds": plan.nfolds, "seed": plan.seed})
    settings = arguments.path_arguments(problem, options) | arguments.cv_arguments(cv)
    found = session.call("cv_glmnet", data_arguments(problem) | {"foldid": foldid} | settings)
    return cv_result(found, problem, cv.measure, plan.seed)
