"""Tables from files as people save them: CSV, TSV, whitespace, xlsx and Parquet."""

import csv
import io
import re
import zipfile
from contextlib import suppress
from pathlib import Path

import pandas as pd

from pyglmsens.base.checks import choice, whole_number
from pyglmsens.base.errors import InputError
from pyglmsens.base.limits import MOST_FILE_BYTES, require_room
from pyglmsens.base.notes import option
from pyglmsens.base.output import FilePath
from pyglmsens.base.words import suggestion
from pyglmsens.tables import layout
from pyglmsens.tables.cells import table_from_rows, table_from_text
from pyglmsens.tables.plain import plain_table
from pyglmsens.tables.provenance import NeedsOptionError, Reading, from_files, provenance_of

_PARQUET_START = b"PAR1"
_ZIP_START = b"PK\x03\x04"
_WORKBOOK_NUMBER = re.compile(r"-?\d\.\d{16}e[+-]\d+")


def read_table(
    path: FilePath,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    as_text: bool = False,
) -> pd.DataFrame:
    """Read a table from a CSV, TSV, whitespace, xlsx or Parquet file.

    Titles above the header, empty rows and columns, and stray spaces are passed over. What the file leaves
    ambiguous is an error that names the option to set.

    Parameters
    ----------
    path : str or Path
        The file. Its content shows its format, whatever its name.
    sep, decimal, encoding : str, optional
        The separator (``"tab"`` and ``"space"`` are understood), decimal mark and text encoding.
    header_line : int, optional
        The line with the column names, counting from 1. With 0 there is none, and columns are V1, V2, ...
    sheet : str, optional
        The sheet of a workbook that has several.
    as_text : bool
        Leave the cells of a text file or workbook as text.

    Returns
    -------
    DataFrame
        Indexed by line number, so that messages can point into the file. It remembers its file, so that no result
        is written over it.

    Examples
    --------
    >>> from pathlib import Path
    >>> import pyglmsens as gs
    >>> _ = Path("runs.csv").write_text("Runs of May\\n\\nradius;fuel;k\\n0,41;MOX;1,25\\n0,39;UO2;1,31\\n")
    >>> gs.read_table("runs.csv").to_dict("index")
    {4: {'radius': 0.41, 'fuel': 'MOX', 'k': 1.25}, 5: {'radius': 0.39, 'fuel': 'UO2', 'k': 1.31}}
    """
    reading = Reading(sep=sep, decimal=decimal, header_line=header_line, sheet=sheet, encoding=encoding)
    table = read_file(path, reading, as_text=as_text)
    return from_files(table, provenance_of(table).files)  # the caller may change it


def read_file(path: FilePath, reading: Reading, *, as_text: bool = False) -> pd.DataFrame:
    """Do as :func:`read_table` does, with its options as one value."""
    path = Path(path)
    if reading.decimal is not None:
        choice(reading.decimal, "decimal", (".", ","))
    if reading.header_line is not None:
        whole_number(reading.header_line, "header_line", least=0)
    try:
        with path.open("rb") as file:
            if file.peek(len(_PARQUET_START)).startswith(_PARQUET_START):
                table = _from_parquet(path)
            else:
                _require_readable_size(path.stat().st_size)
                table = _from_bytes(file.read(), reading, as_text)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except csv.Error as error:
        raise InputError(f"{path.name}: {error}") from error
    except InputError as error:
        raise type(error)(f"{path.name}: {error.args[0]}", *error.args[1:]) from error
    if table.empty:
        raise InputError(f"{path.name} has no rows of data.")
    return from_files(table, [str(path.resolve())], reading)


def read_without_options(path: FilePath, *, as_text: bool = False) -> pd.DataFrame:
    """Read a design, a list of inputs or the like, for which no command or function takes the options of reading."""
    try:
        return read_file(path, Reading(), as_text=as_text)
    except NeedsOptionError as error:
        finding, _ = error.args
        raise InputError(
            f"{finding} Save it as plain CSV: names on line 1, commas between cells, and numbers such as 1234.5."
        ) from error


def _from_bytes(content: bytes, reading: Reading, as_text: bool) -> pd.DataFrame:
    if content.startswith(_ZIP_START):
        return _from_workbook(content, reading, as_text)
    table = None if as_text or reading.given() else plain_table(content)
    if table is None:
        table = table_from_text(_decoded(content, reading.encoding), reading, as_text=as_text)
    return table


def _require_readable_size(size: int) -> None:
    if size > MOST_FILE_BYTES:
        raise InputError(
            f"It holds {size / 1e9:.2f} GB of text, and the limit is {MOST_FILE_BYTES / 1e9:g} GB. Save it as Parquet."
        )


def _decoded(content: bytes, encoding: str | None) -> str:
    from bs4 import UnicodeDammit

    text: str | None
    try:
        if encoding:
            text = content.decode(encoding)
        else:
            text = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"]).unicode_markup
    except (LookupError, UnicodeError) as error:
        raise InputError(f"Cannot read it as {encoding}: {error}. Correct {option('encoding')}.") from error
    if text is None or "\0" in text.rstrip("\0"):
        raise NeedsOptionError("This is not a text table.", f"Save it as CSV or xlsx, or give {option('encoding')}.")
    return text


def _from_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import ArrowException, OSFile, parquet

    try:
        with OSFile(str(path)) as file:  # a file of Python's, held by Arrow's threads, can abort an exiting process
            shape = parquet.read_metadata(file)
            require_room(shape.num_rows * shape.num_columns, "This table", "Save fewer rows or columns.")
            table = pd.read_parquet(file)
    except InputError:
        raise
    except (ValueError, ArrowException) as error:
        raise InputError(f"This Parquet file is damaged ({error}). Save it again.") from error
    table = table.reset_index(drop=table.index.names == [None])
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))


def _from_workbook(content: bytes, reading: Reading, as_text: bool) -> pd.DataFrame:
    cells = _sheet_cells(content, reading.sheet)
    rows = (layout.Row(line, list(map(_cell_text, row))) for line, row in enumerate(cells, 1))
    sheet = layout.Sheet([row for row in rows if row.filled])
    names, body = layout.locate(sheet, reading.header_line, of_numbers=not as_text)
    names = [f"{float(name):.15g}" if _WORKBOOK_NUMBER.fullmatch(name) else name for name in names]
    return table_from_rows(names, body, sep=None, decimal=reading.decimal, as_text=as_text)


def _cell_text(cell: object) -> str:
    """Write a cell that the workbook holds as a number in a form that no decimal mark can change."""
    return f"{cell:.16e}" if isinstance(cell, float) else str(cell).strip()


def _sheet_cells(content: bytes, name: str | None) -> list[list[object]]:
    with suppress(zipfile.BadZipFile):  # which is reported below
        _require_readable_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()))
    try:
        sheets = pd.read_excel(
            io.BytesIO(content), sheet_name=None, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except Exception as error:  # openpyxl reports a damaged workbook in many ways
        raise InputError(f"This is not a readable xlsx workbook ({error}). Save it as xlsx or CSV.") from error
    if name is None:
        filled = [title for title, cells in sheets.items() if not cells.empty]
        if len(filled) != 1:
            raise NeedsOptionError(
                f"There are {len(filled)} sheets with content.",
                f"Name one of {', '.join(filled)} with {option('sheet')}.",
            )
        name = filled[0]
    if name not in sheets:
        raise InputError(f"There is no sheet '{name}'. {suggestion(name, sheets)}")
    return list(sheets[name].fillna("").to_numpy().tolist())
