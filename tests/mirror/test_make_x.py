import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pyglmsens as gs
from tests.mirror.in_r import in_r

TRAIN = pd.DataFrame(
    {
        "depth": [1.0, None, 3.0, 4.0],
        "soil": ["sand", "clay", None, "sand"],
        "wet": [True, False, True, None],
        "grade": pd.Categorical(["low"] * 4, ["low", "high"]),
    }
)
TEST = pd.DataFrame({"grade": ["top", "low"], "wet": [True, False], "soil": ["loam", None], "depth": [None, 9.0]})
IN_R = """
train <- data.frame(depth = c(1, NA, 3, 4), soil = c("sand", "clay", NA, "sand"), wet = c(TRUE, FALSE, TRUE, NA),
                    grade = factor(rep("low", 4), c("low", "high")))
test <- data.frame(depth = c(NA, 9), soil = c("loam", NA), wet = c(TRUE, FALSE), grade = c("top", "low"))
"""


@pytest.mark.live_r
@pytest.mark.parametrize("impute", [False, True])
def test_columns_names_and_filled_cells_are_those_of_r(impute):
    theirs = in_r(
        IN_R + "both <- makeX(train, test, na.impute = i > 0); one <- makeX(train, na.impute = i > 0);"
        "c(both, list(names = colnames(both$x), one = one))",
        i=impute,
    )
    train, test = gs.make_x(TRAIN, impute, test=TEST)
    assert list(train) == list(test) == list(theirs["names"])
    assert_allclose(train, theirs["x"])
    assert_allclose(test, theirs["xtest"])
    assert_allclose(gs.make_x(TRAIN, impute), theirs["one"])


@pytest.mark.parametrize("impute", [False, True])
def test_the_sparse_form_holds_the_same_numbers(impute):
    assert_array_equal(gs.make_x(TRAIN, impute, sparse=True).toarray(), gs.make_x(TRAIN, impute))


def test_levels_are_in_r_order_and_names_stay_distinct():
    table = pd.DataFrame({"a": ["Pass", "fail", "fail"], "afail": [1, 2, 3]}, index=[7, 8, 9])
    made = gs.make_x(table)
    assert list(made) == ["afail", "aPass", "(afail)"]
    assert list(made.index) == [7, 8, 9]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gs.make_x(TRAIN, test=TEST[["wet"]]), "test lacks 'depth'"),
        (lambda: gs.make_x(TRAIN.assign(depth=np.nan), impute=True), "'depth' is empty"),
        (lambda: gs.make_x(TRAIN.assign(depth=[1, 2, "n/a", 4])), "where a number is expected"),
        (lambda: gs.make_x(TRAIN, TEST), "test="),
    ],
)
def test_unusable_tables_are_refused_with_the_cure(call, message):
    with pytest.raises(gs.InputError, match=message):
        call()
