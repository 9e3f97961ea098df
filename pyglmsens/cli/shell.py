"""What every command owes the shell: plain messages on standard error, and a meaningful exit status."""

import io
import os
import sys
import warnings
from collections.abc import Callable, Collection, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import typer

from pyglmsens.base.errors import ClusterError, FitWarning, InputError, RError
from pyglmsens.base.notes import worded_as_flags
from pyglmsens.base.output import check_destination, check_folder, table_format
from pyglmsens.base.words import printable
from pyglmsens.runtime import progress

DISAGREEMENT = 1
BAD_INPUT = 2
INCONCLUSIVE = 3
INTERRUPTED = 130


def tell(message: object) -> None:
    print("\n".join(map(printable, str(message).split("\n"))), file=sys.stderr, flush=True)


def _keep_every_character() -> None:
    """Write UTF-8 to files and pipes. Windows would use its code page there, which has no Greek letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's warnings and errors into messages, and its errors into an exit status."""

    @wraps(command)
    def run(**options: Any) -> None:
        _keep_every_character()
        try:
            with (
                warnings.catch_warnings(action="default", category=FitWarning),
                progress.announcing(),
                worded_as_flags(),
            ):
                warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
                command(**options)
        except (InputError, RError, ClusterError) as error:
            tell(f"Error: {error}")
            raise typer.Exit(BAD_INPUT) from None
        except MemoryError:
            tell("Error: This machine ran out of memory. Lower --n-jobs, or use fewer runs, inputs or terms.")
            raise typer.Exit(BAD_INPUT) from None
        except BrokenPipeError:
            raise  # the reader has seen enough, and Typer ends quietly
        except OSError as error:  # a traceback's status would say that the engines disagree
            tell(f"Error: {error}")
            raise typer.Exit(BAD_INPUT) from None
        except KeyboardInterrupt:
            tell("Interrupted.")
            # A normal exit would wait for threads that are compiling or inside a matrix product.
            os._exit(INTERRUPTED)

    return run


def check_outputs(
    outputs: Sequence[Path | None],
    inputs: Sequence[Path | None],
    tables: Sequence[Path | None] = (),
    folder: Path | None = None,
) -> None:
    """Refuse, before any long work, outputs that could not be written or would replace an input or each other.

    ``tables`` are the outputs whose names must show a table's format.
    """
    paths = [check_destination(path, inputs).resolve() for path in outputs if path]
    if len(set(paths)) < len(paths):
        raise InputError("Two outputs have the same name. Give each its own.")
    for path in filter(None, tables):
        table_format(path)
    if folder:
        check_folder(folder)


def exit_unless_passed(outcomes: Collection[str]) -> None:
    """End with the status of the worst of some validations."""
    if "failed" in outcomes:
        raise typer.Exit(DISAGREEMENT)
    if "inconclusive" in outcomes:
        raise typer.Exit(INCONCLUSIVE)
