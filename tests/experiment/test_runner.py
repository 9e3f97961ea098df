import errno
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pyglmsens as gs
from pyglmsens.experiment import journal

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


@pytest.mark.parametrize(
    ("returned", "outputs"),
    [
        (1.5, {"y": 1.5}),
        ((1, 2), {"y1": 1, "y2": 2}),
        (np.arange(4).reshape(2, 2), {"y1": 0, "y2": 1, "y3": 2, "y4": 3}),
        ({"a": 1, "run": 2}, {"a_out": 1, "run_out": 2}),
        ({"a": 1, "a_out": 2}, {"a_out": 1, "a_out_out": 2}),
        ({"peak": 1.5, "files": ["a.out", "b.out"]}, {"peak": 1.5}),
        ({"results": {"peak": 2, "T": [3, "4"]}}, {"results.peak": 2, "results.T1": 3, "results.T2": 4}),
        ({"zones": [{"T": 1}, {"T": 2}]}, {"zones1.T": 1, "zones2.T": 2}),
        ({"T": [1, 2], "T1": 5}, {"T1_out": 1, "T2": 2, "T1": 5}),
        ({"peak ": 1, "peak": 2, "a\nb": 3}, {"peak": 1, "peak_out": 2, "a b": 3}),
        ({"ragged": [[1], [2, 3]], "z": 1 + 2j}, {"ragged1": 1, "ragged2": 2, "ragged3": 3, "z.real": 1, "z.imag": 2}),
        (pd.DataFrame({"k": [1.5]}), {"k": 1.5}),
    ],
)
def test_outputs_are_named_kept_and_resumed(tmp_path, returned, outputs):
    gs.run(lambda row: returned, DESIGN[:1], tmp_path / "runs.csv", n_jobs=1)
    table = gs.run(lambda row: returned, DESIGN[:2], tmp_path / "runs.csv", n_jobs=1)
    assert table.iloc[:, 5:-1].to_dict("records") == [outputs] * 2


@given(st.lists(st.text(max_size=6) | st.sampled_from(["10%", "mean", "NA", "007", "=1", "1,5", "#x"]), min_size=2))
def test_any_levels_and_names_are_resumed(tmp_path_factory, levels):
    path = tmp_path_factory.mktemp("levels") / "runs.csv"
    design = pd.DataFrame({f"x{levels[0]}x": levels})
    gs.run(lambda row: {levels[1]: 1}, design[:-1], path, n_jobs=1)
    assert gs.run(lambda row: {levels[1]: 2}, design, path, n_jobs=1).iloc[:, 3].tolist() == [1] * (len(levels) - 1) + [
        2
    ]


def test_a_row_is_named_by_its_run_and_a_switch_in_a_file_is_a_switch(tmp_path):
    (tmp_path / "design.csv").write_text("a,on\n0.5,True\n0.7,FALSE\n0.9,true\n")
    table = gs.run(lambda row: row.name * bool(row.on), tmp_path / "design.csv", tmp_path / "runs.csv", n_jobs=1)
    assert list(table.y) == [1, 0, 3]


def test_a_mistyped_number_in_a_designs_file_is_refused_before_any_run(tmp_path):
    gs.write_table(DESIGN.astype(object).mask(DESIGN.eq(DESIGN.a[3]), "0.5x"), tmp_path / "design.csv")
    with pytest.raises(gs.InputError, match=r"'a', line 5 holds '0\.5x'"):
        gs.run(simulator, tmp_path / "design.csv", tmp_path / "runs.csv")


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
        assert calls == ([] if finished else [14])
        pd.testing.assert_frame_equal(resumed.drop(columns="run_seconds"), expected, check_exact=True)


def test_a_killed_runner_resumes_where_it_stopped(tmp_path):
    path = tmp_path / "runs.csv"
    script = (
        "import sys, time, pyglmsens as gs; from tests.experiment.test_runner import *;"
        "gs.run(lambda row: time.sleep(600 * (row.name == 10)) or simulator(row), DESIGN, sys.argv[1], n_jobs=1)"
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
    assert calls == list(range(10, 25))


def test_failed_runs_are_recorded_left_out_and_retried(tmp_path):
    def fragile(row):
        if row.name in (1, 6):
            raise RuntimeError('mesh "A", too coarse\nat node 3')
        return simulator(row) | ({"k": np.nan} if row.name == 8 else {})

    path, calls = tmp_path / "runs.csv", []
    with pytest.warns(gs.FitWarning, match="3 runs of 24 failed; run 1 with: RuntimeError: mesh"):
        gs.run(fragile, DESIGN, path, n_jobs=1)
    assert gs.analyze(path, "k", n_boot=0).failed_runs == (1, 6, 8)
    assert gs.run(counting(calls), DESIGN, path, n_jobs=1, retry_failed=True).run_error.isna().all()
    assert calls == [1, 6, 8]
    assert gs.analyze(path, "k", n_boot=0).n_runs == 24


def test_a_run_that_kills_its_process_is_recorded_and_the_rest_go_on(tmp_path):
    with pytest.warns(gs.FitWarning, match="1 run of 8 failed; run 4 with: The simulator's process died"):
        table = gs.run(
            lambda row: os._exit(3) if row.name == 4 else row["a"], DESIGN[:8], tmp_path / "runs.csv", n_jobs=2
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
        if row.name % 3 != 1:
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
    assert calls == [21, 22, 23, 24]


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


def test_a_file_that_release_0_1_wrote_is_resumed_whole(tmp_path):
    stored = Path(__file__).with_name("release_0_1")
    path = Path(shutil.copy(stored / "runs.csv", tmp_path))
    with pytest.warns(gs.FitWarning, match="2 runs of 6 failed"):
        table = gs.run(lambda row: {"k": -1, "a": [3, 4], "z": 0}, stored / "design.csv", path, n_jobs=1)
    assert path.read_bytes().startswith((stored / "runs.csv").read_bytes())
    assert_array_equal(table.a_out2, [2, np.nan, 2, 2, 4, 4])


@pytest.mark.parametrize("style", ["{:.9f}", "{:.5E}"])
def test_inputs_as_a_spreadsheet_rounds_them_are_recognised_and_others_are_not(tmp_path, style):
    path = tmp_path / "runs.csv"
    design = DESIGN / 1000
    gs.run(simulator, design[:20], path, n_jobs=1).to_csv(path, index=False, float_format=style.format)
    with pytest.raises(gs.InputError, match="other inputs"):
        gs.run(simulator, design * 1.0001, path, n_jobs=1)
    calls = []
    gs.run(counting(calls), design, path, n_jobs=1)
    assert calls == [21, 22, 23, 24]
    assert_array_equal(gs.read_table(path).a, design.a)


@pytest.fixture
def locked(monkeypatch):
    """The names in this set cannot be opened for writing, as on Windows while Excel has them."""
    names = set()
    plain_open = Path.open

    def open_unless_locked(path, mode="r", *more, **options):
        if path.name in names and "r" not in mode:
            raise PermissionError(errno.EACCES, "Permission denied")
        return plain_open(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", open_unless_locked)
    monkeypatch.setattr(journal, "RETRY_SECONDS", 0.01)
    return names


def test_runs_go_on_while_the_file_is_locked_and_the_runner_waits_at_the_end(tmp_path, locked, capsys):
    def locking(row):
        if row.name == 3:
            locked.add("runs.csv")
        if row.name == 6:
            threading.Timer(0.3, locked.clear).start()
        return row.a

    gs.run(locking, DESIGN[:6], tmp_path / "runs.csv", n_jobs=1)
    assert_array_equal(gs.read_table(tmp_path / "runs.csv").y, DESIGN.a[:6])
    assert "Close it if a spreadsheet has it open" in capsys.readouterr().err
    assert not (tmp_path / "runs.unsaved.csv").exists()


def test_runs_that_ended_while_the_file_was_locked_survive_an_interruption(tmp_path, locked):
    def locking(row):
        if row.name == 3:
            locked.add("runs.csv")
        if row.name == 6:
            raise KeyboardInterrupt
        return simulator(row)

    with pytest.raises(KeyboardInterrupt):
        gs.run(locking, DESIGN[:7], tmp_path / "runs.csv", n_jobs=1)
    calls = []
    with pytest.raises(gs.InputError, match="Close it"):
        gs.run(counting(calls), DESIGN[:7], tmp_path / "runs.csv", n_jobs=1)
    locked.clear()
    assert gs.run(counting(calls), DESIGN[:7], tmp_path / "runs.csv", n_jobs=1).k.notna().sum() == 7
    assert calls == [6, 7]


def test_a_full_disk_is_waited_out_and_its_half_line_mended(tmp_path, monkeypatch, capsys):
    failures = []
    write_lines = journal._write_lines

    def write_unless_full(file, lines):
        if failures:
            file.write("3,0.")
            raise failures.pop()
        write_lines(file, lines)

    def filling(row):
        if row.name == 3:
            failures.extend([OSError(errno.ENOSPC, "No space left on device")] * 6)
        return row.a

    monkeypatch.setattr(journal, "_write_lines", write_unless_full)
    monkeypatch.setattr(journal, "RETRY_SECONDS", 0.01)
    gs.run(filling, DESIGN[:5], tmp_path / "runs.csv", n_jobs=1)
    assert_array_equal(gs.read_table(tmp_path / "runs.csv").y, DESIGN.a[:5])
    assert capsys.readouterr().err.count("No space left on device") == 1


def test_a_simulator_that_cannot_leave_this_process_is_refused(tmp_path):
    lock = threading.Lock()
    with pytest.raises(gs.InputError, match="n_jobs=1"):
        gs.run(lambda row: lock.locked(), DESIGN, tmp_path / "runs.csv", n_jobs=2)


@pytest.mark.parametrize("spelling", [str, str.upper])
@pytest.mark.parametrize("source", ["file", "table"])
def test_switches_and_mixed_levels_reach_shares_and_predictions(tmp_path, source, spelling):
    inputs = {"shaded": [False, True], "mesh": ["1", "2", "auto"]}
    design = gs.sample(inputs, 30, seed=1)
    path = tmp_path / "runs.csv"
    runs = gs.run(lambda row: 2.0 * row.shaded + 3.0 * (row.mesh == "2"), design, path, n_jobs=1)
    path.write_text(path.read_text().replace("True", spelling("True")).replace("False", spelling("False")))
    study = gs.analyze(path if source == "file" else runs, "y", degree=1, n_boot=0, seed=1)
    # The variances are 4 / 4 and 9 * 2 / 9.
    assert study.sobol(inputs).total.to_dict() == pytest.approx({"shaded": 1 / 3, "mesh": 2 / 3}, abs=0.01)
    new = tmp_path / "new.csv"
    new.write_text("shaded,mesh\nTRUE,1\nFALSE,2\nTRUE,auto\n")
    assert study.predict(gs.read_table(new)) == pytest.approx([2, 3, 2], abs=1e-5)
    assert study.predict(pd.DataFrame({"shaded": [True], "mesh": [2]})) == pytest.approx([5], abs=1e-5)
