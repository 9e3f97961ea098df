import os
import re
import shlex
import shutil
import subprocess
from html import unescape

import numpy as np
import openpyxl
import pytest
from typer.testing import CliRunner

import pyglmsens as gs
from pyglmsens.cli import app
from pyglmsens.present import reports

HOSTILE = "<script>document.title='ran'</script>"


@pytest.fixture
def folder(runs, tmp_path, monkeypatch):
    X, y = runs
    table = X.rename(columns={"x1": HOSTILE, "x2": "=1+1"}).assign(y=(y + X.x3 * X.x4).mask(y.index == 3), other=y)
    table.to_csv(tmp_path / "my runs.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def analyze(*flags):
    return CliRunner().invoke(app, ["analyze", "my runs.csv", "-y", "y", "--ignore", "other", "--n-boot", "3", *flags])


def test_the_report_opens_with_findings_and_its_calls_reproduce_it(folder):
    first = analyze("--interactions-among", "x3,x4", "--step", "x5=0.25", "--sep", ",", "--report", "study.html")
    page = (folder / "study.html").read_text("utf-8")
    assert re.findall("<h2>(.*?)</h2>", page) == [
        "Findings",
        "By how much",
        "In what way",
        "The response",
        "What was assumed",
        "Failed runs",
        "Appendix",
    ]
    assert "1 failed run" in page[: page.index("<img")]
    assert not re.search(r"--[a-z]|Cook|Lasso|lambda|p-value", page[page.index("<body") : page.index("By how much")])
    assert "<script" not in page
    assert set(re.findall(r'(?:src|href)="(.{5})', page)) == {"data:"}
    command, call = map(unescape, re.findall("<pre>(.*?)</pre>", re.sub("</?span>", "", page)))
    assert CliRunner().invoke(app, shlex.split(command)[1:]).stdout == first.stdout
    exec(call, scope := {"gs": gs})
    assert f"{scope['study']}\n" == first.stdout


@pytest.mark.live_r
def test_validate_adds_the_agreement_with_r(folder):
    assert "PASSED" in analyze("--validate", "--report", "study.html").stdout
    assert "Agreement with R" in (folder / "study.html").read_text("utf-8")


def test_a_browser_shows_names_as_text(folder):
    browser = shutil.which("chromium")
    if browser is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    analyze("--report", "study.html")
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    flags += ["--no-first-run", f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    dom = subprocess.run(
        [browser, *flags, (folder / "study.html").as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert "<title>Sensitivity of y</title>" in dom
    assert "<td>&lt;script&gt;document.title='ran'&lt;/script&gt;</td>" in dom


@pytest.mark.filterwarnings("ignore::pyglmsens.FitWarning")
@pytest.mark.parametrize("change", ["noise", "constant y", "exact", "three rows", "aliases", "text", "dense and wide"])
def test_awkward_studies_still_get_a_report(runs, tmp_path, change):
    X, y = runs
    X, y, options = {
        "noise": (X[["x7", "x8"]], y, {}),
        "constant y": (X, y * 0, {}),
        "exact": (X, X.x1 * X.x2, {"interactions": True}),
        "three rows": (X[:3], y[:3], {}),
        "aliases": (X.assign(twin=X.x1, fixed=1.0, once=X.index == 4), y, {"degree": 2, "method": "ols"}),
        "text": (X.assign(fuel=["a", "b", "c"] * 20), y + np.arange(60) % 3, {"interactions": True, "degree": 2}),
        "dense and wide": (X[:25], y[:25], {"interactions": True, "method": "bayesian_ridge", "n_boot": 0}),
    }[change]
    page = gs.analyze(X, y, **({"n_boot": 2, "seed": 1} | options)).report(tmp_path / "study.html").read_text("utf-8")
    assert not re.search(r"\bnan\b", re.sub(r'src="[^"]*"', "", page))


def test_exported_names_stay_text(folder):
    assert analyze("--degree", "1", "--export", "tables.xlsx", "--export-terms", "terms.csv").exit_code == 0
    cells = [
        cell for sheet in openpyxl.load_workbook("tables.xlsx") for row in sheet for cell in row if cell.value == "=1+1"
    ]
    assert len(cells) >= 5
    assert {cell.data_type for cell in cells} == {"s"}
    assert "\n'=1+1,linear,-" in (folder / "terms.csv").read_text()
    assert gs.read_table("terms.csv").term.iloc[1] == "=1+1"


def test_an_output_never_replaces_the_input(folder):
    before = (folder / "my runs.csv").read_bytes()
    os.symlink("my runs.csv", "link.csv")
    for flag in ("--report", "--export"):
        assert "would be overwritten" in analyze(flag, "link.csv").stderr
    with pytest.raises(gs.InputError, match="would be overwritten"):
        gs.analyze("my runs.csv", "y", ignore="other", n_boot=0).export("./my runs.csv")
    assert (folder / "my runs.csv").read_bytes() == before


def test_a_failure_leaves_the_earlier_report_whole(runs, tmp_path, monkeypatch):
    (tmp_path / "study.html").write_text("earlier")
    monkeypatch.setattr(reports, "study_page", lambda *_: "half\udc80")
    with pytest.raises(UnicodeEncodeError):
        gs.analyze(*runs, n_boot=0).report(tmp_path / "study.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def calls_in(path):
    return [unescape(call) for call in re.findall("<pre>(.*?)</pre>", re.sub("</?span>", "", path.read_text("utf-8")))]


def test_a_file_is_not_said_to_reproduce_a_table_that_the_caller_may_have_changed(folder):
    table = gs.read_table("my runs.csv").drop(columns="other")
    study = gs.analyze(table.iloc[:50], "y", degree=1, n_boot=0, seed=1)
    assert calls_in(study.report("study.html")) == ["study = gs.analyze(X, y, degree=1, n_boot=0, seed=1)"]


def test_the_joint_reports_command_reproduces_it(folder):
    flags = ["-y", "y", "-y", "other", "--degree", "1", "--n-boot", "0", "--report", "all.html"]
    first = CliRunner().invoke(app, ["analyze", "my runs.csv", *flags])
    command = calls_in(folder / "all.html")[0]
    assert "--ignore" not in command
    assert CliRunner().invoke(app, shlex.split(command)[1:]).stdout == first.stdout
