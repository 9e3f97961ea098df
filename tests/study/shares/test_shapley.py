from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import pyglmsens as gs
from pyglmsens.study.shares.shapley_linear import linear_parts
from tests.study.shares.known import ISHIGAMI, ISHIGAMI_INDICES, exactly, fitted, ishigami


def by_definition(value, count):
    """Average each input's gain over every order."""
    shares = np.zeros(count)
    for order in permutations(range(count)):
        values = [value(tuple(sorted(order[:k]))) for k in range(count + 1)]
        shares[list(order)] += np.diff(values)
    return shares / shares.sum()


def of_normal_plane(correlation, slopes):
    pulls = correlation @ slopes

    def value(known):
        known = list(known)
        return pulls[known] @ np.linalg.pinv(correlation[np.ix_(known, known)]) @ pulls[known] if known else 0.0

    return by_definition(value, len(slopes))


def normal(correlation):
    return gs.InputSpace.normal(dict.fromkeys("abcdefgh"[: len(correlation)], 0.0), correlation)


@settings(max_examples=15)
@given(st.integers(2, 5), st.integers(1, 6), st.integers(0, 1000))
def test_a_planes_effects_equal_their_definition_even_with_singular_correlations(count, rank, seed):
    random = np.random.RandomState(seed)
    correlation = np.corrcoef(random.normal(size=(count, rank + 1)))
    slopes = random.normal(size=count)
    found = linear_parts(correlation, slopes)
    assert found.variance == pytest.approx(slopes @ correlation @ slopes)
    assert_allclose(found.parts / found.variance, of_normal_plane(correlation, slopes), atol=1e-3)


@pytest.mark.parametrize("make", [fitted, exactly])
@pytest.mark.parametrize("rho", [-0.6, 0.9])
def test_a_sum_of_correlated_inputs_has_its_closed_form(make, rho):
    space = normal([[1, 0, 0], [0, 1, rho], [0, rho, 1]])
    study = make(lambda X: X.a + X.b + X.c, space, 400)
    truth = np.array([1, 1 + rho, 1 + rho]) / (3 + 2 * rho)
    assert_allclose(study.shapley(space).share, truth, atol=0.006)
    assert_allclose(study.shapley().share, truth, atol=0.02)
    assert study.shares().kind == "shapley"


def test_a_product_with_a_correlated_factor_has_its_closed_form():
    space = normal([[1, 0, 0.8], [0, 1, 0], [0.8, 0, 1]])
    values = {(): 0, (0,): 1, (1,): 0, (2,): 0.64, (0, 1): 1.64, (0, 2): 1, (1, 2): 1.64, (0, 1, 2): 2}
    truth = by_definition(values.get, 3)
    table = fitted(lambda X: X.a + X.b * X.c, space, interactions=True).shapley(space)
    assert_allclose(table.share, truth, atol=0.006)
    assert ((table.lower <= truth) & (truth <= table.upper)).all()


@pytest.mark.parametrize("make", [exactly, lambda *given: fitted(*given, 500, degree=12, interactions=True)])
def test_independent_inputs_split_an_interaction_evenly(make):
    assert_allclose(make(ishigami, ISHIGAMI).shapley(ISHIGAMI).share, ISHIGAMI_INDICES.mean(axis=1), atol=0.006)


@pytest.mark.parametrize("options", [{}, {"degree": 2}])
def test_aliases_split_their_credit_evenly_whichever_the_fit_uses(options):
    X = gs.sample({"a": (-1, 1), "c": (-1, 1), "idle": (0, 1)}, 200, seed=1).assign(b=lambda X: 5 - 2 * X.a)
    study = fitted(lambda X: 3**0.5 * X.a + X.c, X, **options)
    assert_allclose(study.shares().table.share, [0.375, 0.25, 0, 0.375], atol=0.01)
    together = study.shares(groups={"pair": ["a", "b"]})
    assert together.kind == "total"
    assert together.table.share["pair"] == pytest.approx(0.75, abs=0.005)
    assert study.shapley(groups={"pair": ["a", "b"]}).share["pair"] == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize("make", [fitted, exactly])
def test_the_fractions_of_a_mixture_get_the_shares_of_its_covariance(make):
    X = pd.DataFrame(np.random.RandomState(0).dirichlet(np.ones(4), 1500), columns=list("abcd"))
    slopes = np.array([3.0, 1.0, 0.0, 0.0])
    truth = of_normal_plane(np.eye(4) * 4 / 3 - 1 / 3, slopes)  # its conditional means are straight lines too
    assert_allclose(make(lambda X: X @ slopes, X).shapley().share, truth, atol=0.02)


# A normal score tells more than the level that it falls in, so the copula credits the text with a little too much.
@pytest.mark.parametrize(("make", "tolerance"), [(fitted, 0.002), (exactly, 0.04)])
def test_text_that_follows_a_switch_shares_its_credit(make, tolerance):
    random = np.random.RandomState(0)
    cooled = np.arange(600) % 2
    agrees = random.rand(600) < 0.9
    X = pd.DataFrame({"cooled": cooled * 1.0, "site": np.where(agrees == cooled, "north", "south")})
    squared = np.corrcoef(cooled, X.site == "north")[0, 1] ** 2
    assert_allclose(make(lambda X: X.cooled, X).shapley().share, [1 - squared / 2, squared / 2], atol=tolerance)


def test_a_thousand_inputs_correlated_in_pairs_get_their_closed_form():
    count = 1000
    slopes = np.zeros(count)
    slopes[[0, 500]] = [2, 1]
    correlation = np.kron(np.eye(count // 2), [[1, 0.8], [0.8, 1]])
    X = np.random.RandomState(0).normal(size=(300, count)) @ np.linalg.cholesky(correlation).T
    shares = gs.analyze(X, X @ slopes, degree=1, n_boot=0, seed=1).shares().table.share.to_numpy()
    assert_allclose(shares[[0, 1, 500, 501]], np.outer([0.8, 0.2], [0.68, 0.32]).ravel(), atol=0.04)
    assert np.count_nonzero(shares) == 4


def test_a_few_orders_serve_for_many_correlated_inputs():
    count = 200
    slopes = np.append(10.0, np.zeros(count - 1))
    found = linear_parts(0.5 + 0.5 * np.eye(count), slopes)
    # Given s of the others, the first input keeps (s + 2) / (2 s + 2) of its variance.
    own = np.mean((np.arange(count) + 2) / (2 * np.arange(count) + 2))
    assert_allclose(found.parts / 100, [own, *[(1 - own) / (count - 1)] * (count - 1)], atol=0.012)


def test_in_a_long_chain_the_neighbours_of_a_strong_input_get_their_share():
    count = 400
    correlation = 0.8 ** np.abs(np.subtract.outer(np.arange(count), np.arange(count)))
    slopes = np.where(np.arange(count) % 4, 0.0, 0.004)
    slopes[0] = 1.0
    X = np.random.RandomState(0).normal(size=(300, count)) @ np.linalg.cholesky(correlation).T
    shares = gs.analyze(X, X @ slopes, degree=1, n_boot=0, seed=1).shares().table.share
    # The first input keeps what its nearest earlier neighbour leaves, and the d-th is that with chance 1 / (d (d + 1)).
    distances = np.arange(1, count)
    own = 1 - np.sum(0.64**distances / (distances * (distances + 1)))
    assert linear_parts(correlation, np.eye(count)[0]).parts[0] == pytest.approx(own, abs=0.02)
    assert shares.iloc[0] == pytest.approx(own, abs=0.06)
    assert shares.iloc[1] > 0.15


def test_a_curved_surrogate_of_many_correlated_inputs_keeps_the_share_of_a_product():
    random = np.random.RandomState(0)
    X = pd.DataFrame(random.normal(size=(1500, 24))).add_prefix("x")
    X["x3"] = 0.8 * X.x2 + 0.6 * X.x3
    shares = exactly(lambda X: 2 * X.x0 * X.x1 + X.x2 + X.x3 + X.iloc[:, 4:].sum(axis=1) / 10, X).shares().table.share
    assert_allclose(shares[:4], np.array([2, 2, 1.8, 1.8]) / 7.8, atol=0.03)


@pytest.mark.filterwarnings("ignore::pyglmsens.FitWarning")
@pytest.mark.parametrize("scale", [1e-60, 1e60])
@pytest.mark.parametrize("options", [{}, {"degree": 2}, {"method": "ridge"}])
@pytest.mark.parametrize("shape", [(3, 1), (5, 12), (30, 4)])
def test_every_gaussian_study_gets_shares_within_their_intervals(shape, options, scale):
    random = np.random.RandomState(1)
    X = pd.DataFrame(random.normal(size=shape)).add_prefix("x").assign(alias=lambda X: -X.x0, constant=1.0)
    X["text"] = np.resize(["p", "q", "p", "r"], len(X))
    for y in (X.x0 + 0.1 * random.normal(size=len(X)), np.ones(len(X)), random.normal(size=len(X))):
        table = gs.analyze(X, scale * y, n_boot=0, seed=1, **({"degree": 1} | options)).shares().table
        assert list(table.index) == list(X)
        assert ((table.lower >= 0) & (table.lower <= table.share) & (table.share <= table.upper)).all()
        assert table.share["constant"] == 0
