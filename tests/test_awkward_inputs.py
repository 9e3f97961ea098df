"""Inputs that break other tools, through every Python interface that can meet them."""

import pickle
from dataclasses import FrozenInstanceError

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyglmsens as gs

FITS = {
    "glmnet": lambda X, y, **options: gs.glmnet(X, y, **options),
    "cv_glmnet": lambda X, y, **options: gs.cv_glmnet(X, y, seed=1, **options),
    "adaptive_lasso": lambda X, y, **options: gs.adaptive_lasso(X, y, seed=1, **options),
    "paper": lambda X, y, **options: gs.adaptive_lasso(X, y, seed=1, tuning="paper", **options),
    "analyze": lambda X, y, **options: gs.analyze(X, y, seed=1, n_boot=3, **options),
    "GlmnetRegressor": lambda X, y, **options: gs.GlmnetRegressor(random_state=1, **options).fit(X, y),
    "AdaptiveLasso": lambda X, y, **options: gs.AdaptiveLasso(random_state=1, **options).fit(X, y),
}
CALLS = FITS | {"stable_ranking": lambda X, y, **options: gs.stable_ranking(X, y, seed=1, n_boot=3, **options)}


def each(names):
    return pytest.mark.parametrize("fit", [CALLS[name] for name in names], ids=list(names))


def slopes(result):
    if isinstance(result, gs.Ranking):
        return result.effects.mean(axis=0)
    if isinstance(result, gs.Study):
        return result.coefficients.estimate.to_numpy()
    if isinstance(result, gs.GlmnetPath):
        return result.beta[:, len(result.lambdas) // 3]
    return result.coef_ if hasattr(result, "coef_") else result.coef().to_numpy()[1:]


def shown(result):
    return " ".join(str(getattr(result, "result_", result)).split())


@each(CALLS)
@pytest.mark.parametrize("values", [7.0, 0.0, np.where(np.arange(60) % 2, 0.3, 0.1 + 0.2)], ids=["7", "0", "rounding"])
def test_a_constant_column_is_named_and_gets_no_coefficient(runs, fit, values):
    X, y = runs
    with pytest.warns(gs.FitWarning, match="Constant.*fixed"):
        result = fit(X.assign(fixed=values), y)
    assert_allclose(slopes(result), [*slopes(fit(X, y)), 0], rtol=1e-9)
    assert "left out: fixed" in shown(result)


@each(CALLS)
@pytest.mark.parametrize("rest", [0.0, np.where(np.arange(60) % 2, 0.3, 0.1 + 0.2)], ids=["zeros", "rounding"])
def test_a_column_that_is_constant_in_one_fold_gives_ordinary_results(runs, fit, rest):
    X, y = runs
    result = fit(X.assign(once=np.where(np.arange(60) == 7, 1.0, rest)), y)
    assert np.abs(slopes(result)).max() < 3
    assert getattr(result, "cvm", np.zeros(1)).max() < 10


@each(CALLS)
def test_aliases_are_named_and_share_one_effect(runs, fit):
    X, y = runs
    result = fit(X.assign(twin=3 - X.x1), y)
    assert slopes(result)[0] - slopes(result)[-1] == pytest.approx(slopes(fit(X, y))[0], rel=0.02)
    assert "(x1, twin)" in shown(result)


def test_a_study_names_columns_that_sum_to_another(runs):
    X, y = runs
    assert "(x3, x4, x5, total)" in shown(gs.analyze(X.assign(total=X.x3 + X.x4 + X.x5), y, n_boot=0))


@each(CALLS)
def test_one_input_is_fitted(runs, fit):
    X, y = runs
    assert 1 < slopes(fit(X[["x1"]], y))[0] < 2.5


@each(list(CALLS)[1:])
def test_fewer_rows_than_folds_leave_one_out(runs, fit):
    X, y = runs
    with pytest.warns(gs.FitWarning, match="leaves out one"):
        result = fit(X[:7], y[:7])
    assert np.isfinite(slopes(result)).all()
    assert sorted(getattr(result, "foldid", range(1, 8))) == list(range(1, 8))


@each(CALLS)
@pytest.mark.parametrize("n", [0, 2])
def test_fewer_than_three_rows_are_refused(runs, fit, n):
    with pytest.raises(gs.InputError, match="At least 3 rows"):
        fit(runs[0][:n], runs[1][:n])


@each(CALLS)
@pytest.mark.parametrize("y", [np.full(60, 4.1), np.zeros(60), np.where(np.arange(60) % 2, 0.3, 0.1 + 0.2)])
def test_a_constant_response_gives_the_null_model(runs, fit, y):
    with pytest.warns(gs.FitWarning, match="y is constant"):
        result = fit(runs[0], y)
    assert_array_equal(slopes(result), 0)
    assert "nan" not in shown(result).lower()
    if hasattr(result, "predict"):
        assert_allclose(result.predict(runs[0]), y[0])


@each(list(FITS)[1:])
def test_a_response_that_is_constant_in_one_training_set_is_reported(runs, fit):
    with pytest.warns(gs.FitWarning, match=r"constant once fold \d+ is held out"):
        assert np.isfinite(slopes(fit(runs[0], np.eye(60)[4]))).all()


@each(FITS)
@pytest.mark.parametrize(
    ("x_scale", "x_shift", "y_scale", "y_shift"),
    [(1, 0, 1, 1e9), (1, 0, 1e-6, 0), (1e12, 0, 1, 0), (1e-12, 0, 1, 0), (1, 1e6, 1, 0)],
)
def test_units_change_nothing(runs, fit, x_scale, x_shift, y_scale, y_shift):
    X, y = runs
    changed = slopes(fit(X.assign(x2=X.x2 * x_scale + x_shift), y * y_scale + y_shift)) / y_scale
    changed[1] *= x_scale
    expected = slopes(fit(X, y))
    assert_array_equal(changed != 0, expected != 0)
    assert_allclose(changed, expected, atol=1e-6)


@each(CALLS)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_located(runs, fit, bad):
    X, y = runs
    with pytest.raises(gs.InputError, match="'x3', row 17"):
        fit(X.assign(x3=X.x3.mask(X.index == 17, bad)), y)
    with pytest.raises(gs.InputError, match="'V3', row 17"):
        fit(X.assign(x3=X.x3.mask(X.index == 17, bad)).to_numpy(), y)
    with pytest.raises(gs.InputError, match="y, row 5"):
        fit(X, y.mask(y.index == 5, bad))


@each(CALLS)
@pytest.mark.parametrize("dtype", ["int8", "bool", "float32", "Int64", "Float64", "boolean", "object", "str"])
def test_any_numeric_storage_is_read_as_float64(runs, fit, dtype):
    X, y = (runs[0] > 0).astype(int), runs[1]
    given = X.astype(dtype)
    assert_array_equal(slopes(fit(given, y)), slopes(fit(X.astype(float), y)))
    assert given.equals(X.astype(dtype))


@each(CALLS)
def test_the_callers_arrays_are_left_alone(runs, fit):
    X, y = runs[0].to_numpy(copy=True), runs[1].to_numpy(copy=True)
    expected = slopes(fit(X, y))
    assert X.flags.writeable
    assert y.flags.writeable
    assert_array_equal(X, runs[0])
    X.flags.writeable = y.flags.writeable = False
    assert_array_equal(slopes(fit(X, y)), expected)


@each(FITS)
@pytest.mark.parametrize("dtype", ["object", "category", pd.ArrowDtype(pa.string())], ids=str)
def test_text_becomes_indicators_and_an_unseen_level_is_named(runs, fit, dtype):
    X, y = runs
    fuel = pd.Series(["mox", "oxide", "metal"] * 20, dtype=dtype)
    y = y + 3 * (fuel == "oxide").to_numpy(bool)
    result = fit(X.assign(fuel=fuel), y)
    by_hand = fit(X.assign(a=fuel == "mox", b=fuel == "oxide"), y)
    expected = by_hand.predict(X.assign(a=fuel == "mox", b=fuel == "oxide"))
    # The mirrors code levels as R does. Our own procedures have a column for each.
    is_mirror = len(slopes(result)) == len(slopes(by_hand))
    assert_allclose(result.predict(X.assign(fuel=fuel)), expected, atol=0 if is_mirror else 0.2)
    with pytest.raises(gs.InputError, match="'nitride'"):
        result.predict(X.assign(fuel="nitride"))


def test_a_text_input_is_ranked_as_one(runs):
    X, y = runs
    fuel = pd.Series(["mox", "oxide", "metal"] * 20)
    ranking = gs.stable_ranking(X.assign(fuel=fuel), y + 9 * (fuel == "oxide"), n_boot=5, seed=1)
    assert ranking.selections.shape == (5, 9)
    assert ranking.table.index[0] == "fuel"


@each(CALLS)
def test_a_stray_text_cell_is_named(runs, fit):
    X, y = runs
    with pytest.raises(gs.InputError, match="'x4', row 9 holds 'oops'"):
        fit(X.assign(x4=X.x4.astype(object).mask(X.index == 9, "oops")), y)


@each(FITS)
def test_prediction_matches_columns_by_name(runs, fit):
    X, y = runs
    result = fit(X, y)
    assert_array_equal(result.predict(X.iloc[:, ::-1].assign(remark="extra")), result.predict(X))
    with pytest.raises(gs.InputError, match="lacks 'x5'"):
        result.predict(X.drop(columns="x5"))


@each(CALLS)
def test_reordered_labels_and_duplicate_names_are_refused(runs, fit):
    X, y = runs
    with pytest.raises(gs.InputError, match="another order"):
        fit(X, y[::-1])
    with pytest.raises(ValueError, match=r"duplicate column names: 'x1'|unique column names"):
        fit(X.rename(columns={"x2": "x1"}), y)


@each(["glmnet", "cv_glmnet", "GlmnetRegressor"])
def test_infinite_penalty_factors_give_the_null_model(runs, fit):
    result = fit(*runs, penalty_factor=np.full(8, np.inf))
    assert_allclose(result.predict(runs[0]), runs[1].mean())


def test_factors_of_only_zero_and_infinity_give_least_squares(runs):
    X, y = runs
    path = gs.glmnet(X, y, penalty_factor=[0] + [np.inf] * 7)
    assert_allclose(path.coef(0)[["x1", "(Intercept)"]], np.polyfit(X.x1, y, 1))


@each(["cv_glmnet", "adaptive_lasso", "stable_ranking"])
def test_zero_weights_drop_rows_even_a_whole_fold(runs, fit):
    X, y = runs
    foldid = np.arange(60) % 5
    kept = (foldid != 2) & (np.arange(60) > 3)
    weighted, dropped = (
        fit(X, y.mask(~kept, 1e12), weights=kept, foldid=foldid),
        fit(X[kept], y[kept], foldid=foldid[kept]),
    )
    assert_allclose(slopes(weighted), slopes(dropped), rtol=1e-9)
    if hasattr(dropped, "cvsd"):
        assert_allclose(weighted.cvsd, dropped.cvsd, rtol=1e-9)


@each(["glmnet", "cv_glmnet", "adaptive_lasso", "stable_ranking"])
@pytest.mark.parametrize("bad", [-1, np.nan])
def test_bad_weights_are_located(runs, fit, bad):
    with pytest.raises(gs.InputError, match="weights, row 3"):
        fit(*runs, weights=np.where(np.arange(60) == 3, bad, 1))


@each(["cv_glmnet", "adaptive_lasso", "stable_ranking"])
@pytest.mark.parametrize("labels", [[0, 1, 2, 3], [40, 7, 2, 9], ["a", "d", "c", "b"]])
def test_fold_labels_may_be_anything(runs, fit, labels):
    assert_allclose(slopes(fit(*runs, foldid=labels * 15)), slopes(fit(*runs, foldid=[1, 2, 3, 4] * 15)), rtol=1e-9)


def test_lambdas_are_sorted_and_s_outside_the_path_takes_its_end(runs):
    path = gs.glmnet(*runs, lambdas=[0.1, 1, 0.5])
    assert list(path.lambdas) == [1, 0.5, 0.1]
    with pytest.warns(gs.FitWarning, match="outside the path"):
        assert_array_equal(path.coef([5, 0]), path.coef([1, 0.1]))


@each(CALLS)
def test_a_misspelt_option_is_an_error(runs, fit):
    with pytest.raises(TypeError, match="standardise"):
        fit(*runs, standardise=False)


def test_running_out_of_iterations_says_where(runs):
    with pytest.warns(gs.ConvergenceWarning, match="all rows did not converge within maxit=20 passes at lambda number"):
        assert len(gs.glmnet(*runs, maxit=20).lambdas) < 20


@each(["adaptive_lasso", "stable_ranking", "analyze"])
@pytest.mark.parametrize("name", ["a b", 'say "hi"', "$x$", "<script>", "=1+1", "a:b", "débit", "[bold]"])
def test_odd_names_are_shown_as_typed_and_never_run(runs, fit, name):
    result = fit(runs[0].rename(columns={"x1": name}), runs[1])
    assert name in str(result)
    assert "<script>" not in result._repr_html_()


@each(["glmnet", "cv_glmnet", "adaptive_lasso", "stable_ranking", "analyze"])
def test_results_are_frozen_and_pickle(runs, fit):
    result = pickle.loads(pickle.dumps(fit(*runs)))
    assert str(result) == str(fit(*runs))
    assert "<table>" in result._repr_html_()
    with pytest.raises(FrozenInstanceError):
        result.notes = ()
    assert not any(value.flags.writeable for value in vars(result).values() if isinstance(value, np.ndarray))


@pytest.mark.parametrize("call", [gs.cv_glmnet, gs.adaptive_lasso, gs.stable_ranking, gs.analyze])
def test_a_drawn_seed_reproduces_the_result(runs, call):
    first = call(*runs)
    assert str(call(*runs, seed=first.seed)) == str(first)
