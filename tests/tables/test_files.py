import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import pyglmsens as gs
from pyglmsens.tables.cells import table_from_text
from pyglmsens.tables.plain import plain_table
from pyglmsens.tables.provenance import Reading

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
    "COMSOL": ("% Model,pin.mph\n% Table,Table 1\n% " + CLEAN).encode(),
    "a run put aside": CLEAN.replace("\n3000", "\n# 17,MOX,2\n3000").encode(),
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
    with pytest.raises(gs.InputError, match="runs, other with sheet="):
        gs.read_table(tmp_path / "runs.xlsx")


@pytest.mark.parametrize("text", ['"","a","k"\n"1",5,6\n"2",7,8\n', '"a" "k"\n"1" 5 6\n"2" 7 8\n'])
def test_row_names_from_r_get_a_column_of_their_own(text):
    assert table_from_text(text).to_dict("list") == {"Unnamed: 0": [1, 2], "a": [5, 7], "k": [6, 8]}


def test_rows_are_labelled_by_their_line():
    assert list(table_from_text("Title\na,b,c\n1,2,3\n\n4,5,6\n").index) == [3, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a;k\n1,234;5\n2,500;6\n", r"Line 2 holds '1,234'.*decimal="),
        ("1,2\n3,4\n5,6\n", "header_line=0"),
        ("a,a,k\n1,2,3\n", "duplicate column names: 'a'"),
        ("a,k\n1,2\n3,4,5\n6,7\n8,9\n", "Line 3 has more values"),
        ("a,k\n" + "1,2\n" * 300 + "3,4,5\n", "Line 302"),
        ("a b k\n1 2 3\n4 6\n7 8 9\n1 1 1\n", "Line 3 has 2 values"),
        ("run,k\nA,1\nB,2\nTotal,3\n", "Line 4 is labelled 'Total'"),
        ("", "empty"),
        ("run,k\nA,1\nB,2\nMean,3\nStd,1\nn,2\n", "Line 4 is labelled 'Mean'"),
        ("MOX,6.09,3.15\nUO2,1.5,NA\nMOX,2.5,1.0\n", "header_line=0"),
        ("a,k\n1.5,2,0\n2.5,3,1\n0.5,4,1\n", "Line 2 has more values"),
        ("v;a;k\n1.2;1,234;2,5\n", "'1,234'.*decimal="),
        ("a\tk\n" + "1\t2\n" * 300 + "1,234\t2\n", "Line 302 holds '1,234'"),
        ('a,b,k\n1,"5 in,2\n2,x,3\n3,"6 in,4\n5,y,6\n', "quotation mark"),
    ],
)
def test_what_is_ambiguous_or_broken_is_explained(text, message):
    with pytest.raises(gs.InputError, match=message):
        table_from_text(text)


def test_options_settle_what_is_ambiguous():
    assert list(table_from_text("a;k\n1,234;5\n2,500;6\n", Reading(decimal=",")).a) == [1.234, 2.5]
    assert list(table_from_text("a;k\n1,234;5\n2,500;6\n", Reading(decimal=".")).a) == [1234, 2500]
    assert table_from_text("1,2\n3,4\n", Reading(header_line=0)).to_dict("list") == {"V1": [1, 3], "V2": [2, 4]}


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


@pytest.mark.parametrize("sep", [",", "\t", " "])
@pytest.mark.parametrize("first", ["#NV", "#N/D", "########", "#ff0000"])
@pytest.mark.parametrize("header", ["y a b\n", "# y a b\n"])
def test_a_run_that_starts_with_a_hash_is_no_comment(header, first, sep):
    rows = "".join(f"{first if k % 3 == 0 else k} {k * k} {k % 5}\n" for k in range(12))
    table = table_from_text(header.replace("y a b", sep.join("yab")) + rows.replace(" ", sep))
    assert list(table.a) == [k * k for k in range(12)]
    assert table.y.iloc[0] == first


def test_an_input_that_is_commented_out_stays_out():
    assert list(table_from_text("name,nominal\n#a,1\nb,2\n", as_text=True)["name"]) == ["b"]


@pytest.mark.parametrize(
    ("text", "names", "first_row"),
    [
        (
            "% Model:   sink.mph\n% Table:   Table 1\n% gap (mm)   power (W)   T (K)\n1   10   297.5\n2   20   298\n",
            ["gap (mm)", "power (W)", "T (K)"],
            [1, 10, 297.5],
        ),
        (
            '"BehaviorSpace results"\n"Herd.nlogo"\n"sweep"\n"01/02/2024"\n"min-pxcor","max-pxcor","min-pycor","max-'
            'pycor"\n"-16","16","-16","16"\n"[run number]","rain","[step]","cows"\n'
            '"2","10","99","5"\n"1","20","99","7"\n',
            ["[run number]", "rain", "[step]", "cows"],
            [2, 10, 99, 5],
        ),
        ("#,wwr,Energy,Cost\n0,10,900\n1,17,950\n", ["#", "wwr", "Energy", "Cost"], [0, 10, 900, np.nan]),
        ("% load,k\n5,6\n7,8\n", ["% load", "k"], [5, 6]),
        ("a,k\n1,-inf\n2,\n3,4.5\n", ["a", "k"], [1, -np.inf]),
    ],
    ids=["COMSOL", "NetLogo", "jEPlus", "a name with a per cent sign", "inf beside a gap"],
)
def test_simulators_own_tables_are_read(text, names, first_row):
    table = table_from_text(text)
    assert list(table) == names
    assert_array_equal(table.iloc[0].to_numpy(float), first_row)


def test_a_level_named_mean_is_no_summary():
    assert list(table_from_text("rule,k\nmax,1\nmean,2\nmin,3\n").k) == [1, 2, 3]


NUMBERS = st.sampled_from(["1", "-0", "007", "2.5", ".5", "5.", "1e5", "1E-400", "9" * 20, " 3 ", '"4"', "NA", ""])
ODD_CELLS = st.sampled_from(
    [
        *("inf", "-Infinity", "-nan(ind)", "Nan", "0x1A", "1d3", "1_0", "5%", '"1,234"', '"a,b"', ' "a"', '"a""b"'),
        *("MOX", "TRUE", "2024-01-02", "12:30", "#NV", "# a", "Total", "'=1", "é", "e\u0301", "None", '"\n"', " NA"),
    ]
)
ROWS = st.tuples(NUMBERS | ODD_CELLS, st.integers().map(str), st.floats(allow_nan=False).map(repr), NUMBERS | ODD_CELLS)


@settings(max_examples=400)
@given(
    st.sampled_from(["a,b,c,d", '"","b","c","d"', "\ufeffa b, c ,d,é", "#a,b,c,d", "a,1,2,3", "a,b,c"]),
    st.lists(ROWS, min_size=1, max_size=4),
    st.sampled_from([",", "\t"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_the_quick_reader_gives_the_careful_ones_table_or_none(header, rows, sep, end):
    text = end.join([header.replace(",", sep), *map(sep.join, rows), ""])
    if (quick := plain_table(text.encode())) is not None:
        pd.testing.assert_frame_equal(quick, table_from_text(text), check_exact=True)


def test_files_from_pandas_and_r_are_read_the_quick_way(runs):
    table = runs[0].assign(fuel=["MOX", "UO2", None] * 20, count=range(60), y=runs[1].mask(runs[1] > 2), gap=np.nan)
    for text in (table.to_csv(), table.to_csv(index=False, sep="\t"), table.to_csv(quoting=2, lineterminator="\r\n")):
        pd.testing.assert_frame_equal(plain_table(text.encode()), table_from_text(text), check_exact=True)
