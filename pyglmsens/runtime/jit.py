"""How kernels are compiled."""

import sys
import threading
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
from numba import cfunc, njit
from numba.core import event

from pyglmsens.runtime.progress import announce

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so reference counting (_nrt) is off: its atomic operations on shared arrays would
# make threads wait for each other. The fastmath flags allow vectorised sums and keep NaN and Inf meaningful.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}, "_nrt": False}
SUBKERNEL_OPTIONS = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}

_OURS = "pyglmsens."


@cache
def _source(module: str) -> bytes:
    return Path(sys.modules[module].__file__ or "").read_bytes()


def _compiles(module: str) -> bool:
    return b"runtime.jit" in _source(module) or b"numba" in _source(module)


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, int | float | np.number | np.ndarray | np.dtype)


@cache
def _revision(module: str) -> int:
    """Return a checksum of all that a module's kernels can be built from.

    That is its source, its constants, and whichever of our modules it takes compiled functions or named tuples from.
    """
    revision = zlib.crc32(_source(module))
    if module == __name__ or not _compiles(module):
        return revision
    for name, value in sorted(vars(sys.modules[module]).items()):
        is_module = isinstance(value, ModuleType)
        home = str(value.__name__ if is_module else getattr(value, "__module__", None))
        if name.isupper() and _is_constant(value):
            content = value.tolist() if isinstance(value, np.ndarray) else value
            revision = zlib.crc32(repr(content).encode(), revision)
        elif home.startswith(_OURS) and home != module and (is_module or hasattr(value, "_fields") or _compiles(home)):
            revision = zlib.crc32(_revision(home).to_bytes(4), revision)
    return revision


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, with a cache beside the package or else in the home folder."""
    # numba would miss a change to a function in another file, so the cached name stands for them all.
    function.__qualname__ += f"_{_revision(function.__module__):08x}"
    try:
        return njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    except RuntimeError:  # neither can be written
        _FirstCompilation.how_often = "Set NUMBA_CACHE_DIR to a folder that can be written, and it happens only once."
        return njit(no_cfunc_wrapper=True, **_OPTIONS)(function)


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call. Without Python wrappers it compiles faster."""
    return njit(**SUBKERNEL_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Compile a small step of an inner loop into its callers. A call would copy every field of the solver's state."""
    return njit(forceinline=True, **SUBKERNEL_OPTIONS)(function)


def merged(function: Function) -> Function:
    """Compile a function as part of its one caller. numba optimises all that it calls anew at each level of calls."""
    return njit(inline="always", **SUBKERNEL_OPTIONS)(function)


_POINTER_LOCK = threading.Lock()


@cache
def _compiled_for_pointer(function: Any, signature: Any) -> Any:
    options = {name: value for name, value in _OPTIONS.items() if name != "nogil"}
    try:
        return cfunc(signature, cache=True, **options)(function.py_func)
    except RuntimeError:  # no cache can be written
        return cfunc(signature, **options)(function.py_func)


def address_of(function: Callable[..., Any], signature: Any) -> int:
    """Compile a kernel so that others can call it by its address, and need not be compiled anew for it."""
    with _POINTER_LOCK:  # a second copy would be freed while its address was in use
        return int(_compiled_for_pointer(function, signature).address)


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    announced = False
    how_often = "This happens once for each kind of fit."

    def on_start(self, started: Any) -> None:
        # Every compilation in the process comes here, also of a user's function that has no module.
        function = getattr(started.data["dispatcher"], "py_func", None)
        if not self.announced and str(getattr(function, "__module__", None)).startswith(_OURS):
            self.announced = True
            announce(f"Compiling the solver for this machine, which takes some seconds. {self.how_often}")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
