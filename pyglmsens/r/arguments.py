"""Checked problems and options in R's spelling. Both R and rpy2 drop a name that they do not know, silently."""

from typing import Any

import numpy as np

from pyglmsens.base.arrays import ROUNDING, Floats
from pyglmsens.families.likelihoods import EFRON
from pyglmsens.families.measures import by_class
from pyglmsens.problem.folds import FoldPlan
from pyglmsens.problem.options import GAMMAS, AdaptiveOptions, CVOptions, PathOptions, check_path_options
from pyglmsens.problem.problem import Problem


def matrix(problem: Problem) -> Any:
    """Return X with rounding error taken out of constants, which glmnet would scale up into an input."""
    if problem.is_sparse:
        varying = np.ones(problem.n_columns)
        varying[list(problem.redundancy.constant)] = 0.0
        return (problem.X * varying).tocsc()
    rows = problem.weighted_rows
    usual = np.quantile(problem.X[rows[:: max(1, len(rows) // 50)]], 0.5, axis=0, method="lower")
    X = np.where(np.abs(problem.X - usual) <= ROUNDING * np.abs(usual), usual, problem.X)
    X[:, list(problem.redundancy.constant)] = 0.0
    return X


def response(problem: Problem) -> Floats:
    """Return y as glmnet takes it. Classes go as a column of shares for each, so that no label need reach R."""
    return by_class(problem.y) if problem.family.name == "binomial" else problem.y


def family_arguments(problem: Problem) -> dict[str, Any]:
    family = problem.family
    return {
        "family": None if family.is_gaussian else family.name,
        "type.multinomial": "grouped" if family.name == "multinomial" and family.grouped else None,
        "cox.ties": ("efron" if family.kind == EFRON else "breslow") if family.is_cox else None,
    }


def _named(options: PathOptions) -> dict[str, Any]:
    return {("lambda" if name == "lambdas" else name.replace("_", ".")): value for name, value in vars(options).items()}


def path_arguments(problem: Problem, options: PathOptions) -> dict[str, Any]:
    """Return the arguments of ``glmnet`` that differ from its defaults."""
    defaults = _named(check_path_options(problem))
    arguments = {name: value for name, value in _named(options).items() if not np.array_equal(value, defaults[name])}
    if "dfmax" in arguments:
        arguments["pmax"] = options.pmax  # R's default would follow dfmax
    weights = None if (problem.weights == 1).all() else problem.weights
    return {"weights": weights, "offset": problem.offset, **family_arguments(problem), **arguments}


def cv_arguments(cv: CVOptions) -> dict[str, Any]:
    return {"type.measure": cv.measure.key, "grouped": cv.grouped, "alignment": cv.alignment, "keep": cv.keep} | (
        {} if cv.gammas == GAMMAS else {"gamma": cv.gammas}
    )


def adaptive_arguments(problem: Problem, options: AdaptiveOptions) -> dict[str, Any]:
    parents = None if problem.parents is None else problem.parents + 1
    return {"weights": problem.weights, **vars(options), "family": problem.family.name, "parents": parents}


def fold_arguments(plan: FoldPlan) -> dict[str, Any]:
    return {"nfolds": plan.nfolds, "foldid": plan.foldid, "seed": plan.seed}
