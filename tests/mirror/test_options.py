import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyglmsens as gs
from pyglmsens.mirror.keywords import PathKeywords
from pyglmsens.problem.options import check_path_options
from tests.mirror.in_r import BACKENDS, assert_close, in_r


@pytest.fixture
def noisy():
    random = np.random.RandomState(2)
    X = random.normal(size=(80, 12))
    return X, X[:, 0] - 0.5 * X[:, 1] + 0.3 * X[:, 2] + random.normal(size=80)


def test_the_three_lists_of_path_options_agree():
    checked = check_path_options.__kwdefaults__
    assert list(PathKeywords.__annotations__) == list(checked)
    assert {name: inspect.signature(gs.glmnet).parameters[name].default for name in checked} == checked


def test_labels_are_ordered_by_their_letters_before_their_case(noisy):
    X, y = noisy
    fit = gs.glmnet(X, np.where(y > 0, "Pass", "fail"), family="binomial")
    assert fit.classes == ("fail", "Pass")
    assert_array_equal(fit.beta, gs.glmnet(X, y > 0, family="binomial").beta)
    own_order = pd.Categorical(np.where(y > 0, "Pass", "fail"), ["Pass", "fail"])
    assert gs.glmnet(X, own_order, family="binomial").classes == ("Pass", "fail")


@pytest.mark.live_r
@BACKENDS
def test_a_relaxed_result_chooses_gamma_as_r_does(noisy, backend):
    X, y = noisy
    cv = gs.cv_glmnet(X, y, relax=True, seed=1, backend=backend)
    assert cv.relaxed.gamma_min != cv.relaxed.gamma_1se != 1
    asked = [("lambda.min", None), ("lambda.1se", "gamma.min"), ("lambda.min", 0.3), (0.1, None), (0.1, "gamma.min")]
    calls = [f"coef(cv, s = {s!r}{f', gamma = {gamma!r}' if gamma else ''})" for s, gamma in asked]
    theirs = in_r(f"set.seed(1); cv <- cv.glmnet(x, y, relax = TRUE); list({', '.join(calls)})", x=X, y=y)
    for (s, gamma), expected in zip(asked, theirs, strict=True):
        assert_close(cv.coef(s, gamma=gamma), expected)


@pytest.mark.live_r
@BACKENDS
def test_a_path_gives_the_deviance_positions_and_refits_of_r(noisy, backend):
    X, y = noisy
    fit = gs.glmnet(X, y, backend=backend)
    theirs = in_r(
        """fit <- glmnet(x, y)
        list(deviance = deviance(fit), nonzero = unname(predict(fit, type = "nonzero", s = c(0.5, 0.1))),
             relaxed = relax.glmnet(fit, x = x, y = y)$relaxed$beta, plain = coef(bigGlm(x, y)))""",
        x=X,
        y=y,
    )
    assert_close(fit.deviance, theirs["deviance"])
    assert [list(one + 1) for one in fit.predict(s=[0.5, 0.1], type="nonzero")] == list(map(list, theirs["nonzero"]))
    assert_close(fit.relax().relaxed.beta, theirs["relaxed"])
    assert_close(gs.glmnet(X, y, lambdas=[0], backend=backend).coef(), theirs["plain"])


def test_nonzero_positions_are_by_class_unless_the_classes_share_them(noisy):
    X, y = noisy
    labels = pd.qcut(y, 3, ["low", "middle", "high"])
    fit = gs.glmnet(X, labels, family="multinomial", lambdas=[0.1])
    by_class = fit.predict(s=0.1, type="nonzero")
    assert {label: list(one) for label, one in by_class.items()} == {
        label: list(np.flatnonzero(column.iloc[1:])) for label, column in fit.coef(0.1).items()
    }
    assert list(fit.dfmat[:, 0]) == [len(one) for one in by_class.values()]
    grouped = gs.glmnet(X, labels, family="multinomial", type_multinomial="grouped", lambdas=[0.1])
    assert_array_equal(grouped.predict(s=0.1, type="nonzero"), np.flatnonzero(grouped.beta[0]))


def test_exclude_takes_names_positions_flags_and_functions_alike(runs):
    X, y = runs
    expected = gs.glmnet(X, y, penalty_factor={"x2": np.inf}).beta
    is_x2 = X.columns == "x2"
    for exclude in (
        "x2",
        [1],
        is_x2,
        pd.Series(is_x2, X.columns)[::-1],
        lambda X: X.columns == "x2",
        lambda X, **others: np.where(X.columns == "x2"),
        lambda X, y, name="x2": [name],
        lambda X, y, weights: X.corrwith(pd.Series(y)).idxmin(),
        lambda *data: len(data) - 2,
    ):
        assert_array_equal(gs.glmnet(X, y, exclude=exclude).beta, expected)


def test_a_function_as_exclude_sees_only_each_fit_s_own_rows(runs):
    X, y = runs
    labels = np.where(y > 0, "up", "down")
    seen = []
    cv = gs.cv_glmnet(
        X, labels, family="binomial", exclude=lambda X, y: seen.append((X.index, y)), lambdas=[0.2, 0.1], seed=1
    )
    assert len(seen) == 11
    for fold, (index, y_seen) in enumerate(seen):
        assert_array_equal(index, np.flatnonzero(cv.foldid != fold))
        assert_array_equal(y_seen, labels[index])


def test_the_null_fit_of_a_constant_response_selects_nothing(runs):
    with pytest.warns(gs.FitWarning, match="constant"):
        fit = gs.glmnet(runs[0], np.ones(60))
    assert [list(one) for one in fit.predict(type="nonzero")] == [[]]
    assert_allclose(fit.deviance, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fdev": 2}, "between 0 and 1"),
        ({"devmax": -1}, "between 0 and 1"),
        ({"mnlam": 0}, "at least 1"),
        ({"maxp": 3}, "relax=True"),
        ({"type_logistic": "newton"}, "Did you mean 'Newton'"),
        ({"exclude": [True, False]}, "2 flags for 8 columns"),
        ({"exclude": lambda X: [8]}, "positions run from 0 to 7"),
        ({"strata": np.arange(60) % 2}, "no meaning for the gaussian family"),
    ],
)
def test_a_bad_option_is_refused_with_the_cure(runs, options, message):
    with pytest.raises(gs.InputError, match=message):
        gs.cv_glmnet(*runs, **options)


@pytest.mark.live_r
@BACKENDS
@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("rule", [{"fdev": 0.01}, {"devmax": 0.2}, {"fdev": 0.5, "mnlam": 9}], ids=str)
def test_a_path_ends_where_rs_does(noisy, family, rule, backend):
    X, y = noisy
    y = {"gaussian": y, "binomial": y > 0, "poisson": np.floor(np.exp(y / 2))}[family]
    control = ", ".join(f"{name} = {value}" for name, value in rule.items())
    theirs = in_r(f"glmnet(x, y, family = '{family}', control = list({control}))$lambda", x=X, y=y)
    assert_close(gs.glmnet(X, y, family=family, backend=backend, **rule).lambdas, theirs)
    assert len(theirs) < len(gs.glmnet(X, y, family=family, backend=backend).lambdas)


@pytest.mark.live_r
@BACKENDS
def test_the_bounded_curvature_takes_rs_steps(noisy, backend):
    X, y = noisy
    theirs = in_r("glmnet(x, y, family = 'binomial', type.logistic = 'modified.Newton')$beta", x=X, y=y > 0)
    assert_close(gs.glmnet(X, y > 0, family="binomial", type_logistic="modified.Newton", backend=backend).beta, theirs)


@pytest.mark.live_r
@BACKENDS
@pytest.mark.parametrize(("n_rows", "limit"), [(80, {"maxp": 4}), (10, {})], ids=["maxp", "few rows"])
def test_points_with_too_many_columns_borrow_a_refit_as_in_r(noisy, n_rows, limit, backend):
    X, y = (part[:n_rows] for part in noisy)
    theirs = in_r(
        f"""fit <- glmnet(x, y, relax = TRUE{", maxp = 4" if limit else ""})
        list(coef = coef(fit, gamma = 0), last_line = utils::tail(utils::capture.output(print(fit)), 1))""",
        x=X,
        y=y,
    )
    fit = gs.glmnet(X, y, relax=True, backend=backend, **limit)
    assert_close(fit.coef(gamma=0), theirs["coef"])
    assert str(fit).splitlines()[len(fit.lambdas)] == theirs["last_line"][0]


@pytest.mark.live_r
@BACKENDS
@pytest.mark.parametrize("relax", [False, True])
def test_a_function_as_exclude_screens_each_fold_as_in_r(noisy, relax, backend):
    X, y = noisy
    factors = np.append(np.linspace(0.5, 2, 11), np.inf)

    def weakest(X, y):
        return np.argsort(np.abs(X.T @ y))[:7]

    cv = gs.cv_glmnet(X, y, exclude=weakest, penalty_factor=factors, relax=relax, seed=2, backend=backend)
    theirs = in_r(
        """weakest <- function(x, y, ...) order(abs(crossprod(x, y)))[1:7]
        set.seed(2); cv <- cv.glmnet(x, y, exclude = weakest, penalty.factor = factors, relax = relax > 0)
        list(cvm = cv$cvm, coef = coef(cv))""",
        x=X,
        y=y,
        factors=factors,
        relax=relax,
    )
    assert_close(cv.cvm, theirs["cvm"])
    assert_close(cv.coef(), theirs["coef"])


def test_screening_noise_inside_the_folds_does_not_flatter_it():
    random = np.random.RandomState(0)
    X = random.normal(size=(60, 500))
    y = random.normal(size=60)

    def all_but_ten(X, y):
        return np.argsort(np.abs(X.T @ y))[:-10]

    assert gs.cv_glmnet(X, y, exclude=all_but_ten(X, y), seed=1).cvm.min() < 0.7 * y.var()
    assert gs.cv_glmnet(X, y, exclude=all_but_ten, seed=1).cvm.min() > 0.95 * y.var()
