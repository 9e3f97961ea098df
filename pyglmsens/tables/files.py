"""Tables from files as people save them: CSV, TSV, whitespace, xlsx and Parquet."""

import csv
import io
import re
import zipfile
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from pyglmsens.base.checks import choice, whole_number
from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import MOST_FILE_BYTES, require_room
from pyglmsens.base.words import counted, suggestion
from pyglmsens.problem.columns import names_of
from pyglmsens.tables import layout
from pyglmsens.tables.export import unguarded
from pyglmsens.tables.layout import Row
from pyglmsens.tables.numbers import decimal_mark, read_column
from pyglmsens.tables.provenance import Reading, from_files

_SUMMARY_LABEL = re.compile(r"(grand )?(totals?|sums?|means?|averages?|avg|std|st\.? ?dev|median):?", re.IGNORECASE)


def read_table(
    path: str | PathLike[str],
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    as_text: bool = False,
) -> pd.DataFrame:
    """Read one table, indexed by line number so that messages can point into the file.

    Titles above the header, empty rows and columns, and stray spaces are passed over. What the file leaves
    ambiguous is an error that names the option to set.

    Parameters
    ----------
    sep, decimal, encoding : str
        The separator (``"tab"`` and ``"space"`` are understood), decimal mark and text encoding.
    header_line : int
        The line with the column names, counting from 1. With 0 there is none, and columns are V1, V2, ...
    sheet : str
        The sheet of a workbook that has several.
    as_text : bool
        Leave the cells of a text file or workbook as text.
    """
    path = Path(path)
    if decimal is not None:
        choice(decimal, "decimal", (".", ","))
    if header_line is not None:
        whole_number(header_line, "header_line", least=0)
    try:
        with path.open("rb") as file:
            if file.peek(4).startswith(b"PAR1"):
                table = _from_parquet(file)
            else:
                _require_readable_size(path.stat().st_size)
                if (content := file.read()).startswith(b"PK\x03\x04"):
                    table = _from_workbook(content, sheet, decimal, header_line, as_text)
                else:
                    table = table_from_text(_decoded(content, encoding), sep, decimal, header_line, as_text)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (InputError, csv.Error) as error:
        raise InputError(f"{path.name}: {error}") from error
    if table.empty:
        raise InputError(f"{path.name} has no rows of data.")
    table.attrs["source"] = str(path.resolve())  # so that no output overwrites it
    reading = Reading(sep=sep, decimal=decimal, header_line=header_line, sheet=sheet, encoding=encoding)
    return from_files(table, [str(path.resolve())], reading)


def _require_readable_size(size: int) -> None:
    if size > MOST_FILE_BYTES:
        raise InputError(
            f"It holds {size / 1e9:.2f} GB of text, and the limit is {MOST_FILE_BYTES / 1e9:g} GB. Save it as Parquet."
        )


def _decoded(content: bytes, encoding: str | None) -> str:
    from bs4 import UnicodeDammit

    try:
        text = (
            content.decode(encoding)
            if encoding
            else UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
        )
    except (LookupError, UnicodeError) as error:
        raise InputError(f"Cannot read it as {encoding}: {error}. Correct --encoding.") from error
    if text is None or "\0" in text.rstrip("\0"):
        raise InputError("This is not a text table. Save it as CSV or xlsx, or name its encoding with --encoding.")
    return text


def _from_parquet(file: BinaryIO) -> pd.DataFrame:
    from pyarrow import ArrowException, parquet

    try:
        shape = parquet.read_metadata(file)
        require_room(shape.num_rows * shape.num_columns, "This table", "Save fewer rows or columns.")
        table = pd.read_parquet(file)
    except InputError:
        raise
    except (ValueError, ArrowException) as error:
        raise InputError(f"This Parquet file is damaged ({error}). Save it again.") from error
    table = table.reset_index(drop=table.index.names == [None])
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))


def _from_workbook(
    content: bytes, sheet: str | None, decimal: str | None, header_line: int | None, as_text: bool
) -> pd.DataFrame:
    with suppress(zipfile.BadZipFile):  # which is reported below
        _require_readable_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
    try:
        options: dict[str, Any] = {"header": None, "dtype": object, "na_filter": False, "engine": "openpyxl"}
        sheets = pd.read_excel(io.BytesIO(content), sheet_name=None, **options)
    except Exception as error:  # openpyxl reports a damaged workbook in many ways
        raise InputError(f"This is not a readable xlsx workbook ({error}). Save it as xlsx or CSV.") from error
    filled = [name for name, cells in sheets.items() if not cells.empty]
    if sheet is None and len(filled) != 1:
        raise InputError(f"There are {len(filled)} sheets with content. Name one with --sheet: {', '.join(filled)}.")
    if sheet is not None and sheet not in sheets:
        raise InputError(f"There is no sheet '{sheet}'. {suggestion(sheet, sheets)}")
    cells = sheets[filled[0] if sheet is None else sheet].fillna("").to_numpy().tolist()
    # A cell that the workbook holds as a number is written in a form that no decimal mark can change.
    texts = ([f"{cell:.16e}" if isinstance(cell, float) else str(cell).strip() for cell in row] for row in cells)
    rows = [row for row in map(Row, range(1, len(cells) + 1), texts) if row.filled]
    names, body = layout.locate(rows, [], header_line, spaced=False)
    names = [f"{float(name):.15g}" if re.fullmatch(r"-?\d\.\d{16}e[+-]\d+", name) else name for name in names]
    return _table(names, body, decimal, as_text, sep=None)


def table_from_text(
    text: str, sep: str | None = None, decimal: str | None = None, header_line: int | None = None, as_text: bool = False
) -> pd.DataFrame:
    lines = io.StringIO(text.removeprefix("\ufeff").rstrip("\x1a\0"), newline=None).readlines()
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\n', lines[0])):  # Excel's own hint
        sep, lines[0] = sep or declared[1], "\n"
    if sep is None:
        sep = layout.find_separator(lines[max((header_line or 0) - 1, 0) :], of_numbers=not as_text)
    if len(sep := {"tab": "\t", "\\t": "\t", "space": " "}.get(sep, sep)) != 1:
        raise InputError(f"The separator must be one character, 'tab' or 'space'; got '{sep}'.")
    return _table(*layout.locate(*layout.split(lines, sep), header_line, sep == " "), decimal, as_text, sep)


def _check_row(row: Row, width: int, sep: str | None) -> None:
    if any(row.cells[width:]):
        raise InputError(
            f"Line {row.line} has more values than the header has names ({width}). Mend one of them, or set --sep or "
            "--header-line."
        )
    if sep == " " and len(row.cells) < width:
        raise InputError(
            f"Line {row.line} has {counted(len(row.cells), 'value')} for {width} columns, and spaces cannot show which "
            "is missing. Write NA in its place."
        )
    if sep and "\n" in "".join(row.cells) and any("\n" in cell and sep in cell for cell in row.cells if sep != " "):
        raise InputError(f"A quotation mark opens above line {row.line} and swallows what follows. Remove or close it.")


def _table(names: list[str], body: list[Row], decimal: str | None, as_text: bool, sep: str | None) -> pd.DataFrame:
    width, lines = len(names), pd.Index([row.line for row in body], dtype=int, name="line")
    for row in body:
        _check_row(row, width, sep)
    columns = (
        list(zip(*(row.cells[:width] + [""] * (width - len(row.cells)) for row in body), strict=True)) or [()] * width
    )
    for row in [] if as_text else body[1:][-6:]:
        for j, label in enumerate(row.cells[:width]):
            if _SUMMARY_LABEL.fullmatch(label) and columns[j].count(label) == 1:
                raise InputError(f"Line {row.line} is labelled '{label}', so it is not a run. Delete or relabel it.")
    decimal = None if as_text else decimal or decimal_mark(columns, lines, doubt_points=sep == ";")
    kept = [j for j, name in enumerate(names) if name or any(columns[j])]
    table = pd.DataFrame({j: read_column(columns[j], decimal) for j in kept}, index=lines)
    names_of(table := table.set_axis([unguarded(names[j]) or f"Unnamed: {j}" for j in kept], axis=1))
    return table
