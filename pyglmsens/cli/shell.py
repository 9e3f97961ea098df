"""What every command owes the shell: plain messages on standard error, and a meaningful exit status."""

import io
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import typer

from pyglmsens.base.errors import ClusterError, FitWarning, InputError, RError
from pyglmsens.base.notes import worded_as_flags
from pyglmsens.base.output import check_destination, table_format
from pyglmsens.base.words import printable
from pyglmsens.runtime import progress

DISAGREEMENT, BAD_INPUT, INTERRUPTED = 1, 2, 130


def tell(message: object) -> None:
    print("\n".join(map(printable, str(message).split("\n"))), file=sys.stderr, flush=True)


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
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
        except KeyboardInterrupt:
            tell("Interrupted.")
            # A normal exit would wait for threads that are compiling or inside a matrix product.
            os._exit(INTERRUPTED)

    return run


def check_outputs(
    outputs: Sequence[Path | None], inputs: Sequence[Path | None], tables: Sequence[Path | None] = ()
) -> None:
    """Refuse, before any long work, outputs that could not be written or would replace an input or each other."""
    paths = [check_destination(path, inputs).resolve() for path in outputs if path]
    if len(set(paths)) < len(paths):
        raise InputError("Two outputs have the same name. Give each its own.")
    for path in filter(None, tables):
        table_format(path)
