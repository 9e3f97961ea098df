"""Everything that defines a fit, checked. Results keep their task, so that R can replay it."""

from dataclasses import dataclass

from pyglmsens.problem.folds import FoldPlan
from pyglmsens.problem.options import AdaptiveOptions, CVOptions, PathOptions
from pyglmsens.problem.problem import Problem


@dataclass(frozen=True, eq=False)
class PathTask:
    problem: Problem
    options: PathOptions


@dataclass(frozen=True, eq=False)
class CVTask(PathTask):
    cv: CVOptions
    plan: FoldPlan


@dataclass(frozen=True, eq=False)
class AdaptiveTask:
    given: Problem
    problem: Problem  # without the rows of zero weight, which go before any fold or resample is drawn
    options: AdaptiveOptions
    plan: FoldPlan
