"""The three candidates that one training set puts forward: a plane, a formula and kriging."""

from dataclasses import dataclass

import numpy as np

from pyglmsens.adaptive.engines import engine
from pyglmsens.adaptive.foldwise import FOLDWISE
from pyglmsens.adaptive.task import AdaptiveOptions, AdaptiveTask
from pyglmsens.adaptive.tuning import Tuned
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.folds import FoldPlan
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import Workers
from pyglmsens.surrogate.formula import Formula
from pyglmsens.surrogate.kriging import Kriging
from pyglmsens.surrogate.listing import linear_terms
from pyglmsens.surrogate.search.finding import Found, find_terms
from pyglmsens.surrogate.search.training import Training

_OPTIONS = AdaptiveOptions(tuning=FOLDWISE.name, gamma=1.0)


@dataclass(frozen=True, eq=False)
class Candidates:
    plane: Formula
    found: Found
    formula: Formula
    kriging: Kriging | None = None


def lasso_task(problem: Problem, foldid: Ints) -> AdaptiveTask:
    """Every row must have weight, and folds count from 1."""
    return AdaptiveTask(problem, problem, _OPTIONS, FoldPlan(int(foldid.max()), foldid, seed=0, blocks=problem.blocks))


def tuned_lasso(task: AdaptiveTask, backend: str, workers: Workers) -> Tuned:
    """Fit the adaptive Lasso on the caller's thread. Our own engine builds its paths' results only on request."""
    if backend == "native":
        return task.tuning.solve(task.problem, task.options.gamma, task.plan.draw(task.problem.n_rows), workers)
    stages = engine(backend).adaptive_lasso(task, 1)
    effects = stages.final.fit.beta[:, stages.final.index_min] * task.problem.column_scales()
    return Tuned(effects, lambda seed: stages)


def _coefficients(problem: Problem, foldid: Ints, backend: str, workers: Workers) -> tuple[float, Floats]:
    final = tuned_lasso(lasso_task(problem, foldid), backend, workers).stages(0).final
    return float(final.fit.a0[final.index_min]), np.array(final.fit.beta[:, final.index_min])


def formula_of(found: Found, training: Training, intercept: float, coefficients: Floats) -> Formula:
    problem = training.problem
    on_own_scale = Formula(problem.inputs, found.terms, intercept, coefficients)
    if not found.logs.of_response:
        return on_own_scale
    scale = training.scale(found.logs, on_own_scale.evaluate(problem.X))
    return Formula(problem.inputs, found.terms, intercept, coefficients, scale)


def fit_plane(problem: Problem, foldid: Ints, backend: str, workers: Workers) -> Formula:
    return Formula(problem.inputs, linear_terms(problem.inputs), *_coefficients(problem, foldid, backend, workers))


def fit_formulas(problem: Problem, foldid: Ints, backend: str, workers: Workers) -> Candidates:
    """Search and fit from nothing but these runs."""
    training = Training(problem)
    plane = fit_plane(problem, foldid, backend, workers)
    found = find_terms(training, workers)
    formula = plane
    if not found.is_plane:
        found = found.offered_only()
        formula = formula_of(found, training, *_coefficients(found.to_fit(problem), foldid, backend, workers))
    return Candidates(plane, found, formula)
