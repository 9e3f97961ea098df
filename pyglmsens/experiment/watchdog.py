"""A small process that ends a run's processes when their time is up, or when the runner has died.

A runner that is killed can clean up nothing, so this runs as a script in a session of its own. It imports nothing
from the package, in order to start quickly.
"""

import ctypes
import json
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 2.0  # between asking a process to end, so that it can return its licence, and killing it
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


def start(job: Callable[..., None], **arguments: Any) -> subprocess.Popen[bytes]:
    """Start a watchdog that calls one of this file's functions, out of reach of signals to this process's group."""
    return subprocess.Popen(
        [sys.executable, "-P", __file__, job.__name__, json.dumps(arguments)],
        stdin=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def adopt_orphans() -> None:
    """On Linux, keep among this process's descendants even those whose parent has ended."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_tree(pid: int) -> None:
    """End a process and all that it started, except for the calling process."""
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        tree = _tree(root)
        for process in tree:
            with suppress(psutil.Error):
                process.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        while any(map(_is_alive, tree)) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS / 10)
        for process in tree + _tree(root):
            with suppress(psutil.Error):
                process.kill()
    if pid != os.getpid():
        _end_group(pid)


def _tree(root: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        return [process for process in (root, *root.children(recursive=True)) if process.pid != os.getpid()]
    return []


def _end_group(leader: int) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(leader, signal.SIGKILL)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    return False


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)


def watch_worker(runner: int, worker: int) -> None:
    """End a process that runs a Python simulator if the runner dies, and its leftovers if it dies itself."""
    with suppress(psutil.NoSuchProcess):
        watched = [psutil.Process(runner), psutil.Process(worker)]
        while all(map(_is_alive, watched)):
            time.sleep(_POLL_SECONDS)
    end_tree(worker)


def run_program(runner: int, claim: str, receipt: str, timeout: float | None, **program: Any) -> None:
    """Run a program for as long as the runner lives and the file ``claim`` exists.

    If it gets to its end or its timeout, the claim becomes the ``receipt``, which says how it ended.
    """
    adopt_orphans()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    begun = time.monotonic()
    try:
        ending = _follow(psutil.Process(runner), Path(claim), timeout, _launch(**program))
    except psutil.NoSuchProcess:
        return
    except OSError as error:
        ending = {"not_started": error.strerror}
    if ending:
        with suppress(OSError):  # the claim was withdrawn
            with Path(claim).open("r+") as file:
                json.dump(ending | {"seconds": time.monotonic() - begun}, file)
            Path(claim).replace(receipt)


def _follow(
    runner: psutil.Process, claim: Path, timeout: float | None, program: subprocess.Popen[bytes]
) -> dict[str, Any] | None:
    """Wait for the program, and return how it ended, or None if it was abandoned."""
    deadline = time.monotonic() + (timeout or math.inf)
    try:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return {"status": program.wait(_POLL_SECONDS)}
            if not (_is_alive(runner) and claim.exists()):
                return None
            if time.monotonic() > deadline:
                return {"timeout": timeout}
    finally:
        # A program that has ended may have meant to leave a server behind, in a group of its own.
        if program.returncode is None:
            end_tree(os.getpid())
        _end_group(program.pid)


def _launch(
    words: list[str], folder: str, stdout: str, stderr: str, settings: dict[str, str]
) -> subprocess.Popen[bytes]:
    with Path(folder, stdout).open("wb") as printed, Path(folder, stderr).open("wb") as errors:
        return subprocess.Popen(
            words,
            cwd=folder,
            env=os.environ | settings | {"PWD": folder},
            stdout=printed,
            stderr=errors,
            start_new_session=True,
            preexec_fn=_die_with_parent if sys.platform == "linux" else None,
        )


if __name__ == "__main__":
    globals()[sys.argv[1]](**json.loads(sys.argv[2]))
