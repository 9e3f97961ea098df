import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyglmsens as gs
from validation import simulate
from validation.studies import second_order

BOX = {"a": (1, 3), "b": (-2, 0), "c": (10, 20)}


def fitted(function, inputs=BOX, n=200, **options):
    X = gs.sample(inputs, n, seed=1)
    return gs.analyze(X, function(X), **({"degree": 1, "n_boot": 0, "seed": 1} | options))


def test_estimates_are_in_the_datas_units_about_the_means():
    def truth(X):
        return X.a * X.b + 0.1 * X.c**2

    study = fitted(truth, degree=2, interactions=True, n_boot=5)
    a, b, c = study.problem.X.mean(axis=0)
    table = study.coefficients
    assert list(table.index) == ["a", "b", "c", "a:b", "a:c", "b:c", "a^2", "b^2", "c^2"]
    assert list(table.kind) == ["linear"] * 3 + ["interaction"] * 3 + ["quadratic"] * 3
    assert_allclose(table.estimate, [b, a, 0.2 * c, 1, 0, 0, 0, 0, 0.1], atol=1e-8)
    assert list(table.index[table.significant]) == ["b", "c", "a:b", "c^2"]
    assert study.ranking.term_table.frequency["a:b"] == 1
    assert list(study.ranking.table.index) == ["c", "b", "a"]
    new = gs.sample(BOX, 9, seed=5)
    assert_allclose(study.predict(new[["c", "a", "b"]]), truth(new), atol=1e-8)


@pytest.mark.parametrize("y_nominal", [None, 4.0])
def test_relative_coefficients_are_those_of_equation_12(y_nominal):
    def truth(X):
        u, v = X.a / 1.5 - 1, X.b / -0.5 - 1
        return 2 * (1 + 0.3 * u - 0.02 * v + 0.5 * u * v - 0.7 * v**2)

    study = fitted(
        truth, degree=2, interactions=["b", "a"], nominal={"a": 1.5, "b": -0.5, "c": 12}, y_nominal=y_nominal
    )
    assert_allclose(study.coefficients.estimate * (y_nominal or 2) / 2, [0.3, -0.02, 0, 0.5, 0, -0.7, 0], atol=1e-8)
    assert not study.coefficients.significant["b"]
    with pytest.raises(gs.InputError, match="nominal value of 'b' is 0"):
        fitted(truth, nominal=[1, 0, 1])


def test_a_column_named_like_a_term_is_never_confused_with_it():
    study = fitted(lambda X: X["a:b"] + 2 * X.a * X.b, {"a": (-1, 1), "b": (-1, 1), "a:b": (0, 1)}, interactions=True)
    assert_allclose(study.coefficients.estimate[["a:b", "(a:b)", "a:`a:b`"]], [1, 2, 0], atol=1e-8)


def test_an_expansion_too_large_for_memory_is_refused_with_its_size():
    with pytest.raises(gs.InputError, match=r"12,502,500 terms.* 30.0 GB.*interactions=\["):
        gs.analyze(np.random.RandomState(0).normal(size=(300, 5000)), np.arange(300.0), interactions=True)


def test_several_responses_give_the_studies_that_each_gives_alone(runs):
    X, y = runs
    table = X.assign(y=y, z=X.x3**2, w=y.mask(y.index == 2))
    studies = gs.analyze(table, ["y", "z", "w"], degree=2, n_boot=2, seed=1)
    assert studies["y"].terms is studies["z"].terms
    for name, study in studies.items():
        alone = gs.analyze(table[[*X, name]], name, degree=2, n_boot=2, seed=1)
        pd.testing.assert_frame_equal(study.coefficients, alone.coefficients)
    assert list(gs.analyze(X, table[["y", "z"]], n_boot=0)) == ["y", "z"]


def test_responses_in_a_second_table_are_matched_by_run_number(runs):
    X, y = runs
    outputs = pd.DataFrame({"Run": X.index, "y": y, "other": 2 * y})[:0:-1]
    study = gs.analyze(X.assign(run=X.index), "y", responses=outputs, n_boot=0)
    assert study.failed_runs == (0,)
    assert_array_equal(study.problem.X, X[1:])
    assert_array_equal(study.problem.y, y[1:])
    with pytest.raises(gs.InputError, match="not in the order of 'Run'"):
        gs.analyze(X[1:], "y", responses=outputs)
    with pytest.raises(gs.InputError, match="60 rows of inputs but 59"):
        gs.analyze(X, "y", responses=outputs[::-1])


def test_the_default_finds_the_interactions_that_cv_glmnet_misses():
    ours, theirs = (
        second_order.found_and_false(method, 150, 2e-5, range(700, 704)) for method in ("adaptive_lasso", "cv_glmnet")
    )
    assert ours[0] >= 14
    assert ours[1] <= 1
    assert theirs[0] < 10


@pytest.mark.parametrize(
    ("function", "advice", "cure"),
    [
        (lambda X: X.c + X.a**2, "degree=2", {"degree": 2}),
        (lambda X: X.c + (X.a - 2) ** 3, "degree=3", {"degree": 3}),
        (lambda X: X.c + X.a * X.b, "interactions=True", {"interactions": True}),
        (lambda X: X.c + (X.a > 2.5), "steps={'a': 2.5}", {"steps": {"a": 2.5}}),
    ],
)
def test_what_a_fit_has_missed_is_named_with_its_cure(function, advice, cure):
    [sentence] = fitted(function).advice
    assert advice in sentence
    cured = fitted(function, **cure)
    assert cured.advice == ()
    assert cured.cv_rmse < 1e-6


def test_a_correct_model_seldom_gets_advice():
    sets = (simulate.sparse_linear(80, 30, 5, 0.9, seed) for seed in range(60))
    assert sum(bool(gs.analyze(data.X, data.y, degree=1, n_boot=0, seed=1).advice) for data in sets) <= 2


def test_stability_selection_keeps_its_bound_and_finds_strong_inputs():
    false, found = [], []
    for seed in range(15):
        data = simulate.sparse_linear(100, 150, 3, 0.8, seed, correlation=0.2)
        result = gs.stability_selection(data.X, data.y, n_pairs=15, seed=seed)
        assert result.expected_false <= 1
        assert result.q - 0.1 <= result.frequencies.sum() <= result.q + 1e-9
        chosen = result.frequencies >= 0.75
        false.append((chosen & (data.beta == 0)).sum())
        found.append((chosen & (data.beta != 0)).sum())
    assert np.mean(false) <= 1
    assert np.mean(found) >= 2.7


def test_a_u_shaped_effect_has_no_sign_and_a_falling_one_has():
    effects = fitted(lambda X: 9 * (X.a - 2.05) ** 2 - X.c, degree=2).table.effect
    assert effects.a > 0 > effects.c


def test_rounding_error_is_never_significant():
    table = fitted(lambda X: X.a - X.b, degree=2, interactions=True, method="ols").coefficients
    assert list(table.index[table.significant]) == ["a", "b"]


def test_failures_at_one_end_of_an_input_are_pointed_out(runs):
    X, y = runs
    assert "where x5 is high" in gs.analyze(X.assign(y=y.mask(X.x5 > 0.7)), "y", n_boot=0).notes[1]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Experiment", np.delete(np.arange(62), [5, 9])),
        ("run_id", np.arange(60) % 30),
        ("tag", [f"#{k}" for k in range(60)]),
    ],
)
def test_run_numbers_with_gaps_or_restarts_are_left_out(runs, name, values):
    assert f"labels: {name}." in gs.analyze(runs[0].assign(**{name: values}), runs[1], n_boot=0).notes[0]
