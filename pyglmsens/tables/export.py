"""Tables written to CSV and xlsx, where a name such as ``=1+1`` stays text."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import pandas as pd

from pyglmsens.base.errors import InputError
from pyglmsens.base.output import FilePath, table_format, written_whole
from pyglmsens.base.words import printable
from pyglmsens.tables.provenance import provenance_of

_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384


class LiveFormula(str):
    """A formula of our own making, which a workbook should evaluate. It holds no text of the user's."""


def guarded(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run when it opens a CSV file."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _fit_for_xml(cell: object) -> object:
    """Spell out the characters that a workbook cannot hold."""
    if isinstance(cell, LiveFormula):
        return cell
    return _NOT_IN_XML.sub(lambda found: printable(found[0]), cell) if isinstance(cell, str) else cell


def _with_text(table: pd.DataFrame, change: Callable[[object], object]) -> pd.DataFrame:
    """Make a named index a column, and change every name and cell of text."""
    table = table.reset_index(drop=table.index.names == [None])
    for name in table.columns[[dtype.kind in "OU" for dtype in table.dtypes]]:
        table[name] = table[name].astype(object).map(change)
    return table.rename(columns=change)


def csv_text(table: pd.DataFrame) -> str:
    table = _with_text(table, guarded)
    if all(dtype.kind in "OUbi" or dtype == "float64" for dtype in table.dtypes):
        table = table.astype(object)  # Python spells the same numbers as NumPy, in less time
    return str(table.to_csv(index=False, lineterminator="\n"))


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    text = csv_text(table)
    # Excel needs the byte-order mark to read accents; other programs are better off without it.
    path.write_text(text, "utf-8" if text.isascii() else "utf-8-sig")


def _write_workbook(tables: Mapping[str, pd.DataFrame], path: Path) -> None:
    sheets = {name: _with_text(table, _fit_for_xml) for name, table in tables.items()}
    for name, sheet in sheets.items():
        n_rows, n_columns = sheet.shape
        if n_rows + 1 > _SHEET_ROWS or n_columns > _SHEET_COLUMNS:
            raise InputError(
                f"The sheet '{name}' would have {n_rows + 1:,} rows and {n_columns:,} columns, and xlsx holds at most "
                f"{_SHEET_ROWS:,} and {_SHEET_COLUMNS:,}. Write a .csv file instead."
            )
    with path.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
        for name, sheet in sheets.items():
            sheet.to_excel(book, sheet_name=name, index=False, freeze_panes=(1, 0))
            for row in book.sheets[name].iter_rows():
                for cell in row:
                    if cell.data_type in ("f", "e"):  # text that openpyxl took for a formula or an error
                        cell.data_type = "s"
            for place, column in enumerate(sheet.columns, 1):
                for line, value in enumerate(sheet[column] if sheet[column].dtype == object else (), 2):
                    if isinstance(value, LiveFormula):
                        book.sheets[name].cell(line, place).data_type = "f"


def write_tables(tables: Mapping[str, pd.DataFrame], path: FilePath, inputs: Iterable[FilePath | None] = ()) -> Path:
    """Write all the tables to an xlsx workbook, or the first to a CSV file. ``inputs`` are never overwritten."""
    suffix = table_format(path)
    with written_whole(path, inputs) as scratch:
        if suffix == ".csv":
            _write_csv(next(iter(tables.values())), scratch)
        else:
            _write_workbook(tables, scratch)
    return Path(path)


def write_table(table: pd.DataFrame, path: FilePath) -> Path:
    """Write any table, whole or not at all, and never over a file that it came from.

    Parameters
    ----------
    table : DataFrame
        A named index becomes the first column. Text that a spreadsheet would run stays text.
    path : str or Path
        A name that ends with .csv or .xlsx.

    Returns
    -------
    Path
        The file that was written.

    Examples
    --------
    >>> import pandas as pd
    >>> import pyglmsens as gs
    >>> path = gs.write_table(pd.DataFrame({"radius": [0.41, 0.39], "=k": [1.25, 1.31]}), "runs.csv")
    >>> print(path.read_text(), end="")
    radius,'=k
    0.41,1.25
    0.39,1.31
    """
    return write_tables({"table": table}, path, provenance_of(table).files)
