"""Several responses together."""

import json
import pickle
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import pyglmsens as gs
from pyglmsens.cli import app

TIMES = np.arange(5.0)


@pytest.fixture(scope="module")
def series():
    runs = gs.sample(dict.fromkeys("abc", (0, 1)), 300, seed=1)
    return runs.assign(**{f"t{t:g}": runs.a + t * runs.b for t in TIMES})


def test_shares_along_and_over_the_responses_equal_their_closed_form(series):
    studies = gs.analyze(series, "t*", n_boot=0, seed=1)
    of_b = TIMES**2 / (1 + TIMES**2)
    row = studies.table.loc["b"]
    assert_allclose(row[list(studies)], of_b, atol=0.01)
    assert_allclose(row[["share", "mean_share", "matters_to"]], [30 / 35, of_b.mean(), 4], atol=0.01)
    assert_allclose([bar.get_height() for bar in studies.plot().containers[0]], of_b, atol=0.01)
    assert str(pickle.loads(pickle.dumps(studies))) == str(studies)


def test_resamples_wait_until_asked_for_and_are_those_of_a_single_study(series):
    noisy = series.assign(t1=series.t1 + np.random.RandomState(0).normal(size=300))
    studies = gs.analyze(noisy, "t*", n_boot=8, seed=1)
    str(studies)
    assert "ranking" not in vars(studies["t1"])
    alone = gs.analyze(noisy, "t1", inputs=["a", "b", "c"], n_boot=8, seed=1)
    kept = pickle.loads(pickle.dumps(studies))
    assert_allclose(kept["t1"].ranking.effects, alone.ranking.effects)
    assert_allclose(kept.by_response("frequency").t1, alone.table.frequency[["a", "b", "c"]])


def test_the_command_writes_one_table_and_one_report_for_all(series, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    series.drop(columns=["t2", "t3", "t4"]).to_csv("runs.csv", index=False)
    flags = ["--n-boot", "0", "--report", "all.html", "--export", "all.csv", "--title", "<Tank>", "--json"]
    done = CliRunner().invoke(app, ["analyze", "runs.csv", "-y", "t*", *flags])
    assert [row["name"] for row in json.loads(done.stdout)["together"]] == ["a", "b", "c"]
    assert list(gs.read_table("all.csv"))[-2:] == ["t0", "t1"]
    page = (tmp_path / "all.html").read_text("utf-8")
    assert "<h1>&lt;Tank&gt;</h1>" in page
    assert re.search(r"1 input can be held .*: c\.", page)
    assert (tmp_path / "all-t1.html").exists()


def test_outcomes_without_shares_get_a_table_of_effects(series):
    noise = np.random.RandomState(0).logistic(0, 0.2, 300)
    outcomes = series[list("abc")].assign(up=series.a + noise > 0.5, down=series.a + noise < 0.5)
    studies = gs.analyze(outcomes, ["up", "down"], family="binomial", degree=1, n_boot=0, seed=1)
    assert studies.table.up["a"] == pytest.approx(-studies.table.down["a"])
    assert studies.table.matters_to["a"] == 2
    with pytest.raises(gs.InputError, match="need gaussian"):
        studies.plot()
