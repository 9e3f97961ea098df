"""The package's errors and warnings."""

import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches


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
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("pyglmsens."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def listed(names: Iterable[object], most: int = 8) -> str:
    """Join names for a message, counting those that do not fit."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def in_words(items: Sequence[str]) -> str:
    """Join items as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a sentence that points from an unknown name to the known ones."""
    known = list(known)
    close = get_close_matches(name, known, n=1)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {listed(known, 12)}."


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
