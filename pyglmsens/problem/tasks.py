"""Everything that defines a fit, checked. Results keep their task, so that R can replay it."""

from dataclasses import dataclass

from pyglmsens.problem.folds import FoldPlan
from pyglmsens.problem.options import CVOptions, PathOptions
from pyglmsens.problem.problem import Problem


@dataclass(frozen=True, eq=False)
class PathTask:
    problem: Problem
    options: PathOptions


@dataclass(frozen=True, eq=False)
class CVTask(PathTask):
    cv: CVOptions
    plan: FoldPlan
