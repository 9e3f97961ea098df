import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pyglmsens as gs
from tests.optimality import lasso_violation, standardised
from validation.simulate import sparse_linear

SHAPES = [(400, 70), (150, 280), (60, 700), (6000, 200)]


@given(st.integers(5, 40), st.integers(1, 130), st.integers(0, 999), st.sampled_from(["naive", "covariance"]))
def test_a_tight_path_is_optimal_for_any_shape(n, p, seed, mode):
    data, random = sparse_linear(n, p, 1, 0.8, seed), np.random.RandomState(seed)
    weights, factors = random.uniform(0.1, 3, n), random.uniform(0.5, 2, p)
    options = {"thresh": 1e-24, "maxit": 10**7, "type_gaussian": mode, "nlambda": 6, "lambda_min_ratio": 0.05}
    path = gs.glmnet(data.X, data.y, weights=weights, penalty_factor=factors, **options)
    for s in path.lambdas:
        assert lasso_violation(data.X, data.y, path.coef(s), s * factors / factors.mean(), weights) < 1e-9


@pytest.mark.parametrize(("n", "p"), [(50, 10), (12, 600), (560, 531)])
def test_ridge_equals_its_closed_form(n, p):
    data = sparse_linear(n, p, 3, 0.8, 1)
    centred, scales, _ = standardised(data.X)
    Z = centred / scales
    expected = np.linalg.solve(Z.T @ Z / n + 20 / data.y.std() * np.eye(p), Z.T @ data.y / n) / scales
    assert_allclose(gs.glmnet(data.X, data.y, alpha=0, lambdas=[20], thresh=1e-26).beta[:, 0], expected, atol=1e-10)


@pytest.mark.parametrize(("n", "p"), SHAPES)
def test_results_are_identical_for_any_threads_and_storage(n, p):
    data = sparse_linear(n, p, 10, 0.9, 2)

    def numbers(X, n_jobs):
        cv, fit = (call(X, data.y, seed=3, n_jobs=n_jobs) for call in (gs.cv_glmnet, gs.adaptive_lasso))
        ranking = gs.stable_ranking(X, data.y, n_boot=3, seed=3, n_jobs=n_jobs)
        return np.concatenate([cv.cvm, cv.fit.beta.ravel(), fit.cv.cvm, fit.effects, ranking.effects.ravel()])

    expected = numbers(data.X, 1)
    assert_array_equal(numbers(np.asfortranarray(data.X), 2), expected)
    assert_array_equal(numbers(np.repeat(data.X, 2, axis=1)[:, ::2], 5), expected)


@pytest.mark.parametrize("p", [6, 200])
@pytest.mark.parametrize("spread", [0, 1e-7])
def test_a_held_out_outlier_costs_its_training_set_no_digits(p, spread):
    data = sparse_linear(40, p, 2, 0.9, 4)
    X, foldid = data.X.copy(), np.arange(40) % 4
    X[:, 0] = spread * (data.y + X[:, 0])
    X[0, 0] = 1.0
    lambdas = [0.5, 0.1, 0.03]
    cv = gs.cv_glmnet(X, data.y, foldid=foldid, lambdas=lambdas, keep=True)
    varying = slice(0 if spread else 1, None)
    alone = gs.glmnet(X[foldid != 0, varying], data.y[foldid != 0], lambdas=lambdas)
    assert_allclose(cv.fit_preval[foldid == 0], alone.predict(X[foldid == 0, varying]), rtol=1e-6)


@pytest.mark.parametrize(
    "fit", [gs.cv_glmnet, gs.adaptive_lasso, lambda X, y: gs.glmnet(X, y, alpha=0, nlambda=3, lambda_min_ratio=0.1)]
)
def test_wide_data_never_form_a_square_matrix(fit):
    data = sparse_linear(200, 20000, 20, 0.8, 0)
    tracemalloc.start()
    try:
        fit(data.X, data.y)
        assert tracemalloc.get_traced_memory()[1] < 500e6
    finally:
        tracemalloc.stop()
