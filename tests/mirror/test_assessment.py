import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import pyglmsens as gs
from tests.mirror.in_r import BACKENDS, assert_close, in_r

EXAMPLES = {
    "gaussian": "QuickStartExample",
    "binomial": "BinomialExample",
    "poisson": "PoissonExample",
    "multinomial": "MultinomialExample",
    "mgaussian": "MultiGaussianExample",
    "cox": "CoxExample",
}


def example(family):
    data = in_r(f"data({EXAMPLES[family]}, envir = environment()); {EXAMPLES[family]}")
    return data["x"][:100, :6], data["y"][:100].squeeze()


@pytest.mark.live_r
@pytest.mark.parametrize("family", EXAMPLES)
def test_a_fit_and_its_predictions_get_the_measures_of_r(family):
    X, y = example(family)
    weights = np.linspace(1, 4, 100)
    fit = gs.glmnet(X, y, family=family, nlambda=4, lambda_min_ratio=0.1)
    eta = fit.predict(X)
    response = "Surv(y[, 1], y[, 2])" if family == "cox" else "y"
    theirs = in_r(f"assess.glmnet(eta, newy = {response}, weights = w, family = '{family}')", eta=eta, y=y, w=weights)
    for ours in gs.assess(fit, X, y, weights=weights), gs.assess(eta, y=y, weights=weights, family=family):
        for name, values in theirs.items():
            assert_close(ours[name], values)


@pytest.mark.live_r
@BACKENDS
def test_held_out_predictions_give_the_curves_and_tables_of_r(backend):
    X, y = example("binomial")
    cv = gs.cv_glmnet(X, y, family="binomial", keep=True, nlambda=8, thresh=1e-14, seed=3, backend=backend)
    theirs = in_r(
        """set.seed(3)
        held <- cv.glmnet(x, y, family = "binomial", keep = TRUE, nlambda = 8, thresh = 1e-14)$fit.preval
        list(auc = assess.glmnet(held, newy = y, family = "binomial")$auc,
             roc = as.matrix(roc.glmnet(held, newy = y)[[4]]),
             table = unclass(confusion.glmnet(held, newy = y)[[4]]))""",
        x=X,
        y=y,
    )
    assert_close(gs.assess(cv.fit_preval, y=y, family="binomial").auc[1:], theirs["auc"][1 : len(cv.lambdas)])
    assert_close(gs.roc(cv.fit_preval, y=y)[3].iloc[1:], theirs["roc"])
    assert_array_equal(gs.confusion(cv.fit_preval, y=y)[3], theirs["table"])


@pytest.mark.live_r
def test_multinomial_predictions_give_the_table_of_r():
    X, y = example("multinomial")
    eta = gs.glmnet(X, y, family="multinomial", lambdas=[0.05, 0.01]).predict(X)
    theirs = in_r(
        "dimnames(eta) <- list(NULL, 1:3, NULL); unclass(confusion.glmnet(eta, newy = y, family = 'multinomial')[[2]])",
        eta=eta,
        y=y,
    )
    assert_array_equal(gs.confusion(eta, y=y)[1], theirs)
    assert_array_equal(gs.confusion(eta[..., 1], y=y, family="multinomial"), theirs)


def test_a_relaxed_fit_is_assessed_at_the_gamma_asked_for(runs):
    X, y = runs
    fit = gs.glmnet(X, y, relax=True)
    refit = np.polyval(np.polyfit(X.x1, y, 1), X.x1)  # only x1 is in the model at the second lambda
    assert gs.assess(fit, X, y, s=fit.lambdas[1], gamma=0).mse.item() == pytest.approx(np.mean((y - refit) ** 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gs.assess([1.0, 2.0], y=[1, 2]), "pass family="),
        (lambda: gs.assess([1.0, 2.0], [1, 2], family="gaussian"), "by name"),
        (lambda: gs.assess([1.0, 2.0], y=[1, 2], family="gaussian", s=0.1), "leave them out"),
        (lambda: gs.assess(None, y=[1, 2], family="gaussian"), "keep=True"),
        (lambda: gs.assess([1.0, 2.0], y=[1, 2, 3], family="gaussian"), "3 values"),
        (lambda: gs.assess([1.0, 2.0], y=[1, 2], family="gaussian", weights=[1, -1]), "0 or more"),
        (lambda: gs.confusion(np.zeros((6, 2)), y=list("abcabc"), family="multinomial"), "3 classes"),
        (lambda: gs.roc(np.zeros((6, 3)), y=list("abcabc"), family="multinomial"), "binomial"),
        (lambda: gs.roc(pd.Series([1.0, 2.0]), y=pd.Series([0, 1], index=[1, 0])), "another order"),
    ],
)
def test_unusable_predictions_are_refused_with_the_cure(call, message):
    with pytest.raises(gs.InputError, match=message):
        call()
