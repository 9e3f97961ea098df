"""Checked problems and options in R's spelling. Both R and rpy2 drop a name that they do not know, silently."""

from dataclasses import fields
from typing import Any

import numpy as np

from pyglmsens.base.arrays import ROUNDING, Floats
from pyglmsens.problem.options import GAMMAS, CVOptions, PathOptions, check_path_options
from pyglmsens.problem.problem import Problem

_ROWS_SAMPLED = 50  # to find each column's usual value
# For a family object, R's reweighting has a tolerance and a budget of its own. Its defaults suit the default thresh.
_EPSNR_PER_THRESH = 10
_MXITNR_WHEN_TIGHT = 500


def matrix(problem: Problem) -> Any:
    """Return X with rounding error taken out of constants, which glmnet would scale up into an input."""
    constant = list(problem.redundancy.constant)
    if problem.is_sparse:
        varying = np.ones(problem.n_columns)
        varying[constant] = 0.0
        return (problem.X * varying).tocsc()
    rows = problem.weighted_rows
    sampled = rows[:: max(1, len(rows) // _ROWS_SAMPLED)]
    usual = np.quantile(problem.X[sampled], 0.5, axis=0, method="lower")
    X = np.where(np.abs(problem.X - usual) <= ROUNDING * np.abs(usual), usual, problem.X)
    X[:, constant] = 0.0
    return X


def response(problem: Problem) -> Floats:
    """Return y as ``call_glmnet`` in the scripts takes it."""
    return problem.family.r_response(problem.y)


def path_arguments(problem: Problem, options: PathOptions) -> dict[str, Any]:
    """Return the arguments of the scripts' ``glmnet_path`` that differ from its defaults.

    If each fold excludes columns of its own, they are those of the scripts' ``cv_glmnet``.
    """
    by_fold = {}
    if options.fold_factors is not None:
        every_fit = np.vstack([options.fold_factors, options.penalty_factor])
        by_fold["excluded.by.fold"] = np.isinf(every_fit).astype(np.float64)
        options = options.with_factors(every_fit.min(axis=0))

    defaults = check_path_options(problem)
    given = {field.name: getattr(options, field.name) for field in fields(options)}  # without cached properties
    changed = {
        _in_r(name): value for name, value in given.items() if not np.array_equal(value, getattr(defaults, name))
    }
    if "dfmax" in changed:
        changed["pmax"] = options.pmax  # R's default would follow dfmax
    family = problem.family.r_arguments()
    if "link" in family and options.thresh < defaults.thresh:
        changed["epsnr"] = _EPSNR_PER_THRESH * options.thresh
        changed["mxitnr"] = _MXITNR_WHEN_TIGHT
    weights = None if (problem.weights == 1).all() else problem.weights
    return {"weights": weights, "offset": problem.offset, **family, **changed, **by_fold}


def _in_r(name: str) -> str:
    return "lambda" if name == "lambdas" else name.replace("_", ".")


def cv_arguments(cv: CVOptions) -> dict[str, Any]:
    named = {"type.measure": cv.measure.key, "grouped": cv.grouped, "alignment": cv.alignment, "keep": cv.keep}
    if cv.gammas != GAMMAS:
        named["gamma"] = cv.gammas
    return named
