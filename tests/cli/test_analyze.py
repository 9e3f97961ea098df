import io
import json
import os
import subprocess
import sys
from dataclasses import fields

import numpy as np
import pytest
import typer
from typer.main import get_command
from typer.testing import CliRunner

import pyglmsens as gs
from pyglmsens.cli import app
from pyglmsens.cli.options import ReadingFlags, RunFlags, TermFlags
from pyglmsens.cli.shell import exit_unless_passed, guarded


@pytest.fixture
def analyze(tmp_path):
    def run(table, *flags):
        table.to_csv(tmp_path / "runs.csv", index=False)
        return CliRunner().invoke(
            app, ["analyze", str(tmp_path / "runs.csv"), "--n-boot", "5", "--degree", "1", *flags]
        )

    return run


def test_the_demo_finds_what_physics_says_must_matter():
    command = [sys.executable, "-m", "pyglmsens", "demo", "--n-boot", "5", "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "EnergyPlus" in done.stderr
    effects = {row["name"]: row["effect"] for row in json.loads(done.stdout)["ranking"]}
    assert effects["chiller_cop"] < 0 < effects["f05_core_equipment_w_m2"]


def test_help_loads_no_numerical_library():
    script = "import sys, pyglmsens.cli; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_json_is_repeatable_and_holds_the_ranking(analyze, runs):
    X, y = runs
    first, second = (analyze(X.assign(y=y), "--response", " Y", "--seed", "3", "--json") for _ in range(2))
    assert first.stdout == second.stdout
    ranking, expected = json.loads(first.stdout)["ranking"], gs.stable_ranking(X, y, n_boot=5, seed=3).table
    assert [(row["name"], row["frequency"]) for row in ranking] == list(expected.frequency.items())


def test_everything_left_out_is_reported(analyze, runs):
    X, y = runs
    table = X.assign(y=y.mask(y.index.isin([0, 9])), run=np.arange(60)[::-1] * 2, n=np.arange(60), fixed=1.5, other=y)
    result = analyze(table.assign(case=[f"case {k}" for k in range(60)]), "-y", "y", "--ignore", "other", "--seed", "8")
    printed = " ".join(result.stdout.split())
    for told in (
        "58 runs",
        "seed 8",
        "2 failed runs",
        "lines 2, 11",
        "labels: run, n, case",
        "out: fixed",
        "asked: other",
    ):
        assert told in printed
    assert "Warning: Constant" in result.stderr


def test_a_counting_column_can_be_named_as_an_input(analyze, runs):
    table = runs[0].assign(storeys=np.arange(60), y=runs[1] + np.arange(60))
    result = analyze(table, "-y", "y", "--inputs", "x1,storeys", "--json")
    assert [row["name"] for row in json.loads(result.stdout)["ranking"]] == ["storeys", "x1"]


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        ({}, ["-y", "yy"], "Did you mean 'y'"),
        ({}, ["-y", "y", "--ignore", "z"], "no column 'z'"),
        ({}, ["-y", "y", "--nfolds", "2"], "at least 3"),
        ({}, ["-y", "y", "--n-bots", "2"], "No such option"),
        ({"x2": ["1.5"] * 4 + ["?"] + ["2"] * 55}, ["-y", "y"], "'x2', line 6 holds '?'"),
        ({"x2": [f"{k} m" for k in range(60)]}, ["-y", "y"], "write them plainly"),
        ({"x2": ["MOX", "mox", "oxide"] * 20}, ["-y", "y"], "both 'MOX' and 'mox'"),
        ({"y": "text"}, ["-y", "y"], "line 2 holds 'text'"),
        ({"y": np.nan}, ["-y", "y"], "empty in every row"),
    ],
)
def test_bad_input_exits_with_2_and_a_plain_message(analyze, runs, change, flags, message):
    result = analyze(runs[0].assign(y=runs[1]).assign(**change), *flags)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_a_missing_file_is_named():
    result = CliRunner().invoke(app, ["analyze", "nowhere.csv", "-y", "k"])
    assert result.exit_code == 2
    assert "Cannot read nowhere.csv" in result.stderr


def test_a_family_ranks_what_makes_runs_fail(analyze, runs):
    X, y = runs
    state = np.where(y + np.random.RandomState(0).normal(size=60) > 0, "fails", "converges")
    labelled = analyze(X.assign(state=state), "--response", "state", "--family", "binomial", "--seed", "1", "--json")
    timed = analyze(X.assign(t=np.exp(-y), died=1), "--response", "t,died", "--family", "cox", "--seed", "1", "--json")
    for done in (labelled, timed):
        first = json.loads(done.stdout)["ranking"][0]
        assert (first["name"], first["effect"] > 0) == ("x1", True)


def test_a_failure_code_is_explained_in_flags_that_work(analyze, runs):
    table = runs[0].assign(y=runs[1].mask(runs[1].index < 4, -999))
    stopped = analyze(table, "-y", "y")
    assert stopped.exit_code == 2
    for flags, n_runs in (("--failed -999", 56), ("--failed none", 60)):
        assert flags in stopped.stderr
        assert f"{n_runs} runs" in analyze(table, "-y", "y", *flags.split()).stdout


def test_commands_that_read_runs_share_their_flags():
    commands = get_command(app).commands
    shared = {field.name for group in (RunFlags, ReadingFlags, TermFlags) for field in fields(group)}
    assert {"failed", "blocks", "responses", "sep", "degree"} <= shared
    for name in ("analyze", "compare", "validate"):
        assert shared <= {parameter.name for parameter in commands[name].params}


def test_a_header_line_of_0_leaves_the_other_file_its_names(analyze, runs, tmp_path):
    np.savetxt(tmp_path / "y.txt", runs[1])
    done = analyze(runs[0], "--responses", str(tmp_path / "y.txt"), "-y", "V1", "--header-line", "0", "--json")
    assert json.loads(done.stdout)["ranking"][0]["name"] == "x1"


@pytest.mark.parametrize("flag", ["--report", "--to-r"])
def test_a_read_only_folder_is_refused_before_the_work(analyze, runs, flag, tmp_path, monkeypatch):
    (folder := tmp_path / "locked").mkdir()
    monkeypatch.setattr(os, "access", lambda path, mode, **_: path != folder)  # permissions do not bind the superuser
    result = analyze(runs[0].assign(y=runs[1]), "-y", "y", flag, str(folder / "study"))
    assert (result.exit_code, result.stdout) == (2, "")
    assert "read-only" in result.stderr


def test_redirected_output_is_utf8_whatever_the_code_page(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="cp1252"))
    guarded(lambda: print("λ", end="", flush=True))()
    assert sys.stdout.buffer.getvalue() == "λ".encode()


@pytest.mark.parametrize(("outcomes", "status"), [(["passed", "inconclusive"], 3), (["inconclusive", "failed"], 1)])
def test_the_worst_validation_gives_the_exit_status(outcomes, status):
    with pytest.raises(typer.Exit) as caught:
        exit_unless_passed(outcomes)
    assert caught.value.exit_code == status


def test_flags_reach_analyze_and_those_not_given_leave_its_defaults(runs, tmp_path, monkeypatch):
    def record(**arguments):
        received.update(arguments)
        raise typer.Exit

    received = {}
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gs, "analyze", record)
    runs[0].to_csv("runs.csv")
    (tmp_path / "inputs.csv").write_text("name,distribution,parameters\nx1,uniform,0 1\n")
    flags = "-y x8 --blocks none --failed -1,ERR --group walls=x1,x2 --group walls=w* --distributions inputs.csv"
    assert CliRunner().invoke(app, ["analyze", "runs.csv", *flags.split()]).exit_code == 0
    assert (received["blocks"], received["failed"]) == (False, ["-1", "ERR"])
    assert received["groups"] == {"walls": ["x1,x2", "w*"]}
    assert list(received["distributions"].names) == ["x1"]
    assert not {"degree", "interactions", "method", "tuning", "family"} & set(received)
