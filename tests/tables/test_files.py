import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import pyglmsens as gs
from pyglmsens.tables.files import table_from_text

CLEAN = "débit,fuel,k\n1234.5,MOX,1.25\n-0.5,None,\n3000,MOX,0.001\n"
EXPECTED = pd.DataFrame({"débit": [1234.5, -0.5, 3000], "fuel": ["MOX", "None", "MOX"], "k": [1.25, np.nan, 0.001]})
SAVED = {
    "clean": CLEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r").encode(),
    "Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").encode(),
    "German thousands": "débit;fuel;k\n1.234,5;MOX;1,25\n-0,5;None;\n3.000;MOX;0,001\n".encode(),
    "quoted thousands": 'débit,fuel,k\n"1,234.5",MOX,125%\n\u22120.5,None,#N/A\n"3,000",MOX,0.1%\n'.encode(),
    "Excel's hint": ("sep=|\n" + CLEAN.replace(",", "|")).encode(),
    "title": ("Runs of May, second set\n\n" + CLEAN).encode(),
    "padded title": ("Runs,,\n,,\n" + CLEAN + ",,\nSource: our code,,\n").encode(),
    "comments": ("# made by, our, code\n" + CLEAN.replace("\n3000", "\n# restarted\n3000")).encode(),
    "empty rows": CLEAN.replace("\n", "\n\n").encode(),
    "stray spaces": CLEAN.replace(",", " , ").encode(),
    "trailing separators": CLEAN.replace("\n", ",\n").encode(),
    "Fortran": "  débit   fuel  k\n 1.2345D+03 MOX 1.25d0\n -5.0D-01  None NaN\n 3.0E+03  MOX  1.0D-03\n".encode(),
    "many comments": ("# a setting\n" * 150 + CLEAN.replace("\n3000", "\n# again, with care\n3000")).encode(),
    "properties above": ("Author,Ann\nSeed,42\n" + CLEAN).encode(),
    "spaced, with a title": "A pin study\ndébit fuel k\n1234.5 MOX 1.25\n# stop\n-.5 None NA\n3e3 MOX .001".encode(),
    "savetxt": "# débit fuel k\n1234.5 MOX 1.25\n-0.5 None nan\n3000 MOX 0.001\n".encode(),
}


def assert_table(table):
    pd.testing.assert_frame_equal(table.reset_index(drop=True), EXPECTED, check_dtype=False, check_exact=True)


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_table(content, tmp_path):
    (tmp_path / "runs.csv").write_bytes(content)
    assert_table(gs.read_table(tmp_path / "runs.csv"))


def test_workbooks_and_parquet_give_the_same_table(tmp_path):
    EXPECTED.to_parquet(tmp_path / "runs.parquet")
    assert_table(gs.read_table(tmp_path / "runs.parquet"))
    with pd.ExcelWriter(tmp_path / "runs.xlsx") as book:
        EXPECTED.to_excel(book, sheet_name="runs", index=False, startrow=2, startcol=1)
        book.sheets["runs"]["A1"] = "A title"
        EXPECTED.head(1).to_excel(book, sheet_name="other")
    assert_table(gs.read_table(tmp_path / "runs.xlsx", sheet="runs"))
    with pytest.raises(gs.InputError, match="--sheet: runs, other"):
        gs.read_table(tmp_path / "runs.xlsx")


@pytest.mark.parametrize("text", ['"","a","k"\n"1",5,6\n"2",7,8\n', '"a" "k"\n"1" 5 6\n"2" 7 8\n'])
def test_row_names_from_r_get_a_column_of_their_own(text):
    assert table_from_text(text).to_dict("list") == {"Unnamed: 0": [1, 2], "a": [5, 7], "k": [6, 8]}


def test_rows_are_labelled_by_their_line():
    assert list(table_from_text("Title\na,b,c\n1,2,3\n\n4,5,6\n").index) == [3, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;k\n1,234;5\n2,500;6\n", r"Line 2 holds '1,234'.*--decimal"),
        ("1,2\n3,4\n5,6\n", "--header-line 0"),
        ("a,a,k\n1,2,3\n", "duplicate column names: 'a'"),
        ("a,k\n1,2\n3,4,5\n6,7\n8,9\n", "Line 3 has more values"),
        ("a,k\n" + "1,2\n" * 300 + "3,4,5\n", "Line 302"),
        ("a b k\n1 2 3\n4 6\n7 8 9\n1 1 1\n", "Line 3 has 2 values"),
        ("run,k\nA,1\nB,2\nTotal,3\n", "Line 4 is labelled 'Total'"),
        ("", "empty"),
        ("run,k\nA,1\nB,2\nMean,3\nStd,1\nn,2\n", "Line 4 is labelled 'Mean'"),
        ("MOX,6.09,3.15\nUO2,1.5,NA\nMOX,2.5,1.0\n", "--header-line 0"),
        ("a,k\n1.5,2,0\n2.5,3,1\n0.5,4,1\n", "Line 2 has more values"),
        ("v;a;k\n1.2;1,234;2,5\n", "'1,234'.*--decimal"),
        ("a\tk\n" + "1\t2\n" * 300 + "1,234\t2\n", "Line 302 holds '1,234'"),
        ('a,b,k\n1,"5 in,2\n2,x,3\n3,"6 in,4\n5,y,6\n', "quotation mark"),
    ],
)
def test_what_is_ambiguous_or_broken_is_explained(text, message):
    with pytest.raises(gs.InputError, match=message):
        table_from_text(text)


def test_options_settle_what_is_ambiguous():
    assert list(table_from_text("a;k\n1,234;5\n2,500;6\n", decimal=",").a) == [1.234, 2.5]
    assert list(table_from_text("a;k\n1,234;5\n2,500;6\n", decimal=".").a) == [1234, 2500]
    assert table_from_text("1,2\n3,4\n", header_line=0).to_dict("list") == {"V1": [1, 3], "V2": [2, 4]}


@given(
    st.lists(
        st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=3), min_size=1, max_size=5
    ),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", "."), (" ", ".")]),
)
def test_every_double_survives_a_file(rows, dialect):
    frame = pd.DataFrame([[0.5, 0.25, 1.5], *rows], columns=list("abc"))
    assert_array_equal(table_from_text(frame.to_csv(index=False, sep=dialect[0], decimal=dialect[1])), frame)


@pytest.mark.parametrize("sep", [",", ";", "\t", " "])
def test_lines_longer_than_the_largest_cell(sep, tmp_path):
    table = pd.DataFrame(np.random.RandomState(0).uniform(size=(3, 7500))).add_prefix("x")
    table.to_csv(tmp_path / "wide.csv", sep=sep, index=False)
    assert_array_equal(gs.read_table(tmp_path / "wide.csv"), table)
