"""The package's errors and warnings."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the cure."""


class RError(RuntimeError):
    """R stopped with an error."""


class RUnavailableError(RError):
    """R, rpy2 or glmnet is missing."""


class ClusterError(RuntimeError):
    """A Dask cluster cannot do the work."""


class FitWarning(UserWarning):
    """A result was returned, but something about it needs attention."""


class ConvergenceWarning(FitWarning):
    """A fit ran out of iterations."""


_COLLECTED: ContextVar[list[FitWarning] | None] = ContextVar("collected", default=None)


@contextmanager
def collected_warnings() -> Iterator[list[FitWarning]]:
    """Keep the package's warnings in a list. Unlike ``catch_warnings``, this leaves other threads alone."""
    caught: list[FitWarning] = []
    token = _COLLECTED.set(caught)
    try:
        yield caught
    finally:
        _COLLECTED.reset(token)


def warn(message: str, category: type[FitWarning] = FitWarning) -> None:
    """Warn at the caller's own line, however deep in the package the cause lies."""
    if (caught := _COLLECTED.get()) is not None:
        caught.append(category(message))
        return
    frame = sys._getframe()
    level = 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("pyglmsens."):
        frame = frame.f_back
        level = level + 1
    warnings.warn(message, category, stacklevel=level)
