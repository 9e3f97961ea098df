"""The adaptive Lasso's three tunings, alone and over bootstrap resamples."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pyglmsens.adaptive.fit import Stages
from pyglmsens.adaptive.lockstep import Lockstep, Stage
from pyglmsens.adaptive.weights import first_factors, inverse_sizes, second_factors
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.problem.folds import FoldPlan, Resample
from pyglmsens.problem.options import AdaptiveOptions, CVOptions, check_path_options
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import Workers, share_out, start_workers
from pyglmsens.solvers.mirror import cross_validate_on
from pyglmsens.solvers.paths import ExactPath

_PAPER_GRID_LENGTH = 100


def _foldwise(sets: Lockstep, gamma: float) -> tuple[Stage, Stage]:
    first = sets.walk(sets.lasso_paths([first_factors(sets.problem)] * len(sets.subs)))
    # Each training set is weighted by its own Lasso, so no weight has seen the rows that judge it.
    effects = [lasso.standardised(first.best) for lasso in first.paths]
    factors = [second_factors(sets.problem, own, gamma) for own in effects]
    # The error may lie flat until the last of the chosen columns enters.
    last_entry = (np.abs(effects[-1]) / factors[-1])[effects[-1] != 0].min(initial=np.inf)
    return first, sets.walk(sets.lasso_paths(factors), 1 + gamma, last_entry / 10)


def _paper(sets: Lockstep, gamma: float) -> tuple[Stage, Stage]:
    """Lin and Yu's Algorithm 2. Dividing coefficients by y's scale is the same as standardising y."""
    lassos, adaptives = sets.new_paths(_PAPER_GRID_LENGTH), sets.new_paths(_PAPER_GRID_LENGTH)
    (n, p), y_scale = sets.problem.X.shape, sets.subs[-1].y_scale
    lambda_max = lassos[-1].lambda_max()
    lambdas = lambda_max * np.geomspace(1, 0.01 if n < p else 1e-4, _PAPER_GRID_LENGTH if lambda_max else 1)

    def follow(pair: tuple[ExactPath, ExactPath]) -> None:
        lasso, adaptive = pair
        lasso.solve(lambdas, slice(len(lambdas)))
        for k in range(len(lambdas)):
            adaptive.penalise(inverse_sizes(lasso.standardised(k) / (y_scale or 1.0), gamma))
            adaptive.solve(lambdas, slice(k, k + 1))

    sets.workers.map(follow, zip(lassos, adaptives, strict=True), "Cross-validating")
    return sets.stage(lassos, lambdas, equal_folds=True), sets.stage(adaptives, lambdas, equal_folds=True)


_EXACT_TUNINGS: dict[str, Callable[[Lockstep, float], tuple[Stage, Stage]]] = {"foldwise": _foldwise, "paper": _paper}


def _glmnet_recipe(problem: Problem, gamma: float, foldid: Ints, seed: int, workers: Workers) -> Stages:
    path = check_path_options(problem)
    cv = CVOptions(
        problem.family.measure(), grouped=problem.n_rows >= 3 * int(foldid.max()) or problem.family.is_cox, keep=True
    )
    initial = cross_validate_on(problem, path, cv, foldid, seed, workers)
    factors = inverse_sizes(initial.fit.beta[:, initial.index_min], gamma)
    final = cross_validate_on(problem, path.with_factors(factors), cv, foldid, seed, workers)
    return Stages(initial, final, factors)


def adaptive_lasso(problem: Problem, options: AdaptiveOptions, plan: FoldPlan, n_jobs: int | None) -> Stages:
    foldid = plan.draw(problem.n_rows)
    with start_workers(n_jobs, problem.X.size) as workers:
        if options.tuning == "glmnet":
            return _glmnet_recipe(problem, options.gamma, foldid, plan.seed, workers)
        sets = Lockstep(problem, foldid, workers)
        first, second = _EXACT_TUNINGS[options.tuning](sets, options.gamma)
        if options.tuning == "paper":
            unit = sets.subs[-1].y_scale or 1.0
            factors = inverse_sizes(first.paths[-1].standardised(second.best) / unit, options.gamma)
        else:
            unit, factors = 1.0, second_factors(problem, first.paths[-1].standardised(first.best), options.gamma)
        return Stages(sets.result(first, plan.seed, unit), sets.result(second, plan.seed, unit), factors)


def _fit_resample(whole: Problem, options: AdaptiveOptions, resample: Resample, workers: Workers) -> Floats:
    if (problem := resample.training_data(whole)) is None:
        return np.zeros(whole.n_columns)
    if options.tuning == "glmnet":
        final = _glmnet_recipe(problem, options.gamma, resample.foldid, 0, workers).final
        return final.fit.beta[:, final.index_min] * problem.column_scales()
    _, second = _EXACT_TUNINGS[options.tuning](Lockstep(problem, resample.foldid, workers), options.gamma)
    return second.paths[-1].standardised(second.best)


def bootstrap(
    problem: Problem, options: AdaptiveOptions, plan: FoldPlan, n_boot: int, n_jobs: int | None
) -> tuple[Ints, Floats]:
    """Return the rows that each resample drew, and its standardised coefficients."""
    resamples = plan.draw_resamples(problem.n_rows, n_boot)
    fits = share_out(partial(_fit_resample, problem, options), resamples, n_jobs, problem.X.size, "Resampling")
    return np.array([resample.drawn for resample in resamples]), np.array(fits)
