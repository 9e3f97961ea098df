"""The adaptive Lasso's engines behind ``backend=``. They take the same checked problems and return the same results."""

from importlib import import_module
from typing import Protocol, cast

from pyglmsens.adaptive.fit import Stages
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.checks import choice
from pyglmsens.problem.folds import FoldPlan
from pyglmsens.problem.options import AdaptiveOptions
from pyglmsens.problem.problem import Problem


class Engine(Protocol):
    def adaptive_lasso(
        self, problem: Problem, options: AdaptiveOptions, plan: FoldPlan, n_jobs: int | None
    ) -> Stages: ...

    def bootstrap(
        self, problem: Problem, options: AdaptiveOptions, plan: FoldPlan, n_boot: int, n_jobs: int | None
    ) -> tuple[Ints, Floats]: ...


_BACKENDS = {"native": "pyglmsens.adaptive.native", "r": "pyglmsens.adaptive.in_r"}


def engine(backend: str) -> Engine:
    return cast(Engine, import_module(_BACKENDS[choice(backend, "backend", _BACKENDS)]))
