"""Choosing between a plane, a searched formula and kriging, by runs that played no part in finding them.

The whole search is repeated without each fold. A Lasso's own cross-validation of terms that were picked for fitting
these very runs would be far too hopeful, so it is never reported.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.lasso import fit_adaptive
from pyglmsens.adaptive.task import adaptive_task
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.folds import FoldPlan
from pyglmsens.problem.problem import Problem
from pyglmsens.results.cv import mean_and_error
from pyglmsens.runtime.workers import SMALLEST_THREADED_JOB, Workers, serial_blas, share_out, start_workers
from pyglmsens.surrogate.blend import blended
from pyglmsens.surrogate.formula import Formula
from pyglmsens.surrogate.kriging import Kriging
from pyglmsens.surrogate.listing import linear_terms
from pyglmsens.surrogate.model import Surrogate
from pyglmsens.surrogate.search.candidates import Candidates, fit_candidates, fit_plane, formula_of
from pyglmsens.surrogate.search.finding import Found, find_terms
from pyglmsens.surrogate.search.folds import Folds
from pyglmsens.surrogate.search.rival import fit_kriging
from pyglmsens.surrogate.search.training import Logs, Training

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

ENOUGH = 1e-6  # a plane that leaves less than this share of the variance is kept without a search
# Else it gives way to a model that is better by both this share and so many standard errors of the difference,
LEAST_GAIN = 0.02
LEAST_STANDARD_ERRORS = 2.0
# or by this much whatever the standard error, which one hard run can make as large as the difference itself.
CLEAR_GAIN = 0.25
CLEAR_GAIN_TIMES_RUNS = 12.0  # with few runs, the logarithm of the ratio must also pass this over their number
USUAL_SHORTFALL = 4.0  # how many times worse a fold's search may score than the whole one without having failed
LEAST_BLEND_GAIN = 0.05  # over the formula alone, or else over kriging alone


@dataclass(frozen=True, eq=False, kw_only=True)
class FoundModel:
    """The outcome of ``degree="auto"``.

    Errors and held-out predictions are in the response's own units or, in a family with a link, are deviances and
    linear predictors. Those of ``fit`` are not: unless the model is a plane, they have seen the terms.
    """

    problem: Problem
    formula: Formula
    fit: AdaptiveFit  # of the formula's terms, on its scale
    logs: Logs | None  # the formula's scale; None for a plane
    surrogate: Surrogate  # what predicts best
    kriging_share: float = 0.0  # of the surrogate
    held_out: Floats  # with any offset; NaN at zero weight
    cv_error: float
    cv_error_se: float
    null_error: float  # of a model without inputs, in the units of cv_error
    foldid: Ints  # from 1; 0 at zero weight
    fold_surrogates: tuple[Surrogate, ...]  # each from the runs outside its fold; none if an outcome is too rare
    errors: Mapping[str, float] = field(default_factory=dict)  # held-out, of the candidates that were tried

    @property
    def is_plane(self) -> bool:
        """Whether the result is that of ``degree=1``."""
        return self.logs is None


def map_searches(
    task: Callable[[Item, Workers], Outcome], items: Sequence[Item], backend: str, n_jobs: int | None, label: str
) -> list[Outcome]:
    """Share out tasks that each hold a search, which is worth a thread on any data. R takes one call at a time."""
    if backend == "native":
        return share_out(task, items, n_jobs, SMALLEST_THREADED_JOB, label)
    with start_workers(1, cells=0) as workers:
        return workers.map(lambda item: task(item, workers.inline()), items, label)


def _fit_fold(folds: Folds, backend: str, fold: int, workers: Workers) -> Candidates:
    with_kriging = folds.problem.family.is_least_squares
    return fit_candidates(*folds.training(fold), backend, workers, with_kriging=with_kriging)


def _search_all(training: Training, workers: Workers) -> tuple[Found, Kriging | None]:
    found = find_terms(training, workers)
    return found, fit_kriging(training, found, workers) if training.problem.family.is_least_squares else None


def _kriging_share(folds: Folds, by_fold: list[Candidates], expected_error: float) -> float:
    """Return kriging's share in the blend of least held-out error, or 0 or 1 if blending gains little."""
    problem = folds.problem
    of_formula = problem.y - folds.held_out([own.formula for own in by_fold])
    # With fewer runs a search can fail where the whole one did not. Its own score shows that, and excuses the formula.
    shortfalls = np.array([own.expected_error for own in by_fold]) / (USUAL_SHORTFALL * expected_error)
    of_formula /= np.sqrt(np.maximum(shortfalls, 1))[folds.foldid - 1]
    of_kriging = problem.y - folds.held_out([own.kriging or own.formula for own in by_fold])
    errors = np.array([of_formula, of_kriging]) / problem.response_scale()
    shares = np.linspace(0, 1, 21)
    losses = np.array([problem.weights @ ((1 - share) * errors[0] + share * errors[1]) ** 2 for share in shares])
    good_enough = losses * (1 - LEAST_BLEND_GAIN) <= losses.min()
    if good_enough[0]:
        return 0.0
    return 1.0 if good_enough[-1] else float(shares[losses.argmin()].round(2))


def _beats(losses: Floats, plane_losses: Floats, folds: Folds) -> bool:
    unit = np.average(plane_losses, weights=folds.weights)
    gain, standard_error = mean_and_error((plane_losses - losses)[None] / unit, folds.weights)
    clear_gain = max(CLEAR_GAIN, 1 - np.exp(-CLEAR_GAIN_TIMES_RUNS / folds.problem.n_blocks))
    return bool(gain[0] > min(clear_gain, max(LEAST_GAIN, LEAST_STANDARD_ERRORS * standard_error[0])))


def _on_given_rows(values: NDArray[Any], problem: Problem, filling: float) -> NDArray[Any]:
    spread_out = np.full(problem.n_rows, filling, values.dtype)
    spread_out[problem.weighted_rows] = values
    return spread_out


def _as_plane(
    problem: Problem, fit: AdaptiveFit, folds: Folds, fold_planes: Sequence[Formula], errors: Mapping[str, float]
) -> FoundModel:
    formula = Formula(problem.inputs, linear_terms(problem.inputs), fit.intercept, fit.beta)
    return FoundModel(
        problem=problem,
        formula=formula,
        fit=fit,
        logs=None,
        surrogate=formula,
        held_out=fit.held_out,
        cv_error=fit.cv_error,
        cv_error_se=fit.cv_error_se,
        null_error=_null_error(problem, fit),
        foldid=_on_given_rows(folds.foldid, problem, 0),
        fold_surrogates=tuple(fold_planes),
        errors=errors,
    )


def _null_error(problem: Problem, plane: AdaptiveFit) -> float:
    if problem.family.is_least_squares:
        return problem.response_scale() ** 2
    return float(plane.initial.cvm[0])  # the path starts at the null model


@serial_blas
def find_model(problem: Problem, plan: FoldPlan, backend: str = "native", n_jobs: int | None = None) -> FoundModel:
    """Find the formula and the surrogate that predict new runs best, and their error on such runs."""
    plane = fit_adaptive(adaptive_task(problem, plan), backend, n_jobs)
    training = Training(problem.without_unweighted_rows())
    folds = Folds(training.problem, plane.foldid[problem.weighted_rows])
    if not folds.are_trainable:
        return _as_plane(problem, plane, folds, [], {})
    if not training.is_searchable or plane.cv_error < ENOUGH * _null_error(problem, plane):
        planes = map_searches(partial(_fit_fold_plane, folds, backend), folds.numbers, backend, n_jobs, "Checking")
        return _as_plane(problem, plane, folds, planes, {})

    tasks: list[Callable[[Workers], Any]] = [partial(_search_all, training)]
    tasks += [partial(_fit_fold, folds, backend, fold) for fold in folds.numbers]
    (found, kriging), *by_fold = map_searches(_run, tasks, backend, n_jobs, "Searching")
    share = _kriging_share(folds, by_fold, found.expected_error) if kriging else 0.0
    surrogates = [blended(own.formula, own.kriging, share) for own in by_fold]
    candidates: dict[str, list[Surrogate]] = {
        "plane": [own.plane for own in by_fold],
        "formula": [own.formula for own in by_fold],
    }
    if kriging:
        candidates["kriging"] = [own.kriging or own.formula for own in by_fold]
    errors = {name: float(np.average(folds.losses(own), weights=folds.weights)) for name, own in candidates.items()}
    losses = folds.losses(surrogates)
    if (found.is_plane and share == 0) or not _beats(losses, folds.losses(candidates["plane"]), folds):
        return _as_plane(problem, plane, folds, [own.plane for own in by_fold], errors)

    fit = plane if found.is_plane else fit_adaptive(adaptive_task(found.to_fit(problem), plan), backend, n_jobs)
    formula = formula_of(found, training, fit.intercept, fit.beta)
    cv_error, cv_error_se = mean_and_error(losses[None], folds.weights)
    return FoundModel(
        problem=problem,
        formula=formula,
        fit=fit,
        logs=found.logs,
        surrogate=blended(formula, kriging, share),
        kriging_share=share,
        held_out=_on_given_rows(folds.held_out(surrogates), problem, np.nan),
        cv_error=float(cv_error[0]),
        cv_error_se=float(cv_error_se[0]),
        null_error=_null_error(problem, plane),
        foldid=_on_given_rows(folds.foldid, problem, 0),
        fold_surrogates=tuple(surrogates),
        errors=errors,
    )


def _fit_fold_plane(folds: Folds, backend: str, fold: int, workers: Workers) -> Formula:
    return fit_plane(*folds.training(fold), backend, workers)


def _run(task: Callable[[Workers], Any], workers: Workers) -> Any:
    return task(workers)
