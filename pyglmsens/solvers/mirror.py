"""``glmnet`` and ``cv.glmnet``."""

from dataclasses import replace
from functools import cache

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import ConvergenceWarning, InputError, warn
from pyglmsens.problem.folds import FoldPlan
from pyglmsens.problem.options import LEAST_GAMMA, CVOptions, PathOptions
from pyglmsens.problem.problem import Problem
from pyglmsens.results.cv import CVResult, RelaxedCurves, mean_and_error
from pyglmsens.results.path import GlmnetPath, positions_on, rows_at
from pyglmsens.runtime.workers import Workers, start_workers
from pyglmsens.solvers import rules
from pyglmsens.solvers.design import Design, cheapest_grams
from pyglmsens.solvers.solutions import Solved, relax, solve_path


def _design(problem: Problem, foldid: Ints | None, options: PathOptions, workers: Workers) -> Design:
    n, p = problem.X.shape
    # Most of a long path's columns become active when they are few beside the rows.
    grams = cheapest_grams(n, p, each_pays=p <= n)
    return Design(problem, foldid, workers, grams=grams, standardize=options.standardize, intercept=options.intercept)


def _solve_all(design: Design, options: PathOptions, workers: Workers) -> list[tuple[Solved, Solved | None]]:
    """Return the path and any relaxed one: for all rows first, then for each fold."""

    def solve(f: int) -> tuple[Solved, Solved | None]:
        solved = solve_path(design, design.subproblem(f, workers.inline()), options, workers.stop)
        relaxed = relax(design, solved, options, workers.stop) if options.relax else None
        sub = solved.sub.without_gram()
        return replace(solved, sub=sub), relaxed and replace(relaxed, sub=sub)

    paths = workers.map(solve, [design.n_folds, *range(design.n_folds)])
    causes = {
        rules.OUT_OF_ITERATIONS: f"did not converge within maxit={options.maxit} passes",
        rules.TOO_MANY_COLUMNS: f"needs more than pmax={options.pmax} columns",
    }
    for fold, (solved, _) in enumerate(paths):
        if cause := causes.get(solved.status):
            which, point = f"fold {fold}" if fold else "all rows", np.isfinite(solved.lambdas).sum() + 1
            warn(
                f"The fit for {which} {cause} at lambda number {point}, so its path ends before that.",
                ConvergenceWarning,
            )
    return paths


def fit_path(problem: Problem, options: PathOptions) -> GlmnetPath:
    with start_workers(None, problem.X.size) as workers:
        design = _design(problem, None, options, workers)
        [(solved, relaxed)] = _solve_all(design, options, workers)
        return solved.as_path(design, relaxed)


def cross_validate(
    problem: Problem, options: PathOptions, cv: CVOptions, plan: FoldPlan, n_jobs: int | None
) -> CVResult:
    with start_workers(n_jobs, problem.X.size) as workers:
        return cross_validate_on(problem, options, cv, plan.draw(problem.n_rows), plan.seed, workers)


def _curve(design: Design, cv: CVOptions, losses: Floats) -> tuple[Floats, Floats]:
    if not cv.by_fold:
        return mean_and_error(losses, design.weights)
    counted = (design.fold_weights > 0) & ~np.isnan(losses[0])
    if not counted.any():
        raise InputError(f"No fold has a pair of rows for the {cv.measure.name} to compare. Use fewer folds.")
    return mean_and_error(losses[:, counted], design.fold_weights[counted])


def cross_validate_on(
    problem: Problem, options: PathOptions, cv: CVOptions, foldid: Ints, seed: int, workers: Workers
) -> CVResult:
    """Cross-validate as R does: each fold follows its own lambdas, and is then read off at those of the full fit."""
    design = _design(problem, foldid, options, workers)
    (whole, whole_relaxed), *folds = _solve_all(design, options, workers)
    grid, fit = whole.lambdas, whole.as_path(design, whole_relaxed)
    preval = np.empty((problem.n_rows, *fit.a0.shape)) if cv.keep else None

    def score(paths: tuple[Solved, Solved | None], gamma: float) -> Floats:
        solved, relaxed = paths
        effects, levels = solved.effects, solved.levels
        if relaxed is not None and gamma < 1:
            gamma = max(gamma, LEAST_GAMMA)
            effects, levels = (
                gamma * effects + (1 - gamma) * relaxed.effects,
                gamma * levels + (1 - gamma) * relaxed.levels,
            )
        positions = positions_on(solved.lambdas, grid)
        if cv.alignment == "fraction":
            positions = np.minimum(np.arange(len(grid)), len(solved.lambdas) - 1.0)
        eta, losses = design.judge(
            solved.sub, solved.columns, rows_at(effects, positions), rows_at(levels, positions), cv
        )
        if preval is not None and gamma == 1:
            preval[design.rows[solved.sub.start : solved.sub.stop]] = eta.T
        return losses

    @cache  # gamma 1 is both a mix and the main curve
    def curve(gamma: float) -> tuple[Floats, Floats]:
        return _curve(design, cv, np.hstack(workers.map(lambda paths: score(paths, gamma), folds, "Cross-validating")))

    mixes = None
    if options.relax:
        cvm, cvsd = np.transpose([curve(gamma) for gamma in cv.gammas], (1, 0, 2))
        mixes = RelaxedCurves(np.array(cv.gammas), grid, cvm, cvsd, cv.measure)
    return CVResult(fit, *curve(1.0), foldid, cv.measure, seed, preval, mixes)
