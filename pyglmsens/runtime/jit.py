"""How kernels are compiled."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from numba import njit
from numba.core import event

from pyglmsens.runtime.progress import announce

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so reference counting (_nrt) is off: its atomic operations on shared arrays would
# make threads wait for each other. The fastmath flags allow vectorised sums and keep NaN and Inf meaningful.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}, "_nrt": False}

_PACKAGE = Path(__file__).parents[1]
_SHARED_SOURCES = [
    *sorted(_PACKAGE.glob("solvers/*.py")),
    _PACKAGE / "families/likelihoods.py",
    _PACKAGE / "base/arrays.py",
    Path(__file__),
]
_REVISION = zlib.crc32(b"".join(path.read_bytes() for path in _SHARED_SOURCES))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, with a cache beside the package or else in the home folder."""
    # numba would miss a change to a function in another file, so the cached name stands for them all.
    function.__qualname__ += f"_{_REVISION:08x}"
    try:
        return njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    except RuntimeError:  # neither can be written
        _FirstCompilation.how_often = "Set NUMBA_CACHE_DIR to a folder that can be written, and it happens only once."
        return njit(no_cfunc_wrapper=True, **_OPTIONS)(function)


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call. Without Python wrappers it compiles faster."""
    return njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Compile a small step of an inner loop into its callers. A call would copy every field of the solver's state."""
    return njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)(function)


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    announced = False
    how_often = "This happens once."

    def on_start(self, started: Any) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("pyglmsens."):
            self.announced = True
            announce(f"Compiling the solver for this machine, which takes some seconds. {self.how_often}")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
