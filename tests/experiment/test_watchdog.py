"""Timeouts and killed runners, with real processes. Each that a run starts writes its id to a log."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import psutil
import pytest

import pyglmsens as gs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses setsid, and follows orphans as only Linux can")

# It ignores a polite signal, and its child leaves the session and loses its parent.
STUBBORN = """trap '' TERM
(setsid sleep 600 & echo $! >> "$1")
echo $$ >> "$1"
exec sleep 600
"""
SIMULATORS = {
    "program": "gs.Command(['sh', 'stubborn.sh', os.path.abspath('pids')])",
    "function": "lambda row: subprocess.run(['sh', 'stubborn.sh', 'pids'])",
}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(gs.__file__).parents[1]))
    monkeypatch.chdir(tmp_path)
    Path("stubborn.sh").write_text(STUBBORN)
    Path("pids").touch()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def logged(name):
    return [int(word) for word in Path(name).read_text().split()]


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextmanager
def runner(simulator, n_runs):
    script = (
        "import os, signal, subprocess, pandas as pd, pyglmsens as gs\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        f"gs.run({simulator}, pd.DataFrame({{'x': range({n_runs})}}), 'runs.csv', n_jobs=2)"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("kind", SIMULATORS)
def test_a_timeout_ends_the_whole_tree(kind):
    simulator = eval(SIMULATORS[kind], {"gs": gs, "os": os, "subprocess": subprocess})
    with pytest.warns(gs.FitWarning, match="Timed out after 1 s"):
        gs.run(simulator, pd.DataFrame({"x": [1]}), "runs.csv", timeout=1, n_jobs=1)
    assert len(logged("pids")) == 2
    wait_until(lambda: not any(map(is_alive, logged("pids"))))


def test_a_function_that_hangs_costs_only_its_own_run():
    with pytest.warns(gs.FitWarning, match="1 run of 3 failed; run 2 with: Timed out"):
        runs = gs.run(
            lambda row: time.sleep(row.x) or 1, pd.DataFrame({"x": [0, 600, 0]}), "runs.csv", timeout=1, n_jobs=1
        )
    assert runs.y.notna().tolist() == [True, False, True]


@pytest.mark.parametrize("ending", ["SIGKILL", "SIGINT"])
@pytest.mark.parametrize("kind", SIMULATORS)
def test_a_runner_that_is_ended_leaves_no_process_and_blames_no_run(kind, ending):
    with runner(SIMULATORS[kind], 1) as process:
        wait_until(lambda: len(logged("pids")) == 2)
        started = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        process.send_signal(signal.Signals[ending])
        process.wait(60)
    assert set(logged("pids")) < set(started)
    wait_until(lambda: not any(map(is_alive, started)))
    assert pd.read_csv("runs.csv").empty


@pytest.mark.parametrize(("word", "expected"), [("1", [1]), ("2", [1, 2])], ids=["same command", "changed command"])
def test_a_run_that_ended_just_before_the_kill_is_not_repeated(word, expected):
    Path("gated.sh").write_text("echo $1 >> ../../pids; until test -f ../../go; do sleep 0.02; done; echo $1")
    with runner("gs.Command('sh gated.sh 1')", 1) as process:
        wait_until(lambda: logged("pids"))
        process.send_signal(signal.SIGSTOP)
        Path("go").touch()
        wait_until(lambda: list(Path("runs").rglob("*.receipt")))
    assert pd.read_csv("runs.csv").empty
    assert list(gs.run(gs.Command(f"sh gated.sh {word}"), pd.DataFrame({"x": [0]}), "runs.csv").y) == expected[-1:]
    assert logged("pids") == expected


def test_kills_at_random_moments_lose_and_repeat_no_finished_run():
    Path("square.sh").write_text("echo $1 >> ../../pids; echo $(($1 * $1))")
    moments = random.Random(1)
    starts_when_finished = {}
    for _ in range(3):
        before = len(logged("pids"))
        with runner("gs.Command('sh square.sh {{x}}')", 20) as process:
            wait_until(lambda: len(logged("pids")) > before)  # noqa: B023
            time.sleep(moments.uniform(0, 0.15))
        assert process.returncode == -signal.SIGKILL
        time.sleep(0.3)
        saved = set(pd.read_csv("runs.csv").dropna(subset="run_seconds").run)
        ended = {int(path.name.partition(".")[0]) for path in Path("runs").rglob("*.receipt")}
        starts_when_finished = {run: logged("pids").count(run - 1) for run in saved | ended} | starts_when_finished
    runs = gs.run(gs.Command("sh square.sh {{x}}"), pd.DataFrame({"x": range(20)}), "runs.csv")
    assert list(runs.y) == [x * x for x in range(20)]
    assert starts_when_finished
    assert {run: logged("pids").count(run - 1) for run in starts_when_finished} == starts_when_finished
