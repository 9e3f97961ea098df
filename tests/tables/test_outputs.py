from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import pyglmsens as gs
from pyglmsens.tables.runs import Selection, select_response, select_runs


def inputs_of(table, response, **selection):
    return list(select_response(table, response, Selection(**selection)).X)


@pytest.fixture
def simulated():
    random = np.random.RandomState(0)
    X = pd.DataFrame(random.uniform(1, 2, size=(120, 5)), columns=list("abcde"))
    outputs = {"stress": X.a / (X.b * X.c**2), "mass": X.b + X.c + 0.5 * X.d, "cost": 3 * X.b * X.c + X.e}
    return X, pd.DataFrame(outputs) * random.normal(1, 0.003, size=(120, 3))


@pytest.mark.parametrize("response", ["stress", "mass", "cost"])
@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1)], ids=["inputs first", "outputs first"])
def test_other_outputs_are_named_with_both_ways_on(simulated, response, order):
    table = pd.concat(simulated[order], axis=1).assign(run=range(120))
    others = [name for name in simulated[1] if name != response]
    with pytest.raises(gs.InputError) as caught:
        gs.analyze(table, response)
    assert f"ignore={others}" in str(caught.value)
    assert "inputs='*'" in str(caught.value)
    assert inputs_of(table, response, ignore=others) == list("abcde")
    assert set(inputs_of(table, response, inputs="*")) == {*"abcde", *others}


def test_ignoring_one_output_does_not_hide_another(simulated):
    with pytest.raises(gs.InputError, match=r"ignore=\['mass', 'cost'\]"):
        inputs_of(pd.concat(simulated, axis=1), "stress", ignore="mass")


def test_an_output_of_a_two_level_design_is_found():
    X = pd.DataFrame(product([1, 2], [2, 3.5], [1, 1.7], [0, 1], [0, 1]), columns=list("abcde"))
    with pytest.raises(gs.InputError, match=r"ignore=\['volume'\]"):
        inputs_of(X.assign(volume=X.a * X.b * X.c, cost=X.a * X.b + X.d), "cost")


def test_an_output_is_found_among_more_inputs_than_runs():
    random = np.random.RandomState(0)
    X = pd.DataFrame(random.uniform(size=(200, 400))).add_prefix("x")
    load = X @ (1 / np.arange(1, 401) ** 0.8)
    with pytest.raises(gs.InputError, match=r"ignore=\['cooling'\]"):
        inputs_of(pd.concat([X, pd.DataFrame({"cooling": load, "total": load + X.x9})], axis=1), "total")


@pytest.mark.parametrize("n_runs", [40, 400])
@pytest.mark.parametrize("strength", [0.6, 0.9, 0.99])
@pytest.mark.parametrize("groups", [[0, 1, 2, 3, 4, 0], [0, 0, 1, 1, 2, 2], [0] * 6])
@pytest.mark.parametrize("marginal", [np.asarray, ndtr, np.exp])
def test_correlated_inputs_are_inputs(n_runs, strength, groups, marginal):
    correlation = strength * np.equal.outer(groups, groups) + (1 - strength) * np.eye(6)
    scores = np.random.RandomState(n_runs).multivariate_normal(np.zeros(6), correlation, n_runs)
    X = pd.DataFrame(marginal(scores), columns=list("abcdef"))
    assert inputs_of(X.assign(y=X.a + X.c * X.f), "y") == list("abcdef")


def test_mixtures_copies_and_named_terms_are_inputs(simulated):
    X, outputs = simulated
    X = X.assign(**{"a:b": X.a * X.b, "c^2": X.c**2, "log_d": np.log(X.d), "rest": (5 - X.a - X.e).round(2)})
    assert inputs_of(X.assign(y=outputs.stress), "y") == list(X)


def test_observed_data_run_as_they_are():
    from sklearn.datasets import load_diabetes, load_wine

    for table in (load_diabetes(as_frame=True).frame, load_wine(as_frame=True).frame):
        assert inputs_of(table, "target") == list(table)[:-1]


def test_prefixes_and_patterns_choose_the_inputs():
    table = pd.DataFrame(product(range(2, 7), range(3, 8)), columns=["in:span [m]", "in:depth"])
    table = table.assign(**{"out:skin": table.sum(axis=1), "out:space": table.prod(axis=1), "img": "a.png"})
    for selection in ({}, {"inputs": "in:*"}, {"inputs": "in:span [m], *DEPTH"}):
        assert inputs_of(table, "out:space", **selection) == ["in:span [m]", "in:depth"]
    assert inputs_of(table.rename(columns=lambda name: name.removeprefix("in:")), "out:space", ignore="i*") == [
        "span [m]",
        "depth",
    ]
    assert [runs.response for runs in select_runs(table, "out:*", Selection())] == ["out:skin", "out:space"]


def test_responses_may_be_as_many_as_the_runs_and_an_index():
    table = pd.DataFrame(np.random.RandomState(0).uniform(size=(6, 9))).add_prefix("c")
    for names in (list(table.columns[3:]), table.columns[3:]):
        assert [runs.response for runs in select_runs(table, names, Selection())] == list(names)
    assert select_response(table, ["c1", "c2"] * 3, Selection()).response == "y"
