import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyglmsens as gs
from tests.optimality import lasso_violation


def uniform(n, p, seed):
    return pd.DataFrame(np.random.RandomState(seed).uniform(-1, 1, (n, p))).add_prefix("x")


def test_both_stages_minimise_the_documented_objectives():
    X = uniform(80, 3, 0).set_axis(list("abc"), axis=1)
    y = 4 * X.a + X.b + 2 * X.a * X.b + X.b**2 + np.random.RandomState(1).normal(0, 0.05, 80)
    fit, u = gs.analyze(X, y, degree=2, interactions=True, n_boot=0, seed=1).fit, X - X.mean()
    terms = np.column_stack([X, u.a * u.b, u.a * u.c, u.b * u.c, u**2])
    first = fit.initial.coef("lambda.min")
    assert lasso_violation(terms, y, first, fit.initial.lambda_min * np.repeat([1, 3], [3, 6])) < 1e-9

    sizes = first.iloc[1:].abs() * terms.std(axis=0)
    strengths = np.array([np.linalg.norm(sizes.filter(like=name)) for name in "abc"])
    a, b, c = np.maximum(strengths / strengths.max(), 0.03)
    factors = 1 / sizes.to_numpy().clip(1e-300) / np.sqrt([1, 1, 1, a * b, a * c, b * c, a * a, b * b, c * c])
    assert_allclose(fit.penalty_factor[sizes > 0], factors[sizes > 0])
    assert lasso_violation(terms, y, fit.coef(), fit.cv.lambda_min * factors) < 1e-9


def test_pairs_cost_little_when_the_runs_suffice_only_for_the_inputs():
    """Sixteen inputs matter and no pair does. With all 299 terms treated alike, 45 runs are too few."""
    X, ratios = uniform(1045, 23, 2), []
    truth = X.iloc[:, :16] @ np.linspace(1, 0.3, 16)
    for seed in range(5):
        y = truth[:45] + np.random.RandomState(seed).normal(0, 0.1, 45)
        studies = (gs.analyze(X[:45], y, degree=d, interactions=d > 1, n_boot=0, seed=seed) for d in (1, 2))
        linear, second_order = (np.std(study.predict(X[45:]) - truth[45:]) for study in studies)
        ratios.append(second_order / linear)
    assert np.median(ratios) < 1.5


def test_products_of_inputs_without_effects_of_their_own_are_found():
    X = uniform(100, 20, 3)
    y = 5 * X.x0 + X.x1 * X.x2 - X.x3 * X.x4 + np.random.RandomState(0).normal(0, 0.05, 100)
    found = gs.analyze(X, y, degree=2, interactions=True, n_boot=0, seed=1).coefficients.query("kind == 'interaction'")
    assert_allclose(found.estimate[found.significant], pd.Series({"x1:x2": 1, "x3:x4": -1}), atol=0.1)


@pytest.mark.live_r
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_r_finds_the_same_factors(family):
    X = uniform(150, 4, 4)
    y = np.random.RandomState(0).poisson(np.exp(1 + X.x0 + 0.3 * X.x1 + 0.6 * X.x0 * X.x1 - 0.5 * X.x2**2))
    ours, theirs = (
        gs.analyze(X, y, family=family, degree=2, interactions=True, n_boot=2, seed=1, backend=backend)
        for backend in ("native", "r")
    )
    assert ours.coefficients.estimate["x0:x1"] > 0
    assert_allclose(ours.fit.penalty_factor, theirs.fit.penalty_factor, rtol=1e-4)
    assert_allclose(ours.ranking.effects, theirs.ranking.effects, atol=1e-6)
