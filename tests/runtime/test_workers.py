import multiprocessing
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

import pyglmsens as gs
from pyglmsens.runtime import progress, workers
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


def test_calls_from_many_threads_share_one_thread_for_each_core():
    used, together = set(), threading.Barrier(6)

    def call(_):
        with workers.start_workers(None, 10**6) as started:
            together.wait()
            squares = started.map(lambda k: used.add(threading.get_ident()) or time.sleep(0.01) or k * k, range(20))
            together.wait()
            return squares

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(call, range(6))) == [[k * k for k in range(20)]] * 6
    assert len(used) <= joblib.cpu_count()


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
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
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
