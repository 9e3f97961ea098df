"""Tables written to CSV and xlsx, where a name such as ``=1+1`` stays text."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import pandas as pd

from pyglmsens.base.output import FilePath, table_format, written_whole
from pyglmsens.base.words import printable
from pyglmsens.tables.provenance import provenance_of

_FORMULA = re.compile(r"'*\s*[=+\-@]")


def guarded(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run when it opens a CSV file."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _with_text(table: pd.DataFrame, change: object) -> pd.DataFrame:
    table = table.reset_index(drop=table.index.names == [None])
    for name in table.columns[[dtype.kind == "O" for dtype in table.dtypes]]:
        table[name] = table[name].astype(object).map(change)
    return table.rename(columns=change)


def csv_text(table: pd.DataFrame) -> str:
    return _with_text(table, guarded).to_csv(index=False, lineterminator="\n")


def write_tables(tables: Mapping[str, pd.DataFrame], path: FilePath, inputs: Iterable[FilePath | None] = ()) -> Path:
    """Write all the tables to an xlsx workbook, or the first to a CSV file."""
    suffix = table_format(path)
    with written_whole(path, inputs) as scratch:
        if suffix == ".csv":
            # Excel needs the byte-order mark to read accents; other programs are better off without it.
            text = csv_text(next(iter(tables.values())))
            scratch.write_text(text, "utf-8" if text.isascii() else "utf-8-sig")
            return Path(path)
        with scratch.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as book:
            for name, table in tables.items():
                shown = _with_text(table, lambda cell: printable(cell) if isinstance(cell, str) else cell)
                shown.to_excel(book, sheet_name=name, index=False, freeze_panes=(1, 0))
                for row in book.sheets[name].iter_rows():
                    for cell in row:
                        cell.data_type = "s" if cell.data_type in ("f", "e") else cell.data_type
    return Path(path)


def write_table(table: pd.DataFrame, path: FilePath) -> Path:
    """Write any table, whole or not at all, to a .csv or .xlsx file. A named index becomes the first column."""
    return write_tables({"table": table}, path, [*provenance_of(table).files, table.attrs.get("source")])
