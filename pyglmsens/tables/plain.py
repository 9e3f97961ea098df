"""The quick way to read a plain file: names on line 1, then a run on every line, with commas or tabs between.

Arrow's parser is many times faster than ``cells.table_from_text``, but knows nothing of titles, comments or decimal
commas. So whatever is not plain is left to that reader, and both give the same table for whatever is.
"""

import csv
import re
from typing import TYPE_CHECKING, Any

import pandas as pd

from pyglmsens.tables.cells import SUMMARY_LABEL, named_table
from pyglmsens.tables.numbers import MISSING, is_number, read_column

if TYPE_CHECKING:
    import pyarrow

_BLOCK_BYTES = 1 << 24  # Arrow pays for each column of each block, so wide tables want large ones
_HEXADECIMAL = (b"0x", b"0X")  # numbers to Arrow, and labels to us
_NEEDS_CARE = re.compile(r'^\s*#|[,"\x00-\x1f]')


def plain_table(content: bytes) -> pd.DataFrame | None:
    """Return the table, or None if the file is not plain."""
    import pyarrow as pa

    body_start = content.find(b"\n") + 1
    header = _header(content[:body_start])
    if header is None or any(_holds(content, prefix, body_start) for prefix in _HEXADECIMAL):
        return None
    names, sep = header
    body_end = len(content)
    while body_end > body_start and content[body_end - 1] in b"\r\n":
        body_end -= 1
    try:
        columns = _parsed(memoryview(content)[body_start:body_end], len(names), sep)
    except pa.ArrowInvalid:
        return None

    values = {}
    complete = 0
    for j, column in enumerate(columns):
        if column.type in (pa.float64(), pa.int64()):
            values[j] = column.to_numpy()
            complete += column.null_count == 0
        elif (text := _text_column(column)) is not None and (names[j] or column.null_count == 0):
            values[j] = text
        else:
            return None
    # With two numbers on every line, none is empty or a remark.
    if complete < 2:
        return None
    return named_table(values, names, range(2, 2 + len(columns[0])))


def _holds(content: bytes, prefix: bytes, start: int) -> bool:
    # A search for the letter alone is far quicker, and seldom finds one.
    return content.find(prefix[-1:], start) >= 0 and content.find(prefix, start) >= 0


def _header(line: bytes) -> tuple[list[str], str] | None:
    """Return the names and their separator, if the line can be nothing but a header."""
    try:
        text = line.decode("utf-8-sig").rstrip("\r\n")
        separators = [sep for sep in ",\t;|" if sep in text]
        if separators not in ([","], ["\t"]) or text.lstrip().startswith(("#", "%")) or re.search("[\0\r]", text):
            return None
        cells = next(csv.reader([text], delimiter=separators[0], skipinitialspace=True, strict=True))
    except (UnicodeError, csv.Error):
        return None
    names = [cell.strip() for cell in cells]
    given = names if names[0] else names[1:]  # pandas and R leave their row labels unnamed
    if len(given) < 2 or any(name in MISSING or is_number(name) for name in given):
        return None
    return names, separators[0]


def _parsed(body: memoryview, width: int, sep: str) -> "list[pyarrow.ChunkedArray]":
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    # Arrow's threads may let go of their input late. Were it Python's memory, that would abort an exiting process.
    copy = pa.BufferOutputStream()
    copy.write(body)
    table = arrow_csv.read_csv(
        pa.BufferReader(copy.getvalue()),
        arrow_csv.ReadOptions(column_names=[str(j) for j in range(width)], block_size=_BLOCK_BYTES),
        arrow_csv.ParseOptions(delimiter=sep, ignore_empty_lines=False),
        arrow_csv.ConvertOptions(null_values=sorted(MISSING), true_values=[], false_values=[]),
    )
    return list(table.columns)


def _text_column(column: "pyarrow.ChunkedArray") -> Any:
    """Return a column of words, or None if some cell could be more than a word."""
    if column.type not in ("string", "null"):
        return None
    encoded = column.cast("string").fill_null("").combine_chunks().dictionary_encode()
    cells = encoded.dictionary.to_pylist()  # each word once
    for cell in cells:
        if _NEEDS_CARE.search(cell) or is_number(cell.strip()) or SUMMARY_LABEL.fullmatch(cell.strip()):
            return None
    return pd.Series(read_column([cell.strip() for cell in cells], ".")).array.take(encoded.indices.to_numpy())
