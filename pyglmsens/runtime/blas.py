"""Holding BLAS to one thread, so that it neither crowds the cores nor makes rounding depend on ``n_jobs``."""

import os
import sys
import threading
from contextlib import ContextDecorator

from threadpoolctl import LibController, ThreadpoolController


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.depth = 0
        self.limits_before: dict[LibController, int] = {}


class SerialBlas(ContextDecorator):
    """A context that any threads may enter, in any order, and nest.

    Some libraries have one limit for the process, which is given back when the last thread leaves. MKL and builds with
    OpenMP have one for each thread. Apple's Accelerate has none that can be set from here.
    """

    def __init__(self) -> None:
        self._libraries: dict[str, LibController] = {}  # by file
        self._limited_by_thread: set[LibController] = set()
        self._looked_with_scipy: bool | None = None
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._limits_before: dict[LibController, int] = {}
        self._thread = _ThisThread()

    def __enter__(self) -> None:
        with self._lock:
            self._find_libraries()
            for library in self._libraries.values():
                before = self._thread.limits_before if library in self._limited_by_thread else self._limits_before
                if library not in before:
                    before[library] = library.num_threads
                    library.set_num_threads(1)
            self._depth += 1
            self._thread.depth += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._depth -= 1
            self._thread.depth -= 1
            if self._thread.depth == 0:
                _give_back(self._thread.limits_before)
            if self._depth == 0:
                _give_back(self._limits_before)

    def _find_libraries(self) -> None:
        """Looking takes milliseconds, so look once, and again when SciPy has brought a BLAS of its own."""
        has_scipy = "scipy.linalg" in sys.modules
        if has_scipy == self._looked_with_scipy:
            return
        self._looked_with_scipy = has_scipy
        for library in ThreadpoolController().select(user_api="blas").lib_controllers:
            if library.filepath not in self._libraries:
                self._libraries[library.filepath] = library
                if library.info(debugging_info=True)["thread_limit_scope"] == "current_thread":
                    self._limited_by_thread.add(library)


def _give_back(limits: dict[LibController, int]) -> None:
    while limits:
        library, limit = limits.popitem()
        library.set_num_threads(limit)


serial_blas = SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.reset)  # a thread that held the lock does not exist in the child
