"""From the options of ``cv_glmnet`` to a checked task, with R's adjustments for small folds."""

from dataclasses import replace
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from pyglmsens.base import checks
from pyglmsens.base.arrays import Ints, VectorLike
from pyglmsens.base.errors import InputError, warn
from pyglmsens.base.words import listed
from pyglmsens.families.measures import Measure
from pyglmsens.mirror.keywords import PathKeywords
from pyglmsens.problem.folds import plan_folds, require_trainable
from pyglmsens.problem.options import GAMMAS, CVOptions, check_path_options, checked_lambdas, penalty_factors
from pyglmsens.problem.problem import Problem
from pyglmsens.problem.tasks import CVTask

# The rows that R wants in a fold before it trusts a measure of the fold as a whole, or the fold's mean loss.
_FEWEST_ROWS_FOR_SCORE = 10
_FEWEST_ROWS_FOR_MEAN = 3


def cv_task(
    problem: Problem,
    *,
    nfolds: int = 10,
    foldid: VectorLike | None = None,
    type_measure: str = "default",
    grouped: bool = True,
    alignment: str = "lambda",
    keep: bool = False,
    gamma: ArrayLike = GAMMAS,
    seed: int | None = None,
    **path_options: Unpack[PathKeywords],
) -> CVTask:
    """Check the options that :func:`pyglmsens.cv_glmnet` describes."""
    options = check_path_options(problem, **path_options)
    if options.lambdas is not None and len(options.lambdas) < 2:
        raise InputError("Cross-validation needs at least 2 lambdas to choose from. For one, call glmnet.")
    plan = plan_folds(problem, nfolds, foldid, seed)
    require_trainable(problem, plan)

    rows_per_fold = problem.n_rows / plan.nfolds
    measure = _measure(problem, type_measure, rows_per_fold)
    if measure.is_gain:
        _warn_of_folds_without_pairs(problem, plan.draw(problem.n_rows), measure)
    has_said_so = foldid is None and nfolds > plan.nfolds  # plan_folds warns that it leaves out one row at a time
    cv = CVOptions(
        measure=measure,
        grouped=_grouped(checks.flag(grouped, "grouped"), measure, rows_per_fold, quietly=has_said_so),
        alignment=checks.choice(alignment, "alignment", ("lambda", "fraction")),
        keep=checks.flag(keep, "keep"),
        gammas=_gammas(gamma, options.relax),
    )

    exclude = path_options.get("exclude")
    if callable(exclude):
        folds = plan.draw(problem.n_rows)
        factors = [
            penalty_factors(problem, path_options.get("penalty_factor"), exclude, rows=np.flatnonzero(folds != fold))
            for fold in range(1, plan.nfolds + 1)
        ]
        options = replace(options, fold_factors=np.array(factors))
    return CVTask(problem, options, cv, plan)


def _measure(problem: Problem, key: str, rows_per_fold: float) -> Measure:
    measure = problem.family.measure(key)
    if measure.key == "auc" and rows_per_fold < _FEWEST_ROWS_FOR_SCORE:
        warn("The folds hold fewer than 10 rows each, so the deviance is used in place of the AUC, as in R.")
        return problem.family.measure()
    return measure


def _grouped(grouped: bool, measure: Measure, rows_per_fold: float, *, quietly: bool) -> bool:
    if grouped and measure.loss is not None and rows_per_fold < _FEWEST_ROWS_FOR_MEAN:
        if not quietly:
            warn("The folds hold fewer than 3 rows each, so the standard error is taken across rows, as in R.")
        return False
    if not grouped and measure.needs_training_rows and rows_per_fold < _FEWEST_ROWS_FOR_SCORE:
        warn("The folds hold fewer than 10 rows each, so grouped=True is used for the Cox deviance, as in R.")
        return True
    return grouped


def _gammas(gamma: ArrayLike, relax: bool) -> tuple[float, ...]:
    if gamma is GAMMAS:
        return GAMMAS
    gammas = tuple(np.unique(checked_lambdas(gamma, "gamma")).tolist())
    if gammas[-1] > 1 or (gammas != GAMMAS and not relax):
        raise InputError("gamma must lie between 0 and 1, and has a meaning only with relax=True.")
    return gammas


def _warn_of_folds_without_pairs(problem: Problem, foldid: Ints, measure: Measure) -> None:
    without_pairs = []
    for fold in np.unique(foldid):
        held = foldid == fold
        no_effect = np.zeros((1, np.count_nonzero(held)))
        if np.isnan(measure.of_rows(problem.y[held].T, no_effect, problem.weights[held])[0]):
            without_pairs.append(fold)
    if without_pairs:
        warn(f"The {measure.name} leaves out folds that have no event, or nothing else: {listed(without_pairs)}.")
