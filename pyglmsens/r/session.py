"""The one embedded R, and calls into the scripts.

rpy2's low-level interface is used, so nothing depends on the converters that a user or a thread has set.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from pyglmsens.base.errors import ConvergenceWarning, FitWarning, RError, RUnavailableError, warn
from pyglmsens.problem.columns import is_sparse
from pyglmsens.r import installation

_LOCK = threading.RLock()  # R has one thread, one seed and one glmnet.control

_LOAD = """function(paths, guard) {
  kept <- options()
  found <- suppressMessages(requireNamespace("glmnet", quietly = TRUE)) && utils::packageVersion("glmnet") >= "4.1"
  options(kept)
  if (!found) return(NULL)
  # With base as the parent, nothing that a user has defined can stand in for one of R's functions.
  scripts <- new.env(parent = baseenv())
  for (path in paths) sys.source(path, scripts, keep.source = FALSE)
  scripts$guard <- eval(parse(guard, keep.source = FALSE), scripts)
  scripts$versions <- function() c(format(getRversion()), format(utils::packageVersion("glmnet")))
  scripts$seeded_folds <- function(n, nfolds, seed) {
    scripts$use_seed(seed)
    scripts$draw_folds(n, nfolds)
  }
  scripts
}"""


def _missing(*parts: str) -> RUnavailableError:
    cures = " ".join(f"{part} was not found. {installation.CURES[part]}" for part in parts)
    return RUnavailableError(f"The R backend needs R, rpy2 and glmnet. {cures} {installation.ALL_AT_ONCE}")


@contextmanager
def _keeping_the_interrupt_handler() -> Iterator[None]:
    """Starting rpy2 puts Python's default handler for Ctrl-C in place of the program's own."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)


@cache
def _started() -> tuple[Any, Any]:
    """Return rpy2's low-level module, and the R environment that holds the scripts."""
    home = installation.r_home()
    if absent := [part for part, found in (("R", home), ("rpy2", installation.has_rpy2())) if not found]:
        raise _missing(*absent)
    os.environ.setdefault("R_HOME", str(home))
    try:
        with _keeping_the_interrupt_handler():
            from rpy2 import rinterface

            rinterface.initr()
    except (ImportError, OSError, RuntimeError, ValueError, AttributeError) as error:
        raise RUnavailableError(
            f"rpy2 could not start the R in {home}: {error}. {installation.CURES['rpy2']} {installation.ALL_AT_ONCE}"
        ) from error
    load = rinterface.baseenv["eval"](rinterface.parse(_LOAD), rinterface.baseenv)
    paths = [str(installation.SCRIPTS / name) for name in installation.LIBRARY_SCRIPTS]
    scripts = _interruptibly(lambda: load(rinterface.StrSexpVector(paths), str(Path(__file__).with_name("guard.R"))))
    if scripts.typeof == rinterface.RTYPES.NILSXP:
        raise _missing("glmnet")
    return rinterface, scripts


def _to_r(rinterface: Any, value: Any) -> Any:
    if isinstance(value, dict):
        items = {name: _to_r(rinterface, item) for name, item in value.items() if item is not None}
        return rinterface.baseenv["list"](**items)
    if isinstance(value, str):
        return rinterface.StrSexpVector([value])
    if isinstance(value, bool):
        return rinterface.BoolSexpVector([value])
    if is_sparse(value):
        parts = {"i": value.indices, "p": value.indptr, "x": value.data, "dims": value.shape, "index1": False}
        make = rinterface.baseenv["getExportedValue"]("Matrix", "sparseMatrix")
        return make(**{name: _to_r(rinterface, part) for name, part in parts.items()})
    numbers = np.asarray(value, dtype=np.float64)
    vector = rinterface.FloatSexpVector.from_memoryview(memoryview(numbers.ravel(order="F").data))
    if numbers.ndim == 2:
        vector.do_slot_assign("dim", rinterface.IntSexpVector(numbers.shape))
    return vector


def _from_r(rinterface: Any, value: Any) -> Any:
    """Copy a result out of R's memory."""
    kinds = rinterface.RTYPES
    if value.typeof == kinds.NILSXP:
        return None
    if value.typeof == kinds.STRSXP:
        return list(value)
    if value.typeof != kinds.VECSXP:
        return np.array(value, dtype=np.float64 if value.typeof == kinds.REALSXP else np.int64, order="C")
    items = [_from_r(rinterface, item) for item in value]
    return items if value.names.typeof == kinds.NILSXP else dict(zip(value.names, items, strict=True))


def _interruptibly(work: Callable[[], Any]) -> Any:
    """Run R on a thread of its own, since Python cannot see Ctrl-C from inside it, and pass Ctrl-C on."""
    from rpy2.rinterface_lib import openrlib

    flag = "UserBreak" if os.name == "nt" else "R_interrupts_pending"
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        try:
            return running.result()
        finally:
            if not running.done():  # a signal's handler raised
                setattr(openrlib.rlib, flag, 1)
                wait([running])
                setattr(openrlib.rlib, flag, 0)


def call(function: str, arguments: dict[str, Any]) -> Any:
    """Call a function of the scripts. Names are R's own; None leaves an argument out."""
    with _LOCK:
        rinterface, scripts = _started()
        outcome = _interruptibly(
            lambda: _from_r(rinterface, scripts["guard"](scripts[function], _to_r(rinterface, arguments)))
        )
    if "interrupted" in outcome:
        raise KeyboardInterrupt
    for message in outcome["warnings"]:
        # glmnet's warnings have no class, so here their words are all there is to go by.
        ran_out = "converge" in message.lower() or "pmax" in message
        warn(f"R: {' '.join(message.split())}", ConvergenceWarning if ran_out else FitWarning)
    if "error" in outcome:
        raise RError(f"R: {outcome['error'][0]}")
    return outcome["value"]


def versions() -> dict[str, str]:
    """Start R if need be, and return the versions in use."""
    r, glmnet = call("versions", {})
    return {"R": r, "glmnet": glmnet, "rpy2": metadata.version("rpy2")}
