"""Choosing between a plane, a searched formula and kriging, by runs that played no part in finding them.

The whole search is repeated without each fold. A Lasso's own cross-validation of terms that were picked for fitting
these very runs would be far too hopeful, so it is never reported.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.lasso import fit_adaptive
from pyglmsens.adaptive.task import adaptive_task
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.folds import FoldPlan
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import SMALLEST_THREADED_JOB, Workers, serial_blas, share_out, start_workers
from pyglmsens.surrogate.blend import blended
from pyglmsens.surrogate.formula import Formula
from pyglmsens.surrogate.kriging import Kriging
from pyglmsens.surrogate.listing import linear_terms
from pyglmsens.surrogate.model import Surrogate
from pyglmsens.surrogate.search.candidates import Candidates, fit_formulas, fit_plane, formula_of
from pyglmsens.surrogate.search.finding import Found, find_terms
from pyglmsens.surrogate.search.folds import Folds
from pyglmsens.surrogate.search.rival import fit_kriging, kriging_columns
from pyglmsens.surrogate.search.training import Logs, Training
from pyglmsens.surrogate.search.verdicts import beats_plane, kriging_share

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

ENOUGH = 1e-6  # a plane that leaves less than this share of the variance is kept without a search
_ALL_RUNS = 0  # in place of a fold's number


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


@dataclass(frozen=True, eq=False)
class _Searches:
    """The search on all runs, and the same without each fold."""

    training: Training
    folds: Folds
    backend: str

    def run(self, n_jobs: int | None) -> tuple[Found, Kriging | None, list[Candidates]]:
        numbers = [_ALL_RUNS, *self.folds.numbers]
        outcomes: list[Any] = map_searches(self._search_without, numbers, self.backend, n_jobs, "Searching")
        found, *by_fold = outcomes
        if not kriging_columns(self.training, found):
            return found, None, by_fold
        findings = list(zip(numbers, [found, *(own.found for own in by_fold)], strict=True))
        kriging, *of_folds = map_searches(self._krige_without, findings, self.backend, n_jobs, "Kriging")
        return found, kriging, [replace(own, kriging=its) for own, its in zip(by_fold, of_folds, strict=True)]

    def _search_without(self, fold: int, workers: Workers) -> Candidates | Found:
        if fold == _ALL_RUNS:
            return find_terms(self.training, workers)
        return fit_formulas(*self.folds.training(fold), self.backend, workers)

    def _krige_without(self, finding: tuple[int, Found], workers: Workers) -> Kriging | None:
        fold, found = finding
        training = self.training if fold == _ALL_RUNS else Training(self.folds.training(fold)[0])
        return fit_kriging(training, found, workers)

    def planes_only(self, n_jobs: int | None) -> list[Formula]:
        return map_searches(self._plane_without, self.folds.numbers, self.backend, n_jobs, "Cross-validating")

    def _plane_without(self, fold: int, workers: Workers) -> Formula:
        return fit_plane(*self.folds.training(fold), self.backend, workers)


def _on_given_rows(values: NDArray[Any], problem: Problem, filling: float) -> NDArray[Any]:
    spread_out = np.full(problem.n_rows, filling, values.dtype)
    spread_out[problem.weighted_rows] = values
    return spread_out


def _plane_model(problem: Problem, fit: AdaptiveFit, folds: Folds) -> FoundModel:
    formula = Formula(problem.inputs, linear_terms(problem.inputs), fit.intercept, fit.beta)
    # The Lasso's path starts at the null model.
    null_error = problem.response_scale() ** 2 if problem.family.is_least_squares else float(fit.initial.cvm[0])
    return FoundModel(
        problem=problem,
        formula=formula,
        fit=fit,
        logs=None,
        surrogate=formula,
        held_out=fit.held_out,
        cv_error=fit.cv_error,
        cv_error_se=fit.cv_error_se,
        null_error=null_error,
        foldid=_on_given_rows(folds.foldid, problem, 0),
        fold_surrogates=(),
    )


def _errors(folds: Folds, by_fold: list[Candidates]) -> dict[str, float]:
    tried: dict[str, Sequence[Surrogate]] = {
        "plane": [own.plane for own in by_fold],
        "formula": [own.formula for own in by_fold],
    }
    if any(own.kriging for own in by_fold):
        tried["kriging"] = [own.kriging or own.formula for own in by_fold]
    return {name: folds.mean_and_error(folds.losses(own))[0] for name, own in tried.items()}


@serial_blas
def find_model(problem: Problem, plan: FoldPlan, backend: str = "native", n_jobs: int | None = None) -> FoundModel:
    """Find the formula and the surrogate that predict new runs best, and their error on such runs."""
    fit = fit_adaptive(adaptive_task(problem, plan), backend, n_jobs)
    training = Training(problem.without_unweighted_rows())
    folds = Folds(training.problem, fit.foldid[problem.weighted_rows])
    plane = _plane_model(problem, fit, folds)
    if not folds.are_trainable:
        return plane
    searches = _Searches(training, folds, backend)
    if not training.is_searchable or plane.cv_error <= ENOUGH * plane.null_error:
        return replace(plane, fold_surrogates=tuple(searches.planes_only(n_jobs)))

    found, kriging, by_fold = searches.run(n_jobs)
    plane = replace(plane, fold_surrogates=tuple(own.plane for own in by_fold), errors=_errors(folds, by_fold))
    share = kriging_share(folds, by_fold, found) if kriging else 0.0
    fold_surrogates = tuple(blended(own.formula, own.kriging, share) for own in by_fold)
    losses = folds.losses(fold_surrogates)
    if (found.is_plane and share == 0) or not beats_plane(folds, losses, folds.losses(plane.fold_surrogates), found):
        return plane

    if not found.is_plane:
        fit = fit_adaptive(adaptive_task(found.to_fit(problem), plan), backend, n_jobs)
    formula = formula_of(found, training, fit.intercept, fit.beta)
    cv_error, cv_error_se = folds.mean_and_error(losses)
    return replace(
        plane,
        formula=formula,
        fit=fit,
        logs=found.logs,
        surrogate=blended(formula, kriging, share),
        kriging_share=share,
        held_out=_on_given_rows(folds.held_out(fold_surrogates), problem, np.nan),
        cv_error=cv_error,
        cv_error_se=cv_error_se,
        fold_surrogates=fold_surrogates,
    )
