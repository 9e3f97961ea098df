import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pyglmsens as gs
from pyglmsens.tables.runs import Selection, select_response

X = pd.DataFrame(np.random.RandomState(0).uniform(size=(40, 3)), columns=list("abc"))
Y = pd.DataFrame({"y": 3 * X.a})
NUMBERS = range(1, 41)
NAMES = [f"case{k}" for k in NUMBERS]


def shuffled(table):
    return table.sample(frac=1, random_state=0, ignore_index=table.index.name is None)


@pytest.mark.parametrize(
    ("inputs", "outputs"),
    [
        (X, Y),
        (X.assign(run=NUMBERS), shuffled(Y.assign(Run=NUMBERS))),
        (X.rename_axis("run"), shuffled(Y.rename_axis("run"))),
        (X.set_axis(NAMES), Y.set_axis(NAMES).sort_index()),
        (X.assign(case=NAMES), Y.assign(folder=NAMES).sort_values("folder").reset_index(drop=True)),
        (shuffled(X.assign(run=NUMBERS)), Y.assign(run_id=NUMBERS)),
        (X.assign(run=NUMBERS), Y.assign(index=range(40))),
        (X.assign(run=NUMBERS), shuffled(Y.assign(run=NUMBERS))[:30]),
    ],
    ids=["position", "run", "named index", "text index", "folder", "run_id", "counted from 0", "some failed"],
)
def test_each_run_gets_its_own_response(inputs, outputs):
    runs = select_response(inputs, "y", Selection(responses=outputs))
    assert list(runs.X) == list("abc")
    assert len(runs.y) == len(outputs)
    assert_allclose(runs.y, 3 * runs.X.a)


def test_row_numbers_added_on_saving_do_not_outvote_the_run_numbers(tmp_path):
    X.assign(run=NUMBERS).to_csv(tmp_path / "x.csv")
    shuffled(Y.assign(run=NUMBERS)).to_csv(tmp_path / "y.csv")
    runs = select_response(tmp_path / "x.csv", "y", Selection(responses=tmp_path / "y.csv"))
    assert_allclose(runs.y, 3 * runs.X.a)


@pytest.mark.parametrize(
    ("inputs", "outputs", "message"),
    [
        (X.assign(run=NUMBERS), shuffled(Y.assign(task=NUMBERS)), r"'task' holds the inputs' 'run'.*ignore=\['task'\]"),
        (X, shuffled(Y.assign(run=NUMBERS)), "not in the order of 'run'"),
        (X, Y.assign(folder=sorted(NAMES)), "not in the order of 'folder'"),
        (X, Y.sample(frac=1, random_state=0), "same index labels in another order"),
        (X.assign(run=NUMBERS), Y.assign(run=range(40)), "one that the inputs lack"),
        (X, Y[:39], "40 rows of inputs but 39"),
    ],
)
def test_an_order_in_doubt_stops_the_analysis(inputs, outputs, message):
    with pytest.raises(gs.InputError, match=message):
        gs.analyze(inputs, "y", responses=outputs)


def test_ignoring_a_label_matches_by_position():
    selection = Selection(responses=Y.assign(task=np.roll(NUMBERS, 7)), ignore="task")
    assert_allclose(select_response(X.assign(run=NUMBERS), "y", selection).y, Y.y)


@pytest.mark.parametrize("x_header", ["", "a b c"])
@pytest.mark.parametrize("y_header", ["", "k"])
def test_either_file_may_lack_a_header(x_header, y_header, tmp_path):
    np.savetxt(tmp_path / "x.txt", X, header=x_header, comments="")
    np.savetxt(tmp_path / "y.txt", Y, header=y_header, comments="")
    runs = select_response(tmp_path / "x.txt", y_header or "V1", Selection(responses=tmp_path / "y.txt"))
    assert_allclose(runs.X, X)
    assert_allclose(runs.y, Y.y)


def test_the_numbers_that_pandas_writes_for_names_are_no_run(tmp_path):
    pd.DataFrame(X.to_numpy()).to_csv(tmp_path / "x.csv", index=False)
    pd.DataFrame(Y.to_numpy()).to_csv(tmp_path / "y.csv", index=False)
    with pytest.raises(gs.InputError, match="header_line"):
        gs.analyze(tmp_path / "x.csv", "V1", responses=tmp_path / "y.csv")


def test_a_row_of_units_does_not_make_the_run_number_an_input():
    units = pd.DataFrame({"a": ["m"], "b": "m", "c": "K", "run": "-"})
    inputs = pd.concat([units, X.assign(run=NUMBERS)], ignore_index=True)
    runs = select_response(inputs, "y", Selection(responses=Y.assign(run=NUMBERS)))
    pd.testing.assert_frame_equal(runs.X.reset_index(drop=True), X)
