"""Tables from files as people save them: CSV, TSV, whitespace, xlsx and Parquet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from pyglmsens.core.checks import choice, whole_number
from pyglmsens.core.columns import names_of
from pyglmsens.core.errors import InputError, counted, suggestion
from pyglmsens.data.export import unguarded
from pyglmsens.data.numbers import decimal_mark, is_number, read_numbers

_SAMPLE_LINES = 200
_SEPARATORS = ("\t", ";", "|", ",", " ")  # a comma may be a decimal mark, so the others go first
_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "-nan", "NULL", "null", "<NA>")
_SUMMARY_ROW = re.compile(r"(grand )?(totals?|sums?|means?|averages?|avg):?", re.IGNORECASE)

Rows = list[tuple[int, list[str]]]  # cells by line number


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
    if encoding is not None:
        try:
            "".encode(encoding)
        except LookupError:
            raise InputError(f"There is no encoding '{encoding}'. Examples are cp1251 and shift_jis.") from None
    if header_line is not None:
        whole_number(header_line, "header_line", least=0)
    try:
        content = path.read_bytes()
        if content.startswith(b"PAR1"):
            table = _from_parquet(content)
        elif content.startswith(b"PK\x03\x04"):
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
    given = {"sep": sep, "decimal": decimal, "header_line": header_line, "sheet": sheet, "encoding": encoding}
    table.attrs["reading"] = {name: value for name, value in given.items() if value is not None}
    return table


def _decoded(content: bytes, encoding: str | None) -> str:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(content, [encoding] if encoding else [], user_encodings=["utf-8", "cp1252"]).unicode_markup
    if text is None or "\0" in text:
        raise InputError("This is not a text table. Save it as CSV or xlsx, or name its encoding with --encoding.")
    return text


def _from_parquet(content: bytes) -> pd.DataFrame:
    try:
        table = pd.read_parquet(io.BytesIO(content))
    except ValueError as error:
        raise InputError(f"This Parquet file is damaged ({error}). Save it again.") from error
    table = table.reset_index(drop=table.index.names == [None])
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))


def _from_workbook(
    content: bytes, sheet: str | None, decimal: str | None, header_line: int | None, as_text: bool
) -> pd.DataFrame:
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
    cells = sheets[filled[0] if sheet is None else sheet]
    cells.index += 1
    head = cells.head(_SAMPLE_LINES).fillna("")
    rows = _filled([(line, [str(cell) for cell in row]) for line, row in zip(head.index, head.to_numpy(), strict=True)])
    header_line, names = _header(rows, header_line)
    typed = ((line, c) for line, row in head.loc[header_line + 1 :].iterrows() for c in row if isinstance(c, str))
    return _tidied(cells.loc[header_line + 1 :], names, None if as_text else decimal or decimal_mark(typed, "."))


def _filled(rows: Rows) -> Rows:
    return [(line, cells) for line, cells in rows if any(cell.strip() for cell in cells)]


def _split(lines: Sequence[str], sep: str) -> Rows:
    if sep == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    return _filled([(reader.line_num, cells) for cells in reader])


def _usual_width(rows: Rows) -> int:
    return Counter(len(cells) for _, cells in reversed(rows)).most_common(1)[0][0] if rows else 0


def _separator(lines: Sequence[str]) -> str:
    for sep in _SEPARATORS:
        rows = _split(lines, sep)
        width = _usual_width(rows)
        # The first such row must not be data, or a lone column of decimal commas would look like two.
        first = next((cells for _, cells in rows if len(cells) >= max(width - 1, 2)), None)
        if width > 1 and first and (sep != "," or first is rows[0][1] or not all(map(is_number, first))):
            return sep
    return "\t"


def _header(rows: Rows, header_line: int | None) -> tuple[int, list[str]]:
    """Find the names: the last line of text before the numbers start that is as wide as they are."""
    if not rows:
        raise InputError("The file is empty.")
    width = _usual_width(rows)
    if header_line == 0:
        first = next(line for line, cells in rows if len(cells) == width)
        return first - 1, [f"V{j + 1}" for j in range(width)]
    if header_line is None:
        header_line = _header_line(rows)
    names = next(([cell.strip() for cell in cells] for line, cells in rows if line == header_line), None)
    if names is None:
        raise InputError(f"Line {header_line} has no column names. Correct --header-line.")
    if names[0].startswith("# ") or (names[0] == "#" and len(names) > width):  # as numpy.savetxt writes a header
        names = [name for name in [names[0][1:].strip()] if name] + names[1:]
    data = [cells for line, cells in rows if line > header_line]
    # R's write.table leaves the row names without a header.
    if data and len(names) == _usual_width(rows[-len(data) :]) - 1 and any(cells[-1].strip() for cells in data):
        names = ["", *names]
    return header_line, names


def _header_line(rows: Rows) -> int:
    def filled(cells: list[str]) -> int:
        return sum(bool(cell.strip()) for cell in cells)

    usual = Counter(filled(cells) for _, cells in reversed(rows)).most_common(1)[0][0]
    wide = [(line, cells) for line, cells in rows if filled(cells) >= max(usual - 1, min(usual, 2))]
    # Comments and titles can be as wide as a narrow table; its header is then the line after them.
    while len(wide) > 2 and not any(map(is_number, wide[1][1])) and any(map(is_number, wide[2][1])):
        if not wide[0][1][0].startswith("#") and filled(wide[0][1]) >= filled(wide[1][1]):
            break
        wide = wide[1:]
    line, cells = wide[0]
    if all(is_number(cell) for cell in cells if cell.strip()):
        raise InputError(
            f"Line {line} holds only numbers, so the columns seem to have no names. Pass --header-line 0 to call "
            f"them V1, V2, ..., or --header-line {line} if those numbers are the names."
        )
    return line


def table_from_text(
    text: str, sep: str | None = None, decimal: str | None = None, header_line: int | None = None, as_text: bool = False
) -> pd.DataFrame:
    stream = io.StringIO(text.removeprefix("\ufeff").rstrip("\x1a"), newline=None)
    lines = list(islice(stream, _SAMPLE_LINES + (header_line or 0)))
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\n', lines[0])):  # Excel's own hint
        sep, lines[0] = sep or declared[1], "\n"
    sep = _separator(lines) if sep is None else {"tab": "\t", "\\t": "\t", "space": " "}.get(sep, sep)
    if len(sep) != 1:
        raise InputError(f"The separator must be one character, 'tab' or 'space'; got '{sep}'.")
    rows = _split(lines, sep)
    header_line, names = _header(rows, header_line)
    sampled = ((line, cell) for line, cells in rows if line > header_line for cell in cells)
    decimal = "." if as_text else decimal or decimal_mark(sampled, None if sep == ";" else ".")
    stream.seek(0)
    for _ in range(header_line):
        stream.readline()
    width = max(len(names), *(len(cells) for line, cells in rows if line >= header_line))
    try:
        cells = pd.read_csv(
            stream,
            sep=r"\s+" if sep == " " else sep,
            decimal=decimal if decimal != sep else ".",
            names=range(width),
            index_col=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            keep_default_na=False,
            na_values=_MISSING,
            float_precision="round_trip",
            low_memory=False,
            dtype=object if as_text else None,
        )
    except pd.errors.ParserError as error:
        cause = re.sub(r"(?<=line )\d+", lambda m: str(int(m[0]) + header_line), str(error).split(": ")[-1].strip())
        raise InputError(f"{cause}. Mend that line, or name the separator with --sep.") from error
    cells.index += header_line + 1
    if sep == " " and (short := cells[len(names) - 1].isna() & cells[0].notna()).any():
        _refuse_short_lines(_split(stream.getvalue().split("\n"), sep), set(cells.index[short]), len(names))
    return _tidied(cells, names, None if as_text else decimal)


def _refuse_short_lines(rows: Rows, suspects: set[int], width: int) -> None:
    for line, cells in rows:
        if line in suspects and len(cells) < width and not cells[0].startswith("#"):
            raise InputError(
                f"Line {line} has {counted(len(cells), 'value')} for {width} columns, and spaces cannot show which "
                "is missing. Write NA in its place."
            )


def _tidied(cells: pd.DataFrame, names: list[str], decimal: str | None) -> pd.DataFrame:
    if texts := [j for j, dtype in cells.dtypes.items() if dtype.kind == "O"]:
        converted = {j: read_numbers(cells[j], decimal, _MISSING) for j in texts}
        cells = pd.DataFrame({j: converted.get(j, cells[j]) for j in cells.columns})
    cells = cells.dropna(how="all").rename_axis("line")
    if 0 in texts and len(names) > 1:
        # Comments anywhere, and remarks below the table, fill the first column alone.
        alone = cells.iloc[:, 1:].isna().all(axis=1) & cells[0].map(lambda cell: isinstance(cell, str))
        cells = cells[
            ~(alone & (alone[::-1].cummin()[::-1] | cells[0].astype(str).str.startswith("#")))
        ].infer_objects()
    if (extra := cells.iloc[:, len(names) :].notna().any(axis=1)).any():
        raise InputError(
            f"Line {extra.idxmax()} has more values than the header has names ({len(names)}). Mend that line, or "
            "set --sep or --header-line."
        )
    kept = [j for j, name in enumerate(names) if name or cells[j].notna().any()]
    table = cells[kept].set_axis([unguarded(names[j]) or f"Unnamed: {j}" for j in kept], axis=1)
    names_of(table)
    if len(table) > 1:
        for name, label in table.iloc[-1].items():
            if isinstance(label, str) and _SUMMARY_ROW.fullmatch(label) and (table[name] == label).sum() == 1:
                raise InputError(f"Line {table.index[-1]} is labelled '{label}', so it is not a run. Delete that line.")
    return table
