"""The adaptive Lasso by our own solvers, alone and over bootstrap resamples."""

from functools import partial

from pyglmsens.adaptive.engines import Resampled
from pyglmsens.adaptive.task import TUNINGS, AdaptiveOptions, AdaptiveTask
from pyglmsens.adaptive.tuning import Stages, TrainingFits
from pyglmsens.problem.folds import Resample
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import Workers, share_out, start_workers


def adaptive_lasso(task: AdaptiveTask, n_jobs: int | None) -> Stages:
    foldid = task.plan.draw(task.problem.n_rows)
    with start_workers(n_jobs, task.problem.X.size) as workers:
        return task.tuning.solve(task.problem, task.options.gamma, foldid, workers).stages(task.plan.seed)


def training_fits(task: AdaptiveTask) -> TrainingFits:
    foldid = task.plan.draw(task.problem.n_rows)
    with start_workers(1, task.problem.X.size) as workers:
        return task.tuning.solve(task.problem, task.options.gamma, foldid, workers).training_fits()


def fit_resample(whole: Problem, options: AdaptiveOptions, resample: Resample, workers: Workers) -> Resampled:
    problem = resample.training_data(whole)
    if problem is None:
        return Resampled(resample.drawn, None)
    tuned = TUNINGS[options.tuning].solve(problem, options.gamma, resample.foldid, workers)
    return Resampled(resample.drawn, tuned.effects)


def bootstrap(task: AdaptiveTask, n_boot: int, n_jobs: int | None) -> list[Resampled]:
    resamples = task.plan.draw_resamples(task.problem.n_rows, n_boot)
    fit = partial(fit_resample, task.problem, task.options)
    return share_out(fit, resamples, n_jobs, task.problem.X.size, "Resampling")
