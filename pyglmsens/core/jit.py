"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit
from numba.core import event

from pyglmsens.core.progress import announce

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so reference counting (_nrt) is off: its atomic operations on shared arrays would
# make threads wait for each other. The fastmath flags allow vectorised sums and keep NaN and Inf meaningful.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}, "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. The machine code is cached on disk."""
    return njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call. Without Python wrappers it compiles faster."""
    return njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def inlined(function: Function) -> Function:
    """Compile a small step of an inner loop into its callers. A call would copy every field of the solver's state."""
    return njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True, **_OPTIONS)(function)


class _FirstCompilation(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, started: Any) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("pyglmsens."):
            self.announced = True
            announce("Compiling the solver for this machine. This happens once and takes some seconds.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilation())
