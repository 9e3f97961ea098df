import os
import pickle

import numpy as np
import pandas as pd
import pytest

import pyglmsens as gs


@pytest.mark.parametrize("shape", [(1, 16_385), (1_048_576, 1)])
def test_a_table_too_large_for_a_sheet_is_refused_and_nothing_is_left(shape, tmp_path):
    with pytest.raises(gs.InputError, match=r"xlsx holds at most.*\.csv"):
        gs.write_table(pd.DataFrame(np.zeros(shape)), tmp_path / "large.xlsx")
    assert list(tmp_path.iterdir()) == []


def test_a_workbook_keeps_no_break_spaces_and_spells_out_what_xml_forbids(tmp_path):
    gs.write_table(pd.DataFrame({"gap\u00a0mm": [1.5], "bell\a": [2.5]}), tmp_path / "runs.xlsx")
    assert list(gs.read_table(tmp_path / "runs.xlsx")) == ["gap\u00a0mm", "bell\\x07"]


@pytest.mark.parametrize(
    "derive",
    [
        lambda table: table,
        lambda table: table[table.x1 > 0].drop(columns="x2").assign(z=1).reset_index(drop=True),
        lambda table: pd.concat([table, table]),
        lambda table: table.merge(pd.DataFrame({"x1": table.x1, "z": 1})),
        lambda table: pickle.loads(pickle.dumps(table)),
    ],
    ids=["as read", "cut", "stacked", "merged", "pickled"],
)
def test_no_table_is_written_over_the_file_that_it_came_from(derive, runs, tmp_path):
    path = gs.write_table(runs[0], tmp_path / "runs.csv")
    before = path.read_bytes()
    with pytest.raises(gs.InputError, match="would be overwritten"):
        gs.write_table(derive(gs.read_table(path)), path)
    assert path.read_bytes() == before


def test_a_study_of_a_table_protects_the_tables_file(runs, tmp_path):
    path = gs.write_table(runs[0].assign(y=runs[1]), tmp_path / "runs.csv")
    table = gs.read_table(path, sep=",")
    study = gs.analyze(table.drop(columns="y"), table.y, method="ols", n_boot=0, seed=1)
    with pytest.raises(gs.InputError, match="would be overwritten"):
        study.export(path)


def test_a_read_only_folder_is_named(runs, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: path != tmp_path)  # permissions do not bind the superuser
    with pytest.raises(gs.InputError, match="is read-only"):
        gs.write_table(runs[0], tmp_path / "runs.csv")
