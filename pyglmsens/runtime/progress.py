"""Progress on long work, shown only where a person is watching: a terminal or a notebook."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

QUIET_SECONDS = 1.0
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


class _TerminalBar:
    def __init__(self) -> None:
        from rich import console, progress

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            console=console.Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("")
        self._bar.start()

    def show(self, label: str, done: int, total: int) -> None:
        self._bar.update(self._task, description=label, completed=done, total=total)

    def close(self) -> None:
        self._bar.stop()


class _NotebookBar:
    """Plain HTML, because rich's live display needs ipywidgets."""

    def __init__(self) -> None:
        from IPython.display import display

        self._handle: Any = display({"text/plain": ""}, raw=True, display_id=True)

    def show(self, label: str, done: int, total: int) -> None:
        html = f'{label} <progress value="{done}" max="{total}"></progress> {done}/{total}'
        self._handle.update({"text/html": html, "text/plain": f"{label} {done}/{total}"}, raw=True)

    def close(self) -> None:
        self._handle.update({"text/plain": ""}, raw=True)


class Progress:
    """A bar that appears once the work has proved slow, and leaves no trace."""

    def __init__(self) -> None:
        self._next_update = time.monotonic() + QUIET_SECONDS
        self._bar: _TerminalBar | _NotebookBar | None = None

    def update(self, label: str, done: int, total: int) -> None:
        if time.monotonic() < self._next_update:
            return
        self._next_update = time.monotonic() + 0.1
        if self._bar is None:
            self._bar = _NotebookBar() if _in_notebook() else _TerminalBar() if _in_terminal() else None
        if self._bar is not None:
            self._bar.show(label, done, total)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
