"""``glmnet`` and ``cv.glmnet``."""

from dataclasses import dataclass, replace

import numpy as np

from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.errors import ConvergenceWarning, InputError, warn
from pyglmsens.base.notes import option
from pyglmsens.problem.folds import FoldPlan
from pyglmsens.problem.options import LEAST_GAMMA, CVOptions, PathOptions
from pyglmsens.problem.problem import Problem
from pyglmsens.results.cv import CVResult, RelaxedCurves, mean_and_error
from pyglmsens.results.path import GlmnetPath, positions_on, rows_at
from pyglmsens.runtime.workers import Workers, start_workers
from pyglmsens.solvers import rules, scoring
from pyglmsens.solvers.design import Design
from pyglmsens.solvers.glmnet_path import relax, solve_path
from pyglmsens.solvers.grams import cheapest_grams
from pyglmsens.solvers.solutions import Solved


@dataclass(frozen=True, eq=False)
class _Fit:
    """One training set's path, and its refit if that was asked for."""

    penalised: Solved
    relaxed: Solved | None

    def mix(self, gamma: float) -> tuple[Floats, Floats]:
        """Return the effects and the levels, with this share of the penalised ones."""
        if self.relaxed is None or gamma == 1:
            return self.penalised.effects, self.penalised.levels
        gamma = max(gamma, LEAST_GAMMA)
        effects = gamma * self.penalised.effects + (1 - gamma) * self.relaxed.effects
        levels = gamma * self.penalised.levels + (1 - gamma) * self.relaxed.levels
        return effects, levels


def _design(problem: Problem, foldid: Ints | None, options: PathOptions, workers: Workers) -> Design:
    n, p = problem.X.shape
    # Most of a long path's columns become active when they are few beside the rows.
    grams = cheapest_grams(n, p, each_pays=p <= n)
    return Design(problem, foldid, workers, grams=grams, standardize=options.standardize, intercept=options.intercept)


def _warn_if_cut_short(solved: Solved, rows: str, options: PathOptions) -> None:
    if solved.status == rules.SOLVED:
        return
    if solved.status == rules.TOO_MANY_COLUMNS:
        cause = f"needs more than {option('pmax', options.pmax)} columns"
    elif solved.status == rules.NO_CURVATURE:
        cause = "separates the classes completely"
    else:
        cause = f"did not converge within {option('maxit', options.maxit)} passes"
    point = np.isfinite(solved.lambdas).sum() + 1
    warn(f"The fit for {rows} {cause} at lambda number {point}, so its path ends before that.", ConvergenceWarning)


def _solve_all(design: Design, options: PathOptions, workers: Workers) -> list[_Fit]:
    """Return the fit to all rows, and then each fold's."""

    def solve(f: int) -> _Fit:
        own = options.for_fold(f)
        solved = solve_path(design, design.subproblem(f, workers.inline()), own, workers.stop)
        sub = solved.sub.without_gram()
        relaxed = replace(relax(design, solved, own, workers.stop), sub=sub) if options.relax else None
        return _Fit(replace(solved, sub=sub), relaxed)

    fits = workers.map(solve, [design.n_folds, *range(design.n_folds)])
    for fold, fit in enumerate(fits):
        _warn_if_cut_short(fit.penalised, f"fold {fold}" if fold else "all rows", options)
    return fits


def fit_path(problem: Problem, options: PathOptions) -> GlmnetPath:
    with start_workers(None, problem.X.size) as workers:
        design = _design(problem, None, options, workers)
        [fit] = _solve_all(design, options.for_fold(None), workers)
        return fit.penalised.as_path(design, fit.relaxed)


def cross_validate(
    problem: Problem, options: PathOptions, cv: CVOptions, plan: FoldPlan, n_jobs: int | None
) -> CVResult:
    with start_workers(n_jobs, problem.X.size) as workers:
        return cross_validate_on(problem, options, cv, plan.draw(problem.n_rows), plan.seed, workers)


def _score(design: Design, fit: _Fit, grid: Floats, gamma: float, cv: CVOptions) -> tuple[Floats, Floats]:
    """Read a fold's fit off at the grid. Return its held-out predictions and their losses."""
    solved = fit.penalised
    if cv.alignment == "fraction":
        positions = np.minimum(np.arange(len(grid)), len(solved.lambdas) - 1.0)
    else:
        positions = positions_on(solved.lambdas, grid)
    effects, levels = fit.mix(gamma)
    rows = scoring.rows_to_predict(design, solved.sub, cv)
    # Interpolate whichever is smaller, the predictions or the coefficients.
    if rows.stop - rows.start <= 2 * len(solved.columns):
        eta = rows_at(design.predict(solved.sub, solved.columns, effects, levels, rows), positions)
    else:
        eta = design.predict(solved.sub, solved.columns, rows_at(effects, positions), rows_at(levels, positions), rows)
    return scoring.judge(design, solved.sub, eta, cv)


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
    whole, *folds = _solve_all(design, options, workers)
    path = whole.penalised.as_path(design, whole.relaxed)
    preval = np.empty((problem.n_rows, *path.a0.shape)) if cv.keep else None

    def curve(gamma: float) -> tuple[Floats, Floats]:
        def losses_of(fit: _Fit) -> Floats:
            eta, losses = _score(design, fit, path.lambdas, gamma, cv)
            if preval is not None and gamma == 1:
                preval[design.rows[fit.penalised.sub.held_out]] = eta.T
            return losses

        return _curve(design, cv, np.hstack(workers.map(losses_of, folds, "Cross-validating")))

    cvm, cvsd = curve(1.0)
    mixes = None
    if options.relax:
        curves = [(cvm, cvsd) if gamma == 1 else curve(gamma) for gamma in cv.gammas]
        mixed_cvm, mixed_cvsd = np.transpose(curves, (1, 0, 2))
        mixes = RelaxedCurves(np.array(cv.gammas), path.lambdas, mixed_cvm, mixed_cvsd, cv.measure)
    return CVResult(path, cvm, cvsd, foldid, cv.measure, seed, preval, mixes)
