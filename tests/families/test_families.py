import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics

import pyglmsens as gs
from pyglmsens.verify import optimality
from validation.suite.family_cases import VARIANTS, family_data

live = pytest.mark.live_r
every_variant = pytest.mark.parametrize("variant", VARIANTS.values(), ids=VARIANTS)
TIGHT = {"thresh": 1e-16, "maxit": 10**6}
UNPENALISED = {"lambdas": [0.1, 0.01, 0.0], **TIGHT}


def violation(path):
    return optimality.mirror_violation(path.task.problem, path.task.options, path)


def test_without_a_penalty_each_family_is_statsmodels():
    X, y = family_data("binomial", 200, 4, 1)
    expected = sm.GLM(y == "fails", sm.add_constant(X), sm.families.Binomial()).fit().params
    assert_allclose(gs.glmnet(X, y, family="binomial", **UNPENALISED).coef(0), expected, atol=1e-6)

    X, y = family_data("poisson", 200, 4, 2)
    exposure = np.linspace(-1, 1, 200)
    expected = sm.GLM(y, sm.add_constant(X), sm.families.Poisson(), offset=exposure).fit().params
    assert_allclose(gs.glmnet(X, y, family="poisson", offset=exposure, **UNPENALISED).coef(0), expected, atol=1e-6)

    X, y = family_data("multinomial", 200, 4, 3)
    expected = sm.MNLogit(y, sm.add_constant(X)).fit(disp=False).predict()
    found = gs.glmnet(X, y, family="multinomial", **UNPENALISED).predict(X, 0, type="response")
    assert_allclose(found, expected, atol=1e-6)

    X, y = family_data("mgaussian", 200, 4, 4)
    expected = np.linalg.lstsq(sm.add_constant(X), y, rcond=None)[0]
    assert_allclose(gs.glmnet(X, y, family="mgaussian", **UNPENALISED).coef(0), expected, atol=1e-6)


@pytest.mark.parametrize("ties", ["breslow", "efron"])
def test_tied_times_are_treated_as_statsmodels_treats_them(ties):
    X, y = family_data("cox", 200, 4, 5)
    assert len(np.unique(y[:, 0])) < 100
    expected = sm.PHReg(y[:, 0], X, y[:, 1], ties=ties).fit().params
    assert_allclose(gs.glmnet(X, y, family="cox", cox_ties=ties, **UNPENALISED).coef(0), expected, atol=1e-6)


@given(
    st.sampled_from(list(VARIANTS.values())),
    st.integers(0, 999),
    st.sampled_from([1, 0.5]),
    st.booleans(),
    st.booleans(),
)
def test_paths_are_optimal_and_sparse_storage_changes_nothing(variant, seed, alpha, standardize, limited):
    X, y = family_data(variant["family"], 70, 6, seed)
    random = np.random.RandomState(seed)
    X *= random.uniform(size=X.shape) < 0.5
    options = variant | TIGHT | {"alpha": alpha, "standardize": standardize, "weights": random.uniform(0.5, 2, 70)}
    options |= {"nlambda": 8, "lambda_min_ratio": 0.05, "upper_limits": 0.2 if limited else None}
    dense = gs.glmnet(X, y, **options)
    assert violation(dense) < 1e-6
    assert_allclose(gs.glmnet(sparse.csr_array(X), y, **options).beta, dense.beta, atol=1e-6)


def test_sparse_input_is_never_made_dense():
    X = sparse.random_array((100_000, 100_000), density=2e-5, rng=np.random.default_rng(0), format="csc")  # 80 GB dense
    strongest = np.diff(X.indptr).argmax()
    fit = gs.cv_glmnet(X, X[:, [strongest]].toarray().ravel(), nfolds=3, nlambda=3, lambda_min_ratio=0.5, seed=1)
    assert np.abs(fit.fit.beta[:, -1]).argmax() == strongest


@live
@pytest.mark.parametrize("ties", ["breslow", "efron"])
def test_at_the_default_threshold_r_is_no_nearer_the_optimum_of_a_cox_model(ties):
    X, y = family_data("cox", 120, 10, 1)
    variant = {"family": "cox", "cox_ties": ties}
    theirs = gs.glmnet(X, y, backend="r", **variant)
    ours, best = (gs.glmnet(X, y, lambdas=theirs.lambdas, **variant | more) for more in ({}, TIGHT))
    assert np.abs(ours.beta - best.beta).max() <= np.abs(theirs.beta - best.beta).max()


@live
def test_r_misses_the_optimum_of_several_responses_with_limits():
    X, y = family_data("mgaussian", 150, 10, 5008)
    options = {"family": "mgaussian", "lower_limits": -0.15, "upper_limits": 0.25, **TIGHT}
    assert violation(gs.glmnet(X, y, **options)) < 1e-6 < violation(gs.glmnet(X, y, backend="r", **options))


@live
@pytest.mark.parametrize("family", ["binomial", "cox"])
def test_a_validation_report_covers_other_families(family, tmp_path):
    result = gs.validate(*family_data(family, 100, 4, 6), family=family, nfolds=3, n_boot=1, seed=1)
    assert result.passed, result
    assert "PASSED" in result.report(tmp_path / "validation.html").read_text("utf-8")


def test_the_relaxed_end_is_least_squares_on_the_selected_columns(runs):
    X, y = runs
    path = gs.glmnet(X, y, relax=True, thresh=1e-20)
    s = path.lambdas[25]
    selected = X.columns[path.beta[:, 25] != 0]
    expected = sm.OLS(y, sm.add_constant(X[selected])).fit().params
    assert_allclose(path.coef(s, gamma=0)[selected], expected[selected], atol=1e-4)
    assert_allclose(path.coef(s, gamma=0.5), (path.coef(s, gamma=0) + path.coef(s)) / 2, atol=1e-4)
    cv = gs.cv_glmnet(X, y, relax=True, seed=1)
    assert list(X.columns[cv.coef()[1:] != 0]) == ["x1", "x2"]
    assert "gamma" in str(cv).lower()


def test_exact_refits_where_interpolation_is_wrong(runs):
    path = gs.glmnet(*runs, lambdas=[2, 0.001], thresh=1e-20)
    expected = gs.glmnet(*runs, lambdas=[0.3], thresh=1e-20).coef(0.3)
    assert_allclose(path.coef(0.3, exact=True), expected, atol=1e-8)
    assert np.abs(path.coef(0.3) - expected).max() > 0.01


def test_assessments_are_scikit_learns():
    X, y = family_data("binomial", 300, 5, 7)
    cv = gs.cv_glmnet(X[:200], y[:200], family="binomial", seed=1)
    X, y = X[200:], y[200:]
    chance, predicted = cv.predict(X, type="response"), cv.predict(X, type="class")
    found = gs.assess(cv, X, y).iloc[0]
    assert found["deviance"] == pytest.approx(2 * metrics.log_loss(y, chance))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(y, chance))
    assert found["class"] == pytest.approx(np.mean(predicted != y))
    assert_array_equal(gs.confusion(cv, X, y), pd.crosstab(predicted, y))
    curve = gs.roc(cv, X, y)
    assert metrics.auc(curve.FPR, curve.TPR) == pytest.approx(found["auc"])


@pytest.mark.parametrize("family", ["binomial", "multinomial"])
def test_new_rows_need_not_hold_every_class(family):
    X, y = family_data(family, 150, 4, 8)
    cv, rows = gs.cv_glmnet(X, y, family=family, seed=1), y == max(y)
    wrong = cv.predict(X[rows], type="class") != max(y)
    assert gs.assess(cv, X[rows], y[rows])["class"].item() == pytest.approx(wrong.mean())
    assert gs.confusion(cv, X[rows], y[rows]).loc[max(y), max(y)] == (~wrong).sum()
    with pytest.raises(gs.InputError, match=r"row 1 .* labels must be among"):
        gs.assess(cv, X[:2], [max(y), "other"])


@every_variant
def test_every_family_prints_plots_and_assesses(variant):
    X, y = family_data(variant["family"], 100, 4, 9)
    cv = gs.cv_glmnet(X, y, nfolds=4, relax=True, nlambda=10, seed=1, **variant)
    assert "Lambda" in str(cv)
    assert all(np.ravel(result.plot())[0].has_data() for result in (cv, cv.fit))
    first_measure = gs.assess(cv.fit, X, y).iloc[:, 0]
    assert first_measure.iloc[-1] < first_measure.iloc[0]


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_a_study_finds_the_inputs_that_drive_the_outcome(family, tmp_path):
    random = np.random.RandomState(3)
    X = pd.DataFrame(random.normal(size=(250, 8)), columns=list("abcdefgh"))
    eta = 1.2 * X.c - 0.8 * X.f
    y = {
        "binomial": np.where(2 * eta + random.logistic(size=250) > 0, "unstable", "stable"),
        "poisson": random.poisson(np.exp(eta)),
        "cox": np.column_stack([random.exponential(np.exp(-eta)), random.uniform(size=250) < 0.8]),
    }[family]
    study = gs.analyze(X, y, family=family, n_boot=5, seed=1)
    assert list(study.table.index[:2]) == ["c", "f"]
    assert study.table.effect["c"] > 0 > study.table.effect["f"]
    assert family in study.report(tmp_path / "study.html").read_text("utf-8").lower()


def test_separation_gives_a_finite_fit_and_a_warning():
    X = np.random.RandomState(0).normal(size=(40, 3))
    X[:, 0] += np.sign(X[:, 0])
    with pytest.warns(gs.FitWarning, match="separate"):
        assert np.isfinite(gs.glmnet(X, X[:, 0] > 0, family="binomial").beta).all()


def test_hopeless_responses_are_named():
    X = np.random.RandomState(0).normal(size=(40, 3))
    with pytest.raises(gs.InputError, match="rare"):
        gs.cv_glmnet(X, ["rare"] * 10 + ["common"] * 30, family="binomial", foldid=np.arange(40) // 10)
    with pytest.raises(gs.InputError, match=r"(?i)zero|\b0\b"):
        gs.glmnet(X, np.zeros(40), family="poisson")
    with pytest.raises(gs.InputError, match="event"):
        gs.glmnet(X, np.column_stack([np.arange(1, 41), np.zeros(40)]), family="cox")


def test_a_fold_without_events_leaves_a_finite_curve():
    X, y = family_data("cox", 80, 3, 10)
    foldid = np.arange(80) % 4
    y[foldid == 0, 1] = 0
    with pytest.warns(gs.FitWarning, match="no event"):
        assert np.isfinite(gs.cv_glmnet(X, y, family="cox", foldid=foldid, type_measure="C").cvm).all()
    assert np.isfinite(gs.cv_glmnet(X, y, family="cox", foldid=foldid).cvm).all()


def test_classes_and_responses_are_matched_by_name():
    X, y = family_data("binomial", 80, 3, 11)
    reordered = pd.Categorical(y, ["fails", "converges"])
    for labels in (reordered, pd.Series(reordered)):
        assert gs.glmnet(X, labels, family="binomial").classes == ("fails", "converges")
    with pytest.raises(gs.InputError, match="Use the binomial family"):
        gs.glmnet(X, y)

    X, y = family_data("mgaussian", 80, 3, 12)
    y = pd.DataFrame(y, columns=list("abc"))
    path = gs.glmnet(X, y, family="mgaussian")
    assert_array_equal(gs.assess(path, X, y[list("cab")]), gs.assess(path, X, y))
