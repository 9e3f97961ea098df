import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import pyglmsens as gs
from pyglmsens.families import elementary, kernels, risk_sets
from pyglmsens.families.family import Family
from pyglmsens.families.poisson import Poisson
from pyglmsens.families.registry import family_named
from pyglmsens.runtime.jit import kernel

LINKS = sm.families.links
OBJECTS = [
    sm.families.Gamma(LINKS.Log()),
    sm.families.NegativeBinomial(alpha=0.5),
    sm.families.Binomial(LINKS.Probit()),
    sm.families.Binomial(LINKS.CLogLog()),
    sm.families.Binomial(LINKS.Cauchy()),
    sm.families.Poisson(LINKS.Sqrt()),
    sm.families.InverseGaussian(LINKS.Log()),
    sm.families.Gaussian(LINKS.Log()),
]


@kernel
def exponentials_and_logarithms(x, out):
    for i in range(len(x)):
        out[0, i] = elementary.exp(x[i])
        out[1, i] = elementary.log(abs(x[i]))


def test_our_exponential_and_logarithm_are_right_to_the_last_places():
    random = np.random.RandomState(0)
    x = np.concatenate([random.uniform(-700, 700, 5000), random.normal(size=5000), 10 ** random.uniform(-300, 0, 500)])
    exponentials_and_logarithms(x, found := np.empty((2, len(x))))
    assert_allclose(found, [np.exp(x), np.log(np.abs(x))], rtol=1e-15)


def partial_likelihood(y, eta, weights, efron):
    """The negative logarithm, straight from its definition."""
    loss = -(weights * y[:, 1]) @ eta
    for time, stratum in {(row[0], row[3]) for row in y[y[:, 1] * weights > 0]}:
        risks = weights * np.exp(eta) * (y[:, 3] == stratum) * (y[:, 2] < time) * (time <= y[:, 0])
        tied = (risks > 0) & (y[:, 0] == time) & (y[:, 1] > 0)
        left = efron * np.arange(tied.sum()) / tied.sum()
        loss += weights[tied].sum() * np.log(risks.sum() - left * risks[tied].sum()).mean()
    return loss


@given(st.integers(0, 9999), st.sampled_from(["breslow", "efron"]), st.sampled_from([(1, 1), (60, 0)]))
def test_the_cox_kernels_are_the_partial_likelihood_and_its_derivatives(seed, ties, kind):
    spread, has_starts = kind
    random = np.random.RandomState(seed)
    times = random.randint(1, 6, 14)
    starts = has_starts * np.floor(times * random.rand(14))
    y = np.column_stack([times, random.rand(14) < 0.7, starts, random.randint(2, size=14)]).astype(float)
    weights, eta, direction = random.randint(4, size=14) / 2, spread * random.randn(14), random.randn(14)
    rows = family_named("cox", cox_ties=ties).rows(y, weights, np.zeros((3, 1, 14)))
    rows.eta[0] = eta
    loss = kernels.evaluate(rows, kernels.EVERY_RESPONSE)
    risk_sets.bend(rows, direction, bent := np.empty(14))

    step = 1e-3
    behind, here, ahead = (
        partial_likelihood(y, eta + t * direction, weights, ties == "efron") for t in (-step, 0, step)
    )
    assert loss == pytest.approx(here, abs=1e-10)
    assert rows.pulls[0] @ direction == pytest.approx((behind - ahead) / (2 * step), abs=1e-4)
    assert bent @ direction == pytest.approx((behind - 2 * here + ahead) / step**2, abs=1e-4)


@pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.DomainWarning")
@pytest.mark.parametrize("family", OBJECTS, ids=lambda family: family_named(family).name)
def test_without_a_penalty_a_family_object_is_statsmodels(family):
    random = np.random.RandomState(1)
    X = random.uniform(size=(120, 3))
    y = 1.0 + random.poisson(np.exp(1 + X[:, 0]))
    if isinstance(family, sm.families.Binomial):
        y = 1.0 * (y > 5)
    expected = sm.GLM(y, sm.add_constant(X), family).fit(tol=1e-14)
    found = gs.glmnet(X, y, family=family, lambdas=[0], thresh=1e-20)
    assert_allclose(found.coef(0), expected.params, atol=1e-6)
    assert_allclose(found.predict(X, 0, type="response"), expected.fittedvalues, rtol=1e-6)
    assert found.nulldev * (1 - found.dev_ratio[0]) == pytest.approx(expected.deviance)


def test_a_family_that_r_lacks_is_refused_with_those_that_would_do():
    with pytest.raises(gs.InputError, match=r"Tweedie is not supported.*Gamma"):
        family_named(sm.families.Tweedie())
    with pytest.raises(gs.InputError, match=r"Gamma\(\)"):
        family_named(sm.families.Gamma)


@pytest.mark.parametrize("method", ["mean", "least_loss", "null_levels", "loss_kernel"])
def test_a_new_family_cannot_leave_out_what_has_no_safe_default(method):
    stated = {name: value for name, value in vars(Poisson).items() if callable(value) and name != method}
    with pytest.raises(TypeError, match=method):
        type("Incomplete", (Family,), stated)()
