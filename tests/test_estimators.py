import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import Lasso
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

import pyglmsens as gs


@pytest.mark.filterwarnings("ignore::pyglmsens.FitWarning")
@pytest.mark.parametrize(
    "estimator",
    [gs.GlmnetRegressor(), gs.GlmnetRegressor(s=0.05, thresh=1e-24), gs.AdaptiveLasso(), gs.GlmnetClassifier()],
    ids=str,
)
def test_scikit_learn_accepts_the_estimator(estimator):
    outcomes = check_estimator(estimator, on_fail=None, on_skip=None)
    assert {one["check_name"]: one["exception"] for one in outcomes if one["status"] == "failed"} == {}


def test_estimators_give_the_numbers_of_the_functions(runs):
    assert_array_equal(
        gs.GlmnetRegressor(l1_ratio=0.5, random_state=4).fit(*runs).coef_,
        gs.cv_glmnet(*runs, alpha=0.5, seed=4).coef()[1:],
    )
    assert_array_equal(gs.AdaptiveLasso(random_state=4).fit(*runs).coef_, gs.adaptive_lasso(*runs, seed=4).beta)


def test_a_fixed_lambda_is_scikit_learns_lasso(runs):
    ours = gs.GlmnetRegressor(s=0.03, standardize=False, thresh=1e-20).fit(*runs)
    assert_allclose(ours.coef_, Lasso(alpha=0.03, tol=1e-14).fit(*runs).coef_, atol=1e-8)


def test_estimators_work_in_a_searched_pipeline(runs):
    X, y = runs
    pipeline = make_pipeline(
        PolynomialFeatures(include_bias=False),
        SelectFromModel(gs.AdaptiveLasso(random_state=0), threshold=1e-9),
        gs.GlmnetRegressor(random_state=0),
    )
    search = GridSearchCV(pipeline, {"glmnetregressor__l1_ratio": [0.5, 1]}, cv=3).fit(X, y + 2 * X.x3 * X.x4)
    assert search.best_score_ > 0.9


def test_a_splitter_sets_the_folds_if_it_partitions_the_rows(runs):
    assert_array_equal(gs.AdaptiveLasso(cv=KFold(4)).fit(*runs).result_.foldid, np.repeat([1, 2, 3, 4], 15))
    with pytest.raises(gs.InputError, match="exactly once"):
        gs.AdaptiveLasso(cv=TimeSeriesSplit()).fit(*runs)


@pytest.mark.parametrize("labels", [["fail", "Pass"], ["fail", "Marginal", "pass"]])
def test_a_classifier_keeps_scikit_learns_order_and_its_result_keeps_rs(runs, labels):
    X, y = runs
    codes = np.asarray(pd.qcut(y, len(labels), labels=False))
    named = np.array(labels)[codes]
    ours = gs.GlmnetClassifier(s=0.05).fit(X, named)
    by_rank = gs.GlmnetClassifier(s=0.05).fit(X, np.unique(named, return_inverse=True)[1])
    assert list(ours.result_.classes) == labels
    assert list(ours.classes_) == sorted(labels)
    assert_allclose(ours.coef_, by_rank.coef_, atol=1e-2)
    assert_allclose(ours.predict_proba(X), by_rank.predict_proba(X), atol=1e-2)
    assert get_scorer("roc_auc" if len(labels) == 2 else "roc_auc_ovr")(ours, X, named) > 0.85


def test_blocks_stay_together_in_the_adaptive_lassos_folds(runs):
    sites = np.arange(60) // 3
    folds = gs.AdaptiveLasso(random_state=0).fit(*runs, blocks=sites).result_.foldid
    assert pd.Series(folds).groupby(sites).nunique().max() == 1
