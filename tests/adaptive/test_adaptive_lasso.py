import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LassoLars

import pyglmsens as gs
from tests.optimality import lasso_violation, standardised
from validation import simulate
from validation.studies import statistics


def assert_optimal(X, y, weights=None, gamma=1.0):
    fit = gs.adaptive_lasso(X, y, weights=weights, gamma=gamma, nfolds=5, seed=1)
    first = fit.initial.coef("lambda.min").to_numpy()
    assert lasso_violation(X, y, first, np.full(X.shape[1], fit.initial.lambda_min), weights) < 1e-9
    sizes = np.abs(first[1:]) * standardised(X, weights)[1]
    for s in fit.cv.lambdas:
        penalties = np.divide(s, sizes**gamma, out=np.full(len(sizes), np.inf), where=sizes > 0)
        assert lasso_violation(X, y, fit.coef(s), penalties, weights) < 1e-9


@given(
    st.integers(8, 60), st.integers(1, 200), st.sampled_from([0.5, 0.99, 1.0]), st.sampled_from([0, 0.99]), st.data()
)
def test_both_stages_are_optimal(n, p, r2, correlation, draw):
    seed, gamma = draw.draw(st.integers(0, 999)), draw.draw(st.sampled_from([0.5, 1, 2]))
    data = simulate.sparse_linear(n, p, min(p, 6), r2, seed, correlation=correlation)
    assert_optimal(data.X, data.y, np.random.RandomState(seed).uniform(0.2, 2, n), gamma)


@pytest.mark.parametrize("data", [simulate.spectra(60, 400, 0), simulate.second_order(100, 0)], ids=["spectra", "deep"])
def test_hard_problems_are_solved_to_the_optimum(data):
    assert_optimal(data.X, data.y)


@pytest.mark.parametrize("seed", range(8))
def test_two_level_designs_full_of_ties_are_solved_to_the_optimum(seed):
    random = np.random.RandomState(seed)
    X = random.choice([-1.0, 1.0], (14, 120))
    X[0], X[1] = 1, -1
    assert_optimal(X, X[:, :4] @ [3, 2, 1, 1])


def two_stages(X, y, first, second):
    """Return a predictor fitted by scikit-learn's exact LARS."""
    centred, scales, _ = standardised(X)
    sizes = np.abs(LassoLars(alpha=first).fit(centred / scales, y).coef_)
    slopes = LassoLars(alpha=second).fit(centred / scales * sizes, y).coef_ * sizes / scales
    return lambda rows: (rows - X.mean(axis=0)) @ slopes + y.mean()


def fold_errors(X, y, foldid, first, second):
    held = [foldid == fold for fold in np.unique(foldid)]
    return [(y[rows] - two_stages(X[~rows], y[~rows], first, second)(X[rows])) ** 2 for rows in held]


@pytest.mark.parametrize("p", [12, 250])
def test_each_fold_is_weighted_by_its_own_lasso(p):
    data = simulate.sparse_linear(63, p, 4, 0.9, 3)
    fit = gs.adaptive_lasso(data.X, data.y, seed=2)
    for k in (1, fit.cv.index_min):
        errors = fold_errors(data.X, data.y, fit.foldid, fit.initial.lambda_min, fit.cv.lambdas[k])
        assert_allclose(fit.cv.cvm[k], np.concatenate(errors).mean(), rtol=1e-7)
    assert_allclose(np.mean((data.y - fit.held_out) ** 2), fit.cv_error)


def test_paper_tuning_is_algorithm_2_on_standardised_y():
    data = simulate.sparse_linear(63, 12, 4, 0.9, 3)
    fit, y = gs.adaptive_lasso(data.X, 50 * data.y, tuning="paper", seed=2), data.y / data.y.std()
    top = np.abs(np.corrcoef(data.X.T, y)[-1, :-1]).max()
    assert_allclose(fit.cv.lambdas, np.geomspace(top, 1e-4 * top, 100))
    s, scale = fit.cv.lambda_min, 50 * data.y.std()
    assert_allclose(fit.cv_error / scale**2, np.mean([e.mean() for e in fold_errors(data.X, y, fit.foldid, s, s)]))
    assert_allclose(fit.predict(data.X) / scale, two_stages(data.X, y, s, s)(data.X), atol=1e-8)


@pytest.mark.live_r
def test_glmnet_tuning_is_the_recipe_that_r_users_write():
    from rpy2 import robjects

    data = simulate.sparse_linear(80, 120, 5, 0.9, 4)
    X = data.X * np.linspace(0.5, 3, 120)
    recipe = robjects.r("""function(x, y) {
        x <- matrix(x, length(y)); set.seed(9)
        first <- glmnet::cv.glmnet(x, y, keep = TRUE)
        weights <- 1 / abs(coef(first, s = "lambda.min")[-1])
        as.vector(coef(glmnet::cv.glmnet(x, y, penalty.factor = weights, foldid = first$foldid), s = "lambda.min"))
    }""")
    expected = recipe(robjects.FloatVector(X.ravel(order="F")), robjects.FloatVector(data.y))
    assert_allclose(gs.adaptive_lasso(X, data.y, tuning="glmnet", seed=9).coef(), expected, atol=1e-10)


def test_the_reported_error_is_honest():
    assert 0.9 <= statistics.reported_over_true_error("foldwise") <= 1.15


def test_the_grid_reaches_effects_far_below_where_glmnet_stops():
    data = simulate.second_order(200, 11)
    large = 23 + np.argsort(-np.abs(data.beta[23:276]))[:15]
    assert_allclose(gs.adaptive_lasso(data.X, data.y, seed=1).beta[large], data.beta[large], rtol=0.2)
    assert "stopped too soon" in " ".join(gs.cv_glmnet(data.X, data.y, seed=1).summary().notes)


def test_noise_free_data_give_the_exact_coefficients(runs):
    X, _ = runs
    assert_allclose(gs.adaptive_lasso(X, 5 + 2 * X.x1 - 1e-4 * X.x2, seed=1).coef(), [5, 2, -1e-4, *[0] * 6], atol=1e-9)


def test_pure_noise_gives_few_selections_and_no_apparent_gain():
    sets = [simulate.sparse_linear(60, 200, 0, 0.5, seed) for seed in range(20)]
    fits = [gs.adaptive_lasso(data.X, data.y, seed=1) for data in sets]
    assert np.median([len(fit.selected) for fit in fits]) <= 1
    assert np.mean([fit.cv_error / data.y.var() for fit, data in zip(fits, sets, strict=True)]) >= 1
    null = next(k for k, fit in enumerate(fits) if fit.initial.index_min == 0)
    assert_array_equal(fits[null].beta, 0)
    assert_allclose(fits[null].predict(sets[null].X), sets[null].y.mean())
