"""Everything that defines an adaptive Lasso, checked. Results keep their task, so that R can replay it."""

from dataclasses import dataclass

from pyglmsens.adaptive.foldwise import FOLDWISE
from pyglmsens.adaptive.paper import PAPER
from pyglmsens.adaptive.recipe import RECIPE
from pyglmsens.adaptive.tuning import Tuning
from pyglmsens.base.checks import choice, positive_number
from pyglmsens.base.errors import InputError
from pyglmsens.problem.folds import FoldPlan, require_trainable
from pyglmsens.problem.problem import Problem

TUNINGS = {tuning.name: tuning for tuning in (FOLDWISE, RECIPE, PAPER)}


def tuning_named(name: str) -> Tuning:
    return TUNINGS[choice(name, "tuning", TUNINGS)]


@dataclass(frozen=True)
class AdaptiveOptions:
    tuning: str
    gamma: float


@dataclass(frozen=True, eq=False)
class AdaptiveTask:
    given: Problem
    problem: Problem  # without the rows of zero weight, which go before any fold or resample is drawn
    options: AdaptiveOptions
    plan: FoldPlan

    @property
    def tuning(self) -> Tuning:
        return TUNINGS[self.options.tuning]


def adaptive_task(problem: Problem, plan: FoldPlan, tuning: str = "foldwise", gamma: float = 1.0) -> AdaptiveTask:
    family = problem.family
    if not family.supports_adaptive_lasso:
        raise InputError(f"The {family.name} family has no adaptive Lasso. Use cv_glmnet.")
    if tuning_named(tuning).needs_least_squares and not family.is_least_squares:
        raise InputError(f"The {tuning} tuning is for the gaussian family alone. Use the default.")
    options = AdaptiveOptions(tuning, positive_number(gamma, "gamma"))
    task = AdaptiveTask(problem, problem.without_unweighted_rows(), options, plan.on_rows(problem.weighted_rows))
    require_trainable(task.problem, task.plan)
    return task
