"""The engines behind ``backend=``. They take the same checked problems and return the same results."""

from importlib import import_module
from typing import Protocol, cast

from pyglmsens.base.checks import choice
from pyglmsens.problem.folds import FoldPlan
from pyglmsens.problem.options import CVOptions, PathOptions
from pyglmsens.problem.problem import Problem
from pyglmsens.results.cv import CVResult
from pyglmsens.results.path import GlmnetPath


class Engine(Protocol):
    def fit_path(self, problem: Problem, options: PathOptions) -> GlmnetPath: ...

    def cross_validate(
        self, problem: Problem, options: PathOptions, cv: CVOptions, plan: FoldPlan, n_jobs: int | None
    ) -> CVResult: ...


BACKENDS = {"native": "pyglmsens.solvers", "r": "pyglmsens.r"}


def engine(backend: str) -> Engine:
    return cast(Engine, import_module(BACKENDS[choice(backend, "backend", BACKENDS)]))
