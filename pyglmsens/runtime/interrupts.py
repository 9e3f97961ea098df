"""Passing Ctrl-C to compiled code that runs on the main thread.

Python acts on a signal only between its own instructions, but it writes the signal's number to a socket at once. A
thread that waits on that socket can therefore tell the kernels to return, and then Python raises as usual. This
costs microseconds, where handing a small job's every task to another thread would slow it.
"""

import atexit
import os
import select
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pyglmsens.base.arrays import Ints

_IDLE_SECONDS = 1.0  # after which the listening thread ends
_NO_SOCKET = -1


class _Listener:
    def __init__(self) -> None:
        self._reader, self.writer = socket.socketpair()
        self._reader.setblocking(False)
        self.writer.setblocking(False)
        self._lock = threading.Lock()
        self._is_listening = False
        self._stops: list[Ints] = []  # of the calls that are running on the main thread

    def add(self, stop: Ints) -> None:
        with self._lock:
            self._was_interrupted()  # forget a signal that was meant for an earlier call
            self._stops.append(stop)
            if not self._is_listening:
                threading.Thread(target=self._listen, name="pyglmsens-interrupts", daemon=True).start()
                self._is_listening = True

    def remove(self, stop: Ints) -> None:
        with self._lock:
            self._stops = [other for other in self._stops if other is not stop]

    def close(self) -> None:
        self._stops = []
        self._reader.close()
        self.writer.close()

    def _was_interrupted(self) -> bool:
        with suppress(BlockingIOError):
            return signal.SIGINT in self._reader.recv(4096)
        return False

    def _listen(self) -> None:
        while True:
            with suppress(OSError, ValueError):  # closed, as Python exits
                select.select([self._reader], [], [], _IDLE_SECONDS)
            with self._lock:
                if not self._stops:
                    self._is_listening = False
                    return
                if self._was_interrupted():
                    for stop in self._stops:
                        stop[0] = 1


_listener = _Listener()
atexit.register(lambda: _listener.close())


def _replace_listener() -> None:
    """A forked child has no listening thread, and must not signal its parent's."""
    global _listener
    in_use = signal.set_wakeup_fd(_NO_SOCKET)
    if in_use != _listener.writer.fileno():
        signal.set_wakeup_fd(in_use)
    _listener.close()
    _listener = _Listener()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_replace_listener)


@contextmanager
def stopping_on_interrupt(stop: Ints) -> Iterator[bool]:
    """Set ``stop[0]`` on Ctrl-C. Yield whether this thread can enter compiled code without making the program deaf."""
    if threading.current_thread() is not threading.main_thread():
        yield True  # signals never come here
        return
    handler = signal.getsignal(signal.SIGINT)
    if handler is not signal.default_int_handler:
        # A program's own handler decides what Ctrl-C means, and needs this thread to stay in Python.
        yield not callable(handler)
        return
    ours = _listener.writer.fileno()
    in_use = signal.set_wakeup_fd(ours)
    if in_use not in (_NO_SOCKET, ours):  # an event loop is listening
        signal.set_wakeup_fd(in_use)
        yield False
        return
    try:
        _listener.add(stop)
        yield True
    finally:
        signal.set_wakeup_fd(in_use)
        _listener.remove(stop)
