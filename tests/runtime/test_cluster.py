"""A real Dask cluster on loopback: two worker processes, each restarted when it dies."""

import json
import os
import socket
import sys
import threading
import time
from functools import partial
from importlib import import_module

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from typer.testing import CliRunner

import pyglmsens as gs
from pyglmsens.base.errors import warn
from pyglmsens.cli import app
from pyglmsens.runtime import cluster
from validation.simulate import sparse_linear

DATA = sparse_linear(120, 200, 8, 0.9, 3)


def local_cluster(workers, **options):
    return LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", **options
    )


@pytest.fixture(scope="module")
def client():
    with local_cluster(2, scheduler_kwargs={"allowed_failures": 1}) as local, Client(local) as client:
        yield client


@pytest.fixture
def on_dask(client):
    client.wait_for_workers(2)
    return partial(joblib.parallel_config, backend="dask")


def tasks_done(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


@pytest.mark.parametrize(
    "call",
    [
        pytest.param(lambda: gs.stable_ranking(DATA.X, DATA.y, n_boot=12, seed=1).effects, id="ranking"),
        pytest.param(lambda: gs.stability_selection(DATA.X, DATA.y, n_pairs=6, seed=1).table, id="stability"),
        pytest.param(
            lambda: gs.compare(DATA.X, DATA.y, sizes=[40, 80], n_boot=2, seed=1).table.drop(
                columns=["seconds", "method"]
            ),
            id="compare",
        ),
    ],
)
def test_the_cluster_does_the_work_and_gives_the_local_digits(call, client, on_dask):
    before = tasks_done(client)
    with on_dask():
        found = call()
    assert tasks_done(client) > before + 2
    assert_array_equal(found, call())


def test_a_ranking_survives_the_death_of_every_worker(client, on_dask):
    before, pids, killed_at = tasks_done(client), client.run(os.getpid).values(), []

    def kill_midway():
        while tasks_done(client) < before + 4:
            time.sleep(0.005)
        for pid in pids:
            os.kill(pid, 9)
        killed_at.append(tasks_done(client))

    killer = threading.Thread(target=kill_midway, daemon=True)
    killer.start()
    with on_dask():
        found = gs.stable_ranking(DATA.X, DATA.y, n_boot=200, seed=1)
    killer.join()
    assert killed_at[0] < tasks_done(client)
    assert_array_equal(found.effects, gs.stable_ranking(DATA.X, DATA.y, n_boot=200, seed=1).effects)


def test_data_reaches_each_worker_once(client, on_dask, tmp_path):
    class Data:
        def __init__(self):
            self.folder = tmp_path

        def __setstate__(self, state):
            vars(self).update(state)
            with (self.folder / str(os.getpid())).open("a") as log:
                log.write("x")

    with on_dask():
        used = dict(cluster.as_finished(partial(lambda *_: time.sleep(0.05) or os.getpid(), Data()), range(40)))
    assert sorted(used) == list(range(40))
    assert [(tmp_path / str(pid)).read_text() for pid in set(used.values())] == ["x", "x"]


def test_warnings_come_back(on_dask):
    with on_dask(), pytest.warns(gs.ConvergenceWarning, match="far away"):
        list(cluster.as_finished(lambda _: warn("far away", gs.ConvergenceWarning), [1]))


def test_simulator_runs_survive_a_run_that_kills_its_worker(on_dask, tmp_path):
    def simulator(row):
        return os._exit(1) if row.a == 3 else {"y": 2 * row.a, "pid": os.getpid()}

    with on_dask(), pytest.warns(gs.FitWarning, match="run 4 with: The simulator's process died"):
        runs = gs.run(simulator, pd.DataFrame({"a": np.arange(8.0)}), tmp_path / "runs.csv")
    assert_array_equal(runs.y, [0, 2, 4, np.nan, 8, 10, 12, 14])
    assert os.getpid() not in set(runs.pid)


def test_timeouts_hold_on_a_cluster_for_a_function_and_for_the_command(on_dask, client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gs.write_table(pd.DataFrame({"wait": [0, 600]}), "design.csv")
    with on_dask(), pytest.warns(gs.FitWarning, match="1 run of 2 failed; run 2 with: Timed out"):
        gs.run(lambda row: time.sleep(row.wait) or 1, "design.csv", "function.csv", timeout=2)
    before = tasks_done(client)
    program = f"'{sys.executable}' -c 'import time; time.sleep({{{{wait}}}}); print(7)'"
    flags = ["--command", program, "--timeout", "2", "--scheduler", client.scheduler.address]
    assert "run 2 with: Timed out" in CliRunner().invoke(app, ["run", "design.csv", *flags]).stderr
    assert tasks_done(client) > before + 2
    assert_array_equal(pd.read_csv("runs.csv").y, [7, np.nan])


def test_a_simulator_that_workers_cannot_get_is_an_error(on_dask, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text("def simulator(row): return 1")
    monkeypatch.syspath_prepend(tmp_path)
    lock, design = threading.Lock(), pd.DataFrame({"a": [1.0]})
    simulators = {
        "No module named 'only_here'": import_module("only_here").simulator,
        "be sent": lambda _: lock.locked(),
    }
    for message, simulator in simulators.items():
        with on_dask(), pytest.raises(gs.ClusterError, match=message):
            gs.run(simulator, design, tmp_path / "runs.csv")


def test_a_cluster_of_one_thread_is_still_used():
    with local_cluster(1) as local, Client(local), joblib.parallel_config(backend="dask"):
        [(_, pid)] = cluster.as_finished(lambda _: os.getpid(), [1])
    assert pid != os.getpid()


def test_runs_on_one_workers_threads_do_not_overlap(tmp_path):
    def simulator(row):
        (tmp_path / "input").write_text(str(row.a))
        time.sleep(0.05)
        return float((tmp_path / "input").read_text())

    threaded = LocalCluster(n_workers=1, threads_per_worker=3, processes=False, dashboard_address="127.0.0.1:0")
    with threaded, Client(threaded), joblib.parallel_config(backend="dask"):
        runs = gs.run(simulator, pd.DataFrame({"a": np.arange(6.0)}), tmp_path / "runs.csv")
    assert_array_equal(runs.y, runs.a)


def test_a_cluster_without_workers_is_an_error():
    with (
        local_cluster(0) as local,
        Client(local),
        joblib.parallel_config(backend="dask", wait_for_workers_timeout=0.2),
        pytest.raises(gs.ClusterError, match="no workers"),
    ):
        gs.stable_ranking(DATA.X, DATA.y, n_boot=2)


def test_workers_that_are_slow_to_come_back_are_waited_for():
    with (
        local_cluster(1, processes=False, protocol="tcp://") as local,
        Client(local) as client,
        joblib.parallel_config(backend="dask", wait_for_workers_timeout=0.2),
    ):
        assert list(cluster.as_finished(abs, [-1])) == [(0, 1)]
        local.scale(0)
        while client.nthreads():
            time.sleep(0.01)
        threading.Timer(1, local.scale, [1]).start()
        assert list(cluster.as_finished(abs, [-2])) == [(0, 2)]


def test_a_worker_with_another_release_is_refused(on_dask, monkeypatch):
    monkeypatch.setattr(gs, "__version__", "0.0.1")
    with on_dask(), pytest.raises(gs.ClusterError, match=r"Install 0\.0\.1"):
        gs.stable_ranking(DATA.X, DATA.y, n_boot=2)


@pytest.fixture
def command(tmp_path):
    pd.DataFrame(DATA.X[:, :9]).add_prefix("x").assign(y=DATA.y).to_csv(tmp_path / "runs.csv", index=False)
    return lambda name, *more: CliRunner().invoke(app, [name, str(tmp_path / "runs.csv"), "-y", "y", "--seed=1", *more])


@pytest.mark.parametrize(("name", "part"), [("analyze", "ranking"), ("compare", "positives")])
def test_the_scheduler_flag(name, part, command, client):
    before = tasks_done(client)
    far, near = command(name, "--json", "--scheduler", client.scheduler.address), command(name, "--json")
    assert tasks_done(client) > before + 2
    assert json.loads(far.stdout)[part] == json.loads(near.stdout)[part]


def test_an_address_where_no_scheduler_answers(command, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECTION_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        result = command("analyze", "--scheduler", f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
    assert result.exit_code == 2
    assert "No Dask scheduler answers" in result.stderr
