import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import pyglmsens as gs
from pyglmsens.study.inference.terms import term_intervals
from validation.simulate import sparse_linear


def intervals(X, y, **options):
    return term_intervals(gs.analyze(X, y, **{"degree": 1, "n_boot": 0, "seed": 1, "n_jobs": 1} | options))


def test_with_plenty_of_runs_they_are_those_of_least_squares():
    data = sparse_linear(80, 5, 2, 0.7, 3, correlation=0.6)
    fit = sm.OLS(data.y, sm.add_constant(data.X)).fit()
    assert_allclose(intervals(data.X, data.y), np.column_stack([fit.params, fit.conf_int(), fit.pvalues])[1:])


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_with_plenty_of_events_the_estimates_are_those_of_maximum_likelihood(family):
    random = np.random.RandomState(0)
    X = random.normal(size=(400, 4))
    counts = random.poisson(np.exp(0.6 * X[:, 0] - 0.3 * X[:, 1]))
    y = np.minimum(counts, 1) if family == "binomial" else counts
    fit = sm.GLM(y, sm.add_constant(X), getattr(sm.families, family.title())()).fit()
    found = intervals(X, y, family=family)
    assert_allclose(found.estimate, fit.params[1:], atol=1e-6)
    assert_allclose(found.upper - found.lower, np.diff(fit.conf_int())[1:, 0], rtol=0.15)


def test_with_more_terms_than_runs_all_are_finite_cover_and_agree_with_their_p_values():
    data = sparse_linear(100, 600, 5, 0.9, 1, correlation=0.3)
    found = intervals(data.X, data.y)
    assert np.isfinite(found).all(axis=None)
    assert_allclose(found.estimate, (found.lower + found.upper) / 2)
    assert ((found.lower * found.upper > 0) == (found.p_value < 0.05)).all()
    assert 0.92 < ((found.lower < data.beta) & (data.beta < found.upper)).mean() < 0.99


def test_levels_are_compared_with_the_one_that_the_fit_leaves_at_zero():
    random = np.random.RandomState(0)
    X = pd.DataFrame({"x": random.rand(90), "kind": np.tile(["low", "middle", "high"], 30)})
    found = intervals(X, X.kind.map({"low": -1, "middle": 0, "high": 2}) + random.normal(0, 0.1, 90)).iloc[1:]
    assert_allclose(found.estimate, [-1, 0, 2], atol=0.1)
    assert found.iloc[1].tolist() == [0, 0, 0, 1]


def test_powers_and_products_have_the_scale_of_the_study():
    X = gs.sample({"a": (1e3, 2e3), "b": (1e-3, 2e-3), "c": (1, 2)}, 60, seed=1)
    study = gs.analyze(X, X.a * X.b + X.c**2, degree=2, interactions=True, n_boot=0, seed=1)
    found = term_intervals(study)
    assert_allclose(found.estimate[["a:b", "c^2"]], 1)
    assert_allclose(found.estimate[found.p_value < 0.05], study.coefficients.estimate[found.p_value < 0.05], rtol=1e-3)
