import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyglmsens as gs

DESIGN = gs.sample({"a": (0, 1), "débit, m": (1, 2), "=c": (0, 1)}, 24, seed=1)


def simulator(row):
    return {"k": 3 * row["a"] - row["débit, m"], "other": row["=c"]}


def counting(calls):
    return lambda row: calls.append(row.name) or simulator(row)


def test_runs_are_saved_and_analysed_as_they_are(tmp_path):
    table = gs.run(
        lambda row: {"k": 3 * row["a"] - row["débit, m"], "other": row["=c"]}, DESIGN, tmp_path / "runs.csv", n_jobs=2
    )
    assert_array_equal(
        pd.read_csv(tmp_path / "runs.csv", float_precision="round_trip").k, 3 * DESIGN.a - DESIGN["débit, m"]
    )
    for source in (tmp_path / "runs.csv", table):
        study = gs.analyze(source, "k", n_boot=0, seed=1)
        assert list(study.coefficients.index) == list(DESIGN)
        assert_allclose(study.coefficients.estimate, [3, -1, 0], atol=1e-9)


@pytest.mark.parametrize(("returned", "names"), [(1.5, ["y"]), ((1, 2), ["y1", "y2"]), ({"a": 1}, ["a_out"])])
def test_outputs_get_names(tmp_path, returned, names):
    assert list(gs.run(lambda row: returned, DESIGN[:2], tmp_path / "runs.csv", n_jobs=1).columns[5:-1]) == names


def test_a_file_cut_at_any_byte_loses_no_whole_run_and_misreads_none(tmp_path):
    path = tmp_path / "runs.csv"
    expected = gs.run(simulator, DESIGN[:14], path, n_jobs=1).drop(columns="run_seconds")
    whole = path.read_bytes()
    last_line = whole.rindex(b"\n", 0, -1) + 1
    for cut in range(last_line, len(whole)):
        path.write_bytes(whole[:cut])
        finished = cut > whole.rindex(b",") + 1
        assert_array_equal(gs.analyze(path, "other", n_boot=0, method="ols").problem.y, expected.other[: 13 + finished])
        calls = []
        resumed = gs.run(counting(calls), DESIGN[:14], path, n_jobs=1)
        assert calls == ([] if finished else [13])
        pd.testing.assert_frame_equal(resumed.drop(columns="run_seconds"), expected, check_exact=True)


def test_a_killed_runner_resumes_where_it_stopped(tmp_path):
    path = tmp_path / "runs.csv"
    script = (
        "import sys, time, pyglmsens as gs; from tests.data.test_runner import *;"
        "gs.run(lambda row: time.sleep(600 * (row.name == 9)) or simulator(row), DESIGN, sys.argv[1], n_jobs=1)"
    )
    with subprocess.Popen([sys.executable, "-c", script, path]) as runner:
        while runner.poll() is None and not (path.exists() and path.read_bytes().count(b"\n") == 10):
            time.sleep(0.05)
        try:
            with pytest.raises(gs.InputError, match="Another runner"):
                gs.run(simulator, DESIGN, path)
        finally:
            runner.kill()
    calls = []
    assert len(gs.run(counting(calls), DESIGN, path, n_jobs=1)) == 24
    assert calls == list(range(9, 24))


def test_failed_runs_are_recorded_left_out_and_retried(tmp_path):
    def fragile(row):
        if row.name in (0, 5):
            raise RuntimeError('mesh "A", too coarse\nat node 3')
        return simulator(row) | ({"k": np.nan} if row.name == 7 else {})

    path, calls = tmp_path / "runs.csv", []
    with pytest.warns(gs.FitWarning, match="3 runs of 24 failed; run 1 with: RuntimeError: mesh"):
        gs.run(fragile, DESIGN, path, n_jobs=1)
    assert gs.analyze(path, "k", n_boot=0).failed_runs == (1, 6, 8)
    assert gs.run(counting(calls), DESIGN, path, n_jobs=1, retry_failed=True).run_error.isna().all()
    assert calls == [0, 5, 7]
    assert gs.analyze(path, "k", n_boot=0).n_runs == 24


def test_a_run_that_kills_its_process_is_recorded_and_the_rest_go_on(tmp_path):
    with pytest.warns(gs.FitWarning, match="1 run of 8 failed; run 4 with: The simulator's process died"):
        table = gs.run(
            lambda row: os._exit(3) if row.name == 3 else row["a"], DESIGN[:8], tmp_path / "runs.csv", n_jobs=2
        )
    assert_array_equal(table.y, DESIGN.a[:8].mask(DESIGN.index[:8] == 3))


@pytest.mark.parametrize(
    "other", [DESIGN * 1.0001, DESIGN[:5], DESIGN.rename(columns={"a": "z"})], ids=["values", "size", "names"]
)
def test_a_file_from_another_design_is_refused_and_untouched(tmp_path, other):
    path = tmp_path / "runs.csv"
    gs.run(simulator, DESIGN, path, n_jobs=1)
    before = path.read_bytes()
    with pytest.raises(gs.InputError, match="not made from this design"):
        gs.run(simulator, other, path, n_jobs=1)
    assert path.read_bytes() == before


def test_a_simulator_may_change_folder_mostly_fail_and_return_text(tmp_path, monkeypatch):
    def wandering(row):
        os.chdir(tmp_path / "elsewhere")
        if row.name % 3:
            raise ValueError("diverged, step 3; giving up")
        return {"k": row["a"], "status": "ok", "profile": np.ones(2)}

    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.warns(gs.FitWarning, match="16 runs of 24 failed"):
        table = gs.run(wandering, DESIGN, "runs.csv", n_jobs=1)
    assert list(table.columns[5:-1]) == ["k", "profile1", "profile2"]
    assert not list((tmp_path / "elsewhere").iterdir())
    assert_array_equal(gs.analyze(tmp_path / "runs.csv", "k", method="ols", n_boot=0).problem.y, DESIGN.a[::3])


@pytest.mark.filterwarnings("ignore::pyglmsens.FitWarning")
def test_a_retry_that_fails_keeps_what_the_first_try_gave(tmp_path):
    gs.run(lambda row: {"k": 1.5, "z": np.nan}, DESIGN[:2], tmp_path / "runs.csv", n_jobs=1)
    assert (
        list(gs.run(lambda row: 1 / 0, DESIGN[:2], tmp_path / "runs.csv", n_jobs=1, retry_failed=True).k) == [1.5] * 2
    )


def test_a_file_that_a_spreadsheet_saved_again_is_resumed(tmp_path):
    path, calls = tmp_path / "runs.csv", []
    gs.run(simulator, DESIGN[:20], path, n_jobs=1).to_csv(
        path, index=False, sep=";", decimal=",", na_rep="NA", float_format="%.9g"
    )
    gs.run(counting(calls), DESIGN, path, n_jobs=1, retry_failed=True)
    assert calls == [20, 21, 22, 23]


def test_joined_files_keep_every_run_and_only_their_inputs(tmp_path):
    parts = [gs.run(simulator, DESIGN[k::2], tmp_path / f"{k}.csv", n_jobs=1) for k in (0, 1)]
    pd.concat(parts).to_csv(tmp_path / "both.csv")
    assert gs.analyze(tmp_path / "both.csv", "k", n_boot=0).problem.X.shape == (24, 3)


def test_a_file_from_release_0_1_still_opens(tmp_path):
    (tmp_path / "runs.csv").write_text(
        "run,a,'=b,run_error,k,run_seconds\n1,0.5,1,,2.5,0.010\n3,0.75,3,ValueError: no mesh,,0.002\n"
        "2,0.25,2,,3.5,0.011\n4,1.0"
    )
    design = pd.DataFrame({"a": [0.5, 0.25, 0.75, 1.0], "=b": [1, 2, 3, 4]})
    with pytest.warns(gs.FitWarning, match="run 3 with: ValueError: no mesh"):
        table = gs.run(lambda row: {"k": 9}, design, tmp_path / "runs.csv", n_jobs=1)
    assert_array_equal(table.k, [2.5, 3.5, np.nan, 9])
