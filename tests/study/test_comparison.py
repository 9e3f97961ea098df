import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import pyglmsens as gs
from pyglmsens.cli import app
from pyglmsens.problem.random import RRandom
from validation.simulate import sparse_linear


def test_the_measures_are_those_of_a_fit_judged_on_the_held_out_runs():
    data = sparse_linear(120, 10, 4, 0.9, 0)
    y = data.y + 20
    result = gs.compare(
        data.X, y, methods=["ols", "omp"], sizes=[30, 90], repeats=1, reference=data.beta, n_boot=3, seed=5
    )
    test, train = np.split(RRandom(5).permutation(120), [30])
    design = np.column_stack([np.ones(120), data.X])
    slopes = np.linalg.lstsq(design[train], y[train])[0]
    row = result.table.set_index(["method", "n"]).loc["ols", 90]
    assert row.mape == pytest.approx(100 * np.abs(1 - design[test] @ slopes / y[test]).mean())
    assert (row.n_selected, row.auc) == (10, 1)
    sizes = np.abs(slopes[1:]) * data.X[train].std(axis=0)
    counts = result.positives.set_index(["method", "n"]).loc["ols", 90]
    assert (counts.true_positives, counts.false_positives) == (4, (sizes > 0.1 * sizes.max()).sum() - 4)
    assert set(result.roc.method) == {"ols", "omp", "stable_ranking"}


@pytest.mark.parametrize(("p", "verdict"), [(150, "would probably help"), (3, "would help little")])
def test_it_says_whether_more_runs_would_help(p, verdict):
    data = sparse_linear(240, p, min(p, 60), 0.98, 1)
    assert verdict in gs.compare(data.X, data.y, methods="lasso", seed=1).more_runs


def test_the_command_gives_tidy_tables(runs, tmp_path):
    runs[0].assign(y=runs[1]).to_csv(tmp_path / "runs.csv", index=False)
    (tmp_path / "truth.csv").write_text("term,estimate\nx1,2\nx2,-1\n")
    files = [
        str(tmp_path / "runs.csv"),
        "--reference",
        str(tmp_path / "truth.csv"),
        "--export",
        str(tmp_path / "out.xlsx"),
    ]
    done = CliRunner().invoke(app, ["compare", *files, "-y", "y", "--sizes", "20,40", "--seed", "1", "--json"])
    found = json.loads(done.stdout)
    assert len(found["table"]) == 4 * 2 * 3
    assert {row["true_positives"] for row in found["positives"]} == {2}
    assert list(pd.read_excel(tmp_path / "out.xlsx", sheet_name=None)) == ["errors", "positives", "roc"]
    assert "between 10 and 45" in CliRunner().invoke(app, ["compare", files[0], "-y", "y", "--sizes", "50"]).stderr
