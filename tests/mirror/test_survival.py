import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import pyglmsens as gs
from pyglmsens.results.survival import _covering_sums
from tests.mirror.in_r import BACKENDS, assert_close, in_r

TIGHT = {"thresh": 1e-20, "maxit": 10**7}
R_TIGHT = "control = list(thresh = 1e-20, maxit = 1e7)"
AT_THE_OPTIMUM = 1e-5


@pytest.fixture(scope="module")
def heart():
    """The Stanford heart transplant study, in which a patient's row ends at a transplant and another starts."""
    data = in_r(
        """list(x = scale(data.matrix(heart[c("age", "year", "transplant")]), scale = FALSE),
                y = as.matrix(heart[c("start", "stop", "event")]), strata = heart$surgery)"""
    )
    random = np.random.RandomState(0)
    return data | {"w": random.uniform(0.5, 2, 172), "o": random.normal(0.2, 0.3, 172)}


def variant(heart, starts, strata):
    """Return y and the options for us, and the code that makes y in R."""
    code = "Surv(y[, 1], y[, 2], y[, 3])" if starts else "Surv(y[, 2], y[, 3])"
    y = heart["y"] if starts else heart["y"][:, 1:]
    if strata:
        return y, {"strata": heart["strata"]}, f"y <- stratifySurv({code}, strata);"
    return y, {}, f"y <- {code};"


SHAPES = pytest.mark.parametrize(("starts", "strata"), [(False, False), (True, False), (False, True), (True, True)])
TIES = pytest.mark.parametrize("ties", ["breslow", "efron"])


@pytest.mark.live_r
@BACKENDS
@SHAPES
@TIES
def test_fits_and_survival_curves_agree_with_r(heart, starts, strata, ties, backend):
    y, own, make_y = variant(heart, starts, strata)
    X = heart["x"]
    rows = [0, 1, 2] if not strata else [0, int(heart["strata"].argmax())]
    new = {"strata": heart["strata"][rows]} if strata else {}
    options = {"weights": heart["w"], "offset": heart["o"], "cox_ties": ties, "backend": backend, **TIGHT}
    fit = gs.glmnet(X, y, family="cox", **own, **options)
    theirs = in_r(
        f"""{make_y} fit <- glmnet(x, y, family = "cox", weights = w, offset = o, cox.ties = "{ties}", {R_TIGHT})
        curves <- function(...) survfit(fit, s = 0.02, x = x, y = y, weights = w, offset = o, ...)
        plain <- function(found) list(time = found$time, surv = found$surv)
        new <- curves(newx = x[rows, ], newoffset = o[rows]{", newstrata = strata[rows]" if strata else ""})
        average <- curves()
        list(lambda = fit$lambda, beta = fit$beta, deviance = deviance(fit),
             new = lapply(seq_along(rows), function(k) plain(new[k])),
             average = {"lapply(1:2, function(k) plain(average[k]))" if strata else "list(plain(average))"})""",
        rows=np.add(rows, 1),
        **heart,
    )
    assert_close(fit.lambdas, theirs["lambda"])
    assert_close(fit.beta, theirs["beta"], AT_THE_OPTIMUM)
    assert_close(fit.deviance, theirs["deviance"], AT_THE_OPTIMUM)
    ours = {"new": fit.survfit(X[rows], 0.02, offset=heart["o"][rows], **new), "average": fit.survfit(s=0.02)}
    for which, curves in ours.items():
        for (_, curve), expected in zip(curves.items(), theirs[which], strict=True):
            assert_close(curve.loc[expected["time"]], expected["surv"], AT_THE_OPTIMUM)


@pytest.mark.live_r
@BACKENDS
@SHAPES
@pytest.mark.parametrize("measure", ["deviance", "C"])
def test_cross_validation_agrees_with_r(heart, starts, strata, measure, backend):
    y, own, make_y = variant(heart, starts, strata)
    options = {"type_measure": measure, "nfolds": 4, "lambdas": [0.1, 0.05, 0.01], "backend": backend, **TIGHT}
    cv = gs.cv_glmnet(heart["x"], y, family="cox", seed=1, **own, **options)
    theirs = in_r(
        f"""{make_y} set.seed(1)
        cv.glmnet(x, y, family = "cox", type.measure = "{measure}", nfolds = 4, lambda = c(0.1, 0.05, 0.01),
                  {R_TIGHT})[c("cvm", "cvsd")]""",
        **heart,
    )
    assert_close(cv.cvm, theirs["cvm"], AT_THE_OPTIMUM)
    assert_close(cv.cvsd, theirs["cvsd"], AT_THE_OPTIMUM)


@pytest.mark.live_r
@SHAPES
@TIES
def test_measures_of_predictions_are_those_of_r(heart, starts, strata, ties):
    y, own, make_y = variant(heart, starts, strata)
    eta = heart["o"].round(1)  # with ties
    theirs = in_r(
        f"""{make_y} gradient <- coxgrad(eta, y, w, cox.ties = "{ties}")
        list(deviance = coxnet.deviance(eta, y, weights = w, cox.ties = "{ties}"), C = Cindex(eta, y, w),
             gradient = c(gradient),
             assessed = assess.glmnet(eta, newy = y, weights = w, family = "cox")$deviance)""",
        eta=eta,
        **heart,
    )
    options = {"weights": heart["w"], **own}
    assert_close(gs.c_index(eta, y, weights=heart["w"]), theirs["C"])
    assert_close(gs.cox_deviance(eta, y, cox_ties=ties, **options), theirs["deviance"])
    assert_close(gs.assess(eta, y=y, family="cox", **options).deviance, theirs["assessed"])
    assert_close(gs.cox_gradient(eta, y, cox_ties=ties, **options), theirs["gradient"])


@pytest.fixture
def lifetimes():
    random = np.random.RandomState(4)
    X = pd.DataFrame(random.normal(size=(50, 3)), columns=list("abc"), index=range(100, 150))
    y = pd.DataFrame({"time": random.exponential(np.exp(-X.a)), "status": random.binomial(1, 0.7, 50)}, index=X.index)
    return X, y


def test_every_coding_of_the_status_gives_one_fit(lifetimes):
    X, y = lifetimes
    expected = gs.glmnet(X, y.to_numpy(), family="cox").beta
    named = pd.DataFrame({"Event": y.status, "Time": y.time})
    for other in y.assign(status=y.status + 1), y.assign(status=y.status > 0), y[["status", "time"]], named:
        assert_array_equal(gs.glmnet(X, other, family="cox").beta, expected)


def test_without_effects_the_curve_is_that_of_nelson_and_aalen(lifetimes):
    X, y = lifetimes
    curves = gs.glmnet(X, y, family="cox", lambdas=[10]).survfit(X[:2], 10)
    hazard = (y.sort_values("time").status / np.arange(50, 0, -1)).cumsum()
    assert list(curves) == [100, 101]
    assert_allclose(curves[101], np.exp(-hazard))


def test_curves_do_not_depend_on_where_the_columns_are_centred(lifetimes):
    X, y = lifetimes
    near, far = (gs.glmnet(X + shift, y, family="cox", **TIGHT).survfit(X + shift, [0.1, 0.02]) for shift in (0, 1e4))
    assert near.shape == (50, 100)
    assert_allclose(far, near, atol=1e-7)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20), st.integers(-200, 200)), min_size=1))
def test_risk_sets_keep_small_risks_beside_huge_ones(rows):
    ends = np.sort(np.array(rows)[:, :2])
    risks = np.exp(np.array(rows)[:, 2])
    expected = [risks[(ends[:, 0] <= k) & (k <= ends[:, 1])].sum() for k in range(21)]
    assert_allclose(_covering_sums(ends[:, 0], ends[:, 1], risks, 21), expected, rtol=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: gs.glmnet(X, y.time, family="cox"), "start, stop, status"),
        (lambda X, y: gs.glmnet(X, y.assign(status=np.arange(50) % 3), family="cox"), "row 102 .* or 1 and 2"),
        (lambda X, y: gs.glmnet(X, y.to_numpy()[:, [0, 0, 1]], family="cox"), "before the stop"),
        (lambda X, y: gs.glmnet(X, y, family="cox", strata=[None, 1] * 25), "strata, row 100 is empty"),
        (lambda X, y: gs.glmnet(X, y, family="cox", strata="a"), "the column itself"),
        (lambda X, y: gs.adaptive_lasso(X, np.c_[y.time / 2, y], family="cox"), "only glmnet and cv_glmnet"),
        (lambda X, y: gs.glmnet(X, y.time).survfit(X, 0.1), "needs a Cox model"),
        (lambda X, y: gs.glmnet(X, y, family="cox").survfit(X, 0.1, strata=[1] * 50), "no strata"),
        (lambda X, y: gs.glmnet(X, y, family="cox", strata=X.b > 0).survfit(X, 0.1), "pass strata="),
        (lambda X, y: gs.assess(gs.glmnet(X, y, family="cox", strata=X.b > 0), X, y), "pass strata="),
        (lambda X, y: gs.glmnet(X, y, family="cox", strata=["a", "b"] * 25).survfit(X[:1], 0.1, strata=["c"]), "never"),
    ],
)
def test_unusable_survival_data_are_refused_with_the_cure(lifetimes, call, message):
    with pytest.raises(gs.InputError, match=message):
        call(*lifetimes)
