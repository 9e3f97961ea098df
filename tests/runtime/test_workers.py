import multiprocessing
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

import pyglmsens as gs
from pyglmsens.runtime import blas, progress, workers
from validation.simulate import sparse_linear

ENDLESS = [
    pytest.param("gs.glmnet(d.X, d.y, lambdas=[0], thresh=1e-300, maxit=10**9)", id="one long solve"),
    pytest.param("gs.stable_ranking(d.X, d.y, n_boot=20000)", id="many resamples"),
    pytest.param(
        "gs.adaptive_lasso(d.X, d.y, nfolds=300, tuning='paper', backend='r')", id="R", marks=pytest.mark.live_r
    ),
]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("call", ENDLESS)
def test_ctrl_c_ends_work_that_would_not_end_by_itself(call):
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "import pyglmsens as gs; from validation.simulate import sparse_linear\n"
        "d = sparse_linear(300, 290, 20, 0.9, 0, correlation=0.99)\n"
        f"gs.glmnet(d.X, d.y, backend={'r' if 'backend' in call else 'native'!r}); gs.adaptive_lasso(d.X, d.y)\n"
        f"print(flush=True); {call}"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(1.5)
        process.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in process.communicate(timeout=20)[1]
        finally:
            process.kill()


def test_calls_from_many_threads_agree_and_give_blas_its_threads_back():
    data = sparse_linear(200, 150, 10, 0.9, 0)
    expected, before = gs.cv_glmnet(data.X, data.y, seed=1).cvm, threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        for cv in pool.map(lambda _: gs.cv_glmnet(data.X, data.y, seed=1), range(8)):
            assert_array_equal(cv.cvm, expected)
    assert threadpool_info() == before


def test_calls_from_many_threads_run_one_task_for_each_core_at_a_time():
    running = set()
    counts = []
    together = threading.Barrier(6)

    def square(k):
        running.add(threading.get_ident())
        counts.append(len(running))
        time.sleep(0.01)
        running.remove(threading.get_ident())
        return k * k

    def call(_):
        with workers.start_workers(None, 10**6) as started:
            together.wait()
            squares = started.map(square, range(20))
            together.wait()
            return squares

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(call, range(6))) == [[k * k for k in range(20)]] * 6
    assert max(counts) <= joblib.cpu_count()


def test_a_short_call_gets_its_turn_during_a_long_one():
    busy = threading.Event()
    served = threading.Event()

    def long_call():
        with workers.start_workers(None, 10**6) as started:
            return started.map(lambda _: busy.set() or served.wait(0.01), range(1000))

    with ThreadPoolExecutor(1) as pool, workers.start_workers(None, 10**6) as short:
        waited = pool.submit(long_call)
        busy.wait()
        short.map(lambda _: served.set(), [1])
        assert waited.result().count(False) < 500


def test_a_call_inside_a_task_does_not_wait_for_a_core():
    def inner(k):
        with workers.start_workers(None, 10**6) as nested:
            return sum(nested.map(abs, [k, -k]))

    with workers.start_workers(None, 10**6) as outer:
        assert outer.map(inner, range(64)) == list(range(0, 128, 2))


def test_a_limit_that_blas_keeps_for_each_thread_is_set_on_each_and_given_back(monkeypatch):
    class Mkl:
        filepath = "mkl"
        limits = threading.local()
        num_threads = property(lambda self: getattr(self.limits, "count", 8))

        def set_num_threads(self, count):
            self.limits.count = count

        def info(self, debugging_info):
            return {"thread_limit_scope": "current_thread"}

    mkl = Mkl()
    found = SimpleNamespace(select=lambda user_api: SimpleNamespace(lib_controllers=[mkl]))
    monkeypatch.setattr(blas, "ThreadpoolController", lambda: found)
    monkeypatch.setattr(workers, "serial_blas", blas.SerialBlas())
    with workers.start_workers(2, 10**6) as started:
        assert started.map(lambda _: mkl.num_threads, range(4)) == [1] * 4
        assert mkl.num_threads == 1
    assert mkl.num_threads == 8


SMALL_ENDLESS_JOB = """
import asyncio, ctypes, signal, sys, numba
from pyglmsens.runtime.workers import start_workers

pause = ctypes.CDLL(None).usleep
pause.argtypes = [ctypes.c_int]

@numba.njit("void(int64[:])", nogil=True)
def spin(stop):
    while not stop[0]:
        pause(1000)

signal.signal(signal.SIGINT, signal.default_int_handler)
{setting}
with start_workers(1, cells=10) as workers:
    print(workers.pool is None, flush=True)
    workers.map(spin, [workers.stop])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize(
    ("setting", "is_inline"),
    [
        ("", True),
        ("signal.signal(signal.SIGINT, lambda *_: sys.exit('KeyboardInterrupt'))", False),
        ("loop = asyncio.new_event_loop(); loop.add_signal_handler(signal.SIGUSR1, print)", False),
    ],
    ids=["plain", "own handler", "event loop"],
)
def test_ctrl_c_reaches_the_kernel_of_a_small_job(setting, is_inline):
    command = [sys.executable, "-c", SMALL_ENDLESS_JOB.format(setting=setting)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == f"{is_inline}\n"
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()


def test_a_failing_task_raises_its_error_and_ends_the_others():
    started = []
    with pytest.raises(ZeroDivisionError), workers.start_workers(2, 10**6) as pool:
        pool.map(lambda k: started.append(k) or time.sleep(0.01) or 1 / k, range(1000))
    time.sleep(0.1)
    count = len(started)
    time.sleep(0.1)
    assert len(started) == count < 1000


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("start", sorted({"spawn", "fork"} & set(multiprocessing.get_all_start_methods())))
def test_workers_of_a_process_pool_use_one_thread_and_agree(start):
    data = sparse_linear(200, 150, 10, 0.9, 0)
    expected = gs.cv_glmnet(data.X, data.y, seed=1).cvm
    # The processes start while a call is running, whose threads a fork does not inherit.
    with (
        workers.start_workers(None, 10**6) as running,
        ProcessPoolExecutor(2, multiprocessing.get_context(start)) as pool,
    ):
        running.map(time.sleep, [0.01] * 8)
        assert pool.submit(workers.thread_count, None).result(60) == 1
        for call in [pool.submit(gs.cv_glmnet, data.X, data.y, seed=1) for _ in range(4)]:
            assert_array_equal(call.result(60).cvm, expected)


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_in_a_terminal_only(terminal, runs, monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "_in_terminal", lambda: terminal)
    assert np.any(gs.stable_ranking(*runs, n_boot=3, seed=1).selections)
    printed = capsys.readouterr()
    assert ("Resampling" in printed.err) == terminal
    assert printed.out == ""


def test_a_call_finishes_although_the_main_thread_has_ended():
    script = (
        "import threading, time; from pyglmsens.runtime.workers import start_workers\n"
        "def call():\n"
        "    with start_workers(None, 10**6) as workers:\n"
        "        print([len(workers.map(time.sleep, [0.03] * 12)) for _ in range(2)])\n"
        "threading.Thread(target=call).start(); time.sleep(0.02)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60, text=True).strip() == "[12, 12]"
