import numpy as np
import pytest
from statsmodels.genmod import families
from statsmodels.genmod.families import links
from statsmodels.genmod.generalized_linear_model import GLM

import pyglmsens as gs
from tests.mirror.in_r import BACKENDS, assert_close, in_r

pytestmark = pytest.mark.live_r

AT_THE_OPTIMUM = 1e-5
R_TIGHT = "control = list(thresh = 1e-18, epsnr = 1e-17, mxitnr = 500, maxit = 1e7)"
# Breaks in yarn by wool and tension, cars' miles to the gallon, and infertility after abortions.
COUNTS = "list(x = model.matrix(breaks ~ wool * tension, warpbreaks)[, -1], y = warpbreaks$breaks)"
AMOUNTS = "list(x = data.matrix(mtcars[2:7]), y = mtcars$mpg)"
CASES_AND_CONTROLS = "list(x = data.matrix(infert[c(1:4, 6)]), y = infert$case)"

CASES = {
    "gaussian()": (families.Gaussian(), AMOUNTS),
    "gaussian('log')": (families.Gaussian(links.Log()), AMOUNTS),
    "Gamma('log')": (families.Gamma(links.Log()), AMOUNTS),
    "inverse.gaussian('log')": (families.InverseGaussian(links.Log()), AMOUNTS),
    "binomial()": (families.Binomial(), CASES_AND_CONTROLS),
    "binomial('probit')": (families.Binomial(links.Probit()), CASES_AND_CONTROLS),
    "binomial('cloglog')": (families.Binomial(links.CLogLog()), CASES_AND_CONTROLS),
    "quasipoisson()": (families.Poisson(), COUNTS),
}


@BACKENDS
@pytest.mark.parametrize("in_r_terms", CASES)
def test_a_statsmodels_family_is_rs_family_object(in_r_terms, backend):
    family, source = CASES[in_r_terms]
    data = in_r(source)
    X = data["x"]
    y = data["y"]
    weights = 1.0 + np.arange(len(y)) % 3
    options = {"nlambda": 6, "lambda_min_ratio": 0.05, "nfolds": 3, "thresh": 1e-18, "maxit": 10**7}
    cv = gs.cv_glmnet(X, y, family=family, weights=weights, seed=1, backend=backend, **options)
    theirs = in_r(
        f"""set.seed(1)
        cv <- cv.glmnet(x, y, family = {in_r_terms}, weights = w, nlambda = 6, lambda.min.ratio = 0.05, nfolds = 3,
                        {R_TIGHT})
        list(lambda = cv$lambda, coef = coef(cv$glmnet.fit), deviance = deviance(cv$glmnet.fit), cvm = cv$cvm,
             mean = predict(cv, x, s = "lambda.min", type = "response"), assessed = assess.glmnet(cv, x, y))""",
        x=X,
        y=y,
        w=weights,
    )
    assert_close(cv.lambdas, theirs["lambda"], AT_THE_OPTIMUM)
    assert_close(cv.fit.coef(), theirs["coef"], AT_THE_OPTIMUM)
    assert_close(cv.fit.deviance, theirs["deviance"], AT_THE_OPTIMUM)
    assert_close(cv.cvm, theirs["cvm"], AT_THE_OPTIMUM)
    assert_close(cv.predict(X, "lambda.min", type="response"), theirs["mean"], AT_THE_OPTIMUM)
    for name, value in theirs["assessed"].items():
        assert_close(gs.assess(cv, X, y)[name], value, AT_THE_OPTIMUM)


def test_the_negative_binomial_is_statsmodels_own_on_both_backends():
    data = in_r(COUNTS)
    X = data["x"]
    y = np.maximum(data["y"] - 15, 0)
    family = families.NegativeBinomial(alpha=0.5)
    options = {"family": family, "lambdas": [0.3, 0.1, 0.01, 0], "nfolds": 3, "thresh": 1e-18, "seed": 1}
    native = gs.cv_glmnet(X, y, **options)
    by_r = gs.cv_glmnet(X, y, backend="r", **options)
    unpenalised = GLM(y, np.column_stack([np.ones(len(y)), X]), family=family).fit(tol=1e-14)
    for cv in native, by_r:
        assert_close(cv.coef(0), unpenalised.params, AT_THE_OPTIMUM)
        assert_close(cv.fit.deviance[-1], unpenalised.deviance)
    assert_close(native.fit.beta, by_r.fit.beta, AT_THE_OPTIMUM)
    assert_close(native.cvm, by_r.cvm, AT_THE_OPTIMUM)
