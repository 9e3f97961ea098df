"""What the summary and the report's first screen say."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import pyglmsens as gs
from pyglmsens.cli import app
from pyglmsens.present import findings


def test_inputs_that_predict_only_together_are_not_said_to_have_no_effect():
    random = np.random.RandomState(0)
    cause = random.normal(size=40)
    X = cause[:, None] + random.normal(0, 0.05, (40, 12))
    study = gs.analyze(X, cause + random.normal(0, 0.5, 40), degree=1, n_boot=0, seed=1)
    assert not study.table.matters.any()
    assert findings.what_matters(study)[0].startswith("Together the inputs do predict y")
    assert "Together the inputs do predict y" in str(study)


def test_noise_is_said_to_show_no_effect():
    random = np.random.RandomState(0)
    study = gs.analyze(random.rand(60, 5), random.rand(60), degree=1, n_boot=0, seed=1)
    assert findings.what_matters(study)[0].startswith("These runs show no effect")


def test_inputs_that_matter_are_listed_first_and_by_share():
    table = pd.DataFrame({"share": [0.2, 0.1, 0.6, 0.05], "matters": [True, False, True, True]}, list("abcd"))
    assert list(findings.mattering_first(table).index) == list("cadb")


def test_a_response_of_two_values_is_pointed_to_its_family_unless_one_was_chosen():
    X = gs.sample({"a": (0, 1), "b": (0, 1)}, 40, seed=1)
    y = (X.a + np.sin(1e4 * X.b) > 0.5).astype(int)
    assert "binomial" in str(gs.analyze(X, y, degree=1, n_boot=0, seed=1))
    assert "binomial" not in str(gs.analyze(X, y, degree=1, n_boot=0, seed=1, family="gaussian"))


@pytest.mark.parametrize("words", [("False", "True"), ("FALSE", "TRUE")])
def test_a_switch_has_its_direction_also_as_words(words):
    X = gs.sample({"a": (0, 1), "lid": [False, True]}, 40, seed=1)
    as_words = X.assign(lid=np.where(X.lid, words[1], words[0]))
    row = gs.analyze(as_words, X.a - 2 * X.lid, n_boot=0, seed=1).table.loc["lid"]
    assert row.direction == "falls"
    assert row.effect == pytest.approx(-1, rel=1e-4)


@pytest.mark.filterwarnings("ignore:Constant, so left out")
def test_a_switch_whose_runs_all_fail_is_named_and_its_share_is_unknown():
    inputs = {"a": (0, 1), "inert": (0, 1), "turbo": [False, True]}
    X = gs.sample(inputs, 60, seed=1)
    study = gs.analyze(X.assign(y=(2 * X.a).mask(X.turbo)), "y", n_boot=0, seed=1)
    assert "Runs fail mostly where turbo is True" in str(study.notes)
    assert study.can_fix() == ["inert"]
    with pytest.warns(gs.FitWarning, match="never vary turbo"):
        assert study.sobol(inputs).loc["turbo", ["total_lower", "total_upper"]].tolist() == [0, 1]
    assert study.sobol(inputs | {"turbo": 0.0}).total_upper.turbo < 0.01


def test_failures_at_one_level_of_a_text_input_are_named():
    X = gs.sample({"a": (0, 1), "wall": ["brick", "steel", "timber"]}, 60, seed=1)
    study = gs.analyze(X.assign(y=X.a.mask(X.wall == "steel")), "y", degree=1, n_boot=0, seed=1)
    assert "Runs fail mostly where wall is steel," in str(study.notes)


def test_a_survival_study_says_that_directions_and_predictions_are_of_the_risk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X = gs.sample({"fitness": (0, 3), "b": (0, 1)}, 80, seed=1)
    X.assign(time=np.random.RandomState(0).exponential(np.exp(X.fitness)), status=1).to_csv("runs.csv", index=False)
    study = gs.analyze("runs.csv", ["time", "status"], family="cox", degree=1, n_boot=0, seed=1)
    assert study.table.direction.fitness == "falls"
    assert "as it rises, relative risk" in study.report("study.html").read_text("utf-8")
    printed = CliRunner().invoke(app, ["predict", str(study.save("model.json")), "runs.csv"]).stdout
    assert printed.splitlines()[0].endswith(",predicted relative risk")


@pytest.mark.filterwarnings("ignore:y is constant")
def test_a_constant_response_does_not_dilute_the_mean_share():
    X = gs.sample({"a": (0, 1), "b": (0, 1)}, 40, seed=1)
    studies = gs.analyze(X.assign(y=X.a, version=2), ["y", "version"], inputs="*", n_boot=0, seed=1)
    assert studies.table.mean_share.a == pytest.approx(1, abs=1e-6)
    assert "unexplained" not in str(studies)
