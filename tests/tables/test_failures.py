import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csc_array

import pyglmsens as gs
from pyglmsens.tables.codes import find_codes
from pyglmsens.tables.runs import Selection, select_response

RANDOM = np.random.RandomState(0)
EVEN = RANDOM.uniform(size=100)


@pytest.fixture
def table():
    X = pd.DataFrame(np.random.RandomState(1).uniform(size=(100, 3)), columns=["pressure", "depth", "radius"])
    return X.assign(fraction=(0.3 + 0.1 * X.pressure + 0.03 * X.radius).mask(X.pressure + X.depth > 1.3, -1))


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (0.3 + EVEN / 10, [-1] * 60),
        (0.3 + EVEN / 10, [-1]),
        (500 * EVEN, [-1] * 5),
        (EVEN - 0.5, [-999, -999, 1e99]),
        (EVEN, [-999.9, -1, -1]),
        (EVEN, [9.96921e36]),
        (1.2 + EVEN / 10, [0] * 4),
        (EVEN, [3600] * 4),
        (EVEN > 0.5, [-999]),
    ],
)
def test_a_code_in_a_response_is_found(values, codes):
    assert find_codes(np.r_[values, codes], is_response=True) == sorted(set(codes))


@pytest.mark.parametrize(
    "values",
    [
        np.maximum(EVEN - 0.4, 0),
        np.r_[np.zeros(60), 100 + 400 * EVEN],
        np.clip(4 * EVEN - 2, -1, 1),
        np.r_[EVEN, 37.25],
        np.exp(3 * RANDOM.normal(size=100)),
        1e24 * np.exp(RANDOM.normal(size=100)),
        np.arange(100) % 20 - 1,
        np.arange(100) % 3 - 1,
        RANDOM.poisson(3, 100),
    ],
    ids=["floor", "off or on", "clipped", "outlier", "long tail", "huge", "scale from -1", "three levels", "counts"],
)
def test_floors_tails_and_levels_are_data(values):
    assert find_codes(values.astype(float), is_response=True) == []


@given(st.lists(st.floats(width=64), max_size=30))
def test_any_column_can_be_searched_and_codes_lie_at_its_ends(values):
    codes = find_codes(np.array(values), is_response=True)
    others = [value for value in values if np.isfinite(value) and value not in codes]
    assert all(code < min(others) or code > max(others) for code in codes)


def test_a_code_stops_the_analysis_with_both_ways_on(table):
    X, y = table.drop(columns="fraction"), table.fraction
    for arguments in ((table, "fraction"), (X, y), (X.to_numpy(), y.to_numpy()), (csc_array(X), y.tolist())):
        with pytest.raises(gs.InputError, match=r"exactly -1 .*failed=-1\..*failed=\[\]"):
            gs.analyze(*arguments)


def test_failed_runs_leave_every_role(table):
    kept = (table.fraction != -1).to_numpy()
    X = table.drop(columns="fraction").to_numpy()
    by_name = select_response(table.assign(w=EVEN), "fraction", Selection(failed=-1, weights="w", blocks=range(100)))
    by_value = select_response(csc_array(X), table.fraction, Selection(failed=[-1], weights=EVEN, blocks=range(100)))
    for runs in (by_name, by_value):
        assert_array_equal(csc_array(runs.X).toarray(), X[kept])
        assert_array_equal(runs.y, table.fraction[kept])
        assert_array_equal(runs.weights, EVEN[kept])
        assert_array_equal(runs.blocks, np.flatnonzero(kept))
        assert runs.notes[0].startswith(f"Left out {(~kept).sum()} failed runs")


def test_weights_in_another_order_are_not_hidden_by_the_cut(table):
    with pytest.raises(gs.InputError, match="another order"):
        select_response(table, "fraction", Selection(failed=-1, weights=pd.Series(EVEN)[::-1]))


def test_no_codes_keeps_every_run_and_other_codes_leave_a_note(table):
    assert select_response(table, "fraction", Selection(failed=[])).notes == ()
    runs = select_response(table, "fraction", Selection(failed=-999))
    assert len(runs.y) == 100
    assert "taken as real" in runs.notes[0]


def test_a_code_in_an_input_is_found_but_a_setting_is_not_taken_for_it(table):
    table = table.assign(fraction=EVEN, switch=[-1, 1] * 50, heater=np.where(EVEN < 0.5, 0, 20 + EVEN))
    assert len(select_response(table, "fraction", Selection()).y) == 100
    table.loc[[3, 7], "depth"] = -1.0
    with pytest.raises(gs.InputError, match="'depth' is exactly -1 in 2 runs"):
        select_response(table, "fraction", Selection())
    assert select_response(table, "fraction", Selection(failed=[-1, 0])).failed == (3, 7)


def test_words_and_infinities_mark_failed_runs(table):
    y = pd.Series(EVEN, dtype=object)
    y[[1, 2, 3]] = ["ERR", np.inf, -np.inf]
    runs = select_response(table.assign(fraction=y), "fraction", Selection(failed="ERR"))
    assert runs.failed == (1, 2, 3)
    assert runs.y.dtype == float


def test_each_failed_run_has_its_reason():
    errors = [None, "Timed out", None, None, None]
    table = pd.DataFrame({"run": range(1, 6), "a": EVEN[:5], "run_error": errors, "k": [1, None, None, -1, 2]})
    runs = select_response(table.assign(run_seconds=1.0), "k", Selection(failed=-1))
    assert dict(zip(runs.failed, runs.failure_reasons, strict=True)) == {
        2: "Timed out",
        3: "no value",
        4: "the code -1",
    }
    assert select_response(table.assign(run_seconds=1.0), "failed", Selection()).is_failure_flag
