"""From the text of a file, or the cells of a sheet, to a table."""

import io
import re
from typing import Any

import pandas as pd

from pyglmsens.base.errors import InputError
from pyglmsens.base.notes import option
from pyglmsens.base.words import counted
from pyglmsens.problem.columns import names_of
from pyglmsens.tables import layout
from pyglmsens.tables.export import unguarded
from pyglmsens.tables.journal import SECONDS
from pyglmsens.tables.layout import Row
from pyglmsens.tables.numbers import decimal_mark, read_column
from pyglmsens.tables.provenance import NeedsOptionError, Reading

SUMMARY_LABEL = re.compile(r"(grand )?(totals?|sums?|means?|averages?|avg|std|st\.? ?dev|median):?", re.IGNORECASE)
_MOST_SUMMARY_ROWS = 6
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n')
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def table_from_text(text: str, reading: Reading | None = None, *, as_text: bool = False) -> pd.DataFrame:
    """Read a table however it is laid out."""
    reading = reading or Reading()
    text = text.removeprefix("\ufeff").rstrip("\x1a\0")
    lines = layout.with_hash_comments(io.StringIO(text, newline=None).readlines())
    sep = reading.sep
    if lines and (hint := _EXCEL_HINT.fullmatch(lines[0])):
        sep = sep or hint[1]
        lines[0] = "\n"
    if sep is None:
        start = reading.header_line - 1 if reading.header_line else 0
        sep = layout.find_separator(lines[start:], of_numbers=not as_text)
    sep = _SEPARATOR_NAMES.get(sep, sep)
    if len(sep) != 1:
        raise InputError(f"The separator must be one character, 'tab' or 'space'; got '{sep}'.")
    names, body = layout.locate(layout.split(lines, sep), reading.header_line, of_numbers=not as_text)
    return table_from_rows(names, body, sep=sep, decimal=reading.decimal, as_text=as_text)


def table_from_rows(
    names: list[str], body: list[Row], *, sep: str | None, decimal: str | None, as_text: bool
) -> pd.DataFrame:
    """Check the rows and read their numbers. A workbook's rows have no ``sep``."""
    width = len(names)
    for row in body:
        _check_row(row, width, sep)
    padded = (row.cells[:width] + [""] * (width - len(row.cells)) for row in body)
    columns = list(zip(*padded, strict=True)) or [()] * width
    lines = [row.line for row in body]
    if as_text:
        decimal = None
    else:
        if SECONDS not in names:  # in the runner's file, every line is a run
            _refuse_summaries(body, columns)
        decimal = decimal or decimal_mark(columns, lines, doubt_points=sep == ";")
    values = {j: read_column(columns[j], decimal) for j in range(width) if names[j] or any(columns[j])}
    return named_table(values, names, lines)


def named_table(values: dict[int, Any], names: list[str], lines: Any) -> pd.DataFrame:
    """Put columns, given by their position in the file, under their names."""
    table = pd.DataFrame(values, index=pd.Index(lines, dtype=int, name="line"))
    table.columns = [unguarded(names[j]) or f"Unnamed: {j}" for j in values]
    names_of(table)  # refuses duplicates
    return table


def _check_row(row: Row, width: int, sep: str | None) -> None:
    if any(row.cells[width:]):
        raise NeedsOptionError(
            f"Line {row.line} has more values than the header has names ({width}).",
            f"Mend one of them, or set {option('sep')} or {option('header_line')}.",
        )
    if sep == " ":
        if len(row.cells) < width:
            raise InputError(
                f"Line {row.line} has {counted(len(row.cells), 'value')} for {width} columns, and spaces cannot show "
                "which is missing. Write NA in its place."
            )
    elif sep and "\n" in "".join(row.cells) and any("\n" in cell and sep in cell for cell in row.cells):
        raise InputError(f"A quotation mark opens above line {row.line} and swallows what follows. Remove or close it.")


def _refuse_summaries(body: list[Row], columns: list[tuple[str, ...]]) -> None:
    for row in body[1:][-_MOST_SUMMARY_ROWS:]:
        for label, column in zip(row.cells, columns, strict=False):
            if SUMMARY_LABEL.fullmatch(label) and column.count(label) == 1 and not _is_statistic(column[0]):
                raise InputError(f"Line {row.line} is labelled '{label}', so it is not a run. Delete or relabel it.")


def _is_statistic(first_cell: str) -> bool:
    """Tell whether a column starts with a statistic's name, as an input does that chooses among max, mean and min."""
    return bool(SUMMARY_LABEL.fullmatch(first_cell)) or first_cell.casefold() in ("min", "max", "minimum", "maximum")
