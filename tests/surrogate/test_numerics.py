"""The search's quick algebra, against slow and plain ways to the same numbers."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.gaussian_process.kernels import Matern, RationalQuadratic

from pyglmsens.surrogate.factors import Hinge, Linear, Log, Power, Step
from pyglmsens.surrogate.kriging import KERNELS, squared_distances
from pyglmsens.surrogate.polynomials import Polynomial, orthonormal
from pyglmsens.surrogate.scales import Scale
from pyglmsens.surrogate.search import likelihood
from pyglmsens.surrogate.search.breaks import FEWEST_ON_A_SIDE, best_breaks
from pyglmsens.surrogate.search.stepwise import Rules, Selection, improve

seeds = st.integers(0, 10_000)


def left_over(columns, y):
    return np.sum((y - columns @ np.linalg.lstsq(columns, y)[0]) ** 2)


@given(seeds)
def test_polynomials_are_orthonormal_over_weighted_runs(seed):
    stream = np.random.default_rng(seed)
    u = stream.normal(size=(1, 50))
    shares = stream.dirichlet(np.full(50, 5))
    found = orthonormal(u, shares, 8)
    values = np.vstack([np.ones(50), found.values[:, 0]])
    assert_allclose((values * shares) @ values.T, np.eye(9), atol=1e-8)
    last = Polynomial(0, None, 0.0, 1.0, tuple(found.shifts[:, 0]), tuple(found.norms[:, 0]), None)
    assert_allclose(last.values(u[0]), values[-1], atol=1e-9)


def test_a_column_of_three_values_has_two_polynomials():
    norms = orthonormal(np.array([[-1.0, 0, 1] * 4]), np.full(12, 1 / 12), 5).norms
    assert np.isfinite(norms[:, 0]).tolist() == [True, True, False, False, False]


@given(seeds)
def test_breaks_are_those_that_refitting_at_every_place_finds(seed):
    stream = np.random.default_rng(seed)
    x, y = stream.normal(size=(2, 25))
    roots = np.sqrt(stream.dirichlet(np.full(25, 5)))
    fit = np.column_stack([np.ones(25), x**2, stream.normal(size=25)]) * roots[:, None]
    basis = np.linalg.qr(fit).Q
    residual = y * roots - basis @ (basis.T @ (y * roots))
    step, hinge = best_breaks(0, x, np.argsort(x), roots, np.column_stack([basis, residual]), least_gain=0)

    thresholds = (np.sort(x)[1:] + np.sort(x)[:-1]) / 2
    places = range(FEWEST_ON_A_SIDE - 1, 25 - FEWEST_ON_A_SIDE)
    for found, shape in ((step, lambda t: x > t), (hinge, lambda t: np.abs(x - t))):
        losses = {k: left_over(np.column_stack([fit, shape(thresholds[k]) * roots]), y * roots) for k in places}
        assert losses[found.place] == pytest.approx(min(losses.values()), rel=1e-5)


@given(seeds)
def test_no_single_move_improves_a_finished_selection(seed):
    stream = np.random.default_rng(seed)
    X = stream.normal(size=(30, 10)) + stream.normal(size=(30, 1))
    table = np.column_stack([X, X[:, :4] @ stream.normal(size=4) + stream.normal(size=30)])
    table /= np.linalg.norm(table, axis=0)
    costs = stream.uniform(2, 6, 10)
    owners = np.arange(10)[:, None] // 2
    selection = Selection(table.T @ table, np.zeros(10, bool), costs, owners, np.zeros(5, np.int64))
    reported = improve(selection, Rules(30.0, 1.5, 1.0, 1e-10, 10, 100), 7)

    def score(chosen):
        size = chosen.sum()
        cost = costs[chosen].sum() + 1.5 * len(np.unique(owners[chosen]))
        return np.log(left_over(table[:, :10][:, chosen], table[:, 10])) - cost / max(size, 1) * np.log(1 - size / 30)

    assert reported == pytest.approx(score(selection.chosen), abs=1e-8)
    assert min(score(selection.chosen ^ move) for move in np.eye(10, dtype=bool)) > reported - 1e-5


@pytest.mark.parametrize(
    ("name", "theirs"),
    [
        ("matern 3/2", Matern(nu=1.5)),
        ("matern 5/2", Matern(nu=2.5)),
        ("rational quadratic", RationalQuadratic(alpha=2)),
    ],
)
def test_kernels_are_scikit_learns(name, theirs):
    points = np.random.default_rng(1).normal(size=(8, 3))
    assert_allclose(KERNELS[name](squared_distances(points, points)).values, theirs(points))


@pytest.fixture
def sample():
    stream = np.random.default_rng(2)
    features = stream.normal(size=(30, 3))
    return likelihood.Sample(features, np.sin(features).sum(axis=1), stream.uniform(0.5, 2, 30))


PARAMETERS = np.array([0.2, 0.5, 1.0, -4.0])


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_likelihoods_gradient_is_its_slope(sample, kernel):
    numerical = approx_fprime(PARAMETERS, lambda at: likelihood.deviance_and_gradient(at, sample, kernel)[0])
    assert_allclose(likelihood.deviance_and_gradient(PARAMETERS, sample, kernel)[1], numerical, atol=1e-5)


def test_leaving_a_run_out_equals_solving_without_it(sample):
    quick = likelihood.left_out(sample, likelihood.solve(sample, "matern 5/2", PARAMETERS))
    rest = sample.on_runs(np.arange(1, 30))
    solution = likelihood.solve(rest, "matern 5/2", PARAMETERS)
    correlations = Matern(np.exp(PARAMETERS[:-1]), nu=2.5)(sample.features[:1], rest.features)[0]
    assert quick[0] == pytest.approx(solution.plane @ [1, *sample.features[0]] + correlations @ solution.weights)


def as_a_spreadsheet_would(text, cell):
    functions = {"LN": np.log, "EXP": np.exp, "ABS": abs, "MIN": min, "MAX": max, "IF": lambda a, b, c: b if a else c}
    assert not re.search(r"[-+*/^][-+]", text)
    return eval(text.replace("^", "**"), functions | {"A1": cell})


@pytest.mark.parametrize("x", [-3.0, 0.7, 2.5, 40.0])
@pytest.mark.parametrize(
    "factor",
    [
        Linear(0),
        Power(0, 3, centre=-1.5, unit=2.0),
        Step(0, threshold=1.0, centre=2.0),
        Log(0, floor=0.01),
        Hinge(0, threshold=-1.0, mean=0.4, unit=0.5, digits=2),
        Polynomial(0, Log(0, 0.01), -0.5, 2.0, (0.1, -0.2, 0.3), (1.0, 0.8, 0.9), (-2.0, 2.0)),
    ],
    ids=lambda factor: type(factor).__name__,
)
def test_a_factor_has_the_same_value_in_a_spreadsheet(factor, x):
    assert as_a_spreadsheet_would(factor.in_spreadsheet("A1"), x) == pytest.approx(factor.values(np.array(x)))


@pytest.mark.parametrize("value", [-1.0, 9.0])
def test_a_scale_has_the_same_value_in_a_spreadsheet(value):
    scale = Scale(is_log=True, multiplier=-1.1, ceiling=3.0)
    assert as_a_spreadsheet_would(scale.in_spreadsheet("A1"), value) == pytest.approx(-1.1 * np.exp(min(value, 3)))
