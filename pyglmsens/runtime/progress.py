"""Progress on long work, shown only where a person is watching: a terminal or a notebook."""

import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

QUIET_SECONDS = 1.0
_BAR = "{desc} {bar} {n}/{total}, {remaining} left"
_ANNOUNCING = ContextVar("announcing", default=False)


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _in_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def announcing() -> Iterator[None]:
    """Explain long waits even to a log file, as a command should."""
    token = _ANNOUNCING.set(True)
    try:
        yield
    finally:
        _ANNOUNCING.reset(token)


def announce(message: str) -> None:
    if _ANNOUNCING.get() or _in_terminal() or _in_notebook():
        print(message, file=sys.stderr, flush=True)


class Progress:
    """A bar that appears once the work has proved slow, and leaves no trace. Quick calls never load tqdm."""

    def __init__(self) -> None:
        self._quiet_until = time.monotonic() + QUIET_SECONDS
        self._bar: Any = None
        self._stage: tuple[str, int] | None = None

    def update(self, label: str, done: int, total: int) -> None:
        if time.monotonic() < self._quiet_until or not (_in_terminal() or _in_notebook()):
            return
        if (label, total) != self._stage or done < self._bar.n:
            self.close()
            self._stage = (label, total)
            self._bar = _new_bar(label, done, total)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _new_bar(label: str, done: int, total: int) -> Any:
    # In a notebook without ipywidgets, tqdm warns and then draws its bar as text.
    with warnings.catch_warnings(action="ignore"):
        from tqdm.auto import tqdm

    return tqdm(desc=label, initial=done, total=total, leave=False, miniters=0, bar_format=_BAR)
