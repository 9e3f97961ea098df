"""What the summary and the report's first screen say."""

import numpy as np
import pandas as pd
import pytest

import pyglmsens as gs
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
