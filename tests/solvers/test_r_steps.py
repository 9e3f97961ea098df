import numpy as np
import pytest
from numpy.testing import assert_allclose

import pyglmsens as gs
from validation.benchmarks import real_data
from validation.suite.family_cases import VARIANTS, family_data

pytestmark = pytest.mark.live_r


@pytest.mark.parametrize("variant", real_data.VARIANTS)
@pytest.mark.parametrize(
    ("shape", "option"), [("wide", "plain"), ("tall", "weights"), ("tall", "factors"), ("tall", "raw")]
)
def test_default_fits_take_the_steps_of_r(variant, shape, option):
    found = real_data.compare(real_data.simulated_case(variant, shape, option))
    assert found.holds, found


@pytest.mark.parametrize("variant", ["binomial", "poisson", "multinomial"])
@pytest.mark.parametrize("option", ["offset", "limits", "ridge", "sparse"])
def test_options_change_the_steps_as_in_r(variant, option):
    found = real_data.compare(real_data.simulated_case(variant, "tall", option))
    assert found.holds, found


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.filterwarnings("ignore::pyglmsens.FitWarning")
def test_separated_classes_meet_the_bounds_that_r_puts_on_probabilities(classes):
    random = np.random.RandomState(0)
    X = random.normal(size=(70, 5))
    y = X[:, :classes].argmax(axis=1)
    options = {"family": "binomial" if classes == 2 else "multinomial", "nlambda": 8, "lambda_min_ratio": 0.002}
    ours, theirs = (gs.glmnet(X, y, backend=backend, **options) for backend in ("native", "r"))
    assert ours.predict(X, type="response").min() < 1e-12
    assert ours.npasses == theirs.npasses
    assert_allclose(ours.beta, theirs.beta, rtol=0, atol=1e-9)


@pytest.mark.parametrize("variant", real_data.VARIANTS)
def test_long_correlated_columns_take_the_steps_of_r(variant):
    """Passes over this many rows go to and fro and in tiles, and slow sweeps go through a block of products."""
    options = VARIANTS[variant] | {"nfolds": 3, "nlambda": 20, "seed": 1}
    X, y = family_data(options["family"], 1003, 11, 8)
    X = X + 3 * X[:, :1]
    ours, theirs = (gs.cv_glmnet(X, y, backend=backend, **options) for backend in ("native", "r"))
    assert ours.fit.npasses == theirs.fit.npasses
    assert_allclose(ours.cvm, theirs.cvm, rtol=1e-9)
