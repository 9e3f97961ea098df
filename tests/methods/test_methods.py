"""Each method against something independent of it."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, optimize, stats
from sklearn import linear_model

import pyglmsens as gs
from pyglmsens.methods import chains, dual_simplex
from pyglmsens.methods.ard import maximise_evidence
from pyglmsens.methods.bayesian_lasso import Chain
from pyglmsens.methods.bayesian_ridge import RidgePosterior
from pyglmsens.methods.coordinate_gibbs import sweeps_to_forget
from pyglmsens.methods.names import METHODS
from pyglmsens.methods.normal_prior import Regression
from tests.optimality import standardised
from validation.simulate import sparse_linear

RUNNING = np.zeros(1, np.int64)
each_method = pytest.mark.parametrize("name", METHODS)
each_shape = pytest.mark.parametrize(("n", "p"), [(50, 12), (30, 100)])


def problem(n, p, correlation=0.4):
    data = sparse_linear(n, p, 4, 0.9, n + p, correlation=correlation)
    X = data.X * np.linspace(0.5, 4, p) + 1
    centred, scales, _ = standardised(X)
    return X, data.y + 2, centred / scales, data.y - data.y.mean()


def left_out(Z, y, fit):
    return np.array([fit(np.delete(Z, i, 0), np.delete(y, i)).predict(Z[[i]])[0] for i in range(len(y))])


@each_shape
def test_ols_is_the_minimum_norm_solution_with_its_leave_one_out_predictions(n, p):
    X, y, Z, centred = problem(n, p)
    fit = gs.ols(X, y)
    assert_allclose(fit.effects, np.linalg.pinv(Z, rcond=1e-10) @ centred, atol=1e-10)
    assert_allclose(fit.held_out, left_out(Z, y, linear_model.LinearRegression().fit), atol=1e-8)
    assert ("minimum norm" in " ".join(fit.notes)) == (p > n)


@each_shape
def test_ridge_has_glmnets_objective_and_the_least_leave_one_out_error(n, p):
    X, y, Z, _ = problem(n, p)
    fit = gs.ridge(X, y)
    assert_allclose(
        fit.beta,
        gs.glmnet(X, y, alpha=0, lambdas=[fit.tuned["lambda"]], thresh=1e-26, maxit=10**7).beta[:, 0],
        atol=1e-7,
    )
    penalty = n * fit.tuned["lambda"] / y.std()
    predictions = [left_out(Z, y, linear_model.Ridge(penalty * factor).fit) for factor in (1, 0.5, 2)]
    assert_allclose(fit.held_out, predictions[0], atol=1e-8)
    assert fit.cv_error <= min(np.mean((y - other) ** 2) for other in predictions[1:]) * (1 + 1e-9)


@each_shape
def test_omp_is_scikit_learns_at_the_size_with_the_least_error(n, p):
    X, y, Z, centred = problem(n, p)
    foldid = np.arange(n) % 5
    fit, errors = gs.omp(X, y, foldid=foldid), 0
    for fold in range(5):
        train = foldid != fold
        means, scales = X[train].mean(axis=0), X[train].std(axis=0)
        path = linear_model.orthogonal_mp(
            (X[train] - means) / scales, y[train] - y[train].mean(), n_nonzero_coefs=min(n, p) // 2, return_path=True
        )
        errors += (((X[~train] - means) / scales @ path + y[train].mean() - y[~train, None]) ** 2).sum(axis=0) / n
    assert (fit.tuned["size"], fit.cv_error) == (errors.argmin() + 1, pytest.approx(errors.min()))
    assert_allclose(fit.effects, linear_model.orthogonal_mp(Z, centred, n_nonzero_coefs=fit.tuned["size"]), atol=1e-10)


@each_shape
def test_the_lasso_is_that_of_lars(n, p):
    X, y, Z, _ = problem(n, p)
    fit = gs.lasso(X, y, seed=1)
    assert_allclose(fit.effects, linear_model.LassoLars(alpha=fit.tuned["lambda"]).fit(Z, y).coef_, atol=1e-10)


@each_shape
def test_the_elastic_net_adds_a_ridge_where_many_inputs_share_the_signal(n, p):
    X, _, Z, _ = problem(n, p, 0.9)
    y = 3 * Z.mean(axis=1) + np.random.RandomState(0).normal(size=n)
    fit = gs.elastic_net(X, y, seed=1)
    l1, l2 = fit.tuned["lambda"] * fit.tuned["alpha"], fit.tuned["lambda"] * (1 - fit.tuned["alpha"]) / y.std()
    assert l2 > 0
    expected = linear_model.ElasticNet(alpha=l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-14, max_iter=10**6).fit(Z, y)
    assert_allclose(fit.effects, expected.coef_, atol=1e-7)
    assert fit.cv_error < gs.lasso(X, y, seed=1).cv_error


@each_shape
def test_dantzig_solves_its_linear_program_from_a_cold_start(n, p):
    X, y, Z, centred = problem(n, p)
    fit, gram, eye = gs.dantzig(X, y, seed=1), Z.T @ Z, np.eye(p)
    bound = n * fit.tuned["lambda"]
    rows = np.block([[eye, -eye], [-eye, -eye], [gram, 0 * eye], [-gram, 0 * eye]])
    limits = np.concatenate([np.zeros(2 * p), bound + Z.T @ centred, bound - Z.T @ centred])
    solved = optimize.linprog(np.repeat([0, 1], p), rows, limits, bounds=(None, None), method="highs-ipm")
    assert_allclose(fit.effects, solved.x[:p], atol=1e-7)


def awkward_columns(kind, random):
    X = random.normal(size=(25, 40))
    twins = X[:, random.integers(0, 40, 40)]
    return {
        "wide": X,
        "aliases": twins,
        "near aliases": twins + 1e-9 * X,
        "ties": linalg.hadamard(32)[:26, 1:],
        "levels": np.hstack([np.eye(5)[random.permutation(40) % 5] for _ in range(4)]),
        "smooth": X.cumsum(axis=1).cumsum(axis=1),
    }[kind]


@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.parametrize("kind", ["wide", "aliases", "near aliases", "ties", "levels", "smooth"])
def test_the_dual_simplex_method_reaches_the_optimum_of_highs_on_degenerate_programs(kind, noise):
    random = np.random.default_rng(noise)
    centred, scales, _ = standardised(awkward_columns(kind, random))
    Z = centred / scales
    y = Z[:, :8] @ random.choice([-1, 1], 8) + noise * random.normal(size=len(Z))
    gram, pulls = Z.T @ Z / len(Z), Z.T @ y / len(Z) / y.std()
    basis = dual_simplex.empty_basis(gram, pulls)
    for level in np.abs(pulls).max() * np.logspace(0, -4, 13):
        columns, theta = dual_simplex.solve(basis, level, RUNNING)
        rows, limits = np.block([[gram, -gram], [-gram, gram]]), np.concatenate([level + pulls, level - pulls])
        expected = optimize.linprog(np.ones(len(rows)), rows, limits, options={"primal_feasibility_tolerance": 1e-10})
        assert np.abs(theta).sum() == pytest.approx(expected.fun, rel=1e-6, abs=1e-9)
        assert np.abs(pulls - gram[:, columns] @ theta).max() <= level + 1e-10


@each_shape
def test_l_half_is_a_local_minimum(n, p):
    X, y, Z, centred = problem(n, p)
    fit = gs.l_half(X, y, seed=1)
    on, level = fit.effects != 0, fit.tuned["lambda"]
    b, used = fit.effects[on], Z[:, on]
    assert 2 <= on.sum() <= 8
    assert_allclose(used.T @ (centred - used @ b) / n, level * np.sign(b) / (2 * np.sqrt(np.abs(b))), rtol=1e-6)
    assert np.linalg.eigvalsh(used.T @ used / n - np.diag(level / 4 * np.abs(b) ** -1.5)).min() > 0


def test_ard_maximises_the_evidence():
    _, _, Z, y = problem(50, 12)
    basis = np.linalg.svd(np.eye(50) - 1 / 50)[0][:, :49]  # of vectors with mean 0

    def evidence(ratios, noise):
        covariance = noise * (np.eye(50) + Z * ratios @ Z.T)
        return stats.multivariate_normal(cov=basis.T @ covariance @ basis).logpdf(y @ basis)

    theta, ratios, noise = maximise_evidence(Z, y, RUNNING)
    on = ratios > 0
    polished = optimize.minimize(lambda v: -evidence(ratios * np.exp(v[1:]), noise * np.exp(v[0])), np.zeros(13))
    assert -polished.fun - evidence(ratios, noise) < 0.01
    assert_allclose(theta[on], np.linalg.solve(Z[:, on].T @ Z[:, on] + np.diag(1 / ratios[on]), Z[:, on].T @ y))
    assert 4 <= on.sum() < 12


def test_ard_lets_small_effects_back_in():
    data = sparse_linear(60, 100, 1, 0.5, 0)
    y = data.X[:, :3] @ [1, 0.03, 0.001] + 1e-6 * data.y
    assert_allclose(gs.ard(data.X, y, seed=1).beta[:3], [1, 0.03, 0.001], rtol=0.01)


@pytest.mark.parametrize("p", [3, 16])
@pytest.mark.parametrize("sampler", ["lasso", "swept lasso", "ridge"])
def test_samplers_are_calibrated(sampler, p, monkeypatch):
    """Simulation-based calibration (Talts et al., 2018): a truth from the prior ranks uniformly among the draws."""
    random, prior, ranks = np.random.default_rng(p), chains.Prior(3.0, 2.0, 3.0, 2.0), []
    n = 8
    if sampler == "swept lasso":
        n = 20
        monkeypatch.setattr("pyglmsens.methods.bayesian_lasso.sweeps_to_forget", lambda *_: 2)
    Z = standardised(random.normal(size=(n, p)))[0]
    for _ in range(200):
        sigma, penalty = np.sqrt(2 / random.gamma(3)), random.gamma(3) / 2
        theta = sigma / np.sqrt(penalty) * (random.normal if sampler == "ridge" else random.laplace)(size=p)
        y = Z @ theta + sigma * random.normal(size=n)
        if sampler != "ridge":
            chain = Chain(Regression(Z, y - y.mean()), prior, random, RUNNING)
            chain.advance(45)
            draws = np.array(chain.draws[4::5])
            thetas, sigmas = draws[:, :p], np.exp(draws[:, p])
        else:
            thetas, sigmas = RidgePosterior(Z, y - y.mean(), prior).draw(9, random)
        fit, size = (np.square(y - y.mean() - thetas @ Z.T).sum(axis=1), np.abs(thetas).sum(axis=1))
        true_fit = np.square(y - y.mean() - Z @ theta).sum()
        ranks.append(
            [
                (thetas[:, 0] < theta[0]).sum(),
                (sigmas < sigma).sum(),
                (fit < true_fit).sum(),
                (size < np.abs(theta).sum()).sum(),
            ]
        )
    for quantity in np.transpose(ranks):
        assert stats.chisquare(np.bincount(quantity, minlength=10)).pvalue > 0.002


def test_coefficients_are_drawn_one_by_one_only_where_that_soon_forgets():
    random = np.random.default_rng(0)
    Z = random.normal(size=(2000, 600))
    ratios, deviation = np.ones(600), random.normal(size=600)
    assert sweeps_to_forget(Z.T @ Z, ratios, deviation, random) > 0
    shared = Z + random.normal(size=(2000, 1))
    assert sweeps_to_forget(shared.T @ shared, ratios, deviation, random) > 0
    Z[:, 1::2] = Z[:, ::2] + 0.01 * Z[:, 1::2]
    assert sweeps_to_forget(Z.T @ Z, ratios, deviation, random) == 0


def test_with_many_runs_and_columns_the_swept_posterior_is_that_of_least_squares():
    data = sparse_linear(3000, 150, 150, 0.999, 1)
    posterior, exact = gs.bayesian_lasso(data.X, data.y, seed=1).posterior, gs.least_squares(data.X, data.y).table[1:]
    assert ((posterior["mean"] - (exact.lower + exact.upper) / 2).abs() < 0.1 * exact.std_error).all()
    assert (posterior.sd / exact.std_error).mean() == pytest.approx(1, abs=0.01)


@each_shape
def test_bayesian_ridge_leaves_a_row_out_of_its_penalty_too(n, p):
    _, _, Z, y = problem(n, p)
    means = Z[1:].mean(axis=0)
    without = RidgePosterior(Z[1:] - means, y[1:] - y[1:].mean(), chains.Prior())
    expected = y[0] - y[1:].mean() - (Z[0] - means) @ without.mean()
    assert RidgePosterior(Z, y, chains.Prior()).held_out_residuals()[0] == pytest.approx(expected, rel=1e-4)


def test_convergence_measures_know_an_autoregression_and_chains_that_differ():
    draws = np.random.default_rng(0).normal(size=(4, 4000, 3))
    for step in range(1, 4000):
        draws[:, step, 1] += 0.8 * draws[:, step - 1, 1]
    draws[0, :, 2] += 2
    r_hat, ess = chains.convergence(draws)
    assert_allclose(ess[:2], [16000, 16000 * 0.2 / 1.8], rtol=0.2)
    assert r_hat[:2].max() < 1.01 < 1.2 < r_hat[2]


@pytest.mark.parametrize("name", ["bayesian_lasso", "bayesian_ridge"])
def test_with_many_runs_credible_intervals_are_those_of_least_squares(name):
    X, y, _, _ = problem(2000, 4)
    posterior, exact = getattr(gs, name)(X, y, seed=1).posterior, gs.least_squares(X, y).table.iloc[1:]
    for end in ("lower", "upper"):
        assert ((posterior[end] - exact[end]).abs() < 0.35 * exact.std_error).all()
    assert posterior.r_hat.max() <= 1.05
    assert posterior.ess.min() >= 400


@each_method
def test_no_method_depends_on_units_or_threads(name, runs, monkeypatch):
    X, y = runs
    plain = getattr(gs, name)(X, y, seed=1, n_jobs=1)
    scaled = getattr(gs, name)(X.assign(x1=X.x1 * 1e9, x2=X.x2 + 1e3), 1e-5 * y + 7, seed=1)
    assert_allclose(scaled.effects * 1e5, plain.effects, atol=1e-6)
    assert_allclose(plain.beta[:2], [2, -1], atol=0.15)
    assert plain.cv_error == pytest.approx(np.mean((y - plain.held_out) ** 2))
    assert isinstance(pickle.loads(pickle.dumps(plain)), gs.Fit)
    assert_allclose(gs.analyze(X, y, method=name, n_boot=0, seed=1).predict(X), plain.predict(X))
    monkeypatch.setattr("pyglmsens.runtime.workers.SMALLEST_THREADED_JOB", 0)
    assert_array_equal(getattr(gs, name)(X, y, seed=1, n_jobs=3).held_out, plain.held_out)


@each_method
@pytest.mark.filterwarnings("ignore::pyglmsens.FitWarning")
@pytest.mark.parametrize("change", ["constant y", "constants", "aliases", "one input", "three rows", "exact", "once"])
def test_every_method_survives_awkward_inputs(name, change, runs):
    X, y = runs
    X, y = {
        "constant y": (X, y * 0 + 3),
        "constants": (X * 0, y),
        "aliases": (X.assign(twin=-X.x1, fixed=0.3), y),
        "one input": (X[["x1"]], y),
        "three rows": (X[:3], y[:3]),
        "exact": (X, 2 * X.x1),
        "once": (X.assign(once=X.index == 3), y),
    }[change]
    fit = getattr(gs, name)(X, y, seed=1)
    assert np.abs(fit.beta).max() < 5
    assert np.isfinite(fit.held_out).all()
    assert np.mean((fit.predict(X) - y) ** 2) <= y.var(ddof=0) * 1.01 + 1e-20
    assert not fit.beta[(X.nunique() == 1).to_numpy()].any()


@pytest.mark.parametrize("name", ["dantzig", "bayesian_lasso", "ard"])
def test_a_size_that_would_take_hours_is_refused(name):
    with pytest.raises(gs.InputError, match="adaptive Lasso"):
        getattr(gs, name)(np.random.RandomState(0).normal(size=(1200, 2500)), np.arange(1200))
