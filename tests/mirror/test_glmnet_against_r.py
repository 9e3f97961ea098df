import warnings
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyglmsens as gs
from tests.reference.answers import live_answers, stored_answers
from validation.suite.cases import OPTIONS, SHAPES, make_case, stored_cases

# Both sides take the same steps, so only rounding separates them.
SAME_DIGITS = 1e-8
ROUNDING = 8 * np.finfo(float).eps
CASES = stored_cases()


def assert_same(ours, theirs):
    assert_allclose(ours, theirs, rtol=0, atol=SAME_DIGITS * np.abs(theirs).max())


def assert_mirrors(case, r):
    cv = gs.cv_glmnet(case.X, case.y, seed=case.seed, keep=True, **case.options)
    assert_array_equal(cv.foldid, r["foldid"])
    assert_array_equal(cv.nzero, r["df"])
    # Where R's own curve is flat up to rounding, R lets rounding choose, and we take the largest such lambda.
    first_least = np.flatnonzero(r["cvm"] <= r["cvm"][r["index"][0] - 1] * (1 + ROUNDING))[0]
    assert [cv.index_min, cv.index_1se] == [first_least, r["index"][1] - 1]
    assert cv.fit.npasses == r["npasses"][0] or r["jerr"][0] < -10000
    for name in ("lambdas", "cvm", "cvsd"):
        assert_allclose(getattr(cv, name), r[name], rtol=SAME_DIGITS)
    for name in ("a0", "beta", "dev_ratio", "nulldev"):
        assert_same(getattr(cv.fit, name), r[name])
    assert_same(cv.fit_preval[0], r["first_preval"])
    assert_same(cv.coef(r["between"][0]), r["coef_between"])
    offset = case.options["offset"][:5] if "offset" in case.options else None
    assert_same(cv.predict(case.X[:5], offset=offset), r["predicted_1se"])
    assert str(cv.fit).startswith(r["printed_path"][0])
    if first_least == r["index"][0] - 1:
        assert str(cv).startswith(r["printed_cv"][0])


@pytest.mark.parametrize("case", CASES, ids=str)
def test_cross_validation_gives_the_stored_digits_of_r(case):
    assert_mirrors(case, stored_answers(case))


@pytest.mark.parametrize("case", CASES[:6], ids=str)
def test_a_single_path_gives_the_stored_digits_of_r(case):
    assert_same(gs.glmnet(case.X, case.y).beta, stored_answers(case)["beta"])


def random_case(seed):
    random = np.random.RandomState(seed)
    return make_case(random.choice(list(SHAPES)), *random.choice(list(OPTIONS), 3, replace=False), seed=seed)


@pytest.mark.live_r
@pytest.mark.parametrize("seed", range(40))
def test_random_combinations_of_options_give_the_digits_of_live_r(seed):
    case = random_case(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", gs.ConvergenceWarning)  # dfmax implies a pmax, which some of these reach
        assert_mirrors(case, live_answers(case))


@pytest.mark.live_r
@pytest.mark.parametrize("mode", ["covariance", "naive"])
@pytest.mark.parametrize("limit", [{"maxit": 40}, {"maxit": 41}, {"maxit": 150}, {"pmax": 9}], ids=str)
def test_limits_on_iteration_cut_the_path_where_r_does(limit, mode):
    case = replace(CASES[1], options={**limit, "type_gaussian": mode})
    with pytest.warns(gs.ConvergenceWarning, match=r"(all rows|fold \d+) .* at lambda number \d+"):
        assert_mirrors(case, live_answers(case))
