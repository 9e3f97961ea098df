import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special

import pyglmsens as gs
from pyglmsens.problem.problem import check_problem
from pyglmsens.runtime.workers import Workers
from pyglmsens.solvers import family_fit
from pyglmsens.solvers.design import Design
from pyglmsens.solvers.paths import ExactPath, ReweightedPath
from validation.benchmarks import stalls


def residuals(family, y, eta):
    if family != "cox":
        return y - {"gaussian": np.asarray, "binomial": special.expit, "poisson": np.exp}[family](eta)
    at_risk = y[:, 0] >= y[y[:, 1] > 0, :1]
    return y[:, 1] - special.softmax(np.where(at_risk, eta, -np.inf), axis=1).sum(axis=0)


def exact_path(X, y, family, factors, length, offset=None):
    workers = Workers()
    design = Design(check_problem(X, y, family=family, offset=offset), None, workers, grams="none")
    sub = design.subproblem(0, workers)
    if family == "gaussian":
        path = ExactPath(design, sub, length, workers.stop)
        path.penalise(factors)
    else:
        path = ReweightedPath(design, sub, length, workers.stop, factors)
    lambdas = path.lambda_max() * 10 ** (-np.arange(length) / 4)
    path.solve(lambdas, slice(0, length))
    assert not path.unconverged
    return path.solved(lambdas[: path.reach]).as_path(design)


def excess_gradients(X, y, family, factors, fit, offset=0.0):
    """By column and lambda: how far each standardised gradient is beyond what the optimum allows."""
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    gradients = np.array([residuals(family, y, eta + offset) @ Z for eta in (X @ fit.beta + fit.a0).T]).T / len(X)
    bars = factors[:, None] * fit.lambdas
    return np.where(fit.beta == 0, np.abs(gradients) - bars, np.abs(gradients - bars * np.sign(fit.beta)))


@given(st.sampled_from(["gaussian", "binomial", "poisson", "cox"]), st.integers(0, 999), st.sampled_from([5, 70]))
def test_paths_with_forced_columns_and_an_offset_are_optimal(family, seed, p):
    random = np.random.RandomState(seed)
    X, offset = random.normal(size=(50, p)), random.normal(size=50) / 2
    signal = (X[:, 0] - X[:, 2]) / 2 + offset
    y = {
        "gaussian": signal + random.normal(size=50),
        "binomial": 1.0 * (signal + random.logistic(size=50) > 0),
        "poisson": 1.0 * random.poisson(np.exp(signal)),
        "cox": np.column_stack([np.ceil(random.exponential(9 * np.exp(-signal))), random.uniform(size=50) < 0.8]),
    }[family]
    factors = np.append([0, 0], random.uniform(0.5, 2, p - 2))
    fit = exact_path(X, y, family, factors, 9, offset)
    excess = excess_gradients(X, y, family, factors, fit, offset)
    assert excess.max() < 1e-9
    # The path starts with the forced columns alone, just where another is about to enter.
    assert list(np.flatnonzero(np.abs(fit.beta[:, 0]) > 1e-9)) == [0, 1]
    assert excess[2:, 0].max() > -1e-9


def test_times_that_the_inputs_decide_are_fitted_to_the_optimum():
    X = np.random.RandomState(0).rand(100, 5)
    y = np.column_stack([np.exp(2 * X[:, 0] - X[:, 1]), np.ones(100)])
    fit = exact_path(X, y, "cox", np.ones(5), 22)
    assert np.ptp(X @ fit.beta[:, -1]) > 1500  # relative risks are far beyond floating point
    assert excess_gradients(X, y, "cox", np.ones(5), fit).max() < 1e-9


@pytest.mark.parametrize("alpha", [1, 0.3, 0])
def test_descent_and_newton_reach_the_same_cox_model(alpha, monkeypatch):
    random = np.random.RandomState(1)
    X = random.normal(size=(60, 6))
    y = np.column_stack([random.exponential(np.exp(-X[:, 0])), random.uniform(size=60) < 0.8])
    options = {"family": "cox", "alpha": alpha, "nlambda": 6, "thresh": 1e-20, "upper_limits": 0.5}
    by_newton = gs.glmnet(X, y, **options)
    monkeypatch.setattr(family_fit, "_LARGEST_FACTOR", 0)
    by_descent = gs.glmnet(X, y, **options)
    assert by_descent.npasses > by_newton.npasses
    assert_allclose(by_descent.beta, by_newton.beta, atol=1e-8)


def test_counts_that_hardly_vary_converge():
    X = np.random.RandomState(2).rand(30, 4)
    fit = gs.adaptive_lasso(X, np.append(4, np.full(29, 3)), family="poisson", seed=1)
    assert np.abs(fit.effects).max() < 0.05


@pytest.mark.parametrize("seed", [*range(24), 236, 242])
def test_small_awkward_problems_end_with_a_result_or_a_cause(seed):
    for outcome in stalls.try_problem(seed):
        follows_r = outcome.call.endswith("glmnet") and not outcome.call.startswith("cox")
        assert outcome.ending in ("finite", "refused") or (follows_r and outcome.ending == "warned"), outcome
