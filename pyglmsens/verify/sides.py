"""Running one procedure on the native engine and in R."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from pyglmsens.adaptive.fit import AdaptiveFit
from pyglmsens.adaptive.ranking import Ranking
from pyglmsens.base.errors import ConvergenceWarning, FitWarning, collected_warnings
from pyglmsens.results.cv import CVResult

Found = TypeVar("Found")

NATIVE, R = "native", "r"  # as backend= names them


@dataclass(frozen=True, eq=False)
class Side:
    """What one engine found."""

    cv: CVResult
    adaptive: AdaptiveFit | None  # None in families that have no adaptive Lasso
    ranking: Ranking | None
    seconds: dict[str, float]


@dataclass(frozen=True, eq=False)
class Run(Generic[Found]):
    result: Found
    seconds: float
    warnings: list[FitWarning]

    @property
    def stopped(self) -> str:
        """The first warning that a solver gave up, if there was one."""
        return next((str(warning) for warning in self.warnings if isinstance(warning, ConvergenceWarning)), "")


@dataclass(frozen=True, eq=False)
class Both(Generic[Found]):
    native: Run[Found]
    r: Run[Found]


def run(procedure: Callable[[str], Found], backend: str) -> Run[Found]:
    start = time.perf_counter()
    with collected_warnings() as caught:
        result = procedure(backend)
    return Run(result, time.perf_counter() - start, caught)


def run_both(procedure: Callable[[str], Found]) -> Both[Found]:
    """Call ``procedure(backend)`` for each side."""
    return Both(run(procedure, NATIVE), run(procedure, R))
