"""``glmnet`` and ``cv.glmnet``, digit for digit."""

from dataclasses import dataclass

import numpy as np

from pyglmsens.core.arrays import Floats, Ints
from pyglmsens.core.cv import CVResult, mean_and_error
from pyglmsens.core.errors import ConvergenceWarning, warn
from pyglmsens.core.folds import FoldPlan
from pyglmsens.core.options import CVOptions, PathOptions
from pyglmsens.core.path import GlmnetPath, positions_on, rows_at
from pyglmsens.core.problem import Problem
from pyglmsens.core.workers import Workers, start_workers
from pyglmsens.native import descent
from pyglmsens.native.design import WIDEST_WITH_GRAM, Design, Grams, Subproblem
from pyglmsens.native.memory import Store
from pyglmsens.native.training import new_screen

_LEAST_GAIN = 1e-5  # glmnet's fdev


@dataclass(frozen=True, eq=False)
class _Solved:
    """One training set's path, in unit scale but for its lambdas."""

    sub: Subproblem
    lambdas: Floats
    columns: Ints
    theta: Floats  # lambdas by columns
    explained: Floats
    passes: int
    trouble: str | None


def _solve_path(design: Design, f: int, options: PathOptions, workers: Workers) -> _Solved:
    sub = design.subproblem(f, workers.inline())
    p, y_scale = len(options.penalty_factor), sub.y_scale or 1.0
    penalty = sub.usable(options.rescaled_factors)
    to_unit = np.where(np.isinf(penalty), 1.0, sub.scales[:-1] / y_scale)
    lower, upper = options.lower_limits, options.upper_limits
    state = descent.new_descent(sub.train, penalty, lower * to_unit, upper * to_unit, design.store, workers.stop)

    if options.lambdas is None:
        ratio = options.lambda_min_ratio
        if ratio is None:
            ratio = 0.01 if len(design.rows) - (sub.stop - sub.start) < p else 1e-4
        lambdas, step = np.empty(options.nlambda), max(ratio, 1e-6) ** (1 / max(options.nlambda - 1, 1))
    else:
        lambdas, step = options.lambdas / y_scale, 0.0
    limits = (options.thresh, options.maxit, options.dfmax, options.pmax)
    least_gain = _LEAST_GAIN if lower.all() and upper.all() else 0.0
    rules = descent.Rules(options.alpha, *limits, options.type_gaussian == "naive", step, least_gain)
    explained, path = np.zeros(len(lambdas)), design.store.matrix(len(lambdas), p)
    screen, sizes = new_screen(sub.train), np.zeros(len(lambdas), np.int64)
    count, status = descent.follow_path(sub.train, screen, state, rules, lambdas, explained, path, sizes)

    if options.lambdas is not None:
        lambdas = options.lambdas.copy()
    else:
        if count > 2:
            lambdas[0] = lambdas[1] * (lambdas[1] / lambdas[2])
        lambdas = lambdas[: max(count, 1)] * y_scale
    trouble = None
    if status != descent.SOLVED:
        cause = f"did not converge within maxit={options.maxit} passes"
        if status == descent.TOO_MANY_COLUMNS:
            cause = f"needs more than pmax={options.pmax} columns"
        which = "all rows" if f == design.n_folds else f"fold {f + 1}"
        trouble = f"The fit for {which} {cause} at lambda number {count + 1}, so its path ends before that."
    if count == 0:
        lambdas, count = np.full(1, np.inf), 1
    active = state.counts[descent.ACTIVE]
    sub = sub.without_gram()
    theta = np.where(np.arange(active) < sizes[:count, None], path[:count, :active], 0.0)
    passes = int(state.counts[descent.PASSES])
    return _Solved(sub, lambdas[:count], state.column[:active], theta, explained[:count], passes, trouble)


def _design(problem: Problem, foldid: Ints | None, options: PathOptions, workers: Workers, store: Store) -> Design:
    n, p = problem.X.shape
    # Most of a long path's columns become active when they are few beside the rows.
    grams: Grams = "each" if p <= n else "shared" if p <= WIDEST_WITH_GRAM * n else "none"
    return Design(
        problem, foldid, workers, store, grams=grams, standardize=options.standardize, intercept=options.intercept
    )


def _as_path(problem: Problem, solved: _Solved) -> GlmnetPath:
    a0, beta = solved.sub.coefficients(solved.columns, solved.theta)
    nulldev = solved.sub.y_scale**2 * float(problem.weights.sum())
    fitted = (solved.lambdas, a0, beta, solved.explained, nulldev, solved.passes)
    return GlmnetPath(*fitted, problem.inputs, problem.offset is not None)


def _warn_of_trouble(paths: list[_Solved]) -> None:
    for solved in paths:
        if solved.trouble:
            warn(solved.trouble, ConvergenceWarning)


def fit_path(problem: Problem, options: PathOptions) -> GlmnetPath:
    with start_workers(None, problem.X.size) as workers:
        design = _design(problem, None, options, workers, Store())
        paths = workers.map(lambda f: _solve_path(design, f, options, workers), [0])
        _warn_of_trouble(paths)
        return _as_path(problem, paths[0])


def cross_validate(
    problem: Problem, options: PathOptions, cv: CVOptions, plan: FoldPlan, n_jobs: int | None
) -> CVResult:
    with start_workers(n_jobs, problem.X.size) as workers:
        return cross_validate_on(problem, options, cv, plan.draw(problem.n_rows), plan.seed, workers, Store())


def cross_validate_on(
    problem: Problem, options: PathOptions, cv: CVOptions, foldid: Ints, seed: int, workers: Workers, store: Store
) -> CVResult:
    """Cross-validate as R does: each fold follows its own lambdas, and is then read off at those of the full fit."""
    design = _design(problem, foldid, options, workers, store)
    order = [design.n_folds, *range(design.n_folds)]
    paths = workers.map(lambda f: _solve_path(design, f, options, workers), order, "Cross-validating")
    _warn_of_trouble(paths)
    whole, *folds = paths
    grid = whole.lambdas
    preval = np.empty((problem.n_rows, len(grid))) if cv.keep else None

    def score(solved: _Solved) -> Floats:
        if cv.alignment == "lambda":
            positions = positions_on(solved.lambdas, grid)
        else:
            positions = np.minimum(np.arange(len(grid)), len(solved.lambdas) - 1.0)
        eta = solved.sub.held_out_predictions(solved.columns, rows_at(solved.theta, positions))
        held = slice(solved.sub.start, solved.sub.stop)
        rows, weights = design.rows[held], design.weights[held]
        if problem.offset is not None:
            eta += problem.offset[rows]
        if preval is not None:
            preval[rows] = eta.T
        losses = cv.measure.loss(problem.y[rows], eta)
        return losses @ (weights / (weights.sum() or 1.0))[:, None] if cv.grouped else losses

    losses = np.hstack(workers.map(score, folds, "Cross-validating"))
    if cv.grouped:
        counted = design.fold_weights > 0
        cvm, cvsd = mean_and_error(losses[:, counted], design.fold_weights[counted])
    else:
        cvm, cvsd = mean_and_error(losses, design.weights)
    return CVResult(_as_path(problem, whole), cvm, cvsd, foldid, cv.measure.name, seed, preval)
