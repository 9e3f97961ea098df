"""Each refusal runs under a cap on memory, so that one that came too late would be a MemoryError."""

import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from pyarrow import parquet, table
from typer.testing import CliRunner

import pyglmsens as gs
from pyglmsens.base import limits
from pyglmsens.cli import app
from pyglmsens.tables import files

CAPPED = """
import resource, sys
import numpy as np, pandas as pd, pyglmsens as gs
from scipy import sparse
X, y = np.random.RandomState(0).normal(size=(3000, 1000)), np.arange(3000.0)
study = gs.analyze(X[:40, :3], X[:40, 0], n_boot=0)
study.diagnostics()
size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + 900_000_000,) * 2)
for call in sys.argv[1:]:
    try:
        eval(call)
    except gs.InputError as error:
        print(error)
"""
TOO_LARGE = {
    "gs.cv_glmnet(np.broadcast_to(np.int8(1), (3000, 100_000)), y)": "X would take 300,000,000 numbers (2.4 GB)",
    "gs.analyze(np.broadcast_to(1.0, (3000, 100_000)), y)": "Use fewer rows or columns",
    "gs.AdaptiveLasso().fit(np.broadcast_to(np.int8(1), (3000, 100_000)), y)": "Use fewer rows or columns",
    "gs.glmnet(pd.DataFrame({'a': pd.Categorical(np.arange(60_000) // 2)}), np.arange(60_000))": "rare levels",
    "gs.glmnet(sparse.eye_array(3000, 3_000_000), y)": "Use fewer lambdas",
    "gs.glmnet(sparse.csr_array((3000, 10**9)), y)": "Use fewer rows or columns",
    "gs.glmnet(X[:, :2], y, nlambda=10**8)": "Use fewer lambdas",
    "gs.cv_glmnet(np.arange(20_000.0), np.arange(20_000.0), nfolds=20_000)": "20000 folds",
    "gs.adaptive_lasso(X, y, nfolds=3000)": "3000 folds",
    "gs.stable_ranking(X, y, n_boot=10**6)": "Lower n_boot",
    "gs.stability_selection(X, y, n_pairs=10**6)": "Lower n_pairs",
    "gs.compare(X, y, repeats=10**6)": "1,000,000 repeats",
    "gs.analyze(X, y, interactions=True)": "500,500 terms",
    "gs.sample({'a': (0, 1)}, 10**9)": "fewer runs",
    "gs.finite_difference_design(dict.fromkeys(range(1000), 1.0))": "Sample the inputs",
    "study.propagate(dict.fromkeys(['V1', 'V2', 'V3'], (-1, 1)), n=10**9)": "Lower n",
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
def test_what_is_too_large_is_refused_before_it_is_allocated(tmp_path):
    with (tmp_path / "runs.csv").open("wb") as file:
        file.truncate(limits.MOST_FILE_BYTES + 1)
    calls = TOO_LARGE | {f"gs.read_table({str(tmp_path / 'runs.csv')!r})": "Save it as Parquet"}
    done = subprocess.run([sys.executable, "-c", CAPPED, *calls], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for message, expected in zip(done.stdout.splitlines(), calls.values(), strict=True):
        assert expected in message


def test_compressed_files_are_measured_by_what_they_hold(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_FILE_BYTES", 10_000)
    monkeypatch.setattr(limits, "MOST_CELLS", 10_000)
    with zipfile.ZipFile(tmp_path / "runs.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/worksheets/sheet1.xml", " " * 20_000)
    parquet.write_table(table({"a": np.zeros(20_000)}), tmp_path / "runs.parquet")
    for name in ("runs.xlsx", "runs.parquet"):
        assert (tmp_path / name).stat().st_size < 10_000
        with pytest.raises(gs.InputError, match="the limit is"):
            gs.read_table(tmp_path / name)


def test_the_command_line_explains_a_lack_of_memory(runs, tmp_path, monkeypatch):
    pd.concat(runs, axis=1).to_csv(tmp_path / "runs.csv")
    monkeypatch.setattr(gs, "analyze", lambda *_, **__: np.empty(2**55))
    result = CliRunner().invoke(app, ["analyze", str(tmp_path / "runs.csv"), "-y", "y"])
    assert (result.exit_code, "ran out of memory" in result.stderr) == (2, True)
