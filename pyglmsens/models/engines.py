"""The engines behind ``backend=``. They take the same checked problems and return the same results."""

from importlib import import_module
from typing import Protocol, cast

from pyglmsens.core.adaptive import Stages
from pyglmsens.core.arrays import Floats, Ints
from pyglmsens.core.checks import choice
from pyglmsens.core.cv import CVResult
from pyglmsens.core.folds import FoldPlan
from pyglmsens.core.options import AdaptiveOptions, CVOptions, PathOptions
from pyglmsens.core.path import GlmnetPath
from pyglmsens.core.problem import Problem


class Engine(Protocol):
    def fit_path(self, problem: Problem, options: PathOptions) -> GlmnetPath: ...

    def cross_validate(
        self, problem: Problem, options: PathOptions, cv: CVOptions, plan: FoldPlan, n_jobs: int | None
    ) -> CVResult: ...

    def adaptive_lasso(
        self, problem: Problem, options: AdaptiveOptions, plan: FoldPlan, n_jobs: int | None
    ) -> Stages: ...

    def bootstrap(
        self, problem: Problem, options: AdaptiveOptions, plan: FoldPlan, n_boot: int, n_jobs: int | None
    ) -> tuple[Ints, Floats]: ...


def engine(backend: str) -> Engine:
    return cast(Engine, import_module(f"pyglmsens.{choice(backend, 'backend', ('native', 'r'))}"))
