"""The adaptive Lasso's engines behind ``backend=``. They take the same task and return the same results."""

from importlib import import_module
from typing import NamedTuple, Protocol, cast

from pyglmsens.adaptive.task import AdaptiveTask
from pyglmsens.adaptive.tuning import Stages, TrainingFits
from pyglmsens.base.arrays import Floats, Ints
from pyglmsens.base.checks import choice

_BACKENDS = {"native": "pyglmsens.adaptive.native", "r": "pyglmsens.adaptive.in_r"}


class Resampled(NamedTuple):
    drawn: Ints  # blocks, with repeats
    effects: Floats | None  # standardised coefficients; None if some outcome was too rare to fit


class Engine(Protocol):
    def adaptive_lasso(self, task: AdaptiveTask, n_jobs: int | None) -> Stages: ...

    def training_fits(self, task: AdaptiveTask) -> TrainingFits: ...

    def bootstrap(self, task: AdaptiveTask, n_boot: int, n_jobs: int | None) -> list[Resampled]: ...


def engine(backend: str) -> Engine:
    return cast(Engine, import_module(_BACKENDS[choice(backend, "backend", _BACKENDS)]))
