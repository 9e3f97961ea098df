"""The recipe that R users write: ``cv.glmnet``, weights from its coefficients, and ``cv.glmnet`` again."""

from dataclasses import replace

from pyglmsens.adaptive.tuning import Stages, Tuned, Tuning
from pyglmsens.adaptive.weights import given_factors, plain_second_factors
from pyglmsens.base.arrays import Ints
from pyglmsens.base.notes import Kind, Note
from pyglmsens.problem.options import CVOptions, check_path_options
from pyglmsens.problem.problem import Problem
from pyglmsens.runtime.workers import Workers
from pyglmsens.solvers.mirror import cross_validate_on

_FEWEST_ROWS_IN_FOLD = 3  # with fewer, R takes the standard error across rows
_OPTIMISTIC = Note(
    "Under the glmnet tuning the weights have seen the held-out rows, so this error is too low.", Kind.FIT
)


def _solve(problem: Problem, gamma: float, foldid: Ints, workers: Workers) -> Tuned:
    path = check_path_options(problem)
    measure = problem.family.measure()
    grouped = problem.n_rows >= _FEWEST_ROWS_IN_FOLD * int(foldid.max()) or measure.needs_training_rows
    cv = CVOptions(measure, grouped=grouped, keep=True)
    initial = cross_validate_on(problem, path.with_factors(given_factors(problem)), cv, foldid, 0, workers)
    factors = plain_second_factors(problem, initial.fit.beta[:, initial.index_min], gamma)
    final = cross_validate_on(problem, path.with_factors(factors), cv, foldid, 0, workers)
    effects = final.fit.beta[:, final.index_min] * problem.column_scales()
    return Tuned(effects, lambda seed: Stages(replace(initial, seed=seed), replace(final, seed=seed), factors))


RECIPE = Tuning(
    "glmnet",
    "Adaptive Lasso, glmnet tuning",
    _solve,
    is_exact=False,
    refits_weights=False,
    every_level=False,
    caveats=(_OPTIMISTIC,),
)
