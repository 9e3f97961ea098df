import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from statsmodels.stats.multitest import multipletests

import pyglmsens as gs
from pyglmsens.study.inference.inputs import input_tests
from pyglmsens.study.inference.multiplicity import discoveries, holm
from pyglmsens.study.inference.terms import term_intervals
from validation.studies.inference import noise_free


def table(n, p, seed=0):
    random = np.random.RandomState(seed)
    return pd.DataFrame(random.uniform(-1, 1, (n, p))).add_prefix("x"), random.normal(size=n)


def plane(X, y, **options):
    return gs.analyze(X, y, **{"degree": 1, "n_boot": 0, "seed": 1, "n_jobs": 1} | options)


def sure(study, level=0.001):
    tests = input_tests(study)
    return set(tests.index[tests.p_family < level])


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1).map(lambda u: u**4), min_size=1, max_size=30))
def test_corrections_equal_those_of_statsmodels(values):
    p_values = np.array(values)
    assert_allclose(holm(p_values), multipletests(p_values, method="holm")[1])
    assert list(discoveries(p_values, 0.1)) == list(multipletests(p_values, 0.1, "fdr_bh")[0])


def test_a_plane_study_finds_a_curve_and_a_product_that_have_no_slope():
    X, noise = table(250, 300)
    assert sure(plane(X, X.x0 + 2 * X.x1**2 + 3 * X.x2 * X.x3 + 0.1 * noise)) == {"x0", "x1", "x2", "x3"}


def test_a_shape_that_only_the_surrogate_sees_is_found():
    X, _ = table(150, 5)
    y = 5 * X.x0 + X.x1 * X.x2 * X.x3
    assert sure(gs.analyze(X, y, n_boot=0, seed=1, n_jobs=1)) == {"x0", "x1", "x2", "x3"}
    assert sure(plane(X, y)) == {"x0"}


@pytest.mark.parametrize("shape", [(12, 6), (60, 400)])
def test_rounding_error_is_no_effect_but_a_tiny_slope_is(shape):
    X, _ = table(*shape)
    tests = input_tests(plane(X, 1e3 + X.x0 - X.x1 / 3 + 1e-6 * X.x2))
    assert list(tests.index[tests.matters]) == ["x0", "x1", "x2"]


def test_a_close_neighbour_of_a_true_input_is_not_flagged():
    X, noise = table(150, 200)
    X["x1"] = X.x0 + 0.2 * X.x1
    assert sure(plane(X, 4 * X.x0 + 0.3 * noise), level=0.05) == {"x0"}


def test_aliases_share_a_p_value_and_a_constant_counts_for_nothing():
    X, noise = table(60, 4)
    y = X.x0 + noise
    with pytest.warns(UserWarning, match="Constant"):
        study = plane(X.assign(copy=3 - 2 * X.x0, fixed=7.0), y)
    tests = input_tests(study)
    assert tests.p_value["copy"] == tests.p_value["x0"] == pytest.approx(input_tests(plane(X, y)).p_value["x0"])
    assert tests.p_family["x0"] == pytest.approx(5 * tests.p_value["x0"])
    assert tests.loc["fixed"].tolist() == [1.0, 1.0, False]
    assert term_intervals(study).lower.isna().sum() == 2


def test_units_level_names_and_workers_change_nothing():
    X, noise = table(90, 30)
    codes = np.random.RandomState(1).randint(4, size=90)
    y = X.x0 + 2 * (codes == 2) + 0.5 * noise
    first = input_tests(plane(X.assign(kind=np.array(list("abcd"))[codes]), y))
    rescaled = X * np.tile([1e-30, -1e30, 3], 10) + np.tile([0, 0, 1e3], 10)
    second = input_tests(plane(rescaled.assign(kind=np.array(list("zcxa"))[codes]), -1e20 * y, n_jobs=2))
    assert_allclose(second.p_value, first.p_value, rtol=1e-6)
    assert set(first.index[first.p_family < 0.001]) == {"x0", "kind"}


def test_an_offset_and_rows_of_zero_weight_are_no_part_of_the_evidence():
    X, noise = table(80, 10)
    y = X.x0 + noise
    kept = np.arange(80) < 60
    spoilt = plane(X, y + 9 * X.x1 + 50 * ~kept * X.x2, offset=9 * X.x1, weights=0.25 * kept)
    clean = plane(X[kept], y[kept])
    assert_allclose(input_tests(spoilt).p_value, input_tests(clean).p_value, rtol=1e-6)
    assert_allclose(term_intervals(spoilt), term_intervals(clean), rtol=1e-6)


def test_an_input_that_is_forced_in_is_still_tested():
    X, noise = table(80, 100)
    assert sure(plane(X, 2 * X.x0 + 0.5 * noise, always=["x0", "x1"])) == {"x0"}


def test_errors_shared_within_blocks_are_no_evidence():
    points, errors = table(30, 12)
    X, noise = table(300, 12, seed=1)
    blocks = np.arange(300) % 30
    X = 0.2 * X + points.to_numpy()[blocks]
    y = 4 * X.x0 + errors[blocks] + 0.1 * noise
    assert sure(plane(X, y, blocks=blocks), level=0.05) == {"x0"}
    assert len(sure(plane(X, y, blocks=False), level=0.05)) > 2


@pytest.mark.parametrize("method", ["ols", "ridge", "omp", "ard"])
def test_the_method_does_not_change_the_tests(method):
    X, noise = table(60, 12)
    y = X.x0 + noise
    assert_allclose(input_tests(plane(X, y, method=method)).p_value, input_tests(plane(X, y)).p_value, rtol=0.01)


def test_classes_that_inputs_separate_exactly_are_tested():
    X, _ = table(150, 30)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gs.ConvergenceWarning)
        study = plane(X, X.x0 + X.x1 > 0, family="binomial")
    assert sure(study) == {"x0", "x1"}


def test_an_exposure_is_no_effect_on_a_count():
    X, _ = table(200, 20)
    counts = np.random.RandomState(0).poisson(np.exp(X.x0 + 2 * X.x1))
    assert sure(plane(X, counts, family="poisson", offset=2 * X.x1)) == {"x0"}


@pytest.mark.parametrize("shape", [(4, 1), (5, 3), (6, 40)])
def test_very_few_runs_or_a_constant_response_show_nothing(shape):
    X, noise = table(*shape)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        studies = [plane(X, y, nfolds=3) for y in (noise, np.ones(len(X)))]
    for study in studies:
        assert input_tests(study).p_family.between(0.01, 1).all()
        assert term_intervals(study).p_value.between(0, 1).all()


def test_a_product_that_the_search_finds_in_two_classes_stays_as_clear():
    X, _ = table(200, 6)
    is_second = np.random.RandomState(1).logistic(size=200) < 5 * X.x0 * X.x1
    assert sure(gs.analyze(X, is_second, family="binomial", n_boot=0, seed=1, n_jobs=1), level=1e-6) == {"x0", "x1"}


def test_columns_that_were_screened_out_still_count_against_the_others(monkeypatch):
    monkeypatch.setattr("pyglmsens.study.inference.background.MOST_CANDIDATES", 100)
    X, noise = table(100, 2000)
    assert sure(plane(X, X.x0 + X.x1 + 0.2 * noise)) == {"x0", "x1"}


@pytest.mark.parametrize("seed", [1017, 1030])
def test_an_inert_input_that_a_search_took_into_a_long_formula_is_not_flagged(seed):
    case = noise_free(np.random.RandomState(seed))
    assert sure(gs.analyze(case.X, case.y, n_boot=0, seed=seed, n_jobs=1)) <= {"V1", "V2", "V3", "V4"}
